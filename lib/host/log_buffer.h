/* The encoded rows of a log, with the position of each on the model's sampling grid. */
#ifndef NNI_LOG_BUFFER_H
#define NNI_LOG_BUFFER_H

#include "encoding_plan.h"

#if __STDC_HOSTED__

#define NNI_UNKNOWN_TIME DBL_MAX
#define NNI_GRID_TOLERANCE 1e-4 /* in samples: a row this close to a grid point is on it */

enum nni_log_row_flag {
    NNI_ROW_STARTS_RECORD = 1,
    NNI_ROW_IS_DUPLICATE = 2, /* its values equal those of the row before */
    NNI_ROW_IS_SKIPPED = 4,   /* it has no inputs, and belongs to no record */
    NNI_ROW_IS_BLANK = 8 /* every cell is empty; it repeats the row before, and takes no time */
};

typedef struct nni_log_row {
    double time;     /* in seconds, or NNI_UNKNOWN_TIME */
    double position; /* in samples; only differences within a record have meaning */
    uint32_t line, flags;
} nni_log_row;

typedef struct nni_log_buffer {
    uint32_t input_count, output_count;
    size_t row_count, x_capacity, y_capacity, row_capacity;
    float *x, *y;
    nni_log_row *rows;
    size_t empty_count; /* input cells */

    /* Carried from one batch of a stream to the next. */
    double day_offset, last_time_of_day;
    uint64_t run_key;
    int has_run_key;
    int follows_separator; /* a blank row, an empty line or a repeated header */
    int follows_jump;      /* any skipped line, at a discontinuity of the targets */
} nni_log_buffer;

void nni_free_log_buffer(nni_log_buffer *log);

/* Appends the rows of the plan's table. Records start where the run column changes, and after
 * separator lines unless the clock and the targets show that the log is continuous. */
nn_status nni_append_log_rows(nni_log_buffer *log, const nni_encoding_plan *plan);

void nni_remove_first_log_rows(nni_log_buffer *log, size_t count);

/* Returns the end of the record, or of the single skipped row, that starts at `first`. */
size_t nni_find_record_end(const nni_log_buffer *log, size_t first);

/* Replaces the sentinels among a net's inputs, and interpolates their empty cells. The rows of a
 * gap that is too long for that are skipped. Adds the number of sentinels to *sentinel_count. */
void nni_fill_input_gaps(nni_log_buffer *log, const nn_net *net, size_t *sentinel_count);

/* Interpolates between a row of `count` values and the next, which a `fraction` of 0 ignores. */
void nni_interpolate_row(const float *before, uint32_t count, double fraction, float *result);

/* Samples of one record, at positions `start`, `start` + 1 and so on. */
typedef struct nni_resampled_rows {
    double start;
    size_t count;
    float *x, *y;
    uint32_t *lines; /* may be NULL */
} nni_resampled_rows;

/* Interpolates rows [first, end) linearly. Past the last row, its values are held. The targets of
 * lost samples are NaN. */
void nni_resample_record(const nni_log_buffer *log, size_t first, size_t end,
                         const nni_resampled_rows *samples);

#endif
#endif
