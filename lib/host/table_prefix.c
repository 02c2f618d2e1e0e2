/* The timestamp that a serial monitor or terminal puts before each line. It becomes the last
 * column, so that the others have the same numbers with and without it. */
#include "table_reader.h"

#if __STDC_HOSTED__
#include <inttypes.h>

enum { MAX_PREFIX_LENGTH = 64 };

static const char *skip_prefix_blanks(const char *text)
{
    return text + strspn(text, " ");
}

/* Returns the text after an arrow or a similar mark, or NULL. Only an arrow marks a bare number. */
static const char *skip_prefix_mark(const char *text, int follows_time)
{
    const char *mark = skip_prefix_blanks(text);
    const size_t length = strspn(mark, "-=>:|");
    if (!length || length > 3 || !strchr(" \t\r\n", mark[length]))
        return NULL;
    const int is_arrow = mark[length - 1] == '>';
    if (*mark == '|' && mark[1 + strcspn(mark + 1, "|\r\n")] == '|')
        return NULL; /* the separator */
    return is_arrow || (follows_time && length == 1) ? skip_prefix_blanks(mark + length) : NULL;
}

nni_prefix_kind nni_scan_line_prefix(const char *line, nni_text_span *timestamp,
                                     const char **payload)
{
    *timestamp = (nni_text_span){line, 0};
    *payload = line;
    const int has_bracket = *line == '[';
    const char *const start = skip_prefix_blanks(line + has_bracket), *limit = start;
    while (limit - start < MAX_PREFIX_LENGTH && *limit && *limit != '\r' && *limit != '\n')
        limit++;
    nni_field field = {0};
    const char *end = nni_scan_timestamp(start, limit, 0, &field);
    const int is_time = end != NULL;
    if (!is_time)
        end = nni_find_number_end(start, limit, 0);
    if (end == start)
        return NNI_PREFIX_NONE;
    const char *rest = end;
    if (has_bracket) {
        rest += is_time && *rest == ',' ? 1 + strspn(rest + 1, "0123456789") : 0;
        rest = skip_prefix_blanks(rest);
        if (*rest++ != ']' || (!is_time && *rest != ' '))
            return NNI_PREFIX_NONE;
        rest += *rest == ',' || *rest == ';' || *rest == '\t';
    }
    const char *after_mark = skip_prefix_mark(rest, is_time || has_bracket);
    const int has_tab = !has_bracket && !after_mark && *rest == '\t';
    rest += has_tab;
    if (!has_bracket && !after_mark &&
        (!(field.flags & NNI_FIELD_TIME_OF_DAY) || (!has_tab && *rest != ' ') ||
         strchr(",;|\t\r\n", *skip_prefix_blanks(rest))))
        return NNI_PREFIX_NONE;
    *timestamp = (nni_text_span){start, (size_t)(end - start)};
    *payload = after_mark ? after_mark : skip_prefix_blanks(rest);
    return has_bracket || after_mark ? NNI_PREFIX_MARKED : NNI_PREFIX_PLAIN;
}

nn_status nni_add_timestamp_column(nn_table *table, nni_text_span name)
{
    uint32_t index;
    if (!name.length)
        name = nni_words_find(&table->names, "timestamp", 9, &index)
                   ? (nni_text_span){"monitor timestamp", 17}
                   : (nni_text_span){"timestamp", 9};
    const nn_status status = nni_table_add_name(table, name.text, name.length);
    if (status == NN_OK)
        nni_remark(table, NNI_ON_TIMESTAMP_PREFIX,
                   "the timestamp before each line is read as column %" PRIu32 ", \"%.60s\"",
                   table->stride, nni_table_name(table, table->stride - 1));
    return status;
}

nn_status nni_store_timestamp(nn_table *table, nni_text_span timestamp)
{
    const uint32_t index = table->stride - 1;
    nni_column *column = &table->columns[index];
    nni_field field = nni_create_field(timestamp.text, timestamp.text + timestamp.length);
    nni_classify_field(&field, &(nni_cell_format){.decimal = '.'}, column->date_order);
    column->holds_dates |= field.type == NNI_FIELD_DATE;
    return nni_store_field(table, &field, index, (nni_slot){.type = NNI_SLOT_NUMBER});
}

#endif
