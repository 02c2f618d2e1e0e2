#include "support/plants.h"
#include "support/testing.h"

typedef struct outcome {
    nn_net *net;
    nn_dynamic_report report;
} outcome;

static outcome fit(const nn_record *records, size_t count, uint32_t inputs, uint32_t outputs,
                   nn_dynamic_config config)
{
    outcome result = {.report.size = sizeof result.report};
    config.size = sizeof config;
    assert_ok(nn_fit_dynamic(&result.net, records, count, inputs, outputs, &config, &result.report,
                             NULL));
    return result;
}

static outcome fit_plant(const char *name, size_t rows, nn_dynamic_config config)
{
    const simulated_plant *plant = plant_named(name);
    nn_record record = simulate_plant(plant, rows, 1);
    const outcome result = fit(&record, 1, plant->inputs, plant->outputs, config);
    free_record(&record);
    return result;
}

/* The errors on a new record, as shares of a constant guess's. It frees the net. */
static nn_dynamic_errors judge(nn_net *net, const char *name, size_t rows)
{
    nn_record record = simulate_plant(plant_named(name), rows, 99);
    nn_dynamic_errors errors = {.size = sizeof errors};
    assert_ok(nn_net_test_dynamic(net, &record, nn_net_warmup(net), &errors));
    errors.free_run /= errors.constant;
    errors.one_step /= errors.constant;
    free_record(&record);
    nn_net_destroy(net);
    return errors;
}

static const nn_dynamic_config defaults = {0}, linear = {.flags = NN_DYNAMIC_LINEAR};

/* On this plant a linear model is far better one step ahead than in a free run. */
TEST(models_are_chosen_and_reported_by_free_run_error)
{
    nn_record record = simulate_plant(plant_named("resonator"), 500, 1);
    const outcome ours = fit(&record, 1, 1, 1, defaults), plain = fit(&record, 1, 1, 1, linear);
    nn_dynamic_errors errors = {.size = sizeof errors};
    assert_ok(nn_net_test_dynamic(ours.net, &record, nn_net_warmup(ours.net), &errors));
    assert_near(ours.report.error, errors.free_run, 0);
    assert_near(ours.report.constant_error, errors.constant, 0);
    assert_near(ours.report.linear_error, plain.report.error, 0);
    assert_true(ours.report.members > 0 && plain.report.members == 0);

    errors = judge(plain.net, "resonator", 500);
    assert_true(errors.free_run > 2 * errors.one_step);
    assert_true(judge(ours.net, "resonator", 500).free_run < 0.2f * errors.free_run);
    free_record(&record);
}

/* Noise on the output biases least squares, which is the best fit one step ahead. */
TEST(the_linear_model_is_trained_on_free_runs_too)
{
    nn_record train = simulate_plant(plant_named("noisy_linear"), 600, 1);
    nn_record test = simulate_plant(plant_named("noisy_linear"), 600, 2);
    nn_dynamic_errors errors = {.size = sizeof errors};
    nn_net *net = fit(&train, 1, 1, 1, linear).net;
    assert_ok(nn_net_test_dynamic(net, &test, 10, &errors));
    assert_true(errors.free_run < 0.95 * arx_error(&train, &test, 1, 1, 10));
    nn_net_destroy(net);
    free_record(&train);
    free_record(&test);
}

TEST(a_linear_plant_keeps_the_linear_model)
{
    const outcome result = fit_plant("short_linear", 100, defaults);
    assert_int_equal(result.report.members, 0);
    assert_int_equal(result.report.hidden, 0);
    assert_near(result.report.error, result.report.linear_error, 0);
    assert_true(judge(result.net, "short_linear", 300).free_run < 0.3f);
}

TEST(dead_time_is_found)
{
    const outcome result = fit_plant("dead_time", 500, linear);
    assert_true(result.report.dead_time >= 26 && result.report.dead_time <= 33);
    assert_true(judge(result.net, "dead_time", 500).free_run < 0.3f);
}

TEST(several_records_of_several_outputs_give_one_small_net)
{
    const nn_dynamic_config config = {.order = 1, .input_lags = 2, .hidden = 5, .members = 1};
    nn_record records[3];
    for (size_t r = 0; r < COUNT(records); r++)
        records[r] = simulate_plant(plant_named("coupled_loops"), 60 + 40 * r, r);
    const outcome result = fit(records, COUNT(records), 2, 2, config);
    assert_int_equal(result.report.order, 1);
    assert_int_equal(result.report.input_lags, 2);
    assert_int_equal(result.report.hidden, 5);
    assert_int_equal(result.report.members, 1);
    assert_true(judge(result.net, "coupled_loops", 300).free_run < 0.15f);
    for (size_t r = 0; r < COUNT(records); r++)
        free_record(&records[r]);
}

TEST(a_time_series_needs_no_input)
{
    const char *const names[] = {"swing"};
    const outcome result = fit_plant("oscillator", 200, (nn_dynamic_config){.names = names});
    assert_int_equal(nn_net_inputs(result.net), 1);
    assert_null(nn_net_port_name(result.net, 0));
    assert_string_equal(nn_net_port_name(result.net, 1), "swing");
    assert_true(judge(result.net, "oscillator", 100).free_run < 0.15f);
}

TEST(the_net_stays_within_max_params)
{
    static const uint32_t limits[] = {7, 12, 70, 300};
    for (size_t i = 0; i < COUNT(limits); i++) {
        const outcome result =
            fit_plant("rational", 100, (nn_dynamic_config){.max_params = limits[i]});
        assert_true(nn_net_param_count(result.net) <= limits[i]);
        assert_true(limits[i] < 70 || result.report.error < 0.5f * result.report.linear_error);
        nn_net_destroy(result.net);
    }
}

TEST(units_and_constant_columns_change_nothing)
{
    enum { ROWS = 60 };
    nn_record record = simulate_plant(plant_named("short_linear"), ROWS, 1);
    float x[2 * ROWS], y[2 * ROWS];
    for (size_t t = 0; t < ROWS; t++) {
        x[2 * t] = 7;
        x[2 * t + 1] = 0x1p-30f * record.x[t];
        y[t] = 0x1p100f * record.y[t];
    }
    const outcome plain = fit(&record, 1, 1, 1, linear);
    const outcome scaled = fit(&(nn_record){x, y, ROWS}, 1, 2, 1, linear);
    assert_int_equal(scaled.report.constant_inputs, 1);
    assert_near(scaled.report.error * 0x1p-100f / plain.report.error, 1, 1e-3);

    for (size_t t = 0; t < COUNT(y); t++)
        x[t] = y[t] = 3;
    const outcome flat = fit(&(nn_record){x, y, 30}, 1, 2, 2, defaults);
    assert_near(flat.report.error, 0, 1e-6);
    nn_net_destroy(plain.net);
    nn_net_destroy(scaled.net);
    nn_net_destroy(flat.net);
    free_record(&record);
}

TEST(a_view_of_the_saved_net_steps_as_the_net_simulates)
{
    enum { ROWS = 100, PAST = 4 };
    nn_record record = simulate_plant(plant_named("rational"), ROWS, 1);
    nn_net *net = fit(&record, 1, 1, 1, (nn_dynamic_config){.members = 3}).net, *view;
    const size_t image_bytes = nn_net_image_size(net);
    void *image = malloc(image_bytes);
    float predicted[ROWS], y;
    size_t bytes = 1;
    assert_ok(nn_net_simulate(net, &record, PAST, predicted));
    assert_ok(nn_net_write_image(net, image, image_bytes));
    assert_ok(nn_net_view_size(image, image_bytes, 0, &bytes));
    void *memory = malloc(bytes);
    const nn_status status = nn_net_view(&view, memory, bytes, image, image_bytes, 0);
    if (status != NN_ERROR_UNSUPPORTED) { /* as it is on a big-endian machine */
        assert_ok(status);
        assert_ok(nn_net_set_history(view, record.x, record.y, PAST));
        for (size_t t = PAST; t < ROWS; t++) {
            assert_ok(nn_net_forward(view, record.x + t, &y, 1));
            assert_near(y, predicted[t], 1e-4);
        }
    }
    free(memory);
    free(image);
    nn_net_destroy(net);
    free_record(&record);
}

static void backwards(void *user, nn_task task, void *work, uint32_t count)
{
    ++*(int *)user;
    while (count > 0)
        task(work, --count);
}

TEST(threads_do_not_change_a_bit)
{
    static float params[2][8000];
    int calls = 0;
    const nn_parallel parallel = {backwards, &calls, 3};
    for (int i = 0; i < 2; i++) {
        const nn_dynamic_config config = {.seed = 5, .parallel = i ? &parallel : NULL};
        const outcome result = fit_plant("rational", 100, config);
        assert_true(result.report.members > 0);
        assert_true(nn_net_param_count(result.net) <= COUNT(params[i]));
        assert_ok(nn_net_get_params(result.net, params[i], nn_net_param_count(result.net)));
        nn_net_destroy(result.net);
    }
    assert_true(calls > 0);
    assert_memory_equal(params[0], params[1], sizeof params[0]);
}

static int32_t stop_at_round(void *user, const nn_dynamic_progress *progress)
{
    const uint32_t last = *(const uint32_t *)user;
    assert_true(progress->round >= 1 && progress->round <= last);
    assert_true(progress->error <= progress->linear_error && progress->horizon > 0);
    return progress->round == last;
}

TEST(a_fit_that_is_stopped_keeps_the_best_so_far)
{
    for (uint32_t last = 1; last <= 7; last += 3) {
        const nn_dynamic_config config = {.progress = stop_at_round, .user = &last};
        const outcome result = fit_plant("rational", 200, config);
        assert_int_equal(result.report.stopped, 1);
        assert_true(judge(result.net, "rational", 200).free_run < (last < 7 ? 0.6f : 0.2f));
    }
}

static void expect_refusal(const nn_record *records, size_t count, uint32_t inputs,
                           nn_dynamic_config config, nn_status status, const char *words)
{
    nn_net *net = NULL;
    nn_error error;
    config.size = sizeof config;
    assert_int_equal(nn_fit_dynamic(&net, records, count, inputs, 1, &config, NULL, &error),
                     status);
    assert_non_null(strstr(error.message, words));
    assert_null(net);
}

TEST(bad_records_are_refused_with_the_cause)
{
    const char *const names[] = {"valve", "level"};
    const nn_dynamic_config named = {.names = names};
    float x[40] = {0}, y[40] = {0};
    nn_record records[] = {{x, y, 40}, {x, y, 11}};
    const nn_record short_records[] = {records[1], records[1], records[1]};
    expect_refusal(short_records, 3, 1, named, NN_ERROR_DATA, "records are too short: 0 rows");
    expect_refusal(&(nn_record){x, y, 29}, 1, 1, named, NN_ERROR_DATA, "has 29 rows");
    expect_refusal(&(nn_record){x, y, SIZE_MAX}, 1, 1, named, NN_ERROR_LIMIT, "more than");
    expect_refusal(&(nn_record){NULL, y, 40}, 1, 1, named, NN_ERROR_ARGUMENT, "no data");
    expect_refusal(NULL, 1, 1, named, NN_ERROR_ARGUMENT, "a record");
    expect_refusal(records, 1, 65, named, NN_ERROR_LIMIT, "64 inputs");
    for (size_t row = 0; row < 20; row++)
        y[row] = not_a_number();
    expect_refusal(records, 1, 1, named, NN_ERROR_DATA,
                   "output 1 (level) is empty or invalid in 20 of 40 rows");
    x[3] = infinite();
    records[1].rows = 12;
    expect_refusal(records, 2, 1, defaults, NN_ERROR_NOT_FINITE,
                   "record 1, row 4: input 1 is infinite");
}

TEST(test_fit_dynamic_report_size_zero)
{
    const float values[40] = {0};
    nn_dynamic_report report = {0};
    nn_net *net = NULL;
    nn_error error;
    assert_int_equal(
        nn_fit_dynamic(&net, &(nn_record){values, values, 40}, 1, 1, 1, NULL, &report, &error),
        NN_ERROR_ARGUMENT);
    assert_non_null(strstr(error.message, "report->size"));
    assert_null(net);
}

TEST(choices_that_cannot_be_met_are_refused)
{
    nn_random random;
    nn_random_seed(&random, 1);
    float *x = random_floats(&random, 4000, 1);
    const nn_record record = {x, x, 40};
    expect_refusal(&record, 1, 1, (nn_dynamic_config){.order = 11}, NN_ERROR_OPTION_RANGE,
                   "order is 11");
    expect_refusal(&record, 1, 1, (nn_dynamic_config){.max_params = 6}, NN_ERROR_OPTION_RANGE,
                   "has 7 parameters");
    expect_refusal(&record, 1, 1, (nn_dynamic_config){.flags = NN_DYNAMIC_LINEAR, .hidden = 2},
                   NN_ERROR_OPTION, "hidden");
    expect_refusal(&record, 1, 0, (nn_dynamic_config){.input_lags = 2}, NN_ERROR_OPTION,
                   "input_lags");
    expect_refusal(&record, 1, 2, (nn_dynamic_config){.order = 9, .input_lags = 9}, NN_ERROR_DATA,
                   "28 weights of the smallest model need 66");
    expect_refusal(&record, 1, 64, (nn_dynamic_config){.input_lags = 32, .hidden = 9},
                   NN_ERROR_LIMIT, "weights");
    free(x);
}

/* Noise, in any shape and with any choices, must give a net that runs. */
TEST(any_small_request_gives_a_net)
{
    nn_random random;
    nn_random_seed(&random, 1);
    for (int i = 0; i < 12; i++) {
        const uint32_t inputs = nn_random_below(&random, 4), outputs = 1 + (i % 4 == 0);
        const size_t rows = 30 + nn_random_below(&random, 10) + (i % 3 ? 130 : 0);
        nn_dynamic_config config = {.hidden = i % 3 != 0};
        config.order = i % 3 ? nn_random_below(&random, NN_DYNAMIC_MAX_ORDER + 1) : 0;
        config.input_lags = inputs && i % 3 == 1 ? nn_random_below(&random, 6) : 0;
        nn_record record = {random_floats(&random, rows * inputs + 1, 1), NULL, rows};
        record.y = random_floats(&random, rows * outputs, 1);
        const outcome result = fit(&record, 1, inputs, outputs, config);
        assert_true(!config.order || result.report.order == config.order);
        assert_true(result.report.error < 1.5f * result.report.constant_error);
        nn_net_destroy(result.net);
        free_record(&record);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(models_are_chosen_and_reported_by_free_run_error),
        cmocka_unit_test(the_linear_model_is_trained_on_free_runs_too),
        cmocka_unit_test(a_linear_plant_keeps_the_linear_model),
        cmocka_unit_test(dead_time_is_found),
        cmocka_unit_test(several_records_of_several_outputs_give_one_small_net),
        cmocka_unit_test(a_time_series_needs_no_input),
        cmocka_unit_test(the_net_stays_within_max_params),
        cmocka_unit_test(units_and_constant_columns_change_nothing),

        cmocka_unit_test(a_view_of_the_saved_net_steps_as_the_net_simulates),
        cmocka_unit_test(threads_do_not_change_a_bit),
        cmocka_unit_test(a_fit_that_is_stopped_keeps_the_best_so_far),
        cmocka_unit_test(bad_records_are_refused_with_the_cause),
        cmocka_unit_test(test_fit_dynamic_report_size_zero),
        cmocka_unit_test(choices_that_cannot_be_met_are_refused),
        cmocka_unit_test(any_small_request_gives_a_net),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
