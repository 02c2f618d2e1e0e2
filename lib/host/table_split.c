/* Splits text into records of fields. */
#include "table_reader.h"

#if __STDC_HOSTED__

static inline int ends_line(char c)
{
    return c == '\n' || c == '\r' || !c;
}

static inline int is_padding(char c, char separator)
{
    return c == ' ' || (c == '\t' && separator != '\t');
}

static inline int ends_field(char c, char separator)
{
    return c == separator || ends_line(c) || (c == '\t' && separator == ' ');
}

static inline const char *skip_padding(const char *position, char separator)
{
    while (is_padding(*position, separator))
        position++;
    return position;
}

/* Returns NULL when more follows the closing quote: the quotes are then part of the text. */
static const char *scan_quoted_field(const char *start, char separator, nni_field *field,
                                     nni_record *record)
{
    const char *position = start + 1;
    uint32_t breaks = 0;
    for (; *position && (*position != '"' || position[1] == '"');
         position += 1 + (*position == '"'))
        breaks += *position == '\n' || (*position == '\r' && position[1] != '\n');
    const char *after = position + (*position != 0);
    if (separator != ' ')
        after = skip_padding(after, separator);
    if (!ends_field(*after, separator))
        return NULL;
    *field = nni_create_field(start + 1, position);
    field->flags = NNI_FIELD_QUOTED;
    record->lines += breaks;
    record->has_open_quote = !*position;
    return after;
}

static const char *scan_any_field(const char *start, const nni_dialect *dialect, nni_field *field,
                                  nni_record *record)
{
    const char *end =
        *start == '"' ? scan_quoted_field(start, dialect->separator, field, record) : NULL;
    if (!end) {
        for (end = start; !ends_field(*end, dialect->separator);)
            end++;
        *field = nni_create_field(start, end);
    }
    return end;
}

static inline void set_number_field(nni_field *field, const char *start, const char *end)
{
    field->text = start;
    field->length = (uint32_t)(end - start);
    field->type = NNI_FIELD_NUMBER;
    field->flags = 0;
}

/* Adds the commonest fields of all: short numbers, each with the separator straight after it. */
static inline const char *scan_short_numbers(const char *position, char separator, char decimal,
                                             nni_field *fields, nni_record *record)
{
    size_t count = record->count;
    for (; count < NN_MAX_COLUMNS; count++) {
        const char *end = nni_scan_short_number(position, decimal, &fields[count].value);
        if (!end || *end != separator)
            break;
        set_number_field(&fields[count], position, end);
        position = end + 1;
    }
    if (count > record->count) {
        record->numbers += (uint32_t)count - record->count;
        record->count = record->extent = (uint32_t)count;
    }
    return position;
}

/* Adds the field that starts at `position` to the record, and returns its end. */
static inline const char *scan_next_field(const nni_dialect *dialect, char decimal,
                                          const char *position, nni_field *field,
                                          nni_record *record)
{
    const char *end = nni_scan_number(position, decimal, 1, &field->value);
    if (end && ends_field(*end, dialect->separator) && nni_is_finite(field->value)) {
        set_number_field(field, position, end);
        field->flags = end - position > 7 ? NNI_FIELD_LONG : 0;
        record->numbers++;
    } else {
        end = scan_any_field(position, dialect, field, record);
    }
    record->count++;
    record->extent = field->length ? record->count : record->extent;
    return end;
}

int nni_split_record(nni_reader *reader, const char *start, nni_record *record)
{
    enum { SHORT_NUMBER = 9 };
    const char separator = reader->dialect.separator;
    char decimal = reader->dialect.fast_decimal;
    if (!decimal || decimal == separator)
        decimal = '0'; /* never met, since digits are taken first */
    *record = (nni_record){.start = start, .payload = start, .lines = 1};
    if (reader->dialect.has_timestamp_prefix)
        (void)nni_scan_line_prefix(start, &record->timestamp, &record->payload);
    const char *position = record->payload;
    for (int after_long = 0;; position++) {
        if (!after_long)
            position = scan_short_numbers(position, separator, decimal, reader->fields, record);
        position = skip_padding(position, separator);
        if (separator == ' ' && record->count && ends_line(*position))
            break;
        nni_field *field = &reader->fields[nni_min(record->count, NN_MAX_COLUMNS)];
        position = scan_next_field(&reader->dialect, decimal, position, field, record);
        after_long = field->length > SHORT_NUMBER;
        if (*position != separator && ends_line(*position))
            break;
    }
    record->next = nni_skip_line_break(position);
    return record->start < reader->end && (record->next < reader->end || reader->has_ended);
}

int nni_split_and_classify(nni_reader *reader, const char *start, nni_record *record)
{
    if (!nni_split_record(reader, start, record))
        return 0;
    for (uint32_t i = 0;
         record->numbers < record->count && i < record->extent && i < NN_MAX_COLUMNS; i++)
        nni_classify_field(&reader->fields[i], reader->format, 0);
    return 1;
}

nni_sample_cursor nni_start_sample(const nni_reader *reader)
{
    return (nni_sample_cursor){.record.next = reader->position, .line = reader->line};
}

int nni_advance_sample(nni_reader *reader, nni_sample_cursor *cursor)
{
    enum { MAX_SAMPLE_WEIGHT = 1000, NUMERIC_LINE_WEIGHT = 5 };
    nni_record *record = &cursor->record;
    if (cursor->weight >= MAX_SAMPLE_WEIGHT)
        return 0;
    do {
        cursor->line += record->lines;
        if (!nni_split_and_classify(reader, record->next, record))
            return 0;
    } while (!record->extent);
    const char *first = record->start + strspn(record->start, " \t,;|\"[+-.");
    cursor->weight += nni_is_digit(*first) ? NUMERIC_LINE_WEIGHT : 1;
    cursor->count++;
    return 1;
}

nn_status nni_unquote_field(nni_reader *reader, nni_field *field)
{
    if (!(field->flags & NNI_FIELD_QUOTED) || !memchr(field->text, '"', field->length))
        return NN_OK;
    char *plain = nni_grow(reader->unquoted, &reader->unquoted_capacity, field->length, 1);
    if (!plain)
        return NN_ERROR_MEMORY;
    reader->unquoted = plain;
    uint32_t length = 0;
    for (uint32_t i = 0; i < field->length; i += 1u + (field->text[i] == '"'))
        plain[length++] = field->text[i];
    field->text = plain;
    field->length = length;
    field->flags = 0;
    return NN_OK;
}

#endif
