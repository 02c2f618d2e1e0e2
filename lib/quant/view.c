/* From an image to an integer model that runs it in place. Nothing in an image is trusted, and
 * nothing here is a float: those of the ports are checked by their bits. */
#include "../net/port_text.h"
#include "quant.h"

/* An image that has passed every check. */
typedef struct quant_outline {
    const unsigned char *contents, *ports, *text;
    uint32_t content_bytes, layer_count, activities, widest;
    nni_sections sections;
} quant_outline;

static uint32_t quant_word(const quant_outline *outline, uint32_t layer, uint32_t field)
{
    return nni_read_word(outline->contents + nni_quant_field(layer, field));
}

/* The activities of the layers from `first` up to `end`, with their padding. */
static uint32_t activities_between(const quant_outline *outline, uint32_t first, uint32_t end)
{
    uint32_t count = 0;
    for (; first < end; first++)
        count += nni_quant_padded(quant_word(outline, first, NNI_QUANT_UNITS));
    return count;
}

static int quant_layer_is_sound(const quant_outline *outline, uint32_t index)
{
    uint32_t word[NNI_QUANT_LAYER_WORDS], others = 0;
    for (uint32_t field = 0; field < NNI_QUANT_LAYER_WORDS; field++) {
        word[field] = quant_word(outline, index, field);
        others |= field == NNI_QUANT_UNITS ? 0 : word[field];
    }
    if (!word[NNI_QUANT_UNITS] || !index)
        return word[NNI_QUANT_UNITS] && !others;
    return nni_find_integer_function(word[NNI_QUANT_ACTIVATION]) &&
           word[NNI_QUANT_FIRST] <= word[NNI_QUANT_LAST] && word[NNI_QUANT_LAST] < index &&
           (word[NNI_QUANT_BITS] == 8 || word[NNI_QUANT_BITS] == 16) &&
           word[NNI_QUANT_LEAK] <= NNI_FULL_SCALE &&
           !word[NNI_QUANT_LEAK] == (word[NNI_QUANT_ACTIVATION] != NN_LEAKY_RELU);
}

/* Describes a sound layer whose groups start at `groups`, and returns their end. */
static const unsigned char *read_quant_layer(const quant_outline *outline, uint32_t index,
                                             const unsigned char *groups, nni_integer_layer *layer)
{
    layer->groups = groups;
    layer->units = quant_word(outline, index, NNI_QUANT_UNITS);
    layer->senders = activities_between(outline, quant_word(outline, index, NNI_QUANT_FIRST),
                                        quant_word(outline, index, NNI_QUANT_LAST) + 1);
    layer->weight_bytes = (uint8_t)(quant_word(outline, index, NNI_QUANT_BITS) / 8);
    layer->kind = (uint8_t)quant_word(outline, index, NNI_QUANT_ACTIVATION);
    layer->leak = (uint16_t)quant_word(outline, index, NNI_QUANT_LEAK);
    for (uint32_t left = index ? layer->units : 0, n; left; left -= n) {
        n = left < NNI_GROUP ? 1 : NNI_GROUP;
        const size_t bytes = nni_group_bytes(layer, n);
        if (bytes > (size_t)(outline->contents + outline->content_bytes - groups))
            return NULL;
        groups += bytes;
    }
    return groups;
}

static uint32_t size_at(const unsigned char *at, size_t bytes)
{
    const int32_t value = nni_integer_at(at, bytes);
    return value < 0 ? 0 - (uint32_t)value : (uint32_t)value;
}

/* No activity is larger than 32768, so this bounds every partial sum for every input. */
static int sums_are_bounded(const nni_integer_layer *layer)
{
    for (uint32_t j = 0; j < layer->units; j++) {
        const nni_unit_place place = nni_place_of(layer, j);
        uint32_t bound = size_at(layer->groups + place.bias, 4);
        for (uint32_t i = 0; i < layer->senders && bound <= NNI_LARGEST_SUM; i++)
            bound += NNI_FULL_SCALE * size_at(layer->groups + nni_weight_place(layer, &place, i),
                                              layer->weight_bytes);
        if (bound > NNI_LARGEST_SUM || layer->groups[place.shift] > 31)
            return 0;
    }
    return 1;
}

static nn_status check_quant_layers(quant_outline *outline)
{
    const unsigned char *next = outline->contents + nni_quant_field(outline->layer_count, 0);
    outline->activities = outline->widest = 0;
    for (uint32_t i = 0; i < outline->layer_count; i++) {
        nni_integer_layer layer;
        const uint32_t units = quant_word(outline, i, NNI_QUANT_UNITS);
        outline->activities += nni_quant_padded(units);
        if (units > NN_QUANT_MAX_WIDTH || outline->activities > NN_MAX_UNITS)
            return NN_ERROR_LIMIT;
        if (!quant_layer_is_sound(outline, i))
            return NN_ERROR_STRUCTURE;
        next = read_quant_layer(outline, i, next, &layer);
        if (!next || (i && !sums_are_bounded(&layer)))
            return NN_ERROR_MALFORMED;
        if (i && units > outline->widest)
            outline->widest = units;
    }
    outline->ports = next;
    return NN_OK;
}

static nn_status check_quant_image(quant_outline *outline, const void *image, size_t available)
{
    if ((uintptr_t)image % 4)
        return NN_ERROR_ALIGNMENT;
    nn_status status =
        nni_open_envelope(image, available, NNI_KIND_INTEGER, &outline->content_bytes);
    if (status)
        return status;
    if (outline->content_bytes < nni_quant_field(0, 0))
        return NN_ERROR_MALFORMED;
    outline->contents = (const unsigned char *)image + NNI_HEADER_BYTES;
    outline->layer_count = nni_read_word(outline->contents + 4 * (size_t)NNI_QUANT_LAYERS);
    const uint32_t text_bytes = nni_read_word(outline->contents + 4 * (size_t)NNI_QUANT_TEXT_BYTES);
    if (outline->layer_count > NN_MAX_LAYERS || text_bytes > NN_MAX_TEXT)
        return NN_ERROR_LIMIT;
    if (outline->layer_count < 2)
        return NN_ERROR_STRUCTURE;
    if (outline->content_bytes < nni_quant_field(outline->layer_count, 0))
        return NN_ERROR_MALFORMED;
    if ((status = check_quant_layers(outline)))
        return status;
    const uint32_t ports = quant_word(outline, 0, NNI_QUANT_UNITS) +
                           quant_word(outline, outline->layer_count - 1, NNI_QUANT_UNITS);
    const size_t port_bytes = 4 * (size_t)NNI_PORT_FIELDS * ports;
    if ((size_t)(outline->contents + outline->content_bytes - outline->ports) !=
        port_bytes + text_bytes)
        return NN_ERROR_MALFORMED;
    outline->text = text_bytes ? outline->ports + port_bytes : NULL;
    if (!nni_are_port_arrays_valid(outline->ports, ports) ||
        !nni_text_is_sound(outline->text, text_bytes, ports))
        return NN_ERROR_MALFORMED;
    outline->sections.data = outline->contents + outline->content_bytes;
    outline->sections.bytes = nni_get_section_bytes(image, outline->content_bytes);
    outline->sections.port_count = ports;
    return nni_sections_validate(&outline->sections);
}

/* Measures, on an arena with no memory, or lays out. */
static nn_quant *lay_out_quant(nni_arena *arena, const quant_outline *outline)
{
    nn_quant *quant = nni_arena_take(arena, 1, sizeof *quant);
    nni_integer_layer *layers = nni_arena_take(arena, outline->layer_count, sizeof *layers);
    int32_t *sums = nni_arena_take(arena, outline->widest, sizeof *sums);
    int16_t *activities = nni_arena_take(arena, outline->activities, sizeof *activities);
    if (!quant)
        return NULL;
    const unsigned char *next = outline->contents + nni_quant_field(outline->layer_count, 0);
    for (uint32_t i = 0; i < outline->layer_count; i++) {
        next = read_quant_layer(outline, i, next, &layers[i]);
        layers[i].y = activities;
        layers[i].x = layers[quant_word(outline, i, NNI_QUANT_FIRST)].y;
        activities += nni_quant_padded(layers[i].units);
    }
    nni_integer_bind(layers + 1, outline->layer_count - 1);
    quant->layers = layers;
    quant->output = layers + outline->layer_count - 1;
    quant->sums = sums;
    quant->inputs = layers->units;
    quant->outputs = quant->output->units;
    quant->image = outline->contents - NNI_HEADER_BYTES;
    quant->image_bytes = nni_get_image_bytes(quant->image);
    quant->ports = quant->absolute_ports = outline->ports;
    quant->sections = outline->sections;
    quant->text = outline->text;
    return quant;
}

nn_status nn_quant_view_size(const void *image, size_t image_bytes, size_t *bytes)
{
    quant_outline outline;
    nni_arena arena = {NULL, 0};
    const nn_status status =
        bytes ? check_quant_image(&outline, image, image_bytes) : NN_ERROR_ARGUMENT;
    if (status)
        return status;
    lay_out_quant(&arena, &outline);
    return nni_arena_size(&arena, bytes);
}

nn_status nn_quant_view(nn_quant **quant, void *memory, size_t bytes, const void *image,
                        size_t image_bytes)
{
    quant_outline outline;
    nni_arena arena = {NULL, 0};
    nn_status status =
        quant && memory ? check_quant_image(&outline, image, image_bytes) : NN_ERROR_ARGUMENT;
    if (status)
        return status;
    lay_out_quant(&arena, &outline);
    status = nni_arena_open(&arena, memory, bytes);
    if (!status)
        *quant = lay_out_quant(&arena, &outline);
    return status;
}
