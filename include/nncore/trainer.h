/** @file
 *  Trainers: a net, a learning rule, a loss and the rule's state.
 *
 *  Inputs and targets are in the user's units. A loss is the mean over rows, in scaled units.
 *  A trainer uses its net's scratch memory, so the two belong to one thread at a time, and the net
 *  must outlive the trainer.
 */
#ifndef NNCORE_TRAINER_H
#define NNCORE_TRAINER_H

#include "net.h"

#ifdef __cplusplus
extern "C" {
#endif

/** A trainer. */
typedef struct nn_trainer nn_trainer;

/** A learning rule; rule.h has the built-in ones and says how to write one. */
typedef struct nn_rule nn_rule;

/** An error function: one of ::nn_loss_code. */
typedef uint32_t nn_loss;

/** The values of ::nn_loss, for outputs y and targets t. Each is summed over the outputs. */
enum nn_loss_code {
    NN_LOSS_DEFAULT = 0, /**< Entropy after softmax or log-softmax, otherwise squared error. */
    NN_LOSS_SQUARED = 1, /**< (y - t)^2 / 2. */
    NN_LOSS_ENTROPY = 2, /**< Cross-entropy in the form that suits the output layer: softmax or
                              log-softmax (targets are probabilities that sum to 1), sigmoid
                              (binary) or tanh. Its gradient does not vanish in saturation. */
    NN_LOSS_HUBER = 3    /**< Squared error up to the option "huber", and linear beyond. */
};

/** The name of a loss, such as "entropy", or NULL past the last one. */
const char *nn_loss_name(nn_loss loss);

/** The bits of nn_trainer_config::flags. */
enum nn_trainer_flag {
    /** Saves one float for each weight. nn_trainer_run() and snapshots then return
     *  ::NN_ERROR_UNSUPPORTED. */
    NN_TRAINER_NO_SNAPSHOT = 1,
    /** A NaN target adds nothing to the loss, the gradient or the normal equations, and the other
     *  targets of its row are used. The mean is still taken over all rows. With the cross-entropy
     *  of a softmax, one NaN makes the whole row missing. Rules on activities refuse this flag with
     *  ::NN_ERROR_RULE. */
    NN_TRAINER_ALLOW_MISSING_TARGETS = 2
};

/** What is fixed when a trainer is made. NULL stands for all defaults. */
typedef struct nn_trainer_config {
    uint32_t size;   /**< `sizeof(nn_trainer_config)`. */
    nn_loss loss;    /**< The error function. */
    uint32_t flags;  /**< Bits of ::nn_trainer_flag. */
    uint32_t window; /**< For a dynamic net, the rows that a gradient reaches back through. */
    const nn_parallel *parallel; /**< Threads for large steps, or NULL. It is copied. */
} nn_trainer_config;

/** Rows of data. The library reads them during a call and keeps no pointer. */
typedef struct nn_samples {
    const float *x;        /**< The inputs. */
    const float *target;   /**< The targets; NULL for an unsupervised rule. */
    const float *weight;   /**< A factor, 0 or more, on the loss of each row; NULL for all 1. */
    const uint32_t *index; /**< Which rows of those arrays to use; NULL for the first `rows`. */
    size_t rows;           /**< How many rows to use. */
} nn_samples;

/** @name Making a trainer
 *  @{ */

/** The bytes that nn_trainer_init() needs, at any alignment.
 *  @return ::NN_ERROR_RULE for an impossible pair, such as a gradient through a step unit or a net
 *  with nothing to train; ::NN_ERROR_LOSS for a loss that does not suit; ::NN_ERROR_READ_ONLY when
 *  the net only borrows its weights. */
nn_status nn_trainer_size(const nn_net *net, const nn_rule *rule, const nn_trainer_config *config,
                          size_t *bytes);

/** Makes a trainer in the caller's memory. That memory and the rule must stay in place while the
 *  trainer is used.
 *  @return What nn_trainer_size() does, or ::NN_ERROR_MEMORY when `bytes` is too few. */
nn_status nn_trainer_init(nn_trainer **trainer, void *memory, size_t bytes, nn_net *net,
                          const nn_rule *rule, const nn_trainer_config *config);

/** Makes a trainer on the heap. nn_trainer_destroy() frees it. */
nn_status nn_trainer_create(nn_trainer **trainer, nn_net *net, const nn_rule *rule,
                            const nn_trainer_config *config);

/** Frees a trainer that was made on the heap. It does nothing for any other, or for NULL. */
void nn_trainer_destroy(nn_trainer *trainer);

/** @} @name Options
 *  A trainer has the options of its rule, such as "rate" and "momentum", and those of its own that
 *  apply to the rule and the loss, such as "l2" and "clip". nn_trainer_option() lists them.
 *  @{ */

/** A number that can be set by name. */
typedef struct nn_option {
    const char *name; /**< One word. */
    const char *help; /**< One line. */
    float initial;    /**< The default. */
    float min;        /**< The least value allowed. */
    float max;        /**< The greatest value allowed. */
} nn_option;

/** The option number `index` of those that apply to this trainer, or NULL past the last one. */
const nn_option *nn_trainer_option(const nn_trainer *trainer, uint32_t index);

/** Sets an option, at any time between steps.
 *  @return ::NN_ERROR_OPTION when it does not apply, or ::NN_ERROR_OPTION_RANGE. */
nn_status nn_trainer_set(nn_trainer *trainer, const char *option, float value);

/** Reads an option. */
nn_status nn_trainer_get(const nn_trainer *trainer, const char *option, float *value);

/** @} @name Single steps
 *  @{ */

/** Makes one update from these rows, however many. `loss` may be NULL; it receives the loss from
 *  before the update. A rule that works on activities (Hebb, the perceptron) learns from each row
 *  in turn.
 *
 *  On a static net, a step whose residual is an outlier against the running mean error is rejected:
 *  it returns ::NN_OK and its loss, and changes no weight. A lasting change of the plant is
 * accepted after about 24 steps. Unless the option "rate" (or "covariance", or "damping") has been
 * set, the step size is limited so that it keeps a trained net accurate. With an explicit rate, an
 * admitted step is exactly the rule's. docs/control.md gives the details, and the steps to which
 * this applies.
 *  @return ::NN_ERROR_NOT_FINITE for NaN or infinity, ::NN_ERROR_TARGET for a target that the
 *  outputs cannot reach, ::NN_ERROR_OVERFLOW when the update would not be finite. */
nn_status nn_trainer_step(nn_trainer *trainer, const float *x, const float *target, size_t rows,
                          float *loss);

/** nn_trainer_step() on rows that have weights or an index. */
nn_status nn_trainer_step_samples(nn_trainer *trainer, const nn_samples *samples, float *loss);

/** Counts the steps that the residual gate has rejected. A rising count indicates a faulty sensor.
 *  @param trainer The trainer, or NULL.
 *  @return The count since the trainer was made, modulo 2^32; 0 for NULL. */
uint32_t nn_trainer_get_rejected_count(const nn_trainer *trainer);

/** The loss on some rows, without learning and without the penalties on weights. */
nn_status nn_trainer_loss(nn_trainer *trainer, const nn_samples *samples, float *loss);

/** The gradient of nn_trainer_loss() by every parameter, in canonical order; zero for those that
 *  are not trained. `count` must be nn_net_param_count(), and `loss` may be NULL.
 *  @return ::NN_ERROR_RULE when the trainer's rule uses no gradient. */
nn_status nn_trainer_gradient(nn_trainer *trainer, const nn_samples *samples, float *gradient,
                              size_t count, float *loss);

/** Remembers the weights that are being trained. nn_trainer_run() overwrites the snapshot. */
nn_status nn_trainer_snapshot(nn_trainer *trainer);

/** Returns to the last snapshot, or to the weights that the trainer began with, and makes the
 *  rule start afresh from there. */
nn_status nn_trainer_roll_back(nn_trainer *trainer);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
