/* The boundary between integer models and their arithmetic. docs/integer.md defines every result,
 * and all kernels give the same bits. They take >> of a negative number to round down.
 *
 * A layer's units lie in groups of eight, and those left over in groups of one. A group of n holds
 *
 *     int32 bias[n];  int8 or int16 weight[senders / 2][n][2];  uint8 shift[n];
 *
 * little-endian and padded to a whole word. A unit's sum is (bias + weights . x) >> shift. */
#ifndef NNI_INTEGER_H
#define NNI_INTEGER_H

#include "target.h"

#if defined(__GNUC__) && defined(__ARMEL__) && defined(__ARM_ARCH_PROFILE) && !defined(NN_PORTABLE)
#if __ARM_ARCH_PROFILE == 'M'
#define NNI_INTEGER_THUMB __ARM_ARCH_ISA_THUMB
#endif
#endif
#ifndef NNI_INTEGER_THUMB
#define NNI_INTEGER_THUMB 0
#endif

#define NNI_GROUP 8u
#define NNI_FULL_SCALE 32768 /* the activity that stands for 1 */
#define NNI_TANH_BITS 19     /* in the sums that the table of tanh covers */
#define NNI_TANH_PIECE 11    /* of those bits lie within one of its lines */

typedef struct nni_integer_layer nni_integer_layer;
typedef void nni_integer_function(const nni_integer_layer *layer, const int32_t *z);
struct nni_integer_layer {
    void (*sum)(const nni_integer_layer *layer, int32_t *z);
    nni_integer_function *activate;
    const unsigned char *groups;
    const int16_t *x;
    int16_t *y;
    uint32_t senders; /* a multiple of 4 */
    uint32_t units;
    uint8_t weight_bytes, kind;
    uint16_t leak;
};

/* Where one unit's numbers are, in bytes from the layer's first group. */
typedef struct nni_unit_place {
    size_t bias, weights, shift;
    size_t pair_stride;
} nni_unit_place;

static inline size_t nni_group_bytes(const nni_integer_layer *layer, size_t n)
{
    return n * (4 + (size_t)layer->senders * layer->weight_bytes) + (n + 3) / 4 * 4;
}

static inline nni_unit_place nni_place_of(const nni_integer_layer *layer, uint32_t unit)
{
    const uint32_t grouped = layer->units / NNI_GROUP * NNI_GROUP;
    const size_t n = unit < grouped ? NNI_GROUP : 1, k = unit < grouped ? unit % NNI_GROUP : 0;
    const size_t start = unit / NNI_GROUP * nni_group_bytes(layer, NNI_GROUP) +
                         (unit % NNI_GROUP - k) * nni_group_bytes(layer, 1);
    const size_t pair = 2 * (size_t)layer->weight_bytes;
    const nni_unit_place place = {start + 4 * k, start + 4 * n + k * pair,
                                  start + n * (4 + layer->senders / 2 * pair) + k, n * pair};
    return place;
}

static inline size_t nni_weight_place(const nni_integer_layer *layer, const nni_unit_place *place,
                                      uint32_t sender)
{
    return place->weights + sender / 2 * place->pair_stride + sender % 2 * layer->weight_bytes;
}

/* A signed little-endian number of 1, 2 or 4 bytes, at a multiple of its size. */
NNI_INLINE int32_t nni_integer_at(const unsigned char *at, size_t bytes)
{
    if (bytes == 1)
        return *(const signed char *)at;
#if defined(__GNUC__) && defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
    typedef int16_t __attribute__((may_alias)) half;
    typedef int32_t __attribute__((may_alias)) word;
    return bytes == 2 ? *(const half *)(const void *)at : *(const word *)(const void *)at;
#else
    const int32_t top = ((const signed char *)at)[bytes - 1];
    return bytes == 2 ? top * 256 + at[0] : ((top * 256 + at[2]) * 256 + at[1]) * 256 + at[0];
#endif
}

/* Returns the portable kernel of an activation, or NULL if it has no integer form. */
nni_integer_function *nni_find_integer_function(nn_activation activation);

/* Chooses the kernels of `count` layers, whose other fields are set. */
void nni_integer_bind(nni_integer_layer *layers, uint32_t count);
void nni_integer_bind_avx2(nni_integer_layer *layer);
void nni_integer_bind_avx512(nni_integer_layer *layers, uint32_t count);

/* Sums groups of eight, or of one, from z up to z_end, and returns the next group. */
typedef const unsigned char *nni_thumb_sum(const unsigned char *groups, const int16_t *x,
                                           const int16_t *x_end, int32_t *z, const int32_t *z_end);
nni_thumb_sum nni_thumb_groups_8, nni_thumb_groups_16, nni_thumb_singles_8, nni_thumb_singles_16;

extern const uint32_t nni_tanh_lines[1 << (NNI_TANH_BITS - NNI_TANH_PIECE)];

/* The one kernel with floats: q = 32768 (x - center) / spread, rounded and held within 16 bits.
 * The centers and spreads are an image's. Returns 0 unless every x is finite. */
int nni_integer_round(const float *x, const unsigned char *center, const unsigned char *spread,
                      int16_t *q, size_t n);

#endif
