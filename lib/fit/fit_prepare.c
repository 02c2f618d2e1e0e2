/* From the caller's rows to those that are trained on: rows without a target are left out,
 * duplicates are merged, outliers are screened, and the rest give the scaling and the fill values.
 */
#include "../base/bytes.h"
#include "../base/scalar.h"
#include "../data/rows.h"
#include "job.h"

#define FIT_MIN_HOLDOUT_ROWS 8 /* with fewer rows, none is held out */
#define FIT_TRUTH_INPUTS 12    /* of the largest truth table that is recognized */

static uint32_t fit_port_count(const nni_fit_job *job)
{
    return job->inputs + (job->given.target ? job->outputs : 0);
}

static void fit_refuse_cell(nni_fit_job *job, const nni_fit_set *set, size_t row, uint32_t port,
                            nn_status status, const char *cause)
{
    if (job->fault.status != NN_OK)
        return;
    job->fault = (nni_fit_fault){.status = status,
                                 .cause = cause,
                                 .rows = set == &job->training ? "row" : "validation row",
                                 .row = (uint32_t)row + 1,
                                 .port = port};
}

static int fit_is_class(const float *target, uint32_t classes)
{
    float sum = 0;
    for (uint32_t k = 0; k < classes; k++) {
        if (target[k] < 0 || target[k] > 1)
            return 0;
        sum += target[k];
    }
    return classes == 1 || nni_abs(sum - 1) < 1e-3f;
}

int nni_fit_allows_missing_targets(const nni_fit_job *job)
{
    const nn_rule *rule = job->config.rule;
    return job->report.task == NN_FIT_REGRESS && job->output_activation != NN_SOFTMAX &&
           job->output_activation != NN_LOG_SOFTMAX && !(rule && (rule->needs & NN_NEEDS_ACTIVITY));
}

/* Refuses what is wrong in a row, counts what is empty, and returns whether it has its targets. */
static int fit_inspect_row(nni_fit_job *job, const nni_fit_set *set, const nn_samples *rows,
                           size_t row)
{
    uint32_t missing_targets = 0;
    for (uint32_t port = 0; port < fit_port_count(job); port++) {
        const float value = nni_fit_get_cell(job, rows, row, port);
        if (nni_is_finite(value))
            continue;
        if (nni_magnitude(value) == NNI_INFINITY_BITS)
            fit_refuse_cell(job, set, row, port + 1, NN_ERROR_NOT_FINITE, "the value is infinite");
        if (set == &job->training && job->report.ports)
            job->report.ports[port].empty++;
        missing_targets += port >= job->inputs;
    }
    const int has_target =
        !missing_targets || (missing_targets < job->outputs && nni_fit_allows_missing_targets(job));
    job->has_missing_targets |= has_target && missing_targets;
    if (rows->weight && (!nni_is_finite(rows->weight[row]) || rows->weight[row] < 0))
        fit_refuse_cell(job, set, row, 0, NN_ERROR_DATA, "a weight must be 0 or more");
    if (has_target && nni_fit_classifies(job) &&
        !fit_is_class(rows->target + row * job->outputs, job->outputs))
        fit_refuse_cell(job, set, row, 0, NN_ERROR_TARGET,
                        "the targets must be 1 for the row's class and 0 for the rest");
    return has_target;
}

static void fit_list_rows(nni_fit_job *job, nni_fit_set *set, const nn_samples *rows)
{
    for (size_t i = 0; i < rows->rows; i++)
        set->extent = nni_max(set->extent, nni_fit_row(rows, i) + 1);
    set->index = nni_fit_take(job, rows->rows, sizeof *set->index);
    set->statuses = nni_fit_take(job, set->extent, 1);
    set->samples = (nn_samples){rows->x, rows->target, rows->weight, set->index, 0};
    for (size_t i = 0; i < rows->rows && job->fault.status == NN_OK; i++) {
        const size_t row = nni_fit_row(rows, i);
        const int has_target = fit_inspect_row(job, set, rows, row);
        set->statuses[row] = has_target ? NN_FIT_ROW_USED : NN_FIT_ROW_NO_TARGET;
        if (has_target && (!rows->weight || rows->weight[row] > 0))
            set->index[set->samples.rows++] = (uint32_t)row;
    }
    nni_fit_require(job, set->samples.rows > 0, NN_ERROR_DATA,
                    set == &job->training ? "no row has its targets and a weight above 0"
                                          : "no validation row has its targets");
}

/* Replaces `*values` by a copy that the set owns, unless that exists already. */
static float *get_writable_copy(nni_fit_job *job, const nni_fit_set *set, const float **values,
                                float **copy, size_t columns)
{
    if (*copy)
        return *copy;
    *copy = nni_fit_take(job, set->extent, columns * sizeof(float));
    if (*copy)
        *values = memcpy(*copy, *values, set->extent * columns * sizeof(float));
    return *copy;
}

void nni_fit_set_cell(nni_fit_job *job, nni_fit_set *set, size_t row, uint32_t port, float value)
{
    const int is_input = port < job->inputs;
    const size_t columns = is_input ? job->inputs : job->outputs;
    float *values =
        is_input ? get_writable_copy(job, set, &set->samples.x, &set->x_copy, columns)
                 : get_writable_copy(job, set, &set->samples.target, &set->target_copy, columns);
    if (values)
        values[row * columns + port - (is_input ? 0 : job->inputs)] = value;
}

void nni_fit_scale_and_fill(nni_fit_job *job, nni_fit_set *set)
{
    const int is_training = set == &job->training;
    if (is_training)
        nni_fit_compute_ports(job, &set->samples);
    const int fills_in_place =
        is_training && !set->x_copy && (job->config.flags & NN_FIT_FILL_IN_PLACE);
    for (size_t i = 0; i < set->samples.rows && job->fault.status == NN_OK; i++) {
        const size_t row = set->index[i], first = row * job->inputs;
        if (nni_row_is_full(set->samples.x + first, job->inputs))
            continue;
        float *x = fills_in_place
                       ? (float *)set->samples.x
                       : get_writable_copy(job, set, &set->samples.x, &set->x_copy, job->inputs);
        if (set->statuses[row] == NN_FIT_ROW_USED)
            set->statuses[row] = NN_FIT_ROW_FILLED;
        for (uint32_t j = 0; x && j < job->inputs; j++)
            if (!nni_is_finite(x[first + j])) {
                x[first + j] = job->ports[j].fill;
                job->report.filled_cells += (uint32_t)is_training;
            }
    }
}

/* Which of a port's two values each of these ports has, as bits, or -1 if one has neither. */
static int32_t fit_pattern(const nni_fit_job *job, size_t row, uint32_t first, uint32_t count)
{
    int32_t pattern = 0;
    for (uint32_t port = first; port < first + count; port++) {
        const float value = nni_fit_get_cell(job, &job->training.samples, row, port);
        if (value != job->ports[port].min && value != job->ports[port].max)
            return -1;
        pattern = 2 * pattern + (value == job->ports[port].max);
    }
    return pattern;
}

/* Every pattern of two-valued inputs, each with one answer: no new row is left to generalise to. */
static int fit_is_truth_table(nni_fit_job *job)
{
    const nn_samples *rows = &job->training.samples;
    if (job->inputs > FIT_TRUTH_INPUTS || job->outputs > FIT_TRUTH_INPUTS)
        return 0;
    size_t missing = (size_t)1 << job->inputs;
    int32_t *answers = nni_fit_take(job, missing, sizeof *answers);
    int consistent = answers != NULL;
    for (size_t i = 0; consistent && i < rows->rows; i++) {
        const int32_t question = fit_pattern(job, rows->index[i], 0, job->inputs);
        const int32_t answer = 1 + fit_pattern(job, rows->index[i], job->inputs, job->outputs);
        consistent = question >= 0 && answer && (!answers[question] || answers[question] == answer);
        if (consistent && !answers[question]) {
            answers[question] = answer;
            missing--;
        }
    }
    job->heap.give(answers);
    return consistent && !missing;
}

/* Weight decay is defined for a mean weight of 1. */
static void normalize_sample_weights(nni_fit_job *job)
{
    nn_samples *rows = &job->training.samples;
    if (!job->weight)
        job->weight = nni_fit_take(job, job->given.rows, sizeof(float));
    if (job->fault.status != NN_OK)
        return;
    double mean = 0;
    for (size_t i = 0; i < rows->rows; i++)
        mean += (double)rows->weight[rows->index[i]] / (double)rows->rows;
    for (size_t i = 0; i < rows->rows; i++)
        job->weight[rows->index[i]] =
            (float)((double)rows->weight[rows->index[i]] / mean) + FLT_MIN;
    rows->weight = job->weight;
}

static void clean_rows(nni_fit_job *job, nni_fit_set *set)
{
    if (job->config.flags & NN_FIT_KEEP_OUTLIERS)
        nni_fit_scale_and_fill(job, set);
    else
        nni_fit_screen_and_fill(job, set);
}

/* A merged duplicate has the status of its first row. */
static void report_row_statuses(nni_fit_job *job)
{
    nn_fit_report *report = &job->report;
    for (size_t row = 0; row < job->given.rows; row++) {
        const size_t first_row = job->first_rows ? job->first_rows[row] : row;
        const uint8_t status = job->training.statuses[first_row];
        report->no_target_rows += status == NN_FIT_ROW_NO_TARGET;
        report->outlier_rows += status == NN_FIT_ROW_OUTLIER;
        report->cleared_rows += status == NN_FIT_ROW_CLEARED;
        report->duplicate_rows += status != NN_FIT_ROW_OUTLIER && first_row != row;
        if (report->rows)
            report->rows[row] = status;
    }
    report->used_rows = (uint32_t)job->training.samples.rows + report->duplicate_rows;
    for (size_t row = 0; row < job->validation.extent; row++)
        report->validation_outliers += job->validation.statuses[row] == NN_FIT_ROW_OUTLIER;
}

static void report_ports(nni_fit_job *job)
{
    for (uint32_t port = 0; port < fit_port_count(job); port++) {
        const uint32_t is_constant = job->stats[port].min == job->stats[port].max &&
                                     (port < job->inputs || job->stats[port].count);
        job->report.constant_inputs += port < job->inputs && is_constant;
        if (job->report.ports)
            job->report.ports[port].constant = is_constant;
        if (port >= job->inputs && !job->stats[port].count && !job->source &&
            job->fault.status == NN_OK)
            job->fault = (nni_fit_fault){
                .status = NN_ERROR_DATA, .cause = "it is empty in every row", .port = port + 1};
    }
}

void nni_fit_prepare(nni_fit_job *job)
{
    nni_fit_set *training = &job->training;
    if (job->fault.status != NN_OK)
        return;
    if (job->report.ports)
        memset(job->report.ports, 0, fit_port_count(job) * sizeof(nn_fit_port));
    job->ports = nni_fit_take(job, job->inputs + job->outputs, sizeof *job->ports);
    job->stats = nni_fit_take(job, job->inputs + job->outputs, sizeof *job->stats);
    job->deviations = nni_fit_take(job, job->inputs, sizeof(float));
    fit_list_rows(job, training, &job->given);
    nni_fit_merge_duplicates(job);
    if (training->samples.weight)
        normalize_sample_weights(job);
    clean_rows(job, training);
    nni_fit_compute_output_ports(job, &training->samples);
    if (training->samples.weight)
        normalize_sample_weights(job); /* again, without the outliers */
    if (job->config.validation) {
        fit_list_rows(job, &job->validation, job->config.validation);
        nni_fit_saturate_inputs(job, &job->validation);
        clean_rows(job, &job->validation);
    }
    if (job->fault.status != NN_OK)
        return;
    report_row_statuses(job);
    report_ports(job);
    if (!job->given.target)
        return;
    job->exact = training->samples.rows < FIT_MIN_HOLDOUT_ROWS || fit_is_truth_table(job);
    job->two_valued = job->outputs == 1;
    for (size_t i = 0; job->two_valued && i < training->samples.rows; i++)
        job->two_valued = fit_pattern(job, training->index[i], job->inputs, 1) >= 0;
}
