/** @file
 *  Nets: layers of units joined by links.
 *
 *  Layer 0 holds the inputs and the last layer the outputs. Each other layer computes
 *
 *      sum      = bias + the weighted activities that its links deliver
 *      activity = f(steepness * sum)
 *
 *  A link without delay runs from an earlier layer to a later one. A link with a delay may join
 *  any layer to any but the inputs, and delivers the activity of that many rows ago; a net that
 *  has one is *dynamic*, and keeps its state between calls.
 *
 *  A net holds its own scratch memory, so one thread uses it at a time. nn_net_share() gives
 *  each thread a net of its own over one copy of the weights.
 */
#ifndef NNCORE_NET_H
#define NNCORE_NET_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

#define NN_MAX_LAYERS 1024u      /**< Layers in a net, the inputs among them. */
#define NN_MAX_LINKS 65535u      /**< Links in a net. */
#define NN_MAX_UNITS 1048576u    /**< Units in a net. */
#define NN_MAX_DELAY 1024u       /**< The longest delay of a link, in rows. */
#define NN_MAX_STATE 4194304u    /**< Past activities that a dynamic net keeps. */
#define NN_MAX_PARAMS 268435456u /**< Weights and biases in a net. */
#define NN_MAX_TEXT 16777216u    /**< Bytes in all the names and categories of a net. */

/** A net. */
typedef struct nn_net nn_net;

/** An activation function: one of ::nn_activation_code. */
typedef uint32_t nn_activation;

/** The values of ::nn_activation. `z` is a unit's sum times its layer's steepness. */
enum nn_activation_code {
    NN_LINEAR = 0,              /**< z. */
    NN_SIGMOID = 1,             /**< 1 / (1 + exp(-z)). */
    NN_TANH = 2,                /**< tanh z, within 5e-7. */
    NN_RELU = 3,                /**< max(z, 0). */
    NN_LEAKY_RELU = 4,          /**< z above zero, otherwise nn_layer::leak times z. */
    NN_SOFTMAX = 5,             /**< exp z, divided by its sum over the layer. */
    NN_LOG_SOFTMAX = 6,         /**< The logarithm of softmax. */
    NN_RAMP = 7,                /**< Saturating linear: z held within [0, 1]. */
    NN_RAMP_SYMMETRIC = 8,      /**< z held within [-1, 1]. */
    NN_GAUSSIAN = 9,            /**< exp(-z^2). */
    NN_GAUSSIAN_SYMMETRIC = 10, /**< 2 exp(-z^2) - 1. */
    NN_ELLIOT = 11,             /**< (1 + z / (1 + |z|)) / 2. */
    NN_ELLIOT_SYMMETRIC = 12,   /**< z / (1 + |z|). */
    NN_STEPWISE = 13,           /**< (1 + ::NN_STEPWISE_SYMMETRIC) / 2. */
    NN_STEPWISE_SYMMETRIC = 14, /**< Straight lines through tanh z where that is 0, 0.5, 0.9 and
                                     0.99 in size, and -1 or 1 beyond, as in FANN. */
    NN_STEP = 15,               /**< The threshold unit: 1 when z >= 0, otherwise 0. */
    NN_SIGN = 16,               /**< 1 when z >= 0, otherwise -1. */
    NN_WINNER = 17,             /**< 1 for the first unit with the layer's largest z, else 0. */
    NN_MEDIAN = 18,             /**< The median, in place of the sum, of what each link delivers
                                     to a unit. Such a layer has no bias. */
    NN_SINE = 19,               /**< sin z, within 5e-7 for every finite z. */
    NN_COSINE = 20              /**< cos z, within 5e-7 for every finite z. */
};

/** The name of an activation, such as "leaky_relu", or NULL past the last one. */
const char *nn_activation_name(nn_activation activation);

/** The bits of nn_layer::flags. */
enum nn_layer_flag {
    NN_LAYER_NO_BIAS = 1, /**< The layer has no bias. */
    NN_LAYER_FROZEN = 2   /**< Training leaves the bias alone. */
};

/** A layer of units that share an activation function. For layer 0 only `units` counts. */
typedef struct nn_layer {
    uint32_t units;           /**< How many; at least 1. */
    nn_activation activation; /**< The function f. */
    float steepness;          /**< Multiplies the sum; positive, and 0 means 1. */
    float leak;               /**< The slope of ::NN_LEAKY_RELU below zero; 0 means 0.01. */
    uint32_t flags;           /**< Bits of ::nn_layer_flag. */
} nn_layer;

/** The bits of nn_link::flags. */
enum nn_link_flag {
    NN_LINK_FROZEN = 1,    /**< Training leaves the weights alone. */
    NN_LINK_SPARSE = 2,    /**< A weight of zero is a missing connection: training keeps it so. */
    NN_LINK_SYMMETRIC = 4, /**< On a link from a layer to itself: training keeps w[i][j] equal to
                                w[j][i], and w[i][i] zero. */
    NN_LINK_OBSERVER = 8   /**< The link is not trained and takes no part in the forward pass. It
                                sets its layer's state from measurements, and may run backwards
                                without delay. */
};

/** A weight from every unit of one layer to every unit of another. */
typedef struct nn_link {
    uint32_t from;  /**< The layer that sends. */
    uint32_t to;    /**< The layer that receives; not 0. */
    uint32_t delay; /**< In rows. */
    uint32_t flags; /**< Bits of ::nn_link_flag. */
} nn_link;

/** All that is fixed when a net is made. The net keeps copies, not these pointers.
 *
 *  A net's *ports* are its inputs followed by its outputs. Each may carry the name of a table's
 *  column. A column of text takes one port for each of its values, all with the same name and
 *  each with its value as the category; on the outputs, those are the class labels. */
typedef struct nn_net_spec {
    uint32_t size;                 /**< `sizeof(nn_net_spec)`. */
    uint32_t layer_count;          /**< At least 2. */
    uint32_t link_count;           /**< Every layer but the first needs a link into it. */
    uint32_t reserved;             /**< Zero. */
    uint64_t seed;                 /**< For the first weights and the net's generator. */
    const nn_layer *layers;        /**< The layers, in the order in which they are computed. */
    const nn_link *links;          /**< The links in any order, or NULL to join each layer to the
                                        next; `link_count` is then not read. */
    const char *const *names;      /**< One for each port, or NULL. An entry may be NULL. */
    const char *const *categories; /**< One for each port, or NULL. An entry may be NULL. */
} nn_net_spec;

/** @name Making a net
 *  A new net has small random weights, zero biases and no scaling.
 *  @{ */

/** The bytes that nn_net_init() needs, at any alignment and on any CPU of this architecture.
 *  @return ::NN_ERROR_STRUCTURE or ::NN_ERROR_LIMIT when the spec is not a valid net. */
nn_status nn_net_size(const nn_net_spec *spec, size_t *bytes);

/** Makes a net in the caller's memory, which must stay in place while the net is used.
 *  @return What nn_net_size() does, or ::NN_ERROR_MEMORY when `bytes` is too few. */
nn_status nn_net_init(nn_net **net, void *memory, size_t bytes, const nn_net_spec *spec);

/** Makes a net on the heap. nn_net_destroy() frees it. */
nn_status nn_net_create(nn_net **net, const nn_net_spec *spec);

/** Makes a chain of `count` layers on the heap; `sizes[0]` is the number of inputs. */
nn_status nn_net_create_mlp(nn_net **net, const uint32_t *sizes, size_t count, nn_activation hidden,
                            nn_activation output, uint64_t seed);

/** Makes a copy of any net on the heap, with weights of its own and a state of rest.
 *  `names` and `categories` are as in ::nn_net_spec; when both are NULL the source's are kept. */
nn_status nn_net_create_copy(nn_net **net, const nn_net *source, const char *const *names,
                             const char *const *categories);

/** The bytes that nn_net_share() needs. */
nn_status nn_net_share_size(const nn_net *source, size_t *bytes);

/** Makes a net in the caller's memory that borrows the weights, scaling and names of `source`,
 *  and has scratch memory and state of its own. `source` must outlive it, and must not be trained
 *  or changed while another thread runs it. */
nn_status nn_net_share(nn_net **net, void *memory, size_t bytes, const nn_net *source);

/** nn_net_share() on the heap. */
nn_status nn_net_create_shared(nn_net **net, const nn_net *source);

/** Frees a net that was made on the heap. It does nothing for any other, or for NULL. */
void nn_net_destroy(nn_net *net);

/** @} @name Running a net
 *  @{ */

/** Computes `rows` rows of outputs from as many rows of inputs, both in the user's units. For a
 *  dynamic net the rows are steps in time. `x` and `y` must not overlap.
 *  @return ::NN_ERROR_NOT_FINITE for an input that is NaN or infinite, ::NN_ERROR_OVERFLOW for an
 *  output that would be. `y` is then undefined. A dynamic net takes no step at all for the first
 *  error, and stops before the row that overflows for the second. */
nn_status nn_net_forward(nn_net *net, const float *x, float *y, size_t rows);

/** nn_net_forward() on the caller's threads, with the same results bit for bit. It takes their
 *  scratch memory from the heap. Small batches, dynamic nets and a NULL `parallel` use none. */
nn_status nn_net_forward_parallel(nn_net *net, const float *x, float *y, size_t rows,
                                  const nn_parallel *parallel);

/** Puts a dynamic net at rest: every past activity becomes zero. */
void nn_net_reset(nn_net *net);

/** Copies the activities of a layer, as the last one-row call of nn_net_forward() left them,
 *  to `activity`. The layer must not be the inputs. The values are in scaled units. */
nn_status nn_net_get_activity(const nn_net *net, uint32_t layer, float *activity);

/** @} @name Structure
 *  @{ */

/** The number of inputs. */
uint32_t nn_net_inputs(const nn_net *net);

/** The number of outputs. */
uint32_t nn_net_outputs(const nn_net *net);

/** The number of layers, the inputs among them. */
uint32_t nn_net_layer_count(const nn_net *net);

/** The number of links. */
uint32_t nn_net_link_count(const nn_net *net);

/** The longest delay of any link: 0 unless the net is dynamic. */
uint32_t nn_net_delay(const nn_net *net);

/** Describes a layer, with its defaults filled in. */
nn_status nn_net_get_layer(const nn_net *net, uint32_t index, nn_layer *layer);

/** Describes a link. Links keep the order of the spec; in a chain, link `i` feeds layer `i + 1`. */
nn_status nn_net_get_link(const nn_net *net, uint32_t index, nn_link *link);

/** Freezes (`frozen` not 0) or thaws a layer's bias and all the links into it. A trainer reads
 *  this when it is made. */
nn_status nn_net_freeze(nn_net *net, uint32_t layer, int32_t frozen);

/** The kernels that this net runs on: "portable", "sse2", "avx2", "avx512", "neon" and so on. */
const char *nn_net_kernel_name(const nn_net *net);

/** @} @name Weights
 *  A link's weights are a matrix with a row for each sending unit: `w[from * receivers + to]`.
 *  The *canonical order* of a net's parameters goes layer by layer: the weights of each link into
 *  the layer, then its bias. Weights act on scaled values. A setter returns
 *  ::NN_ERROR_NOT_FINITE for NaN or infinity, and ::NN_ERROR_READ_ONLY for borrowed weights.
 *  @{ */

/** The number of weights and biases. */
size_t nn_net_param_count(const nn_net *net);

/** Copies all parameters out, in canonical order.
 *  @return ::NN_ERROR_MISMATCH unless `count` is nn_net_param_count(). */
nn_status nn_net_get_params(const nn_net *net, float *params, size_t count);

/** Copies all parameters in, in canonical order. */
nn_status nn_net_set_params(nn_net *net, const float *params, size_t count);

/** Copies the weights of one link out. */
nn_status nn_net_get_weights(const nn_net *net, uint32_t link, float *weights);

/** Copies the weights of one link in. */
nn_status nn_net_set_weights(nn_net *net, uint32_t link, const float *weights);

/** Copies the bias of one layer out. @return ::NN_ERROR_ARGUMENT when it has none. */
nn_status nn_net_get_bias(const nn_net *net, uint32_t layer, float *bias);

/** Copies the bias of one layer in. */
nn_status nn_net_set_bias(nn_net *net, uint32_t layer, const float *bias);

/** Seeds the net's generator and draws every parameter that training could change afresh. With a
 *  positive `range` all are uniform on (-range, range) and never zero. With 0 they are drawn as
 *  for a new net: weights by the size of each layer (Glorot, or He for ReLU), and zero biases. */
nn_status nn_net_randomize(nn_net *net, uint64_t seed, float range);

/** @} @name Ports: scaling, ranges and names
 *  Port `i` is input `i`; port `nn_net_inputs(net) + j` is output `j`.
 *  @{ */

/** What a net knows about the numbers at one port. Inside the net, a value is
 *  `(value - center) / spread`. */
typedef struct nn_port {
    float center; /**< 0 in a new net. */
    float spread; /**< Not zero; 1 in a new net. */
    float min;    /**< The least value seen in training; -FLT_MAX in a new net. */
    float max;    /**< The greatest value seen in training; FLT_MAX in a new net. */
    float fill;   /**< What stands in for an empty cell of a table; 0 in a new net. */
} nn_port;

/** Describes a port. */
nn_status nn_net_get_port(const nn_net *net, uint32_t index, nn_port *port);

/** Changes a port. @return ::NN_ERROR_NOT_FINITE, ::NN_ERROR_READ_ONLY, or ::NN_ERROR_ARGUMENT
 *  for a zero spread or a `min` above `max`. */
nn_status nn_net_set_port(nn_net *net, uint32_t index, const nn_port *port);

/** The name of a port's column, or NULL when it has none. The net owns the text. */
const char *nn_net_port_name(const nn_net *net, uint32_t index);

/** The category or class label that a port stands for, or NULL when it holds a number. */
const char *nn_net_port_category(const nn_net *net, uint32_t index);

/** Finds an input of one row that lies outside its training range by more than `margin` times the
 *  width of that range. The search starts at input `first`.
 *  @return Its index, or nn_net_inputs() when there is none. */
uint32_t nn_net_find_outside(const nn_net *net, const float *x, float margin, uint32_t first);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
