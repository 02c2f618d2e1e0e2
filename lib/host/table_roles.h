/* The columns of a table that describe its rows: the clock, the run and identifiers. */
#ifndef NNI_TABLE_ROLES_H
#define NNI_TABLE_ROLES_H

#include "../../include/nncore/table.h"

/* State that persists over the batches of a stream. */
typedef struct nni_table_roles {
    uint32_t time_column, run_column; /* set by the caller: from 1, or 0 */
    uint64_t encoded_row_count;
    int are_detected;
} nni_table_roles;

/* Gives NN_COLUMN_TIME or NN_COLUMN_ROW_NUMBER to numeric columns whose values and name indicate
 * it. Selecting the inputs also considers the target, and may still use such a column. In a
 * stream, only the first batch is analyzed. */
nn_status nni_detect_column_roles(nn_table *table);

#endif
