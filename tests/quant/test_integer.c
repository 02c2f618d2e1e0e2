/* Integer models against a reading of their images that follows docs/integer.md. */
#include "base/bytes.h"
#include "kernel/integer.h"
#include "nets.h"
#include "support/testing.h"

static int64_t signed_at(const unsigned char *at, uint32_t bytes)
{
    int64_t value = at[bytes - 1] < 128 ? at[bytes - 1] : at[bytes - 1] - 256;
    for (uint32_t i = bytes - 1; i--;)
        value = value * 256 + at[i];
    return value;
}

/* The outputs of an image with one linear layer, in 64 bits. */
static void run_by_the_book(const unsigned char *image, const int16_t *x, int16_t *y)
{
    const uint32_t inputs = nni_read_word(image + 24), units = nni_read_word(image + 48);
    const uint32_t bytes = nni_read_word(image + 64) / 8, senders = (inputs + 3) / 4 * 4;
    const unsigned char *group = image + 72;
    for (uint32_t j = 0, n; j < units; j += n) {
        n = units - j >= 8 ? 8 : 1;
        const unsigned char *weights = group + 4 * n, *shifts = weights + n * senders * bytes;
        for (uint32_t k = 0; k < n; k++) {
            int64_t sum = signed_at(group + 4 * k, 4);
            for (uint32_t i = 0; i < inputs; i++)
                sum += x[i] * signed_at(weights + ((i / 2 * n + k) * 2 + i % 2) * bytes, bytes);
            assert_true(sum >= INT32_MIN && sum <= INT32_MAX);
            y[j + k] = (int16_t)fmax(fmin(floor(ldexp((double)sum, -shifts[k])), 32767), -32768);
        }
        group = shifts + (n == 8 ? 8 : 4);
    }
}

static nn_quant *make_linear(uint32_t inputs, uint32_t units, uint32_t bits)
{
    const nn_layer layers[] = {{.units = inputs}, {.units = units}};
    nn_net *net = make_net(layers, 2, NULL, 0, inputs);
    nn_quant *quant = make_quant(net, bits, NULL);
    nn_net_destroy(net);
    return quant;
}

TEST(sums_are_exact_at_every_width_and_at_the_ends_of_the_range)
{
    nn_random random;
    nn_random_seed(&random, 1);
    for (uint32_t width = 1; width <= 67; width++) {
        const uint32_t inputs = width * 29 % 67 + 1;
        nn_quant *quant = make_linear(inputs, width, width % 3 ? 8 : 16);
        for (int row = 0; row < 8; row++) {
            int16_t x[67], y[67], expected[67];
            for (uint32_t i = 0; i < inputs; i++) {
                const int32_t value = (int32_t)nn_random_below(&random, 65536) - 32768;
                x[i] = (int16_t)(row % 2 ? value : value < 0 || !row ? INT16_MIN : INT16_MAX);
            }
            assert_ok(nn_quant_forward(quant, x, y, 1));
            run_by_the_book(nn_quant_image(quant, NULL), x, expected);
            assert_memory_equal(y, expected, width * sizeof *y);
        }
        nn_quant_destroy(quant);
    }
}

/* In units of 1 / 32768, for sums in the units that the manual lists. */
static double exact_function(nn_activation kind, double z)
{
    switch (kind) {
    case NN_TANH:
        return 32768 * tanh(z / 49152);
    case NN_SIGMOID:
        return 32768 / (1 + exp(-fmax(z / 24576, -100)));
    case NN_GAUSSIAN:
        return 32768 * exp2(-z * z / (16384.0 * 16384));
    case NN_ELLIOT_SYMMETRIC:
        return 32768 * z / (16384 + fabs(z));
    case NN_SINE:
        return 32768 * sin(z * M_PI / 32768);
    case NN_COSINE:
        return 32768 * cos(z * M_PI / 32768);
    case NN_LEAKY_RELU:
        return z > 0 ? fmin(z, 32767) : fmax(z, -32768) / 4;
    default:
        return fmax(fmin(z, 32767), 0);
    }
}

TEST(functions_are_within_four_steps_for_any_sum)
{
    static const uint8_t kinds[] = {NN_TANH,       NN_SIGMOID, NN_GAUSSIAN, NN_ELLIOT_SYMMETRIC,
                                    NN_LEAKY_RELU, NN_RELU,    NN_SINE,     NN_COSINE};
    int32_t z[4099] = {INT32_MIN, INT32_MAX, -262144, 262143, 262144};
    int16_t y[4099], chosen[4099];
    for (size_t i = 5; i < COUNT(z); i++)
        z[i] = ((int32_t)i - 2052) * 139;
    for (size_t k = 0; k < COUNT(kinds); k++) {
        nni_integer_layer layer = {.y = y, .units = COUNT(z), .kind = kinds[k], .leak = 8192};
        layer.activate = nni_find_integer_function(layer.kind);
        layer.activate(&layer, z);
        for (size_t i = 0; i < COUNT(z); i++)
            assert_near(y[i], exact_function(kinds[k], z[i]), 4);
        layer.y = chosen;
        nni_integer_bind(&layer, 1);
        layer.activate(&layer, z);
        assert_memory_equal(y, chosen, sizeof y);
    }
}

TEST(test_nni_find_integer_function_for_every_code)
{
    for (nn_activation kind = 0; kind < 300; kind++)
        assert_int_equal(nni_find_integer_function(kind) != NULL,
                         nn_activation_name(kind) && kind != NN_MEDIAN);
}

TEST(softmax_takes_sums_at_both_ends_of_32_bits)
{
    const int32_t z[] = {INT32_MIN, INT32_MAX, INT32_MAX - 4096, 0};
    int16_t y[4];
    nni_integer_layer layer = {.y = y, .units = 4, .kind = NN_SOFTMAX};
    nni_integer_bind(&layer, 1);
    layer.activate(&layer, z);
    assert_int_equal(y[0] + y[3], 0);
    assert_near(y[1], 32768 * 2.0 / 3, 1);
    layer.kind = NN_LOG_SOFTMAX;
    layer.activate(&layer, z);
    assert_true(y[0] == -INT16_MAX);
    assert_near(y[2], 512 * log2(1.0 / 3), 1);
}

TEST(floats_round_to_the_nearest_integer_and_saturate)
{
    nn_quant *quant = make_linear(7, 1, 16);
    static const float shares[] = {0, 0.25f, -0.7f, 1, -1, 1e30f, -1e30f};
    static const int16_t integers[] = {0, 8192, -22938, 32767, -32768, 32767, -32768};
    for (uint32_t turn = 0; turn < 7; turn++) {
        float x[7], y;
        int16_t q[7], expected;
        nn_port port;
        for (uint32_t i = 0; i < 7; i++) {
            assert_ok(nn_quant_get_port(quant, i, &port));
            x[i] = port.center + port.spread * shares[(i + turn) % 7];
            q[i] = integers[(i + turn) % 7];
        }
        assert_ok(nn_quant_predict(quant, x, &y, 1));
        assert_ok(nn_quant_forward(quant, q, &expected, 1));
        assert_ok(nn_quant_get_port(quant, 7, &port));
        assert_near((y - port.center) / port.spread * 32768, expected, 0.1);
        x[turn] = turn % 2 ? not_a_number() : infinite();
        assert_int_equal(nn_quant_predict(quant, x, &y, 1), NN_ERROR_NOT_FINITE);
    }
    nn_quant_destroy(quant);
}

static unsigned char *copy_image(const nn_quant *quant, size_t *bytes)
{
    const void *image = nn_quant_image(quant, bytes);
    return memcpy(malloc(*bytes), image, *bytes);
}

TEST(every_cut_and_every_flipped_bit_is_refused)
{
    nn_quant *quant = make_linear(3, 9, 8), *refused = NULL;
    size_t bytes, needed;
    unsigned char *image = copy_image(quant, &bytes);
    for (size_t i = 0; i < bytes; i++)
        assert_true(nn_quant_create_from_image(&refused, image, i) != NN_OK);
    for (size_t bit = 0; bit < 8 * bytes; bit++) {
        image[bit / 8] ^= (unsigned char)(1u << bit % 8);
        assert_true(nn_quant_view_size(image, bytes, &needed) != NN_OK);
        image[bit / 8] ^= (unsigned char)(1u << bit % 8);
    }
    assert_null(refused);
    assert_int_equal(nn_quant_view_size(image + 2, bytes - 2, &needed), NN_ERROR_ALIGNMENT);
    free(image);
    nn_quant_destroy(quant);
}

static nn_status open_with_word(const nn_quant *quant, size_t at, uint32_t word)
{
    size_t bytes;
    unsigned char *image = copy_image(quant, &bytes);
    nn_quant *opened = NULL;
    nni_write_word(image + at, word);
    nni_write_word(image + bytes - 4, nni_crc32(0, image, bytes - 4));
    const nn_status status = nn_quant_create_from_image(&opened, image, bytes);
    free(image);
    nn_quant_destroy(opened);
    return status;
}

TEST(a_repaired_checksum_hides_nothing)
{
    enum { BIAS = 72, WEIGHTS = 76, SHIFT = 84, CENTERS = 88, SPREADS = 108, MINS = 128 };
    nn_quant *quant = make_linear(4, 1, 16);
    const unsigned char *image = nn_quant_image(quant, NULL);
    uint32_t room = INT32_MAX;
    for (size_t i = 0; i < 4; i++)
        room -= 32768 * (uint32_t)llabs(signed_at(image + WEIGHTS + 2 * i, 2));
    assert_ok(open_with_word(quant, BIAS, room));
    assert_int_equal(open_with_word(quant, BIAS, room + 1), NN_ERROR_MALFORMED);
    assert_int_equal(open_with_word(quant, WEIGHTS, 0x80008000u), NN_ERROR_MALFORMED);
    assert_int_equal(open_with_word(quant, SHIFT, 32), NN_ERROR_MALFORMED);
    assert_int_equal(open_with_word(quant, CENTERS, 0x7FC00000u), NN_ERROR_MALFORMED);
    assert_int_equal(open_with_word(quant, SPREADS, 1), NN_ERROR_MALFORMED);
    assert_ok(open_with_word(quant, MINS, 0));
    for (size_t at = 16; at < BIAS; at += 4)
        for (uint32_t word = NN_COSINE + 1; word; word <<= 3)
            assert_true(open_with_word(quant, at, word) != NN_OK);
    nn_quant_destroy(quant);
}

TEST(the_stated_memory_serves_at_any_offset_and_less_is_refused)
{
    nn_net *net = make_every_activation(1);
    nn_quant *quant = make_quant(net, 8, NULL), *view;
    const int16_t x[14] = {1000, -2000, 3000, 0, 32767, -32768, 5, 77};
    int16_t y[22], expected[22];
    size_t image_bytes, bytes;
    const void *image = nn_quant_image(quant, &image_bytes);
    assert_ok(nn_quant_view_size(image, image_bytes, &bytes));
    assert_true(bytes <= NN_QUANT_BYTES(22, 219, 11));
    assert_ok(nn_quant_forward(quant, x, expected, 2));
    for (size_t offset = 0; offset < 64; offset++) {
        unsigned char *memory = memset(malloc(offset + bytes), 0xA5, offset + bytes);
        assert_int_equal(nn_quant_view(&view, memory + offset, bytes - 64, image, image_bytes),
                         NN_ERROR_MEMORY);
        assert_ok(nn_quant_view(&view, memory + offset, bytes, image, image_bytes));
        assert_ok(nn_quant_forward(view, x, y, 2));
        assert_memory_equal(y, expected, sizeof y);
        nn_quant_destroy(view);
        free(memory);
    }
    nn_quant_destroy(quant);
    nn_net_destroy(net);
    quant = make_linear(1, 1, 8); /* the most padding for its size */
    image = nn_quant_image(quant, &image_bytes);
    assert_ok(nn_quant_view_size(image, image_bytes, &bytes));
    assert_true(bytes <= NN_QUANT_BYTES(2, 2, 1));
    nn_quant_destroy(quant);
}

TEST(null_and_huge_arguments_are_refused)
{
    nn_quant *quant = make_linear(2, 1, 8), *made;
    int16_t q[2] = {0};
    float x[2] = {0};
    size_t bytes = 1;
    nn_port port;
    nn_net *net;
    assert_int_equal(nn_quant_forward(NULL, q, q, 1), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_quant_forward(quant, q, q, SIZE_MAX), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_quant_predict(quant, x, NULL, 1), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_quant_get_port(quant, 3, &port), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_quant_view(&made, q, sizeof q, NULL, 0), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_quant_create_from_image(&made, NULL, 99), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_quant_create_net(&net, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_quant_save(NULL, "unwritten", NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_model_load(&net, &made, NULL, NULL), NN_ERROR_ARGUMENT);
    assert_null(nn_quant_image(NULL, &bytes));
    assert_null(nn_quant_port_name(quant, 0));
    assert_null(nn_quant_port_category(NULL, 0));
    assert_int_equal(bytes + nn_quant_inputs(NULL) + nn_quant_outputs(NULL), 0);
    nn_quant_destroy(quant);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sums_are_exact_at_every_width_and_at_the_ends_of_the_range),
        cmocka_unit_test(functions_are_within_four_steps_for_any_sum),
        cmocka_unit_test(test_nni_find_integer_function_for_every_code),
        cmocka_unit_test(softmax_takes_sums_at_both_ends_of_32_bits),
        cmocka_unit_test(floats_round_to_the_nearest_integer_and_saturate),
        cmocka_unit_test(every_cut_and_every_flipped_bit_is_refused),
        cmocka_unit_test(a_repaired_checksum_hides_nothing),
        cmocka_unit_test(the_stated_memory_serves_at_any_offset_and_less_is_refused),
        cmocka_unit_test(null_and_huge_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
