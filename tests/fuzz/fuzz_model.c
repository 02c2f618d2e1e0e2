/* Any model image. The input is read as it is, and then as the contents of a sound envelope. */
#include "../../lib/model/envelope.h"
#include "exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void exercise_metadata(nn_net *net, size_t image_bytes)
{
    const uint32_t inputs = nn_net_inputs(net), ports = inputs + nn_net_outputs(net);
    const char *time_column = nn_net_get_time_column(net), *run_column = nn_net_get_run_column(net);
    require((!time_column || strlen(time_column) < image_bytes) &&
            (!run_column || strlen(run_column) < image_bytes));
    double *values = calloc(ports + 1, sizeof *values);
    require(values != NULL);
    for (uint32_t i = 0; i < ports; i++) {
        const char *unit = nn_net_get_port_unit(net, i);
        require(!unit || strlen(unit) < image_bytes);
        values[i] = nn_net_get_port_offset(net, i) + nn_net_get_sample_period(net);
    }
    (void)nn_net_forward_f64(net, values, values + inputs, 1);
    free(values);
    require(!nn_net_set_relative(net, (int32_t)(image_bytes / 4 % 2)));
}

static void view_and_exercise(const void *image, size_t image_bytes, uint32_t trainable)
{
    size_t bytes;
    nn_net *net;
    if (nn_net_view_size(image, image_bytes, trainable, &bytes) || bytes > 1 << 20)
        return;
    void *memory = malloc(bytes);
    if (!nn_net_view(&net, memory, bytes, image, image_bytes, trainable)) {
        for (uint32_t i = 0; i < nn_net_inputs(net) + nn_net_outputs(net); i++) {
            const char *name = nn_net_port_name(net, i), *category = nn_net_port_category(net, i);
            require((!name || strlen(name) < image_bytes) &&
                    (!category || strlen(category) < image_bytes));
        }
        exercise_metadata(net, image_bytes);
        exercise(net, image_bytes);
    }
    free(memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size_t bytes;
    nn_net *net;
    (void)nn_net_read_image_size(data, size, &bytes);
    size -= size % 4;
    if (size < NNI_ENVELOPE_BYTES)
        return 0;
    unsigned char *image = malloc(size);
    require(image != NULL);
    memcpy(image, data, size);
    nni_write_word(image, NNI_MAGIC);
    nni_write_word(image + 4, NNI_KIND_MODEL);
    nni_write_word(image + 8, data[8] % 2 ? NNI_BASE_VERSION : NNI_SECTIONS_VERSION);
    nni_write_word(image + 12, (uint32_t)size);
    nni_write_word(image + size - 4, nni_crc32(0, image, size - 4));
    if (!nn_net_read_image_size(image, size, &bytes)) {
        require(bytes < 2000 * size + 64 * (size_t)NN_MAX_STATE); /* a small file claims little */
        if (bytes < 1 << 20 && !nn_net_create_from_image(&net, image, size)) {
            exercise(net, data[size - 1]);
            nn_net_destroy(net);
        }
    }
    view_and_exercise(image, size, data[size - 2] % 3u);
    static unsigned char lean_memory[1 << 16];
    if (!nn_net_view_lean(&net, lean_memory, sizeof lean_memory, image, size, 0))
        exercise_metadata(net, size);
    free(image);
    return 0;
}
