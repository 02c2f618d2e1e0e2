/* Gradient clipping for steps with values of an extreme magnitude. It serves the steps that have no
 * residual history for gate.c: batch training, dynamic nets, unsupervised rules and given
 * gradients.
 *
 * A step is an outlier if its rows hold a value far above the running magnitude. Its gradient is
 * then clipped to the running RMS norm. The running magnitude is at least 1, that of scaled data,
 * and follows only a run of outliers, so a level shift is accepted after some dozens of steps.
 *
 * In a dynamic net an outlier stays in the state. Later steps are clipped to twice the RMS norm
 * until enough of them have passed unclipped.
 *
 * nni_guard.suspects counts both: an outlier raises it to one above the steps that it influences,
 * or further, and an ordinary step lowers it by one. */
#include "gate.h"

#define OUTLIER_MAGNITUDE_RATIO 16.0f    /* times the running magnitude */
#define MAGNITUDE_AVERAGING_STEPS 256.0f /* steps */
#define LEVEL_SHIFT_STEP_COUNT 4u        /* outliers in a row that may be a level shift */
#define FEEDBACK_DECAY_STEPS 64u         /* steps, for feedback to decay */

static uint32_t get_outlier_influence_steps(const nn_trainer *trainer)
{
    const uint32_t delay = trainer->net->delay;
    return !delay || trainer->rule.needs & NN_NEEDS_ACTIVITY
               ? delay
               : delay + trainer->window + FEEDBACK_DECAY_STEPS;
}

/* With nothing to compare, allow a length of 1 and a step of 0.1. */
static float get_mean_squared_gradient_norm(const nn_trainer *trainer)
{
    float rate = 0;
    if (trainer->guard.square > 0)
        return trainer->guard.square;
    for (uint32_t i = 0; i < trainer->rule.option_count; i++)
        if (nni_text_equal(trainer->rule.options[i].name, "rate"))
            rate = trainer->options[i];
    rate = nni_clamp(rate, 0.1f, 1e6f);
    return 0.01f / (rate * rate);
}

static void update_running_statistics(nni_guard *guard, float size, float square)
{
    guard->size += (size - guard->size) * (1 / MAGNITUDE_AVERAGING_STEPS);
    guard->square +=
        (square + 1e-20f - guard->square) * (guard->square > 0 ? 1 / MAGNITUDE_AVERAGING_STEPS : 1);
}

/* For an outlier, or a step that one influences: returns the largest squared gradient norm. */
NNI_SELDOM NNI_OUTLINE float limit_outlier_step(const nn_trainer *trainer, float size, float square,
                                                nni_guard *next)
{
    const uint32_t influence = get_outlier_influence_steps(trainer),
                   level_shift = influence + LEVEL_SHIFT_STEP_COUNT;
    if (size > OUTLIER_MAGNITUDE_RATIO * next->size) {
        next->suspects = (uint32_t)nni_min(nni_max(next->suspects, influence), level_shift - 1) + 1;
        if (next->suspects == level_shift)
            next->size +=
                (nni_clamp(size, 0, 2 * OUTLIER_MAGNITUDE_RATIO * next->size) - next->size) *
                (1 / MAGNITUDE_AVERAGING_STEPS);
        return get_mean_squared_gradient_norm(trainer);
    }
    if (influence &&
        trainer->rule.needs & NN_NEEDS_ACTIVITY) { /* no gradient would show the influence */
        next->suspects--;
        return 0;
    }
    const float allowed = influence ? 4 * get_mean_squared_gradient_norm(trainer) : square;
    next->suspects -= square <= allowed || next->suspects > influence;
    update_running_statistics(next, size, square < allowed ? square : allowed);
    return allowed;
}

nn_status nni_judge_step(const nn_trainer *trainer, float square, float *factor, nni_guard *next)
{
    if (nni_is_too_large(square))
        return NN_ERROR_OVERFLOW;
    const float size = nni_float(trainer->peak), clip = trainer->own[NNI_CLIP];
    float allowed = square;
    *next = trainer->guard;
    if (trainer->mode != NNI_STEP_BATCH) {
        *factor = nni_get_clip_factor(trainer, square);
        return NN_OK;
    }
    next->size = next->size > 1 ? next->size : 1;
    if (size <= OUTLIER_MAGNITUDE_RATIO * next->size && !next->suspects)
        update_running_statistics(next, size, square);
    else
        allowed = limit_outlier_step(trainer, size, square, next);
    if (clip > 0 && clip * clip < allowed)
        allowed = clip * clip;
    *factor = square > allowed ? nni_sqrt(allowed / square) : 1;
    return NN_OK;
}
