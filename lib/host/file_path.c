/* Resolves the path of an output file, and compares paths. */
#if !defined(_WIN32) && !defined(_XOPEN_SOURCE)
#define _XOPEN_SOURCE 700
#endif
#include "file_path.h"

#if __STDC_HOSTED__
#include "../../include/nncore/model.h"
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#if NNI_POSIX
#include <unistd.h>
#endif

/* Returns the length of `path` up to and including its last separator. */
static size_t get_directory_length(const char *path)
{
    size_t length = 0;
    for (size_t i = 0; path[i]; i++) {
#ifdef _WIN32
        if (path[i] == '\\')
            length = i + 1;
#endif
        if (path[i] == '/')
            length = i + 1;
    }
    return length;
}

/* Returns a heap copy of the first `prefix_length` bytes of `prefix`, followed by `suffix`. */
static char *concatenate_path(const char *prefix, size_t prefix_length, const char *suffix)
{
    const size_t suffix_bytes = strlen(suffix) + 1;
    char *path = malloc(prefix_length + suffix_bytes);
    if (!path)
        return NULL;
    memcpy(path, prefix, prefix_length);
    memcpy(path + prefix_length, suffix, suffix_bytes);
    return path;
}

#if NNI_POSIX

enum { MAX_SYMLINK_DEPTH = 40, MAX_SYMLINK_BYTES = 4096 };

/* Unlike realpath(), this also follows a link whose target does not exist. */
static nn_status follow_symlinks(char **path)
{
    for (int depth = 0; depth < MAX_SYMLINK_DEPTH; depth++) {
        char target[MAX_SYMLINK_BYTES + 1];
        const ssize_t length = readlink(*path, target, MAX_SYMLINK_BYTES);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT ? NN_OK : NN_ERROR_IO;
        if (length == MAX_SYMLINK_BYTES) {
            errno = ENAMETOOLONG;
            return NN_ERROR_IO;
        }
        target[length] = 0;
        char *next =
            concatenate_path(*path, *target == '/' ? 0 : get_directory_length(*path), target);
        if (!next)
            return NN_ERROR_MEMORY;
        free(*path);
        *path = next;
    }
    errno = ELOOP;
    return NN_ERROR_IO;
}

static int is_same_inode(const struct stat *first, const struct stat *second)
{
    return first->st_dev == second->st_dev && first->st_ino == second->st_ino;
}

static int is_same_entry(const nni_resolved_path *first, const nni_resolved_path *second)
{
    struct stat first_info, second_info;
    if (stat(first->path, &first_info) == 0 && stat(second->path, &second_info) == 0)
        return is_same_inode(&first_info, &second_info);
    return strcmp(first->name, second->name) == 0 && stat(first->directory, &first_info) == 0 &&
           stat(second->directory, &second_info) == 0 && is_same_inode(&first_info, &second_info);
}

#elif defined(_WIN32)

static nn_status follow_symlinks(char **path)
{
    char *absolute = _fullpath(NULL, *path, 0);
    if (!absolute)
        return NN_ERROR_IO;
    free(*path);
    *path = absolute;
    return NN_OK;
}

static int is_same_entry(const nni_resolved_path *first, const nni_resolved_path *second)
{
    return _stricmp(first->path, second->path) == 0;
}

#else /* A C library without an operating system has no links. */

static nn_status follow_symlinks(char **path)
{
    (void)path;
    return NN_OK;
}

static int is_same_entry(const nni_resolved_path *first, const nni_resolved_path *second)
{
    return strcmp(first->path, second->path) == 0;
}

#endif

void nni_free_resolved_path(nni_resolved_path *resolved)
{
    const int saved_errno = errno;
    free(resolved->path);
    free(resolved->directory);
    errno = saved_errno;
}

nn_status nni_resolve_path(const char *path, nni_resolved_path *resolved)
{
    *resolved = (nni_resolved_path){concatenate_path("", 0, path), NULL, NULL};
    nn_status status = resolved->path ? follow_symlinks(&resolved->path) : NN_ERROR_MEMORY;
    if (status == NN_OK) {
        const size_t length = get_directory_length(resolved->path);
        resolved->name = resolved->path + length;
        resolved->directory = concatenate_path(resolved->path, length, length ? "" : "./");
        status = resolved->directory ? NN_OK : NN_ERROR_MEMORY;
    }
    if (status != NN_OK)
        nni_free_resolved_path(resolved);
    return status;
}

int32_t nn_file_is_same(const char *first_path, const char *second_path)
{
    struct stat info;
    nni_resolved_path first, second;
    if (!first_path || !second_path)
        return 0;
    if (stat(first_path, &info) == 0 && !NNI_IS_REGULAR_FILE(info.st_mode))
        return 0;
    if (nni_resolve_path(first_path, &first) != NN_OK)
        return 0;
    int is_same = 0;
    if (nni_resolve_path(second_path, &second) == NN_OK) {
        is_same = is_same_entry(&first, &second);
        nni_free_resolved_path(&second);
    }
    nni_free_resolved_path(&first);
    return is_same;
}

#endif
