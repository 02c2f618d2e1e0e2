/* Finds, decodes and validates the metadata sections of an image. */
#include "sections.h"

#include "port_arrays.h"

nni_section nni_sections_get_next(const nni_sections *sections, uint32_t *position)
{
    nni_section section = {NULL, 0, 0};
    if (*position + NNI_SECTION_TRAILER_BYTES >= sections->bytes)
        return section;
    const unsigned char *header = sections->data + *position;
    section.payload = header + NNI_SECTION_HEADER_BYTES;
    section.tag = nni_read_word(header + NNI_SECTION_TAG_FIELD);
    section.bytes = nni_read_word(header + NNI_SECTION_LENGTH_FIELD);
    *position += NNI_SECTION_HEADER_BYTES + section.bytes;
    return section;
}

static nni_section find_section(const nni_sections *sections, uint32_t tag)
{
    uint32_t position = 0;
    nni_section section;
    do
        section = nni_sections_get_next(sections, &position);
    while (section.payload && section.tag != tag);
    return section;
}

int nni_is_metadata_tag(uint32_t tag)
{
    return tag == NNI_SECTION_PERIOD || tag == NNI_SECTION_UNITS || tag == NNI_SECTION_COLUMNS ||
           tag == NNI_SECTION_OFFSETS;
}

double nni_sections_get_period(const nni_sections *sections)
{
    const nni_section section = find_section(sections, NNI_SECTION_PERIOD);
    return section.bytes == 8 ? nni_float64_read(section.payload) : 0;
}

const char *nni_sections_get_string(const nni_sections *sections, uint32_t tag, uint32_t index)
{
    const nni_section section = find_section(sections, tag);
    if (index >= section.bytes / 4 || section.payload[section.bytes - 1])
        return NULL;
    const uint32_t offset = nni_read_word(section.payload + (size_t)index * 4);
    return offset && offset < section.bytes ? (const char *)section.payload + offset : NULL;
}

const unsigned char *nni_sections_get_offsets(const nni_sections *sections)
{
    const nni_section section = find_section(sections, NNI_SECTION_OFFSETS);
    return section.bytes == sections->port_count * NNI_OFFSET_SECTION_BYTES_PER_PORT
               ? section.payload
               : NULL;
}

const unsigned char *nni_sections_get_relative_ports(const nni_sections *sections)
{
    const unsigned char *offsets = nni_sections_get_offsets(sections);
    return offsets ? offsets + (size_t)sections->port_count * NNI_OFFSET_BYTES : NULL;
}

/* Validation compares bit patterns, so that integer firmware links no floating-point code. These
 * are the bits of infinity and of FLT_MAX as doubles. */
#define FLOAT64_INFINITY_BITS UINT64_C(0x7FF0000000000000)
#define FLOAT64_FLT_MAX_BITS UINT64_C(0x47EFFFFFE0000000)

static uint64_t read_float64_bits(const unsigned char *bytes)
{
    return (uint64_t)nni_read_word(bytes + 4) << 32 | nni_read_word(bytes);
}

static int is_valid_period(const nni_section *section)
{
    if (section->bytes != 8)
        return 0;
    const uint64_t bits = read_float64_bits(section->payload);
    return bits && bits < FLOAT64_INFINITY_BITS;
}

static int is_valid_string_table(const nni_section *section, uint32_t count)
{
    if (section->bytes < 4 * count || section->payload[section->bytes - 1])
        return 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t offset = nni_read_word(section->payload + (size_t)i * 4);
        if (offset && (offset < 4 * count || offset >= section->bytes))
            return 0;
    }
    return 1;
}

static int is_valid_offset_section(const nni_section *section, uint32_t port_count)
{
    if (section->bytes != port_count * NNI_OFFSET_SECTION_BYTES_PER_PORT)
        return 0;
    const unsigned char *next = section->payload;
    for (uint32_t i = 0; i < port_count; i++, next += NNI_OFFSET_BYTES)
        if ((read_float64_bits(next) & UINT64_MAX >> 1) > FLOAT64_FLT_MAX_BITS)
            return 0;
    return nni_are_port_arrays_valid(next, port_count);
}

static int is_valid_metadata_section(const nni_section *section, uint32_t port_count)
{
    if (section->tag == NNI_SECTION_PERIOD)
        return is_valid_period(section);
    if (section->tag == NNI_SECTION_OFFSETS)
        return is_valid_offset_section(section, port_count);
    return is_valid_string_table(
        section, section->tag == NNI_SECTION_UNITS ? port_count : NNI_COLUMN_STRING_COUNT);
}

nn_status nni_sections_validate(const nni_sections *sections)
{
    if (sections->bytes > NNI_MAX_SECTION_LIST_BYTES)
        return NN_ERROR_LIMIT;
    for (uint32_t position = 0;;) {
        const nni_section section = nni_sections_get_next(sections, &position);
        if (!section.payload)
            return NN_OK;
        if (!nni_is_metadata_tag(section.tag))
            continue;
        const int is_duplicate = find_section(sections, section.tag).payload != section.payload;
        if (is_duplicate || !is_valid_metadata_section(&section, sections->port_count))
            return NN_ERROR_MALFORMED;
    }
}
