/* What train does with each of its options. */
#include "shell.h"

static const char XOR[] = "a,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n";

TEST(the_verdict_compares_the_net_with_a_line_and_a_constant)
{
    write_curve("d.csv", 200, 1, 1, 1, 1);
    run("nncore train d.csv --target y -o m.nn --history h.csv");
    const double parameters = value_of("parameters");
    assert_true(value_of("rmse") < 0.02);
    assert_near(value_of("linear_rmse"), sqrt(4.0 / 45), 0.06);
    assert_near(value_of("constant_rmse"), sqrt(19.0 / 45), 0.12);
    assert_holds(out, "\nverdict ");
    assert_string_equal(err, "");
    run("nncore info m.nn");
    assert_near(value_of("parameters"), parameters, 0);
    assert_holds(out, "\nkernel ");
    run("cat h.csv");
    assert_holds(out, "epoch,training_error,validation_error\n1,");
}

TEST(the_model_depends_on_the_seed_and_not_on_the_threads)
{
    write_curve("d.csv", 300, 1, 1, 1, 1);
    run("train='nncore train d.csv --target y --epochs 10 --hidden 5'; "
        "$train --threads 1 -o 1.nn && $train --threads 3 -o 3.nn && $train --seed 9 -o 9.nn && "
        "cmp 1.nn 3.nn && ! cmp 1.nn 9.nn");
}

TEST(the_size_of_the_net_can_be_fixed_or_bounded)
{
    write_curve("d.csv", 100, 1, 1, 1, 1);
    run("nncore train d.csv --target y --hidden 5,3 --activation relu --epochs 5 -o m.nn");
    assert_holds(out, "net 2-5-3-1\nactivations relu,relu,linear\n");
    run("nncore train d.csv --target y --max-params 14 -o m.nn");
    assert_true(value_of("parameters") <= 14 && value_of("rmse") < 0.1);
}

TEST(each_gradient_rule_learns_xor_with_its_defaults)
{
    write_file("xor.csv", XOR);
    for (uint32_t i = 0; nn_rule_at(i); i++) {
        const nn_rule *rule = nn_rule_at(i);
        if (rule->needs & NN_NEEDS_ACTIVITY)
            continue;
        run("nncore train xor.csv --target y --hidden 6 --rule %s -o m.nn && "
            "nncore test m.nn xor.csv | awk '$1 == \"max_error\" && $2 < 0.2' | grep .",
            rule->name);
        run("nncore train xor.csv --target y --classify --hidden 6 --rule %s -o m.nn && "
            "nncore test m.nn xor.csv | grep -x 'error_pct 0'",
            rule->name);
    }
}

TEST(the_perceptron_learns_and_but_says_that_it_cannot_learn_xor)
{
    write_file("and.csv", "a,b,y\n0,0,0\n0,1,0\n1,0,0\n1,1,1\n");
    run("nncore train and.csv --target y --hidden 0 --rule perceptron -o m.nn");
    assert_lacks(err, "did not converge");
    run("nncore predict m.nn and.csv");
    assert_string_equal(out, "y\n0\n0\n0\n1\n");
    write_file("xor.csv", XOR);
    run("rm m.nn; nncore train xor.csv --target y --hidden 0 --rule perceptron -o m.nn");
    assert_holds(err, "did not converge");
    run("nncore info m.nn");
}

TEST(unsupervised_rules_take_no_target)
{
    write_file("d.csv", "a,b\n0,0.1\n5,5.1\n0.1,0\n5.1,5\n0.2,0.1\n4.9,5\n");
    run("nncore train d.csv --rule competitive -o m.nn");
    run("nncore predict m.nn d.csv | sort | uniq -c | xargs");
    assert_string_equal(out, "3 0,1 3 1,0 1 output_1,output_2\n");
    run("nncore train d.csv --rule oja --set rate=0.01 -o m.nn");
    assert_holds(out, "net 2-1\n");
    run("nncore train d.csv --rule competitive --hidden 4 -o m.nn");
    assert_holds(out, "net 2-4\n");
    run("nncore train d.csv --rule hebb --outputs 3 --epochs 2 -o m.nn");
    assert_holds(out, "net 2-3\n");
    refused(1, "no target", "nncore test m.nn d.csv");
}

TEST(a_validation_file_judges_the_net_and_leaks_into_no_scaling)
{
    write_curve("d.csv", 80, 1, 1, 1, 1);
    write_curve("v.csv", 30, 2, 3, 1, 1);
    run("nncore train d.csv --target y --hidden 0 --valid v.csv -o m.nn");
    assert_holds(out, "judged_on 30 rows of the validation file");
    const double judged = value_of("rmse");
    run("nncore test m.nn v.csv");
    assert_near(value_of("rmse"), judged, 1e-3 * judged);
    assert_holds(err, "a is ");
    assert_holds(err, "outside its training range");
}

TEST(a_row_counts_by_its_weight)
{
    write_file("d.csv", "a,w,y\n1,1,2\n2,1,4\n3,0,0\n4,1,8\n5,1,10\n6,0,0\n7,1,14\n2.5,1,5\n");
    run("nncore train d.csv --target y --weight w --hidden 0 -o m.nn");
    run("printf 'a\\n3.5\\n' | nncore predict m.nn - | xargs");
    assert_near(value_of("y"), 7, 0.3);
    refused(1, "negative", "sed 3s/,1,/,-1,/ d.csv | nncore train - --target y --weight w -o m.nn");
}

TEST(a_model_can_be_trained_further)
{
    write_curve("d.csv", 100, 1, 1, 1, 1);
    write_curve("drifted.csv", 100, 2, 1, 1, 1.3);
    run("nncore train d.csv --target y --hidden 4 -o m.nn");
    run("nncore train drifted.csv --from m.nn --rule adam --set rate=0.01 --epochs 100 -o m.nn");
    const double first = value_of("first_rmse");
    run("nncore test m.nn drifted.csv");
    assert_true(value_of("rmse") < first / 3);
    run("sed '5s/[^,]*$/-9999/' drifted.csv >marked.csv");
    run("nncore train marked.csv --from m.nn --rule lm -o m.nn");
    assert_holds(err, "left out 1 row");
    assert_true(value_of("training_rmse") < first / 3);
    run("nncore train drifted.csv --target y --hidden 4 --valid marked.csv -o m.nn");
    assert_holds(err, "marked.csv: left out 1 row");
}

/* y(t) = 0.9 y(t-1) + 0.1 u(t-1), plus `error` from row 20 on. */
static void write_log(const char *path, int rows, uint64_t seed, double error)
{
    nn_random random;
    nn_random_seed(&random, seed);
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    (void)fputs("u,y\n", file);
    double u = 0, y = 0.5;
    for (int row = 0; row < rows; row++) {
        y = 0.9 * y + 0.1 * u;
        u = row % 7 ? u : nn_random_uniform(&random);
        (void)fprintf(file, "%.5f,%.5f\n", u, y + (row < 20 ? 0 : error));
    }
    assert_int_equal(fclose(file), 0);
}

TEST(a_dynamic_model_is_judged_by_its_free_run)
{
    write_log("one.csv", 200, 1, 0);
    write_log("two.csv", 150, 2, 0);
    write_log("new.csv", 40000, 3, 0);
    write_log("offset.csv", 40000, 3, 1);
    run("nncore train one.csv two.csv --target y --dynamic --hidden 0 --valid new.csv -o m.nn");
    assert_true(value_of("validation_rmse") < 1e-3);
    run("nncore test m.nn offset.csv --warmup 20");
    assert_memory_equal(out, "rmse ", 5);
    assert_near(value_of("rmse"), 1, 1e-3);
    assert_true(value_of("one_step_rmse") < 0.5);
    run("nncore predict m.nn new.csv --warmup 20 >1.csv && "
        "nncore predict m.nn offset.csv --warmup 20 | cmp - 1.csv");
    run("nncore predict m.nn new.csv --measured >1.csv && "
        "awk -F, 'NR > 21 && ($1 - $2) ^ 2 > 1e-5 {exit 1}' 1.csv");
    run("cut -d, -f1 one.csv | nncore predict m.nn -");
    assert_holds(err, "starts at the equilibrium");
    refused(1, "leaves none", "nncore test m.nn one.csv --warmup 200");
    run("nncore train one.csv --target y --dynamic --hidden 0 --valid offset.csv -o m.nn");
    assert_holds(out, "verdict On the validation log");
}

#define STAMPED "awk 'NR == 1 {print \"logged,\" $0} NR > 1 {print 1700000000 + %d * NR \",\" $0}' "
#define IDENTIFY " --target y --dynamic --hidden 0 -o m.nn"

TEST(a_log_is_cut_where_its_clock_jumps)
{
    write_log("plain.csv", 600, 1, 0);
    run(STAMPED "plain.csv >one.csv", 1);
    run("sed '100,139d; 300,333d' one.csv >gaps.csv; nncore train gaps.csv" IDENTIFY);
    assert_holds(err, "time jumps 2 times, first at line 100");
    run("nncore test m.nn one.csv");
    assert_true(value_of("rmse") < 1e-3);
    run("nncore test m.nn gaps.csv");
    assert_true(value_of("rmse") < 1e-3);
    assert_near(value_of("records"), 3, 0);

    run(STAMPED "plain.csv >slower.csv", 10);
    refused(1, "sample period is 10 s", "nncore train one.csv slower.csv" IDENTIFY);
    run(STAMPED "plain.csv >newest_first.csv", -1);
    refused(1, "backwards", "nncore train newest_first.csv" IDENTIFY);
}

TEST(a_fann_net_is_imported_and_tested_on_a_fann_file)
{
    needs_public_data();
    run("nncore import \"$DATA/fann/xor_float.net\" -o m.nn");
    run("nncore test m.nn \"$DATA/fann/xor.data\"");
    assert_true(value_of("rmse") < 0.2);
    refused(1, "fixed", "nncore import \"$DATA/fann/diabetes_fixed.net\" -o no.nn");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_verdict_compares_the_net_with_a_line_and_a_constant),
        cmocka_unit_test(the_model_depends_on_the_seed_and_not_on_the_threads),
        cmocka_unit_test(the_size_of_the_net_can_be_fixed_or_bounded),
        cmocka_unit_test(each_gradient_rule_learns_xor_with_its_defaults),
        cmocka_unit_test(the_perceptron_learns_and_but_says_that_it_cannot_learn_xor),
        cmocka_unit_test(unsupervised_rules_take_no_target),
        cmocka_unit_test(a_validation_file_judges_the_net_and_leaks_into_no_scaling),
        cmocka_unit_test(a_row_counts_by_its_weight),
        cmocka_unit_test(a_model_can_be_trained_further),
        cmocka_unit_test(a_dynamic_model_is_judged_by_its_free_run),
        cmocka_unit_test(a_log_is_cut_where_its_clock_jumps),
        cmocka_unit_test(a_fann_net_is_imported_and_tested_on_a_fann_file),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
