/* Which extreme values nn_fit() keeps, and which it removes. */
#include "support/fitting.h"

enum { ROW_COUNT = 400, INPUT_COUNT = 3, SEED_COUNT = 4 };

static sample_table create_table(table_law law, uint64_t seed)
{
    return simulate_table(law, INPUT_COUNT, 1, ROW_COUNT, seed);
}

/* Screening does not depend on the net, so a linear one keeps these fits short. */
static nn_fit_report screen_table(const sample_table *table, nn_fit_config config)
{
    const uint32_t no_hidden_layer = 0;
    config.hidden = &no_hidden_layer;
    config.hidden_count = 1;
    nn_fit_report report = {0};
    nn_net_destroy(fit_table(table, &config, &report));
    return report;
}

/* Frees the table. */
static void assert_removed_rows(sample_table *table, uint32_t expected_count)
{
    const nn_fit_report report = screen_table(table, fit_defaults());
    assert_int_equal(report.outlier_rows + report.cleared_rows, expected_count);
    free_sample_table(table);
}

static int compare_first_inputs(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

static sample_table create_sorted_plane(uint64_t seed)
{
    sample_table table = create_table(law_plane, seed);
    nn_random random;
    nn_random_seed(&random, seed);
    qsort(table.x, table.rows, INPUT_COUNT * sizeof(float), compare_first_inputs);
    for (size_t i = 0; i < table.rows; i++)
        law_plane(table.x + INPUT_COUNT * i, nn_random_normal(&random), &table.y[i]);
    return table;
}

static const float extreme_values[SEED_COUNT] = {-40, 999, 65535, -9999};

TEST(test_fit_keeps_extreme_input_that_target_depends_on)
{
    static const size_t periods[] = {3, 20, 80};
    for (uint64_t seed = 0; seed < SEED_COUNT * COUNT(periods); seed++) {
        sample_table table = create_table(law_plane, seed);
        for (size_t i = 0; i < table.rows; i += periods[seed % COUNT(periods)]) {
            table.y[i] += 4 - 2 * table.x[INPUT_COUNT * i];
            table.x[INPUT_COUNT * i] = extreme_values[seed % SEED_COUNT];
        }
        assert_removed_rows(&table, 0);
    }
}

TEST(test_fit_keeps_extreme_input_with_targets_inside_their_range)
{
    sample_table table = create_table(law_plane, 1);
    for (size_t i = 0; i < table.rows; i += 5) {
        table.y[i] -= 2 * table.x[INPUT_COUNT * i];
        table.x[INPUT_COUNT * i] = 999;
    }
    assert_removed_rows(&table, 0);
}

TEST(test_fit_keeps_single_row_that_extrapolation_explains)
{
    sample_table table = create_table(law_plane, 2);
    table.x[0] += 30;
    table.y[0] += 60;
    assert_removed_rows(&table, 0);
}

TEST(test_fit_removes_sentinel_inputs)
{
    static const size_t periods[] = {4, 20, ROW_COUNT};
    for (uint64_t seed = 0; seed < SEED_COUNT * COUNT(periods); seed++) {
        sample_table table = create_table(law_wave, seed);
        const size_t period = periods[seed % COUNT(periods)];
        for (size_t i = 0; i < table.rows; i += period)
            table.x[INPUT_COUNT * i] = extreme_values[seed % SEED_COUNT];
        assert_removed_rows(&table, (uint32_t)(ROW_COUNT / period));
    }
}

TEST(test_fit_removes_sentinel_shared_by_input_and_target)
{
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        sample_table table = create_table(law_plane, seed);
        for (size_t i = 0; i < table.rows; i += 20)
            table.y[i] = table.x[INPUT_COUNT * i] = extreme_values[seed];
        assert_removed_rows(&table, 20);
    }
}

TEST(test_fit_clears_sentinel_in_weak_input_and_keeps_its_rows)
{
    sample_table table = create_table(law_plane, 3);
    uint8_t statuses[ROW_COUNT];
    for (size_t i = 0; i < table.rows; i++) {
        table.y[i] += 0.5f * sinf((float)(i * i));
        table.x[INPUT_COUNT * i + 2] = i % 4 ? table.x[INPUT_COUNT * i + 2] : -9999;
    }
    nn_fit_config config = fit_defaults();
    config.flags = NN_FIT_FILL_IN_PLACE;
    config.max_params = 4;
    nn_fit_report report = {.rows = statuses};
    nn_net *net = fit_table(&table, &config, &report);
    assert_true(report.cleared_rows == 100 && report.used_rows == ROW_COUNT);
    assert_true(statuses[0] == NN_FIT_ROW_CLEARED && statuses[1] == NN_FIT_ROW_USED);
    assert_near(table.x[2], -9999, 0);
    nn_port port = {0};
    assert_ok(nn_net_get_port(net, 2, &port));
    assert_true(port.min > -1);
    nn_net_destroy(net);
    free_sample_table(&table);
}

TEST(test_fit_removes_sentinel_targets_at_random_rows)
{
    static const float sentinels[] = {-9999, 999, 65535, -127, -1};
    for (uint64_t seed = 0; seed < 2 * COUNT(sentinels); seed++) {
        sample_table table = create_table(law_plane, seed);
        for (size_t i = 0; i < table.rows; i += seed % 2 ? 5 : 40)
            table.y[i] = sentinels[seed % COUNT(sentinels)];
        assert_removed_rows(&table, seed % 2 ? 80 : 10);
    }
}

TEST(test_fit_keeps_repeated_target_that_inputs_explain)
{
    for (uint64_t seed = 0; seed < 2 * (uint64_t)SEED_COUNT; seed++) {
        sample_table table = create_table(law_plane, seed);
        for (size_t i = 0; i < table.rows; i++) {
            const float *x = table.x + INPUT_COUNT * i;
            if (seed < SEED_COUNT ? x[2] > 0.9f : x[1] * x[1] + x[2] * x[2] > 1)
                table.y[i] = extreme_values[seed % SEED_COUNT];
        }
        assert_removed_rows(&table, 0);
    }
}

TEST(test_fit_tells_burst_of_sentinels_from_saturation_in_sorted_rows)
{
    for (uint32_t is_burst = 0; is_burst <= 1; is_burst++) {
        sample_table table = create_sorted_plane(5);
        for (size_t i = 0; i < 20; i++)
            table.y[(is_burst ? 150 : ROW_COUNT - 20) + i] = 999;
        assert_removed_rows(&table, 20 * is_burst);
    }
}

TEST(test_fit_tells_decimal_shifts_from_gain_change)
{
    for (uint32_t is_random = 0; is_random <= 1; is_random++) {
        sample_table table = create_table(law_plane, 6);
        for (size_t i = 0; i < 6; i++) {
            table.y[50 * i] *= 10;
            if (!is_random)
                table.x[50 * i * INPUT_COUNT + 2] = 1 + 0.01f * (float)i;
        }
        assert_removed_rows(&table, 6 * is_random);
    }
}

TEST(test_fit_removes_sentinel_targets_beside_real_extreme_inputs)
{
    for (uint64_t seed = 0; seed < SEED_COUNT; seed++) {
        sample_table table = create_table(law_plane, seed);
        for (size_t i = 0; i < table.rows; i += 3) {
            table.y[i] += 1 - 2 * table.x[INPUT_COUNT * i];
            table.x[INPUT_COUNT * i] = -40;
        }
        for (size_t i = 0; i < 4; i++)
            table.y[90 * i] = 999;
        assert_removed_rows(&table, 4);
    }
}

TEST(test_fit_keeps_peak_that_rare_binary_input_marks)
{
    sample_table table = create_table(law_plane, 15);
    for (size_t i = 0; i < table.rows; i++) {
        table.x[INPUT_COUNT * i + 2] = i % 100 ? 0.0f : 1.0f;
        table.y[i] += 200 * table.x[INPUT_COUNT * i + 2];
    }
    assert_removed_rows(&table, 0);
}

TEST(test_fit_keeps_repeated_value_of_irrelevant_input)
{
    sample_table table = create_table(law_plane, 16);
    for (size_t i = 0; i < table.rows; i += 10)
        table.x[INPUT_COUNT * i + 2] = 999;
    assert_removed_rows(&table, 0);
}

TEST(test_fit_removes_duplicated_sentinels)
{
    sample_table table = create_table(law_plane, 7);
    for (size_t i = 0; i < ROW_COUNT / 2; i += 20)
        table.y[i] = 999;
    memcpy(table.x + INPUT_COUNT * ROW_COUNT / 2, table.x,
           sizeof(float) * INPUT_COUNT * ROW_COUNT / 2);
    memcpy(table.y + ROW_COUNT / 2, table.y, sizeof(float) * ROW_COUNT / 2);
    assert_removed_rows(&table, 20);
}

TEST(test_fit_learns_rare_peak_among_irrelevant_inputs)
{
    sample_table table = simulate_table(law_plane, 8, 1, 600, 8);
    for (size_t i = 0; i < 6; i++) {
        table.x[100 * i * 8 + 5] = 1.08f + 0.004f * (float)i;
        table.y[100 * i] += 80;
    }
    nn_fit_report report = {0};
    nn_net *net = fit_table(&table, NULL, &report);
    assert_int_equal(report.outlier_rows, 0);
    assert_near(table_rmse(net, &table), 0.1, 0.1);
    nn_net_destroy(net);
    free_sample_table(&table);
}

TEST(test_fit_resolves_other_values_beside_far_real_input)
{
    sample_table tables[] = {create_table(law_wave, 9), create_table(law_wave, 10)};
    for (size_t t = 0; t < COUNT(tables); t++)
        for (size_t i = 0; i < ROW_COUNT; i += 10) {
            tables[t].y[i] += 2 - sinf(3 * tables[t].x[INPUT_COUNT * i]);
            tables[t].x[INPUT_COUNT * i] = 65535;
        }
    nn_net *net = fit_table(&tables[0], NULL, NULL);
    assert_near(table_rmse(net, &tables[1]), 0.01, 0.01);
    nn_port port = {0};
    assert_ok(nn_net_get_port(net, 0, &port));
    assert_near(port.max, 65535, 0);
    nn_net_destroy(net);
    free_sample_table(&tables[0]);
    free_sample_table(&tables[1]);
}

TEST(test_fit_screens_validation_rows_like_training_rows)
{
    sample_table tables[] = {create_table(law_plane, 11), create_table(law_plane, 12)};
    for (size_t t = 0; t < COUNT(tables); t++)
        for (size_t i = 0; i < ROW_COUNT; i += t ? ROW_COUNT : 4) {
            tables[t].y[i] += 2 * (-40 - tables[t].x[INPUT_COUNT * i]);
            tables[t].x[INPUT_COUNT * i] = -40;
        }
    tables[1].y[1] = tables[1].x[INPUT_COUNT * 2 + 1] = -9999;
    const nn_samples validation = {tables[1].x, tables[1].y, NULL, NULL, ROW_COUNT};
    nn_fit_config config = fit_defaults();
    config.validation = &validation;
    const nn_fit_report report = screen_table(&tables[0], config);
    assert_true(report.outlier_rows == 0 && report.validation_outliers == 2);
    assert_near(report.error, 0.1, 0.02);
    free_sample_table(&tables[0]);
    free_sample_table(&tables[1]);
}

static void compute_two_targets(const float *x, float noise, float *y)
{
    law_wave(x, noise, y);
    y[1] = x[0] * x[1];
}

TEST(test_fit_trains_other_targets_of_incomplete_rows)
{
    sample_table table = simulate_table(compute_two_targets, 2, 2, 200, 13);
    sample_table test = simulate_table(compute_two_targets, 2, 2, 200, 14);
    for (size_t i = 0; i < table.rows; i++) {
        table.y[2 * i + 1] = table.x[2 * i] < -0.4f ? table.y[2 * i + 1] : not_a_number();
        test.y[2 * i + 1] = not_a_number();
    }
    table.y[1] = -9999;
    nn_fit_report report = {0};
    nn_net *net = fit_table(&table, NULL, &report);
    assert_true(report.used_rows == 200 && report.cleared_rows == 1);
    assert_near(table_rmse(net, &test), 0.01, 0.01);
    assert_near(report.training_error, 0.01, 0.005);
    nn_net_destroy(net);

    nn_error error = {0};
    assert_int_equal(nn_fit(&net, test.x, 2, test.y, 2, test.rows, NULL, NULL, &error),
                     NN_ERROR_DATA);
    assert_string_equal(error.message, "target 2: it is empty in every row");
    free_sample_table(&table);
    free_sample_table(&test);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fit_keeps_extreme_input_that_target_depends_on),
        cmocka_unit_test(test_fit_keeps_extreme_input_with_targets_inside_their_range),
        cmocka_unit_test(test_fit_keeps_single_row_that_extrapolation_explains),
        cmocka_unit_test(test_fit_removes_sentinel_inputs),
        cmocka_unit_test(test_fit_removes_sentinel_shared_by_input_and_target),
        cmocka_unit_test(test_fit_clears_sentinel_in_weak_input_and_keeps_its_rows),
        cmocka_unit_test(test_fit_removes_sentinel_targets_at_random_rows),
        cmocka_unit_test(test_fit_keeps_repeated_target_that_inputs_explain),
        cmocka_unit_test(test_fit_tells_burst_of_sentinels_from_saturation_in_sorted_rows),
        cmocka_unit_test(test_fit_tells_decimal_shifts_from_gain_change),
        cmocka_unit_test(test_fit_removes_sentinel_targets_beside_real_extreme_inputs),
        cmocka_unit_test(test_fit_keeps_peak_that_rare_binary_input_marks),
        cmocka_unit_test(test_fit_keeps_repeated_value_of_irrelevant_input),
        cmocka_unit_test(test_fit_removes_duplicated_sentinels),
        cmocka_unit_test(test_fit_learns_rare_peak_among_irrelevant_inputs),
        cmocka_unit_test(test_fit_resolves_other_values_beside_far_real_input),
        cmocka_unit_test(test_fit_screens_validation_rows_like_training_rows),
        cmocka_unit_test(test_fit_trains_other_targets_of_incomplete_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
