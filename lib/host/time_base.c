/* Irregular timestamps have two causes, which need opposite treatment. Rounding and jitter of the
 * timestamps leave the samples evenly spaced; lost samples and a varying rate do not. The variance
 * of a sum of k steps tells them apart: it is constant in k for the first, and grows with k for
 * the second. */
#include "time_base.h"

#if __STDC_HOSTED__
#include <inttypes.h>
#include <stdlib.h>

#include "column_sequence.h"

#define MIN_GAP_STEPS 8.5      /* a shorter step is lost samples, which are interpolated */
#define MAX_GRID_ERROR 0.25    /* periods between a step and a multiple of the period */
#define PERIOD_TOLERANCE 0.02  /* periods this close are equal */
#define MIN_PERIOD_RATIO 0.049 /* of the log's period to the model's */
#define MAX_PERIOD_RATIO 4.1
#define MAX_INPUT_ROUGHNESS 0.25
#define MAX_SPLIT_LOSS_FRACTION 0.055

/* The variance that interpolation adds to an input, relative to the input's own. */
#define NEGLIGIBLE_ERROR_VARIANCE 0.002
#define MAX_ERROR_VARIANCE 0.08

enum { VARIANCE_WINDOW = 32, MAX_SORTED_STEPS = 4096, MIN_MEAN_RECORD_ROWS = 10 };

typedef struct time_steps {
    double *values; /* between successive rows of a record */
    size_t count, positive_count, zero_count, negative_count, duplicate_count;
    double sorted[MAX_SORTED_STEPS]; /* a sample of the positive ones */
    size_t sorted_count;
} time_steps;

static void collect_time_steps(const nni_log_buffer *log, time_steps *steps)
{
    for (size_t i = 1; i < log->row_count; i++) {
        const nni_log_row *row = &log->rows[i];
        if (row->time >= NNI_UNKNOWN_TIME || row[-1].time >= NNI_UNKNOWN_TIME ||
            row->flags & NNI_ROW_STARTS_RECORD)
            continue;
        const double step = steps->values[steps->count++] = row->time - row[-1].time;
        steps->positive_count += step > 0;
        steps->negative_count += step < 0;
        steps->zero_count += step == 0;
        steps->duplicate_count += step == 0 && row->flags & NNI_ROW_IS_DUPLICATE;
    }
    /* An odd stride does not lock onto steps that alternate. */
    const size_t stride = (steps->positive_count / MAX_SORTED_STEPS + 1) | 1;
    for (size_t i = 0, index = 0; i < steps->count; i++)
        if (steps->values[i] > 0 && index++ % stride == 0)
            steps->sorted[steps->sorted_count++] = steps->values[i];
    nni_sort_f64(steps->sorted, steps->sorted_count);
}

static double get_step_quantile(const time_steps *steps, double probability)
{
    return steps->sorted[(size_t)(probability * (double)(steps->sorted_count - 1))];
}

/* Keeps the steps that lie within records, without those between merged duplicates. */
static void remove_gap_steps(time_steps *steps, const nni_time_base *base)
{
    size_t count = 0;
    for (size_t i = 0; i < steps->count; i++) {
        const double step = steps->values[i];
        if (step >= 0 && step <= base->max_step && (step > 0 || !base->merges_duplicates))
            steps->values[count++] = step;
    }
    steps->count = count;
    steps->zero_count = base->merges_duplicates ? 0 : steps->zero_count;
}

static double get_mean_step(const time_steps *steps)
{
    double sum = 0;
    for (size_t i = 0; i < steps->count; i++)
        sum += steps->values[i];
    return sum / (double)steps->count;
}

/* The variance of the sums of `window` successive steps. */
static double get_window_variance(const time_steps *steps, size_t window)
{
    const double mean = get_mean_step(steps);
    double sum = 0, squares = 0;
    for (size_t i = 0; i < steps->count; i++) {
        sum += steps->values[i] - (i >= window ? steps->values[i - window] : mean);
        squares += i + 1 >= window ? sum * sum : 0;
    }
    return squares / (double)(steps->count - window + 1);
}

static int is_timestamp_noise(const time_steps *steps)
{
    const size_t rows_per_timestamp = steps->count / nni_max(steps->count - steps->zero_count, 1);
    const size_t window = nni_min(VARIANCE_WINDOW * rows_per_timestamp, steps->count / 4);
    if (window < 4)
        return 4 * steps->zero_count > steps->count;
    const double resolution = rows_per_timestamp > 1 ? get_step_quantile(steps, 0.5) : 0;
    const double max_growth = window < 16 ? (double)window / 4 : 4;
    return get_window_variance(steps, window) <=
           max_growth * get_window_variance(steps, 1) + 0.3 * resolution * resolution;
}

/* Returns the period near `guess` of which at least 90% of the steps are multiples, or 0. */
static double fit_grid_period(const time_steps *steps, double guess)
{
    double period = guess;
    size_t fit_count = 0;
    for (int iteration = 0; iteration < 2; iteration++) {
        double duration = 0, sample_count = 0;
        fit_count = 0;
        for (size_t i = 0; i < steps->count; i++) {
            const double ratio = steps->values[i] / period, multiple = nni_round_f64(ratio);
            if (multiple < 1 || nni_abs_f64(ratio - multiple) > MAX_GRID_ERROR)
                continue;
            duration += steps->values[i];
            sample_count += multiple;
            fit_count++;
        }
        if (!fit_count)
            return 0;
        period = duration / sample_count;
    }
    return 10 * fit_count >= 9 * (steps->count - steps->zero_count) ? period : 0;
}

static nn_status set_uneven_error(const nni_encoding_plan *plan, const time_steps *steps)
{
    return nni_table_fail(plan->table, plan->error, NN_ERROR_DATA, 0, plan->log_columns.time,
                          "the rows are not evenly spaced in time: steps of %.3g to %.3g differ "
                          "too much to resample; split the log by its rate, or resample it",
                          get_step_quantile(steps, 0.05) / plan->log_columns.unit_seconds,
                          get_step_quantile(steps, 0.95) / plan->log_columns.unit_seconds);
}

static nn_status classify_sampling(nni_time_base *base, time_steps *steps,
                                   const nni_encoding_plan *plan)
{
    const double median = get_step_quantile(steps, 0.5), long_step = get_step_quantile(steps, 0.9);
    base->max_step =
        MIN_GAP_STEPS * median > 3 * long_step ? MIN_GAP_STEPS * median : 3 * long_step;
    base->merges_duplicates = 200 * steps->duplicate_count >= 199 * steps->zero_count;
    remove_gap_steps(steps, base);
    const int is_coarse = 2 * steps->zero_count > steps->count;
    const int is_noise = is_timestamp_noise(steps);
    if (is_coarse && !is_noise) { /* a timestamp that is skipped stands for many lost rows */
        base->max_step = 1.5 * median;
        remove_gap_steps(steps, base);
    }
    if (is_coarse || is_noise) {
        base->log_period = get_mean_step(steps);
        return NN_OK;
    }
    const double short_step = get_step_quantile(steps, 0.1);
    base->sampling = NNI_SAMPLING_GRID;
    base->log_period = median < 3.5 * short_step ? fit_grid_period(steps, short_step) : 0;
    if (base->log_period == 0)
        base->log_period = fit_grid_period(steps, median);
    if (base->log_period > 0)
        return NN_OK;
    base->sampling = NNI_SAMPLING_UNEVEN;
    base->log_period = median;
    /* Otherwise the grid would drop much of the log, or consist mostly of interpolation. */
    return 4 * get_step_quantile(steps, 0.25) >= median && get_mean_step(steps) <= 3 * median
               ? NN_OK
               : set_uneven_error(plan, steps);
}

static nn_status analyze_time_steps(nni_time_base *base, const nni_log_buffer *log,
                                    const nni_encoding_plan *plan, time_steps *steps)
{
    collect_time_steps(log, steps);
    if (steps->negative_count > 4 && steps->negative_count > 10 * steps->positive_count)
        return nni_table_fail(plan->table, plan->error, NN_ERROR_DATA, 0, plan->log_columns.time,
                              "time runs backwards; a log needs its oldest row first");
    return steps->positive_count ? classify_sampling(base, steps, plan) : NN_OK;
}

/* The largest ratio, over the inputs, of the error of linear interpolation to the variance. */
static double get_input_roughness(const nni_log_buffer *log)
{
    const size_t stride = log->input_count;
    double largest = 0;
    for (size_t input = 0; input < stride; input++) {
        double count = 0, mean = 0, squares = 0, error_squares = 0;
        for (size_t row = 1; row + 1 < log->row_count; row++) {
            const float *x = log->x + row * stride + input;
            if (!nni_is_finite(*x) || !nni_is_finite(*(x - stride)) || !nni_is_finite(x[stride]))
                continue;
            const double error = (double)*x - ((double)*(x - stride) + (double)x[stride]) / 2;
            const double deviation = (double)*x - mean;
            mean += deviation / ++count;
            squares += deviation * ((double)*x - mean);
            error_squares += error * error;
        }
        largest =
            error_squares > largest * squares && squares > 0 ? error_squares / squares : largest;
    }
    return largest;
}

/* A ratio near an integer or its reciprocal becomes that, so that rows stay on the grid. */
static double round_period_ratio(double ratio)
{
    const double rounded = ratio >= 1 ? nni_round_f64(ratio) : 1 / nni_round_f64(1 / ratio);
    return nni_abs_f64(ratio / rounded - 1) <= PERIOD_TOLERANCE ? rounded : ratio;
}

static nn_status match_reference_period(nni_time_base *base, const nni_log_buffer *log,
                                        const nni_encoding_plan *plan)
{
    const nn_table *table = plan->table;
    const nni_log_columns *columns = &plan->log_columns;
    const char *name = nni_table_name(table, columns->time);
    const int is_same_clock =
        plan->reference.time_column && !strcmp(name, plan->reference.time_column);
    const double reference = plan->reference.sample_period, ratio = base->log_period / reference;
    base->scale = base->sampling == NNI_SAMPLING_UNEVEN ? ratio : round_period_ratio(ratio);
    const char *cause = NULL;
    if (ratio < MIN_PERIOD_RATIO || ratio > MAX_PERIOD_RATIO)
        cause = "they differ too much to resample";
    else if (round_period_ratio(ratio) != 1 && !columns->has_known_unit && !is_same_clock)
        cause = "the column states no unit; add one to its name, as in \"time_ms\"";
    else if (ratio > 1.5 && get_input_roughness(log) > MAX_INPUT_ROUGHNESS)
        cause = "the inputs change too fast to interpolate between the rows";
    if (!cause)
        return NN_OK;
    return nni_table_fail(table, plan->error, NN_ERROR_DATA, 0, columns->time,
                          "the sample period is %.4g s, and it was %.4g s in training: %s",
                          base->log_period, reference, cause);
}

/* Interpolation cannot recover inputs that change from sample to sample, and training on it biases
 * the model. Few such losses split the log instead; many are an error. */
static nn_status limit_interpolation(nni_time_base *base, const nni_log_buffer *log,
                                     const nni_encoding_plan *plan, const time_steps *steps)
{
    const double sample_count = get_mean_step(steps) * (double)steps->count / base->log_period;
    const double lost_fraction = 1 - (double)(steps->count - steps->zero_count) / sample_count;
    const double roughness = lost_fraction > 0 ? get_input_roughness(log) : 0;
    if (roughness <= MAX_INPUT_ROUGHNESS || lost_fraction * roughness < NEGLIGIBLE_ERROR_VARIANCE)
        return NN_OK;
    if (lost_fraction <= MAX_SPLIT_LOSS_FRACTION) {
        base->max_step = 1.5 * base->log_period;
        return NN_OK;
    }
    if (lost_fraction * roughness <= MAX_ERROR_VARIANCE)
        return NN_OK;
    return nni_table_fail(plan->table, plan->error, NN_ERROR_DATA, 0, plan->log_columns.time,
                          "%.0f%% of the samples are lost, and the inputs change too fast to "
                          "interpolate them",
                          100 * lost_fraction);
}

nn_status nni_init_time_base(nni_time_base *base, const nni_log_buffer *log,
                             const nni_encoding_plan *plan)
{
    *base = (nni_time_base){
        .scale = 1, .max_step = DBL_MAX, .sample_period = plan->reference.sample_period};
    if (plan->log_columns.time == NNI_NO_COLUMN)
        return NN_OK;
    time_steps *steps = calloc(1, sizeof *steps);
    double *values = malloc((log->row_count + 1) * sizeof *values);
    if (steps)
        steps->values = values;
    nn_status status = steps && values ? analyze_time_steps(base, log, plan, steps)
                                       : nni_set_plan_memory_error(plan);
    if (status == NN_OK && plan->flags & NN_ENCODE_LOG && base->sampling == NNI_SAMPLING_GRID)
        status = limit_interpolation(base, log, plan, steps);
    free(values);
    free(steps);
    if (status != NN_OK || base->log_period == 0 || plan->log_columns.is_counter)
        return status;
    if (base->sample_period > 0)
        return match_reference_period(base, log, plan);
    base->sample_period = base->log_period;
    return NN_OK;
}

/* Returns the periods of the log in a step of its clock. */
static double count_step_periods(nni_time_base *base, double step)
{
    if (base->sampling == NNI_SAMPLING_UNEVEN)
        return step / base->log_period;
    const double count = base->sampling == NNI_SAMPLING_GRID
                             ? nni_round_f64(step / base->log_period)
                             : step > 0 || !base->merges_duplicates;
    base->repeated_count += count == 0;
    base->lost_count += count > 1 ? (uint64_t)count - 1 : 0;
    return count;
}

static void assign_row_position(nni_time_base *base, nni_log_row *row)
{
    const int has_step = base->has_previous && row->time < NNI_UNKNOWN_TIME &&
                         base->previous_time < NNI_UNKNOWN_TIME;
    const double step = has_step ? row->time - base->previous_time : 0;
    double period_count = 1;
    if (row->flags & NNI_ROW_STARTS_RECORD) {
        base->boundary_count += (uint64_t)base->has_previous;
    } else if (step < 0 || step > base->max_step) {
        row->flags |= NNI_ROW_STARTS_RECORD;
        base->first_gap_line = base->gap_count++ ? base->first_gap_line : row->line;
    } else if (has_step && base->log_period > 0) {
        period_count = count_step_periods(base, step);
    }
    const int extends_time = row->time >= NNI_UNKNOWN_TIME && base->has_previous &&
                             base->previous_time < NNI_UNKNOWN_TIME &&
                             base->sampling == NNI_SAMPLING_GRID &&
                             !(row->flags & NNI_ROW_STARTS_RECORD);
    base->previous_time = extends_time ? base->previous_time + base->log_period : row->time;
    row->position = base->previous_position += period_count * base->scale;
    base->has_previous = 1;
    base->row_count++;
}

static void report_timing(const nni_time_base *base, nn_table *table)
{
    const char *location = table->from_memory ? "row" : "line";
    if (base->gap_count)
        nni_remark(table, NNI_ON_JUMPS,
                   "time jumps %" PRIu64 " time%s, first at %s %" PRIu32 "; the log is split there",
                   base->gap_count, nni_plural(base->gap_count), location, base->first_gap_line);
    if (base->boundary_count)
        nni_remark(table, NNI_ON_RUNS,
                   "the log is split %" PRIu64 " time%s at separator lines or a new run",
                   base->boundary_count, nni_plural(base->boundary_count));
    if (base->sampling == NNI_SAMPLING_UNEVEN || base->scale != 1)
        nni_remark(table, NNI_ON_RESAMPLING, "the log is resampled from %s of %.4g s to %.4g s",
                   base->sampling == NNI_SAMPLING_UNEVEN ? "uneven steps with a median"
                                                         : "a period",
                   base->log_period, base->log_period / base->scale);
    else if (base->lost_count || base->repeated_count)
        nni_remark(table, NNI_ON_RESAMPLING,
                   "by the clock, %" PRIu64 " lost sample%s interpolated and %" PRIu64
                   " repeated one%s merged",
                   base->lost_count, base->lost_count == 1 ? " is" : "s are", base->repeated_count,
                   nni_plural(base->repeated_count));
}

nn_status nni_assign_positions(nni_time_base *base, nni_log_buffer *log, size_t first,
                               const nni_encoding_plan *plan)
{
    for (size_t i = first; i < log->row_count; i++)
        if (log->rows[i].flags & (NNI_ROW_IS_SKIPPED | NNI_ROW_IS_BLANK))
            log->rows[i].position = base->previous_position;
        else
            assign_row_position(base, &log->rows[i]);
    if (base->gap_count > 2 + base->row_count / MIN_MEAN_RECORD_ROWS)
        return nni_table_fail(
            plan->table, plan->error, NN_ERROR_DATA, base->first_gap_line, plan->log_columns.time,
            "the rows are not evenly spaced in time: this is the first of %" PRIu64
            " jumps; sort the log, or name its clock in --time",
            base->gap_count);
    report_timing(base, plan->table);
    return NN_OK;
}

#endif
