/* Options by name: the rule's, then those of the trainer's own that apply. */
#include "options.h"

static const nn_option own_options[NNI_OWN_OPTIONS] = {
    [NNI_L2] = {"l2", "weight decay: adds l2 w^2 / 2 to the loss", 0, 0, 1e6f},
    [NNI_L1] = {"l1", "forgetting: adds l1 |w| to the loss", 0, 0, 1e6f},
    [NNI_CLIP] = {"clip", "the longest gradient; 0 for any", 0, 0, 1e9f},
    [NNI_HUBER] = {"huber", "the error at which the loss turns linear", 1, 1e-9f, 1e9f},
    [NNI_DEAD_ZONE] = {"dead_zone", "scaled errors up to this count as none", 0, 0, 1e9f},
    [NNI_BOUND] = {"bound", "the largest size of a weight; 0 for any", 0, 0, 1e9f},
    [NNI_STEEPNESS] = {"steepness", "divides the units' sums while a run is stuck; 1 for never", 1,
                       1, 1e3f},
    [NNI_STUCK] = {"stuck", "a loss that stays above this counts as stuck", 0.01f, 0, 1e9f},
};

static int own_option_applies(const nn_trainer *trainer, uint32_t which)
{
    const nn_rule *rule = &trainer->rule;
    const int by_gradient = !(rule->needs & (NN_NEEDS_ACTIVITY | NN_NEEDS_JACOBIAN));
    switch (which) {
    case NNI_L2:
    case NNI_L1:
        return by_gradient;
    case NNI_CLIP:
        return by_gradient && rule->update;
    case NNI_HUBER:
        return trainer->loss == NN_LOSS_HUBER;
    case NNI_DEAD_ZONE:
        return trainer->loss != NN_LOSS_ENTROPY && !(rule->needs & NN_NEEDS_NO_TARGET);
    case NNI_STEEPNESS:
    case NNI_STUCK:
        return !(rule->needs & NN_NEEDS_ACTIVITY) && trainer->snapshot && nni_can_flatten(trainer);
    default:
        return 1;
    }
}

const nn_option *nni_option_at(const nn_trainer *trainer, uint32_t index, const float **value)
{
    if (index < trainer->rule.option_count) {
        *value = &trainer->options[index];
        return &trainer->rule.options[index];
    }
    index -= trainer->rule.option_count;
    for (uint32_t which = 0; which < NNI_OWN_OPTIONS; which++)
        if (own_option_applies(trainer, which) && index-- == 0) {
            *value = &trainer->own[which];
            return &own_options[which];
        }
    return NULL;
}

static const nn_option *option_named(const nn_trainer *trainer, const char *name,
                                     const float **value)
{
    const nn_option *option;
    for (uint32_t index = 0; (option = nni_option_at(trainer, index, value)) != NULL; index++)
        if (nni_text_equal(option->name, name))
            break;
    return option;
}

int nni_is_step_size_option(const nn_option *option)
{
    return nni_text_equal(option->name, "rate") || nni_text_equal(option->name, "covariance") ||
           nni_text_equal(option->name, "damping");
}

void nni_note_whether_plain(nn_trainer *trainer)
{
    const float *own = trainer->own;
    trainer->plain = !trainer->link_flags && !nni_magnitude(own[NNI_L2]) &&
                     !nni_magnitude(own[NNI_L1]) && !nni_magnitude(own[NNI_DEAD_ZONE]) &&
                     !nni_magnitude(own[NNI_BOUND]);
}

void nni_reset_options(nn_trainer *trainer)
{
    for (uint32_t i = 0; i < trainer->rule.option_count; i++)
        trainer->options[i] = trainer->rule.options[i].initial;
    for (uint32_t i = 0; i < NNI_OWN_OPTIONS; i++)
        trainer->own[i] = own_options[i].initial;
    nni_note_whether_plain(trainer);
}

const nn_option *nn_trainer_option(const nn_trainer *trainer, uint32_t index)
{
    const float *value;
    return trainer ? nni_option_at(trainer, index, &value) : NULL;
}

nn_status nn_trainer_set(nn_trainer *trainer, const char *option, float value)
{
    const float *place;
    if (!trainer || !option)
        return NN_ERROR_ARGUMENT;
    const nn_option *found = option_named(trainer, option, &place);
    if (!found)
        return NN_ERROR_OPTION;
    if (!nni_is_finite(value) || value < found->min || value > found->max)
        return NN_ERROR_OPTION_RANGE;
    *(float *)place = value;
    if (nni_is_step_size_option(found))
        trainer->gate.flags |= NNI_GATE_EXPLICIT_RATE;
    nni_note_whether_plain(trainer);
    return NN_OK;
}

nn_status nn_trainer_get(const nn_trainer *trainer, const char *option, float *value)
{
    const float *place;
    if (!trainer || !option || !value)
        return NN_ERROR_ARGUMENT;
    if (!option_named(trainer, option, &place))
        return NN_ERROR_OPTION;
    *value = *place;
    return NN_OK;
}
