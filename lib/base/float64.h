/* IEEE 754 doubles without libm. Classification uses the bits, so that it survives -ffast-math. */
#ifndef NNI_FLOAT64_H
#define NNI_FLOAT64_H

#include "bytes.h"
#include "scalar.h"

typedef union nni_float64_word {
    double value;
    uint64_t bits;
} nni_float64_word;

static inline int nni_float64_is_finite(double value)
{
    const nni_float64_word word = {.value = value};
    return (word.bits >> 52 & 0x7FF) != 0x7FF;
}

/* Reads a little-endian double at any address. */
static inline double nni_float64_read(const unsigned char *bytes)
{
    const nni_float64_word word = {.bits = (uint64_t)nni_read_word(bytes + 4) << 32 |
                                           nni_read_word(bytes)};
    return word.value;
}

static inline void nni_float64_write(unsigned char *bytes, double value)
{
    const nni_float64_word word = {.value = value};
    nni_write_word(bytes, (uint32_t)word.bits);
    nni_write_word(bytes + 4, (uint32_t)(word.bits >> 32));
}

static inline int nni_float64_fits_float(double value)
{
    return nni_float64_is_finite(value) && value >= -(double)FLT_MAX && value <= (double)FLT_MAX;
}

/* Rounds to float, saturating at -FLT_MAX and FLT_MAX. */
static inline float nni_float64_saturate(double value)
{
    return value > (double)FLT_MAX ? FLT_MAX : value < -(double)FLT_MAX ? -FLT_MAX : (float)value;
}

#endif
