#ifndef NNI_DYNAMIC_RECORDS_H
#define NNI_DYNAMIC_RECORDS_H

#include "../../include/nncore/dynamic.h"

/* The records of an identification. Initially they are the caller's. */
typedef struct nni_records {
    const nn_record *records;
    size_t count;
    uint32_t inputs, outputs;
    const char *const *names;
    size_t max_interpolated_gap[NN_DYNAMIC_MAX_OUTPUTS]; /* rows, for each output */
    uint32_t missing_cells, invalid_cells, skipped_rows, skipped_records;
    void *storage; /* of the cleaned records, for free() */
} nni_records;

/* Validates the records. If they have gaps, outliers or unusable parts, replaces them by copies in
 * which every input is finite and an output that is missing or invalid is NaN. */
nn_status nni_clean_records(nni_records *logs, nn_error *error);

#endif
