/* Path resolution for output files. Source files that include this request POSIX first. */
#ifndef NNI_FILE_PATH_H
#define NNI_FILE_PATH_H

#include "host.h"

#if __STDC_HOSTED__
#include <sys/stat.h>

#if !defined(_WIN32) && (defined(__unix__) || defined(__APPLE__))
#define NNI_POSIX 1
#else
#define NNI_POSIX 0
#endif

/* MSVC defines neither S_ISREG nor S_ISDIR. */
#if defined(S_ISREG)
#define NNI_IS_REGULAR_FILE(mode) S_ISREG(mode)
#define NNI_IS_DIRECTORY(mode) S_ISDIR(mode)
#else
#define NNI_IS_REGULAR_FILE(mode) ((_S_IFMT & (mode)) == _S_IFREG)
#define NNI_IS_DIRECTORY(mode) ((_S_IFMT & (mode)) == _S_IFDIR)
#endif

/* The directory entry that a write to a path creates or replaces. */
typedef struct nni_resolved_path {
    char *path;       /* with symbolic links followed, dangling ones too */
    char *directory;  /* the directory of `path`, with its trailing separator */
    const char *name; /* the last component of `path` */
} nni_resolved_path;

/* Returns NN_ERROR_MEMORY, or NN_ERROR_IO with errno set. After NN_OK the caller calls
 * nni_free_resolved_path(), which preserves errno. */
nn_status nni_resolve_path(const char *path, nni_resolved_path *resolved);
void nni_free_resolved_path(nni_resolved_path *resolved);

/* Returns NN_FILE_MODEL or NN_FILE_CHECKPOINT if `data` starts with such an image's signature,
 * otherwise NN_FILE_ANY. */
uint32_t nni_get_image_file_kind(const void *data, size_t bytes);

#endif
#endif
