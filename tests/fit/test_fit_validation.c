/* Whether the error that nn_fit() reports is that of new data, and how it names its method. */
#include "support/fitting.h"

static void assert_validation_text(const nn_fit_report *report, const char *expected)
{
    char text[NN_FIT_VALIDATION_TEXT];
    assert_ok(nn_fit_format_validation(text, report));
    assert_string_equal(text, expected);
}

/* Independent AR(1) processes of unit variance in every column. */
static sample_table simulate_drifting_log(uint32_t inputs, size_t rows, uint64_t seed)
{
    sample_table table = simulate_table(law_noise, inputs, 1, rows, seed);
    nn_random random;
    nn_random_seed(&random, seed);
    table.y[0] = 0;
    for (size_t i = 1; i < rows; i++) {
        for (size_t j = 0; j < inputs; j++)
            table.x[i * inputs + j] =
                0.96f * table.x[(i - 1) * inputs + j] + 0.28f * nn_random_normal(&random);
        table.y[i] = 0.96f * table.y[i - 1] + 0.28f * nn_random_normal(&random);
    }
    return table;
}

TEST(test_fit_validates_autocorrelated_rows_in_blocks)
{
    for (uint64_t seed = 0; seed < 3; seed++) {
        sample_table table = simulate_drifting_log(5, 3000, seed);
        const sample_table continuation = {table.x + 2500, table.y + 500, 5, 1, 2500};
        table.rows = 500;
        nn_fit_report report = {0};
        nn_net *net = fit_table(&table, NULL, &report);
        assert_validation_text(&report, "blocked 4-fold cross-validation");
        assert_near(table_rmse(net, &continuation) / report.error, 1.1, 0.5);
        assert_int_equal(report.verdict, NN_FIT_AUTOCORRELATED);
        nn_net_destroy(net);
        free_sample_table(&table);
    }
}

TEST(test_fit_validates_autocorrelated_classes_in_blocks)
{
    sample_table table = simulate_drifting_log(8, 600, 4);
    for (size_t i = 0; i < table.rows; i++)
        table.y[i] = table.y[i] > 0 ? 1.0f : 0.0f;
    nn_fit_config config = fit_defaults();
    config.task = NN_FIT_CLASSIFY;
    nn_fit_report report = {0};
    nn_net_destroy(fit_table(&table, &config, &report));
    assert_int_equal(report.split, NN_FIT_SPLIT_BLOCKED);
    assert_true(report.error > 25);
    free_sample_table(&table);
}

TEST(test_fit_accepts_static_function_of_slow_inputs)
{
    sample_table table = simulate_drifting_log(2, 400, 5);
    nn_random random;
    nn_random_seed(&random, 1);
    for (size_t i = 0; i < table.rows; i++)
        table.y[i] = tanhf(table.x[2 * i]) + table.x[2 * i + 1] + 0.05f * nn_random_normal(&random);
    nn_fit_report report = {0};
    nn_net_destroy(fit_table(&table, NULL, &report));
    assert_int_equal(report.verdict, NN_FIT_SOUND);
    assert_near(report.training_error, 0.05, 0.01);
    assert_true(report.error < 0.12f);
    free_sample_table(&table);
}

TEST(test_fit_diagnoses_first_order_lag_as_autocorrelated)
{
    static const size_t hold_rows[] = {1, 15, 100};
    for (size_t h = 0; h < COUNT(hold_rows); h++) {
        sample_table table = simulate_table(law_noise, 1, 1, 400, h);
        float level = 0;
        for (size_t i = 0; i < table.rows; i++) {
            table.x[i] = table.x[i - i % hold_rows[h]];
            level += 0.2f * (table.x[i] - level);
            table.y[i] = level + 0.002f * table.y[i];
        }
        nn_fit_report report = {0};
        nn_net_destroy(fit_table(&table, NULL, &report));
        assert_int_equal(report.verdict, NN_FIT_AUTOCORRELATED);
        assert_true(report.residual_autocorrelation > 0.5f);
        free_sample_table(&table);
    }
}

TEST(test_fit_validates_sorted_sweep_on_random_folds)
{
    for (size_t steps = 100; steps <= 300; steps += 200) {
        sample_table table = simulate_table(law_noise, 2, 1, 300, steps);
        for (size_t i = 0; i < table.rows; i++) {
            const size_t setpoint = i / steps;
            table.x[2 * i] = 2 * (float)(i % steps) / (float)steps - 1;
            table.x[2 * i + 1] = (float)setpoint;
            law_wave(table.x + 2 * i, table.y[i] - 10, &table.y[i]);
        }
        nn_fit_report report = {0};
        nn_net_destroy(fit_table(&table, NULL, &report));
        assert_validation_text(&report, "4-fold cross-validation");
        assert_int_equal(report.verdict, NN_FIT_SOUND);
        assert_near(report.error, 0.01, 0.005);
        free_sample_table(&table);
    }
}

TEST(test_fit_validates_sweep_beside_drifting_input_on_random_folds)
{
    sample_table table = simulate_drifting_log(2, 300, 9);
    nn_random random;
    nn_random_seed(&random, 1);
    for (size_t i = 0; i < table.rows; i++) {
        table.x[2 * i] = (float)i / 300;
        table.y[i] = sinf(9 * table.x[2 * i]) + 0.01f * nn_random_normal(&random);
    }
    nn_fit_report report = {0};
    nn_net_destroy(fit_table(&table, NULL, &report));
    assert_true(report.split == NN_FIT_SPLIT_RANDOM && report.verdict == NN_FIT_SOUND);
    assert_near(report.error, 0.01, 0.005);
    free_sample_table(&table);
}

TEST(test_fit_stratifies_rows_sorted_by_class)
{
    sample_table table = simulate_table(law_noise, 3, 3, 150, 6);
    for (size_t i = 0; i < 3 * table.rows; i++) {
        table.y[i] = i % 3 == i / 150 ? 1.0f : 0.0f;
        table.x[i] += 2 * table.y[i];
    }
    nn_fit_config config = fit_defaults();
    config.task = NN_FIT_CLASSIFY;
    nn_fit_report report = {0};
    nn_net_destroy(fit_table(&table, &config, &report));
    assert_validation_text(&report, "stratified 4-fold cross-validation");
    assert_true(report.verdict == NN_FIT_SOUND && report.error < 3);
    free_sample_table(&table);
}

TEST(test_fit_keeps_duplicated_rows_in_one_fold)
{
    sample_table table = simulate_table(law_noise, 5, 1, 400, 7);
    for (size_t i = 80; i < table.rows; i++) {
        memcpy(table.x + 5 * i, table.x + 5 * (i % 80), 5 * sizeof(float));
        table.y[i] = table.y[i % 80];
    }
    nn_fit_report report = {0};
    nn_net_destroy(fit_table(&table, NULL, &report));
    assert_true(report.duplicate_rows == 320 && report.used_rows == 400);
    assert_int_equal(report.verdict, NN_FIT_NOISE);
    assert_true(report.error >= report.training_error);
    free_sample_table(&table);
}

TEST(test_fit_leaves_repeats_of_discrete_inputs_separate)
{
    sample_table table = simulate_table(law_noise, 3, 1, 400, 8);
    for (size_t i = 0; i < table.rows; i++) {
        float *x = table.x + 3 * i;
        for (size_t j = 0; j < 3; j++)
            x[j] = floorf(1.5f * (x[j] + 1));
        table.y[i] = fmodf(x[0] + x[1] + x[2], 2);
    }
    nn_fit_report report = {0};
    nn_net_destroy(fit_table(&table, NULL, &report));
    assert_true(report.duplicate_rows == 0 && report.error < 0.1f);
    free_sample_table(&table);
}

TEST(test_fit_format_validation_names_every_method)
{
    nn_fit_report report = {.size = sizeof report};
    assert_validation_text(&report, "the training set, without validation");
    report.basis = NN_FIT_ON_VALIDATION;
    assert_validation_text(&report, "the validation set");
    report.basis = NN_FIT_ON_HELD_OUT;
    report.split = NN_FIT_SPLIT_LAST_ROWS;
    assert_validation_text(&report, "a holdout set at the end of the data");
    report.split = NN_FIT_SPLIT_RANDOM;
    report.fold_count = 20;
    report.evaluated_folds = 1;
    assert_validation_text(&report, "1 fold of 20-fold cross-validation");
    char text[NN_FIT_VALIDATION_TEXT];
    assert_int_equal(nn_fit_format_validation(NULL, &report), NN_ERROR_ARGUMENT);
    report.split = NN_FIT_SPLIT_LAST_ROWS + 1;
    assert_int_equal(nn_fit_format_validation(text, &report), NN_ERROR_ARGUMENT);
}

TEST(test_fit_name_functions_end_after_last_value)
{
    assert_string_equal(nn_fit_task_name(NN_FIT_UNSUPERVISED), "unsupervised");
    assert_string_equal(nn_fit_method_name(NN_FIT_PRUNE), "prune");
    assert_string_equal(nn_fit_verdict_name(NN_FIT_AUTOCORRELATED), "autocorrelated");
    assert_string_equal(nn_fit_stop_name(NN_STOP_DIVERGED), "diverged");
    assert_string_equal(nn_fit_basis_name(NN_FIT_ON_HELD_OUT), "held_out");
    assert_null(nn_fit_task_name(NN_FIT_UNSUPERVISED + 1));
    assert_null(nn_fit_method_name(NN_FIT_PRUNE + 1));
    assert_null(nn_fit_verdict_name(NN_FIT_AUTOCORRELATED + 1));
    assert_null(nn_fit_stop_name(NN_STOP_DIVERGED + 1));
    assert_null(nn_fit_basis_name(NN_FIT_ON_HELD_OUT + 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fit_validates_autocorrelated_rows_in_blocks),
        cmocka_unit_test(test_fit_validates_autocorrelated_classes_in_blocks),
        cmocka_unit_test(test_fit_accepts_static_function_of_slow_inputs),
        cmocka_unit_test(test_fit_diagnoses_first_order_lag_as_autocorrelated),
        cmocka_unit_test(test_fit_validates_sorted_sweep_on_random_folds),
        cmocka_unit_test(test_fit_validates_sweep_beside_drifting_input_on_random_folds),
        cmocka_unit_test(test_fit_stratifies_rows_sorted_by_class),
        cmocka_unit_test(test_fit_keeps_duplicated_rows_in_one_fold),
        cmocka_unit_test(test_fit_leaves_repeats_of_discrete_inputs_separate),
        cmocka_unit_test(test_fit_format_validation_names_every_method),
        cmocka_unit_test(test_fit_name_functions_end_after_last_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
