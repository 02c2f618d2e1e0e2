/* Finds the first data row of the sample: the first line that matches the row model, extended
 * upwards over rows that have gaps or bad cells. */
#include "table_sample.h"

#if __STDC_HOSTED__
#include <stdlib.h>

enum { MAX_STRAY_ROWS = 3, MIN_SCALE_LENGTH = 8 };

/* Whether the texts of a line recur further down their columns, as names would not. */
static nn_status check_texts_recur(const nni_sample *sample, uint32_t index, int *do_recur)
{
    const nni_row_model *model = &sample->reader->model;
    const uint32_t count = (uint32_t)nni_min(model->slot_count, sample->lines[index].record.count);
    nni_field *first = malloc(count * sizeof *first);
    if (!first)
        return NN_ERROR_MEMORY;
    memcpy(first, nni_get_sample_fields(sample, index), count * sizeof *first);
    *do_recur = 0;
    for (uint32_t i = index + 1; i < sample->count && !*do_recur; i++) {
        if (!nni_has_data_width(sample, i) ||
            sample->lines[i].fit.texts > sample->lines[i].fit.values)
            continue;
        const nni_field *fields = nni_get_sample_fields(sample, i);
        uint32_t same_count = 0, text_count = 0;
        for (uint32_t k = 0; k < count; k++) {
            if (first[k].type != NNI_FIELD_TEXT ||
                (model->slots[k].type != NNI_SLOT_TEXT && !model->slots[k].has_texts))
                continue;
            text_count++;
            same_count += (uint32_t)nni_spans_equal(nni_get_field_span(&first[k]),
                                                    nni_get_field_span(&fields[k]));
        }
        *do_recur = same_count > 0 && 2 * same_count >= text_count;
    }
    free(first);
    return NN_OK;
}

/* The numbers of a line, if they rise from left to right. */
typedef struct number_sequence {
    uint32_t count, text_count;
    int is_consecutive; /* whole numbers from 0, 1 or a year, in steps of 1 */
    int has_years;
} number_sequence;

static int is_year(float value)
{
    return value >= 1900 && value < 2100;
}

static number_sequence find_rising_numbers(const nni_sample *sample, uint32_t index)
{
    const nni_field *fields = nni_get_sample_fields(sample, index);
    number_sequence sequence = {.is_consecutive = 1};
    float previous = 0;
    for (uint32_t k = 0; k < sample->lines[index].record.extent && k < NN_MAX_COLUMNS; k++) {
        const nni_field *field = &fields[k];
        sequence.text_count += field->type == NNI_FIELD_TEXT;
        if (field->type != NNI_FIELD_NUMBER)
            continue;
        if (sequence.count && field->value <= previous)
            return (number_sequence){0};
        sequence.is_consecutive &=
            strspn(field->text, "0123456789") == field->length &&
            (field->value == previous + 1 ||
             (!sequence.count && (field->value == 0 || is_year(field->value))));
        sequence.has_years |= is_year(field->value);
        previous = field->value;
        sequence.count++;
    }
    return sequence;
}

int nni_has_numbered_names(const nni_sample *sample, uint32_t index)
{
    if (index + 1 >= sample->count || !nni_has_data_width(sample, index))
        return 0;
    const nni_sample_line *line = &sample->lines[index], *next = line + 1;
    const number_sequence sequence = find_rising_numbers(sample, index);
    if (sequence.count >= MIN_SCALE_LENGTH && sequence.text_count)
        return find_rising_numbers(sample, index + 1).count < MIN_SCALE_LENGTH;
    if (!sequence.count || !sequence.is_consecutive)
        return 0;
    if (sequence.has_years)
        return sequence.count > 1 && sequence.text_count &&
               !find_rising_numbers(sample, index + 1).has_years;
    if (sequence.text_count) /* channels that go by number, as in "x-axis,1,2" */
        return line->fit.texts && line->first_field.type == NNI_FIELD_TEXT &&
               (sequence.count > 1 || !next->value_count);
    /* A data frame without names is saved under 0,1,2, perhaps after an index. */
    if (line->first_field.type == NNI_FIELD_BLANK)
        return sequence.count > 1 && next->first_field.type != NNI_FIELD_BLANK;
    return sequence.count > 3 && line->first_field.value == 0 &&
           memchr(next->record.start, '.', (size_t)(next->record.next - next->record.start));
}

int nni_matches_row_model(const nni_sample *sample, uint32_t index)
{
    const nni_sample_line *line = &sample->lines[index];
    const nni_record_fit fit = line->fit;
    if (!nni_has_data_width(sample, index) || !strncmp(line->record.payload, "# ", 2))
        return 0;
    if (!sample->reader->model.value_slots)
        return 2 * line->record.extent > sample->reader->model.slot_count;
    return !fit.texts && !fit.malformed && fit.values && 2 * fit.values >= sample->typical_values;
}

/* "450nm,500nm" names columns of plain numbers. */
static int has_units_unlike_next_line(const nni_sample *sample, uint32_t index)
{
    uint32_t counts[2] = {0, 0};
    for (uint32_t i = 0; i < 2 && index + i < sample->count; i++) {
        const nni_field *fields = nni_get_sample_fields(sample, index + i);
        for (uint32_t k = 0; k < sample->lines[index + i].record.extent && k < NN_MAX_COLUMNS; k++)
            counts[i] += fields[k].type == NNI_FIELD_QUANTITY;
    }
    return counts[0] && counts[0] == sample->lines[index].value_count && !counts[1] &&
           index + 1 < sample->count && sample->lines[index + 1].fit.values >= counts[0];
}

static int is_anchor_row(const nni_sample *sample, uint32_t index, int allows_extras)
{
    return nni_matches_row_model(sample, index) &&
           (allows_extras || !sample->lines[index].fit.extras);
}

/* Whether a line has a distinct, name-like text for every value, and rows follow it. */
static int is_evident_header(const nni_sample *sample, uint32_t index)
{
    const nni_sample_line *line = &sample->lines[index];
    if (line->value_count || !nni_has_data_width(sample, index) || line->record.extent < 2 ||
        line->fit.texts < sample->reader->model.value_slots || index + 1 == sample->count)
        return 0;
    const nni_field *fields = nni_get_sample_fields(sample, index);
    for (uint32_t k = 1; k < line->record.extent; k++)
        if (fields[k].length &&
            nni_spans_equal(nni_get_field_span(&fields[k]), nni_get_field_span(&fields[k - 1])))
            return 0;
    return 1;
}

/* Lines that match the model may precede the header: settings, or the end of an earlier session. */
static uint32_t skip_rows_above_header(const nni_sample *sample, uint32_t anchor)
{
    uint32_t stray_count = 0;
    for (uint32_t i = 0; i < sample->count / 2 + 1 && i < sample->count; i++) {
        if (is_evident_header(sample, i)) {
            uint32_t row = i + 1;
            while (row < sample->count && !is_anchor_row(sample, row, 1))
                row++;
            return i > anchor && row < sample->count ? row : anchor;
        }
        stray_count +=
            is_anchor_row(sample, i, 0) && sample->lines[i].first_field.type != NNI_FIELD_TEXT;
        if (stray_count > MAX_STRAY_ROWS || i > anchor + 20)
            break;
    }
    return anchor;
}

static uint32_t find_anchor_row(const nni_sample *sample)
{
    for (int allows_extras = 0; allows_extras < 2; allows_extras++)
        for (uint32_t i = sample->first_candidate; i < sample->count; i++)
            if (is_anchor_row(sample, i, allows_extras))
                return i;
    uint32_t row = sample->first_candidate;
    while (row + 1 < sample->count && !sample->lines[row].fit.values)
        row++;
    return row;
}

/* "Scale;1;Scale;1" repeats its key for each channel. */
static int repeats_key(const nni_sample *sample, uint32_t index)
{
    const nni_field *fields = nni_get_sample_fields(sample, index);
    return sample->lines[index].record.extent > 2 &&
           nni_spans_equal(nni_get_field_span(&fields[0]), nni_get_field_span(&fields[2]));
}

/* Whether a line with some values is a setting such as "Rate,100", not a row with a bad cell. */
static int is_setting_line(const nni_sample *sample, uint32_t index)
{
    const nni_sample_line *line = &sample->lines[index];
    const nni_slot slot = sample->reader->model.slots[0];
    const nni_field *key = &line->first_field;
    const int has_key = (key->type == NNI_FIELD_TEXT || key->flags & NNI_FIELD_LABELLED) &&
                        nni_is_name_letter(*key->text) && !slot.has_texts && !slot.has_label &&
                        slot.type != NNI_SLOT_TEXT && slot.type != NNI_SLOT_METADATA;
    if (!has_key)
        return 0;
    const int follows_header = index && is_evident_header(sample, index - 1);
    const int precedes_blank_line =
        index + 1 < sample->count && line[1].line > line->line + 1 &&
        (index + 2 >= sample->count || line[2].line == line[1].line + 1);
    return !follows_header || precedes_blank_line || repeats_key(sample, index) ||
           key->flags & NNI_FIELD_LABELLED;
}

/* Whether a line just above the rows is one of them, with gaps or bad cells. */
static nn_status check_flawed_row(const nni_sample *sample, uint32_t index, int *is_row)
{
    const nni_sample_line *line = &sample->lines[index];
    const nni_record_fit fit = line->fit;
    const int is_first = index == 0;
    *is_row = 0;
    if (nni_is_comment(line->record.payload) || (!is_first && nni_has_only_dashes(line)) ||
        (fit.values && is_setting_line(sample, index)))
        return NN_OK;
    if (!nni_has_data_width(sample,
                            index)) { /* a damaged row is an error, but only under a header */
        *is_row = !is_first && fit.values > fit.texts + fit.labels &&
                  is_evident_header(sample, index - 1);
        return NN_OK;
    }
    if (fit.values)
        *is_row = fit.values >= fit.texts && !(fit.texts && nni_has_numbered_names(sample, index));
    else if (!fit.texts && fit.malformed) /* "1/s" is a unit, and "1st" a name */
        *is_row = !is_first &&
                  !memchr(line->record.payload, '/', nni_get_payload_span(&line->record).length);
    else if (!fit.texts) /* on the first line it may be the header over a saved index */
        *is_row = fit.markers == sample->reader->model.value_slots ||
                  (!is_first && !fit.extras && line->record.extent > 1);
    const int may_be_row = fit.values || fit.texts < 2 || sample->reader->model.text_slots > 1;
    return *is_row || !may_be_row ? NN_OK : check_texts_recur(sample, index, is_row);
}

nn_status nni_find_first_row(const nni_sample *sample, uint32_t *first_row)
{
    const uint32_t top = sample->first_candidate;
    *first_row = top;
    if (top >= sample->count)
        return NN_OK;
    uint32_t row = find_anchor_row(sample);
    nn_status status = NN_OK;
    int is_row = 1;
    if (!sample->reader->model.value_slots) {
        if (!top)
            status = check_texts_recur(sample, row, &is_row);
        *first_row = top ? top : row + !is_row;
        return status;
    }
    if (!top)
        row = skip_rows_above_header(sample, row);
    for (; row > top; row--) {
        status = check_flawed_row(sample, row - 1, &is_row);
        if (status != NN_OK || !is_row)
            break;
    }
    const int lacks_header = !row || !is_evident_header(sample, row - 1);
    if (status == NN_OK && !top && lacks_header &&
        (has_units_unlike_next_line(sample, row) || nni_has_numbered_names(sample, row))) {
        status = check_texts_recur(sample, row, &is_row);
        row += !is_row;
    }
    *first_row = row;
    return status;
}

#endif
