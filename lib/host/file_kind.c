/* Decides whether an output may be written to a path, from its permissions and contents. */
#if !defined(_WIN32) && !defined(_XOPEN_SOURCE)
#define _XOPEN_SOURCE 700
#endif
#include "file_path.h"

#if __STDC_HOSTED__
#include "../base/bytes.h"
#include "../model/envelope.h"
#include <errno.h>
#include <stdio.h>

#if NNI_POSIX
#include <fcntl.h>
#include <unistd.h>
#endif

enum { IMAGE_SIGNATURE_BYTES = 8 }; /* the magic word and the kind word */

/* Counts the bytes of `data` that differ from the signature of an image of kind `image_kind`. */
static size_t count_signature_errors(const unsigned char *data, size_t bytes, uint32_t image_kind)
{
    size_t error_count = 0;
    for (size_t i = 0; i < bytes && i < IMAGE_SIGNATURE_BYTES; i++)
        error_count += data[i] != ((i < 4 ? NNI_MAGIC : image_kind) >> (i % 4 * 8) & 0xFF);
    return error_count;
}

/* A damaged image still has its kind: it may be truncated anywhere, or differ in one byte of a
 * complete signature. The signatures differ from each other in four bytes. */
static int has_image_signature(const unsigned char *data, size_t bytes, uint32_t file_kind)
{
    const size_t max_errors = bytes >= IMAGE_SIGNATURE_BYTES;
    if (file_kind == NN_FILE_CHECKPOINT)
        return count_signature_errors(data, bytes, NNI_KIND_CHECKPOINT) <= max_errors;
    return count_signature_errors(data, bytes, NNI_KIND_MODEL) <= max_errors ||
           count_signature_errors(data, bytes, NNI_KIND_INTEGER) <= max_errors;
}

uint32_t nni_get_image_file_kind(const void *data, size_t bytes)
{
    if (bytes < IMAGE_SIGNATURE_BYTES)
        return NN_FILE_ANY;
    if (has_image_signature(data, bytes, NN_FILE_MODEL))
        return NN_FILE_MODEL;
    return has_image_signature(data, bytes, NN_FILE_CHECKPOINT) ? NN_FILE_CHECKPOINT : NN_FILE_ANY;
}

static int is_image_file(FILE *file, uint32_t file_kind)
{
    unsigned char signature[IMAGE_SIGNATURE_BYTES];
    const size_t bytes = fread(signature, 1, sizeof signature, file);
    return bytes && has_image_signature(signature, bytes, file_kind);
}

static int is_history_file(FILE *file)
{
    for (const char *expected = NN_HISTORY_HEADER; *expected; expected++)
        if (fgetc(file) != *expected)
            return 0;
    const int next = fgetc(file);
    return next == '\n' || next == '\r' || next == EOF;
}

/* Returns a protobuf varint below 2^28, or -1. */
static long read_varint(FILE *file)
{
    long value = 0;
    for (int shift = 0; shift < 28; shift += 7) {
        const int byte = fgetc(file);
        if (byte == EOF)
            return -1;
        value |= (long)(byte & 0x7F) << shift;
        if (byte < 0x80)
            return value;
    }
    return -1;
}

/* ONNX has no magic number. A serialized ModelProto starts with ir_version (field 1, a varint).
 * Only strings (fields 2, 3, 4 and 6) and model_version (field 5) precede the graph (field 7). */
static int is_onnx_file(FILE *file)
{
    enum { VARINT = 0, LENGTH_DELIMITED = 2, MODEL_VERSION = 5, GRAPH = 7 };
    if (fgetc(file) != (1 << 3 | VARINT) || read_varint(file) < 1)
        return 0;
    int tag = fgetc(file);
    for (int field = 2; field < GRAPH; field++) {
        if (tag != (field << 3 | (field == MODEL_VERSION ? VARINT : LENGTH_DELIMITED)))
            continue;
        if (field == MODEL_VERSION) {
            while (fgetc(file) >= 0x80)
                continue;
        } else {
            const long length = read_varint(file);
            if (length < 0 || fseek(file, length, SEEK_CUR) != 0)
                return 0;
        }
        tag = fgetc(file);
    }
    return tag == (GRAPH << 3 | LENGTH_DELIMITED);
}

static nn_status check_file_contents(const char *path, uint32_t kind, nn_error *error)
{
    static const char *const descriptions[] = {[NN_FILE_MODEL] = "an nncore model",
                                               [NN_FILE_CHECKPOINT] = "an nncore checkpoint",
                                               [NN_FILE_HISTORY] = "a training history",
                                               [NN_FILE_ONNX] = "an ONNX model"};
    FILE *file = fopen(path, "rb");
    if (!file)
        return nni_fail_on_file(error, NN_ERROR_IO, path);
    const int has_kind = kind == NN_FILE_HISTORY ? is_history_file(file)
                         : kind == NN_FILE_ONNX  ? is_onnx_file(file)
                                                 : is_image_file(file, kind);
    const nn_status status = nni_fail_on_file(error, ferror(file) ? NN_ERROR_IO : NN_OK, path);
    (void)fclose(file);
    if (status != NN_OK || has_kind)
        return status;
    nni_fail(error, NN_ERROR_IO, 0, 0,
             "%s: the file exists and is not %s; remove it or choose another path", path,
             descriptions[kind]);
    errno = EEXIST;
    return NN_ERROR_IO;
}

static int has_write_access(const char *path)
{
#if NNI_POSIX
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0;
#else
    (void)path;
    return 1;
#endif
}

/* The replacement is a new directory entry, so the directory must be writable in every case. */
static nn_status check_output_directory(const char *path)
{
    nni_resolved_path resolved;
    nn_status status = nni_resolve_path(path, &resolved);
    if (status != NN_OK)
        return status;
    errno = ENOENT;
    if (!*resolved.name || !has_write_access(resolved.directory))
        status = NN_ERROR_IO;
    nni_free_resolved_path(&resolved);
    return status;
}

nn_status nn_file_check_output(const char *path, uint32_t kind, nn_error *error)
{
    struct stat info;
    if (!path || kind > NN_FILE_ONNX)
        return nni_fail_on_file(error, NN_ERROR_ARGUMENT, path);
    if (stat(path, &info) != 0)
        return nni_fail_on_file(error, check_output_directory(path), path);
    if (NNI_IS_DIRECTORY(info.st_mode)) {
        errno = EISDIR;
        return nni_fail_on_file(error, NN_ERROR_IO, path);
    }
    if (!NNI_IS_REGULAR_FILE(info.st_mode))
        return NN_OK;
    /* The superuser has write access to every file, so the mode is tested too. */
    if (!(info.st_mode & 0222) || !has_write_access(path)) {
        nni_fail(error, NN_ERROR_IO, 0, 0, "%s: the file is read-only", path);
        errno = EACCES;
        return NN_ERROR_IO;
    }
    const nn_status status = nni_fail_on_file(error, check_output_directory(path), path);
    if (status != NN_OK || kind == NN_FILE_ANY || info.st_size == 0)
        return status;
    return check_file_contents(path, kind, error);
}

#endif
