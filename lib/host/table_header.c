/* Chooses the header among the lines above the data: the one that best names the columns. */
#include "table_sample.h"

#if __STDC_HOSTED__

enum { FITTING_SCORE = 4 * NN_MAX_COLUMNS }; /* above the score of any names */

/* Joins fields that are parts of one name: those one blank apart, or those in brackets. */
static void join_name_parts(nni_reader *reader, nni_record *record, int joins_brackets)
{
    uint32_t count = 1;
    for (uint32_t i = 1; i < record->extent && i < NN_MAX_COLUMNS; i++) {
        nni_field *last = &reader->fields[count - 1];
        const nni_field part = reader->fields[i];
        const char *gap = last->text + last->length;
        if (joins_brackets ? *part.text == '(' || *part.text == '['
                           : *gap == ' ' && part.text == gap + 1) {
            last->length = (uint32_t)(part.text - last->text) + part.length;
            last->type = NNI_FIELD_TEXT;
        } else {
            reader->fields[count++] = part;
        }
    }
    record->count = record->extent = count;
}

/* The text after the "#", "%" or "//" that makes a header a comment. */
static const char *skip_comment_mark(const char *text, char separator)
{
    const size_t length = *text == '/'   ? (text[1] == '/' ? 2 : 0)
                          : *text == '%' ? 1
                                         : strspn(text, "#");
    if (!length || (separator != ' ' && text[length] == separator))
        return text;
    return text + length + (text[length] == ' ');
}

/* Whether the rows may lack cells at their end: one of the lines has them all, the rows end in a
 * separator, or the only spare name is that of a free-text column. */
static int omits_trailing_cells(const nni_sample *sample, const nni_record *header)
{
    const nni_field *last = &sample->reader->fields[header->extent - 1];
    if (sample->extent < sample->reader->model.slot_count ||
        (header->extent == sample->extent + 1 &&
         nni_is_one_of(last->text, last->length,
                       "comment|comments|note|notes|remark|remarks|event|events|message")))
        return 1;
    for (uint32_t i = 0; i < sample->count; i++)
        if (sample->lines[i].value_count && sample->lines[i].record.count == header->extent &&
            sample->lines[i].fit.values >= sample->typical_values)
            return 1;
    return 0;
}

/* Names may outnumber the cells only where the rows omit trailing cells. */
static int has_spare_names(const nni_sample *sample, const nni_record *record)
{
    const nni_reader *reader = sample->reader;
    if (reader->dialect.separator == ' ' || record->extent >= NN_MAX_COLUMNS ||
        record->extent <= reader->model.slot_count || record->extent > 2 * sample->extent)
        return 0;
    for (uint32_t k = 0; k < record->extent; k++)
        if (nni_field_is_value(&reader->fields[k]) &&
            !(k >= sample->extent && reader->fields[k].flags & NNI_FIELD_LABELLED))
            return 0;
    return omits_trailing_cells(sample, record);
}

/* A header may be a comment, and may have another separator than the rows. */
int nni_split_header(const nni_sample *sample, uint32_t index, nni_record *record)
{
    static const char other_separators[] = "\t;,   ";
    nni_reader *reader = sample->reader;
    const nni_dialect dialect = reader->dialect;
    const nni_sample_line *line = &sample->lines[index];
    const char *start = skip_comment_mark(line->record.payload, dialect.separator);
    reader->dialect.has_timestamp_prefix = 0;
    (void)nni_split_and_classify(reader, start, record);
    (void)nni_trim_side_metadata(reader, record);
    int fits = record->extent <= reader->model.slot_count && record->count >= sample->extent;
    const int is_above_rows = index + 1 == sample->count || line[1].fit.values;
    for (size_t i = 0; other_separators[i] && !fits && (dialect.separator == ' ' || is_above_rows);
         i++) {
        reader->dialect.separator = other_separators[i];
        (void)nni_split_and_classify(reader, start, record);
        if (i >= 4)
            join_name_parts(reader, record, i == 5);
        fits = record->extent == sample->extent && record->extent > 1;
    }
    reader->dialect.separator = dialect.separator;
    if (!fits) {
        (void)nni_split_and_classify(reader, start, record);
        fits = has_spare_names(sample, record);
    }
    reader->dialect = dialect;
    return fits;
}

static int is_sentence(const nni_field *field)
{
    uint32_t blank_count = 0;
    for (uint32_t i = 0; i < field->length; i++)
        blank_count += field->text[i] == ' ';
    const char last = field->text[field->length - 1];
    return last == ':' || last == '!' || (blank_count > 0 && last == '.' && field->length > 12) ||
           (field->length > 3 && !memcmp(field->text + field->length - 3, "...", 3));
}

static int is_model_port_name(const nn_net *model, const nni_field *field)
{
    const uint32_t port_count = model ? nn_net_inputs(model) + nn_net_outputs(model) : 0;
    for (uint32_t port = 0; port < port_count && port < 64; port++) {
        const char *name = nn_net_port_name(model, port);
        if (name && nni_same_letters(field->text, field->length, name))
            return 1;
    }
    return 0;
}

/* 2 for a name, 1 for a unit, and 0 for a value, a sentence or a repetition. */
static uint32_t score_name(const nni_sample *sample, uint32_t column, int has_numbered_names)
{
    const nni_reader *reader = sample->reader;
    const nni_field *field = &reader->fields[column];
    if (!field->length || (column < reader->model.slot_count &&
                           reader->model.slots[column].type == NNI_SLOT_METADATA))
        return 0;
    if (column < 64 && is_model_port_name(reader->source.model, field))
        return 3;
    for (uint32_t k = column > 8 ? column - 8 : 0; k < column; k++)
        if (nni_spans_equal(nni_get_field_span(field), nni_get_field_span(&reader->fields[k])))
            return 0;
    if (field->type == NNI_FIELD_NUMBER || field->type == NNI_FIELD_DATE)
        return has_numbered_names ? 2 : 0;
    if (is_sentence(field))
        return 0;
    const int is_bracketed = strchr("([", *field->text) != NULL;
    return is_bracketed || field->type != NNI_FIELD_TEXT ||
                   nni_is_known_unit(nni_get_field_span(field))
               ? 1
               : 2;
}

static int has_prose_commas(const nni_record *record)
{
    const char *comma = record->payload + strcspn(record->payload, ",\r\n");
    return comma[0] == ',' && comma[1] == ' ';
}

/* 0 if the line cannot be the header. A line that lines up with the columns beats any other. */
static uint32_t score_header(const nni_sample *sample, uint32_t index, int is_last)
{
    const int has_numbered_names = nni_has_numbered_names(sample, index);
    nni_record record;
    const int fits = nni_split_header(sample, index, &record);
    const nni_field *fields = sample->reader->fields;
    uint32_t score = 0, cell_count = 0;
    for (uint32_t k = 0; k < record.extent && k < sample->reader->model.slot_count; k++) {
        score += score_name(sample, k, has_numbered_names);
        cell_count += fields[k].length > 0;
    }
    if (score && is_last && has_prose_commas(&sample->lines[index].record) &&
        index + 1 < sample->count && !has_prose_commas(&sample->lines[index + 1].record) &&
        memchr(fields[0].text, ' ', fields[0].length))
        score--; /* as in "Sensor ready, starting" */
    if (!fields[0].length && sample->reader->model.slots[0].type != NNI_SLOT_DATE &&
        2 * cell_count > sample->extent)
        score += 2; /* over a saved index */
    const uint32_t spare_count =
        fits ? (uint32_t)nni_max(record.extent, sample->extent) - sample->extent : 0;
    score -= (uint32_t)nni_min(nni_min(spare_count - (spare_count && is_last), 3), score);
    if (fits && !nni_has_data_width(sample, index) &&
        record.extent != sample->lines[index].record.extent &&
        !nni_is_comment(sample->lines[index].record.payload) &&
        sample->reader->dialect.separator != ' ')
        score = (uint32_t)nni_min(score, 1); /* split at another separator, as any message can be */
    const int is_title = !fits && ((2 * cell_count <= sample->extent && !is_last) ||
                                   record.extent > 2 * sample->extent);
    const int is_setting = sample->lines[index].fit.values && !has_numbered_names &&
                           sample->lines[index].fit.values >= sample->lines[index].fit.texts &&
                           sample->lines[index].fit.texts && score <= 2;
    const int is_partial_row = !fits && sample->lines[index].value_count == record.extent;
    if (is_title || is_setting || is_partial_row || (!score && !is_last) ||
        (record.extent < 2 && sample->extent > 1))
        return 0;
    if (sample->extent == 1 && (!score || fields[0].length > 60))
        return 0;
    return 1 + score + (fits ? FITTING_SCORE : 0);
}

/* Of two equally good lines the later wins, since settings and comments precede the header. In a
 * wide table, though, a line directly under another one is a description of its names. */
uint32_t nni_find_header(const nni_sample *sample, uint32_t first_row)
{
    if (sample->first_candidate)
        return 0;
    uint32_t header = sample->reader->source.flags & NN_SOURCE_HEADER ? 0 : first_row,
             best_score = 0;
    for (uint32_t i = 0; i < first_row; i++) {
        const uint32_t score = score_header(sample, i, i + 1 == first_row);
        if (sample->extent > 2 && score < FITTING_SCORE && best_score > FITTING_SCORE &&
            !nni_has_data_width(sample, i))
            best_score -= (best_score - FITTING_SCORE) / 3; /* it may head another table */
        const int is_description =
            best_score &&
            (sample->extent > 2 ||
             nni_is_known_unit(nni_get_field_span(&sample->lines[i].first_field)) ||
             (i + 1 < first_row && sample->lines[i + 1].fit.values)) &&
            sample->lines[header].line + 1 == sample->lines[i].line &&
            !nni_is_comment(sample->lines[header].record.payload);
        if (score > best_score || (score && score == best_score && !is_description)) {
            best_score = score;
            header = i;
        }
    }
    return header;
}

#endif
