/* Decides what kind each column is, from all of its cells. */
#include "table_convert.h"

#if __STDC_HOSTED__
#include <stdio.h>
#include <stdlib.h>

/* The readings with which SCPI instruments report an overflow and "not a number". */
#define SCPI_OVERFLOW 9.9e37f
#define SCPI_NOT_A_NUMBER 9.91e37f

uint32_t nni_search_bits(const uint32_t *sorted, uint32_t count, uint32_t bits)
{
    uint32_t low = 0;
    for (; count > 1; count -= count / 2)
        low += (sorted[low + count / 2 - 1] < bits) * (count / 2);
    return count ? low + (sorted[low] < bits) : 0;
}

void nni_table_collect(const nn_table *table, uint32_t column, const uint8_t *keep,
                       nni_cell_set *set)
{
    set->count = 0;
    for (size_t row = 0; row < table->rows && set->count <= NN_MAX_CATEGORIES; row++) {
        const uint32_t bits = nni_table_cell(table, row, column).bits;
        if (bits == NNI_EMPTY_CELL || (keep && !keep[row]))
            continue;
        const uint32_t at = nni_search_bits(set->bits, set->count, bits);
        if (at < set->count && set->bits[at] == bits)
            continue;
        memmove(set->bits + at + 1, set->bits + at, (set->count++ - at) * sizeof bits);
        set->bits[at] = bits;
    }
}

static void clear_overflow_reading(nn_table *table, nni_cell *cell)
{
    if (nni_magnitude(cell->value) != nni_bits(SCPI_OVERFLOW) &&
        nni_magnitude(cell->value) != nni_bits(SCPI_NOT_A_NUMBER))
        return;
    cell->bits = NNI_EMPTY_CELL;
    if (!*table->remarks[NNI_ON_MISSING_MARKERS])
        nni_remark(table, NNI_ON_MISSING_MARKERS,
                   "the overflow reading 9.9e+37 is read as an empty cell");
}

/* Counts the empty cells and the texts of each column. */
static void count_cells(nn_table *table)
{
    const uint32_t stride = table->stride, min_special_bits = nni_bits(SCPI_OVERFLOW);
    for (uint32_t i = 0; i < stride; i++)
        table->columns[i].empty = table->columns[i].words = 0;
    for (size_t row = 0; row < table->rows; row++) {
        nni_cell *cells = nni_get_cell_pointer(table, row, 0);
        for (uint32_t i = 0; i < stride; i++) {
            if ((cells[i].bits & INT32_MAX) < min_special_bits)
                continue;
            if (nni_cell_is_number(cells[i]))
                clear_overflow_reading(table, &cells[i]);
            table->columns[i].empty += cells[i].bits == NNI_EMPTY_CELL;
            table->columns[i].words += (size_t)nni_cell_is_word(cells[i]);
        }
    }
}

static nn_status convert_numeric_column(nn_table *table, uint32_t index, const nni_affixes *affixes)
{
    const uint32_t markers = table->format.numeric_markers;
    nn_status status = nni_set_column_affixes(table, index, affixes);
    const nni_affixes stored = nni_get_column_affixes(table, index);
    if (status == NN_OK && table->columns[index].cell_unit)
        status = nni_reject_bare_numbers(table, index);
    if (status == NN_OK)
        status = nni_convert_to_numbers(table, index, &stored);
    if (table->columns[index].empty ==
        table->rows) /* without a number, its marker is no evidence */
        table->format.numeric_markers = markers;
    return status;
}

/* Sets the kind of a column, provisionally NN_COLUMN_CATEGORY for any text. */
static nn_status convert_column(nn_table *table, uint32_t index, nni_cell_set *set)
{
    nni_column *column = &table->columns[index];
    nni_affixes affixes;
    column->kind = column->holds_dates ? NN_COLUMN_TIME : NN_COLUMN_NUMBER;
    if (!column->words && !column->cell_unit)
        return NN_OK;
    const nni_content content = column->holds_text || column->has_model_categories
                                    ? NNI_CONTENT_TEXT
                                    : nni_infer_column_content(table, index, set, &affixes);
    if (content == NNI_CONTENT_NUMBERS)
        return convert_numeric_column(table, index, &affixes);
    column->kind = content == NNI_CONTENT_DATES   ? NN_COLUMN_TIME
                   : content == NNI_CONTENT_TUPLE ? NN_COLUMN_TEXT
                                                  : NN_COLUMN_CATEGORY;
    return content == NNI_CONTENT_DATES ? nni_convert_to_dates(table, index) : NN_OK;
}

/* Markers in text are decided after all conversions, which show how missing numbers are written. */
static void finish_column(nn_table *table, uint32_t index, nni_cell_set *set)
{
    nni_column *column = &table->columns[index];
    column->categories = 0;
    nni_clear_declared_numbers(table, index);
    if (column->kind == NN_COLUMN_CATEGORY || column->kind == NN_COLUMN_TEXT) {
        nni_clear_text_markers(table, index, set);
        const size_t present = table->rows - column->empty;
        const int rarely_repeats = (set->count > 20 && set->count > present / 2) ||
                                   (set->count >= 8 && set->count == present);
        if (rarely_repeats || set->count > NN_MAX_CATEGORIES)
            column->kind = NN_COLUMN_TEXT;
        column->categories = set->count;
    }
    if (column->empty == table->rows)
        column->kind = NN_COLUMN_EMPTY;
    if (column->kind == NN_COLUMN_NUMBER && column->words + column->empty < table->rows)
        column->has_affixes = 1;
    column->first_word = 0;
    while (column->words && !nni_cell_is_word(nni_table_cell(table, column->first_word, index)))
        column->first_word++;
}

/* Writes why a text in a numeric column is not a number. */
static void describe_bad_number(const nn_table *table, uint32_t index, const char *text,
                                char *cause, size_t bytes)
{
    const nni_affixes affixes = nni_get_column_affixes(table, index);
    const nni_field field = nni_create_text_field(text);
    const nni_cell_format undecided = {0};
    nni_quantity quantity;
    float value;
    const char *detail = "";
    if (nni_parse_affixed_number(text, &affixes, &table->format).flags & NNI_FIELD_AMBIGUOUS) {
        (void)snprintf(cause, bytes,
                       "is ambiguous: its mark may be a decimal mark or a thousands separator; "
                       "pass --decimal . or --decimal ,");
        return;
    }
    if (nn_parse_float(text, &value) == NN_ERROR_OVERFLOW) {
        detail = " that a float can hold";
    } else if (nni_is_number_tuple(text)) {
        detail = " but a list of numbers; give each its own column";
    } else if (!text[strspn(text, "0123456789abcdefABCDEF")] && strpbrk(text, "0123456789") &&
               !affixes.unit.length) {
        detail =
            "; if it is hexadecimal it needs the prefix 0x, and if it has a unit all cells need it";
    } else if (nni_parse_quantity(&field, &table->format, &quantity) && !strchr("<>", *text) &&
               table->columns[index].kind == NN_COLUMN_NUMBER) {
        const int label_differs = !nni_spans_equal(quantity.label, affixes.label);
        const nni_text_span expected = label_differs ? affixes.label : affixes.unit;
        (void)snprintf(
            cause, bytes,
            "is not a number like the others: the %s varies, and other cells have %s%.*s%s",
            label_differs ? "label" : "unit", expected.length ? "\"" : "none", (int)expected.length,
            expected.text, expected.length ? "\"" : "");
        return;
    } else if (nni_parse_affixed_number(text, &affixes, &undecided).type == NNI_FIELD_NUMBER) {
        detail = "; if its decimal mark is right, name that with --decimal";

    } else if (!nni_starts_like_number(nni_get_field_span(&field))) {
        detail = "; if it means an empty cell, name it with --missing";
    }
    (void)snprintf(cause, bytes, "is not a number%s", detail);
}

nn_status nni_table_need_numbers(const nn_table *table, uint32_t index, nn_error *error)
{
    const nni_column *column = &table->columns[index];
    if (column->vague_line && !column->date_order)
        return nni_table_fail(table, error, NN_ERROR_PARSE, column->vague_line, index,
                              "the date can be read in two ways; write dates as 2024-01-31");
    if (!column->words)
        return NN_OK;
    const char *text = nn_table_text(table, column->first_word, index);
    char cause[200] = "is not a date or time";
    if (!column->holds_dates)
        describe_bad_number(table, index, text, cause, sizeof cause);
    return nni_table_fail(table, error, NN_ERROR_PARSE, nn_table_line(table, column->first_word),
                          index, "\"%.60s\" %s", text, cause);
}

static nn_status infer_column_kinds(nn_table *table)
{
    nni_cell_set *set = malloc(sizeof *set);
    if (!set)
        return NN_ERROR_MEMORY;
    table->width = table->stride;
    count_cells(table);
    nn_status status = NN_OK;
    int has_conversions = 0;
    const char decimal = table->format.decimal;
    for (uint32_t i = 0; i < table->stride && status == NN_OK; i++) {
        const size_t text_count = table->columns[i].words;
        status = convert_column(table, i, set);
        has_conversions |=
            table->columns[i].words < text_count && table->columns[i].kind == NN_COLUMN_NUMBER;
    }
    /* A later column may have decided the decimal mark that an earlier one needs. */
    for (uint32_t i = 0; i < table->stride && decimal != table->format.decimal && status == NN_OK;
         i++) {
        const nni_affixes affixes = nni_get_column_affixes(table, i);
        if (table->columns[i].kind == NN_COLUMN_NUMBER && table->columns[i].words)
            status = nni_convert_to_numbers(table, i, &affixes);
    }
    if (has_conversions)
        count_cells(table); /* for overflow readings that had a unit */
    for (uint32_t i = 0; i < table->stride && status == NN_OK; i++)
        finish_column(table, i, set);
    free(set);
    return status;
}

nn_status nni_table_survey(nn_table *table, int lazy, nn_error *error)
{
    nn_status status = infer_column_kinds(table);
    if (status != NN_OK)
        return nni_table_explain(table, error, status);
    while (!table->streams && !table->from_memory && table->width > 1 &&
           !table->columns[table->width - 1].named &&
           table->columns[table->width - 1].kind == NN_COLUMN_EMPTY)
        table->width--;
    status = nni_table_explain(table, error, nni_detect_column_roles(table));
    for (uint32_t i = 0; i < table->width && !lazy && status == NN_OK; i++)
        if (table->columns[i].kind == NN_COLUMN_NUMBER)
            status = nni_table_need_numbers(table, i, error);
    return status;
}

#endif
