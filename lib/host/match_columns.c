#include "match_columns.h"

#if __STDC_HOSTED__
#include <inttypes.h>
#include <stdlib.h>

#include "column_selection.h"
#include "column_sequence.h"
#include "dataset.h"

enum {
    EXISTING_PORT_FLAGS = NN_ENCODE_CONSUME | NN_ENCODE_NO_TARGETS | NN_ENCODE_KEEP_ROWS |
                          NN_ENCODE_LOG | NN_ENCODE_OPTIONAL_TARGETS
};

typedef struct existing_port {
    const char *name, *category, *unit;
    double offset;
} existing_port;

static const char *get_group_name(const nni_encoding_plan *plan, uint32_t group)
{
    return nni_get_plan_text(plan, plan->ports[plan->groups[group].first_port].name);
}

/* A port joins the group before it when both are categories of one column. */
static nn_status add_existing_port(nni_encoding_plan *plan, const existing_port *port)
{
    const uint32_t last = plan->group_count - 1;
    int joins_group = port->category && plan->port_count && plan->port_count != plan->input_count &&
                      plan->groups[last].is_categorical;
    if (joins_group) {
        const char *last_name = get_group_name(plan, last);
        joins_group =
            port->name && last_name ? !strcmp(port->name, last_name) : port->name == last_name;
    }
    const nn_status status =
        joins_group ? NN_OK
                    : nni_add_port_group(plan, NNI_NO_COLUMN, port->category != NULL, port->offset);
    if (plan->port_count < plan->input_count)
        plan->input_group_count = plan->group_count;
    return status == NN_OK ? nni_add_port(plan, port->name, port->category, port->unit) : status;
}

/* Returns the column that a name such as "column 3" stands for, or NNI_NO_COLUMN. */
static uint32_t parse_column_number(const char *name)
{
    if (!name || strncmp(name, "column ", 7) != 0 || strlen(name) > 12 ||
        name[7 + strspn(name + 7, "0123456789")])
        return NNI_NO_COLUMN;
    return (uint32_t)strtoul(name + 7, NULL, 10) - 1;
}

static uint32_t count_fann_inputs(const nn_table *table)
{
    uint32_t count = 0;
    while (count < table->width && !table->columns[count].is_output)
        count++;
    return count;
}

/* A time series model has one input without a name, which it ignores, and named outputs. */
static int is_time_series(const nni_encoding_plan *plan, const nn_net *net)
{
    return plan->is_log &&
           (net ? plan->input_count == 1 && !nn_net_port_name(net, 0) && nn_net_port_name(net, 1)
                : plan->input_count == 0);
}

/* Names cannot decide when the model or the table has none. Order then does, if the model has no
 * names at all, or if the table holds its inputs and nothing else. */
static int is_matched_by_order(const nni_encoding_plan *plan)
{
    const nn_table *table = plan->table;
    uint32_t named_count = 0, numbered_count = 0, in_order_count = 0;
    for (uint32_t i = 0; i < plan->input_group_count; i++) {
        const uint32_t column = parse_column_number(get_group_name(plan, i));
        named_count += get_group_name(plan, i) != NULL;
        numbered_count += column != NNI_NO_COLUMN;
        in_order_count += column == i;
    }
    if (!named_count)
        return 1;
    if (in_order_count == named_count || (table->has_header && numbered_count < named_count))
        return 0;
    const uint32_t input_count = count_fann_inputs(table);
    return input_count == plan->input_group_count &&
           (input_count < table->width || plan->group_count == input_count) &&
           (input_count == table->width || numbered_count < named_count);
}

static nn_status match_by_order(nni_encoding_plan *plan, nn_error *error)
{
    nn_table *table = plan->table;
    const uint32_t input_count = count_fann_inputs(table), expected = plan->input_group_count;
    const int has_targets = plan->group_count > expected;
    if (input_count < table->width &&
        (input_count != expected || (has_targets && plan->group_count != table->width)))
        return nni_table_fail(table, error, NN_ERROR_DATA, 1, NNI_NO_COLUMN,
                              "the inputs (%" PRIu32 ") and outputs (%" PRIu32
                              ") of this FANN file are not as many as the model's",
                              input_count, table->width - input_count);
    /* Further columns are optional targets only if they are exactly as many. */
    if (plan->group_count > table->width ||
        (has_targets && plan->flags & NN_ENCODE_OPTIONAL_TARGETS &&
         plan->group_count < table->width))
        return nni_table_fail(table, error, NN_ERROR_DATA, nn_table_line(table, 0), table->width,
                              "missing: the model needs %" PRIu32
                              " columns, and the table has %" PRIu32,
                              plan->group_count, table->width);
    for (uint32_t i = 0; i < plan->group_count; i++)
        plan->groups[i].column = i;
    if (input_count == table->width &&
        (table->has_header || get_group_name(plan, 0) || plan->group_count < input_count))
        nni_remark(table, NNI_ON_ORDER,
                   "with no names to match, the first %" PRIu32
                   " column%s taken as the model's inputs, in order",
                   expected, expected == 1 ? " is" : "s are");
    return NN_OK;
}

/* Returns 1 if the column's exact name is that of one of the model's ports. */
static int is_named_by_port(const nni_encoding_plan *plan, const nn_net *net, uint32_t column)
{
    const char *name = nni_table_name(plan->table, column);
    for (uint32_t port = 0; port < plan->port_count; port++) {
        const char *port_name = nni_get_plan_text(plan, plan->ports[port].name);
        if (port_name && !strcmp(name, port_name))
            return 1;
    }
    for (uint32_t port = 0; port < nn_net_outputs(net); port++) {
        const char *port_name = nn_net_port_name(net, plan->input_count + port);
        if (port_name && !strcmp(name, port_name))
            return 1;
    }
    return 0;
}

static uint32_t find_named_column(const nni_encoding_plan *plan, const nn_net *net,
                                  const char *name)
{
    nn_table *table = plan->table;
    const uint32_t column = nni_table_match(table, name);
    if (column != NNI_NO_COLUMN)
        return !strcmp(name, nni_table_name(table, column)) || !is_named_by_port(plan, net, column)
                   ? column
                   : NNI_NO_COLUMN;
    const uint32_t numbered = parse_column_number(name);
    if (numbered < table->width)
        nni_remark(table, NNI_ON_ORDER,
                   "the model knows its columns by number, so \"%s\" is \"%.60s\"", name,
                   nni_table_name(table, numbered));
    return numbered;
}

static nn_status set_missing_column_error(const nn_table *table, const char *name, nn_error *error)
{
    nni_name_list names = {0};
    for (uint32_t i = 0; i < table->width; i++)
        nni_list_name(&names, nni_table_name(table, i), 0);
    return nni_table_fail(
        table, error, NN_ERROR_DATA, table->header_line, NNI_NO_COLUMN,
        "the column \"%.60s\", which the model needs, is missing; %s %s", name ? name : "",
        table->has_header ? "the columns are" : "no header names the columns, which are",
        names.text);
}

static nn_status match_groups(nni_encoding_plan *plan, const nn_net *net,
                              nni_column_selection *selection, nn_error *error)
{
    const uint32_t first = is_time_series(plan, net) ? plan->input_group_count : 0;
    const int is_by_order = !is_time_series(plan, net) && is_matched_by_order(plan);
    const nn_status status = is_by_order ? match_by_order(plan, error) : NN_OK;
    memset(selection->uses, NNI_USE_UNDECIDED, plan->table->width);
    for (uint32_t i = first; i < plan->group_count && status == NN_OK; i++) {
        const char *name = get_group_name(plan, i);
        uint32_t *column = &plan->groups[i].column;
        if (!is_by_order)
            *column = name ? find_named_column(plan, net, name) : i;
        /* Two names that differ in case must not both take a third spelling. */
        if (*column >= plan->table->width ||
            (name && selection->uses[*column] != NNI_USE_UNDECIDED && !is_by_order &&
             strcmp(name, nni_table_name(plan->table, *column)) != 0))
            return set_missing_column_error(plan->table, name, error);
        selection->uses[*column] = i < plan->input_group_count ? NNI_USE_INPUT : NNI_USE_TARGET;
    }
    return status;
}

/* Returns the next character of a unit, apart from brackets, blanks and a degree sign. */
static char read_unit_character(const char **unit)
{
    for (;; ++*unit) {
        if (!strncmp(*unit, "\xC2\xB0", 2))
            ++*unit;
        else if (!**unit || !strchr("()[] \xB0", **unit))
            return (char)(**unit ? *(*unit)++ : 0);
    }
}

static int are_units_equal(const char *a, const char *b)
{
    for (;;) {
        const char character = read_unit_character(&a);
        if (character != read_unit_character(&b))
            return 0;
        if (!character)
            return 1;
    }
}

static nn_status check_units(const nni_encoding_plan *plan)
{
    for (uint32_t i = 0; i < plan->group_count; i++) {
        const nni_port_group *group = &plan->groups[i];
        const char *expected = nni_get_plan_text(plan, plan->ports[group->first_port].unit);
        const char *actual = expected ? nni_table_get_unit(plan->table, group->column) : NULL;
        if (actual && !are_units_equal(actual, expected))
            return nni_table_fail(plan->table, plan->error, NN_ERROR_DATA, 0, group->column,
                                  "the unit is \"%.40s\", and it was \"%.40s\" in training; "
                                  "convert the column",
                                  actual, expected);
    }
    return NN_OK;
}

static nn_status match_ports(nni_encoding_plan *plan, const nn_net *net,
                             nni_column_selection *selection)
{
    if (plan->flags & NN_ENCODE_OPTIONAL_TARGETS &&
        match_groups(plan, net, selection, NULL) != NN_OK) {
        plan->group_count = plan->input_group_count;
        plan->port_count = plan->input_count;
    }
    nn_status status = match_groups(plan, net, selection, plan->error);
    if (status == NN_OK)
        status = check_units(plan);
    if (status != NN_OK)
        return status;
    for (uint32_t i = plan->input_group_count;
         i < plan->group_count && selection->count < plan->table->width; i++)
        nni_select_column(selection, plan->groups[i].column, NNI_USE_TARGET);
    selection->target_count = selection->count;
    return nni_drop_rows_without_target(plan, selection->columns, selection->target_count);
}

static nn_status match_table(nni_encoding_plan *plan, const nn_net *net,
                             const nni_log_columns *log_columns)
{
    nni_column_selection selection;
    nn_status status = nni_init_selection(plan, &selection);
    if (status == NN_OK)
        status = match_ports(plan, net, &selection);
    if (status == NN_OK && log_columns)
        plan->log_columns = *log_columns;
    else if (status == NN_OK && plan->is_log)
        status = nni_find_log_columns(plan, &selection);
    nni_free_selection(&selection);
    return status;
}

static nn_status add_net_port(nni_encoding_plan *plan, const nn_net *net, uint32_t index)
{
    enum { MIN_FLOAT_LEVELS_PER_SPREAD = 30 };
    nn_port port = {0};
    (void)nn_net_get_port(net, index, &port);
    const double offset = nn_net_get_port_offset(net, index);
    const existing_port existing = {nn_net_port_name(net, index), nn_net_port_category(net, index),
                                    nn_net_get_port_unit(net, index),
                                    nn_net_is_relative(net) ? offset : 0};
    if (!nn_net_is_relative(net) &&
        (double)nni_abs(port.spread) <
            (double)MIN_FLOAT_LEVELS_PER_SPREAD * (double)FLT_EPSILON * nni_abs_f64(offset))
        return nni_table_fail(plan->table, plan->error, NN_ERROR_DATA, 0, NNI_NO_COLUMN,
                              "port %" PRIu32 " of the net varies only beyond the 7 digits of a "
                              "float; call nn_net_set_relative() first",
                              index);
    const nn_status status = add_existing_port(plan, &existing);
    if (status == NN_OK && index < plan->input_count && !plan->is_log)
        plan->ports[index].fill.value = port.fill;
    return status;
}

nn_status nni_plan_for_net(nni_encoding_plan *plan, nn_table *table, const nn_net *net,
                           uint32_t flags, const nni_log_columns *log_columns, nn_error *error)
{
    nn_status status = nni_init_plan(plan, table, flags, error);
    plan->is_log |= nn_net_delay(net) > 0;
    plan->input_count = nn_net_inputs(net);
    plan->reference = (nn_net_metadata){.sample_period = nn_net_get_sample_period(net),
                                        .time_column = nn_net_get_time_column(net),
                                        .run_column = nn_net_get_run_column(net)};
    const uint32_t port_count =
        plan->input_count + (flags & NN_ENCODE_NO_TARGETS ? 0 : nn_net_outputs(net));
    for (uint32_t i = 0; i < port_count && status == NN_OK; i++)
        status = add_net_port(plan, net, i);
    return status == NN_OK ? match_table(plan, net, log_columns) : status;
}

nn_status nn_table_encode_for(nn_table *table, const nn_net *net, uint32_t flags,
                              nn_dataset **dataset, nn_error *error)
{
    if (!table || !net || !dataset || flags & ~(uint32_t)EXISTING_PORT_FLAGS)
        return nni_fail_on_file(error, NN_ERROR_ARGUMENT, "table");
    nni_encoding_plan plan;
    nn_status status = nni_plan_for_net(&plan, table, net, flags, NULL, error);
    if (status == NN_OK)
        status = nni_create_dataset(&plan, net, dataset);
    nni_free_plan(&plan);
    return status;
}

nn_status nn_table_encode_like(nn_table *table, const nn_dataset *like, uint32_t flags,
                               nn_dataset **dataset, nn_error *error)
{
    if (!table || !like || !like->names || !like->categories || !like->metadata || !dataset ||
        flags & ~(uint32_t)EXISTING_PORT_FLAGS ||
        (!like->inputs && (!(flags & NN_ENCODE_LOG) || flags & NN_ENCODE_NO_TARGETS)))
        return nni_fail_on_file(error, NN_ERROR_ARGUMENT, "table");
    nni_encoding_plan plan;
    nn_status status = nni_init_plan(&plan, table, flags, error);
    plan.input_count = like->inputs;
    plan.reference = *like->metadata;
    const uint32_t port_count = like->inputs + (flags & NN_ENCODE_NO_TARGETS ? 0 : like->outputs);
    for (uint32_t i = 0; i < port_count && status == NN_OK; i++) {
        const uint32_t net_port = i + !like->inputs;
        const existing_port port = {like->names[i], like->categories[i],
                                    plan.reference.units[net_port],
                                    plan.reference.offsets[net_port]};
        status = add_existing_port(&plan, &port);
    }
    if (status == NN_OK)
        status = match_table(&plan, NULL, NULL);
    if (status == NN_OK)
        status = nni_create_dataset(&plan, NULL, dataset);
    nni_free_plan(&plan);
    return status;
}

#endif
