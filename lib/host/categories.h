/* The ports of a categorical column. */
#ifndef NNI_CATEGORIES_H
#define NNI_CATEGORIES_H

#include "encoding_plan.h"

#if __STDC_HOSTED__

/* Adds a group with a port for each value of the column. Values that differ only in letter case
 * share a port, unless their rows differ in one of the `evidence` columns. */
nn_status nni_add_category_ports(nni_encoding_plan *plan, uint32_t column, const uint32_t *evidence,
                                 uint32_t evidence_count);

/* Finds the port of each cell in a group's column. */
nn_status nni_match_categories(nni_encoding_plan *plan, nni_port_group *group);

#endif
#endif
