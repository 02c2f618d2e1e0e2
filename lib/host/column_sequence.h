/* How the values of a numeric column progress from row to row. */
#ifndef NNI_COLUMN_SEQUENCE_H
#define NNI_COLUMN_SEQUENCE_H

#include "table_store.h"

#if __STDC_HOSTED__

/* All zero unless the column is monotonic, apart from restarts in at most an eighth of its rows. */
typedef struct nni_sequence {
    int direction;     /* 1 or -1 */
    size_t step_count; /* between successive numbers: advances, restarts and ties */
    size_t advance_count, restart_count;
    int is_integer;
    int is_regular; /* it advances in most rows, by one step size or by multiples of it */
    int is_counter; /* a regular column of integers whose step size is 1 */
} nni_sequence;

/* Unless `allows_ties` is set, a column that is constant over most rows is rejected early. */
nni_sequence nni_analyze_sequence(const nn_table *table, uint32_t column, int allows_ties);

/* Sets *is_unique if the column holds integers that never recur although their range is so narrow
 * that measurements would, as shuffled row numbers do. With `allows_any_range`, distinct integers
 * in the first rows suffice. */
nn_status nni_test_unique_integers(const nn_table *table, uint32_t column, int allows_any_range,
                                   int *is_unique);

static inline int nni_is_integer_f64(double value)
{
    return value > -9e18 && value < 9e18 && (double)(int64_t)value == value;
}

static inline double nni_abs_f64(double value)
{
    return value < 0 ? -value : value;
}

/* The nearest integer to a value that is not negative. */
static inline double nni_round_f64(double value)
{
    return value < 9e15 ? (double)(int64_t)(value + 0.5) : value;
}

void nni_sort_f64(double *values, size_t count);

#endif
#endif
