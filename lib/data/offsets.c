/* Finds the columns whose variation a float cannot resolve, and an offset for each. */
#include "../../include/nncore/metadata.h"
#include "../base/float64.h"

enum { OFFSET_STRATUM_COUNT = 127 };

/* Below this ratio of spread to magnitude, a float keeps fewer than 14 bits of the variation. */
#define OFFSET_SPREAD_RATIO (1.0 / 1024)

typedef struct float64_column {
    const double *values;
    size_t row_count, stride;
} float64_column;

static double get_float64_magnitude(double value)
{
    return value < 0 ? -value : value;
}

/* Finds a finite value that differs from *excluded, unless that is NULL, among `count` rows from
 * row `first`. The search starts at a random row, so that periodic data does not alias. */
static const double *sample_stratum(const float64_column *column, size_t first, size_t count,
                                    const double *excluded, nn_random *random)
{
    size_t index = nn_random_bits(random) % count;
    for (size_t remaining = count; remaining; remaining--) {
        const double *value = &column->values[(first + index) * column->stride];
        if (nni_float64_is_finite(*value) && !(excluded && *value == *excluded))
            return value;
        index = index + 1 == count ? 0 : index + 1;
    }
    return NULL;
}

/* Estimates the median of the values or, if `center` is not NULL, of their nonzero absolute
 * deviations from *center. Returns 0 if there are none. */
static double estimate_column_median(const float64_column *column, const double *center)
{
    double sorted[OFFSET_STRATUM_COUNT];
    size_t sample_count = 0, first = 0;
    nn_random random;
    nn_random_seed(&random, 1);
    for (size_t strata = nni_min(column->row_count, OFFSET_STRATUM_COUNT); strata; strata--) {
        const size_t count = (column->row_count - first) / strata;
        const double *value = sample_stratum(column, first, count, center, &random);
        first += count;
        if (!value)
            continue;
        const double sample = center ? get_float64_magnitude(*value - *center) : *value;
        size_t index = sample_count++;
        for (; index && sorted[index - 1] > sample; index--)
            sorted[index] = sorted[index - 1];
        sorted[index] = sample;
    }
    return sample_count ? sorted[(sample_count - 1) / 2] : 0;
}

/* Drops leading and trailing empty rows, so that the strata cover the values. */
static void trim_empty_rows(float64_column *column)
{
    while (column->row_count &&
           !nni_float64_is_finite(column->values[(column->row_count - 1) * column->stride]))
        column->row_count--;
    for (; column->row_count && !nni_float64_is_finite(*column->values); column->row_count--)
        column->values += column->stride;
}

static double estimate_column_offset(float64_column *column)
{
    trim_empty_rows(column);
    const double median = estimate_column_median(column, NULL);
    if (median == 0 || !nni_float64_fits_float(median))
        return 0;
    const double spread = estimate_column_median(column, &median);
    return spread > 0 && spread < OFFSET_SPREAD_RATIO * get_float64_magnitude(median) ? median : 0;
}

nn_status nn_data_find_offsets(const double *values, size_t rows, uint32_t columns, double *offsets)
{
    if (!values || !offsets)
        return NN_ERROR_ARGUMENT;
    if (columns > NN_MAX_UNITS || (columns && rows > SIZE_MAX / 2 / sizeof *values / columns))
        return NN_ERROR_LIMIT;
    for (uint32_t i = 0; i < columns; i++) {
        float64_column column = {rows ? values + i : values, rows, columns};
        offsets[i] = estimate_column_offset(&column);
    }
    return NN_OK;
}
