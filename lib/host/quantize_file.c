/* Integer models on the heap and in files. */
#include "host.h"

#if __STDC_HOSTED__
#include "../quant/quant.h"
#include <stdlib.h>

nn_status nn_quant_create_from_image(nn_quant **quant, const void *image, size_t image_bytes)
{
    uint32_t stated;
    size_t bytes;
    nn_status status =
        quant ? nni_read_header(image, image_bytes, NNI_KIND_INTEGER, &stated) : NN_ERROR_ARGUMENT;
    if (status || stated > image_bytes)
        return status ? status : NN_ERROR_TRUNCATED;
    unsigned char *block = malloc(stated); /* the image, and then the model's memory */
    if (!block)
        return NN_ERROR_MEMORY;
    memcpy(block, image, stated);
    status = nn_quant_view_size(block, stated, &bytes);
    unsigned char *grown = status ? NULL : realloc(block, stated + bytes);
    if (grown) {
        block = grown;
        status = nn_quant_view(quant, block + stated, bytes, block, stated);
    }
    if (status || !grown) {
        free(block);
        return status ? status : NN_ERROR_MEMORY;
    }
    (*quant)->heap = block;
    return NN_OK;
}

void nn_quant_destroy(nn_quant *quant)
{
    if (quant)
        free(quant->heap);
}

nn_status nn_quant_save(const nn_quant *quant, const char *path, nn_error *error)
{
    size_t bytes;
    const void *image = nn_quant_image(quant, &bytes);
    return nn_file_replace(path, image, bytes, error);
}

static nn_status create_model_from_image(nn_net **net, nn_quant **quant, const void *image,
                                         size_t image_bytes)
{
    nn_quant *integer_model = NULL;
    nn_status status = nni_get_image_kind(image) == NNI_KIND_INTEGER
                           ? nn_quant_create_from_image(&integer_model, image, image_bytes)
                           : nn_net_create_from_image(net, image, image_bytes);
    if (integer_model)
        status = nn_quant_create_net(net, integer_model);
    if (status)
        nn_quant_destroy(integer_model);
    else
        *quant = integer_model;
    return status;
}

/* The file is opened once, because a pipe cannot be read again. */
nn_status nn_model_load(nn_net **net, nn_quant **quant, const char *path, nn_error *error)
{
    void *image = NULL;
    size_t bytes = 0;
    nn_status status = net && quant ? nni_read_image_file(path, NNI_KIND_ANY_MODEL, &image, &bytes)
                                    : NN_ERROR_ARGUMENT;
    if (!status) {
        status = create_model_from_image(net, quant, image, bytes);
        free(image);
    }
    return nni_fail_on_file(error, status, path);
}

#endif
