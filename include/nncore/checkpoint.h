/** @file
 *  Checkpoints: all that training has changed, so that it can go on later, bit for bit.
 *
 *  A checkpoint holds the trained weights, the options, the state of the rule and the residual
 * gate, the snapshot, the net's generator and delay lines, and the place that nn_trainer_run() has
 * reached. It may be taken between steps, after a run, or in a run's progress callback. To go on,
 * make the same net and trainer again, read the checkpoint into them, and either step or run with
 *  ::NN_RUN_RESUME.
 *
 *  Any machine can read any other's checkpoint. The steps that follow are the same to the bit if
 *  the kernels are (nn_net_kernel_name()). What a rule keeps behind nn_rule::user is not held.
 */
#ifndef NNCORE_CHECKPOINT_H
#define NNCORE_CHECKPOINT_H

#include "epochs.h"
#include "model.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The bytes in a checkpoint of the trainer as it is now, or 0 if they would pass 4 GiB. */
size_t nn_trainer_checkpoint_size(const nn_trainer *trainer);

/** Writes a checkpoint to memory.
 *  @return ::NN_ERROR_MEMORY when it does not fit, or what nn_trainer_stream_checkpoint() does. */
nn_status nn_trainer_write_checkpoint(const nn_trainer *trainer, void *image, size_t image_bytes);

/** Hands a checkpoint to a callback, in order, in pieces of whole 4-byte words.
 *  @return Before anything is written, ::NN_ERROR_LIMIT past 4 GiB, or ::NN_ERROR_NOT_FINITE when
 *  a user's rule has left NaN or infinity in its state. */
nn_status nn_trainer_stream_checkpoint(const nn_trainer *trainer, nn_write_callback write,
                                       void *user);

/** Puts a trainer and its net in the state that a checkpoint holds. The image may have any
 *  alignment, and all of it is checked before anything changes.
 *  @return The errors of model.h for a bad image. ::NN_ERROR_MISMATCH when it was taken with
 * another rule or configuration, or of a net with another structure, scaling or frozen weights. */
nn_status nn_trainer_read_checkpoint(nn_trainer *trainer, const void *image, size_t image_bytes);

/** Saves a checkpoint. The file is replaced atomically, as by nn_net_save(). */
nn_status nn_trainer_save(const nn_trainer *trainer, const char *path, nn_error *error);

/** nn_trainer_read_checkpoint() from a file. */
nn_status nn_trainer_load(nn_trainer *trainer, const char *path, nn_error *error);

#ifdef __cplusplus
}
#endif

#endif
