/* An encoding plan maps columns of a table to ports. It is made by selecting columns for a new net
 * (select_columns.c), or by matching the names of existing ports (match_columns.c). */
#ifndef NNI_ENCODING_PLAN_H
#define NNI_ENCODING_PLAN_H

#include "table_store.h"

#if __STDC_HOSTED__

/* The ports of one column: one for numbers, or one for each category. */
typedef struct nni_port_group {
    uint32_t column; /* NNI_NO_COLUMN for the unused input of a time series model, which is 0 */
    uint32_t first_port, port_count;
    int is_categorical;
    double offset;
    uint32_t *cells; /* for categories: the distinct cells in order, then the port of each */
    uint32_t cell_count;
} nni_port_group;

typedef struct nni_planned_port {
    uint32_t name, category, unit; /* indices into the plan's texts, plus one; 0 for none */
    nni_cell fill;
} nni_planned_port;

/* The columns that order a log, or NNI_NO_COLUMN. */
typedef struct nni_log_columns {
    uint32_t time, time_of_day, run;
    double unit_seconds;
    int has_known_unit; /* otherwise seconds are assumed */
    int is_counter;     /* it shows lost samples, but not the sample period */
} nni_log_columns;

typedef struct nni_encoding_plan {
    nn_table *table;
    nn_error *error;
    uint32_t flags;
    nni_port_group *groups; /* those of the inputs come first */
    uint32_t group_count, input_group_count;
    nni_planned_port *ports;
    uint32_t port_count, input_count;
    size_t group_capacity, port_capacity;
    nni_words texts;
    uint8_t *is_row_kept; /* NULL to keep all */
    nni_cell_set *distinct_cells;
    int is_log;
    nni_log_columns log_columns;
    nn_net_metadata reference; /* the period and column names of the existing net or dataset */
} nni_encoding_plan;

/* The calls that return a status fill in the plan's error. nni_free_plan() follows in any case. */
nn_status nni_init_plan(nni_encoding_plan *plan, nn_table *table, uint32_t flags, nn_error *error);
void nni_free_plan(nni_encoding_plan *plan);

nn_status nni_add_port_group(nni_encoding_plan *plan, uint32_t column, int is_categorical,
                             double offset);

/* Adds a port to the last group. Its fill is an empty cell. */
nn_status nni_add_port(nni_encoding_plan *plan, const char *name, const char *category,
                       const char *unit);

/* Sets *index as in nni_planned_port. `text` may be NULL. */
nn_status nni_add_plan_text(nni_encoding_plan *plan, const char *text, uint32_t *index);

/* Leaves out the rows in which all of these columns are empty, unless the flags keep them. */
nn_status nni_drop_rows_without_target(nni_encoding_plan *plan, const uint32_t *columns,
                                       uint32_t count);

/* Writes all the ports of one row, and returns the number of its empty input cells. */
size_t nni_encode_row(const nni_encoding_plan *plan, size_t row, nni_cell *ports);

static inline const char *nni_get_plan_text(const nni_encoding_plan *plan, uint32_t index)
{
    return index ? nni_words_at(&plan->texts, index - 1) : NULL;
}

static inline int nni_is_row_kept(const nni_encoding_plan *plan, size_t row)
{
    return !plan->is_row_kept || plan->is_row_kept[row];
}

static inline nn_status nni_set_plan_memory_error(const nni_encoding_plan *plan)
{
    (void)nni_table_explain(plan->table, plan->error, NN_ERROR_MEMORY);
    return NN_ERROR_MEMORY;
}

#endif
#endif
