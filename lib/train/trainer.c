/* Makes a trainer: checks that the net, the rule and the loss suit each other, and lays it out. */
#include "jacobian.h"

#define ALL_NEEDS (2 * NN_NEEDS_JACOBIAN - 1)
#define ALL_TRAINER_FLAGS (NN_TRAINER_NO_SNAPSHOT | NN_TRAINER_ALLOW_MISSING_TARGETS)

static int rule_is_sound(const nn_rule *rule)
{
    const uint32_t source = rule->needs & (NN_NEEDS_GRADIENT | NN_NEEDS_ACTIVITY);
    if (!rule->update == !rule->step || rule->needs > ALL_NEEDS || rule->slots > NN_MAX_SLOTS ||
        rule->option_count > NN_MAX_OPTIONS || (rule->option_count && !rule->options))
        return 0;
    for (uint32_t i = 0; i < rule->option_count; i++)
        if (!rule->options[i].name)
            return 0;
    if (source == NN_NEEDS_ACTIVITY)
        return rule->update && !(rule->needs & NN_NEEDS_NO_SHAPE) &&
               !(rule->needs & NN_NEEDS_ERROR && rule->needs & NN_NEEDS_NO_TARGET);
    return (source == NN_NEEDS_GRADIENT || (rule->step && !source)) &&
           !(rule->needs & (NN_NEEDS_ERROR | NN_NEEDS_NO_TARGET | NN_NEEDS_NO_BIAS));
}

/* A user may copy a built-in descriptor and replace its callback. The copy's `shortcut` then no
 * longer describes it, so the fast paths are selected by the identity of the callback. */
static uint32_t verify_fast_path(const nn_rule *rule)
{
    const nn_rule *const built_in[] = {nn_rule_sgd(), nn_rule_momentum(), nn_rule_adam(),
                                       nn_rule_rprop()};
    for (size_t i = 0; i < NNI_COUNT(built_in); i++)
        if (rule->update == built_in[i]->update && rule->shortcut == built_in[i]->shortcut &&
            rule->needs == built_in[i]->needs && rule->slots == built_in[i]->slots &&
            rule->options == built_in[i]->options)
            return rule->shortcut;
    return 0;
}

NNI_SELDOM nn_status nni_find_blocks(nn_trainer *t)
{
    const nn_net *net = t->net;
    t->block_count = 0;
    t->floats = t->weights = 0;
    for (const nni_link *link = net->layers[1].links; link; link = link->next) {
        if (!nni_is_trained(net, link))
            continue;
        if (t->rule.needs & NN_NEEDS_ERROR && link->to != net->output)
            return NN_ERROR_RULE;
        if (!t->block_count)
            t->first_layer = net->delay ? 1 : (uint32_t)(link->to - net->layers);
        if (t->blocks) {
            t->blocks[t->block_count].link = link;
            t->blocks[t->block_count].offset = t->floats;
        }
        t->block_count++;
        t->link_flags |= link->flags;
        t->floats += nni_link_floats(link);
        t->weights += (size_t)nni_senders(link) * nni_receivers(link);
    }
    return t->block_count                        ? NN_OK
           : net->first_owned < net->layer_count ? NN_ERROR_RULE
                                                 : NN_ERROR_READ_ONLY;
}

/* Fills in all of a trainer but its arrays. */
static nn_status plan_trainer(nn_trainer *t, const nn_net *net, const nn_rule *rule,
                              const nn_trainer_config *given)
{
    nn_trainer_config config;
    memset(t, 0, sizeof *t);
    nn_status status =
        net && rule ? nni_read_struct(&config, sizeof config, given) : NN_ERROR_ARGUMENT;
    if (status || (status = nni_read_struct(&t->rule, sizeof t->rule, rule)))
        return status;
    if (!rule_is_sound(&t->rule) || config.flags > ALL_TRAINER_FLAGS ||
        (config.parallel && !config.parallel->parallel_for))
        return NN_ERROR_ARGUMENT;
    if (config.window && !net->delay)
        return NN_ERROR_OPTION;
    t->net = (nn_net *)net;
    t->flags = config.flags;
    t->window = config.window;
    t->limits = NNI_NO_STEP_LIMITS;
    t->rule.shortcut = verify_fast_path(&t->rule);
    if (config.parallel)
        t->parallel = *config.parallel;
    if ((status = nni_find_blocks(t)))
        return status;
    if (t->rule.needs & NN_NEEDS_JACOBIAN && net->delay)
        return NN_ERROR_RULE;
    if (t->rule.needs & NN_NEEDS_ACTIVITY) {
        if (config.flags & NN_TRAINER_ALLOW_MISSING_TARGETS)
            return NN_ERROR_RULE;
        if (config.loss > NN_LOSS_SQUARED)
            return NN_ERROR_LOSS;
        config.loss = NN_LOSS_SQUARED;
    }
    if (!(t->rule.needs & NN_NEEDS_ACTIVITY))
        for (const nni_layer *layer = net->layers + t->first_layer; layer <= net->output; layer++)
            if (nni_traits_of(layer->shape.activation)->flags & NNI_NO_SLOPE)
                return NN_ERROR_RULE;
    return nni_choose_loss(net, config.loss, &t->loss);
}

/* The floats for a row of so many units, or for a tile of them if the net has tiles. */
static size_t batch_floats(const nn_net *net, uint32_t units)
{
    return NNI_ROOMY && net->layers->tile ? (size_t)units * NNI_TILE : nni_padded(units);
}

void nni_take_scratch(nn_trainer *t, nni_arena *arena)
{
    const nn_net *net = t->net;
    uint32_t widest = 0;
    t->deltas = nni_arena_take(arena, net->layer_count, sizeof *t->deltas);
    for (uint32_t i = 0; i < net->layer_count; i++) {
        const uint32_t units = net->layers[i].shape.units;
        float *delta = nni_arena_floats(arena, i < t->first_layer ? 0 : batch_floats(net, units));
        if (t->deltas)
            t->deltas[i].at = delta;
        if (units > widest)
            widest = units;
    }
    t->target = nni_arena_floats(arena, batch_floats(net, net->outputs));
    if (NNI_ROOMY && net->layers->tile) {
        t->staging = nni_arena_floats(arena, batch_floats(net, nni_padded(widest)));
        t->row_weights = nni_arena_floats(arena, NNI_TILE);
    }
}

static nn_status take_arrays(nn_trainer *t, nni_arena *arena)
{
    const nn_rule *rule = &t->rule;
    const int by_activity = (rule->needs & NN_NEEDS_ACTIVITY) != 0;
    uint64_t state = (uint64_t)t->floats * rule->slots;
    size_t extra = 0;
    if (rule->step)
        state = rule->state_size ? rule->state_size((uint32_t)t->weights, t->net->outputs) : 0;
    if (state > NNI_MAX_RULE_STATE)
        return NN_ERROR_LIMIT;
    if (!by_activity) {
        const nn_status status =
            t->net->delay ? nni_through_time_floats(t, &extra) : nni_static_floats(t, &extra);
        if (status)
            return status;
    }
    t->state_floats = (size_t)state;
    t->blocks = nni_arena_take(arena, t->block_count, sizeof *t->blocks);
    t->state = nni_arena_floats(arena, t->state_floats);
    t->extra = nni_arena_floats(arena, extra);
    if (!by_activity)
        t->gradient = nni_arena_floats(arena, t->floats);
    if (!(t->flags & NN_TRAINER_NO_SNAPSHOT))
        t->snapshot = nni_arena_floats(arena, t->floats);
    if (!rule->shortcut || rule->step)
        t->backup = nni_arena_floats(arena, t->floats + (rule->step ? 0 : t->state_floats));
    if (rule->step)
        t->vector = nni_arena_floats(arena, nni_padded((uint32_t)t->weights));
    if (t->link_flags & NN_LINK_SPARSE)
        t->missing = nni_arena_take(arena, t->floats, 1);
    nni_take_scratch(t, arena);
    return NN_OK;
}

static nn_status measure_trainer(nn_trainer *t, nni_arena *arena, const nn_net *net,
                                 const nn_rule *rule, const nn_trainer_config *config)
{
    const nn_status status = plan_trainer(t, net, rule, config);
    arena->base = NULL;
    arena->used = 0;
    nni_arena_take(arena, 1, sizeof *t);
    return status ? status : take_arrays(t, arena);
}

nn_status nn_trainer_size(const nn_net *net, const nn_rule *rule, const nn_trainer_config *config,
                          size_t *bytes)
{
    nn_trainer planned;
    nni_arena arena;
    const nn_status status =
        bytes ? measure_trainer(&planned, &arena, net, rule, config) : NN_ERROR_ARGUMENT;
    return status ? status : nni_arena_size(&arena, bytes);
}

NNI_SELDOM nn_status nn_trainer_init(nn_trainer **trainer, void *memory, size_t bytes, nn_net *net,
                                     const nn_rule *rule, const nn_trainer_config *config)
{
    nn_trainer planned;
    nni_arena arena;
    nn_status status = trainer && memory ? measure_trainer(&planned, &arena, net, rule, config)
                                         : NN_ERROR_ARGUMENT;
    if (status || (status = nni_arena_open(&arena, memory, bytes)))
        return status;
    nn_trainer *t = nni_arena_take(&arena, 1, sizeof *t);
    *t = planned;
    take_arrays(t, &arena);
    nni_find_blocks(t);
    t->kernels = nni_learning_kernels_for(net->choice);
    nni_reset_options(t);
    if (net->delay && !(t->rule.needs & NN_NEEDS_ACTIVITY))
        nni_init_tape(t);
    if (t->snapshot)
        nni_save_weights(t, t->snapshot);
    *trainer = t;
    return NN_OK;
}

nn_status nn_trainer_snapshot(nn_trainer *trainer)
{
    if (!trainer || !trainer->snapshot)
        return trainer ? NN_ERROR_UNSUPPORTED : NN_ERROR_ARGUMENT;
    nni_leave_run(trainer);
    nni_save_weights(trainer, trainer->snapshot);
    return NN_OK;
}

nn_status nn_trainer_roll_back(nn_trainer *trainer)
{
    if (!trainer || !trainer->snapshot)
        return trainer ? NN_ERROR_UNSUPPORTED : NN_ERROR_ARGUMENT;
    nni_leave_run(trainer);
    nni_restore_weights(trainer, trainer->snapshot);
    nni_restart_rule(trainer);
    memset(&trainer->guard, 0, sizeof trainer->guard);
    nni_reset_gate(trainer);
    return NN_OK;
}

void nni_reset_gate(nn_trainer *trainer)
{
    trainer->gate = (nni_gate){.flags = trainer->gate.flags & NNI_GATE_EXPLICIT_RATE,
                               .rejected_count = trainer->gate.rejected_count};
}

void nni_restart_rule(nn_trainer *trainer)
{
    memset(trainer->state, 0, sizeof(float) * trainer->state_floats);
    trainer->steps = 0;
}
