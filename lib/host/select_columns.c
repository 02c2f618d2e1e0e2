/* Plans the encoding of a table for a new net: which columns, and which ports for each. */
#include "column_selection.h"

#if __STDC_HOSTED__
#include "categories.h"
#include "column_sequence.h"
#include "dataset.h"

enum { OFFSET_SAMPLE_ROWS = 512, MIN_FLOAT_LEVELS = 100 };

static nn_status select_named_columns(const nni_encoding_plan *plan,
                                      nni_column_selection *selection, const char *const *names,
                                      uint32_t count, nni_column_use use)
{
    for (uint32_t i = 0; i < count; i++) {
        uint32_t column;
        const nn_status status =
            nn_table_find(plan->table, names ? names[i] : NULL, &column, plan->error);
        if (status != NN_OK)
            return status;
        if (selection->uses[column] != NNI_USE_UNDECIDED)
            return nni_table_fail(plan->table, plan->error, NN_ERROR_DATA, 0, column,
                                  "the column is chosen twice");
        if (use != NNI_USE_IGNORED && plan->table->columns[column].kind == NN_COLUMN_EMPTY)
            return nni_table_fail(plan->table, plan->error, NN_ERROR_DATA, 0, column,
                                  "the column is empty");
        nni_select_column(selection, column, use);
    }
    return NN_OK;
}

static nn_status select_given_columns(const nni_encoding_plan *plan, const nn_encoding *encoding,
                                      nni_column_selection *selection)
{
    const nn_table *table = plan->table;
    nn_status status = select_named_columns(plan, selection, encoding->ignored,
                                            encoding->ignored_count, NNI_USE_IGNORED);
    if (status == NN_OK)
        status = select_named_columns(plan, selection, encoding->targets, encoding->target_count,
                                      NNI_USE_TARGET);
    if (status != NN_OK)
        return status;
    for (uint32_t i = 0; i < table->width && !encoding->target_count; i++)
        if (table->columns[i].is_output && selection->uses[i] == NNI_USE_UNDECIDED)
            nni_select_column(selection, i, NNI_USE_TARGET);
    selection->target_count = selection->count;
    selection->has_default_inputs = !encoding->input_count;
    status = select_named_columns(plan, selection, encoding->inputs, encoding->input_count,
                                  NNI_USE_INPUT);
    const uint32_t time = table->roles.time_column, run = table->roles.run_column;
    if (time && selection->uses[time - 1] == NNI_USE_UNDECIDED)
        selection->uses[time - 1] = NNI_USE_CLOCK;
    if (run && selection->uses[run - 1] == NNI_USE_UNDECIDED)
        selection->uses[run - 1] = NNI_USE_RUN;
    return status;
}

static int is_text_column(const nn_table *table, uint32_t column)
{
    const uint32_t kind = table->columns[column].kind;
    return kind == NN_COLUMN_CATEGORY || kind == NN_COLUMN_TEXT;
}

/* A target of a few distinct integers that is named "class" or "label" holds classes. */
static int is_named_as_class(nni_encoding_plan *plan, uint32_t column)
{
    const char *name = nni_table_name(plan->table, column);
    nni_cell_set *set = plan->distinct_cells;
    if (plan->table->columns[column].words || !nni_is_one_of(name, strlen(name), "class|label"))
        return 0;
    nni_table_collect(plan->table, column, NULL, set);
    for (uint32_t i = 0; i < set->count; i++)
        if (!nni_cell_is_whole((nni_cell){.bits = set->bits[i]}))
            return 0;
    if (set->count > 256 || (set->count > 10 && set->count > plan->table->rows / 4))
        return 0;
    nni_remark(plan->table, NNI_ON_CLASSES,
               "the numbers in \"%s\" are taken as classes, by its name", name);
    return 1;
}

static nn_status decide_class_target(nni_encoding_plan *plan, const nni_column_selection *selection,
                                     int *is_class)
{
    *is_class = 0;
    if (plan->flags & NN_ENCODE_REGRESS || plan->is_log)
        return NN_OK;
    for (uint32_t i = 0; i < selection->target_count; i++) {
        const uint32_t column = selection->columns[i];
        *is_class = plan->flags & NN_ENCODE_CLASSIFY || is_text_column(plan->table, column) ||
                    (selection->target_count == 1 && is_named_as_class(plan, column));
        if (*is_class && selection->target_count > 1)
            return nni_table_fail(plan->table, plan->error, NN_ERROR_DATA, 0, column,
                                  "a column of classes must be the only target");
    }
    return NN_OK;
}

/* Sets *offset from a sample of the column, and *range to the range of that sample. */
static void find_column_offset(const nni_encoding_plan *plan, uint32_t column, double *offset,
                               double *range)
{
    const nn_table *table = plan->table;
    const size_t stride = (table->rows - table->columns[column].empty) / OFFSET_SAMPLE_ROWS + 1;
    double sample[OFFSET_SAMPLE_ROWS], min = DBL_MAX, max = -DBL_MAX;
    size_t count = 0;
    for (size_t row = 0; row < table->rows && count < OFFSET_SAMPLE_ROWS; row++) {
        if (!nni_cell_is_number(nni_table_cell(table, row, column)))
            continue;
        const double value = sample[count++] = nn_table_get_number_f64(table, row, column);
        min = value < min ? value : min;
        max = value > max ? value : max;
        row += stride - 1;
    }
    *offset = 0;
    *range = count ? max - min : 0;
    if (count)
        (void)nn_data_find_offsets(sample, count, 1, offset);
}

static nn_status add_numeric_port(nni_encoding_plan *plan, uint32_t column)
{
    const nn_table *table = plan->table;
    double offset, range;
    find_column_offset(plan, column, &offset, &range);
    if (!(plan->flags & NN_ENCODE_OFFSETS)) {
        if (range < (double)MIN_FLOAT_LEVELS * (double)FLT_EPSILON * nni_abs_f64(offset))
            return nni_table_fail(table, plan->error, NN_ERROR_DATA, 0, column,
                                  "the values vary only beyond the 7 digits of a float; encode "
                                  "with NN_ENCODE_OFFSETS");
        offset = 0;
    }
    const nn_status status = nni_add_port_group(plan, column, 0, offset);
    if (status != NN_OK)
        return status;
    return nni_add_port(plan, nni_table_name(table, column), NULL,
                        nni_table_get_unit(table, column));
}

static nn_status add_input_ports(nni_encoding_plan *plan, const nni_column_selection *selection,
                                 uint32_t column)
{
    const nn_table *table = plan->table;
    if (!is_text_column(table, column))
        return add_numeric_port(plan, column);
    if (plan->is_log)
        return nni_table_fail(table, plan->error, NN_ERROR_DATA, 0, column,
                              "the column holds text, and a dynamic model takes only numbers; "
                              "name it in --run or --ignore");
    const nn_status status =
        nni_add_category_ports(plan, column, selection->columns, selection->target_count);
    if (status == NN_OK && !plan->groups[plan->group_count - 1].port_count)
        return nni_table_fail(table, plan->error, NN_ERROR_DATA, 0, column,
                              "the column is empty in every row that has a target");
    return status;
}

static nn_status add_class_ports(nni_encoding_plan *plan, const nni_column_selection *selection)
{
    const uint32_t column = selection->columns[0];
    const nn_status status =
        nni_add_category_ports(plan, column, selection->columns + 1, selection->count - 1);
    if (status == NN_OK && plan->groups[plan->group_count - 1].port_count < 2)
        return nni_table_fail(plan->table, plan->error, NN_ERROR_DATA, 0, column,
                              "every row has the same class, so there is nothing to tell apart");
    return status;
}

static void report_categories(const nni_encoding_plan *plan)
{
    nn_table *table = plan->table;
    nni_name_list inputs = {0}, mixed = {0};
    for (uint32_t i = 0; i < plan->group_count; i++) {
        const nni_port_group *group = &plan->groups[i];
        const nni_column *column = &table->columns[group->column];
        const char *name = nni_table_name(table, group->column);
        if (group->is_categorical && i < plan->input_group_count)
            nni_list_name(&inputs, name, group->port_count);
        if (group->is_categorical && column->words && column->words + column->empty < table->rows)
            nni_list_name(&mixed, name, 0);
    }
    if (inputs.count)
        nni_remark(table, NNI_ON_CATEGORIES, "categories, with an input for each value: %s",
                   inputs.text);
    if (mixed.count)
        nni_remark(table, NNI_ON_MIXED,
                   "numbers stand among text, and are read as categories too: %s", mixed.text);
}

static nn_status add_selected_ports(nni_encoding_plan *plan, const nni_column_selection *selection,
                                    int is_class)
{
    const uint32_t target_count = plan->flags & NN_ENCODE_NO_TARGETS ? 0 : selection->target_count;
    if (selection->count == selection->target_count && !(plan->is_log && target_count))
        return nni_table_fail(plan->table, plan->error, NN_ERROR_DATA, 0, NNI_NO_COLUMN,
                              "no column of numbers or categories is left to be an input");
    nn_status status = NN_OK;
    for (uint32_t i = selection->target_count; i < selection->count && status == NN_OK; i++)
        status = add_input_ports(plan, selection, selection->columns[i]);
    plan->input_group_count = plan->group_count;
    plan->input_count = plan->port_count;
    for (uint32_t i = 0; i < target_count && status == NN_OK; i++)
        status = is_class ? add_class_ports(plan, selection)
                          : add_numeric_port(plan, selection->columns[i]);
    if (status == NN_OK)
        report_categories(plan);
    return status;
}

static nn_status plan_new_ports(nni_encoding_plan *plan, const nn_encoding *encoding,
                                nni_column_selection *selection)
{
    int is_class = 0;
    nn_status status = select_given_columns(plan, encoding, selection);
    if (status == NN_OK && !(plan->flags & NN_ENCODE_NO_TARGETS))
        status = nni_drop_rows_without_target(plan, selection->columns, selection->target_count);
    if (status == NN_OK)
        status = decide_class_target(plan, selection, &is_class);
    if (status == NN_OK && plan->is_log)
        status = nni_find_log_columns(plan, selection);
    if (status == NN_OK && selection->has_default_inputs)
        status = nni_select_default_inputs(plan, selection, is_class);
    return status == NN_OK ? add_selected_ports(plan, selection, is_class) : status;
}

nn_status nn_table_encode(nn_table *table, const nn_encoding *encoding, nn_dataset **dataset,
                          nn_error *error)
{
    const uint32_t both_tasks = NN_ENCODE_CLASSIFY | NN_ENCODE_REGRESS;
    nn_encoding request;
    nn_status status = nni_read_struct(&request, sizeof request, encoding);
    if (status != NN_OK || !table || !dataset || request.flags >= 2 * NN_ENCODE_OFFSETS ||
        request.flags & NN_ENCODE_OPTIONAL_TARGETS || (request.flags & both_tasks) == both_tasks)
        return nni_fail_on_file(error, status != NN_OK ? status : NN_ERROR_ARGUMENT, "table");
    for (int topic = NNI_ON_EMPTY_COLUMNS; topic < NNI_TOPICS; topic++)
        *table->remarks[topic] = 0;
    nni_encoding_plan plan;
    nni_column_selection selection = {0};
    status = nni_init_plan(&plan, table, request.flags, error);
    if (status == NN_OK)
        status = nni_init_selection(&plan, &selection);
    if (status == NN_OK)
        status = plan_new_ports(&plan, &request, &selection);
    if (status == NN_OK)
        status = nni_create_dataset(&plan, NULL, dataset);
    nni_free_selection(&selection);
    nni_free_plan(&plan);
    return status;
}

#endif
