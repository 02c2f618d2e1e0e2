/* Model files. */
#include "host.h"

#if __STDC_HOSTED__
#include "../base/bytes.h"
#include "../model/envelope.h"
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t resolve_image_kind(uint32_t kind, const unsigned char *image, size_t bytes)
{
    if (kind != NNI_KIND_ANY_MODEL)
        return kind;
    return bytes >= NNI_HEADER_BYTES && nni_get_image_kind(image) == NNI_KIND_INTEGER
               ? NNI_KIND_INTEGER
               : NNI_KIND_MODEL;
}

/* The buffer grows with what really arrives, so a header cannot claim memory by itself. */
static nn_status read_whole_image(FILE *file, uint32_t kind, unsigned char **image, size_t *bytes)
{
    uint32_t claimed = NNI_HEADER_BYTES;
    for (size_t room = claimed; *bytes < claimed;
         room = nni_min(claimed, 4 * nni_min(room, 1u << 29) + 65536)) {
        unsigned char *grown = room > *bytes ? realloc(*image, room) : NULL;
        if (!grown)
            return NN_ERROR_MEMORY;
        *image = grown;
        *bytes += fread(grown + *bytes, 1, room - *bytes, file);
        kind = resolve_image_kind(kind, grown, *bytes);
        const nn_status status =
            ferror(file) ? NN_ERROR_IO : nni_read_header(grown, *bytes, kind, &claimed);
        if (status || *bytes < room)
            return status ? status : NN_ERROR_TRUNCATED;
    }
    return fgetc(file) == EOF ? NN_OK : NN_ERROR_CHECKSUM;
}

nn_status nni_read_image_file(const char *path, uint32_t kind, void **image, size_t *bytes)
{
    if (!path)
        return NN_ERROR_ARGUMENT;
    FILE *file = fopen(path, "rb");
    if (!file)
        return NN_ERROR_IO;
    unsigned char *contents = NULL;
    *bytes = 0;
    const nn_status status = read_whole_image(file, kind, &contents, bytes);
    const int cause = errno;
    (void)fclose(file);
    if (status)
        free(contents);
    else
        *image = contents;
    errno = cause;
    return status;
}

nn_status nn_net_load(nn_net **net, const char *path, nn_error *error)
{
    void *image = NULL;
    size_t bytes;
    nn_status status = nni_read_image_file(path, NNI_KIND_MODEL, &image, &bytes);
    if (!status) {
        status = nn_net_create_from_image(net, image, bytes);
        free(image);
    }
    return nni_fail_on_file(error, status, path);
}

nn_status nn_net_save(const nn_net *net, const char *path, nn_error *error)
{
    const size_t bytes = nn_net_image_size(net);
    void *image = net ? malloc(bytes) : NULL;
    if (!image)
        return nni_fail_on_file(error, net ? NN_ERROR_MEMORY : NN_ERROR_ARGUMENT, path);
    nn_net_write_image(net, image, bytes);
    const nn_status status = nn_file_replace(path, image, bytes, error);
    free(image);
    return status;
}

#endif
