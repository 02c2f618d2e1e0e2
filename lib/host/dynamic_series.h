/* The working copy of an identification's records, on which they are cleaned. */
#ifndef NNI_DYNAMIC_SERIES_H
#define NNI_DYNAMIC_SERIES_H

#include "../base/bytes.h"
#include "../base/scalar.h"
#include "../net/observe.h"

#define NNI_SERIES_MAX_COLUMNS (NN_DYNAMIC_MAX_INPUTS + NN_DYNAMIC_MAX_OUTPUTS)

typedef struct nni_row_span {
    size_t begin, end;
} nni_row_span;

/* All records, concatenated. The columns are the inputs and then the outputs. */
typedef struct nni_series {
    float *values; /* column-major; NaN is a missing sample */
    size_t row_count;
    uint32_t input_count, column_count;
    nni_row_span *segments; /* the records, split at rows that are all NaN */
    size_t segment_count;
} nni_series;

static inline float *nni_get_series_column(const nni_series *series, uint32_t column)
{
    return series->values + column * series->row_count;
}

/* Returns the first row from `row` on that has a sample, or `end`. */
static inline size_t nni_find_next_sample(const float *values, size_t row, size_t end)
{
    while (row < end && !nni_is_finite(values[row]))
        row++;
    return row;
}

/* Returns the last row before `row`, from `begin` on, that has a sample; or SIZE_MAX. */
static inline size_t nni_find_previous_sample(const float *values, size_t row, size_t begin)
{
    while (row-- > begin)
        if (nni_is_finite(values[row]))
            return row;
    return SIZE_MAX;
}

static inline double nni_get_distance(double a, double b)
{
    return a < b ? b - a : a - b;
}

static inline double nni_max_double(double a, double b)
{
    return a > b ? a : b;
}

static inline double nni_min_double(double a, double b)
{
    return a < b ? a : b;
}

/* dynamic_outliers.c */

/* Replaces sentinels and spikes by NaN, and adds their number to *count. */
nn_status nni_remove_series_outliers(nni_series *series, uint32_t *count);

/* dynamic_gaps.c */

/* Fills the missing samples of a span by linear interpolation, or at its ends with the nearest
 * sample. A span without samples gets `fallback`. */
void nni_interpolate_span(float *values, nni_row_span span, float fallback);

typedef struct nni_column_moments {
    double mean, variance;
    size_t sample_count;
} nni_column_moments;

nni_column_moments nni_compute_column_moments(const nni_series *series, uint32_t column);

/* Gap lengths of one column, in rows. */
typedef struct nni_gap_limits {
    size_t accurate;            /* up to which interpolation is accurate */
    size_t accurate_equal_ends; /* the same, between two equal samples */
    size_t typical;             /* between neighboring samples; 0 unless the column is sparse */
} nni_gap_limits;

nni_gap_limits nni_estimate_gap_limits(const nni_series *series, uint32_t column);

enum { NNI_ROW_USABLE, NNI_ROW_INACCURATE, NNI_ROW_CUT };

/* Writes NNI_ROW_CUT for each row in a long gap of an input or of all outputs, and NNI_ROW_USABLE
 * for the others. */
void nni_classify_series_rows(const nni_series *series, const nni_gap_limits *limits,
                              uint8_t *row_status);

#endif
