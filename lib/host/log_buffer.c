#include "log_buffer.h"

#if __STDC_HOSTED__
#include <stdlib.h>

#include "../../include/nncore/dynamic.h"
#include "column_selection.h"
#include "column_sequence.h"

#define SECONDS_IN_ONE_DAY 86400.0
#define MAX_TARGET_DISTANCE 0.75 /* samples */
#define MAX_LONG_GAP_CHANGE 0.05 /* of the training range */

enum { MAX_SHORT_GAP_ROWS = 16 };

void nni_free_log_buffer(nni_log_buffer *log)
{
    free(log->x);
    free(log->y);
    free(log->rows);
}

static nn_status reserve_log_rows(nni_log_buffer *log, size_t count)
{
    float *x = nni_grow(log->x, &log->x_capacity, count * log->input_count, sizeof *x);
    log->x = x ? x : log->x;
    float *y = nni_grow(log->y, &log->y_capacity, count * log->output_count, sizeof *y);
    log->y = y ? y : log->y;
    nni_log_row *rows = nni_grow(log->rows, &log->row_capacity, count, sizeof *rows);
    log->rows = rows ? rows : log->rows;
    return x && y && rows ? NN_OK : NN_ERROR_MEMORY;
}

static double read_row_time(nni_log_buffer *log, const nni_encoding_plan *plan, size_t row)
{
    const nn_table *table = plan->table;
    const nni_log_columns *columns = &plan->log_columns;
    const int has_time_of_day = columns->time_of_day != NNI_NO_COLUMN;
    if (columns->time == NNI_NO_COLUMN ||
        !nni_cell_is_number(nni_table_cell(table, row, columns->time)) ||
        (has_time_of_day && !nni_cell_is_number(nni_table_cell(table, row, columns->time_of_day))))
        return NNI_UNKNOWN_TIME;
    const double time = nn_table_get_number_f64(table, row, columns->time) * columns->unit_seconds;
    if (has_time_of_day)
        return time + nn_table_get_number_f64(table, row, columns->time_of_day);
    if (!table->columns[columns->time].holds_dates || time >= SECONDS_IN_ONE_DAY)
        return time;
    if (time < log->last_time_of_day - SECONDS_IN_ONE_DAY / 2)
        log->day_offset += SECONDS_IN_ONE_DAY;
    log->last_time_of_day = time;
    return time + log->day_offset;
}

/* Cells are renumbered in each batch, so a run is identified by its value or its text's CRC. */
static int is_run_changed(nni_log_buffer *log, const nni_encoding_plan *plan, size_t row)
{
    const uint32_t column = plan->log_columns.run;
    if (column == NNI_NO_COLUMN || nni_table_cell(plan->table, row, column).bits == NNI_EMPTY_CELL)
        return 0;
    const char *text = nn_table_text(plan->table, row, column);
    const double number = nn_table_get_number_f64(plan->table, row, column);
    uint64_t key = 0;
    if (text)
        key = nni_crc32(0, text, strlen(text));
    else
        memcpy(&key, &number, sizeof key);
    const int is_changed = log->has_run_key && key != log->run_key;
    log->run_key = key;
    log->has_run_key = 1;
    return is_changed;
}

static int is_table_row_empty(const nn_table *table, size_t row)
{
    for (uint32_t i = 0; i < table->width; i++)
        if (nni_table_cell(table, row, i).bits != NNI_EMPTY_CELL)
            return 0;
    return table->width > 1;
}

static int does_any_target_jump(const nni_encoding_plan *plan, size_t row)
{
    for (uint32_t i = plan->input_group_count; i < plan->group_count; i++) {
        double jump_squares = 0, nearby_squares = 0;
        nni_measure_jump(plan->table, plan->groups[i].column, row, &jump_squares, &nearby_squares);
        if (jump_squares > 25 * nearby_squares)
            return 1;
    }
    return 0;
}

/* Notes the skipped lines before `row`. Blank lines are no separators in a double-spaced file. */
static void read_row_boundaries(nni_log_buffer *log, const nni_encoding_plan *plan, size_t row,
                                size_t *boundary_index)
{
    const nn_table *table = plan->table;
    const int is_double_spaced = table->boundary_count > table->rows / 4;
    for (; *boundary_index < table->boundary_count && table->boundaries[*boundary_index].row == row;
         ++*boundary_index) {
        const uint32_t kind = table->boundaries[*boundary_index].kind;
        if (kind == NNI_BOUNDARY_BLANK && is_double_spaced)
            continue;
        log->follows_separator |= kind != NNI_BOUNDARY_STATUS;
        log->follows_jump |= does_any_target_jump(plan, row);
    }
}

static int is_duplicate_log_row(const nni_log_buffer *log, size_t index)
{
    const size_t inputs = log->input_count, outputs = log->output_count;
    const float *x = log->x + index * inputs, *y = log->y + index * outputs;
    return index && !memcmp(x, x - inputs, inputs * sizeof *x) &&
           !memcmp(y, y - outputs, outputs * sizeof *y);
}

static int are_ports_empty(const nni_cell *ports, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (nni_cell_is_number(ports[i]))
            return 0;
    return 1;
}

static void store_log_row(nni_log_buffer *log, const void *x, const void *y, nni_log_row entry)
{
    const size_t index = log->row_count++;
    memcpy(log->x + index * log->input_count, x, log->input_count * sizeof *log->x);
    memcpy(log->y + index * log->output_count, y, log->output_count * sizeof *log->y);
    if (is_duplicate_log_row(log, index))
        entry.flags |= NNI_ROW_IS_DUPLICATE;
    log->rows[index] = entry;
}

static void append_log_row(nni_log_buffer *log, const nni_encoding_plan *plan, size_t row,
                           nni_cell *ports)
{
    log->empty_count += nni_encode_row(plan, row, ports);
    nni_log_row entry = {.time = read_row_time(log, plan, row),
                         .line = nn_table_line(plan->table, row)};
    if (is_table_row_empty(plan->table, row)) {
        const size_t last = log->row_count - 1;
        log->follows_separator = 1;
        const int has_record = log->row_count && !(log->rows[last].flags & NNI_ROW_IS_SKIPPED);
        entry.flags = has_record ? NNI_ROW_IS_BLANK : NNI_ROW_IS_SKIPPED;
        if (has_record)
            store_log_row(log, log->x + last * log->input_count, log->y + last * log->output_count,
                          entry);
        else
            store_log_row(log, ports, ports + log->input_count, entry);
        return;
    }
    /* For training, a timestamp without values is a lost sample. */
    if (plan->flags & NN_ENCODE_LOG && entry.time < NNI_UNKNOWN_TIME &&
        are_ports_empty(ports, plan->port_count))
        return;
    if (is_run_changed(log, plan, row) || log->follows_jump ||
        (log->follows_separator && entry.time >= NNI_UNKNOWN_TIME))
        entry.flags = NNI_ROW_STARTS_RECORD;
    log->follows_separator = log->follows_jump = 0;
    store_log_row(log, ports, ports + log->input_count, entry);
}

nn_status nni_append_log_rows(nni_log_buffer *log, const nni_encoding_plan *plan)
{
    const nn_table *table = plan->table;
    log->input_count = plan->input_count;
    log->output_count = plan->port_count - plan->input_count;
    nni_cell *ports = malloc(plan->port_count * sizeof *ports);
    if (!ports || reserve_log_rows(log, log->row_count + table->rows) != NN_OK) {
        free(ports);
        return nni_set_plan_memory_error(plan);
    }
    size_t boundary_index = 0;
    for (size_t row = 0; row < table->rows; row++) {
        read_row_boundaries(log, plan, row, &boundary_index);
        append_log_row(log, plan, row, ports);
    }
    read_row_boundaries(log, plan, table->rows, &boundary_index);
    free(ports);
    return NN_OK;
}

void nni_remove_first_log_rows(nni_log_buffer *log, size_t count)
{
    const size_t kept = log->row_count -= count;
    memmove(log->x, log->x + count * log->input_count, kept * log->input_count * sizeof *log->x);
    memmove(log->y, log->y + count * log->output_count, kept * log->output_count * sizeof *log->y);
    memmove(log->rows, log->rows + count, kept * sizeof *log->rows);
}

size_t nni_find_record_end(const nni_log_buffer *log, size_t first)
{
    size_t end = first + 1;
    if (log->rows[first].flags & NNI_ROW_IS_SKIPPED)
        return end;
    while (end < log->row_count &&
           !(log->rows[end].flags & (NNI_ROW_STARTS_RECORD | NNI_ROW_IS_SKIPPED)))
        end++;
    return end;
}

static float interpolate_linearly(float before, float after, double fraction)
{
    return (float)((double)before + fraction * ((double)after - (double)before));
}

/* The empty cells [gap, gap_end) of one input, within the record [first, end). */
typedef struct input_gap {
    size_t first, gap, gap_end, end;
    uint32_t input;
} input_gap;

static void fill_input_gap(nni_log_buffer *log, const nn_net *net, const input_gap *span)
{
    float *x = log->x + span->input;
    const size_t stride = log->input_count;
    const int has_before = span->gap > span->first, has_after = span->gap_end < span->end;
    int can_fill = has_before || has_after;
    const size_t before = has_before ? span->gap - 1 : has_after ? span->gap_end : span->gap;
    const size_t after = has_after ? span->gap_end : before;
    if (can_fill && span->gap_end - span->gap > MAX_SHORT_GAP_ROWS) {
        nn_port port = {0};
        (void)nn_net_get_port(net, span->input, &port);
        can_fill = has_before && has_after &&
                   nni_abs_f64((double)x[after * stride] - (double)x[before * stride]) <=
                       MAX_LONG_GAP_CHANGE * ((double)port.max - (double)port.min);
    }
    const double start = log->rows[before].position, length = log->rows[after].position - start;
    for (size_t row = span->gap; row < span->gap_end; row++) {
        if (can_fill)
            x[row * stride] =
                interpolate_linearly(x[before * stride], x[after * stride],
                                     length > 0 ? (log->rows[row].position - start) / length : 0);
        else
            log->rows[row].flags |= NNI_ROW_IS_SKIPPED;
    }
    if (!can_fill && has_after)
        log->rows[span->gap_end].flags |= NNI_ROW_STARTS_RECORD;
}

static void fill_record_gaps(nni_log_buffer *log, const nn_net *net, size_t first, size_t end)
{
    for (uint32_t input = 0; input < log->input_count; input++)
        for (size_t row = first; row < end; row++) {
            input_gap span = {first, row, row, end, input};
            while (span.gap_end < end &&
                   !nni_is_finite(log->x[span.gap_end * log->input_count + input]))
                span.gap_end++;
            if (span.gap_end > row)
                fill_input_gap(log, net, &span);
            row = span.gap_end;
        }
}

void nni_fill_input_gaps(nni_log_buffer *log, const nn_net *net, size_t *sentinel_count)
{
    for (size_t first = 0, end; first < log->row_count; first = end) {
        end = nni_find_record_end(log, first);
        if (log->rows[first].flags & NNI_ROW_IS_SKIPPED)
            continue;
        size_t count = 0;
        (void)nn_net_mark_invalid_inputs(net, log->x + first * log->input_count, end - first,
                                         &count);
        *sentinel_count += count;
        fill_record_gaps(log, net, first, end);
    }
}

void nni_interpolate_row(const float *before, uint32_t count, double fraction, float *result)
{
    for (uint32_t i = 0; i < count; i++)
        result[i] =
            fraction > 0 ? interpolate_linearly(before[i], before[count + i], fraction) : before[i];
}

void nni_resample_record(const nni_log_buffer *log, size_t first, size_t end,
                         const nni_resampled_rows *samples)
{
    const uint32_t inputs = log->input_count, outputs = log->output_count;
    size_t row = first;
    for (size_t i = 0; i < samples->count; i++) {
        const double position = samples->start + (double)i;
        while (row + 1 < end && log->rows[row + 1].position <= position + NNI_GRID_TOLERANCE)
            row++;
        const double distance = position - log->rows[row].position;
        const double fraction =
            distance > NNI_GRID_TOLERANCE && row + 1 < end
                ? distance / (log->rows[row + 1].position - log->rows[row].position)
                : 0;
        nni_interpolate_row(log->x + row * inputs, inputs, fraction, samples->x + i * inputs);
        nni_interpolate_row(log->y + row * outputs, outputs, fraction, samples->y + i * outputs);
        /* A target that is far from any row was not measured. */
        const int is_lost = fraction > 0 && distance > MAX_TARGET_DISTANCE &&
                            log->rows[row + 1].position - position > MAX_TARGET_DISTANCE;
        for (uint32_t k = 0; is_lost && k < outputs; k++)
            samples->y[i * outputs + k] = nni_float(NNI_EMPTY_CELL);
        if (samples->lines)
            samples->lines[i] = log->rows[row].line;
    }
}

#endif
