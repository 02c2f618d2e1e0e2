/* The files in tests/golden fix format version 1: every later library must pass on them as they
 * are. The program runs from the repository's root. */
#include <stdio.h>

#include "golden_checkpoints.h"
#include "support/testing.h"

enum { MOST_BYTES = 16384, MOST_OUTPUTS = 128, DYNAMIC_WARMUP = 12 };

#define GOLDEN "tests/golden/"

static nn_net *load_net(const char *path)
{
    nn_net *net = NULL;
    assert_ok(nn_net_load(&net, path, NULL));
    return net;
}

static void assert_file_holds(const char *path, const void *image, size_t bytes)
{
    static unsigned char held[MOST_BYTES];
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    assert_int_equal(fread(held, 1, sizeof held, file), bytes);
    assert_int_equal(fclose(file), 0);
    assert_memory_equal(held, image, bytes);
}

static void assert_writes_back(const nn_net *net, const char *path)
{
    static unsigned char image[MOST_BYTES];
    assert_ok(nn_net_write_image(net, image, sizeof image));
    assert_file_holds(path, image, nn_net_image_size(net));
}

/* Inputs and expected outputs. They are found by the net's own names and categories. */
static nn_dataset *load_rows(const nn_net *net, const char *path)
{
    nn_table *table = NULL;
    nn_dataset *rows = NULL;
    assert_ok(nn_table_load(&table, path, NULL));
    assert_ok(nn_table_encode_for(table, net, 0, &rows, NULL));
    nn_table_destroy(table);
    assert_in_range(rows->rows * rows->outputs, 16, MOST_OUTPUTS);
    return rows;
}

/* The tolerance is a share of each output's spread. */
static void assert_outputs(const nn_net *net, const nn_dataset *rows, const float *y, double share)
{
    for (size_t i = 0; i < rows->rows * rows->outputs; i++) {
        nn_port port = {0};
        assert_ok(nn_net_get_port(net, rows->inputs + (uint32_t)(i % rows->outputs), &port));
        assert_near(y[i], rows->target[i], share * port.spread);
    }
}

static void assert_forward(nn_net *net, const char *path)
{
    float y[MOST_OUTPUTS];
    nn_dataset *rows = load_rows(net, path);
    assert_ok(nn_net_forward(net, rows->x, y, rows->rows));
    assert_outputs(net, rows, y, 1e-4);
    nn_dataset_destroy(rows);
}

TEST(a_static_model_keeps_its_names_categories_scaling_and_bytes)
{
    nn_net *net = load_net(GOLDEN "static.nn");
    assert_string_equal(nn_net_port_name(net, 5), "temp \302\260C");
    assert_string_equal(nn_net_port_category(net, 2), "PTFE");
    assert_forward(net, GOLDEN "static.csv");
    assert_writes_back(net, GOLDEN "static.nn");
    nn_net_destroy(net);
}

TEST(a_dynamic_model_keeps_its_median_its_observer_and_its_bytes)
{
    nn_net *net = load_net(GOLDEN "dynamic.nn");
    assert_forward(net, GOLDEN "dynamic.csv");

    float y[MOST_OUTPUTS];
    nn_dataset *rows = load_rows(net, GOLDEN "dynamic.csv");
    nn_dataset *observed = load_rows(net, GOLDEN "observed.csv");
    float measured[MOST_OUTPUTS];
    for (size_t row = 0; row < rows->rows; row++)
        measured[row] = row < DYNAMIC_WARMUP ? 1 + (float)row / 16 : not_a_number();
    nn_net_reset(net);
    assert_ok(nn_net_observe(net, rows->x, measured, y, rows->rows));
    assert_outputs(net, observed, y, 1e-4);

    assert_writes_back(net, GOLDEN "dynamic.nn");
    nn_dataset_destroy(observed);
    nn_dataset_destroy(rows);
    nn_net_destroy(net);
}

TEST(an_integer_model_keeps_its_outputs_to_the_last_step_and_its_bytes)
{
    nn_net *net = NULL;
    nn_quant *quant = NULL;
    assert_ok(nn_model_load(&net, &quant, GOLDEN "integer.nn", NULL));
    float y[MOST_OUTPUTS];
    nn_dataset *rows = load_rows(net, GOLDEN "integer.csv");
    assert_ok(nn_quant_predict(quant, rows->x, y, rows->rows));
    assert_outputs(net, rows, y, 0.25 / 32768);

    size_t bytes = 0;
    const void *image = nn_quant_image(quant, &bytes);
    assert_file_holds(GOLDEN "integer.nn", image, bytes);
    nn_dataset_destroy(rows);
    nn_quant_destroy(quant);
    nn_net_destroy(net);
}

TEST(a_checkpoint_keeps_its_weights_options_place_and_bytes)
{
    static unsigned char image[MOST_BYTES];
    nn_net *net = load_net(GOLDEN "static.nn");
    nn_trainer *trainer = NULL;
    assert_ok(nn_trainer_create(&trainer, net, nn_rule_momentum(), NULL));
    assert_ok(nn_trainer_load(trainer, GOLDEN "momentum.checkpoint", NULL));
    assert_forward(net, GOLDEN "momentum.csv");
    assert_ok(nn_trainer_write_checkpoint(trainer, image, sizeof image));
    assert_file_holds(GOLDEN "momentum.checkpoint", image, nn_trainer_checkpoint_size(trainer));

    float rate = 0;
    assert_ok(nn_trainer_get(trainer, "rate", &rate));
    assert_near(rate, 0.03125, 0);
    nn_dataset *rows = load_rows(net, GOLDEN "static.csv");
    const nn_samples samples = {.x = rows->x, .target = rows->target, .rows = rows->rows};
    const nn_run_config run = {.size = sizeof run, .epochs = 2, .flags = NN_RUN_RESUME};
    nn_progress progress = {.size = sizeof progress};
    assert_ok(nn_trainer_run(trainer, &samples, &run, &progress));
    assert_int_equal(progress.epoch, 5); /* a new run would have ended at 2 */
    nn_dataset_destroy(rows);
    nn_trainer_destroy(trainer);
    nn_net_destroy(net);
}

TEST(test_trainer_write_checkpoint_accepts_unseeded_loaded_net)
{
    static unsigned char image[MOST_BYTES];
    nn_net *net = load_net(GOLDEN "static.nn");
    nn_trainer *trainer = NULL;
    assert_ok(nn_trainer_create(&trainer, net, nn_rule_sgd(), NULL));
    assert_ok(nn_trainer_write_checkpoint(trainer, image, sizeof image));
    assert_ok(nn_trainer_read_checkpoint(trainer, image, sizeof image));
    nn_trainer_destroy(trainer);
    nn_net_destroy(net);
}

/* Compares the net's parameters with the next line of a rule_*.txt file. */
static void assert_next_parameters(const nn_net *net, FILE *expected_file, double tolerance)
{
    float parameters[MOST_OUTPUTS];
    char line[MOST_BYTES], *next = line;
    const size_t count = nn_net_param_count(net);
    assert_ok(nn_net_get_params(net, parameters, count));
    assert_non_null(fgets(line, sizeof line, expected_file));
    for (size_t i = 0; i < count; i++) {
        const float expected = strtof(next, &next);
        assert_near(parameters[i], expected, tolerance);
    }
    assert_string_equal(next, "\n");
}

static void assert_checkpoint_resumes(const golden_case *golden)
{
    static unsigned char image[MOST_BYTES];
    char checkpoint_path[64], expected_path[64];
    (void)snprintf(checkpoint_path, sizeof checkpoint_path, GOLDEN "rule_%s.checkpoint",
                   golden->name);
    (void)snprintf(expected_path, sizeof expected_path, GOLDEN "rule_%s.txt", golden->name);
    FILE *expected_file = fopen(expected_path, "rb");
    assert_non_null(expected_file);
    nn_net *net = NULL;
    nn_trainer *trainer = NULL;
    assert_ok(create_golden_net(golden, 99, &net));
    assert_ok(create_golden_trainer(golden, net, &trainer));

    assert_ok(nn_trainer_load(trainer, checkpoint_path, NULL));
    assert_next_parameters(net, expected_file, 0);
    assert_ok(nn_trainer_write_checkpoint(trainer, image, sizeof image));
    assert_file_holds(checkpoint_path, image, nn_trainer_checkpoint_size(trainer));

    /* Kernels round differently, and a line search or a linear solve amplifies the difference. */
    assert_ok(train_golden_case(golden, trainer, GOLDEN_STEPS));
    assert_next_parameters(net, expected_file, golden->schedule == GOLDEN_FULL_BATCH ? 5e-3 : 2e-4);

    assert_int_equal(fclose(expected_file), 0);
    nn_trainer_destroy(trainer);
    nn_net_destroy(net);
}

TEST(test_trainer_load_version_1_resumes_every_rule)
{
    for (size_t i = 0; i < COUNT(golden_cases); i++)
        assert_checkpoint_resumes(&golden_cases[i]);
}

TEST(test_trainer_load_version_2_resumes_gate)
{
    for (size_t i = 0; i < COUNT(golden_gate_cases); i++)
        assert_checkpoint_resumes(&golden_gate_cases[i]);
}

TEST(test_golden_cases_cover_every_rule)
{
    for (uint32_t i = 0; nn_rule_at(i); i++) {
        size_t case_count = 0;
        for (size_t k = 0; k < COUNT(golden_cases); k++)
            case_count += !strcmp(golden_cases[k].rule, nn_rule_at(i)->name);
        assert_true(case_count > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_static_model_keeps_its_names_categories_scaling_and_bytes),
        cmocka_unit_test(a_dynamic_model_keeps_its_median_its_observer_and_its_bytes),
        cmocka_unit_test(an_integer_model_keeps_its_outputs_to_the_last_step_and_its_bytes),
        cmocka_unit_test(a_checkpoint_keeps_its_weights_options_place_and_bytes),
        cmocka_unit_test(test_trainer_write_checkpoint_accepts_unseeded_loaded_net),
        cmocka_unit_test(test_trainer_load_version_1_resumes_every_rule),
        cmocka_unit_test(test_trainer_load_version_2_resumes_gate),
        cmocka_unit_test(test_golden_cases_cover_every_rule),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
