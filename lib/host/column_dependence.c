/* Nested least squares on a sample of the rows, sorted by the tested column. The target is
 * regressed on polynomials of the other inputs, then also on a low-order and a high-order
 * polynomial of the column's rank.
 *
 * A clock also fits any slowly drifting target, so a significant reduction of the residual is not
 * sufficient. A sweep leaves a residual that is white or negligible; a drift does not. */
#include "column_dependence.h"

#if __STDC_HOSTED__
#include <stdlib.h>

#include "column_sequence.h"

enum {
    MAX_SAMPLE_ROWS = 1024,
    MAX_CONTROLS = 16,
    MAX_INTERACTING_CONTROLS = 4,
    MIN_DRIFT_TEST_ROWS = 100,
    LOW_DEGREE = 6,
    HIGH_DEGREE = 40,
    MAX_REGRESSION_TERMS = 3 * MAX_CONTROLS + HIGH_DEGREE + 20,
    CATEGORY_SLOTS = 2 * MAX_SAMPLE_ROWS
};

#define MAX_WHITE_AUTOCORRELATION 0.3
#define NEGLIGIBLE_RESIDUAL_RATIO 0.003

typedef struct sample_row {
    double key;
    size_t row;
} sample_row;

typedef struct category_mean {
    uint32_t bits, count;
    double sum;
} category_mean;

typedef struct nested_regression {
    const nni_dependence_query *query;
    size_t row_count, term_count;
    uint32_t control_count;
    sample_row rows[MAX_SAMPLE_ROWS];
    double residual[MAX_SAMPLE_ROWS], rank[MAX_SAMPLE_ROWS], scratch[MAX_SAMPLE_ROWS];
    double controls[MAX_CONTROLS + 1][MAX_SAMPLE_ROWS]; /* the most correlated first */
    double control_scores[MAX_CONTROLS + 1];
    double chebyshev[2][MAX_SAMPLE_ROWS];
    double terms[MAX_REGRESSION_TERMS][MAX_SAMPLE_ROWS]; /* orthogonal */
    double term_squares[MAX_REGRESSION_TERMS];
    category_mean categories[CATEGORY_SLOTS];
} nested_regression;

typedef struct residual_summary {
    double squares, difference_squares;
    size_t term_count;
} residual_summary;

static int compare_sample_rows(const void *first, const void *second)
{
    const sample_row *a = first, *b = second;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->row > b->row) - (a->row < b->row);
}

static int is_usable_sample_row(const nni_dependence_query *query, size_t row)
{
    const nni_cell target = nni_table_cell(query->table, row, query->target);
    return nni_cell_is_number(nni_table_cell(query->table, row, query->column)) &&
           (query->is_class ? target.bits != NNI_EMPTY_CELL : nni_cell_is_number(target));
}

static void draw_sorted_sample(nested_regression *regression)
{
    const nni_dependence_query *query = regression->query;
    size_t usable_count = 0, count = 0;
    for (size_t row = 0; row < query->table->rows; row++)
        usable_count += (size_t)is_usable_sample_row(query, row);
    const size_t stride = usable_count / MAX_SAMPLE_ROWS + 1;
    for (size_t row = 0, index = 0; row < query->table->rows; row++)
        if (is_usable_sample_row(query, row) && index++ % stride == 0)
            regression->rows[count++] =
                (sample_row){nn_table_get_number_f64(query->table, row, query->column), row};
    qsort(regression->rows, count, sizeof *regression->rows, compare_sample_rows);
    regression->row_count = count;
    for (size_t i = 0; i < count; i++)
        regression->rank[i] = i && regression->rows[i].key == regression->rows[i - 1].key
                                  ? regression->rank[i - 1]
                                  : (2 * (double)i + 1) / (double)count - 1;
}

static double compute_dot_product(const double *a, const double *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

static void subtract_mean(double *values, size_t count)
{
    double mean = 0;
    for (size_t i = 0; i < count; i++)
        mean += values[i] / (double)count;
    for (size_t i = 0; i < count; i++)
        values[i] -= mean;
}

/* Loads a numeric column, scaled to order 1. Empty cells take the median, and extreme values are
 * clipped so that sentinels do not dominate the regression. */
static void load_numeric_sample(nested_regression *regression, uint32_t column, double *values)
{
    const nn_table *table = regression->query->table;
    double *sorted = regression->scratch;
    size_t count = 0;
    sorted[0] = 0;
    for (size_t i = 0; i < regression->row_count; i++)
        if (nni_cell_is_number(nni_table_cell(table, regression->rows[i].row, column)))
            sorted[count++] = nn_table_get_number_f64(table, regression->rows[i].row, column);
    count = nni_max(count, 1);
    nni_sort_f64(sorted, count);
    const double median = sorted[count / 2];
    double spread = sorted[count - 1 - count / 16] - sorted[count / 16];
    spread = spread > 0 ? spread : sorted[count - 1] - sorted[0];
    for (size_t i = 0; i < regression->row_count; i++) {
        const size_t row = regression->rows[i].row;
        const double value = spread > 0 && nni_cell_is_number(nni_table_cell(table, row, column))
                                 ? (nn_table_get_number_f64(table, row, column) - median) / spread
                                 : 0;
        values[i] = value < -2 ? -2 : value > 2 ? 2 : value;
    }
}

static category_mean *find_category_mean(nested_regression *regression, size_t index,
                                         uint32_t column)
{
    const uint32_t bits =
        nni_table_cell(regression->query->table, regression->rows[index].row, column).bits;
    for (uint32_t slot = (bits * 2654435761u) >> 16;; slot++) {
        category_mean *entry = &regression->categories[slot % CATEGORY_SLOTS];
        if (!entry->count || entry->bits == bits) {
            entry->bits = bits;
            return entry;
        }
    }
}

/* Loads a categorical column as the mean of `response` over each category. */
static void load_category_means(nested_regression *regression, uint32_t column,
                                const double *response, double *values)
{
    memset(regression->categories, 0, sizeof regression->categories);
    for (size_t i = 0; i < regression->row_count; i++) {
        category_mean *entry = find_category_mean(regression, i, column);
        entry->count++;
        entry->sum += response[i];
    }
    for (size_t i = 0; i < regression->row_count; i++) {
        const category_mean *entry = find_category_mean(regression, i, column);
        values[i] = entry->sum / entry->count;
    }
}

/* Inserts a control among those with the highest squared correlation with the target. */
static void load_control(nested_regression *regression, uint32_t column)
{
    const size_t count = regression->row_count;
    uint32_t index = regression->control_count;
    double *values = regression->controls[index];
    if (regression->query->table->columns[column].kind == NN_COLUMN_CATEGORY)
        load_category_means(regression, column, regression->residual, values);
    else
        load_numeric_sample(regression, column, values);
    subtract_mean(values, count);
    const double squares = compute_dot_product(values, values, count);
    if (squares < 1e-12)
        return;
    const double product = compute_dot_product(values, regression->residual, count);
    const double score = product * product / squares;
    memcpy(regression->scratch, values, count * sizeof *values);
    for (; index && regression->control_scores[index - 1] < score; index--) {
        memcpy(regression->controls[index], regression->controls[index - 1],
               count * sizeof *values);
        regression->control_scores[index] = regression->control_scores[index - 1];
    }
    memcpy(regression->controls[index], regression->scratch, count * sizeof *values);
    regression->control_scores[index] = score;
    regression->control_count += regression->control_count < MAX_CONTROLS;
}

/* Adds the product of up to three factors as a regressor, by modified Gram-Schmidt, unless the
 * model already has `term_limit` terms. */
static void add_regression_term(nested_regression *regression, size_t term_limit, const double *a,
                                const double *b, const double *c)
{
    const size_t count = regression->row_count;
    if (regression->term_count >= nni_min(term_limit, MAX_REGRESSION_TERMS))
        return;
    double *term = regression->terms[regression->term_count];
    for (size_t i = 0; i < count; i++)
        term[i] = a[i] * (b ? b[i] : 1) * (c ? c[i] : 1);
    subtract_mean(term, count);
    const double initial_squares = compute_dot_product(term, term, count);
    for (size_t k = 0; k < regression->term_count; k++) {
        const double *other = regression->terms[k];
        const double weight = compute_dot_product(term, other, count) / regression->term_squares[k];
        for (size_t i = 0; i < count; i++)
            term[i] -= weight * other[i];
    }
    const double squares = compute_dot_product(term, term, count);
    if (squares <= 1e-12 * initial_squares + 1e-30)
        return;
    const double weight = compute_dot_product(term, regression->residual, count) / squares;
    for (size_t i = 0; i < count; i++)
        regression->residual[i] -= weight * term[i];
    regression->term_squares[regression->term_count++] = squares;
}

static void add_control_terms(nested_regression *regression)
{
    const size_t limit = regression->row_count / 4;
    const uint32_t count = regression->control_count;
    double(*controls)[MAX_SAMPLE_ROWS] = regression->controls;
    for (uint32_t i = 0; i < count; i++)
        add_regression_term(regression, limit, controls[i], NULL, NULL);
    for (uint32_t i = 0; i < count; i++)
        add_regression_term(regression, limit / 2, controls[i], controls[i], NULL);
    for (uint32_t i = 0; i < count && i < MAX_INTERACTING_CONTROLS; i++)
        for (uint32_t j = 0; j < i; j++)
            add_regression_term(regression, limit / 2, controls[i], controls[j], NULL);
    for (uint32_t i = 0; i < count; i++)
        add_regression_term(regression, limit / 2, controls[i], controls[i], controls[i]);
}

/* Adds the Chebyshev polynomials of the rank with degrees in [first, last], in sequence from 1. */
static void add_rank_terms(nested_regression *regression, size_t first, size_t last)
{
    for (size_t degree = first; degree <= last; degree++) {
        double *current = regression->chebyshev[degree % 2];
        double *previous = regression->chebyshev[!(degree % 2)];
        for (size_t i = 0; i < regression->row_count; i++) {
            const double rank = regression->rank[i];
            previous[i] = degree == 1 ? 1 : previous[i];
            current[i] = degree == 1 ? rank : 2 * rank * previous[i] - current[i];
        }
        add_regression_term(regression, regression->row_count / 2, current, NULL, NULL);
    }
}

static double sum_difference_squares(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 1; i < count; i++)
        sum += (values[i] - values[i - 1]) * (values[i] - values[i - 1]);
    return sum;
}

static residual_summary summarize_residual(const nested_regression *regression)
{
    const double *residual = regression->residual;
    return (residual_summary){compute_dot_product(residual, residual, regression->row_count),
                              sum_difference_squares(residual, regression->row_count),
                              regression->term_count};
}

/* By the Durbin-Watson statistic, which is 2 (1 - autocorrelation). */
static int is_residual_white(residual_summary summary)
{
    return summary.difference_squares >= 2 * (1 - MAX_WHITE_AUTOCORRELATION) * summary.squares;
}

/* An F test at about five standard deviations. */
static int is_reduction_significant(const nested_regression *regression, residual_summary before,
                                    residual_summary after)
{
    const double degrees_of_freedom = (double)(regression->row_count - 1 - after.term_count);
    const double added_count = (double)(after.term_count - before.term_count);
    return degrees_of_freedom * (before.squares - after.squares) >
           (3 * added_count + 10) * after.squares;
}

/* Returns 1 if most controls vary slowly along the column, as signals in a log do. */
static int are_controls_autocorrelated(const nested_regression *regression)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < regression->control_count; i++) {
        const double *values = regression->controls[i];
        count += sum_difference_squares(values, regression->row_count) <
                 compute_dot_product(values, values, regression->row_count);
    }
    return 2 * count > regression->control_count;
}

static nni_dependence compare_nested_models(nested_regression *regression)
{
    const size_t count = regression->row_count;
    const double total_squares = summarize_residual(regression).squares;
    add_control_terms(regression);
    const residual_summary base = summarize_residual(regression);
    if (base.squares <= 1e-12 * total_squares)
        return NNI_DEPENDENCE_NONE;

    const size_t low_degree = nni_min(LOW_DEGREE, count / 6 + 1);
    add_rank_terms(regression, 1, low_degree);
    for (uint32_t i = 0; i < regression->control_count && i < MAX_INTERACTING_CONTROLS; i++) {
        const double *control = regression->controls[i];
        add_regression_term(regression, count / 2, control, regression->rank, NULL);
        add_regression_term(regression, count / 4, control, regression->rank, regression->rank);
    }
    const residual_summary low = summarize_residual(regression);
    add_rank_terms(regression, low_degree + 1, nni_min(HIGH_DEGREE, count / 6));
    const residual_summary high = summarize_residual(regression);

    /* In a log, a nonlinear effect of the other inputs also varies slowly along the rows. */
    const int is_log = are_controls_autocorrelated(regression);
    if (is_reduction_significant(regression, base, low) &&
        low.squares < (is_log ? 0.5 : 0.95) * base.squares &&
        (is_residual_white(low) || low.squares < NEGLIGIBLE_RESIDUAL_RATIO * base.squares))
        return base.squares - low.squares > 0.2 * total_squares || low.squares < 0.05 * base.squares
                   ? NNI_DEPENDENCE_DOMINANT
                   : NNI_DEPENDENCE_PARTIAL;
    /* Few rows cannot tell a curve from a drift, and dropping a sweep is the greater harm. */
    const int is_detailed_curve =
        count < MIN_DRIFT_TEST_ROWS
            ? !is_residual_white(base)
            : high.squares < 0.05 * base.squares ||
                  (is_residual_white(high) && is_reduction_significant(regression, base, high));
    const int is_curve = low.squares < 0.1 * base.squares ||
                         high.difference_squares < 0.2 * base.difference_squares ||
                         (!is_log && is_detailed_curve);
    return is_curve && base.squares > 0.5 * total_squares ? NNI_DEPENDENCE_DOMINANT
                                                          : NNI_DEPENDENCE_NONE;
}

nn_status nni_test_dependence(const nni_dependence_query *query, nni_dependence *dependence)
{
    enum { MIN_SAMPLE_ROWS = 4 };
    nested_regression *regression = calloc(1, sizeof *regression);
    if (!regression)
        return NN_ERROR_MEMORY;
    regression->query = query;
    draw_sorted_sample(regression);
    *dependence = NNI_DEPENDENCE_NONE;
    if (regression->row_count >= MIN_SAMPLE_ROWS) {
        /* A class is represented by the indicator of the first row's label. */
        const nni_cell label = nni_table_cell(query->table, regression->rows[0].row, query->target);
        for (size_t i = 0; query->is_class && i < regression->row_count; i++)
            regression->residual[i] =
                nni_table_cell(query->table, regression->rows[i].row, query->target).bits ==
                label.bits;
        if (!query->is_class)
            load_numeric_sample(regression, query->target, regression->residual);
        subtract_mean(regression->residual, regression->row_count);
        for (uint32_t i = 0; i < query->control_count; i++)
            load_control(regression, query->controls[i]);
        *dependence = compare_nested_models(regression);
    }
    free(regression);
    return NN_OK;
}

#endif
