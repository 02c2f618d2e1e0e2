/* Gaps in the records of an identification: which can be interpolated, and which cut a record.
 *
 * The accuracy of interpolation is measured on the column itself, by predicting each sample from
 * two others at a growing distance. */
#include "host.h"

#if __STDC_HOSTED__
#include "dynamic_series.h"

#define MIN_GAP_ERROR_RATIO                                                                        \
    0.01                        /* mean square error that is always accurate, over the variance    \
                                 */
#define MAX_GAP_ERROR_RATIO 0.1 /* and that is never accurate */
#define MIN_ROWS_AFTER_OPTIONAL_CUTS 200u
#define MIN_GAP_TRIALS 8u
#define MAX_INACCURATE_GAP_ROWS 3u
#define ALWAYS_SPANNED_OUTPUT_ROWS 32u

void nni_interpolate_span(float *values, nni_row_span span, float fallback)
{
    for (size_t row = span.begin; row < span.end; row++) {
        if (nni_is_finite(values[row]))
            continue;
        const size_t begin = row, end = nni_find_next_sample(values, row, span.end);
        const float left = begin > span.begin ? values[begin - 1]
                           : end < span.end   ? values[end]
                                              : fallback;
        const double change = end < span.end ? (double)values[end] - left : 0;
        for (; row < end; row++)
            values[row] =
                (float)(left + change * (double)(row - begin + 1) / (double)(end - begin + 1));
    }
}

nni_column_moments nni_compute_column_moments(const nni_series *series, uint32_t column)
{
    const float *values = nni_get_series_column(series, column);
    nni_column_moments moments = {0, 0, 0};
    for (size_t row = 0; row < series->row_count; row++) {
        if (!nni_is_finite(values[row]))
            continue;
        const double deviation = values[row] - moments.mean;
        moments.mean += deviation / (double)++moments.sample_count;
        moments.variance += deviation * (values[row] - moments.mean);
    }
    moments.variance /= (double)nni_max(moments.sample_count, 1);
    return moments;
}

/* Returns the median number of missing rows between neighboring samples. */
static size_t find_typical_gap(const nni_series *series, const float *values)
{
    size_t histogram[256] = {0}, total = 0;
    for (size_t s = 0; s < series->segment_count; s++) {
        const nni_row_span span = series->segments[s];
        size_t row = nni_find_next_sample(values, span.begin, span.end);
        for (size_t next; (next = nni_find_next_sample(values, row + 1, span.end)) < span.end;
             row = next, total++)
            histogram[nni_min(next - row - 1, NNI_COUNT(histogram) - 1)]++;
    }
    size_t length = 0;
    for (size_t count = histogram[0]; 2 * count < total; count += histogram[length])
        length++;
    return length;
}

/* Returns the mean square error of interpolating a sample from those `distance` rows before and
 * after it, or DBL_MAX if there are too few such samples. */
static double measure_interpolation_error(const nni_series *series, const float *values,
                                          size_t distance, int needs_equal_ends)
{
    double squares = 0;
    size_t count = 0;
    for (size_t s = 0; s < series->segment_count; s++) {
        const nni_row_span span = series->segments[s];
        for (size_t row = span.begin + distance; row + distance < span.end; row++) {
            const float left = values[row - distance], right = values[row + distance];
            if (!nni_is_finite(values[row]) || !nni_is_finite(left) || !nni_is_finite(right) ||
                (needs_equal_ends && left != right))
                continue;
            const double error = values[row] - ((double)left + right) / 2;
            squares += error * error;
            count++;
        }
    }
    return count < MIN_GAP_TRIALS ? DBL_MAX : squares / (double)count;
}

static size_t find_accurate_gap(const nni_series *series, const float *values, size_t spacing,
                                double max_error, int needs_equal_ends)
{
    size_t length = 0;
    for (size_t steps = 1; measure_interpolation_error(series, values, steps * spacing,
                                                       needs_equal_ends) <= max_error;
         steps += (steps + 1) / 2)
        length = 2 * steps * spacing - 1;
    return length;
}

nni_gap_limits nni_estimate_gap_limits(const nni_series *series, uint32_t column)
{
    const float *values = nni_get_series_column(series, column);
    const nni_column_moments moments = nni_compute_column_moments(series, column);
    const double variance = moments.variance;
    if (moments.sample_count == series->row_count)
        return (nni_gap_limits){0, 0, 0};
    const size_t typical = find_typical_gap(series, values);
    /* The error at the shortest distance is mostly noise, which no interpolation avoids. */
    const double noise =
        nni_min_double(measure_interpolation_error(series, values, typical + 1, 0), variance);
    const double max_error = nni_min_double(
        nni_max_double(4 * noise, MIN_GAP_ERROR_RATIO * variance), MAX_GAP_ERROR_RATIO * variance);
    return (nni_gap_limits){find_accurate_gap(series, values, typical + 1, max_error, 0),
                            find_accurate_gap(series, values, typical + 1, max_error, 1), typical};
}

static void raise_row_status(uint8_t *row_status, size_t begin, size_t end, uint8_t status)
{
    for (size_t row = begin; row < end; row++)
        row_status[row] = row_status[row] > status ? row_status[row] : status;
}

static void classify_input_gaps(const float *values, nni_row_span span,
                                const nni_gap_limits *limits, uint8_t *row_status)
{
    const size_t max_inaccurate_length = nni_max(MAX_INACCURATE_GAP_ROWS, 2 * limits->typical + 1);
    for (size_t row = span.begin; row < span.end; row++) {
        if (nni_is_finite(values[row]))
            continue;
        const size_t end = nni_find_next_sample(values, row, span.end), length = end - row;
        const int is_interior = row > span.begin && end < span.end;
        const int is_accurate =
            is_interior && (length <= limits->accurate || (length <= limits->accurate_equal_ends &&
                                                           values[row - 1] == values[end]));
        if (!is_accurate && is_interior && length <= max_inaccurate_length)
            raise_row_status(row_status, row, end, NNI_ROW_INACCURATE);
        else if (!is_accurate)
            raise_row_status(row_status, row, end, NNI_ROW_CUT);
        row = end;
    }
}

static int has_measured_output(const nni_series *series, size_t row)
{
    for (uint32_t column = series->input_count; column < series->column_count; column++)
        if (nni_is_finite(nni_get_series_column(series, column)[row]))
            return 1;
    return 0;
}

/* A simulation needs no outputs to cross a gap, so only a gap much longer than the warm-up cuts. */
static void classify_output_gaps(const nni_series *series, nni_row_span span,
                                 const nni_gap_limits *limits, uint8_t *row_status)
{
    size_t max_length = ALWAYS_SPANNED_OUTPUT_ROWS;
    for (uint32_t column = series->input_count; column < series->column_count; column++)
        max_length =
            nni_max(max_length, nni_max(limits[column].accurate, 8 * limits[column].typical));
    for (size_t row = span.begin; row < span.end; row++) {
        const size_t begin = row;
        while (row < span.end && !has_measured_output(series, row))
            row++;
        if (row - begin > max_length || begin == span.begin || row == span.end)
            raise_row_status(row_status, begin, row, NNI_ROW_CUT);
    }
}

/* Returns the rows that follow a complete warm-up if every row from `min_status` on is cut. */
static size_t count_scored_rows(const uint8_t *row_status, size_t row_count, uint8_t min_status)
{
    size_t count = 0;
    for (size_t row = 0, length = 0; row < row_count; row++) {
        length = row_status[row] < min_status ? length + 1 : 0;
        count += length > NNI_SETTLING_ROWS;
    }
    return count;
}

void nni_classify_series_rows(const nni_series *series, const nni_gap_limits *limits,
                              uint8_t *row_status)
{
    memset(row_status, NNI_ROW_CUT, series->row_count);
    for (size_t s = 0; s < series->segment_count; s++) {
        const nni_row_span span = series->segments[s];
        memset(row_status + span.begin, NNI_ROW_USABLE, span.end - span.begin);
        for (uint32_t i = 0; i < series->input_count; i++)
            classify_input_gaps(nni_get_series_column(series, i), span, &limits[i], row_status);
        classify_output_gaps(series, span, limits, row_status);
    }
    /* An inaccurate input disturbs the outputs for long, so a cut is better while enough rows
     * remain.
     */
    const size_t remaining = count_scored_rows(row_status, series->row_count, NNI_ROW_INACCURATE);
    const int can_cut =
        remaining >= MIN_ROWS_AFTER_OPTIONAL_CUTS &&
        4 * remaining >= count_scored_rows(row_status, series->row_count, NNI_ROW_CUT);
    for (size_t row = 0; row < series->row_count; row++)
        if (row_status[row] == NNI_ROW_INACCURATE)
            row_status[row] = can_cut ? NNI_ROW_CUT : NNI_ROW_USABLE;
}

#endif
