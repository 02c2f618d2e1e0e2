/* Decimal text to the nearest float, without the locale. The common case is inline, because a
 * table's reader spends most of its time here. */
#ifndef NNI_NUMBER_TEXT_H
#define NNI_NUMBER_TEXT_H

#include "../base/scalar.h"
#include "host.h"

#if __STDC_HOSTED__

enum { NNI_LEAST_TEN = -64, NNI_GREATEST_TEN = 55, NNI_EXACT_DIGITS = 18, NNI_TEXT_PADDING = 8 };

#ifdef __GNUC__
#define NNI_SCAN_INLINE static inline __attribute__((always_inline))
#else
#define NNI_SCAN_INLINE static inline
#endif

NNI_SCAN_INLINE unsigned nni_trailing_zeros(uint64_t bits)
{
#ifdef __GNUC__
    return (unsigned)__builtin_ctzll(bits);
#else
    unsigned count = 0;
    while (!(bits >> count & 1))
        count++;
    return count;
#endif
}

/* The doubles nearest to the powers of ten from NNI_LEAST_TEN to NNI_GREATEST_TEN. */
extern const double nni_tens[];

static inline int nni_is_digit(char c)
{
    return (unsigned char)(c - '0') < 10;
}

/* The float nearest to the digits from `text` to `end` times 10^exponent, however many they are.
 * Other characters among them are passed over. It is infinite when they are too large. */
float nni_round_digits(const char *text, const char *end, int64_t exponent);

/* Rounds digits * 10^exponent by way of a double, which is off by a few units in its last place at
 * most. That decides the float unless it lies next to a tie, or outside the normal range. */
static inline int nni_round_quickly(uint64_t digits, int64_t exponent, float *value)
{
    if (exponent < NNI_LEAST_TEN || exponent > NNI_GREATEST_TEN)
        return 0;
    const union {
        double value;
        uint64_t bits;
    } wide = {(double)(int64_t)digits * nni_tens[exponent - NNI_LEAST_TEN]};
    const uint32_t from_tie = ((uint32_t)wide.bits - 0x0FFFFFF8u) & 0x1FFFFFFFu;
    const uint64_t size = wide.bits >> 52 | (uint64_t)!digits << 10; /* zero passes as 2 */
    if (from_tie <= 16 || size - (1023 - 126) > 252)
        return 0;
    *value = (float)wide.value;
    return 1;
}

/* Adds a suffix such as "e-5" to `exponent`, and returns its end; `text` if there is none. */
const char *nni_scan_exponent(const char *text, int64_t *exponent);

#define NNI_EACH_BYTE 0x0101010101010101u

/* Eight characters, the first in the lowest byte, changed so that a digit is its own value. */
NNI_SCAN_INLINE uint64_t nni_load_digits(const char *at)
{
    const unsigned char *b = (const unsigned char *)at;
    return (b[0] | (uint64_t)b[1] << 8 | (uint64_t)b[2] << 16 | (uint64_t)b[3] << 24 |
            (uint64_t)b[4] << 32 | (uint64_t)b[5] << 40 | (uint64_t)b[6] << 48 |
            (uint64_t)b[7] << 56) ^
           '0' * NNI_EACH_BYTE;
}

/* How many of the word's first bytes are digits. */
NNI_SCAN_INLINE unsigned nni_count_digits(uint64_t word)
{
    const uint64_t others = (word | (word + (128 - 10) * NNI_EACH_BYTE)) & 128 * NNI_EACH_BYTE;
    return others ? nni_trailing_zeros(others) / 8 : 8;
}

/* The number that the word's first `count` digits spell: joined in pairs, fours, then all. */
NNI_SCAN_INLINE uint32_t nni_join_digits(uint64_t word, unsigned count)
{
    word = word << (32 - 4 * count) << (32 - 4 * count);
    word = (word * (10 << 8 | 1)) >> 8 & 0x00FF00FF00FF00FFu;
    word = (word * (100 << 16 | 1)) >> 16 & 0x0000FFFF0000FFFFu;
    return (uint32_t)((word * (10000ull << 32 | 1)) >> 32);
}

/* Reads up to seven digits, with any minus sign and decimal mark, from padded text. So few cannot
 * lie next to a tie. The caller checks that the number ends where this returns; NULL for none. */
NNI_SCAN_INLINE const char *nni_scan_short_number(const char *text, char decimal, float *value)
{
    const uint32_t negative = *text == '-';
    text += negative;
    uint64_t word = nni_load_digits(text);
    const unsigned whole = nni_count_digits(word);
    unsigned count = whole;
    if (whole - 1 >= 7)
        return NULL;
    if (text[whole] == decimal) {
        const uint64_t before = ((uint64_t)1 << 8 * whole) - 1;
        word = (word & before) | (word >> 8 & ~before) | (uint64_t)128 << 56;
        count = nni_count_digits(word);
        text++;
    }
    const double ten = nni_tens[(int)whole - (int)count - NNI_LEAST_TEN];
    *value = nni_float(nni_bits((float)(nni_join_digits(word, count) * ten)) | negative << 31);
    return text + count;
}

/* Appends a run of digits to `digits`, and returns its end. Where NNI_TEXT_PADDING bytes may be
 * read past the terminator it takes eight at a time, and so has no branch on their number. */
NNI_SCAN_INLINE const char *nni_scan_digits(const char *at, int padded, uint64_t *digits)
{
    static const uint32_t scales[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    for (unsigned count = 8; padded && count == 8; at += count) {
        const uint64_t word = nni_load_digits(at);
        count = nni_count_digits(word);
        *digits = *digits * scales[count] + nni_join_digits(word, count);
    }
    for (; !padded && nni_is_digit(*at); at++)
        *digits = *digits * 10 + (uint64_t)(*at - '0');
    return at;
}

NNI_SCAN_INLINE const char *nni_scan_number(const char *text, char decimal, int padded,
                                            float *value)

{
    const uint32_t negative = *text == '-';
    const char *const first = text + (negative | (*text == '+'));
    uint64_t digits = 0;
    int64_t exponent = 0;
    const char *at = nni_scan_digits(first, padded, &digits);
    int64_t count = at - first;
    if (*at == decimal) {
        const char *const fraction = at + 1;
        at = nni_scan_digits(fraction, padded, &digits);
        exponent = fraction - at;
        count -= exponent;
    }
    if (!count)
        return NULL;
    const char *const last = at;
    if ((*at | 32) == 'e') {
        int64_t written = 0;
        at = nni_scan_exponent(at, &written);
        exponent += written;
    }
    float size;
    if (count > NNI_EXACT_DIGITS || !nni_round_quickly(digits, exponent, &size))
        size = nni_round_digits(first, last, exponent);
    *value = nni_float(nni_bits(size) | negative << 31);
    return at;
}

/* The double nearest to a validated number of `length` bytes. Thousands separators are ignored. */
double nni_parse_double(const char *text, size_t length, char decimal);

/* Reads the number that starts a terminated text. Returns its end, or NULL when there is none. */
const char *nni_scan_float(const char *text, char decimal, float *value);

#endif
#endif
