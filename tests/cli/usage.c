/* Help, bad usage, and failures to read or write. */
#include "shell.h"

static const char *const commands[] = {"describe", "train",  "test",     "predict",
                                       "info",     "import", "quantize", "export"};

static void train_small_model(void)
{
    write_curve("d.csv", 40, 1, 1, 1, 1);
    run("nncore train d.csv --target y --hidden 0 -o m.nn");
}

TEST(every_command_has_help_and_asks_for_its_files)
{
    run("nncore --version");
    assert_holds(out, nn_version());
    for (size_t i = 0; i < COUNT(commands); i++) {
        run("nncore --help | grep '^  %s '", commands[i]);
        run("nncore %s --help | grep '^Usage: nncore %s '", commands[i], commands[i]);
        refused(2, "usage: nncore", "nncore %s", commands[i]);
    }
    refused(2, "--help", "nncore");
    refused(2, "no command 'fly'", "nncore fly");
}

TEST(help_lists_every_rule_and_its_options)
{
    for (uint32_t i = 0; nn_rule_at(i); i++) {
        const nn_rule *rule = nn_rule_at(i);
        run("nncore train --help");
        assert_holds(out, rule->help);
        run("nncore train --rule %s --help", rule->name);
        for (uint32_t k = 0; k < rule->option_count; k++)
            assert_holds(out, rule->options[k].help);
    }
}

TEST(the_manual_page_has_every_option)
{
    for (size_t i = 0; i < COUNT(commands); i++)
        run("for option in $(nncore %s --help | grep -o '^  --[a-z-]*'); do "
            "sed 's/\\\\-/-/g' \"$MANUAL\" | grep -qe \"$option\" || { echo $option; exit 1; }; "
            "done",
            commands[i]);
}

TEST(an_option_that_is_wrong_or_does_not_apply_is_an_error)
{
    static const char *const cases[][2] = {
        {"--fly", "no option --fly"},
        {"--seed", "needs a value"},
        {"--seed -1", "whole number"},
        {"--seed 1 --seed 2", "twice"},
        {"--classify=yes", "takes no value"},
        {"--classify --regress", "does not apply"},
        {"--hidden 4,,2", "empty item"},
        {"--hidden 4,0", "whole number"},
        {"--hidden 99999999999", "whole number"},
        {"--max-params 0", "whole number"},
        {"--rule fly", "sgd"},
        {"--set rate=0.1", "without --rule"},
        {"--rule sgd --set rate", "rate=0.1"},
        {"--rule sgd --set rate=0.1 --set rate=0.2", "twice"},
        {"--rule sgd --set momentum=0.5", "momentum"},
        {"--rule sgd --set rate=-1", "rate"},
        {"--hidden 50 --max-params 10", "201"},
        {"--warmup 5", "does not apply"},
        {"--order 2", "without --dynamic"},
        {"--rule oja", "unsupervised"},
        {"--outputs 2", "with a target"},
        {"--dynamic --rule sgd", "with --dynamic"},
        {"--dynamic --classify", "with --dynamic"},
        {"--from m.nn", "with --from"},
        {"--encoding no-such-thing", "iconv"},
        {"--decimal x", "--decimal"},
        {"--separator ab", "--separator"},
        {"d.csv", "too many"},
    };
    train_small_model();
    for (size_t i = 0; i < COUNT(cases); i++)
        refused(2, cases[i][1], "nncore train d.csv --target y -o no.nn %s", cases[i][0]);
    refused(2, "--target", "nncore train d.csv -o no.nn");
    refused(2, "-o is missing", "nncore train d.csv --target y");
    refused(2, "not dynamic", "nncore test m.nn d.csv --warmup 3");
    refused(2, "not dynamic", "nncore predict m.nn d.csv --warmup 3");
    refused(2, "does not apply", "nncore predict m.nn d.csv --probabilities");
    refused(2, "does not apply", "nncore info m.nn --seed 1");
    run("test ! -e no.nn");
}

TEST(a_file_that_is_being_read_is_never_overwritten)
{
    train_small_model();
    run("cp d.csv before.csv && ln -sf d.csv link.csv");
    refused(2, "overwrite", "nncore train d.csv --target y -o ./d.csv");
    refused(2, "overwrite", "nncore train - --target y -o link.csv <d.csv");
    refused(2, "overwrite", "nncore train d.csv --target y -o m.nn --history d.csv");
    refused(2, "same file", "nncore train d.csv --target y -o m.nn --history m.nn");
    run("cmp d.csv before.csv");
}

TEST(test_check_output_file_refuses_other_kinds)
{
    train_small_model();
    run("cp d.csv log.csv && cp m.nn kept.nn && cp m.nn locked.nn && chmod 444 locked.nn");
    refused(1, "not an nncore model", "nncore train d.csv --target y -o log.csv");
    refused(1, "not an nncore model", "nncore quantize m.nn d.csv -o log.csv");
    refused(1, "not an nncore model", "nncore import absent.net -o log.csv");
    refused(1, "not a training history",
            "nncore train d.csv --target y -o no.nn --history log.csv");
    refused(1, "not a training history",
            "nncore train d.csv --target y -o no.nn --history kept.nn");
    refused(1, "read-only", "nncore train absent.csv --target y -o locked.nn");
    run("cmp d.csv log.csv && cmp m.nn kept.nn && cmp m.nn locked.nn && test ! -e no.nn");
    run("nncore quantize m.nn d.csv -o kept.nn");
    for (int i = 0; i < 2; i++)
        run("nncore train d.csv --target y --hidden 0 -o kept.nn --history curve.csv");
}

TEST(test_check_output_file_refuses_aliased_outputs)
{
    train_small_model();
    run("mkdir -p sub && ln -sf ../no.nn sub/dangling && ln -f m.nn hard.nn && ln -sf net.c net.h");
    refused(2, "same file", "nncore train d.csv --target y -o no.nn --history ./no.nn");
    refused(2, "same file", "nncore train d.csv --target y -o sub/../no.nn --history sub/dangling");
    refused(2, "overwrite", "nncore quantize m.nn d.csv -o hard.nn");
    refused(2, "overwrite", "nncore train d.csv --from m.nn -o no.nn --history hard.nn");
    refused(2, "same file", "nncore export m.nn -o net.c");
    refused(2, "standard output", "nncore train d.csv --target y -o report >report");
    refused(2, "standard output", "nncore quantize m.nn d.csv -o no.nn >>d.csv");
    run("test ! -e no.nn && test ! -e net.c && rm hard.nn net.h");
}

TEST(a_missing_or_damaged_file_is_named_with_the_cause)
{
    train_small_model();
    refused(1, "none.csv: No such file", "nncore describe none.csv");
    refused(1, "none.nn: No such file", "nncore info none.nn");
    refused(1, "none/m.nn: No such file", "nncore train d.csv --target y -o none/m.nn");
    refused(1, "Is a directory", "nncore train d.csv --target y -o .");
    refused(1, nn_status_text(NN_ERROR_NOT_AN_IMAGE), "nncore test d.csv m.nn");
    refused(1, nn_status_text(NN_ERROR_TRUNCATED), "head -c 90 m.nn >cut.nn; nncore info cut.nn");
    refused(1, "d.csv", "nncore import d.csv -o no.nn");
}

TEST(a_failed_write_is_an_error_and_leaves_the_old_model)
{
    train_small_model();
    refused(1, "standard output", "nncore predict m.nn d.csv >/dev/full");
    refused(1, "standard output", "nncore test m.nn d.csv >/dev/full");
    refused(1, "standard output", "nncore --help >/dev/full");
    run("cp m.nn before.nn");
    refused(1, "m.nn", "ulimit -f 1; nncore train d.csv --target y --hidden 99 --epochs 1 -o m.nn");
    run("cmp m.nn before.nn && test $(ls m.nn* | wc -l) = 1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_command_has_help_and_asks_for_its_files),
        cmocka_unit_test(help_lists_every_rule_and_its_options),
        cmocka_unit_test(the_manual_page_has_every_option),
        cmocka_unit_test(an_option_that_is_wrong_or_does_not_apply_is_an_error),
        cmocka_unit_test(a_file_that_is_being_read_is_never_overwritten),
        cmocka_unit_test(test_check_output_file_refuses_other_kinds),
        cmocka_unit_test(test_check_output_file_refuses_aliased_outputs),
        cmocka_unit_test(a_missing_or_damaged_file_is_named_with_the_cause),
        cmocka_unit_test(a_failed_write_is_an_error_and_leaves_the_old_model),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
