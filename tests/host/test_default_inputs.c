/* Which columns become inputs, on simulated tables. */
#include "support/tables.h"
#include "support/text_buffer.h"

#include <stdio.h>

enum { ROW_COUNT = 300, SEED_COUNT = 5 };

typedef struct monotonic_column {
    const char *name;
    double start, step;
} monotonic_column;

/* How the target y and the second column z relate to the first column. */
typedef enum relation {
    LINEAR_SWEEP,
    WEAK_SWEEP,
    RESONANCE_SWEEP,
    PRODUCT_SWEEP,
    INDEPENDENT,
    DRIFTING_LOG,
    SORTED_CLASSES,
    RECURRING_CLASSES,
    THRESHOLD_CLASSES
} relation;

static void append_target(text_buffer *text, relation kind, double fraction, double z, double drift,
                          double noise)
{
    const double values[] = {[LINEAR_SWEEP] = fraction + 0.1 * z + 0.01 * noise,
                             [WEAK_SWEEP] = fraction + 10 * z + 0.05 * noise,
                             [RESONANCE_SWEEP] =
                                 1 / (1 + pow((fraction - 0.5) / 0.05, 2)) + 0.01 * (z + noise),
                             [PRODUCT_SWEEP] = fraction * z + 0.01 * noise,
                             [INDEPENDENT] = z + 0.1 * noise,
                             [DRIFTING_LOG] = z + drift,
                             [SORTED_CLASSES] = fraction < 0.5,
                             [RECURRING_CLASSES] = (int)(6 * fraction) % 2,
                             [THRESHOLD_CLASSES] = fraction + 0.1 * z < 0.5};
    if (kind >= SORTED_CLASSES)
        append_text(text, "%s\n", values[kind] > 0 ? "good" : "bad");
    else
        append_text(text, "%.6f\n", values[kind]);
}

/* Returns 1 if the column is an input, 0 if it is not, and -1 if encoding fails. */
static int encode_monotonic_column(monotonic_column column, relation kind, uint64_t seed,
                                   int is_shuffled, nn_error *error)
{
    nn_random random;
    nn_random_seed(&random, seed);
    text_buffer text = {0};
    append_text(&text, "%s,z,y\n", column.name);
    double drift = 0, z = 0;
    for (int row = 0; row < ROW_COUNT; row++) {
        const int index = is_shuffled ? row * 113 % ROW_COUNT : row;
        drift = 0.9 * drift + 0.4 * nn_random_normal(&random);
        z = kind == DRIFTING_LOG ? 0.9 * z + 0.4 * nn_random_normal(&random)
                                 : nn_random_normal(&random);
        append_text(&text, "%.15g,%.6f,", column.start + index * column.step, z);
        append_target(&text, kind, (double)index / (double)ROW_COUNT, z, drift,
                      nn_random_normal(&random));
    }
    const char *target = "y";
    const nn_encoding encoding = {
        .size = sizeof encoding, .flags = NN_ENCODE_OFFSETS, .target_count = 1, .targets = &target};
    nn_table *table = table_of(text.text, 0);
    nn_dataset *data = NULL;
    const int result =
        nn_table_encode(table, &encoding, &data, error) == NN_OK ? data->columns[0] == 0 : -1;
    nn_dataset_destroy(data);
    nn_table_destroy(table);
    free(text.text);
    return result;
}

static void check_selection(const monotonic_column *columns, size_t count, relation kind,
                            int is_shuffled, int expected)
{
    for (size_t i = 0; i < count * SEED_COUNT; i++)
        if (encode_monotonic_column(columns[i / SEED_COUNT], kind, i, is_shuffled, NULL) !=
            expected)
            fail_msg("column \"%s\", relation %d, seed %d", columns[i / SEED_COUNT].name, kind,
                     (int)i);
}

TEST(test_encode_keeps_sweep_that_determines_target)
{
    const monotonic_column sweeps[] = {{"dac_code", 0, 1},        {"sample_rate", 1000, 10},
                                       {"id_ma", 1, 1},           {"time_constant", 0, 0.1},
                                       {"carrier", 1.57e9, 1000}, {"pulse_width_us", 10, 10}};
    for (relation kind = LINEAR_SWEEP; kind <= PRODUCT_SWEEP; kind++)
        check_selection(sweeps, COUNT(sweeps), kind, 0, 1);
    check_selection(sweeps, 1, LINEAR_SWEEP, 1, 1);
}

TEST(test_encode_excludes_clock_of_any_name)
{
    const monotonic_column clocks[] = {{"time", 0, 0.1},  {"Zeit [s]", 5, 0.5}, {"wakati", 0, 0.25},
                                       {"c", 1.7e12, 20}, {"n", 0, 1},          {"ms", 1000, 10}};
    check_selection(clocks, COUNT(clocks), INDEPENDENT, 0, 0);
    check_selection(clocks, COUNT(clocks), DRIFTING_LOG, 0, 0);
    check_selection(clocks, COUNT(clocks), RECURRING_CLASSES, 0, 0);
    check_selection(clocks, 2, LINEAR_SWEEP, 0, 0);
}

TEST(test_encode_serial_number_never_predicts_class)
{
    const monotonic_column serials[] = {{"serial", 40001, 1}, {"part", 1, 1}, {"board", 900, -1}};
    check_selection(serials, COUNT(serials), SORTED_CLASSES, 0, 0);
    check_selection(serials, COUNT(serials), SORTED_CLASSES, 1, 0);
}

TEST(test_encode_class_sweep_needs_evidence)
{
    const monotonic_column level = {"level", 0, 0.05}, supply = {"supply_v", 0, 0.05};
    check_selection(&level, 1, THRESHOLD_CLASSES, 0, 1);
    check_selection(&supply, 1, SORTED_CLASSES, 0, 1);
    nn_error error;
    assert_int_equal(encode_monotonic_column(level, SORTED_CLASSES, 0, 0, &error), -1);
    assert_holds(error.message, "(level)");
    assert_holds(error.message, "--inputs, --time or --ignore");
}

TEST(test_encode_recording_name_never_predicts_class)
{
    const char *const names[] = {"recording", "source", "mode"};
    for (size_t i = 0; i < COUNT(names); i++) {
        const int is_setting = i == 2; /* its values recur, and with each class */
        text_buffer text = {0};
        append_text(&text, "%s,z,y\n", names[i]);
        for (int row = 0; row < ROW_COUNT; row++)
            append_text(&text, "take_%c,%d,%s\n", 'a' + row / 20 % (is_setting ? 3 : 26),
                        row * 7 % 11, row / 20 % 2 ? "on" : "off");
        const char *target = "y";
        const nn_encoding encoding = {
            .size = sizeof encoding, .target_count = 1, .targets = &target};
        nn_table *table = table_of(text.text, 0);
        nn_dataset *data;
        assert_ok(nn_table_encode(table, &encoding, &data, NULL));
        assert_int_equal(data->inputs, is_setting ? 4 : 1);
        nn_dataset_destroy(data);
        nn_table_destroy(table);
        free(text.text);
    }
}

TEST(test_encode_excludes_declared_time_and_run_columns)
{
    nn_table *table = table_of("a,b,c,y\n4,7,1,2\n2,3,5,1\n9,1,2,6\n", 0);
    const char *target = "y";
    const nn_encoding encoding = {.size = sizeof encoding, .target_count = 1, .targets = &target};
    nn_dataset *data;
    assert_int_equal(nn_table_set_time_column(table, "d", NULL), NN_ERROR_DATA);
    assert_ok(nn_table_set_time_column(table, "a", NULL));
    assert_ok(nn_table_set_run_column(table, "3", NULL));
    assert_ok(nn_table_encode(table, &encoding, &data, NULL));
    assert_int_equal(data->inputs, 1);
    assert_string_equal(data->names[0], "b");
    nn_dataset_destroy(data);
    nn_table_destroy(table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_encode_keeps_sweep_that_determines_target),
        cmocka_unit_test(test_encode_excludes_clock_of_any_name),
        cmocka_unit_test(test_encode_serial_number_never_predicts_class),
        cmocka_unit_test(test_encode_class_sweep_needs_evidence),
        cmocka_unit_test(test_encode_recording_name_never_predicts_class),
        cmocka_unit_test(test_encode_excludes_declared_time_and_run_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
