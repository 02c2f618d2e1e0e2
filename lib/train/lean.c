/* On-line SGD on a lean net with linear outputs and squared error: the step of fused.c, with none
 * of its choices left to make. It is the fast path of nn_trainer_step(), and with a trainer of its
 * own it is all the code that firmware needs to learn. */
#include "../../include/nncore/static.h"
#include "gate.h"
#include "jacobian.h"

/* Scales the row if the net does. Returns where the targets then are, or NULL for a bad row. */
static const float *lean_load(nn_trainer *trainer, const float *x, const float *target)
{
    nn_net *net = trainer->net;
    uint32_t inputs, targets;
    if (nni_is_scaled(net)) {
        inputs = nni_load_row(net, x);
        targets = nni_scale_row(net, net->inputs, net->outputs, target, trainer->target);
        target = trainer->target;
    } else {
        net->layers->value = x;
        inputs = nni_row_peak(net, x, net->inputs);
        targets = nni_row_peak(net, target, net->outputs);
    }
    trainer->peak = inputs > targets ? inputs : targets;
    return trainer->peak < NNI_INFINITY_BITS ? target : NULL;
}

/* From the output's delta to all others. Returns the squared gradient norm. `delta_square` is that
 * of the output's delta. */
static float lean_deltas(const nn_trainer *trainer, const nni_layer *lowest, const nni_delta *delta,
                         float delta_square)
{
    const nni_learning_kernels *kernels = trainer->kernels;
    float square = 0;
    for (const nni_layer *layer = trainer->net->output;; layer--, delta--) {
        const nni_layer *from = layer - 1;
        square += (1 + kernels->dot(from->value, from->value, from->shape.units)) * delta_square;
        if (layer == lowest)
            return square;
        nni_apply_back(trainer->net, layer->links)(&layer->links->w, delta->at, NULL, delta[-1].at);
        kernels->slope(&from->f, from->value, from->value, delta[-1].at, from->shape.units);
        delta_square = kernels->dot(delta[-1].at, delta[-1].at, from->shape.units);
    }
}

nn_status nni_lean_step(nn_trainer *trainer, const float *x, const float *target, float *loss)
{
    static const float one = 1;
    nn_net *net = trainer->net;
    const nni_learning_kernels *kernels = trainer->kernels;
    const float *scaled = lean_load(trainer, x, target);
    if (!scaled)
        return net->kernels->peak(target, net->outputs) >= NNI_INFINITY_BITS
                   ? NN_ERROR_NOT_FINITE
                   : nni_why_not_finite(net, x, net->inputs);
    nni_compute_lean(net);
    const nni_layer *lowest = net->layers + trainer->first_layer;
    const nni_delta *delta = trainer->deltas + net->layer_count - 1;
    kernels->blend(delta->at, 1, net->output->value, -1, scaled, net->outputs);

    const float error = kernels->dot(delta->at, delta->at, net->outputs);
    const float square = lean_deltas(trainer, lowest, delta, error);
    if (nni_is_too_large(square)) /* it is at least the error */
        return NN_ERROR_OVERFLOW;
    if (loss)
        *loss = 0.5f * error;
    if (!nni_admit_ordinary_sample(trainer, delta->at, error) &&
        !nni_screen_sample(trainer, scaled, delta->at, error, square))
        return NN_OK;
    const float change =
        -nni_normalize_rate(&trainer->gate, trainer->options[NNI_RATE], error, square) *
        nni_get_clip_factor(trainer, square);
    for (const nni_layer *layer = net->output; layer >= lowest; layer--, delta--) {
        const nni_link *link = layer->links;
        if (link->transposed)
            kernels->outer(&link->w, change, delta->at, layer[-1].value);
        else
            kernels->outer(&link->w, change, layer[-1].value, delta->at);
        kernels->outer(&layer->bias.w, change, &one, delta->at);
    }
    nni_count_step(trainer);
    return NN_OK;
}

nn_status nn_trainer_step_lean(nn_trainer *trainer, const float *x, const float *target,
                               float *loss)
{
    if (!trainer || !x || !target)
        return NN_ERROR_ARGUMENT;
    return nni_is_lean(trainer) ? nni_lean_step(trainer, x, target, loss) : NN_ERROR_UNSUPPORTED;
}

static void take_lean_arrays(nn_trainer *t, nni_arena *arena)
{
    t->blocks = nni_arena_take(arena, t->block_count, sizeof *t->blocks);
    t->state = nni_arena_floats(arena, 0);
    nni_take_scratch(t, arena);
}

NNI_SELDOM nn_status nn_trainer_init_lean(nn_trainer **trainer, void *memory, size_t bytes,
                                          nn_net *net, float rate)
{
    if (!trainer || !memory || !net)
        return NN_ERROR_ARGUMENT;
    if (nni_bits(rate) > nni_bits(nn_rule_sgd()->options[NNI_RATE].max))
        return NN_ERROR_OPTION_RANGE;
    nn_trainer planned = {.net = net,
                          .kernels = nni_lean_learning_kernels_for(net->choice),
                          .rule = *nn_rule_sgd(),
                          .loss = NN_LOSS_SQUARED,
                          .flags = NN_TRAINER_NO_SNAPSHOT,
                          .gate.flags = NNI_GATE_EXPLICIT_RATE};
    nn_status status = nni_find_blocks(&planned);
    if (status)
        return status;
    planned.options[NNI_RATE] = rate;
    planned.plain = !planned.link_flags;
    if (!nni_is_lean(&planned))
        return NN_ERROR_UNSUPPORTED;
    nni_arena arena = {NULL, 0};
    nni_arena_take(&arena, 1, sizeof planned);
    take_lean_arrays(&planned, &arena);
    if ((status = nni_arena_open(&arena, memory, bytes)))
        return status;
    *trainer = memcpy(nni_arena_take(&arena, 1, sizeof planned), &planned, sizeof planned);
    take_lean_arrays(*trainer, &arena);
    return nni_find_blocks(*trainer);
}
