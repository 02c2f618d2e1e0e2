/* Builds the model of the data rows: what each column holds in the sample. */
#include "table_sample.h"

#if __STDC_HOSTED__
#include <stdlib.h>

/* Counts of a column's cells. The second half of the sample weighs more, since titles are first. */
typedef struct slot_votes {
    uint32_t numbers, dates, texts, markers, blanks, labels;

    uint32_t text_count, unquoted_texts; /* unweighted */
    uint32_t late_cells;                 /* cells that are not blank in the second half */
    uint32_t repeated_texts;             /* equal to the text before */
    nni_text_span last_text, last_unit;
} slot_votes;

const nni_field *nni_get_sample_fields(const nni_sample *sample, uint32_t index)
{
    nni_record record;
    (void)nni_split_and_classify(sample->reader, sample->lines[index].record.start, &record);
    return sample->reader->fields;
}

static int starts_with_key(const nni_sample_line *line)
{
    return line->first_field.type == NNI_FIELD_TEXT;
}

/* Settings such as "Rate,100" have the width of the data, and may outnumber its rows. They start
 * with distinct keys and precede all rows that do not. Returns the line after them. */
static uint32_t skip_settings(const nni_sample *sample)
{
    uint32_t start = sample->count, keyed_count = 0, row_count = 0, repeat_count = 0;
    nni_text_span previous = {"", 0};
    for (uint32_t i = sample->first_candidate; i < sample->count; i++) {
        const nni_sample_line *line = &sample->lines[i];
        if (!line->value_count || !nni_has_data_width(sample, i))
            continue;
        if (start == sample->count && starts_with_key(line)) {
            repeat_count +=
                (uint32_t)nni_spans_equal(previous, nni_get_field_span(&line->first_field));
            previous = nni_get_field_span(&line->first_field);
            continue;
        }
        start = (uint32_t)nni_min(start, i);
        ++*(starts_with_key(line) ? &keyed_count : &row_count);
    }
    const int follows_text = start > sample->first_candidate && start < sample->count &&
                             (!sample->lines[start - 1].value_count ||
                              sample->lines[start - 1].line + 1 < sample->lines[start].line ||
                              sample->lines[start].first_field.type != NNI_FIELD_BLANK);
    return follows_text && row_count > 3 * keyed_count && 4 * repeat_count <= start
               ? start
               : sample->first_candidate;
}

/* "4wd" and "2bbl" are codes, unless the column keeps to one unit. */
static int counts_as_number(const nni_reader *reader, const nni_field *field, slot_votes *votes)
{
    nni_quantity quantity;
    if (field->type != NNI_FIELD_QUANTITY || !nni_parse_quantity(field, reader->format, &quantity))
        return field->type == NNI_FIELD_NUMBER;
    const int has_same_unit = nni_spans_equal(quantity.unit, votes->last_unit);
    votes->last_unit = quantity.unit;
    return has_same_unit || nni_is_known_unit(quantity.unit) ||
           !nni_cell_is_whole((nni_cell){.value = field->value});
}

static void add_slot_vote(const nni_reader *reader, const nni_field *field, uint32_t weight,
                          slot_votes *votes)
{
    votes->late_cells += weight > 1 && field->type != NNI_FIELD_BLANK;
    if (field->type == NNI_FIELD_BLANK) {
        votes->blanks += weight;
    } else if (field->type == NNI_FIELD_MISSING) {
        votes->markers += weight;
    } else if (field->type == NNI_FIELD_DATE) {
        votes->dates += weight;
    } else if (counts_as_number(reader, field, votes)) {
        votes->numbers += weight;
        votes->labels += field->flags & NNI_FIELD_LABELLED ? weight : 0;
    } else {
        const int is_repeat = nni_spans_equal(votes->last_text, nni_get_field_span(field));
        votes->texts += weight;
        votes->text_count++;

        votes->unquoted_texts += !(field->flags & NNI_FIELD_QUOTED);
        votes->repeated_texts += (uint32_t)is_repeat;
        votes->last_text = nni_get_field_span(field);
    }
}

/* Lines without any value vote only if they are the majority, as in a table of text. */
static void collect_slot_votes(const nni_sample *sample, slot_votes *votes)
{
    const uint32_t start = skip_settings(sample), slot_count = sample->reader->model.slot_count;
    uint32_t value_line_count = 0, rank = 0;
    for (uint32_t i = start; i < sample->count; i++)
        value_line_count += sample->lines[i].value_count && nni_has_data_width(sample, i);
    const int needs_values = value_line_count && 8 * value_line_count + 8 > sample->count - start;
    const uint32_t voter_count = needs_values ? value_line_count : sample->count - start;
    for (uint32_t i = start; i < sample->count; i++) {
        const nni_sample_line *line = &sample->lines[i];
        if (!nni_has_data_width(sample, i) || (needs_values && !line->value_count))
            continue;
        const nni_field *fields = nni_get_sample_fields(sample, i);
        const uint32_t weight = 2 * ++rank > voter_count ? 8 : 1;
        for (uint32_t k = 0; k < slot_count; k++)
            add_slot_vote(sample->reader, &fields[k], weight, &votes[k]);
    }
}

static nni_slot decide_slot(const slot_votes *votes)
{
    const uint32_t values = votes->numbers + votes->dates;
    nni_slot slot = {.type = NNI_SLOT_SPARSE};
    if (values > votes->texts) {
        slot.type = votes->dates > votes->numbers ? NNI_SLOT_DATE : NNI_SLOT_NUMBER;
        slot.has_label = 2 * votes->labels > votes->numbers;
        slot.has_texts = votes->repeated_texts && 20 * votes->texts > values;
    } else if (votes->texts && votes->texts + values + votes->markers >= votes->blanks) {
        slot.type = NNI_SLOT_TEXT;
        slot.has_quotes = !votes->unquoted_texts;
        slot.is_constant =
            votes->repeated_texts > 4 && votes->repeated_texts + 1 == votes->text_count;
    } else if (!votes->texts && votes->markers > votes->blanks) {
        slot.type = NNI_SLOT_TEXT; /* kept verbatim until the whole column can decide */
    }
    return slot;
}

static int is_empty_column(const slot_votes *votes)
{
    return !votes->numbers && !votes->dates && !votes->texts && !votes->markers;
}

/* Whether columns `first` to `end - 1` list settings beside the data: distinct keys, then their
 * values, in only some rows. A header over them would have names, not a key and a number. */
static int is_metadata_block(const nni_sample *sample, const slot_votes *votes, uint32_t first,
                             uint32_t end, int is_detached)
{
    const slot_votes *key = &votes[first], *value = &votes[first + 1];
    if (end - first < 2 || !key->texts || key->numbers || key->dates || key->repeated_texts ||
        !key->blanks || value->blanks < key->blanks || is_empty_column(value))
        return 0;
    uint32_t top = 0;
    while (top + 1 < sample->count && !nni_has_data_width(sample, top))
        top++;
    const nni_field *fields = nni_get_sample_fields(sample, top);
    const int starts_with_setting =
        fields[first].type == NNI_FIELD_TEXT && nni_field_is_value(&fields[first + 1]);
    const int mixes_types = value->texts && value->numbers;
    return is_detached ? starts_with_setting || mixes_types || !key->late_cells
                       : !key->late_cells && starts_with_setting && !sample->first_candidate;
}

static void mark_metadata_block(nni_row_model *model, uint32_t first, uint32_t end)
{
    for (uint32_t k = first; k < end; k++)
        model->slots[k] = (nni_slot){.type = NNI_SLOT_METADATA};
}

/* A block lies at either edge. An empty column detaches it, or else its columns all end early. */
static void find_metadata_blocks(const nni_sample *sample, const slot_votes *votes)
{
    nni_row_model *model = &sample->reader->model;
    uint32_t width = model->slot_count, left_end = 0;
    while (width && is_empty_column(&votes[width - 1]))
        width--;
    uint32_t right_start = width;
    while (left_end < width && !is_empty_column(&votes[left_end]) && votes[left_end].blanks)
        left_end++;
    while (right_start && !is_empty_column(&votes[right_start - 1]) &&
           votes[right_start - 1].blanks)
        right_start--;
    if (left_end < width &&
        is_metadata_block(sample, votes, 0, left_end, is_empty_column(&votes[left_end])))
        mark_metadata_block(model, 0, left_end);
    if (right_start && is_metadata_block(sample, votes, right_start, width,
                                         is_empty_column(&votes[right_start - 1])))
        mark_metadata_block(model, right_start, width);
}

static void fit_sample_lines(nni_sample *sample)
{
    uint32_t value_sum = 0, row_count = 0;
    for (uint32_t i = 0; i < sample->count; i++) {
        nni_sample_line *line = &sample->lines[i];
        (void)nni_get_sample_fields(sample, i);
        line->fit = nni_fit_record(sample->reader, &line->record, NULL);
        if (!nni_has_data_width(sample, i) || !line->fit.values || line->fit.texts)
            continue;
        value_sum += line->fit.values;
        row_count++;
    }
    sample->typical_values = row_count ? value_sum / row_count : 0;
}

nn_status nni_build_row_model(nni_sample *sample)
{
    nni_row_model *model = &sample->reader->model;
    slot_votes *votes = calloc(model->slot_count + 1, sizeof *votes);
    model->slots = calloc(model->slot_count, sizeof *model->slots);
    if (!votes || !model->slots) {
        free(votes);
        return NN_ERROR_MEMORY;
    }
    collect_slot_votes(sample, votes);
    for (uint32_t k = 0; k < model->slot_count; k++)
        model->slots[k] = decide_slot(&votes[k]);
    find_metadata_blocks(sample, votes);
    free(votes);
    for (uint32_t k = 0; k < model->slot_count; k++) {
        model->value_slots += (uint32_t)nni_is_value_slot(model->slots[k]);
        model->text_slots += model->slots[k].type == NNI_SLOT_TEXT;
    }
    fit_sample_lines(sample);
    return NN_OK;
}

#endif
