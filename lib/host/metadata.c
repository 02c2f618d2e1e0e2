/* Encodes metadata as the sections of format version 2, and attaches them to a copy of a net. */
#include "metadata.h"

#if __STDC_HOSTED__
#include <stdlib.h>

/* Appends sections to zeroed memory, or only measures them if `data` is NULL. */
typedef struct section_encoder {
    unsigned char *data;
    size_t bytes;
} section_encoder;

/* Returns the payload, or NULL while measuring. All metadata sections are optional: flags are 0. */
static unsigned char *append_section(section_encoder *encoder, uint32_t tag, size_t payload_bytes)
{
    unsigned char *header = encoder->data ? encoder->data + encoder->bytes : NULL;
    encoder->bytes += NNI_SECTION_HEADER_BYTES + payload_bytes;
    if (!header)
        return NULL;
    nni_write_word(header + NNI_SECTION_TAG_FIELD, tag);
    nni_write_word(header + NNI_SECTION_LENGTH_FIELD, (uint32_t)payload_bytes);
    return header + NNI_SECTION_HEADER_BYTES;
}

/* Appends nothing if all the strings are NULL. */
static nn_status append_string_table(section_encoder *encoder, uint32_t tag,
                                     const char *const *strings, uint32_t count)
{
    size_t string_bytes = 0, position = 4 * (size_t)count;
    for (uint32_t i = 0; strings && i < count; i++) {
        string_bytes += strings[i] ? strlen(strings[i]) + 1 : 0;
        if (string_bytes > NN_MAX_TEXT)
            return NN_ERROR_LIMIT;
    }
    if (!string_bytes)
        return NN_OK;
    unsigned char *payload = append_section(encoder, tag, position + (string_bytes + 3) / 4 * 4);
    for (uint32_t i = 0; payload && i < count; i++) {
        if (!strings[i])
            continue;
        const size_t bytes = strlen(strings[i]) + 1;
        nni_write_word(payload + 4 * (size_t)i, (uint32_t)position);
        memcpy(payload + position, strings[i], bytes);
        position += bytes;
    }
    return NN_OK;
}

static nn_status append_period(section_encoder *encoder, double period)
{
    if (!nni_float64_is_finite(period))
        return NN_ERROR_NOT_FINITE;
    if (period < 0)
        return NN_ERROR_ARGUMENT;
    unsigned char *payload = period > 0 ? append_section(encoder, NNI_SECTION_PERIOD, 8) : NULL;
    if (payload)
        nni_float64_write(payload, period);
    return NN_OK;
}

/* Appends nothing if all the offsets are 0. The relative port arrays are left zero. */
static nn_status append_offsets(section_encoder *encoder, const double *offsets, uint32_t count)
{
    int has_offset = 0;
    for (uint32_t i = 0; offsets && i < count; i++) {
        if (!nni_float64_fits_float(offsets[i]))
            return nni_float64_is_finite(offsets[i]) ? NN_ERROR_OVERFLOW : NN_ERROR_NOT_FINITE;
        has_offset |= offsets[i] != 0;
    }
    if (!has_offset)
        return NN_OK;
    unsigned char *payload = append_section(encoder, NNI_SECTION_OFFSETS,
                                            (size_t)count * NNI_OFFSET_SECTION_BYTES_PER_PORT);
    for (uint32_t i = 0; payload && i < count; i++)
        nni_float64_write(payload + (size_t)i * NNI_OFFSET_BYTES, offsets[i]);
    return NN_OK;
}

/* Appends either the metadata sections of a list, or all its other sections. */
static void append_copies(section_encoder *encoder, const nni_sections *sections, int is_metadata)
{
    for (uint32_t position = 0;;) {
        const nni_section section = nni_sections_get_next(sections, &position);
        if (!section.payload)
            return;
        if (nni_is_metadata_tag(section.tag) != is_metadata)
            continue;
        unsigned char *payload = append_section(encoder, section.tag, section.bytes);
        if (payload)
            memcpy(payload, section.payload, section.bytes);
    }
}

/* An empty list has no trailer: the image then has format version 1. */
static void append_trailer(section_encoder *encoder)
{
    if (!encoder->bytes)
        return;
    encoder->bytes += NNI_SECTION_TRAILER_BYTES;
    if (encoder->data)
        nni_write_word(encoder->data + encoder->bytes - NNI_SECTION_TRAILER_BYTES,
                       (uint32_t)encoder->bytes);
}

uint32_t nni_copy_metadata_sections(unsigned char *destination, const nni_sections *source)
{
    section_encoder encoder = {NULL, 0};
    encoder.data = destination;
    append_copies(&encoder, source, 1);
    append_trailer(&encoder);
    return (uint32_t)encoder.bytes;
}

static nn_status encode_sections(section_encoder *encoder, const nn_net_metadata *metadata,
                                 const nni_sections *previous)
{
    const char *const columns[NNI_COLUMN_STRING_COUNT] = {metadata->time_column,
                                                          metadata->run_column};
    nn_status status = append_period(encoder, metadata->sample_period);
    if (!status)
        status =
            append_string_table(encoder, NNI_SECTION_UNITS, metadata->units, previous->port_count);
    if (!status)
        status =
            append_string_table(encoder, NNI_SECTION_COLUMNS, columns, NNI_COLUMN_STRING_COUNT);
    if (!status)
        status = append_offsets(encoder, metadata->offsets, previous->port_count);
    if (status)
        return status;
    append_copies(encoder, previous, 0);
    append_trailer(encoder);
    return encoder->bytes > NNI_MAX_SECTION_LIST_BYTES ? NN_ERROR_LIMIT : NN_OK;
}

nn_status nn_net_create_with_metadata(nn_net **net, const nn_net *source,
                                      const nn_net_metadata *metadata)
{
    nn_net_metadata settings;
    nn_status status = nni_read_struct(&settings, sizeof settings, metadata);
    if (status)
        return status;
    if (!net || !source || settings.reserved)
        return NN_ERROR_ARGUMENT;
    const nni_sections previous = nni_net_get_sections(source);
    section_encoder measured = {NULL, 0};
    status = encode_sections(&measured, &settings, &previous);
    if (status)
        return status;
    section_encoder encoder = {calloc(measured.bytes + 1, 1), 0};
    if (!encoder.data)
        return NN_ERROR_MEMORY;
    encode_sections(&encoder, &settings, &previous);
    const nni_sections sections = {encoder.data, (uint32_t)encoder.bytes, previous.port_count};
    status = nni_net_create_with_sections(net, source, &sections);
    free(encoder.data);
    return status;
}

#endif
