/* Converts the caller's records into those that identification trains on: removes outliers,
 * interpolates short gaps of the inputs, cuts at long gaps and skips pieces that are too short. */
#include "host.h"

#if __STDC_HOSTED__
#include <stdio.h>
#include <stdlib.h>

#include "../fit/plant.h"
#include "dynamic_records.h"
#include "dynamic_series.h"

typedef struct column_label {
    char text[112];
} column_label;

/* Columns are numbered from 1 in messages. */
static column_label format_column_label(const nni_records *logs, uint32_t column)
{
    const int is_input = column < logs->inputs;
    const char *name = logs->names ? logs->names[column] : NULL;
    column_label label;
    (void)snprintf(label.text, sizeof label.text, "%s %lu%s%.80s%s", is_input ? "input" : "output",
                   (unsigned long)(is_input ? column : column - logs->inputs) + 1, name ? " (" : "",
                   name ? name : "", name ? ")" : "");
    return label;
}

static float get_record_cell(const nni_records *logs, const nn_record *record, size_t row,
                             uint32_t column)
{
    return column < logs->inputs ? record->x[row * logs->inputs + column]
                                 : record->y[row * logs->outputs + column - logs->inputs];
}

static nn_status count_record_rows(const nni_records *logs, size_t *row_count, nn_error *error)
{
    const size_t max_rows = nni_min(UINT32_MAX / 2, SIZE_MAX / 1024);
    for (size_t r = 0; r < logs->count; r++) {
        const nn_record *record = &logs->records[r];
        if (record->rows && (!record->y || (logs->inputs && !record->x)))
            return nni_fail(error, NN_ERROR_ARGUMENT, 0, 0, "record %lu has no data",
                            (unsigned long)r + 1);
        if (record->rows > max_rows - *row_count)
            return nni_fail(error, NN_ERROR_LIMIT, 0, 0, "the records have more than %lu rows",
                            (unsigned long)max_rows);
        *row_count += record->rows;
    }
    const size_t min_rows = NNI_PLANT_LEAST_ROWS + NNI_PLANT_BURN_IN;
    if (*row_count < min_rows)
        return nni_fail(error, NN_ERROR_DATA, 0, 0,
                        "the log is too short: it has %lu rows, and a dynamic model needs %lu",
                        (unsigned long)*row_count, (unsigned long)min_rows);
    return NN_OK;
}

static nn_status check_record_finite(const nni_records *logs, size_t index, nn_error *error)
{
    const nn_record *record = &logs->records[index];
    char prefix[32] = "";
    if (logs->count > 1)
        (void)snprintf(prefix, sizeof prefix, "record %lu, ", (unsigned long)index + 1);
    for (size_t row = 0; row < record->rows; row++)
        for (uint32_t column = 0; column < logs->inputs + logs->outputs; column++) {
            if (nni_magnitude(get_record_cell(logs, record, row, column)) != NNI_INFINITY_BITS)
                continue;
            const column_label label = format_column_label(logs, column);
            return nni_fail(error, NN_ERROR_NOT_FINITE, 0, 0, "%srow %lu: %s is infinite", prefix,
                            (unsigned long)row + 1, label.text);
        }
    return NN_OK;
}

/* Copies the row, and returns the number of its samples. */
static uint32_t copy_record_row(const nni_records *logs, const nn_record *record, size_t row,
                                nni_series *series, size_t series_row)
{
    uint32_t sample_count = 0;
    for (uint32_t column = 0; column < series->column_count; column++) {
        const float value = get_record_cell(logs, record, row, column);
        nni_get_series_column(series, column)[series_row] = value;
        sample_count += (uint32_t)nni_is_finite(value);
    }
    return sample_count;
}

/* Segments that are too short for a record are not listed. */
static void load_series(nni_records *logs, nni_series *series)
{
    size_t series_row = 0;
    for (const nn_record *record = logs->records; record < logs->records + logs->count; record++) {
        size_t begin = series_row;
        for (size_t row = 0; row <= record->rows; row++) {
            if (row < record->rows && copy_record_row(logs, record, row, series, series_row++))
                continue;
            const size_t end = series_row - (row < record->rows);
            if (end - begin >= NNI_PLANT_LEAST_RECORD) {
                series->segments[series->segment_count++] = (nni_row_span){begin, end};
            } else {
                logs->skipped_records += end > begin || record->rows == 0;
                logs->skipped_rows += (uint32_t)(end - begin);
            }
            begin = series_row;
        }
    }
}

/* Appends the pieces of a segment between its cut rows that are long enough for a record. */
static size_t split_segment(nni_records *logs, nni_row_span span, const uint8_t *row_status,
                            nni_row_span *pieces)
{
    size_t count = 0;
    for (size_t row = span.begin; row < span.end; row++) {
        const size_t begin = row;
        while (row < span.end && row_status[row] != NNI_ROW_CUT)
            row++;
        if (row - begin >= NNI_PLANT_LEAST_RECORD)
            pieces[count++] = (nni_row_span){begin, row};
        else
            logs->skipped_records += row > begin;
    }
    return count;
}

static size_t count_span_rows(const nni_row_span *spans, size_t span_count)
{
    size_t count = 0;
    for (size_t s = 0; s < span_count; s++)
        count += spans[s].end - spans[s].begin;
    return count;
}

static size_t count_missing_samples(const float *values, const nni_row_span *spans,
                                    size_t span_count)
{
    size_t count = 0;
    for (size_t s = 0; s < span_count; s++)
        for (size_t row = spans[s].begin; row < spans[s].end; row++)
            count += !nni_is_finite(values[row]);
    return count;
}

static nn_status report_too_few_rows(const nni_records *logs, const nni_series *series,
                                     size_t usable_rows, size_t needed_rows, nn_error *error)
{
    size_t max_missing = 0;
    uint32_t sparsest_column = 0;
    for (uint32_t column = 0; column < series->column_count; column++) {
        const size_t missing = count_missing_samples(nni_get_series_column(series, column),
                                                     &(nni_row_span){0, series->row_count}, 1);
        sparsest_column = missing > max_missing ? column : sparsest_column;
        max_missing = nni_max(missing, max_missing);
    }
    const column_label label = format_column_label(logs, sparsest_column);
    if (max_missing)
        return nni_fail(error, NN_ERROR_DATA, 0, 0,
                        "%s is empty or invalid in %lu of %lu rows; that leaves %lu rows in "
                        "unbroken records, and a dynamic model needs %lu",
                        label.text, (unsigned long)max_missing, (unsigned long)series->row_count,
                        (unsigned long)usable_rows, (unsigned long)needed_rows);
    return nni_fail(error, NN_ERROR_DATA, 0, 0,
                    "the records are too short: %lu rows are in records of at least %u rows, and a "
                    "dynamic model needs %lu",
                    (unsigned long)usable_rows, NNI_PLANT_LEAST_RECORD, (unsigned long)needed_rows);
}

/* Counts the missing cells and skipped rows, and checks that enough data remains. */
static nn_status check_record_pieces(nni_records *logs, const nni_series *series,
                                     const nni_row_span *pieces, size_t piece_count,
                                     nn_error *error)
{
    const size_t row_count = count_span_rows(pieces, piece_count);
    size_t missing_cells = 0;
    const size_t needed_rows = NNI_PLANT_LEAST_ROWS + nni_max(piece_count, 1) * NNI_PLANT_BURN_IN;
    if (row_count < needed_rows)
        return report_too_few_rows(logs, series, row_count, needed_rows, error);
    for (uint32_t column = 0; column < series->column_count; column++) {
        const size_t missing =
            count_missing_samples(nni_get_series_column(series, column), pieces, piece_count);
        const column_label label = format_column_label(logs, column);
        if (column >= logs->inputs && row_count - missing < NNI_PLANT_LEAST_ROWS)
            return nni_fail(error, NN_ERROR_DATA, 0, 0,
                            "%s has %lu valid samples, and a dynamic model needs %u", label.text,
                            (unsigned long)(row_count - missing), NNI_PLANT_LEAST_ROWS);
        missing_cells += missing;
    }
    logs->missing_cells = (uint32_t)nni_min(missing_cells, UINT32_MAX);
    logs->skipped_rows +=
        (uint32_t)(count_span_rows(series->segments, series->segment_count) - row_count);
    return NN_OK;
}

static void copy_series_row(const nni_series *series, size_t row, float *x, float *y)
{
    for (uint32_t i = 0; i < series->input_count; i++)
        x[i] = nni_get_series_column(series, i)[row];
    for (uint32_t column = series->input_count; column < series->column_count; column++)
        *y++ = nni_get_series_column(series, column)[row];
}

static nn_status store_record_pieces(nni_records *logs, nni_series *series,
                                     const nni_row_span *pieces, size_t piece_count)
{
    const size_t row_count = count_span_rows(pieces, piece_count);
    nn_record *records = malloc(nni_max(piece_count, 1) * sizeof *records +
                                row_count * series->column_count * sizeof(float));
    if (!records)
        return NN_ERROR_MEMORY;
    for (uint32_t i = 0; i < logs->inputs; i++)
        for (size_t s = 0; s < series->segment_count; s++)
            nni_interpolate_span(nni_get_series_column(series, i), series->segments[s], 0);
    float *x = (float *)(void *)(records + piece_count), *y = x + row_count * logs->inputs;
    for (size_t p = 0; p < piece_count; p++) {
        records[p] = (nn_record){x, y, pieces[p].end - pieces[p].begin};
        for (size_t row = pieces[p].begin; row < pieces[p].end; row++) {
            copy_series_row(series, row, x, y);
            x += logs->inputs;
            y += logs->outputs;
        }
    }
    logs->records = logs->storage = records;
    logs->count = piece_count;
    return NN_OK;
}

/* `pieces` has the capacity of series->segments. */
static nn_status clean_series(nni_records *logs, nni_series *series, nni_row_span *pieces,
                              uint8_t *row_status, nn_error *error)
{
    load_series(logs, series);
    nn_status status = nni_remove_series_outliers(series, &logs->invalid_cells);
    if (status != NN_OK)
        return status;
    nni_gap_limits limits[NNI_SERIES_MAX_COLUMNS];
    for (uint32_t column = 0; column < series->column_count; column++) {
        limits[column] = nni_estimate_gap_limits(series, column);
        if (column >= logs->inputs)
            logs->max_interpolated_gap[column - logs->inputs] = limits[column].accurate;
    }
    nni_classify_series_rows(series, limits, row_status);
    size_t piece_count = 0;
    for (size_t s = 0; s < series->segment_count; s++)
        piece_count += split_segment(logs, series->segments[s], row_status, pieces + piece_count);
    status = check_record_pieces(logs, series, pieces, piece_count, error);
    const int is_unchanged = !logs->missing_cells && !logs->skipped_records &&
                             count_span_rows(pieces, piece_count) == series->row_count;
    if (status != NN_OK || is_unchanged)
        return status;
    return store_record_pieces(logs, series, pieces, piece_count);
}

nn_status nni_clean_records(nni_records *logs, nn_error *error)
{
    nni_series series = {.input_count = logs->inputs, .column_count = logs->inputs + logs->outputs};
    nn_status status = count_record_rows(logs, &series.row_count, error);
    for (size_t r = 0; status == NN_OK && r < logs->count; r++)
        status = check_record_finite(logs, r, error);
    if (status != NN_OK)
        return status;
    const size_t max_spans = series.row_count / NNI_PLANT_LEAST_RECORD + 1;
    const size_t cell_count = series.row_count * series.column_count;
    series.segments = malloc(2 * max_spans * sizeof(nni_row_span) + cell_count * sizeof(float) +
                             series.row_count);
    status = NN_ERROR_MEMORY;
    if (series.segments) {
        series.values = (float *)(void *)(series.segments + 2 * max_spans);
        status = clean_series(logs, &series, series.segments + max_spans,
                              (uint8_t *)(series.values + cell_count), error);
    }
    free(series.segments);
    return status == NN_ERROR_MEMORY ? nni_fail(error, status, 0, 0, "%s", nn_status_text(status))
                                     : status;
}

#endif
