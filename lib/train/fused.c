/* The on-line step of SGD and momentum. One row's gradient is an outer product for each link, so it
 * is never stored: its length follows from those of the two vectors, and once the step
 * size is decided, a kernel adds the product straight to the weights. */
#include "gate.h"

NNI_APART float nni_compute_row_gradient_square(const nn_trainer *trainer)
{
    const nni_block *end = trainer->blocks + trainer->block_count;
    float square = 0, sent = 0;
    for (const nni_block *block = trainer->blocks; block < end; block++) {
        const nni_layer *from = block->link->from, *to = block->link->to;
        sent += from ? trainer->kernels->dot(from->value, from->value, from->shape.units) : 1;
        if (block + 1 == end || block[1].link->to != to) {
            const float *delta = nni_delta_of(trainer, to)->at;
            square += sent * trainer->kernels->dot(delta, delta, to->shape.units);
            sent = 0;
        }
    }
    return square;
}

NNI_APART static void descend(nn_trainer *trainer, float factor)
{
    const float one = 1;
    for (const nni_block *block = trainer->blocks; block < trainer->blocks + trainer->block_count;
         block++) {
        const nni_link *link = block->link;
        const float *sent = link->from ? link->from->value : &one;
        const float *delta = nni_delta_of(trainer, link->to)->at;
        const float *down = link->transposed ? delta : sent;
        const float *across = link->transposed ? sent : delta;
        if (trainer->rule.shortcut == NNI_SHORTCUT_SGD)
            trainer->kernels->outer(&link->w, factor, down, across);
        else
            trainer->kernels->outer_momentum(&link->w, factor, down, across,
                                             trainer->options[NNI_MOMENTUM],
                                             trainer->state + block->offset);
    }
}

/* Returns the rate of an admitted online step, after normalization and clipping. */
static inline float compute_online_rate(const nn_trainer *trainer, float error, float square)
{
    if (trainer->rule.shortcut == NNI_SHORTCUT_MOMENTUM)
        error *= nni_get_momentum_factor(&trainer->gate, trainer->options[NNI_MOMENTUM]);
    return nni_normalize_rate(&trainer->gate, trainer->options[NNI_RATE], error, square) *
           nni_get_clip_factor(trainer, square);
}

/* The next two functions return the rate of a step, or one of these. */
#define RATE_REJECTED (-1.0f)
#define RATE_OVERFLOW (-2.0f)

NNI_APART static float compute_batch_rate(nn_trainer *trainer, float square)
{
    nni_guard guard;
    float factor;
    if (nni_judge_step(trainer, square, &factor, &guard))
        return RATE_OVERFLOW;
    trainer->guard = guard;
    return trainer->options[NNI_RATE] * factor;
}

/* For a step that admit_online_row() has not admitted. An online row must be loaded. */
static inline float compute_guarded_rate(nn_trainer *trainer, float error, float square)
{
    if (trainer->mode == NNI_STEP_BATCH)
        return compute_batch_rate(trainer, square);
    if (nni_is_too_large(error) || nni_is_too_large(square))
        return RATE_OVERFLOW;
    const float *residuals = nni_delta_of(trainer, trainer->net->output)->at;
    const int is_admitted = trainer->mode == NNI_STEP_REPLAY
                                ? nni_admit_replayed_sample(trainer)
                                : nni_screen_loaded_row(trainer, residuals, error, square);
    return is_admitted ? compute_online_rate(trainer, error, square) : RATE_REJECTED;
}

static inline int admit_online_row(nn_trainer *trainer, const float *residuals, float error,
                                   float square)
{
    return trainer->mode == NNI_STEP_ONLINE && !nni_is_too_large(square) && nni_is_finite(error) &&
           nni_admit_ordinary_sample(trainer, residuals, error);
}

/* The shallow kernels store neither the row nor the outputs, which the gate reads. */
static void store_shallow_row(nn_trainer *trainer, const float *x, const float *target,
                              const float *residuals)
{
    nn_net *net = trainer->net;
    net->layers->value = x;
    for (uint32_t j = 0; j < net->outputs; j++) {
        trainer->target[j] = target[j];
        net->output->activity[j] = target[j] + residuals[j];
    }
}

/* The same step for a shallow net that is trained whole, on squared error. */
static nn_status shallow_step(nn_trainer *trainer, const nni_rows *rows, float *loss)
{
    nn_net *net = trainer->net;
    const nni_shallow_kernels *kernels = net->kernels->shallow;
    const nn_samples *samples = rows->samples;
    const float *x = samples->x, *target = samples->target;
    float *delta = trainer->deltas[1].at, *residuals = trainer->deltas[2].at;
    if (nni_is_scaled(net) || rows->first || rows->order || samples->index) {
        const nn_status status = nni_load_sample(trainer, rows);
        if (status)
            return status;
        x = net->layers->activity;
        target = trainer->target;
    } else {
        trainer->peak = (uint32_t)nni_max(nni_row_peak(net, x, net->inputs),
                                          nni_row_peak(net, target, net->outputs));
        if (trainer->peak >= NNI_INFINITY_BITS)
            return NN_ERROR_NOT_FINITE;
    }
    const float square = kernels->deltas(&net->shallow, x, target, residuals, delta);
    const float error = net->outputs == 1
                            ? residuals[0] * residuals[0]
                            : trainer->kernels->dot(residuals, residuals, net->outputs);
    float rate;
    if (admit_online_row(trainer, residuals, error, square)) {
        rate = compute_online_rate(trainer, error, square);
    } else {
        if (trainer->mode == NNI_STEP_ONLINE)
            store_shallow_row(trainer, x, target, residuals);
        rate = compute_guarded_rate(trainer, error, square);
    }
    if (rate < RATE_REJECTED)
        return NN_ERROR_OVERFLOW;
    if (loss)
        *loss = 0.5f * error;
    if (rate < 0)
        return NN_OK;
    kernels->descend(&net->shallow, x, residuals, delta, -rate, trainer->options[NNI_MOMENTUM],
                     trainer->rule.shortcut == NNI_SHORTCUT_SGD ? NULL : trainer->state);
    nni_finish_step(trainer);
    return NN_OK;
}

nn_status nni_fused_step(nn_trainer *trainer, const nni_rows *rows, float *loss)
{
    if (nni_is_shallow(trainer->net) && trainer->block_count == 4 &&
        trainer->loss == NN_LOSS_SQUARED && !rows->samples->weight &&
        !(trainer->flags & NN_TRAINER_ALLOW_MISSING_TARGETS))
        return shallow_step(trainer, rows, loss);
    nni_batch batch;
    const nn_status status = nni_load_batch(trainer, rows, 0, 1, &batch);
    if (status)
        return status;
    /* The gate needs only an estimate of the entropy, whose logarithms are slow. */
    float rate, row_loss = 0;
    nni_output_error(trainer, &batch, 1,
                     loss || trainer->loss != NN_LOSS_ENTROPY ? &row_loss : NULL);
    nni_backpropagate(trainer->net, trainer->kernels, trainer->deltas, trainer->first_layer, 1,
                      trainer->loss == NN_LOSS_ENTROPY);
    const float square = nni_compute_row_gradient_square(trainer);
    const float error = 2 * (trainer->loss == NN_LOSS_ENTROPY && trainer->mode != NNI_STEP_BATCH
                                 ? nni_estimate_entropy(trainer, &batch)
                                 : row_loss);
    if (admit_online_row(trainer, nni_delta_of(trainer, trainer->net->output)->at, error, square))
        rate = compute_online_rate(trainer, error, square);
    else
        rate = compute_guarded_rate(trainer, error, square);
    if (rate < RATE_REJECTED)
        return NN_ERROR_OVERFLOW;
    if (loss)
        *loss = row_loss;
    if (rate < 0)
        return NN_OK;
    descend(trainer, -rate);
    nni_finish_step(trainer);
    return NN_OK;
}
