/* Excludes the calibration rows whose sentinels would take the resolution of an input.
 *
 * The candidates are the gross outliers of nn_data_limits() that lie outside the training range. A
 * candidate value is real if covering it costs little resolution, or if it explains the targets of
 * its rows far better than any ordinary value of that input does. */
#include "quantize.h"

#if __STDC_HOSTED__
#include "../data/rows.h"
#include <stdlib.h>

enum {
    SUBSTITUTE_COUNT = 9, /* ordinary values, evenly spaced, that replace a candidate in turn */
    MAX_TESTED_ROWS = 16, /* for each candidate value */
};

/* The factors by which a value may widen an input's range without evidence from targets. */
#define MAX_GROWTH_WITH_TARGETS 4.0
#define MAX_GROWTH_WITHOUT_TARGETS 32.0

#define SIGNIFICANT_RESIDUAL 4.0 /* times the residual scale */
#define REQUIRED_LOSS_RATIO 25.0 /* of the best substitute to the candidate */

typedef struct outlier_cell {
    float value;
    uint32_t row;
} outlier_cell;

typedef struct sentinel_search {
    nni_calibration_data *data;
    uint32_t input;
    nn_port port;
    nn_limits limits; /* of the input's ordinary values */
    float *x, *y;     /* one row each */
} sentinel_search;

/* Returns a loss that exceeds 1 if the outputs `y` miss the row's targets significantly, or a
 * negative number if the row has no targets. */
static double compute_row_loss(const nni_calibration_data *data, size_t row, const float *y)
{
    const uint32_t output_count = data->net->outputs;
    if (!data->targets)
        return -1;
    const float *targets = data->targets + row * output_count;
    if (data->is_classifier) {
        if (!nni_has_all_targets(data, row))
            return -1;
        return nn_class_of(y, output_count) == nn_class_of(targets, output_count) ? 0 : 2;
    }
    double loss = -1;
    for (uint32_t j = 0; j < output_count; j++) {
        if (!nni_is_finite(targets[j]))
            continue;
        const double scale = nni_larger(data->residual_scales[j], (double)FLT_MIN);
        const double ratio = ((double)y[j] - (double)targets[j]) / (SIGNIFICANT_RESIDUAL * scale);
        loss = nni_larger(loss, ratio * ratio);
    }
    return loss;
}

/* Returns the lowest loss that an ordinary value of the input gives on a row, or 0 on overflow. */
static double compute_substitute_loss(const sentinel_search *search, size_t row)
{
    nn_net *net = search->data->net;
    const double low = (double)search->limits.low, width = (double)search->limits.high - low;
    double lowest = 0;
    memcpy(search->x, search->data->x + row * net->inputs, net->inputs * sizeof *search->x);
    for (int i = 0; i < SUBSTITUTE_COUNT; i++) {
        search->x[search->input] = (float)(low + width * i / (SUBSTITUTE_COUNT - 1));
        if (nn_net_forward(net, search->x, search->y, 1))
            return 0;
        const double loss = compute_row_loss(search->data, row, search->y);
        lowest = !i || loss < lowest ? loss : lowest;
    }
    return lowest;
}

/* Returns the factor by which covering `value` widens the input's range. */
static double compute_range_growth(const sentinel_search *search, float value)
{
    const double low = (double)search->limits.low, high = (double)search->limits.high;
    const double width = nni_larger(high - low, (double)nni_abs(search->port.spread));
    return nni_larger((double)value - low, high - (double)value) / width;
}

static int is_common_sentinel(const sentinel_search *search, float value)
{
    const double offset = nn_net_get_port_offset(search->data->net, search->input);
    return nni_looks_like_marker(nni_float64_saturate((double)value + offset));
}

/* Decides for `count` cells that all hold the same value. */
static int is_real_value(const sentinel_search *search, const outlier_cell *cells, size_t count)
{
    const nni_calibration_data *data = search->data;
    double loss = 0, substitute_loss = 0;
    uint32_t tested_count = 0;
    for (size_t i = 0; i < count && tested_count < MAX_TESTED_ROWS; i++) {
        const float *y = data->outputs + (size_t)cells[i].row * data->net->outputs;
        if (!nni_is_finite(y[0]))
            return 0;
        const double row_loss = compute_row_loss(data, cells[i].row, y);
        if (row_loss < 0)
            continue;
        loss += row_loss;
        substitute_loss += compute_substitute_loss(search, cells[i].row);
        tested_count++;
    }
    if (substitute_loss > tested_count && substitute_loss > REQUIRED_LOSS_RATIO * loss)
        return 1;
    return !is_common_sentinel(search, cells->value) &&
           compute_range_growth(search, cells->value) <=
               (tested_count ? MAX_GROWTH_WITH_TARGETS : MAX_GROWTH_WITHOUT_TARGETS);
}

static int compare_outlier_cells(const void *a, const void *b)
{
    const outlier_cell *first = a, *second = b;
    if (first->value != second->value)
        return first->value < second->value ? -1 : 1;
    return (first->row > second->row) - (first->row < second->row);
}

/* Lists the cells that lie outside both the limits and the training range, sorted by value. */
static size_t list_outlier_cells(const sentinel_search *search, outlier_cell *cells)
{
    const nni_calibration_data *data = search->data;
    const nn_port *port = &search->port;
    size_t count = 0;
    for (size_t row = 0; row < data->row_count; row++) {
        const outlier_cell cell = {data->x[row * data->net->inputs + search->input], (uint32_t)row};
        const int is_trained =
            nni_has_training_range(port) && cell.value >= port->min && cell.value <= port->max;
        if (!is_trained && (cell.value < search->limits.low || cell.value > search->limits.high))
            cells[count++] = cell;
    }
    qsort(cells, count, sizeof *cells, compare_outlier_cells);
    return count;
}

static nn_status exclude_input_sentinels(sentinel_search *search)
{
    nni_calibration_data *data = search->data;
    nn_limits *limits = &search->limits;
    nn_net_get_port(data->net, search->input, &search->port);
    /* A column that holds only a sentinel has no ordinary values of its own. */
    if (limits->low == limits->high && is_common_sentinel(search, limits->low) &&
        nni_has_training_range(&search->port)) {
        const nn_limits training = {search->port.min, search->port.max, (uint32_t)data->row_count};
        *limits = training;
    }
    if (!limits->outliers)
        return NN_OK;
    outlier_cell *cells = calloc(limits->outliers, sizeof *cells);
    if (!cells)
        return NN_ERROR_MEMORY;
    const size_t count = list_outlier_cells(search, cells);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && cells[end].value == cells[first].value)
            end++;
        if (is_real_value(search, cells + first, end - first))
            continue;
        for (size_t i = first; i < end; i++) {
            data->excluded_count += !data->is_excluded[cells[i].row];
            data->is_excluded[cells[i].row] = 1;
        }
    }
    free(cells);
    return NN_OK;
}

nn_status nni_exclude_sentinel_rows(nni_calibration_data *data)
{
    const uint32_t input_count = data->net->inputs;
    const nn_data inputs = {data->x, NULL, data->row_count, input_count, 0};
    nn_limits *limits = calloc(input_count, sizeof *limits);
    float *row = calloc((size_t)input_count + data->net->outputs, sizeof *row);
    nn_status status = limits && row ? nn_data_limits(&inputs, limits) : NN_ERROR_MEMORY;
    for (uint32_t i = 0; i < input_count && !status; i++) {
        sentinel_search search = {
            .data = data, .input = i, .limits = limits[i], .x = row, .y = row + input_count};
        status = exclude_input_sentinels(&search);
    }
    free(limits);
    free(row);
    return status;
}

#endif
