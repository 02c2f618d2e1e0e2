#include "table_checks.h"

TEST(every_way_of_saving_gives_the_same_table)
{
    const char *const files[][2] = {
        {"a,b,c\n1.5,2000,x\n-3,4,y\n", NULL},
        {"\xEF\xBB\xBF"
         "a,b,c\r\n1.5,2000,x\r\n-3,4,y",
         NULL},
        {"a,b,c\r1.5,2000,x\r-3,4,y\r\r\x1A", NULL},
        {"a\tb\tc\n1.5\t2e3\tx\n\xE2\x88\x92"
         "3\t4.\ty\n",
         NULL},
        {"  a   b c\n 1.5  2000\t\"x\"\n-3 4 y  \n", NULL},
        {"a | b | c\n1.5 | 2000 | x\n-3 | 4 | y\xC2\xA0\n", NULL},
        {"\"a\", \"b\", \"c\"\n\"1.5\", \"2000\", \"x\"\n\"-3\", \"4\", \"y\"\n", NULL},
        {"a,b,c,,\n1.5,2000,x,,\n-3,4,y,,\n", NULL},
        {"a,b,c\n1.5,2000,x,\n-3,4,y,\n", NULL},
        {"a,b,c,\n1.5,2000,x\n-3,4,y\n", NULL},
        {"# a b c\n1.5,2000,x\n-3,4,y\n", NULL},
        {"sep=;\na;b;c\n1.5;2000;x\n-3;4;y\n", NULL},
        {"a;b;c\n1,5;2000;x\n-3;4;y\n", "decimal comma"},
        {"a b c\n1,5 2000 x\n-3 4 y\n", "decimal comma"},
        {"a,b,c\n\"1,5\",2000,x\n-3,4,y\n", "decimal comma"},
        {"a;b;c\n1,5;2.000;x\n-3;4;y\n", "2.000 on line 2 is 2000"},
        {"a;b;c\n1,5;2\xC2\xA0"
         "000;x\n-3;4;y\n",
         "thousands"},
        {"a,b,c\n1.5,\"2,000\",x\n-3,4,y\n", "thousands"},
        {"a;b;c\n1,500;2000;x\n-3;4;y\n", "pass --decimal ."},
        {"Run 7, Monday\n\na,b,c\n1.5,2000,x\n-3,4,y\n", "title, from line 1: Run 7, Monday"},
        {"Report,,\nRate,100,\n,,\na,b,c\n1.5,2000,x\n-3,4,y\n", "2 lines skipped as a title"},
        {"In,In,Out\na,b,c\nV,m/s,\n1.5,2000,x\n-3,4,y\n", "units or notes, from line 3"},
        {"# by me today\n# a b c\n1.5 2000 x\n# a note here\n-3 4 y\n", "1 comment skipped"},
        {"a,b,c\n1.5,2000,x\n\n,,\n-3,4,y\n", "2 empty rows skipped, from line 3"},
        {"a,b,c\n1.5,2000,x\na,b,c\n-3,4,y\n", "repeated header"},
        {"a,b,c\n1.5,2000,x\n-3,4,y\nTotal,2004,\n", "footer is skipped, from line 4"},
        {"a,b,c\n1.5,2000,x\n-3,4,y\n\nEnd of log\nRows: 2\n", "from line 5: End of log"},
    };
    for (size_t i = 0; i < COUNT(files); i++)
        check_reading(files[i][0], "a,b,c/1.5,2000,x/-3,4,y", files[i][1]);
}

TEST(cells_of_every_length_round_as_strtof_does)
{
    enum { CELLS = 30000 };
    char *text = calloc(CELLS, 32), *at = text;
    nn_random random;
    nn_random_seed(&random, 3);
    for (int i = 0; i < CELLS; i++) {
        const uint32_t digits = 1 + nn_random_below(&random, i % 4 ? 9 : 24);
        const uint32_t point = nn_random_below(&random, digits + 2);
        if (nn_random_below(&random, 2))
            *at++ = '-';
        for (uint32_t k = 0; k <= digits; k++) {
            if (k == point)
                *at++ = '.';
            if (k < digits)
                *at++ = (char)('0' + nn_random_below(&random, 10));
        }
        *at++ = i % 10 == 9 ? '\n' : ',';
    }
    nn_table *table = table_of(text, 0);
    at = text;
    for (uint32_t i = 0; i < CELLS; i++, at++)
        assert_near(nn_table_number(table, i / 10, i % 10), strtof(at, &at), 0);
    nn_table_destroy(table);
    free(text);
}

TEST(headers_are_told_from_data)
{
    check_reading("1,x\n2,y\n", "column 1,column 2/1,x/2,y", "no header");
    check_reading("1.5\n2\n", "column 1/1.5/2", "no header");
    check_reading("v\n1.5\n\"\"\n2\n", "v/1.5//2", NULL);
    check_reading("a,b\n1,2\n", "a,b/1,2", NULL);
    check_reading("Na,b\nNA,?\n1,\n2,3\n", "Na,b/,/1,/2,3", NULL);
    check_reading("k,a,b\nx,,\ny,1,2\nx,3,4\n", "k,a,b/x,,/y,1,2/x,3,4", NULL);
    check_reading("x,,\ny,1,2\nx,3,4\n", "column 1,column 2,column 3/x,,/y,1,2/x,3,4", "no header");
    check_reading("sky,play\nsun,no\nsun,yes\n", "sky,play/sun,no/sun,yes", "taken as the header");
    check_reading("sun,no\nsun,yes\n", "column 1,column 2/sun,no/sun,yes", "no header");
    check_reading(",0,1\n0,.5,2\n1,3,4\n", "column 1,0,1/0,0.5,2/1,3,4", "taken as the header");
    check_reading("1,2,3,4,5,6,7,8,y\n9,8,7,6,5,4,3,2,1\n9,8,7,6,5,4,3,2,0\n",
                  "1,2,3,4,5,6,7,8,y/9,8,7,6,5,4,3,2,1/9,8,7,6,5,4,3,2,0", "taken as the header");
    check_reading(",sky,play\n0,sun,no\n1,sun,yes\n", "column 1,sky,play/0,sun,no/1,sun,yes",
                  "taken as the header");
    check_reading("on,a,b\non,1,2\noff,3,4\n", "on,a,b/on,1,2/off,3,4", NULL);
    check_reading("k,v\nmin,1\nmax,2\n", "k,v/min,1/max,2", NULL);
    check_reading("Length,2\nSource,CH1\nTIME,CH1\ns,V\n3,4\n1,2\n", "TIME,CH1/3,4/1,2", "title");
    check_reading("a,a\n1,2\n", "a,a column 2/1,2", "comes again");
    check_reading("a,\"b \"\"c\"\"\"\n1,\"x,\ny\"\n", "a,b \"c\"/1,x,\ny", "lines 2 to 3");
}

TEST(a_header_that_does_not_line_up_is_mended_or_set_aside)
{
    check_reading("a,b\n1,5,6\n2,7,8\n", "column 1,a,b/1,5,6/2,7,8", "name the rows");
    check_reading("a,b\n4,5,6\n2,7,8\n", "column 1,column 2,column 3/4,5,6/2,7,8", "2 names for 3");
    check_reading("a,b,c\n4,5\n2,7\n", "column 1,column 2/4,5/2,7", "3 names for 2");
    check_reading("oil temp   flow\n1  2\n3  4\n", "oil temp,flow/1,2/3,4", NULL);
    check_reading("u [V] i (A)\n1 2\n3 4\n", "u [V],i (A)/1,2/3,4", NULL);
    check_reading("when v\n1970-01-02 0:01 5\n", "when,column 2,v/86400,60,5", "share one");
}

TEST(options_override_what_is_found)
{
    nn_table *table = table_of("400,410\n1,2\n", NN_SOURCE_HEADER);
    assert_string_equal(format_contents(table), "400,410/1,2");
    nn_table_destroy(table);
    table = table_of("a,b\nc,d\n", NN_SOURCE_NO_HEADER);
    assert_int_equal(nn_table_rows(table), 2);
    nn_table_destroy(table);
    nn_source source = text_source("a:b\n1,234:2\n", 0);
    source.separator = ':';
    source.decimal = '.';
    assert_ok(nn_table_read(&table, &source, NULL));
    assert_string_equal(format_contents(table), "a,b/1234,2");
    nn_table_destroy(table);
}

TEST(errors_give_the_file_line_column_and_cause)
{
    const char *const files[][2] = {
        {"a,b\n1,2\n3,4o\n5,6\n", "t.csv, line 3, column 2 (b): \"4o\" is not a number"},
        {"a,b\n1,2\n3,4\n5,six\n", "line 4, column 2"},
        {"a,b\n1,2\n3,4\nfive,6\n", "line 4, column 1"},
        {"a,b\n#DIV/0!,2\n3,4\n5,6\n", "line 2, column 1"},
        {"a,k\n1.o,x\n3,y\n5,z\n", "line 2, column 1"},
        {"a,k\noops,x\n3,y\n5,x\n", "line 2, column 1"},
        {"a,b\n1,2\n3,4\nfive,\n", "line 4, column 1"},
        {"a\n1\n2\nx\n", "line 4, column 1"},
        {"1,x,3\n4,5,6\n7,8,9\n", "line 1, column 2"},
        {"a,b\n1,2\n3,1e39\n", "that a float can hold"},

        {"a\tb\n1\t1,234\n2\t5,678\n", "--decimal"},
        {"a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3, column 3 (c): the row has 2 cells"},

        {"a,b\n1,2\n3,4,5\n6,7\n", "line 3, column 3: the row has 3 cells"},

        {"a,b\n1,2\n3,\"4\n6,7\n", "line 3, column 2 (b): the quote is not closed"},
        {"a,b\n1,2\n3,\x1B[2J\n5,6\n", "\"?[2J\""},
        {"\xFF\xFE"
         "a",
         "UTF-16; save it as UTF-8, or pass --encoding"},
        {"PK\3\4", "workbook"},
        {"\x1F\x8B", "gzip"},
    };
    for (size_t i = 0; i < COUNT(files); i++)
        check_error(files[i][0], NN_ERROR_PARSE, files[i][1]);
    check_error("\n \n", NN_ERROR_DATA, "empty");
    check_error("a,b\n", NN_ERROR_DATA, "no rows");
}

TEST(zero_bytes_and_missing_files_are_named)
{
    nn_table *table;
    nn_error error;
    nn_source source = text_source("a\0,\0b\0", 0);
    source.bytes = 6;
    assert_int_equal(nn_table_read(&table, &source, &error), NN_ERROR_PARSE);
    assert_holds(error.message, "UTF-16");
    source.data = "ab\n1\n\0";
    assert_int_equal(nn_table_read(&table, &source, &error), NN_ERROR_PARSE);
    assert_int_equal(error.line, 3);
    assert_int_equal(nn_table_load(&table, "no such.csv", &error), NN_ERROR_IO);
    assert_holds(error.message, "no such.csv: ");
    assert_int_equal(nn_table_load(&table, ".", &error), NN_ERROR_IO);
}

TEST(dates_in_any_spelling_are_the_same_seconds)
{
    const char *const dates[] = {"2024-01-31 13:00",       "2024/1/31 13:00:00",
                                 "31.01.2024 13.00.00",    "1/31/24 1:00 PM",
                                 "31/01/2024 13:00:00.25", "31-Jan-2024 13:00",
                                 "January 31, 2024 13:00", "2024-01-31T15:00:00+02:00",
                                 "2024-01-31T12:00-0100",  "2024-01-31T13:00:00Z"};
    for (size_t i = 0; i < COUNT(dates); i++) {
        char text[100];
        (void)snprintf(text, sizeof text, "when;v\n%s;1\n", dates[i]);
        nn_table *table = table_of(text, 0);
        assert_string_equal(format_kinds(table), "tn");
        assert_near(nn_table_number(table, 0, 0), 1706706000, 64);
        nn_table_destroy(table);
    }
}

TEST(columns_get_their_kinds)
{
    char text[4096] = "k,Time (s),id,setting,name,doors,gap,y\n";
    for (int i = 0; i < 30; i++)
        (void)sprintf(text + strlen(text), "%d,%d.5,%d,%d,car%d,%s,,%d\n", i + 1, i, 100 + 3 * i,
                      i / 10, i, i % 3 ? "4" : "more", i * i);
    nn_table *table = table_of(text, 0);
    assert_string_equal(format_kinds(table), "rtrnxc-n");
    nn_table_destroy(table);
}

TEST(fann_training_files_are_tables)
{
    const char *const contents = "column 1,column 2,column 3/1,2,3/4,5,6";
    check_reading("2 2 1\n1 2\n3\n\n4 5 \n6", contents, "2 inputs, then 1 output");
    check_reading("2 2 1\n1 2 3\n4 5 6\n", contents, "FANN");
    check_reading("5 2 1\n1 2 3\n", "column 1,column 2,column 3/5,2,1/1,2,3", "no header");
    check_error("3 2 1\n1 2\n3\n4 5\n6\n", NN_ERROR_PARSE, "fewer rows");
    check_error("1 2 1\n1 2\n3\n4 5\n6\n", NN_ERROR_PARSE, "line 4: there are more rows");
    check_error("2 2 1\n1 2\n3\n4\n6\n", NN_ERROR_PARSE, "line 4: 1 number");
    check_error("999999999 2 1\n1 2\n3\n", NN_ERROR_LIMIT, "limits");
}

/* Gives a header and then `rows` rows, a few bytes at a time. */
typedef struct generator {
    uint32_t row, rows;
    char line[64];
    const char *rest;
    nn_status at_end;
} generator;

static nn_status generate(void *user, void *buffer, size_t capacity, size_t *bytes)
{
    generator *source = user;
    if (!*source->rest && source->row < source->rows) {
        (void)sprintf(source->line, "%u.5,\"w\r\n%u\"\r\n", (unsigned)source->row,
                      (unsigned)source->row);
        source->rest = source->line;
        source->row++;
    }
    *bytes = strlen(source->rest) < capacity ? strlen(source->rest) : capacity;
    memcpy(buffer, source->rest, *bytes);
    source->rest += *bytes;
    return *bytes ? NN_OK : source->at_end;
}

TEST(a_stream_gives_every_row_once_in_small_batches)
{
    generator rows = {.rows = 50000, .rest = "x,word\r\n"};
    const nn_source source = {.size = sizeof source, .read = generate, .user = &rows};
    nn_table *table;
    assert_ok(nn_table_open(&table, &source, NULL));
    uint32_t seen = 0;
    while (nn_table_rows(table)) {
        assert_true(nn_table_rows(table) < 5000 && rows.row < seen + 20000);
        for (size_t row = 0; row < nn_table_rows(table); row++, seen++) {
            assert_near(nn_table_number(table, row, 0), seen + 0.5, 0);
            assert_int_equal(strtoul(nn_table_text(table, row, 1) + 3, NULL, 10), seen);
            assert_int_equal(nn_table_line(table, row), 2 + 2 * seen);
        }
        assert_ok(nn_table_next(table, NULL));
    }
    assert_int_equal(seen, 50000);
    nn_table_destroy(table);
    rows = (generator){.rows = 50000, .rest = "x,word\r\n", .at_end = NN_ERROR_CALLBACK};
    assert_int_equal(nn_table_read(&table, &source, NULL), NN_ERROR_CALLBACK);
}

static nn_status endless_line(void *user, void *buffer, size_t capacity, size_t *bytes)
{
    *(size_t *)user += *bytes = capacity;
    memset(buffer, 'x', capacity);
    return NN_OK;
}

TEST(input_past_a_limit_is_refused_at_once)
{
    size_t given = 0;
    const nn_source source = {.size = sizeof source, .read = endless_line, .user = &given};
    nn_table *table;
    assert_int_equal(nn_table_read(&table, &source, NULL), NN_ERROR_LIMIT);
    assert_true(given <= NN_MAX_ROW_BYTES);
    char *wide = calloc(2 * NN_MAX_COLUMNS + 2, 1);
    for (size_t i = 0; i <= 2 * (size_t)NN_MAX_COLUMNS; i++)
        wide[i] = "1,"[i % 2];
    check_error(wide, NN_ERROR_LIMIT, "65536 columns");
    free(wide);
}

TEST(columns_are_found_by_name_case_or_number)
{
    nn_table *table = table_of("Speed,ab,AB,1x\n1,2,3,4\n", 0);
    const char *const names[] = {"SPEED", "ab", "AB", "4"};
    uint32_t index;
    nn_error error;
    for (uint32_t i = 0; i < COUNT(names); i++) {
        assert_ok(nn_table_find(table, names[i], &index, NULL));
        assert_int_equal(index, i);
    }
    const char *const unknown[] = {"Ab", "0", "5", ""};
    for (size_t i = 0; i < COUNT(unknown); i++) {
        assert_int_equal(nn_table_find(table, unknown[i], &index, &error), NN_ERROR_DATA);
        assert_holds(error.message, "the columns are \"Speed\", \"ab\"");
    }
    nn_table_destroy(table);
}

TEST(null_arguments_are_survived)
{
    nn_table *table;
    nn_column column = {.size = sizeof column};
    assert_int_equal(nn_table_load(&table, NULL, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_table_open(&table, NULL, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_table_next(NULL, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_table_create(&table, NULL, 1, 1, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_table_find(NULL, NULL, NULL, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_table_get_column(NULL, 0, &column), NN_ERROR_ARGUMENT);
    assert_false(is_finite(nn_table_number(NULL, 0, 0)));
    assert_null(nn_table_text(NULL, 0, 0));
    assert_null(nn_table_remark(NULL, 0));
    assert_int_equal(nn_table_line(NULL, 0), 0);
    nn_table_destroy(NULL);
}

TEST(real_files_are_read_as_they_are)
{
    const struct {
        const char *name, *kinds;
        size_t rows;
        uint32_t first_line;
    } files[] = {{"AirQualityUCI.csv", "ttnnnnnnnnnnnnn", 299, 2},
                 {"winequality-white.csv", "nnnnnnnnnnnn", 299, 2},
                 {"auto-mpg.data", "nnnnnnnnx", 300, 1},
                 {"iris.csv", "nnnnc", 150, 1},
                 {"penguins.csv", "ccnnnncn", 344, 2},
                 {"DS1102E-D.csv", "nnn", 298, 3},
                 {"watermelon_gbk.csv", "ccccccnnc", 17, 2},
                 {"watermelon_bom.csv", "rnnn", 17, 1},
                 {"TestLogger_Daily_1.dat", "trntnntnt", 2, 5}};
    for (size_t i = 0; i < COUNT(files); i++) {
        const char *path = reference_file("csv", files[i].name);
        if (!path)
            return;
        nn_table *table;
        assert_ok(nn_table_load(&table, path, NULL));
        assert_string_equal(format_kinds(table), files[i].kinds);
        assert_int_equal(nn_table_rows(table), files[i].rows);
        assert_int_equal(nn_table_line(table, 0), files[i].first_line);
        nn_table_destroy(table);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_gives_the_same_table),
        cmocka_unit_test(cells_of_every_length_round_as_strtof_does),
        cmocka_unit_test(headers_are_told_from_data),
        cmocka_unit_test(a_header_that_does_not_line_up_is_mended_or_set_aside),
        cmocka_unit_test(options_override_what_is_found),
        cmocka_unit_test(errors_give_the_file_line_column_and_cause),
        cmocka_unit_test(zero_bytes_and_missing_files_are_named),
        cmocka_unit_test(dates_in_any_spelling_are_the_same_seconds),
        cmocka_unit_test(columns_get_their_kinds),
        cmocka_unit_test(fann_training_files_are_tables),
        cmocka_unit_test(a_stream_gives_every_row_once_in_small_batches),
        cmocka_unit_test(input_past_a_limit_is_refused_at_once),
        cmocka_unit_test(columns_are_found_by_name_case_or_number),
        cmocka_unit_test(null_arguments_are_survived),
        cmocka_unit_test(real_files_are_read_as_they_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
