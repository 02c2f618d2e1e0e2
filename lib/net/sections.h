/* The sections that format version 2 appends to the contents of an image (docs/format.md). Nets and
 * integer models keep the section list as the image has it, including sections of unknown tags. */
#ifndef NNI_SECTIONS_H
#define NNI_SECTIONS_H

#include "../base/float64.h"

#define NNI_TAG(a, b, c, d)                                                                        \
    ((uint32_t)(a) | (uint32_t)(b) << 8 | (uint32_t)(c) << 16 | (uint32_t)(d) << 24)

#define NNI_SECTION_PERIOD NNI_TAG('P', 'E', 'R', 'I')
#define NNI_SECTION_UNITS NNI_TAG('U', 'N', 'I', 'T')
#define NNI_SECTION_COLUMNS NNI_TAG('C', 'O', 'L', 'S')
#define NNI_SECTION_OFFSETS NNI_TAG('O', 'F', 'F', 'S')

#define NNI_MAX_SECTION_LIST_BYTES (1u << 30)

/* Byte offsets of the fields of a section header, and the sizes of the header and of the trailer
 * that ends the list. */
enum {
    NNI_SECTION_TAG_FIELD = 0,
    NNI_SECTION_LENGTH_FIELD = 4,
    NNI_SECTION_FLAGS_FIELD = 8,
    NNI_SECTION_HEADER_BYTES = 12,
    NNI_SECTION_TRAILER_BYTES = 4
};

/* The strings of NNI_SECTION_COLUMNS. */
enum { NNI_TIME_COLUMN_STRING, NNI_RUN_COLUMN_STRING, NNI_COLUMN_STRING_COUNT };

/* NNI_SECTION_OFFSETS holds a double for each port, and then five arrays of floats. */
enum { NNI_OFFSET_BYTES = 8, NNI_OFFSET_SECTION_BYTES_PER_PORT = NNI_OFFSET_BYTES + 5 * 4 };

/* A section list whose framing nni_open_envelope() has validated. `bytes` includes the trailer, and
 * is 0 for format version 1. The getters below stay within it even if a payload is malformed. */
typedef struct nni_sections {
    const unsigned char *data;
    uint32_t bytes;
    uint32_t port_count; /* of the model */
} nni_sections;

typedef struct nni_section {
    const unsigned char *payload; /* NULL if there is no such section */
    uint32_t tag, bytes;
} nni_section;

/* Returns the section at byte *position of the list, starting from 0, and advances *position. */
nni_section nni_sections_get_next(const nni_sections *sections, uint32_t *position);

int nni_is_metadata_tag(uint32_t tag);

/* Validates the payloads of the metadata sections. */
nn_status nni_sections_validate(const nni_sections *sections);

double nni_sections_get_period(const nni_sections *sections);

/* Returns string `index` of a section that is a string table, or NULL. */
const char *nni_sections_get_string(const nni_sections *sections, uint32_t tag, uint32_t index);

/* Return the little-endian offsets and the relative port arrays, or NULL without offsets. */
const unsigned char *nni_sections_get_offsets(const nni_sections *sections);
const unsigned char *nni_sections_get_relative_ports(const nni_sections *sections);

/* Decodes an element of the result of nni_sections_get_offsets(), which may be NULL. */
static inline double nni_decode_offset(const unsigned char *offsets, uint32_t port)
{
    return offsets ? nni_float64_read(offsets + (size_t)port * NNI_OFFSET_BYTES) : 0;
}

/* Converts a center, min, max or fill between the user's units and relative values. -FLT_MAX and
 * FLT_MAX mean an unknown range in both. */
static inline float nni_shift_port_value(float value, double shift)
{
    return nni_magnitude(value) == nni_bits(FLT_MAX) ? value
                                                     : nni_float64_saturate((double)value + shift);
}

#endif
