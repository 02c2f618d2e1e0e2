/* Plans the encoding of a table for ports that exist, by finding the column of each. */
#ifndef NNI_MATCH_COLUMNS_H
#define NNI_MATCH_COLUMNS_H

#include "encoding_plan.h"

#if __STDC_HOSTED__

/* Initializes the plan, which the caller frees in any case. `log_columns` are those of an earlier
 * batch of the same stream, or NULL to find them. */
nn_status nni_plan_for_net(nni_encoding_plan *plan, nn_table *table, const nn_net *net,
                           uint32_t flags, const nni_log_columns *log_columns, nn_error *error);

#endif
#endif
