/* Finds targets whose decimal point may be shifted, although they lie within their column's range.
 *
 * A target is a suspect if a power of ten brings it to the prediction of the reference, and if its
 * residual far exceeds those that no power of ten explains. A heavy tail has many of the latter, so
 * it has no suspects. */
#include "../base/bytes.h"
#include "fit_screening.h"

#define SHIFT_MIN_ROWS 20
#define SHIFT_MAX_UNEXPLAINED_VARIANCE 0.3
#define SHIFT_RESIDUAL_MARGIN 1.5 /* over the second largest residual that no shift explains */

/* Sums over the rows whose target no shift explains. */
typedef struct residual_statistics {
    double count, squared_residuals, target_mean, target_scatter;
    double largest, second_largest;
} residual_statistics;

static double get_absolute_value(double value)
{
    return value < 0 ? -value : value;
}

int nni_is_decimal_shift(double target, double predicted, double tolerance)
{
    static const double factors[] = {1e-3, 1e-2, 0.1, 10, 100, 1e3};
    for (size_t i = 0; i < NNI_COUNT(factors); i++)
        if (get_absolute_value(target * factors[i] - predicted) < tolerance)
            return 1;
    return 0;
}

static int may_be_decimal_shift(double target, double predicted)
{
    return nni_is_decimal_shift(target, predicted, get_absolute_value(predicted) / 2);
}

static void add_residual(residual_statistics *statistics, double target, double predicted)
{
    const double residual = get_absolute_value(target - predicted);
    statistics->count++;
    statistics->squared_residuals += residual * residual;
    const double step = target - statistics->target_mean;
    statistics->target_mean += step / statistics->count;
    statistics->target_scatter += step * (target - statistics->target_mean);
    if (residual > statistics->second_largest)
        statistics->second_largest =
            residual > statistics->largest ? statistics->largest : residual;
    if (residual > statistics->largest)
        statistics->largest = residual;
}

static int is_decimal_shift_suspect(const residual_statistics *statistics, double target,
                                    double predicted)
{
    const double count = statistics->count, residual = get_absolute_value(target - predicted);
    const double deviation = predicted - statistics->target_mean;
    /* Beyond a prediction that is itself extreme, a target is the end of a steep curve. */
    const int is_steep = deviation * (target - predicted) > 0 &&
                         deviation * deviation * count > 6 * statistics->target_scatter;
    /* Some power of ten brings any value to a prediction that is within the noise of zero. */
    const int is_nonzero = predicted * predicted * count > 9 * statistics->squared_residuals;
    return !is_steep && is_nonzero &&
           residual > SHIFT_RESIDUAL_MARGIN * statistics->second_largest &&
           residual * residual * count > 36 * statistics->squared_residuals &&
           may_be_decimal_shift(target, predicted);
}

/* `predictions` has a row for each position in the set. `suspects` may be NULL. */
size_t nni_fit_find_decimal_shifts(const nni_screening *screening, uint32_t output,
                                   const float *predictions, nni_suspect *suspects)
{
    const nn_samples *rows = &screening->set->samples;
    const size_t outputs = screening->job->outputs;
    const nn_limits *limits = &screening->limits[screening->job->inputs + output];
    residual_statistics statistics = {0};
    size_t count = 0;
    for (int is_second_pass = 0; is_second_pass <= 1; is_second_pass++) {
        for (size_t i = 0; i < rows->rows; i++) {
            const float target = rows->target[rows->index[i] * outputs + output];
            const float predicted = predictions[i * outputs + output];
            if (!nni_is_finite(target) || !nni_is_finite(predicted) ||
                nni_is_outside_limits(target, limits))
                continue;
            /* On the flank of a real peak it is the reference that is wrong. */
            if (limits->outliers && nni_is_outside_limits(predicted, limits))
                continue;
            if (!is_second_pass && !may_be_decimal_shift((double)target, (double)predicted))
                add_residual(&statistics, (double)target, (double)predicted);
            if (!is_second_pass ||
                !is_decimal_shift_suspect(&statistics, (double)target, (double)predicted))
                continue;
            if (suspects)
                suspects[count] = (nni_suspect){target, (uint32_t)i};
            count++;
        }
        if (statistics.count < SHIFT_MIN_ROWS ||
            statistics.squared_residuals >=
                SHIFT_MAX_UNEXPLAINED_VARIANCE * statistics.target_scatter)
            return 0;
    }
    return count;
}
