/* Finds the limits beyond which a cell is a suspect. Nothing is removed here. */
#include "../base/bytes.h"
#include "fit_screening.h"

#define SUSPECT_MIN_REPEATS 8u
#define SUSPECT_MIN_GAP                                                                            \
    0.25 /* from a repeated extreme to the next value, in widths of the rest                       \
          */
#define SUSPECT_LEVEL_SAMPLE 64u
#define SUSPECT_MIN_LEVELS 20u /* distinct values in that sample of a continuous column */

/* How often the two limits of a column occur, and the range of the values between them. */
typedef struct column_ends {
    uint32_t low_count, high_count;
    nn_limits interior;
} column_ends;

static void find_column_ends(const nn_data *data, const nn_limits *limits, column_ends *ends)
{
    for (uint32_t j = 0; j < data->columns; j++)
        ends[j] = (column_ends){0, 0, {FLT_MAX, -FLT_MAX, 0}};
    for (size_t i = 0; i < data->rows; i++) {
        const float *row = data->values + (size_t)data->index[i] * data->columns;
        for (uint32_t j = 0; j < data->columns; j++) {
            const float value = row[j];
            nn_limits *interior = &ends[j].interior;
            if (!nni_is_finite(value))
                continue;
            ends[j].low_count += value == limits[j].low;
            ends[j].high_count += value == limits[j].high;
            if (value < interior->low && value > limits[j].low)
                interior->low = value;
            if (value > interior->high && value < limits[j].high)
                interior->high = value;
        }
    }
}

static int is_continuous_column(const nn_data *data, uint32_t column)
{
    const size_t count = nni_min(data->rows, SUSPECT_LEVEL_SAMPLE);
    float levels[SUSPECT_LEVEL_SAMPLE];
    size_t level_count = 0;
    for (uint64_t i = 0; i < count; i++) {
        const size_t row = data->index[i * data->rows / count];
        const float value = data->values[row * data->columns + column];
        size_t level = 0;
        while (level < level_count && nni_bits(levels[level]) != nni_bits(value))
            level++;
        if (level == level_count)
            levels[level_count++] = value;
    }
    return level_count >= SUSPECT_MIN_LEVELS;
}

/* Narrows the limits of continuous columns past a repeated extreme that a gap separates from the
 * rest, such as a sensor's 0 or 85. */
static void exclude_repeated_extremes(nni_fit_job *job, const nn_data *data, nn_limits *limits)
{
    column_ends *ends = nni_fit_take(job, data->columns, sizeof *ends);
    if (!ends)
        return;
    find_column_ends(data, limits, ends);
    for (uint32_t j = 0; j < data->columns; j++) {
        const nn_limits *interior = &ends[j].interior;
        const double gap = SUSPECT_MIN_GAP * ((double)interior->high - (double)interior->low);
        const int excludes_low = ends[j].low_count >= SUSPECT_MIN_REPEATS &&
                                 (double)interior->low - (double)limits[j].low >= gap;
        const int excludes_high = ends[j].high_count >= SUSPECT_MIN_REPEATS &&
                                  (double)limits[j].high - (double)interior->high >= gap;
        if (gap <= 0 || !(excludes_low || excludes_high) || !is_continuous_column(data, j))
            continue;
        limits[j].low = excludes_low ? interior->low : limits[j].low;
        limits[j].high = excludes_high ? interior->high : limits[j].high;
    }
    job->heap.give(ends);
}

/* What the training rows established as real needs no second proof from the validation rows. */
static void include_training_range(const nn_port *port, nn_limits *limits)
{
    const float margin = port->max / 8 - port->min / 8;
    limits->low = nni_clamp(port->min - margin, -FLT_MAX, limits->low);
    limits->high = nni_clamp(port->max + margin, limits->high, FLT_MAX);
}

static void find_block_limits(nni_screening *screening, const nn_data *data, uint32_t first_port)
{
    nni_fit_job *job = screening->job;
    nn_limits *limits = screening->limits + first_port;
    nn_limits *gross_limits = screening->gross_limits + first_port;
    if (!nni_fit_try(job, nn_data_limits(data, gross_limits)))
        return;
    memcpy(limits, gross_limits, data->columns * sizeof *limits);
    if (job->given.target)
        exclude_repeated_extremes(job, data, limits);
    for (uint32_t j = 0; j < data->columns; j++) {
        const int has_suspects = limits[j].outliers || limits[j].low != gross_limits[j].low ||
                                 limits[j].high != gross_limits[j].high;
        if (screening->set == &job->validation)
            include_training_range(&job->ports[first_port + j], &limits[j]);
        limits[j].outliers = 0;
        for (size_t i = 0; has_suspects && i < data->rows; i++)
            limits[j].outliers += (uint32_t)nni_is_outside_limits(
                data->values[(size_t)data->index[i] * data->columns + j], &limits[j]);
    }
}

void nni_fit_find_suspect_limits(nni_screening *screening)
{
    const nni_fit_job *job = screening->job;
    const nn_samples *rows = &screening->set->samples;
    const nn_data inputs = {rows->x, rows->index, rows->rows, job->inputs, 0};
    const nn_data targets = {rows->target, rows->index, rows->rows, job->outputs, 0};
    for (uint32_t k = 0; k < job->outputs; k++)
        screening->limits[job->inputs + k] = (nn_limits){-FLT_MAX, FLT_MAX, 0};
    find_block_limits(screening, &inputs, 0);
    if (job->report.task == NN_FIT_REGRESS)
        find_block_limits(screening, &targets, job->inputs);
}
