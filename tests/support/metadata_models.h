/* Models with metadata, and editing of their images. */
#ifndef METADATA_MODELS_H
#define METADATA_MODELS_H

#include "testing.h"

enum { OSCILLATOR_INPUTS = 2, OSCILLATOR_PORTS = 3 };

/* Its first input and its output vary only beyond the seventh digit. */
extern const nn_net_metadata oscillator_metadata;

/* A named 2-8-1 net on values relative to the offsets, and that net with the metadata. */
nn_net *create_relative_oscillator(uint64_t seed);
nn_net *create_oscillator(uint64_t seed);

/* Draws rows of inputs within the training ranges, relative to the offsets and as doubles. */
void draw_oscillator_inputs(float *relative, double *absolute, size_t rows, uint64_t seed);

void assert_oscillator_metadata(const nn_net *net);

typedef struct test_image {
    uint32_t words[512];
    size_t bytes;
} test_image;

test_image get_net_image(const nn_net *net);
test_image get_quant_image(const nn_quant *quant);
uint32_t get_image_word(const test_image *image, size_t position);

/* Changes the word at a byte position and updates the checksum. */
void set_image_word(test_image *image, size_t position, uint32_t word);

/* Returns the byte position of a section's header, or 0. */
size_t find_image_section(const test_image *image, const char *tag);

/* Inserts a section before the others, converting the image to version 2 if necessary. */
void prepend_image_section(test_image *image, const char *tag, uint32_t flags, const void *payload,
                           uint32_t payload_bytes);

#endif
