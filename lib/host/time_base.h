/* The timing of a log, and the mapping from its timestamps to a model's sampling grid. */
#ifndef NNI_TIME_BASE_H
#define NNI_TIME_BASE_H

#include "log_buffer.h"

#if __STDC_HOSTED__

typedef enum nni_sampling {
    NNI_SAMPLING_UNIFORM, /* each row is one period; any timestamps are coarse or have jitter */
    NNI_SAMPLING_GRID,    /* steps are multiples of the period: samples may be lost or repeated */
    NNI_SAMPLING_UNEVEN
} nni_sampling;

typedef struct nni_time_base {
    nni_sampling sampling;
    int merges_duplicates; /* a row with the timestamp of the row before replaces it */
    double log_period;     /* in seconds; 0 without a clock */
    double max_step;       /* a longer one ends the record */
    double scale;          /* samples of the model in one period of the log */
    double sample_period;  /* of the grid, in seconds; 0 if unknown */

    /* The last row that got a position, and counts for the remarks. */
    int has_previous;
    double previous_time, previous_position;
    uint64_t row_count, gap_count, boundary_count, lost_count, repeated_count;
    uint32_t first_gap_line;
} nni_time_base;

/* Analyzes the timestamps, and compares the period with that of plan->reference. */
nn_status nni_init_time_base(nni_time_base *base, const nni_log_buffer *log,
                             const nni_encoding_plan *plan);

/* Sets the positions of the rows from `first` on, and starts a record after each gap. */
nn_status nni_assign_positions(nni_time_base *base, nni_log_buffer *log, size_t first,
                               const nni_encoding_plan *plan);

#endif
#endif
