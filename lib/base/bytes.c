#include "bytes.h"

#if !NNI_HAS_UNALIGNED_LOAD
uint32_t nni_read_word(const void *bytes)
{
    const unsigned char *b = bytes;
    return b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
}
#endif

void nni_write_word(void *bytes, uint32_t word)
{
    unsigned char *b = bytes;
    b[0] = (unsigned char)word;
    b[1] = (unsigned char)(word >> 8);
    b[2] = (unsigned char)(word >> 16);
    b[3] = (unsigned char)(word >> 24);
}

size_t nni_text_length(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

int nni_text_equal(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return *a == *b;
}

nn_status nni_read_struct(void *ours, size_t bytes, const void *theirs)
{
    enum { LARGEST_STRUCT = 1024 };
    memset(ours, 0, bytes);
    if (!theirs)
        return NN_OK;
    const size_t size = *(const uint32_t *)theirs;
    if (size < sizeof(uint32_t) || size > LARGEST_STRUCT)
        return NN_ERROR_ARGUMENT;
    for (size_t i = bytes; i < size; i++)
        if (((const unsigned char *)theirs)[i])
            return NN_ERROR_UNSUPPORTED;
    memcpy(ours, theirs, nni_min(size, bytes));
    return NN_OK;
}

void nni_write_struct(void *theirs, const void *ours, size_t bytes)
{
    if (!theirs)
        return;
    const uint32_t size = *(uint32_t *)theirs;
    memcpy(theirs, ours, nni_min(size, bytes));
    *(uint32_t *)theirs = size;
}
