/* Tables as users have them, through describe, train, test and predict. */
#include "shell.h"

TEST(columns_of_any_size_keep_their_units_in_the_saved_model)
{
    write_curve("d.csv", 150, 1, 1e-9, 1e9, 1e-9);
    run("nncore train d.csv --target y --hidden 4 -o m.nn");
    run("nncore test m.nn d.csv");
    assert_true(value_of("rmse") < 0.01e-9 && value_of("r_squared") > 0.999);
    write_file("one.csv", "b,a\n-5e8,5e-10\n");
    run("nncore predict m.nn one.csv | xargs");
    assert_near(value_of("y"), -0.25e-9, 0.02e-9);
}

TEST(a_constant_column_trains_and_is_reported)
{
    write_curve("d.csv", 100, 1, 1, 1, 1);
    run("sed '1s/^/fixed,/; 2,$s/^/7.5,/' d.csv >c.csv");
    run("nncore train c.csv --target y --hidden 4 -o m.nn");
    assert_holds(err, "constant");
    assert_holds(err, "fixed");
    run("nncore test m.nn c.csv");
    assert_true(value_of("rmse") < 0.02);
}

TEST(a_marker_and_empty_cells_are_reported_and_do_not_wreck_the_fit)
{
    write_curve("d.csv", 200, 1, 1, 1, 1);
    run("sed '11s/^[^,]*/-9999/; 21s/[^,]*$/NA/' d.csv >dirty.csv; nncore describe dirty.csv");
    assert_holds(out, "a has 1 extreme value: -9999 on line 11");
    run("nncore train dirty.csv --target y --hidden 4 -o m.nn");
    assert_holds(err, "gross outlier in a: line 11");
    assert_holds(err, "21");
    run("nncore test m.nn d.csv");
    assert_true(value_of("rmse") < 0.02);
    run("sed '31s/^[^,]*/?/' d.csv >gap.csv; nncore train gap.csv --target y --hidden 0 -o m.nn");
    assert_holds(err, "empty cells");
    run("nncore predict m.nn gap.csv | wc -l | xargs echo lines");
    assert_near(value_of("lines"), 201, 0);
}

TEST(the_locale_changes_no_byte)
{
    write_curve("d.csv", 60, 1, 1, 1, 1);
    run("localedef -i de_DE -f ISO-8859-1 ./comma");
    run("LOCPATH=. LC_ALL=comma locale decimal_point");
    assert_string_equal(out, ",\n");
    for (int i = 0; i < 2; i++)
        run("export LOCPATH=. LC_ALL=%s; (nncore describe d.csv && "
            "nncore train d.csv --target y -o m.nn --rule sgd --set rate=0.05 --epochs 5 && "
            "nncore predict m.nn d.csv && cat m.nn) >%d.txt",
            i ? "comma" : "C", i);
    run("cmp 0.txt 1.txt");
}

TEST(the_same_table_saved_another_way_gives_the_same_model)
{
    static const char *const ways[][2] = {
        {"sed 's/,/;/g; s/\\./,/g; s/$/\\r/'", ""},
        {"tr , '\\t'", "--separator tab"},
        {"iconv -t UTF-16", "--encoding UTF-16"},
        {"sed '1s/^/Rig 7 log\\n\\n/'", ""},
    };
    write_curve("d.csv", 3000, 1, 1, 1, 1);
    run("nncore train d.csv --target y --hidden 0 -o m.nn");
    for (size_t i = 0; i < COUNT(ways); i++)
        run("%s <d.csv | nncore train - --target 3 --hidden 0 -o other.nn %s && cmp m.nn other.nn",
            ways[i][0], ways[i][1]);
    refused(1, "--encoding", "iconv -t UTF-16 d.csv | nncore describe -");
    refused(1, "byte 3 is not valid", "printf 'a,\\377\\n' | nncore describe - --encoding UTF-8");
    refused(1, "not valid", "printf 'a\\0b' | nncore describe - --encoding UTF-16LE");
}

TEST(a_bad_cell_is_named_by_file_line_and_column)
{
    static const char *const uses[] = {"describe", "train --target y -o no.nn", "test m.nn",
                                       "predict m.nn"};
    write_curve("d.csv", 60, 1, 1, 1, 1);
    run("nncore train d.csv --target y --hidden 0 -o m.nn");
    run("sed '12s/,[^,]*,/,1.2.3,/' d.csv >bad.csv");
    for (size_t i = 0; i < COUNT(uses); i++) {
        refused(1, "bad.csv", "nncore %s bad.csv", uses[i]);
        assert_holds(err, "12");
        assert_holds(err, "column 2");
        assert_holds(err, "1.2.3");
    }
    refused(1, "\"b\"", "cut -d, -f1,3 d.csv | nncore predict m.nn -");
    refused(1, "\"z\"", "nncore train d.csv --target z -o no.nn");
    run("nncore train bad.csv --target y --ignore b --hidden 0 -o m.nn");
}

TEST(predict_reports_an_input_in_the_wrong_unit)
{
    write_curve("d.csv", 60, 1, 1, 1, 1);
    write_curve("milli.csv", 20, 2, 0.5, 1000, 1);
    run("nncore train d.csv --target y --hidden 0 -o m.nn");
    run("nncore predict m.nn d.csv");
    assert_lacks(err, "outside");
    run("nncore predict m.nn milli.csv");
    assert_holds(err, "line 2: b is ");
    assert_holds(err, "outside its training range");
    assert_holds(err, "20 of 20 rows");
}

TEST(predict_keeps_every_row_of_a_long_stream_in_order)
{
    write_curve("d.csv", 1000, 1, 1, 1, 1);
    run("nncore train d.csv --target y --hidden 0 -o m.nn && nncore predict m.nn d.csv >once.csv");
    run("repeat() { head -1 $1; for i in $(seq 100); do sed 1d $1; done; }; "
        "repeat d.csv | nncore predict m.nn - >long.csv && repeat once.csv | cmp - long.csv");
}

TEST(labels_are_written_and_stay_text)
{
    write_file("d.csv", "\"size, mm\",\"k\033[2Jind\"\n1,=1+1\n2,=1+1\n3,=1+1\n1.5,=1+1\n"
                        "7,\"big, \"\"b\"\"\"\n8,\"big, \"\"b\"\"\"\n9,\"big, \"\"b\"\"\"\n");
    run("nncore train d.csv --target 2 --inputs 'size, mm' -o m.nn");
    run("nncore predict m.nn d.csv | uniq | sed 1d");
    assert_holds(out, "'=1+1");
    assert_holds(out, "\n\"big, \"\"b\"\"\"\n");
    run("nncore test m.nn d.csv");
    assert_near(value_of("error_pct"), 0, 0);
    assert_holds(out, "confusion_1 4,0\nconfusion_2 0,3\n");
    run("nncore describe d.csv --target 2 && nncore info m.nn && nncore predict m.nn d.csv "
        "--probabilities --measured && ! nncore train d.csv --target none -o no.nn");
    assert_holds(out, ",p_=1+1,");
    assert_lacks(out, "\033");
    assert_lacks(err, "\033");
}

TEST(describe_flags_and_ranks_the_inputs)
{
    write_curve("d.csv", 200, 1, 1, 1, 1);
    run("awk -F, 'NR == 1 {print \"twice,fixed,\" $0; next} {print 2 * $2 \",1,\" $0}' d.csv | "
        "nncore describe - --target y");
    assert_memory_equal(out, "rows 200\ncolumns 5\n", 19);
    assert_holds(out, "fixed is constant");
    assert_holds(out, "b is redundant: it repeats twice");
    assert_holds(out, "1.000  twice and b");
    assert_holds(out, "133 rows to train on and 67");
    assert_true(strstr(out, "  twice\n") < strstr(out, "  a\n"));
}

TEST(real_files_go_from_describe_to_predict_as_they_are)
{
    static const struct {
        const char *file, *target, *options;
        int rows, columns;
    } files[] = {
        {"AirQualityUCI.csv", "C6H6(GT)", "", 299, 15},
        {"winequality-white.csv", "quality", "", 299, 12},
        {"auto-mpg.data", "1", "", 300, 9},
        {"iris.csv", "5", "", 150, 5},
        {"penguins.csv", "species", "", 344, 8},
        {"DS1102E-D.csv", "3", "", 298, 3},
        {"watermelon_gbk.csv", "9", "--encoding GBK", 17, 9},
        {"watermelon_gbk.csv", "9", "", 17, 9},
        {"watermelon_bom.csv", "4", "", 17, 4},
        {"TestLogger_Daily_1.dat", "3", "", 2, 9},
    };
    needs_public_data();
    for (size_t i = 0; i < COUNT(files); i++) {
        const char *options = files[i].options;
        run("cp -f \"$DATA/csv/%s\" data", files[i].file);
        run("nncore describe data %s >all && head -2 all", options);
        assert_near(value_of("rows"), files[i].rows, 0);
        assert_near(value_of("columns"), files[i].columns, 0);
        run("nncore train data --target '%s' --hidden 0 -o m.nn %s", files[i].target, options);
        run("nncore test m.nn data %s", options);
        run("nncore predict m.nn data %s | wc -l | xargs echo lines", options);
        assert_near(value_of("lines"), files[i].rows + 1, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_of_any_size_keep_their_units_in_the_saved_model),
        cmocka_unit_test(a_constant_column_trains_and_is_reported),
        cmocka_unit_test(a_marker_and_empty_cells_are_reported_and_do_not_wreck_the_fit),
        cmocka_unit_test(the_locale_changes_no_byte),
        cmocka_unit_test(the_same_table_saved_another_way_gives_the_same_model),
        cmocka_unit_test(a_bad_cell_is_named_by_file_line_and_column),
        cmocka_unit_test(predict_reports_an_input_in_the_wrong_unit),
        cmocka_unit_test(predict_keeps_every_row_of_a_long_stream_in_order),
        cmocka_unit_test(labels_are_written_and_stay_text),
        cmocka_unit_test(describe_flags_and_ranks_the_inputs),
        cmocka_unit_test(real_files_go_from_describe_to_predict_as_they_are),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
