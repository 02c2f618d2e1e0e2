/* Gradients against finite differences of the double-precision oracle, and each rule's step against
 * its formula on that gradient. */
#include "support/oracle.h"

static const nn_activation with_slopes[] = {NN_LINEAR,
                                            NN_SIGMOID,
                                            NN_TANH,
                                            NN_RELU,
                                            NN_LEAKY_RELU,
                                            NN_SOFTMAX,
                                            NN_LOG_SOFTMAX,
                                            NN_RAMP,
                                            NN_RAMP_SYMMETRIC,
                                            NN_GAUSSIAN,
                                            NN_GAUSSIAN_SYMMETRIC,
                                            NN_ELLIOT,
                                            NN_ELLIOT_SYMMETRIC,
                                            NN_STEPWISE,
                                            NN_STEPWISE_SYMMETRIC,
                                            NN_SINE,
                                            NN_COSINE};

#define KNEE 0.25

static double loss_of_one(nn_loss loss, nn_activation kind, double y, double t)
{
    const double error = fabs(y - t);
    if (loss != NN_LOSS_ENTROPY)
        return loss == NN_LOSS_HUBER && error > KNEE ? KNEE * (error - KNEE / 2)
                                                     : error * error / 2;
    if (kind == NN_SOFTMAX || kind == NN_LOG_SOFTMAX)
        return -t * (kind == NN_SOFTMAX ? log(y) : y);
    const double p = kind == NN_TANH ? (1 + y) / 2 : y, q = kind == NN_TANH ? (1 + t) / 2 : t;
    return -q * log(p) - (1 - q) * log(1 - p);
}

static double oracle_loss(const nn_net *net, const double *params, nn_loss loss,
                          const nn_samples *s)
{
    const uint32_t inputs = nn_net_inputs(net), outputs = nn_net_outputs(net);
    double y[64], total = 0;
    nn_layer output;
    nn_port port;
    nn_net_get_layer(net, nn_net_layer_count(net) - 1, &output);
    for (size_t i = 0; i < s->rows; i++) {
        const size_t r = s->index ? s->index[i] : i;
        oracle_forward(net, params, s->x + r * inputs, y);
        for (uint32_t j = 0; j < outputs; j++) {
            nn_net_get_port(net, inputs + j, &port);
            const double target = ((double)s->target[r * outputs + j] - port.center) / port.spread;
            total +=
                (s->weight ? s->weight[r] : 1) * loss_of_one(loss, output.activation, y[j], target);
        }
    }
    return total / (double)s->rows;
}

/* Targets that the output layer can reach: each row shares out 1. */
static float *reachable_targets(nn_random *random, size_t rows, size_t outputs, float sign)
{
    float *target = calloc(rows * outputs, sizeof *target);
    for (size_t r = 0; r < 2 * rows; r++)
        target[r / 2 * outputs + nn_random_below(random, (uint32_t)outputs)] +=
            sign * (r % 2 ? 0.75f : 0.25f);
    return target;
}

/* Returns how many parameters were compared; those at a corner of an activation are not. */
static size_t compare_gradient(nn_net *net, nn_loss loss, const nn_samples *samples,
                               nn_random *random)
{
    const nn_trainer_config config = {.size = sizeof config, .loss = loss};
    const size_t count = nn_net_param_count(net);
    float *gradient = random_floats(random, count, 1), value;
    double *params = oracle_params(net);
    nn_trainer *trainer;
    assert_ok(nn_trainer_create(&trainer, net, nn_rule_adam(), &config));
    assert_int_equal(nn_trainer_set(trainer, "huber", (float)KNEE),
                     loss == NN_LOSS_HUBER ? NN_OK : NN_ERROR_OPTION);
    assert_ok(nn_trainer_gradient(trainer, samples, gradient, count, &value));
    const double here = oracle_loss(net, params, loss, samples), h = 1e-6;
    assert_near(value, here, 1e-3 * (0.01 + here));
    size_t compared = 0;
    for (size_t k = 0; k < 8; k++) {
        const size_t i = k ? nn_random_below(random, (uint32_t)count) : count - 1;
        params[i] += h;
        const double up = (oracle_loss(net, params, loss, samples) - here) / h;
        params[i] -= 2 * h;
        const double down = (here - oracle_loss(net, params, loss, samples)) / h;
        params[i] += h;
        if (fabs(up - down) < 1e-3) {
            assert_near(gradient[i], (up + down) / 2, 2e-5 + 2e-4 * fabs(up) + 2e-6 * here);
            compared++;
        }
    }
    nn_trainer_destroy(trainer);
    free(gradient);
    free(params);
    return compared;
}

static void check_gradients(nn_loss loss, const nn_activation *outputs, size_t choices,
                            size_t trials)
{
    static const size_t row_counts[] = {1, 3, 17, 1, 6, 1, 70};
    nn_random random;
    size_t compared = 0;
    nn_random_seed(&random, loss);
    for (size_t trial = 0; trial < trials; trial++) {
        const nn_activation output = outputs[trial % choices];
        nn_net *net =
            random_net(&random, &with_slopes[(trial + trial / 15) % COUNT(with_slopes)], 1, output);
        const size_t rows = row_counts[trial % COUNT(row_counts)];
        const float sign = output == NN_LOG_SOFTMAX && loss != NN_LOSS_ENTROPY ? -1 : 1;
        float *x = random_floats(&random, rows * nn_net_inputs(net), 1), weight[70];
        float *target = reachable_targets(&random, rows, nn_net_outputs(net), sign);
        uint32_t index[70];
        for (size_t r = 0; r < rows; r++) {
            weight[r] = 1 + nn_random_uniform(&random);
            index[r] = nn_random_below(&random, (uint32_t)rows);
        }
        const nn_samples samples = {x, target, trial % 5 < 2 ? weight : NULL,
                                    trial % 4 == 1 ? index : NULL, rows};
        compared += compare_gradient(net, loss, &samples, &random);
        nn_net_destroy(net);
        free(target);
        free(x);
    }
    assert_true(compared > 7 * trials);
}

TEST(squared_error_gradients_match_finite_differences)
{
    check_gradients(NN_LOSS_SQUARED, with_slopes, COUNT(with_slopes), 90);
}

TEST(huber_gradients_match_finite_differences)
{
    check_gradients(NN_LOSS_HUBER, with_slopes, COUNT(with_slopes), 30);
}

TEST(entropy_gradients_match_finite_differences)
{
    const nn_activation outputs[] = {NN_SOFTMAX, NN_LOG_SOFTMAX, NN_SIGMOID, NN_TANH};
    check_gradients(NN_LOSS_ENTROPY, outputs, COUNT(outputs), 60);
}

/* Three steps of a rule, each held to its formula. For one row that tests the fused paths. */
static void check_steps(nn_net *net, const nn_rule *rule, size_t rows, nn_random *random)
{
    const size_t count = nn_net_param_count(net);
    const double rate = 0.03125, keep = rule == nn_rule_sgd() ? 0 : 0.9;
    double *mean = calloc(2 * count, sizeof *mean), *square = mean + count;
    float *gradient = random_floats(random, count, 1), expected_loss, loss;
    nn_trainer *trainer;
    assert_ok(nn_trainer_create(&trainer, net, rule, NULL));
    assert_ok(nn_trainer_set(trainer, "rate", (float)rate));
    assert_int_equal(nn_trainer_set(trainer, "momentum", 0.9f),
                     rule == nn_rule_momentum() ? NN_OK : NN_ERROR_OPTION);
    for (int step = 1; step <= 3; step++) {
        float *x = random_floats(random, rows * nn_net_inputs(net), 1);
        float *target = reachable_targets(random, rows, nn_net_outputs(net), 1);
        const nn_samples samples = {.x = x, .target = target, .rows = rows};
        double *before = oracle_params(net);
        assert_ok(nn_trainer_gradient(trainer, &samples, gradient, count, &expected_loss));
        assert_ok(nn_trainer_step(trainer, x, target, rows, &loss));
        assert_near(loss, expected_loss, 1e-5 * (1 + expected_loss));
        double *after = oracle_params(net);
        for (size_t i = 0; i < count; i++) {
            mean[i] = keep * mean[i] + gradient[i];
            square[i] = 0.999 * square[i] + 0.001 * gradient[i] * gradient[i];
            const double adam = 0.1 * mean[i] / (1 - pow(0.9, step)) /
                                (sqrt(square[i] / (1 - pow(0.999, step))) + 1e-8);
            assert_near(after[i], before[i] - rate * (rule == nn_rule_adam() ? adam : mean[i]),
                        3e-6 * (1 + fabs(after[i])));
        }
        free(after);
        free(before);
        free(target);
        free(x);
    }
    nn_trainer_destroy(trainer);
    nn_net_destroy(net);
    free(gradient);
    free(mean);
}

TEST(steps_follow_the_textbook_on_any_net)
{
    const nn_rule *rules[] = {nn_rule_sgd(), nn_rule_momentum(), nn_rule_adam()};
    nn_random random;
    nn_random_seed(&random, 7);
    for (uint32_t trial = 0; trial < 60; trial++) {
        nn_net *net = random_net(&random, with_slopes + 1, 3, trial % 5 ? NN_LINEAR : NN_SOFTMAX);
        assert_ok(nn_net_freeze(net, 1, trial % 7 == 0 && nn_net_layer_count(net) > 2));
        check_steps(net, rules[trial % 3], trial % 4 ? 1 : 9, &random);
    }
}

TEST(on_line_steps_follow_the_textbook_at_every_hidden_width)
{
    nn_random random;
    nn_random_seed(&random, 8);
    for (uint32_t i = 0; i < 2 * 67; i++) {
        const uint32_t sizes[] = {1 + i % 5, 1 + i / 2, 1 + i % 7 / 3};
        nn_net *net;
        assert_ok(nn_net_create_mlp(&net, sizes, 3, with_slopes[1 + i % 3], NN_LINEAR, i));
        if (i % 8 > 4)
            scale_randomly(net, &random, 1);
        check_steps(net, i % 2 ? nn_rule_sgd() : nn_rule_momentum(), 1, &random);
    }
}

TEST(clipping_measures_the_true_length_of_the_gradient)
{
    const float x[] = {0.5f, -1, 2}, target[] = {3, -4};
    for (uint32_t hidden = 3; hidden < 40; hidden += 4) {
        const uint32_t sizes[] = {3, hidden, 2};
        nn_net *net;
        nn_trainer *trainer;
        assert_ok(nn_net_create_mlp(&net, sizes, 3, NN_SIGMOID, NN_LINEAR, 1));
        assert_ok(nn_trainer_create(&trainer, net, nn_rule_sgd(), NULL));
        assert_ok(nn_trainer_set(trainer, "rate", 1));
        assert_ok(nn_trainer_set(trainer, "clip", 0.5f));
        double *before = oracle_params(net), square = 0;
        assert_ok(nn_trainer_step(trainer, x, target, 1, NULL));
        double *after = oracle_params(net);
        for (size_t i = 0; i < nn_net_param_count(net); i++)
            square += (after[i] - before[i]) * (after[i] - before[i]);
        assert_near(sqrt(square), 0.5, 1e-5);
        free(before);
        free(after);
        nn_trainer_destroy(trainer);
        nn_net_destroy(net);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(squared_error_gradients_match_finite_differences),
        cmocka_unit_test(huber_gradients_match_finite_differences),
        cmocka_unit_test(entropy_gradients_match_finite_differences),
        cmocka_unit_test(steps_follow_the_textbook_on_any_net),
        cmocka_unit_test(on_line_steps_follow_the_textbook_at_every_hidden_width),
        cmocka_unit_test(clipping_measures_the_true_length_of_the_gradient),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
