/* The first byte picks a trainer. The rest is laid over a true checkpoint of it, whose checksum is
 * then repaired, and is also read as it is. What is accepted must write back as the same bytes,
 * and must be safe to train on. */
#include "../../lib/base/bytes.h"
#include <nncore/nncore.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static const float x[] = {0, 0, 0, 1, 1, 0, 1, 1}, target[] = {0, 1, 1, 0};

static void train(nn_trainer *trainer, const nn_rule *rule, uint32_t epochs)
{
    const nn_samples samples = {
        .x = x, .target = rule->needs & NN_NEEDS_NO_TARGET ? NULL : target, .rows = 4};
    const nn_run_config run = {.size = sizeof run, .epochs = epochs, .flags = NN_RUN_RESUME};
    (void)nn_trainer_run(trainer, &samples, &run, NULL);
    (void)nn_trainer_step_samples(trainer, &samples, NULL);
    (void)nn_trainer_run(trainer, &samples, &run, NULL);
}

/* Online steps give the checkpoint its section GATE. */
static void step_online(nn_trainer *trainer)
{
    const float row[] = {0.5f, -0.5f}, row_target = 0.25f;
    for (int step = 0; step < 4; step++)
        (void)nn_trainer_step(trainer, row, &row_target, 1, NULL);
}

static void try_patch(nn_trainer *trainer, const uint8_t *patch, size_t size)
{
    const size_t bytes = nn_trainer_checkpoint_size(trainer);
    unsigned char *image = malloc(bytes), *again = malloc(bytes);
    if (!image || !again || nn_trainer_write_checkpoint(trainer, image, bytes))
        abort();
    for (size_t i = 0; i + 6 <= size; i += 6) /* two bytes say which word, four what it becomes */
        memcpy(image + (patch[i] | (size_t)patch[i + 1] << 8) % (bytes / 4) * 4, patch + i + 2, 4);
    const uint32_t length = nni_read_word(image + 12);
    if (length >= 20 && length <= bytes)
        nni_write_word(image + length - 4, nni_crc32(0, image, length - 4));
    const int has_sections = nni_read_word(image + 8) > 1; /* unknown ones are not written back */
    if (nn_trainer_read_checkpoint(trainer, image, bytes) == NN_OK &&
        (nn_trainer_write_checkpoint(trainer, again, bytes) ||
         (!has_sections && memcmp(image, again, length) != 0)))
        abort();
    free(image);
    free(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const nn_rule *rule = size ? nn_rule_at(data[0] & 15) : NULL;
    if (!rule)
        return 0;
    const nn_layer layers[] = {{.units = 2}, {.units = 1, .activation = NN_TANH}};
    const nn_link links[] = {{0, 1, 0, data[0] & 16 ? NN_LINK_SPARSE : 0}, {1, 1, 2, 0}};
    const nn_net_spec spec = {.size = sizeof spec,
                              .layer_count = 2,
                              .link_count = data[0] & 32 ? 2 : 1,
                              .layers = layers,
                              .links = links};
    nn_net *net = NULL;
    nn_trainer *trainer = NULL;
    if (!nn_net_create(&net, &spec) && !nn_trainer_create(&trainer, net, rule, NULL)) {
        train(trainer, rule, 2);
        if (data[0] & 64)
            step_online(trainer);
        (void)nn_trainer_read_checkpoint(trainer, data + 1, size - 1);
        try_patch(trainer, data + 1, size - 1);
        if (data[0] & 64)
            step_online(trainer);
        train(trainer, rule, 4);
    }
    nn_trainer_destroy(trainer);
    nn_net_destroy(net);
    return 0;
}
