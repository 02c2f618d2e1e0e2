/* The contents of cells: units, labels, missing values, dates, separators and precision. */
#include "table_checks.h"

#include <math.h>

static nn_table *read_with(const char *text, nn_source options)
{
    nn_table *table = NULL;
    nn_error error = {0};
    options.size = sizeof options;
    options.data = text;
    options.bytes = strlen(text);
    if (nn_table_read(&table, &options, &error) != NN_OK)
        fail_msg("%s", error.message);
    return table;
}

static void check_contents_with(const char *text, nn_source options, const char *expected)
{
    nn_table *table = read_with(text, options);
    assert_string_equal(format_contents(table), expected);
    nn_table_destroy(table);
}

static void check_contents(const char *text, const char *expected)
{
    check_contents_with(text, (nn_source){0}, expected);
}

TEST(test_read_constant_affixes_give_numbers)
{
    const char *const cases[][3] = {{"10.5C", "-2C", "C"},
                                    {"10.5 V", "-2 V", "V"},
                                    {"10.5%", "-2%", "%"},
                                    {"10.5 m/s^2", "-2 m/s^2", "m/s^2"},
                                    {"1.05e1mA", "-2e0mA", "mA"},
                                    {"10.5 deg C", "-2 deg C", "deg C"},
                                    {"duty:10.5", "duty:-2", NULL},
                                    {"oil temp = 10.5 K", "oil temp = -2 K", "K"},
                                    {"$10.5", "$-2", NULL},
                                    {"\"10.5 kPa\"", "\"-2 kPa\"", "kPa"},
                                    {"10.5", "-0x2", NULL},
                                    {"10.5 days", "-2 day", "days"},
                                    {"10.5\xC2\xB0", "-2\xC2\xB0", "\xC2\xB0"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        char text[200];
        (void)snprintf(text, sizeof text, "a,b\n7,%s\n4,%s\n", cases[i][0], cases[i][1]);
        nn_table *table = table_of(text, 0);
        assert_string_equal(format_contents(table), "a,b/7,10.5/4,-2");
        const char *unit = get_column(table, 1).unit;
        assert_string_equal(unit ? unit : "none", cases[i][2] ? cases[i][2] : "none");
        nn_table_destroy(table);
    }
    check_contents("a,b\n0x1A3,0b101\n0XfF,0b0\n", "a,b/419,5/255,0");
    check_contents("a;b\n1,5 V;0\n2 V;5 %\n", "a,b/1.5,0/2,5");
    check_contents("[1.5, 2]\n[3, 4]\n", "column 1,column 2/1.5,2/3,4");
    check_contents("adc\n1.5 V\n2.5 V\n", "adc/1.5/2.5");
}

TEST(test_read_unparsable_numbers_are_errors)
{
    const char *const cases[][2] = {{"a,b\n1,1.5 V\n2,950 mV\n3,2.5 V\n", "the unit varies"},
                                    {"a,b\n1,512MB\n2,1GB\n3,256MB\n", "the unit varies"},
                                    {"a,b\n1,1.5 V\n2,2.5\n3,2.5 V\n", "other cells have \"V\""},
                                    {"a,b\n1,x:1.5\n2,y:2.5\n3,x:3.5\n", "the label varies"},
                                    {"a\tb\n1\t(-1dB,-2deg)\n2\t(-3dB,-4deg)\n", "list of numbers"},
                                    {"a,b\n1,(5)\n2,(6)\n", "\"(5)\" is not a number"},
                                    {"a,b\n1,1.5\n2,<0.5\n3,2.5\n", "\"<0.5\" is not a number"},
                                    {"a,b\n1,1.5\n2,ERR\n3,2.5\n", "--missing"}};
    for (size_t i = 0; i < COUNT(cases); i++)
        check_error(cases[i][0], NN_ERROR_PARSE, cases[i][1]);
    char text[1024] = "adc,y\n";
    for (int i = 0; i < 60; i++)
        (void)sprintf(text + strlen(text), "%03X,%d\n", 17 * i, i % 7);
    check_error(text, NN_ERROR_PARSE, "prefix 0x");
}

TEST(test_read_codes_with_digits_stay_text)
{
    const char *const cases[][3] = {{"1st", "2nd", "3rd"},
                                    {"4wd", "fwd", "rwd"},
                                    {"SN12", "SN13", "SN12"},
                                    {"12A", "14C", "12A"},
                                    {"10-19", "20-29", "10-19"},
                                    {"v1.2", "v1.10", "v1.1"},
                                    {"1.6 TDI", "2.0 TSI", "1.6 TDI"},
                                    {"[0.5, 1.5)", "[1.5, 2.5)", "[0.5, 1.5)"},
                                    {"1.jpg", "2.jpg", "3.jpg"},
                                    {"1.2.3", "1.2.4", "1.3.0"},
                                    {"007", "abc", "x9"},
                                    {"over", "under", "over"},
                                    {"(0, 0)", "(0, 0)", "(0, 0)"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        char text[200];
        (void)snprintf(text, sizeof text, "a;k\n5;%s\n2;%s\n9;%s\n", cases[i][0], cases[i][1],
                       cases[i][2]);
        nn_table *table = table_of(text, 0);
        assert_int_equal(get_column(table, 1).kind,
                         *cases[i][0] == '(' ? NN_COLUMN_TEXT : NN_COLUMN_CATEGORY);
        for (size_t row = 0; row < 3; row++)
            assert_string_equal(nn_table_text(table, row, 1), cases[i][row]);
        nn_table_destroy(table);
    }
}

TEST(test_read_repeated_text_is_a_category_up_to_the_limit)
{
    char *text = calloc(1000, 16), *position = text;
    for (int i = 0; i < 900; i++)
        position += sprintf(position, "SN%d,%d\n", i % 300, i % 7);
    nn_table *table = table_of(text, 0);
    assert_int_equal(get_column(table, 0).kind, NN_COLUMN_CATEGORY);
    assert_int_equal(get_column(table, 0).categories, 300);
    nn_table_destroy(table);
    free(text);
}

TEST(test_read_overflow_markers_are_empty_cells)
{
    const char *const markers[] = {"ovf",     "-inf", "OL",        "+OVER",
                                   "****",    "-",    "None",      "1.#INF",
                                   "9.9E+37", "NULL", "-9.91e+37", "unavailable"};
    for (size_t i = 0; i < COUNT(markers); i++) {
        char text[200];
        (void)snprintf(text, sizeof text, "a,b\n7,%s\n4,2.5\n5,3\n", markers[i]);
        check_contents(text, "a,b/7,/4,2.5/5,3");
    }
    check_contents("a,b\n7,1.5C\n4,nanC\n5,ovf\n6,2C\n", "a,b/7,1.5/4,/5,/6,2");
    check_contents("nan,nan\n1,2\n", "column 1,column 2/,/1,2");
}

TEST(test_read_marker_in_text_is_decided_by_evidence)
{
    check_reading("a,k\n7,null\n4,wave\n5,null\n", "a,k/7,null/4,wave/5,null", "--missing null");
    check_contents("a,k\n7,NA\n,EU\n5,None\n", "a,k/7,NA/,EU/5,None");
    check_contents("a,k\n7,NA\nNA,male\n5,null\n", "a,k/7,/,male/5,null");
    check_contents("a,k\n7,?\n4,x\n5,NaN\n", "a,k/7,/4,x/5,");
    check_contents("a,k\n7,\"NA\"\nNA,\"EU\"\n5,NA\n6,\"007\"\n8,\"EU\"\n9,\"EU\"\n",
                   "a,k/7,NA/,EU/5,/6,007/8,EU/9,EU");
    char text[512] = "a,k\n1,NA\n";
    for (int i = 0; i < 30; i++)
        (void)sprintf(text + strlen(text), "%d,%s\n", i % 5, i % 2 ? "male" : "female");
    nn_table *table = table_of(text, 0);
    assert_int_equal(get_column(table, 1).empty, 1);
    nn_table_destroy(table);
}

TEST(test_read_declared_missing_values)
{
    const char *const missing[] = {"ERR", "-999", "null"};
    const nn_source options = {.missing_count = 3, .missing = missing};
    check_contents_with("a,b,k\nERR,ERR,x\n-999.0,2C,null\n5,-999C,x\n6,3C,y\n", options,
                        "a,b,k/,,x/,2,/5,,x/6,3,y");
    nn_source source = text_source("a\n1\n", 0);
    source.missing_count = 1;
    nn_table *table;
    assert_int_equal(nn_table_read(&table, &source, NULL), NN_ERROR_ARGUMENT);
}

TEST(test_read_model_decides_categories_and_rows)
{
    const nn_layer layers[] = {{.units = 4}, {.units = 1}};
    const char *const names[] = {"a", "k", "k", "k", "y"};
    const char *const categories[] = {NULL, "null", "4wd", "007", NULL};
    const nn_net_spec spec = {.size = sizeof spec,
                              .layer_count = 2,
                              .layers = layers,
                              .names = names,
                              .categories = categories};
    nn_net *net;
    assert_ok(nn_net_create(&net, &spec));
    const nn_source options = {.flags = NN_SOURCE_LAZY, .model = net};
    check_contents_with("a,k\nnull,null\n2,NA\n3,007\n", options, "a,k/,null/2,/3,007");
    check_contents_with("a,k\n1,4wd\n2,4wd\n", options, "a,k/1,4wd/2,4wd");
    check_contents_with("a,y\n,\n10,1\n,\n30,3\n,\n", options, "a,y/,/10,1/,/30,3/,");
    check_contents_with("a,y\nERR,ERR\n20,2\nx,z\nheater on\n3,3\n", options,
                        "a,y/ERR,ERR/20,2/x,z/3,3");
    check_contents_with("a,y\nV,V\n20,2\n", options, "a,y/20,2");
    nn_source source = text_source("a,y\n1,2\n3,4\n5\n", 0);
    source.model = net;
    nn_table *table;
    assert_int_equal(nn_table_read(&table, &source, NULL), NN_ERROR_PARSE);
    nn_net_destroy(net);
}

TEST(test_read_thousands_separators_are_right_or_refused)
{
    check_contents("rpm;y\n975;1\n1.000;2\n1.025;3\n", "rpm,y/975,1/1000,2/1025,3");
    check_contents("rpm,y\n975,1\n\"1,000\",2\n", "rpm,y/975,1/1000,2");
    check_contents("rpm\ty\n975\t1\n1.000\t2\n", "rpm,y/975,1/1000,2");
    check_contents("a\tb\n1.250\t2.125\n3.500\t4.000\n", "a,b/1.25,2.125/3.5,4");
    check_contents("a;b\n1.250;0.125\n3.500;4.000\n", "a,b/1.25,0.125/3.5,4");
    check_contents("a;b\n1.250;1.000.000\n", "a,b/1250,1000000");
    check_error("a;b\n1.250;2\n3.500;4\n", NN_ERROR_PARSE, "ambiguous");
    check_error("a\tb\n975\t2\n1.025\t4\n", NN_ERROR_PARSE, "--decimal");
    check_contents_with("a;b\n1.250;2\n", (nn_source){.decimal = ','}, "a,b/1250,2");
    char *text = calloc(1000, 16), *position = text + sprintf(text, "rpm;y\n");
    for (int i = 0; i < 900; i++)
        position += sprintf(position, "%d;1\n", 100 + i);
    (void)sprintf(position, "1.000;1\n");
    nn_table *table = table_of(text, 0);
    assert_near(nn_table_number(table, 900, 0), 1000, 0);
    nn_table_destroy(table);
    free(text);
}

/* NaN unless the text is read as a date or time. */
static double parse_timestamp(const char *timestamp)
{
    char text[200];
    (void)snprintf(text, sizeof text, "t;v\n%s;1\n", timestamp);
    nn_table *table = table_of(text, NN_SOURCE_LAZY | NN_SOURCE_HEADER);
    const int is_time = get_column(table, 0).kind == NN_COLUMN_TIME;
    const double seconds = is_time ? nn_table_get_number_f64(table, 0, 0) : (double)not_a_number();
    nn_table_destroy(table);
    return seconds;
}

TEST(test_read_iso_8601_is_complete)
{
    const char *const timestamps[] = {"2024-01-31T13:00:00Z",
                                      "20240131T130000Z",
                                      "2024-01-31T13Z",
                                      "2024-01-31t13:00:00z",
                                      "20240131T1830+0530",
                                      "2024-031T13:00",
                                      "2024031T13",
                                      "2024-W05-3T13:00:00",
                                      "2024W053T1300",
                                      "2024-01-31T12,5-00:30",
                                      "2024-01-31T10:59.5-02:00",
                                      "2024-01-31 14:00:00 +0100",
                                      "20240131_130000",
                                      "Wed Jan 31 13:00:00 2024",
                                      "Wed, 31 Jan 2024 13:00:00 GMT",
                                      "2024-1-31 13:0:0",
                                      "2024-01-31 13:00:00:000",
                                      "2024-01-31 13:00:00+00:00"};
    for (size_t i = 0; i < COUNT(timestamps); i++)
        assert_near(parse_timestamp(timestamps[i]), 1706706000 - (i == 10 ? 30 : 0), 0);
    assert_near(parse_timestamp("2024-02-29T24:00:00"), 1709251200, 0);
    assert_near(parse_timestamp("2020-W53-5"), 1609459200, 0);
    assert_near(parse_timestamp("2024-01-31T13:00:00.123456"), 1706706000.123456, 1e-6);
    assert_near(parse_timestamp("1 days 01:00:00.5"), 90000.5, 0);
    assert_near(parse_timestamp("12:34.5"), 754.5, 0);
}

TEST(test_read_iso_8601_is_strict)
{
    const char *const timestamps[] = {"2023-02-29T12:00:00",
                                      "2024-04-31",
                                      "2024-13-01",
                                      "2024-01-31T99:00:00",
                                      "2024-01-31T24:00:01",
                                      "2024-01-31T12:60:00",
                                      "2024-01-31T12:00:61",
                                      "2023-366",
                                      "2024-W53-1",
                                      "2024-W05-8",
                                      "2024-01-31T12:00+99:99",
                                      "2024-01-31T123",
                                      "1900-02-29",
                                      "2024-01-31T"};
    for (size_t i = 0; i < COUNT(timestamps); i++)
        if (is_finite((float)parse_timestamp(timestamps[i])))
            fail_msg("%s is read as a time", timestamps[i]);
}

TEST(test_read_date_order_from_the_whole_column)
{
    char *text = calloc(1000, 32), *position = text;
    for (int i = 0; i < 900; i++)
        position += sprintf(position, "01/02/2024 10:%02d:%02d,1\n", i / 60, i % 60);
    (void)sprintf(position, "01/13/2024 10:00:00,1\n");
    nn_table *table = table_of(text, 0);
    assert_near(nn_table_get_number_f64(table, 0, 0), 1704189600, 0);
    nn_table_destroy(table);
    free(text);
    table = table_of("03/04/2024 23:59:59,1\n03/05/2024 00:00:00,1\n", 0);
    assert_near(nn_table_get_number_f64(table, 1, 0) - nn_table_get_number_f64(table, 0, 0), 1, 0);
    nn_table_destroy(table);
}

TEST(test_get_number_f64_matches_strtod_whole_and_streamed)
{
    enum { ROW_COUNT = 6000 };
    char *text = calloc(ROW_COUNT, 100), *position = text;
    nn_random random;
    nn_random_seed(&random, 5);
    for (int i = 0; i < ROW_COUNT; i++) {
        const double noise = nn_random_below(&random, 1u << 30) * 0x1p-30;
        position += sprintf(position, "%.3f,%.17g,%.3f,%.17g\n", 1.7e9 + 0.001 * i, 1e7 + noise,
                            100 * noise, noise);
    }
    const nn_source source = text_source(text, 0);
    for (int streams = 0; streams < 2; streams++) {
        nn_table *table;
        assert_ok((streams ? nn_table_open : nn_table_read)(&table, &source, NULL));
        for (position = text; nn_table_rows(table); assert_ok(nn_table_next(table, NULL)))
            for (size_t cell = 0; cell < 4 * nn_table_rows(table); cell++, position++)
                assert_near(nn_table_get_number_f64(table, cell / 4, cell % 4),
                            strtod(position, &position), cell % 4 == 3 ? 1e-7 : 0);
        assert_int_equal(*position, 0);
        nn_table_destroy(table);
    }
    free(text);
}

TEST(test_create_from_arrays_matches_a_file)
{
    const double narrow[] = {10000000.25, 10000000.5, (double)not_a_number()};
    const char *const volts[] = {"1.5 V", "ovf", " 2 V"}, *const labels[] = {"1", "?", "x"};
    const char *const dates[] = {"2024-01-31", NULL, "2024-02-01"}, *const missing = "x";
    const nn_column_array arrays[] = {{sizeof *arrays, NN_ARRAY_FLOAT64, "f", narrow},
                                      {sizeof *arrays, NN_ARRAY_TEXT, "v", volts},
                                      {sizeof *arrays, NN_ARRAY_LABELS, "k", labels},
                                      {sizeof *arrays, NN_ARRAY_TEXT, "d", dates}};
    const nn_column_array *columns[] = {arrays, arrays + 1, arrays + 2, arrays + 3};
    const nn_source options = {.size = sizeof options, .missing_count = 1, .missing = &missing};
    nn_table *table;
    assert_ok(nn_table_create_from_arrays(&table, columns, 4, 3, &options, NULL));
    assert_string_equal(format_contents(table),
                        "f,v,k,d/10000000,1.5,1,1706659200/10000000,,?,/,2,,1706745600");
    assert_string_equal(format_kinds(table), "nnct");
    assert_string_equal(get_column(table, 1).unit, "V");
    assert_near(nn_table_get_number_f64(table, 1, 0), 10000000.5, 0);
    nn_table_destroy(table);
    columns[1] = NULL;
    assert_int_equal(nn_table_create_from_arrays(&table, columns, 4, 3, NULL, NULL),
                     NN_ERROR_ARGUMENT);
}

TEST(test_open_unit_must_not_change_between_batches)
{
    char *text = calloc(5000, 16), *position = text + sprintf(text, "a,b\n");
    for (int i = 0; i < 4096; i++)
        position += sprintf(position, "%d,%d.5 %s\n", i % 7, i % 9, i < 2048 ? "V" : "mV");
    const nn_source source = text_source(text, 0);
    nn_table *table;
    assert_ok(nn_table_open(&table, &source, NULL));
    assert_near(nn_table_number(table, 0, 1), 0.5, 0);
    assert_ok(nn_table_next(table, NULL));
    assert_int_equal(get_column(table, 1).kind, NN_COLUMN_NUMBER);
    assert_string_equal(nn_table_text(table, 0, 1), "5.5 mV");
    nn_table_destroy(table);
    free(text);
}

TEST(test_format_text_replaces_bidirectional_controls)
{
    static const unsigned codes[] = {0x200E, 0x200F, 0x2028, 0x202A, 0x202E, 0x2066, 0x2069};
    char safe[16];
    for (size_t i = 0; i < COUNT(codes); i++) {
        const char text[] = {
            'a', '\xE2', (char)(0x80 | (codes[i] >> 6 & 63)), (char)(0x80 | (codes[i] & 63)),
            'b', 0};
        assert_int_equal(nn_format_text(safe, sizeof safe, text), 3);
        assert_string_equal(safe, "a?b");
    }
    (void)nn_format_text(safe, sizeof safe, "\xE2\x80\x93\xD8\x9C\xE2\x80");
    assert_string_equal(safe, "\xE2\x80\x93?\xE2\x80");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_read_constant_affixes_give_numbers),
        cmocka_unit_test(test_read_unparsable_numbers_are_errors),
        cmocka_unit_test(test_read_codes_with_digits_stay_text),
        cmocka_unit_test(test_read_repeated_text_is_a_category_up_to_the_limit),
        cmocka_unit_test(test_read_overflow_markers_are_empty_cells),
        cmocka_unit_test(test_read_marker_in_text_is_decided_by_evidence),
        cmocka_unit_test(test_read_declared_missing_values),
        cmocka_unit_test(test_read_model_decides_categories_and_rows),
        cmocka_unit_test(test_read_thousands_separators_are_right_or_refused),
        cmocka_unit_test(test_read_iso_8601_is_complete),
        cmocka_unit_test(test_read_iso_8601_is_strict),
        cmocka_unit_test(test_read_date_order_from_the_whole_column),
        cmocka_unit_test(test_get_number_f64_matches_strtod_whole_and_streamed),
        cmocka_unit_test(test_create_from_arrays_matches_a_file),
        cmocka_unit_test(test_open_unit_must_not_change_between_batches),
        cmocka_unit_test(test_format_text_replaces_bidirectional_controls),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
