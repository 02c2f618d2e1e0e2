/* NN_TRAINER_ALLOW_MISSING_TARGETS, against trainers that receive only the targets present. */
#include "support/testing.h"

enum { INPUTS = 2, OUTPUTS = 3, ROWS = 150, MAX_PARAMETERS = 64 };

typedef struct missing_fixture {
    nn_net *net;
    nn_trainer *trainer;
    float x[ROWS * INPUTS], target[ROWS * OUTPUTS];
    size_t parameter_count;
} missing_fixture;

/* The targets are one-hot rows, which are valid for every output activation and loss. */
static void create_fixture(missing_fixture *fixture, const nn_rule *rule, nn_activation output,
                           nn_loss loss, uint32_t flags)
{
    const uint32_t sizes[] = {INPUTS, 5, OUTPUTS};
    const nn_trainer_config config = {.size = sizeof config, .loss = loss, .flags = flags};
    nn_random random;
    nn_random_seed(&random, 7);
    for (size_t row = 0; row < ROWS; row++) {
        float *x = fixture->x + row * INPUTS;
        x[0] = 2 * nn_random_uniform(&random) - 1;
        x[1] = 2 * nn_random_uniform(&random) - 1;
        for (size_t j = 0; j < OUTPUTS; j++)
            fixture->target[row * OUTPUTS + j] =
                (float)(j == (size_t)(x[0] > 0) + (size_t)(x[1] > 0));
    }
    assert_ok(nn_net_create_mlp(&fixture->net, sizes, 3, NN_TANH, output, 3));
    assert_ok(nn_trainer_create(&fixture->trainer, fixture->net, rule, &config));
    fixture->parameter_count = nn_net_param_count(fixture->net);
}

static void destroy_fixture(missing_fixture *fixture)
{
    nn_trainer_destroy(fixture->trainer);
    nn_net_destroy(fixture->net);
}

static void assert_equal_parameters(const missing_fixture *a, const missing_fixture *b,
                                    double tolerance)
{
    float actual[MAX_PARAMETERS], expected[MAX_PARAMETERS];
    assert_ok(nn_net_get_params(a->net, actual, a->parameter_count));
    assert_ok(nn_net_get_params(b->net, expected, b->parameter_count));
    for (size_t i = 0; i < a->parameter_count; i++)
        assert_near(actual[i], expected[i], tolerance);
}

/* A target that equals the output has zero gradient, and zero loss unless that is the entropy. */
TEST(test_trainer_gradient_ignores_missing_targets)
{
    const struct {
        nn_activation output;
        nn_loss loss;
    } cases[] = {{NN_LINEAR, NN_LOSS_SQUARED},
                 {NN_LINEAR, NN_LOSS_HUBER},
                 {NN_SOFTMAX, NN_LOSS_SQUARED},
                 {NN_SIGMOID, NN_LOSS_ENTROPY}};
    const size_t row_counts[] = {1, 3, 37, ROWS};
    for (size_t run = 0; run < COUNT(cases) * COUNT(row_counts); run++) {
        missing_fixture fixture;
        const nn_loss loss_code = cases[run % COUNT(cases)].loss;
        create_fixture(&fixture, nn_rule_sgd(), cases[run % COUNT(cases)].output, loss_code,
                       NN_TRAINER_ALLOW_MISSING_TARGETS);
        const nn_samples samples = {
            .x = fixture.x, .target = fixture.target, .rows = row_counts[run / COUNT(cases)]};
        float y[ROWS * OUTPUTS], expected[MAX_PARAMETERS], actual[MAX_PARAMETERS];
        float expected_loss, actual_loss;
        assert_ok(nn_net_forward(fixture.net, fixture.x, y, ROWS));
        for (size_t i = 1; i < COUNT(y); i += 4)
            fixture.target[i] = y[i];
        assert_ok(nn_trainer_gradient(fixture.trainer, &samples, expected, fixture.parameter_count,
                                      &expected_loss));
        for (size_t i = 1; i < COUNT(y); i += 4)
            fixture.target[i] = not_a_number();
        assert_ok(nn_trainer_gradient(fixture.trainer, &samples, actual, fixture.parameter_count,
                                      &actual_loss));
        for (size_t i = 0; i < fixture.parameter_count; i++)
            assert_near(actual[i], expected[i], 1e-5);
        if (loss_code != NN_LOSS_ENTROPY)
            assert_near(actual_loss, expected_loss, 1e-5);
        assert_true(is_finite(actual_loss) && actual_loss < expected_loss + 1e-5);
        destroy_fixture(&fixture);
    }
}

/* For lm and ekf this also compares J'J and the target count of the Bayesian regularization. */
TEST(test_trainer_run_missing_row_equals_zero_weight)
{
    const nn_activation outputs[] = {NN_LINEAR, NN_SOFTMAX, NN_LOG_SOFTMAX};
    for (uint32_t run = 0; nn_rule_at(run / COUNT(outputs)); run++) {
        const nn_rule *rule = nn_rule_at(run / COUNT(outputs));
        const nn_activation output = outputs[run % COUNT(outputs)];
        if (rule->needs & NN_NEEDS_ACTIVITY)
            continue;
        missing_fixture masked, weighted;
        float weights[ROWS];
        create_fixture(&masked, rule, output, NN_LOSS_DEFAULT, NN_TRAINER_ALLOW_MISSING_TARGETS);
        create_fixture(&weighted, rule, output, NN_LOSS_DEFAULT, 0);
        for (size_t row = 0; row < ROWS; row++) {
            weights[row] = (float)(row % 3 != 0);
            for (size_t j = output == NN_LINEAR ? 0 : OUTPUTS - 1; row % 3 == 0 && j < OUTPUTS; j++)
                masked.target[row * OUTPUTS + j] = not_a_number();
        }
        const nn_samples masked_samples = {.x = masked.x, .target = masked.target, .rows = ROWS};
        const nn_samples weighted_samples = {
            .x = weighted.x, .target = weighted.target, .weight = weights, .rows = ROWS};
        const nn_run_config config = {.size = sizeof config, .epochs = 12};
        assert_ok(nn_trainer_run(masked.trainer, &masked_samples, &config, NULL));
        assert_ok(nn_trainer_run(weighted.trainer, &weighted_samples, &config, NULL));
        assert_equal_parameters(&masked, &weighted, 2e-3);
        destroy_fixture(&masked);
        destroy_fixture(&weighted);
    }
}

TEST(test_trainer_step_missing_output_keeps_its_bias)
{
    const nn_rule *rules[] = {nn_rule_sgd(), nn_rule_momentum(), nn_rule_adam(), nn_rule_ekf()};
    for (size_t i = 0; i < COUNT(rules); i++) {
        missing_fixture fixture;
        create_fixture(&fixture, rules[i], NN_LINEAR, NN_LOSS_DEFAULT,
                       NN_TRAINER_ALLOW_MISSING_TARGETS);
        const float target[OUTPUTS] = {0.5f, 0.5f, not_a_number()};
        float parameters[MAX_PARAMETERS];
        for (size_t row = 0; row < 20; row++)
            assert_ok(nn_trainer_step(fixture.trainer, fixture.x + row * INPUTS, target, 1, NULL));
        assert_ok(nn_net_get_params(fixture.net, parameters, fixture.parameter_count));
        assert_near(parameters[fixture.parameter_count - 1], 0, 0);
        assert_true(fabsf(parameters[fixture.parameter_count - 2]) > 0);
        destroy_fixture(&fixture);
    }
}

TEST(test_trainer_loss_rejects_other_invalid_values)
{
    for (size_t rows = 1; rows <= ROWS; rows += ROWS - 1) {
        missing_fixture fixture;
        create_fixture(&fixture, nn_rule_sgd(), NN_SIGMOID, NN_LOSS_DEFAULT,
                       NN_TRAINER_ALLOW_MISSING_TARGETS);
        const nn_samples samples = {.x = fixture.x, .target = fixture.target, .rows = rows};
        float loss;
        fixture.target[0] = not_a_number();
        fixture.target[1] = infinite();
        assert_int_equal(nn_trainer_loss(fixture.trainer, &samples, &loss), NN_ERROR_NOT_FINITE);
        fixture.target[1] = 2;
        assert_int_equal(nn_trainer_loss(fixture.trainer, &samples, &loss), NN_ERROR_TARGET);
        fixture.target[1] = 1;
        fixture.x[0] = not_a_number();
        assert_int_equal(nn_trainer_loss(fixture.trainer, &samples, &loss), NN_ERROR_NOT_FINITE);
        destroy_fixture(&fixture);
    }
}

TEST(test_trainer_size_rejects_flag_for_activity_rule)
{
    const uint32_t sizes[] = {INPUTS, OUTPUTS};
    const nn_trainer_config config = {.size = sizeof config,
                                      .flags = NN_TRAINER_ALLOW_MISSING_TARGETS};
    nn_net *net = NULL;
    size_t bytes;
    assert_ok(nn_net_create_mlp(&net, sizes, 2, NN_TANH, NN_LINEAR, 1));
    assert_int_equal(nn_trainer_size(net, nn_rule_hebb(), &config, &bytes), NN_ERROR_RULE);
    nn_net_destroy(net);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_trainer_gradient_ignores_missing_targets),
        cmocka_unit_test(test_trainer_run_missing_row_equals_zero_weight),
        cmocka_unit_test(test_trainer_step_missing_output_keeps_its_bias),
        cmocka_unit_test(test_trainer_loss_rejects_other_invalid_values),
        cmocka_unit_test(test_trainer_size_rejects_flag_for_activity_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
