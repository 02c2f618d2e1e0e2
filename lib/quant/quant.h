/* The inside of an integer model, and the contents of its image (docs/integer.md). */
#ifndef NNI_QUANT_H
#define NNI_QUANT_H

#include "../../include/nncore/quant.h"
#include "../kernel/integer.h"
#include "../model/envelope.h"
#include "../net/net.h"

/* The words that the contents start with, and those that describe each layer. */
enum { NNI_QUANT_LAYERS, NNI_QUANT_TEXT_BYTES, NNI_QUANT_COUNT_WORDS };
enum {
    NNI_QUANT_UNITS,
    NNI_QUANT_ACTIVATION,
    NNI_QUANT_FIRST, /* the layers from this one */
    NNI_QUANT_LAST,  /* to this one send to it */
    NNI_QUANT_BITS,
    NNI_QUANT_LEAK,
    NNI_QUANT_LAYER_WORDS
};

/* With |bias| + 32768 * (the sum of |weight|) no more than this, no sum overflows. */
#define NNI_LARGEST_SUM 0x7FFFFFFFu

/* All layers' activities lie in one array, each layer padded with zeroes, so that a layer with
 * shortcuts still has one run of senders. */
struct nn_quant {
    nni_integer_layer *layers, *output; /* of layer 0, only `units` and `y` are set */
    int32_t *sums;
    uint32_t inputs, outputs;
    const unsigned char *image, *text;   /* text is NULL without names */
    const unsigned char *ports;          /* absolute_ports, or the relative ones in relative mode */
    const unsigned char *absolute_ports; /* in the user's units */
    nni_sections sections;
    uint32_t image_bytes;
    void *heap; /* what nn_quant_destroy() frees */
};

static inline uint32_t nni_quant_padded(uint32_t units)
{
    return (units + 3) & ~3u;
}

/* Where a word that describes a layer is, in bytes from the start of the contents. */
static inline size_t nni_quant_field(uint32_t layer, uint32_t field)
{
    return 4 * ((size_t)NNI_QUANT_COUNT_WORDS + NNI_QUANT_LAYER_WORDS * layer + field);
}

/* One of the arrays of floats that describe the ports, from port `first` on. */
static inline const unsigned char *nni_quant_ports(const nn_quant *quant, uint32_t field,
                                                   uint32_t first)
{
    return quant->ports + 4 * ((size_t)field * (quant->inputs + quant->outputs) + first);
}

static inline float nni_quant_get_port_field(const nn_quant *quant, uint32_t field, uint32_t port)
{
    return nni_float((uint32_t)nni_integer_at(nni_quant_ports(quant, field, port), 4));
}

/* Converts the latest value of output `index` to a float. */
static inline float nni_quant_get_output(const nn_quant *quant, uint32_t index)
{
    const float fraction = (float)quant->output->y[index] * (1.0f / NNI_FULL_SCALE);
    return nni_quant_get_port_field(quant, NNI_CENTER, quant->inputs + index) +
           nni_quant_get_port_field(quant, NNI_SPREAD, quant->inputs + index) * fraction;
}

static inline int nni_quant_rows_fit(const nn_quant *quant, size_t rows)
{
    return rows <= SIZE_MAX / 8 / NN_QUANT_MAX_WIDTH ||
           rows <= SIZE_MAX / 8 / nni_max(quant->inputs, quant->outputs);
}

/* Computes every layer from the activities of layer 0. */
static inline void nni_quant_compute(const nn_quant *quant)
{
    const nni_integer_layer *layer = quant->layers;
    do {
        layer++;
        layer->sum(layer, quant->sums);
        layer->activate(layer, quant->sums);
    } while (layer != quant->output);
}

#endif
