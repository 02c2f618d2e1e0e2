/* Creates the columns of a delimited table from its sample: their names and units, and the remarks
 * on the lines above the data. */
#include "table_sample.h"

#if __STDC_HOSTED__
#include <inttypes.h>
#include <stdlib.h>

enum { MAX_TAIL_SAMPLES = 100 };

/* Indexes of sample lines. `header` equals `first_row` if there is no header. */
typedef struct table_layout {
    uint32_t header, first_row;
    uint32_t name_count;     /* header fields that are used */
    uint32_t unnamed_column; /* that the header leaves out, or NNI_NO_COLUMN */
    int header_names_prefix; /* its first name is that of the timestamp prefix */
} table_layout;

static nn_status take_sample(nni_sample *sample)
{
    nni_reader *reader = sample->reader;
    size_t capacity = 0;
    for (nni_sample_cursor cursor = nni_start_sample(reader);
         nni_advance_sample(reader, &cursor);) {
        nni_sample_line *lines = nni_grow(sample->lines, &capacity, cursor.count, sizeof *lines);
        if (!lines)
            return NN_ERROR_MEMORY;
        sample->lines = lines;
        nni_sample_line *line = &lines[sample->count++];
        *line = (nni_sample_line){
            .record = cursor.record, .line = cursor.line, .first_field = reader->fields[0]};
        (void)nni_trim_side_metadata(reader, &line->record);
        for (uint32_t k = 0; k < line->record.extent && k < NN_MAX_COLUMNS; k++)
            line->value_count += (uint32_t)nni_field_is_value(&reader->fields[k]);
    }
    return NN_OK;
}

/* Finds the extent of the rows and the format of their last cell. */
static void measure_rows(nni_sample *sample, uint32_t first_row)
{
    nni_row_model *model = &sample->reader->model;
    sample->extent = 1;
    for (uint32_t i = first_row; i < sample->count; i++)
        if (nni_has_data_width(sample, i))
            sample->extent = (uint32_t)nni_max(sample->extent, sample->lines[i].record.extent);
    for (uint32_t i = first_row; i + 1 < sample->count && model->tail.row_count < MAX_TAIL_SAMPLES;
         i++) {
        if (!nni_matches_row_model(sample, i))
            continue;
        const nni_field *last = &nni_get_sample_fields(sample, i)[sample->extent - 1];
        if (nni_field_is_value(last))
            nni_add_tail_sample(&model->tail, nni_get_field_span(last));
    }
}

/* Whether the cells of a line under numeric columns all report a failure, as in "ERR,ERR". */
static int is_failed_reading(const nni_sample *sample, uint32_t index)
{
    const nni_row_model *model = &sample->reader->model;
    if (!nni_has_data_width(sample, index))
        return 0;
    const nni_field *fields = nni_get_sample_fields(sample, index);
    for (uint32_t k = 0; k < sample->lines[index].record.extent; k++) {
        const nni_field *field = &fields[k];
        const int repeats =
            k && nni_spans_equal(nni_get_field_span(field), nni_get_field_span(field - 1));
        if (!nni_is_value_slot(model->slots[k]) || field->type != NNI_FIELD_TEXT)
            continue;
        if (nni_is_known_unit(nni_get_field_span(field)))
            return 0;
        if ((repeats && model->value_slots == 2 && !sample->lines[index].fit.labels) ||
            (*field->text == '#' && field->length > 1) ||
            nni_is_one_of(field->text, field->length,
                          "err|error|fail|failed|fault|timeout|invalid|bad"))
            return 1;
    }
    return 0;
}

/* Under the header, the rows start at the first line that is data, however many status lines
 * follow. */
static uint32_t find_row_under_header(const nni_sample *sample, const table_layout *layout)
{
    for (uint32_t i = layout->header + 1; i < layout->first_row; i++) {
        const nni_record_fit fit = sample->lines[i].fit;
        const int has_only_markers = fit.markers == sample->reader->model.value_slots &&
                                     !fit.texts && fit.markers && nni_has_data_width(sample, i) &&
                                     !nni_has_only_dashes(&sample->lines[i]);
        if ((nni_matches_row_model(sample, i) && !fit.extras) || has_only_markers ||
            is_failed_reading(sample, i))
            return i;
    }
    return layout->first_row;
}

/* With one name too few: the column that has none. It is a time after its date, or the names of
 * rows as R writes them. */
static uint32_t find_unnamed_column(const nni_sample *sample, uint32_t first_row)
{
    const nni_row_model *model = &sample->reader->model;
    for (uint32_t k = 1; k < model->slot_count; k++)
        if (model->slots[k - 1].type == NNI_SLOT_DATE && model->slots[k].type == NNI_SLOT_DATE)
            return k;
    const nni_field *previous = NULL;
    for (uint32_t i = first_row; i < sample->count; i++) {
        const nni_field *field = &sample->lines[i].first_field;
        if (!nni_has_data_width(sample, i))
            continue;
        const int is_counter =
            field->type == NNI_FIELD_NUMBER && !(field->flags & NNI_FIELD_QUOTED);
        if (previous &&
            (is_counter ? field->value != (float)(previous->value + 1)
                        : nni_spans_equal(nni_get_field_span(field), nni_get_field_span(previous))))
            return NNI_NO_COLUMN;
        previous = field;
    }
    return 0;
}

static void align_short_header(const nni_sample *sample, nn_table *table, table_layout *layout,
                               uint32_t name_count)
{
    if (name_count + 1 == sample->extent)
        layout->unnamed_column = find_unnamed_column(sample, layout->first_row);
    const int is_aligned = layout->unnamed_column != NNI_NO_COLUMN || sample->first_candidate;
    nni_remark(
        table, NNI_ON_HEADER,
        "the header on line %" PRIu32 " has %" PRIu32 " names for %" PRIu32 " columns, so %s",
        sample->lines[layout->header].line, name_count, sample->extent,
        !is_aligned
            ? "the columns go by their numbers; --header-line gives the names to the first columns"
        : layout->unnamed_column == NNI_NO_COLUMN ? "they name the first columns"
        : layout->unnamed_column                  ? "a date and its time are taken to share one"
                                                  : "the first column is taken to name the rows");
    layout->name_count = is_aligned ? (uint32_t)nni_min(name_count, sample->extent) : 0;
}

/* Decides which names go to which columns. */
static void align_header(const nni_sample *sample, nn_table *table, table_layout *layout)
{
    const nni_reader *reader = sample->reader;
    const nni_sample_line *line = &sample->lines[layout->header];
    nni_record record;
    const int fits = nni_split_header(sample, layout->header, &record);
    layout->header_names_prefix = reader->dialect.has_timestamp_prefix &&
                                  !line->record.timestamp.length &&
                                  record.extent == sample->extent + 1;
    layout->name_count = record.extent - (uint32_t)layout->header_names_prefix;
    if (layout->header_names_prefix)
        return;
    if (!fits)
        align_short_header(sample, table, layout, record.extent);
    else if (record.extent > reader->model.slot_count)
        nni_remark(table, NNI_ON_HEADER,
                   "the header on line %" PRIu32 " has %" PRIu32 " names for %" PRIu32
                   " columns, so the last %s taken to be empty",
                   line->line, record.extent, sample->extent,
                   record.extent == sample->extent + 1 ? "column is" : "columns are");
    else if (!(reader->source.flags & NN_SOURCE_HEADER) && !sample->first_candidate &&
             (!line->fit.texts || line->fit.values >= line->fit.texts || record.numbers))
        nni_remark(table, NNI_ON_HEADER,
                   "line %" PRIu32 " is taken as the header; if it is data, pass --no-header",
                   line->line);
}

/* Makes the model as wide as the header, and creates the table's columns. */
static nn_status create_columns(const nni_sample *sample, nn_table *table,
                                const table_layout *layout)
{
    nni_row_model *model = &sample->reader->model;
    const uint32_t has_prefix = sample->reader->dialect.has_timestamp_prefix;
    const uint32_t old_count = model->slot_count;
    const uint32_t slot_count =
        (uint32_t)nni_max(has_prefix ? sample->extent : old_count, layout->name_count);
    nni_slot *slots = realloc(model->slots, slot_count * sizeof *slots);
    if (!slots)
        return NN_ERROR_MEMORY;
    for (uint32_t k = old_count; k < slot_count; k++)
        slots[k] = (nni_slot){.type = NNI_SLOT_SPARSE};
    model->slots = slots;
    model->slot_count = slot_count;
    const nn_status status = nni_table_set_width(table, slot_count + has_prefix);
    for (uint32_t k = 0; k < slot_count && status == NN_OK; k++)
        table->columns[k].holds_dates = slots[k].type == NNI_SLOT_DATE;
    return status;
}

/* Without a header, a label in the cells names its column. */
static nn_status add_label_names(const nni_sample *sample, nn_table *table, uint32_t first_row)
{
    const nni_row_model *model = &sample->reader->model;
    while (first_row < sample->count && !nni_matches_row_model(sample, first_row))
        first_row++;
    const int has_row = first_row < sample->count;
    const nni_field *fields = has_row ? nni_get_sample_fields(sample, first_row) : NULL;
    nn_status status = NN_OK;
    for (uint32_t k = 0; k < model->slot_count && status == NN_OK; k++) {
        nni_quantity quantity;
        nni_text_span name = {"", 0};
        if (has_row && model->slots[k].has_label &&
            nni_parse_quantity(&fields[k], &table->format, &quantity))
            name = nni_get_label_name(quantity.label);
        table->has_header |= name.length > 0;
        status = nni_table_add_name(table, name.text, name.length);
    }
    if (status == NN_OK && sample->reader->dialect.has_timestamp_prefix)
        status = nni_add_timestamp_column(table, (nni_text_span){"", 0});
    return status;
}

static nn_status add_header_names(const nni_sample *sample, nn_table *table,
                                  const table_layout *layout)
{
    nni_reader *reader = sample->reader;
    const nni_field *names = reader->fields + layout->header_names_prefix;
    nn_status status = NN_OK;
    for (uint32_t k = 0, index = 0; k < reader->model.slot_count && status == NN_OK; k++) {
        nni_field name = {0};
        if (k != layout->unnamed_column && index < layout->name_count)
            name = names[index++];
        if (reader->model.slots[k].type == NNI_SLOT_METADATA)
            name.length = 0;
        status = nni_unquote_field(reader, &name);
        if (status == NN_OK)
            status = nni_table_add_name(table, name.text, name.length);
    }
    if (status == NN_OK && reader->dialect.has_timestamp_prefix)
        status = nni_add_timestamp_column(table, layout->header_names_prefix
                                                     ? nni_get_field_span(reader->fields)
                                                     : (nni_text_span){"", 0});
    table->has_header = 1;
    table->header_line = sample->lines[layout->header].line;
    return status;
}

static nn_status name_columns(const nni_sample *sample, nn_table *table, table_layout *layout)
{
    nni_record record;
    if (layout->header < layout->first_row) {
        align_header(sample, table, layout);
        (void)nni_split_header(sample, layout->header, &record);
    }
    nn_status status = create_columns(sample, table, layout);
    if (status != NN_OK)
        return status;
    if (layout->name_count)
        return add_header_names(sample, table, layout);
    status = add_label_names(sample, table, layout->first_row);
    if (layout->header == layout->first_row && !table->has_header)
        nni_remark(table, NNI_ON_HEADER,
                   "there is no header, so the columns go by their numbers, 1 to %" PRIu32
                   "; if the first row holds names, pass --header",
                   sample->extent);
    return status;
}

/* The number of cells in a line that are known units, or that could be if `accepts_unknown`. */
static uint32_t count_units(const nni_sample *sample, uint32_t index, int accepts_unknown)
{
    enum { MAX_UNKNOWN_UNIT_LENGTH = 12 };
    const nni_record *record = &sample->lines[index].record;
    const nni_field *fields = nni_get_sample_fields(sample, index);
    uint32_t count = 0;
    if (record->count < sample->extent || record->extent > 2 * sample->reader->model.slot_count)
        return 0;
    for (uint32_t k = 0; k < record->extent && k < sample->extent; k++) {
        if (sample->reader->model.slots[k].type == NNI_SLOT_METADATA || !fields[k].length)
            continue;
        if (accepts_unknown &&
            (fields[k].length > MAX_UNKNOWN_UNIT_LENGTH || nni_field_is_value(&fields[k])))
            return 0;
        count += accepts_unknown || strchr("([", *fields[k].text) ||
                 nni_is_known_unit(nni_get_field_span(&fields[k]));
    }
    return count;
}

static int has_units_key(const nni_sample_line *line)
{
    for (uint32_t i = 0; i + 4 <= line->first_field.length; i++)
        if (nni_same_letters(line->first_field.text + i, 4, "unit"))
            return 1;
    return 0;
}

/* The line under the header with the most known units; or one whose key says that it holds units;
 * or the only line under the header. Returns `first_row` if there is none. */
static uint32_t find_units_line(const nni_sample *sample, const table_layout *layout)
{
    uint32_t best = layout->first_row, best_count = 0;
    for (uint32_t i = 0; i < layout->first_row; i++) {
        const int is_candidate = i > layout->header || (has_units_key(&sample->lines[i]) &&
                                                        i != layout->header && sample->extent > 2);
        const uint32_t count = is_candidate ? count_units(sample, i, 0) : 0;
        if (count > best_count) {
            best = i;
            best_count = count;
        }
    }
    const uint32_t next = layout->header + 1;
    if (!best_count && next + 1 == layout->first_row && count_units(sample, next, 1))
        return next;
    return best;
}

static nn_status read_units(const nni_sample *sample, nn_table *table, const table_layout *layout)
{
    const uint32_t index = layout->name_count ? find_units_line(sample, layout) : layout->first_row;
    if (index == layout->first_row)
        return NN_OK;
    const nni_field *fields = nni_get_sample_fields(sample, index);
    const int has_key = has_units_key(&sample->lines[index]);
    nn_status status = NN_OK;
    for (uint32_t k = 0; k < sample->extent && status == NN_OK; k++) {
        const nni_text_span unit = nni_strip_unit_brackets(nni_get_field_span(&fields[k]));
        const int is_key = has_key && nni_spans_equal(unit, nni_get_field_span(&fields[0]));
        if (unit.length && !is_key && !nni_field_is_value(&fields[k]) &&
            !nni_find_marker(unit, NULL) && sample->reader->model.slots[k].type == NNI_SLOT_NUMBER)
            status = nni_table_set_unit(table, k, unit.text, unit.length);
    }
    return status;
}

/* Devices print their banner and header again when they restart. */
static nn_status record_preamble(const nni_sample *sample, const table_layout *layout)
{
    nni_reader *reader = sample->reader;
    nn_status status = NN_OK;
    for (uint32_t i = 0, index; i < layout->first_row && status == NN_OK; i++) {
        const nni_record *record = &sample->lines[i].record;
        (void)nni_get_sample_fields(sample, i);
        const nni_text_span key = i == layout->header ? nni_get_payload_span(record)
                                                      : nni_get_preamble_key(reader, record);
        status = nni_words_add(i == layout->header ? &reader->header_text : &reader->preamble_keys,
                               key.text, key.length, &index);
    }
    return status;
}

static void remark_on_preamble(const nni_sample *sample, nn_table *table, nni_topic topic,
                               uint32_t first, uint32_t end)
{
    if (first >= end)
        return;
    const char *text = sample->lines[first].record.start;
    nni_remark(table, topic, "%" PRIu32 " line%s skipped as %s, from line %" PRIu32 ": %.*s",
               end - first, nni_plural(end - first),
               topic == NNI_ON_TITLE ? "a title" : "units or notes", sample->lines[first].line,
               nni_get_excerpt_length(text), text);
}

static void remark_on_metadata_columns(const nni_row_model *model, nn_table *table)
{
    uint32_t first = 0;
    while (first < model->slot_count && model->slots[first].type != NNI_SLOT_METADATA)
        first++;
    uint32_t end = first;
    while (end < model->slot_count && model->slots[end].type == NNI_SLOT_METADATA)
        end++;
    if (first < end)
        nni_remark(table, NNI_ON_SIDE_METADATA,
                   "columns %" PRIu32 " to %" PRIu32
                   " hold metadata beside the data, and are read as empty",
                   first + 1, end);
}

static nn_status find_layout(nni_sample *sample, table_layout *layout)
{
    nni_reader *reader = sample->reader;
    *layout = (table_layout){.unnamed_column = NNI_NO_COLUMN};
    if (reader->source.flags & NN_SOURCE_NO_HEADER) {
        reader->forced_row_line = sample->lines[0].line;
    } else {
        const nn_status status = nni_find_first_row(sample, &layout->first_row);
        if (status != NN_OK)
            return status;
    }
    if (reader->source.flags & NN_SOURCE_HEADER && !layout->first_row)
        layout->first_row = 1;
    measure_rows(sample, layout->first_row);
    layout->header = nni_find_header(sample, layout->first_row);
    layout->first_row = find_row_under_header(sample, layout);
    return NN_OK;
}

/* Moves the reader to the first row, or to the empty rows before it, which a model must not miss.
 */
static void seek_first_row(const nni_sample *sample, uint32_t first_row)
{
    nni_reader *reader = sample->reader;
    if (first_row && (reader->has_model || first_row == sample->count)) {
        const nni_sample_line *previous = &sample->lines[first_row - 1];
        reader->position = previous->record.next;
        reader->line = previous->line + previous->record.lines;
    } else if (!reader->has_model) {
        reader->position = sample->lines[first_row].record.start;
        reader->line = sample->lines[first_row].line;
    }
}

static nn_status apply_layout(nni_sample *sample, nn_table *table)
{
    table_layout layout;
    nn_status status = nni_build_row_model(sample);
    if (status == NN_OK)
        status = find_layout(sample, &layout);
    if (status == NN_OK)
        status = name_columns(sample, table, &layout);
    if (status == NN_OK)
        status = read_units(sample, table, &layout);
    if (status == NN_OK)
        status = record_preamble(sample, &layout);
    if (status != NN_OK)
        return status;
    nni_row_model *model = &sample->reader->model;
    model->min_fields = sample->extent;
    while (model->min_fields > 1 && model->slots[model->min_fields - 1].type == NNI_SLOT_METADATA)
        model->min_fields--;
    remark_on_preamble(sample, table, NNI_ON_TITLE, 0, layout.header);
    remark_on_preamble(sample, table, NNI_ON_UNITS, layout.header + 1, layout.first_row);
    remark_on_metadata_columns(model, table);
    seek_first_row(sample, layout.first_row);
    return NN_OK;
}

nn_status nni_detect_layout(nn_table *table, uint32_t field_count, nn_error *error)
{
    nni_reader *reader = table->reader;
    if (field_count > NN_MAX_COLUMNS)
        return nni_table_explain(table, error, NN_ERROR_LIMIT);
    if (!field_count && reader->has_ended)
        return nni_table_fail(table, error, NN_ERROR_DATA, 0, NNI_NO_COLUMN, "the file is empty");
    if (!field_count)
        return nni_table_fail(table, error, NN_ERROR_LIMIT, 0, NNI_NO_COLUMN,
                              "no row ends within the limit of %u bytes", NN_MAX_ROW_BYTES);
    reader->model.slot_count = reader->model.min_fields = field_count;
    nni_sample sample = {.reader = reader, .first_candidate = reader->source.header_line > 0};
    nn_status status = take_sample(&sample);
    if (status == NN_OK)
        status = sample.count ? apply_layout(&sample, table) : NN_ERROR_DATA;
    free(sample.lines);
    return nni_table_explain(table, error, status);
}

#endif
