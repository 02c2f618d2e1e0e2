#include "column_sequence.h"

#if __STDC_HOSTED__
#include <stdlib.h>

enum { STEP_SAMPLE_SIZE = 255, DUPLICATE_PROBE_ROWS = 24 };

static int compare_f64(const void *first, const void *second)
{
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

void nni_sort_f64(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_f64);
}

/* Iterates over the differences between successive numbers of a column. */
typedef struct step_iterator {
    const nn_table *table;
    uint32_t column;
    size_t row;
    int has_value;
    double value, step;
} step_iterator;

static int read_next_step(step_iterator *iterator)
{
    while (iterator->row < iterator->table->rows) {
        const size_t row = iterator->row++;
        if (!nni_cell_is_number(nni_table_cell(iterator->table, row, iterator->column)))
            continue;
        const double value = nn_table_get_number_f64(iterator->table, row, iterator->column);
        iterator->step = value - iterator->value;
        iterator->value = value;
        if (iterator->has_value)
            return 1;
        iterator->has_value = 1;
    }
    return 0;
}

/* Returns 1 if the column advances by multiples of `step`, and often by just one. */
static int is_step_size(const nn_table *table, uint32_t column, const nni_sequence *sequence,
                        double step)
{
    size_t single_count = 0, multiple_count = 0;
    for (step_iterator steps = {.table = table, .column = column}; read_next_step(&steps);) {
        const double ratio = steps.step * sequence->direction / step;
        single_count += nni_abs_f64(ratio - 1) <= 0.1;
        multiple_count += ratio > 0.5 && nni_abs_f64(ratio - nni_round_f64(ratio)) <= 0.25;
    }
    return 3 * single_count >= sequence->advance_count &&
           10 * multiple_count >= 9 * sequence->advance_count;
}

static void measure_regularity(const nn_table *table, uint32_t column, nni_sequence *sequence)
{
    if (5 * sequence->advance_count < 2 * sequence->step_count)
        return;
    double sample[STEP_SAMPLE_SIZE] = {0};
    const size_t stride = (sequence->advance_count / STEP_SAMPLE_SIZE + 1) | 1;
    size_t count = 0, advance_count = 0;
    for (step_iterator steps = {.table = table, .column = column}; read_next_step(&steps);)
        if (steps.step * sequence->direction > 0 && advance_count++ % stride == 0)
            sample[count++] = nni_abs_f64(steps.step);
    nni_sort_f64(sample, count);
    /* With many lost rows, the median is a multiple of the step size. */
    for (size_t divisor = 2; divisor <= 4 && !sequence->is_regular; divisor += 2) {
        const double step = sample[count / divisor];
        sequence->is_regular = is_step_size(table, column, sequence, step);
        sequence->is_counter = sequence->is_regular && sequence->is_integer && step == 1;
    }
}

nni_sequence nni_analyze_sequence(const nn_table *table, uint32_t column, int allows_ties)
{
    const nni_sequence none = {0};
    size_t count = 0, rise_count = 0, fall_count = 0;
    int is_integer = 1;
    for (step_iterator steps = {.table = table, .column = column}; read_next_step(&steps);) {
        count++;
        rise_count += steps.step > 0;
        fall_count += steps.step < 0;
        is_integer &= nni_is_integer_f64(steps.value);
        if (nni_min(rise_count, fall_count) > 4 + count / 8 ||
            (!allows_ties && 3 * (rise_count + fall_count) + 32 < count))
            return none;
    }
    nni_sequence sequence = {.direction = rise_count >= fall_count ? 1 : -1,
                             .step_count = count,
                             .advance_count = nni_max(rise_count, fall_count),
                             .restart_count = nni_min(rise_count, fall_count),
                             .is_integer = is_integer};
    if (!sequence.advance_count || sequence.restart_count > count / 8 ||
        sequence.restart_count > sequence.advance_count / 2)
        return none;
    measure_regularity(table, column, &sequence);
    return sequence;
}

/* Finds the range of a column that holds only integers. Returns 0 for any other column, and for
 * one that has a duplicate in its first rows. */
static int find_integer_range(const nn_table *table, uint32_t column, double *min, double *max)
{
    *min = DBL_MAX;
    *max = -DBL_MAX;
    for (size_t row = 0; row < table->rows; row++) {
        if (!nni_cell_is_number(nni_table_cell(table, row, column)))
            return 0;
        const double value = nn_table_get_number_f64(table, row, column);
        if (!nni_is_integer_f64(value))
            return 0;
        for (size_t earlier = 0; row < DUPLICATE_PROBE_ROWS && earlier < row; earlier++)
            if (nn_table_get_number_f64(table, earlier, column) == value)
                return 0;
        *min = value < *min ? value : *min;
        *max = value > *max ? value : *max;
    }
    return 1;
}

nn_status nni_test_unique_integers(const nn_table *table, uint32_t column, int allows_any_range,
                                   int *is_unique)
{
    double min, max;
    *is_unique = 0;
    if (!find_integer_range(table, column, &min, &max))
        return NN_OK;
    /* n independent draws from a range r have about n^2 / 2r coincidences. */
    const double row_count = (double)table->rows, range = max - min + 1;
    if (row_count * row_count < 20 * range || range > 64 * row_count) {
        *is_unique = allows_any_range;
        return NN_OK;
    }
    uint8_t *bitmap = calloc((size_t)range / 8 + 1, 1);
    if (!bitmap)
        return NN_ERROR_MEMORY;
    *is_unique = 1;
    for (size_t row = 0; row < table->rows && *is_unique; row++) {
        const size_t bit = (size_t)(nn_table_get_number_f64(table, row, column) - min);
        *is_unique = !(bitmap[bit / 8] >> bit % 8 & 1);
        bitmap[bit / 8] |= (uint8_t)(1u << bit % 8);
    }
    free(bitmap);
    return NN_OK;
}

#endif
