/* Any contents, in a sound envelope, are refused or are an integer model that runs without
 * overflow. Few random contents add up to a model, so an input that starts with an odd byte is
 * instead a list of changes to a sound one. */
#include "../../lib/base/bytes.h"
#include "../../lib/model/envelope.h"
#include "../quant/nets.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const nn_quant *sound_model(uint32_t which)
{
    static const char *const names[] = {"a", "b", NULL, "y", "y"};
    static const nn_layer layers[] = {
        {.units = 3}, {.units = 9, .activation = NN_TANH}, {.units = 2, .activation = NN_SOFTMAX}};
    static const nn_link links[] = {{0, 1, 0, 0}, {1, 2, 0, 0}, {0, 2, 0, 0}};
    static const double offsets[] = {1e7, 0, -1e9, 0, 0};
    static const nn_net_metadata metadata = {sizeof metadata, 0, 0.5, names, offsets, "t", NULL};
    static nn_quant *models[4];
    if (!models[which]) {
        nn_net *plain = make_net(layers, 3, links, 3, 1), *net;
        if (nn_net_create_copy(&net, plain, names, names))
            abort();
        nn_net_destroy(plain);
        if (nn_net_create_with_metadata(&plain, net, which & 2 ? &metadata : NULL))
            abort();
        models[which] = make_quant(plain, which & 1 ? 16 : 8, NULL);
        nn_net_destroy(plain);
        nn_net_destroy(net);
    }
    return models[which];
}

static void run_model(nn_quant *quant, const uint8_t *data, size_t size)
{
    const uint32_t inputs = nn_quant_inputs(quant), ports = inputs + nn_quant_outputs(quant);
    int16_t *q = calloc(ports, sizeof *q);
    float *x = calloc(ports, sizeof *x);
    for (size_t row = 0; q && x && row < 3; row++) {
        for (uint32_t i = 0; i < inputs; i++)
            x[i] = q[i] = !row || data[(i + row) % size] % 2 ? INT16_MIN : INT16_MAX;
        const nn_status status = nn_quant_predict(quant, x, x + inputs, 1);
        if (nn_quant_forward(quant, q, q + inputs, 1) || (status && status != NN_ERROR_OVERFLOW))
            abort();
    }
    double *values = calloc(ports, sizeof *values);
    if (values)
        (void)nn_quant_predict_f64(quant, values, values + inputs, 1);
    free(values);
    free(q);
    free(x);
    nn_net *net;
    if (!nn_quant_create_net(&net, quant))
        nn_net_destroy(net);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    size_t bytes = NNI_ENVELOPE_BYTES + (size - 1) / 4 * 4, model_bytes;
    const void *model = nn_quant_image(sound_model(data[0] >> 1 & 3), &model_bytes);
    if (data[0] % 2)
        bytes = model_bytes;
    unsigned char *image = malloc(bytes);
    if (!image)
        return 0;
    const size_t contents = bytes - NNI_ENVELOPE_BYTES;
    memcpy(image, model, data[0] % 2 ? bytes : NNI_HEADER_BYTES);
    if (data[0] % 2)
        for (size_t i = 1; i + 3 <= size; i += 3)
            image[NNI_HEADER_BYTES + (data[i] + 256u * data[i + 1]) % contents] = data[i + 2];
    else
        memcpy(image + NNI_HEADER_BYTES, data + 1, contents);
    nni_write_word(image + 12, (uint32_t)bytes);
    nni_write_word(image + bytes - 4, nni_crc32(0, image, bytes - 4));
    nn_quant *quant;
    if (!nn_quant_create_from_image(&quant, image, bytes)) {
        run_model(quant, data, size);
        nn_quant_destroy(quant);
    }
    free(image);
    return 0;
}
