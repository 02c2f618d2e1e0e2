/* The perceptron rule (Rosenblatt 1958), for a layer of threshold units:
 *     dw = rate * (target - output) * input
 * If a plane separates the classes, it ends with every sample right. On linear units the same
 * formula is the delta rule of Widrow and Hoff (1960). */
#include "../train/update.h"

static const nn_option perceptron_options[] = {
    [NNI_RATE] = {"rate", "the learning rate", 0.1f, 0, 1e6f},
};

static nn_status perceptron_update(const nn_update *u)
{
    if (u->trainer->net->kernels->peak(u->error, u->receivers)) /* most rows are already right */
        nni_correlate(u, nni_clamp(u->options[NNI_RATE], 0, u->trainer->limits.rate), u->error);
    return NN_OK;
}

const nn_rule *nn_rule_perceptron(void)
{
    static const nn_rule rule = {
        .size = sizeof rule,
        .needs = NN_NEEDS_ACTIVITY | NN_NEEDS_ERROR,
        .name = "perceptron",
        .help = "corrects threshold units on each sample that they get wrong",
        .options = perceptron_options,
        .option_count = NNI_COUNT(perceptron_options),
        .update = perceptron_update,
    };
    return &rule;
}
