/* Decides from a column's distinct cells whether it is meant to hold numbers, dates or text. */
#include "table_convert.h"

#if __STDC_HOSTED__

enum { MAX_MIXED_CATEGORIES = 12 }; /* more distinct numbers than this are measurements */

/* Counts of distinct cells. */
typedef struct column_evidence {
    uint32_t numbers, fractions; /* with the column's affixes; those that are not whole */
    uint32_t markers, dates, tuples, texts;
    uint32_t malformed; /* texts that were evidently meant as numbers */
    uint32_t hexadecimal_texts;
} column_evidence;

static int are_same_unit(nni_text_span a, nni_text_span b)
{
    if (a.length > 3 && a.text[a.length - 1] == 's' && a.length == b.length + 1)
        a.length--;
    else if (b.length > 3 && b.text[b.length - 1] == 's' && b.length == a.length + 1)
        b.length--;
    return nni_spans_equal(a, b);
}

static int has_affixes(const nni_quantity *quantity, const nni_affixes *affixes)
{
    return nni_spans_equal(quantity->label, affixes->label) &&
           are_same_unit(quantity->unit, affixes->unit);
}

static nni_field strip_affixes(nni_field field, const nni_affixes *affixes)
{
    const char *start = field.text, *end = start + field.length;
    const nni_text_span label = affixes->label, unit = affixes->unit;
    if (field.length >= label.length &&
        nni_spans_equal((nni_text_span){start, label.length}, label))
        start += label.length;
    if ((size_t)(end - start) >= unit.length &&
        nni_spans_equal((nni_text_span){end - unit.length, unit.length}, unit))
        end -= unit.length;
    return nni_create_field(start, end);
}

nni_field nni_parse_affixed_number(const char *text, const nni_affixes *affixes,
                                   const nni_cell_format *format)
{
    nni_field field = nni_create_text_field(text);
    nni_quantity quantity;
    const int is_declared = nni_is_declared_missing(format, nni_get_field_span(&field));
    /* Zero needs no unit. */
    if (!is_declared && nni_parse_quantity(&field, format, &quantity) &&
        (has_affixes(&quantity, affixes) ||
         (quantity.number.value == 0 && quantity.number.length == field.length))) {
        quantity.number.type = NNI_FIELD_NUMBER;
        return quantity.number;
    }
    field = strip_affixes(field, affixes);
    const nni_text_span bare = nni_get_field_span(&field);
    if (is_declared || !bare.length || nni_is_declared_missing(format, bare) ||
        nni_find_marker(bare, NULL))
        field.type = NNI_FIELD_MISSING;
    else if (bare.text >= text + affixes->label.length &&
             strlen(bare.text) >= bare.length + affixes->unit.length &&
             nni_parse_number_field(&field, format))
        field.type = NNI_FIELD_NUMBER; /* "T23" among "T22.5" */
    return field;
}

int nni_is_number_tuple(const char *text)
{
    const char *const end = text + strlen(text);
    if (end - text < 5 || !strchr("([{", *text) || !strchr(")]}", end[-1]) ||
        (*text == '(') != (end[-1] == ')'))
        return 0;
    const char *start = text + strspn(text, "([{ ");
    const char *next = nni_find_number_end(start, end, 0);
    if (next == start)
        return 0;
    next += strcspn(next, ",; ");
    next += strspn(next, ",; ");
    return nni_find_number_end(next, end, 0) > next;
}

static int has_assignment(nni_text_span label)
{
    return label.length &&
           (memchr(label.text, ':', label.length) || memchr(label.text, '=', label.length));
}

/* Boyer-Moore majority vote over the distinct cells. */
static nni_affixes find_majority_affixes(const nn_table *table, const nni_cell_set *set)
{
    nni_affixes majority = {{"", 0}, {"", 0}};
    uint32_t lead = 0;
    for (uint32_t i = 0; i < set->count; i++) {
        const nni_cell cell = {.bits = set->bits[i]};
        nni_quantity quantity = {.label = {"", 0}, .unit = {"", 0}, .number.value = cell.value};
        if (nni_cell_is_word(cell)) {
            const nni_field field = nni_create_text_field(nni_cell_text(table, cell, NULL));
            if (!nni_parse_quantity(&field, &table->format, &quantity))
                continue;
        }
        if (quantity.number.value == 0 && !quantity.label.length && !quantity.unit.length)
            continue;
        if (!lead)
            majority = (nni_affixes){quantity.label, quantity.unit};
        lead += has_affixes(&quantity, &majority) ? 1u : UINT32_MAX;
    }
    return majority;
}

/* "mV" and "V", or "MB" and "GB". */
static int differ_by_si_prefix(nni_text_span a, nni_text_span b)
{
    size_t common = 0;
    while (common < nni_min(a.length, b.length) &&
           a.text[a.length - 1 - common] == b.text[b.length - 1 - common])
        common++;
    const char *const prefixes = "|p|n|u|\xC2\xB5|\xCE\xBC|\xB5|m|c|k|g|t";
    return common && nni_is_one_of(a.text, a.length - common, prefixes) &&
           nni_is_one_of(b.text, b.length - common, prefixes);
}

/* Whether a number with other affixes than its column's is a measurement, unlike "1.6 TDI". */
static int is_stray_quantity(const nni_quantity *quantity, const nni_affixes *affixes,
                             int has_many_values)
{
    const int has_fraction = !nni_cell_is_whole((nni_cell){.value = quantity->number.value});
    const int has_known_unit = nni_is_known_unit(quantity->unit);
    return differ_by_si_prefix(quantity->unit, affixes->unit) ||
           (has_fraction && (has_known_unit || has_assignment(quantity->label) ||
                             (!quantity->label.length && !quantity->unit.length))) ||
           (has_many_values && (has_fraction || has_known_unit));
}

/* Whether a text that does not parse was meant as a number: "1,234.5.6", "1e99", "(5)", "3.2 mV".
 */
static int is_malformed_number(const char *text, const nni_affixes *affixes,
                               const nni_cell_format *format, int has_many_values)
{
    const nni_field field = nni_create_text_field(text);
    nni_quantity quantity;
    if (nni_parse_quantity(&field, format, &quantity))
        return is_stray_quantity(&quantity, affixes, has_many_values);
    float value;
    if (nn_parse_float(text, &value) == NN_ERROR_OVERFLOW)
        return 1;
    if (!nni_starts_like_number(nni_get_field_span(&field)))
        return 0;
    const char *digits = text + strcspn(text, "0123456789");
    const char *rest = digits + strspn(digits, "0123456789.,' ");
    const char *point = memchr(digits, '.', (size_t)(rest - digits));
    if (point && !nni_is_digit(point[1]) && *rest)
        return 0; /* a file name or a numbered item */
    if (*text == '[' && strchr(text, ')'))
        return 0; /* an interval */
    const int has_one_point = point && !memchr(point + 1, '.', (size_t)(rest - point - 1));
    if (point && !has_one_point && !memchr(digits, ',', (size_t)(rest - digits)))
        return 0; /* a version or an IP address */
    return !rest[strspn(rest, "-%)")] || (has_many_values && has_one_point);
}

static int is_short_hexadecimal(const char *text)
{
    const size_t length = strspn(text, "0123456789abcdefABCDEF");
    return !text[length] && length <= 4;
}

static void add_text_evidence(const nn_table *table, const char *text, const nni_affixes *affixes,
                              int has_many_values, column_evidence *evidence)
{
    nni_field field = nni_create_text_field(text);
    nni_classify_field(&field, &table->format, 0);
    if (field.type == NNI_FIELD_DATE) {
        evidence->dates++;
    } else if (nni_is_number_tuple(text)) {
        evidence->tuples++;
    } else if (is_malformed_number(text, affixes, &table->format, has_many_values)) {
        evidence->malformed++;
    } else {
        evidence->texts++;
        evidence->hexadecimal_texts += (uint32_t)is_short_hexadecimal(text);
    }
}

static column_evidence collect_evidence(const nn_table *table, const nni_cell_set *set,
                                        const nni_affixes *affixes)
{
    column_evidence evidence = {0};
    for (uint32_t i = 0; i < set->count; i++) {
        nni_cell cell = {.bits = set->bits[i]};
        if (nni_cell_is_word(cell)) {
            const char *text = nni_cell_text(table, cell, NULL);
            const nni_field field = nni_parse_affixed_number(text, affixes, &table->format);
            evidence.markers += field.type == NNI_FIELD_MISSING;
            if (field.type == NNI_FIELD_TEXT)
                add_text_evidence(table, text, affixes, set->count > MAX_MIXED_CATEGORIES,
                                  &evidence);
            if (field.type != NNI_FIELD_NUMBER)
                continue;
            cell.value = field.value;
        }
        evidence.numbers++;
        evidence.fractions += !nni_cell_is_whole(cell);
    }
    return evidence;
}

static size_t count_unparsed_rows(const nn_table *table, uint32_t column,
                                  const nni_affixes *affixes)
{
    size_t count = 0;
    for (size_t row = 0; row < table->rows; row++) {
        const char *text = nn_table_text(table, row, column);
        count +=
            text && nni_parse_affixed_number(text, affixes, &table->format).type == NNI_FIELD_TEXT;
    }
    return count;
}

/* Numbers beside texts are measurements with bad cells, or else categories such as 2, 4 and "more":
 * those are few and whole, and their texts are too frequent to be typos. */
static int is_numeric_with_bad_cells(const nn_table *table, uint32_t column,
                                     const column_evidence *evidence, const nni_affixes *affixes)
{
    const uint32_t texts = evidence->texts + evidence->dates;
    const uint32_t malformed = evidence->malformed + evidence->tuples;
    const int is_plain = !affixes->label.length && !affixes->unit.length;
    if (malformed > texts ||
        (evidence->numbers > MAX_MIXED_CATEGORIES && evidence->numbers > texts))
        return 1;
    if (!evidence->numbers)
        return 0;
    if (is_plain && evidence->numbers > MAX_MIXED_CATEGORIES &&
        texts == evidence->hexadecimal_texts)
        return 1;
    const size_t present = table->rows - table->columns[column].empty;
    const size_t unparsed = count_unparsed_rows(table, column, affixes);
    const int has_codes = affixes->unit.length && !nni_is_known_unit(affixes->unit);
    if (malformed || (evidence->fractions && !has_codes))
        return unparsed <= present / 2;
    if (!is_plain)
        return unparsed <= present / 20;
    const int are_categories = evidence->numbers + texts <= MAX_MIXED_CATEGORIES && unparsed >= 3 &&
                               unparsed >= present / 20 && unparsed >= 2 * (size_t)texts;
    return !are_categories && unparsed <= present / 2;
}

nni_content nni_infer_column_content(const nn_table *table, uint32_t column, nni_cell_set *set,
                                     nni_affixes *affixes)
{
    const nni_column *stored = &table->columns[column];
    if (stored->holds_dates)
        return NNI_CONTENT_DATES;
    if (stored->has_affixes) {
        *affixes = nni_get_column_affixes(table, column);
        return NNI_CONTENT_NUMBERS;
    }
    nni_table_collect(table, column, NULL, set);
    *affixes = find_majority_affixes(table, set);
    /* A few values such as "v1.2" are versions. */
    if (set->count <= MAX_MIXED_CATEGORIES && !stored->expects_numbers &&
        !has_assignment(affixes->label) && nni_get_label_name(affixes->label).length)
        return NNI_CONTENT_TEXT;
    const column_evidence evidence = collect_evidence(table, set, affixes);
    const uint32_t value_count = set->count - evidence.markers;
    if (2 * evidence.dates > value_count)
        return NNI_CONTENT_DATES;
    if (stored->expects_numbers)
        return NNI_CONTENT_NUMBERS;
    if (evidence.numbers == value_count) /* "over" and "under" alone are categories */
        return value_count || evidence.markers == 1 ? NNI_CONTENT_NUMBERS : NNI_CONTENT_TEXT;
    if (evidence.tuples == 1 && value_count == 1)
        return NNI_CONTENT_TUPLE;
    return is_numeric_with_bad_cells(table, column, &evidence, affixes) ? NNI_CONTENT_NUMBERS
                                                                        : NNI_CONTENT_TEXT;
}

#endif
