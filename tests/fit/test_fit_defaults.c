/* What nn_fit() makes of simulated tables when it is told nothing. */
#include "support/fitting.h"

static float xor_x[] = {0, 0, 0, 1, 1, 0, 1, 1};

TEST(xor_is_solved_for_every_seed)
{
    float numbers[] = {0, 1, 1, 0}, classes[] = {1, 0, 0, 1, 0, 1, 1, 0};
    const sample_table as_numbers = {xor_x, numbers, 2, 1, 4};
    const sample_table as_classes = {xor_x, classes, 2, 2, 4};
    nn_fit_config config = fit_defaults();
    for (config.seed = 0; config.seed < 100; config.seed++) {
        nn_fit_report report = {0};
        config.task = NN_FIT_REGRESS;
        nn_net *net = fit_table(&as_numbers, &config, &report);
        assert_near(table_rmse(net, &as_numbers), 0, 0.02);
        assert_int_equal(report.verdict, NN_FIT_UNJUDGED);
        assert_int_equal(report.basis, NN_FIT_ON_TRAINING);
        assert_true(report.converged);
        nn_net_destroy(net);
        config.task = NN_FIT_CLASSIFY;
        net = fit_table(&as_classes, &config, NULL);
        assert_near(table_error_percent(net, &as_classes), 0, 0);
        nn_net_destroy(net);
    }
}

TEST(a_whole_truth_table_is_learnt_though_no_row_predicts_another)
{
    float x[32 * 5], y[32] = {0};
    for (int row = 0; row < 32; row++)
        for (int bit = 0; bit < 5; bit++) {
            x[row * 5 + bit] = (float)(row >> bit & 1);
            y[row] = y[row] == x[row * 5 + bit] ? 0.0f : 1.0f;
        }
    const sample_table parity = {x, y, 5, 1, 32};
    nn_net *net = fit_table(&parity, NULL, NULL);
    assert_near(table_rmse(net, &parity), 0, 0.05);
    nn_net_destroy(net);
}

TEST(x_squared_is_fitted_from_few_rows_or_many)
{
    static const size_t counts[] = {5, 9, 12, 21, 100};
    float x[100], y[100];
    for (size_t c = 0; c < COUNT(counts); c++) {
        for (size_t i = 0; i < counts[c]; i++) {
            x[i] = 20 * (float)i / (float)(counts[c] - 1) - 10;
            y[i] = x[i] * x[i];
        }
        const sample_table table = {x, y, 1, 1, counts[c]};
        nn_net *net = fit_table(&table, NULL, NULL);
        assert_near(table_rmse(net, &table), 0, 0.5);
        nn_net_destroy(net);
    }
}

TEST(a_smooth_function_is_fitted_down_to_its_noise_and_the_report_is_true)
{
    sample_table table = simulate_table(law_wave, 2, 1, 200, 1);
    sample_table fresh = simulate_table(law_wave, 2, 1, 500, 2);
    nn_fit_report report = {0};
    nn_net *net = fit_table(&table, NULL, &report);
    assert_near(table_rmse(net, &fresh), 0.01, 0.003);
    assert_near(report.error, 0.011, 0.004);
    assert_near(report.training_error, table_rmse(net, &table), 1e-5);
    assert_near(report.linear_error, 0.5, 0.08);
    assert_near(report.constant_error, 0.78, 0.08);
    assert_int_equal(report.verdict, NN_FIT_SOUND);
    assert_int_equal(report.basis, NN_FIT_ON_HELD_OUT);
    assert_int_equal(report.used_rows, 200);
    assert_true(report.rule == nn_rule_lm() && report.converged);
    nn_net_destroy(net);
    free_sample_table(&table);
    free_sample_table(&fresh);
}

static void law_two_of_many(const float *x, float noise, float *y)
{
    *y = expf(x[0]) * cosf(2 * x[1]) + 0.05f * noise;
}

/* With one decay for all inputs, the error is three times the noise. */
TEST(idle_inputs_do_little_harm)
{
    sample_table table = simulate_table(law_two_of_many, 14, 1, 250, 1);
    sample_table fresh = simulate_table(law_two_of_many, 14, 1, 1000, 2);
    nn_net *net = fit_table(&table, NULL, NULL);
    assert_near(table_rmse(net, &fresh), 0.05, 0.05);
    nn_net_destroy(net);
    free_sample_table(&table);
    free_sample_table(&fresh);
}

TEST(labelled_outputs_mean_classes)
{
    static const char *const names[] = {"x", "y", "side", "side"};
    static const char *const categories[] = {NULL, NULL, "in", "out"};
    sample_table table = simulate_table(law_disc, 2, 2, 200, 3);
    sample_table fresh = simulate_table(law_disc, 2, 2, 500, 4);
    nn_fit_config config = fit_defaults();
    config.names = names;
    config.categories = categories;
    nn_fit_report report = {0};
    nn_net *net = fit_table(&table, &config, &report);
    assert_int_equal(report.task, NN_FIT_CLASSIFY);
    assert_near(table_error_percent(net, &fresh), 0, 6);
    assert_true(report.error < 8 && report.linear_error > 30 && report.constant_error > 30);
    assert_string_equal(nn_net_port_name(net, 1), "y");
    assert_string_equal(nn_net_port_category(net, 3), "out");
    nn_net_destroy(net);
    free_sample_table(&table);
    free_sample_table(&fresh);
}

TEST(two_spirals_are_not_taken_for_noise)
{
    float x[2 * 160], y[160];
    for (size_t i = 0; i < 160; i++) {
        const float along = (float)(i >> 1) / 80, side = i % 2 ? 1.0f : -1.0f;
        x[2 * i] = side * (0.1f + along) * sinf(17 * along);
        x[2 * i + 1] = side * (0.1f + along) * cosf(17 * along);
        y[i] = (float)(i % 2);
    }
    const sample_table spirals = {x, y, 2, 1, 160};
    nn_fit_config config = fit_defaults();
    config.task = NN_FIT_CLASSIFY;
    nn_fit_report report = {0};
    nn_net *net = fit_table(&spirals, &config, &report);
    assert_near(table_error_percent(net, &spirals), 0, 5);
    assert_near(report.error, 0, 30);
    nn_net_destroy(net);
}

TEST(a_plane_gets_no_hidden_layer)
{
    sample_table table = simulate_table(law_plane, 2, 1, 200, 5);
    nn_fit_report report = {0};
    nn_net *net = fit_table(&table, NULL, &report);
    assert_int_equal(nn_net_param_count(net), 3);
    assert_near(report.error, 0.1, 0.02);
    assert_int_equal(report.verdict, NN_FIT_SOUND);
    nn_net_destroy(net);
    free_sample_table(&table);
}

static void law_coin(const float *x, float noise, float *y)
{
    (void)x;
    y[0] = noise > 0.3f ? 1.0f : 0.0f;
    y[1] = 1 - y[0];
}

TEST(pure_noise_gives_a_constant_and_says_so)
{
    for (uint32_t outputs = 1; outputs <= 2; outputs++) {
        sample_table table =
            simulate_table(outputs == 1 ? law_noise : law_coin, 5, outputs, 150, 6);
        nn_fit_config config = fit_defaults();
        config.task = outputs == 1 ? NN_FIT_REGRESS : NN_FIT_CLASSIFY;
        nn_fit_report report = {0};
        nn_net *net = fit_table(&table, &config, &report);
        assert_int_equal(report.verdict, NN_FIT_NOISE);
        double mean = 0;
        for (size_t i = 0; i < table.rows; i++)
            mean += table.y[i * outputs] / 150.0;
        float y[2 * 2];
        assert_ok(nn_net_forward(net, table.x, y, 2));
        assert_near(y[0], mean, 1e-4);
        assert_near(y[outputs], mean, 1e-4);
        nn_net_destroy(net);
        free_sample_table(&table);
    }
}

static void law_weak(const float *x, float noise, float *y)
{
    (void)noise;
    float sum = 0;
    for (size_t i = 0; i < 150; i++)
        sum += x[i];
    y[0] = sum > 0 ? 1 : 0;
    y[1] = 1 - y[0];
}

/* Guessing gets half wrong, and 60 rows seldom prove that anything does better. */
TEST(a_weak_signal_in_few_rows_of_many_inputs_is_not_thrown_away)
{
    nn_fit_config config = fit_defaults();
    config.task = NN_FIT_CLASSIFY;
    size_t wrong = 0;
    for (uint64_t seed = 0; seed < 4; seed++) {
        sample_table table = simulate_table(law_weak, 150, 2, 560, seed);
        table.rows = 60;
        nn_net *net = fit_table(&table, &config, NULL);
        for (size_t row = 60; row < 560; row++) {
            float y[2];
            assert_ok(nn_net_forward(net, table.x + 150 * row, y, 1));
            wrong += nn_class_of(y, 2) != nn_class_of(table.y + 2 * row, 2);
        }
        nn_net_destroy(net);
        free_sample_table(&table);
    }
    assert_in_range(wrong, 0, 4 * 500 * 43 / 100);
}

TEST(one_row_or_one_value_is_fitted)
{
    sample_table table = simulate_table(law_noise, 2, 1, 20, 7);
    for (size_t i = 0; i < table.rows; i++)
        table.y[i] = 42;
    for (table.rows = 1; table.rows <= 20; table.rows += 19) {
        nn_net *net = fit_table(&table, NULL, NULL);
        assert_near(table_rmse(net, &table), 0, 1e-4);
        nn_net_destroy(net);
    }
    free_sample_table(&table);
}

TEST(every_verdict_has_a_sentence)
{
    for (uint32_t verdict = 0; verdict <= NN_FIT_AUTOCORRELATED; verdict++)
        assert_non_null(nn_fit_verdict_text(verdict));
    assert_null(nn_fit_verdict_text(NN_FIT_AUTOCORRELATED + 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(xor_is_solved_for_every_seed),
        cmocka_unit_test(a_whole_truth_table_is_learnt_though_no_row_predicts_another),
        cmocka_unit_test(x_squared_is_fitted_from_few_rows_or_many),
        cmocka_unit_test(a_smooth_function_is_fitted_down_to_its_noise_and_the_report_is_true),
        cmocka_unit_test(idle_inputs_do_little_harm),
        cmocka_unit_test(labelled_outputs_mean_classes),
        cmocka_unit_test(two_spirals_are_not_taken_for_noise),
        cmocka_unit_test(a_plane_gets_no_hidden_layer),
        cmocka_unit_test(pure_noise_gives_a_constant_and_says_so),
        cmocka_unit_test(a_weak_signal_in_few_rows_of_many_inputs_is_not_thrown_away),
        cmocka_unit_test(one_row_or_one_value_is_fitted),
        cmocka_unit_test(every_verdict_has_a_sentence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
