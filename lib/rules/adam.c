/* Adam (Kingma and Ba 2015). At step t, with m and v starting from zero:
 *     m  = beta1 * m + (1 - beta1) * gradient
 *     v  = beta2 * v + (1 - beta2) * gradient^2
 *     dw = -rate * (m / (1 - beta1^t)) / (sqrt(v / (1 - beta2^t)) + epsilon) */
#include "../train/trainer.h"

enum { ADAM_RATE, ADAM_BETA1, ADAM_BETA2, ADAM_EPSILON };

static const nn_option adam_options[] = {
    [ADAM_RATE] = {"rate", "the learning rate", 0.005f, 0, 1e6f},
    [ADAM_BETA1] = {"beta1", "the memory of the gradient's mean", 0.9f, 0, 0.9999f},
    [ADAM_BETA2] = {"beta2", "the memory of the mean of its square", 0.999f, 0.5f, 0.99999f},
    [ADAM_EPSILON] = {"epsilon", "keeps the divisor from zero", 1e-8f, 1e-12f, 1},
};

static nn_status adam_update(const nn_update *u)
{
    const float beta1 = u->options[ADAM_BETA1], beta2 = u->options[ADAM_BETA2];
    const float root = nni_sqrt(1 - nni_power(beta2, u->step));
    const float rate = nni_clamp(u->options[ADAM_RATE], 0, u->trainer->limits.weight_change);
    const nni_adam step = {rate * root / (1 - nni_power(beta1, u->step)), beta1, beta2,
                           u->options[ADAM_EPSILON] * root};
    u->trainer->kernels->adam(&step, u->gradient, u->slots[0], u->slots[1], u->weights, u->count);
    return NN_OK;
}

const nn_rule *nn_rule_adam(void)
{
    static const nn_rule rule = {
        .size = sizeof rule,
        .needs = NN_NEEDS_GRADIENT | NN_NEEDS_NO_SHAPE,
        .name = "adam",
        .help = "steps scaled by running means of the gradient and of its square",
        .options = adam_options,
        .option_count = NNI_COUNT(adam_options),
        .slots = 2,
        .batch = 32,
        .shortcut = NNI_SHORTCUT_NO_BACKUP,
        .update = adam_update,
    };
    return &rule;
}
