/* The inside of a trainer. */
#ifndef NNI_TRAINER_H
#define NNI_TRAINER_H

#include "../../include/nncore/rule.h"
#include "../base/random.h"
#include "../net/net.h"
#include "gate_state.h"
#include "run.h"

/* The values of nn_rule.shortcut. Each also promises that the rule cannot fail, and keeps its state
 * finite for any gradient that the guards let through, so that no backup is needed. */
enum { NNI_SHORTCUT_SGD = 1, NNI_SHORTCUT_MOMENTUM, NNI_SHORTCUT_NO_BACKUP };

/* The loss during nn_trainer_step_gradient(): the targets are its slopes by the outputs. */
#define NNI_LOSS_GIVEN (NN_LOSS_HUBER + 1)

#define NNI_MAX_RULE_STATE (1u << 30) /* floats */

/* The options that the fused paths read: the first ones of those rules. */
enum { NNI_RATE, NNI_MOMENTUM };

/* The trainer's own options. */
enum {
    NNI_L2,
    NNI_L1,
    NNI_CLIP,
    NNI_HUBER,
    NNI_DEAD_ZONE,
    NNI_BOUND,
    NNI_STEEPNESS,
    NNI_STUCK,
    NNI_OWN_OPTIONS
};

/* A link or bias that is trained. Its gradient, slots and snapshot are laid out as its matrix is,
 * `offset` floats into arrays of nn_trainer.floats. */
typedef struct nni_block {
    const nni_link *link;
    size_t offset;
} nni_block;

/* The derivative of the loss by a layer's sums: a row, or a tile. */
typedef struct nni_delta {
    float *at;
    int started; /* within one backward pass: whether a later layer has written to it */
} nni_delta;

/* How a step is protected against bad samples. */
typedef enum nni_step_mode {
    NNI_STEP_BATCH,  /* by magnitude_clip.c */
    NNI_STEP_ONLINE, /* by the residual gate and normalization */
    NNI_STEP_REPLAY  /* by normalization: the sample has already passed the gate */
} nni_step_mode;

/* Upper bounds that the built-in rules apply to their options during one online step. */
typedef struct nni_step_limits {
    float rate;          /* of a rule whose step is rate * gradient */
    float weight_change; /* of a rule whose step does not scale with the gradient */
} nni_step_limits;

#define NNI_NO_STEP_LIMITS ((nni_step_limits){FLT_MAX, FLT_MAX})

/* The running statistics of magnitude_clip.c. */
typedef struct nni_guard {
    float size;        /* of the usual values, scaled */
    float square;      /* of the usual gradient's length; 0 before there is one */
    uint32_t suspects; /* steps that are still held in doubt; see magnitude_clip.c */
} nni_guard;

/* Rows first .. first + count - 1 of some samples, in a shuffled order if there is one. */
typedef struct nni_rows {
    const nn_samples *samples;
    const nni_shuffle *order;
    size_t first, count;
} nni_rows;

struct nn_trainer {
    nn_net *net;
    const nni_learning_kernels *kernels;
    nn_rule rule;
    nn_loss loss; /* never the default */
    uint32_t flags, window;
    nn_parallel parallel; /* all zero without threads */
    float options[NN_MAX_OPTIONS];
    float own[NNI_OWN_OPTIONS];

    nni_block *blocks; /* in canonical order */
    uint32_t block_count;
    uint32_t first_layer; /* the first that needs a delta */
    uint32_t link_flags;  /* of all blocks together */
    uint32_t plain;       /* no option asks for more than the loss and the rule */
    size_t floats;        /* in all blocks, padded */
    size_t weights;       /* in all blocks, unpadded */

    /* What carries over from step to step. */
    uint64_t steps; /* since the rule started afresh */
    nni_guard guard;
    nni_gate gate;
    float *state; /* the slots, one after the other, or a step rule's state */
    size_t state_floats;
    size_t live; /* the weights that a step rule's state is for */
    float *snapshot;
    nni_run run;

    /* Scratch. Tiles exist only if the net has them. */
    float *gradient;
    float *backup;        /* of weights and slots, for a rule that may fail */
    float *vector;        /* nn_step.weights */
    uint8_t *missing;     /* for each float, whether it is a sparse link's zero */
    nni_delta *deltas;    /* for each layer */
    float *target;        /* a row or a tile, scaled */
    float *staging;       /* a tile of gathered rows, or of a delta turned to rows */
    float *row_weights;   /* of a tile of gathered rows */
    float *extra;         /* for the file that serves this kind of net or rule */
    const nni_rows *rows; /* of the step in progress */
    nni_step_mode mode;   /* of that step */
    nni_step_limits limits;
    int has_missing_targets; /* whether `target` holds NaN */
    uint32_t peak;           /* of the scaled inputs and targets loaded since this was zeroed */
    void *heap;              /* what nn_trainer_destroy() frees */
};

/* The rows that are loaded into the net. Unit j of row r is at [j * width + r]. */
typedef struct nni_batch {
    size_t rows;
    size_t width; /* 1 for a single row in the layers' `value`, otherwise that of their tiles */
    const float *weight; /* for each row, or NULL */
} nni_batch;

/* A width, or a count of rows, which is known to be 1 where there are no tiles. */
static inline size_t nni_across(size_t count)
{
    return NNI_ROOMY ? count : 1;
}

static inline const float *nni_activities(const nni_layer *layer, size_t width)
{
    return NNI_ROOMY && width > 1 ? layer->tile : layer->value;
}

static inline nni_delta *nni_delta_of(const nn_trainer *trainer, const nni_layer *layer)
{
    return &trainer->deltas[layer - trainer->net->layers];
}

/* A block's part of the gradient, of a slot or of the like, as a matrix. */
static inline nni_matrix nni_block_matrix(const nni_block *block, float *array)
{
    nni_matrix part = block->link->w;
    part.at = array + block->offset;
    return part;
}

/* trainer.c: forgets all that the rule has learnt of earlier steps. */
void nni_restart_rule(nn_trainer *trainer);

/* trainer.c: discards the statistics of earlier samples, after the weights have been replaced. */
void nni_reset_gate(nn_trainer *trainer);

/* trainer.c: counts the blocks that are trained, and lists them if there is memory for that. */
nn_status nni_find_blocks(nn_trainer *t);

/* rows.c */

nn_status nni_check_samples(const nn_trainer *trainer, const nn_samples *samples);

/* Loads and checks the next rows after `done`: a tile, or one row if that is better or `singly` is
 * set. Then computes the net's activities for them. It does not move a dynamic net on. */
nn_status nni_load_batch(nn_trainer *trainer, const nni_rows *rows, size_t done, int singly,
                         nni_batch *batch);

/* Only scales the first row into layer 0 and trainer->target, and checks that it is finite. */
nn_status nni_load_sample(nn_trainer *trainer, const nni_rows *rows);

/* missing_targets.c */

/* Accepts a batch whose scaled targets are not all finite, if only NaN in raw_targets is the cause.
 */
nn_status nni_accept_missing_targets(nn_trainer *trainer, const float *raw_targets,
                                     const nni_batch *batch);

/* Returns the number of targets that are present and belong to a row with a nonzero weight. */
size_t nni_count_batch_targets(const nn_trainer *trainer, const nni_batch *batch);

static inline int nni_is_target_missing(const nn_trainer *trainer, size_t index)
{
    return trainer->has_missing_targets && !nni_is_finite(trainer->target[index]);
}

/* loss.c */

/* The loss that a config's choice stands for. */
nn_status nni_choose_loss(const nn_net *net, nn_loss wanted, nn_loss *loss);
nn_status nni_check_targets(const nn_trainer *trainer, const nni_batch *batch);

/* Sets the output layer's delta to `factor` times the derivative of the batch's summed loss: by the
 * sums for the entropy, by the activities otherwise. Adds that loss to *loss unless it is NULL. */
void nni_output_error(nn_trainer *trainer, const nni_batch *batch, float factor, float *loss);

/* Returns the summed cross-entropy of the batch within 0.06 for each logarithm, at little cost. */
float nni_estimate_entropy(const nn_trainer *trainer, const nni_batch *batch);

/* backprop.c */

/* Turns a delta by a layer's activities into one by its sums. */
void nni_through_activation(const nni_learning_kernels *kernels, const nni_layer *layer,
                            const float *sum, const float *y, float *delta, size_t width);

/* Adds the delta of a link's receivers, taken back through its weights, to that of its senders. */
void nni_through_link(const nn_net *net, const nni_link *link, const float *delta,
                      nni_delta *senders, size_t width);

/* From the output layer's delta to those of all layers from `first` on, over links without delay.
 * With `by_sums`, the output's is already past its activation. */
void nni_backpropagate(const nn_net *net, const nni_learning_kernels *kernels, nni_delta *deltas,
                       uint32_t first, size_t width, int by_sums);

/* gradient.c */

/* The mean loss of the rows in *loss unless it is NULL; with `learn`, also trainer->gradient. */
nn_status nni_pass(nn_trainer *trainer, const nni_rows *rows, int learn, float *loss);

/* The L2 and L1 penalties on the weights. With `learn` their gradient is added to the trainer's. */
float nni_penalize(nn_trainer *trainer, int learn);

/* through_time.c: the floats of `extra` that a dynamic net needs, their layout, and nni_pass(). */
nn_status nni_through_time_floats(const nn_trainer *trainer, size_t *floats);
void nni_init_tape(nn_trainer *trainer);
nn_status nni_pass_through_time(nn_trainer *trainer, const nni_rows *rows, int learn, float *loss);

nn_status nni_step_through_time(nn_trainer *trainer, const nni_rows *rows, float *loss,
                                int *converged);

/* magnitude_clip.c */

/* Judges a step by trainer->peak and the square of its gradient's length. It gives the factor to
 * apply to the gradient, and in `next` what trainer->guard becomes if the step is taken. */
nn_status nni_judge_step(const nn_trainer *trainer, float square, float *factor, nni_guard *next);

/* constraints.c */

/* Notes which weights of sparse links are missing; returns how many weights are not. */
size_t nni_note_missing(nn_trainer *trainer);

/* Zeroes the missing weights' entries in an array that is laid out as the gradient is. */
void nni_zero_missing(const nn_trainer *trainer, float *array);

/* Zeroes the weights and state that are tiny. */
void nni_flush_trainer(nn_trainer *trainer);

/* Between flushes, state that halves at each step cannot fall from tiny to subnormal. */
static inline void nni_count_step(nn_trainer *trainer)
{
    if (++trainer->steps % 32 == 0)
        nni_flush_trainer(trainer);
}

/* After a rule has changed the weights: puts them as they must be, and counts the step. */
void nni_finish_step(nn_trainer *trainer);

/* Copy all trained weights to and from an array that is laid out as the gradient is. */
void nni_save_weights(const nn_trainer *trainer, float *array);
void nni_restore_weights(nn_trainer *trainer, const float *array);

/* fused.c, update.c, iterate.c: one step of a rule of each kind. */
nn_status nni_fused_step(nn_trainer *trainer, const nni_rows *rows, float *loss);
nn_status nni_update_by_activity(nn_trainer *trainer, const nni_rows *rows, float *loss);
nn_status nni_iterate(nn_trainer *trainer, const nni_rows *rows, float *loss, int *converged);

/* fused.c: the squared norm of the gradient of the one row whose deltas are set. */
float nni_compute_row_gradient_square(const nn_trainer *trainer);

/* lean.c: whether it serves this trainer as it is now set, and its step. */
static inline int nni_is_lean(const nn_trainer *trainer)
{
    const nn_net *net = trainer->net;
    return trainer->rule.shortcut == NNI_SHORTCUT_SGD && net->lean && trainer->plain &&
           trainer->loss == NN_LOSS_SQUARED && nni_is_identity(&net->output->f) &&
           trainer->block_count == 2 * (net->layer_count - trainer->first_layer) &&
           !(trainer->flags & NN_TRAINER_ALLOW_MISSING_TARGETS) && !trainer->run.paused &&
           nni_bits(trainer->own[NNI_STEEPNESS]) <= nni_bits(1);
}
nn_status nni_lean_step(nn_trainer *trainer, const float *x, const float *target, float *loss);

/* Hands trainer->gradient to an update rule, past the guards. */
nn_status nni_apply_gradient(nn_trainer *trainer);

/* Its last part: calls the rule on `factor` times trainer->gradient. */
nn_status nni_apply_scaled_gradient(nn_trainer *trainer, float factor);

/* Copy between a step rule's vector and the net, or an array laid out as the gradient is. */
void nni_gather(const nn_trainer *trainer, const float *array_or_null, float *vector);
void nni_scatter(nn_trainer *trainer, const float *vector);

/* step.c: one step of any rule, on checked samples. The caller sets trainer->mode. */
nn_status nni_step(nn_trainer *trainer, const nni_rows *rows, float *loss, int *converged);

/* options.c: gives every option its default. */
void nni_reset_options(nn_trainer *trainer);

#endif
