/* What the order of the rows implies for validation.
 *
 * If the inputs and the targets both vary slowly, a row's neighbors in the file give its target
 * away, and random folds reward memorization. Such rows are split in blocks. A sorted table looks
 * similar, but it covers its input range once by design, and blocks would measure extrapolation
 * instead. */
#include "../base/bytes.h"
#include "../data/rows.h"
#include "job.h"

#define ORDER_MIN_ROWS 40u
#define ORDER_MIN_ROWS_PER_CLASS 16u
#define ORDER_INPUT_AUTOCORRELATION 0.6f
#define ORDER_TARGET_AUTOCORRELATION 0.3f
#define ORDER_MIN_Z_SCORE 3.5f
#define ORDER_DECORRELATED 0.1 /* the autocorrelation that ends the correlation length */
#define SWEEP_DIRECTION_SHARE 0.8
#define SWEEP_TREND_CORRELATION 0.95
#define SWEEP_MAX_JUMPS 8.0

typedef struct serial_sums {
    double previous, squares, products;
} serial_sums;

static uint32_t get_row_class(const nni_fit_job *job, const nn_samples *labels, size_t position)
{
    return labels ? nn_class_of(labels->target + nni_fit_row(labels, position) * job->outputs,
                                job->outputs)
                  : 0;
}

/* Each column's autocorrelation at a lag of one row. Unless `labels` is NULL, values are centered
 * on the mean of their row's class, so that sorting by class alone gives none. */
void nni_fit_compute_autocorrelations(nni_fit_job *job, const nn_data *data,
                                      const nn_samples *labels, float *autocorrelations)
{
    const size_t columns = data->columns, class_count = labels ? job->outputs + 1 : 1;
    double *totals = nni_fit_take(job, class_count, 2 * columns * sizeof *totals); /* sum, count */
    serial_sums *sums = nni_fit_take(job, columns, sizeof *sums);
    for (size_t i = 0; totals && sums && i < data->rows; i++) {
        const float *row = nni_data_row(data, i);
        double *total = totals + 2 * columns * get_row_class(job, labels, i);
        for (size_t j = 0; j < columns; j++) {
            total[2 * j] += nni_is_finite(row[j]) ? (double)row[j] : 0;
            total[2 * j + 1] += nni_is_finite(row[j]);
        }
    }
    for (size_t i = 0; totals && sums && i < class_count * columns; i++)
        totals[2 * i] /= totals[2 * i + 1] > 0 ? totals[2 * i + 1] : 1;
    for (size_t i = 0; totals && sums && i < data->rows; i++) {
        const float *row = nni_data_row(data, i);
        const double *means = totals + 2 * columns * get_row_class(job, labels, i);
        for (size_t j = 0; j < columns; j++) {
            if (!nni_is_finite(row[j]))
                continue;
            const double value = (double)row[j] - means[2 * j];
            sums[j].squares += value * value;
            sums[j].products += value * sums[j].previous;
            sums[j].previous = value;
        }
    }
    for (size_t j = 0; j < columns; j++)
        autocorrelations[j] =
            sums && sums[j].squares > 0 ? (float)(sums[j].products / sums[j].squares) : 0;
    job->heap.give(totals);
    job->heap.give(sums);
}

static int is_significant_autocorrelation(float value, float threshold, size_t count)
{
    return nni_abs(value) > threshold &&
           value * value * (float)count > ORDER_MIN_Z_SCORE * ORDER_MIN_Z_SCORE;
}

/* The order that one autocorrelated input suggests. */
static nni_row_order classify_column_order(const nn_data *data, uint32_t column)
{
    const double count = (double)data->rows, origin = (double)nni_data_row(data, 0)[column];
    double rises = 0, falls = 0, step_squares = 0, step_fourths = 0;
    double sum = 0, squares = 0, trend = 0, previous = 0;
    for (size_t i = 0; i < data->rows; i++) {
        const double value = (double)nni_data_row(data, i)[column] - origin,
                     step = value - previous;
        rises += step > 0;
        falls += step < 0;
        step_squares += step * step;
        step_fourths += step * step * step * step;
        sum += value;
        squares += value * value;
        trend += value * ((double)i - (count - 1) / 2);
        previous = value;
    }
    const double scatter = (squares - sum * sum / count) * count * (count * count - 1) / 12;
    const int follows_row_number =
        trend * trend > SWEEP_TREND_CORRELATION * SWEEP_TREND_CORRELATION * scatter;
    if (step_squares * step_squares <= SWEEP_MAX_JUMPS * step_fourths)
        return NNI_ORDER_SETPOINTS;
    if (follows_row_number || rises == 0 || falls == 0)
        return NNI_ORDER_SWEEP;
    const int is_sawtooth =
        (rises > falls ? rises : falls) >= SWEEP_DIRECTION_SHARE * (rises + falls);
    return is_sawtooth ? NNI_ORDER_SETPOINTS : NNI_ORDER_SERIAL;
}

static int is_sorted_by_target(const nni_fit_job *job, uint32_t output)
{
    const nn_samples *rows = &job->training.samples;
    int has_rise = 0, has_fall = 0;
    float previous = nni_fit_get_nan();
    for (size_t i = 0; i < rows->rows && !(has_rise && has_fall); i++) {
        const float value = rows->target[(size_t)rows->index[i] * job->outputs + output];
        if (!nni_is_finite(value))
            continue;
        has_rise |= nni_is_finite(previous) && value > previous;
        has_fall |= nni_is_finite(previous) && value < previous;
        previous = value;
    }
    return has_rise != has_fall;
}

/* How often the class changes from one row to the next, against how often it would by chance. */
static nni_row_order classify_label_order(nni_fit_job *job)
{
    const nn_samples *rows = &job->training.samples;
    double *counts = nni_fit_take(job, job->outputs + 1, sizeof *counts);
    if (!counts)
        return NNI_ORDER_RANDOM;
    size_t run_count = 0, class_count = 0;
    for (size_t i = 0, previous = SIZE_MAX; i < rows->rows; i++) {
        const uint32_t label = get_row_class(job, rows, i);
        class_count += counts[label]++ == 0;
        run_count += label != previous;
        previous = label;
    }
    double expected_runs = (double)rows->rows;
    for (uint32_t k = 0; k <= job->outputs; k++)
        expected_runs -= counts[k] * counts[k] / (double)rows->rows;
    job->heap.give(counts);
    if (rows->rows < ORDER_MIN_ROWS_PER_CLASS * class_count ||
        (double)run_count > (1 - (double)ORDER_TARGET_AUTOCORRELATION) * expected_runs)
        return NNI_ORDER_RANDOM;
    /* One curve in the plane for each class is a geometric figure, not a recording. */
    return run_count == class_count && job->inputs <= 2 ? NNI_ORDER_SORTED : NNI_ORDER_SERIAL;
}

static nni_row_order classify_row_order(nni_fit_job *job)
{
    const nn_samples *rows = &job->training.samples,
                     *labels = nni_fit_classifies(job) ? rows : NULL;
    for (uint32_t k = 0; !labels && k < job->outputs; k++)
        if (is_sorted_by_target(job, k))
            return NNI_ORDER_SORTED;
    const nni_row_order label_order = labels ? classify_label_order(job) : NNI_ORDER_SERIAL;
    if (label_order != NNI_ORDER_SERIAL)
        return label_order;
    const nn_data inputs = {rows->x, rows->index, rows->rows, job->inputs, 0};
    float *autocorrelations = nni_fit_take(job, job->inputs, sizeof *autocorrelations);
    nni_row_order order = NNI_ORDER_RANDOM;
    if (autocorrelations)
        nni_fit_compute_autocorrelations(job, &inputs, labels, autocorrelations);
    for (uint32_t j = 0; autocorrelations && j < job->inputs; j++) {
        if (autocorrelations[j] <= 0 ||
            !is_significant_autocorrelation(autocorrelations[j], ORDER_INPUT_AUTOCORRELATION,
                                            rows->rows))
            continue;
        const nni_row_order column_order = classify_column_order(&inputs, j);
        job->has_swept_input |= column_order == NNI_ORDER_SWEEP;
        order = column_order > order ? column_order : order;
    }
    job->heap.give(autocorrelations);
    return order;
}

/* The first lag, of 1, 2, 4 and so on, at which a column is decorrelated. */
static size_t get_correlation_length(const nn_data *data, uint32_t column, double mean)
{
    size_t lag = 1;
    for (; lag < data->rows / 4; lag *= 2) {
        double squares = 0, products = 0;
        for (size_t i = lag; i < data->rows; i++) {
            const float value = nni_data_row(data, i)[column];
            const float earlier = nni_data_row(data, i - lag)[column];
            if (!nni_is_finite(value) || !nni_is_finite(earlier))
                continue;
            squares += ((double)value - mean) * ((double)value - mean);
            products += ((double)value - mean) * ((double)earlier - mean);
        }
        if (products <= ORDER_DECORRELATED * squares)
            break;
    }
    return lag;
}

/* The longest correlation length of any target, or 0 if none is autocorrelated. */
static size_t get_target_correlation_length(nni_fit_job *job)
{
    const nn_samples *rows = &job->training.samples;
    const nn_data targets = {rows->target, rows->index, rows->rows, job->outputs, 0};
    float *autocorrelations = nni_fit_take(job, job->outputs, sizeof *autocorrelations);
    if (!autocorrelations)
        return 0;
    nni_fit_compute_autocorrelations(job, &targets, NULL, autocorrelations);
    size_t length = 0;
    for (uint32_t k = 0; k < job->outputs; k++) {
        const nn_stats *stats = &job->stats[job->inputs + k];
        if (autocorrelations[k] > 0 &&
            is_significant_autocorrelation(autocorrelations[k], ORDER_TARGET_AUTOCORRELATION,
                                           stats->count))
            length = nni_max(length, get_correlation_length(&targets, k, (double)stats->mean));
    }
    job->heap.give(autocorrelations);
    return length;
}

void nni_fit_analyze_row_order(nni_fit_job *job)
{
    if (job->fault.status != NN_OK || !job->given.target || job->exact)
        return;
    job->row_order = classify_row_order(job);
    if (job->row_order == NNI_ORDER_SERIAL && job->training.samples.rows >= ORDER_MIN_ROWS &&
        !job->config.validation && !(job->config.flags & NN_FIT_IN_TIME_ORDER))
        job->correlation_length = get_target_correlation_length(job);
}

/* Sets the report's residual_autocorrelation, and returns whether that is significant. An output
 * counts only if the variance of its residuals exceeds `negligible_loss` times its targets'. */
int nni_fit_test_residual_autocorrelation(nni_fit_job *job, nn_net *net, double negligible_loss)
{
    const nn_samples *rows = &job->training.samples;
    const size_t outputs = job->outputs;
    float *values = nni_fit_predict_samples(job, net, rows);
    float *autocorrelations = nni_fit_take(job, outputs, sizeof *autocorrelations);
    nn_stats *stats = nni_fit_take(job, outputs, sizeof *stats);
    const int is_allocated = values && autocorrelations && stats;
    if (is_allocated) {
        const nn_data residuals = {values, NULL, rows->rows, job->outputs, 0};
        for (size_t i = 0; i < rows->rows; i++)
            for (size_t k = 0; k < outputs; k++)
                values[i * outputs + k] -= rows->target[rows->index[i] * outputs + k];
        nni_fit_compute_autocorrelations(job, &residuals, nni_fit_classifies(job) ? rows : NULL,
                                         autocorrelations);
        (void)nn_data_stats(&residuals, stats);
    }
    int is_significant = 0;
    job->report.residual_autocorrelation = 0;
    for (uint32_t k = 0; is_allocated && k < outputs; k++) {
        const double error = (double)stats[k].deviation,
                     spread = (double)job->stats[job->inputs + k].deviation;
        if (error * error <= negligible_loss * spread * spread || spread == 0)
            continue;
        if (nni_abs(autocorrelations[k]) > nni_abs(job->report.residual_autocorrelation))
            job->report.residual_autocorrelation = autocorrelations[k];
        is_significant |= is_significant_autocorrelation(
            autocorrelations[k], ORDER_TARGET_AUTOCORRELATION, stats[k].count);
    }
    job->heap.give(values);
    job->heap.give(autocorrelations);
    job->heap.give(stats);
    return is_significant;
}
