/* Measures an integer model on the calibration rows, against the float net and the targets. */
#include "quantize.h"

#if __STDC_HOSTED__
#include "../data/rows.h"
#include <stdlib.h>

/* Sums over the rows that have a target: of squares for one output, or of changed and misclassified
 * rows for a classifier. */
typedef struct target_error_sums {
    double difference, float_error, integer_error, row_count;
} target_error_sums;

/* Differences between the two models over all rows, as percentages of the output ranges. */
typedef struct difference_sums {
    double largest, squares, changed_rows;
} difference_sums;

static void add_row_differences(difference_sums *sums, const nni_calibration_data *data, size_t row,
                                const float *y)
{
    const uint32_t output_count = data->net->outputs;
    const float *expected = data->outputs + row * output_count;
    for (uint32_t j = 0; j < output_count; j++) {
        const double percent = 100 * ((double)y[j] - (double)expected[j]) / data->output_ranges[j];
        sums->largest = nni_larger(sums->largest, nni_size_of(percent));
        sums->squares += percent * percent;
    }
    if (data->is_classifier)
        sums->changed_rows += nn_class_of(y, output_count) != nn_class_of(expected, output_count);
}

static void add_class_errors(target_error_sums *sums, const nni_calibration_data *data, size_t row,
                             const float *y)
{
    const uint32_t output_count = data->net->outputs;
    if (!nni_has_all_targets(data, row))
        return;
    const uint32_t target = nn_class_of(data->targets + row * output_count, output_count);
    const uint32_t float_class = nn_class_of(data->outputs + row * output_count, output_count);
    const uint32_t integer_class = nn_class_of(y, output_count);
    sums->difference += integer_class != float_class;
    sums->float_error += float_class != target;
    sums->integer_error += integer_class != target;
    sums->row_count++;
}

static void add_squared_errors(target_error_sums *sums, const nni_calibration_data *data,
                               size_t row, const float *y)
{
    for (size_t j = 0, i = row * data->net->outputs; j < data->net->outputs; j++, i++) {
        if (!nni_is_finite(data->targets[i]))
            continue;
        const double float_error = (double)data->outputs[i] - (double)data->targets[i];
        const double difference = (double)y[j] - (double)data->outputs[i];
        sums[j].difference += difference * difference;
        sums[j].float_error += float_error * float_error;
        sums[j].integer_error += (float_error + difference) * (float_error + difference);
        sums[j].row_count++;
    }
}

static double divide_errors(double numerator, double denominator, double value_if_both_zero)
{
    if (denominator > 0)
        return numerator / denominator;
    return numerator > 0 ? (double)FLT_MAX : value_if_both_zero;
}

/* Converts a sum to the percentage of rows for a classifier, and otherwise to an RMS value. */
static double convert_error_sum(const nni_calibration_data *data, double sum, double row_count)
{
    return data->is_classifier ? 100 * sum / row_count : nni_sqrt_double(sum / row_count);
}

/* Reports the output with the largest error ratio, and returns the largest added error. */
static double report_target_errors(nn_quantize_report *report, const nni_calibration_data *data,
                                   const target_error_sums *sums)
{
    double added_error = 0;
    for (uint32_t j = 0; j < data->net->outputs; j++) {
        const double row_count = sums[j].row_count;
        if (row_count == 0)
            continue;
        const double float_error = convert_error_sum(data, sums[j].float_error, row_count);
        const double integer_error = convert_error_sum(data, sums[j].integer_error, row_count);
        const double difference = convert_error_sum(data, sums[j].difference, row_count);
        const double own_error = data->is_classifier ? float_error : data->residual_scales[j];
        added_error = nni_larger(added_error, divide_errors(difference, own_error, 0));
        const float ratio = nni_float64_saturate(divide_errors(integer_error, float_error, 1));
        if (ratio < report->error_ratio)
            continue;
        report->error_ratio = ratio;
        report->float_error = nni_float64_saturate(float_error);
        report->integer_error = nni_float64_saturate(integer_error);
    }
    return added_error;
}

static void report_differences(nn_quantize_report *report, const nni_calibration_data *data,
                               const difference_sums *sums)
{
    const double row_count = (double)(data->row_count - data->excluded_count);
    report->classifier = (uint32_t)data->is_classifier;
    report->outside = (uint32_t)data->excluded_count;
    report->worst = nni_float64_saturate(sums->largest);
    report->rms =
        nni_float64_saturate(nni_sqrt_double(sums->squares / (row_count * data->net->outputs)));
    report->changed = (float)(100 * sums->changed_rows / row_count);
    report->error = data->is_classifier ? report->changed : report->worst;
}

nn_status nni_measure_quant(nn_quant *quant, const nni_calibration_data *data,
                            nn_quantize_report *report, double *added_error)
{
    difference_sums differences = {0, 0, 0};
    target_error_sums *errors = calloc(quant->outputs, sizeof *errors);
    float *y = calloc(quant->outputs, sizeof *y);
    nn_status status = errors && y ? NN_OK : NN_ERROR_MEMORY;
    for (size_t row = 0; row < data->row_count && !status; row++) {
        if (data->is_excluded[row])
            continue;
        status = nn_quant_predict(quant, data->x + row * quant->inputs, y, 1);
        add_row_differences(&differences, data, row, y);
        if (data->targets)
            (data->is_classifier ? add_class_errors : add_squared_errors)(errors, data, row, y);
    }
    if (!status) {
        report_differences(report, data, &differences);
        *added_error = report_target_errors(report, data, errors);
    }
    free(errors);
    free(y);
    return status;
}

#endif
