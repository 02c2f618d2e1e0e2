#include "support/tables.h"

#include <stdio.h>

static const char pets[] = "id,size,coat,kind\n"
                           "1,2.5,short,dog\n"
                           "2,,long,cat\n"
                           "3,4,wiry,\n"
                           "4,5,,dog\n";

/* The ports, then each row, as in "a,k=x>y/1,1>2". */
static const char *contents_of(const nn_dataset *data)
{
    static char all[1024];
    size_t length = 0;
    for (size_t row = 0; row <= data->rows; row++)
        for (uint32_t i = 0; i < data->inputs + data->outputs; i++) {
            char text[64];
            if (!row)
                (void)snprintf(text, sizeof text, "%s%s%s", data->names[i] ? data->names[i] : "",
                               data->categories[i] ? "=" : "",
                               data->categories[i] ? data->categories[i] : "");
            else if (i < data->inputs)
                (void)nn_format_float(text, data->x[(row - 1) * data->inputs + i]);
            else
                (void)nn_format_float(text,
                                      data->target[(row - 1) * data->outputs + i - data->inputs]);
            length += (size_t)snprintf(all + length, sizeof all - length, "%s%s",
                                       i == data->inputs ? ">"
                                       : i               ? ","
                                       : row             ? "/"
                                                         : "",
                                       text);
        }
    return all;
}

/* `expected` is the dataset's contents, or after a "!" part of the error. It frees the table. */
static void check_outcome(nn_table *table, nn_status status, nn_dataset *data,
                          const nn_error *error, const char *expected, const char *remark)
{
    if (*expected == '!') {
        assert_int_not_equal(status, NN_OK);
        assert_holds(error->message, expected + 1);
    } else {
        assert_string_equal(status == NN_OK ? contents_of(data) : error->message, expected);
    }
    assert_holds(remarks_of(table), remark);
    nn_dataset_destroy(data);
    nn_table_destroy(table);
}

static void check_with(const char *text, nn_encoding encoding, const char *expected,
                       const char *remark)
{
    for (int consume = 0; consume < 2; consume++, encoding.flags |= NN_ENCODE_CONSUME) {
        nn_table *table = table_of(text, NN_SOURCE_LAZY);
        nn_dataset *data = NULL;
        nn_error error;
        encoding.size = sizeof encoding;
        const nn_status status = nn_table_encode(table, &encoding, &data, &error);
        assert_int_equal(nn_table_rows(table) == 0, consume && status == NN_OK);
        check_outcome(table, status, data, &error, expected, remark);
    }
}

static void check_encoding(const char *text, const char *target, uint32_t flags,
                           const char *expected, const char *remark)
{
    const nn_encoding encoding = {
        .flags = flags, .target_count = target != NULL, .targets = &target};
    check_with(text, encoding, expected, remark);
}

TEST(text_takes_a_port_for_each_value_and_gaps_are_reported)
{
    const char *const expected =
        "size,coat=long,coat=short>kind=cat,kind=dog/2.5,0,1>0,1/nan,1,0>1,0/5,nan,nan>0,1";
    check_encoding(pets, "kind", 0, expected, "1 row without a target left out, from line 4");
    check_encoding(pets, "KIND", 0, expected, "\"size\" (1), \"coat\" (1)");
    check_encoding(pets, "4", 0, expected, "unless asked for (identifiers): \"id\"");
}

TEST(a_dataset_knows_its_classes_columns_and_lines)
{
    nn_table *table = table_of(pets, 0);
    const char *target = "kind";
    const nn_encoding encoding = {.size = sizeof encoding, .target_count = 1, .targets = &target};
    nn_dataset *data, *valid = NULL;
    assert_ok(nn_table_encode(table, &encoding, &data, NULL));
    nn_table_destroy(table);
    assert_int_equal(data->classes, 2);
    assert_int_equal(data->empty, 2);
    assert_int_equal(data->lines[2], 5);
    assert_int_equal(data->columns[2], 2);
    table = table_of("kind,coat,size\ndog,short,7\n", 0);
    nn_error error;
    const nn_status status = nn_table_encode_like(table, data, 0, &valid, &error);
    check_outcome(table, status, valid, &error,
                  "size,coat=long,coat=short>kind=cat,kind=dog/7,0,1>0,1", "");
    nn_dataset_destroy(data);
}

TEST(numbers_are_classes_when_asked_or_so_named)
{
    check_encoding("x,y\n5,10\n3,2\n", "y", 0, "x>y/5>10/3>2", "");
    check_encoding("x,y\n5,10\n3,2.0\n", "y", NN_ENCODE_CLASSIFY, "x>y=2,y=10/5>0,1/3>1,0", "");
    check_encoding("x,Class\n5,1\n3,0\n", "class", 0, "x>Class=0,Class=1/5>0,1/3>1,0",
                   "as classes");
    check_encoding("x,class\n5,1\n3,0\n", "class", NN_ENCODE_REGRESS, "x>class/5>1/3>0", "");
    check_encoding("x,label\n5,1.5\n3,0\n", "label", 0, "x>label/5>1.5/3>0", "");
    check_encoding("x,y\n5,a\n3,a\n", "y", 0, "!same class", "");
    check_encoding("x,y\n5,123456789\n3,123456790\n", "y", NN_ENCODE_CLASSIFY, "!told apart", "");
}

TEST(letter_case_does_not_split_a_category)
{
    check_encoding("k\nmale\nMale\nmale\nAa\naa\n", NULL, 0,
                   "k=Aa,k=aa,k=male/0,0,1/0,0,1/0,0,1/1,0,0/0,1,0",
                   "\"Male\" is read as \"male\"");
}

TEST(inputs_can_be_chosen_and_ignored)
{
    const char *const names[] = {"b", "when", "c", "a"};
    const char *const text = "when,a,b,c\n0:01,1,2,3\n0:02,4,5x,6\n0:03,7,8,\n";
    check_with(text, (nn_encoding){.ignored = names, .ignored_count = 1}, "a,c/1,3/4,6/7,nan",
               "timestamps");
    check_with(text,
               (nn_encoding){.inputs = names + 1,
                             .input_count = 1,
                             .targets = names + 2,
                             .target_count = 2,
                             .flags = NN_ENCODE_KEEP_ROWS},
               "when>c,a/60>3,1/120>6,4/180>nan,7", "seconds");
    check_with(text, (nn_encoding){0}, "!line 3, column 3 (b): \"5x\" is not a number", "");
    check_with(
        text, (nn_encoding){.inputs = names, .input_count = 1, .targets = names, .target_count = 1},
        "!twice", "");
    check_with("b,when\n1,7\n2,3\n", (nn_encoding){.targets = names, .target_count = 2},
               "!no column of numbers", "");
    check_with("b,when,z\n1,x,5\n2,y,1\n", (nn_encoding){.targets = names, .target_count = 2},
               "!only target", "");
    check_encoding("time,y\n1,5\n2,6\n", "y", 0, "time>y/1>5/2>6", "");
    check_encoding("day,y\n01/02/2024,5\n", "y", 0, "!two ways", "");
    check_encoding("x,y\n1,\n", "y", 0, "!empty", "");
    check_encoding("1,2\n", "y", 0, "!no column \"y\"; there is no header", "");
    check_encoding("2 1 2\n1\n2 3\n4\n5 6\n", NULL, 0, "column 1>column 2,column 3/1>2,3/4>5,6",
                   "");
}

TEST(columns_in_memory_encode_as_a_file_does)
{
    float sizes[] = {2.5f, not_a_number(), 4};
    const char *const kinds[] = {"10", "9", NULL};
    const nn_column_data columns[] = {{"size", .numbers = sizes}, {"kind", .texts = kinds}};
    const nn_encoding encoding = {
        .size = sizeof encoding, .target_count = 1, .targets = &columns[1].name};
    nn_table *table;
    nn_dataset *data = NULL;
    nn_error error;
    assert_ok(nn_table_create(&table, columns, 2, 3, NULL));
    const nn_status status = nn_table_encode(table, &encoding, &data, &error);
    check_outcome(table, status, data, &error, "size>kind=9,kind=10/2.5>0,1/nan>1,0", "from row 3");
    sizes[2] = infinite();
    assert_int_equal(nn_table_create(&table, columns, 2, 3, &error), NN_ERROR_NOT_FINITE);
    assert_holds(error.message, "row 3, column 1 (size)");
    assert_int_equal(nn_table_create(&table, columns, 2, SIZE_MAX, NULL), NN_ERROR_LIMIT);
}

/* A net of three inputs, which fill with 9, and one output. */
static nn_net *net_with(const char *const *names, const char *const *categories)
{
    const nn_layer layers[] = {{.units = 3}, {.units = 1}};
    const nn_net_spec spec = {.size = sizeof spec,
                              .layer_count = 2,
                              .layers = layers,
                              .names = names,
                              .categories = categories};
    const nn_port port = {.spread = 1, .fill = 9};
    nn_net *net;
    assert_ok(nn_net_create(&net, &spec));
    for (uint32_t i = 0; i < 3; i++)
        assert_ok(nn_net_set_port(net, i, &port));
    return net;
}

static void check_binding(const nn_net *net, const char *text, uint32_t flags, const char *expected,
                          const char *remark)
{
    nn_table *table = table_of(text, NN_SOURCE_LAZY);
    nn_dataset *data = NULL;
    nn_error error;
    const nn_status status = nn_table_encode_for(table, net, flags, &data, &error);
    check_outcome(table, status, data, &error, expected, remark);
}

TEST(ports_find_their_columns_by_name)
{
    const char *const names[] = {"a", "k", "k", "y"}, *const categories[] = {NULL, "1.0", "big",
                                                                             NULL};
    const uint32_t only_inputs = NN_ENCODE_NO_TARGETS;
    nn_net *net = net_with(names, categories);
    check_binding(net, "y,K,other,a\n1,BIG,x,2\n3,1,4,\n,1,5,6\n", 0,
                  "a,k=1.0,k=big>y/2,0,1>1/9,1,0>3", "\"a\" (1)");
    check_binding(net, "a,k,y\n2,,\n", only_inputs, "a,k=1.0,k=big/2,9,9", "filled");
    check_binding(net, "2,big\n", only_inputs, "a,k=1.0,k=big/2,0,1", "in order");
    check_binding(net, "2,big,3\n", only_inputs, "!no header", "");
    check_binding(net, "a,y\n1,2\n", 0,
                  "!line 1: the column \"k\", which the model needs, is missing", "");
    check_binding(net, "a,k\n1,big\n2,huge\n", only_inputs,
                  "!line 3, column 2 (k): unknown category \"huge\"", "");
    check_binding(net, "k,a\n1,x\n2,y\n", only_inputs,
                  "!line 2, column 2 (a): \"x\" is not a number", "");
    check_binding(net, "a,k,y\n2,big,\n", 0, "!no row has a target", "");
    nn_net_destroy(net);
}

TEST(without_names_columns_go_by_order_or_number)
{
    nn_net *net = net_with(NULL, NULL);
    check_binding(net, "a,b,c,d,e\n1,2,3,4,5\n", 0, ",,>/1,2,3>4", "first 3 columns");
    check_binding(net, "1,2,3\n", 0, "!needs 4 columns", "");
    check_binding(net, "1 2 2\n1 2\n3 4\n", 0, "!not as many", "");
    nn_net_destroy(net);
    const char *const names[] = {"column 2", "column 3", "column 4", "column 1"};
    net = net_with(names, NULL);
    check_binding(net, "1,2,3,4\n", 0, "column 2,column 3,column 4>column 1/2,3,4>1", "");
    check_binding(net, "y,a,b,c\n1,2,3,4\n", NN_ENCODE_NO_TARGETS,
                  "column 2,column 3,column 4/2,3,4", "by number");
    check_binding(net, "2,3,4\n", NN_ENCODE_NO_TARGETS, "column 2,column 3,column 4/2,3,4",
                  "in order");
    nn_net_destroy(net);
}

TEST(test_encode_case_variants_with_meaning_stay_distinct)
{
    check_encoding("k\nmOhm\nMOhm\nmOhm\n", NULL, 0, "k=MOhm,k=mOhm/0,1/1,0/0,1", "");
    check_encoding("k,y\nMbit,9\nMbit,9.1\nMbit,8.9\nmbit,1\nmbit,1.1\nmbit,0.9\n", "y", 0,
                   "k=Mbit,k=mbit>y/1,0>9/1,0>9.1/1,0>8.9/0,1>1/0,1>1.1/0,1>0.9", "");
    check_encoding("x,y\n1,ok\n5,OK\n2,ok\n7,bad\n", "y", 0, "x>y=bad,y=ok/1>0,1/5>0,1/2>0,1/7>1,0",
                   "\"OK\" is read as \"ok\"");
}

TEST(test_encode_for_case_insensitive_match_is_unique_and_unused)
{
    const char *const names[] = {"p", "P", "k", "y"};
    const char *const categories[] = {NULL, NULL, "mOhm", NULL};
    nn_net *net = net_with(names, categories);
    const uint32_t flags = NN_ENCODE_NO_TARGETS;
    check_binding(net, "P,p,K\n1,2,MOHM\n", flags, "p,P,k=mOhm/2,1,1", "");
    check_binding(net, "P,k\n1,mOhm\n", flags, "!the column \"p\"", "");
    check_binding(net, "p,P,k\n1,2,mOhm\n3,4,MOhm\n", flags, "!unknown category \"MOhm\"", "");
    nn_net_destroy(net);
}

TEST(test_encode_keeps_rows_with_some_targets)
{
    const char *const targets[] = {"y", "z"};
    check_with("x,y,z\n5,1,\n3,,2\n4,,\n", (nn_encoding){.targets = targets, .target_count = 2},
               "x>y,z/5>1,nan/3>nan,2", "1 row without a target");
}

TEST(test_encode_leaves_out_column_without_data_in_used_rows)
{
    check_encoding("x,y,event\n5,1,\n3,2,\n,,Logged\n", "y", 0, "x>y/5>1/3>2",
                   "(empty in the rows that are used): \"event\"");
}

TEST(test_encode_offsets_keep_digits_beyond_float32)
{
    const char *const text = "hz,bar\n10000000.125,1.5\n10000000.375,2.5\n10000000.25,7\n";
    check_encoding(text, NULL, 0, "!NN_ENCODE_OFFSETS", "");
    nn_table *table = table_of(text, 0);
    const nn_encoding encoding = {.size = sizeof encoding, .flags = NN_ENCODE_OFFSETS};
    nn_dataset *data;
    assert_ok(nn_table_encode(table, &encoding, &data, NULL));
    assert_near(data->metadata->offsets[0] + data->x[0], 10000000.125, 1e-7);
    assert_near(data->metadata->offsets[0] + data->x[2], 10000000.375, 1e-7);
    assert_near(data->metadata->offsets[1], 0, 0);
    nn_dataset_destroy(data);
    nn_table_destroy(table);
}

TEST(test_encode_for_optional_targets)
{
    const char *const names[] = {"a", "b", "c", "y"};
    nn_net *net = net_with(names, NULL);
    check_binding(net, "a,b,c,y\n1,2,3,\n", NN_ENCODE_OPTIONAL_TARGETS, "a,b,c>y/1,2,3>nan", "");
    check_binding(net, "a,b,c\n1,2,3\n", NN_ENCODE_OPTIONAL_TARGETS, "a,b,c/1,2,3", "");
    check_binding(net, "a,b,c\n1,,3\n4,,5\n", NN_ENCODE_OPTIONAL_TARGETS,
                  "!(b): the input is empty in all 2 rows", "");
    nn_net_destroy(net);
}

TEST(a_stream_counts_filled_cells_over_all_batches)
{
    enum { ROWS = 5000 };
    char *text = calloc(ROWS, 6);
    for (size_t i = 0; i < (size_t)ROWS * 5; i++)
        text[i] = "1,,3\n"[i % 5];
    memcpy(text + (size_t)ROWS * 5, "1,2,3\n", sizeof "1,2,3\n");
    const nn_source source = text_source(text, 0);
    nn_net *net = net_with(NULL, NULL);
    nn_table *table;
    assert_ok(nn_table_open(&table, &source, NULL));
    size_t rows = 0;
    while (nn_table_rows(table)) {
        nn_dataset *data;
        assert_ok(
            nn_table_encode_for(table, net, NN_ENCODE_NO_TARGETS | NN_ENCODE_CONSUME, &data, NULL));
        rows += data->rows;
        nn_dataset_destroy(data);
        assert_ok(nn_table_next(table, NULL));
    }
    assert_int_equal(rows, ROWS + 1);
    assert_holds(remarks_of(table), "\"column 2\" (5000)");
    nn_table_destroy(table);
    nn_net_destroy(net);
    free(text);
}

TEST(null_arguments_are_survived)
{
    nn_dataset *data;
    assert_int_equal(nn_table_encode(NULL, NULL, &data, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_table_encode_like(NULL, NULL, 0, &data, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_table_encode_for(NULL, NULL, 0, &data, NULL), NN_ERROR_ARGUMENT);
    check_with(pets, (nn_encoding){.target_count = UINT32_MAX}, "!argument", "");
    nn_dataset_destroy(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_takes_a_port_for_each_value_and_gaps_are_reported),
        cmocka_unit_test(a_dataset_knows_its_classes_columns_and_lines),
        cmocka_unit_test(numbers_are_classes_when_asked_or_so_named),
        cmocka_unit_test(letter_case_does_not_split_a_category),
        cmocka_unit_test(inputs_can_be_chosen_and_ignored),
        cmocka_unit_test(columns_in_memory_encode_as_a_file_does),
        cmocka_unit_test(ports_find_their_columns_by_name),
        cmocka_unit_test(without_names_columns_go_by_order_or_number),
        cmocka_unit_test(test_encode_case_variants_with_meaning_stay_distinct),
        cmocka_unit_test(test_encode_for_case_insensitive_match_is_unique_and_unused),
        cmocka_unit_test(test_encode_keeps_rows_with_some_targets),
        cmocka_unit_test(test_encode_leaves_out_column_without_data_in_used_rows),
        cmocka_unit_test(test_encode_offsets_keep_digits_beyond_float32),
        cmocka_unit_test(test_encode_for_optional_targets),
        cmocka_unit_test(a_stream_counts_filled_cells_over_all_batches),
        cmocka_unit_test(null_arguments_are_survived),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
