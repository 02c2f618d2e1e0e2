/* Range reduction for sine and cosine (Payne and Hanek, 1983).
 *
 * A float is m 2^e with an integer m of 24 bits. Its phase, the fractional part of m 2^e / (2 pi),
 * depends only on a window of the bits of 1 / (2 pi) that e selects. The product is computed in
 * integers, so it is accurate for every finite float, and -ffast-math cannot reorder it. */
#include "kernel.h"

#include "../base/scalar.h"

#define PHASE_QUARTER_TURN 0x40000000u

/* Returns `angle` modulo 2 pi, in units of 2^-32 turns. `angle` is finite. */
static uint32_t compute_phase(float angle)
{
    /* 64 zero bits, then the binary digits of 1 / (2 pi). */
    static const uint32_t digits[] = {0,          0,          0x28BE60DB, 0x9391054A,
                                      0x7F09D5F4, 0x7D4D3770, 0x36D8A566, 0x4F10E410};
    enum { MIN_EXPONENT = 127 + 23 - 64 }; /* smaller angles have a phase of 0 */
    const uint32_t bits = nni_bits(angle), exponent = nni_magnitude(angle) >> 23;
    const uint32_t offset = exponent > MIN_EXPONENT ? exponent - MIN_EXPONENT : 0;
    const uint32_t *word = digits + offset / 32, shift = offset % 32;
    const uint32_t high = word[0] << shift | word[1] >> 1 >> (31 - shift);
    const uint32_t low = word[1] << shift | word[2] >> 1 >> (31 - shift);
    const uint32_t mantissa = (bits & 0x7FFFFFu) | 0x800000u;
    const uint32_t phase = mantissa * high + (uint32_t)((uint64_t)mantissa * low >> 32);
    return bits >> 31 ? 0 - phase : phase;
}

static float reduce_angle(float angle, uint32_t quarter_turns)
{
    if (!nni_is_finite(angle))
        return nni_float(NNI_NAN_BITS);
    if (!quarter_turns && nni_magnitude(angle) < nni_bits(0.125f))
        return angle; /* a fixed-point phase would lose its relative precision */
    uint32_t phase = compute_phase(angle) + quarter_turns * PHASE_QUARTER_TURN;
    if ((phase + PHASE_QUARTER_TURN) >> 31)
        phase = 2 * PHASE_QUARTER_TURN - phase;    /* sin(pi - x) = sin(x) */
    return (float)(int32_t)phase * 1.46291808e-9f; /* 2 pi / 2^32 */
}

void nni_reduce_angles(const float *sum, float steepness, uint32_t quarter_turns, float *angle,
                       size_t n)
{
    for (size_t i = 0; i < n; i++)
        angle[i] = reduce_angle(sum[i] * steepness, quarter_turns);
}
