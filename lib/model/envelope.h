/* The envelope that every kind of image shares (docs/format.md): four words of header, contents
 * in little-endian words, from version 2 a list of sections, and a CRC-32 of all that. */
#ifndef NNI_ENVELOPE_H
#define NNI_ENVELOPE_H

#include "../../include/nncore/model.h"
#include "../base/arena.h"
#include "../net/sections.h"

#define NNI_MAGIC NNI_TAG(0x89, 'N', 'N', 'C')
#define NNI_KIND_MODEL NNI_TAG('M', 'O', 'D', 'L')
#define NNI_KIND_CHECKPOINT NNI_TAG('C', 'K', 'P', 'T')
#define NNI_KIND_INTEGER NNI_TAG('Q', 'N', 'E', 'T')
#define NNI_HEADER_BYTES 16u
#define NNI_ENVELOPE_BYTES (NNI_HEADER_BYTES + 4)

enum { NNI_BASE_VERSION = 1, NNI_SECTIONS_VERSION = 2 };

/* Checks the header alone, and gives the size of the whole image. */
nn_status nni_read_header(const void *image, size_t available, uint32_t kind, uint32_t *bytes);

/* Checks the header, the checksum and the framing of the sections. The contents start
 * NNI_HEADER_BYTES into the image, and the section list follows them. */
nn_status nni_open_envelope(const void *image, size_t available, uint32_t kind,
                            uint32_t *content_bytes);

/* These read a header that is present in full. */
static inline uint32_t nni_get_image_kind(const void *image)
{
    return nni_read_word((const unsigned char *)image + 4);
}

static inline uint32_t nni_get_image_bytes(const void *image)
{
    return nni_read_word((const unsigned char *)image + 12);
}

/* `content_bytes` comes from nni_open_envelope(). */
static inline uint32_t nni_get_section_bytes(const void *image, uint32_t content_bytes)
{
    return nni_get_image_bytes(image) - NNI_ENVELOPE_BYTES - content_bytes;
}

/* Gathers words into pieces for a callback. After an error it writes nothing more. */
typedef struct nni_writer {
    nn_write_callback write;
    void *user;
    nn_status status;
    uint32_t crc, used;
    uint32_t piece[NNI_ROOMY ? 4096 : 8];
} nni_writer;

/* `bytes` counts the whole image. The version is the lowest that can hold `section_bytes`. */
void nni_begin_image(nni_writer *writer, nn_write_callback write, void *user, uint32_t kind,
                     size_t bytes, uint32_t section_bytes);

void nni_put_word(nni_writer *writer, uint32_t word);
nn_status nni_end_image(nni_writer *writer);

/* An nn_write_callback for memory. `user` points to the address to write at, and is moved on. */
nn_status nni_write_to_memory(void *user, const void *data, size_t bytes);

#endif
