/* Gradient descent, the weight change of plain back-propagation:
 *     dw = -rate * gradient */
#include "../train/trainer.h"

static const nn_option sgd_options[] = {
    [NNI_RATE] = {"rate", "the learning rate", 0.02f, 0, 1e6f},
};

static nn_status sgd_update(const nn_update *u)
{
    const float rate = nni_clamp(u->options[NNI_RATE], 0, u->trainer->limits.rate);
    u->trainer->kernels->blend(u->weights, -rate, u->gradient, 1, u->weights, u->count);
    return NN_OK;
}

const nn_rule *nn_rule_sgd(void)
{
    static const nn_rule rule = {
        .size = sizeof rule,
        .needs = NN_NEEDS_GRADIENT | NN_NEEDS_NO_SHAPE,
        .name = "sgd",
        .help = "plain back-propagation",
        .options = sgd_options,
        .option_count = NNI_COUNT(sgd_options),
        .batch = 1,
        .shortcut = NNI_SHORTCUT_SGD,
        .update = sgd_update,
    };
    return &rule;
}
