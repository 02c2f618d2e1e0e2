/* From a net to its image. */
#include "image.h"

size_t nn_net_image_size(const nn_net *net)
{
    if (!net)
        return 0;
    return NNI_ENVELOPE_BYTES + net->section_bytes +
           nni_content_bytes(net->layer_count, net->link_count, net->inputs + net->outputs,
                             net->param_count, net->text_bytes);
}

static void put_structure(nni_writer *writer, const nn_net *net)
{
    nni_put_word(writer, net->layer_count);
    nni_put_word(writer, net->link_count);
    nni_put_word(writer, net->text_bytes);
    for (const nni_layer *layer = net->layers; layer <= net->output; layer++) {
        nni_put_word(writer, layer->shape.units);
        nni_put_word(writer, layer->shape.activation);
        nni_put_word(writer, nni_bits(layer->shape.steepness));
        nni_put_word(writer, nni_bits(layer->shape.leak));
        nni_put_word(writer, layer->shape.flags);
    }
    for (const nni_link *link = net->links; link < net->links + net->link_count; link++) {
        nni_put_word(writer, (uint32_t)(link->from - net->layers));
        nni_put_word(writer, (uint32_t)(link->to - net->layers));
        nni_put_word(writer, link->delay);
        nni_put_word(writer, link->flags);
    }
}

static void put_port_arrays(nni_writer *writer, const nn_net *net, const float *ports)
{
    for (uint32_t i = 0; i < NNI_PORT_FIELDS * (net->inputs + net->outputs); i++)
        nni_put_word(writer, nni_bits(ports[i]));
}

static void put_text_and_sections(nni_writer *writer, const nn_net *net)
{
    const float *relative_ports = nni_net_get_relative_ports(net);
    const unsigned char *next = net->text, *end = next + net->text_bytes + net->section_bytes;
    while (next < end) {
        if ((const void *)next == relative_ports) {
            put_port_arrays(writer, net, relative_ports);
            next += sizeof(float) * NNI_PORT_FIELDS * (net->inputs + net->outputs);
        } else {
            nni_put_word(writer, nni_read_word(next));
            next += 4;
        }
    }
}

nn_status nn_net_stream_image(const nn_net *net, nn_write_callback write, void *user)
{
    if (!net || !write)
        return NN_ERROR_ARGUMENT;
    nni_writer writer;
    nni_begin_image(&writer, write, user, NNI_KIND_MODEL, nn_net_image_size(net),
                    net->section_bytes);
    put_structure(&writer, net);
    put_port_arrays(&writer, net, net->absolute_ports);
    for (const nni_link *link = net->layers[1].links; link; link = link->next)
        for (uint32_t i = 0; i < nni_senders(link); i++)
            for (uint32_t j = 0; j < nni_receivers(link); j++)
                nni_put_word(&writer, nni_bits(link->w.at[nni_weight_index(link, i, j)]));
    for (uint32_t i = 0; i < NNI_SLACK_WORDS; i++)
        nni_put_word(&writer, 0);
    put_text_and_sections(&writer, net);
    return nni_end_image(&writer);
}

nn_status nn_net_write_image(const nn_net *net, void *image, size_t image_bytes)
{
    unsigned char *next = image;
    if (!net || !image)
        return NN_ERROR_ARGUMENT;
    if (image_bytes < nn_net_image_size(net))
        return NN_ERROR_MEMORY;
    return nn_net_stream_image(net, nni_write_to_memory, &next);
}
