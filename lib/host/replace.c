/* Replaces a file atomically: writes a temporary file in the same directory, flushes it to disk and
 * renames it. On Linux the temporary file has no name until it is complete, so a process that is
 * killed while writing leaves nothing behind. */
#if !defined(_WIN32) && !defined(_XOPEN_SOURCE)
#define _XOPEN_SOURCE 700
#endif
#include "file_path.h"

#if __STDC_HOSTED__
#include "../../include/nncore/model.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(_WIN32)
#include <fcntl.h>
#include <io.h>
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#elif NNI_POSIX
#include <fcntl.h>
#include <unistd.h>
#endif

/* glibc defines O_TMPFILE only under _GNU_SOURCE. */
#if defined(O_TMPFILE)
#define UNNAMED_FILE_FLAG O_TMPFILE
#elif defined(__O_TMPFILE)
#define UNNAMED_FILE_FLAG __O_TMPFILE
#endif

enum { MAX_TEMPORARY_NAMES = 1000, TEMPORARY_NAME_BYTES = 32 };

typedef struct temporary_file {
    const nni_resolved_path *target;
    const struct stat *original; /* the file that is replaced, or NULL */
    FILE *stream;
    char *path;
    int is_named; /* whether `path` exists and refers to this file */
} temporary_file;

/* Creates `file->path`, or fails with EEXIST if it exists. Returns nonzero for success. */
typedef int (*name_operation)(temporary_file *file);

#if defined(_WIN32)

static int create_named_file(temporary_file *file)
{
    const int descriptor =
        _open(file->path, _O_WRONLY | _O_CREAT | _O_EXCL | _O_BINARY, _S_IREAD | _S_IWRITE);
    if (descriptor < 0)
        return 0;
    file->stream = _fdopen(descriptor, "wb");
    if (!file->stream)
        (void)_close(descriptor);
    return 1;
}

static int sync_file(FILE *stream)
{
    return _commit(_fileno(stream));
}

static int rename_file(const temporary_file *file)
{
    errno = EACCES;
    return !MoveFileExA(file->path, file->target->path,
                        MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH);
}

#elif NNI_POSIX

/* Best effort: some file systems store neither, and only the superuser may change the owner. If
 * the group cannot be preserved, the new group gets no more access than other users had. */
static void copy_owner_and_mode(int descriptor, const struct stat *original)
{
    mode_t mode = original->st_mode & 0777;
    if (fchown(descriptor, original->st_uid, original->st_gid) != 0 &&
        fchown(descriptor, (uid_t)-1, original->st_gid) != 0)
        mode &= (mode_t)(0707 | mode << 3);
    (void)fchmod(descriptor, mode);
}

/* A replacement is private until it has the original's owner and mode, and only then gets data. */
static int open_stream(temporary_file *file, const char *path, int flags)
{
    const int descriptor = open(path, O_WRONLY | flags, file->original ? 0600 : 0666);
    if (descriptor < 0)
        return 0;
    if (file->original)
        copy_owner_and_mode(descriptor, file->original);
    file->stream = fdopen(descriptor, "wb");
    if (!file->stream)
        (void)close(descriptor);
    return 1;
}

static int create_named_file(temporary_file *file)
{
    return open_stream(file, file->path, O_CREAT | O_EXCL);
}

static int sync_file(FILE *stream)
{
    return fsync(fileno(stream));
}

/* Syncing the directory makes the rename durable. A failure there is not reported: the file is
 * already replaced, and some file systems cannot sync a directory. */
static int rename_file(const temporary_file *file)
{
    if (rename(file->path, file->target->path) != 0)
        return -1;
    const int descriptor = open(file->target->directory, O_RDONLY);
    if (descriptor >= 0) {
        (void)fsync(descriptor);
        (void)close(descriptor);
    }
    return 0;
}

#else /* A C library without an operating system has only ISO C, and one process. */

static int create_named_file(temporary_file *file)
{
    struct stat info;
    if (stat(file->path, &info) == 0) {
        errno = EEXIST;
        return 0;
    }
    file->stream = fopen(file->path, "wb");
    return file->stream != NULL;
}

static int sync_file(FILE *stream)
{
    return fflush(stream);
}

static int rename_file(const temporary_file *file)
{
    return rename(file->path, file->target->path);
}

#endif

/* Applies `operation` to successive names until one is unused. Returns nonzero for success. */
static int assign_temporary_name(temporary_file *file, name_operation operation)
{
    const size_t length = strlen(file->target->directory);
    memcpy(file->path, file->target->directory, length);
    for (int index = 0; index < MAX_TEMPORARY_NAMES; index++) {
        (void)snprintf(file->path + length, TEMPORARY_NAME_BYTES, "nncore-%d.tmp", index);
        file->is_named = operation(file);
        if (file->is_named || errno != EEXIST)
            break;
    }
    return file->is_named;
}

#ifdef UNNAMED_FILE_FLAG

/* The file is later linked through /proc, which a chroot may lack. */
static int create_unnamed_file(temporary_file *file)
{
    return access("/proc/self/fd", X_OK) == 0 &&
           open_stream(file, file->target->directory, UNNAMED_FILE_FLAG);
}

static int link_unnamed_file(temporary_file *file)
{
    char source[sizeof "/proc/self/fd/" + 3 * sizeof(int)];
    (void)snprintf(source, sizeof source, "/proc/self/fd/%d", fileno(file->stream));
    return linkat(AT_FDCWD, source, AT_FDCWD, file->path, AT_SYMLINK_FOLLOW) == 0;
}

#endif

static int write_stream(FILE *stream, const void *data, size_t bytes)
{
    return fwrite(data, 1, bytes, stream) == bytes && fflush(stream) == 0;
}

/* Closes `stream`. If `is_written` is 0, errno keeps the cause of that failure. */
static nn_status close_stream(FILE *stream, int is_written)
{
    const int saved_errno = errno;
    if (fclose(stream) != 0 && is_written)
        return NN_ERROR_IO;
    errno = saved_errno;
    return is_written ? NN_OK : NN_ERROR_IO;
}

static nn_status write_temporary_file(temporary_file *file, const void *data, size_t bytes)
{
#ifdef UNNAMED_FILE_FLAG
    if (create_unnamed_file(file) && file->stream) {
        if (!write_stream(file->stream, data, bytes) || sync_file(file->stream) != 0)
            return close_stream(file->stream, 0);
        if (assign_temporary_name(file, link_unnamed_file))
            return close_stream(file->stream, 1);
        (void)fclose(file->stream); /* hard links are not permitted here: use a named file */
    }
#endif
    if (!assign_temporary_name(file, create_named_file) || !file->stream)
        return NN_ERROR_IO;
    return close_stream(file->stream,
                        write_stream(file->stream, data, bytes) && sync_file(file->stream) == 0);
}

static nn_status replace_regular_file(const char *path, const struct stat *original,
                                      const void *data, size_t bytes)
{
    nni_resolved_path target;
    nn_status status = nni_resolve_path(path, &target);
    if (status != NN_OK)
        return status;
    temporary_file file = {.target = &target, .original = original};
    file.path = malloc(strlen(target.directory) + TEMPORARY_NAME_BYTES);
    status = file.path ? write_temporary_file(&file, data, bytes) : NN_ERROR_MEMORY;
    if (status == NN_OK && rename_file(&file) != 0)
        status = NN_ERROR_IO;
    const int saved_errno = errno;
    if (status != NN_OK && file.is_named)
        (void)remove(file.path);
    free(file.path);
    errno = saved_errno;
    nni_free_resolved_path(&target);
    return status;
}

static nn_status write_special_file(const char *path, const void *data, size_t bytes)
{
    FILE *stream = fopen(path, "wb");
    return stream ? close_stream(stream, write_stream(stream, data, bytes)) : NN_ERROR_IO;
}

nn_status nn_file_replace(const char *path, const void *data, size_t bytes, nn_error *error)
{
    if (!path || !data || bytes > PTRDIFF_MAX)
        return nni_fail_on_file(error, NN_ERROR_ARGUMENT, path);
    nn_status status = nn_file_check_output(path, nni_get_image_file_kind(data, bytes), error);
    if (status != NN_OK)
        return status;
    struct stat original;
    const int exists = stat(path, &original) == 0;
    if (exists && !NNI_IS_REGULAR_FILE(original.st_mode))
        status = write_special_file(path, data, bytes);
    else
        status = replace_regular_file(path, exists ? &original : NULL, data, bytes);
    return nni_fail_on_file(error, status, path);
}

#endif
