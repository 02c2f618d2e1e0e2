/* Outlier screening of the training or the validation rows: suspects are grouped, and the groups
 * that the data do not explain are removed. fit_screening.h defines the terms. */
#include "fit_screening.h"

#include "../base/bytes.h"
#include "../data/rows.h"

#define SCREENING_GROUP_RATIO                                                                      \
    10.0 /* of distances from the range's middle, that separates groups                            \
          */
#define SCREENING_MIN_SHIFT_ROWS 40u

typedef struct invalid_cell {
    uint32_t row, port;
    int drops_row;
} invalid_cell;

typedef struct invalid_cells {
    invalid_cell *cells;
    size_t count;
} invalid_cells;

static void list_invalid_cells(const nni_screening *screening, const nni_suspect_group *group,
                               size_t count, int drops_row, invalid_cells *invalid)
{
    for (size_t i = 0; i < count; i++)
        invalid->cells[invalid->count++] = (invalid_cell){
            screening->set->index[group->members[i].position], group->port, drops_row};
}

static void decide_group(const nni_screening *screening, nni_suspect_group *group,
                         invalid_cells *invalid)
{
    if (group->port >= screening->job->inputs) {
        const size_t count = nni_fit_find_invalid_targets(screening, group);
        list_invalid_cells(screening, group, count, 0, invalid);
        return;
    }
    const nni_group_decision decision = nni_fit_decide_input_group(screening, group);
    /* A filled cell would add its error to the one that validation reports. */
    const int drops_rows =
        decision == NNI_GROUP_DROP_ROWS || screening->set == &screening->job->validation;
    if (decision != NNI_GROUP_KEEP)
        list_invalid_cells(screening, group, group->count, drops_rows, invalid);
}

/* Whether two suspect values, in ascending order, belong to the same group. */
static int are_in_same_group(const nni_screening *screening, uint32_t port, float lower,
                             float upper)
{
    const nn_limits *limits = &screening->limits[port], *gross = &screening->gross_limits[port];
    if (lower == upper)
        return 1;
    if (nni_looks_like_marker(lower) || nni_looks_like_marker(upper) ||
        !nni_is_outside_limits(lower, gross) || !nni_is_outside_limits(upper, gross))
        return 0;
    const double middle = ((double)limits->low + (double)limits->high) / 2;
    const double ratio = ((double)upper - middle) / ((double)lower - middle);
    return ratio < SCREENING_GROUP_RATIO && ratio > 1 / SCREENING_GROUP_RATIO;
}

static void decide_port(const nni_screening *screening, uint32_t port, nni_suspect *suspects,
                        invalid_cells *invalid)
{
    const nn_samples *rows = &screening->set->samples;
    size_t count = 0;
    for (size_t i = 0; i < rows->rows; i++) {
        const float value = nni_fit_get_cell(screening->job, rows, rows->index[i], port);
        if (nni_is_outside_limits(value, &screening->limits[port]))
            suspects[count++] = (nni_suspect){value, (uint32_t)i};
    }
    nni_sort_suspects_by_value(suspects, count);
    for (size_t first = 0, end = 1; first < count && screening->job->fault.status == NN_OK;
         first = end++) {
        while (end < count &&
               are_in_same_group(screening, port, suspects[end - 1].value, suspects[end].value))
            end++;
        const float value = suspects[first].value;
        nni_suspect_group group = {
            .port = port,
            .members = suspects + first,
            .count = end - first,
            .is_constant = value == suspects[end - 1].value,
            .is_marker = nni_looks_like_marker(value),
            .is_near_range = !nni_is_outside_limits(value, &screening->gross_limits[port])};
        nni_sort_suspects_by_position(group.members, group.count);
        decide_group(screening, &group, invalid);
    }
}

static int has_remaining_target(const nni_fit_job *job, const nni_fit_set *set, size_t row)
{
    for (uint32_t k = 0; k < job->outputs; k++)
        if (nni_is_finite(set->samples.target[row * job->outputs + k]))
            return 1;
    return 0;
}

/* Clears the cells or marks their rows as outliers, and empties the list. */
static void remove_invalid_cells(const nni_screening *screening, invalid_cells *invalid)
{
    nni_fit_job *job = screening->job;
    nni_fit_set *set = screening->set;
    for (size_t i = 0; i < invalid->count; i++) {
        const invalid_cell *cell = &invalid->cells[i];
        const int is_target = cell->port >= job->inputs;
        int drops_row = cell->drops_row ||
                        (is_target && (job->outputs == 1 || !nni_fit_allows_missing_targets(job)));
        if (set == &job->training && job->report.ports)
            job->report.ports[cell->port].outliers++;
        if (!drops_row) {
            nni_fit_set_cell(job, set, cell->row, cell->port, nni_fit_get_nan());
            job->has_missing_targets |= is_target;
            drops_row = is_target && !has_remaining_target(job, set, cell->row);
        }
        if (set->statuses[cell->row] != NN_FIT_ROW_OUTLIER)
            set->statuses[cell->row] = drops_row ? NN_FIT_ROW_OUTLIER : NN_FIT_ROW_CLEARED;
    }
    invalid->count = 0;
}

static void drop_outlier_rows(nni_fit_job *job, nni_fit_set *set)
{
    size_t kept_count = 0;
    for (size_t i = 0; i < set->samples.rows; i++)
        if (set->statuses[set->index[i]] != NN_FIT_ROW_OUTLIER)
            set->index[kept_count++] = set->index[i];
    set->samples.rows = kept_count;
    nni_fit_require(job, kept_count > 0, NN_ERROR_DATA, "every row holds a gross outlier");
}

/* Lists the inliers, and measures the autocorrelation of their inputs. Once the inputs have been
 * screened, their remaining values are real, and only targets exclude a row. */
static void find_inliers(nni_screening *screening, int are_inputs_screened)
{
    nni_fit_job *job = screening->job;
    const nn_samples *rows = &screening->set->samples;
    screening->inlier_count = 0;
    if (!screening->inliers)
        screening->inliers = nni_fit_take(job, rows->rows, sizeof *screening->inliers);
    if (!screening->inliers)
        return;
    const uint32_t first_port = are_inputs_screened ? job->inputs : 0;
    const uint32_t port_count = job->inputs + (rows->target ? job->outputs : 0);
    for (size_t i = 0; i < rows->rows; i++) {
        uint32_t port = first_port;
        while (port < port_count &&
               !nni_is_outside_limits(nni_fit_get_cell(job, rows, rows->index[i], port),
                                      &screening->limits[port]))
            port++;
        if (port == port_count)
            screening->inliers[screening->inlier_count++] = rows->index[i];
    }
    const nn_data inputs = {rows->x, screening->inliers, screening->inlier_count, job->inputs, 0};
    nni_fit_compute_autocorrelations(job, &inputs, NULL, screening->autocorrelations);
}

static void screen_extreme_values(nni_screening *screening)
{
    nni_fit_job *job = screening->job;
    const uint32_t port_count = job->inputs + job->outputs;
    size_t suspect_count = 0, max_port_suspects = 0;
    for (uint32_t port = 0; port < port_count; port++) {
        suspect_count += screening->limits[port].outliers;
        max_port_suspects = nni_max(max_port_suspects, screening->limits[port].outliers);
    }
    if (!suspect_count || job->fault.status != NN_OK)
        return;
    nni_fit_model model = {NULL, NULL};
    find_inliers(screening, 0);
    nni_fit_train_inlier_reference(screening, &model);
    nni_suspect *suspects = nni_fit_take(job, max_port_suspects, sizeof *suspects);
    invalid_cells invalid = {nni_fit_take(job, suspect_count, sizeof(invalid_cell)), 0};
    for (uint32_t port = 0; suspects && invalid.cells && port < port_count; port++) {
        if (port == job->inputs)
            find_inliers(screening, 1);
        if (screening->limits[port].outliers)
            decide_port(screening, port, suspects, &invalid);
        /* Invalid inputs go first, so that they do not explain a target. */
        if (port + 1 == job->inputs || port + 1 == port_count) {
            remove_invalid_cells(screening, &invalid);
            drop_outlier_rows(job, screening->set);
        }
    }
    job->heap.give(suspects);
    job->heap.give(invalid.cells);
    nni_fit_drop(job, &model);
    if (screening->set == &job->training && job->fault.status == NN_OK) {
        nni_fit_plan_saturation(screening);
        nni_fit_saturate_inputs(job, screening->set);
    }
}

static void screen_output_for_shifts(nni_screening *screening, uint32_t output,
                                     const float *predictions)
{
    nni_fit_job *job = screening->job;
    const size_t count = nni_fit_find_decimal_shifts(screening, output, predictions, NULL);
    if (!count)
        return;
    nni_suspect_group group = {.port = job->inputs + output, .count = count};
    group.members = nni_fit_take(job, count, sizeof *group.members);
    invalid_cells invalid = {nni_fit_take(job, count, sizeof(invalid_cell)), 0};
    find_inliers(screening, 1);
    if (job->fault.status == NN_OK) {
        const nn_samples inliers = {.index = screening->inliers, .rows = screening->inlier_count};
        (void)nni_fit_find_decimal_shifts(screening, output, predictions, group.members);
        screening->control_count = nni_min(inliers.rows, NNI_MAX_CONTROL_ROWS);
        nni_fit_sample(job, &inliers, screening->controls, screening->control_count);
        decide_group(screening, &group, &invalid);
        remove_invalid_cells(screening, &invalid);
    }
    job->heap.give(group.members);
    job->heap.give(invalid.cells);
}

static void screen_decimal_shifts(nni_screening *screening)
{
    nni_fit_job *job = screening->job;
    if (job->report.task != NN_FIT_REGRESS || job->training.samples.rows < SCREENING_MIN_SHIFT_ROWS)
        return;
    screening->reference = nni_fit_get_reference(job);
    float *predictions =
        nni_fit_predict_samples(job, screening->reference, &screening->set->samples);
    for (uint32_t k = 0; predictions && k < job->outputs; k++)
        screen_output_for_shifts(screening, k, predictions);
    job->heap.give(predictions);
    drop_outlier_rows(job, screening->set);
}

void nni_fit_screen_and_fill(nni_fit_job *job, nni_fit_set *set)
{
    const size_t port_count = (size_t)job->inputs + job->outputs;
    nni_screening screening = {.job = job, .set = set};
    screening.limits = nni_fit_take(job, 2 * port_count, sizeof *screening.limits);
    screening.x = nni_fit_take(job, 2 * port_count, sizeof *screening.x);
    if (screening.limits && screening.x) {
        screening.gross_limits = screening.limits + port_count;
        screening.autocorrelations = screening.x + job->inputs;
        screening.y = screening.autocorrelations + job->inputs;
        nni_fit_find_suspect_limits(&screening);
        screen_extreme_values(&screening);
        nni_fit_scale_and_fill(job, set);
        screen_decimal_shifts(&screening);
    }
    job->heap.give(screening.limits);
    job->heap.give(screening.x);
    job->heap.give(screening.inliers);
}
