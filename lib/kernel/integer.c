/* The sums of an integer layer, and the choice of its kernels. No sum can overflow, in any order:
 * that was checked when the image was opened. */
#include "integer.h"

#include "../base/bytes.h"

/* Sums one group of n units, and returns the next. */
NNI_INLINE const unsigned char *sum_integer_group(const unsigned char *at, const int16_t *x,
                                                  const int16_t *x_end, int32_t *z, size_t n,
                                                  size_t bytes)
{
    const size_t pairs = n == 1 ? 2 : 1;
    int32_t sum[NNI_GROUP];
    NNI_UNROLL
    for (size_t k = 0; k < n; k++, at += 4)
        sum[k] = nni_integer_at(at, 4);
    do {
        NNI_UNROLL
        for (size_t pair = 0; pair < pairs; pair++, x += 2) {
            NNI_UNROLL
            for (size_t k = 0; k < n; k++, at += 2 * bytes) {
                sum[k] += x[0] * nni_integer_at(at, bytes);
                sum[k] += x[1] * nni_integer_at(at + bytes, bytes);
            }
        }
    } while (x != x_end);
    NNI_UNROLL
    for (size_t k = 0; k < n; k++)
        z[k] = sum[k] >> at[k];
    return at + (n + 3) / 4 * 4;
}

NNI_INLINE void sum_integer_layer(const nni_integer_layer *layer, int32_t *z, size_t bytes)
{
    const unsigned char *at = layer->groups;
    const int16_t *const x = layer->x, *const x_end = x + layer->senders;
    int32_t *const singles = z + layer->units / NNI_GROUP * NNI_GROUP;
    const int32_t *const end = z + layer->units;
#if NNI_INTEGER_THUMB
    if (z != singles)
        at = (bytes == 1 ? nni_thumb_groups_8 : nni_thumb_groups_16)(at, x, x_end, z, singles);
#else
    for (; z != singles; z += NNI_GROUP)
        at = sum_integer_group(at, x, x_end, z, NNI_GROUP, bytes);
#endif
#if NNI_INTEGER_THUMB == 2
    if (singles != end)
        (bytes == 1 ? nni_thumb_singles_8 : nni_thumb_singles_16)(at, x, x_end, singles, end);
#else
    for (z = singles; z != end; z++)
        at = sum_integer_group(at, x, x_end, z, 1, bytes);
#endif
}

static void sum_narrow_layer(const nni_integer_layer *layer, int32_t *z)
{
    sum_integer_layer(layer, z, 1);
}

static void sum_wide_layer(const nni_integer_layer *layer, int32_t *z)
{
    sum_integer_layer(layer, z, 2);
}

void nni_integer_bind(nni_integer_layer *layers, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        layers[i].sum = layers[i].weight_bytes == 1 ? sum_narrow_layer : sum_wide_layer;
        layers[i].activate = nni_find_integer_function(layers[i].kind);
    }
#if defined(NNI_HAS_AVX2) || defined(NNI_HAS_AVX512)
    const char *chosen = nni_forward_kernels_for(nni_select_kernels())->name;
    if (nni_text_equal(chosen, "avx2") || nni_text_equal(chosen, "avx512"))
        for (uint32_t i = 0; i < count; i++)
            nni_integer_bind_avx2(&layers[i]);
#endif
#ifdef NNI_HAS_AVX512
    if (nni_text_equal(chosen, "avx512"))
        nni_integer_bind_avx512(layers, count);
#endif
}
