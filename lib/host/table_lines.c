/* Classifies a line against the model of the data rows. */
#include "table_reader.h"

#if __STDC_HOSTED__
#include <inttypes.h>

enum { MAX_FOOTER_LINES = 40 };

static void add_to_fit(const nni_field *field, nni_slot slot, nni_record_fit *fit)
{
    const int has_unexpected_label = field->flags & NNI_FIELD_LABELLED && !slot.has_label;
    const int is_unexpected_date =
        field->type == NNI_FIELD_DATE && slot.type == NNI_SLOT_NUMBER && field->length >= 7;
    if (field->type == NNI_FIELD_MISSING)
        fit->markers++;
    else if (nni_field_is_value(field) && !has_unexpected_label && !is_unexpected_date)
        fit->values++;
    else if (nni_starts_like_number(nni_get_field_span(field)) && !is_unexpected_date &&
             !memchr(field->text, ' ', field->length))
        fit->malformed++;
    else
        fit->texts++;
}

/* A horizontal rule, as under the header of a text or Markdown table. */
static int is_rule_line(const nni_record *record)
{
    const char *text = record->payload;
    const size_t length = strspn(text, "-=_+|: \t");
    if (length < 3 || !strchr("\r\n", text[length]))
        return 0;
    text += strspn(text, "+|: \t");
    return strspn(text, "-=_") >= 3;
}

nni_record_fit nni_fit_record(nni_reader *reader, const nni_record *record,
                              const nni_column *columns)
{
    const nni_row_model *model = &reader->model;
    nni_record_fit fit = {0};
    for (uint32_t i = 0; i < record->extent && i < NN_MAX_COLUMNS; i++) {
        nni_field *field = &reader->fields[i];
        const int is_inside = i < model->slot_count;
        if (field->type == NNI_FIELD_NUMBER && is_inside &&
            model->slots[i].type == NNI_SLOT_NUMBER) {
            fit.values++;
            continue;
        }
        const nni_slot slot = is_inside ? model->slots[i] : (nni_slot){.type = NNI_SLOT_NUMBER};
        if (field->type == NNI_FIELD_BLANK || slot.type == NNI_SLOT_METADATA)
            continue;
        if (slot.type == NNI_SLOT_TEXT) {
            fit.labels++;
            continue;
        }
        if (field->type == NNI_FIELD_TEXT)
            nni_classify_field(field, reader->format,
                               is_inside && columns ? columns[i].date_order : 0);
        if (slot.type == NNI_SLOT_SPARSE && field->type <= NNI_FIELD_TEXT)
            fit.extras++;
        else
            add_to_fit(field, slot, &fit);
    }
    if (fit.markers && !fit.values && model->slot_count > 1 && is_rule_line(record))
        return (nni_record_fit){.texts = fit.markers + fit.texts};
    return fit;
}

int nni_trim_side_metadata(const nni_reader *reader, nni_record *record)
{
    const uint32_t slot_count = reader->model.slot_count;
    const nni_field *fields = reader->fields;
    if (record->extent <= slot_count || record->extent > NN_MAX_COLUMNS)
        return 0;
    uint32_t key = slot_count;
    while (fields[key].type == NNI_FIELD_BLANK)
        key++;
    if (fields[key - 1].type != NNI_FIELD_BLANK || !nni_is_name_letter(*fields[key].text) ||
        key + 1 == record->extent)
        return 0;
    record->count = record->extent = slot_count;
    while (record->extent && fields[record->extent - 1].type == NNI_FIELD_BLANK)
        record->extent--;
    return 1;
}

/* The index of the first field that is not blank. */
static uint32_t find_first_cell(const nni_reader *reader, const nni_record *record)
{
    uint32_t index = 0;
    while (index + 1 < nni_min(record->extent, reader->model.slot_count) &&
           reader->fields[index].type == NNI_FIELD_BLANK)
        index++;
    return index;
}

nni_text_span nni_get_preamble_key(const nni_reader *reader, const nni_record *record)
{
    const uint32_t index = find_first_cell(reader, record);
    const nni_field *field = &reader->fields[index];
    const uint8_t type = reader->model.slots[index].type;
    const int is_key = field->type == NNI_FIELD_TEXT && type != NNI_SLOT_TEXT &&
                       type != NNI_SLOT_METADATA && !reader->model.slots[index].has_texts;
    return is_key ? nni_get_field_span(field) : nni_get_payload_span(record);
}

/* The number of characters before the decimal mark. */
static uint32_t get_integer_length(nni_text_span cell)
{
    for (size_t i = cell.length; i--;)
        if ((cell.text[i] == '.' || cell.text[i] == ',') && i && nni_is_digit(cell.text[i - 1]))
            return (uint32_t)i;
    return (uint32_t)cell.length;
}

void nni_add_tail_sample(nni_tail_model *tail, nni_text_span cell)
{
    const uint32_t integer_length = get_integer_length(cell);
    const uint32_t fraction_length = (uint32_t)cell.length - integer_length;
    tail->is_irregular |= tail->row_count && fraction_length != tail->fraction_length;
    if (!tail->row_count++ || integer_length < tail->min_integer_length)
        tail->min_integer_length = integer_length;
    tail->fraction_length = fraction_length;
}

/* A writer that drops trailing zeros also shortens a cell, but rarely after many full ones. */
int nni_is_truncated_cell(const nni_tail_model *tail, nni_text_span cell)
{
    const uint32_t integer_length = get_integer_length(cell);
    if (!cell.length || tail->row_count < 3 || nni_find_marker(cell, NULL) > NNI_MARKER_NUMERIC)
        return 0;
    const char last = cell.text[cell.length - 1];
    if (last == '-' || last == '+' || ((last | 32) == 'e' && nni_starts_like_number(cell)))
        return !tail->is_irregular || cell.length > 1;
    if (tail->is_irregular || cell.length - integer_length >= tail->fraction_length ||
        !nni_is_digit(cell.text[cell.length - 1 - (last == '.' && cell.length > 1)]))
        return 0;
    return tail->row_count >= 30 || last == '.' || integer_length < tail->min_integer_length;
}

/* Whether a line of the wrong width is a damaged row rather than a message. */
static int resembles_row(const nn_table *table, const nni_record *record, nni_record_fit fit)
{
    const nni_reader *reader = table->reader;
    const nni_field *first = &reader->fields[0];
    uint32_t index;
    if (reader->model.slots[0].is_constant && table->rows &&
        !nni_words_find(&table->words, first->text, first->length, &index))
        return 0; /* a message with another tag */
    if (!reader->model.value_slots)
        return record->extent > 1 || reader->model.slot_count <= 2;
    const uint8_t first_type = reader->model.slots[0].type;
    if (first_type != NNI_SLOT_TEXT && first_type != NNI_SLOT_METADATA &&
        first->type == NNI_FIELD_TEXT && !nni_starts_like_number(nni_get_field_span(first)))
        return 0;
    if (!fit.values && !fit.malformed) /* it may have been cut before its first number */
        return !fit.texts && !fit.markers && nni_is_unterminated(reader, record) &&
               !memchr(first->text, ' ', first->length);
    return fit.values + fit.malformed + fit.markers > fit.texts + fit.extras;
}

static int follows_status_line(const nni_reader *reader)
{
    return reader->last_status_line && reader->last_status_line + 1 == reader->line;
}

static int is_phrase(const nni_field *field)
{
    return field->type == NNI_FIELD_TEXT && memchr(field->text, ' ', field->length);
}

/* Whether a line that has the width of a row, but text in place of its numbers, is a message. */
static int is_full_width_message(const nni_reader *reader, const nni_record *record,
                                 nni_record_fit fit)
{
    const nni_row_model *model = &reader->model;
    const nni_field *last = &reader->fields[record->extent - 1];
    if (record->extent == 1 && model->min_fields > 2 && fit.texts)
        return 1;
    if (model->slots[0].type == NNI_SLOT_SPARSE && reader->fields[0].type == NNI_FIELD_TEXT &&
        follows_status_line(reader))
        return 1; /* a block of settings goes on */
    if (!fit.texts || fit.malformed || fit.markers)
        return 0;
    if (fit.values) /* a timestamp and a message, with the other cells empty */
        return fit.values == 1 && record->extent == 2 && model->min_fields > 2 && is_phrase(last);
    if (follows_status_line(reader) && fit.texts > 1 && !reader->fields[0].length)
        return 1;
    if (model->text_slots && fit.labels == model->text_slots)
        return 0;
    for (uint32_t i = 0; i < record->extent; i++)
        if (model->slots[i].has_texts)
            return 0;
    if (reader->has_model)
        return record->extent == 1 && is_phrase(last);
    return fit.texts > 1 || is_phrase(&reader->fields[0]) ||
           (model->slot_count == 1 && last->length >= 4);
}

/* A row of totals, or a note padded with separators, unless its label is one that the rows above
 * have used too. */
static int is_summary(const nn_table *table, const nni_record *record)
{
    const nni_reader *reader = table->reader;
    const uint32_t column = find_first_cell(reader, record);
    const nni_field *label = &reader->fields[column];
    uint32_t index;
    if (label->type != NNI_FIELD_TEXT || !reader->model.value_slots ||
        reader->model.slots[column].type == NNI_SLOT_METADATA ||
        nni_words_find(&table->words, label->text, label->length, &index))
        return 0;
    if (record->extent == 1 && reader->model.min_fields > 2 && is_phrase(label) &&
        !reader->has_model)
        return 1;
    const uint32_t length = label->length - (label->text[label->length - 1] == ':');
    /* In a few rows of text, "min" or "max" may well be a category. */
    return nni_is_one_of(label->text, length, "total|totals|grand total|sum|summe|gesamt") ||
           ((nni_is_value_slot(reader->model.slots[column]) || table->rows >= 20) &&
            nni_is_one_of(label->text, length,
                          "mean|average|avg|median|min|minimum|max|maximum|std|stdev|count"));
}

/* NNI_LINE_HEADER, NNI_LINE_OTHER_HEADER, or else NNI_LINE_ROW. */
static nni_line_kind compare_with_header(const nn_table *table, const nni_record *record)
{
    const nni_reader *reader = table->reader;
    nni_text_span line = nni_get_payload_span(record);
    uint32_t index, same_count = 0, known_count = 0, named_count = 0;
    if (line.length > 3 && !memcmp(line.text, "\xEF\xBB\xBF", 3)) /* files were concatenated */
        line = (nni_text_span){line.text + 3, line.length - 3};
    if (nni_words_find(&reader->header_text, line.text, line.length, &index))
        return NNI_LINE_HEADER;
    if (!table->has_header || !reader->model.value_slots ||
        !nni_has_row_width(&reader->model, record))
        return NNI_LINE_ROW;
    for (uint32_t i = 0; i < reader->model.slot_count; i++) {
        const nni_field *field = &reader->fields[i];
        named_count += table->columns[i].named;
        if (i >= record->extent)
            continue;
        same_count +=
            (uint32_t)nni_same_letters(field->text, field->length, nni_table_name(table, i));
        known_count += (uint32_t)nni_words_find(&table->names, field->text, field->length, &index);
    }
    if (same_count && same_count == named_count)
        return NNI_LINE_HEADER;
    return 2 * known_count > record->extent && known_count > 1 ? NNI_LINE_OTHER_HEADER
                                                               : NNI_LINE_ROW;
}

static int is_comment_line(const nni_reader *reader, const nni_record *record)
{
    const nni_row_model *model = &reader->model;
    if (!nni_is_comment(record->payload) || model->slots[0].type == NNI_SLOT_METADATA)
        return 0;
    return !nni_has_row_width(model, record) ||
           (nni_is_value_slot(model->slots[0]) && reader->fields[0].type == NNI_FIELD_TEXT);
}

static nni_line_kind classify_empty_line(const nni_reader *reader, const nni_record *record)
{
    if (reader->model.slot_count == 1 && reader->fields[0].flags & NNI_FIELD_QUOTED)
        return NNI_LINE_ROW; /* "" is how an empty cell is written in a single column */
    if (record->count == 1)
        return NNI_LINE_BLANK;
    return reader->has_model && nni_has_row_width(&reader->model, record) ? NNI_LINE_ROW
                                                                          : NNI_LINE_SEPARATORS;
}

/* Classifies a line without regard to its neighbours. A summary is NNI_LINE_FOOTER. */
static nni_line_kind classify_line_alone(const nn_table *table, const nni_record *record)
{
    nni_reader *reader = table->reader;
    if (!record->extent)
        return classify_empty_line(reader, record);
    const nni_record_fit fit = nni_fit_record(reader, record, table->columns);
    const int has_width = nni_has_row_width(&reader->model, record);
    if (has_width && fit.values && !fit.texts && !fit.extras && !(fit.labels && reader->has_ended))
        return NNI_LINE_ROW;
    if (has_width && reader->line == reader->forced_row_line)
        return NNI_LINE_ROW;
    const nni_line_kind header_kind = fit.texts ? compare_with_header(table, record) : NNI_LINE_ROW;
    if (header_kind != NNI_LINE_ROW)
        return header_kind;
    if (is_comment_line(reader, record))
        return NNI_LINE_COMMENT;
    const nni_text_span key = nni_get_preamble_key(reader, record);
    uint32_t index;
    if ((fit.texts || fit.extras) &&
        nni_words_find(&reader->preamble_keys, key.text, key.length, &index))
        return NNI_LINE_STATUS;
    if (reader->has_ended && reader->end - record->start < 8192 && is_summary(table, record))
        return NNI_LINE_FOOTER;
    if (!has_width)
        return resembles_row(table, record, fit) ? NNI_LINE_WRONG_WIDTH : NNI_LINE_STATUS;
    return is_full_width_message(reader, record, fit) ? NNI_LINE_STATUS : NNI_LINE_ROW;
}

/* The kind of the next nonblank line, which `record` becomes; NNI_LINE_BLANK if there is none. */
static nni_line_kind classify_next_line(const nn_table *table, nni_record *record)
{
    while (nni_split_record(table->reader, record->next, record))
        if (record->extent)
            return classify_line_alone(table, record);
    return table->reader->has_ended ? NNI_LINE_BLANK : NNI_LINE_ROW;
}

static int has_only_footer_lines_after(const nn_table *table, nni_record record)
{
    for (int count = 0; count < MAX_FOOTER_LINES && table->reader->has_ended; count++) {
        const nni_line_kind kind = classify_next_line(table, &record);
        if (kind == NNI_LINE_BLANK || kind >= NNI_LINE_ROW)
            return kind == NNI_LINE_BLANK;
    }
    return 0;
}

/* A short row was truncated if the log ends, or the device restarts, next to it. */
static int is_truncated_row(const nn_table *table, nni_record record)
{
    const nni_reader *reader = table->reader;
    if (record.count >= reader->model.min_fields)
        return 0;
    if (nni_is_unterminated(reader, &record) || follows_status_line(reader))
        return 1;
    const nni_line_kind next = classify_next_line(table, &record);
    return next == NNI_LINE_BLANK ? !reader->has_model
                                  : next == NNI_LINE_STATUS || next == NNI_LINE_HEADER;
}

static int ends_inside_last_cell(const nni_reader *reader, const nni_record *record)
{
    if (!nni_is_unterminated(reader, record) || record->extent < record->count)
        return 0;
    const nni_field *last = &reader->fields[record->extent - 1];
    return record->has_open_quote ||
           (record->extent == reader->model.min_fields && !(last->flags & NNI_FIELD_QUOTED) &&
            reader->model.slots[record->extent - 1].type == NNI_SLOT_NUMBER &&
            nni_is_truncated_cell(&reader->model.tail, nni_get_field_span(last)));
}

nni_line_kind nni_classify_line(nn_table *table, nni_record *record)
{
    nni_reader *reader = table->reader;
    if (record->numbers == record->count && nni_has_row_width(&reader->model, record) &&
        record->next < reader->end)
        return NNI_LINE_ROW;
    if (nni_trim_side_metadata(reader, record) && !*table->remarks[NNI_ON_SIDE_METADATA])
        nni_remark(table, NNI_ON_SIDE_METADATA,
                   "metadata to the right of column %" PRIu32 " is skipped, from line %" PRIu32,
                   reader->model.slot_count, reader->line);
    const nni_line_kind kind = classify_line_alone(table, record);
    if (kind == NNI_LINE_ROW)
        return ends_inside_last_cell(reader, record) ? NNI_LINE_TRUNCATED : kind;
    if (kind == NNI_LINE_WRONG_WIDTH)
        return is_truncated_row(table, *record) ? NNI_LINE_TRUNCATED : kind;
    if (kind != NNI_LINE_STATUS && kind != NNI_LINE_FOOTER)
        return kind;
    if (has_only_footer_lines_after(table, *record))
        return NNI_LINE_FOOTER;
    if (kind == NNI_LINE_STATUS || !nni_has_row_width(&reader->model, record))
        return NNI_LINE_STATUS;
    (void)nni_split_record(reader, record->start, record); /* a "total" among the rows is data */
    (void)nni_trim_side_metadata(reader, record);
    (void)nni_fit_record(reader, record, table->columns);
    return NNI_LINE_ROW;
}

#endif
