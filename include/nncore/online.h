/** @file
 *  A replay buffer, which keeps a net that learns on line from forgetting operating points that it
 *  has left.
 *
 *  The buffer spreads its places over the inputs that it has seen, however long the plant stayed at
 *  each, and keeps the latest sample near each place. A call takes time in proportion to the
 *  capacity, and allocates nothing. A buffer belongs to the thread of its net, which must outlive
 *  it.
 */
#ifndef NNCORE_ONLINE_H
#define NNCORE_ONLINE_H

#include "trainer.h"

#ifdef __cplusplus
extern "C" {
#endif

#define NN_MAX_REPLAY 65536u /**< Samples in a replay buffer. */

/** A replay buffer. */
typedef struct nn_replay nn_replay;

/** The bytes that nn_replay_init() needs for `capacity` samples, at any alignment.
 *  @return ::NN_ERROR_UNSUPPORTED for a dynamic net, whose rows cannot be taken out of order. */
nn_status nn_replay_size(const nn_net *net, uint32_t capacity, size_t *bytes);

/** Makes an empty buffer in the caller's memory, which must stay in place while it is used.
 *  @return What nn_replay_size() does, or ::NN_ERROR_MEMORY when `bytes` is too few. */
nn_status nn_replay_init(nn_replay **replay, void *memory, size_t bytes, const nn_net *net,
                         uint32_t capacity);

/** Offers rows to the buffer without learning from them, such as those of the first training.
 *  @return ::NN_ERROR_NOT_FINITE, with none of them taken. */
nn_status nn_replay_add(nn_replay *replay, const float *x, const float *target, size_t rows);

/** Makes nn_trainer_step() on one new sample and then on `repeats` old ones, at most the whole
 *  buffer. The new sample is kept unless the residual gate rejects it. Old samples are not
 *  gated, since a large residual means that they have been forgotten. `loss` is the new sample's,
 * and may be NULL.
 *  @return What nn_trainer_step() does for the new sample, or ::NN_ERROR_MISMATCH when the trainer
 *  is not for the buffer's net. */
nn_status nn_replay_step(nn_replay *replay, nn_trainer *trainer, const float *x,
                         const float *target, uint32_t repeats, float *loss);

/** Points `samples` at what the buffer holds, for nn_trainer_loss() or nn_trainer_run(). The rows
 *  change with the next call that adds any. */
nn_status nn_replay_samples(const nn_replay *replay, nn_samples *samples);

#ifdef __cplusplus
}
#endif

#endif
