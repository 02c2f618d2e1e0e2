/* Resilient propagation (Riedmiller and Braun 1993), in the form iRprop- (Igel and Huesken 2000).
 * Each weight has a step size of its own, and only the sign of the gradient counts:
 *     the sign is as before:  size *= grow,    dw = -size * sign(gradient)
 *     the sign has turned:    size *= shrink,  dw = 0, and the next step leaves the size alone */
#include "../train/trainer.h"

enum { RPROP_RATE, RPROP_GROW, RPROP_SHRINK, RPROP_MIN_STEP, RPROP_MAX_STEP };

static const nn_option rprop_options[] = {
    [RPROP_RATE] = {"rate", "each weight's first step size", 0.01f, 1e-9f, 1e6f},
    [RPROP_GROW] = {"grow", "the factor on a step size while the sign holds", 1.2f, 1, 10},
    [RPROP_SHRINK] = {"shrink", "the factor on a step size when the sign turns", 0.5f, 0.01f, 1},
    [RPROP_MIN_STEP] = {"min_step", "the least step size", 1e-6f, 1e-12f, 1e6f},
    [RPROP_MAX_STEP] = {"max_step", "the greatest step size", 1, 1e-12f, 1e6f},
};

static nn_status rprop_update(const nn_update *u)
{
    /* By the product of this sign and the last. A table, since the signs defy branch prediction. */
    const float factors[] = {u->options[RPROP_SHRINK], 1, u->options[RPROP_GROW]};
    const float first = u->options[RPROP_RATE];
    const float least = u->options[RPROP_MIN_STEP];
    const float most = nni_clamp(u->options[RPROP_MAX_STEP], 0, u->trainer->limits.weight_change);
    float *sizes = u->slots[0], *signs = u->slots[1];
    for (size_t i = 0; i < u->count; i++) {
        const int sign = (u->gradient[i] > 0) - (u->gradient[i] < 0);
        const int agreement = sign * ((signs[i] > 0) - (signs[i] < 0));
        float size = (sizes[i] > 0 ? sizes[i] : first) * factors[agreement + 1];
        size = size > least ? size : least;
        sizes[i] = size < most ? size : most;
        signs[i] = (float)(sign * (agreement >= 0));
        u->weights[i] -= sizes[i] * signs[i];
    }
    return NN_OK;
}

const nn_rule *nn_rule_rprop(void)
{
    static const nn_rule rule = {
        .size = sizeof rule,
        .needs = NN_NEEDS_GRADIENT | NN_NEEDS_NO_SHAPE,
        .name = "rprop",
        .help = "a step size for each weight, driven by the sign of its gradient",
        .options = rprop_options,
        .option_count = NNI_COUNT(rprop_options),
        .slots = 2,
        .shortcut = NNI_SHORTCUT_NO_BACKUP,
        .update = rprop_update,
    };
    return &rule;
}
