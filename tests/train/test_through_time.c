#include "support/testing.h"

#define ROWS 24
#define MOST_PARAMS 400

static nn_net *make_net(const nn_layer *layers, size_t layer_count, const nn_link *links,
                        size_t link_count, uint64_t seed)
{
    const nn_net_spec spec = {.size = sizeof spec,
                              .layer_count = (uint32_t)layer_count,
                              .link_count = (uint32_t)link_count,
                              .layers = layers,
                              .links = links};
    nn_net *net;
    assert_ok(nn_net_create(&net, &spec));
    assert_ok(nn_net_randomize(net, seed, 0.5f));
    return net;
}

/* Two inputs and two outputs, with every kind of delayed link. */
static nn_net *make_tangle(nn_activation hidden, nn_activation output, uint64_t seed)
{
    const nn_layer layers[] = {{.units = 2},
                               {.units = 5, .activation = hidden, .steepness = 0.8f},
                               {.units = 3, .activation = NN_TANH},
                               {.units = 2, .activation = output}};
    const nn_link links[] = {{0, 1, 0, 0}, {0, 1, 2, 0}, {1, 1, 1, 0}, {3, 1, 1, 0},
                             {3, 1, 3, 0}, {1, 2, 0, 0}, {1, 2, 2, 0}, {3, 2, 0, NN_LINK_OBSERVER},
                             {2, 3, 0, 0}, {1, 3, 0, 0}, {3, 3, 1, 0}};
    return make_net(layers, COUNT(layers), links, COUNT(links), seed);
}

/* y(t) = a y(t-1) + b x(t), with the parameters in that order. */
static nn_net *make_lag(float a, float b)
{
    const nn_layer layers[] = {{.units = 1}, {.units = 1, .flags = NN_LAYER_NO_BIAS}};
    const nn_link links[] = {{1, 1, 1, 0}, {0, 1, 0, 0}};
    nn_net *net = make_net(layers, 2, links, 2, 0);
    assert_ok(nn_net_set_params(net, (const float[]){a, b}, 2));
    return net;
}

static nn_trainer *make_trainer(nn_net *net, const nn_rule *rule, uint32_t window, nn_loss loss)
{
    const nn_trainer_config config = {.size = sizeof config, .window = window, .loss = loss};
    nn_trainer *trainer;
    assert_ok(nn_trainer_create(&trainer, net, rule, &config));
    return trainer;
}

static void release(nn_trainer *trainer, nn_net *net)
{
    nn_trainer_destroy(trainer);
    nn_net_destroy(net);
}

static void fill_rows(float *x, float *target, uint64_t seed)
{
    nn_random random;
    nn_random_seed(&random, seed);
    for (size_t i = 0; i < 2 * ROWS; i++) {
        x[i] = nn_random_uniform(&random);
        target[i] = i % 2 ? 1 - target[i - 1] : 0.5f + 0.4f * nn_random_uniform(&random);
    }
}

static void check_gradient(nn_activation hidden, nn_activation output, nn_loss loss,
                           uint32_t window)
{
    float x[2 * ROWS], target[2 * ROWS], weight[ROWS], y[2 * ROWS];
    float params[MOST_PARAMS], gradient[MOST_PARAMS];
    nn_net *net = make_tangle(hidden, output, hidden + 7);
    nn_trainer *trainer = make_trainer(net, nn_rule_sgd(), window, loss);
    const size_t count = nn_net_param_count(net);
    const nn_samples samples = {.x = x, .target = target, .weight = weight, .rows = ROWS};
    fill_rows(x, target, output);
    for (size_t i = 0; i < ROWS; i++)
        weight[i] = (float)(i % 3);
    assert_ok(nn_net_forward(net, x, y, 5)); /* so that the state is not that of rest */
    assert_ok(nn_net_get_params(net, params, count));
    assert_ok(nn_trainer_gradient(trainer, &samples, gradient, count, NULL));
    double length = 0;
    for (size_t i = 0; i < count; i++) {
        const float own = params[i], step = 1.0f / 128;
        float ends[2];
        for (int side = 0; side < 2; side++) {
            params[i] = own + (side ? step : -step);
            assert_ok(nn_net_set_params(net, params, count));
            assert_ok(nn_trainer_loss(trainer, &samples, &ends[side]));
        }
        params[i] = own;
        assert_near(gradient[i], (ends[1] - ends[0]) / (2 * step),
                    1e-4 + 3e-3 * fabsf(gradient[i]));
        length += fabsf(gradient[i]);
    }
    assert_true(length > 0.05);
    release(trainer, net);
}

TEST(gradients_through_time_match_finite_differences)
{
    check_gradient(NN_TANH, NN_LINEAR, NN_LOSS_SQUARED, 0);
    check_gradient(NN_GAUSSIAN, NN_TANH, NN_LOSS_SQUARED, ROWS);
    check_gradient(NN_SINE, NN_COSINE, NN_LOSS_SQUARED, ROWS);
    check_gradient(NN_SOFTMAX, NN_SIGMOID, NN_LOSS_ENTROPY, ROWS / 2);
    check_gradient(NN_SIGMOID, NN_SOFTMAX, NN_LOSS_ENTROPY, 100);
    check_gradient(NN_LINEAR, NN_SOFTMAX, NN_LOSS_SQUARED, ROWS);
}

/* An impulse at row 0 and an error at one later row: the gradient by b is there if it reaches. */
static float gradient_across(uint32_t gap, uint32_t window)
{
    float x[64] = {1}, target[64] = {0}, weight[64] = {0}, gradient[2];
    nn_net *net = make_lag(1, 1);
    nn_trainer *trainer = make_trainer(net, nn_rule_sgd(), window, NN_LOSS_SQUARED);
    const nn_samples samples = {.x = x, .target = target, .weight = weight, .rows = 64};
    weight[gap] = 64;
    assert_ok(nn_trainer_gradient(trainer, &samples, gradient, 2, NULL));
    release(trainer, net);
    return gradient[1];
}

TEST(an_error_reaches_back_between_one_window_and_two)
{
    for (uint32_t window = 1; window < 20; window += 3)
        for (uint32_t gap = 0; gap < 64; gap++)
            assert_near(gradient_across(gap, window), gap < 2 * window, 1e-6);
}

/* The change in b from one-row steps that meet an error only `gap` rows after an impulse. */
static float change_across_steps(uint32_t gap, int disturbed)
{
    float params[2], loss;
    nn_net *net = make_lag(1, 1);
    nn_trainer *trainer = make_trainer(net, nn_rule_sgd(), 6, NN_LOSS_SQUARED);
    assert_ok(nn_trainer_set(trainer, "rate", 0.125f));
    for (uint32_t t = 0; t < 30 + gap; t++) {
        const float x = (float)(t == 30), target = (float)(t >= 30);
        const nn_samples samples = {.x = &x, .target = &target, .rows = 1};
        assert_ok(nn_trainer_step(trainer, &x, &target, 1, NULL));
        assert_ok(nn_trainer_loss(trainer, &samples, &loss));
    }
    if (disturbed)
        assert_ok(nn_net_observe(net, &(float){0}, &(float){0.5f}, NULL, 1));
    assert_ok(nn_trainer_step(trainer, &(float){0}, &(float){0}, 1, NULL));
    assert_ok(nn_net_get_params(net, params, 2));
    release(trainer, net);
    return params[1] - 1;
}

TEST(a_step_reaches_into_earlier_steps_unless_the_state_was_changed)
{
    for (uint32_t gap = 1; gap < 10; gap++)
        assert_near(change_across_steps(gap, 0), gap <= 6 ? -0.125 : 0, 1e-6);
    assert_near(change_across_steps(2, 1), 0, 0);
}

static void assert_same_future(nn_net *net, nn_net *twin, const float *x)
{
    float ours[2 * ROWS], theirs[2 * ROWS];
    assert_ok(nn_net_forward(net, x, ours, ROWS));
    assert_ok(nn_net_forward(twin, x, theirs, ROWS));
    assert_memory_equal(ours, theirs, sizeof ours);
}

TEST(only_a_step_that_succeeds_moves_the_net_on)
{
    float x[2 * ROWS], target[2 * ROWS], y[2 * ROWS], gradient[MOST_PARAMS], loss;
    nn_net *net = make_tangle(NN_TANH, NN_LINEAR, 1), *twin = make_tangle(NN_TANH, NN_LINEAR, 1);
    nn_trainer *trainer = make_trainer(net, nn_rule_sgd(), 4, NN_LOSS_DEFAULT);
    const nn_samples samples = {.x = x, .target = target, .rows = ROWS - 1};
    const size_t count = nn_net_param_count(net);
    fill_rows(x, target, 1);
    assert_same_future(net, twin, x);
    assert_ok(nn_trainer_loss(trainer, &samples, &loss));
    assert_ok(nn_trainer_gradient(trainer, &samples, gradient, count, NULL));
    assert_same_future(net, twin, x);

    target[2 * ROWS - 1] = not_a_number();
    assert_int_equal(nn_trainer_step(trainer, x, target, ROWS, NULL), NN_ERROR_NOT_FINITE);
    assert_same_future(net, twin, x);

    assert_ok(nn_trainer_step(trainer, x, target, 11, NULL));
    assert_ok(nn_net_forward(twin, x, y, 11));
    assert_ok(nn_net_get_params(net, gradient, count));
    assert_ok(nn_net_set_params(twin, gradient, count));
    assert_same_future(net, twin, x);
    nn_net_destroy(twin);
    release(trainer, net);
}

TEST(a_run_that_overflows_is_refused)
{
    float x[200] = {1}, target[200] = {0}, params[2], y;
    nn_net *net = make_lag(4, 1);
    nn_trainer *trainer = make_trainer(net, nn_rule_adam(), 0, NN_LOSS_DEFAULT);
    assert_int_equal(nn_trainer_step(trainer, x, target, 200, NULL), NN_ERROR_OVERFLOW);
    assert_ok(nn_net_get_params(net, params, 2));
    assert_near(params[0], 4, 0);
    assert_ok(nn_net_forward(net, x, &y, 1));
    assert_near(y, 1, 0);
    assert_ok(nn_trainer_step(trainer, target, target, 1, NULL));
    release(trainer, net);
}

TEST(each_kind_of_rule_finds_the_pole_of_a_lag)
{
    const nn_rule *rules[] = {nn_rule_sgd(), nn_rule_momentum(), nn_rule_adam(), nn_rule_lbfgs()};
    float x[128], target[128], level = 0, params[2];
    nn_random random;
    nn_random_seed(&random, 3);
    for (size_t t = 0; t < COUNT(x); t++) {
        x[t] = nn_random_uniform(&random);
        target[t] = level = 0.8f * level + 0.5f * x[t];
    }
    for (size_t i = 0; i < COUNT(rules); i++) {
        const nn_samples samples = {.x = x, .target = target, .rows = COUNT(x)};
        const nn_run_config config = {.size = sizeof config, .goal = 1e-6f};
        nn_net *net = make_lag(0.1f, 0.1f);
        nn_trainer *trainer = make_trainer(net, rules[i], 0, NN_LOSS_DEFAULT);
        assert_ok(nn_trainer_run(trainer, &samples, &config, NULL));
        assert_ok(nn_net_get_params(net, params, 2));
        assert_near(params[0], 0.8, 0.01);
        assert_near(params[1], 0.5, 0.01);
        release(trainer, net);
    }
}

TEST(huge_windows_and_jacobian_rules_are_refused)
{
    nn_net *net = make_lag(0, 0);
    size_t bytes;
    for (uint32_t window = UINT32_MAX; window > 1u << 26; window = window / 2 + 1) {
        const nn_trainer_config config = {.size = sizeof config, .window = window};
        assert_int_equal(nn_trainer_size(net, nn_rule_sgd(), &config, &bytes), NN_ERROR_LIMIT);
    }
    assert_int_equal(nn_trainer_size(net, nn_rule_lm(), NULL, &bytes), NN_ERROR_RULE);
    nn_net_destroy(net);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gradients_through_time_match_finite_differences),
        cmocka_unit_test(an_error_reaches_back_between_one_window_and_two),
        cmocka_unit_test(a_step_reaches_into_earlier_steps_unless_the_state_was_changed),
        cmocka_unit_test(only_a_step_that_succeeds_moves_the_net_on),
        cmocka_unit_test(a_run_that_overflows_is_refused),
        cmocka_unit_test(each_kind_of_rule_finds_the_pole_of_a_lag),
        cmocka_unit_test(huge_windows_and_jacobian_rules_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
