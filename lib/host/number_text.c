/* Numbers and cells as text, the same in every locale. */
#include "number_text.h"

#include "../../include/nncore/table.h"

#if __STDC_HOSTED__
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const double nni_tens[] = {
    1e-64, 1e-63, 1e-62, 1e-61, 1e-60, 1e-59, 1e-58, 1e-57, 1e-56, 1e-55, 1e-54, 1e-53,
    1e-52, 1e-51, 1e-50, 1e-49, 1e-48, 1e-47, 1e-46, 1e-45, 1e-44, 1e-43, 1e-42, 1e-41,
    1e-40, 1e-39, 1e-38, 1e-37, 1e-36, 1e-35, 1e-34, 1e-33, 1e-32, 1e-31, 1e-30, 1e-29,
    1e-28, 1e-27, 1e-26, 1e-25, 1e-24, 1e-23, 1e-22, 1e-21, 1e-20, 1e-19, 1e-18, 1e-17,
    1e-16, 1e-15, 1e-14, 1e-13, 1e-12, 1e-11, 1e-10, 1e-9,  1e-8,  1e-7,  1e-6,  1e-5,
    1e-4,  1e-3,  1e-2,  1e-1,  1e0,   1e1,   1e2,   1e3,   1e4,   1e5,   1e6,   1e7,
    1e8,   1e9,   1e10,  1e11,  1e12,  1e13,  1e14,  1e15,  1e16,  1e17,  1e18,  1e19,
    1e20,  1e21,  1e22,  1e23,  1e24,  1e25,  1e26,  1e27,  1e28,  1e29,  1e30,  1e31,
    1e32,  1e33,  1e34,  1e35,  1e36,  1e37,  1e38,  1e39,  1e40,  1e41,  1e42,  1e43,
    1e44,  1e45,  1e46,  1e47,  1e48,  1e49,  1e50,  1e51,  1e52,  1e53,  1e54,  1e55};

/* The hard cases go to strtof, in a form with no decimal mark for the locale to disagree about.
 * No tie between floats has more than 112 digits, so later ones matter only as "more than zero". */
float nni_round_digits(const char *text, const char *end, int64_t exponent)
{
    enum { KEPT = 120 };
    char plain[KEPT + 16];
    int count = 0;
    uint64_t leading = 0;
    for (; text < end; text++) {
        if (!nni_is_digit(*text) || (!count && *text == '0'))
            continue;
        if (count < NNI_EXACT_DIGITS)
            leading = leading * 10 + (uint64_t)(*text - '0');
        if (count < KEPT) {
            plain[count++] = *text;
            continue;
        }
        exponent++;
        if (*text != '0')
            plain[KEPT - 1] = '1';
    }
    float value = 0;
    const int dropped = count > NNI_EXACT_DIGITS ? count - NNI_EXACT_DIGITS : 0;
    if (!count || exponent < -1000 || nni_round_quickly(leading, exponent + dropped, &value))
        return value;
    (void)snprintf(plain + count, 16, "e%d", exponent > 1000 ? 1000 : (int)exponent);
    return strtof(plain, NULL);
}

const char *nni_scan_exponent(const char *text, int64_t *exponent)
{
    const char *at = text + 1 + (text[1] == '-' || text[1] == '+');
    if (!nni_is_digit(*at))
        return text;
    int64_t size = 0;
    for (; nni_is_digit(*at); at++)
        if (size < INT32_MAX)
            size = size * 10 + (*at - '0');
    *exponent += text[1] == '-' ? -size : size;
    return at;
}

const char *nni_scan_float(const char *text, char decimal, float *value)
{
    return nni_scan_number(text, decimal, 0, value);
}

/* Scales in long double. Returns 0 if its rounding error could change the nearest double. */
static int scale_digits_exactly(uint64_t digits, int64_t exponent, double *value)
{
    enum { MAX_EXACT_POWER = 22 };
    if (exponent < -MAX_EXACT_POWER || exponent > MAX_EXACT_POWER)
        return 0;
    const double power = nni_tens[(exponent < 0 ? -exponent : exponent) - NNI_LEAST_TEN];
    if (digits >> DBL_MANT_DIG == 0) {
        *value = exponent < 0 ? (double)digits / power : (double)digits * power;
        return 1;
    }
    const long double wide = (long double)digits, wide_power = (long double)power;
    const long double scaled = exponent < 0 ? wide / wide_power : wide * wide_power;
    const long double margin = scaled * 2 * LDBL_EPSILON;
    *value = (double)(scaled - margin);
    return *value == (double)(scaled + margin);
}

double nni_parse_double(const char *text, size_t length, char decimal)
{
    enum { MAX_DIGITS = 40 };
    char plain[MAX_DIGITS + 16];
    const int is_negative = *text == '-' || *text == '\xE2'; /* U+2212 */
    int count = 0, in_fraction = 0;
    int64_t exponent = 0;
    uint64_t digits = 0;
    for (const char *end = text + length; text < end; text++) {
        if ((*text | 32) == 'e') {
            (void)nni_scan_exponent(text, &exponent);
            break;
        }
        in_fraction |= *text == decimal;
        if (!nni_is_digit(*text))
            continue;
        exponent += (count == MAX_DIGITS) - in_fraction;
        if (count < MAX_DIGITS && (count || *text != '0')) {
            plain[count++] = *text;
            digits = digits * 10 + (uint64_t)(*text - '0');
        }
    }
    double value = 0;
    if (count && exponent > -1000 &&
        (count > NNI_EXACT_DIGITS + 1 || !scale_digits_exactly(digits, exponent, &value))) {
        (void)snprintf(plain + count, 16, "e%d", exponent > 1000 ? 1000 : (int)exponent);
        value = strtod(plain, NULL);
    }
    return is_negative ? -value : value;
}

nn_status nn_parse_float(const char *text, float *value)
{
    if (!text || !value)
        return NN_ERROR_ARGUMENT;
    float number;
    const char *end = nni_scan_float(text, '.', &number);
    if (!end || *end)
        return NN_ERROR_PARSE;
    if (!nni_is_finite(number))
        return NN_ERROR_OVERFLOW;
    *value = number;
    return NN_OK;
}

/* Writes the digits of a number, and returns how many they are. */
static int write_digits(char *text, uint32_t number)
{
    int count = 1;
    for (uint32_t rest = number; rest >= 10; rest /= 10)
        count++;
    for (int i = count; i--; number /= 10)
        text[i] = (char)('0' + number % 10);
    return count;
}

static int reads_back(uint32_t digits, int exponent, uint32_t bits)
{
    float value;
    if (!nni_round_quickly(digits, exponent, &value)) {
        char text[10];
        value = nni_round_digits(text, text + write_digits(text, digits), exponent);
    }
    return nni_bits(value) == bits;
}

/* The fewest digits that, times 10^exponent, round to the positive float with these bits. Nine
 * always do, and one is taken away for as long as the rest still do. */
static uint32_t shortest_digits(uint32_t bits, int *exponent)
{
    const double value = bits >> 23 ? (double)nni_float(bits) : bits * 0x1p-149;
    const double *const ten = nni_tens - NNI_LEAST_TEN;
    int place = ((int)(bits >> 23) - 127) * 3 / 10 + 2;
    while (ten[place] > value)
        place--;
    place -= 8;
    uint32_t digits = (uint32_t)(value * ten[-place] + 0.5);
    for (; digits >= 10; place++) {
        const uint32_t fewer = (uint32_t)(value * ten[-place - 1] + 0.5);
        if (fewer * 10 != digits && !reads_back(fewer, place + 1, bits))
            break;
        digits = fewer;
    }
    *exponent = place;
    return digits;
}

/* Lays `count` digits out with the decimal point after `point` of them, padded with zeros. */
static char *place_point(char *at, const char *digits, int count, int point)
{
    for (int i = point > 0 ? 0 : point - 1; i < count || i < point; i++) {
        if (i == point)
            *at++ = '.';
        *at++ = (char)(i >= 0 && i < count ? digits[i] : '0');
    }
    return at;
}

size_t nn_format_float(char *text, float value)
{
    if (!text)
        return 0;
    const uint32_t bits = nni_magnitude(value);
    char *at = text;
    if (bits != nni_bits(value) && bits <= NNI_INFINITY_BITS)
        *at++ = '-';
    if (bits >= NNI_INFINITY_BITS) {
        memcpy(at, bits == NNI_INFINITY_BITS ? "inf" : "nan", 4);
        return (size_t)(at - text) + 3;
    }
    char digits[10];
    int exponent = 0;
    const int count = write_digits(digits, bits ? shortest_digits(bits, &exponent) : 0);
    const int point = count + exponent;
    const int plain = point > -4 && point <= 10;
    at = place_point(at, digits, count, plain ? point : 1);
    if (!plain) {
        *at++ = 'e';
        *at++ = point > 0 ? '+' : '-';
        at += write_digits(at, (uint32_t)abs(point - 1));
    }
    *at = 0;
    return (size_t)(at - text);
}

typedef struct text_writer {
    char *buffer;
    size_t bytes, length;
} text_writer;

static void put_character(text_writer *writer, char c)
{
    if (writer->length + 1 < writer->bytes)
        writer->buffer[writer->length] = c;
    writer->length++;
}

/* The length in bytes of the control character at `text`, or 0: C0 and C1 controls, the line and
 * paragraph separators, and the bidirectional controls of Unicode (UAX #9). */
static size_t get_control_length(const char *text)
{
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < ' ' || bytes[0] == 127)
        return 1;
    if ((bytes[0] == 0xC2 && (bytes[1] & 0xE0) == 0x80) || (bytes[0] == 0xD8 && bytes[1] == 0x9C))
        return 2;
    if (bytes[0] != 0xE2 || (bytes[1] & 0xFE) != 0x80 || (bytes[2] & 0xC0) != 0x80)
        return 0;
    const unsigned code = 0x2000u | (bytes[1] & 1u) << 6 | (bytes[2] & 0x3Fu);
    const int is_control = code == 0x200E || code == 0x200F || (code >= 0x2028 && code <= 0x202E) ||
                           (code >= 0x2066 && code <= 0x2069);
    return is_control ? 3 : 0;
}

static size_t write_safely(text_writer writer, const char *text, int quoted, int guarded)
{
    if (quoted)
        put_character(&writer, '"');
    if (guarded)
        put_character(&writer, '\'');
    for (; *text; text++) {
        const size_t control_length = get_control_length(text);
        if (quoted && *text == '"')
            put_character(&writer, '"');
        put_character(&writer, (char)(control_length ? '?' : *text));
        text += control_length ? control_length - 1 : 0;
    }
    if (quoted)
        put_character(&writer, '"');
    if (writer.bytes)
        writer.buffer[writer.length < writer.bytes ? writer.length : writer.bytes - 1] = 0;
    return writer.length;
}

size_t nn_format_text(char *buffer, size_t bytes, const char *text)
{
    const text_writer writer = {buffer, buffer ? bytes : 0, 0};
    return write_safely(writer, text ? text : "", 0, 0);
}

size_t nn_format_cell(char *buffer, size_t bytes, const char *text)
{
    const text_writer writer = {buffer, buffer ? bytes : 0, 0};
    text = text ? text : "";
    const char first = text[strspn(text, " ")];
    float number;
    const int formula = first && strchr("=+-@", first) && nn_parse_float(text, &number) != NN_OK;
    return write_safely(writer, text, strpbrk(text, ",;\"") != NULL, formula);
}

#endif
