/* Tests whether a target depends on a column that orders the rows, such as a sweep. */
#ifndef NNI_COLUMN_DEPENDENCE_H
#define NNI_COLUMN_DEPENDENCE_H

#include "table_store.h"

#if __STDC_HOSTED__

typedef struct nni_dependence_query {
    const nn_table *table;
    uint32_t column, target;
    int is_class;             /* the target's cells are labels */
    const uint32_t *controls; /* the columns that are inputs in any case */
    uint32_t control_count;
} nni_dependence_query;

typedef enum nni_dependence {
    NNI_DEPENDENCE_NONE,    /* or no more than an autocorrelated drift would show */
    NNI_DEPENDENCE_PARTIAL, /* the column explains a small part of the target's variance */
    NNI_DEPENDENCE_DOMINANT
} nni_dependence;

nn_status nni_test_dependence(const nni_dependence_query *query, nni_dependence *dependence);

#endif
#endif
