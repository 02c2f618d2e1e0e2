/* Numbers with a label or a unit: "duty:3", "12.34 V", "$5", "[1.5". */
#include "table_field.h"

#if __STDC_HOSTED__

enum { MAX_LABEL_LENGTH = 80, MAX_UNIT_LENGTH = 16 };

static nni_text_span trim_span(nni_text_span span, const char *leading, const char *trailing)
{
    for (; span.length && strchr(leading, *span.text); span.length--)
        span.text++;
    while (span.length && strchr(trailing, span.text[span.length - 1]))
        span.length--;
    return span;
}

nni_text_span nni_get_label_name(nni_text_span label)
{
    if (nni_spans_equal(label, (nni_text_span){"b'", 2})) /* a printed Python bytes object */
        return (nni_text_span){label.text, 0};
    label = trim_span(label, " \"'{[(<>$-*", " \"':=[(<$");
    for (size_t i = 0; i < label.length; i++)
        if (nni_is_ascii_letter(label.text[i]))
            return label;
    const int is_currency =
        label.length <= 3 && label.length &&
        nni_is_one_of(label.text, label.length, "\xE2\x82\xAC|\xC2\xA3|\xC2\xA5|\xA3|\xA5|\x80");
    return is_currency ? (nni_text_span){label.text, 0} : label;
}

nni_text_span nni_strip_unit_brackets(nni_text_span unit)
{
    if (unit.length >= 2 && strchr("([", *unit.text) && strchr(")]", unit.text[unit.length - 1]))
        return trim_span((nni_text_span){unit.text + 1, unit.length - 2}, " ", " ");
    const int has_parenthesis = unit.length && memchr(unit.text, '(', unit.length);
    return trim_span(unit, " ", has_parenthesis ? " ]}>;'\"" : " )]}>;'\"");
}

static int is_in_list(nni_text_span text, const char *list)
{
    for (; *list; list += *list == '|') {
        const nni_text_span entry = {list, strcspn(list, "|")};
        if (nni_spans_equal(text, entry))
            return 1;
        list += entry.length;
    }
    return 0;
}

static int is_simple_unit(nni_text_span text)
{
    static const char symbols[] = "s|m|g|A|V|W|K|N|J|F|H|S|T|C|L|l|Hz|Pa|bar|Ah|Wh|VA|Nm|Ohm|ohm|"
                                  "mol|rad|eV|lx|\xCE\xA9";
    static const char words[] =
        "sec|secs|second|seconds|msec|usec|min|mins|minute|minutes|hr|hour|hours|day|days|volt|"
        "volts|amp|amps|ampere|amperes|watt|watts|ohms|hertz|deg|degree|degrees|degc|degf|deg c|"
        "deg f|oc|celsius|fahrenheit|kelvin|rpm|ppm|ppb|psi|db|dbm|dbv|lux|lb|lbs|lbf|kgf|ft|inch|"
        "mph|kph|dps|pct|percent|count|counts|lsb|torr|atm|mmhg|meter|meters|metre|metres|vdc|vac|"
        "vpp|vrms|newton|newtons|gram|grams|strain";
    text = trim_span(text, "", "0123456789^-");
    if (!text.length)
        return 0;
    if (strchr("%\xB0\xB5", *text.text) || (text.length == 2 && *text.text == '*') ||
        (text.length >= 2 && *text.text == '\xC2' && strchr("\xB0\xB5\xBA", text.text[1])) ||
        (text.length > 2 && !memcmp(text.text, "\xCE\xBC", 2)))
        return text.length <= 6;
    const nni_text_span unprefixed = {text.text + 1, text.length - 1};
    return is_in_list(text, symbols) || is_in_list(text, "h|in") ||
           nni_is_one_of(text.text, text.length, words) ||
           (strchr("pnumchkMG", *text.text) && is_in_list(unprefixed, symbols));
}

int nni_is_known_unit(nni_text_span text)
{
    text = nni_strip_unit_brackets(text);
    if (!text.length || text.length > MAX_UNIT_LENGTH)
        return 0;
    const char *slash = memchr(text.text, '/', text.length);
    if (!slash)
        return is_simple_unit(text);
    const nni_text_span numerator = {text.text, (size_t)(slash - text.text)};
    nni_text_span denominator = {slash + 1, text.length - numerator.length - 1};
    denominator = trim_span(denominator, "", "\xC2\xB2\xB3");
    return (is_in_list(numerator, "1") || is_simple_unit(numerator)) && is_simple_unit(denominator);
}

static const char *skip_digits(const char *text, const char *end)
{
    while (text < end && nni_is_digit(*text))
        text++;
    return text;
}

const char *nni_find_number_end(const char *text, const char *end, int allows_comma)
{
    const char *position = text + (text < end && (*text == '-' || *text == '+'));
    if (end - text > 3 && !memcmp(text, "\xE2\x88\x92", 3))
        position += 3;
    if (end - position > 2 && *position == '0' && (position[1] | 32) == 'x') {
        for (position += 2; position < end && strchr("0123456789abcdefABCDEF", *position);)
            position++;
        return position;
    }
    const char *const first = position;
    position = skip_digits(position, end);
    while (end - position > 1 && nni_is_digit(position[1]) &&
           (*position == '.' || (allows_comma && position > first && strchr(",'", *position))))
        position = skip_digits(position + 1, end);
    if (position == first)
        return text;
    if (end - position < 2 || (*position | 32) != 'e')
        return position;
    const char *exponent = position + 1 + (position[1] == '-' || position[1] == '+');
    return skip_digits(exponent, end) > exponent ? skip_digits(exponent, end) : position;
}

/* A unit starts with a letter or symbol, has at most two words, and holds no second number. */
static int is_unit_syntax(nni_text_span unit)
{
    const nni_text_span bare = nni_strip_unit_brackets(unit);
    if (!bare.length)
        return 1;
    if (bare.length > MAX_UNIT_LENGTH || nni_is_one_of(bare.text, bare.length, "st|nd|rd|th|e") ||
        !(nni_is_name_letter(*bare.text) || strchr("%*^$/\\", *bare.text)))
        return 0;
    uint32_t blank_count = 0, digit_count = 0;
    for (size_t i = 0; i < bare.length; i++) {
        const char c = bare.text[i];
        blank_count += c == ' ';
        digit_count += (uint32_t)nni_is_digit(c);
        if (strchr(",;|\t:=+", c) || (nni_is_digit(c) && strchr(" .", bare.text[i - 1])))
            return 0;
    }
    const nni_text_span first_word = {bare.text, nni_min(strcspn(bare.text, " "), bare.length)};
    const int has_digit_run =
        digit_count > 1 && (*bare.text == '/' || !memchr(bare.text, '/', bare.length));
    return blank_count <= 1 && !has_digit_run &&
           (!blank_count || nni_is_known_unit(bare) || nni_is_known_unit(first_word) ||
            !nni_is_ascii_letter(*bare.text));
}

/* Returns the start of the number: after "name:" or "name=", or else after a short prefix. */
static const char *skip_label(const char *text, const char *end)
{
    const char *position = end;
    while (position > text && position[-1] != ':' && position[-1] != '=')
        position--;
    if (position > text && !nni_starts_like_number((nni_text_span){text, (size_t)(end - text)})) {
        while (position < end && strchr(" [($", *position))
            position++;
        return position;
    }
    for (position = text; position < end && nni_find_number_end(position, end, 0) == position;)
        position++;
    return position;
}

/* A bare name before a number, as in "T23.4", is a label only if the number has a fraction: "SN12"
 * is an identifier. "(5)" is refused because accounts write negative numbers that way. */
static int is_label_syntax(const nni_quantity *quantity)
{
    const nni_text_span label = quantity->label, number = nni_get_field_span(&quantity->number);
    if (!label.length)
        return 1;
    if (label.length > MAX_LABEL_LENGTH || memchr(label.text, ',', label.length) ||
        memchr(label.text, ';', label.length) || memchr(label.text, '\t', label.length))
        return 0;
    if (memchr(label.text, ':', label.length) || memchr(label.text, '=', label.length))
        return nni_get_label_name(label).length > 0;
    if (nni_get_label_name(label).length)
        return memchr(number.text, '.', number.length) && nni_is_name_letter(*label.text) &&
               *number.text != '.' && !strchr("_/#", label.text[label.length - 1]);
    return !memchr(label.text, '-', label.length) &&
           !(*label.text == '(' && is_in_list(quantity->unit, ")"));
}

int nni_parse_quantity(const nni_field *field, const nni_cell_format *format,
                       nni_quantity *quantity)
{
    const char *const end = field->text + field->length;
    *quantity = (nni_quantity){{field->text, 0}, {end, 0}, nni_create_field(field->text, end)};
    if (nni_parse_number_field(&quantity->number, format))
        return 1;
    const char *start = skip_label(field->text, end);
    const char *number_end = nni_find_number_end(start, end, 1);
    if (number_end == start)
        return 0;
    const nni_field label = nni_create_field(field->text, start);
    const nni_field unit = nni_create_field(number_end, end);
    quantity->label = nni_get_field_span(&label);
    quantity->unit = nni_get_field_span(&unit);
    quantity->number = nni_create_field(start, number_end);
    return is_label_syntax(quantity) && is_unit_syntax(quantity->unit) &&
           nni_parse_number_field(&quantity->number, format);
}

#endif
