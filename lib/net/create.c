/* New nets: from a spec, as a copy of another, or sharing another's weights. */
#include "../../include/nncore/metadata.h"
#include "net.h"

static void spec_layer(const void *source, uint32_t index, nn_layer *layer)
{
    *layer = ((const nn_net_spec *)source)->layers[index];
}

static void spec_link(const void *source, uint32_t index, nn_link *link)
{
    const nn_link *links = ((const nn_net_spec *)source)->links;
    const nn_link chain = {index, index + 1, 0, 0};
    *link = links ? links[index] : chain;
}

/* Copies the caller's spec to `spec`, and makes a plan that refers to that. */
static nn_status plan_from_spec(nni_plan *plan, nn_net_spec *spec, const nn_net_spec *given)
{
    const nn_status status = nni_read_struct(spec, sizeof *spec, given);
    if (status)
        return status;
    if (!spec->layers || spec->reserved)
        return NN_ERROR_ARGUMENT;
    const nni_plan structure = {.source = spec,
                                .layer = spec_layer,
                                .link = spec_link,
                                .layer_count = spec->layer_count,
                                .link_count =
                                    spec->links ? spec->link_count : spec->layer_count - 1};
    *plan = structure;
    if (!spec->names && !spec->categories)
        return NN_OK;
    size_t bytes;
    const nn_status structure_status = nni_net_measure(plan, &bytes, NULL);
    if (structure_status)
        return structure_status;
    const uint32_t ports = spec->layers->units + spec->layers[spec->layer_count - 1].units;
    plan->text_bytes = nni_pack_text(NULL, ports, spec->names, spec->categories);
    return NN_OK;
}

nn_status nn_net_size(const nn_net_spec *spec, size_t *bytes)
{
    nn_net_spec ours;
    nni_plan plan;
    const nn_status status = plan_from_spec(&plan, &ours, spec);
    return status ? status : nni_net_measure(&plan, bytes, NULL);
}

nn_status nn_net_init(nn_net **net, void *memory, size_t bytes, const nn_net_spec *spec)
{
    nn_net_spec ours;
    nni_plan plan;
    nn_status status = plan_from_spec(&plan, &ours, spec);
    if (status || (status = nni_net_lay_out(net, memory, bytes, &plan, nni_equip_any)))
        return status;
    nn_net *made = *net;
    const uint32_t ports = made->inputs + made->outputs;
    for (uint32_t i = 0; i < ports; i++) {
        *nni_ports(made, NNI_SPREAD, i) = 1;
        *nni_ports(made, NNI_MIN, i) = -FLT_MAX;
        *nni_ports(made, NNI_MAX, i) = FLT_MAX;
    }
    nni_pack_text((unsigned char *)made->text, ports, ours.names, ours.categories);
    nni_net_draw(made, ours.seed, 0, 1);
    return NN_OK;
}

static void model_layer(const void *source, uint32_t index, nn_layer *layer)
{
    nn_net_get_layer(source, index, layer);
}

static void model_link(const void *source, uint32_t index, nn_link *link)
{
    nn_net_get_link(source, index, link);
}

static nni_plan plan_like(const nn_net *net, uint32_t first_owned)
{
    const nni_plan plan = {.source = net,
                           .layer = model_layer,
                           .link = model_link,
                           .layer_count = net->layer_count,
                           .link_count = net->link_count,
                           .text_bytes = net->text_bytes,
                           .first_owned = first_owned,
                           .section_bytes = net->section_bytes};
    return plan;
}

nn_status nn_net_share_size(const nn_net *source, size_t *bytes)
{
    if (!source)
        return NN_ERROR_ARGUMENT;
    const nni_plan plan = plan_like(source, source->layer_count);
    return nni_net_measure(&plan, bytes, NULL);
}

nn_status nn_net_share(nn_net **net, void *memory, size_t bytes, const nn_net *source)
{
    if (!source)
        return NN_ERROR_ARGUMENT;
    const nni_plan plan = plan_like(source, source->layer_count);
    const nn_status status = nni_net_lay_out(net, memory, bytes, &plan, nni_equip_any);
    if (status)
        return status;
    nn_net *made = *net;
    made->owner = source->owner;
    made->ports = source->ports;
    made->absolute_ports = source->absolute_ports;
    made->text = source->text;
    const nni_link *theirs = source->layers[1].links;
    for (nni_link *link = made->layers[1].links; link; link = link->next, theirs = theirs->next) {
        link->w = theirs->w;
        link->apply = theirs->apply;
        link->transposed = theirs->transposed;
    }
    return NN_OK;
}

static nni_plan plan_copy(const nn_net *source, const nni_copy_overrides *overrides)
{
    nni_plan plan = plan_like(source, 0);
    if (overrides->names || overrides->categories)
        plan.text_bytes = nni_pack_text(NULL, source->inputs + source->outputs, overrides->names,
                                        overrides->categories);
    if (overrides->sections)
        plan.section_bytes = overrides->sections->bytes;
    return plan;
}

nn_status nni_net_measure_copy(const nn_net *source, const nni_copy_overrides *overrides,
                               size_t *bytes)
{
    const nni_plan plan = plan_copy(source, overrides);
    return nni_net_measure(&plan, bytes, NULL);
}

/* Takes net->absolute_ports as relative to the offsets, and fills in both sets of port arrays. */
static void add_port_offsets(nn_net *net)
{
    const uint32_t port_count = net->inputs + net->outputs;
    float *relative_ports = nni_net_get_relative_ports(net);
    if (!relative_ports)
        return;
    memcpy(relative_ports, net->absolute_ports, sizeof(float) * NNI_PORT_FIELDS * port_count);
    for (uint32_t port = 0; port < port_count; port++) {
        const double offset = nn_net_get_port_offset(net, port);
        for (uint32_t field = 0, i = port; field < NNI_PORT_FIELDS; field++, i += port_count)
            if (field != NNI_SPREAD)
                net->absolute_ports[i] = nni_shift_port_value(relative_ports[i], offset);
    }
}

static void copy_ports(nn_net *copy, const nn_net *source, const nni_sections *new_sections)
{
    const nni_sections sections = new_sections ? *new_sections : nni_net_get_sections(source);
    memcpy((unsigned char *)copy->text + copy->text_bytes, sections.data, sections.bytes);
    memcpy(copy->absolute_ports, new_sections ? source->ports : source->absolute_ports,
           sizeof(float) * NNI_PORT_FIELDS * sections.port_count);
    if (new_sections)
        add_port_offsets(copy);
    nni_net_select_absolute_ports(copy);
    nn_net_set_relative(copy, !new_sections && nn_net_is_relative(source));
}

nn_status nni_net_init_copy(nn_net **net, void *memory, size_t bytes, const nn_net *source,
                            const nni_copy_overrides *overrides)
{
    const nni_plan plan = plan_copy(source, overrides);
    const nn_status status = nni_net_lay_out(net, memory, bytes, &plan, nni_equip_any);
    if (status)
        return status;
    nn_net *made = *net;
    if (overrides->names || overrides->categories)
        nni_pack_text((unsigned char *)made->text, made->inputs + made->outputs, overrides->names,
                      overrides->categories);
    else
        memcpy((unsigned char *)made->text, source->text, source->text_bytes);
    copy_ports(made, source, overrides->sections);
    made->random = source->random;
    const nni_link *theirs = source->layers[1].links;
    for (nni_link *link = made->layers[1].links; link; link = link->next, theirs = theirs->next)
        for (uint32_t i = 0; i < nni_senders(link); i++)
            for (uint32_t j = 0; j < nni_receivers(link); j++)
                link->w.at[nni_weight_index(link, i, j)] =
                    theirs->w.at[nni_weight_index(theirs, i, j)];
    return NN_OK;
}
