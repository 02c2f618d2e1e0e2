/* Bytes and text without the C library, which a freestanding build may lack. */
#ifndef NNI_BYTES_H
#define NNI_BYTES_H

#include "../../include/nncore/base.h"

#if __STDC_HOSTED__
#include <string.h>
#else /* Compilers require these three even of a freestanding environment. */
void *memcpy(void *to, const void *from, size_t bytes);
void *memmove(void *to, const void *from, size_t bytes);
void *memset(void *to, int value, size_t bytes);
#endif

#define NNI_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline size_t nni_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t nni_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* The little-endian word at any address. Where that is one load, a call would take more code. */
#if defined(__GNUC__) &&                                                                           \
    (defined(__x86_64__) || (defined(__ARM_FEATURE_UNALIGNED) && !defined(__ARM_BIG_ENDIAN)))
#define NNI_HAS_UNALIGNED_LOAD 1
static inline uint32_t nni_read_word(const void *bytes)
{
    typedef uint32_t __attribute__((may_alias, aligned(1))) unaligned_word;
    return *(const unaligned_word *)bytes;
}
#else
#define NNI_HAS_UNALIGNED_LOAD 0
uint32_t nni_read_word(const void *bytes);
#endif
void nni_write_word(void *bytes, uint32_t word);

/* CRC-32 as in zlib and PNG. Start from 0; pass the result back in to go on. */
uint32_t nni_crc32(uint32_t crc, const void *data, size_t bytes);

size_t nni_text_length(const char *text);
int nni_text_equal(const char *a, const char *b);

/* Copies a caller's struct that starts with its size over `ours`, and zeroes what it lacks. NULL
 * gives all zeroes. It fails when the size is not set, or a field unknown to us is. */
nn_status nni_read_struct(void *ours, size_t bytes, const void *theirs);

/* Fills as much of a caller's struct as its size says, and keeps that size. It may be NULL. */
void nni_write_struct(void *theirs, const void *ours, size_t bytes);

#endif
