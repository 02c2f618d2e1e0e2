/* Checks a plan and lays its net out in memory. One routine does both that and the measuring: it
 * runs first on an arena with no memory, when there is no net to write to. */
#include "net.h"

#define ALL_LAYER_FLAGS (NN_LAYER_NO_BIAS | NN_LAYER_FROZEN)
#define ALL_LINK_FLAGS (NN_LINK_FROZEN | NN_LINK_SPARSE | NN_LINK_SYMMETRIC | NN_LINK_OBSERVER)

typedef struct net_builder {
    const nni_plan *plan;
    nni_arena arena;
    nn_net *net;     /* NULL while measuring */
    nni_link **tail; /* where the next block joins the canonical order */
    uint32_t params, units, state, delay, ports;
    size_t owned_floats, tile_floats;
    int no_tiles;
    uint32_t stout; /* not 0 if anything keeps the net from being lean */
} net_builder;

/* A link to few receivers fills the vectors better with a row for each receiver. The choice goes
 * by shape alone, so that sums have the same order on every machine. */
static nni_matrix matrix_for(uint32_t senders, uint32_t receivers, int packed, uint8_t *transposed)
{
    *transposed = packed ? receivers < 8 && senders >= 2 * receivers : receivers == 1;
    const uint32_t columns = *transposed ? senders : receivers;
    const nni_matrix w = {NULL, *transposed ? receivers : senders, columns,
                          packed ? nni_padded(columns) : columns};
    return w;
}

NNI_SELDOM void nni_link_attach(const nn_net *net, nni_link *link, float *at, int packed)
{
    link->w = matrix_for(nni_senders(link), nni_receivers(link), packed, &link->transposed);
    link->w.at = at;
    link->apply = link->transposed ? net->kernels->project : net->kernels->combine;
}

/* Reads a layer and fills in its defaults. */
static nn_status read_layer(const nni_plan *plan, uint32_t index, nn_layer *layer)
{
    plan->layer(plan->source, index, layer);
    if (index == 0) {
        const nn_layer inputs = {layer->units, NN_LINEAR, 0, 0, NN_LAYER_NO_BIAS};
        *layer = inputs;
    }
    if (!layer->units || layer->activation >= NNI_ACTIVATIONS || layer->flags > ALL_LAYER_FLAGS ||
        nni_bits(layer->steepness) >= NNI_INFINITY_BITS ||
        nni_bits(layer->leak) >= NNI_INFINITY_BITS)
        return NN_ERROR_STRUCTURE;
    if (!nni_bits(layer->steepness))
        layer->steepness = 1;
    if (!nni_bits(layer->leak) && layer->activation == NN_LEAKY_RELU)
        layer->leak = 0.01f;
    if (layer->activation == NN_MEDIAN)
        layer->flags |= NN_LAYER_NO_BIAS;
    return layer->units > NN_MAX_UNITS ? NN_ERROR_LIMIT : NN_OK;
}

static int link_is_sound(const nni_plan *plan, const nn_link *link)
{
    return link->from < plan->layer_count && link->to < plan->layer_count && link->to > 0 &&
           link->flags <= ALL_LINK_FLAGS &&
           (link->from < link->to || link->delay || link->flags & NN_LINK_OBSERVER) &&
           (link->from == link->to || !(link->flags & NN_LINK_SYMMETRIC));
}

/* Counts a block of parameters, and adds it to the canonical order if there is a net. */
static nn_status add_block(net_builder *b, nni_link *block, uint32_t to, uint32_t senders,
                           uint32_t receivers)
{
    if (senders > (NN_MAX_PARAMS - b->params) / receivers)
        return NN_ERROR_LIMIT;
    b->params += senders * receivers;
    if (to >= b->plan->first_owned) {
        uint8_t transposed;
        const nni_matrix w = matrix_for(senders, receivers, 1, &transposed);
        b->owned_floats += (size_t)w.rows * w.stride;
    }
    if (block) {
        block->to = &b->net->layers[to];
        *b->tail = block;
        b->tail = &block->next;
    }
    return NN_OK;
}

static nn_status add_link(net_builder *b, uint32_t index, const nn_link *given, const nn_layer *to)
{
    nn_layer from;
    const nn_status status = read_layer(b->plan, given->from, &from);
    if (status)
        return status;
    b->stout |= given->delay | (given->flags & NN_LINK_OBSERVER) | (given->to - given->from - 1);
    float *delivery = to->activation == NN_MEDIAN || given->flags & NN_LINK_OBSERVER
                          ? nni_arena_floats(&b->arena, nni_padded(to->units))
                          : NULL;
    nni_link *link = b->net ? &b->net->links[index] : NULL;
    if (link) {
        link->from = &b->net->layers[given->from];
        link->delivery = delivery;
        link->delay = (uint16_t)given->delay;
        link->flags = (uint8_t)given->flags;
        if (!b->net->layers[given->to].link_count++)
            b->net->layers[given->to].links = link;
    }
    return add_block(b, link, given->to, from.units, to->units);
}

/* Adds the links into a layer, and finds the longest delay out of it. */
static nn_status add_links(net_builder *b, uint32_t index, const nn_layer *shape, uint32_t *depth)
{
    int fed = index == 0;
    for (uint32_t i = 0; i < b->plan->link_count; i++) {
        nn_link link;
        b->plan->link(b->plan->source, i, &link);
        if (index == 0 && !link_is_sound(b->plan, &link))
            return NN_ERROR_STRUCTURE;
        if (link.from == index && link.delay > *depth)
            *depth = link.delay;
        if (link.to != index)
            continue;
        fed |= !(link.flags & NN_LINK_OBSERVER);
        const nn_status status = add_link(b, i, &link, shape);
        if (status)
            return status;
    }
    return !fed ? NN_ERROR_STRUCTURE : *depth > NN_MAX_DELAY ? NN_ERROR_LIMIT : NN_OK;
}

static nn_status add_layer(net_builder *b, uint32_t index)
{
    nn_layer shape;
    uint32_t depth = 0;
    nn_status status = read_layer(b->plan, index, &shape);
    if (status || (status = add_links(b, index, &shape, &depth)))
        return status;
    b->units += shape.units;
    b->state += depth * shape.units;
    if (b->units > NN_MAX_UNITS || b->state > NN_MAX_STATE)
        return NN_ERROR_LIMIT;
    b->stout |= shape.activation > NN_RELU;
    if (depth > b->delay)
        b->delay = depth;
    if (index == 0 || index + 1 == b->plan->layer_count)
        b->ports += shape.units;

    const int slope_needs_sum = NNI_SLOPE_NEEDS_SUM >> shape.activation & 1;
    const size_t row = nni_padded(shape.units);
    const size_t tile = NNI_ROOMY ? (size_t)shape.units * NNI_TILE : row;
    if (NNI_ROOMY) {
        b->tile_floats += row * NNI_TILE;
        b->no_tiles |= depth || nni_traits_of(shape.activation)->flags & NNI_NO_TILES;
    }
    float *history = nni_arena_floats(&b->arena, (depth + 1) * row);
    float *sum = slope_needs_sum ? nni_arena_floats(&b->arena, tile) : NULL;
    nni_layer *layer = b->net ? &b->net->layers[index] : NULL;
    if (layer) {
        layer->shape = shape;
        layer->f =
            (nni_function){layer->shape.activation, layer->shape.steepness, layer->shape.leak};
        layer->depth = depth;
        layer->value = layer->activity = layer->history = history;
        layer->sum = sum;
        layer->bias.flags = shape.flags & NN_LAYER_FROZEN ? NN_LINK_FROZEN : 0;
    }
    if (shape.flags & NN_LAYER_NO_BIAS)
        return NN_OK;
    return add_block(b, layer ? &layer->bias : NULL, index, 1, shape.units);
}

/* Hands out the arrays that could be sized only when all layers were known. */
static nn_status finish_net(const net_builder *b, nni_equip equip, float *params, float *tiles)
{
    nn_net *net = b->net;
    net->owner = net;
    net->choice = nni_select_kernels();
    net->lean = !b->stout && b->plan->link_count + 1 == b->plan->layer_count;
    net->layer_count = b->plan->layer_count;
    net->link_count = b->plan->link_count;
    net->first_owned = b->plan->first_owned;
    net->text_bytes = b->plan->text_bytes;
    net->section_bytes = b->plan->section_bytes;
    net->output = &net->layers[net->layer_count - 1];
    net->inputs = net->layers->shape.units;
    net->outputs = net->output->shape.units;
    net->delay = b->delay;
    net->param_count = b->params;
    const nn_status status = equip(net);
    for (nni_link *link = net->layers[1].links; link; link = link->next)
        if (nni_is_owned(net, link)) {
            nni_link_attach(net, link, params, 1);
            params += nni_link_floats(link);
        }
    for (nni_layer *layer = net->layers; tiles && layer <= net->output; layer++) {
        layer->tile = tiles;
        tiles += (size_t)nni_padded(layer->shape.units) * NNI_TILE;
    }
    return status;
}

static nn_status build_net(net_builder *b, const nni_plan *plan, unsigned char *base,
                           nni_equip equip)
{
    memset(b, 0, sizeof *b);
    b->plan = plan;
    b->arena.base = base;
    if (plan->layer_count < 2)
        return NN_ERROR_STRUCTURE;
    if (plan->layer_count > NN_MAX_LAYERS || plan->link_count > NN_MAX_LINKS ||
        plan->text_bytes > NN_MAX_TEXT)
        return NN_ERROR_LIMIT;
    nn_net *net = b->net = nni_arena_take(&b->arena, 1, sizeof *net);
    nni_layer *layers = nni_arena_take(&b->arena, plan->layer_count, sizeof *layers);
    nni_link *links = nni_arena_take(&b->arena, plan->link_count, sizeof *links);
    if (net) {
        net->layers = layers;
        net->links = links;
        b->tail = &layers[1].links;
    }
    for (uint32_t i = 0; i < plan->layer_count; i++) {
        const nn_status status = add_layer(b, i);
        if (status)
            return status;
    }
    float *params = nni_arena_floats(&b->arena, b->owned_floats);
    float *tiles = NNI_ROOMY && !b->no_tiles ? nni_arena_floats(&b->arena, b->tile_floats) : NULL;
    const size_t port_bytes = sizeof(float) * NNI_PORT_FIELDS * b->ports;
    void *ports = nni_arena_take(
        &b->arena, plan->first_owned ? 0 : port_bytes + plan->text_bytes + plan->section_bytes, 1);
    if (!net || !equip)
        return NN_OK;
    net->ports = net->absolute_ports = ports;
    net->text = plan->first_owned ? NULL : (unsigned char *)ports + port_bytes;
    return finish_net(b, equip, params, tiles);
}

NNI_SELDOM nn_status nni_net_measure(const nni_plan *plan, size_t *bytes, uint32_t *params)
{
    net_builder b;
    const nn_status status = bytes ? build_net(&b, plan, NULL, NULL) : NN_ERROR_ARGUMENT;
    if (status)
        return status;
    if (params)
        *params = b.params;
    return nni_arena_size(&b.arena, bytes);
}

NNI_SELDOM nn_status nni_net_lay_out(nn_net **net, void *memory, size_t bytes, const nni_plan *plan,
                                     nni_equip equip)
{
    net_builder b;
    nn_status status = net && memory ? build_net(&b, plan, NULL, NULL) : NN_ERROR_ARGUMENT;
    if (status || (status = nni_arena_open(&b.arena, memory, bytes)))
        return status;
    status = build_net(&b, plan, b.arena.base, equip);
    if (!status)
        *net = b.net;
    return status;
}
