/* Reads a log of named values. The names that are frequent in the sample become the columns. A row
 * is one line, or a cycle of lines if no line has all of the names. */
#include "table_labelled.h"

#if __STDC_HOSTED__
#include <inttypes.h>
#include <stdlib.h>

enum { MAX_NAME_LENGTH = 100, MAX_SAMPLE_LINES = 600, MAX_SAMPLE_NAMES = 2048 };

typedef struct nni_labelled_format {
    nni_labelled_line line;
    uint32_t columns[NNI_MAX_LABELLED_CELLS]; /* of the line's cells, or NNI_NO_COLUMN */
    uint8_t is_filled[MAX_SAMPLE_NAMES];      /* for each column of the current row */
    uint32_t column_count;                    /* without the timestamp */
    uint32_t required_count;                  /* the fewest cells of a complete row */
    int spans_lines, ends_at_blank_line;
} nni_labelled_format;

typedef struct label_statistics {
    nni_words names;
    uint32_t counts[MAX_SAMPLE_NAMES];
    uint8_t is_column[MAX_SAMPLE_NAMES];
    uint32_t max_count;        /* of a name */
    uint32_t unlabelled_count; /* lines that have numbers without names */
    uint32_t timestamp_count, labelled_count, block_count;
    const char *first_line, *line_before_first;
} label_statistics;

void nni_labelled_format_destroy(nni_labelled_format *format)
{
    free(format);
}

static int is_labelled_line(const nni_labelled_line *line)
{
    const uint32_t count = line->labelled_number_count;
    return count >= 2 || (count && (2 * count >= line->count ||
                                    (line->cells[0].has_label && line->number_count <= 2)));
}

static const char *find_next_line(const char *line)
{
    return nni_skip_line_break(line + strcspn(line, "\r\n"));
}

/* Writes the column name of a cell: its label, numbered if the line repeats it. Returns the length.
 */
static size_t write_cell_name(const nni_labelled_line *line, uint32_t index, char *name)
{
    const nni_text_span label = line->cells[index].name, group = line->cells[index].group;
    uint32_t occurrence = 1;
    for (uint32_t i = 0; i < index; i++)
        occurrence += nni_spans_equal(line->cells[i].name, label) &&
                      nni_spans_equal(line->cells[i].group, group);
    size_t length = nni_min(group.length, MAX_NAME_LENGTH / 2);
    if (length) {
        memcpy(name, group.text, length);
        name[length++] = ' ';
    }
    const size_t label_length = nni_min(label.length, MAX_NAME_LENGTH - length);
    memcpy(name + length, label.text, label_length);
    length += label_length;
    if (!length || occurrence > 1)
        length +=
            (size_t)snprintf(name + length, 24, "%s %" PRIu32, length ? "" : "value", occurrence);
    return length;
}

static nn_status count_names(const nni_labelled_line *line, label_statistics *statistics)
{
    for (uint32_t i = 0; i < line->count && statistics->names.count < MAX_SAMPLE_NAMES; i++) {
        char name[MAX_NAME_LENGTH + 24];
        uint32_t index;
        const nn_status status =
            nni_words_add(&statistics->names, name, write_cell_name(line, i, name), &index);
        if (status != NN_OK)
            return status;
        statistics->counts[index]++;
        if (line->cells[i].has_label && !line->cells[i].is_text)
            statistics->max_count =
                (uint32_t)nni_max(statistics->max_count, statistics->counts[index]);
    }
    return NN_OK;
}

/* Whether the buffer holds a whole line at `text`, within the sample. */
static int is_sample_line(const nni_reader *reader, const char *text, uint32_t index)
{
    return *text && index < MAX_SAMPLE_LINES && (reader->has_ended || *find_next_line(text));
}

static nn_status collect_label_statistics(const nni_reader *reader, char decimal,
                                          nni_labelled_line *line, label_statistics *statistics)
{
    nn_status status = NN_OK;
    const char *text = reader->position, *previous = NULL;
    int follows_blank = 1;
    for (uint32_t i = 0; is_sample_line(reader, text, i) && status == NN_OK;
         i++, text = find_next_line(text)) {
        if (statistics->max_count > 1 && !text[strcspn(text, "\r\n")])
            break; /* the last line may be truncated */
        nni_split_labelled_line(text, decimal, line);
        if (is_labelled_line(line) && !nni_is_comment(text)) {
            if (!statistics->labelled_count++) {
                statistics->first_line = text;
                statistics->line_before_first = previous;
            }
            statistics->timestamp_count += line->timestamp.length > 0;
            statistics->block_count += (uint32_t)follows_blank;
            status = count_names(line, statistics);
        } else {
            statistics->unlabelled_count += 2 * line->number_count > line->count;
        }
        follows_blank = !line->count;
        previous = line->count ? text : previous;
    }
    return status;
}

static size_t count_separators(const char *line, char separator)
{
    size_t count = 0;
    for (; *line && *line != '\r' && *line != '\n'; line++)
        count += *line == separator;
    return count;
}

/* Whether the line above the first labelled one names its delimited cells. */
static int has_delimited_header(const label_statistics *statistics)
{
    const char *header = statistics->line_before_first;
    for (const char *separator = ",;\t|"; header && *separator; separator++) {
        const size_t count = count_separators(header, *separator);
        if (count && count == count_separators(statistics->first_line, *separator) &&
            !count_separators(header, ':') && !count_separators(header, '='))
            return 1;
    }
    return 0;
}

/* Commas between digits are decimal marks if no number has a point, and none is in a list: 1,2,3.
 */
static int has_decimal_commas(const char *text)
{
    int has_comma = 0;
    for (uint32_t i = 0; *text && i < 50; i++, text = find_next_line(text)) {
        nni_text_span timestamp;
        const char *position;
        (void)nni_scan_line_prefix(text, &timestamp, &position);
        for (; *(position += strcspn(position, ":=\r\n")) == ':' || *position == '=';) {
            position += 1 + strspn(position + 1, " +-");
            const char *mark = position + strspn(position, "0123456789");
            if (mark == position || (*mark != '.' && *mark != ',') || !nni_is_digit(mark[1]))
                continue;
            const char *next = mark + 1 + strspn(mark + 1, "0123456789");
            if (*mark == '.' || *next == '.' || (*next == ',' && nni_is_digit(next[1])))
                return 0;
            has_comma = 1;
        }
    }
    return has_comma;
}

/* Finds the column of each cell in the format's line. Returns how many have one. */
static uint32_t find_cell_columns(const nni_words *names, uint32_t name_count,
                                  nni_labelled_format *format)
{
    uint32_t known_count = 0;
    for (uint32_t i = 0; i < format->line.count; i++) {
        char name[MAX_NAME_LENGTH + 24];
        uint32_t *column = &format->columns[i];
        if (!nni_words_find(names, name, write_cell_name(&format->line, i, name), column) ||
            *column >= name_count)
            *column = NNI_NO_COLUMN;
        known_count += *column != NNI_NO_COLUMN;
    }
    return known_count;
}

/* The frequent names are columns, and so are those that recur beside them. */
static void choose_label_columns(nn_table *table, label_statistics *statistics)
{
    nni_reader *reader = table->reader;
    nni_labelled_format *format = reader->labelled;
    const uint32_t max_count = statistics->max_count;
    uint32_t frequent_count = 0, max_per_line = 0;
    for (uint32_t i = 0; i < statistics->names.count; i++) {
        statistics->is_column[i] =
            4 * statistics->counts[i] >= max_count && (statistics->counts[i] > 1 || max_count < 3);
        frequent_count += 4 * statistics->counts[i] >= 3 * max_count;
    }
    const char *text = reader->position;
    for (uint32_t i = 0; is_sample_line(reader, text, i); i++, text = find_next_line(text)) {
        nni_split_labelled_line(text, table->format.decimal, &format->line);
        if (!is_labelled_line(&format->line) ||
            find_cell_columns(&statistics->names, MAX_SAMPLE_NAMES, format) < format->line.count)
            continue;
        uint32_t count = 0;
        for (uint32_t k = 0; k < format->line.count; k++)
            count += 4 * statistics->counts[format->columns[k]] >= 3 * max_count;
        for (uint32_t k = 0; k < format->line.count && 2 * count > frequent_count; k++)
            statistics->is_column[format->columns[k]] |= statistics->counts[format->columns[k]] > 1;
        max_per_line = (uint32_t)nni_max(max_per_line, count);
        if (count && *find_next_line(text))
            nni_add_tail_sample(&reader->model.tail,
                                format->line.cells[format->line.count - 1].value);
    }
    format->required_count = frequent_count;
    format->spans_lines = max_per_line < frequent_count;
    format->ends_at_blank_line =
        statistics->block_count > 1 && 2 * statistics->block_count < 3 * max_count;
}

static nn_status create_label_columns(nn_table *table, const label_statistics *statistics)
{
    nni_reader *reader = table->reader;
    const uint32_t has_timestamps = 2 * statistics->timestamp_count > statistics->labelled_count;
    for (uint32_t i = 0; i < statistics->names.count; i++)
        reader->labelled->column_count += statistics->is_column[i];
    nn_status status = nni_table_set_width(table, reader->labelled->column_count + has_timestamps);
    for (uint32_t i = 0; i < statistics->names.count && status == NN_OK; i++) {
        const char *name = nni_words_at(&statistics->names, i);
        if (statistics->is_column[i])
            status = nni_table_add_name(table, name, strlen(name));
    }
    if (status == NN_OK && has_timestamps)
        status = nni_add_timestamp_column(table, (nni_text_span){"", 0});
    table->has_header = 1;
    nni_remark(table, NNI_ON_HEADER, "the labels of the values name the columns%s",
               reader->labelled->spans_lines ? "; a row spans several lines" : "");
    return status;
}

/* Splits the record into the format's line, and classifies it. */
static nni_line_kind classify_labelled_line(nn_table *table, const nni_record *record)
{
    const nni_reader *reader = table->reader;
    nni_labelled_format *format = reader->labelled;
    const nni_labelled_line *line = &format->line;
    nni_split_labelled_line(record->start, table->format.decimal, &format->line);
    if (!line->count)
        return NNI_LINE_BLANK;
    if (nni_is_comment(record->start))
        return NNI_LINE_COMMENT;
    const uint32_t known_count = find_cell_columns(&table->names, format->column_count, format);
    uint32_t labelled_count = 0;
    for (uint32_t i = 0; i < line->count; i++)
        labelled_count += line->cells[i].has_label && format->columns[i] != NNI_NO_COLUMN;
    if (!labelled_count || (2 * known_count <= line->count && known_count < format->required_count))
        return NNI_LINE_STATUS;
    const nni_labelled_cell *last = &line->cells[line->count - 1];
    if (nni_is_unterminated(reader, record) &&
        ((!format->spans_lines && known_count < format->required_count) || !last->value.length ||
         (!last->is_text && nni_is_truncated_cell(&reader->model.tail, last->value))))
        return NNI_LINE_TRUNCATED;
    return NNI_LINE_ROW;
}

/* A line starts the next row if it repeats a name, or if its cycle has started again. */
static int starts_next_row(const nni_labelled_format *format, uint32_t previous_column)
{
    uint32_t first_column = NNI_NO_COLUMN;
    for (uint32_t i = format->line.count; i--;) {
        if (format->columns[i] == NNI_NO_COLUMN)
            continue;
        if (format->is_filled[format->columns[i]])
            return 1;
        first_column = format->columns[i];
    }
    return !format->ends_at_blank_line && first_column < previous_column;
}

static nn_status start_labelled_row(nn_table *table)
{
    nni_labelled_format *format = table->reader->labelled;
    nni_cell *row;
    const nn_status status = nni_table_add_row(table, table->reader->line, &row);
    if (status != NN_OK)
        return status;
    memset(format->is_filled, 0, format->column_count);
    for (uint32_t i = 0; i < table->stride; i++)
        row[i].bits = NNI_EMPTY_CELL;
    return table->stride > format->column_count ? nni_store_timestamp(table, format->line.timestamp)
                                                : NN_OK;
}

static nn_status store_labelled_cells(nn_table *table, uint32_t *last_column)
{
    nni_labelled_format *format = table->reader->labelled;
    nn_status status = NN_OK;
    for (uint32_t i = 0; i < format->line.count && status == NN_OK; i++) {
        const nni_labelled_cell *cell = &format->line.cells[i];
        const uint32_t column = format->columns[i];
        if (column == NNI_NO_COLUMN) {
            if (!*table->remarks[NNI_ON_SIDE_METADATA])
                nni_remark(table, NNI_ON_SIDE_METADATA,
                           "values with a rare label are skipped, from line %" PRIu32 ": %.*s",
                           table->reader->line, (int)nni_min(cell->name.length, 60),
                           cell->name.text);
            continue;
        }
        nni_field field = nni_create_field(cell->value.text, cell->value.text + cell->value.length);
        if (field.length && !memchr(field.text, '[', field.length) &&
            strchr("])", field.text[field.length - 1]) && !memchr(field.text, '(', field.length))
            field.length--; /* the end of a list, as in "acc: [1, 2]" */
        if (!cell->is_text && nni_parse_number_field(&field, &table->format))
            field.type = NNI_FIELD_NUMBER;
        format->is_filled[column] = 1;
        *last_column = column;
        status = nni_store_field(table, &field, column, (nni_slot){.type = NNI_SLOT_SPARSE});
    }
    return status;
}

static nn_status read_labelled_row(nn_table *table, nn_error *error)
{
    nni_reader *reader = table->reader;
    const nni_labelled_format *format = reader->labelled;
    uint32_t last_column = 0;
    for (int has_row = 0; !has_row || format->spans_lines;) {
        nni_record record;
        nn_status status = nni_peek_record(table, &record, error);
        if (status != NN_OK || !record.count)
            return status;
        const nni_line_kind kind = classify_labelled_line(table, &record);
        if (kind == NNI_LINE_ROW && has_row && starts_next_row(format, last_column))
            return NN_OK;
        if (kind == NNI_LINE_ROW && !has_row)
            status = start_labelled_row(table);
        if (kind == NNI_LINE_ROW && status == NN_OK)
            status = store_labelled_cells(table, &last_column);
        else if (kind != NNI_LINE_ROW && (kind != NNI_LINE_BLANK || !format->spans_lines))
            status = nni_record_skipped_line(table, kind, record.start);
        has_row |= kind == NNI_LINE_ROW;
        nni_consume_record(reader, &record);
        if (status != NN_OK || (has_row && kind == NNI_LINE_BLANK && format->ends_at_blank_line))
            return nni_table_explain(table, error, status);
    }
    return NN_OK;
}

/* A quick test that spares ordinary tables the full one: does a name precede ':' or '=' often? */
static int may_have_labels(const nni_reader *reader)
{
    uint32_t line_count = 0, labelled_count = 0;
    for (const char *text = reader->position;
         *text && line_count < 200 && text - reader->position < 65536;
         text = find_next_line(text)) {
        const char *mark = text;
        int has_label = 0;
        while (!has_label && (*(mark += strcspn(mark, ":=\r\n")) == ':' || *mark == '=')) {
            const char *before = mark++;
            while (before > text && (nni_is_digit(before[-1]) || before[-1] == ' '))
                before--;
            has_label = before > text && !strchr(",;|\t:-/.T", before[-1]);
            has_label |= before > text && before[-1] == 'T' &&
                         (before - 1 == text || !nni_is_digit(before[-2]));
        }
        labelled_count += (uint32_t)has_label;
        line_count++;
    }
    return 8 * labelled_count >= line_count && labelled_count;
}

static nn_status adopt_labelled_format(nn_table *table, char decimal, label_statistics *statistics)
{
    nni_reader *reader = table->reader;
    table->format.decimal = decimal;
    table->format.allows_grouping = 1;
    if (decimal == ',' && !reader->source.decimal)
        nni_remark(table, NNI_ON_DECIMAL, "numbers have a decimal comma");
    /* Records only delimit the lines here, so no character may separate their fields. */
    reader->dialect = (nni_dialect){.separator = '\x7F'};
    reader->read_row = read_labelled_row;
    choose_label_columns(table, statistics);
    return create_label_columns(table, statistics);
}

nn_status nni_detect_labelled_format(nn_table *table)
{
    nni_reader *reader = table->reader;
    if (!may_have_labels(reader))
        return NN_OK;
    reader->labelled = calloc(1, sizeof *reader->labelled);
    label_statistics *statistics = calloc(1, sizeof *statistics);
    if (!reader->labelled || !statistics) {
        free(statistics);
        return NN_ERROR_MEMORY;
    }
    char decimal = table->format.decimal;
    if (!decimal)
        decimal = has_decimal_commas(reader->position) ? ',' : '.';
    nn_status status =
        collect_label_statistics(reader, decimal, &reader->labelled->line, statistics);
    const int is_labelled = statistics->max_count > statistics->unlabelled_count &&
                            statistics->names.count < MAX_SAMPLE_NAMES &&
                            (statistics->max_count > 1 || !statistics->line_before_first) &&
                            !has_delimited_header(statistics);
    if (status == NN_OK && is_labelled)
        status = adopt_labelled_format(table, decimal, statistics);
    nni_words_free(&statistics->names);
    free(statistics);
    return status;
}

#endif
