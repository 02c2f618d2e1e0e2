/* Finds the numeric columns that are clocks or identifiers, and takes the caller's choice. */
#include "column_name.h"
#include "column_sequence.h"

#if __STDC_HOSTED__

enum { MIN_CLOCK_LEVELS = 20, MIN_COUNTER_ROWS = 20, MIN_FIRST_COUNTER_ROWS = 8 };

static nn_status detect_column_role(nn_table *table, uint32_t index)
{
    nni_column *column = &table->columns[index];
    const nni_column_name name = nni_analyze_column_name(table, index);
    const nni_sequence sequence = nni_analyze_sequence(table, index, name.is_time);
    if (name.is_time && sequence.direction &&
        (2 * sequence.advance_count >= sequence.step_count ||
         sequence.advance_count >= MIN_CLOCK_LEVELS)) {
        column->kind = NN_COLUMN_TIME;
        return NN_OK;
    }
    int is_identifier = sequence.is_integer && sequence.advance_count == sequence.step_count &&
                        (name.is_identifier ||
                         (sequence.is_counter &&
                          table->rows >= (index ? MIN_COUNTER_ROWS : MIN_FIRST_COUNTER_ROWS)));
    nn_status status = NN_OK;
    const int is_saved_index =
        name.is_identifier && (!column->named || table->rows >= MIN_COUNTER_ROWS);
    if (!sequence.direction)
        status = nni_test_unique_integers(table, index, is_saved_index, &is_identifier);
    if (is_identifier)
        column->kind = NN_COLUMN_ROW_NUMBER;
    return status;
}

nn_status nni_detect_column_roles(nn_table *table)
{
    if (table->roles.are_detected)
        return NN_OK;
    table->roles.are_detected = table->streams;
    for (uint32_t i = 0; i < table->width && table->rows > 1; i++) {
        const nni_column *column = &table->columns[i];
        if (column->kind != NN_COLUMN_NUMBER || column->words || column->is_output)
            continue;
        const nn_status status = detect_column_role(table, i);
        if (status != NN_OK)
            return status;
    }
    return NN_OK;
}

nn_status nn_table_set_time_column(nn_table *table, const char *name, nn_error *error)
{
    uint32_t column;
    const nn_status status = nn_table_find(table, name, &column, error);
    if (status == NN_OK)
        table->roles.time_column = column + 1;
    return status;
}

nn_status nn_table_set_run_column(nn_table *table, const char *name, nn_error *error)
{
    uint32_t column;
    const nn_status status = nn_table_find(table, name, &column, error);
    if (status == NN_OK)
        table->roles.run_column = column + 1;
    return status;
}

#endif
