/* Decides whether the excursions of an input are real: whether the outputs respond to them.
 *
 * If the rest of the log determines the input's effect, an excursion is invalid when the predicted
 * response is significant and absent. Otherwise the excursions may be the only excitation, and they
 * are invalid only if they are distant and no response of any shape follows them. */
#include "host.h"

#if __STDC_HOSTED__
#include "../data/rows.h"
#include "dynamic_outliers.h"

#define NEAR_WIDTHS 2.0 /* of the bulk; a nearer excursion is real unless a response is absent */
#define RESPONSE_SIGMAS 5.5
#define MAX_RESPONSE_SIGMAS 8.0 /* residuals are clipped, so that one spike decides little */
#define MAX_RESPONSE_ROWS 512u  /* of a long excursion that are evaluated */
#define MAX_IMMEDIATE_LAG 3u
#define GROSS_RESPONSE_RATIO                                                                       \
    4.0 /* to the largest residual that an input within the bulk causes                            \
         */
#define VOTING_PEERS 16u
#define TIER_RATIO 8.0 /* of the excesses that are accepted together */

/* Sums over the rows in which the outputs can respond to an excursion. */
typedef struct response_sums {
    double expected_energy; /* of the predicted response, in residual variances */
    double correlation;     /* of the predicted response with the residuals, in the same unit */
    double residual_sum[NN_DYNAMIC_MAX_OUTPUTS], peak_residual[NN_DYNAMIC_MAX_OUTPUTS];
    size_t residual_count[NN_DYNAMIC_MAX_OUTPUTS];
} response_sums;

static size_t get_response_end(const nni_outlier_search *search, const nni_excursion *excursion)
{
    const nni_arx *arx = &search->arx;
    const size_t end = excursion->rows.end + arx->delay[excursion->column] + arx->tap_count;
    return nni_min(end, excursion->segment.end);
}

/* Returns 1 if an output's excursion was interpolated among the rows that predict this one. */
static int has_interpolated_history(const nni_outlier_search *search, uint32_t column, size_t row)
{
    const float *raw = nni_get_series_column(&search->raw, column);
    const float *filled = nni_get_series_column(&search->filled, column);
    const uint8_t *cell_state = nni_get_cell_states(search, column);
    for (size_t lag = 1; lag <= nni_min(search->arx.order, row); lag++)
        if (cell_state[row - lag] == NNI_CELL_EXCURSION && raw[row - lag] != filled[row - lag])
            return 1;
    return 0;
}

static void add_response_row(const nni_outlier_search *search, size_t row, const double *without,
                             const double *with, response_sums *sums)
{
    const nni_series *series = search->series;
    for (uint32_t o = 0; o < series->column_count - series->input_count; o++) {
        const float measured = nni_get_series_column(series, series->input_count + o)[row];
        if (!nni_is_finite(measured) ||
            measured != nni_get_series_column(&search->filled, series->input_count + o)[row])
            continue;
        const double expected = (without[o] - with[o]) / search->arx.sigma[o];
        sums->expected_energy += expected * expected;
        sums->correlation += expected * without[o] / search->arx.sigma[o];
        if (has_interpolated_history(search, series->input_count + o, row))
            continue;
        sums->residual_sum[o] += without[o];
        sums->peak_residual[o] =
            nni_max_double(sums->peak_residual[o], nni_get_distance(without[o], 0));
        sums->residual_count[o]++;
    }
}

/* Exchanges the rows of an excursion between the raw and the filled series. */
static void swap_excursion_rows(nni_outlier_search *search, const nni_excursion *excursion,
                                size_t begin, size_t end)
{
    float *raw = nni_get_series_column(&search->raw, excursion->column);
    float *filled = nni_get_series_column(&search->filled, excursion->column);
    for (size_t row = nni_max(begin, excursion->rows.begin);
         row < nni_min(end, excursion->rows.end); row++) {
        const float value = raw[row];
        raw[row] = filled[row];
        filled[row] = value;
    }
}

static response_sums measure_response(nni_outlier_search *search, const nni_excursion *excursion)
{
    const nni_arx *arx = &search->arx;
    const size_t reach = arx->delay[excursion->column] + arx->tap_count;
    const size_t begin = excursion->segment.begin;
    const size_t end = nni_min(get_response_end(search, excursion),
                               excursion->rows.begin + reach + MAX_RESPONSE_ROWS);
    response_sums sums = {0};
    for (size_t row = nni_max(excursion->rows.begin, begin + 1); row < end; row++) {
        double without[NN_DYNAMIC_MAX_OUTPUTS], with[NN_DYNAMIC_MAX_OUTPUTS];
        nni_compute_arx_residuals(arx, &search->filled, begin, row, without);
        swap_excursion_rows(search, excursion, row - nni_min(row, reach), row + 1);
        nni_compute_arx_residuals(arx, &search->filled, begin, row, with);
        swap_excursion_rows(search, excursion, row - nni_min(row, reach), row + 1);
        add_response_row(search, row, without, with, &sums);
    }
    return sums;
}

/* Returns 1 if less than `max_fraction` of the predicted response occurs, significantly. */
static int is_response_absent(double correlation, double expected_energy, double max_fraction)
{
    return correlation < max_fraction * expected_energy &&
           expected_energy - correlation > RESPONSE_SIGMAS * nni_sqrt_double(expected_energy);
}

/* Returns 1 if an output moves more than any input within the bulk could cause, as it does when
 * the plant is nonlinear. `max_residuals` are the largest of each output away from excursions. */
static int is_response_anomalous(const nni_outlier_search *search, const nni_excursion *excursion,
                                 const response_sums *sums, const double *max_residuals)
{
    const nni_series *series = search->series;
    const double width = nni_get_bulk_width(&search->scales[excursion->column]);
    /* A long gap hides changes of the input, on which the model is least accurate. */
    const double margin = excursion->sample_count > NNI_MAX_SPIKE_SAMPLES &&
                                  excursion->excess > NNI_DISTANT_WIDTHS * width
                              ? GROSS_RESPONSE_RATIO
                              : 1;
    const double length = (double)nni_min(excursion->rows.end - excursion->rows.begin,
                                          MAX_RESPONSE_ROWS + NNI_MAX_RESPONSE_DELAY);
    for (uint32_t o = 0; o < series->column_count - series->input_count; o++) {
        double magnitude_sum;
        const double gain =
            nni_get_arx_gain(&search->arx, series, excursion->column, o, &magnitude_sum);
        const double count = (double)sums->residual_count[o];
        const double max_sum = 1.25 * nni_get_distance(gain, 0) * width * length +
                               max_residuals[o] * 1.5 * nni_sqrt_double(count) +
                               2 * search->arx.sigma[o] * length;
        if (sums->peak_residual[o] > margin * (2 * max_residuals[o] + magnitude_sum * width) ||
            nni_get_distance(sums->residual_sum[o], 0) > margin * max_sum)
            return 1;
    }
    return 0;
}

/* Writes the largest residual of each output outside the responses to this input's excursions. */
static void find_max_residuals(const nni_outlier_search *search, uint32_t input,
                               double *max_residuals)
{
    const nni_series *series = search->series;
    const uint8_t *cell_state = nni_get_cell_states(search, input);
    const size_t reach = search->arx.delay[input] + search->arx.tap_count;
    for (uint32_t o = 0; o < series->column_count - series->input_count; o++) {
        const float *residuals = search->residuals + o * series->row_count;
        max_residuals[o] = 3 * search->arx.sigma[o];
        for (size_t row = 0, response_end = 0; row < series->row_count; row++) {
            response_end = cell_state[row] == NNI_CELL_EXCURSION ? row + 1 + reach : response_end;
            if (row >= response_end && nni_is_finite(residuals[row]))
                max_residuals[o] = nni_max_double(max_residuals[o], nni_abs(residuals[row]));
        }
    }
}

/* Without them, an anomalous residual may be due to the initial state or to the next excursion. */
static int has_normal_neighbors(const nni_outlier_search *search, const nni_excursion *excursion)
{
    const uint8_t *cell_state = nni_get_cell_states(search, excursion->column);
    const nni_row_span rows = excursion->rows;
    return rows.begin > excursion->segment.begin &&
           cell_state[rows.begin - 1] != NNI_CELL_EXCURSION &&
           (rows.end == excursion->segment.end || cell_state[rows.end] != NNI_CELL_EXCURSION);
}

/* is_real of an excursion that is accepted on weak evidence, until its peers have been tested */
#define PROVISIONALLY_REAL 2

/* Returns is_real for an excursion outside the bulk. Without a measured response, as at the end of
 * a record, only the distance can decide. */
static int classify_response(const nni_outlier_search *search, const nni_excursion *excursion,
                             const response_sums *sums, int is_anomalous)
{
    const double width = nni_get_bulk_width(&search->scales[excursion->column]);
    const double min_energy = RESPONSE_SIGMAS * RESPONSE_SIGMAS;
    if (sums->correlation > sums->expected_energy / 2 && sums->expected_energy > 4 * min_energy)
        return 1;
    if (is_anomalous && has_normal_neighbors(search, excursion))
        return PROVISIONALLY_REAL;
    if (is_response_absent(sums->correlation, sums->expected_energy, 0.5))
        return 0;
    return sums->expected_energy > min_energy || excursion->excess <= NEAR_WIDTHS * width
               ? PROVISIONALLY_REAL
               : 0;
}

/* Rejects a provisionally real excursion if most neighbors with the same value are rejected. */
static void resolve_provisional_excursions(const float *values, nni_excursion *excursions,
                                           size_t count)
{
    for (size_t e = 0; e < count; e++) {
        if (excursions[e].is_real != PROVISIONALLY_REAL)
            continue;
        int votes = 0;
        for (size_t peer = e - nni_min(e, VOTING_PEERS); peer < nni_min(e + VOTING_PEERS, count);
             peer++)
            if (values[excursions[peer].rows.begin] == values[excursions[e].rows.begin])
                votes += excursions[peer].is_real ? 1 : -1;
        excursions[e].is_real = votes >= 0;
    }
}

/* Returns 1 if a neighboring excursion has the same value, as dropouts do. */
static int is_excursion_value_repeated(const float *values, const nni_excursion *excursions,
                                       size_t count, size_t index)
{
    const float value = values[excursions[index].rows.begin];
    return (index > 0 && values[excursions[index - 1].rows.begin] == value) ||
           (index + 1 < count && values[excursions[index + 1].rows.begin] == value);
}

/* Within the bulk only repeated values are suspect, and they are tested as a class, because in a
 * nonlinear plant some real spikes have no effect. */
static void test_predicted_responses(nni_outlier_search *search, nni_excursion *excursions,
                                     size_t count)
{
    double max_residuals[NN_DYNAMIC_MAX_OUTPUTS] = {0}, correlation = 0, expected_energy = 0;
    find_max_residuals(search, excursions->column, max_residuals);
    const float *values = nni_get_series_column(search->series, excursions->column);
    const nni_column_scale *scale = &search->scales[excursions->column];
    /* The few levels of a commanded input leave gaps in its range. */
    const double max_level_excess = scale->is_noisy ? 0 : nni_get_bulk_width(scale);
    for (size_t e = 0; e < count; e++) {
        nni_excursion *excursion = &excursions[e];
        excursion->is_real = excursion->excess <= max_level_excess &&
                             !is_excursion_value_repeated(values, excursions, count, e);
        if (excursion->is_real)
            continue;
        const response_sums sums = measure_response(search, excursion);
        const int is_anomalous = is_response_anomalous(search, excursion, &sums, max_residuals);
        if (excursion->excess > 0) {
            excursion->is_real = classify_response(search, excursion, &sums, is_anomalous);
            continue;
        }
        correlation += is_anomalous ? sums.expected_energy : sums.correlation;
        expected_energy += sums.expected_energy;
        excursion->is_real = is_anomalous || sums.correlation >= sums.expected_energy / 2;
    }
    resolve_provisional_excursions(values, excursions, count);
    if (is_response_absent(correlation, expected_energy, 0.2))
        return;
    for (size_t e = 0; e < count; e++)
        excursions[e].is_real |= excursions[e].excess == 0;
}

/* The excursions of one input whose excess is in (min_excess, max_excess]. */
typedef struct excursion_tier {
    nni_excursion *excursions;
    size_t count;
    double min_excess, max_excess;
} excursion_tier;

static int is_tier_member(const excursion_tier *tier, const nni_excursion *excursion)
{
    return excursion->excess > tier->min_excess && excursion->excess <= tier->max_excess;
}

/* Returns an output's clipped residual, in standard deviations, at a lag after an input's
 * excursion. An excursion of the output counts if it cannot be a coincident sentinel. */
static double get_response_residual(const nni_outlier_search *search, const nni_excursion *cause,
                                    uint32_t output, size_t lag)
{
    const uint32_t column = search->series->input_count + output;
    const size_t onset = cause->rows.begin, row = onset + lag;
    const float residual = search->residuals[output * search->series->row_count + row];
    const float value = nni_get_series_column(&search->raw, column)[row];
    const int is_immediate = lag > 0 && lag <= MAX_IMMEDIATE_LAG && cause->sample_count == 1 &&
                             value != nni_get_series_column(&search->raw, cause->column)[onset];
    double sigmas = nni_is_finite(residual) ? residual / search->arx.sigma[output] : 0;
    if (nni_get_cell_states(search, column)[row] == NNI_CELL_EXCURSION &&
        (is_immediate || nni_get_bulk_width(&search->scales[cause->column]) == 0))
        sigmas = (value - search->arx.center[column]) / search->arx.sigma[output];
    sigmas = nni_min_double(nni_max_double(sigmas, -MAX_RESPONSE_SIGMAS), MAX_RESPONSE_SIGMAS);
    return cause->deviation > 0 ? sigmas : -sigmas;
}

/* Returns the lag of the most significant mean response to the tier's onsets, or SIZE_MAX. */
static size_t find_tier_response(const nni_outlier_search *search, const excursion_tier *tier,
                                 uint32_t output)
{
    double sums[NNI_MAX_RESPONSE_DELAY] = {0}, member_count = 0;
    for (const nni_excursion *e = tier->excursions; e < tier->excursions + tier->count; e++) {
        if (!is_tier_member(tier, e))
            continue;
        for (size_t lag = 0; lag < nni_min(NNI_COUNT(sums), e->segment.end - e->rows.begin); lag++)
            sums[lag] += get_response_residual(search, e, output, lag);
        member_count++;
    }
    double best_score = RESPONSE_SIGMAS;
    size_t best_lag = SIZE_MAX;
    for (size_t length = 1; length <= 64; length *= 4)
        for (size_t lag = 0; lag + length <= NNI_COUNT(sums); lag++) {
            double sum = 0;
            for (size_t k = 0; k < length; k++)
                sum += sums[lag + k];
            const double score =
                nni_get_distance(sum, 0) / nni_sqrt_double(member_count * (double)length);
            best_lag = score > best_score ? lag : best_lag;
            best_score = nni_max_double(score, best_score);
        }
    return best_lag;
}

/* Protects the excursions of an output that are the response to the tier. */
static void trust_tier_response(nni_outlier_search *search, const excursion_tier *tier,
                                uint32_t output, size_t lag)
{
    uint8_t *cell_state = nni_get_cell_states(search, search->series->input_count + output);
    for (const nni_excursion *e = tier->excursions; e < tier->excursions + tier->count; e++)
        for (size_t row = e->rows.begin + lag; is_tier_member(tier, e) && row < e->segment.end &&
                                               cell_state[row] == NNI_CELL_EXCURSION;
             row++)
            cell_state[row] = NNI_CELL_TRUSTED;
}

static int is_tier_real(nni_outlier_search *search, const excursion_tier *tier)
{
    const nni_series *series = search->series;
    const double width = nni_get_bulk_width(&search->scales[tier->excursions->column]);
    size_t sample_count = 0;
    for (size_t e = 0; e < tier->count; e++)
        if (is_tier_member(tier, &tier->excursions[e]))
            sample_count += tier->excursions[e].sample_count;
    int is_real = tier->max_excess <= TIER_RATIO * NEAR_WIDTHS * width || width == 0 ||
                  4 * sample_count > series->row_count;
    for (uint32_t o = 0; o < series->column_count - series->input_count; o++) {
        const size_t lag = find_tier_response(search, tier, o);
        if (lag == SIZE_MAX)
            continue;
        trust_tier_response(search, tier, o, lag);
        is_real = 1;
    }
    return is_real;
}

/* Returns 1 if most rejected excursions are followed by a gross residual at one lag. That is a dead
 * time which the model has missed, as it can when the input is smooth. */
static int has_delayed_response(const nni_outlier_search *search, const nni_excursion *excursions,
                                size_t count, uint32_t output)
{
    const nni_series *series = search->series;
    const float *residuals = search->residuals + output * series->row_count;
    double magnitude_sum;
    (void)nni_get_arx_gain(&search->arx, series, excursions->column, output, &magnitude_sum);
    const double width = nni_get_bulk_width(&search->scales[excursions->column]);
    const double limit = GROSS_RESPONSE_RATIO *
                         (RESPONSE_SIGMAS * search->arx.sigma[output] + magnitude_sum * width);
    size_t response_counts[NNI_MAX_RESPONSE_DELAY] = {0}, rejected_count = 0, max_count = 0;
    for (const nni_excursion *e = excursions; e < excursions + count; e++) {
        if (e->is_real || e->excess == 0)
            continue;
        rejected_count++;
        for (size_t lag = 0; lag < nni_min(NNI_MAX_RESPONSE_DELAY, e->segment.end - e->rows.begin);
             lag++) {
            const float residual = residuals[e->rows.begin + lag];
            response_counts[lag] += nni_is_finite(residual) && nni_abs(residual) > limit;
            max_count = nni_max(max_count, response_counts[lag]);
        }
    }
    return 3 * max_count > 2 * rejected_count;
}

/* Accepts the nearest real tier. It extends the bulk, and the next round tests the others. */
static void test_unpredicted_responses(nni_outlier_search *search, nni_excursion *excursions,
                                       size_t count)
{
    excursion_tier tier = {excursions, count, 0, 0};
    for (size_t e = 0; e < count; e++)
        excursions[e].is_real = excursions[e].excess == 0;
    do {
        double nearest = DBL_MAX;
        tier.min_excess = tier.max_excess;
        for (size_t e = 0; e < count; e++)
            if (excursions[e].excess > tier.min_excess)
                nearest = nni_min_double(nearest, excursions[e].excess);
        if (nearest == DBL_MAX)
            return;
        tier.max_excess = TIER_RATIO * nearest;
    } while (!is_tier_real(search, &tier));
    for (size_t e = 0; e < count; e++)
        excursions[e].is_real |= is_tier_member(&tier, &excursions[e]);
}

void nni_test_input_excursions(nni_outlier_search *search, nni_excursion *excursions, size_t count)
{
    const nni_series *series = search->series;
    int is_predicted = search->arx.has_effect[excursions->column];
    if (is_predicted)
        test_predicted_responses(search, excursions, count);
    for (uint32_t o = 0; is_predicted && o < series->column_count - series->input_count; o++)
        is_predicted = !has_delayed_response(search, excursions, count, o);
    if (!is_predicted)
        test_unpredicted_responses(search, excursions, count);
}

#endif
