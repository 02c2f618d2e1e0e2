/* Ranking and selecting inputs. */
#include "support/testing.h"

enum { ROWS = 600 };
enum { NOISE, CURVED, CONSTANT, STRONG, COPY, NEAR_COPY, INPUTS };

static float x[ROWS][INPUTS], y[ROWS];

static void draw(void)
{
    nn_random random;
    nn_random_seed(&random, 1);
    for (int i = 0; i < ROWS; i++) {
        const float strong = nn_random_uniform(&random), curved = nn_random_uniform(&random);
        x[i][NOISE] = i % 9 ? nn_random_normal(&random) : not_a_number();
        x[i][CURVED] = curved * 1e-9f;
        x[i][CONSTANT] = 0.1f;
        x[i][STRONG] = strong;
        x[i][COPY] = 1e9f - 3e8f * strong;
        x[i][NEAR_COPY] = strong + 0.2f * nn_random_uniform(&random);
        y[i] = i % 50 ? strong + curved * curved : not_a_number();
    }
}

static void rank(const nn_data *inputs, const nn_data *targets, nn_rank *ranks)
{
    size_t bytes;
    assert_ok(nn_data_rank_size(inputs->columns, targets ? targets->columns : 0, &bytes));
    char *memory = malloc(bytes + 1);
    assert_int_equal(nn_data_rank(inputs, targets, ranks, memory, bytes / 2), NN_ERROR_MEMORY);
    assert_ok(nn_data_rank(inputs, targets, ranks, memory + 1, bytes));
    free(memory);
}

TEST(inputs_come_in_order_of_relevance_with_their_flags)
{
    draw();
    const nn_data inputs = {x[0], NULL, ROWS, INPUTS, 0}, targets = {y, NULL, ROWS, 1, 0};
    const uint32_t order[] = {STRONG, COPY, NEAR_COPY, CURVED, NOISE, CONSTANT};
    const uint32_t flags[] = {0, NN_RANK_REDUNDANT, 0, 0, 0, NN_RANK_CONSTANT};
    nn_rank ranks[INPUTS];
    rank(&inputs, &targets, ranks);
    for (int i = 0; i < INPUTS; i++) {
        assert_int_equal(ranks[i].column, order[i]);
        assert_int_equal(ranks[i].flags, flags[i]);
        assert_int_equal(ranks[i].twin, flags[i] == NN_RANK_REDUNDANT ? STRONG : order[i]);
    }
    /* The variances of the two terms are 1/3 and 4/45. */
    assert_near(ranks[0].relevance, sqrt(15.0 / 19), 0.03);
    assert_near(ranks[3].relevance, sqrt(4.0 / 19), 0.08);
    assert_true(ranks[4].relevance < 0.15f);

    uint32_t chosen[3];
    assert_int_equal(nn_rank_select(ranks, INPUTS, chosen, 3), 3);
    assert_true(chosen[0] == STRONG && chosen[1] == NEAR_COPY && chosen[2] == CURVED);
    assert_int_equal(nn_rank_select(NULL, INPUTS, chosen, 3), 0);
}

TEST(an_input_that_tells_one_class_from_the_rest_comes_first)
{
    static float classes[ROWS][3];
    draw();
    for (int i = 0; i < ROWS; i++)
        classes[i][x[i][CURVED] > 0 ? 2 : i % 2] = 1;
    const nn_data inputs = {x[0], NULL, ROWS, INPUTS, 0}, targets = {classes[0], NULL, ROWS, 3, 0};
    nn_rank ranks[INPUTS];
    rank(&inputs, &targets, ranks);
    assert_int_equal(ranks[0].column, CURVED);
    assert_true(ranks[0].relevance > 0.9f);
}

TEST(every_copy_among_many_columns_is_found_and_nothing_else)
{
    enum { WIDE = 300, FEW = 80 };
    nn_random random;
    nn_random_seed(&random, 2);
    float *wide = random_floats(&random, WIDE * FEW, 1);
    for (int i = 0; i < WIDE * FEW; i++)
        if (i % WIDE >= 200)
            wide[i] = wide[i - 200] * (i % 2 ? 5.0f : -5.0f) + 0.15f * wide[i];
    const nn_data inputs = {wide, NULL, FEW, WIDE, 0};
    nn_rank ranks[WIDE];
    rank(&inputs, NULL, ranks);
    for (uint32_t j = 0; j < WIDE; j++)
        assert_int_equal(ranks[j].twin, j % 200);
    free(wide);
}

TEST(advice_changes_at_five_and_ten_rows_a_weight)
{
    assert_non_null(strstr(nn_data_advice(499, 100), "than 5 "));
    assert_non_null(strstr(nn_data_advice(500, 100), "than 10 "));
    assert_non_null(nn_data_advice(999, 100));
    assert_null(nn_data_advice(1000, 100));
    assert_non_null(nn_data_advice(1000, SIZE_MAX));
}

TEST(bad_arguments_are_refused)
{
    const nn_data inputs = {x[0], NULL, ROWS, INPUTS, 0}, fewer = {y, NULL, 5, 1, 0};
    nn_rank ranks[INPUTS];
    size_t bytes;
    assert_int_equal(nn_data_rank_size(0, 1, &bytes), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_data_rank_size(UINT32_MAX, 1, &bytes), NN_ERROR_LIMIT);
    assert_int_equal(nn_data_rank(&inputs, NULL, ranks, NULL, 0), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_data_rank(&inputs, &fewer, ranks, &bytes, 1), NN_ERROR_MISMATCH);
}

TEST(test_data_rank_finds_every_copy_among_many_columns)
{
    enum { ROW_COUNT = 40, COLUMN_COUNT = 3000, ORIGINAL_COUNT = 2000 };
    nn_random random;
    nn_random_seed(&random, 1);
    float *values = random_floats(&random, (size_t)ROW_COUNT * COLUMN_COUNT, 1);
    for (size_t i = 0; i < (size_t)ROW_COUNT * COLUMN_COUNT; i++)
        if (i % COLUMN_COUNT >= ORIGINAL_COUNT)
            values[i] = (i % 2 ? -3.0f : 2.0f) * (values[i - ORIGINAL_COUNT] + 0.025f * values[i]);
    const nn_data data = {values, NULL, ROW_COUNT, COLUMN_COUNT, 0};
    size_t bytes = 0;
    assert_ok(nn_data_rank_size(COLUMN_COUNT, 0, &bytes));
    void *memory = malloc(bytes);
    nn_rank *ranks = calloc(COLUMN_COUNT, sizeof *ranks);
    assert_ok(nn_data_rank(&data, NULL, ranks, memory, bytes));
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        assert_int_equal(ranks[i].twin, ranks[i].column % ORIGINAL_COUNT);
    free(ranks);
    free(memory);
    free(values);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inputs_come_in_order_of_relevance_with_their_flags),
        cmocka_unit_test(an_input_that_tells_one_class_from_the_rest_comes_first),
        cmocka_unit_test(every_copy_among_many_columns_is_found_and_nothing_else),
        cmocka_unit_test(advice_changes_at_five_and_ten_rows_a_weight),
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(test_data_rank_finds_every_copy_among_many_columns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
