/* Decides whether the excursions of an output are real: whether the ARX model predicts them, or
 * they coincide with unusual inputs, as the peaks of a nonlinear plant do. */
#include "host.h"

#if __STDC_HOSTED__
#include "dynamic_outliers.h"

#define OUTPUT_NOISE_SIGMAS 6.0
#define EXPLAINED_DEVIATION_RATIO 0.5 /* the largest residual of an explained excursion */
#define MIN_RECURRENCES 10u
#define COINCIDENCE_LAGS 64u
#define COINCIDENCE_SAMPLES 256u    /* excursions that choose the feature */
#define COINCIDENCE_BIN_COUNT 1024u /* of a feature's histogram */
#define MIN_COINCIDENCE_LOG_ODDS 4.0f
#define MAX_LOG_SIZE_RATIO 2.5f
#define MAX_INTERLOCK_LAG 3u
#define MAX_COINCIDENCE_PROBABILITY 0.15f

/* Returns 1 if an input has an excursion that can cause this one. With the same value it cannot: a
 * logger's failure explains that better than a plant with a gain of exactly one. */
static int has_input_cause(const nni_outlier_search *search, const nni_excursion *excursion)
{
    const size_t onset = excursion->rows.begin;
    const float value = nni_get_series_column(search->series, excursion->column)[onset];
    int has_cause = 0;
    for (uint32_t i = 0; i < search->series->input_count; i++) {
        const size_t reach = search->arx.delay[i] + search->arx.tap_count;
        for (size_t lag = 0; lag <= nni_min(onset - excursion->segment.begin, reach); lag++) {
            if (nni_get_cell_states(search, i)[onset - lag] != NNI_CELL_EXCURSION)
                continue;
            if (nni_get_series_column(&search->raw, i)[onset - lag] == value)
                return 0;
            has_cause = 1;
        }
    }
    return has_cause;
}

/* Returns 1 if the model predicts both edges of the excursion in this version of the series. */
static int is_excursion_predicted(const nni_outlier_search *search, const nni_series *series,
                                  const nni_excursion *excursion)
{
    const uint32_t output = excursion->column - series->input_count;
    /* Within the bulk, a residual must also stand out from a heavy-tailed distribution. */
    const double noise_limit =
        nni_max_double(OUTPUT_NOISE_SIGMAS * search->arx.sigma[output],
                       excursion->excess == 0 ? 1.5 * search->arx.peak_residual[output] : 0);
    const double max_residual = nni_max_double(
        EXPLAINED_DEVIATION_RATIO * nni_get_distance(excursion->deviation, 0), noise_limit);
    const size_t end = nni_min(excursion->rows.end + 2, excursion->segment.end);
    for (size_t row = excursion->rows.begin; row < end; row++) {
        double residuals[NN_DYNAMIC_MAX_OUTPUTS];
        nni_compute_arx_residuals(&search->arx, series, excursion->segment.begin, row, residuals);
        if (nni_get_distance(residuals[output], 0) > max_residual)
            return 0;
    }
    return 1;
}

/* Tries the excursion alone, and then together with the other excursions around it. */
static int is_excursion_explained(nni_outlier_search *search, const nni_excursion *excursion)
{
    float *filled = nni_get_series_column(&search->filled, excursion->column);
    nni_copy_excursion(excursion, &search->raw, &search->filled);
    const int is_explained = is_excursion_predicted(search, &search->filled, excursion) ||
                             ((excursion->excess == 0 || has_input_cause(search, excursion)) &&
                              is_excursion_predicted(search, &search->raw, excursion));
    if (is_explained)
        return 1;
    for (size_t row = excursion->rows.begin; row < excursion->rows.end; row++)
        filled[row] = nni_float(NNI_NAN_BITS);
    const nni_row_span span = {excursion->rows.begin -
                                   (excursion->rows.begin > excursion->segment.begin),
                               nni_min(excursion->rows.end + 1, excursion->segment.end)};
    nni_interpolate_span(filled, span, (float)search->arx.center[excursion->column]);
    return 0;
}

enum { FEATURE_HIGH, FEATURE_LOW, FEATURE_CHANGE, FEATURE_COUNT };

/* A property of an input that may trigger excursions, and its distribution over all rows. */
typedef struct input_feature {
    const float *values;
    uint32_t kind;
    double low, width;
    float tail[COINCIDENCE_BIN_COUNT]; /* the fraction of the rows in this bin or a higher one */
    uint32_t normal_count[COINCIDENCE_BIN_COUNT]; /* those rows outside the output's excursions */
} input_feature;

static size_t get_feature_bin(const input_feature *feature, size_t segment_begin, size_t row)
{
    const float *values = feature->values;
    double position = (values[row] - feature->low) / feature->width;
    if (feature->kind == FEATURE_LOW)
        position = 1 - position;
    if (feature->kind == FEATURE_CHANGE)
        position =
            nni_get_distance(values[row], values[row - (row > segment_begin)]) / feature->width;
    return (size_t)(nni_min_double(nni_max_double(position, 0), 1) * (COINCIDENCE_BIN_COUNT - 1));
}

static void measure_input_feature(const nni_outlier_search *search, uint32_t input, uint32_t kind,
                                  const uint8_t *cell_state, input_feature *feature)
{
    const nni_series *series = &search->filled;
    size_t counts[COINCIDENCE_BIN_COUNT] = {0}, total = 0;
    memset(feature->normal_count, 0, sizeof feature->normal_count);
    feature->values = nni_get_series_column(series, input);
    feature->kind = kind;
    feature->low = search->scales[input].low;
    feature->width = nni_max_double(nni_get_bulk_width(&search->scales[input]), DBL_MIN);
    for (size_t s = 0; s < series->segment_count; s++)
        for (size_t row = series->segments[s].begin; row < series->segments[s].end;
             row++, total++) {
            const size_t bin = get_feature_bin(feature, series->segments[s].begin, row);
            counts[bin]++;
            feature->normal_count[bin] += cell_state[row] != NNI_CELL_EXCURSION;
        }
    for (size_t bin = COINCIDENCE_BIN_COUNT, count = 0; bin-- > 0;) {
        count += counts[bin];
        feature->tail[bin] = (float)count / (float)total;
        if (bin > 0)
            feature->normal_count[bin - 1] += feature->normal_count[bin];
    }
}

/* Returns the probability of a feature at least as extreme as that `lag` rows before the onset. */
static float get_onset_probability(const input_feature *feature, const nni_excursion *excursion,
                                   size_t lag)
{
    const size_t begin = excursion->segment.begin, onset = excursion->rows.begin;
    return onset - begin < lag ? 1 : feature->tail[get_feature_bin(feature, begin, onset - lag)];
}

/* The excursions on one side of the signal that are unexplained or within the bulk. */
typedef struct excursion_group {
    nni_excursion *excursions;
    size_t count;
    int is_positive;
} excursion_group;

static int is_group_member(const excursion_group *group, const nni_excursion *excursion)
{
    return (!excursion->is_real || excursion->excess == 0) &&
           (excursion->deviation > 0) == group->is_positive;
}

/* Returns the log odds that the feature triggers the group at this lag. The density of an onset's
 * probability p is 1 by chance, and 0.1 + 0.9 / (c p), with c = 1 + log(rows) / 2, under the
 * alternative. */
static float score_coincidence(const nni_outlier_search *search, const excursion_group *group,
                               const input_feature *feature, size_t lag)
{
    const float normalization = 1 + nni_log((float)search->series->row_count) / 2;
    float log_odds =
        -nni_log((float)((lag + 1) * (lag + 2) * FEATURE_COUNT * search->series->input_count) / 2);
    size_t member_count = 0;
    for (size_t e = 0; e < group->count && member_count < COINCIDENCE_SAMPLES; e++) {
        if (!is_group_member(group, &group->excursions[e]))
            continue;
        const float probability = get_onset_probability(feature, &group->excursions[e], lag);
        log_odds += nni_log(0.1f + 0.9f / (probability * normalization));
        member_count++;
    }
    return log_odds;
}

static float get_log_relative_deviation(const nni_outlier_search *search,
                                        const nni_excursion *excursion)
{
    const double width =
        nni_max_double(nni_get_bulk_width(&search->scales[excursion->column]), FLT_MIN);
    return nni_log((float)nni_min_double(
        nni_max_double(nni_get_distance(excursion->deviation, 0) / width, 1), 1e9));
}

static int is_member_coincident(const excursion_group *group, const nni_excursion *excursion,
                                const input_feature *feature, size_t lag)
{
    return is_group_member(group, excursion) &&
           get_onset_probability(feature, excursion, lag) <= MAX_COINCIDENCE_PROBABILITY;
}

/* A larger excursion needs stronger evidence, because keeping it wrongly costs more, and must not
 * be much larger than the others that provide the evidence. */
static void accept_coincident_members(const nni_outlier_search *search,
                                      const excursion_group *group, const input_feature *feature,
                                      size_t lag, float log_odds)
{
    nni_excursion *const end = group->excursions + group->count;
    float log_size_sum = 0, log_probability_sum = 0, member_count = 0, sample_count = 0;
    for (const nni_excursion *e = group->excursions; e < end; e++)
        if (is_member_coincident(group, e, feature, lag)) {
            log_size_sum += get_log_relative_deviation(search, e);
            log_probability_sum += nni_log(get_onset_probability(feature, e, lag));
            sample_count += (float)e->sample_count;
            member_count++;
        }
    /* A trigger is also sufficient: few rows with an equally extreme feature lack an excursion. */
    if (member_count == 0 ||
        nni_exp(log_probability_sum / member_count) * (float)search->series->row_count >
            1.1f * sample_count + 1)
        return;
    for (nni_excursion *e = group->excursions; e < end; e++) {
        const float log_size = get_log_relative_deviation(search, e);
        if (is_member_coincident(group, e, feature, lag) &&
            log_odds > MIN_COINCIDENCE_LOG_ODDS + log_size &&
            log_size * member_count <= log_size_sum + MAX_LOG_SIZE_RATIO * member_count)
            e->is_real = 1;
    }
}

/* Returns 1 if the input is beyond a threshold during a long excursion, and at almost no row where
 * the output is normal: an interlock, or a machine that is switched off. */
static int is_explained_by_input_level(const input_feature *feature, const nni_excursion *excursion,
                                       size_t excursion_count)
{
    const nni_row_span rows = excursion->rows;
    if (feature->kind == FEATURE_CHANGE || excursion->sample_count <= NNI_MAX_SPIKE_SAMPLES ||
        rows.begin == excursion->segment.begin || rows.end == excursion->segment.end)
        return 0;
    size_t min_bin = COINCIDENCE_BIN_COUNT - 1;
    for (size_t row = rows.begin; row + MAX_INTERLOCK_LAG < rows.end; row++)
        min_bin = nni_min(min_bin, get_feature_bin(feature, rows.begin, row));
    return feature->normal_count[min_bin] <= MAX_INTERLOCK_LAG * nni_min(excursion_count, 16);
}

/* Returns 1 if the group repeats one value exactly, although it is distant or the output is noisy.
 * A level of an input can drive it into saturation, but the response to a change of an input would
 * vary. */
static int has_repeated_value(const nni_outlier_search *search, const excursion_group *group)
{
    const uint32_t column = group->excursions->column;
    const float *values = nni_get_series_column(search->series, column);
    size_t member_count = 0, repeat_count = 0;
    const nni_column_scale *scale = &search->scales[column];
    int is_exactness_suspect = scale->is_noisy;
    float previous = 0;
    for (const nni_excursion *e = group->excursions; e < group->excursions + group->count; e++) {
        if (!is_group_member(group, e))
            continue;
        repeat_count += member_count++ > 0 && values[e->rows.begin] == previous;
        previous = values[e->rows.begin];
        is_exactness_suspect |=
            e->excess > NNI_DISTANT_WIDTHS * nni_get_bulk_width(scale) && scale->high > scale->low;
    }
    return is_exactness_suspect && 3 * repeat_count >= member_count;
}

static void test_input_coincidence(const nni_outlier_search *search, const excursion_group *group)
{
    input_feature feature;
    for (uint32_t index = 0; index < search->series->input_count * FEATURE_COUNT; index++) {
        if (index % FEATURE_COUNT == FEATURE_CHANGE && has_repeated_value(search, group))
            continue;
        measure_input_feature(search, index / FEATURE_COUNT, index % FEATURE_COUNT,
                              nni_get_cell_states(search, group->excursions->column), &feature);
        for (size_t e = 0; e < group->count; e++)
            group->excursions[e].is_real |=
                is_explained_by_input_level(&feature, &group->excursions[e], group->count);
        size_t best_lag = 0;
        float best_odds = 0;
        for (size_t lag = 0; lag < COINCIDENCE_LAGS; lag++) {
            const float log_odds = score_coincidence(search, group, &feature, lag);
            best_lag = log_odds > best_odds ? lag : best_lag;
            best_odds = log_odds > best_odds ? log_odds : best_odds;
        }
        accept_coincident_members(search, group, &feature, best_lag, best_odds);
    }
}

/* Returns 1 if the excursions recur at a fixed interval, to within one row. */
static int are_excursions_periodic(const nni_excursion *excursions, size_t count)
{
    size_t regular_count = 0;
    for (size_t e = 2; e < count; e++) {
        const size_t sum = excursions[e].rows.begin + excursions[e - 2].rows.begin;
        regular_count += sum + 1 - 2 * excursions[e - 1].rows.begin <= 2;
    }
    return count >= MIN_RECURRENCES / 2 && 4 * regular_count >= 3 * (count - 2);
}

/* Returns the samples in excursions up to `max_excess` whose value differs from the one before. */
static size_t count_varying_samples(const float *values, const nni_excursion *excursions,
                                    size_t count, double max_excess)
{
    size_t sample_count = 0;
    for (size_t e = 1; e < count; e++)
        if (excursions[e].excess <= max_excess &&
            values[excursions[e].rows.begin] != values[excursions[e - 1].rows.begin])
            sample_count += nni_min(excursions[e].sample_count, NNI_MAX_SPIKE_SAMPLES / 2);
    return sample_count;
}

/* Excursions of varying value are the signal itself if they are frequent, as in an intermittent
 * process, or seasonal in a time series. So are repeated ones of an otherwise constant output. */
static void accept_recurring_excursions(const nni_outlier_search *search, nni_excursion *excursions,
                                        size_t count)
{
    const nni_series *series = search->series;
    const float *values = nni_get_series_column(series, excursions->column);
    const double width = nni_get_bulk_width(&search->scales[excursions->column]);
    const size_t near_count =
        count_varying_samples(values, excursions, count, NNI_DISTANT_WIDTHS * width);
    const size_t bulk_count = count_varying_samples(values, excursions, count, 0);
    double max_excess = -1;
    if (width == 0 && count > 2)
        max_excess = DBL_MAX;
    else if ((count >= MIN_RECURRENCES && 10 * near_count > series->row_count) ||
             (series->input_count == 0 && 2 * near_count >= count &&
              are_excursions_periodic(excursions, count)))
        max_excess = NNI_DISTANT_WIDTHS * width;
    else if (count >= MIN_RECURRENCES && 50 * bulk_count > series->row_count)
        max_excess = width;
    for (size_t e = 0; e < count; e++)
        excursions[e].is_real |= excursions[e].excess <= max_excess;
}

/* A long run of one value is real if that value is real in another long run. */
static void accept_repeated_levels(const float *values, nni_excursion *excursions, size_t count)
{
    for (const nni_excursion *real = excursions; real < excursions + count; real++) {
        if (!real->is_real || !real->is_constant || real->sample_count <= NNI_MAX_SPIKE_SAMPLES)
            continue;
        for (nni_excursion *e = excursions; e < excursions + count; e++)
            e->is_real |= e->is_constant && e->sample_count > NNI_MAX_SPIKE_SAMPLES &&
                          values[e->rows.begin] == values[real->rows.begin];
        return;
    }
}

void nni_test_output_excursions(nni_outlier_search *search, nni_excursion *excursions, size_t count)
{
    for (size_t e = 0; e < count; e++)
        excursions[e].is_real = is_excursion_explained(search, &excursions[e]);
    test_input_coincidence(search, &(excursion_group){excursions, count, 0});
    test_input_coincidence(search, &(excursion_group){excursions, count, 1});
    accept_recurring_excursions(search, excursions, count);
    accept_repeated_levels(nni_get_series_column(search->series, excursions->column), excursions,
                           count);
    for (size_t e = 0; e < count; e++)
        if (excursions[e].is_real)
            nni_copy_excursion(&excursions[e], &search->raw, &search->filled);
}

#endif
