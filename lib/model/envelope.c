#include "envelope.h"

#include "../base/bytes.h"
#include "../kernel/target.h"

NNI_SELDOM nn_status nni_read_header(const void *image, size_t available, uint32_t kind,
                                     uint32_t *bytes)
{
    const unsigned char *header = image;
    if (!image)
        return NN_ERROR_ARGUMENT;
    if (available >= 4 && nni_read_word(header) != NNI_MAGIC)
        return NN_ERROR_NOT_AN_IMAGE;
    if (available < NNI_HEADER_BYTES)
        return NN_ERROR_TRUNCATED;
    if (nni_read_word(header + 4) != kind)
        return NN_ERROR_NOT_AN_IMAGE;
    const uint32_t version = nni_read_word(header + 8);
    if (version > NNI_SECTIONS_VERSION)
        return NN_ERROR_VERSION;
    *bytes = nni_read_word(header + 12);
    return !version || *bytes < NNI_ENVELOPE_BYTES || *bytes % 4 ? NN_ERROR_MALFORMED : NN_OK;
}

/* Validates the framing of the section list that ends at `end`, and subtracts its size from
 * *content_bytes. Every section that this library knows is optional, and so has no flags. */
static nn_status open_section_list(const unsigned char *end, uint32_t *content_bytes)
{
    uint32_t remaining = nni_read_word(end - NNI_SECTION_TRAILER_BYTES);
    if (remaining > *content_bytes)
        return NN_ERROR_MALFORMED;
    *content_bytes -= remaining;
    while (remaining > NNI_SECTION_HEADER_BYTES) {
        const unsigned char *header = end - remaining;
        const uint32_t length = nni_read_word(header + NNI_SECTION_LENGTH_FIELD);
        remaining -= NNI_SECTION_HEADER_BYTES;
        if (length > remaining || length % 4)
            return NN_ERROR_MALFORMED;
        if (nni_read_word(header + NNI_SECTION_FLAGS_FIELD))
            return NN_ERROR_VERSION;
        remaining -= length;
    }
    return remaining == NNI_SECTION_TRAILER_BYTES ? NN_OK : NN_ERROR_MALFORMED;
}

NNI_SELDOM nn_status nni_open_envelope(const void *image, size_t available, uint32_t kind,
                                       uint32_t *content_bytes)
{
    uint32_t bytes;
    const nn_status status = nni_read_header(image, available, kind, &bytes);
    if (status)
        return status;
    if (bytes > available)
        return NN_ERROR_TRUNCATED;
    *content_bytes = bytes - NNI_ENVELOPE_BYTES;
    const unsigned char *header = image, *checksum = header + bytes - 4;
    if (nni_crc32(0, image, bytes - 4) != nni_read_word(checksum))
        return NN_ERROR_CHECKSUM;
    return header[8] == NNI_BASE_VERSION ? NN_OK : open_section_list(checksum, content_bytes);
}

static void hand_over_piece(nni_writer *writer)
{
    const size_t bytes = (size_t)writer->used * 4;
    writer->crc = nni_crc32(writer->crc, writer->piece, bytes);
    if (!writer->status)
        writer->status = writer->write(writer->user, writer->piece, bytes);
    writer->used = 0;
}

void nni_put_word(nni_writer *writer, uint32_t word)
{
    if (writer->used == NNI_COUNT(writer->piece))
        hand_over_piece(writer);
    nni_write_word(&writer->piece[writer->used++], word);
}

void nni_begin_image(nni_writer *writer, nn_write_callback write, void *user, uint32_t kind,
                     size_t bytes, uint32_t section_bytes)
{
    writer->write = write;
    writer->user = user;
    writer->status = NN_OK;
    writer->crc = writer->used = 0;
    nni_put_word(writer, NNI_MAGIC);
    nni_put_word(writer, kind);
    nni_put_word(writer, section_bytes ? NNI_SECTIONS_VERSION : NNI_BASE_VERSION);
    nni_put_word(writer, (uint32_t)bytes);
}

nn_status nni_end_image(nni_writer *writer)
{
    hand_over_piece(writer);
    nni_put_word(writer, writer->crc);
    hand_over_piece(writer);
    return writer->status;
}

nn_status nni_write_to_memory(void *user, const void *data, size_t bytes)
{
    unsigned char **next = user;
    memcpy(*next, data, bytes);
    *next += bytes;
    return NN_OK;
}
