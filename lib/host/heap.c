/* Nets and trainers on the heap. */
#include "host.h"

#if __STDC_HOSTED__
#include "../../include/nncore/model.h"
#include "../train/trainer.h"
#include "metadata.h"
#include <stdlib.h>

/* Passes on the status of the call that set *bytes, if that failed. */
static nn_status allocate_if_sized(nn_status status, const size_t *bytes, void **memory)
{
    *memory = status ? NULL : malloc(*bytes);
    return status ? status : *memory ? NN_OK : NN_ERROR_MEMORY;
}

static nn_status give_to_net(nn_status status, nn_net **net, void *memory)
{
    if (status)
        free(memory);
    else
        (*net)->heap = memory;
    return status;
}

nn_status nn_net_create(nn_net **net, const nn_net_spec *spec)
{
    size_t bytes;
    void *memory;
    const nn_status status = allocate_if_sized(nn_net_size(spec, &bytes), &bytes, &memory);
    return status ? status : give_to_net(nn_net_init(net, memory, bytes, spec), net, memory);
}

nn_status nn_net_create_mlp(nn_net **net, const uint32_t *sizes, size_t count, nn_activation hidden,
                            nn_activation output, uint64_t seed)
{
    if (!sizes)
        return NN_ERROR_ARGUMENT;
    if (count < 2 || hidden >= NNI_ACTIVATIONS)
        return NN_ERROR_STRUCTURE;
    if (count > NN_MAX_LAYERS)
        return NN_ERROR_LIMIT;
    nn_layer *layers = calloc(count, sizeof *layers);
    if (!layers)
        return NN_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        layers[i].units = sizes[i];
        layers[i].activation = i + 1 < count ? hidden : output;
    }
    const nn_net_spec spec = {
        .size = sizeof spec, .layer_count = (uint32_t)count, .seed = seed, .layers = layers};
    const nn_status status = nn_net_create(net, &spec);
    free(layers);
    return status;
}

static nn_status create_net_copy(nn_net **net, const nn_net *source,
                                 const nni_copy_overrides *overrides)
{
    size_t bytes;
    void *memory;
    nn_status status = source ? nni_net_measure_copy(source, overrides, &bytes) : NN_ERROR_ARGUMENT;
    if ((status = allocate_if_sized(status, &bytes, &memory)))
        return status;
    return give_to_net(nni_net_init_copy(net, memory, bytes, source, overrides), net, memory);
}

nn_status nn_net_create_copy(nn_net **net, const nn_net *source, const char *const *names,
                             const char *const *categories)
{
    const nni_copy_overrides overrides = {names, categories, NULL};
    return create_net_copy(net, source, &overrides);
}

nn_status nni_net_create_with_sections(nn_net **net, const nn_net *source,
                                       const nni_sections *sections)
{
    const nni_copy_overrides overrides = {NULL, NULL, sections};
    return create_net_copy(net, source, &overrides);
}

nn_status nn_net_create_shared(nn_net **net, const nn_net *source)
{
    size_t bytes;
    void *memory;
    const nn_status status = allocate_if_sized(nn_net_share_size(source, &bytes), &bytes, &memory);
    return status ? status : give_to_net(nn_net_share(net, memory, bytes, source), net, memory);
}

nn_status nn_net_create_from_image(nn_net **net, const void *image, size_t image_bytes)
{
    size_t bytes;
    void *memory;
    const nn_status status =
        allocate_if_sized(nn_net_read_image_size(image, image_bytes, &bytes), &bytes, &memory);
    if (status)
        return status;
    return give_to_net(nn_net_read_image(net, memory, bytes, image, image_bytes), net, memory);
}

void nn_net_destroy(nn_net *net)
{
    if (net)
        free(net->heap);
}

nn_status nn_trainer_create(nn_trainer **trainer, nn_net *net, const nn_rule *rule,
                            const nn_trainer_config *config)
{
    size_t bytes;
    void *memory;
    nn_status status =
        allocate_if_sized(nn_trainer_size(net, rule, config, &bytes), &bytes, &memory);
    if (status || (status = nn_trainer_init(trainer, memory, bytes, net, rule, config)))
        free(memory);
    else
        (*trainer)->heap = memory;
    return status;
}

void nn_trainer_destroy(nn_trainer *trainer)
{
    if (trainer)
        free(trainer->heap);
}

#endif
