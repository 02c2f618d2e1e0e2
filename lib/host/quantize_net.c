/* From an integer model back to a float net, whose activities are shares of each unit's scale. */
#include "quantize.h"

#if __STDC_HOSTED__
#include <stdlib.h>

static uint32_t quant_layer_count(const nn_quant *quant)
{
    return (uint32_t)(quant->output - quant->layers) + 1;
}

/* Whether layer `from` is within the run of senders of `to`. */
static int sends_within(const nni_integer_layer *from, const nni_integer_layer *to)
{
    return from->y >= to->x && from->y < to->x + to->senders;
}

static int32_t rounded_weight(const nni_integer_layer *from, const nni_integer_layer *to,
                              const nni_unit_place *place, uint32_t i)
{
    const uint32_t sender = (uint32_t)(from->y - to->x) + i;
    return nni_integer_at(to->groups + nni_weight_place(to, place, sender), to->weight_bytes);
}

/* A layer that only lies between two others that send has no link. */
static int is_linked(const nni_integer_layer *from, const nni_integer_layer *to)
{
    if (!sends_within(from, to))
        return 0;
    if (from->y == to->x || !sends_within(from + 1, to))
        return 1;
    for (uint32_t j = 0; j < to->units; j++) {
        const nni_unit_place place = nni_place_of(to, j);
        for (uint32_t i = 0; i < from->units; i++)
            if (rounded_weight(from, to, &place, i))
                return 1;
    }
    return 0;
}

/* Lists the links, unless `links` is NULL, and counts them. */
static uint32_t list_quant_links(const nn_quant *quant, nn_link *links)
{
    uint32_t count = 0;
    for (uint32_t to = 1; to < quant_layer_count(quant); to++)
        for (uint32_t from = 0; from < to; from++)
            if (is_linked(&quant->layers[from], &quant->layers[to])) {
                const nn_link link = {from, to, 0, 0};
                if (links)
                    links[count] = link;
                count++;
            }
    return count;
}

static nn_status create_quant_frame(nn_net **net, const nn_quant *quant)
{
    const uint32_t ports = quant->inputs + quant->outputs;
    nn_net_spec spec = {.size = sizeof spec,
                        .layer_count = quant_layer_count(quant),
                        .link_count = list_quant_links(quant, NULL)};
    nn_layer *layers = calloc(spec.layer_count, sizeof *layers);
    nn_link *links = calloc(spec.link_count + 1, sizeof *links);
    const char **texts = calloc(2 * (size_t)ports, sizeof *texts);
    nn_status status = NN_ERROR_MEMORY;
    if (layers && links && texts) {
        for (uint32_t i = 0; i < spec.layer_count; i++) {
            layers[i].units = quant->layers[i].units;
            layers[i].activation = quant->layers[i].kind;
            layers[i].leak = (float)quant->layers[i].leak / NNI_FULL_SCALE;
        }
        for (uint32_t i = 0; i < ports; i++) {
            texts[i] = nn_quant_port_name(quant, i);
            texts[ports + i] = nn_quant_port_category(quant, i);
        }
        list_quant_links(quant, links);
        spec.layers = layers;
        spec.links = links;
        spec.names = quant->text ? texts : NULL;
        spec.categories = quant->text ? texts + ports : NULL;
        status = nn_net_create(net, &spec);
    }
    free(layers);
    free(links);
    free((void *)texts);
    return status;
}

static void restore_block(const nn_net *net, const nni_link *block, const nn_quant *quant)
{
    const nni_integer_layer *to = &quant->layers[block->to - net->layers];
    const nni_integer_layer *from = block->from ? &quant->layers[block->from - net->layers] : NULL;
    for (uint32_t j = 0; j < to->units; j++) {
        const nni_unit_place place = nni_place_of(to, j);
        const double power = (double)((int64_t)1 << to->groups[place.shift]);
        const double unit = power * nni_sum_unit(to->kind);
        if (!from) {
            const double half = to->kind == NN_STEP || to->kind == NN_SIGN ? 0 : (power - 1) / 2;
            block->w.at[nni_weight_index(block, 0, j)] =
                (float)((nni_integer_at(to->groups + place.bias, 4) - half) / unit);
            continue;
        }
        const double step = NNI_FULL_SCALE / unit / nni_activity_unit(from->kind);
        for (uint32_t i = 0; i < from->units; i++)
            block->w.at[nni_weight_index(block, i, j)] =
                (float)(rounded_weight(from, to, &place, i) * step);
    }
}

/* The ports are those of the model's current mode. */
static nn_status restore_parameters_and_ports(nn_net *net, const nn_quant *quant)
{
    for (const nni_link *block = net->layers[1].links; block; block = block->next)
        restore_block(net, block, quant);
    for (uint32_t i = 0; i < quant->inputs + quant->outputs; i++) {
        nn_port port;
        nn_quant_get_port(quant, i, &port);
        if (i >= quant->inputs)
            port.spread /= (float)nni_activity_unit(quant->output->kind);
        if (nn_net_set_port(net, i, &port))
            return NN_ERROR_MALFORMED;
    }
    return NN_OK;
}

static nn_status create_net_with_quant_metadata(nn_net **net, const nn_net *source,
                                                const nn_quant *quant)
{
    const uint32_t bytes = nni_copy_metadata_sections(NULL, &quant->sections);
    unsigned char *data = calloc((size_t)bytes + 1, 1);
    if (!data)
        return NN_ERROR_MEMORY;
    nni_copy_metadata_sections(data, &quant->sections);
    const nni_sections sections = {data, bytes, quant->sections.port_count};
    const nn_status status = nni_net_create_with_sections(net, source, &sections);
    free(data);
    return status;
}

nn_status nn_quant_create_net(nn_net **net, const nn_quant *quant)
{
    if (!net || !quant)
        return NN_ERROR_ARGUMENT;
    nn_quant relative_model = *quant;
    nn_quant_set_relative(&relative_model, 1);
    nn_net *relative_net = NULL;
    nn_status status = create_quant_frame(&relative_net, quant);
    if (!status)
        status = restore_parameters_and_ports(relative_net, &relative_model);
    if (!status)
        status = create_net_with_quant_metadata(net, relative_net, quant);
    nn_net_destroy(relative_net);
    return status ? status : nn_net_set_relative(*net, nn_quant_is_relative(quant));
}

#endif
