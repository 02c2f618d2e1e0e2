/* The search of nn_fit_from(). Every candidate has the structure of the source net. They are tried
 * in the order of how much of it they keep, and a later one must have a clearly lower loss. */
#include "../base/bytes.h"
#include "../net/net.h"
#include "job.h"

#define WARM_START_LOSS_RATIO 0.95f
#define WARM_START_DECAY 0.02f
#define RESTART_LOSS_RATIO 0.8f
#define RESTART_PRIOR_ROWS 30.0f /* what the source's weights are worth, in rows */

static void apply_training_scaling(nni_fit_job *job, nn_net *net)
{
    const uint32_t port_count = job->inputs + (nni_fit_classifies(job) ? 0 : job->outputs);
    for (uint32_t i = 0; i < port_count; i++) {
        nn_port port = {0};
        if (job->ports[i].min == job->ports[i].max || nn_net_get_port(net, i, &port) != NN_OK)
            continue;
        port.center = job->ports[i].center;
        port.spread = job->ports[i].spread;
        (void)nni_fit_try(job, nn_net_set_port(net, i, &port));
    }
}

/* Copies `parent` or, if that is NULL, the source in the form that recipe->origin selects. */
nni_fit_model nni_fit_copy_source(nni_fit_job *job, const nni_fit_recipe *recipe,
                                  const nn_net *parent)
{
    const nn_net *original = parent ? parent : job->source;
    nni_fit_model model = {NULL, NULL};
    size_t bytes = 0;
    if (nni_fit_try(job, nni_net_copy_size(original, NULL, NULL, &bytes)))
        model.memory = nni_fit_take(job, bytes, 1);
    if (!model.memory ||
        !nni_fit_try(job, nni_net_copy(&model.net, model.memory, bytes, original, NULL, NULL)) ||
        parent || recipe->origin == NNI_ORIGIN_SOURCE)
        return model;
    apply_training_scaling(job, model.net);
    const uint64_t seed = job->config.seed + ((uint64_t)recipe->start << 32);
    if (recipe->origin == NNI_ORIGIN_REINITIALIZED)
        (void)nni_fit_try(job, nn_net_randomize(model.net, seed, 0));
    return model;
}

static int has_frozen_parameters(const nn_net *net)
{
    nn_layer layer;
    for (uint32_t i = 1; nn_net_get_layer(net, i, &layer) == NN_OK; i++)
        if (layer.flags & NN_LAYER_FROZEN)
            return 1;
    nn_link link;
    for (uint32_t i = 0; nn_net_get_link(net, i, &link) == NN_OK; i++)
        if (link.flags & NN_LINK_FROZEN)
            return 1;
    return 0;
}

static nni_fit_recipe get_source_hyperparameters(const nni_fit_job *job, nni_fit_origin origin)
{
    const nni_fit_recipe recipe = {.origin = origin, .depth = nn_net_layer_count(job->source) > 2};
    return nni_fit_routed(job, recipe);
}

/* A restart discards what the source learned outside the new rows. */
static void try_restart(nni_fit_job *job, nni_fit_candidate *best, nni_fit_origin origin)
{
    /* From unsuitable weights, training may fail on some folds only. */
    nni_fit_extend(job, best, job->folds);
    const double negligible_loss =
        (job->exact ? 1e-2 : 1e-6) * nni_fit_total(&job->constant, best->folds).loss;
    if (!nni_fit_running(job) || nni_fit_total(best, best->folds).loss <= negligible_loss)
        return;
    const float rows = (float)job->training.samples.rows;
    const float ratio = best->recipe.origin == NNI_ORIGIN_SOURCE
                            ? RESTART_LOSS_RATIO * rows / (rows + RESTART_PRIOR_ROWS)
                            : WARM_START_LOSS_RATIO;
    const nni_fit_recipe recipe = get_source_hyperparameters(job, origin);
    nni_fit_candidate candidate = origin == NNI_ORIGIN_REINITIALIZED ? nni_fit_tuned(job, &recipe)
                                                                     : nni_fit_enter(job, &recipe);
    nni_fit_extend(job, &candidate, best->folds);
    (void)nni_fit_replace(job, best, &candidate, nni_fit_beats(job, &candidate, best, ratio));
}

/* Whether the source's output layer can produce every target, as the source scales them. */
static int can_reach_targets(nni_fit_job *job)
{
    const nni_fit_recipe recipe = {.origin = NNI_ORIGIN_SOURCE};
    const nn_trainer_config config = {
        .size = sizeof config,
        .flags = NN_TRAINER_NO_SNAPSHOT |
                 (job->has_missing_targets ? NN_TRAINER_ALLOW_MISSING_TARGETS : 0u)};
    if (job->output_activation == NN_LINEAR || nni_fit_classifies(job))
        return 1;
    nni_fit_model model = nni_fit_copy_source(job, &recipe, NULL);
    nn_trainer *trainer = NULL;
    size_t bytes = 0;
    void *memory = NULL;
    float loss = 0;
    if (nni_fit_try(job, nn_trainer_size(model.net, nn_rule_sgd(), &config, &bytes)))
        memory = nni_fit_take(job, bytes, 1);
    const int is_unreachable =
        memory &&
        nni_fit_try(job,
                    nn_trainer_init(&trainer, memory, bytes, model.net, nn_rule_sgd(), &config)) &&
        nn_trainer_loss(trainer, &job->training.samples, &loss) == NN_ERROR_TARGET;
    job->heap.give(memory);
    nni_fit_drop(job, &model);
    return !is_unreachable;
}

/* Adam at increasing rates, and then the usual optimizer. */
static nni_fit_candidate search_warm_starts(nni_fit_job *job, nni_fit_origin origin)
{
    nni_fit_recipe usual = get_source_hyperparameters(job, origin), adam = usual;
    adam.route = NNI_ROUTE_ADAM;
    adam.decay = 0;
    adam.rate_divisor = 1000;
    nni_fit_candidate best = nni_fit_enter(job, &adam);
    adam.rate_divisor = 10;
    (void)nni_fit_challenge(job, &best, &adam, WARM_START_LOSS_RATIO);
    adam.rate_divisor = 1;
    adam.decay = job->exact ? 0 : WARM_START_DECAY;
    (void)nni_fit_challenge(job, &best, &adam, WARM_START_LOSS_RATIO);
    if (usual.route == NNI_ROUTE_LM)
        usual.decay = job->exact ? 0 : 1e-4f; /* only the initial value, which LM adapts */
    (void)nni_fit_challenge(job, &best, &usual, WARM_START_LOSS_RATIO);
    return best;
}

nni_fit_candidate nni_fit_search_from_source(nni_fit_job *job)
{
    if (job->config.rule) {
        const nni_fit_recipe recipe = get_source_hyperparameters(job, NNI_ORIGIN_SOURCE);
        return nni_fit_enter(job, &recipe);
    }
    if (has_frozen_parameters(job->source))
        return search_warm_starts(job, NNI_ORIGIN_SOURCE);
    const int keeps_scaling = can_reach_targets(job);
    nni_fit_candidate best =
        search_warm_starts(job, keeps_scaling ? NNI_ORIGIN_SOURCE : NNI_ORIGIN_RESCALED);
    if (keeps_scaling)
        try_restart(job, &best, NNI_ORIGIN_RESCALED);
    try_restart(job, &best, NNI_ORIGIN_REINITIALIZED);
    return best;
}

/* An output with no target in any row would drift as the shared layers learn. It is trained on the
 * source's own predictions instead, which count in the loss but not in the reported errors. */
void nni_fit_retain_absent_outputs(nni_fit_job *job)
{
    if (!job->source || !job->has_missing_targets || job->fault.status != NN_OK)
        return;
    const nni_fit_recipe recipe = {.origin = NNI_ORIGIN_SOURCE};
    nni_fit_model model = nni_fit_copy_source(job, &recipe, NULL);
    nni_fit_set *set = &job->training;
    float *predictions = nni_fit_predict_samples(job, model.net, &set->samples);
    for (uint32_t k = 0; predictions && k < job->outputs; k++) {
        const uint32_t port = job->inputs + k;
        if (job->stats[port].count)
            continue;
        (void)nni_fit_try(job, nn_net_get_port(job->source, port, &job->ports[port]));
        for (size_t i = 0; i < set->samples.rows; i++)
            nni_fit_set_cell(job, set, set->index[i], port, predictions[i * job->outputs + k]);
    }
    job->heap.give(predictions);
    nni_fit_drop(job, &model);
}

void nni_fit_evaluate_source(nni_fit_job *job)
{
    const nni_fit_recipe recipe = {.origin = NNI_ORIGIN_SOURCE};
    nni_fit_model model = nni_fit_copy_source(job, &recipe, NULL);
    const nni_fit_set *set = job->config.validation ? &job->validation : &job->training;
    const nni_fit_score score = nni_fit_measure(job, model.net, &set->samples, SIZE_MAX);
    job->report.initial_error = nni_fit_error(job, &score);
    nni_fit_drop(job, &model);
}

void nni_fit_widen_ranges(nni_fit_job *job, nn_net *net)
{
    for (uint32_t i = 0; job->fault.status == NN_OK && i < job->inputs + job->outputs; i++) {
        nn_port port = {0};
        if (!job->stats[i].count || !nni_fit_try(job, nn_net_get_port(net, i, &port)))
            continue;
        port.min = job->ports[i].min < port.min ? job->ports[i].min : port.min;
        port.max = job->ports[i].max > port.max ? job->ports[i].max : port.max;
        (void)nni_fit_try(job, nn_net_set_port(net, i, &port));
    }
}
