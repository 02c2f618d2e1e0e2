/* The inside of a net. */
#ifndef NNI_NET_H
#define NNI_NET_H

#include "../base/arena.h"
#include "../base/bytes.h"
#include "../base/scalar.h"
#include "../kernel/target.h"
#include "port_arrays.h"
#include "sections.h"

/* The most rows that run together. A tile holds a layer's activities as [unit][width], with a
 * sample in each vector lane, so that no width of layer wastes any. */
#define NNI_TILE 64u

typedef struct nni_layer nni_layer;

/* A block of parameters: a link's weights, or a bias, which has one sender and no `from`. */
typedef struct nni_link {
    nni_matrix w;    /* a row for each sender, or for each receiver if transposed */
    nni_apply apply; /* the kernel that takes the senders' activities through w */
    nni_layer *from, *to;
    struct nni_link *next; /* in canonical order, through the whole net */
    float *delivery;       /* what the link delivers, for an observer or into a median layer */
    uint16_t delay;
    uint8_t flags; /* nn_link_flag */
    uint8_t transposed;
} nni_link;

struct nni_layer {
    nn_layer shape;
    nni_function f;      /* what the kernels apply: the shape's, unless training flattens it */
    uint32_t link_count; /* into the layer, from `links` on */
    uint32_t depth;      /* the longest delay of a link out of the layer */
    nni_link *links;
    nni_link bias;      /* w.at is NULL without one */
    const float *value; /* the latest activities; for the inputs it may be the caller's row */
    float *activity;    /* where the next are written: one of the slots in `history` */
    float *history;     /* a ring of depth + 1 padded slots */
    float *tile;        /* NULL if the net runs row by row */
    float *sum;         /* a row or a tile of sums, if the slope needs them; otherwise NULL */
};

struct nn_net {
    const nni_forward_kernels *kernels;
    void (*compute)(nn_net *net); /* all layers but the inputs, for one row */
    nni_layer *layers, *output;
    nni_link *links; /* in the spec's order; the canonical order starts at layers[1].links */
    uint32_t layer_count, link_count, inputs, outputs;
    uint32_t delay;       /* the longest */
    uint32_t param_count; /* unpadded */
    uint32_t choice;      /* of kernels */
    uint32_t first_owned; /* the parameters of earlier layers are borrowed; 0 if the ports too are
                             owned */
    uint32_t scaled;      /* the number of scaled ports plus section_bytes: see nni_is_scaled() */
    uint32_t text_bytes, section_bytes;
    uint32_t lean;       /* a chain of linear, sigmoid, tanh or ReLU layers, with no other links */
    const nn_net *owner; /* of the ports: the net itself unless it is shared */
    float *ports;        /* absolute_ports, or the relative ones in relative mode */
    float *absolute_ports; /* in the user's units */
    /* The text and then the section list, as in a model image, except that the relative ports are
     * floats in the machine's byte order. */
    const unsigned char *text;
    nni_shallow shallow;          /* see nni_is_shallow() */
    size_t stack_cost, tile_cost; /* 0 until batch.c has estimated them */
    nn_random random;
    void *heap; /* what nn_net_destroy() frees */
};

/* Where the structure of a new net comes from, and what the net is to own. */
typedef struct nni_plan {
    const void *source;
    void (*layer)(const void *source, uint32_t index, nn_layer *layer);
    void (*link)(const void *source, uint32_t index, nn_link *link);
    uint32_t layer_count, link_count, text_bytes;
    uint32_t first_owned, section_bytes;
} nni_plan;

/* Checks a plan. Sets *bytes to the memory that it needs, and *params to its parameter count. */
nn_status nni_net_measure(const nni_plan *plan, size_t *bytes, uint32_t *params);

/* Gives a net its `kernels` and `compute`. Firmware links only what those that it calls refer to.
 */
typedef nn_status (*nni_equip)(nn_net *net);
nn_status nni_equip_any(nn_net *net);
nn_status nni_equip_lean(nn_net *net);

/* Checks a plan and lays its net out. What the net owns is zero; the caller attaches the rest. */
nn_status nni_net_lay_out(nn_net **net, void *memory, size_t bytes, const nni_plan *plan,
                          nni_equip equip);

/* Gives a link its matrix: packed for speed, or in canonical order as in an image. */
void nni_link_attach(const nn_net *net, nni_link *link, float *at, int packed);

/* nn_net_randomize(), on `all` parameters of a new net or on those that training could change. */
void nni_net_draw(nn_net *net, uint64_t seed, float range, int all);

/* What a copy has in place of the source's. If `sections` is not NULL, the source's current ports
 * are taken as relative to the offsets in it, and the copy is not in relative mode. */
typedef struct nni_copy_overrides {
    const char *const *names, *const *categories; /* both NULL to keep the source's */
    const nni_sections *sections;
} nni_copy_overrides;

/* A net that owns a copy of all that `source` has, except for the overrides. */
nn_status nni_net_measure_copy(const nn_net *source, const nni_copy_overrides *overrides,
                               size_t *bytes);
nn_status nni_net_init_copy(nn_net **net, void *memory, size_t bytes, const nn_net *source,
                            const nni_copy_overrides *overrides);

/* The same, where only the names may be overridden. */
static inline nn_status nni_net_copy_size(const nn_net *source, const char *const *names,
                                          const char *const *categories, size_t *bytes)
{
    const nni_copy_overrides overrides = {names, categories, NULL};
    return nni_net_measure_copy(source, &overrides, bytes);
}

static inline nn_status nni_net_copy(nn_net **net, void *memory, size_t bytes, const nn_net *source,
                                     const char *const *names, const char *const *categories)
{
    const nni_copy_overrides overrides = {names, categories, NULL};
    return nni_net_init_copy(net, memory, bytes, source, &overrides);
}

/* Packs the names of `ports` ports into `text`, or only measures them if that is NULL. The result
 * is above NN_MAX_TEXT when they are too long. */
uint32_t nni_pack_text(unsigned char *text, uint32_t ports, const char *const *names,
                       const char *const *categories);

/* Sets net->scaled from net->absolute_ports, and selects those as the current ports. */
void nni_net_select_absolute_ports(nn_net *net);

/* Returns the port arrays that are relative to the offsets, or NULL without offsets. */
float *nni_net_get_relative_ports(const nn_net *net);

static inline nni_sections nni_net_get_sections(const nn_net *net)
{
    const nni_sections sections = {net->text + net->text_bytes, net->section_bytes,
                                   net->inputs + net->outputs};
    return sections;
}

static inline uint32_t nni_senders(const nni_link *link)
{
    return link->from ? link->from->shape.units : 1;
}

static inline uint32_t nni_receivers(const nni_link *link)
{
    return link->to->shape.units;
}

static inline size_t nni_sender_stride(const nni_link *link)
{
    return link->transposed ? 1 : link->w.stride;
}

static inline size_t nni_receiver_stride(const nni_link *link)
{
    return link->transposed ? link->w.stride : 1;
}

/* Where in a link's matrix the weight from sender i to receiver j is. */
static inline size_t nni_weight_index(const nni_link *link, size_t i, size_t j)
{
    return i * nni_sender_stride(link) + j * nni_receiver_stride(link);
}

/* The kernel that takes the receivers' deltas back through a link. */
static inline nni_apply nni_apply_back(const nn_net *net, const nni_link *link)
{
    return link->transposed ? net->kernels->combine : net->kernels->project;
}

/* The floats in a packed link's matrix, with its padding. */
static inline size_t nni_link_floats(const nni_link *link)
{
    return (size_t)link->w.rows * link->w.stride;
}

static inline int nni_is_owned(const nn_net *net, const nni_link *link)
{
    return link->to >= net->layers + net->first_owned;
}

static inline int nni_is_trained(const nn_net *net, const nni_link *link)
{
    return nni_is_owned(net, link) && !(link->flags & (NN_LINK_FROZEN | NN_LINK_OBSERVER));
}

/* Copy between canonical order and `packed`, which is laid out as the link's matrix is. */
void nni_link_unpack(const nni_link *link, const float *packed, float *canonical);
void nni_link_pack(const nni_link *link, const float *canonical, float *packed);

/* Makes the weights of a symmetric link so, by averaging. */
void nni_link_symmetrize(const nni_link *link);

/* A net with sections always counts as scaled, since nets that share it may be in either mode. */
static inline int nni_is_scaled(const nn_net *net)
{
    return net->owner->scaled != 0;
}

/* One of the arrays in net->ports, from port `first` on. */
static inline float *nni_ports(const nn_net *net, uint32_t field, uint32_t first)
{
    return net->ports + field * (net->inputs + net->outputs) + first;
}

/* A layer's activities of `delay` rows ago. */
static inline float *nni_past(const nni_layer *layer, uint32_t delay)
{
    const ptrdiff_t slot = (ptrdiff_t)nni_padded(layer->shape.units);
    ptrdiff_t at = layer->activity - layer->history - (ptrdiff_t)delay * slot;
    if (at < 0)
        at += (ptrdiff_t)(layer->depth + 1) * slot;
    return layer->history + at;
}

/* What a link's senders send in the row that is being computed. */
static inline const float *nni_sent(const nni_link *link)
{
    return link->delay ? nni_past(link->from, link->delay) : link->from->value;
}

/* Scales the values of `count` ports from `first` on into `to`, and returns their peak. */
static inline uint32_t nni_scale_row(const nn_net *net, uint32_t first, uint32_t count,
                                     const float *from, float *to)
{
    const float *center = nni_is_scaled(net) ? nni_ports(net, NNI_CENTER, first) : NULL;
    return net->kernels->scale(from, center, nni_ports(net, NNI_SPREAD, first), to, count);
}

/* The peak of a row; a call would cost more than a few values do. */
static inline uint32_t nni_row_peak(const nn_net *net, const float *x, uint32_t count)
{
    if (!NNI_ROOMY || count > 8)
        return net->kernels->peak(x, count);
    uint32_t peak = 0;
    for (uint32_t i = 0; i < count; i++)
        peak = nni_magnitude(x[i]) > peak ? nni_magnitude(x[i]) : peak;
    return peak;
}

/* The error for values that are not finite once they are scaled. */
static inline nn_status nni_why_not_finite(const nn_net *net, const float *values, size_t count)
{
    return net->kernels->peak(values, count) >= NNI_INFINITY_BITS ? NN_ERROR_NOT_FINITE
                                                                  : NN_ERROR_OVERFLOW;
}

/* Whether arrays of so many rows of inputs and outputs could exist. */
static inline int nni_rows_fit(const nn_net *net, size_t rows)
{
    return rows <= 1 ||
           rows <= (NNI_ROOMY ? UINT32_MAX : SIZE_MAX / 8 / nni_max(net->inputs, net->outputs));
}

/* Whether there is nothing to do to the sums. */
static inline int nni_is_identity(const nni_function *f)
{
    return f->kind == NN_LINEAR && nni_bits(f->steepness) == nni_bits(1);
}

/* Fills in net->shallow if the net is of that kind. */
void nni_find_shallow(nn_net *net);

/* Whether the shallow kernels can run the net now. Training may have flattened a layer. */
static inline int nni_is_shallow(nn_net *net)
{
    if (NNI_ROOMY && !net->shallow.kind)
        nni_find_shallow(net);
    return NNI_ROOMY && net->shallow.into && nni_bits(net->layers[1].f.steepness) == nni_bits(1) &&
           nni_bits(net->output->f.steepness) == nni_bits(1);
}

/* One row, in steps: scale the inputs into layer 0 (this returns their peak), compute the other
 * layers, give the outputs in the user's units, and move a dynamic net on in time. */
static inline uint32_t nni_load_row(nn_net *net, const float *x)
{
    net->layers->value = net->layers->activity;
    return nni_scale_row(net, 0, net->inputs, x, net->layers->activity);
}
void nni_compute_lean(nn_net *net);
static inline void nni_compute_row(nn_net *net)
{
    if (nni_is_shallow(net))
        net->kernels->shallow->forward(&net->shallow, net->layers->value, net->output->activity);
    else
        net->compute(net);
}
nn_status nni_store_row(const nn_net *net, float *y);
void nni_advance(nn_net *net);

/* The width of the tile for the next of so many rows, or 0 if they are better run singly. */
size_t nni_tile_width(const nn_net *net, size_t rows);

/* Scales `rows` rows of values for `count` ports from `first` on into a tile; returns the peak. */
uint32_t nni_load_tile(const nn_net *net, uint32_t first, uint32_t count, const float *from,
                       size_t rows, float *tile, size_t width);
void nni_compute_tile(nn_net *net, size_t width);

nn_status nni_forward_tile(nn_net *net, const float *x, float *y, size_t rows, size_t width);

/* Runs as many of the rows together as gain by it, and counts them in *done. */
nn_status nni_forward_batch(nn_net *net, const float *x, float *y, size_t rows, size_t *done);

/* What is known of each activation function. */
enum { NNI_NO_SLOPE = 1, NNI_NO_TILES = 2, NNI_NORMALIZES = 4 };
typedef struct nni_traits {
    int8_t low, high; /* of its values; INT8_MIN and INT8_MAX for no bound */
    uint8_t flags;
} nni_traits;
#define NNI_ACTIVATIONS (NN_COSINE + 1)
typedef char nni_activations_fit_mask[NNI_ACTIVATIONS <= 32 ? 1 : -1]; /* NNI_SLOPE_NEEDS_SUM */
const nni_traits *nni_traits_of(nn_activation activation);

#endif
