/* The use of each column of a table, while an encoding is planned. */
#ifndef NNI_COLUMN_SELECTION_H
#define NNI_COLUMN_SELECTION_H

#include "encoding_plan.h"

#if __STDC_HOSTED__

typedef enum nni_column_use {
    NNI_USE_UNDECIDED,
    NNI_USE_TARGET,
    NNI_USE_INPUT,
    NNI_USE_IGNORED, /* by the caller, or as a further output of a FANN file */
    NNI_USE_EMPTY,
    NNI_USE_FREE_TEXT,
    NNI_USE_CLOCK,
    NNI_USE_IDENTIFIER,
    NNI_USE_RUN,
    NNI_USE_ORDERING /* monotonic, so it may be a sweep, a clock or an identifier */
} nni_column_use;

typedef struct nni_column_selection {
    uint8_t *uses;     /* an nni_column_use for each column */
    uint32_t *columns; /* the targets, then the inputs */
    uint32_t count, target_count;
    int has_default_inputs; /* undecided columns become inputs */
} nni_column_selection;

nn_status nni_init_selection(nni_encoding_plan *plan, nni_column_selection *selection);
void nni_free_selection(nni_column_selection *selection);

static inline void nni_select_column(nni_column_selection *selection, uint32_t column,
                                     nni_column_use use)
{
    selection->uses[column] = (uint8_t)use;
    if (use == NNI_USE_TARGET || use == NNI_USE_INPUT)
        selection->columns[selection->count++] = column;
}

/* Makes the undecided columns inputs, apart from clocks, identifiers and those without data. */
nn_status nni_select_default_inputs(nni_encoding_plan *plan, nni_column_selection *selection,
                                    int is_class_target);

/* Finds plan->log_columns, and marks them and any further clocks in the selection. */
nn_status nni_find_log_columns(nni_encoding_plan *plan, nni_column_selection *selection);

/* Returns 1 if the column is constant over long blocks, and no value has a second block. */
int nni_has_run_structure(nni_encoding_plan *plan, uint32_t column);

/* Adds the squared step of a column into `row`, and the largest squared step near it. */
void nni_measure_jump(const nn_table *table, uint32_t column, size_t row, double *jump_squares,
                      double *nearby_squares);

#endif
#endif
