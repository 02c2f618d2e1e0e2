/* Fails each allocation in turn. The sanitized build finds what is then leaked. */
#include "support/tables.h"

void *__real_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes);
void *__real_realloc(void *block, size_t bytes);
void *__wrap_malloc(size_t bytes);
void *__wrap_calloc(size_t count, size_t bytes);
void *__wrap_realloc(void *block, size_t bytes);

static long until_failure = -1;

void *__wrap_malloc(size_t bytes)
{
    return until_failure-- ? __real_malloc(bytes) : NULL;
}

void *__wrap_calloc(size_t count, size_t bytes)
{
    return until_failure-- ? __real_calloc(count, bytes) : NULL;
}

void *__wrap_realloc(void *block, size_t bytes)
{
    return until_failure-- ? __real_realloc(block, bytes) : NULL;
}

static void fail_each_allocation(nn_status (*job)(nn_error *error))
{
    for (long allocation = 0;; allocation++) {
        nn_error error = {0};
        until_failure = allocation;
        const nn_status status = job(&error);
        const int none_failed = until_failure >= 0;
        until_failure = -1;
        if (none_failed) {
            assert_ok(status);
            assert_true(allocation > 4);
            return;
        }
        if (status != NN_OK) { /* a block that fails to shrink is no error */
            assert_int_equal(status, NN_ERROR_MEMORY);
            assert_holds(error.message, "memory");
        }
    }
}

static nn_status read_and_encode(nn_error *error)
{
    const nn_source source = text_source("a,\"k\"\"\",y\n1,x,u\n2,\"y\"\"\",\n3,x,v\n", 0);
    const char *target = "y";
    const nn_encoding encoding = {.size = sizeof encoding, .target_count = 1, .targets = &target};
    nn_table *table = NULL;
    nn_dataset *first = NULL, *second = NULL;
    nn_status status = nn_table_read(&table, &source, error);
    if (status == NN_OK)
        status = nn_table_encode(table, &encoding, &first, error);
    if (status == NN_OK)
        status = nn_table_encode_like(table, first, NN_ENCODE_CONSUME, &second, error);
    nn_dataset_destroy(first);
    nn_dataset_destroy(second);
    nn_table_destroy(table);
    return status;
}

static const char *log_text;

static nn_status read_log(nn_error *error)
{
    const char *const missing = "ERR";
    nn_source source = text_source(log_text, 0);
    source.missing_count = 1;
    source.missing = &missing;
    nn_table *table = NULL;
    const nn_status status = nn_table_read(&table, &source, error);
    nn_table_destroy(table);
    return status;
}

static nn_status create_from_arrays(nn_error *error)
{
    const char *const texts[] = {"10000000.25 Hz", "10000000.75 Hz"};
    const nn_column_array array = {sizeof array, NN_ARRAY_TEXT, "f", texts}, *columns = &array;
    nn_table *table = NULL;
    const nn_status status = nn_table_create_from_arrays(&table, &columns, 1, 2, NULL, error);
    nn_table_destroy(table);
    return status;
}

TEST(test_read_logs_survive_any_failed_allocation)
{
    log_text = "Log\na,b\nV,s\n0:00:01.5 -> 1,2s\nready\n0:00:02.5 -> 3,4s\n";
    fail_each_allocation(read_log);
    log_text = "0:00:01.5 -> a:1 V b:2\nready\n0:00:02.5 -> a:3 V b:ERR\n";
    fail_each_allocation(read_log);
    fail_each_allocation(create_from_arrays);
}

static nn_status import_net(nn_error *error)
{
    const char *text = "FANN_FLO_2.0\nnum_layers=2\nshortcut_connections=1\nlayer_sizes=2 1\n"
                       "neurons=(0, 0, 0) (0, 0, 0) (1, 0, 1)\nconnections=(0, 2)\n";
    nn_net *net = NULL;
    const nn_status status = nn_net_import_fann_text(&net, text, strlen(text), error);
    nn_net_destroy(net);
    return status;
}

TEST(tables_survive_any_failed_allocation)
{
    fail_each_allocation(read_and_encode);
}

TEST(the_fann_import_survives_any_failed_allocation)
{
    fail_each_allocation(import_net);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_read_logs_survive_any_failed_allocation),
        cmocka_unit_test(tables_survive_any_failed_allocation),
        cmocka_unit_test(the_fann_import_survives_any_failed_allocation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
