/* Levenberg-Marquardt (Marquardt 1963) on the cost (error + decay |w|^2) / 2:
 *     (J'J + (decay + damping) I) dw = J'r - decay w
 * The damping follows the ratio of the real gain to the predicted one (Nielsen 1999).
 *
 * Bayesian regularisation (MacKay 1992) sets the decay from the data, for P weights and N targets:
 *     effective = P - decay trace((J'J + decay I)^-1)
 *     noise     = error / (N - effective)
 *     decay     = evidence * effective * noise / |w|^2
 * MacKay's evidence factor is 1, which overfits nets more than 2 does. */
#include "lm.h"

#include "../train/algebra.h"
#include "../train/gate.h"
#include "../train/jacobian.h"

enum { LM_DAMPING, LM_DECAY, LM_EVIDENCE };

static const nn_option lm_options[] = {
    {"damping", "the first damping, for each row", 0.01f, 1e-9f, 1e6f},
    {"decay", "the first weight decay, against the sum of squared errors", 0.01f, 0, 1e4f},
    {"evidence", "factor on the decay that the data suggest; 0 keeps the decay fixed", 2, 0, 100}};

#define LM_FIRST_ESTIMATE 9  /* before this iteration the error says little about the noise */
#define LM_ESTIMATE_PERIOD 3 /* iterations */
#define LM_FEW_ROWS 20
#define LM_MIN_DECAY 1e-12f
#define LM_MAX_DECAY 1e4f
#define LM_RESOLUTION 1e-7f /* of a float sum */
#define LM_TRIALS 24 /* enough for the damping to rise from its floor until no step is left */

typedef struct lm_memory {
    nni_lm_report report;
    float iterations; /* counts up to the first estimate, and then round the period */
    float unused[11];
} lm_memory;

typedef struct lm_work {
    nn_step *step;
    nni_algebra algebra;
    lm_memory *memory;
    float *jtr, *descent, *change, *trial, *jtj, *factor;
    float floor; /* the least shift that J'J can feel */
} lm_work;

static uint64_t lm_state_size(uint32_t weights, uint32_t outputs)
{
    const uint64_t rows = 4 + 2 * (uint64_t)weights + NNI_FACTOR_SPARE;
    (void)outputs;
    return sizeof(lm_memory) / sizeof(float) + rows * nni_algebra_stride(weights);
}

static lm_work lm_lay_out(nn_step *step)
{
    lm_work work = {
        .step = step,
        .algebra = nni_algebra_for(step->trainer->net->choice, (uint32_t)step->count),
    };
    const size_t stride = work.algebra.stride;
    work.memory = (lm_memory *)step->state;
    work.jtr = (float *)(work.memory + 1);
    work.descent = work.jtr + stride;
    work.change = work.descent + stride;
    work.trial = work.change + stride;
    work.jtj = work.trial + stride;
    work.factor = work.jtj + step->count * stride;
    return work;
}

static float lm_dot(const lm_work *work, const float *a, const float *b)
{
    return work->algebra.learning->dot(a, b, work->algebra.count);
}

static float lm_floor(const lm_work *work)
{
    float largest = 1e-12f;
    for (size_t i = 0; i < work->algebra.count; i++)
        if (work->jtj[i * work->algebra.stride + i] > largest)
            largest = work->jtj[i * work->algebra.stride + i];
    return LM_RESOLUTION * largest;
}

/* A handful of rows, such as a truth table, is as well explained by noise as by any net. The decay
 * is then scaled down, so that they are learnt. */
static float lm_confidence(const nn_step *step)
{
    const float row_count = (float)nni_get_target_count(step->trainer) / (float)step->outputs;
    const float share = nni_clamp(row_count / LM_FEW_ROWS, 0, 1);
    return share * share * share;
}

/* Rounding in J'J hides curvature near its floor, so a smaller decay counts as that much. The steps
 * are not affected: they get the decay through the gradient. */
static void lm_count_effective(const lm_work *work, float targets)
{
    nni_lm_report *report = &work->memory->report;
    const float count = (float)work->step->count;
    float shift = report->decay > 16 * work->floor ? report->decay : 16 * work->floor;
    for (int trial = 0; trial < LM_TRIALS && nni_is_finite(shift); trial++, shift *= 8)
        if (nni_cholesky(&work->algebra, work->jtj, NULL, shift, work->factor)) {
            const float trace = nni_cholesky_inverse_trace(&work->algebra, work->factor);
            if (nni_is_finite(trace))
                report->effective = nni_clamp(count - shift * trace, 0, targets);
            else
                memset(work->factor, 0, work->step->count * work->algebra.stride * sizeof(float));
            return;
        }
}

/* Returns whether the decay has settled. */
static int lm_estimate_decay(const lm_work *work)
{
    const nn_step *step = work->step;
    nni_lm_report *report = &work->memory->report;
    const float targets = (float)nni_get_target_count(step->trainer);
    lm_count_effective(work, targets);
    const float noise = step->trainer->loss == NN_LOSS_ENTROPY
                            ? 1
                            : report->error / (targets - report->effective + 1);
    const float length = lm_dot(work, step->weights, step->weights) + 1e-12f;
    const float factor = step->options[LM_EVIDENCE] * lm_confidence(step);
    const float wanted = factor * report->effective * noise / length;
    const float old = nni_clamp(report->decay, LM_MIN_DECAY, LM_MAX_DECAY);
    const float decay = nni_is_finite(wanted) ? nni_clamp(wanted, old / 10, 3 * old) : 3 * old;
    report->decay = nni_clamp(decay, LM_MIN_DECAY, LM_MAX_DECAY);
    return nni_abs(report->decay - old) < 0.02f * old;
}

/* Raises the damping until a step lowers the cost. Returns the share of the cost that it took. */
static float lm_descend(const lm_work *work)
{
    nn_step *step = work->step;
    nni_lm_report *report = &work->memory->report;
    const nni_learning_kernels *kernels = work->algebra.learning;
    const size_t count = step->count;
    const float decay = report->decay;
    const float cost = report->error + decay * lm_dot(work, step->weights, step->weights);
    float damping = report->damping > work->floor ? report->damping : work->floor;
    kernels->blend(work->descent, 1, work->jtr, -decay, step->weights, count);
    for (int trial = 0; trial < LM_TRIALS && nni_is_finite(damping); trial++, damping *= 4) {
        if (!nni_cholesky(&work->algebra, work->jtj, NULL, decay + damping, work->factor))
            continue;
        memcpy(work->change, work->descent, count * sizeof(float));
        nni_cholesky_solve(&work->algebra, work->factor, work->change);
        const float predicted = lm_dot(work, work->change, work->descent) +
                                damping * lm_dot(work, work->change, work->change);
        if (!nni_is_finite(predicted))
            continue;
        if (predicted <= LM_RESOLUTION * cost)
            break;
        float loss;
        kernels->blend(work->trial, 1, step->weights, 1, work->change, count);
        if (nn_step_loss(step, work->trial, &loss, NULL) != NN_OK)
            continue;
        const float error = 2 * (float)step->rows * loss;
        const float gain = cost - error - decay * lm_dot(work, work->trial, work->trial);
        if (!nni_is_finite(gain) || gain <= 0)
            continue;
        const float agreement = gain < predicted ? 2 * gain / predicted - 1 : 1;
        report->damping = damping * nni_clamp(1 - agreement * agreement * agreement, 1.0f / 3, 2);
        report->error = error;
        memcpy(step->weights, work->trial, count * sizeof(float));
        return gain / cost;
    }
    memset(work->change, 0, count * sizeof(float)); /* either may have overflowed */
    memset(work->trial, 0, count * sizeof(float));
    return 0;
}

static nn_status lm_step(nn_step *step)
{
    if (nni_is_single_online_row(step))
        return nni_step_normalized_gradient(step);
    lm_work work = lm_lay_out(step);
    lm_memory *memory = work.memory;
    const nn_status status =
        nn_step_normal(step, step->weights, work.jtj, work.algebra.stride, work.jtr, &step->loss);
    if (status != NN_OK)
        return status;
    work.floor = lm_floor(&work);

    const int bayesian = step->options[LM_EVIDENCE] > 0;
    int settled = !bayesian;
    if (memory->iterations == 0)
        memory->report.damping = step->options[LM_DAMPING] * (float)step->rows;
    if (memory->iterations == 0 || !bayesian)
        memory->report.decay = step->options[LM_DECAY] * (bayesian ? lm_confidence(step) : 1);
    memory->report.error = 2 * (float)step->rows * step->loss;
    if (++memory->iterations >= LM_FIRST_ESTIMATE) {
        memory->iterations = LM_FIRST_ESTIMATE - LM_ESTIMATE_PERIOD;
        settled = !bayesian || lm_estimate_decay(&work);
    }
    if (lm_descend(&work) < 10 * LM_RESOLUTION) {
        step->converged = (uint32_t)settled;
        memory->iterations = LM_FIRST_ESTIMATE; /* only a new decay can help, so do not wait */
    }
    return NN_OK;
}

nni_lm_report nni_lm_report_of(const nn_trainer *trainer)
{
    return ((const lm_memory *)trainer->state)->report;
}

const nn_rule *nn_rule_lm(void)
{
    static const nn_rule rule = {.size = sizeof(nn_rule),
                                 .needs = NN_NEEDS_JACOBIAN,
                                 .name = "lm",
                                 .help = "Levenberg-Marquardt, with Bayesian regularisation",
                                 .options = lm_options,
                                 .option_count = NNI_COUNT(lm_options),
                                 .step = lm_step,
                                 .state_size = lm_state_size};
    return &rule;
}
