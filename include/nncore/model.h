/** @file
 *  Models: a net as an image of bytes, in memory, in flash or in a file.
 *
 *  An image holds the structure, weights, scaling, ranges and names, and no state. It is the same
 *  on every machine. Each call that reads one checks all of it, and names the cause when it
 *  refuses: ::NN_ERROR_NOT_AN_IMAGE, ::NN_ERROR_VERSION, ::NN_ERROR_TRUNCATED,
 *  ::NN_ERROR_CHECKSUM, ::NN_ERROR_MALFORMED, ::NN_ERROR_STRUCTURE or ::NN_ERROR_LIMIT. Bytes in
 *  memory after the end of an image are ignored.
 */
#ifndef NNCORE_MODEL_H
#define NNCORE_MODEL_H

#include "net.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Takes the next `bytes` bytes of an image. An error ends the writing and is passed on. */
typedef nn_status (*nn_write_callback)(void *user, const void *data, size_t bytes);

/** The bytes in the image of a net. */
size_t nn_net_image_size(const nn_net *net);

/** Writes the image of a net to memory. @return ::NN_ERROR_MEMORY when it does not fit. */
nn_status nn_net_write_image(const nn_net *net, void *image, size_t image_bytes);

/** Hands the image of a net to a callback, in order, in pieces of whole 4-byte words. */
nn_status nn_net_stream_image(const nn_net *net, nn_write_callback write, void *user);

/** The bytes that nn_net_view() needs. */
nn_status nn_net_view_size(const void *image, size_t image_bytes, uint32_t trainable,
                           size_t *bytes);

/** Makes a net in the caller's memory that runs an image in place, without ever writing to it.
 *  The image must outlive the net. The weights into the last `trainable` layers are copied to
 *  `memory` and can be trained; pass 0 only to run the net.
 *  @return ::NN_ERROR_ALIGNMENT unless the image is 4-byte aligned, and ::NN_ERROR_UNSUPPORTED on
 *  a big-endian machine. nn_net_read_image() works in both cases. */
nn_status nn_net_view(nn_net **net, void *memory, size_t bytes, const void *image,
                      size_t image_bytes, uint32_t trainable);

/** The bytes that nn_net_read_image() needs. */
nn_status nn_net_read_image_size(const void *image, size_t image_bytes, size_t *bytes);

/** Makes a net in the caller's memory from a copy of all that an image holds. */
nn_status nn_net_read_image(nn_net **net, void *memory, size_t bytes, const void *image,
                            size_t image_bytes);

/** nn_net_read_image() on the heap. nn_net_destroy() frees the net. */
nn_status nn_net_create_from_image(nn_net **net, const void *image, size_t image_bytes);

/** Saves a net with nn_file_replace(): atomically, and never over a read-only file or a non-empty
 *  file that is not a model. */
nn_status nn_net_save(const nn_net *net, const char *path, nn_error *error);

/** Loads a net onto the heap. nn_net_destroy() frees it. */
nn_status nn_net_load(nn_net **net, const char *path, nn_error *error);

/** Replaces a file atomically: after a failure or a crash the old contents are intact.
 *
 *  The mode and, where the process may set it, the owner are preserved. A symbolic link is
 *  followed, even if its target does not exist yet. A pipe or a device is written in place.
 *  The call first applies nn_file_check_output(), with ::NN_FILE_MODEL or ::NN_FILE_CHECKPOINT
 *  if `data` is such an image and otherwise with ::NN_FILE_ANY.
 *  @param path The file to create or replace.
 *  @param data The new contents.
 *  @param bytes The size of `data`.
 *  @param error Receives the message, or is NULL.
 *  @return ::NN_OK, ::NN_ERROR_ARGUMENT, ::NN_ERROR_MEMORY, or ::NN_ERROR_IO with `errno` set. */
nn_status nn_file_replace(const char *path, const void *data, size_t bytes, nn_error *error);

/** The first line of a training history, without its line terminator. */
#define NN_HISTORY_HEADER "epoch,training_error,validation_error"

/** The kinds of output file. A kind is recognized by the contents, never by the file name. */
enum nn_file_kind {
    NN_FILE_ANY = 0,        /**< Any contents. */
    NN_FILE_MODEL = 1,      /**< A float or integer model, intact or damaged. */
    NN_FILE_CHECKPOINT = 2, /**< A trainer checkpoint, intact or damaged. */
    NN_FILE_HISTORY = 3,    /**< A CSV file whose first line is ::NN_HISTORY_HEADER. */
    NN_FILE_ONNX = 4        /**< An ONNX model. */
};

/** Checks, without changing anything, that an output of this kind may be written to `path`.
 *
 *  It may if the directory is writable and the file is absent, or is writable and either empty or
 *  of the same kind. A file without any write permission is read-only for the superuser too.
 *  Pipes and devices are accepted. Call this before a long computation to fail early.
 *  @param path The output file.
 *  @param kind One of ::nn_file_kind.
 *  @param error Receives the message, or is NULL.
 *  @return ::NN_OK, ::NN_ERROR_ARGUMENT, ::NN_ERROR_MEMORY, or ::NN_ERROR_IO with `errno` set:
 *  `EEXIST` for a file of another kind and `EACCES` for a read-only file. */
nn_status nn_file_check_output(const char *path, uint32_t kind, nn_error *error);

/** Tests whether two paths refer to one regular file, which need not exist yet. On POSIX systems
 *  symbolic and hard links are resolved.
 *  @param first_path A path, or NULL.
 *  @param second_path A path, or NULL.
 *  @return 1 if they do. 0 if they do not, or if either is NULL or cannot be resolved. */
int32_t nn_file_is_same(const char *first_path, const char *second_path);

#ifdef __cplusplus
}
#endif

#endif
