/* Decides which columns are inputs when the caller names none. Every column with data is one,
 * unless it is a clock or an identifier. A monotonic column may be either of those, or a sweep; it
 * is an input if the target depends on it. */
#include "column_selection.h"

#if __STDC_HOSTED__
#include <stdlib.h>

#include "column_dependence.h"
#include "column_name.h"
#include "column_sequence.h"

enum { MIN_ORDERING_ROWS = 20, MAX_TESTED_TARGETS = 8 };

/* Ordering columns, from the most to the least likely to be a sweep. */
typedef enum ordering_rank { RANK_SWEEP, RANK_COUNTER, RANK_TIME, RANK_IDENTIFIER } ordering_rank;

nn_status nni_init_selection(nni_encoding_plan *plan, nni_column_selection *selection)
{
    const uint32_t width = plan->table->width;
    *selection = (nni_column_selection){.uses = calloc(width, 1),
                                        .columns = calloc(width, sizeof *selection->columns)};
    return selection->uses && selection->columns ? NN_OK : nni_set_plan_memory_error(plan);
}

void nni_free_selection(nni_column_selection *selection)
{
    free(selection->uses);
    free(selection->columns);
}

/* Returns 0, 1, or 2 for more, over the rows that are kept. */
static int count_distinct_values(const nni_encoding_plan *plan, uint32_t column)
{
    const nn_table *table = plan->table;
    size_t first_row = table->rows;
    for (size_t row = 0; row < table->rows; row++) {
        const nni_cell cell = nni_table_cell(table, row, column);
        if (cell.bits == NNI_EMPTY_CELL || !nni_is_row_kept(plan, row))
            continue;
        if (first_row == table->rows)
            first_row = row;
        if (cell.bits != nni_table_cell(table, first_row, column).bits ||
            (nni_cell_is_number(cell) && nn_table_get_number_f64(table, row, column) !=
                                             nn_table_get_number_f64(table, first_row, column)))
            return 2;
    }
    return first_row < table->rows;
}

static nni_column_use classify_numeric_column(const nn_table *table, uint32_t column)
{
    const uint32_t kind = table->columns[column].kind;
    if (kind == NN_COLUMN_ROW_NUMBER)
        return NNI_USE_ORDERING;
    if (table->columns[column].holds_dates)
        return NNI_USE_CLOCK;
    if (table->columns[column].words)
        return NNI_USE_UNDECIDED;
    const nni_column_name name = nni_analyze_column_name(table, column);
    const nni_sequence sequence = nni_analyze_sequence(table, column, name.is_time);
    /* A column that repeats its range is not extrapolated on new data. */
    const int is_repeated = sequence.restart_count >= 2;
    if (kind == NN_COLUMN_TIME)
        return is_repeated ? NNI_USE_ORDERING : NNI_USE_CLOCK;
    const int is_strict = sequence.advance_count == sequence.step_count;
    const int may_be_clock = sequence.is_regular || (sequence.is_integer && is_strict) ||
                             (name.mentions_time && 2 * sequence.advance_count > table->rows);
    return may_be_clock && !is_repeated && !name.has_other_unit && table->rows >= MIN_ORDERING_ROWS
               ? NNI_USE_ORDERING
               : NNI_USE_UNDECIDED;
}

static nni_column_use classify_column(const nni_encoding_plan *plan, uint32_t column)
{
    const nn_table *table = plan->table;
    const uint32_t kind = table->columns[column].kind;
    if (table->columns[column].is_output)
        return NNI_USE_IGNORED;
    if (kind == NN_COLUMN_EMPTY || (plan->is_row_kept && !count_distinct_values(plan, column)))
        return NNI_USE_EMPTY;
    if (kind == NN_COLUMN_TEXT)
        return NNI_USE_FREE_TEXT;
    if (kind == NN_COLUMN_CATEGORY)
        return plan->is_log && table->columns[column].categories < 2 ? NNI_USE_IDENTIFIER
                                                                     : NNI_USE_UNDECIDED;
    return plan->is_log ? NNI_USE_UNDECIDED : classify_numeric_column(table, column);
}

/* Returns 1 if each value of the column occurs with one class only, and the values outnumber the
 * classes by more than `ratio`. */
static int is_nested_in_classes(nni_encoding_plan *plan, uint32_t column, uint32_t target,
                                uint32_t ratio)
{
    const nn_table *table = plan->table;
    nni_cell_set *set = plan->distinct_cells;
    nni_table_collect(table, target, NULL, set);
    const uint32_t class_count = set->count;
    nni_table_collect(table, column, NULL, set);
    if (set->count <= ratio * class_count || set->count > NN_MAX_CATEGORIES)
        return 0;
    uint32_t labels[NN_MAX_CATEGORIES];
    for (uint32_t i = 0; i < set->count; i++)
        labels[i] = NNI_EMPTY_CELL;
    for (size_t row = 0; row < table->rows; row++) {
        const uint32_t value = nni_table_cell(table, row, column).bits;
        const uint32_t label = nni_table_cell(table, row, target).bits;
        if (value == NNI_EMPTY_CELL || label == NNI_EMPTY_CELL)
            continue;
        uint32_t *known = &labels[nni_search_bits(set->bits, set->count, value)];
        if (*known != NNI_EMPTY_CELL && *known != label)
            return 0;
        *known = label;
    }
    return 1;
}

/* A column that identifies recordings or specimens has new values in new data, and may give the
 * class away. */
static int is_group_identifier(nni_encoding_plan *plan, const nni_column_selection *selection,
                               uint32_t column, int is_class_target)
{
    const nni_column_name name = nni_analyze_column_name(plan->table, column);
    const int is_named = name.is_run || name.is_identifier;
    const int is_text = plan->table->columns[column].kind == NN_COLUMN_CATEGORY;
    if (!is_named && !(is_text && is_class_target))
        return 0;
    const int has_blocks = nni_has_run_structure(plan, column);
    return (name.is_run && has_blocks) ||
           (is_class_target && (is_named || has_blocks) &&
            is_nested_in_classes(plan, column, selection->columns[0], is_named ? 1 : 3));
}

static ordering_rank get_ordering_rank(const nn_table *table, uint32_t column)
{
    const nni_column_name name = nni_analyze_column_name(table, column);
    if (table->columns[column].kind == NN_COLUMN_ROW_NUMBER)
        return name.is_identifier ? RANK_IDENTIFIER : RANK_COUNTER;
    return table->columns[column].kind == NN_COLUMN_TIME ? RANK_TIME : RANK_SWEEP;
}

static nn_status find_strongest_dependence(const nni_encoding_plan *plan,
                                           const nni_column_selection *selection,
                                           nni_dependence_query *query, nni_dependence *strongest)
{
    *strongest = NNI_DEPENDENCE_NONE;
    for (uint32_t i = 0; i < selection->target_count && i < MAX_TESTED_TARGETS; i++) {
        nni_dependence dependence;
        query->target = selection->columns[i];
        if (nni_test_dependence(query, &dependence) != NN_OK)
            return nni_set_plan_memory_error(plan);
        *strongest = dependence > *strongest ? dependence : *strongest;
    }
    return NN_OK;
}

static size_t count_class_blocks(const nn_table *table, uint32_t target)
{
    size_t count = 0;
    uint32_t previous = NNI_EMPTY_CELL;
    for (size_t row = 0; row < table->rows; row++) {
        const uint32_t bits = nni_table_cell(table, row, target).bits;
        count += bits != previous && bits != NNI_EMPTY_CELL;
        previous = bits == NNI_EMPTY_CELL ? previous : bits;
    }
    return count;
}

/* The class depends on a column that is regular and not a counter. Classes that recur in long
 * blocks are activities in a log; classes that mix near a threshold belong to a sweep. One block
 * for each class fits both. */
static nn_status decide_class_sweep(nni_encoding_plan *plan, const nni_dependence_query *query,
                                    int *is_input)
{
    const nn_table *table = plan->table;
    const size_t block_count = count_class_blocks(table, query->target);
    nni_table_collect(table, query->target, NULL, plan->distinct_cells);
    const size_t class_count = plan->distinct_cells->count;
    if (block_count == class_count && !nni_analyze_column_name(table, query->column).mentions_time)
        return nni_table_fail(table, plan->error, NN_ERROR_DATA, 0, query->column,
                              "the rows are sorted by class and this column is monotonic, so it "
                              "may be a sweep or a clock; name it in --inputs, --time or --ignore");
    size_t short_block_count = 0;
    for (size_t row = 2; row < table->rows; row++) {
        const uint32_t bits = nni_table_cell(table, row - 1, query->target).bits;
        short_block_count += bits != nni_table_cell(table, row, query->target).bits &&
                             bits != nni_table_cell(table, row - 2, query->target).bits;
    }
    *is_input = block_count > class_count && 4 * short_block_count >= block_count - class_count;
    return NN_OK;
}

static nn_status decide_ordering_column(nni_encoding_plan *plan, nni_column_selection *selection,
                                        nni_dependence_query *query, int *is_input)
{
    const nn_table *table = plan->table;
    const ordering_rank rank = get_ordering_rank(table, query->column);
    const nni_sequence sequence = nni_analyze_sequence(table, query->column, 0);
    const int is_serial_number =
        table->columns[query->column].kind == NN_COLUMN_ROW_NUMBER ||
        (sequence.is_integer && (sequence.is_counter || !sequence.is_regular));
    *is_input = !selection->target_count && rank == RANK_SWEEP;
    if (!selection->target_count || (query->is_class && is_serial_number))
        return NN_OK;
    nni_dependence dependence;
    const nn_status status = find_strongest_dependence(plan, selection, query, &dependence);
    if (status != NN_OK || dependence == NNI_DEPENDENCE_NONE)
        return status;
    if (query->is_class && rank == RANK_SWEEP)
        return decide_class_sweep(plan, query, is_input);
    *is_input = rank != RANK_IDENTIFIER || dependence == NNI_DEPENDENCE_DOMINANT;
    return NN_OK;
}

/* Each column that is accepted is a control for the next, so a row counter does not join the
 * sweep that it duplicates. Columns past the limit are accepted without a test. */
static nn_status select_sweeps(nni_encoding_plan *plan, nni_column_selection *selection,
                               int is_class_target)
{
    enum { MAX_TESTED_COLUMNS = 64 };
    const nn_table *table = plan->table;
    uint32_t tested_count = 0;
    for (int rank = RANK_SWEEP; rank <= RANK_IDENTIFIER; rank++)
        for (uint32_t i = 0; i < table->width; i++) {
            if (selection->uses[i] != NNI_USE_ORDERING || (int)get_ordering_rank(table, i) != rank)
                continue;
            nni_dependence_query query = {.table = table,
                                          .column = i,
                                          .is_class = is_class_target,
                                          .controls = selection->columns + selection->target_count,
                                          .control_count =
                                              selection->count - selection->target_count};
            int is_input = rank == RANK_SWEEP;
            const nn_status status =
                tested_count++ < MAX_TESTED_COLUMNS
                    ? decide_ordering_column(plan, selection, &query, &is_input)
                    : NN_OK;
            if (status != NN_OK)
                return status;
            const int is_clock = rank == RANK_SWEEP || rank == RANK_TIME;
            nni_select_column(selection, i,
                              is_input   ? NNI_USE_INPUT
                              : is_clock ? NNI_USE_CLOCK
                                         : NNI_USE_IDENTIFIER);
        }
    return NN_OK;
}

static int has_varying_input(const nni_encoding_plan *plan, const nni_column_selection *selection)
{
    for (uint32_t i = selection->target_count; i < selection->count; i++)
        if (count_distinct_values(plan, selection->columns[i]) > 1)
            return 1;
    return 0;
}

/* Without any other input that varies, the table is a curve over its ordering column. */
static void select_curve_input(const nn_table *table, nni_column_selection *selection)
{
    uint32_t best = NNI_NO_COLUMN;
    for (uint32_t i = 0; i < table->width; i++)
        if ((selection->uses[i] == NNI_USE_ORDERING || selection->uses[i] == NNI_USE_CLOCK) &&
            (best == NNI_NO_COLUMN || get_ordering_rank(table, i) < get_ordering_rank(table, best)))
            best = i;
    if (best != NNI_NO_COLUMN)
        nni_select_column(selection, best, NNI_USE_INPUT);
}

static void report_unused_columns(nn_table *table, const nni_column_selection *selection)
{
    static const struct {
        nni_column_use use;
        nni_topic topic;
        const char *reason;
    } reports[] = {
        {NNI_USE_EMPTY, NNI_ON_EMPTY_COLUMNS, "(empty in the rows that are used)"},
        {NNI_USE_FREE_TEXT, NNI_ON_TEXT_COLUMNS, "unless asked for (text that rarely repeats)"},
        {NNI_USE_CLOCK, NNI_ON_TIME_COLUMNS, "unless asked for (timestamps)"},
        {NNI_USE_IDENTIFIER, NNI_ON_ROW_NUMBERS, "unless asked for (identifiers)"}};
    for (size_t k = 0; k < NNI_COUNT(reports); k++) {
        nni_name_list names = {0};
        for (uint32_t i = 0; i < table->width; i++)
            if (selection->uses[i] == reports[k].use)
                nni_list_name(&names, nni_table_name(table, i), 0);
        if (names.count)
            nni_remark(table, reports[k].topic, "not an input %s: %s", reports[k].reason,
                       names.text);
    }
}

/* Sorts the inputs into the order of the table. */
static void list_inputs(const nn_table *table, nni_column_selection *selection)
{
    selection->count = selection->target_count;
    for (uint32_t i = 0; i < table->width; i++)
        if (selection->uses[i] == NNI_USE_UNDECIDED || selection->uses[i] == NNI_USE_INPUT)
            nni_select_column(selection, i, NNI_USE_INPUT);
}

nn_status nni_select_default_inputs(nni_encoding_plan *plan, nni_column_selection *selection,
                                    int is_class_target)
{
    nn_table *table = plan->table;
    for (uint32_t i = 0; i < table->width; i++) {
        if (selection->uses[i] == NNI_USE_UNDECIDED)
            selection->uses[i] = (uint8_t)classify_column(plan, i);
        if (selection->uses[i] == NNI_USE_UNDECIDED && !plan->is_log &&
            is_group_identifier(plan, selection, i, is_class_target))
            selection->uses[i] = NNI_USE_IDENTIFIER;
    }
    list_inputs(table, selection);
    if (!plan->is_log && !has_varying_input(plan, selection))
        select_curve_input(table, selection);
    const nn_status status = select_sweeps(plan, selection, is_class_target);
    if (status != NN_OK)
        return status;
    list_inputs(table, selection);
    report_unused_columns(table, selection);
    return NN_OK;
}

#endif
