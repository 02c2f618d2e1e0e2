/* The residual gate and the step normalization of online learning. The inline functions serve
 * ordinary samples; gate.c serves the others. */
#ifndef NNI_GATE_H
#define NNI_GATE_H

#include "trainer.h"

#define NNI_GATE_THRESHOLD 64.0f  /* times the mean error: 8 times the RMS residual */
#define NNI_GATE_WINDOW 256u      /* samples in the running means */
#define NNI_GATE_MIN_ERROR 1e-12f /* added to each error, so that no mean becomes subnormal */

/* With rates of at most 1e6, no number of steps below this squared gradient norm overflows. */
#define NNI_MAX_SQUARE 1e30f

/* Momentum applies a gradient at later inputs than its own. On inputs in time order that lag causes
 * oscillation, so a trained net gets this fraction of the step limit. */
#define NNI_MOMENTUM_LIMIT_FACTOR 0.25f

static inline int nni_is_too_large(float square)
{
    return nni_magnitude(square) > nni_bits(NNI_MAX_SQUARE);
}

/* `residuals` has one entry for each output, or is NULL for a step of several rows. */
static inline int nni_is_outlier(const nn_trainer *trainer, const float *residuals, float error)
{
    const nni_gate *gate = &trainer->gate;
    for (uint32_t j = 0; j < gate->output_count && residuals; j++)
        if (residuals[j] * residuals[j] >
            NNI_GATE_THRESHOLD * gate->output_errors[j] + gate->margin)
            return 1;
    return error > NNI_GATE_THRESHOLD * gate->mean_error + gate->margin ||
           trainer->peak > nni_bits(gate->max_magnitude);
}

static inline void nni_update_mean_errors(nni_gate *gate, const float *residuals, float error,
                                          float weight)
{
    gate->mean_error += weight * (error + NNI_GATE_MIN_ERROR - gate->mean_error);
    for (uint32_t j = 0; j < gate->output_count && residuals; j++)
        gate->output_errors[j] +=
            weight * (residuals[j] * residuals[j] + NNI_GATE_MIN_ERROR - gate->output_errors[j]);
}

/* Returns 1 if the sample is admitted, or 0, with no state changed, if nni_screen_sample() must
 * decide. */
static inline int nni_admit_ordinary_sample(nn_trainer *trainer, const float *residuals,
                                            float error)
{
    nni_gate *gate = &trainer->gate;
    if (!gate->countdown || nni_is_outlier(trainer, residuals, error))
        return 0;
    gate->countdown--;
    nni_update_mean_errors(gate, residuals, error, 1.0f / NNI_GATE_WINDOW);
    return 1;
}

/* Returns 1 if the sample is to be learned. Its scaled inputs and its outputs are the `value` of
 * the net's first and last layer; `targets` are scaled and finite. `square` is the squared gradient
 * norm, or 0 if unknown. */
int nni_screen_sample(nn_trainer *trainer, const float *targets, const float *residuals,
                      float error, float square);

/* A replayed sample needs the step limits of an admitted one. */
static inline int nni_admit_replayed_sample(const nn_trainer *trainer)
{
    return trainer->gate.sample_count && trainer->peak <= nni_bits(trainer->gate.max_magnitude);
}

/* Normalized LMS (Nagumo and Noda 1967): a step of rate * gradient removes the fraction
 * rate * square / error of the residual. Returns the lower of `rate` and the largest rate allowed.
 */
static inline float nni_normalize_rate(const nni_gate *gate, float rate, float error, float square)
{
    if (gate->flags & NNI_GATE_EXPLICIT_RATE)
        return rate;
    const float limit = gate->max_fraction * error;
    return rate * square > limit ? limit / square : rate;
}

/* Returns the factor on a step limit for a rule whose velocity repeats each step. */
static inline float nni_get_momentum_factor(const nni_gate *gate, float momentum)
{
    return (1 - momentum) * (gate->flags & NNI_GATE_PRETRAINED ? NNI_MOMENTUM_LIMIT_FACTOR : 1);
}

/* Returns the factor on the gradient that the option "clip" requires. */
static inline float nni_get_clip_factor(const nn_trainer *trainer, float square)
{
    const float clip = trainer->own[NNI_CLIP];
    return nni_magnitude(clip) && square > clip * clip ? nni_sqrt(clip * clip / square) : 1;
}

/* online_step.c */

/* Returns the mode for a step that the user makes on `row_count` rows. */
nni_step_mode nni_select_step_mode(const nn_trainer *trainer, size_t row_count);

/* nni_screen_sample() for the row that is loaded, whatever the rule, the loss and the mode. */
int nni_screen_loaded_row(nn_trainer *trainer, const float *residuals, float error, float square);

/* One step in the mode NNI_STEP_ONLINE or NNI_STEP_REPLAY, for any rule. */
nn_status nni_step_online(nn_trainer *trainer, const nni_rows *rows, float *loss, int *converged);

/* Whether a full-batch `step` rule is given one row of a trained net, with default options. Its own
 * iteration would fit that row alone, so it calls nni_step_normalized_gradient() instead. */
static inline int nni_is_single_online_row(const nn_step *step)
{
    return step->trainer->limits.weight_change < FLT_MAX;
}
nn_status nni_step_normalized_gradient(nn_step *step);

#endif
