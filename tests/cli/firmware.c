/* From a table to C source that computes what the command does. */
#include "shell.h"

static void assert_export_agrees_with_predict(const char *model)
{
    write_file("one.csv", "a,b\n5e-10,-5e8\n");
    run("nncore predict %s one.csv | xargs", model);
    const double expected = value_of("y");
    assert_near(expected, -250, 30);

    write_file("main.c", "#include <stdio.h>\n"
                         "#include \"curve.h\"\n"
                         "int main(void)\n"
                         "{\n"
                         "    float x[] = {5e-10f, -5e8f}, y;\n"
                         "    return curve_self_test() || curve_predict(x, &y) ||\n"
                         "           printf(\"y %.9g\\n\", y) < 0;\n"
                         "}\n");
    run("nncore export %s -o curve.c", model);
    run("$COMPILE main.c curve.c \"$LIBRARY\" -o program && ./program");
    assert_near(value_of("y"), expected, 1e-3);
}

TEST(an_export_keeps_the_units_of_columns_of_any_size)
{
    write_curve("d.csv", 150, 1, 1e-9, 1e9, 1e3);
    run("nncore train d.csv --target y --hidden 4 -o m.nn");
    assert_export_agrees_with_predict("m.nn");
    refused(2, "curve.txt", "nncore export m.nn -o curve.txt");
}

TEST(an_integer_model_is_tested_run_and_exported_like_a_float_one)
{
    write_curve("d.csv", 150, 1, 1e-9, 1e9, 1e3);
    run("nncore train d.csv --target y --hidden 4 -o m.nn");
    run("cut -d, -f1,2 d.csv | nncore quantize m.nn - -o m.q");
    assert_true(value_of("max_error_pct_of_range") <= 0.5);
    run("nncore test m.q d.csv");
    assert_true(value_of("r_squared") > 0.999);
    run("nncore info m.q");
    assert_holds(out, "kernel integer\n");
    assert_lacks(out, "to_train");
    assert_export_agrees_with_predict("m.q");

    run("nncore quantize m.nn d.csv -o m.q --bits 8 --tolerance 0.001");
    assert_holds(out, "weight_bits 8,8\n");
    assert_holds(err, "misses the tolerance");
    refused(1, "already", "nncore quantize m.q d.csv -o no.q");
    refused(2, "--tolerance", "nncore quantize m.nn d.csv -o no.q --tolerance 0");
    refused(2, "integer model", "nncore train d.csv --from m.q -o no.nn");
}

TEST(info_gives_the_flash_and_ram_to_run_and_to_train)
{
    write_curve("d.csv", 50, 1, 1, 1, 1);
    run("nncore train d.csv --target y --hidden 20 --epochs 2 -o m.nn");
    run("nncore info m.nn && echo file $(wc -c <m.nn)");
    assert_near(value_of("flash_bytes"), value_of("file"), 0);
    assert_true(value_of("ram_bytes") < value_of("ram_to_train_last_layer"));
    assert_true(value_of("ram_to_train_last_layer") < value_of("ram_to_train"));
    assert_true(value_of("ram_to_train") > 4 * value_of("parameters"));
}

TEST(test_quantize_uses_target_column_and_reports_missed_ratio)
{
    run("awk 'BEGIN {print \"x,y\"; for (i = 0; i < 100; i++) print (x = i * 37 %% 101) \",\" "
        "3 * x + (i * 53 %% 17 - 8) / 100}' >noisy.csv");
    run("nncore train noisy.csv --target y --hidden 0 -o m.nn");
    run("nncore quantize m.nn noisy.csv -o m.q");
    assert_true(value_of("error_ratio") <= 1.1);
    assert_lacks(err, "rises");
    run("nncore quantize m.nn noisy.csv -o m.q --bits 16 && cat m.q | nncore info /dev/stdin");
    run("nncore predict m.nn noisy.csv | sed 1d | awk -F, '{print $NF}' | sed '1i y' >y.txt");
    run("cut -d, -f1 noisy.csv | paste -d, - y.txt | nncore quantize m.nn - -o m.q");
    assert_holds(err, "even with 16-bit weights, the rmse");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_export_keeps_the_units_of_columns_of_any_size),
        cmocka_unit_test(an_integer_model_is_tested_run_and_exported_like_a_float_one),
        cmocka_unit_test(info_gives_the_flash_and_ram_to_run_and_to_train),
        cmocka_unit_test(test_quantize_uses_target_column_and_reports_missed_ratio),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
