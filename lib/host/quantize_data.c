/* Prepares the calibration rows: subtracts the offsets, runs the float net and measures its error.
 */
#include "quantize.h"

#if __STDC_HOSTED__
#include "../../include/nncore/predict.h"
#include "../data/rows.h"
#include <stdlib.h>

enum {
    MIN_ROWS_FOR_OUTPUT_RANGE = 8,
    MAX_RESIDUAL_SAMPLES = 4096,
};

/* The standard deviation of a normal distribution over its median absolute deviation. */
#define NORMAL_DEVIATION_PER_MAD 1.4826

static nn_status check_finite_inputs(const nni_calibration_data *data, uint32_t input_count,
                                     nn_error *error)
{
    for (size_t i = 0; i < data->row_count * input_count; i++)
        if (!nni_is_finite(data->x[i]))
            return nni_fail(
                error, NN_ERROR_NOT_FINITE, 0, 0, "input %lu of row %lu is NaN or infinite",
                (unsigned long)(i % input_count) + 1, (unsigned long)(i / input_count) + 1);
    return NN_OK;
}

/* Returns a heap copy of rows of the values at `port_count` ports, minus the ports' offsets. */
static float *copy_relative_rows(const nni_calibration_data *data, const float *values,
                                 uint32_t first_port, uint32_t port_count)
{
    float *copy = calloc(data->row_count, port_count * sizeof *copy);
    for (uint32_t port = 0; copy && port < port_count; port++) {
        const double offset = nn_net_get_port_offset(data->net, first_port + port);
        for (size_t i = port; i < data->row_count * port_count; i += port_count)
            copy[i] = nni_is_finite(values[i]) ? nni_float64_saturate((double)values[i] - offset)
                                               : values[i];
    }
    return copy;
}

static nn_status switch_to_relative_mode(nni_calibration_data *data)
{
    nn_net *net = data->net;
    if (nn_net_is_relative(net) || !nni_net_get_relative_ports(net))
        return NN_OK;
    nn_net_set_relative(net, 1);
    data->x = data->owned_x = copy_relative_rows(data, data->x, 0, net->inputs);
    if (!data->x)
        return NN_ERROR_MEMORY;
    if (!data->targets)
        return NN_OK;
    data->targets = data->owned_targets =
        copy_relative_rows(data, data->targets, net->inputs, net->outputs);
    return data->targets ? NN_OK : NN_ERROR_MEMORY;
}

static void compute_float_outputs(nni_calibration_data *data)
{
    nn_net *net = data->net;
    for (size_t row = 0; row < data->row_count; row++) {
        float *y = data->outputs + row * net->outputs;
        if (!nn_net_forward(net, data->x + row * net->inputs, y, 1))
            continue;
        for (uint32_t j = 0; j < net->outputs; j++)
            y[j] = nni_float(NNI_INFINITY_BITS);
    }
}

static int compare_residuals(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Returns the smaller of the RMSE and its estimate from the median, which sentinels among the
 * targets cannot inflate. `samples` has room for MAX_RESIDUAL_SAMPLES. */
static double estimate_residual_scale(const nni_calibration_data *data, uint32_t output,
                                      double *samples)
{
    nn_random random;
    nn_random_seed(&random, 1);
    double square_sum = 0;
    uint32_t count = 0;
    for (size_t row = 0; row < data->row_count; row++) {
        const size_t i = row * data->net->outputs + output;
        if (!nni_is_finite(data->targets[i]) || !nni_is_finite(data->outputs[i]))
            continue;
        const double residual = nni_size_of((double)data->outputs[i] - (double)data->targets[i]);
        square_sum += residual * residual;
        const uint32_t index = /* reservoir sampling */
            count < MAX_RESIDUAL_SAMPLES ? count : nn_random_below(&random, count + 1);
        if (index < MAX_RESIDUAL_SAMPLES)
            samples[index] = residual;
        count++;
    }
    if (!count)
        return -1;
    const size_t sample_count = nni_min(count, MAX_RESIDUAL_SAMPLES);
    qsort(samples, sample_count, sizeof *samples, compare_residuals);
    const double robust = NORMAL_DEVIATION_PER_MAD * samples[sample_count / 2];
    const double rmse = nni_sqrt_double(square_sum / count);
    return robust < rmse ? robust : rmse;
}

static nn_status estimate_residual_scales(nni_calibration_data *data)
{
    double *samples = calloc(MAX_RESIDUAL_SAMPLES, sizeof *samples);
    if (!samples)
        return NN_ERROR_MEMORY;
    for (uint32_t j = 0; j < data->net->outputs; j++)
        data->residual_scales[j] =
            data->targets && !data->is_classifier ? estimate_residual_scale(data, j, samples) : -1;
    free(samples);
    return NN_OK;
}

/* An output's range is that of its values on the rows. If the rows are too few or the output is
 * constant, a quarter of the training range or else the port's spread stands in. */
static double find_output_range(const nni_calibration_data *data, uint32_t output)
{
    double low = (double)FLT_MAX, high = -(double)FLT_MAX;
    for (size_t row = 0; row < data->row_count; row++) {
        if (data->is_excluded[row])
            continue;
        const double value = (double)data->outputs[row * data->net->outputs + output];
        low = value < low ? value : low;
        high = nni_larger(high, value);
    }
    double range = high - low;
    if (range > 0 && data->row_count - data->excluded_count >= MIN_ROWS_FOR_OUTPUT_RANGE)
        return range;
    nn_port port;
    nn_net_get_port(data->net, data->net->inputs + output, &port);
    if (nni_has_training_range(&port))
        range = nni_larger(range, ((double)port.max - (double)port.min) / 4);
    return range > 0 ? range : (double)nni_abs(port.spread);
}

static nn_status evaluate_calibration_rows(nni_calibration_data *data, const nn_net *net)
{
    data->is_excluded = calloc(data->row_count, 1);
    data->outputs = calloc(data->row_count, net->outputs * sizeof *data->outputs);
    data->output_ranges = calloc(net->outputs, sizeof *data->output_ranges);
    data->residual_scales = calloc(net->outputs, sizeof *data->residual_scales);
    if (!data->is_excluded || !data->outputs || !data->output_ranges || !data->residual_scales)
        return NN_ERROR_MEMORY;
    nn_status status = nn_net_create_shared(&data->net, net);
    if (!status)
        status = switch_to_relative_mode(data);
    if (status)
        return status;
    compute_float_outputs(data);
    status = estimate_residual_scales(data);
    return status ? status : nni_exclude_sentinel_rows(data);
}

nn_status nni_calibration_data_init(nni_calibration_data *data, const nn_net *net, const float *x,
                                    const float *targets, size_t row_count, nn_error *error)
{
    const nni_calibration_data initial = {.x = x,
                                          .targets = targets,
                                          .row_count = row_count,
                                          .is_classifier = nn_net_is_classifier(net)};
    *data = initial;
    nn_status status = check_finite_inputs(data, net->inputs, error);
    if (status)
        return status;
    status = evaluate_calibration_rows(data, net);
    if (status)
        return nni_fail(error, status, 0, 0, "cannot quantize: %s", nn_status_text(status));
    if (data->excluded_count == row_count)
        return nni_fail(error, NN_ERROR_DATA, 0, 0,
                        "every calibration row has an input that holds a sentinel, such as -9999");
    for (size_t row = 0; row < row_count; row++)
        if (!data->is_excluded[row] && !nni_is_finite(data->outputs[row * net->outputs]))
            return nni_fail(error, NN_ERROR_OVERFLOW, 0, 0, "the net overflows on row %lu",
                            (unsigned long)row + 1);
    for (uint32_t j = 0; j < net->outputs; j++)
        data->output_ranges[j] = find_output_range(data, j);
    return NN_OK;
}

void nni_calibration_data_free(nni_calibration_data *data)
{
    nn_net_destroy(data->net);
    free(data->owned_x);
    free(data->owned_targets);
    free(data->is_excluded);
    free(data->outputs);
    free(data->output_ranges);
    free(data->residual_scales);
}

#endif
