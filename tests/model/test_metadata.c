/* Metadata, relative mode and the float64 calls, on float and integer models. */
#include "support/metadata_models.h"

enum { ROW_COUNT = 100 };

typedef struct oscillator_rows {
    float relative[ROW_COUNT * OSCILLATOR_INPUTS], expected[ROW_COUNT];
    double absolute[ROW_COUNT * OSCILLATOR_INPUTS];
} oscillator_rows;

static oscillator_rows create_rows(uint64_t seed)
{
    oscillator_rows rows;
    nn_net *net = create_relative_oscillator(seed);
    draw_oscillator_inputs(rows.relative, rows.absolute, ROW_COUNT, seed);
    assert_ok(nn_net_forward(net, rows.relative, rows.expected, ROW_COUNT));
    nn_net_destroy(net);
    return rows;
}

static void assert_full_precision(nn_net *net, const oscillator_rows *rows)
{
    double absolute[ROW_COUNT];
    float relative[ROW_COUNT];
    assert_oscillator_metadata(net);
    for (int32_t mode = 0; mode < 2; mode++) {
        assert_ok(nn_net_set_relative(net, mode));
        assert_ok(nn_net_forward_f64(net, rows->absolute, absolute, ROW_COUNT));
        assert_int_equal(nn_net_is_relative(net), mode);
        for (size_t i = 0; i < ROW_COUNT; i++)
            assert_near(absolute[i] - oscillator_metadata.offsets[2], rows->expected[i], 1e-5);
    }
    assert_ok(nn_net_forward(net, rows->relative, relative, ROW_COUNT));
    for (size_t i = 0; i < ROW_COUNT; i++)
        assert_near(relative[i], rows->expected[i], 1e-5);
}

static void assert_same_image(const nn_net *net, const test_image *expected)
{
    const test_image actual = get_net_image(net);
    assert_int_equal(actual.bytes, expected->bytes);
    assert_memory_equal(actual.words, expected->words, actual.bytes);
}

TEST(test_create_with_metadata_survives_copies_and_images)
{
    static unsigned char memory[16384];
    for (uint64_t seed = 0; seed < 5; seed++) {
        const oscillator_rows rows = create_rows(seed);
        nn_net *net = create_oscillator(seed), *others[3], *view;
        const test_image image = get_net_image(net);
        assert_int_equal(get_image_word(&image, 8), 2);
        assert_false(nn_net_is_relative(net));
        assert_full_precision(net, &rows);
        assert_ok(nn_net_create_copy(&others[0], net, NULL, NULL));
        assert_ok(nn_net_create_shared(&others[1], net));
        assert_ok(nn_net_create_from_image(&others[2], image.words, image.bytes));
        for (size_t i = 0; i < COUNT(others); i++) {
            assert_int_equal(nn_net_is_relative(others[i]), i < 2);
            assert_full_precision(others[i], &rows);
            assert_same_image(others[i], &image);
            nn_net_destroy(others[i]);
        }
        for (int is_lean = 0; is_lean < 2 && is_little_endian(); is_lean++) {
            assert_ok((is_lean ? nn_net_view_lean : nn_net_view)(&view, memory, sizeof memory,
                                                                 image.words, image.bytes, 1));
            assert_full_precision(view, &rows);
            assert_same_image(view, &image);
        }
        nn_net_destroy(net);
    }
}

TEST(test_create_copy_with_new_names_keeps_metadata)
{
    static const char *const names[] = {"a", NULL, "a longer name than before"};
    const oscillator_rows rows = create_rows(1);
    nn_net *net = create_oscillator(1), *copy;
    assert_ok(nn_net_create_copy(&copy, net, names, NULL));
    assert_string_equal(nn_net_port_name(copy, 2), names[2]);
    assert_full_precision(copy, &rows);
    nn_net_destroy(copy);
    nn_net_destroy(net);
}

TEST(test_create_with_metadata_empty_gives_version_1)
{
    static const char *const units[OSCILLATOR_PORTS];
    static const double offsets[OSCILLATOR_PORTS];
    const nn_net_metadata empty = {.size = sizeof empty, .units = units, .offsets = offsets};
    nn_net *plain = create_relative_oscillator(1), *annotated = create_oscillator(1), *copy;
    const test_image image = get_net_image(plain);
    assert_int_equal(get_image_word(&image, 8), 1);
    assert_ok(nn_net_set_relative(annotated, 1));
    for (int i = 0; i < 4; i++) {
        assert_ok(
            nn_net_create_with_metadata(&copy, i & 1 ? plain : annotated, i & 2 ? &empty : NULL));
        assert_same_image(copy, &image);
        assert_ok(nn_net_set_relative(copy, 1));
        assert_false(nn_net_is_relative(copy));
        assert_near(nn_net_get_sample_period(copy), 0, 0);
        assert_null(nn_net_get_time_column(copy));
        nn_net_destroy(copy);
    }
    nn_net_destroy(plain);
    nn_net_destroy(annotated);
}

TEST(test_create_with_metadata_rejects_invalid_values)
{
    nn_net *source = create_relative_oscillator(1), *net = NULL;
    double offsets[OSCILLATOR_PORTS] = {0, 1e39, 0};
    nn_net_metadata metadata = {.size = sizeof metadata, .sample_period = -1};
    assert_int_equal(nn_net_create_with_metadata(&net, source, &metadata), NN_ERROR_ARGUMENT);
    metadata.sample_period = infinite();
    assert_int_equal(nn_net_create_with_metadata(&net, source, &metadata), NN_ERROR_NOT_FINITE);
    metadata.sample_period = 1;
    metadata.offsets = offsets;
    assert_int_equal(nn_net_create_with_metadata(&net, source, &metadata), NN_ERROR_OVERFLOW);
    offsets[1] = not_a_number();
    assert_int_equal(nn_net_create_with_metadata(&net, source, &metadata), NN_ERROR_NOT_FINITE);
    metadata.size = 0;
    assert_int_equal(nn_net_create_with_metadata(&net, source, &metadata), NN_ERROR_ARGUMENT);
    assert_null(net);
    nn_net_destroy(source);
}

TEST(test_set_relative_on_shared_net_scales_when_only_one_mode_does)
{
    static const uint32_t sizes[] = {1, 1};
    static const double offsets[] = {8, 0};
    const nn_net_metadata metadata = {.size = sizeof metadata, .offsets = offsets};
    const nn_port port = {-8, 1, -100, 100, 0};
    const float parameters[] = {1, 0}, x = 1;
    nn_net *source, *net, *shared;
    float y;
    assert_ok(nn_net_create_mlp(&source, sizes, 2, NN_TANH, NN_LINEAR, 1));
    assert_ok(nn_net_set_params(source, parameters, 2));
    assert_ok(nn_net_set_port(source, 0, &port));
    assert_ok(nn_net_create_with_metadata(&net, source, &metadata));
    assert_ok(nn_net_create_shared(&shared, net));
    assert_ok(nn_net_set_relative(shared, 1));
    assert_ok(nn_net_forward(shared, &x, &y, 1));
    assert_near(y, 9, 1e-5);
    assert_ok(nn_net_forward(net, &x, &y, 1));
    assert_near(y, 1, 1e-6);
    nn_net_destroy(shared);
    nn_net_destroy(net);
    nn_net_destroy(source);
}

TEST(test_set_port_updates_both_modes)
{
    nn_net *net = create_oscillator(1);
    nn_port port;
    assert_ok(nn_net_get_port(net, 0, &port));
    assert_near(port.center, 10000000, 0);
    port.max = 10000002;
    port.spread = 3;
    assert_ok(nn_net_set_port(net, 0, &port));
    assert_ok(nn_net_set_relative(net, 1));
    assert_ok(nn_net_get_port(net, 0, &port));
    assert_near(port.center, 0.001f, 0);
    assert_near(port.spread, 3, 0);
    assert_near(port.max, 1.875, 0);
    port.min = -7.125f;
    assert_ok(nn_net_set_port(net, 0, &port));
    assert_ok(nn_net_set_relative(net, 0));
    assert_ok(nn_net_get_port(net, 0, &port));
    assert_near(port.min, 9999993, 0);
    nn_net_destroy(net);
}

TEST(test_trainer_step_in_relative_mode_equals_training_without_offsets)
{
    const oscillator_rows rows = create_rows(2);
    nn_net *nets[] = {create_relative_oscillator(1), create_oscillator(1)};
    float parameters[2][33];
    for (size_t i = 0; i < COUNT(nets); i++) {
        nn_trainer *trainer;
        assert_ok(nn_net_set_relative(nets[i], 1));
        assert_ok(nn_trainer_create(&trainer, nets[i], nn_rule_adam(), NULL));
        for (size_t row = 0; row < ROW_COUNT; row++)
            assert_ok(nn_trainer_step(trainer, rows.relative + row * OSCILLATOR_INPUTS,
                                      rows.expected + row, 1, NULL));
        assert_ok(nn_net_get_params(nets[i], parameters[i], COUNT(parameters[i])));
        nn_trainer_destroy(trainer);
        nn_net_destroy(nets[i]);
    }
    assert_memory_equal(parameters[0], parameters[1], sizeof parameters[0]);
}

TEST(test_forward_f64_dynamic_net_takes_no_step_on_nan)
{
    static const nn_layer layers[] = {{.units = 1}, {.units = 1, .flags = NN_LAYER_NO_BIAS}};
    static const nn_link links[] = {{0, 1, 0, 0}, {1, 1, 1, 0}};
    static const double offsets[] = {1e9, 2e9};
    const nn_net_spec spec = {
        .size = sizeof spec, .layer_count = 2, .link_count = 2, .layers = layers, .links = links};
    const nn_net_metadata metadata = {.size = sizeof metadata, .offsets = offsets};
    const float parameters[] = {1, 0.5f};
    double x[] = {1e9 + 0.25, not_a_number()}, y[2];
    nn_net *source, *net;
    assert_ok(nn_net_create(&source, &spec));
    assert_ok(nn_net_set_params(source, parameters, 2));
    assert_ok(nn_net_create_with_metadata(&net, source, &metadata));
    assert_int_equal(nn_net_forward_f64(net, x, y, 2), NN_ERROR_NOT_FINITE);
    x[1] = 1e300;
    assert_int_equal(nn_net_forward_f64(net, x + 1, y, 1), NN_ERROR_OVERFLOW);
    x[1] = 1e9 + 0.5;
    assert_ok(nn_net_forward_f64(net, x, y, 2));
    assert_near(y[0], 2e9 + 0.25, 0);
    assert_near(y[1], 2e9 + 0.625, 0);
    nn_net_destroy(net);
    nn_net_destroy(source);
}

TEST(test_quantize_with_offsets_keeps_precision_and_metadata)
{
    const oscillator_rows rows = create_rows(3);
    const nn_quantize_config config = {.size = sizeof config, .bits = 16};
    nn_net *net = create_oscillator(3), *restored;
    nn_quant *quant, *loaded;
    double absolute[ROW_COUNT], restored_outputs[ROW_COUNT];
    float relative[ROW_COUNT];
    assert_ok(nn_net_set_relative(net, 1));
    assert_ok(nn_quantize(&quant, net, rows.relative, ROW_COUNT, &config, NULL, NULL));
    assert_true(nn_quant_is_relative(quant));
    const test_image image = get_quant_image(quant);
    assert_ok(nn_quant_create_from_image(&loaded, image.words, image.bytes));
    assert_false(nn_quant_is_relative(loaded));
    assert_near(nn_quant_get_port_offset(loaded, 2), oscillator_metadata.offsets[2], 0);
    assert_ok(nn_quant_create_net(&restored, loaded));
    assert_false(nn_net_is_relative(restored));
    assert_oscillator_metadata(restored);
    assert_ok(nn_quant_predict(quant, rows.relative, relative, ROW_COUNT));
    assert_ok(nn_quant_predict_f64(loaded, rows.absolute, absolute, ROW_COUNT));
    assert_ok(nn_net_forward_f64(restored, rows.absolute, restored_outputs, ROW_COUNT));
    for (size_t i = 0; i < ROW_COUNT; i++) {
        assert_near(relative[i], rows.expected[i], 1e-3);
        assert_near(absolute[i] - oscillator_metadata.offsets[2], rows.expected[i], 1e-3);
        assert_near(restored_outputs[i], absolute[i], 1e-3);
    }
    nn_net_destroy(restored);
    nn_quant_destroy(loaded);
    nn_quant_destroy(quant);
    nn_net_destroy(net);
}

TEST(test_data_find_offsets_selects_only_columns_that_need_one)
{
    enum { ROWS = 1000, COLUMNS = 10 };
    static double values[ROWS][COLUMNS];
    static const double expected[COLUMNS] = {1e7, 0, 0, 0, -1.7e9, 1e7, 5e8, 0, 0, 4e6};
    double offsets[COLUMNS];
    nn_random random;
    nn_random_seed(&random, 1);
    for (size_t i = 0; i < ROWS; i++) {
        const double noise = nn_random_normal(&random);
        const double row[COLUMNS] = {1e7 + 1e-3 * noise,
                                     20 + noise,
                                     1e7,
                                     i % 50 != 0, /* a flag that is nearly always 1 */
                                     -1.7e9 + (double)i,
                                     i % 10 ? 1e7 + 1e-3 * noise : -9999, /* sentinels */
                                     i > 990 ? 5e8 + noise : not_a_number(),
                                     not_a_number(),
                                     1e6 * noise,
                                     4e6 + 0.01 * (i % 100 == 7)}; /* rarely changes */
        memcpy(values[i], row, sizeof row);
    }
    assert_ok(nn_data_find_offsets(values[0], ROWS, COLUMNS, offsets));
    for (size_t i = 0; i < COLUMNS; i++)
        assert_near(offsets[i], expected[i], 1e-6 * fabs(expected[i]));
    assert_ok(nn_data_find_offsets(values[0], 0, COLUMNS, offsets));
    assert_near(offsets[0], 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_create_with_metadata_survives_copies_and_images),
        cmocka_unit_test(test_create_copy_with_new_names_keeps_metadata),
        cmocka_unit_test(test_create_with_metadata_empty_gives_version_1),
        cmocka_unit_test(test_create_with_metadata_rejects_invalid_values),
        cmocka_unit_test(test_set_relative_on_shared_net_scales_when_only_one_mode_does),
        cmocka_unit_test(test_set_port_updates_both_modes),
        cmocka_unit_test(test_trainer_step_in_relative_mode_equals_training_without_offsets),
        cmocka_unit_test(test_forward_f64_dynamic_net_takes_no_step_on_nan),
        cmocka_unit_test(test_quantize_with_offsets_keeps_precision_and_metadata),
        cmocka_unit_test(test_data_find_offsets_selects_only_columns_that_need_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
