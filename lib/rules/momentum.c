/* Back-propagation with momentum (Rumelhart, Hinton and Williams 1986). Each change keeps a share
 * of the last, which carries the weights across plateaus and damps zigzags in ravines:
 *     dw = momentum * dw - rate * gradient */
#include "../train/gate.h"

static const nn_option momentum_options[] = {
    [NNI_RATE] = {"rate", "the learning rate", 0.01f, 0, 1e6f},
    [NNI_MOMENTUM] = {"momentum", "the share of the last change that is kept", 0.9f, 0, 0.9999f},
};

static nn_status momentum_update(const nn_update *u)
{
    const nni_learning_kernels *kernels = u->trainer->kernels;
    float *change = u->slots[0];
    const float momentum = u->options[NNI_MOMENTUM];
    float rate = u->options[NNI_RATE];
    if (u->trainer->limits.rate < FLT_MAX)
        rate = nni_clamp(rate, 0,
                         u->trainer->limits.rate *
                             nni_get_momentum_factor(&u->trainer->gate, momentum));
    kernels->blend(change, -rate, u->gradient, momentum, change, u->count);
    kernels->blend(u->weights, 1, change, 1, u->weights, u->count);
    return NN_OK;
}

const nn_rule *nn_rule_momentum(void)
{
    static const nn_rule rule = {
        .size = sizeof rule,
        .needs = NN_NEEDS_GRADIENT | NN_NEEDS_NO_SHAPE,
        .name = "momentum",
        .help = "back-propagation with momentum",
        .options = momentum_options,
        .option_count = NNI_COUNT(momentum_options),
        .slots = 1,
        .batch = 16,
        .shortcut = NNI_SHORTCUT_MOMENTUM,
        .update = momentum_update,
    };
    return &rule;
}
