/* nn_predictor and nn_table_test(), against the recurrence that a hand-built net computes. */
#include "support/tables.h"
#include "support/text_buffer.h"

#include <stdio.h>

#define POLE 0.75

/* y[k] = pole * y[k - 1] + (1 - pole) * u[k], with a period of 1 s; static if `pole` is 0. */
static nn_net *create_lag_net(double pole, double offset)
{
    const nn_layer layers[] = {{.units = 1}, {.units = 1, .flags = NN_LAYER_NO_BIAS}};
    const nn_link links[] = {{0, 1, 0, 0}, {1, 1, 1, 0}};
    const char *const names[] = {"u", "y"}, *const units[] = {"mV", NULL};
    const nn_net_spec spec = {.size = sizeof spec,
                              .layer_count = 2,
                              .link_count = pole > 0 ? 2 : 1,
                              .layers = layers,
                              .links = links,
                              .names = names};
    const float weights[] = {(float)(1 - pole), (float)pole};
    const nn_port port = {.spread = 1, .min = -1, .max = 1};
    const double offsets[] = {offset, offset};
    const nn_net_metadata metadata = {
        .size = sizeof metadata, .sample_period = pole > 0, .units = units, .offsets = offsets};
    nn_net *plain, *net;
    assert_ok(nn_net_create(&plain, &spec));
    assert_ok(nn_net_set_params(plain, weights, spec.link_count));
    assert_ok(nn_net_set_port(plain, 0, &port));
    assert_ok(nn_net_set_port(plain, 1, &port));
    assert_ok(nn_net_create_with_metadata(&net, plain, &metadata));
    nn_net_destroy(plain);
    return net;
}

typedef struct predictions {
    nn_status status;
    nn_error error;
    size_t count;
    double *values;
} predictions;

static predictions predict_text(nn_net *net, const char *text, uint32_t flags, int is_streamed)
{
    nn_source source = text_source(text, NN_SOURCE_LAZY);
    source.model = net;
    const nn_predictor_config config = {.size = sizeof config, .flags = flags};
    predictions result = {.values = calloc(strlen(text), sizeof(double))};
    nn_table *table;
    nn_predictor *predictor;
    const nn_prediction *prediction;
    assert_ok((is_streamed ? nn_table_open : nn_table_read)(&table, &source, NULL));
    assert_ok(nn_predictor_create(&predictor, table, net, &config, NULL));
    while ((result.status = nn_predictor_next(predictor, &prediction, &result.error)) == NN_OK &&
           prediction->rows) {
        memcpy(result.values + result.count, prediction->predicted,
               prediction->rows * sizeof(double));
        result.count += prediction->rows;
    }
    nn_predictor_destroy(predictor);
    nn_table_destroy(table);
    return result;
}

/* An expected value of 99 stands for NaN. */
static void check_predictions(nn_net *net, const char *text, uint32_t flags, const double *expected,
                              size_t count)
{
    const predictions result = predict_text(net, text, flags, 1);
    assert_string_equal(result.status == NN_OK ? "" : result.error.message, "");
    assert_int_equal(result.count, count);
    for (size_t i = 0; i < count; i++)
        if (expected[i] == 99)
            assert_false(is_finite((float)result.values[i]));
        else
            assert_near(result.values[i], expected[i], 1e-5);
    free(result.values);
}

static void check_refusal(nn_net *net, const char *text, const char *cause)
{
    const predictions result = predict_text(net, text, 0, 1);
    assert_int_equal(result.status, NN_ERROR_DATA);
    assert_holds(result.error.message, cause);
    free(result.values);
}

TEST(test_predictor_static_keeps_float64_precision)
{
    nn_net *net = create_lag_net(0, 1e9);
    check_predictions(net, "u\n1000000000.25\n999999999.5\n", 0,
                      (const double[]){1000000000.25, 999999999.5}, 2);
    assert_false(nn_net_is_relative(net));
    nn_net_destroy(net);
}

TEST(test_predictor_static_gives_row_for_each_data_row)
{
    nn_net *net = create_lag_net(0, 0);
    check_predictions(net, "u,z\n0.5,1\n,\n0.25,3\n", 0, (const double[]){0.5, 0, 0.25}, 3);
    nn_net_destroy(net);
}

TEST(test_predictor_refuses_other_unit_and_empty_input)
{
    nn_net *net = create_lag_net(0, 0);
    check_refusal(net, "u,z\nV,C\n0.5,1\n0.25,3\n", "the unit is \"V\", and it was \"mV\"");
    check_predictions(net, "u,z\n[mV],C\n0.5,1\n0.25,3\n", 0, (const double[]){0.5, 0.25}, 2);
    text_buffer text = {0};
    append_text(&text, "z,u,w\n");
    for (int row = 1; row <= 4096; row++) {
        append_text(&text, "%d,,1\n", row % 7);
        if (row == 5 || row == 3000 || row == 4096)
            check_refusal(net, text.text, "(u): the input is empty in all");
    }
    free(text.text);
    nn_net_destroy(net);
}

TEST(test_predictor_dynamic_starts_each_record_at_equilibrium)
{
    nn_net *net = create_lag_net(POLE, 0);
    check_predictions(net, "time,u\n0,1\n1,0\n2,0\n100,0.5\n101,0.5\n", 0,
                      (const double[]){1, 0.75, 0.5625, 0.5, 0.5}, 5);
    check_predictions(net, "u,z\n1,7\n0,2\n,\n0.5,4\n", 0, (const double[]){1, 0.75, 99, 0.5}, 4);
    nn_net_destroy(net);
}

TEST(test_predictor_dynamic_keeps_state_on_request)
{
    nn_net *net = create_lag_net(POLE, 0);
    check_predictions(net, "u\n1\n1\n", NN_PREDICT_KEEP_STATE, (const double[]){1, 1}, 2);
    check_predictions(net, "u\n0\n0\n", NN_PREDICT_KEEP_STATE, (const double[]){0.75, 0.5625}, 2);
    nn_net_destroy(net);
}

TEST(test_predictor_dynamic_fills_short_gaps_only)
{
    nn_net *net = create_lag_net(POLE, 0);
    check_predictions(net, "time,u\n0,0.9\n1,\n2,\n3,0.9\n4,-9999\n5,0.9\n", 0,
                      (const double[]){0.9, 0.9, 0.9, 0.9, 0.9, 0.9}, 6);
    text_buffer text = {0};
    double expected[40];
    append_text(&text, "time,u\n");
    for (int row = 0; row < 40; row++) {
        expected[row] = row < 5 ? 1 : row < 35 ? 99 : -1;
        append_text(&text, "%d,%s\n", row, row < 5 ? "1" : row < 35 ? "" : "-1");
    }
    check_predictions(net, text.text, 0, expected, 40);
    free(text.text);
    nn_net_destroy(net);
}

/* The input is piecewise linear between samples, with a period that is no multiple of a chunk. */
static double get_input(double time)
{
    return fabs(fmod(time, 46) - 23) / 23;
}

TEST(test_predictor_dynamic_stream_equals_recurrence_at_any_period)
{
    enum { ROW_COUNT = 70000 };
    const double periods[] = {1, 0.25};
    nn_net *net = create_lag_net(POLE, 0);
    for (size_t k = 0; k < COUNT(periods); k++) {
        text_buffer text = {0};
        append_text(&text, "time_s,u\n");
        for (int row = 0; row < ROW_COUNT; row++)
            append_text(&text, "%.2f,%.6f\n", row * periods[k], get_input(row * periods[k]));
        const predictions stream = predict_text(net, text.text, 0, 1);
        const predictions whole = predict_text(net, text.text, 0, 0);
        assert_int_equal(stream.count, ROW_COUNT);
        assert_int_equal(whole.count, ROW_COUNT);
        assert_memory_equal(stream.values, whole.values, ROW_COUNT * sizeof(double));
        double before = 1, after = 1;
        for (int row = 0, sample = 0; row < ROW_COUNT - 4; row++) {
            if (row * periods[k] > sample) {
                before = after;
                after = POLE * before + (1 - POLE) * get_input(++sample);
            }
            assert_near(stream.values[row], after + (row * periods[k] - sample) * (after - before),
                        1e-5);
        }
        free(stream.values);
        free(whole.values);
        free(text.text);
    }
    nn_net_destroy(net);
}

TEST(test_table_test_scores_each_record_after_its_warmup)
{
    nn_net *net = create_lag_net(POLE, 0);
    text_buffer text = {0};
    append_text(&text, "trial,u,y\n");
    double y = 0;
    for (int row = 0; row < 120; row++) {
        y = POLE * (row % 40 ? y : -1) + (1 - POLE) * get_input(row);
        append_text(&text, "%d,%.7f,%.7f\n", row / 40, get_input(row), y + 0.5 * (row % 40 >= 20));
    }
    nn_table *table = table_of(text.text, 0);
    const nn_predictor_config config = {
        .size = sizeof config, .flags = NN_PREDICT_FIXED_WARMUP, .warmup = 20};
    nn_dynamic_errors errors = {.size = sizeof errors};
    nn_test_report report = {.size = sizeof report, .dynamic = &errors};
    assert_ok(nn_table_test(table, net, &config, &report, NULL));
    assert_int_equal(report.record_count, 3);
    assert_int_equal(report.rows, 60);
    assert_near(report.score.rmse, 0.5, 1e-5);
    assert_near(errors.one_step, sqrt((0.25 + 19 * 0.125 * 0.125) / 20), 1e-5);
    nn_table_destroy(table);
    free(text.text);
    nn_net_destroy(net);
}

TEST(test_encode_for_dynamic_net_refuses_broken_log)
{
    nn_net *net = create_lag_net(POLE, 0);
    nn_table *table = table_of("time,u\n0,1\n1,0\n2,0\n100,0.5\n101,0.5\n", 0);
    nn_dataset *data = NULL;
    nn_error error;
    assert_int_equal(nn_table_encode_for(table, net, NN_ENCODE_NO_TARGETS, &data, &error),
                     NN_ERROR_DATA);
    assert_holds(error.message, "line 5");
    nn_table_destroy(table);
    nn_net_destroy(net);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_predictor_static_keeps_float64_precision),
        cmocka_unit_test(test_predictor_static_gives_row_for_each_data_row),
        cmocka_unit_test(test_predictor_refuses_other_unit_and_empty_input),
        cmocka_unit_test(test_predictor_dynamic_starts_each_record_at_equilibrium),
        cmocka_unit_test(test_predictor_dynamic_keeps_state_on_request),
        cmocka_unit_test(test_predictor_dynamic_fills_short_gaps_only),
        cmocka_unit_test(test_predictor_dynamic_stream_equals_recurrence_at_any_period),
        cmocka_unit_test(test_table_test_scores_each_record_after_its_warmup),
        cmocka_unit_test(test_encode_for_dynamic_net_refuses_broken_log),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
