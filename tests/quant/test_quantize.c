#include "nets.h"
#include "support/testing.h"

#include <float.h>

/* The greatest difference of any output, in percent of that output's range, on these rows. */
static double worst_percent(nn_net *net, nn_quant *quant, const float *x, size_t rows)
{
    const uint32_t outputs = nn_net_outputs(net);
    float *y = calloc(2 * rows * outputs, sizeof *y), *rounded = y + rows * outputs;
    double worst = 0;
    assert_ok(nn_net_forward(net, x, y, rows));
    assert_ok(nn_quant_predict(quant, x, rounded, rows));
    for (uint32_t j = 0; j < outputs; j++) {
        double low = y[j], high = y[j], error = 0;
        for (size_t i = j; i < rows * outputs; i += outputs) {
            low = fmin(low, y[i]);
            high = fmax(high, y[i]);
            error = fmax(error, fabs((double)rounded[i] - y[i]));
        }
        worst = fmax(worst, high > low ? 100 * error / (high - low) : 100 * error);
    }
    free(y);
    return worst;
}

static double worst_on_new_rows(nn_net *net, nn_quant *quant)
{
    float *x = make_rows(net, 500, 99);
    const double worst = worst_percent(net, quant, x, 500);
    free(x);
    return worst;
}

static nn_net *make_chain(nn_activation hidden, nn_activation output, uint64_t seed)
{
    const nn_layer layers[] = {{.units = 5},
                               {.units = 19, .activation = hidden, .steepness = 1.5f, .leak = 0.2f},
                               {.units = 3, .activation = output}};
    return make_net(layers, 3, NULL, 0, seed);
}

static int jumps(nn_activation kind)
{
    return kind >= NN_STEPWISE && kind <= NN_WINNER;
}

TEST(each_smooth_activation_keeps_the_tolerance_on_new_rows)
{
    for (nn_activation kind = 0; nn_activation_name(kind); kind++)
        for (int last = 0; last < 2 && !jumps(kind) && kind != NN_MEDIAN; last++) {
            nn_net *net = last ? make_chain(NN_TANH, kind, 1) : make_chain(kind, NN_LINEAR, 2);
            nn_quantize_report report = {.size = sizeof report};
            nn_quant *quant = make_quant(net, 0, &report);
            assert_true(report.met);
            if (!report.classifier)
                assert_true(worst_on_new_rows(net, quant) < 0.5);
            nn_quant_destroy(quant);
            quant = make_quant(net, 16, NULL);
            assert_true(worst_on_new_rows(net, quant) < 0.2);
            nn_quant_destroy(quant);
            nn_net_destroy(net);
        }
}

TEST(activations_with_jumps_differ_only_at_the_jump)
{
    for (nn_activation kind = 0; nn_activation_name(kind); kind++) {
        if (!jumps(kind))
            continue;
        nn_net *net = make_chain(NN_TANH, kind, 3);
        nn_quant *quant = make_quant(net, 16, NULL);
        float *x = make_rows(net, 400, 5), y[1200], rounded[1200];
        int wrong = 0;
        assert_ok(nn_net_forward(net, x, y, 400));
        assert_ok(nn_quant_predict(quant, x, rounded, 400));
        for (size_t i = 0; i < COUNT(y); i++)
            wrong += fabsf(y[i] - rounded[i]) > 1e-3f;
        assert_true(wrong <= 2);
        free(x);
        nn_quant_destroy(quant);
        nn_net_destroy(net);
    }
}

TEST(shortcuts_and_columns_of_every_size_are_kept)
{
    static const nn_layer layers[] = {{.units = 6},
                                      {.units = 13, .activation = NN_RELU},
                                      {.units = 9, .activation = NN_SIGMOID},
                                      {.units = 5, .flags = NN_LAYER_NO_BIAS}};
    static const nn_link links[] = {{0, 1, 0, 0}, {1, 2, 0, 0}, {0, 3, 0, 0},
                                    {2, 3, 0, 0}, {2, 3, 0, 0}, {3, 1, 0, NN_LINK_OBSERVER}};
    nn_net *net = make_net(layers, 4, links, 6, 1), *twin;
    scale_ports(net);
    nn_quant *quant = make_quant(net, 0, NULL);
    assert_true(worst_on_new_rows(net, quant) < 0.5);
    assert_ok(nn_quant_create_net(&twin, quant));
    assert_int_equal(nn_net_link_count(twin), 4);
    for (uint32_t i = 0; i < 11; i++) {
        nn_port before, after;
        assert_ok(nn_net_get_port(net, i, &before));
        assert_ok(nn_net_get_port(twin, i, &after));
        assert_memory_equal(&before.min, &after.min, 3 * sizeof(float));
    }
    nn_net_destroy(twin);
    nn_quant_destroy(quant);
    nn_net_destroy(net);
}

TEST(the_float_twin_follows_the_integer_model)
{
    for (nn_activation kind = 0; !jumps(kind); kind++) {
        nn_net *net = make_chain(kind, kind, 4), *twin;
        nn_quant *quant = make_quant(net, 8, NULL);
        float *x = make_rows(net, 300, 1);
        assert_ok(nn_quant_create_net(&twin, quant));
        assert_true(worst_percent(twin, quant, x, 300) < 0.5);
        free(x);
        nn_net_destroy(twin);
        nn_quant_destroy(quant);
        nn_net_destroy(net);
    }
}

TEST(the_report_is_what_a_user_measures)
{
    nn_net *net = make_chain(NN_TANH, NN_LINEAR, 5);
    nn_quantize_report report = {.size = sizeof report};
    nn_quant *quant = make_quant(net, 8, &report);
    float *x = make_rows(net, 300, 1);
    assert_near(report.worst, worst_percent(net, quant, x, 300), 1e-3);
    assert_true(report.rms > 0 && report.rms < report.worst && !report.classifier);
    assert_int_equal(report.bits, 8);
    free(x);
    nn_quant_destroy(quant);
    nn_net_destroy(net);
}

TEST(weights_widen_only_as_the_tolerance_needs)
{
    static const float tolerances[] = {5, 0.08f, 1e-5f};
    nn_net *net = make_chain(NN_TANH, NN_LINEAR, 6);
    float *x = make_rows(net, 300, 1);
    for (size_t i = 0; i < COUNT(tolerances); i++) {
        const nn_quantize_config config = {.size = sizeof config, .tolerance = tolerances[i]};
        nn_quantize_report report = {.size = sizeof report};
        nn_quant *quant;
        assert_ok(nn_quantize(&quant, net, x, 300, &config, &report, NULL));
        assert_int_equal(report.bits, i ? 16 : 8);
        assert_int_equal(report.met, i < 2);
        assert_int_equal(nn_quant_weight_bits(quant, 0) + nn_quant_weight_bits(quant, 3), 0);
        nn_quant_destroy(quant);
    }
    free(x);
    nn_net_destroy(net);
}

TEST(a_classifier_is_judged_by_the_rows_that_change_class)
{
    nn_net *net = make_chain(NN_RELU, NN_SOFTMAX, 7);
    nn_quantize_report report = {.size = sizeof report};
    nn_quant *quant = make_quant(net, 8, &report);
    float *x = make_rows(net, 300, 1), y[3], rounded[3];
    int changed = 0;
    for (size_t row = 0; row < 300; row++) {
        assert_ok(nn_net_forward(net, x + 5 * row, y, 1));
        assert_ok(nn_quant_predict(quant, x + 5 * row, rounded, 1));
        changed += nn_class_of(y, 3) != nn_class_of(rounded, 3);
        assert_near(rounded[0] + rounded[1] + rounded[2], 1, 1e-4);
    }
    assert_true(report.classifier);
    assert_near(report.error, changed / 3.0, 1e-4);
    free(x);
    nn_quant_destroy(quant);
    nn_net_destroy(net);
}

TEST(one_row_serves_for_the_whole_training_range)
{
    nn_net *net = make_chain(NN_RELU, NN_LINEAR, 8);
    const nn_quantize_config config = {.size = sizeof config, .bits = 16};
    scale_ports(net);
    float *x = make_rows(net, 1, 1);
    nn_quant *quant;
    assert_ok(nn_quantize(&quant, net, x, 1, &config, NULL, NULL));
    assert_true(worst_on_new_rows(net, quant) < 0.1);
    free(x);
    nn_quant_destroy(quant);
    nn_net_destroy(net);
}

TEST(a_marker_far_outside_the_range_is_left_out)
{
    nn_net *net = make_chain(NN_RELU, NN_LINEAR, 9);
    nn_quantize_report report = {.size = sizeof report};
    nn_quant *quant;
    scale_ports(net);
    float *x = make_rows(net, 300, 1);
    x[2] = -9999;
    assert_int_equal(nn_quantize(&quant, net, x, 1, NULL, NULL, NULL), NN_ERROR_DATA);
    assert_ok(nn_quantize(&quant, net, x, 300, NULL, &report, NULL));
    assert_int_equal(report.outside, 1);
    assert_true(worst_on_new_rows(net, quant) < 0.5);
    free(x);
    nn_quant_destroy(quant);
    nn_net_destroy(net);
}

/* Making a model checks its image, so success shows that its sums cannot overflow. */
TEST(weights_of_any_size_give_a_sound_model_or_an_error)
{
    static const float ranges[] = {1e-30f, 1e-6f, 30, 1e4f, 1e15f, 1e37f};
    for (nn_activation kind = 0; nn_activation_name(kind); kind++)
        for (size_t i = 0; i < COUNT(ranges) && kind != NN_MEDIAN; i++) {
            nn_net *net = make_chain(kind, NN_LINEAR, 1);
            float *x = make_rows(net, 20, 1);
            nn_quant *quant = NULL;
            assert_ok(nn_net_randomize(net, kind, ranges[i]));
            const nn_status status = nn_quantize(&quant, net, x, 20, NULL, NULL, NULL);
            assert_true(!status || (status == NN_ERROR_OVERFLOW && ranges[i] > 1e30f));
            free(x);
            nn_quant_destroy(quant);
            nn_net_destroy(net);
        }
}

TEST(what_has_no_integer_form_is_refused_by_name)
{
    nn_layer layers[] = {{.units = 1}, {.units = 1, .activation = NN_MEDIAN}};
    const nn_link delayed = {0, 1, 1, 0};
    const float x[] = {1};
    static const char *const causes[] = {"median", "dynamic", "leak"};
    for (int i = 0; i < 3; i++) {
        nn_net *net = make_net(layers, 2, i == 1 ? &delayed : NULL, 1, 1);
        nn_quant *quant;
        nn_error error;
        assert_int_equal(nn_quantize(&quant, net, x, 1, NULL, NULL, &error), NN_ERROR_UNSUPPORTED);
        assert_non_null(strstr(error.message, causes[i]));
        layers[1].activation = NN_LEAKY_RELU;
        layers[1].leak = 2;
        nn_net_destroy(net);
    }
}

TEST(bad_arguments_are_refused)
{
    nn_net *net = make_chain(NN_TANH, NN_LINEAR, 1);
    nn_quantize_config config = {.size = sizeof config, .bits = 4};
    float x[10] = {0};
    nn_quant *quant = NULL;
    nn_error error;
    assert_int_equal(nn_quantize(NULL, net, x, 1, NULL, NULL, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_quantize(&quant, net, x, 0, NULL, NULL, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_quantize(&quant, net, x, SIZE_MAX, NULL, NULL, NULL), NN_ERROR_LIMIT);
    assert_int_equal(nn_quantize(&quant, net, x, 1, &config, NULL, NULL), NN_ERROR_OPTION_RANGE);
    config.bits = 0;
    config.tolerance = -1;
    assert_int_equal(nn_quantize(&quant, net, x, 1, &config, NULL, NULL), NN_ERROR_OPTION_RANGE);
    x[7] = not_a_number();
    assert_int_equal(nn_quantize(&quant, net, x, 2, NULL, NULL, &error), NN_ERROR_NOT_FINITE);
    assert_non_null(strstr(error.message, "input 3 of row 2"));
    assert_null(quant);
    nn_net_destroy(net);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_smooth_activation_keeps_the_tolerance_on_new_rows),
        cmocka_unit_test(activations_with_jumps_differ_only_at_the_jump),
        cmocka_unit_test(shortcuts_and_columns_of_every_size_are_kept),
        cmocka_unit_test(the_float_twin_follows_the_integer_model),
        cmocka_unit_test(the_report_is_what_a_user_measures),
        cmocka_unit_test(weights_widen_only_as_the_tolerance_needs),
        cmocka_unit_test(a_classifier_is_judged_by_the_rows_that_change_class),
        cmocka_unit_test(one_row_serves_for_the_whole_training_range),
        cmocka_unit_test(a_marker_far_outside_the_range_is_left_out),
        cmocka_unit_test(weights_of_any_size_give_a_sound_model_or_an_error),
        cmocka_unit_test(what_has_no_integer_form_is_refused_by_name),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
