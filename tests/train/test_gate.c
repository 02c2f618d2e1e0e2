/* The residual gate and the step normalization, on nets fitted to simulated sensors. */
#include "support/testing.h"

enum { INPUTS = 2, MAX_OUTPUTS = 2, FIT_ROWS = 600, MAX_PARAMETERS = 128, FAULT_START = 400 };

static const double noise[MAX_OUTPUTS] = {0.2, 4};

typedef struct sample {
    float x[INPUTS], target[MAX_OUTPUTS];
} sample;

/* A bridge voltage and a temperature, against a pressure and a much noisier second output. The
 * inputs complete a cycle in about 19 * slowness samples. */
static sample simulate_sample(int index, double slowness, nn_random *random)
{
    const double pressure = 300 + 200 * sin(index / (3.1 * slowness));
    const double temperature = 30 + 40 * sin(index / (13.7 * slowness));
    const double bridge = 0.18 * pressure * (1 - 3e-4 * pressure) * (1 - 0.003 * temperature);
    return (sample){
        {(float)bridge, (float)temperature},
        {(float)(pressure + noise[0] * nn_random_normal(random)),
         (float)(pressure / 2 + 2 * temperature + noise[1] * nn_random_normal(random))}};
}

static void set_ports_from_columns(nn_net *net, uint32_t first_port, const float *values,
                                   uint32_t columns)
{
    const nn_data data = {.values = values, .rows = FIT_ROWS, .columns = columns};
    nn_stats stats[2];
    assert_ok(nn_data_stats(&data, stats));
    for (uint32_t column = 0; column < columns; column++) {
        nn_port port;
        assert_ok(nn_stats_port(&stats[column], NN_SCALE_BOUNDED, &port));
        assert_ok(nn_net_set_port(net, first_port + column, &port));
    }
}

static void train_in_batch(nn_net *net, const float *x, const float *targets)
{
    const nn_samples samples = {.x = x, .target = targets, .rows = FIT_ROWS};
    const nn_run_config config = {.size = sizeof config, .epochs = 150};
    nn_trainer *trainer;
    assert_ok(nn_trainer_create(&trainer, net, nn_rule_lm(), NULL));
    assert_ok(nn_trainer_run(trainer, &samples, &config, NULL));
    nn_trainer_destroy(trainer);
}

static nn_net *fitted_nets[MAX_OUTPUTS];

static int fit_nets(void **state __attribute__((unused)))
{
    static float x[FIT_ROWS * INPUTS], targets[FIT_ROWS * MAX_OUTPUTS];
    for (uint32_t outputs = 1; outputs <= MAX_OUTPUTS; outputs++) {
        const uint32_t sizes[] = {INPUTS, 8, outputs};
        nn_random random;
        nn_random_seed(&random, 1);
        for (size_t row = 0; row < FIT_ROWS; row++) {
            const sample s = simulate_sample((int)row, 1, &random);
            memcpy(x + row * INPUTS, s.x, sizeof s.x);
            memcpy(targets + row * outputs, s.target, outputs * sizeof(float));
        }
        nn_net **net = &fitted_nets[outputs - 1];
        assert_ok(nn_net_create_mlp(net, sizes, 3, NN_TANH, NN_LINEAR, 1));
        set_ports_from_columns(*net, 0, x, INPUTS);
        set_ports_from_columns(*net, INPUTS, targets, outputs);
        train_in_batch(*net, x, targets);
    }
    return 0;
}

static int destroy_nets(void **state __attribute__((unused)))
{
    for (size_t i = 0; i < MAX_OUTPUTS; i++)
        nn_net_destroy(fitted_nets[i]);
    return 0;
}

typedef enum step_api { API_STEP, API_REPLAY, API_LEAN } step_api;

typedef struct stream {
    nn_net *net;
    nn_trainer *trainer;
    nn_replay *replay;
    void *memory;
    step_api api;
    nn_random random;
    int index;
    double slowness, gain, offset; /* of the plant */
    double initial_rmse;
} stream;

static sample get_next_sample(stream *s)
{
    sample next = simulate_sample(s->index++, s->slowness, &s->random);
    next.target[0] = (float)(s->gain * next.target[0] + s->offset);
    return next;
}

/* Of the first output, over the whole range of the plant as it is now. */
static double measure_rmse(const stream *s)
{
    stream test = *s;
    double sum = 0;
    test.index = 0;
    test.slowness = 1;
    nn_random_seed(&test.random, 77);
    while (test.index < 200) {
        const sample next = get_next_sample(&test);
        float y[MAX_OUTPUTS];
        assert_ok(nn_net_forward(s->net, next.x, y, 1));
        sum += pow(y[0] - next.target[0], 2);
    }
    return sqrt(sum / 200);
}

static stream open_stream(const nn_rule *rule, step_api api, uint32_t outputs)
{
    const size_t bytes = 1 << 16;
    stream s = {.api = api, .slowness = 1, .gain = 1, .memory = malloc(bytes)};
    nn_random_seed(&s.random, 2);
    assert_ok(nn_net_create_copy(&s.net, fitted_nets[outputs - 1], NULL, NULL));
    if (api == API_LEAN)
        assert_ok(nn_trainer_init_lean(&s.trainer, s.memory, bytes, s.net, 0.005f));
    else
        assert_ok(nn_trainer_create(&s.trainer, s.net, rule, NULL));
    if (api == API_REPLAY)
        assert_ok(nn_replay_init(&s.replay, s.memory, bytes, s.net, 16));
    s.initial_rmse = measure_rmse(&s);
    return s;
}

static void close_stream(stream *s)
{
    nn_trainer_destroy(s->trainer);
    nn_net_destroy(s->net);
    free(s->memory);
}

static void learn_sample(stream *s, const sample *next)
{
    if (s->api == API_REPLAY)
        assert_ok(nn_replay_step(s->replay, s->trainer, next->x, next->target, 3, NULL));
    else if (s->api == API_LEAN)
        assert_ok(nn_trainer_step_lean(s->trainer, next->x, next->target, NULL));
    else
        assert_ok(nn_trainer_step(s->trainer, next->x, next->target, 1, NULL));
}

static void learn_valid_samples(stream *s, int count)
{
    for (int i = 0; i < count; i++) {
        const sample next = get_next_sample(s);
        learn_sample(s, &next);
    }
}

#define assert_not_degraded(s) assert_near(measure_rmse(s), 0, 2 * (s)->initial_rmse)

/* Opens the online rules, replay and the lean step in turn. Returns 0 after the last. */
static int open_learner(size_t index, uint32_t outputs, stream *s)
{
    const nn_rule *rules[] = {nn_rule_sgd(), nn_rule_momentum(), nn_rule_adam(),
                              nn_rule_ekf(), nn_rule_sgd(),      nn_rule_sgd()};
    if (index >= COUNT(rules))
        return 0;
    *s = open_stream(rules[index],
                     index == 4   ? API_REPLAY
                     : index == 5 ? API_LEAN
                                  : API_STEP,
                     outputs);
    return 1;
}

TEST(test_trainer_step_default_options_keep_fitted_net)
{
    for (uint32_t run = 0; nn_rule_at(run / 4); run++) {
        if (nn_rule_at(run / 4)->needs & NN_NEEDS_ACTIVITY)
            continue;
        stream s = open_stream(nn_rule_at(run / 4), API_STEP, 1 + run % 2);
        s.slowness = run / 2 % 2 ? 50 : 1;
        for (int count = 1; count < 2000; count *= 2) {
            learn_valid_samples(&s, count);
            assert_not_degraded(&s);
        }
        assert_in_range(nn_trainer_get_rejected_count(s.trainer), 0, 8);
        close_stream(&s);
    }
}

TEST(test_trainer_step_default_minibatches_keep_fitted_net)
{
    stream s;
    for (size_t learner = 0; learner < 4 && open_learner(learner, 1, &s); learner++) {
        for (int step = 0; step < 200; step++) {
            float x[8 * INPUTS], targets[8];
            for (size_t row = 0; row < 8; row++) {
                const sample next = get_next_sample(&s);
                memcpy(x + row * INPUTS, next.x, sizeof next.x);
                targets[row] = step % 100 == 0 && row == 2 ? 0 : next.target[0];
            }
            assert_ok(nn_trainer_step(s.trainer, x, targets, 8, NULL));
        }
        assert_not_degraded(&s);
        assert_int_equal(nn_trainer_get_rejected_count(s.trainer), 2);
        close_stream(&s);
    }
}

TEST(test_trainer_step_rejects_one_wrong_target_at_any_time)
{
    const float errors[] = {6, -100, 700, 1e12f};
    const int indices[] = {0, 1, 2, 9, FAULT_START};
    stream s;
    for (size_t run = 0; run < COUNT(errors) * COUNT(indices) * MAX_OUTPUTS; run++)
        for (size_t learner = 0; open_learner(learner, 1 + run % 2, &s); learner++) {
            const float error = errors[run / 2 % COUNT(errors)];
            learn_valid_samples(&s, indices[run / 2 / COUNT(errors)]);
            /* Small errors need history: with an explicit rate, or beside a noisier output. */
            if (error != errors[0] || s.index == FAULT_START ||
                (s.api != API_LEAN && run % 2 == 0)) {
                sample wrong = get_next_sample(&s);
                wrong.target[0] += error;
                learn_sample(&s, &wrong);
            }
            for (int check = 0; check < 2; check++, learn_valid_samples(&s, 20))
                assert_near(measure_rmse(&s), 0, (s.api == API_LEAN ? 4 : 2.5) * s.initial_rmse);
            close_stream(&s);
        }
}

typedef enum fault_kind {
    FAULT_TARGET_HELD,
    FAULT_TARGET_AT_ZERO,
    FAULT_TARGET_NOISE_ONLY,
    FAULT_INPUT_HELD,
    FAULT_OFFSET_BURSTS,
    FAULT_RANDOM_BURST,
    FAULT_FREQUENT_SPIKES,
    FAULT_INPUT_SPIKES,
    FAULT_KIND_COUNT
} fault_kind;

static void apply_fault(fault_kind kind, int age, const sample *first, sample *next,
                        nn_random *random)
{
    if (kind == FAULT_TARGET_HELD)
        next->target[0] = first->target[0];
    else if (kind == FAULT_TARGET_AT_ZERO)
        next->target[0] = 0;
    else if (kind == FAULT_TARGET_NOISE_ONLY)
        next->target[0] = 250 + 0.2f * nn_random_normal(random);
    else if (kind == FAULT_INPUT_HELD)
        next->x[0] = first->x[0];
    else if (kind == FAULT_OFFSET_BURSTS && age % 200 < 15)
        next->target[0] += 40;
    else if (kind == FAULT_RANDOM_BURST && age < 150)
        next->target[0] = 300 + 300 * nn_random_uniform(random);
    else if (kind == FAULT_FREQUENT_SPIKES && age % 10 == 0)
        next->target[0] *= 10;
    else if (kind == FAULT_INPUT_SPIKES && age % 37 == 0)
        next->x[age % 2] *= 500;
}

TEST(test_trainer_step_rejects_sensor_faults)
{
    stream s;
    for (int run = 0; run < 2 * FAULT_KIND_COUNT; run++)
        for (size_t learner = 0; open_learner(learner, 1, &s); learner++) {
            s.slowness = run % 2 ? 8 : 1;
            learn_valid_samples(&s, FAULT_START);
            const sample first = get_next_sample(&s);
            for (int age = 0; age < 1000; age++) {
                sample next = get_next_sample(&s);
                apply_fault((fault_kind)(run / 2), age, &first, &next, &s.random);
                learn_sample(&s, &next);
            }
            assert_not_degraded(&s);
            learn_valid_samples(&s, 100); /* learning resumes when the sensor has recovered */
            const uint32_t rejected_count = nn_trainer_get_rejected_count(s.trainer);
            learn_valid_samples(&s, 100);
            assert_int_equal(nn_trainer_get_rejected_count(s.trainer), rejected_count);
            close_stream(&s);
        }
}

TEST(test_trainer_step_rejects_target_stuck_from_first_sample)
{
    stream s;
    for (size_t learner = 0; open_learner(learner, 1, &s); learner++) {
        for (int i = 0; i < 500; i++) {
            sample next = get_next_sample(&s);
            next.target[0] = 0;
            learn_sample(&s, &next);
        }
        assert_int_equal(nn_trainer_get_rejected_count(s.trainer), 500);
        close_stream(&s);
    }
}

TEST(test_trainer_step_tracks_step_change)
{
    const double changes[][2] = {{1, 5}, {1, -60}, {1.1, 0}, {0.8, 30}, {1, 400}};
    stream s;
    for (size_t run = 0; run < 2 * COUNT(changes); run++)
        for (size_t learner = 0; open_learner(learner, 1, &s); learner++) {
            learn_valid_samples(&s, run % 2 ? FAULT_START : 0);
            s.gain = changes[run / 2][0];
            s.offset = changes[run / 2][1];
            const double rmse_after_change = measure_rmse(&s);
            learn_valid_samples(&s, 2000);
            assert_near(measure_rmse(&s), 0, 0.1 * rmse_after_change + s.initial_rmse);
            assert_in_range(nn_trainer_get_rejected_count(s.trainer), 0, 40);
            close_stream(&s);
        }
}

TEST(test_trainer_step_explicit_rate_is_textbook)
{
    const float rate = 0.02f; /* setting the default value also makes it explicit */
    stream s = open_stream(nn_rule_sgd(), API_STEP, 1);
    const size_t count = nn_net_param_count(s.net);
    assert_ok(nn_trainer_set(s.trainer, "rate", rate));
    for (int step = 0; step < 300; step++) {
        const sample next = get_next_sample(&s);
        const nn_samples row = {.x = next.x, .target = next.target, .rows = 1};
        float before[MAX_PARAMETERS], after[MAX_PARAMETERS], gradient[MAX_PARAMETERS];
        assert_ok(nn_net_get_params(s.net, before, count));
        assert_ok(nn_trainer_gradient(s.trainer, &row, gradient, count, NULL));
        learn_sample(&s, &next);
        assert_ok(nn_net_get_params(s.net, after, count));
        for (size_t i = 0; i < count; i++)
            assert_near(after[i], before[i] - rate * gradient[i], 5e-7);
    }
    assert_int_equal(nn_trainer_get_rejected_count(s.trainer), 0);
    close_stream(&s);
}

/* Takes a checkpoint during every phase of a fault and of a change. */
TEST(test_trainer_read_checkpoint_resumes_gate_exactly)
{
    static unsigned char image[1 << 14];
    stream s, restored;
    for (size_t learner = 0; learner < 4; learner++) {
        open_learner(learner, 2, &s);
        open_learner(learner, 2, &restored);
        for (int step = 0; step < 700; step++) {
            s.offset = step < 550 ? 0 : 30;
            sample next = get_next_sample(&s);
            next.target[0] = step > 300 && step < 400 ? 0 : next.target[0];
            if (step % 7 == 0) {
                assert_ok(nn_trainer_write_checkpoint(restored.trainer, image, sizeof image));
                nn_trainer_destroy(restored.trainer);
                assert_ok(nn_trainer_create(
                    &restored.trainer, restored.net,
                    nn_rule_find((const char *[]){"sgd", "momentum", "adam", "ekf"}[learner]),
                    NULL));
                assert_ok(nn_trainer_read_checkpoint(restored.trainer, image, sizeof image));
            }
            learn_sample(&s, &next);
            learn_sample(&restored, &next);
        }
        float expected[MAX_PARAMETERS], actual[MAX_PARAMETERS];
        assert_ok(nn_net_get_params(s.net, expected, nn_net_param_count(s.net)));
        assert_ok(nn_net_get_params(restored.net, actual, nn_net_param_count(s.net)));
        assert_memory_equal(actual, expected, sizeof(float) * nn_net_param_count(s.net));
        close_stream(&s);
        close_stream(&restored);
    }
}

/* The epoch loop and minibatches with an explicit rate write checkpoints of version 1. */
TEST(test_trainer_step_rejects_first_sample_after_version_1_checkpoint)
{
    static unsigned char image[1 << 14];
    for (int has_run = 0; has_run < 2; has_run++) {
        stream s = open_stream(nn_rule_sgd(), API_STEP, 1);
        float x[FIT_ROWS * INPUTS], targets[FIT_ROWS];
        for (size_t row = 0; row < FIT_ROWS; row++) {
            const sample next = get_next_sample(&s);
            memcpy(x + row * INPUTS, next.x, sizeof next.x);
            targets[row] = next.target[0];
        }
        const nn_samples samples = {.x = x, .target = targets, .rows = FIT_ROWS};
        const nn_run_config config = {.size = sizeof config, .epochs = 1};
        assert_ok(nn_trainer_set(s.trainer, "rate", 0.005f));
        if (has_run)
            assert_ok(nn_trainer_run(s.trainer, &samples, &config, NULL));
        for (size_t row = 0; !has_run && row < FIT_ROWS; row += 2)
            assert_ok(nn_trainer_step(s.trainer, x + row * INPUTS, targets + row, 2, NULL));
        assert_ok(nn_trainer_write_checkpoint(s.trainer, image, sizeof image));
        assert_int_equal(image[8], 1);
        assert_ok(nn_trainer_read_checkpoint(s.trainer, image, sizeof image));
        sample wrong = get_next_sample(&s);
        wrong.target[0] += 100;
        learn_sample(&s, &wrong);
        learn_valid_samples(&s, 100);
        assert_int_equal(nn_trainer_get_rejected_count(s.trainer), 1);
        close_stream(&s);
    }
}

TEST(test_trainer_step_perceptron_keeps_fitted_output_layer)
{
    stream s = open_stream(nn_rule_sgd(), API_STEP, 1);
    nn_trainer_destroy(s.trainer);
    assert_ok(nn_net_freeze(s.net, 1, 1));
    assert_ok(nn_trainer_create(&s.trainer, s.net, nn_rule_perceptron(), NULL));
    learn_valid_samples(&s, FAULT_START);
    sample wrong = get_next_sample(&s);
    wrong.target[0] = 0;
    learn_sample(&s, &wrong);
    assert_not_degraded(&s);
    close_stream(&s);
}

static void simulate_class(nn_random *random, uint32_t label_shift, float *x, float *target)
{
    const uint32_t cluster = nn_random_below(random, 3);
    x[0] = (cluster == 1 ? 2.0f : 0) + 0.3f * nn_random_normal(random);
    x[1] = (cluster == 2 ? 2.0f : 0) + 0.3f * nn_random_normal(random);
    for (uint32_t j = 0; j < 3; j++)
        target[j] = (float)(j == (cluster + label_shift) % 3);
}

static int count_class_errors(nn_net *net, uint32_t label_shift)
{
    nn_random random;
    int error_count = 0;
    nn_random_seed(&random, 9);
    for (int i = 0; i < 300; i++) {
        float x[INPUTS], target[3], y[3];
        simulate_class(&random, label_shift, x, target);
        assert_ok(nn_net_forward(net, x, y, 1));
        error_count += y[0] * target[0] + y[1] * target[1] + y[2] * target[2] < 0.5f;
    }
    return error_count;
}

TEST(test_trainer_step_classifier_rejects_stuck_label_and_tracks_relabeling)
{
    static float x[FIT_ROWS * INPUTS], targets[FIT_ROWS * 3];
    const nn_rule *rules[] = {nn_rule_sgd(), nn_rule_momentum(), nn_rule_adam(), nn_rule_ekf()};
    const uint32_t sizes[] = {INPUTS, 6, 3};
    const float stuck_label[] = {1, 0, 0};
    nn_net *fitted, *net;
    nn_random random;
    nn_random_seed(&random, 4);
    for (size_t row = 0; row < FIT_ROWS; row++)
        simulate_class(&random, 0, x + row * INPUTS, targets + row * 3);
    assert_ok(nn_net_create_mlp(&fitted, sizes, 3, NN_TANH, NN_SOFTMAX, 1));
    set_ports_from_columns(fitted, 0, x, INPUTS);
    train_in_batch(fitted, x, targets);
    for (size_t i = 0; i < COUNT(rules); i++) {
        nn_trainer *trainer;
        assert_ok(nn_net_create_copy(&net, fitted, NULL, NULL));
        assert_ok(nn_trainer_create(&trainer, net, rules[i], NULL));
        for (int step = 0; step < 3000; step++) {
            float row[INPUTS], target[3];
            simulate_class(&random, step == 0 || step >= 1500, row, target);
            const int is_stuck = step > 500 && step < 1300;
            assert_ok(nn_trainer_step(trainer, row, is_stuck ? stuck_label : target, 1, NULL));
            if (step % 100 == 0 && step < 1500)
                assert_in_range(count_class_errors(net, 0), 0, 3);
        }
        assert_in_range(count_class_errors(net, 1), 0, 6);
        nn_trainer_destroy(trainer);
        nn_net_destroy(net);
    }
    nn_net_destroy(fitted);
}

/* A narrow peak keeps large residuals long after the rest is learned. */
TEST(test_trainer_step_untrained_net_learns_rare_feature)
{
    const uint32_t sizes[] = {2, 8, 1};
    const nn_rule *rules[] = {nn_rule_sgd(), nn_rule_momentum(), nn_rule_adam(), nn_rule_ekf()};
    for (size_t i = 0; i < COUNT(rules); i++) {
        nn_net *net;
        nn_trainer *trainer;
        nn_random random;
        nn_random_seed(&random, 3);
        assert_ok(nn_net_create_mlp(&net, sizes, 3, NN_TANH, NN_LINEAR, 1));
        assert_ok(nn_trainer_create(&trainer, net, rules[i], NULL));
        for (int step = 1; step <= 30000; step++) {
            const float x[] = {nn_random_uniform(&random), (float)(step > 3000 && step % 200 == 0)};
            const float target = 0.5f * x[0] + x[1];
            assert_ok(nn_trainer_step(trainer, x, &target, 1, NULL));
        }
        float y;
        assert_ok(nn_net_forward(net, (const float[]){0, 1}, &y, 1));
        assert_near(y, 1, 0.3); /* 0 if the gate rejects the feature */
        nn_trainer_destroy(trainer);
        nn_net_destroy(net);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_trainer_step_default_options_keep_fitted_net),
        cmocka_unit_test(test_trainer_step_default_minibatches_keep_fitted_net),
        cmocka_unit_test(test_trainer_step_rejects_one_wrong_target_at_any_time),
        cmocka_unit_test(test_trainer_step_rejects_sensor_faults),
        cmocka_unit_test(test_trainer_step_rejects_target_stuck_from_first_sample),
        cmocka_unit_test(test_trainer_step_tracks_step_change),
        cmocka_unit_test(test_trainer_step_explicit_rate_is_textbook),
        cmocka_unit_test(test_trainer_read_checkpoint_resumes_gate_exactly),
        cmocka_unit_test(test_trainer_step_rejects_first_sample_after_version_1_checkpoint),
        cmocka_unit_test(test_trainer_step_perceptron_keeps_fitted_output_layer),
        cmocka_unit_test(test_trainer_step_classifier_rejects_stuck_label_and_tracks_relabeling),
        cmocka_unit_test(test_trainer_step_untrained_net_learns_rare_feature),
    };
    return cmocka_run_group_tests(tests, fit_nets, destroy_nets);
}
