#include "encoding_plan.h"

#if __STDC_HOSTED__
#include <stdlib.h>

nn_status nni_init_plan(nni_encoding_plan *plan, nn_table *table, uint32_t flags, nn_error *error)
{
    *plan = (nni_encoding_plan){
        .table = table,
        .error = error,
        .flags = flags,
        .is_log = (flags & NN_ENCODE_LOG) != 0,
        .log_columns = {.time = NNI_NO_COLUMN, .time_of_day = NNI_NO_COLUMN, .run = NNI_NO_COLUMN}};
    if (!table->rows)
        return nni_table_fail(table, error, NN_ERROR_DATA, 0, NNI_NO_COLUMN, "there are no rows");
    if (!table->streams) {
        table->left_out = table->roles.encoded_row_count = 0;
        for (uint32_t i = 0; i < table->stride; i++)
            table->columns[i].filled = 0;
    }
    plan->distinct_cells = malloc(sizeof *plan->distinct_cells);
    return plan->distinct_cells ? NN_OK : nni_set_plan_memory_error(plan);
}

void nni_free_plan(nni_encoding_plan *plan)
{
    for (uint32_t i = 0; i < plan->group_count; i++)
        free(plan->groups[i].cells);
    free(plan->groups);
    free(plan->ports);
    free(plan->is_row_kept);
    free(plan->distinct_cells);
    nni_words_free(&plan->texts);
}

nn_status nni_add_port_group(nni_encoding_plan *plan, uint32_t column, int is_categorical,
                             double offset)
{
    nni_port_group *groups =
        nni_grow(plan->groups, &plan->group_capacity, plan->group_count + 1, sizeof *groups);
    if (!groups)
        return nni_set_plan_memory_error(plan);
    plan->groups = groups;
    groups[plan->group_count++] = (nni_port_group){.column = column,
                                                   .first_port = plan->port_count,
                                                   .is_categorical = is_categorical,
                                                   .offset = offset};
    return NN_OK;
}

nn_status nni_add_plan_text(nni_encoding_plan *plan, const char *text, uint32_t *index)
{
    *index = UINT32_MAX;
    const nn_status status = text ? nni_words_add(&plan->texts, text, strlen(text), index) : NN_OK;
    ++*index;
    return nni_table_explain(plan->table, plan->error, status);
}

nn_status nni_add_port(nni_encoding_plan *plan, const char *name, const char *category,
                       const char *unit)
{
    if (plan->port_count == NN_MAX_COLUMNS)
        return nni_table_explain(plan->table, plan->error, NN_ERROR_LIMIT);
    nni_planned_port *ports =
        nni_grow(plan->ports, &plan->port_capacity, plan->port_count + 1, sizeof *ports);
    if (!ports)
        return nni_set_plan_memory_error(plan);
    plan->ports = ports;
    nni_planned_port *port = &ports[plan->port_count++];
    plan->groups[plan->group_count - 1].port_count++;
    port->fill.bits = NNI_EMPTY_CELL;
    nn_status status = nni_add_plan_text(plan, name, &port->name);
    if (status == NN_OK)
        status = nni_add_plan_text(plan, category, &port->category);
    return status == NN_OK ? nni_add_plan_text(plan, unit, &port->unit) : status;
}

nn_status nni_drop_rows_without_target(nni_encoding_plan *plan, const uint32_t *columns,
                                       uint32_t count)
{
    const nn_table *table = plan->table;
    int may_drop_rows = count && !plan->is_log &&
                        !(plan->flags & (NN_ENCODE_KEEP_ROWS | NN_ENCODE_OPTIONAL_TARGETS));
    for (uint32_t i = 0; i < count; i++)
        may_drop_rows &= table->columns[columns[i]].empty > 0;
    if (!may_drop_rows)
        return NN_OK;
    plan->is_row_kept = calloc(table->rows, 1);
    if (!plan->is_row_kept)
        return nni_set_plan_memory_error(plan);
    for (size_t row = 0; row < table->rows; row++)
        for (uint32_t i = 0; i < count && !plan->is_row_kept[row]; i++)
            plan->is_row_kept[row] = nni_table_cell(table, row, columns[i]).bits != NNI_EMPTY_CELL;
    if (table->streams || memchr(plan->is_row_kept, 1, table->rows))
        return NN_OK;
    return nni_table_fail(table, plan->error, NN_ERROR_DATA, 0, columns[0], "no row has a target");
}

size_t nni_encode_row(const nni_encoding_plan *plan, size_t row, nni_cell *ports)
{
    nn_table *table = plan->table;
    const nni_cell *cells = table->cells + row * table->stride;
    size_t empty_count = 0;
    for (uint32_t i = 0; i < plan->group_count; i++) {
        const nni_port_group *group = &plan->groups[i];
        nni_cell *port = ports + group->first_port;
        if (group->column == NNI_NO_COLUMN) {
            port->value = 0;
            continue;
        }
        const nni_cell cell = cells[group->column];
        if (cell.bits == NNI_EMPTY_CELL) {
            for (uint32_t k = 0; k < group->port_count; k++)
                port[k] = plan->ports[group->first_port + k].fill;
            table->columns[group->column].filled += i < plan->input_group_count;
            empty_count += i < plan->input_group_count;
        } else if (group->is_categorical) {
            const uint32_t index = nni_search_bits(group->cells, group->cell_count, cell.bits);
            memset(port, 0, group->port_count * sizeof *port);
            port[group->cells[group->cell_count + index]].value = 1;
        } else if (group->offset != 0) {
            port->value =
                (float)(nn_table_get_number_f64(table, row, group->column) - group->offset);
        } else {
            *port = cell;
        }
    }
    table->roles.encoded_row_count++;
    return empty_count;
}

#endif
