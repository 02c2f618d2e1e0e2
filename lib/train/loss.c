/* The error functions, for an output y and its target t. With e = y - t:
 *     squared   E = e^2 / 2                                       dE/dy = e
 *     Huber     E = e^2 / 2 up to |e| = h, then h (|e| - h / 2)   dE/dy = e, held within h
 *     entropy   E = -t log y, after softmax                       dE/dz = e
 *               E = -t log y - (1 - t) log(1 - y), after sigmoid  dE/dz = e
 *               the same in (1 + y) / 2 and (1 + t) / 2, for tanh dE/dz = e
 * The entropy cancels the slope of its output layer, so its gradient survives saturation. */
#include "trainer.h"

const char *nn_loss_name(nn_loss loss)
{
    static const char *const names[] = {"default", "squared", "entropy", "huber"};
    return loss < NNI_COUNT(names) ? names[loss] : NULL;
}

static int normalizes(const nni_layer *layer)
{
    return layer->f.kind == NN_SOFTMAX || layer->f.kind == NN_LOG_SOFTMAX;
}

nn_status nni_choose_loss(const nn_net *net, nn_loss wanted, nn_loss *loss)
{
    const nn_activation kind = net->output->f.kind;
    *loss = wanted ? wanted : normalizes(net->output) ? NN_LOSS_ENTROPY : NN_LOSS_SQUARED;
    if (*loss == NN_LOSS_ENTROPY && !normalizes(net->output) && kind != NN_SIGMOID &&
        kind != NN_TANH)
        return NN_ERROR_LOSS;
    return wanted <= NN_LOSS_HUBER ? NN_OK : NN_ERROR_LOSS;
}

/* Looks at `lanes` rows at a time, in loops that compilers turn into vector instructions. */
NNI_INLINE int targets_are_outside(const int lanes, const nn_trainer *trainer,
                                   const nni_batch *batch)
{
    const nni_layer *output = trainer->net->output;
    const float slack = 1e-3f; /* for rounding, in the user's file or in the scaling */
    const int shares = trainer->loss == NN_LOSS_ENTROPY && normalizes(output);
    const nni_traits *range = nni_traits_of(shares ? NN_SOFTMAX : output->f.kind);
    const size_t rows = nni_across(batch->rows), width = nni_across(batch->width);
    const int may_be_missing = lanes == 1 && trainer->has_missing_targets;
    int outside = 0;
    for (size_t r = 0; r < rows; r += (size_t)lanes) {
        float sum[4] = {0}, least[4] = {0}, most[4] = {0}; /* every range holds zero */
        if (may_be_missing && shares && nni_is_target_missing(trainer, r))
            continue;
        for (size_t at = r; at < output->shape.units * width; at += width)
            for (int k = 0; k < lanes; k++) {
                const int is_missing = may_be_missing && nni_is_target_missing(trainer, at);
                const float target = is_missing ? 0 : trainer->target[at + (size_t)k];
                sum[k] += target;
                least[k] = target < least[k] ? target : least[k];
                most[k] = target > most[k] ? target : most[k];
            }
        for (int k = 0; k < lanes && r + (size_t)k < rows; k++)
            outside |= (range->low != INT8_MIN && least[k] < (float)range->low - slack) ||
                       (range->high != INT8_MAX && most[k] > (float)range->high + slack) ||
                       (shares && nni_abs(sum[k] - 1) > 10 * slack);
    }
    return outside;
}

nn_status nni_check_targets(const nn_trainer *trainer, const nni_batch *batch)
{
    if (trainer->net->output->f.kind == NN_LINEAR || trainer->loss == NNI_LOSS_GIVEN)
        return NN_OK;
    const int outside = nni_across(batch->width) > 1 && !trainer->has_missing_targets
                            ? targets_are_outside(4, trainer, batch)
                            : targets_are_outside(1, trainer, batch);
    return outside ? NN_ERROR_TARGET : NN_OK;
}

/* Piecewise linear between powers of two: within 0.06 of log x, and exactly 0 at 1. */
static inline float estimate_log(float x)
{
    return (float)((int32_t)nni_magnitude(x) - (int32_t)nni_bits(1)) * (0.693147181f / 8388608);
}

NNI_INLINE float entropy_of(const int is_exact, nn_activation kind, float y, float target)
{
    if (kind == NN_LOG_SOFTMAX)
        return -target * y;
    if (kind == NN_SOFTMAX && !is_exact)
        return -target * estimate_log(y);
    if (kind == NN_SOFTMAX)
        return nni_magnitude(target) ? -target * nni_log(y) : 0;
    if (kind == NN_TANH) {
        y = 0.5f + 0.5f * y;
        target = 0.5f + 0.5f * target;
    }
    const float least = 3e-8f; /* a saturated output is exactly 0 or 1 */
    if (!is_exact)
        return -target * estimate_log(y + least) - (1 - target) * estimate_log(1 - y + least);
    return -target * nni_log(y + least) - (1 - target) * nni_log(1 - y + least);
}

NNI_INLINE float sum_entropy(const int is_exact, const nn_trainer *trainer, const nni_batch *batch)
{
    const nni_layer *output = trainer->net->output;
    const size_t width = nni_across(batch->width), count = output->shape.units * width;
    const float *y = nni_activities(output, width), *targets = trainer->target;
    const nn_activation kind = output->f.kind;
    const int is_complete = !trainer->has_missing_targets;
    float total = 0;
    for (size_t r = 0; r < nni_across(batch->rows); r++) {
        float loss = 0;
        for (size_t at = r; at < count; at += width)
            if (is_complete || nni_is_finite(targets[at]))
                loss += entropy_of(is_exact, kind, y[at], targets[at]);
        total += batch->weight ? batch->weight[r] * loss : loss;
    }
    return total;
}

NNI_APART static float entropy_of_batch(const nn_trainer *trainer, const nni_batch *batch)
{
    return sum_entropy(1, trainer, batch);
}

float nni_estimate_entropy(const nn_trainer *trainer, const nni_batch *batch)
{
    return nni_abs(sum_entropy(0, trainer, batch));
}

/* Replaces an error by the derivative of its loss, and returns that loss. */
static float shape_error(const nn_trainer *trainer, float *error)
{
    const float size = nni_abs(*error);
    const float knee = trainer->own[NNI_HUBER];
    if (size <= trainer->own[NNI_DEAD_ZONE])
        return *error = 0;
    if (trainer->loss != NN_LOSS_HUBER || size <= knee)
        return 0.5f * size * size;
    *error = nni_clamp(*error, -knee, knee);
    return knee * (size - 0.5f * knee);
}

/* All that the kernels do not: it turns plain errors into derivatives, and returns the loss unless
 * that is the entropy. */
NNI_APART static float shape_errors(const nn_trainer *trainer, const nni_batch *batch,
                                    float *errors)
{
    const nni_layer *output = trainer->net->output;
    const float *y = nni_activities(output, batch->width);
    const nn_activation kind = output->f.kind;
    float total = 0;
    for (size_t r = 0; r < nni_across(batch->rows); r++) {
        const float weight = batch->weight ? batch->weight[r] : 1;
        float loss = 0;
        for (size_t j = 0, at = r; j < output->shape.units; j++, at += nni_across(batch->width)) {
            if (nni_is_target_missing(trainer, at))
                errors[at] = 0;
            else if (trainer->loss != NN_LOSS_ENTROPY)
                loss += shape_error(trainer, &errors[at]);
            else if (kind == NN_LOG_SOFTMAX)
                errors[at] = nni_exp(y[at]) - trainer->target[at];
            errors[at] *= weight;
        }
        total += weight * loss;
    }
    return total;
}

void nni_output_error(nn_trainer *trainer, const nni_batch *batch, float factor, float *loss)
{
    const nni_layer *output = trainer->net->output;
    const size_t width = nni_across(batch->width), count = output->shape.units * width;
    float *delta = nni_delta_of(trainer, output)->at;
    if (trainer->loss == NNI_LOSS_GIVEN)
        memcpy(delta, trainer->target, sizeof(float) * count);
    else
        trainer->kernels->blend(delta, 1, nni_activities(output, width), -1, trainer->target,
                                count);
    for (size_t at = 0; NNI_ROOMY && batch->rows < width && at < count; at += width)
        memset(delta + at + batch->rows, 0, sizeof(float) * (width - batch->rows));

    const int entropy = trainer->loss == NN_LOSS_ENTROPY;
    if (batch->weight || trainer->has_missing_targets ||
        nni_magnitude(trainer->own[NNI_DEAD_ZONE]) || trainer->loss == NN_LOSS_HUBER ||
        (entropy && output->f.kind == NN_LOG_SOFTMAX)) {
        const float total = shape_errors(trainer, batch, delta);
        if (loss)
            *loss += total;
    } else if (loss && !entropy) {
        *loss += 0.5f * trainer->kernels->dot(delta, delta, count);
    }
    if (loss && entropy)
        *loss += entropy_of_batch(trainer, batch);
    if (entropy)
        factor *= output->f.steepness;
    if (nni_bits(factor) != nni_bits(1))
        trainer->kernels->blend(delta, factor, delta, 0, delta, count);
}
