/* What a column's name and unit indicate. This only supports evidence from the column's values. */
#ifndef NNI_COLUMN_NAME_H
#define NNI_COLUMN_NAME_H

#include "table_store.h"

#if __STDC_HOSTED__

typedef struct nni_column_name {
    int is_time;         /* the whole name means time: "Zeit [s]", but not "time_constant" */
    int mentions_time;   /* it ends in a word for time or a time unit: "rise_time", "width_us" */
    int is_identifier;   /* the whole name means a row index or serial number */
    int is_run;          /* the whole name means a recording or an experiment */
    int has_other_unit;  /* it states a unit that is not one of time */
    double unit_seconds; /* the stated time unit, or 0 */
} nni_column_name;

nni_column_name nni_analyze_column_name(const nn_table *table, uint32_t column);

#endif
#endif
