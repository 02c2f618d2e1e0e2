/* Carries out an encoding plan. */
#ifndef NNI_DATASET_H
#define NNI_DATASET_H

#include "encoding_plan.h"

#if __STDC_HOSTED__

/* Checks that the planned columns can be encoded, and finds the port of each category. */
nn_status nni_prepare_plan(nni_encoding_plan *plan);

/* Fails if an input was empty in every row that has been encoded. */
nn_status nni_check_empty_inputs(const nn_table *table, size_t pending_row_count, uint32_t column,
                                 nn_error *error);

/* Adds the remarks on the rows that have been encoded. */
void nni_report_encoding(const nni_encoding_plan *plan);

/* Prepares the plan and encodes its table. `net` is the existing net, or NULL. */
nn_status nni_create_dataset(nni_encoding_plan *plan, const nn_net *net, nn_dataset **dataset);

#endif
#endif
