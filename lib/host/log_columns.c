/* Finds the clock and the run column of a log. */
#include "column_selection.h"

#if __STDC_HOSTED__
#include "column_name.h"
#include "column_sequence.h"

#define SECONDS_PER_DAY 86400.0

enum { MIN_UNNAMED_CLOCK_ROWS = 8, MIN_COARSE_CLOCK_LEVELS = 10, MIN_RUN_ROWS = 8 };

/* The evidence that a column is a clock, from the weakest to the strongest. */
typedef enum clock_evidence {
    CLOCK_NONE,
    CLOCK_REVERSED,  /* it decreases in regular steps */
    CLOCK_IRREGULAR, /* it only increases */
    CLOCK_COUNTER,
    CLOCK_REGULAR,
    CLOCK_NAMED /* dates, or increasing numbers with a time name or unit */
} clock_evidence;

/* Returns the last number of a column, or 0. */
static double get_last_number(const nn_table *table, uint32_t column)
{
    for (size_t row = table->rows; row--;)
        if (nni_cell_is_number(nni_table_cell(table, row, column)))
            return nn_table_get_number_f64(table, row, column);
    return 0;
}

/* Returns the seconds in one unit of a Unix timestamp from 2001 to 2039, or 0. */
static double get_epoch_unit(double value)
{
    static const double units[] = {1, 1e-3, 1e-6, 1e-9};
    for (size_t i = 0; i < NNI_COUNT(units); i++)
        if (value * units[i] > 1e9 && value * units[i] < 2.2e9)
            return units[i];
    return 0;
}

static clock_evidence get_clock_evidence(const nn_table *table, uint32_t column,
                                         nni_sequence *sequence)
{
    const nni_column *description = &table->columns[column];
    *sequence = (nni_sequence){0};
    if (description->words || description->kind == NN_COLUMN_EMPTY)
        return CLOCK_NONE;
    const nni_column_name name = nni_analyze_column_name(table, column);
    *sequence = nni_analyze_sequence(table, column, 1);
    if (description->kind == NN_COLUMN_TIME)
        return CLOCK_NAMED;
    if (!sequence->direction || name.has_other_unit)
        return CLOCK_NONE;
    if (sequence->direction < 0) {
        if (table->rows < MIN_UNNAMED_CLOCK_ROWS)
            return CLOCK_NONE;
        const int is_timestamp = sequence->is_regular && !name.is_identifier &&
                                 get_epoch_unit(get_last_number(table, column)) > 0;
        if (is_timestamp || (name.is_time && strlen(nni_table_name(table, column)) > 1))
            return CLOCK_NAMED;
        return sequence->is_regular ? CLOCK_REVERSED : CLOCK_NONE;
    }
    const int advances_mostly = 2 * sequence->advance_count > sequence->step_count;
    const int is_coarse_clock = sequence->advance_count >= MIN_COARSE_CLOCK_LEVELS &&
                                get_epoch_unit(get_last_number(table, column)) > 0 &&
                                sequence->is_integer && !sequence->restart_count;
    const int is_time_word = name.is_time && strlen(nni_table_name(table, column)) > 1;
    if (name.mentions_time && (advances_mostly || is_coarse_clock || is_time_word))
        return CLOCK_NAMED;
    if (name.is_identifier && advances_mostly)
        return CLOCK_COUNTER;
    if (table->rows < MIN_UNNAMED_CLOCK_ROWS)
        return CLOCK_NONE;
    if (sequence->is_regular || (is_coarse_clock && !column))
        return sequence->is_counter ? CLOCK_COUNTER : CLOCK_REGULAR;
    return 20 * sequence->advance_count >= 19 * sequence->step_count ? CLOCK_IRREGULAR : CLOCK_NONE;
}

static int is_unbound_column(const nni_column_selection *selection, uint32_t column)
{
    const uint8_t use = selection->uses[column];
    return use == NNI_USE_UNDECIDED || use == NNI_USE_IGNORED || use == NNI_USE_CLOCK;
}

/* Returns the column with the strongest evidence and, among those, the finest resolution. */
static uint32_t find_best_clock(const nn_table *table, const nni_column_selection *selection,
                                clock_evidence *best_evidence)
{
    uint32_t best = NNI_NO_COLUMN;
    size_t best_advance_count = 0;
    *best_evidence = CLOCK_NONE;
    for (uint32_t i = 0; i < table->width; i++) {
        nni_sequence sequence;
        const clock_evidence evidence = get_clock_evidence(table, i, &sequence);
        /* The caller may have made the clock an input too. */
        if (evidence == CLOCK_NONE ||
            (!is_unbound_column(selection, i) &&
             (selection->uses[i] != NNI_USE_INPUT || table->columns[i].kind != NN_COLUMN_TIME)))
            continue;
        if (evidence > *best_evidence ||
            (evidence == *best_evidence && sequence.advance_count > best_advance_count)) {
            best = i;
            best_advance_count = sequence.advance_count;
            *best_evidence = evidence;
        }
    }
    return best;
}

/* A monotonic column may also be a signal, such as the charge of a battery or a countdown. */
static nn_status decide_ambiguous_clock(nni_encoding_plan *plan,
                                        const nni_column_selection *selection, int is_reversed,
                                        uint32_t *column)
{
    const nn_table *table = plan->table;
    const int would_be_input =
        selection->has_default_inputs && selection->uses[*column] == NNI_USE_UNDECIDED;
    const int is_integer = nni_analyze_sequence(table, *column, 1).is_integer;
    if (is_reversed && would_be_input)
        return nni_table_fail(table, plan->error, NN_ERROR_DATA, 0, *column,
                              "the column decreases in regular steps, so time may run backwards; "
                              "put the oldest row first, or name it in --inputs or --ignore");
    if (!is_reversed && *column == 0 && selection->uses[0] != NNI_USE_IGNORED &&
        (!would_be_input || is_integer))
        return NN_OK;
    if (would_be_input)
        return nni_table_fail(table, plan->error, NN_ERROR_DATA, 0, *column,
                              "the column increases in uneven steps, so it may be a clock or an "
                              "input; name it in --time, --inputs or --ignore");
    *column = NNI_NO_COLUMN;
    return NN_OK;
}

/* Joins a date with a time of day in the adjacent column. */
static void join_date_and_time(const nn_table *table, nni_log_columns *columns)
{
    const uint32_t time = columns->time;
    if (!table->columns[time].holds_dates)
        return;
    const int is_time_of_day = get_last_number(table, time) < SECONDS_PER_DAY;
    const uint32_t other = is_time_of_day ? time - 1 : time + 1;
    if (other >= table->width || !table->columns[other].holds_dates ||
        (get_last_number(table, other) < SECONDS_PER_DAY) == is_time_of_day)
        return;
    const uint32_t date = is_time_of_day ? other : time;
    if (!nni_is_integer_f64(get_last_number(table, date) / SECONDS_PER_DAY))
        return;
    /* With an ambiguous order of day and month, the time of day alone gives the steps. */
    columns->time = table->columns[date].vague_line ? date + 1 : date;
    columns->time_of_day = table->columns[date].vague_line ? NNI_NO_COLUMN : date + 1;
}

static void find_clock_unit(const nn_table *table, nni_log_columns *columns)
{
    const nni_column_name name = nni_analyze_column_name(table, columns->time);
    double unit = table->columns[columns->time].holds_dates ? 1 : name.unit_seconds;
    if (unit == 0)
        unit = get_epoch_unit(get_last_number(table, columns->time));
    columns->has_known_unit = unit > 0;
    columns->unit_seconds = unit > 0 ? unit : 1;
    columns->is_counter = unit == 0 && columns->is_counter;
}

/* Returns the column that the caller set or else the one that the model names, or NNI_NO_COLUMN. */
static uint32_t get_declared_column(const nn_table *table, const nni_column_selection *selection,
                                    uint32_t number, const char *stored_name)
{
    if (number || !stored_name)
        return number - 1;
    const uint32_t column = nni_table_match(table, stored_name);
    return column != NNI_NO_COLUMN && table->columns[column].kind != NN_COLUMN_EMPTY &&
                   (table->columns[column].named || selection->uses[column] == NNI_USE_UNDECIDED)
               ? column
               : NNI_NO_COLUMN;
}

static nn_status find_clock(nni_encoding_plan *plan, const nni_column_selection *selection)
{
    const nn_table *table = plan->table;
    nni_log_columns *columns = &plan->log_columns;
    columns->time = get_declared_column(table, selection, table->roles.time_column,
                                        plan->reference.time_column);
    if (columns->time == NNI_NO_COLUMN) {
        clock_evidence evidence;
        columns->time = find_best_clock(table, selection, &evidence);
        columns->is_counter = evidence == CLOCK_COUNTER;
        const nn_status status =
            evidence == CLOCK_IRREGULAR || evidence == CLOCK_REVERSED
                ? decide_ambiguous_clock(plan, selection, evidence == CLOCK_REVERSED,
                                         &columns->time)
                : NN_OK;
        if (status != NN_OK || columns->time == NNI_NO_COLUMN)
            return status;
    }
    join_date_and_time(table, columns);
    find_clock_unit(table, columns);
    return nni_table_need_numbers(table, columns->time, plan->error);
}

/* Returns 1 if the steps of a column are proportional to those of the clock. */
static int is_proportional_to_clock(const nn_table *table, uint32_t column, uint32_t clock)
{
    size_t match_count = 0, step_count = 0;
    double previous_ratio = 0;
    for (size_t row = 1; row < table->rows; row++) {
        double steps[2];
        int is_complete = 1;
        for (int k = 0; k < 2; k++) {
            const uint32_t index = k ? clock : column;
            is_complete &= nni_cell_is_number(nni_table_cell(table, row, index)) &&
                           nni_cell_is_number(nni_table_cell(table, row - 1, index));
            steps[k] = nn_table_get_number_f64(table, row, index) -
                       nn_table_get_number_f64(table, row - 1, index);
        }
        if (!is_complete || steps[1] <= 0)
            continue;
        const double ratio = steps[0] / steps[1];
        match_count += nni_abs_f64(ratio - previous_ratio) < 0.02 * ratio;
        previous_ratio = ratio;
        step_count++;
    }
    return 10 * match_count >= 8 * step_count;
}

/* A ramp that is the only input stays one, since the log has its clock elsewhere. */
static void mark_further_clocks(const nni_encoding_plan *plan, nni_column_selection *selection)
{
    const nn_table *table = plan->table;
    uint32_t ramp = NNI_NO_COLUMN, input_count = 0;
    for (uint32_t i = 0; i < table->width; i++) {
        if (selection->uses[i] != NNI_USE_UNDECIDED || table->columns[i].kind == NN_COLUMN_EMPTY)
            continue;
        nni_sequence sequence;
        const clock_evidence evidence = get_clock_evidence(table, i, &sequence);
        if (evidence == CLOCK_NAMED) {
            selection->uses[i] = NNI_USE_CLOCK;
        } else if (evidence == CLOCK_COUNTER || table->columns[i].kind == NN_COLUMN_ROW_NUMBER) {
            selection->uses[i] = NNI_USE_IDENTIFIER;
        } else if (evidence != CLOCK_NONE && plan->log_columns.time != NNI_NO_COLUMN &&
                   ((evidence == CLOCK_REGULAR && sequence.is_integer) ||
                    is_proportional_to_clock(table, i, plan->log_columns.time))) {
            selection->uses[i] = NNI_USE_CLOCK;
            ramp = i;
        } else {
            input_count += !table->columns[i].words;
        }
    }
    if (!input_count && ramp != NNI_NO_COLUMN && get_epoch_unit(get_last_number(table, ramp)) == 0)
        selection->uses[ramp] = NNI_USE_UNDECIDED;
}

static double get_squared_step(const nn_table *table, uint32_t column, size_t row)
{
    if (!row || row >= table->rows || !nni_cell_is_number(nni_table_cell(table, row, column)) ||
        !nni_cell_is_number(nni_table_cell(table, row - 1, column)))
        return 0;
    const double step = nn_table_get_number_f64(table, row, column) -
                        nn_table_get_number_f64(table, row - 1, column);
    return step * step;
}

void nni_measure_jump(const nn_table *table, uint32_t column, size_t row, double *jump_squares,
                      double *nearby_squares)
{
    enum { RADIUS = 3 };
    double largest = 0;
    for (size_t other = row - nni_min(row, RADIUS); other <= row + RADIUS; other++) {
        const double squared_step = other == row ? 0 : get_squared_step(table, column, other);
        largest = squared_step > largest ? squared_step : largest;
    }
    *jump_squares += get_squared_step(table, column, row);
    *nearby_squares += largest;
}

static int is_value_changed(const nn_table *table, uint32_t column, size_t row)
{
    return nni_table_cell(table, row, column).bits != nni_table_cell(table, row - 1, column).bits;
}

int nni_has_run_structure(nni_encoding_plan *plan, uint32_t column)
{
    const nn_table *table = plan->table;
    size_t block_count = 1;
    for (size_t row = 1; row < table->rows && block_count <= table->rows / MIN_RUN_ROWS; row++)
        block_count += (size_t)is_value_changed(table, column, row);
    if (block_count < 2 || block_count > table->rows / MIN_RUN_ROWS)
        return 0;
    nni_table_collect(table, column, NULL, plan->distinct_cells);
    return plan->distinct_cells->count == nni_min(block_count, NN_MAX_CATEGORIES + 1);
}

static int do_targets_jump(const nn_table *table, const nni_column_selection *selection,
                           uint32_t column)
{
    for (uint32_t i = 0; i < selection->target_count; i++) {
        double jump_squares = 0, nearby_squares = 0;
        for (size_t row = 1; row < table->rows; row++)
            if (is_value_changed(table, column, row))
                nni_measure_jump(table, selection->columns[i], row, &jump_squares, &nearby_squares);
        if (jump_squares > 9 * nearby_squares)
            return 1;
    }
    return 0;
}

static int does_clock_restart(const nn_table *table, uint32_t clock, uint32_t column)
{
    if (clock == NNI_NO_COLUMN)
        return 0;
    for (size_t row = 1; row < table->rows; row++)
        if (is_value_changed(table, column, row) &&
            !(nn_table_get_number_f64(table, row, clock) <
              nn_table_get_number_f64(table, row - 1, clock)))
            return 0;
    return 1;
}

static int counts_blocks(const nn_table *table, uint32_t column)
{
    for (size_t row = 1; row < table->rows; row++)
        if (is_value_changed(table, column, row) &&
            nn_table_get_number_f64(table, row, column) !=
                nn_table_get_number_f64(table, row - 1, column) + 1)
            return 0;
    return nni_is_integer_f64(get_last_number(table, column));
}

static uint32_t count_undecided_columns(const nn_table *table,
                                        const nni_column_selection *selection)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < table->width; i++)
        count += selection->uses[i] == NNI_USE_UNDECIDED;
    return count;
}

/* A column of blocks may also be a setting that steps upwards. It is the run column if its name
 * says so, or if it cannot be an input and the log is discontinuous where it changes. */
static nn_status test_run_column(nni_encoding_plan *plan, const nni_column_selection *selection,
                                 uint32_t column, int *is_run)
{
    const nn_table *table = plan->table;
    *is_run = 0;
    if (!is_unbound_column(selection, column) || table->columns[column].holds_dates ||
        selection->uses[column] == NNI_USE_CLOCK || !nni_has_run_structure(plan, column))
        return NN_OK;
    const int is_restarted = does_clock_restart(table, plan->log_columns.time, column);
    const int has_continuous_clock = plan->log_columns.time != NNI_NO_COLUMN && !is_restarted;
    const int is_discontinuous =
        is_restarted || (!has_continuous_clock && do_targets_jump(table, selection, column));
    const int may_be_input = selection->has_default_inputs && !table->columns[column].words &&
                             selection->uses[column] == NNI_USE_UNDECIDED;
    *is_run = nni_analyze_column_name(table, column).is_run || (is_discontinuous && !may_be_input);
    if (*is_run || !is_discontinuous || !counts_blocks(table, column) ||
        count_undecided_columns(table, selection) < 2)
        return NN_OK;
    *is_run = is_restarted;
    return is_restarted
               ? NN_OK
               : nni_table_fail(table, plan->error, NN_ERROR_DATA, 0, column,
                                "the target jumps where this column counts up, so it may number "
                                "the runs or be an input; name it in --run or --inputs");
}

static nn_status find_run_column(nni_encoding_plan *plan, const nni_column_selection *selection)
{
    const nn_table *table = plan->table;
    uint32_t *run = &plan->log_columns.run;
    *run =
        get_declared_column(table, selection, table->roles.run_column, plan->reference.run_column);
    for (uint32_t i = 0; i < table->width && *run == NNI_NO_COLUMN; i++) {
        int is_run;
        const nn_status status = test_run_column(plan, selection, i, &is_run);
        if (status != NN_OK)
            return status;
        *run = is_run ? i : NNI_NO_COLUMN;
    }
    return NN_OK;
}

static void mark_undecided_column(nni_column_selection *selection, uint32_t column,
                                  nni_column_use use)
{
    if (column != NNI_NO_COLUMN && selection->uses[column] == NNI_USE_UNDECIDED)
        selection->uses[column] = (uint8_t)use;
}

nn_status nni_find_log_columns(nni_encoding_plan *plan, nni_column_selection *selection)
{
    nn_status status = find_clock(plan, selection);
    if (status != NN_OK)
        return status;
    mark_undecided_column(selection, plan->log_columns.time, NNI_USE_CLOCK);
    mark_further_clocks(plan, selection);
    status = find_run_column(plan, selection);
    mark_undecided_column(selection, plan->log_columns.run, NNI_USE_RUN);
    return status;
}

#endif
