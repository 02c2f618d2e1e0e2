/* Classifies one field, and parses numbers and missing-value markers. */
#include "table_field.h"

#if __STDC_HOSTED__

enum { MAX_NUMBER_LENGTH = 400, MAX_MARKER_LENGTH = 16, MAX_FLOAT_DIGITS = 7 };

nni_field nni_create_field(const char *start, const char *end)
{
    while (start < end &&
           (*start == ' ' || *start == '\t' || (end - start > 1 && !memcmp(start, "\xC2\xA0", 2))))
        start += *start == '\xC2' ? 2 : 1;
    while (start < end && (end[-1] == ' ' || end[-1] == '\t' || end[-1] == '\x1A' ||
                           (end - start > 1 && !memcmp(end - 2, "\xC2\xA0", 2))))
        end -= end[-1] == '\xA0' ? 2 : 1;
    return (nni_field){.text = start,
                       .length = (uint32_t)(end - start),
                       .type = start < end ? NNI_FIELD_TEXT : NNI_FIELD_BLANK};
}

/* The length of the thousands separator at `text`, or 0. */
static size_t get_group_separator_length(const char *text, char decimal, int allows_other_mark)
{
    if (*text == ' ' || *text == '\'' || *text == '\xA0' ||
        (allows_other_mark && *text == (decimal == '.' ? ',' : '.')))
        return 1;
    if (!strncmp(text, "\xC2\xA0", 2))
        return 2;
    const int is_wide = !strncmp(text, "\xE2\x80\xAF", 3) || !strncmp(text, "\xE2\x80\x89", 3) ||
                        !strncmp(text, "\xE2\x80\x99", 3);
    return is_wide ? 3 : 0;
}

static size_t count_leading_digits(const char *text)
{
    size_t count = 0;
    while (nni_is_digit(text[count]))
        count++;
    return count;
}

/* Removes the thousands separators from the digits at `text`. Returns 1 if there were any. */
static int remove_group_separators(char *text, char decimal, int allows_other_mark)
{
    const size_t leading = count_leading_digits(text);
    if (leading < 1 || leading > 3 || *text == '0')
        return 0;
    char *position = text + leading;
    for (;; position += 3) {
        const size_t length = get_group_separator_length(position, decimal, allows_other_mark);
        if (!length || count_leading_digits(position + length) != 3)
            return position > text + leading;
        memmove(position, position + length, strlen(position + length) + 1);
    }
}

static int parse_decimal_field(nni_field *field, char decimal, int allows_other_mark)
{
    char copy[MAX_NUMBER_LENGTH], *text = copy;
    if (field->length >= sizeof copy)
        return 0;
    memcpy(copy, field->text, field->length);
    copy[field->length] = 0;
    if (!strncmp(text, "\xE2\x88\x92", 3)) { /* U+2212 MINUS SIGN */
        text += 2;
        *text = '-';
    }
    const int is_grouped =
        remove_group_separators(text + (*text == '-' || *text == '+'), decimal, allows_other_mark);
    float value;
    const char *end = nni_scan_float(text, decimal, &value);
    if (!end || *end || !nni_is_finite(value) || (is_grouped && strpbrk(text, "eE")))
        return 0;
    field->value = value;
    field->flags |= is_grouped ? NNI_FIELD_GROUPED : 0;
    field->flags |= field->length > MAX_FLOAT_DIGITS ? NNI_FIELD_LONG : 0;
    return 1;
}

/* 0x1A3 or 0b101, of up to 64 bits. */
static int parse_radix_field(nni_field *field)
{
    const uint32_t sign_length = *field->text == '-';
    const char *text = field->text + sign_length, *end = field->text + field->length;
    if (end - text < 3 || *text != '0' || ((text[1] | 32) != 'x' && text[1] != 'b'))
        return 0;
    const int digit_bits = text[1] == 'b' ? 1 : 4;
    if ((end - text - 2) * digit_bits > 64)
        return 0;
    uint64_t value = 0;
    for (text += 2; text < end; text++) {
        const int digit = nni_is_digit(*text)          ? *text - '0'
                          : nni_is_ascii_letter(*text) ? (*text | 32) - 'a' + 10
                                                       : 16;
        if (digit >> digit_bits)
            return 0;
        value = value << digit_bits | (uint64_t)digit;
    }
    field->precise = sign_length ? -(double)value : (double)value;
    field->value = (float)field->precise;
    field->flags |= NNI_FIELD_RADIX | (value >> 23 ? NNI_FIELD_LONG : 0);
    return 1;
}

int nni_parse_number_field(nni_field *field, const nni_cell_format *format)
{
    if (!field->length || nni_is_ascii_letter(*field->text))
        return 0;
    if (parse_radix_field(field))
        return 1;
    if (format->decimal)
        return parse_decimal_field(field, format->decimal, format->allows_grouping);
    if (!memchr(field->text, '.', field->length) && !memchr(field->text, ',', field->length))
        return parse_decimal_field(field, '.', 0);
    nni_field with_comma = *field;
    const int fits_point = parse_decimal_field(field, '.', 1);
    const int fits_comma = parse_decimal_field(&with_comma, ',', 1);
    if (!fits_point && !fits_comma)
        return 0;
    if (!fits_point)
        *field = with_comma;
    field->flags |= !fits_point   ? NNI_FIELD_DECIMAL_COMMA
                    : !fits_comma ? NNI_FIELD_DECIMAL_POINT
                                  : NNI_FIELD_AMBIGUOUS;
    return 1;
}

double nni_get_precise_value(const nni_field *field, const nni_cell_format *format)
{
    if (field->type == NNI_FIELD_DATE || field->flags & NNI_FIELD_RADIX)
        return field->precise;
    const int has_comma = format->decimal == ',' || field->flags & NNI_FIELD_DECIMAL_COMMA;
    return nni_parse_double(field->text, field->length, has_comma ? ',' : '.');
}

int nni_starts_like_number(nni_text_span text)
{
    size_t index = 0;
    while (index < text.length && index < 3 && strchr("+-.([<>~$", text.text[index]))
        index++;
    return index < text.length && nni_is_digit(text.text[index]);
}

/* "****", "####" or "---": a fixed-width field that overflowed or has no reading. */
static int is_filler_run(nni_text_span text)
{
    for (size_t i = 0; i < text.length; i++)
        if (text.text[i] != *text.text && text.text[i] != '.')
            return 0;
    return *text.text == '-' || *text.text == '.' || (text.length > 1 && strchr("*#+", *text.text));
}

static int is_numeric_only_marker(nni_text_span text)
{
    if (is_filler_run(text) || nni_is_one_of(text.text, text.length, "\xE2\x80\x93|\xE2\x80\x94"))
        return 1;
    while (text.length > 1 && (*text.text == '+' || *text.text == '-')) {
        text.text++;
        text.length--;
    }
    if (text.length > 3 && !memcmp(text.text, "1.#", 3)) /* Microsoft's C runtime: 1.#INF */
        return 1;
    return nni_is_one_of(
        text.text, text.length,
        "inf|infinity|\xE2\x88\x9E|nan|nan(ind)|ovf|ovfl|ovl|ovld|ovr|ol|o.l|o.l.|"
        "over|under|overflow|underflow|overload|overrange|underrange|over range|"
        "under range|out of range|[n/a]|(null)|missing|unknown|unavailable|undefined|no data");
}

nni_marker_scope nni_find_marker(nni_text_span text, uint32_t *bit)
{
    static const char *const class_names[] = {"na", "n/a", "null", "none", "nil", "n.a."};
    if (bit)
        *bit = 0;
    const int is_sodium = nni_spans_equal(text, (nni_text_span){"Na", 2});
    if (!text.length || text.length > MAX_MARKER_LENGTH || is_sodium)
        return NNI_MARKER_NONE;
    for (uint32_t i = 0; i < NNI_COUNT(class_names); i++) {
        if (!nni_same_letters(text.text, text.length, class_names[i]))
            continue;
        if (bit)
            *bit = 1u << i;
        return NNI_MARKER_BY_EVIDENCE;
    }
    const int is_proper_name = nni_spans_equal(text, (nni_text_span){"Nan", 3});
    if ((!is_proper_name && nni_is_one_of(text.text, text.length, "?|#n/a|<na>|nan|-nan|\\n")) ||
        nni_spans_equal(text, (nni_text_span){"NaT", 3}))
        return NNI_MARKER_ANY_COLUMN;
    return is_numeric_only_marker(text) ? NNI_MARKER_NUMERIC : NNI_MARKER_NONE;
}

static int has_digit(const nni_field *field)
{
    for (uint32_t i = 0; i < field->length; i++)
        if (nni_is_digit(field->text[i]))
            return 1;
    return 0;
}

static nni_field_type parse_field_value(nni_field *field, const nni_cell_format *format,
                                        uint16_t date_order)
{
    if (nni_parse_common_timestamp(field))
        return NNI_FIELD_DATE;
    if (nni_parse_number_field(field, format))
        return NNI_FIELD_NUMBER;
    const char *end = field->text + field->length;
    nni_field date = *field;
    if (nni_scan_timestamp(field->text, end, date_order, &date) == end) {
        *field = date;
        return NNI_FIELD_DATE;
    }
    nni_quantity quantity;
    if (!nni_parse_quantity(field, format, &quantity))
        return NNI_FIELD_TEXT;
    field->value = quantity.number.value;
    field->flags |= quantity.number.flags;
    field->flags |= nni_get_label_name(quantity.label).length ? NNI_FIELD_LABELLED : 0;
    return NNI_FIELD_QUANTITY;
}

void nni_classify_field(nni_field *field, const nni_cell_format *format, uint16_t date_order)
{
    if (field->type != NNI_FIELD_TEXT)
        return;
    const nni_text_span text = nni_get_field_span(field);
    if (nni_is_declared_missing(format, text)) {
        field->type = NNI_FIELD_MISSING;
        return;
    }
    if (has_digit(field))
        field->type = (uint16_t)parse_field_value(field, format, date_order);
    if (field->type == NNI_FIELD_TEXT && nni_find_marker(text, NULL))
        field->type = NNI_FIELD_MISSING;
}

#endif
