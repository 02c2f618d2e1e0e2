/* Whether the inputs explain a group of suspect targets. They do if the reference extrapolates to
 * them, if their rows are neighbors in the input space, or if they continue a steep curve. */
#include "../base/bytes.h"
#include "../data/rows.h"
#include "fit_screening.h"

#define TARGET_MIN_AUTOCORRELATION 0.5f
#define TARGET_MAX_SHOULDER_ROWS 8u
#define TARGET_MIN_SHOULDER_RISE 1.75 /* the first shoulder row over the last, from the mean */
#define TARGET_ROWS_PER_SHOULDER_ROW 20u
#define TARGET_MAX_UNEXPLAINED_VARIANCE                                                            \
    0.3 /* of the controls, to reject a value near the range                                       \
         */

static float get_target(const nni_screening *screening, size_t row, uint32_t output)
{
    return screening->set->samples.target[row * screening->job->outputs + output];
}

/* The mean squared residual of the controls; `variance` receives that of their targets. */
static double get_control_error(const nni_screening *screening, uint32_t output, double *variance)
{
    const double mean = (double)screening->job->ports[screening->job->inputs + output].fill;
    double error = 0, count = 1e-9;
    *variance = 0;
    for (size_t i = 0; i < screening->control_count; i++) {
        const float target = get_target(screening, screening->controls[i], output);
        if (!nni_is_finite(target) ||
            !nni_fit_predict_row(screening, screening->controls[i], NULL, screening->y))
            continue;
        const double residual = (double)target - (double)screening->y[output];
        error += residual * residual;
        *variance += ((double)target - mean) * ((double)target - mean);
        count++;
    }
    *variance /= count;
    return error / count;
}

static int has_autocorrelated_input(const nni_screening *screening)
{
    for (uint32_t j = 0; j < screening->job->inputs; j++)
        if (screening->autocorrelations[j] > TARGET_MIN_AUTOCORRELATION)
            return 1;
    return 0;
}

static int is_extrapolated(const nni_screening *screening, const nni_suspect_group *group)
{
    const uint32_t output = group->port - screening->job->inputs;
    const double mean = (double)screening->job->ports[group->port].fill;
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++) {
        const nni_suspect *member = &group->members[i];
        count += nni_fit_predict_row(screening, screening->set->index[member->position], NULL,
                                     screening->y) &&
                 nni_is_outside_limits(screening->y[output], &screening->limits[group->port]) &&
                 nni_fit_matches_extrapolation((double)member->value - mean,
                                               (double)screening->y[output] - mean);
    }
    return 2 * count > group->count;
}

/* Moves the members that a shifted decimal point explains to the front, and returns their count. */
static size_t partition_decimal_shifts(const nni_screening *screening, nni_suspect_group *group,
                                       double noise)
{
    const uint32_t output = group->port - screening->job->inputs;
    size_t count = 0;
    for (size_t i = 0; i < group->count; i++) {
        const nni_suspect member = group->members[i];
        if (!nni_fit_predict_row(screening, screening->set->index[member.position], NULL,
                                 screening->y))
            continue;
        const double predicted = (double)screening->y[output];
        const double magnitude = (double)nni_abs(screening->y[output]);
        const double tolerance = 4 * noise < magnitude / 2 ? 4 * noise : magnitude / 2;
        if (nni_is_decimal_shift((double)member.value, predicted, tolerance)) {
            group->members[i] = group->members[count];
            group->members[count++] = member;
        }
    }
    nni_sort_suspects_by_position(group->members + count, group->count - count);
    return count;
}

/* Keeps in `shoulder` the `capacity` targets nearest to the group's side, and returns their count.
 */
static size_t find_shoulder(const nni_screening *screening, const nni_suspect_group *group,
                            nni_suspect *shoulder, size_t capacity)
{
    const nn_limits *limits = &screening->limits[group->port];
    const float sign = group->members[0].value > limits->high ? 1.0f : -1.0f;
    const uint32_t output = group->port - screening->job->inputs;
    size_t count = 0;
    for (size_t i = 0; i < screening->set->samples.rows; i++) {
        const float target = get_target(screening, screening->set->index[i], output);
        if (!nni_is_finite(target) || nni_is_outside_limits(target, limits) ||
            (count == capacity && sign * target <= shoulder[count - 1].value))
            continue;
        size_t slot = count < capacity ? count++ : count - 1;
        for (; slot > 0 && shoulder[slot - 1].value < sign * target; slot--)
            shoulder[slot] = shoulder[slot - 1];
        shoulder[slot] = (nni_suspect){sign * target, (uint32_t)i};
    }
    return count;
}

/* A few rows at the top of a peak lie among the rows with the next most extreme targets. */
static int continues_steep_curve(const nni_screening *screening, const nni_suspect_group *group)
{
    nni_suspect members[2 * TARGET_MAX_SHOULDER_ROWS];
    const size_t capacity = nni_min(nni_max(screening->inlier_count / TARGET_ROWS_PER_SHOULDER_ROW,
                                            TARGET_MAX_SHOULDER_ROWS / 2),
                                    TARGET_MAX_SHOULDER_ROWS);
    const nn_limits *limits = &screening->limits[group->port];
    if (group->count > TARGET_MAX_SHOULDER_ROWS || group->is_marker ||
        !nni_is_outside_limits(group->members[0].value, limits))
        return 0;
    memcpy(members, group->members, group->count * sizeof *members);
    nni_suspect *shoulder = members + group->count;
    const size_t shoulder_count = find_shoulder(screening, group, shoulder, capacity);
    const double mean = (double)screening->job->ports[group->port].fill;
    const double origin = group->members[0].value > limits->high ? mean : -mean;
    if (!shoulder_count ||
        (double)shoulder[0].value - origin <
            TARGET_MIN_SHOULDER_RISE * ((double)shoulder[shoulder_count - 1].value - origin))
        return 0;
    const nni_locality_problem problem = {group->port - screening->job->inputs, members,
                                          group->count + shoulder_count, group->count, 0};
    const nni_locality locality = nni_fit_test_locality(screening, &problem);
    return locality.is_significant && locality.pure_share > 0.5f;
}

/* The largest peak of the training rows is kept for the search. */
static void record_peak(const nni_screening *screening, const nni_suspect_group *group,
                        const nni_locality *locality)
{
    nni_fit_job *job = screening->job;
    nni_fit_peak peak = {group->port - job->inputs, FLT_MAX, -FLT_MAX, {0}, locality->input_count};
    memcpy(peak.inputs, locality->inputs, sizeof peak.inputs);
    for (size_t i = 0; i < group->count; i++) {
        peak.low = nni_clamp(group->members[i].value, -FLT_MAX, peak.low);
        peak.high = nni_clamp(group->members[i].value, peak.high, FLT_MAX);
    }
    if (screening->set == &job->training && !group->is_near_range &&
        (!job->peak.input_count || nni_abs(peak.high) > nni_abs(job->peak.high)))
        job->peak = peak;
}

/* Tests the first `subject_count` members, with the others as support. */
static int is_localized(const nni_screening *screening, const nni_suspect_group *group,
                        size_t subject_count, int may_be_burst)
{
    const nni_locality_problem problem = {group->port - screening->job->inputs, group->members,
                                          group->count, subject_count,
                                          may_be_burst && has_autocorrelated_input(screening)};
    const nni_locality locality = nni_fit_test_locality(screening, &problem);
    /* One run at the end of a sweep is a saturation, unless its value means only "no reading". */
    if (locality.is_separated && problem.ignores_runs && group->is_constant &&
        !(group->is_marker && group->members[0].value < 0))
        return 1;
    const int is_pure = group->is_marker || subject_count < group->count
                            ? locality.pure_share >= 0.6f
                            : group->is_near_range || locality.nearby_share >= 0.5f;
    if (locality.is_significant && is_pure)
        record_peak(screening, group, &locality);
    return locality.is_significant && is_pure;
}

size_t nni_fit_find_invalid_targets(const nni_screening *screening, nni_suspect_group *group)
{
    if (!screening->reference)
        return group->is_near_range ? 0 : group->count;
    double variance = 0;
    const double error =
        get_control_error(screening, group->port - screening->job->inputs, &variance);
    if (is_extrapolated(screening, group) ||
        (group->is_near_range && (error > TARGET_MAX_UNEXPLAINED_VARIANCE * variance ||
                                  group->count > screening->inlier_count / 3)))
        return 0;
    if (group->is_constant && (group->count > 1 || group->is_marker))
        return is_localized(screening, group, group->count, 1) ? 0 : group->count;

    const size_t shift_count = partition_decimal_shifts(screening, group, nni_sqrt_double(error));
    nni_suspect_group rest = *group;
    rest.members += shift_count;
    rest.count -= shift_count;
    const int is_rest_real = rest.count && (is_localized(screening, &rest, rest.count, 0) ||
                                            continues_steep_curve(screening, &rest));
    if (shift_count && is_localized(screening, group, shift_count, !is_rest_real))
        return 0;
    return is_rest_real ? shift_count : group->count;
}
