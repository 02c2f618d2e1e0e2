#include "support/oracle.h"

#include <float.h>
#include <pthread.h>

static const nn_activation continuous[] = {NN_LINEAR,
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
                                           NN_SINE,
                                           NN_COSINE};

static nn_net *net_of(const nn_layer *layers, uint32_t layer_count, const nn_link *links,
                      uint32_t link_count, const float *params)
{
    const nn_net_spec spec = {.size = sizeof spec,
                              .layer_count = layer_count,
                              .link_count = link_count,
                              .layers = layers,
                              .links = links};
    nn_net *net = NULL;
    assert_ok(nn_net_create(&net, &spec));
    assert_ok(nn_net_set_params(net, params, nn_net_param_count(net)));
    return net;
}

TEST(random_nets_match_the_oracle_for_any_number_of_rows)
{
    nn_random random;
    nn_random_seed(&random, 1);
    for (size_t trial = 0; trial < 130; trial++) {
        nn_net *net = random_net(&random, continuous, COUNT(continuous),
                                 continuous[trial % 2 ? 0 : trial % COUNT(continuous)]);
        assert_matches_oracle(net, 1, &random);
        assert_matches_oracle(net, 2 + trial % 17, &random);
        assert_matches_oracle(net, trial % 5 ? 16 : 20 + trial, &random);
        nn_net_destroy(net);
    }
}

TEST(nets_with_one_hidden_layer_match_the_oracle_at_every_width)
{
    nn_random random;
    nn_random_seed(&random, 2);
    for (uint32_t i = 0; i < 3 * 67; i++) {
        const uint32_t sizes[] = {1 + i % 7, 1 + i / 3, 1 + i % 4};
        nn_net *net;
        assert_ok(nn_net_create_mlp(&net, sizes, 3, continuous[1 + i % 3], NN_LINEAR, i));
        assert_ok(nn_net_randomize(net, i, 0.7f));
        assert_matches_oracle(net, 1, &random);
        scale_randomly(net, &random, 1);
        assert_matches_oracle(net, 1, &random);
        nn_net_destroy(net);
    }
}

TEST(wide_nets_match_the_oracle)
{
    const uint32_t sizes[] = {150, 300, 65, 33};
    nn_random random;
    nn_net *net;
    nn_random_seed(&random, 3);
    assert_ok(nn_net_create_mlp(&net, sizes, 4, NN_RELU, NN_LINEAR, 1));
    for (size_t rows = 1; rows < 70; rows += 17)
        assert_matches_oracle(net, rows, &random);
    nn_net_destroy(net);
}

TEST(delays_deliver_earlier_rows_until_a_reset)
{
    /* y(t) = x(t) + 10 x(t - 2) + y(t - 1) / 2 */
    const nn_layer layers[] = {{.units = 1}, {.units = 1, .flags = NN_LAYER_NO_BIAS}};
    const nn_link links[] = {{0, 1, 0, 0}, {0, 1, 2, 0}, {1, 1, 1, 0}};
    const float weights[] = {1, 10, 0.5f}, x[] = {1, 0, 0, 0, 2},
                expected[] = {1, 0.5f, 10.25f, 5.125f, 4.5625f};
    const float spoilt[] = {1, not_a_number()};
    float y[5];
    nn_net *net = net_of(layers, 2, links, 3, weights);
    assert_int_equal(nn_net_delay(net), 2);
    assert_ok(nn_net_forward(net, x, y, 5));
    assert_memory_equal(y, expected, sizeof y);
    nn_net_reset(net);
    for (size_t t = 0; t < 5; t++) {
        assert_int_equal(nn_net_forward(net, spoilt, y, 2), NN_ERROR_NOT_FINITE);
        assert_ok(nn_net_forward(net, x + t, y, 1));
        assert_near(y[0], expected[t], 0);
    }
    nn_net_destroy(net);
}

TEST(a_median_layer_ignores_a_wild_link)
{
    const nn_layer layers[] = {{.units = 1}, {.units = 2, .activation = NN_MEDIAN}};
    const nn_link links[] = {{0, 1, 0, 0}, {0, 1, 0, 0}, {0, 1, 0, 0}, {0, 1, 0, 0}};
    const float weights[] = {3, 7, 1e30f, 7, 1, -5, 2, 1}, x = 1;
    const float expected[2][2] = {{3, 7}, {2.5f, 4}};
    for (uint32_t count = 3; count <= 4; count++) {
        float y[2];
        nn_net *net = net_of(layers, 2, links, count, weights);
        assert_ok(nn_net_forward(net, &x, y, 1));
        assert_memory_equal(y, expected[count - 3], sizeof y);
        nn_net_destroy(net);
    }
}

TEST(bad_numbers_are_errors_wherever_they_are)
{
    for (uint32_t trial = 0; trial < 48; trial++) {
        const uint32_t inputs = trial >= 24 ? 200 : trial % 2 ? 3 : 32;
        const uint32_t sizes[] = {inputs, trial % 2 ? 6 : 32, trial % 4 < 2 ? 1 : 32};
        const size_t rows = 1 + trial % 24 / 8 * 19;
        nn_random random;
        nn_net *net;
        nn_random_seed(&random, trial);
        float *x = random_floats(&random, rows * sizes[0], 1),
              *y = random_floats(&random, rows * sizes[2], 1);
        assert_ok(nn_net_create_mlp(&net, sizes, 3, NN_RELU, NN_LINEAR, 1));
        assert_ok(nn_net_randomize(net, 1, 100));
        if (trial % 8 >= 4)
            scale_randomly(net, &random, 1);
        float *value = &x[nn_random_below(&random, (uint32_t)rows * sizes[0])];
        *value = trial % 3 ? not_a_number() : -infinite();
        assert_int_equal(nn_net_forward(net, x, y, rows), NN_ERROR_NOT_FINITE);
        *value = FLT_MAX;
        if (nn_net_forward(net, x, y, rows) == NN_OK) /* it may switch every ReLU off */
            *value = -FLT_MAX;
        assert_int_equal(nn_net_forward(net, x, y, rows), NN_ERROR_OVERFLOW);
        *value = 0;
        assert_ok(nn_net_forward(net, x, y, rows));
        nn_net_destroy(net);
        free(x);
        free(y);
    }
}

enum { THREADS = 8, SHARED_ROWS = 70 };

typedef struct worker {
    const nn_net *source;
    const float *x;
    float y[SHARED_ROWS * 3];
    nn_status status;
} worker;

static void *run_shared(void *argument)
{
    worker *w = argument;
    nn_net *net = NULL;
    w->status = nn_net_create_shared(&net, w->source);
    for (int round = 0; round < 20 && !w->status; round++)
        w->status = nn_net_forward(net, w->x, w->y, round % 2 ? SHARED_ROWS : 1);
    nn_net_destroy(net);
    return NULL;
}

TEST(eight_threads_on_shared_weights_equal_the_serial_result)
{
    const uint32_t sizes[] = {5, 24, 3};
    static worker workers[THREADS];
    pthread_t threads[THREADS];
    float serial[SHARED_ROWS * 3];
    nn_random random;
    nn_net *net;
    nn_random_seed(&random, 4);
    float *x = random_floats(&random, (size_t)THREADS * SHARED_ROWS * 5, 1);
    assert_ok(nn_net_create_mlp(&net, sizes, 3, NN_TANH, NN_LINEAR, 1));
    scale_randomly(net, &random, 1);
    for (size_t i = 0; i < THREADS; i++) {
        workers[i].source = net;
        workers[i].x = x + i * SHARED_ROWS * 5;
        assert_int_equal(pthread_create(&threads[i], NULL, run_shared, &workers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (size_t i = 0; i < THREADS; i++) {
        assert_ok(workers[i].status);
        assert_ok(nn_net_forward(net, workers[i].x, serial, SHARED_ROWS));
        assert_memory_equal(workers[i].y, serial, sizeof serial);
    }
    nn_net_destroy(net);
    free(x);
}

static void backwards(void *calls, nn_task task, void *work, uint32_t count)
{
    ++*(int *)calls;
    while (count--)
        task(work, count);
}

TEST(a_batch_cut_up_for_threads_keeps_its_bits)
{
    const uint32_t sizes[] = {9, 200, 100, 3};
    const size_t rows = 1473;
    int calls = 0;
    const nn_parallel parallel = {backwards, &calls, 3};
    nn_random random;
    nn_net *net;
    nn_random_seed(&random, 5);
    float *x = random_floats(&random, rows * 9, 1), *whole = random_floats(&random, rows * 6, 1),
          *cut = whole + rows * 3;
    assert_ok(nn_net_create_mlp(&net, sizes, 4, NN_RELU, NN_SOFTMAX, 1));
    assert_ok(nn_net_forward_parallel(net, x, cut, 100, &parallel));
    assert_int_equal(calls, 0);
    assert_ok(nn_net_forward(net, x, whole, rows));
    assert_ok(nn_net_forward_parallel(net, x, cut, rows, &parallel));
    assert_int_equal(calls, 1);
    assert_memory_equal(whole, cut, rows * 3 * sizeof *cut);
    x[rows * 9 - 1] = not_a_number();
    assert_int_equal(nn_net_forward_parallel(net, x, cut, rows, &parallel), NN_ERROR_NOT_FINITE);
    nn_net_destroy(net);
    free(whole);
    free(x);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_nets_match_the_oracle_for_any_number_of_rows),
        cmocka_unit_test(nets_with_one_hidden_layer_match_the_oracle_at_every_width),
        cmocka_unit_test(wide_nets_match_the_oracle),
        cmocka_unit_test(delays_deliver_earlier_rows_until_a_reset),
        cmocka_unit_test(a_median_layer_ignores_a_wild_link),
        cmocka_unit_test(bad_numbers_are_errors_wherever_they_are),
        cmocka_unit_test(eight_threads_on_shared_weights_equal_the_serial_result),
        cmocka_unit_test(a_batch_cut_up_for_threads_keeps_its_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
