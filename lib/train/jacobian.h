/* The Jacobian of a static net's outputs by its trained weights, for second-order rules. */
#ifndef NNI_JACOBIAN_H
#define NNI_JACOBIAN_H

#include "crew.h"

#define NNI_BAND 16u /* columns of J that are turned into rows at a time */

/* What one thread needs to take the Jacobian of a batch. */
typedef struct nni_sweep {
    nn_trainer *trainer;
    float *slopes; /* of the batch's loss by each output, laid out as a delta is */
    float *band;   /* NNI_BAND tiles, if the net has tiles */
} nni_sweep;

/* jacobian.c */

/* Whether a step may call the services that need NN_NEEDS_JACOBIAN. Puts `weights` in the net. */
nn_status nni_begin_jacobian(const nn_step *step, const float *weights);

/* Keeps the slopes of a loaded batch's loss, and adds that loss to *loss. */
void nni_sweep_batch(const nni_sweep *sweep, const nni_batch *batch, float *loss);

/* Writes J and r of one output for each row of that batch. For a tile, J's rows are padded. */
void nni_sweep_output(const nni_sweep *sweep, const nni_batch *batch, uint32_t output,
                      float *jacobian, size_t stride, float *residual);

/* normal.c */

/* The floats of trainer->extra for a static net. */
nn_status nni_static_floats(const nn_trainer *trainer, size_t *floats);

/* The sweep of the trainer's own thread. */
nni_sweep nni_own_sweep(nn_trainer *trainer);

/* Returns the number of targets that contributed to the last nn_step_normal(). */
size_t nni_get_target_count(nn_trainer *trainer);

#endif
