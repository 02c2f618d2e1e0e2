/* Reads rows into a table, all at once or batch by batch. */
#include "table_reader.h"

#if __STDC_HOSTED__
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

enum { BATCH_CELLS = 1 << 16, BATCH_ROWS = 2048, MIN_SAMPLE_LINES = 16 };

void nni_reader_destroy(nni_reader *reader)
{
    if (!reader)
        return;
    if (reader->file && reader->file != stdin)
        (void)fclose(reader->file);
    nni_labelled_format_destroy(reader->labelled);
    nni_words_free(&reader->header_text);
    nni_words_free(&reader->preamble_keys);
    free(reader->buffer);
    free(reader->fields);
    free(reader->unquoted);
    free(reader->model.slots);
    free(reader);
}

/* In a column of quoted texts, as R writes it, the quotes tell the category "NA" from a gap. */
static nn_status store_text_field(nn_table *table, nni_field *field, uint32_t column, nni_slot slot,
                                  nni_cell *cell)
{
    const int is_quoted = field->flags & NNI_FIELD_QUOTED;
    if ((is_quoted || slot.has_quotes) &&
        nni_find_marker(nni_get_field_span(field), NULL) > NNI_MARKER_NUMERIC) {
        if (!is_quoted && !table->columns[column].has_model_categories)
            return NN_OK;
        table->columns[column].has_quoted_markers = 1;
    }
    const nn_status status = nni_unquote_field(table->reader, field);
    return status == NN_OK ? nni_table_add_word(table, field->text, field->length, cell) : status;
}

nn_status nni_store_field(nn_table *table, nni_field *field, uint32_t column, nni_slot slot)
{
    const nni_column *stored = &table->columns[column];
    const size_t row = table->rows - 1;
    nni_cell *cell = &table->cells[row * table->stride + column];
    cell->bits = NNI_EMPTY_CELL;
    if (field->type == NNI_FIELD_BLANK || slot.type == NNI_SLOT_METADATA)
        return NN_OK;
    if (slot.type == NNI_SLOT_TEXT || stored->has_model_categories)
        return store_text_field(table, field, column, slot, cell);
    if (field->type == NNI_FIELD_MISSING && nni_is_value_slot(slot)) {
        nni_table_record_marker(table, nni_get_field_span(field));
        return NN_OK;
    }
    const uint16_t expected_type = stored->holds_dates ? NNI_FIELD_DATE : NNI_FIELD_NUMBER;
    if (field->type == expected_type && !(field->flags & NNI_FIELD_AMBIGUOUS))
        return nni_table_store_value(table, row, column, field);
    return store_text_field(table, field, column, slot, cell);
}

static nn_status store_fields(nn_table *table, const nni_record *record, nni_cell *row)
{
    nni_field *fields = table->reader->fields;
    const nni_slot *slots = table->reader->model.slots;
    const uint32_t slot_count = table->reader->model.slot_count;
    const uint32_t count = (uint32_t)nni_min(record->count, slot_count);
    for (uint32_t i = 0; i < count; i++) {
        const uint16_t flags = fields[i].flags;
        if (fields[i].type == NNI_FIELD_NUMBER && slots[i].type == NNI_SLOT_NUMBER &&
            (!flags ||
             (flags == NNI_FIELD_LONG && table->columns[i].precision == NNI_PRECISION_DROPPED))) {
            row[i].value = fields[i].value;
            continue;
        }
        const nn_status status = nni_store_field(table, &fields[i], i, slots[i]);
        if (status != NN_OK)
            return status;
    }
    for (uint32_t i = count; i < slot_count; i++)
        row[i].bits = NNI_EMPTY_CELL;
    return NN_OK;
}

static nn_status store_record(nn_table *table, const nni_record *record)
{
    nni_reader *reader = table->reader;
    if (record->lines > 1 && !*table->remarks[NNI_ON_LINE_BREAKS])
        nni_remark(table, NNI_ON_LINE_BREAKS,
                   "quotes hold line breaks: lines %" PRIu32 " to %" PRIu32 " are one row",
                   reader->line, reader->line + record->lines - 1);
    nni_cell *row;
    nn_status status = nni_table_add_row(table, reader->line, &row);
    if (status == NN_OK)
        status = store_fields(table, record, row);
    if (status == NN_OK && reader->dialect.has_timestamp_prefix)
        status = nni_store_timestamp(table, record->timestamp);
    return status;
}

static nn_status fail_on_line(const nn_table *table, const nni_record *record, nni_line_kind kind,
                              nn_error *error)
{
    const nni_reader *reader = table->reader;
    const int excerpt_length = nni_get_excerpt_length(record->start);
    if (kind == NNI_LINE_OTHER_HEADER)
        return nni_table_fail(table, error, NN_ERROR_PARSE, reader->line, NNI_NO_COLUMN,
                              "this header differs from the one on line %" PRIu32
                              "; save each table in its own file: %.*s",
                              table->header_line, excerpt_length, record->start);
    const uint32_t width = reader->model.min_fields;
    const uint32_t cells = record->count < width ? record->count : record->extent;
    return nni_table_fail(
        table, error, NN_ERROR_PARSE, reader->line, (uint32_t)nni_min(cells, width),
        "the row has %" PRIu32 " cell%s, and the table %" PRIu32 " column%s: %.*s", cells,
        nni_plural(cells), width, nni_plural(width), excerpt_length, record->start);
}

static nn_status read_delimited_row(nn_table *table, nn_error *error)
{
    nni_reader *reader = table->reader;
    for (;;) {
        nni_record record;
        nn_status status = nni_peek_record(table, &record, error);
        if (status != NN_OK || !record.count)
            return status;
        const nni_line_kind kind = nni_classify_line(table, &record);
        if (kind > NNI_LINE_ROW)
            return fail_on_line(table, &record, kind, error);
        status = kind == NNI_LINE_ROW ? store_record(table, &record)
                                      : nni_record_skipped_line(table, kind, record.start);
        nni_consume_record(reader, &record);
        if (kind == NNI_LINE_FOOTER)
            reader->position = reader->end;
        if (status != NN_OK)
            return nni_table_explain(table, error, status);
        if (kind == NNI_LINE_ROW)
            return NN_OK;
    }
}

static void remark_on_skipped_lines(nn_table *table)
{
    static const struct {
        nni_line_kind kind;
        nni_topic topic;
        const char *noun;
    } topics[] = {{NNI_LINE_BLANK, NNI_ON_BLANKS, "empty row"},
                  {NNI_LINE_COMMENT, NNI_ON_COMMENTS, "comment"},
                  {NNI_LINE_HEADER, NNI_ON_REPEATS, "repeated header"},
                  {NNI_LINE_STATUS, NNI_ON_STATUS_LINES, "status line"},
                  {NNI_LINE_TRUNCATED, NNI_ON_TRUNCATED_LINES, "truncated line"}};
    for (size_t i = 0; i < NNI_COUNT(topics); i++) {
        const nni_skipped_lines *skipped = &table->reader->skipped[topics[i].kind];
        const int shows_text = topics[i].kind >= NNI_LINE_STATUS;
        if (skipped->count)
            nni_remark(table, topics[i].topic,
                       "%" PRIu32 " %s%s skipped, from line %" PRIu32 "%s%s", skipped->count,
                       topics[i].noun, nni_plural(skipped->count), skipped->first_line,
                       shows_text ? ": " : "", shows_text ? skipped->excerpt : "");
    }
    const nni_skipped_lines *footer = &table->reader->skipped[NNI_LINE_FOOTER];
    if (footer->count)
        nni_remark(table, NNI_ON_FOOTER, "a footer is skipped, from line %" PRIu32 ": %s",
                   footer->first_line, footer->excerpt);
}

static int is_batch_full(const nn_table *table)
{
    return table->streams &&
           (table->rows >= BATCH_ROWS || table->rows * table->stride >= BATCH_CELLS ||
            table->words.text_bytes >= NN_MAX_ROW_BYTES);
}

/* Replaces the rows. The reader is closed at the end of the text and after an error. */
static nn_status read_batch(nn_table *table, nn_error *error)
{
    nni_reader *reader = table->reader;
    const int lazy = table->streams || reader->source.flags & NN_SOURCE_LAZY;
    nn_status status = NN_OK;
    int has_more = 1;
    nni_table_clear_rows(table);
    while (status == NN_OK && has_more && !is_batch_full(table)) {
        const size_t row_count = table->rows;
        status = reader->read_row(table, error);
        has_more = table->rows > row_count;
    }
    remark_on_skipped_lines(table);
    if (status == NN_OK)
        status = nni_table_survey(table, lazy, error);
    if (table->format.decimal)
        reader->dialect.fast_decimal = table->format.decimal;
    if (status != NN_OK || !has_more) {
        nni_reader_destroy(reader);
        table->reader = NULL;
    }
    if (status != NN_OK)
        table->rows = 0;
    return status;
}

static int has_enough_sample_lines(const nni_reader *reader)
{
    int line_count = 0;
    for (const char *position = reader->position; *position && line_count < MIN_SAMPLE_LINES;
         position += strspn(position, "\r\n")) {
        position += strcspn(position, "\r\n");
        line_count++;
    }
    return line_count == MIN_SAMPLE_LINES || reader->has_ended ||
           reader->capacity >= NN_MAX_ROW_BYTES;
}

static nn_status fill_sample(nn_table *table, nn_error *error)
{
    nn_status status;
    do
        status = nni_reader_fill(table, error);
    while (status == NN_OK && !has_enough_sample_lines(table->reader));
    return status;
}

static nn_status open_text_source(nn_table *table, const nn_source *source, nn_error *error)
{
    nni_reader *reader = table->reader = calloc(1, sizeof *reader);
    if (reader)
        reader->fields = malloc((NN_MAX_COLUMNS + 1) * sizeof *reader->fields);
    if (!reader || !reader->fields)
        return nni_table_explain(table, error, NN_ERROR_MEMORY);
    reader->source = *source;
    reader->format = &table->format;
    reader->has_model = source->model != NULL;
    reader->line = 1;
    if (!source->read && !source->data) {
        reader->file = strcmp(source->path, "-") ? fopen(source->path, "rb") : stdin;
        if (!reader->file)
            return nni_table_fail(table, error, NN_ERROR_IO, 0, NNI_NO_COLUMN, "%s",
                                  strerror(errno));
    }
    const nn_status status = fill_sample(table, error);
    if (status == NN_OK && !strncmp(reader->position, "\xEF\xBB\xBF", 3))
        reader->position += 3;
    return status;
}

/* Consumes Excel's first line "sep=;", and returns the separator that it names, or 0. */
static char read_declared_separator(nni_reader *reader)
{
    const char *line = reader->position;
    if (strncmp(line, "sep=", 4) != 0 || !line[4] || !strchr(",;\t| ", line[4]) ||
        (line[5] != '\r' && line[5] != '\n'))
        return 0;
    reader->position += 6 + (line[5] == '\r' && line[6] == '\n');
    reader->line++;
    return line[4];
}

static nn_status skip_to_header_line(nn_table *table, nn_error *error)
{
    nni_reader *reader = table->reader;
    const uint32_t header_line = reader->source.header_line;
    while (reader->line < header_line && *reader->position) {
        const char *end = reader->position + strcspn(reader->position, "\r\n");
        if (!reader->has_ended && reader->end - end < 4) {
            const nn_status status = nni_reader_fill(table, error);
            if (status != NN_OK)
                return status;
            continue;
        }
        reader->position = nni_skip_line_break(end);
        reader->line++;
    }
    const nn_status status = header_line > 1 ? fill_sample(table, error) : NN_OK;
    if (status != NN_OK)
        return status;
    if (reader->line != header_line ||
        strchr("\r\n", reader->position[strspn(reader->position, " \t,;|")]))
        return nni_table_fail(table, error, NN_ERROR_DATA, 0, NNI_NO_COLUMN,
                              "the header line, %" PRIu32 ", holds no column names", header_line);
    return NN_OK;
}

static nn_status detect_format(nn_table *table, nn_error *error)
{
    nni_reader *reader = table->reader;
    const nn_source *source = &reader->source;
    const char declared = read_declared_separator(reader);
    const char separator = (char)(source->separator ? (char)source->separator : declared);
    const int is_delimited = separator || source->header_line || source->flags & NN_SOURCE_HEADER;
    nn_status status = source->header_line ? skip_to_header_line(table, error) : NN_OK;
    if (!is_delimited && !(source->flags & NN_SOURCE_NO_HEADER))
        status = nni_detect_fann_format(table, error);
    if (status == NN_OK && !is_delimited && !reader->read_row)
        status = nni_table_explain(table, error, nni_detect_labelled_format(table));
    if (status != NN_OK || reader->read_row)
        return status;
    reader->read_row = read_delimited_row;
    return nni_detect_layout(table, nni_detect_dialect(table, separator), error);
}

/* A column that the model holds as categories is text, whatever the sample suggested. */
static void set_model_category_slots(nn_table *table)
{
    nni_row_model *model = &table->reader->model;
    for (uint32_t i = 0; i < model->slot_count; i++) {
        if (!table->columns[i].has_model_categories || model->slots[i].type == NNI_SLOT_TEXT)
            continue;
        model->value_slots -= (uint32_t)nni_is_value_slot(model->slots[i]);
        model->text_slots++;
        model->slots[i].type = NNI_SLOT_TEXT;
        table->columns[i].holds_dates = 0;
    }
}

static nn_status start_reading(nn_table *table, const nn_source *source, nn_error *error)
{
    nn_status status = nni_table_explain(table, error, nni_table_set_format(table, source));
    if (status == NN_OK)
        status = open_text_source(table, source, error);
    if (status == NN_OK)
        status = detect_format(table, error);
    if (status == NN_OK)
        status = nni_table_explain(table, error, nni_table_apply_model(table, source->model));
    if (status != NN_OK)
        return status;
    set_model_category_slots(table);
    status = read_batch(table, error);
    if (status == NN_OK && !table->rows)
        return nni_table_fail(table, error, NN_ERROR_DATA, 0, NNI_NO_COLUMN,
                              "there are no rows of data");
    return status;
}

static int is_valid_source(const nn_source *source)
{
    const uint32_t both = NN_SOURCE_HEADER | NN_SOURCE_NO_HEADER;
    return (source->path || source->data || source->read) && source->flags < 2 * NN_SOURCE_LAZY &&
           (source->flags & both) != both &&
           !(source->header_line && source->flags & NN_SOURCE_NO_HEADER) &&
           source->separator < 128 &&
           (!source->separator || !strchr("\r\n\"0123456789+-.eE", (int)source->separator));
}

static nn_status create_text_table(nn_table **table, const nn_source *caller_source, int streams,
                                   nn_error *error)
{
    nn_source source;
    nn_status status = nni_read_struct(&source, sizeof source, caller_source);
    if (status != NN_OK || !table || !is_valid_source(&source))
        return nni_fail_on_file(error, status != NN_OK ? status : NN_ERROR_ARGUMENT, "table");
    const char *name = !source.path               ? "table"
                       : strcmp(source.path, "-") ? source.path
                                                  : "standard input";
    nn_table *created = nni_table_new(name);
    if (!created)
        return nni_fail_on_file(error, NN_ERROR_MEMORY, "table");
    created->streams = streams;
    status = start_reading(created, &source, error);
    if (status == NN_OK)
        *table = created;
    else
        nn_table_destroy(created);
    return status;
}

nn_status nn_table_read(nn_table **table, const nn_source *source, nn_error *error)
{
    return create_text_table(table, source, 0, error);
}

nn_status nn_table_load(nn_table **table, const char *path, nn_error *error)
{
    const nn_source source = {.size = sizeof source, .path = path};
    return create_text_table(table, &source, 0, error);
}

nn_status nn_table_open(nn_table **table, const nn_source *source, nn_error *error)
{
    return create_text_table(table, source, 1, error);
}

nn_status nn_table_next(nn_table *table, nn_error *error)
{
    if (!table)
        return nni_fail_on_file(error, NN_ERROR_ARGUMENT, "table");
    table->rows = 0;
    return table->reader ? read_batch(table, error) : NN_OK;
}

#endif
