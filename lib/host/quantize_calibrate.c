/* Runs a net on the calibration rows, to find the range of each unit and to sample the activities
 * that their covariance is estimated from. */
#include "quantize.h"

#if __STDC_HOSTED__
#include <stdlib.h>

enum { MAX_CALIBRATION_SAMPLES = 2048, MAX_CALIBRATION_FLOATS = 1 << 22 };

static nn_status allocate_calibration(nni_calibration *calibration, size_t row_count)
{
    const nn_net *net = calibration->net;
    uint32_t *first_unit = calloc(net->layer_count + 1, sizeof *first_unit);
    calibration->first_unit = first_unit;
    if (!first_unit)
        return NN_ERROR_MEMORY;
    for (uint32_t i = 0; i < net->layer_count; i++)
        first_unit[i + 1] = first_unit[i] + nni_quant_padded(net->layers[i].shape.units);
    const size_t unit_count = nni_max(first_unit[net->layer_count], 1);
    const size_t max_samples =
        nni_min(MAX_CALIBRATION_SAMPLES, nni_max(MAX_CALIBRATION_FLOATS / unit_count, 1));
    calibration->sample_capacity =
        nni_min(nni_max(row_count, NNI_MIN_CALIBRATION_ROWS), max_samples);
    calibration->units = calloc(unit_count, sizeof *calibration->units);
    calibration->inputs = calloc(net->inputs, sizeof *calibration->inputs);
    calibration->samples = calloc(calibration->sample_capacity + 1, unit_count * sizeof(float));
    if (!calibration->units || !calibration->inputs || !calibration->samples)
        return NN_ERROR_MEMORY;
    const nni_unit_range empty = {FLT_MAX, -FLT_MAX, 0, 1};
    for (uint32_t layer = 0; layer < net->layer_count; layer++)
        for (uint32_t j = 0; j < net->layers[layer].shape.units; j++)
            calibration->units[first_unit[layer] + j] = empty;
    return NN_OK;
}

void nni_calibration_free(nni_calibration *calibration)
{
    free(calibration->first_unit);
    free(calibration->units);
    free(calibration->inputs);
    free(calibration->samples);
}

static void extend_unit_range(nni_unit_range *unit, float value)
{
    unit->low = value < unit->low ? value : unit->low;
    unit->high = value > unit->high ? value : unit->high;
}

/* Runs one row. Its activities extend the ranges, and go to the next free row of the samples. */
static nn_status record_activities(nni_calibration *calibration, nn_net *net, const float *x,
                                   float *y)
{
    const uint32_t *first_unit = calibration->first_unit;
    float *sample = calibration->samples + calibration->sample_count * first_unit[net->layer_count];
    const nn_status status = nn_net_forward(net, x, y, 1);
    if (status)
        return status;
    const float *center = nni_ports(net, NNI_CENTER, 0), *spread = nni_ports(net, NNI_SPREAD, 0);
    for (uint32_t i = 0; i < net->inputs; i++)
        sample[i] = (x[i] - center[i]) / spread[i];
    for (uint32_t layer = 1; layer < net->layer_count; layer++) {
        const uint32_t first = first_unit[layer];
        nn_net_get_activity(net, layer, sample + first);
        for (uint32_t i = first; i < first + net->layers[layer].shape.units; i++) {
            if (!nni_is_finite(sample[i]))
                return NN_ERROR_OVERFLOW;
            extend_unit_range(&calibration->units[i], sample[i]);
        }
    }
    return NN_OK;
}

/* Afterwards the ranges of the input units are in the units of the data. */
static nn_status record_calibration_rows(nni_calibration *calibration,
                                         const nni_calibration_data *data, float *y)
{
    const size_t included_count = data->row_count - data->excluded_count;
    size_t accumulator = 0; /* spaces the samples evenly over the rows */
    for (size_t row = 0; row < data->row_count; row++) {
        if (data->is_excluded[row])
            continue;
        const float *x = data->x + row * data->net->inputs;
        for (uint32_t i = 0; i < data->net->inputs; i++)
            extend_unit_range(&calibration->units[i], x[i]);
        const nn_status status = record_activities(calibration, data->net, x, y);
        if (status)
            return status;
        accumulator += nni_min(calibration->sample_capacity, included_count);
        if (accumulator >= included_count) {
            accumulator -= included_count;
            calibration->sample_count++;
        }
    }
    return NN_OK;
}

/* Sixteen bits span twice an input's range, so that there is room to extrapolate. An input that is
 * constant on the rows, such as an absent category, always gets its training range. */
static void choose_input_scale(nni_calibration *calibration, uint32_t index,
                               int includes_training_range)
{
    nn_port *port = &calibration->inputs[index];
    nni_unit_range *unit = &calibration->units[index];
    nn_net_get_port(calibration->net, index, port);
    const double row_width = (double)unit->high - (double)unit->low;
    if (nni_has_training_range(port) && (includes_training_range || row_width == 0)) {
        extend_unit_range(unit, port->min);
        extend_unit_range(unit, port->max);
    }
    const double low = (double)unit->low, high = (double)unit->high;
    if (row_width > 0)
        calibration->range_growth = nni_larger(calibration->range_growth, (high - low) / row_width);

    const double net_center = (double)port->center, net_spread = (double)port->spread;
    port->center = (float)(low / 2 + high / 2);
    port->spread = nni_float64_saturate(high > low ? nni_larger(high - low, (double)FLT_MIN)
                                                   : nni_size_of(net_spread));
    unit->zero = ((double)port->center - net_center) / net_spread;
    unit->scale = (double)port->spread / net_spread;
    unit->low = nni_float64_saturate(unit->zero - nni_size_of(unit->scale) / 2);
    unit->high = nni_float64_saturate(unit->zero + nni_size_of(unit->scale) / 2);
}

static void record_random_rows(nni_calibration *calibration, nn_net *net, float *x, float *y)
{
    const size_t end = nni_min(calibration->sample_capacity, NNI_MIN_CALIBRATION_ROWS);
    nn_random random;
    nn_random_seed(&random, 1);
    for (size_t row = calibration->sample_count; row < end; row++) {
        for (uint32_t i = 0; i < net->inputs; i++) {
            const nn_port *port = &calibration->inputs[i];
            x[i] = port->center + port->spread / 2 * nn_random_uniform(&random);
        }
        calibration->sample_count += !record_activities(calibration, net, x, y);
    }
}

nn_status nni_calibrate(nni_calibration *calibration, const nni_calibration_data *data,
                        int includes_training_ranges)
{
    nn_net *net = data->net;
    const nni_calibration initial = {.net = net, .range_growth = 1};
    *calibration = initial;
    float *x = calloc((size_t)net->inputs + net->outputs, sizeof *x);
    nn_status status = x ? allocate_calibration(calibration, data->row_count) : NN_ERROR_MEMORY;
    if (!status)
        status = record_calibration_rows(calibration, data, x + net->inputs);
    if (!status) {
        for (uint32_t i = 0; i < net->inputs; i++)
            choose_input_scale(calibration, i, includes_training_ranges);
        record_random_rows(calibration, net, x, x + net->inputs);
    }
    free(x);
    return status;
}

#endif
