/** @file
 *  For firmware: sizes for static buffers, and calls that link the least code.
 *
 *  The sizes are constant expressions that are never less than what the `_size`
 *  functions return. A buffer may have any alignment. With 32-bit pointers the bounds are within
 *  16 bytes for a net and
 *  a few hundred for a trainer; with 64-bit pointers nets are laid out for speed and take more.
 *
 *  The `NN_MLP_` macros serve a chain of 2 to 8 layers without names or metadata, and take its
 * sizes, inputs first: `NN_MLP_BYTES(4, 8, 1)`. For any other net, add up the parts.
 */
#ifndef NNCORE_STATIC_H
#define NNCORE_STATIC_H

#include "model.h"
#include "trainer.h"

#ifdef __cplusplus
extern "C" {
#endif

/** @name Chains
 *  @{ */

/** For nn_net_init() and nn_net_read_image(). */
#define NN_MLP_BYTES(...) NNI_MLP(NNI_MLP_NET, 0, 0, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/** For nn_net_view() with the last `trainable` layers in RAM, and with 0 for nn_net_share(). */
#define NN_MLP_VIEW_BYTES(trainable, ...)                                                          \
    NNI_MLP(NNI_MLP_VIEW, 0, trainable, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/** For nn_trainer_init() on the last `trainable` layers, with `copies` as in NN_TRAINER_BYTES(). */
#define NN_MLP_TRAINER_BYTES(copies, trainable, ...)                                               \
    NNI_MLP(NNI_MLP_TRAINER, copies, trainable, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

/** @} @name Any net
 *  A view takes ::NN_NET_BYTES and those of each layer and link. A net that owns weights adds
 *  those of each matrix and bias, and one that owns all adds those of its ports.
 *  @{ */

/** The handle. */
#define NN_NET_BYTES NNI_NET(sizeof(void *))

/** A layer, the inputs too. `delay` is the longest of the links out of it. Count a Gaussian, sine
 * or cosine layer twice, and any layer once more for each link into it that is an observer or ends
 * in a median. */
#define NN_LAYER_BYTES(units, delay) NNI_LAYER(sizeof(void *), units, delay)

/** A link, without its weights. */
#define NN_LINK_BYTES NNI_LINK(sizeof(void *))

/** The weights of a link. A bias has one sender. */
#define NN_WEIGHT_BYTES(senders, receivers) NNI_WEIGHTS(sizeof(void *), senders, receivers)

/** So many inputs and outputs. `text` is 0 without names, and otherwise 8 for each port and the
 *  bytes of all names and categories with their terminators. Add NN_METADATA_BYTES() to it for a
 *  model with metadata. */
#define NN_PORT_BYTES(ports, text)                                                                 \
    (NNI_ROUND(sizeof(void *), 20 * (size_t)(ports)) + NNI_ROUND(sizeof(void *), text))

/** The metadata (metadata.h) of a net with `ports` ports. `text` is the bytes of its units and its
 *  time and run column names, with their terminators. A view needs no memory for metadata. */
#define NN_METADATA_BYTES(ports, text) (74 + 32 * (size_t)(ports) + (size_t)(text))

/** For nn_trainer_init() on a net without delays or sparse links, with a built-in rule that works
 *  weight by weight.
 *  @param layers  In the net.
 *  @param blocks  The links and biases that are trained.
 *  @param units   In the net.
 *  @param outputs Of the net.
 *  @param weights The sum of NN_WEIGHT_BYTES() over those blocks.
 *  @param copies  Floats for each weight: 2 for SGD, 3 for momentum, 4 for Adam, and 1 fewer with
 *                 ::NN_TRAINER_NO_SNAPSHOT. For a rule of your own, 3 and twice its slots.
 *                 For nn_trainer_init_lean(), 0. */
#define NN_TRAINER_BYTES(layers, blocks, units, outputs, weights, copies)                          \
    NNI_TRAINER(sizeof(void *), layers, blocks, units, outputs, weights, copies)

/** @} */

/** Bounds, on whatever machine this is called, for a chip with 32-bit pointers: the RAM of a view
 *  of `net` with its last `trainable` layers in RAM, and that of a trainer for it with plain SGD
 *  and a snapshot. `trainer_bytes` may be NULL, and must be if `trainable` is 0.
 *  @return ::NN_ERROR_UNSUPPORTED for the trainer of a dynamic net, which depends on its window. */
nn_status nn_net_chip_bytes(const nn_net *net, uint32_t trainable, size_t *view_bytes,
                            size_t *trainer_bytes);

/** @name The least code
 *  The general calls must link all that any net or rule may need. These serve only *lean* nets:
 *  chains of linear, sigmoid, tanh and ReLU layers with no other links. They give the same results
 *  as the general calls, and ::NN_ERROR_UNSUPPORTED for what they do not serve.
 *  @{ */

/** nn_net_view() for a lean net. */
nn_status nn_net_view_lean(nn_net **net, void *memory, size_t bytes, const void *image,
                           size_t image_bytes, uint32_t trainable);

/** nn_trainer_init() with nn_rule_sgd() at this rate and squared error, for steps of one row. The
 * net must be lean and have linear outputs, and every layer from the first that is trained must
 * have a bias and be trained whole. The trainer keeps nothing for each weight: it has no snapshot,
 * and of its options only "rate" and "clip" may leave their defaults. */
nn_status nn_trainer_init_lean(nn_trainer **trainer, void *memory, size_t bytes, nn_net *net,
                               float rate);

/** nn_trainer_step() on one row, for a trainer such as nn_trainer_init_lean() makes. */
nn_status nn_trainer_step_lean(nn_trainer *trainer, const float *x, const float *target,
                               float *loss);

/** @} */

/** @cond */
/* Private. `p` is the size of a pointer, and sizes a to h of a chain are followed by zeroes. */
#define NNI_WIDE(p) ((size_t)(p) / 8)
#define NNI_UP(n, step) (((size_t)(n) + (step)-1) / (step) * (step))
#define NNI_ROUND(p, bytes) NNI_UP(bytes, 8 + 56 * NNI_WIDE(p))
#define NNI_ROW(p, floats) (4 * NNI_UP(floats, 4 + 12 * NNI_WIDE(p)))
#define NNI_NET(p) (151 + 384 * NNI_WIDE(p))
#define NNI_LINK(p) (40 + 32 * NNI_WIDE(p))
#define NNI_LAYER(p, units, delay)                                                                 \
    (104 + NNI_WIDE(p) * (72 + 64 * NNI_ROW(p, units)) + NNI_ROW(p, units) * ((size_t)(delay) + 1))
#define NNI_TURNED(s, r) ((size_t)((r) < 8) * ((s) / 2 + 1 > (r)))
#define NNI_WEIGHTS(p, s, r)                                                                       \
    (NNI_TURNED(s, r) * (r)*NNI_ROW(p, s) + (1 - NNI_TURNED(s, r)) * (s)*NNI_ROW(p, r))
#define NNI_TRAINER(p, layers, blocks, units, outputs, weights, copies)                            \
    (592 + 20 * (size_t)(layers) + 8 * (size_t)(blocks) + 4 * (size_t)(units) +                    \
     NNI_ROW(p, outputs) + (size_t)(weights) * (copies) +                                          \
     NNI_WIDE(p) *                                                                                 \
         (4800 + (size_t)(weights) * ((copies) > 0) + 64 * ((size_t)(layers) + (blocks)) +         \
          512 * (size_t)(units) + 256 * (size_t)(outputs)))

#define NNI_MLP(what, copies, n, a, b, c, d, e, f, g, h, ...)                                      \
    what(copies, n, a, b, c, d, e, f, g, h)
#define NNI_IS(n) ((size_t)((n) != 0))
#define NNI_MLP_LINKS(b, c, d, e, f, g, h)                                                         \
    (NNI_IS(b) + NNI_IS(c) + NNI_IS(d) + NNI_IS(e) + NNI_IS(f) + NNI_IS(g) + NNI_IS(h))
#define NNI_MLP_OUTPUTS(b, c, d, e, f, g, h)                                                       \
    ((size_t)(b) * !(c) + (size_t)(c) * !(d) + (size_t)(d) * !(e) + (size_t)(e) * !(f) +           \
     (size_t)(f) * !(g) + (size_t)(g) * !(h) + (h))
#define NNI_MLP_LAYER(n) (NNI_IS(n) * (NN_LAYER_BYTES(n, 0) + NN_LINK_BYTES))
#define NNI_MLP_OWNED(owned, s, r)                                                                 \
    ((size_t)(owned) * (NN_WEIGHT_BYTES(s, r) + NNI_ROW(sizeof(void *), r)))
#define NNI_MLP_WEIGHTS(borrowed, a, b, c, d, e, f, g, h)                                          \
    (NNI_MLP_OWNED((borrowed) < 1, a, b) + NNI_MLP_OWNED((borrowed) < 2, b, c) +                   \
     NNI_MLP_OWNED((borrowed) < 3, c, d) + NNI_MLP_OWNED((borrowed) < 4, d, e) +                   \
     NNI_MLP_OWNED((borrowed) < 5, e, f) + NNI_MLP_OWNED((borrowed) < 6, f, g) +                   \
     NNI_MLP_OWNED((borrowed) < 7, g, h))
#define NNI_MLP_VIEW(copies, n, a, b, c, d, e, f, g, h)                                            \
    (NN_NET_BYTES + NN_LAYER_BYTES(a, 0) + NNI_MLP_LAYER(b) + NNI_MLP_LAYER(c) +                   \
     NNI_MLP_LAYER(d) + NNI_MLP_LAYER(e) + NNI_MLP_LAYER(f) + NNI_MLP_LAYER(g) +                   \
     NNI_MLP_LAYER(h) +                                                                            \
     NNI_MLP_WEIGHTS((int)NNI_MLP_LINKS(b, c, d, e, f, g, h) - (int)(n), a, b, c, d, e, f, g, h))
#define NNI_MLP_NET(copies, n, a, b, c, d, e, f, g, h)                                             \
    (NNI_MLP_VIEW(0, 7, a, b, c, d, e, f, g, h) +                                                  \
     NN_PORT_BYTES((a) + NNI_MLP_OUTPUTS(b, c, d, e, f, g, h), 0))
#define NNI_MLP_TRAINER(copies, n, a, b, c, d, e, f, g, h)                                         \
    NN_TRAINER_BYTES(                                                                              \
        NNI_MLP_LINKS(b, c, d, e, f, g, h) + 1, 2 * NNI_MLP_LINKS(b, c, d, e, f, g, h),            \
        (a) + (b) + (c) + (d) + (e) + (f) + (g) + (h), NNI_MLP_OUTPUTS(b, c, d, e, f, g, h),       \
        NNI_MLP_WEIGHTS((int)NNI_MLP_LINKS(b, c, d, e, f, g, h) - (int)(n), a, b, c, d, e, f, g,   \
                        h),                                                                        \
        copies)
/** @endcond */

#ifdef __cplusplus
}
#endif

#endif
