/* nn_fit_from(), and the arguments that it shares with nn_fit(). */
#include "support/fitting.h"

static nn_net *fit_source(const sample_table *table, nn_fit_config config)
{
    const uint32_t units = 6;
    config.hidden = &units;
    config.hidden_count = 1;
    return fit_table(table, &config, NULL);
}

static nn_net *fit_from_table(const nn_net *source, const sample_table *table,
                              const nn_fit_config *config, nn_fit_report *report)
{
    nn_net *net = NULL;
    *report = (nn_fit_report){.size = sizeof *report};
    assert_ok(nn_fit_from(&net, source, table->x, table->y, table->rows, config, report, NULL));
    assert_int_equal(nn_net_param_count(net), nn_net_param_count(source));
    return net;
}

static void scale_table(sample_table *table, float input_gain, float target_gain)
{
    for (size_t i = 0; i < table->rows * table->inputs; i++)
        table->x[i] *= input_gain;
    for (size_t i = 0; i < table->rows * table->outputs; i++)
        table->y[i] *= target_gain;
}

TEST(test_fit_from_relearns_after_gain_change_and_widens_ranges)
{
    static const float gains[][2] = {{1, 1.3f}, {20, 1}, {0.01f, 500}};
    static const char *const names[] = {"a", "b", "y"};
    const nn_activation sigmoid = NN_SIGMOID;
    for (size_t g = 0; g <= COUNT(gains); g++) {
        const float *gain = gains[g % COUNT(gains)];
        sample_table table = simulate_table(law_wave, 2, 1, 150, g);
        nn_fit_config config = fit_defaults();
        config.names = names;
        config.output_activation = g == COUNT(gains) ? &sigmoid : NULL;
        nn_net *source = fit_source(&table, config);
        scale_table(&table, gain[0], gain[1]);
        const double initial_error = table_rmse(source, &table);
        nn_fit_report report;
        nn_net *net = fit_from_table(source, &table, NULL, &report);
        assert_near(table_rmse(net, &table), 0, (config.output_activation ? 0.08 : 0.02) * gain[1]);
        assert_near(report.initial_error / initial_error, 1, 1e-4);
        assert_near(table_rmse(source, &table), initial_error, 0);
        assert_string_equal(nn_net_port_name(net, 2), "y");
        nn_port port = {0};
        assert_ok(nn_net_get_port(net, 0, &port));
        assert_near(port.max / fmaxf(gain[0], 1), 1, 0.1);
        nn_net_destroy(net);
        nn_net_destroy(source);
        free_sample_table(&table);
    }
}

TEST(test_fit_from_keeps_rare_class_and_removes_sentinel)
{
    sample_table table = simulate_table(law_noise, 2, 2, 300, 1);
    for (size_t i = 0; i < table.rows; i++) {
        table.y[2 * i] = i % 60 ? 0.0f : 1.0f;
        table.y[2 * i + 1] = 1 - table.y[2 * i];
        table.x[2 * i] += 90 * table.y[2 * i];
    }
    nn_fit_config config = fit_defaults();
    config.task = NN_FIT_CLASSIFY;
    nn_net *source = fit_source(&table, config);
    scale_table(&table, 0.2f, 1);
    const float hidden_value = table.x[3];
    table.x[3] = -9999;
    nn_fit_report report;
    nn_net *net = fit_from_table(source, &table, NULL, &report);
    table.x[3] = hidden_value;
    assert_int_equal(report.task, NN_FIT_CLASSIFY);
    assert_int_equal(report.outlier_rows + report.cleared_rows, 1);
    assert_near(table_error_percent(net, &table), 0, 0);
    nn_net_destroy(net);
    nn_net_destroy(source);
    free_sample_table(&table);
}

TEST(test_fit_from_adapts_to_few_rows_without_changing_frozen_layer)
{
    sample_table table = simulate_table(law_wave, 2, 1, 200, 2);
    nn_net *source = fit_source(&table, fit_defaults());
    assert_ok(nn_net_freeze(source, 1, 1));
    for (size_t i = 0; i < table.rows; i++)
        table.y[i] += 0.5f;
    sample_table few_rows = table;
    few_rows.rows = 12;
    nn_fit_report report;
    nn_net *net = fit_from_table(source, &few_rows, NULL, &report);
    assert_near(table_rmse(net, &table), 0, 0.06);
    float before[12], after[12];
    assert_ok(nn_net_get_weights(source, 0, before));
    assert_ok(nn_net_get_weights(net, 0, after));
    assert_memory_equal(before, after, sizeof before);
    nn_net_destroy(net);
    nn_net_destroy(source);
    free_sample_table(&table);
}

static void compute_wave_and_line(const float *x, float noise, float *y)
{
    law_wave(x, noise, y);
    y[1] = x[0];
}

TEST(test_fit_from_retains_output_without_targets)
{
    sample_table table = simulate_table(compute_wave_and_line, 2, 2, 150, 3);
    sample_table partial = simulate_table(compute_wave_and_line, 2, 2, 150, 3);
    nn_net *source = fit_source(&table, fit_defaults());
    for (size_t i = 0; i < table.rows; i++) {
        partial.y[2 * i] = table.y[2 * i] *= 2;
        partial.y[2 * i + 1] = not_a_number();
    }
    nn_fit_report report;
    nn_net *net = fit_from_table(source, &partial, NULL, &report);
    assert_near(table_rmse(net, &table), 0, 0.04);
    assert_near(report.training_error, table_rmse(net, &partial), 1e-5);
    nn_net_destroy(net);
    nn_net_destroy(source);
    free_sample_table(&table);
    free_sample_table(&partial);
}

TEST(test_fit_from_runs_given_rule_on_all_rows)
{
    sample_table table = simulate_table(law_wave, 2, 1, 100, 4);
    nn_net *source = fit_source(&table, fit_defaults());
    scale_table(&table, 1, 1.2f);
    const nn_setting rate = {"rate", 0.01f};
    nn_fit_config config = fit_defaults();
    config.settings = &rate;
    config.setting_count = 1;
    config.epochs = 40;
    nn_fit_report report;
    nn_net_destroy(fit_from_table(source, &table, &config, &report));
    assert_true(report.rule == nn_rule_adam() && report.epochs == 40);
    assert_true(report.basis == NN_FIT_ON_TRAINING && report.error < report.initial_error / 2);
    nn_net_destroy(source);
    free_sample_table(&table);
}

TEST(test_fit_and_fit_from_leave_net_unchanged_on_failure)
{
    sample_table table = simulate_table(law_wave, 2, 1, 20, 5);
    nn_net *source = fit_source(&table, fit_defaults()), *net = source, *dynamic = NULL;
    nn_fit_config config = fit_defaults();
    config.max_params = 1;
    assert_int_equal(nn_fit(&net, table.x, 2, table.y, 1, 20, &config, NULL, NULL),
                     NN_ERROR_OPTION_RANGE);
    assert_int_equal(nn_fit_from(&net, source, table.x, table.y, 20, &config, NULL, NULL),
                     NN_ERROR_OPTION);
    assert_int_equal(nn_fit_from(&net, NULL, table.x, table.y, 20, NULL, NULL, NULL),
                     NN_ERROR_ARGUMENT);
    assert_int_equal(nn_fit_from(&net, source, table.x, NULL, 20, NULL, NULL, NULL),
                     NN_ERROR_ARGUMENT);
    const nn_layer layers[] = {{.units = 2}, {.units = 1}};
    const nn_link link = {0, 1, 1, 0};
    const nn_net_spec spec = {
        .size = sizeof spec, .layer_count = 2, .link_count = 1, .layers = layers, .links = &link};
    assert_ok(nn_net_create(&dynamic, &spec));
    assert_int_equal(nn_fit_from(&net, dynamic, table.x, table.y, 20, NULL, NULL, NULL),
                     NN_ERROR_UNSUPPORTED);
    assert_ptr_equal(net, source);
    nn_net_destroy(dynamic);
    nn_net_destroy(source);
    free_sample_table(&table);
}

TEST(test_fit_selects_unsupervised_units_for_zero_outputs)
{
    static const char *const names[] = {"a", "b"};
    sample_table table = simulate_table(law_noise, 2, 1, 50, 6);
    for (uint32_t expected_units = 1; expected_units <= 2; expected_units++) {
        nn_fit_config config = fit_defaults();
        config.rule = expected_units == 1 ? nn_rule_oja() : nn_rule_competitive();
        config.names = names;
        nn_fit_port ports[2];
        nn_fit_report report = {.size = sizeof report, .ports = ports};
        nn_net *net = NULL;
        assert_ok(nn_fit(&net, table.x, 2, NULL, 0, table.rows, &config, &report, NULL));
        assert_int_equal(nn_net_outputs(net), expected_units);
        assert_string_equal(nn_net_port_name(net, 1), "b");
        assert_null(nn_net_port_name(net, 2));
        nn_net_destroy(net);
    }
    free_sample_table(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fit_from_relearns_after_gain_change_and_widens_ranges),
        cmocka_unit_test(test_fit_from_keeps_rare_class_and_removes_sentinel),
        cmocka_unit_test(test_fit_from_adapts_to_few_rows_without_changing_frozen_layer),
        cmocka_unit_test(test_fit_from_retains_output_without_targets),
        cmocka_unit_test(test_fit_from_runs_given_rule_on_all_rows),
        cmocka_unit_test(test_fit_and_fit_from_leave_net_unchanged_on_failure),
        cmocka_unit_test(test_fit_selects_unsupervised_units_for_zero_outputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
