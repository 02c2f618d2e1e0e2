/* From an image to a net, which copies it or runs it in place. Nothing in an image is trusted. */
#include "../../include/nncore/static.h"
#include "../net/port_text.h"
#include "image.h"

/* An image that has passed every check, and where its parts are. */
typedef struct checked_image {
    nni_plan plan;
    const unsigned char *ports, *params, *text;
    uint32_t port_count;
    size_t net_bytes;
} checked_image;

static uint32_t word_at(const void *words, uint32_t index)
{
    return nni_read_word((const unsigned char *)words + (size_t)index * 4);
}

static void decode_floats(float *values, const void *words, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        values[i] = nni_float(word_at(words, i));
}

static const unsigned char *get_layer_record(const unsigned char *contents, uint32_t index)
{
    return contents + 4 * (NNI_COUNT_WORDS + NNI_LAYER_WORDS * (size_t)index);
}

NNI_SELDOM static void image_layer(const void *contents, uint32_t index, nn_layer *layer)
{
    const unsigned char *record = get_layer_record(contents, index);
    layer->units = word_at(record, 0);
    layer->activation = word_at(record, 1);
    layer->steepness = nni_float(word_at(record, 2));
    layer->leak = nni_float(word_at(record, 3));
    layer->flags = word_at(record, 4);
}

NNI_SELDOM static void image_link(const void *contents, uint32_t index, nn_link *link)
{
    const unsigned char *record =
        get_layer_record(contents, word_at(contents, 0)) + 4 * (size_t)NNI_LINK_WORDS * index;
    link->from = word_at(record, 0);
    link->to = word_at(record, 1);
    link->delay = word_at(record, 2);
    link->flags = word_at(record, 3);
}

static int numbers_are_finite(const unsigned char *from, const unsigned char *to)
{
    for (; from < to; from += 4)
        if (!(~nni_read_word(from) & NNI_INFINITY_BITS))
            return 0;
    return 1;
}

/* A view owns the parameters of its last `trainable` layers; a copy owns everything. */
NNI_SELDOM static nn_status check_image(checked_image *checked, const void *image, size_t available,
                                        int view, uint32_t trainable)
{
    uint32_t bytes, params;
    nn_status status = nni_open_envelope(image, available, NNI_KIND_MODEL, &bytes);
    if (status)
        return status;
    if (bytes < nni_content_bytes(0, 0, 0, 0, 0))
        return NN_ERROR_MALFORMED;
    const unsigned char *contents = (const unsigned char *)image + NNI_HEADER_BYTES;
    const uint32_t layers = word_at(contents, 0), links = word_at(contents, 1);
    const uint32_t text_bytes = word_at(contents, 2);
    if (layers > NN_MAX_LAYERS || links > NN_MAX_LINKS)
        return NN_ERROR_LIMIT;
    if (bytes < nni_content_bytes(layers, links, 0, 0, 0))
        return NN_ERROR_MALFORMED;
    if (trainable && trainable >= layers)
        return NN_ERROR_ARGUMENT;
    const nni_plan plan = {contents,
                           image_layer,
                           image_link,
                           layers,
                           links,
                           text_bytes,
                           view ? layers - trainable : 0,
                           nni_get_section_bytes(image, bytes)};
    checked->plan = plan;
    status = nni_net_measure(&checked->plan, &checked->net_bytes, &params);
    if (status)
        return status;
    const uint32_t ports = word_at(get_layer_record(contents, 0), 0) +
                           word_at(get_layer_record(contents, layers - 1), 0);
    if (bytes != nni_content_bytes(layers, links, ports, params, text_bytes))
        return NN_ERROR_MALFORMED;
    checked->text = contents + bytes - text_bytes;
    checked->params = checked->text - (size_t)(params + NNI_SLACK_WORDS) * 4;
    checked->ports = checked->params - (size_t)ports * NNI_PORT_FIELDS * 4;
    checked->port_count = ports;
    return nni_are_port_arrays_valid(checked->ports, ports) &&
                   numbers_are_finite(checked->params, checked->text) &&
                   nni_text_is_sound(checked->text, text_bytes, ports)
               ? NN_OK
               : NN_ERROR_MALFORMED;
}

/* check_image(), and the payloads of the sections too. */
static nn_status check_image_and_metadata(checked_image *checked, const void *image,
                                          size_t available, int view, uint32_t trainable)
{
    const nn_status status = check_image(checked, image, available, view, trainable);
    if (status)
        return status;
    const nni_sections sections = {checked->text + checked->plan.text_bytes,
                                   checked->plan.section_bytes, checked->port_count};
    return nni_sections_validate(&sections);
}

/* Copies the parameters that the net owns, and points it at the rest. */
NNI_SELDOM static void fill_from_image(nn_net *net, const checked_image *checked)
{
    const unsigned char *next = checked->params;
    for (nni_link *link = net->layers[1].links; link; link = link->next) {
        const uint32_t senders = nni_senders(link), receivers = nni_receivers(link);
        if (!nni_is_owned(net, link)) {
            nni_link_attach(net, link, (float *)(void *)next, 0);
            next += 4 * (size_t)senders * receivers;
            continue;
        }
        for (uint32_t i = 0; i < senders; i++)
            for (uint32_t j = 0; j < receivers; j++, next += 4)
                link->w.at[nni_weight_index(link, i, j)] = nni_float(nni_read_word(next));
    }
    nni_net_select_absolute_ports(net);
}

static nn_status size_from_image(const void *image, size_t image_bytes, int view,
                                 uint32_t trainable, size_t *bytes)
{
    checked_image checked;
    const nn_status status =
        bytes ? check_image_and_metadata(&checked, image, image_bytes, view, trainable)
              : NN_ERROR_ARGUMENT;
    if (!status)
        *bytes = checked.net_bytes;
    return status;
}

nn_status nn_net_view_size(const void *image, size_t image_bytes, uint32_t trainable, size_t *bytes)
{
    return size_from_image(image, image_bytes, 1, trainable, bytes);
}

/* Inlined, so that a lean view links neither the general kernels nor the metadata validation. */
NNI_INLINE nn_status view_image(nn_net **net, void *memory, size_t bytes, const void *image,
                                size_t image_bytes, uint32_t trainable, int is_lean)
{
    const uint32_t one = 1;
    if (*(const unsigned char *)&one != 1)
        return NN_ERROR_UNSUPPORTED;
    if ((uintptr_t)image % 4)
        return NN_ERROR_ALIGNMENT;
    if (!net)
        return NN_ERROR_ARGUMENT;
    checked_image checked;
    nn_status status = is_lean
                           ? check_image(&checked, image, image_bytes, 1, trainable)
                           : check_image_and_metadata(&checked, image, image_bytes, 1, trainable);
    if (status)
        return status;
    status = nni_net_lay_out(net, memory, bytes, &checked.plan,
                             is_lean ? nni_equip_lean : nni_equip_any);
    if (status)
        return status;
    (*net)->absolute_ports = (float *)(void *)checked.ports;
    (*net)->text = checked.text;
    fill_from_image(*net, &checked);
    return NN_OK;
}

NNI_SELDOM nn_status nn_net_view(nn_net **net, void *memory, size_t bytes, const void *image,
                                 size_t image_bytes, uint32_t trainable)
{
    return view_image(net, memory, bytes, image, image_bytes, trainable, 0);
}

NNI_SELDOM nn_status nn_net_view_lean(nn_net **net, void *memory, size_t bytes, const void *image,
                                      size_t image_bytes, uint32_t trainable)
{
    return view_image(net, memory, bytes, image, image_bytes, trainable, 1);
}

nn_status nn_net_read_image_size(const void *image, size_t image_bytes, size_t *bytes)
{
    return size_from_image(image, image_bytes, 0, 0, bytes);
}

nn_status nn_net_read_image(nn_net **net, void *memory, size_t bytes, const void *image,
                            size_t image_bytes)
{
    checked_image checked;
    nn_status status =
        net ? check_image_and_metadata(&checked, image, image_bytes, 0, 0) : NN_ERROR_ARGUMENT;
    if (status || (status = nni_net_lay_out(net, memory, bytes, &checked.plan, nni_equip_any)))
        return status;
    nn_net *made = *net;
    const uint32_t port_floats = NNI_PORT_FIELDS * checked.port_count;
    decode_floats(made->absolute_ports, checked.ports, port_floats);
    memcpy((unsigned char *)made->text, checked.text, made->text_bytes + made->section_bytes);
    float *relative_ports = nni_net_get_relative_ports(made);
    if (relative_ports)
        decode_floats(relative_ports, relative_ports, port_floats);
    fill_from_image(made, &checked);
    return NN_OK;
}
