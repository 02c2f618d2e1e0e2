/* Digits beyond float32. A number of up to 7 digits is recovered from its cell by rounding. Longer
 * ones go to a side array of doubles, which only monotonic and narrow-range columns keep. */
#include "table_store.h"

#if __STDC_HOSTED__
#include <stdlib.h>

enum { REVIEW_SAMPLE_COUNT = 64, FIRST_REVIEW_CELL_COUNT = 8192 };

/* The 7-digit decimal that rounds to `cell`, or the float itself if there is none. */
static double recover_decimal(float cell)
{
    const double *const powers = nni_tens - NNI_LEAST_TEN;
    const double magnitude = (double)nni_abs(cell);
    if (magnitude < 1e-16 || magnitude >= 1e28)
        return (double)cell;
    int exponent = ((int)(nni_magnitude(cell) >> 23) - 127) * 3 / 10 + 1;
    while (powers[exponent] > magnitude)
        exponent--;
    const double scale = powers[exponent < 6 ? 6 - exponent : exponent - 6];
    const double digits = (uint32_t)((exponent < 6 ? magnitude * scale : magnitude / scale) + 0.5);
    const double decimal = exponent < 6 ? digits / scale : digits * scale;
    if ((float)decimal != nni_abs(cell))
        return (double)cell;
    return cell < 0 ? -decimal : decimal;
}

double nn_table_get_number_f64(const nn_table *table, size_t row, uint32_t column)
{
    const float cell = nn_table_number(table, row, column);
    if (!nni_is_finite(cell))
        return (double)cell;
    const nni_column *stored = &table->columns[column];
    if (row < stored->precise_count && stored->precise[row] != 0)
        return stored->precise[row];
    return stored->precision == NNI_PRECISION_FLOAT32 ? (double)cell : recover_decimal(cell);
}

nn_status nni_table_set_precise(nn_table *table, size_t row, uint32_t column, double value)
{
    nni_column *stored = &table->columns[column];
    if (stored->precision == NNI_PRECISION_DROPPED)
        return NN_OK;
    if (stored->precision == NNI_PRECISION_UNUSED)
        stored->precision = NNI_PRECISION_KEPT;
    if (!stored->precise && value == recover_decimal(nni_table_cell(table, row, column).value))
        return NN_OK;
    double *precise = nni_grow(stored->precise, &stored->precise_capacity, row + 1, sizeof value);
    if (!precise)
        return NN_ERROR_MEMORY;
    stored->precise = precise;
    while (stored->precise_count <= row)
        precise[stored->precise_count++] = 0;
    precise[row] = value;
    return NN_OK;
}

/* Adjacent rows show whether the column is monotonic, distant rows whether its range is narrow. */
static int needs_extra_digits(const nn_table *table, uint32_t column)
{
    uint32_t pair_count = 0, rise_count = 0, fall_count = 0, narrow_count = 0;
    for (uint32_t i = 0; i < REVIEW_SAMPLE_COUNT; i++) {
        const size_t row = (size_t)((uint64_t)(table->rows - 1) * i / REVIEW_SAMPLE_COUNT);
        const nni_cell cell = nni_table_cell(table, row, column);
        const nni_cell next = nni_table_cell(table, row + 1, column);
        const nni_cell distant =
            nni_table_cell(table, (row + table->rows / 3) % table->rows, column);
        if (!nni_cell_is_number(cell) || !nni_cell_is_number(next) || !nni_cell_is_number(distant))
            continue;
        pair_count++;
        rise_count += next.value > cell.value;
        fall_count += next.value < cell.value;
        narrow_count += nni_abs(distant.value / 2 - cell.value / 2) < nni_abs(cell.value) / 256;
    }
    return 4 * nni_min(rise_count, fall_count) <= pair_count || 4 * narrow_count > pair_count;
}

void nni_table_review_precision(nn_table *table)
{
    table->next_precision_review = nni_max(
        2 * table->rows, nni_max(REVIEW_SAMPLE_COUNT, FIRST_REVIEW_CELL_COUNT / table->stride));
    for (uint32_t i = 0; i < table->stride && table->rows >= REVIEW_SAMPLE_COUNT; i++) {
        nni_column *column = &table->columns[i];
        if (column->precision != NNI_PRECISION_KEPT && column->precision != NNI_PRECISION_DROPPED)
            continue;
        if (needs_extra_digits(table, i)) {
            column->precision = NNI_PRECISION_KEPT;
            continue;
        }
        column->precision = NNI_PRECISION_DROPPED;
        free(column->precise);
        column->precise = NULL;
        column->precise_count = column->precise_capacity = 0;
    }
}

#endif
