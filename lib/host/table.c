/* A table's storage, its messages, and the calls that look at it. */
#include "table_store.h"

#if __STDC_HOSTED__
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

nn_table *nni_table_new(const char *path)
{
    nn_table *table = calloc(1, sizeof *table);
    if (!table)
        return NULL;
    const size_t length = strlen(path), room = sizeof table->path - 4;
    (void)snprintf(table->path, sizeof table->path, "%s%s", length > room ? "..." : "",
                   path + length - nni_min(length, room));
    return table;
}

void nn_table_destroy(nn_table *table)
{
    if (!table)
        return;
    nni_reader_destroy(table->reader);
    nni_words_free(&table->names);
    nni_words_free(&table->words);
    nni_words_free(&table->units);
    nni_words_free(&table->affixes);
    nni_words_free(&table->model_markers);
    nni_words_free(&table->format.missing);
    for (uint32_t i = 0; table->columns && i < table->stride; i++)
        free(table->columns[i].precise);
    free(table->cells);
    free(table->columns);
    free(table->runs);
    free(table->boundaries);
    free(table);
}

nn_status nni_table_set_width(nn_table *table, uint32_t width)
{
    if (width > NN_MAX_COLUMNS)
        return NN_ERROR_LIMIT;
    table->columns = calloc(width, sizeof *table->columns);
    table->stride = table->width = width;
    return table->columns ? NN_OK : NN_ERROR_MEMORY;
}

nn_status nni_table_add_name(nn_table *table, const char *name, size_t length)
{
    const uint32_t column = table->names.count;
    uint32_t index;
    table->columns[column].named = length > 0;
    if (length && !nni_words_find(&table->names, name, length, &index))
        return nni_words_add(&table->names, name, length, &index);
    char made[240];
    int made_length = 0;
    for (uint32_t number = column + 1;
         !made_length || nni_words_find(&table->names, made, (size_t)made_length, &index);
         number += NN_MAX_COLUMNS)
        made_length =
            snprintf(made, sizeof made, "%.*s%scolumn %" PRIu32, (int)nni_min(length, 200),
                     length ? name : "", length ? " " : "", number);
    if (length)
        nni_remark(table, NNI_ON_NAMES,
                   "a name that comes again gets its column's number, as in \"%s\"", made);
    return nni_words_add(&table->names, made, (size_t)made_length, &index);
}

nn_status nni_table_add_row(nn_table *table, uint32_t line, nni_cell **row)
{
    const size_t used = table->rows * table->stride;
    if (used + table->stride > NN_MAX_CELLS)
        return NN_ERROR_LIMIT;
    if (table->rows >= table->next_precision_review)
        nni_table_review_precision(table);
    nni_cell *cells =
        nni_grow(table->cells, &table->cell_capacity, used + table->stride, sizeof *cells);
    if (!cells)
        return NN_ERROR_MEMORY;
    table->cells = cells;
    const nni_line_run *last = table->run_count ? &table->runs[table->run_count - 1] : NULL;
    if (!last || line - last->line != table->rows - last->row) {
        nni_line_run *runs =
            nni_grow(table->runs, &table->run_capacity, table->run_count + 1, sizeof *runs);
        if (!runs)
            return NN_ERROR_MEMORY;
        table->runs = runs;
        runs[table->run_count++] = (nni_line_run){(uint32_t)table->rows, line};
    }
    table->rows++;
    *row = cells + used;
    return NN_OK;
}

nn_status nni_table_add_word(nn_table *table, const char *text, size_t length, nni_cell *cell)
{
    uint32_t index;
    const nn_status status = nni_words_add(&table->words, text, length, &index);
    cell->bits = NNI_FIRST_WORD + index;
    return status;
}

nn_status nni_table_add_boundary(nn_table *table, nni_boundary_kind kind)
{
    nni_row_boundary *boundaries = nni_grow(table->boundaries, &table->boundary_capacity,
                                            table->boundary_count + 1, sizeof *boundaries);
    if (!boundaries)
        return NN_ERROR_MEMORY;
    table->boundaries = boundaries;
    boundaries[table->boundary_count++] = (nni_row_boundary){(uint32_t)table->rows, kind};
    return NN_OK;
}

nn_status nni_table_set_unit(nn_table *table, uint32_t column, const char *unit, size_t length)
{
    uint32_t index;
    const nn_status status = nni_words_add(&table->units, unit, length, &index);
    if (status == NN_OK)
        table->columns[column].unit = index + 1;
    return status;
}

void nni_table_clear_rows(nn_table *table)
{
    table->rows = table->run_count = table->boundary_count = table->next_precision_review = 0;
    nni_words_free(&table->words);
    for (uint32_t i = 0; i < table->stride; i++)
        table->columns[i].precise_count = 0;
}

size_t nn_table_rows(const nn_table *table)
{
    return table ? table->rows : 0;
}

uint32_t nn_table_columns(const nn_table *table)
{
    return table ? table->width : 0;
}

nn_status nn_table_get_column(const nn_table *table, uint32_t index, nn_column *column)
{
    if (index >= nn_table_columns(table) || !column || column->size < sizeof column->size)
        return NN_ERROR_ARGUMENT;
    const nni_column *held = &table->columns[index];
    const nn_column described = {.kind = held->kind,
                                 .categories = held->categories,
                                 .is_output = held->is_output,
                                 .name = nni_table_name(table, index),
                                 .empty = held->empty,
                                 .unit = nni_table_get_unit(table, index)};
    nni_write_struct(column, &described, sizeof described);
    return NN_OK;
}

uint32_t nni_table_match(const nn_table *table, const char *name)
{
    const size_t length = strlen(name);
    uint32_t found, matches = 0;
    if (nni_words_find(&table->names, name, length, &found) && found < table->width)
        return found;
    for (uint32_t i = 0; i < table->width; i++)
        if (nni_same_letters(name, length, nni_table_name(table, i))) {
            found = i;
            matches++;
        }
    return matches == 1 ? found : NNI_NO_COLUMN;
}

nn_status nn_table_find(const nn_table *table, const char *name, uint32_t *index, nn_error *error)
{
    if (!table || !name || !index)
        return nni_fail_on_file(error, NN_ERROR_ARGUMENT, "table");
    uint32_t found = nni_table_match(table, name);
    if (found == NNI_NO_COLUMN && strlen(name) < 9 && !name[strspn(name, "0123456789")])
        found = (uint32_t)strtoul(name, NULL, 10) - 1;
    if (found < table->width) {
        *index = found;
        return NN_OK;
    }
    if (!table->has_header)
        return nni_table_fail(table, error, NN_ERROR_DATA, 0, NNI_NO_COLUMN,
                              "no column \"%.60s\"; %s", name,
                              *table->remarks[NNI_ON_HEADER] ? table->remarks[NNI_ON_HEADER]
                                                             : "the columns have no names");
    nni_name_list names = {0};
    for (uint32_t i = 0; i < table->width; i++)
        nni_list_name(&names, nni_table_name(table, i), 0);
    return nni_table_fail(table, error, NN_ERROR_DATA, 0, NNI_NO_COLUMN,
                          "no column \"%.60s\"; the columns are %s", name, names.text);
}

static nni_cell cell_or_empty(const nn_table *table, size_t row, uint32_t column)
{
    const nni_cell empty = {.bits = NNI_EMPTY_CELL};
    const int inside = row < nn_table_rows(table) && column < nn_table_columns(table);
    return inside ? nni_table_cell(table, row, column) : empty;
}

float nn_table_number(const nn_table *table, size_t row, uint32_t column)
{
    const nni_cell cell = cell_or_empty(table, row, column);
    return nni_float(nni_cell_is_number(cell) ? cell.bits : NNI_EMPTY_CELL);
}

const char *nn_table_text(const nn_table *table, size_t row, uint32_t column)
{
    const nni_cell cell = cell_or_empty(table, row, column);
    return nni_cell_is_word(cell) ? nni_cell_text(table, cell, NULL) : NULL;
}

const char *nni_cell_text(const nn_table *table, nni_cell cell, char *number)
{
    if (nni_cell_is_word(cell))
        return nni_words_at(&table->words, cell.bits - NNI_FIRST_WORD);
    (void)nn_format_float(number, cell.value);
    return number;
}

uint32_t nn_table_line(const nn_table *table, size_t row)
{
    if (row >= nn_table_rows(table))
        return 0;
    size_t low = 0, high = table->run_count;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        *(table->runs[middle].row <= row ? &low : &high) = middle;
    }
    return table->runs[low].line + ((uint32_t)row - table->runs[low].row);
}

const char *nn_table_remark(const nn_table *table, uint32_t index)
{
    for (int topic = 0; table && topic < NNI_TOPICS; topic++)
        if (*table->remarks[topic] && !index--)
            return table->remarks[topic];
    return NULL;
}

void nni_remark(nn_table *table, nni_topic topic, const char *format, ...)
{
    char text[NNI_REMARK_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)nn_format_text(table->remarks[topic], NNI_REMARK_BYTES, text);
}

nn_status nni_table_fail(const nn_table *table, nn_error *error, nn_status status, uint32_t line,
                         uint32_t column, const char *format, ...)
{
    if (!error)
        return status;
    char cause[NNI_REMARK_BYTES], at_line[24] = "", at_column[24] = "", name[56] = "";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (line)
        (void)snprintf(at_line, sizeof at_line, ", %s %" PRIu32,
                       table->from_memory ? "row" : "line", line);
    if (column != NNI_NO_COLUMN)
        (void)snprintf(at_column, sizeof at_column, ", column %" PRIu32, column + 1);
    if (column < table->names.count && table->columns[column].named)
        (void)snprintf(name, sizeof name, " (%.50s)", nni_table_name(table, column));
    nn_error raw;
    (void)nni_fail(&raw, status, line, column + 1, "%s%s%s%s: %s", table->path, at_line, at_column,
                   name, cause);
    *error = raw;
    (void)nn_format_text(error->message, sizeof error->message, raw.message);
    return status;
}

nn_status nni_table_explain(const nn_table *table, nn_error *error, nn_status status)
{
    if (status == NN_OK)
        return NN_OK;
    if (status == NN_ERROR_LIMIT)
        return nni_table_fail(
            table, error, status, 0, NNI_NO_COLUMN,
            "too large: the limits are %u columns, %u cells and %u different texts", NN_MAX_COLUMNS,
            NN_MAX_CELLS, NN_MAX_WORDS);
    return nni_table_fail(table, error, status, 0, NNI_NO_COLUMN, "%s", nn_status_text(status));
}

void nni_list_name(nni_name_list *list, const char *name, uint64_t note)
{
    char *const end = list->text + list->length;
    const size_t room = sizeof list->text - list->length;
    list->count++;
    if (room < 100) {
        (void)snprintf(end, room, " and %" PRIu32 " more", list->count - list->shown);
        return;
    }
    char noted[24] = "";
    if (note)
        (void)snprintf(noted, sizeof noted, " (%" PRIu64 ")", note);
    list->length +=
        (size_t)snprintf(end, room, "%s\"%.48s\"%s", list->shown++ ? ", " : "", name, noted);
}

#endif
