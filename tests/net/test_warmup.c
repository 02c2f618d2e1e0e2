/* The initial state of a simulation: equilibrium, warm-up screening, rollback and input sentinels.
 */
#include "support/plants.h"
#include "support/testing.h"

#define ROW_COUNT 200

/* Every port has the training range [0, 1]. */
static nn_net *create_unit_range_net(const nn_layer *layers, uint32_t layer_count,
                                     const nn_link *links, uint32_t link_count, const float *params)
{
    const nn_net_spec spec = {.size = sizeof spec,
                              .layer_count = layer_count,
                              .link_count = link_count,
                              .layers = layers,
                              .links = links};
    const nn_port port = {0.5f, 0.25f, 0, 1, 0.5f};
    nn_net *net;
    assert_ok(nn_net_create(&net, &spec));
    assert_ok(nn_net_set_params(net, params, nn_net_param_count(net)));
    for (uint32_t i = 0; i < nn_net_inputs(net) + nn_net_outputs(net); i++)
        assert_ok(nn_net_set_port(net, i, &port));
    return net;
}

/* y(t) = a1 y(t-1) + a2 y(t-2) + b x(t-1), as deviations from 0.5. */
static nn_net *create_arx(float a1, float a2, float b)
{
    const nn_layer layers[] = {{.units = 1}, {.units = 1, .flags = NN_LAYER_NO_BIAS}};
    const nn_link links[] = {{1, 1, 1, 0}, {1, 1, 2, 0}, {0, 1, 1, 0}};
    return create_unit_range_net(layers, 2, links, 3, (const float[]){a1, a2, b});
}

static float step_net(nn_net *net, float x)
{
    float y;
    assert_ok(nn_net_forward(net, &x, &y, 1));
    return y;
}

static float get_equilibrium_output(nn_net *net, float x)
{
    assert_ok(nn_net_set_equilibrium(net, &x));
    return step_net(net, x);
}

TEST(test_set_equilibrium_any_time_constant)
{
    for (uint32_t time_constant = 1; time_constant <= 16384; time_constant *= 4) {
        const float rate = 1 / (float)time_constant;
        nn_net *net = create_arx(1 - rate, 0, rate);
        assert_near(get_equilibrium_output(net, 0.95f), 0.95, 2e-3);
        assert_near(get_equilibrium_output(net, 30), 30, 0.1);
        nn_net_destroy(net);
    }
}

/* The response of three slow lags in series starts below the convergence tolerance. */
TEST(test_set_equilibrium_slow_high_order)
{
    const float rate = 1.0f / 4096, pole = 1 - rate;
    const nn_layer lag = {.units = 1, .flags = NN_LAYER_NO_BIAS}, layers[] = {lag, lag, lag, lag};
    const nn_link links[] = {{0, 1, 1, 0}, {1, 1, 1, 0}, {1, 2, 1, 0},
                             {2, 2, 1, 0}, {2, 3, 1, 0}, {3, 3, 1, 0}};
    nn_net *net = create_unit_range_net(layers, 4, links, 6,
                                        (const float[]){rate, pole, rate, pole, rate, pole});
    assert_near(get_equilibrium_output(net, 0.55f), 0.55, 1e-3);
    nn_net_destroy(net);
}

TEST(test_set_equilibrium_without_steady_state)
{
    static const float models[][3] = {
        {1, 0, 0.01f}, {1.5f, 0, 0.01f}, {1.9f, -1, 0.01f}, {1e30f, 0, 0.01f}};
    for (size_t i = 0; i < COUNT(models); i++) {
        nn_net *net = create_arx(models[i][0], models[i][1], models[i][2]);
        assert_near(get_equilibrium_output(net, 0.9f), 0.5 + 0.01 * 0.4, 1e-6);
        nn_net_destroy(net);
    }
}

TEST(test_set_equilibrium_one_integrating_output)
{
    const nn_layer layers[] = {{.units = 1}, {.units = 2, .flags = NN_LAYER_NO_BIAS}};
    const nn_link links[] = {{1, 1, 1, 0}, {0, 1, 1, 0}};
    nn_net *net =
        create_unit_range_net(layers, 2, links, 2, (const float[]){1, 0, 0.01f, 0.99f, 0, 0.01f});
    const float x = 0.9f;
    float y[2];
    assert_ok(nn_net_set_equilibrium(net, &x));
    assert_ok(nn_net_forward(net, &x, y, 1));
    assert_near(y[0], 0.504, 1e-4);
    assert_near(y[1], 0.9, 1e-4);

    assert_ok(nn_net_set_history(net, &x, (const float[]){0.2f, not_a_number()}, 1));
    assert_ok(nn_net_forward(net, &x, y, 1));
    assert_near(y[0], 0.204, 1e-4);
    assert_near(y[1], 0.9, 1e-4);
    nn_net_destroy(net);
}

TEST(test_set_equilibrium_diverging_member)
{
    const nn_layer member = {.units = 1, .flags = NN_LAYER_NO_BIAS};
    const nn_layer layers[] = {
        member, member, member, member, {.units = 1, .activation = NN_MEDIAN}};
    nn_link links[12];
    for (uint32_t m = 0; m < 3; m++) {
        links[3 * m] = (nn_link){0, m + 1, 1, 0};
        links[3 * m + 1] = (nn_link){m + 1, m + 1, 1, 0};
        links[3 * m + 2] = (nn_link){4, m + 1, 0, NN_LINK_OBSERVER};
        links[9 + m] = (nn_link){m + 1, 4, 0, 0};
    }
    const float params[] = {0.1f, 0.9f, 1, 0.2f, 0.8f, 1, 0.1f, 1.1f, 1, 1, 1, 1};
    nn_net *net = create_unit_range_net(layers, 5, links, 12, params);
    float activity;
    assert_near(get_equilibrium_output(net, 0.9f), 0.9, 1e-3);
    assert_ok(nn_net_get_activity(net, 3, &activity));
    assert_near(activity, 0, 10);
    nn_net_destroy(net);
}

static nn_net *identify_plant(const char *name, size_t rows)
{
    const simulated_plant *plant = plant_named(name);
    const nn_dynamic_config config = {
        .size = sizeof config, .order = 2, .input_lags = plant->inputs ? 2 : 0};
    nn_record record = simulate_plant(plant, rows, 1);
    nn_dynamic_report report = {.size = sizeof report};
    nn_net *net;
    assert_ok(nn_fit_dynamic(&net, &record, 1, plant->inputs, 1, &config, &report, NULL));
    assert_true(report.members > 1);
    free_record(&record);
    return net;
}

TEST(test_simulate_without_measurements_starts_at_equilibrium)
{
    nn_net *net = identify_plant("rational", 150);
    float x[20], y[20], predicted[20];
    for (size_t row = 0; row < COUNT(x); row++) {
        x[row] = 0.8f;
        y[row] = not_a_number();
    }
    for (size_t warmup = 0; warmup <= 10; warmup += 10) {
        assert_ok(nn_net_simulate(net, &(nn_record){x, y, COUNT(x)}, warmup, predicted));
        for (size_t row = 0; row < COUNT(x); row++)
            assert_near(predicted[row], predicted[0], 1e-4);
        assert_near(predicted[0], 4.316, 0.2); /* y = y / (1 + y^2) + 8 x^3 */
    }
    nn_net_destroy(net);
}

TEST(test_set_equilibrium_limit_cycle)
{
    nn_net *net = identify_plant("oscillator", 200);
    nn_port port;
    assert_ok(nn_net_get_port(net, 1, &port));
    assert_near(get_equilibrium_output(net, 0), port.center, 0.1 * port.spread);
    nn_net_destroy(net);
}

typedef struct lag_record {
    float x[ROW_COUNT], y[ROW_COUNT], expected[ROW_COUNT];
} lag_record;

static lag_record simulate_lag(float pole, float level, float input_scale, float noise,
                               uint64_t seed)
{
    lag_record record;
    nn_random random;
    nn_random_seed(&random, seed);
    for (size_t row = 0; row < ROW_COUNT; row++) {
        record.x[row] =
            row % 7 ? record.x[row - 1] : input_scale * (nn_random_uniform(&random) + 1) / 2;
        record.expected[row] = level;
        record.y[row] = level + noise * nn_random_normal(&random);
        level = pole * level + (1 - pole) * record.x[row];
    }
    return record;
}

static double measure_max_error(nn_net *net, const lag_record *record, size_t warmup,
                                size_t first_row)
{
    float predicted[ROW_COUNT];
    double max_error = 0;
    assert_ok(
        nn_net_simulate(net, &(nn_record){record->x, record->y, ROW_COUNT}, warmup, predicted));
    for (size_t row = first_row; row < ROW_COUNT; row++) {
        assert_true(is_finite(predicted[row]));
        max_error = fmax(max_error, fabsf(predicted[row] - record->expected[row]));
    }
    return max_error;
}

/* Each bit of a mask is a row of the warm-up. */
TEST(test_simulate_sentinels_in_any_rows)
{
    static const float sentinels[] = {-9999, 65535, 3e38f, 3, -1};
    nn_net *net = create_arx(0.98f, 0, 0.02f);
    for (uint32_t mask = 1; mask < 0xFFF; mask += mask < 0x20 ? 1 : 7) {
        lag_record record = simulate_lag(0.98f, 0.1f, 1, mask % 2 ? 0.002f : 0, mask);
        for (size_t row = 0; row < 12; row++)
            if (mask >> row & 1)
                record.y[row] = sentinels[mask % COUNT(sentinels)];
        assert_near(measure_max_error(net, &record, 12, 12), 0, 0.02);
        assert_near(measure_max_error(net, &record, 12, 0), 0, 0.2);
    }
    nn_net_destroy(net);
}

TEST(test_simulate_outlier_within_range)
{
    nn_net *net = create_arx(0.98f, 0, 0.02f);
    for (size_t row = 0; row < 12; row++) {
        lag_record record = simulate_lag(0.98f, 0.9f, 1, 0.002f, row);
        record.y[row] = 0;
        assert_near(measure_max_error(net, &record, 12, 0), 0, 0.03);
    }
    nn_net_destroy(net);
}

TEST(test_simulate_only_sentinels)
{
    nn_net *net = create_arx(0.98f, 0, 0.02f);
    lag_record record = simulate_lag(0.98f, 0, 1, 0, 1);
    record = simulate_lag(0.98f, record.x[0], 1, 0, 1);
    for (size_t warmup = 1; warmup <= 12; warmup++) {
        record.y[warmup - 1] = -9999;
        assert_near(measure_max_error(net, &record, warmup, 0), 0, 1e-4);
    }
    nn_net_destroy(net);
}

TEST(test_simulate_real_outputs_beyond_range)
{
    static const float poles[] = {0.3f, 0.9f, 0.999f, 1}, levels[] = {1.5f, -5, 200};
    for (size_t i = 0; i < 2 * COUNT(poles) * COUNT(levels); i++) {
        const float pole = poles[i / 2 % COUNT(poles)], level = levels[i / 2 / COUNT(poles)];
        nn_net *net = create_arx(pole, 0, 1 - pole);
        const lag_record record = simulate_lag(pole, level, i % 2 ? level : 1, 0, i);
        for (size_t warmup = 3; warmup <= 24; warmup *= 2)
            assert_near(measure_max_error(net, &record, warmup, 1), 0, 1e-4 * fabsf(level));
        nn_net_destroy(net);
    }
}

TEST(test_simulate_level_shift_in_warmup)
{
    nn_net *net = create_arx(1, 0, 0);
    lag_record record = simulate_lag(1, 3, 1, 0.002f, 1);
    for (size_t row = 0; row < 20; row++)
        record.y[row] -= 2.5f;
    assert_near(measure_max_error(net, &record, 26, 26), 0, 0.01);
    nn_net_destroy(net);
}

TEST(test_state_functions_overflow_keeps_state)
{
    nn_net *net = create_arx(0.5f, 0.25f, 1e30f), *reference = create_arx(0.5f, 0.25f, 1e30f);
    const float x[] = {0.5f, 0.5f, 1e20f, 0.5f, 0.5f}, y[] = {0.1f, 0.2f, 0.3f, 0.4f, 0.5f};
    float predicted[COUNT(x)];
    assert_ok(nn_net_set_history(net, x, y, 2));
    assert_ok(nn_net_set_history(reference, x, y, 2));
    assert_int_equal(nn_net_set_history(net, x, y, 5), NN_ERROR_OVERFLOW);
    assert_near(step_net(net, 0.5f), step_net(reference, 0.5f), 0);
    assert_int_equal(nn_net_simulate(net, &(nn_record){x, y, 5}, 1, predicted), NN_ERROR_OVERFLOW);
    assert_near(step_net(net, 0.5f), step_net(reference, 0.5f), 0);
    assert_int_equal(nn_net_set_equilibrium(net, x + 2), NN_ERROR_OVERFLOW);
    assert_int_equal(nn_net_set_equilibrium(net, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_net_set_equilibrium(net, &(float){not_a_number()}), NN_ERROR_NOT_FINITE);
    assert_near(step_net(net, 0.5f), step_net(reference, 0.5f), 0);
    nn_net_destroy(net);
    nn_net_destroy(reference);
}

TEST(test_get_default_warmup_short_record)
{
    nn_net *net = create_arx(0.5f, 0, 0.5f);
    assert_int_equal(nn_net_get_default_warmup(net, 1000), nn_net_warmup(net));
    assert_int_equal(nn_net_get_default_warmup(net, 11), 5);
    assert_int_equal(nn_net_get_default_warmup(NULL, 11), 0);
    nn_net_destroy(net);
}

/* Sets every `stride`th row in a range to value + slope * offset, and returns the marked count. */
static size_t count_marked_inputs(size_t begin, size_t end, size_t stride, float value, float slope)
{
    nn_net *net = create_arx(0.5f, 0, 0.5f);
    lag_record record = simulate_lag(0.5f, 0, 1, 0, 1);
    size_t count, nan_count = 0;
    for (size_t row = begin; row < end; row += stride)
        record.x[row] = value + slope * (float)(row - begin);
    assert_ok(nn_net_mark_invalid_inputs(net, record.x, ROW_COUNT, &count));
    for (size_t row = 0; row < ROW_COUNT; row++)
        nan_count += !is_finite(record.x[row]);
    assert_int_equal(count, nan_count);
    nn_net_destroy(net);
    return count;
}

TEST(test_mark_invalid_inputs_sentinels)
{
    assert_int_equal(count_marked_inputs(0, 1, 1, -9999, 0), 1);
    assert_int_equal(count_marked_inputs(ROW_COUNT - 1, ROW_COUNT, 1, 10, 0), 1);
    assert_int_equal(count_marked_inputs(50, 53, 1, 100, 30), 3);
    assert_int_equal(count_marked_inputs(50, 120, 1, 65535, 0), 70);
    assert_int_equal(count_marked_inputs(0, 200, 4, -9999, 0), 50);
}

TEST(test_mark_invalid_inputs_real_excursions)
{
    assert_int_equal(count_marked_inputs(50, 51, 1, 2.5f, 0), 0);
    assert_int_equal(count_marked_inputs(50, 120, 1, 10, 0), 0);
    assert_int_equal(count_marked_inputs(50, 200, 1, 1, 1), 0);
    assert_int_equal(count_marked_inputs(0, 200, 4, 10, 0), 0);
    assert_int_equal(count_marked_inputs(0, 200, 1, 999, 0), 0);
    assert_int_equal(nn_net_mark_invalid_inputs(NULL, NULL, 0, NULL), NN_ERROR_ARGUMENT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_set_equilibrium_any_time_constant),
        cmocka_unit_test(test_set_equilibrium_slow_high_order),
        cmocka_unit_test(test_set_equilibrium_without_steady_state),
        cmocka_unit_test(test_set_equilibrium_one_integrating_output),
        cmocka_unit_test(test_set_equilibrium_diverging_member),
        cmocka_unit_test(test_simulate_without_measurements_starts_at_equilibrium),
        cmocka_unit_test(test_set_equilibrium_limit_cycle),
        cmocka_unit_test(test_simulate_sentinels_in_any_rows),
        cmocka_unit_test(test_simulate_outlier_within_range),
        cmocka_unit_test(test_simulate_only_sentinels),
        cmocka_unit_test(test_simulate_real_outputs_beyond_range),
        cmocka_unit_test(test_simulate_level_shift_in_warmup),
        cmocka_unit_test(test_state_functions_overflow_keeps_state),
        cmocka_unit_test(test_get_default_warmup_short_record),
        cmocka_unit_test(test_mark_invalid_inputs_sentinels),
        cmocka_unit_test(test_mark_invalid_inputs_real_excursions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
