/* What the files of lib/host share. Each of them is empty in a freestanding build. */
#ifndef NNI_HOST_H
#define NNI_HOST_H

#include "../../include/nncore/base.h"

#if __STDC_HOSTED__
/* newlib's <inttypes.h> defines PRIu64 only if <stdio.h> precedes it. */
#include <stdio.h>

#if defined(__GNUC__) && !defined(_WIN32)
#define NNI_PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define NNI_PRINTF(text, first)
#endif

/* Fills in `error`, unless it is NULL, and returns `status`. */
nn_status nni_fail(nn_error *error, nn_status status, uint32_t line, uint32_t column,
                   const char *format, ...) NNI_PRINTF(5, 6);

/* "path: what the status means", or what errno does for NN_ERROR_IO. NN_OK passes through. */
nn_status nni_fail_on_file(nn_error *error, nn_status status, const char *path);

/* As the `kind` of nni_read_image_file(): a float or an integer model. */
#define NNI_KIND_ANY_MODEL 0u

/* Reads a file that holds one image of this kind into memory that the caller frees. */
nn_status nni_read_image_file(const char *path, uint32_t kind, void **image, size_t *bytes);

#endif
#endif
