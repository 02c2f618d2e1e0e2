/** @file
 *  Learning rules: the built-in ones, and the contract that they share with a user's own.
 *
 *  A rule is a constant descriptor with one of two callbacks. `update` changes one block of
 *  weights from what the trainer has computed for it. `step` drives a whole iteration itself, on
 *  one vector of all trained weights, and calls the trainer's services.
 *
 *  The trainer, not the rule, checks the data, applies weight decay and clipping, keeps frozen,
 *  sparse and symmetric weights as they must be, and flushes tiny state to zero.
 */
#ifndef NNCORE_RULE_H
#define NNCORE_RULE_H

#include "trainer.h"

#ifdef __cplusplus
extern "C" {
#endif

#define NN_MAX_OPTIONS 16u /**< Options of one rule. */
#define NN_MAX_SLOTS 4u    /**< Floats of state that a rule keeps for each weight. */

/** The bits of nn_rule::needs. An `update` rule needs either the gradient or activities. */
enum nn_rule_need {
    NN_NEEDS_GRADIENT = 1,  /**< The gradient of the loss, averaged over the step's rows. */
    NN_NEEDS_ACTIVITY = 2,  /**< The activities at both ends of a link, one row at a time. */
    NN_NEEDS_ERROR = 4,     /**< With activities: target - output. Only links into the output
                                 layer may then be trained. */
    NN_NEEDS_NO_TARGET = 8, /**< With activities: the rule can learn without targets. */
    NN_NEEDS_NO_BIAS = 16,  /**< With activities: the rule is not called for biases. */
    NN_NEEDS_NO_SHAPE = 32, /**< The rule treats every weight alike, so one call may cover many
                                 links; nn_update::senders and the like are then not set. */
    NN_NEEDS_JACOBIAN = 64  /**< A `step` rule calls nn_step_normal() or nn_step_jacobian(). */
};

/** One block of weights for an `update` callback: a link, or a bias, which is a link from one
 *  unit that is always 1.
 *
 *  The weight from sender `i` to receiver `j` is `weights[i * sender_stride + j *
 *  receiver_stride]`, and `gradient` and each slot are laid out likewise. A rule that treats
 *  weights alike may simply run over all `count` floats: those between rows are zero, have a zero
 *  gradient, and must stay finite. */
typedef struct nn_update {
    float *weights;             /**< To be changed. */
    const float *gradient;      /**< With ::NN_NEEDS_GRADIENT. */
    float *slots[NN_MAX_SLOTS]; /**< The rule's state for each weight; zero at first. */
    size_t count;               /**< Floats in each of the arrays above. */
    uint32_t senders;           /**< Units that send. */
    uint32_t receivers;         /**< Units that receive. */
    uint32_t sender_stride;     /**< Floats from one sender's weight to the next one's. */
    uint32_t receiver_stride;   /**< Floats from one receiver's weight to the next one's. */
    const float *pre;           /**< With ::NN_NEEDS_ACTIVITY: the senders' activities. */
    const float *post;          /**< With ::NN_NEEDS_ACTIVITY: the receivers' activities. */
    const float *target;        /**< With ::NN_NEEDS_ACTIVITY, on a block into the outputs: the
                                     scaled targets if there are any. Otherwise NULL. */
    const float *error;         /**< `target - post` wherever there is a `target`. */
    float *bias;                /**< The receivers' bias if it is trained, otherwise NULL. */
    const float *options;       /**< The values of the rule's options, in their order. */
    uint64_t step;              /**< 1 for the trainer's first update, and so on. */
    void *user;                 /**< nn_rule::user. */
    const nn_trainer *trainer;  /**< The trainer that calls. */
} nn_update;

/** One iteration for a `step` callback. */
typedef struct nn_step {
    float *weights;       /**< All trained weights in canonical order. What the rule leaves here
                               becomes the net's, if it is finite. */
    size_t count;         /**< How many. */
    float *state;         /**< The floats that nn_rule::state_size asked for; zero at first. */
    size_t rows;          /**< Rows in this step. */
    uint32_t outputs;     /**< Outputs of the net. */
    uint32_t converged;   /**< The rule sets this to 1 when it can improve nothing more. */
    float loss;           /**< The rule sets this to the loss from before its change. */
    float trust;          /**< Sample confidence: 1, or less for a batch with extreme values. */
    const float *options; /**< The values of the rule's options, in their order. */
    uint64_t step;        /**< 1 for the trainer's first step, and so on. */
    void *user;           /**< nn_rule::user. */
    nn_trainer *trainer;  /**< The trainer that calls. */
} nn_step;

/** A learning rule. When a callback returns an error, or leaves a weight that is not finite, the
 *  trainer puts the weights and slots back and fails the step. */
struct nn_rule {
    uint32_t size;            /**< `sizeof(nn_rule)`. */
    uint32_t needs;           /**< Bits of ::nn_rule_need. */
    const char *name;         /**< One word. */
    const char *help;         /**< One line. */
    const nn_option *options; /**< The rule's options. */
    uint32_t option_count;    /**< At most ::NN_MAX_OPTIONS. */
    uint32_t slots;           /**< For `update`: floats of state for each weight. */
    uint32_t batch;           /**< Rows a step in the epoch loop by default; 0 for all. */
    uint32_t shortcut;        /**< Reserved: zero. Ignored unless `update` is a built-in rule's. */
    /** Changes one block of weights. */
    nn_status (*update)(const nn_update *update);
    /** Makes one iteration. */
    nn_status (*step)(nn_step *step);
    /** For `step`: the floats of state for so many weights and outputs. May be NULL. */
    uint64_t (*state_size)(uint32_t weights, uint32_t outputs);
    void *user; /**< Passed to the callbacks. */
};

/** @name Services for a `step` callback
 *  Each works on the step's rows, at the weights that it is given.
 *  @{ */

/** The loss with the trainer's penalties on weights, and its gradient unless that is NULL.
 *  @return ::NN_ERROR_OVERFLOW when either is not finite at these weights. */
nn_status nn_step_loss(nn_step *step, const float *weights, float *loss, float *gradient);

/** For a static net: with r = target - output in scaled units, and J the Jacobian of the outputs
 *  by the weights, sums J'J into `jtj` (`count` rows, `stride` floats apart; the lower triangle is
 *  set) and J'r into `jtr`, over all rows. Memory does not grow with the rows. `stride` must be a
 *  multiple of 16 and at least `count`. `loss` is the mean loss without penalties.
 *
 *  That is for squared error. For another loss, or rows with weights, J and r are scaled so that
 *  J'r is minus the gradient of the summed loss, and J'J its Gauss-Newton Hessian.
 *  @return ::NN_ERROR_OVERFLOW when a sum is not finite. */
nn_status nn_step_normal(nn_step *step, const float *weights, float *jtj, size_t stride, float *jtr,
                         float *loss);

/** One row's r, for each output, and its J: a row of `count` floats for each output. */
nn_status nn_step_jacobian(nn_step *step, const float *weights, size_t row, float *jacobian,
                           float *residual);

/** @} @name Built-in rules
 *  @{ */

/** The built-in rule number `index`, or NULL past the last one. */
const nn_rule *nn_rule_at(uint32_t index);

/** The built-in rule of this name, or NULL. */
const nn_rule *nn_rule_find(const char *name);

/** Plain back-propagation: dw = -rate * gradient. */
const nn_rule *nn_rule_sgd(void);

/** Back-propagation with momentum: dw = momentum * (the last dw) - rate * gradient. */
const nn_rule *nn_rule_momentum(void);

/** Adam: steps scaled by running means of the gradient and of its square. */
const nn_rule *nn_rule_adam(void);

/** Batch back-propagation with an adaptive rate: a step that raises the error is undone. */
const nn_rule *nn_rule_adaptive(void);

/** Resilient propagation: a step size for each weight, driven by the gradient's sign. */
const nn_rule *nn_rule_rprop(void);

/** Limited-memory BFGS with a line search. */
const nn_rule *nn_rule_lbfgs(void);

/** Levenberg-Marquardt, with Bayesian regularisation. */
const nn_rule *nn_rule_lm(void);

/** The extended Kalman filter, with forgetting. */
const nn_rule *nn_rule_ekf(void);

/** The perceptron rule: dw = rate * (target - output) * input. */
const nn_rule *nn_rule_perceptron(void);

/** Hebb's rule: dw = rate * pre * post, with the target as post when there is one. */
const nn_rule *nn_rule_hebb(void);

/** Oja's rule: Hebb with a decay, which finds the first principal component. */
const nn_rule *nn_rule_oja(void);

/** Competitive learning: the nearest unit moves towards the input, and finds a cluster's centre. */
const nn_rule *nn_rule_competitive(void);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
