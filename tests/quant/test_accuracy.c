/* The defaults of nn_quantize(): the error against targets, the input ranges and sentinels. */
#include "nets.h"
#include "support/testing.h"

enum { ROW_COUNT = 400, INPUT_COUNT = 2, MAX_OUTPUT_COUNT = 3 };

typedef struct calibration_rows {
    float x[ROW_COUNT * INPUT_COUNT], targets[ROW_COUNT * MAX_OUTPUT_COUNT];
} calibration_rows;

/* A net with two hidden layers, or none if `width` is 0, that was trained on inputs from 0 to
 * `training_max`; with 0 the training range is unknown. */
static nn_net *create_test_net(uint32_t width, uint32_t output_count, float training_max,
                               uint64_t seed)
{
    nn_layer layers[] = {{.units = INPUT_COUNT},
                         {.units = width, .activation = NN_TANH},
                         {.units = width, .activation = NN_TANH},
                         {.units = output_count}};
    if (!width)
        layers[1] = layers[3];
    nn_net *net = make_net(layers, width ? 4 : 2, NULL, 0, seed);
    const nn_port port = {training_max / 2, training_max / 4, 0, training_max, 0};
    for (uint32_t i = 0; training_max > 0 && i < INPUT_COUNT; i++)
        assert_ok(nn_net_set_port(net, i, &port));
    return net;
}

static void draw_inputs(calibration_rows *rows, float low, float high, uint64_t seed)
{
    nn_random random;
    nn_random_seed(&random, seed);
    for (size_t i = 0; i < COUNT(rows->x); i++)
        rows->x[i] = low + (high - low) * (1 + nn_random_uniform(&random)) / 2;
}

/* The targets are the net's outputs plus normal noise, so `noise` is the net's own RMSE. */
static void simulate_targets(calibration_rows *rows, nn_net *net, float noise)
{
    nn_random random;
    nn_random_seed(&random, 99);
    assert_ok(nn_net_forward(net, rows->x, rows->targets, ROW_COUNT));
    for (size_t i = 0; i < (size_t)ROW_COUNT * nn_net_outputs(net); i++)
        rows->targets[i] += noise * nn_random_normal(&random);
}

static calibration_rows simulate_rows(nn_net *net, float high, float noise, uint64_t seed)
{
    calibration_rows rows;
    draw_inputs(&rows, 0, high, seed);
    simulate_targets(&rows, net, noise);
    return rows;
}

/* Returns the largest ratio of the integer model's RMSE to the net's, over the outputs. */
static double measure_error_ratio(nn_net *net, nn_quant *quant, const calibration_rows *rows)
{
    static float y[2][ROW_COUNT * MAX_OUTPUT_COUNT];
    const size_t output_count = nn_net_outputs(net);
    double ratio = 0;
    assert_ok(nn_net_forward(net, rows->x, y[0], ROW_COUNT));
    assert_ok(nn_quant_predict(quant, rows->x, y[1], ROW_COUNT));
    for (size_t j = 0; j < output_count; j++) {
        double squares[2] = {0, 0};
        for (size_t i = j; i < ROW_COUNT * output_count; i += output_count)
            for (size_t k = 0; k < 2; k++)
                squares[k] += pow((double)y[k][i] - rows->targets[i], 2);
        ratio = fmax(ratio, sqrt(squares[1] / squares[0]));
    }
    return ratio;
}

/* Quantizes on `calibration`, and stores the error ratio on `test`. */
static nn_quantize_report quantize_and_test(nn_net *net, const calibration_rows *calibration,
                                            int has_targets, const calibration_rows *test,
                                            double *test_ratio)
{
    const nn_quantize_config config = {.size = sizeof config,
                                       .targets = has_targets ? calibration->targets : NULL};
    nn_quantize_report report = {.size = sizeof report};
    nn_quant *quant;
    assert_ok(nn_quantize(&quant, net, calibration->x, ROW_COUNT, &config, &report, NULL));
    *test_ratio = measure_error_ratio(net, quant, test);
    nn_quant_destroy(quant);
    return report;
}

TEST(test_quantize_with_targets_keeps_error_or_reports_the_miss)
{
    static const float noises[] = {1e-1f, 3e-3f, 5e-4f, 1e-6f};
    for (uint64_t seed = 0; seed < 6; seed++)
        for (size_t i = 0; i < COUNT(noises); i++) {
            nn_net *net = create_test_net(seed % 2 ? 32 : 6, 1 + (uint32_t)seed % 3, 1, seed);
            const calibration_rows rows = simulate_rows(net, 1, noises[i], seed);
            double ratio;
            const nn_quantize_report report = quantize_and_test(net, &rows, 1, &rows, &ratio);
            /* The smallest noise is within a few rounding errors of the float net. */
            assert_near(report.error_ratio, ratio, (noises[i] < 1e-5f ? 5e-2 : 1e-2) * ratio);
            assert_near(report.float_error, noises[i], 0.2 * noises[i]);
            assert_near(report.integer_error / report.float_error, report.error_ratio, 1e-3);
            assert_int_equal(report.met, i + 1 < COUNT(noises));
            assert_int_equal(report.met, ratio <= 1.1);
            assert_true(report.met || report.bits == 16);
            assert_true(i || seed % 2 == 0 || report.bits == 8);
            nn_net_destroy(net);
        }
}

TEST(test_quantize_with_sentinel_or_empty_targets_keeps_error)
{
    nn_net *net = create_test_net(32, 2, 1, 1);
    const calibration_rows clean = simulate_rows(net, 1, 5e-4f, 1);
    calibration_rows rows = clean;
    double ratio;
    for (size_t i = 0; i < (size_t)2 * ROW_COUNT; i += 7)
        rows.targets[i] = i % 3 ? not_a_number() : -9999;
    assert_true(quantize_and_test(net, &rows, 1, &clean, &ratio).met);
    assert_true(ratio <= 1.1);
    nn_net_destroy(net);
}

TEST(test_quantize_with_explicit_tolerance_ignores_error_ratio)
{
    nn_net *net = create_test_net(6, 1, 1, 1);
    const calibration_rows rows = simulate_rows(net, 1, 1e-5f, 1);
    const nn_quantize_config config = {
        .size = sizeof config, .tolerance = 5, .targets = rows.targets};
    nn_quantize_report report = {.size = sizeof report};
    nn_quant *quant;
    assert_ok(nn_quantize(&quant, net, rows.x, ROW_COUNT, &config, &report, NULL));
    assert_true(report.met && report.bits == 8 && report.error_ratio > 2);
    nn_quant_destroy(quant);
    nn_net_destroy(net);
}

TEST(test_quantize_without_targets_keeps_16_bits_in_small_net)
{
    nn_net *net = create_test_net(6, 1, 1, 1);
    const calibration_rows rows = simulate_rows(net, 1, 5e-4f, 1);
    double ratio;
    const nn_quantize_report report = quantize_and_test(net, &rows, 0, &rows, &ratio);
    assert_true(report.met && report.error_ratio == 0 && ratio <= 1.1);
    nn_net_destroy(net);
}

TEST(test_quantize_classifier_keeps_error_rate)
{
    static const nn_layer layers[] = {{.units = INPUT_COUNT},
                                      {.units = 200, .activation = NN_TANH},
                                      {.units = 3, .activation = NN_SOFTMAX}};
    for (uint64_t seed = 0; seed < 8; seed++) {
        nn_net *net = make_net(layers, 3, NULL, 0, seed);
        calibration_rows rows;
        double ratio;
        draw_inputs(&rows, -2, 2, seed);
        simulate_targets(&rows, net, 0);
        for (size_t row = 0; row < ROW_COUNT; row++) {
            float *targets = rows.targets + 3 * row;
            const uint32_t label = (nn_class_of(targets, 3) + (row < 4)) % 3;
            for (uint32_t j = 0; j < 3; j++)
                targets[j] = j == label ? 1.0f : 0.0f;
        }
        const nn_quantize_report report = quantize_and_test(net, &rows, 1, &rows, &ratio);
        assert_true(report.classifier && report.met);
        assert_near(report.float_error, 1, 1e-6);
        assert_near(report.integer_error, 1, 0.1);
        nn_net_destroy(net);
    }
}

TEST(test_quantize_with_stale_training_range_uses_calibration_range)
{
    static const float training_maxima[] = {0.01f, 1, 20, 1e3f, 1e5f};
    for (size_t i = 0; i < COUNT(training_maxima); i++)
        for (int has_targets = 0; has_targets < 2; has_targets++) {
            nn_net *net = create_test_net(0, 1, 20, 1);
            const calibration_rows rows = simulate_rows(net, 20, 1e-3f, 1);
            const nn_port port = {10, 5, 0, training_maxima[i], 0};
            double ratio;
            assert_ok(nn_net_set_port(net, 0, &port));
            const nn_quantize_report report =
                quantize_and_test(net, &rows, has_targets, &rows, &ratio);
            assert_true(report.met && !report.outside && ratio <= 1.1);
            nn_net_destroy(net);
        }
}

TEST(test_quantize_on_part_of_training_range_covers_the_rest_if_harmless)
{
    nn_net *net = create_test_net(0, 1, 1, 1);
    const calibration_rows test = simulate_rows(net, 1, 1e-2f, 1);
    calibration_rows rows;
    double ratio;
    draw_inputs(&rows, 0.3f, 0.7f, 2);
    simulate_targets(&rows, net, 1e-2f);
    for (int has_targets = 0; has_targets < 2; has_targets++) {
        quantize_and_test(net, &rows, has_targets, &test, &ratio);
        assert_true(ratio <= 1.1);
    }
    nn_net_destroy(net);
}

TEST(test_quantize_excludes_sentinels)
{
    static const float sentinels[] = {-9999, 999, 65535, -127, 850, 1e30f, 3e38f};
    static const size_t counts[] = {1, 4, 60};
    for (uint32_t i = 0; i < 2 * COUNT(sentinels) * COUNT(counts); i++) {
        const size_t count = counts[i / 2 % COUNT(counts)];
        nn_net *net = create_test_net(i % 5 ? 6 : 0, 1, i % 4 < 2 ? 1.0f : 0.0f, i);
        const calibration_rows clean = simulate_rows(net, 1, 1e-3f, i);
        calibration_rows rows = clean;
        double ratio;
        for (size_t k = 0; k < count; k++)
            rows.x[INPUT_COUNT * 6 * k + 1] = sentinels[i / 2 / COUNT(counts)];
        const nn_quantize_report report = quantize_and_test(net, &rows, i % 2 != 0, &clean, &ratio);
        assert_int_equal(report.outside, count);
        assert_true(report.met && ratio <= 1.1);
        nn_net_destroy(net);
    }
}

TEST(test_quantize_keeps_extreme_rows_that_are_real)
{
    static const struct {
        float value, training_max;
        int has_targets;
    } cases[] = {{999, 1, 1}, {-40, 1, 1}, {250, 0, 1}, {25, 1, 0}, {999, 1000, 0}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        nn_net *net = create_test_net(0, 1, cases[i].training_max, 1);
        calibration_rows rows;
        double ratio;
        draw_inputs(&rows, 0, 1, i);
        rows.x[0] = rows.x[100] = rows.x[200] = cases[i].value;
        simulate_targets(&rows, net, 0.5f);
        const nn_quantize_report report =
            quantize_and_test(net, &rows, cases[i].has_targets, &rows, &ratio);
        assert_true(!report.outside && ratio <= 1.1);
        nn_net_destroy(net);
    }
}

TEST(test_quantize_in_absolute_mode_subtracts_offsets)
{
    static const double offsets[] = {4096, 0, -2048};
    const nn_net_metadata metadata = {.size = sizeof metadata, .offsets = offsets};
    nn_net *source = create_test_net(6, 1, 1, 1), *net;
    calibration_rows rows = simulate_rows(source, 1, 1e-2f, 1);
    double ratio;
    assert_ok(nn_net_create_with_metadata(&net, source, &metadata));
    for (size_t row = 0; row < ROW_COUNT; row++) {
        rows.x[INPUT_COUNT * row] += (float)offsets[0];
        rows.targets[row] += (float)offsets[2];
    }
    const nn_quantize_report report = quantize_and_test(net, &rows, 1, &rows, &ratio);
    assert_true(report.met && ratio <= 1.1);
    assert_near(report.float_error, 1e-2, 2e-3);
    nn_net_destroy(net);
    nn_net_destroy(source);
}

TEST(test_quantize_checks_struct_sizes)
{
    nn_net *net = create_test_net(0, 1, 1, 1);
    const calibration_rows rows = simulate_rows(net, 1, 1e-2f, 1);
    const nn_quantize_config config = {.size = offsetof(nn_quantize_config, reserved),
                                       .targets = rows.targets};
    nn_quantize_report report = {.size = 0, .error_ratio = -1};
    nn_quant *quant = NULL;
    assert_int_equal(nn_quantize(&quant, net, rows.x, ROW_COUNT, NULL, &report, NULL),
                     NN_ERROR_ARGUMENT);
    assert_null(quant);
    report.size = offsetof(nn_quantize_report, error_ratio);
    assert_ok(nn_quantize(&quant, net, rows.x, ROW_COUNT, &config, &report, NULL));
    assert_true(report.met && report.error_ratio == -1);
    nn_quant_destroy(quant);
    nn_net_destroy(net);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_quantize_with_targets_keeps_error_or_reports_the_miss),
        cmocka_unit_test(test_quantize_with_sentinel_or_empty_targets_keeps_error),
        cmocka_unit_test(test_quantize_with_explicit_tolerance_ignores_error_ratio),
        cmocka_unit_test(test_quantize_without_targets_keeps_16_bits_in_small_net),
        cmocka_unit_test(test_quantize_classifier_keeps_error_rate),
        cmocka_unit_test(test_quantize_with_stale_training_range_uses_calibration_range),
        cmocka_unit_test(test_quantize_on_part_of_training_range_covers_the_rest_if_harmless),
        cmocka_unit_test(test_quantize_excludes_sentinels),
        cmocka_unit_test(test_quantize_keeps_extreme_rows_that_are_real),
        cmocka_unit_test(test_quantize_in_absolute_mode_subtracts_offsets),
        cmocka_unit_test(test_quantize_checks_struct_sizes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
