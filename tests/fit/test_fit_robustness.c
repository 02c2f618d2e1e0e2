/* Row preparation under allocation failures and on randomly damaged tables. */
#include "support/fitting.h"

#include "fit/job.h"

static long allocations_until_failure, live_allocations;

static void *allocate_or_fail(size_t count, size_t item_bytes)
{
    void *memory = allocations_until_failure-- ? calloc(count, item_bytes) : NULL;
    live_allocations += memory != NULL;
    return memory;
}

static void free_counted(void *memory)
{
    live_allocations -= memory != NULL;
    free(memory);
}

/* A log with a far real input, a sentinel, a peak, a decimal shift, an empty cell and a duplicate.
 */
static sample_table create_damaged_log(void)
{
    sample_table table = simulate_table(law_noise, 3, 2, 100, 1);
    for (size_t i = 0; i < table.rows; i++) {
        float *x = table.x + 3 * i, *y = table.y + 2 * i;
        x[0] = sinf(0.2f * (float)i);
        x[1] = i % 10 ? x[1] : 65535;
        y[0] = 5 + x[0] + (i % 10 ? 0.0f : 0.9f);
        y[1] = x[2] > 0.85f ? 999 : x[2];
    }
    table.x[3 * 7 + 2] = -9999;
    table.x[3 * 9 + 1] = not_a_number();
    table.y[2 * 33] *= 10;
    memcpy(table.x + 3, table.x + 6, 3 * sizeof(float));
    memcpy(table.y + 2, table.y + 4, 2 * sizeof(float));
    return table;
}

/* Past the first allocations it samples the failures, since every trial allocates. */
static void fail_each_allocation(const nni_fit_job *request)
{
    nn_status status = NN_ERROR_MEMORY;
    for (long allocation = 0; status != NN_OK; allocation += allocation < 70 ? 1 : 13) {
        nni_fit_job job = *request;
        allocations_until_failure = allocation;
        status = nni_fit_run(&job);
        nni_fit_end(&job);
        assert_int_equal(status, allocations_until_failure < 0 ? NN_ERROR_MEMORY : NN_OK);
        assert_int_equal(live_allocations, 0);
    }
}

TEST(test_fit_run_reports_each_allocation_failure)
{
    sample_table table = create_damaged_log();
    const nn_samples rows = {table.x, table.y, NULL, NULL, table.rows};
    nni_fit_job job = {.heap = {allocate_or_fail, free_counted},
                       .given = rows,
                       .inputs = 3,
                       .outputs = 2,
                       .config = {.epochs = 1}};
    fail_each_allocation(&job);

    const uint32_t sizes[] = {3, 2, 2};
    nn_net *source = NULL;
    assert_ok(nn_net_create_mlp(&source, sizes, 3, NN_TANH, NN_SIGMOID, 0));
    job.source = source;
    job.config.validation = &rows;
    fail_each_allocation(&job);
    nn_net_destroy(source);
    free_sample_table(&table);
}

static void damage_values(nn_random *random, float *values, size_t rows, size_t columns)
{
    const float extremes[] = {-9999, 999, 65535, -40, 0, 3e30f, -3e38f, 1e-30f, not_a_number()};
    for (uint32_t damage = nn_random_below(random, 4); damage > 0; damage--) {
        const size_t column = nn_random_below(random, (uint32_t)columns);
        const size_t period = 1 + nn_random_below(random, 1u << nn_random_below(random, 6));
        const float value = extremes[nn_random_below(random, COUNT(extremes))];
        const size_t end = 1 + nn_random_below(random, (uint32_t)rows);
        for (size_t i = nn_random_below(random, (uint32_t)end); i < end; i += period)
            values[i * columns + column] = value;
    }
}

TEST(test_fit_accounts_for_every_row_of_damaged_tables)
{
    for (uint64_t seed = 0; seed < 60; seed++) {
        nn_random random;
        nn_random_seed(&random, seed);
        const int classifies = seed % 3 == 0;
        sample_table table =
            simulate_table(classifies ? law_disc : law_wave, 2 + nn_random_below(&random, 3),
                           classifies ? 2 : 1 + nn_random_below(&random, 2),
                           1 + nn_random_below(&random, 150), seed);
        damage_values(&random, table.x, table.rows, table.inputs);
        if (!classifies)
            damage_values(&random, table.y, table.rows, table.outputs);
        const nn_samples validation = {table.x, table.y, NULL, NULL, (table.rows + 1) / 2};
        nn_fit_config config = fit_defaults();
        config.task = classifies ? NN_FIT_CLASSIFY : NN_FIT_REGRESS;
        config.epochs = 2;
        config.validation = seed % 4 ? NULL : &validation;
        nn_fit_report report = {.size = sizeof report};
        nn_net *net = NULL;
        const nn_status status = nn_fit(&net, table.x, table.inputs, table.y, table.outputs,
                                        table.rows, &config, &report, NULL);
        assert_true(status == NN_OK || status == NN_ERROR_DATA);
        if (status == NN_OK) {
            assert_int_equal(report.used_rows + report.no_target_rows + report.outlier_rows,
                             table.rows);
            assert_true(is_finite(report.error) && is_finite(report.residual_autocorrelation));
        }
        nn_net_destroy(net);
        free_sample_table(&table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_fit_run_reports_each_allocation_failure),
        cmocka_unit_test(test_fit_accounts_for_every_row_of_damaged_tables),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
