#include "support/testing.h"

#include <float.h>

#define ROWS 12

static nn_net *make_net(const nn_layer *layers, uint32_t layer_count, const nn_link *links,
                        uint32_t link_count, const float *params)
{
    const nn_net_spec spec = {.size = sizeof spec,
                              .layer_count = layer_count,
                              .link_count = link_count,
                              .layers = layers,
                              .links = links};
    nn_net *net;
    assert_ok(nn_net_create(&net, &spec));
    assert_ok(nn_net_set_params(net, params, nn_net_param_count(net)));
    return net;
}

/* With s = (y - 10) / 2: s(t) = s(t-1) / 2 + s(t-2) / 4 + x(t-1). */
static nn_net *make_narx(void)
{
    const nn_layer layers[] = {{.units = 1}, {.units = 1, .flags = NN_LAYER_NO_BIAS}};
    const nn_link links[] = {{1, 1, 1, 0}, {1, 1, 2, 0}, {0, 1, 1, 0}};
    const nn_port port = {10, 2, -FLT_MAX, FLT_MAX, 10};
    nn_net *net = make_net(layers, 2, links, 3, (const float[]){0.5f, 0.25f, 1});
    assert_ok(nn_net_set_port(net, 1, &port));
    return net;
}

static double narx(double y1, double y2, double x1)
{
    return 10 + (y1 - 10) / 2 + (y2 - 10) / 4 + 2 * x1;
}

static const float inputs[ROWS] = {1, 0, -1, 2, 0, 0, 1, 1, -2, 0, 1, 0};
static const float measured[ROWS] = {12, 13, 9, 8, 14, 12, 11, 13, 15, 8, 9, 11};

/* The first row is taken to have lasted, and `seen` rows are measured. */
static void expect_narx(size_t seen, double *expected)
{
    double y1 = seen ? measured[0] : 10 + 8 * inputs[0], y2 = y1, x1 = inputs[0];
    for (size_t t = 0; t < ROWS; t++) {
        expected[t] = narx(y1, y2, x1);
        y2 = y1;
        y1 = t < seen ? measured[t] : expected[t];
        x1 = inputs[t];
    }
}

TEST(a_simulation_runs_free_after_any_warm_up)
{
    nn_net *net = make_narx();
    for (size_t warmup = 0; warmup <= ROWS + 1; warmup++) {
        const nn_record record = {inputs, warmup ? measured : NULL, ROWS};
        float predicted[ROWS];
        double expected[ROWS];
        expect_narx(warmup, expected);
        assert_ok(nn_net_simulate(net, &record, warmup, predicted));
        for (size_t t = 0; t < ROWS; t++)
            assert_near(predicted[t], expected[t], 1e-5);
        if (warmup > 0 && warmup < ROWS) {
            assert_ok(nn_net_set_history(net, inputs, measured, warmup));
            assert_ok(nn_net_forward(net, inputs + warmup, predicted, 1));
            assert_near(predicted[0], expected[warmup], 1e-5);
        }
    }
    nn_net_destroy(net);
}

TEST(errors_are_those_of_the_rows_after_the_warm_up)
{
    const nn_record record = {inputs, measured, ROWS};
    nn_dynamic_errors errors = {.size = sizeof errors};
    nn_net *net = make_narx();
    double free_run[ROWS], one_step[ROWS], sums[3] = {0};
    expect_narx(3, free_run);
    expect_narx(ROWS, one_step);
    for (size_t t = 3; t < ROWS; t++) {
        sums[0] += pow(free_run[t] - measured[t], 2) / (ROWS - 3);
        sums[1] += pow(one_step[t] - measured[t], 2) / (ROWS - 3);
        sums[2] += pow(10 - measured[t], 2) / (ROWS - 3);
    }
    assert_ok(nn_net_test_dynamic(net, &record, 3, &errors));
    assert_near(errors.free_run, sqrt(sums[0]), 1e-5);
    assert_near(errors.one_step, sqrt(sums[1]), 1e-5);
    assert_near(errors.constant, sqrt(sums[2]), 1e-5);
    assert_int_equal(errors.rows, ROWS - 3);
    assert_int_equal(nn_net_test_dynamic(net, &record, ROWS, &errors), NN_ERROR_DATA);
    assert_int_equal(nn_net_test_dynamic(net, &record, SIZE_MAX, &errors), NN_ERROR_DATA);
    nn_net_destroy(net);
}

TEST(a_missing_measurement_is_run_over_and_not_judged)
{
    const float y[] = {12, not_a_number(), 9, 1e30f};
    const nn_record record = {inputs, y, 4};
    nn_dynamic_errors errors = {.size = sizeof errors};
    nn_net *net = make_narx();
    float predicted[3];
    assert_ok(nn_net_observe(net, inputs, y, predicted, 3));
    assert_near(predicted[2], narx(predicted[1], 12, inputs[1]), 1e-5);
    assert_ok(nn_net_test_dynamic(net, &record, 1, &errors));
    assert_int_equal(errors.rows, 2);
    assert_near(errors.free_run / 1e30f, sqrt(0.5), 1e-5);
    nn_net_destroy(net);
}

/* A position and a speed, of which the position is measured. The observer adds the surprise to
 * both, so two rows tell the speed. */
TEST(observer_links_find_a_state_that_is_not_measured)
{
    const nn_layer layers[] = {{.units = 1},
                               {.units = 2, .flags = NN_LAYER_NO_BIAS},
                               {.units = 1, .flags = NN_LAYER_NO_BIAS}};
    const nn_link links[] = {
        {1, 1, 1, 0}, {2, 1, 0, NN_LINK_OBSERVER}, {1, 1, 0, NN_LINK_OBSERVER}, {1, 2, 0, 0}};
    const float params[] = {1, 0, 1, 1, /* gain */ 1, 1, /* self */ 0, -1, 0, 1, /* out */ 1, 0};
    nn_net *net = make_net(layers, 3, links, 4, params);
    float y[2];
    assert_ok(nn_net_set_history(net, inputs, (const float[]){5, 8}, 2));
    assert_ok(nn_net_forward(net, inputs, y, 2));
    assert_near(y[0], 11, 0);
    assert_near(y[1], 14, 0);

    assert_ok(nn_net_set_weights(net, 1, (const float[]){1, 1e10f}));
    assert_int_equal(nn_net_observe(net, inputs, &(float){1e30f}, NULL, 1), NN_ERROR_OVERFLOW);
    assert_ok(nn_net_forward(net, inputs, y, 1));
    assert_near(y[0], 17, 0);
    nn_net_destroy(net);
}

TEST(bad_arguments_leave_the_state_alone)
{
    const float wild[] = {1, infinite()}, empty[] = {1, not_a_number()};
    const nn_record record = {inputs, measured, ROWS}, unmeasured = {inputs, NULL, ROWS};
    nn_dynamic_errors errors = {.size = sizeof errors};
    nn_net *net = make_narx(), *fixed;
    float y[ROWS];
    assert_ok(nn_net_set_history(net, inputs, measured, 2));
    assert_int_equal(nn_net_set_history(net, inputs, wild, 2), NN_ERROR_NOT_FINITE);
    assert_int_equal(nn_net_observe(net, empty, measured, y, 2), NN_ERROR_NOT_FINITE);
    assert_int_equal(nn_net_observe(net, inputs, measured, y, SIZE_MAX), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_net_observe(net, NULL, measured, y, 1), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_net_observe(NULL, inputs, measured, y, 1), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_net_simulate(net, &unmeasured, 1, y), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_net_simulate(net, NULL, 1, y), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_net_test_dynamic(net, &unmeasured, 0, &errors), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_net_test_dynamic(net, &record, 0, NULL), NN_ERROR_ARGUMENT);
    assert_ok(nn_net_forward(net, inputs, y, 1));
    assert_near(y[0], narx(13, 12, 0), 1e-5);

    assert_ok(nn_net_create_mlp(&fixed, (const uint32_t[]){1, 1}, 2, NN_TANH, NN_LINEAR, 0));
    assert_int_equal(nn_net_simulate(fixed, &record, 1, y), NN_ERROR_UNSUPPORTED);
    assert_int_equal(nn_net_warmup(fixed), 0);
    assert_int_equal(nn_net_warmup(NULL), 0);
    assert_int_equal(nn_net_warmup(net), 12);
    nn_net_destroy(fixed);
    nn_net_destroy(net);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_simulation_runs_free_after_any_warm_up),
        cmocka_unit_test(errors_are_those_of_the_rows_after_the_warm_up),
        cmocka_unit_test(a_missing_measurement_is_run_over_and_not_judged),
        cmocka_unit_test(observer_links_find_a_state_that_is_not_measured),
        cmocka_unit_test(bad_arguments_leave_the_state_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
