/* Which lines are rows: headers, metadata, status lines, prefixes and labelled logs. */
#include "table_checks.h"

#include "host/table_store.h"

static void check_rows(const char *text, const char *expected)
{
    nn_table *table = table_of(text, 0);
    assert_string_equal(format_contents(table), expected);
    nn_table_destroy(table);
}

TEST(test_read_header_matches_the_data)
{
    const char *const preambles[] = {
        "Logger\t\nOperator\tme\nChannels\t1\t\nDelta\t0.1\t\n--end--\t\t\na\tb\n",
        "Rate\t100\nGain\t2\nOffset\t0\nRange\t5\nMode\tfast\na\tb\n",
        "Channel\tName\n1\tprobe\textra\nData\na\tb\nV\tmA\n",
        "7.5\t3\nBooting\na\tb\n",
        "a\tb\nSensor ready\n",
        "a\tb\n-\t-\n",
        "a\tb\n-----\t---\n",
        "a\tb\nType\tREAL\nScale\t1\nOffset\t0\n\n",
        "## a\tb\n",
        "// a\tb\n"};
    for (size_t i = 0; i < COUNT(preambles); i++) {
        char text[400];
        (void)snprintf(text, sizeof text, "%s1.5\t2\n3\t4\n5\t9\n", preambles[i]);
        check_rows(text, "a,b/1.5,2/3,4/5,9");
    }
    check_rows("Count\t2\t2\nStep\t1\t1\nX\ta\tb\tComment\n\t1\t2\n\t3\t4\tnote\n\t5\t6\n",
               "X,a,b,Comment/,1,2,/,3,4,note/,5,6,");
    check_rows("Name;a;Name;b\nScale;1;Scale;1\n0;5;0;6\n1;7;1;8\n",
               "Name,a,Name column 3,b/0,5,0,6/1,7,1,8");
    check_rows(
        "\"X1\",\"site\",\"1234\"\n\"t\",\"n\",\"v\"\n\"s\",\"\",\"V\"\n\"\",\"\",\"Avg\"\n4,5,6\n",
        "t,n,v/4,5,6");
    check_rows("x,1,2\ns,V,V\n4,5,6\n7,3,9\n", "x,1,2/4,5,6/7,3,9");
    check_rows("k,2023,2024\nx,4,5\ny,7,3\n", "k,2023,2024/x,4,5/y,7,3");
    check_rows("k,2024-01-01\nx,4\ny,7\n", "k,2024-01-01/x,4/y,7");
    check_rows("450nm,500nm\n4,5\n7,3\n", "450nm,500nm/4,5/7,3");
    check_rows("Rate,100\nGain,2\nk,a\nx,1\ny,2\nx,3\n", "k,a/x,1/y,2/x,3");
}

TEST(test_read_header_line_settles_the_header)
{
    nn_source source = text_source("a,b,c\nx,y\n4,5,6\n7,3,9\n", 0);
    nn_table *table;
    source.header_line = 2;
    assert_ok(nn_table_read(&table, &source, NULL));
    assert_string_equal(format_contents(table), "x,y,column 3/4,5,6/7,3,9");
    assert_int_equal(nn_table_line(table, 0), 3);
    nn_table_destroy(table);
    source.header_line = 3;
    assert_ok(nn_table_read(&table, &source, NULL));
    assert_string_equal(format_contents(table), "4,5,6/7,3,9");
    nn_table_destroy(table);
    source.header_line = 9;
    assert_int_equal(nn_table_read(&table, &source, NULL), NN_ERROR_DATA);
    source.flags = NN_SOURCE_NO_HEADER;
    assert_int_equal(nn_table_read(&table, &source, NULL), NN_ERROR_ARGUMENT);
}

TEST(test_read_units_row_gives_units)
{
    const char *const files[] = {"a,b,c\nmV,,kPa\n1,2,3\n", "a,b,c\n[mV],[-],(kPa)\n1,2,3\n",
                                 "a,b,c\nlong name,more text,the third one\nmV,,kPa\n1,2,3\n"};
    for (size_t i = 0; i < COUNT(files); i++) {
        nn_table *table = table_of(files[i], 0);
        assert_string_equal(get_column(table, 0).unit, "mV");
        assert_null(get_column(table, 1).unit);
        assert_string_equal(get_column(table, 2).unit, "kPa");
        nn_table_destroy(table);
    }
}

TEST(test_read_metadata_beside_the_data)
{
    check_reading("Points,3,,0,5\nStep,1e-3,,1,7\n,,,2,6\nSource,CH1,,3,9\n",
                  "column 1,column 2,column 3,column 4,column 5/,,,0,5/,,,1,7/,,,2,6/,,,3,9",
                  "columns 1 to 2 hold metadata");
    check_reading("Points,3,,t,v\nUnit,V,,s,V\nGain,2,,2,6\n,,,3,9\n",
                  "column 1,column 2,column 3,t,v/,,,2,6/,,,3,9", "metadata");
    check_reading("a,b,,Gain,10\n1,2,,Mode,fast\n3,4\n5,6\n7,9\n", "a,b/1,2/3,4/5,6/7,9",
                  "metadata");
    check_rows("name,age,,v\nann,30,,1\n,,,2\nbob,41,,4\ncy,52,,3\n",
               "name,age,column 3,v/ann,30,,1/,,,2/bob,41,,4/cy,52,,3");
}

TEST(test_read_status_lines_are_skipped_and_reported)
{
    const char *const messages[] = {"heater enabled",  "WARN, low battery, check",
                                    "Setpoint: 50",    "kp=1,ki=2,kd=3",
                                    "5000,heater on",  "5000,heater on,",
                                    "5 sensors found", "reboot,,",
                                    "ERR,ERR,ERR",     "-----"};
    for (size_t i = 0; i < COUNT(messages); i++) {
        char text[200];
        (void)snprintf(text, sizeof text, "a,b,c\n1,2,3\n4,5,6\n%s\n7,8,9\n2,2,2\n", messages[i]);
        check_reading(text, "a,b,c/1,2,3/4,5,6/7,8,9/2,2,2", "1 status line skipped, from line 4");
    }
    check_rows(
        "a,b\n2,4\nmore,more\n2,more\nmore,2\n4,more\nmore,4\n2,2\n4,4\n2,more\nmore,2\n4,4\n2,2\n",
        "a,b/2,4/more,more/2,more/more,2/4,more/more,4/2,2/4,4/2,more/more,2/4,4/2,2");
    check_error("a,b\n1,2\n3,4\nb,a\n5,6\n", NN_ERROR_PARSE, "header differs");
}

TEST(test_read_truncated_lines_are_skipped_and_reported)
{
    const char *const tails[] = {"6,7", "6,7\n", "6", "6,7,2", "6,7,22.", "6,7,-", "6,7,\"2"};
    for (size_t i = 0; i < COUNT(tails); i++) {
        char text[200];
        (void)snprintf(text, sizeof text, "a,b,c\n1,2,10.5\n4,5,12.5\n2,3,14.0\n%s", tails[i]);
        check_reading(text, "a,b,c/1,2,10.5/4,5,12.5/2,3,14",
                      "1 truncated line skipped, from line 5");
    }
    check_rows("a\n1.5\n2.5\n3.5\n4", "a/1.5/2.5/3.5/4");
    check_rows("a,b,c\n1,2,3\n4,5\nBooting\na,b,c\n7,8,9\n", "a,b,c/1,2,3/7,8,9");
    check_rows(".5,3\n1,2,3\n7,8,9\n", "column 1,column 2,column 3/1,2,3/7,8,9");
}

TEST(test_read_records_boundaries)
{
    nn_table *table = table_of("a,b\n1,2\n\n3,4\n,\na,b\n5,6\nrestart\n7,8\n", 0);
    const nni_row_boundary expected[] = {{1, NNI_BOUNDARY_BLANK},
                                         {2, NNI_BOUNDARY_SEPARATORS},
                                         {2, NNI_BOUNDARY_HEADER},
                                         {3, NNI_BOUNDARY_STATUS}};
    assert_int_equal(table->boundary_count, COUNT(expected));
    assert_memory_equal(table->boundaries, expected, sizeof expected);
    nn_table_destroy(table);
    check_reading("a,b\r\r\n1,2\r\r\n3,4\r\r\n", "a,b/1,2/3,4", NULL);
    check_reading("a,b\n\r1,2\n\r3,4\n\r", "a,b/1,2/3,4", NULL);
}

TEST(test_read_timestamp_prefix_becomes_the_last_column)
{
    const char *const prefixes[][2] = {{"00:00:0", ".000 -> "}, {"[00:00:0", "] "},
                                       {"00:00:0", " > "},      {"00:00:0", ":000 -> "},
                                       {"[   ", ".000] "},      {"00:00:0", " "},
                                       {"00:00:0", "\t"},       {"1970-01-01 00:00:0", " - "}};
    for (size_t i = 0; i < COUNT(prefixes); i++) {
        char text[400] = "";
        const char *const payloads[] = {"a,b", "5,6.5", "ready", "7,8.5"};
        for (size_t k = 0; k < COUNT(payloads); k++)
            (void)sprintf(text + strlen(text), "%s%d%s%s\n", prefixes[i][0], (int)k, prefixes[i][1],
                          payloads[k]);
        check_rows(text, "a,b,timestamp/5,6.5,1/7,8.5,3");
    }
    check_rows("when,a,b\n00:00:01 5C, 6C\n00:00:02 7C, 8C\n", "a,b,when/5,6,1/7,8,2");
    check_rows("t a b\n00:00:01 5 6\n00:00:02 7 8\n", "t,a,b/1,5,6/2,7,8");
}

TEST(test_read_labels_name_the_columns)
{
    const char *const files[] = {"a:1,b:2.5\na:3,b:4.5\n",
                                 "a=1 b=2.5\nb=4.5 a=3\n",
                                 "a = 1 V | b = 2.5 mA\nready\na = 3 V | b = 4.5 mA\n",
                                 "a: 1%  b: 2.5\xC2\xB0\na: 3%  b: 4.5\xC2\xB0\n",
                                 "{\"a\": 1, \"b\": 2.5}\n{\"a\": 3, \"b\": 4.5}\n",
                                 "Start\n\na = 1 m\nb = 2.5 s\n\na = 3 m\nb = 4.5 s\n",
                                 ">a:1\n>b:2.5\n>a:3\n>b:4.5\n",
                                 "INFO - a=1, b=2.5\nDEBUG - a=3, b=4.5\n",
                                 "a=1;b=2,5\na=3;b=4,5\n",
                                 "\x1B[32mmain: a=1 b=2.5\x1B[0m\n\x1B[32mmain: a=3 b=4.5\x1B[0m\n",
                                 "a:1,b:2.5\na:3,b:4.5\na:5"};
    for (size_t i = 0; i < COUNT(files); i++)
        check_rows(files[i], "a,b/1,2.5/3,4.5");
    check_rows("Acc X: 1, Y: 2\nGyro X: 3, Y: 4\nAcc X: 5, Y: 6\nGyro X: 7, Y: 8\n",
               "Acc X,Acc Y,Gyro X,Gyro Y/1,2,3,4/5,6,7,8");
    check_rows("Sensor 1: 5 Sensor 2: nan mode: on\nSensor 1: 7 Sensor 2: 8 mode: off\n",
               "Sensor 1,Sensor 2,mode/5,,on/7,8,off");
    check_rows("0:00:01 -> t:5 u:6\n0:00:02 -> t:7 u:8\n", "t,u,timestamp/5,6,1/7,8,2");
    check_rows("p,q\na:1,b:2\na:3,b:4\n", "p,q/1,2/3,4");
    check_rows("9,a:1,2,5\n8,a:3,4,6\n", "column 1,a,column 3,column 4/9,1,2,5/8,3,4,6");
}

static const char *pick_text(nn_random *random, const char *const *texts, size_t count)
{
    return texts[nn_random_below(random, (uint32_t)count)];
}

/* Writes a log in a random style, whose cell (row, column) is 1.25 + row % 17 + 100 * column. */
static void write_random_log(char *text, nn_random *random, uint32_t row_count,
                             uint32_t column_count)
{
    static const char *const separators[] = {",", ";", "\t", ", ", " | "};
    static const char *const banners[] = {"", "Logger v1.2\n", "Rate: 100 Hz\nGain: 2\n\n",
                                          "# by me\n"};
    static const char *const prefixes[] = {"", "", "09:30:00.125 -> ", "[2024-03-15 09:30:00] "};
    static const char *const units[] = {"", "", "C", " mV", "%"};
    static const char *const messages[] = {"heater enabled", "WARNING: low battery", "Retry 3 of 5",
                                           ""};
    static const char *const breaks[] = {"\n", "\r\n"};
    const char *separator = pick_text(random, separators, COUNT(separators));
    const char *prefix = pick_text(random, prefixes, COUNT(prefixes));
    const char *unit = pick_text(random, units, COUNT(units));
    const char *line_break = pick_text(random, breaks, COUNT(breaks));
    const uint32_t has_labels = nn_random_below(random, 3) == 0;
    text += sprintf(text, "%s", pick_text(random, banners, COUNT(banners)));
    for (uint32_t row = has_labels; row <= row_count; row++) {
        for (uint32_t k = 0; k < column_count; k++) {
            text += sprintf(text, "%s", k ? separator : prefix);
            if (!row || has_labels)
                text += sprintf(text, "ch%d%s", (int)k, has_labels ? ": " : "");
            if (row)
                text += sprintf(text, "%d.25%s", (int)(1 + (row - 1) % 17 + 100 * k), unit);
        }
        text += sprintf(text, "%s", line_break);
        if (!nn_random_below(random, 10))
            text += sprintf(text, "%s%s%s", prefix, pick_text(random, messages, COUNT(messages)),
                            line_break);
    }
}

TEST(test_read_random_logs_give_their_values)
{
    char *text = malloc(1 << 17);
    nn_random random;
    nn_random_seed(&random, 11);
    for (int trial = 0; trial < 1000; trial++) {
        const uint32_t row_count = 5 + nn_random_below(&random, trial % 20 ? 30 : 600);
        const uint32_t column_count = 2 + nn_random_below(&random, 5);
        write_random_log(text, &random, row_count, column_count);
        const nn_source source = text_source(text, 0);
        nn_table *table = NULL;
        nn_error error = {0};
        int is_right = nn_table_read(&table, &source, &error) == NN_OK &&
                       nn_table_rows(table) == row_count &&
                       !strcmp(get_column(table, 0).name, "ch0");
        for (uint32_t i = 0; i < row_count * column_count && is_right; i++) {
            const uint32_t row = i / column_count, column = i % column_count;
            is_right =
                nn_table_get_number_f64(table, row, column) == 1.25 + row % 17 + 100 * column;
        }
        if (!is_right)
            fail_msg("trial %d: %s\n%.600s", trial, error.message, text);
        nn_table_destroy(table);
    }
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_read_header_matches_the_data),
        cmocka_unit_test(test_read_header_line_settles_the_header),
        cmocka_unit_test(test_read_units_row_gives_units),
        cmocka_unit_test(test_read_metadata_beside_the_data),
        cmocka_unit_test(test_read_status_lines_are_skipped_and_reported),
        cmocka_unit_test(test_read_truncated_lines_are_skipped_and_reported),
        cmocka_unit_test(test_read_records_boundaries),
        cmocka_unit_test(test_read_timestamp_prefix_becomes_the_last_column),
        cmocka_unit_test(test_read_labels_name_the_columns),
        cmocka_unit_test(test_read_random_logs_give_their_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
