/* Training on threads gives the bits that it gives without, and small work starts none. */
#include "kernel/kernel.h"
#include "support/threads.h"

typedef struct task {
    const nn_rule *(*rule)(void);
    uint32_t sizes[3];
    size_t rows;
    float last_target; /* of the last row */
} task;

typedef struct outcome {
    float *params; /* after one step, and then the losses before and after it */
    size_t count;
    uint32_t dispatches;
    nn_status status;
} outcome;

static outcome train(const task *t, uint32_t workers)
{
    outcome o = {0};
    const nn_parallel parallel = {on_new_threads, &o.dispatches, workers};
    const nn_trainer_config config = {.size = sizeof config,
                                      .parallel = workers ? &parallel : NULL};
    nn_random random;
    nn_net *net;
    nn_trainer *trainer;
    nn_random_seed(&random, 1);
    float *x = random_floats(&random, t->rows * t->sizes[0], 1);
    float *target = random_floats(&random, t->rows * t->sizes[2], 1);
    const nn_samples samples = {.x = x, .target = target, .rows = t->rows};
    target[t->rows * t->sizes[2] - 1] = t->last_target;
    assert_ok(nn_net_create_mlp(&net, t->sizes, 3, NN_TANH, NN_LINEAR, 1));
    assert_ok(nn_trainer_create(&trainer, net, t->rule(), &config));
    o.count = nn_net_param_count(net) + 2;
    o.params = calloc(o.count, sizeof(float));
    o.status = nn_trainer_step_samples(trainer, &samples, &o.params[o.count - 2]);
    assert_int_equal(nn_trainer_loss(trainer, &samples, &o.params[o.count - 1]), o.status);
    assert_ok(nn_net_get_params(net, o.params, o.count - 2));
    nn_trainer_destroy(trainer);
    nn_net_destroy(net);
    free(x);
    free(target);
    return o;
}

static void compare(const task *t, uint32_t workers, int large, nn_status status)
{
    const outcome alone = train(t, 0), shared = train(t, workers);
    assert_int_equal(alone.status, status);
    assert_int_equal(shared.status, status);
    assert_memory_equal(alone.params, shared.params, alone.count * sizeof(float));
    assert_int_equal(shared.dispatches > 0, large && sizeof(void *) >= 8);
    free(alone.params);
    free(shared.params);
}

/* The wild target must reach the guards from whichever thread loads it. */
TEST(a_large_net_on_a_few_tiles_keeps_its_bits)
{
    compare(&(task){nn_rule_adam, {701, 290, 3}, 130, 0}, 2, 1, NN_OK);
    compare(&(task){nn_rule_momentum, {701, 290, 9}, 170, 500}, 3, 1, NN_OK);
}

TEST(a_small_net_on_many_rows_keeps_its_bits)
{
    compare(&(task){nn_rule_sgd, {8, 50, 2}, 4801, 500}, 2, 1, NN_OK);
    compare(&(task){nn_rule_lbfgs, {3, 30, 1}, 80000, 0}, 3, 1, NN_OK);
    compare(&(task){nn_rule_lm, {8, 20, 1}, 2100, 0}, 2, 1, NN_OK);
}

TEST(a_bad_row_on_another_thread_fails_the_step)
{
    const int tiles = nni_matrix_kernels_for(nni_select_kernels())->lanes > 0;
    compare(&(task){nn_rule_adam, {701, 290, 3}, 128, infinite()}, 2, tiles, NN_ERROR_NOT_FINITE);
    compare(&(task){nn_rule_sgd, {8, 50, 2}, 4801, infinite()}, 2, 1, NN_ERROR_NOT_FINITE);
}

TEST(small_work_starts_no_thread)
{
    compare(&(task){nn_rule_adam, {64, 128, 10}, 128, 0}, 2, 0, NN_OK);
    compare(&(task){nn_rule_lbfgs, {8, 16, 1}, 1000, 0}, 2, 0, NN_OK);
    compare(&(task){nn_rule_lm, {2, 16, 1}, 500, 0}, 2, 0, NN_OK);
}

TEST(a_gradient_summed_in_chunks_is_the_mean_of_its_parts)
{
    enum { ROWS = 6000, PART = 500, PARAMS = 501 };
    const uint32_t sizes[] = {8, 50, 1};
    nn_random random;
    nn_net *net;
    nn_trainer *trainer;
    nn_random_seed(&random, 1);
    float *x = random_floats(&random, 8 * ROWS, 1), *target = random_floats(&random, ROWS, 1);
    float gradient[PARAMS + 1];
    double mean[PARAMS + 1] = {0};
    assert_ok(nn_net_create_mlp(&net, sizes, 3, NN_TANH, NN_LINEAR, 1));
    assert_ok(nn_trainer_create(&trainer, net, nn_rule_sgd(), NULL));
    for (size_t first = 0; first < ROWS; first += PART) {
        const nn_samples part = {.x = x + 8 * first, .target = target + first, .rows = PART};
        assert_ok(nn_trainer_gradient(trainer, &part, gradient, PARAMS, &gradient[PARAMS]));
        for (size_t i = 0; i <= PARAMS; i++)
            mean[i] += (double)gradient[i] * (double)PART / (double)ROWS;
    }
    const nn_samples all = {.x = x, .target = target, .rows = ROWS};
    assert_ok(nn_trainer_gradient(trainer, &all, gradient, PARAMS, &gradient[PARAMS]));
    for (size_t i = 0; i <= PARAMS; i++)
        assert_near(gradient[i], mean[i], 1e-5);
    nn_trainer_destroy(trainer);
    nn_net_destroy(net);
    free(x);
    free(target);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_large_net_on_a_few_tiles_keeps_its_bits),
        cmocka_unit_test(a_small_net_on_many_rows_keeps_its_bits),
        cmocka_unit_test(a_bad_row_on_another_thread_fails_the_step),
        cmocka_unit_test(small_work_starts_no_thread),
        cmocka_unit_test(a_gradient_summed_in_chunks_is_the_mean_of_its_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
