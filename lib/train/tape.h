/* The part of through_time.c's tape that outlives a step, for checkpoints. */
#ifndef NNI_TAPE_H
#define NNI_TAPE_H

#include "trainer.h"

/* How many frames back a later step may read, and where the count of those that it will sweep is.
 * That count is at most the result less the net's delay. */
uint32_t nni_tape_memory(const nn_trainer *trainer, uint32_t **reach);

/* A layer's activities, or its sums if it keeps them, of `age` rows ago. */
float *nni_tape_values(const nn_trainer *trainer, uint32_t age, const nni_layer *layer, int sums);

#endif
