/* Runs a dynamic net over a log, in chunks of rows. Each record is resampled to the net's period
 * and simulated, and the outputs are interpolated back to the times of the rows. Rows that need
 * later ones stay in the buffer for the next chunk. */
#include "predictor.h"

#if __STDC_HOSTED__
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "../net/net.h"
#include "column_sequence.h"
#include "dataset.h"
#include "match_columns.h"

enum { CHUNK_ROWS = 1 << 15 };

/* Samples of a record that are simulated together. */
typedef struct sample_block {
    nni_resampled_rows samples;
    float *free_run, *one_step; /* each after a row for the sample before the block */
} sample_block;

static uint32_t get_log_encoding_flags(const nn_predictor *predictor)
{
    const nn_predictor_config *config = &predictor->config;
    const int has_fixed_warmup = (config->flags & NN_PREDICT_FIXED_WARMUP) != 0;
    if (config->flags & NN_PREDICT_MEASURED || (has_fixed_warmup && config->warmup))
        return NN_ENCODE_KEEP_ROWS;
    return has_fixed_warmup || config->flags & NN_PREDICT_KEEP_STATE ? NN_ENCODE_NO_TARGETS
                                                                     : NN_ENCODE_OPTIONAL_TARGETS;
}

/* Replaces `plan` by that of the table's current batch, and appends the batch. */
static nn_status append_batch(nn_predictor *predictor, nni_encoding_plan *plan, nn_error *error)
{
    const int is_first = !predictor->log.rows;
    nni_free_plan(plan);
    nn_status status =
        nni_plan_for_net(plan, predictor->table, predictor->net, get_log_encoding_flags(predictor),
                         is_first ? NULL : &predictor->log_columns, error);
    predictor->log_columns = plan->log_columns;
    if (status == NN_OK && plan->log_columns.time != NNI_NO_COLUMN)
        status = nni_table_need_numbers(predictor->table, plan->log_columns.time, error);
    if (status == NN_OK)
        status = nni_prepare_plan(plan);
    if (status == NN_OK)
        status = nni_append_log_rows(&predictor->log, plan);
    if (status == NN_OK)
        nni_report_encoding(plan);
    return status;
}

static nn_status read_chunk(nn_predictor *predictor, nni_encoding_plan *plan, nn_error *error)
{
    nni_log_buffer *log = &predictor->log;
    const int is_first = !log->rows;
    const size_t carried_count = log->row_count;
    nn_status status = NN_OK;
    while (status == NN_OK && !predictor->is_finished &&
           log->row_count < carried_count + CHUNK_ROWS) {
        int has_rows;
        status = nni_advance_table(predictor, &has_rows, error);
        predictor->is_finished = !has_rows;
        if (status == NN_OK && has_rows)
            status = append_batch(predictor, plan, error);
    }
    if (status != NN_OK || log->row_count == carried_count)
        return status;
    if (is_first)
        status = nni_init_time_base(&predictor->time_base, log, plan);
    if (status == NN_OK)
        status = nni_assign_positions(&predictor->time_base, log, carried_count, plan);
    if (status == NN_OK)
        nni_fill_input_gaps(log, predictor->net, &predictor->sentinel_count);
    return status;
}

static int is_net_reset(const nn_net *net)
{
    for (const nni_layer *layer = net->layers; layer <= net->output; layer++)
        for (uint32_t delay = 1; delay <= layer->depth; delay++)
            if (net->kernels->peak(nni_past(layer, delay), layer->shape.units))
                return 0;
    return 1;
}

static void open_record(nn_predictor *predictor, size_t first, size_t end)
{
    const nn_predictor_config *config = &predictor->config;
    const nni_log_buffer *log = &predictor->log;
    nni_record_state *record = &predictor->record;
    record->is_open = 1;
    record->origin = log->rows[first].position;
    record->sample_count = 0;
    const double length = nni_round_f64(log->rows[end - 1].position - record->origin) + 1;
    record->warmup = config->flags & NN_PREDICT_FIXED_WARMUP
                         ? config->warmup
                         : nn_net_get_default_warmup(predictor->net, (size_t)length);
    if (!log->output_count || config->flags & NN_PREDICT_KEEP_STATE)
        record->warmup = 0;
    predictor->max_warmup = nni_max(predictor->max_warmup, record->warmup);
    predictor->record_count++;
}

/* Runs the samples, of which the first `warmup` correct the state. With `is_one_step`, all do. */
static nn_status run_samples(nn_net *net, const nni_resampled_rows *samples, int starts_record,
                             size_t warmup, int is_one_step, float *y)
{
    const size_t inputs = nn_net_inputs(net), outputs = nn_net_outputs(net);
    const nn_record record = {samples->x, samples->y, warmup};
    nn_status status = NN_OK;
    if (starts_record)
        status = warmup ? nn_net_simulate(net, &record, warmup, y)
                        : nn_net_set_equilibrium(net, samples->x);
    else if (warmup)
        status = nn_net_observe(net, samples->x, samples->y, y, warmup);
    if (status != NN_OK || warmup == samples->count)
        return status;
    const float *x = samples->x + warmup * inputs;
    y += warmup * outputs;
    return is_one_step
               ? nn_net_observe(net, x, samples->y + warmup * outputs, y, samples->count - warmup)
               : nn_net_forward(net, x, y, samples->count - warmup);
}

static nn_status simulate_block(nn_predictor *predictor, const sample_block *block)
{
    nni_record_state *record = &predictor->record;
    const size_t outputs = nn_net_outputs(predictor->net), count = block->samples.count;
    const size_t row_bytes = outputs * sizeof(float);
    memcpy(block->free_run, record->last_outputs, row_bytes);
    memcpy(block->one_step, record->last_outputs + outputs, row_bytes);
    if (!count)
        return NN_OK;
    const size_t warmup =
        nni_min(count, record->warmup - nni_min(record->warmup, record->sample_count));
    const int keeps_state = predictor->config.flags & NN_PREDICT_KEEP_STATE &&
                            predictor->record_count == 1 && !is_net_reset(predictor->net);
    nn_status status =
        run_samples(predictor->net, &block->samples, !record->sample_count && !keeps_state, warmup,
                    0, block->free_run + outputs);
    if (status == NN_OK && predictor->one_step_net)
        status = run_samples(predictor->one_step_net, &block->samples, !record->sample_count,
                             warmup, 1, block->one_step + outputs);
    record->sample_count += count;
    memcpy(record->last_outputs, block->free_run + count * outputs, row_bytes);
    memcpy(record->last_outputs + outputs, block->one_step + count * outputs, row_bytes);
    return status;
}

/* Appends the result for one row of the log. `block` is NULL for a row without a prediction. */
static void emit_log_row(nn_predictor *predictor, size_t index, const sample_block *block)
{
    nni_predicted_rows *rows = &predictor->rows;
    const nni_log_buffer *log = &predictor->log;
    const nni_log_row *row = &log->rows[index];
    const uint32_t outputs = nn_net_outputs(predictor->net);
    const size_t offset = rows->count * outputs;
    const int is_blank = (row->flags & NNI_ROW_IS_BLANK) != 0, has_prediction = block && !is_blank;
    for (uint32_t i = 0; i < outputs; i++) {
        const nni_cell empty = {.bits = NNI_EMPTY_CELL};
        rows->predicted[offset + i] = empty.value;
        if (predictor->config.flags & NN_PREDICT_MEASURED)
            rows->measured[offset + i] = is_blank ? empty.value : log->y[index * outputs + i];
    }
    rows->lines[rows->count] = row->line;
    rows->is_scored[rows->count++] =
        has_prediction && row->position - predictor->record.origin >
                              (double)predictor->record.warmup - 1 + NNI_GRID_TOLERANCE;
    predictor->skipped_count += !has_prediction;
    if (!has_prediction)
        return;
    const double position = row->position - block->samples.start + 1;
    const size_t sample = (size_t)(position + NNI_GRID_TOLERANCE);
    const double distance = position - (double)sample;
    const double fraction = distance > NNI_GRID_TOLERANCE ? distance : 0;
    nni_interpolate_row(block->free_run + sample * outputs, outputs, fraction,
                        rows->predicted + offset);
    if (predictor->one_step_net)
        nni_interpolate_row(block->one_step + sample * outputs, outputs, fraction,
                            rows->one_step + offset);
    nni_check_input_ranges(&predictor->ranges, predictor->net, log->x + index * log->input_count,
                           row->line);
}

/* Predicts the rows [first, end) of a record. If it is incomplete, the rows after its last sample
 * are left. Sets *emitted_end to the end of those that got a result. */
static nn_status predict_record(nn_predictor *predictor, size_t first, size_t end, int is_complete,
                                size_t *emitted_end)
{
    const nni_log_buffer *log = &predictor->log;
    nni_record_state *record = &predictor->record;
    *emitted_end = first + (size_t)record->is_open; /* a continued record keeps its last row */
    if (!record->is_open)
        open_record(predictor, first, end);
    const double length = log->rows[end - 1].position - record->origin;
    const double rounding = is_complete ? 1.5 - 2 * NNI_GRID_TOLERANCE : 0.5;
    const double total = nni_round_f64(length + rounding + NNI_GRID_TOLERANCE);
    const size_t inputs = log->input_count, outputs = nn_net_outputs(predictor->net);
    if ((total - (double)record->sample_count) * (double)(inputs + 3 * outputs) >
        (double)nni_min(NN_MAX_CELLS, SIZE_MAX / 8))
        return NN_ERROR_LIMIT;
    const size_t count = (size_t)(total - (double)record->sample_count);
    float *memory = calloc((count + 1) * (inputs + 3 * outputs), sizeof *memory);
    if (!memory)
        return NN_ERROR_MEMORY;
    float *y = memory + count * inputs, *free_run = y + count * outputs;
    const sample_block block = {
        {record->origin + (double)record->sample_count, count, memory, y, NULL},
        free_run,
        free_run + (count + 1) * outputs};
    nni_resample_record(log, first, end, &block.samples);
    const nn_status status = simulate_block(predictor, &block);
    for (; status == NN_OK && *emitted_end < end &&
           (is_complete ||
            log->rows[*emitted_end].position - record->origin < total - 1 + NNI_GRID_TOLERANCE / 2);
         ++*emitted_end)
        emit_log_row(predictor, *emitted_end, &block);
    free(memory);
    record->is_open = !is_complete;
    return status;
}

static nn_status predict_chunk(nn_predictor *predictor, nn_error *error)
{
    nni_log_buffer *log = &predictor->log;
    nn_status status = nni_reserve_predicted_rows(predictor, log->row_count, error);
    size_t first = 0;
    while (status == NN_OK && first < log->row_count) {
        const size_t end = nni_find_record_end(log, first);
        const int is_complete = end < log->row_count || predictor->is_finished;
        if (log->rows[first].flags & NNI_ROW_IS_SKIPPED) {
            emit_log_row(predictor, first++, NULL);
            continue;
        }
        /* The warm-up depends on the length of a record, so a new one waits for more rows. */
        if (!is_complete && first)
            break;
        size_t emitted_end;
        status = predict_record(predictor, first, end, is_complete, &emitted_end);
        if (status != NN_OK)
            return nni_table_fail(predictor->table, error, status, log->rows[first].line,
                                  NNI_NO_COLUMN, "simulating the record that starts here: %s",
                                  nn_status_text(status));
        first = is_complete ? end : emitted_end - 1;
        if (!is_complete)
            break;
    }
    nni_remove_first_log_rows(log, first);
    return status;
}

static void report_simulation(const nn_predictor *predictor)
{
    char start[120] = "the model starts at the equilibrium of its first inputs";
    if (predictor->max_warmup)
        (void)snprintf(start, sizeof start,
                       "the targets of the first %" PRIu64
                       " row%s set the model's state; it runs free after that",
                       (uint64_t)predictor->max_warmup, nni_plural(predictor->max_warmup));
    if (!(predictor->config.flags & NN_PREDICT_KEEP_STATE))
        nni_remark(predictor->table, NNI_ON_WARMUP, "%s", start);
    if (predictor->sentinel_count || predictor->skipped_count)
        nni_remark(predictor->table, NNI_ON_INPUT_GAPS,
                   "sentinels among the inputs that were replaced from the neighboring rows: "
                   "%" PRIu64 "; rows without inputs, which have no prediction: %" PRIu64,
                   (uint64_t)predictor->sentinel_count, (uint64_t)predictor->skipped_count);
}

nn_status nni_predict_dynamic_rows(nn_predictor *predictor, nn_error *error)
{
    nn_status status = NN_OK;
    while (status == NN_OK && !predictor->rows.count && !predictor->is_finished) {
        nni_encoding_plan plan = {0};
        status = read_chunk(predictor, &plan, error);
        nni_free_plan(&plan);
        if (status == NN_OK)
            status = predict_chunk(predictor, error);
    }
    if (status == NN_OK)
        report_simulation(predictor);
    return status;
}

#endif
