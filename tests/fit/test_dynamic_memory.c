/* Fails each allocation of an identification in turn. The sanitized build finds any leak. */
#include "support/plants.h"
#include "support/testing.h"

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *memory, size_t bytes);
void *__wrap_realloc(void *memory, size_t bytes);
void *__wrap_malloc(size_t bytes);
void *__wrap_calloc(size_t count, size_t bytes);

static long until_failure = -1;

void *__wrap_malloc(size_t bytes)
{
    return until_failure-- ? __real_malloc(bytes) : NULL;
}

void *__wrap_calloc(size_t count, size_t bytes)
{
    return until_failure-- ? __real_calloc(count, bytes) : NULL;
}

void *__wrap_realloc(void *memory, size_t bytes)
{
    return until_failure-- ? __real_realloc(memory, bytes) : NULL;
}

TEST(each_allocation_may_fail)
{
    const nn_dynamic_config config = {.size = sizeof config, .order = 1, .input_lags = 2};
    nn_record record = simulate_plant(plant_named("rational"), 70, 1);
    nn_dynamic_report report = {.size = sizeof report};
    nn_net *net = NULL;
    ((float *)record.y)[3] = 1e6f;
    for (long allocation = 0; !net; allocation++) {
        nn_error error = {0};
        until_failure = allocation;
        const nn_status status = nn_fit_dynamic(&net, &record, 1, 1, 1, &config, &report, &error);
        const int failed = until_failure < 0;
        until_failure = -1;
        assert_int_equal(status, failed ? NN_ERROR_MEMORY : NN_OK);
        assert_true(!failed || (!net && strstr(error.message, "memory")));
    }
    assert_true(report.members > 0 && report.glitches == 1); /* so every allocation was reached */
    nn_net_destroy(net);
    free_record(&record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_allocation_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
