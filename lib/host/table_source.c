/* The reader's buffer, its position in the text, and the lines that it skips. */
#include "table_reader.h"

#if __STDC_HOSTED__
#include <errno.h>
#include <stdlib.h>

static nn_status read_source_bytes(nni_reader *reader, char *destination, size_t capacity,
                                   size_t *bytes)
{
    nn_source *source = &reader->source;
    if (source->read) {
        const nn_status status = source->read(source->user, destination, capacity, bytes);
        return status == NN_OK && *bytes > capacity ? NN_ERROR_CALLBACK : status;
    }
    if (reader->file) {
        *bytes = fread(destination, 1, capacity, reader->file);
        return ferror(reader->file) ? NN_ERROR_IO : NN_OK;
    }
    *bytes = nni_min(capacity, source->bytes);
    memcpy(destination, source->data, *bytes);
    source->data = (const char *)source->data + *bytes;
    source->bytes -= *bytes;
    return NN_OK;
}

/* Names what the file is when that is not text of single bytes or UTF-8. */
static nn_status refuse_binary(const nn_table *table, int at_start, nn_error *error)
{
    const nni_reader *reader = table->reader;
    const char *text = reader->position, *cause = NULL;
    const size_t bytes = (size_t)(reader->end - text), length = strlen(text);
    if (at_start && (!strncmp(text, "\xFF\xFE", 2) || !strncmp(text, "\xFE\xFF", 2) ||
                     (length < 2 && bytes > 3 && !text[length + 2] && text[length + 1])))
        cause = "the text is UTF-16; save it as UTF-8, or pass --encoding UTF-16";
    else if (at_start && (!strncmp(text, "PK\3\4", 4) || !strncmp(text, "\xD0\xCF\x11\xE0", 4)))
        cause = "this is a workbook or a zip archive; save the sheet as CSV";
    else if (at_start && !strncmp(text, "\x1F\x8B", 2))
        cause = "this is compressed with gzip; unpack it first";
    if (cause)
        return nni_table_fail(table, error, NN_ERROR_PARSE, 0, NNI_NO_COLUMN, "%s", cause);
    if (length == bytes)
        return NN_OK;
    uint32_t line = reader->line;
    for (; *text; text++)
        line += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return nni_table_fail(table, error, NN_ERROR_PARSE, line, NNI_NO_COLUMN,
                          "a zero byte: the file is damaged, or is not text");
}

nn_status nni_reader_fill(nn_table *table, nn_error *error)
{
    enum { FIRST_CAPACITY = 1 << 18 };
    nni_reader *reader = table->reader;
    const int at_start = !reader->buffer;
    size_t used = at_start ? 0 : (size_t)(reader->end - reader->position);
    if (at_start || used == reader->capacity) {
        if (used >= NN_MAX_ROW_BYTES)
            return nni_table_fail(table, error, NN_ERROR_LIMIT, reader->line, NNI_NO_COLUMN,
                                  "the row is past the limit of %u bytes, or a quote is not closed",
                                  NN_MAX_ROW_BYTES);
        const size_t capacity = at_start ? FIRST_CAPACITY : 2 * used;
        char *larger = realloc(reader->buffer, capacity + NNI_TEXT_PADDING);
        if (!larger)
            return nni_table_explain(table, error, NN_ERROR_MEMORY);
        reader->buffer = larger;
        reader->capacity = capacity;
    } else if (used) {
        memmove(reader->buffer, reader->position, used);
    }
    nn_status status = NN_OK;
    while (used < reader->capacity && !reader->has_ended && status == NN_OK) {
        size_t bytes = 0;
        status = read_source_bytes(reader, reader->buffer + used, reader->capacity - used, &bytes);
        used += status == NN_OK ? bytes : 0;
        reader->has_ended = !bytes;
    }
    memset(reader->buffer + used, 0, NNI_TEXT_PADDING);
    reader->position = reader->buffer;
    reader->end = reader->buffer + used;
    if (status != NN_OK && reader->file)
        return nni_table_fail(table, error, status, 0, NNI_NO_COLUMN, "%s", strerror(errno));
    return status == NN_OK ? refuse_binary(table, at_start, error)
                           : nni_table_explain(table, error, status);
}

nn_status nni_peek_record(nn_table *table, nni_record *record, nn_error *error)
{
    enum { LOOKAHEAD_BYTES = 1 << 15 }; /* to see whether a footer starts here */
    nni_reader *reader = table->reader;
    while ((!reader->has_ended && reader->end - reader->position < LOOKAHEAD_BYTES) ||
           !nni_split_record(reader, reader->position, record)) {
        *record = (nni_record){0};
        if (reader->has_ended)
            return NN_OK;
        const nn_status status = nni_reader_fill(table, error);
        if (status != NN_OK)
            return status;
    }
    if (record->has_open_quote && !(record->lines == 1 && nni_is_unterminated(reader, record)))
        return nni_table_fail(table, error, NN_ERROR_PARSE, reader->line, record->count - 1,
                              "the quote is not closed");
    return NN_OK;
}

void nni_consume_record(nni_reader *reader, const nni_record *record)
{
    reader->position = record->next;
    reader->line += reader->line < UINT32_MAX - record->lines ? record->lines : 0;
}

int nni_get_excerpt_length(const char *text)
{
    int length = 0;
    while (length < 60 && text[length] && text[length] != '\n' && text[length] != '\r')
        length++;
    return length;
}

nn_status nni_record_skipped_line(nn_table *table, nni_line_kind kind, const char *text)
{
    nni_reader *reader = table->reader;
    if (kind == NNI_LINE_BLANK && reader->end - text < 64 && !text[strspn(text, " \t\r\n\x1A")])
        return NN_OK; /* at the very end */
    nni_skipped_lines *skipped =
        &reader->skipped[kind == NNI_LINE_SEPARATORS ? NNI_LINE_BLANK : kind];
    if (!skipped->count++) {
        skipped->first_line = reader->line;
        (void)snprintf(skipped->excerpt, sizeof skipped->excerpt, "%.*s",
                       nni_get_excerpt_length(text), text);
    }
    if (kind == NNI_LINE_STATUS || kind == NNI_LINE_HEADER)
        reader->last_status_line = reader->line;
    if (kind == NNI_LINE_COMMENT || kind == NNI_LINE_FOOTER)
        return NN_OK;
    return nni_table_add_boundary(table, kind == NNI_LINE_BLANK        ? NNI_BOUNDARY_BLANK
                                         : kind == NNI_LINE_SEPARATORS ? NNI_BOUNDARY_SEPARATORS
                                         : kind == NNI_LINE_HEADER     ? NNI_BOUNDARY_HEADER
                                                                       : NNI_BOUNDARY_STATUS);
}

#endif
