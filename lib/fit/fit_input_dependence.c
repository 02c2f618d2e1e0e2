/* Whether the targets depend on a group of extreme inputs.
 *
 * A sentinel hides an ordinary value. With the cell replaced by its fill value, the residuals of
 * the group's rows are then distributed like those of control rows whose same cells are replaced.
 * That hypothesis is rejected, and the values are real, if for some output
 *  - the reference predicts the targets by extrapolating to the extreme values,
 *  - many residuals lie beyond the range of the controls' (a binomial test), or
 *  - the two distributions differ (the two-sample Kolmogorov-Smirnov test). */
#include "../base/bytes.h"
#include "../data/rows.h"
#include "fit_screening.h"

#define DEPENDENCE_MAX_CASES 256u
#define DEPENDENCE_RANGE_MARGIN 1.25f /* times the 99th percentile of the controls' residuals */
#define DEPENDENCE_BINOMIAL_ALPHA 0.005
#define DEPENDENCE_KS_ALPHA 0.002f
#define DEPENDENCE_KS_ALPHA_NEAR_RANGE 0.05f
#define DEPENDENCE_MIN_AUTOCORRELATION 0.5f
#define DEPENDENCE_MIN_EFFECT 0.05    /* the share by which replacing the cells raises the loss */
#define DEPENDENCE_EXPLAINED_LOSS 0.1 /* of the variance of the targets */
#define DEPENDENCE_PRECISE_LOSS 0.01  /* below this the reference's error may exceed the noise */

typedef struct dependence_sample {
    uint32_t cases[DEPENDENCE_MAX_CASES]; /* rows of the group */
    size_t case_count, run_count;
    /* [row][output], in scaled units; NaN where there is no evidence */
    float *case_residuals, *control_residuals;
    float *extrapolations;    /* how far the extreme inputs move each case's prediction */
    double loss, masked_loss; /* of the controls, as they are and with the cells replaced */
} dependence_sample;

/* The suspect inputs of a row beside the group's; SIZE_MAX if one is in a much larger group. */
static size_t count_other_suspects(const nni_screening *screening, const nni_suspect_group *group,
                                   size_t row)
{
    const uint32_t inputs = screening->job->inputs;
    const float *x = screening->set->samples.x + row * inputs;
    size_t count = 0;
    for (uint32_t j = 0; j < inputs; j++) {
        if (j == group->port || !nni_is_outside_limits(x[j], &screening->limits[j]))
            continue;
        if (screening->limits[j].outliers / 3 > group->count)
            return SIZE_MAX;
        count++;
    }
    return count;
}

/* Prefers rows without other suspects, whose effect would be attributed to this group. */
static void select_cases(const nni_screening *screening, const nni_suspect_group *group,
                         dependence_sample *sample)
{
    const size_t count = nni_min(group->count, DEPENDENCE_MAX_CASES);
    for (size_t max_others = 0;; max_others = SIZE_MAX - 1) {
        sample->case_count = 0;
        for (uint64_t i = 0; i < count; i++) {
            const uint32_t position = group->members[i * group->count / count].position;
            const uint32_t row = screening->set->index[position];
            if (count_other_suspects(screening, group, row) <= max_others)
                sample->cases[sample->case_count++] = row;
        }
        if (max_others || 4 * sample->case_count >= count)
            break;
    }
    sample->run_count = 1;
    for (size_t i = 1; i < group->count; i++)
        sample->run_count += !nni_are_in_same_run(&group->members[i - 1], &group->members[i]);
}

/* A logger that fails writes its sentinel to the inputs and the targets alike. */
static int is_shared_sentinel(const nni_screening *screening, const nni_suspect_group *group,
                              uint32_t output, float target)
{
    return group->is_constant && target != 0 &&
           nni_is_outside_limits(target, &screening->limits[screening->job->inputs + output]) &&
           (target == group->members[0].value || nni_looks_like_marker(target));
}

static float get_scaled_difference(const nni_fit_job *job, uint32_t output, float a, float b)
{
    if (!nni_is_finite(a) || !nni_is_finite(b))
        return nni_fit_get_nan();
    const float spread = nni_fit_classifies(job) ? 1 : job->ports[job->inputs + output].spread;
    return nni_narrow(((double)a - (double)b) / (double)spread);
}

/* Runs the reference with the cells replaced into y[0..outputs), and without into the rest. */
static void predict_masked_and_actual(const nni_screening *screening, size_t row, size_t mask_row)
{
    const nni_fit_job *job = screening->job;
    for (size_t is_actual = 0; is_actual <= 1; is_actual++) {
        const float *mask = is_actual ? NULL : screening->set->samples.x + mask_row * job->inputs;
        float *y = screening->y + is_actual * job->outputs;
        if (nni_fit_predict_row(screening, row, mask, y))
            continue;
        for (uint32_t k = 0; k < job->outputs; k++)
            y[k] = nni_fit_get_nan();
    }
}

static void compute_residuals(const nni_screening *screening, const nni_suspect_group *group,
                              dependence_sample *sample)
{
    const nni_fit_job *job = screening->job;
    const size_t outputs = job->outputs;
    const float *targets = screening->set->samples.target;
    const float *masked = screening->y, *actual = masked + outputs;
    for (size_t i = 0; i < sample->case_count; i++) {
        predict_masked_and_actual(screening, sample->cases[i], sample->cases[i]);
        for (uint32_t k = 0; k < outputs; k++) {
            float target = targets[sample->cases[i] * outputs + k];
            target = is_shared_sentinel(screening, group, k, target) ? nni_fit_get_nan() : target;
            sample->case_residuals[i * outputs + k] =
                get_scaled_difference(job, k, target, masked[k]);
            sample->extrapolations[i * outputs + k] =
                get_scaled_difference(job, k, actual[k], masked[k]);
        }
    }
    const double weight = 1 / (double)(screening->control_count * outputs);
    for (size_t i = 0; i < screening->control_count; i++) {
        const size_t row = screening->controls[i];
        predict_masked_and_actual(screening, row, sample->cases[i % sample->case_count]);
        for (uint32_t k = 0; k < outputs; k++) {
            const float target = targets[row * outputs + k];
            const float residual = get_scaled_difference(job, k, target, actual[k]);
            const float masked_residual = get_scaled_difference(job, k, target, masked[k]);
            sample->control_residuals[i * outputs + k] = masked_residual;
            if (!nni_is_finite(residual) || !nni_is_finite(masked_residual))
                continue;
            sample->loss += weight * (double)residual * (double)residual;
            sample->masked_loss += weight * (double)masked_residual * (double)masked_residual;
        }
    }
}

/* Copies the finite entries of one column in ascending order, and returns their count. */
static size_t sort_residuals(const float *residuals, size_t row_count, size_t stride,
                             nni_suspect *sorted)
{
    size_t count = 0;
    for (size_t i = 0; i < row_count; i++)
        if (nni_is_finite(residuals[i * stride]))
            sorted[count++] = (nni_suspect){residuals[i * stride], (uint32_t)i};
    nni_sort_suspects_by_value(sorted, count);
    return count;
}

static float get_ks_distance(const nni_suspect *a, size_t a_count, const nni_suspect *b,
                             size_t b_count)
{
    float distance = 0;
    for (size_t i = 0, j = 0; i < a_count && j < b_count;) {
        const float value = a[i].value < b[j].value ? a[i].value : b[j].value;
        while (i < a_count && a[i].value <= value)
            i++;
        while (j < b_count && b[j].value <= value)
            j++;
        const float difference = nni_abs((float)i / (float)a_count - (float)j / (float)b_count);
        distance = difference > distance ? difference : distance;
    }
    return distance;
}

/* An upper bound on the probability of `successes` or more in `trials`. */
static double bound_binomial_tail(size_t successes, size_t trials, double probability)
{
    double bound = 1;
    for (size_t i = 0; i < successes; i++)
        bound *= probability * (double)(trials - i) / (double)(successes - i);
    return bound;
}

static int does_output_depend(const nni_screening *screening, const nni_suspect_group *group,
                              const dependence_sample *sample, uint32_t output)
{
    const nni_fit_job *job = screening->job;
    nni_suspect cases[DEPENDENCE_MAX_CASES], controls[NNI_MAX_CONTROL_ROWS];
    const size_t case_count =
        sort_residuals(sample->case_residuals + output, sample->case_count, job->outputs, cases);
    const size_t control_count = sort_residuals(sample->control_residuals + output,
                                                screening->control_count, job->outputs, controls);
    if (!case_count || !control_count)
        return 0;
    const float low = nni_abs(controls[control_count / 100].value);
    const float high = nni_abs(controls[control_count - 1 - control_count / 100].value);
    /* For classes, only a confident error is evidence. */
    const float limit = nni_clamp(DEPENDENCE_RANGE_MARGIN * (low > high ? low : high),
                                  nni_fit_classifies(job) ? 0.5f : 0, FLT_MAX);
    size_t beyond_count = 0, extrapolated_count = 0;
    for (size_t i = 0; i < case_count; i++) {
        if (nni_abs(cases[i].value) <= limit)
            continue;
        beyond_count++;
        const float extrapolation =
            sample->extrapolations[cases[i].position * job->outputs + output];
        extrapolated_count +=
            nni_is_finite(extrapolation) &&
            nni_fit_matches_extrapolation((double)cases[i].value, (double)extrapolation);
    }
    if (2 * extrapolated_count > case_count ||
        (nni_fit_classifies(job) && 2 * beyond_count > case_count))
        return 1;
    const double chance = 0.01 + 0.5 / (double)control_count;
    if (beyond_count >= 2 && 4 * beyond_count >= case_count &&
        bound_binomial_tail(beyond_count, case_count, chance) < DEPENDENCE_BINOMIAL_ALPHA)
        return 1;

    /* During one dropout of a slow signal, the hidden value is a single draw. */
    const int is_slow = screening->autocorrelations[group->port] > DEPENDENCE_MIN_AUTOCORRELATION;
    const float draws = (float)(is_slow ? nni_min(sample->run_count, case_count) : case_count);
    const float alpha = group->is_near_range ? DEPENDENCE_KS_ALPHA_NEAR_RANGE : DEPENDENCE_KS_ALPHA;
    const float distance = get_ks_distance(cases, case_count, controls, control_count);
    return 2 * distance * distance * draws * (float)control_count / (draws + (float)control_count) >
           nni_log(2 * (float)job->outputs / alpha);
}

/* Where the input has no effect, a repeated value does no harm, and nothing shows that it is a
 * sentinel. If the other inputs explain little, an effect may be hidden, so more is required. */
static int is_harmless(const nni_screening *screening, const nni_suspect_group *group,
                       const dependence_sample *sample)
{
    const double effect = sample->masked_loss - sample->loss;
    if (group->is_near_range)
        return effect <= sample->loss;
    if ((effect > DEPENDENCE_MIN_EFFECT * sample->loss &&
         (effect > sample->loss || effect > DEPENDENCE_PRECISE_LOSS / 10)) ||
        group->count < 3 || (group->is_marker && group->members[0].value < 0))
        return 0;
    const double loss =
        sample->loss * (nni_fit_classifies(screening->job) ? 2 * screening->job->outputs : 1);
    if (group->is_constant && loss < DEPENDENCE_EXPLAINED_LOSS)
        return 1;
    return !group->is_marker && group->count > nni_max(screening->set->samples.rows / 20, 5);
}

/* Rows with a filled cell help if that at most doubles their squared error. */
static nni_group_decision decide_on_sentinel(const nni_screening *screening,
                                             const dependence_sample *sample)
{
    const double max_ratio = sample->loss < DEPENDENCE_PRECISE_LOSS ? 1 + DEPENDENCE_MIN_EFFECT : 2;
    return sample->masked_loss > max_ratio * sample->loss &&
                   screening->inlier_count >= screening->set->samples.rows / 4
               ? NNI_GROUP_DROP_ROWS
               : NNI_GROUP_CLEAR_CELLS;
}

nni_group_decision nni_fit_decide_input_group(const nni_screening *screening,
                                              const nni_suspect_group *group)
{
    nni_fit_job *job = screening->job;
    if (!screening->reference)
        return group->is_near_range || (!group->is_marker && !job->given.target && group->count > 2)
                   ? NNI_GROUP_KEEP
                   : NNI_GROUP_CLEAR_CELLS;
    dependence_sample sample = {.case_count = 0};
    select_cases(screening, group, &sample);
    if (!sample.case_count)
        return group->is_near_range ? NNI_GROUP_KEEP : NNI_GROUP_DROP_ROWS;
    const size_t case_cells = sample.case_count * job->outputs;
    sample.case_residuals = nni_fit_take(job, 2 * sample.case_count + screening->control_count,
                                         job->outputs * sizeof(float));
    if (!sample.case_residuals)
        return NNI_GROUP_KEEP;
    sample.extrapolations = sample.case_residuals + case_cells;
    sample.control_residuals = sample.extrapolations + case_cells;
    compute_residuals(screening, group, &sample);
    int is_real = 0;
    for (uint32_t k = 0; k < job->outputs && !is_real; k++)
        is_real = does_output_depend(screening, group, &sample, k);
    job->heap.give(sample.case_residuals);
    return is_real || is_harmless(screening, group, &sample)
               ? NNI_GROUP_KEEP
               : decide_on_sentinel(screening, &sample);
}
