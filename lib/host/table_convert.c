/* Stores numbers and dates, and converts a column's texts to them. Cells that are ambiguous on
 * their own, such as 1,234 and 01/02/2024, stay texts until the whole column can decide. */
#include "table_convert.h"

#if __STDC_HOSTED__
#include <inttypes.h>

static void set_decimal_mark(nn_table *table, char decimal)
{
    table->format.decimal = decimal;
    table->format.allows_grouping = 1;
    if (decimal == ',')
        nni_remark(table, NNI_ON_DECIMAL, "numbers have a decimal comma");
}

nn_status nni_table_store_value(nn_table *table, size_t row, uint32_t column,
                                const nni_field *field)
{
    nni_column *stored = &table->columns[column];
    nni_get_cell_pointer(table, row, column)->value = field->value;
    if (field->type == NNI_FIELD_DATE) {
        if (!stored->date_order)
            stored->date_order = field->flags & (NNI_FIELD_DAY_FIRST | NNI_FIELD_MONTH_FIRST);
        stored->precision = NNI_PRECISION_PINNED;
        return nni_table_set_precise(table, row, column, field->precise);
    }
    if (!table->format.decimal &&
        field->flags & (NNI_FIELD_DECIMAL_POINT | NNI_FIELD_DECIMAL_COMMA))
        set_decimal_mark(table, field->flags & NNI_FIELD_DECIMAL_POINT ? '.' : ',');
    char number[NN_FLOAT_TEXT];
    if (field->flags & NNI_FIELD_GROUPED && !*table->remarks[NNI_ON_THOUSANDS])
        nni_remark(table, NNI_ON_THOUSANDS,
                   "numbers have thousands marks: %.*s on line %" PRIu32 " is %s",
                   (int)field->length, field->text, nn_table_line(table, row),
                   nni_cell_text(table, (nni_cell){.value = field->value}, number));
    if (!(field->flags & NNI_FIELD_LONG) || stored->precision == NNI_PRECISION_DROPPED)
        return NN_OK;
    return nni_table_set_precise(table, row, column, nni_get_precise_value(field, &table->format));
}

/* What a column shows about numbers such as 1,234. */
typedef struct mark_evidence {
    char certain_decimal, ambiguous_mark;
    int has_trailing_zero; /* as in 1.000, which a writer that prints 975 would have shortened */
    float max_unmarked;
} mark_evidence;

static mark_evidence collect_mark_evidence(const nn_table *table, uint32_t column,
                                           const nni_affixes *affixes)
{
    mark_evidence evidence = {0};
    for (size_t row = 0; row < table->rows && !evidence.certain_decimal; row++) {
        const char *text = nn_table_text(table, row, column);
        nni_field field = {.value = nn_table_number(table, row, column)};
        if (text)
            field = nni_parse_affixed_number(text, affixes, &table->format);
        if (text ? field.type != NNI_FIELD_NUMBER : !nni_is_finite(field.value))
            continue;
        if (field.flags & (NNI_FIELD_DECIMAL_POINT | NNI_FIELD_DECIMAL_COMMA)) {
            evidence.certain_decimal = field.flags & NNI_FIELD_DECIMAL_POINT ? '.' : ',';
        } else if (text && field.flags & NNI_FIELD_AMBIGUOUS) {
            evidence.ambiguous_mark = memchr(field.text, '.', field.length) ? '.' : ',';
            evidence.has_trailing_zero |= field.text[field.length - 1] == '0';
        } else if (nni_abs(field.value) > evidence.max_unmarked) {
            evidence.max_unmarked = nni_abs(field.value);
        }
    }
    return evidence;
}

/* Returns the decimal mark, or 0 if the column cannot decide. */
static char choose_decimal_mark(const nn_table *table, const mark_evidence *evidence)
{
    const char mark = evidence->ambiguous_mark;
    if (evidence->certain_decimal || !mark)
        return evidence->certain_decimal;
    if (evidence->max_unmarked >= 1000)
        return mark;
    if (evidence->max_unmarked >= 100 && evidence->has_trailing_zero)
        return mark == '.' ? ',' : '.';
    const char usual_mark = table->format.has_semicolons ? ',' : '.';
    return (char)(mark == usual_mark && evidence->max_unmarked < 100 ? mark : 0);
}

nni_affixes nni_get_column_affixes(const nn_table *table, uint32_t column)
{
    const nni_column *stored = &table->columns[column];
    const char *label =
        stored->cell_label ? nni_words_at(&table->affixes, stored->cell_label - 1) : "";
    const char *unit =
        stored->cell_unit ? nni_words_at(&table->affixes, stored->cell_unit - 1) : "";
    return (nni_affixes){{label, strlen(label)}, {unit, strlen(unit)}};
}

nn_status nni_set_column_affixes(nn_table *table, uint32_t column, const nni_affixes *affixes)
{
    nni_column *stored = &table->columns[column];
    uint32_t label, unit;
    if (stored->has_affixes || (!affixes->label.length && !affixes->unit.length))
        return NN_OK;
    nn_status status =
        nni_words_add(&table->affixes, affixes->label.text, affixes->label.length, &label);
    if (status == NN_OK)
        status = nni_words_add(&table->affixes, affixes->unit.text, affixes->unit.length, &unit);
    if (status != NN_OK)
        return status;
    stored->has_affixes = 1;
    stored->cell_label = label + 1;
    stored->cell_unit = unit + 1;
    const nni_text_span bare = nni_strip_unit_brackets(affixes->unit);
    if (!bare.length || *bare.text == '\\') /* the "\r\n" of a printed Python bytes object */
        return NN_OK;
    return nni_table_set_unit(table, column, bare.text, bare.length);
}

/* Replaces the text in a cell by a value, or empties the cell for a marker. */
static nn_status replace_text_cell(nn_table *table, size_t row, uint32_t column,
                                   const nni_field *field)
{
    nni_column *stored = &table->columns[column];
    stored->words--;
    if (nni_field_is_value(field))
        return nni_table_store_value(table, row, column, field);
    nni_table_record_marker(table, nni_get_field_span(field));
    nni_get_cell_pointer(table, row, column)->bits = NNI_EMPTY_CELL;
    stored->empty++;
    return NN_OK;
}

nn_status nni_reject_bare_numbers(nn_table *table, uint32_t column)
{
    nn_status status = NN_OK;
    for (size_t row = 0; row < table->rows && status == NN_OK; row++) {
        nni_cell *cell = nni_get_cell_pointer(table, row, column);
        if (!nni_cell_is_number(*cell) || cell->value == 0)
            continue;
        char number[NN_FLOAT_TEXT];
        status = nni_table_add_word(table, number, nn_format_float(number, cell->value), cell);
        table->columns[column].words++;
    }
    return status;
}

nn_status nni_convert_to_numbers(nn_table *table, uint32_t column, const nni_affixes *affixes)
{
    if (!table->format.decimal) {
        const mark_evidence evidence = collect_mark_evidence(table, column, affixes);
        const char decimal = choose_decimal_mark(table, &evidence);
        if (decimal)
            set_decimal_mark(table, decimal);
        if (decimal == ',' && decimal == evidence.ambiguous_mark && !evidence.certain_decimal)
            nni_remark(table, NNI_ON_DECIMAL,
                       "in numbers like 1,234 the mark is read as a decimal comma; if it marks "
                       "thousands, pass --decimal .");
    }
    nn_status status = NN_OK;
    for (size_t row = 0; row < table->rows && status == NN_OK; row++) {
        const char *text = nn_table_text(table, row, column);
        if (!text)
            continue;
        const nni_field field = nni_parse_affixed_number(text, affixes, &table->format);
        if (field.type != NNI_FIELD_TEXT && !(field.flags & NNI_FIELD_AMBIGUOUS))
            status = replace_text_cell(table, row, column, &field);
    }
    return status;
}

static nni_field parse_date_cell(const nn_table *table, size_t row, uint32_t column, uint16_t order)
{
    const char *text = nn_table_text(table, row, column);
    nni_field field = nni_create_text_field(text ? text : "");
    nni_classify_field(&field, &table->format, order);
    return field;
}

/* The sum of the absolute steps between rows, if ambiguous dates are read in this order. */
static double sum_date_steps(const nn_table *table, uint32_t column, uint16_t order)
{
    double sum = 0, previous = 0;
    int has_previous = 0;
    for (size_t row = 0; row < table->rows; row++) {
        const nni_field field = parse_date_cell(table, row, column, order);
        if (field.type != NNI_FIELD_DATE && !nni_cell_is_number(nni_table_cell(table, row, column)))
            continue;
        const double time = field.type == NNI_FIELD_DATE
                                ? field.precise
                                : nn_table_get_number_f64(table, row, column);
        sum += !has_previous ? 0 : time > previous ? time - previous : previous - time;
        previous = time;
        has_previous = 1;
    }
    return sum;
}

/* One date with a day above 12 decides. So does a clock that passes midnight, since the wrong order
 * makes it jump by a month. Otherwise the column is ambiguous, and is read in the order that gives
 * the smaller steps. */
static uint16_t choose_date_order(nn_table *table, uint32_t column)
{
    nni_column *stored = &table->columns[column];
    uint32_t ambiguous_line = 0;
    int has_times = 1;
    for (size_t row = 0; row < table->rows && !stored->date_order; row++) {
        const nni_field field = parse_date_cell(table, row, column, 0);
        if (field.type != NNI_FIELD_DATE)
            continue;
        stored->date_order = field.flags & (NNI_FIELD_DAY_FIRST | NNI_FIELD_MONTH_FIRST);
        has_times &= field.flags & NNI_FIELD_TIME_OF_DAY && field.length > 8;
        if (field.flags & NNI_FIELD_AMBIGUOUS && !ambiguous_line)
            ambiguous_line = nn_table_line(table, row);
    }
    if (stored->date_order || !ambiguous_line)
        return stored->date_order;
    const double day_first = sum_date_steps(table, column, NNI_FIELD_DAY_FIRST);
    const double month_first = sum_date_steps(table, column, NNI_FIELD_MONTH_FIRST);
    const uint16_t order = month_first < day_first ? NNI_FIELD_MONTH_FIRST : NNI_FIELD_DAY_FIRST;
    const double smaller = month_first < day_first ? month_first : day_first;
    if (has_times && day_first != month_first && smaller < 43200.0 * (double)(table->rows - 1))
        stored->date_order = order;
    else if (!stored->vague_line)
        stored->vague_line = ambiguous_line;
    return order;
}

nn_status nni_convert_to_dates(nn_table *table, uint32_t column)
{
    const uint16_t order = choose_date_order(table, column);
    table->columns[column].holds_dates = 1;
    nn_status status = NN_OK;
    for (size_t row = 0; row < table->rows && status == NN_OK; row++) {
        const nni_field field = parse_date_cell(table, row, column, order);
        if (field.type == NNI_FIELD_DATE || field.type == NNI_FIELD_MISSING)
            status = replace_text_cell(table, row, column, &field);
    }
    return status;
}

#endif
