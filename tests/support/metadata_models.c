#include "metadata_models.h"

#include "base/bytes.h"

static const char *const oscillator_units[] = {"Hz", NULL, "\xC2\xB5s"};
static const double oscillator_offsets[] = {10000000.125, 0, -123456789.0625};
const nn_net_metadata oscillator_metadata = {.size = sizeof(nn_net_metadata),
                                             .sample_period = 0.1,
                                             .units = oscillator_units,
                                             .offsets = oscillator_offsets,
                                             .time_column = "time",
                                             .run_column = "run"};
static const nn_port oscillator_ports[] = {
    {0.001f, 0.02f, -0.05f, 0.05f, 0.002f}, {25, 10, 0, 50, 24}, {-0.25f, 0.5f, -2, 2, 0}};

nn_net *create_relative_oscillator(uint64_t seed)
{
    static const char *const names[] = {"frequency", "temperature", "phase"};
    static const nn_layer layers[] = {
        {.units = OSCILLATOR_INPUTS}, {.units = 8, .activation = NN_TANH}, {.units = 1}};
    const nn_net_spec spec = {
        .size = sizeof spec, .layer_count = 3, .layers = layers, .names = names};
    nn_net *net;
    assert_ok(nn_net_create(&net, &spec));
    assert_ok(nn_net_randomize(net, seed, 0.7f));
    for (uint32_t i = 0; i < OSCILLATOR_PORTS; i++)
        assert_ok(nn_net_set_port(net, i, &oscillator_ports[i]));
    return net;
}

nn_net *create_oscillator(uint64_t seed)
{
    nn_net *source = create_relative_oscillator(seed), *net;
    assert_ok(nn_net_create_with_metadata(&net, source, &oscillator_metadata));
    nn_net_destroy(source);
    return net;
}

void draw_oscillator_inputs(float *relative, double *absolute, size_t rows, uint64_t seed)
{
    nn_random random;
    nn_random_seed(&random, seed);
    for (size_t i = 0; i < rows * OSCILLATOR_INPUTS; i++) {
        const nn_port *port = &oscillator_ports[i % OSCILLATOR_INPUTS];
        const float fraction = (1 + nn_random_uniform(&random)) / 2;
        relative[i] = port->min + (port->max - port->min) * fraction;
        absolute[i] = oscillator_offsets[i % OSCILLATOR_INPUTS] + relative[i];
    }
}

void assert_oscillator_metadata(const nn_net *net)
{
    assert_near(nn_net_get_sample_period(net), 0.1, 0);
    assert_string_equal(nn_net_get_time_column(net), "time");
    assert_string_equal(nn_net_get_run_column(net), "run");
    assert_string_equal(nn_net_get_port_unit(net, 0), oscillator_units[0]);
    assert_null(nn_net_get_port_unit(net, 1));
    assert_string_equal(nn_net_get_port_unit(net, 2), oscillator_units[2]);
    assert_null(nn_net_get_port_unit(net, OSCILLATOR_PORTS));
    for (uint32_t i = 0; i < OSCILLATOR_PORTS; i++)
        assert_near(nn_net_get_port_offset(net, i), oscillator_offsets[i], 0);
    assert_near(nn_net_get_port_offset(net, OSCILLATOR_PORTS), 0, 0);
}

test_image get_net_image(const nn_net *net)
{
    test_image image = {.bytes = nn_net_image_size(net)};
    assert_ok(nn_net_write_image(net, image.words, sizeof image.words));
    return image;
}

test_image get_quant_image(const nn_quant *quant)
{
    test_image image = {.bytes = 0};
    const void *data = nn_quant_image(quant, &image.bytes);
    assert_true(image.bytes <= sizeof image.words);
    memcpy(image.words, data, image.bytes);
    return image;
}

uint32_t get_image_word(const test_image *image, size_t position)
{
    return nni_read_word(&image->words[position / 4]);
}

void set_image_word(test_image *image, size_t position, uint32_t word)
{
    nni_write_word(&image->words[position / 4], word);
    nni_write_word(&image->words[image->bytes / 4 - 1],
                   nni_crc32(0, image->words, image->bytes - 4));
}

size_t find_image_section(const test_image *image, const char *tag)
{
    if (get_image_word(image, 8) == 1)
        return 0;
    const size_t trailer = image->bytes - 8;
    for (size_t position = trailer + 4 - get_image_word(image, trailer); position < trailer;
         position += 12 + get_image_word(image, position + 4))
        if (!memcmp(&image->words[position / 4], tag, 4))
            return position;
    return 0;
}

void prepend_image_section(test_image *image, const char *tag, uint32_t flags, const void *payload,
                           uint32_t payload_bytes)
{
    assert_true(image->bytes + 16 + payload_bytes <= sizeof image->words);
    if (get_image_word(image, 8) == 1) {
        image->bytes += 4;
        set_image_word(image, 8, 2);
        set_image_word(image, image->bytes - 8, 4);
    }
    const uint32_t list_bytes = get_image_word(image, image->bytes - 8);
    unsigned char *list = (unsigned char *)image->words + image->bytes - 4 - list_bytes;
    memmove(list + 12 + payload_bytes, list, list_bytes);
    memcpy(list, tag, 4);
    nni_write_word(list + 4, payload_bytes);
    nni_write_word(list + 8, flags);
    memcpy(list + 12, payload, payload_bytes);
    image->bytes += 12 + payload_bytes;
    set_image_word(image, image->bytes - 8, list_bytes + 12 + payload_bytes);
    set_image_word(image, 12, (uint32_t)image->bytes);
}
