/* Batch back-propagation with an adaptive rate (Vogl and others 1988). Each step tries
 *     dw = momentum * dw - rate * gradient
 * If the error rose, the step is undone and rate *= shrink. The momentum is dropped with it, or it
 * would carry the next try uphill as well. Otherwise the step stays and rate *= grow. */
#include "../train/gate.h"

#define ADAPTIVE_RANGE 1e12f /* how far the rate may move from its first value, either way */
#define ADAPTIVE_GIVE_UP 80  /* steps undone since the error last fell */

enum { ADAPTIVE_RATE, ADAPTIVE_MOMENTUM, ADAPTIVE_GROW, ADAPTIVE_SHRINK, ADAPTIVE_CLIP };

static const nn_option adaptive_options[] = {
    [ADAPTIVE_RATE] = {"rate", "the first learning rate", 0.1f, 0, 1e6f},
    [ADAPTIVE_MOMENTUM] = {"momentum", "the share of the last change that is kept", 0.9f, 0,
                           0.9999f},
    [ADAPTIVE_GROW] = {"grow", "the factor on the rate after a step that is kept", 1.05f, 1, 10},
    [ADAPTIVE_SHRINK] = {"shrink", "the factor on the rate after one that is undone", 0.7f, 0.01f,
                         1},
    [ADAPTIVE_CLIP] = {"clip", "the longest gradient; 0 for any", 0, 0, 1e9f},
};

/* The state: these floats, the last change, and scratch for the gradient and the trial weights. */
enum { ADAPTIVE_GAIN, ADAPTIVE_FAILURES, ADAPTIVE_CHANGE };

static uint64_t adaptive_state_size(uint32_t weights, uint32_t outputs)
{
    (void)outputs;
    return ADAPTIVE_CHANGE + 2 * (uint64_t)weights;
}

/* Tries a step from the gradient in `scratch`, which then holds the trial weights. */
static void adaptive_try(nn_step *step, float *change, float *scratch)
{
    const nni_learning_kernels *kernels = step->trainer->kernels;
    const float *options = step->options;
    const size_t count = step->count;
    float *state = step->state;
    float gain = state[ADAPTIVE_GAIN] > 0 ? state[ADAPTIVE_GAIN] : 1;
    float rate = gain * options[ADAPTIVE_RATE], loss;
    const float clip = options[ADAPTIVE_CLIP], square = kernels->dot(scratch, scratch, count);
    if (clip > 0 && square > clip * clip)
        rate *= clip / nni_sqrt(square);

    kernels->blend(change, -rate, scratch, options[ADAPTIVE_MOMENTUM], change, count);
    kernels->blend(scratch, 1, step->weights, 1, change, count);
    if (nn_step_loss(step, scratch, &loss, NULL) != NN_OK || loss > step->loss) {
        memset(change, 0, sizeof(float) * count);
        gain *= options[ADAPTIVE_SHRINK];
        state[ADAPTIVE_FAILURES]++;
    } else {
        memcpy(step->weights, scratch, sizeof(float) * count);
        gain *= options[ADAPTIVE_GROW];
        if (loss < step->loss)
            state[ADAPTIVE_FAILURES] = 0;
    }
    state[ADAPTIVE_GAIN] = nni_clamp(gain, 1 / ADAPTIVE_RANGE, ADAPTIVE_RANGE);
    step->converged = state[ADAPTIVE_FAILURES] >= ADAPTIVE_GIVE_UP;
}

static nn_status adaptive_step(nn_step *step)
{
    if (nni_is_single_online_row(step))
        return nni_step_normalized_gradient(step);
    float *change = step->state + ADAPTIVE_CHANGE, *scratch = change + step->count;
    const nn_status status = nn_step_loss(step, step->weights, &step->loss, scratch);
    if (!status && step->trainer->net->kernels->peak(scratch, step->count))
        adaptive_try(step, change, scratch);
    else
        step->converged = 1;
    memset(scratch, 0, sizeof(float) * step->count); /* it may not be finite */
    return status;
}

const nn_rule *nn_rule_adaptive(void)
{
    static const nn_rule rule = {
        .size = sizeof rule,
        .needs = NN_NEEDS_GRADIENT,
        .name = "adaptive",
        .help = "batch back-propagation that undoes bad steps and adapts its rate",
        .options = adaptive_options,
        .option_count = NNI_COUNT(adaptive_options),
        .step = adaptive_step,
        .state_size = adaptive_state_size,
    };
    return &rule;
}
