/* All that can fail comes before the first cell is overwritten, so the inputs may take the table's
 * own memory. */
#include "dataset.h"

#if __STDC_HOSTED__
#include <inttypes.h>
#include <stdlib.h>

#include "../data/rows.h"
#include "categories.h"
#include "column_sequence.h"
#include "time_base.h"

typedef struct owned_dataset {
    nn_dataset dataset;
    nn_net_metadata metadata;
    nni_cell *x, *target;
    const char **texts; /* names, categories, then units after one spare entry */
    double *offsets;    /* after one spare entry, for the input of a time series model */
    uint32_t *columns, *lines;
    char *characters;
} owned_dataset;

void nn_dataset_destroy(nn_dataset *dataset)
{
    owned_dataset *owned = (owned_dataset *)dataset;
    if (!owned)
        return;
    free(owned->x);
    free(owned->target);
    free((void *)owned->texts);
    free(owned->offsets);
    free(owned->columns);
    free(owned->lines);
    free(owned->characters);
    free(owned);
}

int32_t nn_table_is_routine_remark(const nn_table *table, uint32_t index)
{
    const char *remark = nn_table_remark(table, index);
    return remark &&
           (remark == table->remarks[NNI_ON_CATEGORIES] || remark == table->remarks[NNI_ON_WARMUP]);
}

nn_status nni_check_empty_inputs(const nn_table *table, size_t pending_row_count, uint32_t column,
                                 nn_error *error)
{
    const uint64_t row_count = table->roles.encoded_row_count + pending_row_count;
    const uint64_t empty_count =
        table->columns[column].filled + (pending_row_count ? table->columns[column].empty : 0);
    /* In a single row, an empty cell is no evidence of a missing signal. */
    if (row_count < 2 || empty_count < row_count)
        return NN_OK;
    return nni_table_fail(table, error, NN_ERROR_DATA, 0, column,
                          "the input is empty in all %" PRIu64 " rows", row_count);
}

nn_status nni_prepare_plan(nni_encoding_plan *plan)
{
    const nn_table *table = plan->table;
    nn_status status = NN_OK;
    for (uint32_t i = 0; i < plan->group_count && status == NN_OK; i++) {
        nni_port_group *group = &plan->groups[i];
        if (group->column == NNI_NO_COLUMN)
            continue;
        status = group->is_categorical ? nni_match_categories(plan, group)
                                       : nni_table_need_numbers(table, group->column, plan->error);
        if (status == NN_OK && i < plan->input_group_count && !table->reader)
            status = nni_check_empty_inputs(table, table->rows, group->column, plan->error);
    }
    return status;
}

void nni_report_encoding(const nni_encoding_plan *plan)
{
    nn_table *table = plan->table;
    nni_name_list filled = {0}, dates = {0};
    for (uint32_t i = 0; i < plan->group_count; i++) {
        const uint32_t column = plan->groups[i].column;
        if (column == NNI_NO_COLUMN)
            continue;
        if (table->columns[column].filled)
            nni_list_name(&filled, nni_table_name(table, column), table->columns[column].filled);
        if (table->columns[column].holds_dates)
            nni_list_name(&dates, nni_table_name(table, column), 0);
    }
    if (filled.count && !(plan->flags & NN_ENCODE_LOG))
        nni_remark(table, NNI_ON_FILLED, "empty cells are filled %s: %s",
                   plan->is_log ? "from the neighboring rows where the gap is short"
                                : "with a value from the training rows",
                   filled.text);
    if (dates.count)
        nni_remark(table, NNI_ON_DATES,
                   "dates are seconds since 1970, and times of day are seconds since midnight: %s",
                   dates.text);
    if (table->left_out)
        nni_remark(table, NNI_ON_NO_TARGET,
                   "%" PRIu64 " row%s without a target left out, from %s %" PRIu32, table->left_out,
                   nni_plural(table->left_out), table->from_memory ? "row" : "line",
                   table->first_left_out);
}

/* With `is_in_place`, `x` is left NULL. */
static nn_status allocate_rows(const nni_encoding_plan *plan, owned_dataset *owned,
                               double row_count, int is_in_place)
{
    if (row_count * plan->port_count > (double)nni_min(NN_MAX_CELLS, SIZE_MAX / 8))
        return nni_table_explain(plan->table, plan->error, NN_ERROR_LIMIT);
    nn_dataset *dataset = &owned->dataset;
    dataset->rows = (size_t)row_count;
    if (!is_in_place)
        owned->x = malloc((dataset->rows * dataset->inputs + 1) * sizeof *owned->x);
    owned->target = malloc((dataset->rows * dataset->outputs + 1) * sizeof *owned->target);
    owned->lines = malloc((dataset->rows + 1) * sizeof *owned->lines);
    return (is_in_place || owned->x) && owned->target && owned->lines
               ? NN_OK
               : nni_set_plan_memory_error(plan);
}

static nn_status encode_static_rows(const nni_encoding_plan *plan, owned_dataset *owned)
{
    nn_table *table = plan->table;
    nn_dataset *dataset = &owned->dataset;
    size_t row_count = 0;
    for (size_t row = 0; row < table->rows; row++)
        row_count += (size_t)nni_is_row_kept(plan, row);
    const int is_in_place = plan->flags & NN_ENCODE_CONSUME && dataset->inputs <= table->stride;
    const nn_status status = allocate_rows(plan, owned, (double)row_count, is_in_place);
    if (status != NN_OK)
        return status;
    nni_cell *ports = malloc(plan->port_count * sizeof *ports);
    if (!ports)
        return nni_set_plan_memory_error(plan);
    nni_cell *x = is_in_place ? table->cells : owned->x;
    for (size_t row = 0, index = 0; row < table->rows; row++) {
        const uint32_t line = nn_table_line(table, row);
        if (!nni_is_row_kept(plan, row)) {
            table->first_left_out = table->left_out++ ? table->first_left_out : line;
            continue;
        }
        dataset->empty += nni_encode_row(plan, row, ports);
        memcpy(x + index * dataset->inputs, ports, dataset->inputs * sizeof *x);
        memcpy(owned->target + index * dataset->outputs, ports + dataset->inputs,
               dataset->outputs * sizeof *x);
        owned->lines[index++] = line;
    }
    free(ports);
    return NN_OK;
}

static double count_record_samples(const nni_log_buffer *log, size_t first, size_t end)
{
    if (log->rows[first].flags & NNI_ROW_IS_SKIPPED)
        return 0;
    const double length = log->rows[end - 1].position - log->rows[first].position;
    return nni_round_f64(length + 0.5 + NNI_GRID_TOLERANCE);
}

static void write_separator_row(owned_dataset *owned, size_t index, uint32_t line)
{
    for (uint32_t i = 0; i < owned->dataset.inputs; i++)
        owned->x[index * owned->dataset.inputs + i].bits = NNI_EMPTY_CELL;
    for (uint32_t i = 0; i < owned->dataset.outputs; i++)
        owned->target[index * owned->dataset.outputs + i].bits = NNI_EMPTY_CELL;
    owned->lines[index] = line;
}

static nn_status resample_records(const nni_encoding_plan *plan, const nni_log_buffer *log,
                                  owned_dataset *owned)
{
    double row_count = 0;
    for (size_t first = 0, end; first < log->row_count; first = end) {
        end = nni_find_record_end(log, first);
        const double count = count_record_samples(log, first, end);
        row_count += count + (count > 0 && row_count > 0);
    }
    const nn_status status = allocate_rows(plan, owned, row_count, 0);
    size_t index = 0;
    for (size_t first = 0, end; first < log->row_count && status == NN_OK; first = end) {
        end = nni_find_record_end(log, first);
        const size_t count = (size_t)count_record_samples(log, first, end);
        if (count && index)
            write_separator_row(owned, index++, log->rows[first].line);
        const nni_resampled_rows samples = {
            log->rows[first].position, count, &owned->x[index * log->input_count].value,
            &owned->target[index * log->output_count].value, owned->lines + index};
        nni_resample_record(log, first, end, &samples);
        index += count;
    }
    return status;
}

/* Without NN_ENCODE_LOG the caller expects one row for each row of the table. */
static nn_status check_single_record(const nni_encoding_plan *plan, const nni_log_buffer *log)
{
    for (size_t i = 0; i < log->row_count; i++) {
        const nni_log_row *row = &log->rows[i];
        if (row->flags & NNI_ROW_IS_SKIPPED ||
            (i && (row->flags & NNI_ROW_STARTS_RECORD || row->position - row[-1].position != 1)))
            return nni_table_fail(plan->table, plan->error, NN_ERROR_DATA, row->line, NNI_NO_COLUMN,
                                  "the log has a gap or another sample period than the model, and "
                                  "this call needs one row for each sample");
    }
    return NN_OK;
}

static nn_status encode_log_rows(const nni_encoding_plan *plan, const nn_net *net,
                                 nni_log_buffer *log, owned_dataset *owned)
{
    nni_time_base time_base;
    nn_status status = nni_append_log_rows(log, plan);
    if (status == NN_OK)
        status = nni_init_time_base(&time_base, log, plan);
    if (status == NN_OK)
        status = nni_assign_positions(&time_base, log, 0, plan);
    if (status != NN_OK)
        return status;
    size_t sentinel_count = 0;
    if (net)
        nni_fill_input_gaps(log, net, &sentinel_count);
    owned->dataset.empty = log->empty_count + sentinel_count;
    owned->metadata.sample_period = time_base.sample_period;
    owned->dataset.period = nni_narrow(time_base.sample_period);
    if (!(plan->flags & NN_ENCODE_LOG))
        status = check_single_record(plan, log);
    return status == NN_OK ? resample_records(plan, log, owned) : status;
}

static void take_table_cells(nn_table *table, owned_dataset *owned)
{
    if (owned->x) {
        free(table->cells);
    } else {
        const size_t cell_count = owned->dataset.rows * owned->dataset.inputs + 1;
        nni_cell *smaller = realloc(table->cells, cell_count * sizeof *smaller);
        owned->x = smaller ? smaller : table->cells;
    }
    table->cells = NULL;
    table->rows = table->cell_capacity = 0;
    nni_words_free(&table->words);
}

/* Adds the names of the clock and the run column, after which the plan's texts no longer move. */
static nn_status describe_log_columns(nni_encoding_plan *plan, nn_net_metadata *metadata)
{
    const nni_log_columns *columns = &plan->log_columns;
    const nn_table *table = plan->table;
    const int has_clock = columns->time != NNI_NO_COLUMN && !columns->is_counter;
    uint32_t time, run;
    nn_status status =
        nni_add_plan_text(plan, has_clock ? nni_table_name(table, columns->time) : NULL, &time);
    if (status == NN_OK)
        status = nni_add_plan_text(
            plan, columns->run != NNI_NO_COLUMN ? nni_table_name(table, columns->run) : NULL, &run);
    if (status != NN_OK)
        return status;
    metadata->time_column = nni_get_plan_text(plan, time);
    metadata->run_column = nni_get_plan_text(plan, run);
    return NN_OK;
}

static nn_status describe_dataset_ports(nni_encoding_plan *plan, owned_dataset *owned)
{
    const uint32_t count = plan->port_count;
    owned->texts = calloc(3 * count + 1, sizeof(const char *));
    owned->offsets = calloc(count + 1, sizeof *owned->offsets);
    owned->columns = calloc(count + 1, sizeof *owned->columns);
    if (!owned->texts || !owned->offsets || !owned->columns)
        return nni_set_plan_memory_error(plan);
    const nn_status status = describe_log_columns(plan, &owned->metadata);
    for (const nni_port_group *group = plan->groups; group < plan->groups + plan->group_count;
         group++)
        for (uint32_t i = group->first_port; i < group->first_port + group->port_count; i++) {
            owned->columns[i] = group->column;
            owned->offsets[i + 1] = group->offset;
            owned->texts[i] = nni_get_plan_text(plan, plan->ports[i].name);
            owned->texts[count + i] = nni_get_plan_text(plan, plan->ports[i].category);
            owned->texts[2 * count + 1 + i] = nni_get_plan_text(plan, plan->ports[i].unit);
        }
    const nni_port_group *target = &plan->groups[plan->group_count - 1];
    const uint32_t output_count = count - plan->input_count;
    const int has_inputs = plan->input_count > 0;
    owned->metadata.size = sizeof owned->metadata;
    owned->metadata.units = owned->texts + 2 * count + has_inputs;
    owned->metadata.offsets = owned->offsets + has_inputs;
    owned->dataset = (nn_dataset){
        .inputs = plan->input_count,
        .outputs = output_count,
        .classes = target->is_categorical && target->port_count == output_count ? output_count : 0,
        .names = owned->texts,
        .categories = owned->texts + count,
        .columns = owned->columns,
        .metadata = &owned->metadata};
    return status;
}

static nn_status fill_dataset(nni_encoding_plan *plan, const nn_net *net, owned_dataset *owned)
{
    nni_log_buffer log = {0};
    nn_status status = describe_dataset_ports(plan, owned);
    if (status == NN_OK)
        status = plan->is_log ? encode_log_rows(plan, net, &log, owned)
                              : encode_static_rows(plan, owned);
    nni_free_log_buffer(&log);
    if (status != NN_OK)
        return status;
    if (plan->flags & NN_ENCODE_CONSUME)
        take_table_cells(plan->table, owned);
    nni_report_encoding(plan);
    owned->characters = plan->texts.text;
    plan->texts.text = NULL;
    owned->dataset.x = &owned->x->value;
    owned->dataset.target = owned->dataset.outputs ? &owned->target->value : NULL;
    owned->dataset.lines = owned->lines;
    return NN_OK;
}

nn_status nni_create_dataset(nni_encoding_plan *plan, const nn_net *net, nn_dataset **dataset)
{
    nn_status status = nni_prepare_plan(plan);
    if (status != NN_OK)
        return status;
    owned_dataset *owned = calloc(1, sizeof *owned);
    if (!owned)
        return nni_set_plan_memory_error(plan);
    status = fill_dataset(plan, net, owned);
    if (status == NN_OK)
        *dataset = &owned->dataset;
    else
        nn_dataset_destroy(&owned->dataset);
    return status;
}

#endif
