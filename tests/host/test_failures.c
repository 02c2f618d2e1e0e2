/* Every allocation and every call that writes a file fails once, in turn. The call must report it
 * and leave old files as they were; the sanitized build finds what it then leaks. */
#include "support/testing.h"

#include "host/export.h"
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static long until_failure = -1;

static int fails_now(int cause)
{
    if (until_failure-- != 0)
        return 0;
    errno = cause;
    return 1;
}

#define WRAP(type, name, parameters, arguments, cause, failure)                                    \
    type __real_##name parameters, __wrap_##name parameters;                                       \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return fails_now(cause) ? (failure) : __real_##name arguments;                             \
    }

typedef void *any_pointer;
typedef FILE *file_pointer;
WRAP(any_pointer, malloc, (size_t bytes), (bytes), ENOMEM, NULL)
WRAP(any_pointer, calloc, (size_t count, size_t bytes), (count, bytes), ENOMEM, NULL)
WRAP(any_pointer, realloc, (void *block, size_t bytes), (block, bytes), ENOMEM, NULL)
WRAP(file_pointer, fopen, (const char *path, const char *mode), (path, mode), EMFILE, NULL)
WRAP(size_t, fwrite, (const void *data, size_t size, size_t count, FILE *file),
     (data, size, count, file), ENOSPC, __real_fwrite(data, size, count / 2, file))
WRAP(int, fflush, (FILE * file), (file), ENOSPC, EOF)
WRAP(int, fsync, (int descriptor), (descriptor), EIO, -1)
WRAP(int, fclose, (FILE * file), (file), ENOSPC, (__real_fclose(file), EOF))
WRAP(int, rename, (const char *from, const char *to), (from, to), EACCES, -1)

enum { ROWS = 60 };
/* An output replaces only a file of its own kind. */
static const struct {
    const char *path, *contents;
} outputs[] = {{"out.c", NNI_EXPORT_MARK " */ }};"},
               {"out.h", NNI_EXPORT_MARK " */ }\n#endif\n#endif"},
               {"out.nn", "\x89NNCMODL"},
               {"out.checkpoint", "\x89NNCCKPT"}};
static const uint32_t sizes[] = {1, 3, 1};
static float x[ROWS], y[ROWS];
static nn_net *net;
static nn_trainer *trainer;
static nn_quant *quant;

static void assert_files_are_old(void)
{
    for (size_t i = 0; i < COUNT(outputs); i++) {
        char text[256] = "";
        FILE *file = fopen(outputs[i].path, "rb");
        assert_true(file && fread(text, 1, sizeof text - 1, file) > 0 && !fclose(file));
        assert_string_equal(text, outputs[i].contents);
    }
    DIR *listing = opendir(".");
    for (const struct dirent *entry; listing && (entry = readdir(listing)) != NULL;)
        assert_null(strstr(entry->d_name, "tmp"));
    assert_true(listing && !closedir(listing));
}

/* Past the first hundred it samples the failures: a long fit allocates for each of many trials. */
static void fail_each_call(nn_status (*job)(nn_error *error))
{
    long refusals = 0;
    for (long call = 0;; call += 1 + call / 100 * 6) {
        nn_error error = {0};
        for (size_t i = 0; i < COUNT(outputs); i++)
            assert_ok(nn_file_replace(outputs[i].path, outputs[i].contents,
                                      strlen(outputs[i].contents), NULL));
        until_failure = call;
        const nn_status status = job(&error);
        const int none_failed = until_failure >= 0;
        until_failure = -1;
        if (none_failed) {
            assert_ok(status);
            assert_true(refusals > 0);
            return;
        }
        if (status != NN_OK) { /* closing a file that was only read may fail unnoticed */
            refusals++;
            assert_true(status == NN_ERROR_MEMORY || status == NN_ERROR_IO);
            assert_true(error.message[0] != 0);
            assert_files_are_old();
        }
    }
}

#define FAILURE_TEST(name)                                                                         \
    static nn_status name##_job(nn_error *error);                                                  \
    TEST(name)                                                                                     \
    {                                                                                              \
        fail_each_call(name##_job);                                                                \
    }                                                                                              \
    static nn_status name##_job(nn_error *error)

static nn_status destroying(nn_status status, nn_net **made)
{
    assert_true(!status == !!*made);
    nn_net_destroy(*made);
    *made = NULL;
    return status;
}

FAILURE_TEST(making_handles_survives_failure)
{
    nn_net *made = NULL;
    nn_trainer *another = NULL;
    nn_status status;
    error->message[0] = '-'; /* these calls have only a status */
    if ((status = destroying(nn_net_create_mlp(&made, sizes, 3, NN_TANH, NN_LINEAR, 1), &made)) ||
        (status = destroying(nn_net_create_copy(&made, net, NULL, NULL), &made)) ||
        (status = destroying(nn_net_create_shared(&made, net), &made)) ||
        (status = destroying(nn_net_create_hopfield(&made, 9, 1), &made)) ||
        (status = destroying(nn_quant_create_net(&made, quant), &made)))
        return status;
    status = nn_trainer_create(&another, net, nn_rule_lm(), NULL);
    nn_trainer_destroy(another);
    return status;
}

FAILURE_TEST(saving_a_net_survives_failure)
{
    return nn_net_save(net, "out.nn", error);
}

FAILURE_TEST(saving_a_checkpoint_survives_failure)
{
    return nn_trainer_save(trainer, "out.checkpoint", error);
}

FAILURE_TEST(saving_an_integer_model_survives_failure)
{
    return nn_quant_save(quant, "out.nn", error);
}

FAILURE_TEST(exporting_a_net_survives_failure)
{
    return nn_net_export(net, "out.c", error);
}

FAILURE_TEST(exporting_an_integer_model_survives_failure)
{
    return nn_quant_export(quant, "out.c", error);
}

FAILURE_TEST(loading_survives_failure)
{
    nn_net *made = NULL;
    nn_quant *integer = NULL;
    nn_status status = destroying(nn_net_load(&made, "net", error), &made);
    if (status || (status = nn_trainer_load(trainer, "checkpoint", error)))
        return status;
    status = destroying(nn_model_load(&made, &integer, "integer", error), &made);
    nn_quant_destroy(integer);
    return status;
}

FAILURE_TEST(quantizing_survives_failure)
{
    nn_quant *made = NULL;
    const nn_status status = nn_quantize(&made, net, x, ROWS, NULL, NULL, error);
    nn_quant_destroy(made);
    return status;
}

FAILURE_TEST(fitting_survives_failure)
{
    const nn_fit_config config = {.size = sizeof config, .epochs = 2};
    nn_net *made = NULL;
    return destroying(nn_fit(&made, x, 1, y, 1, ROWS, &config, NULL, error), &made);
}

FAILURE_TEST(identifying_survives_failure)
{
    const nn_dynamic_config config = {
        .size = sizeof config, .order = 1, .input_lags = 1, .members = 1, .hidden = 1};
    const nn_record record = {x, y, ROWS};
    nn_net *made = NULL;
    return destroying(nn_fit_dynamic(&made, &record, 1, 1, 1, &config, NULL, error), &made);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(making_handles_survives_failure),
        cmocka_unit_test(saving_a_net_survives_failure),
        cmocka_unit_test(saving_a_checkpoint_survives_failure),
        cmocka_unit_test(saving_an_integer_model_survives_failure),
        cmocka_unit_test(exporting_a_net_survives_failure),
        cmocka_unit_test(exporting_an_integer_model_survives_failure),
        cmocka_unit_test(loading_survives_failure),
        cmocka_unit_test(quantizing_survives_failure),
        cmocka_unit_test(fitting_survives_failure),
        cmocka_unit_test(identifying_survives_failure),
    };
    char folder[] = "/tmp/nncore-test-XXXXXX";
    for (int i = 0; i < ROWS; i++) {
        x[i] = sinf((float)(i * i));
        y[i] = x[i] * x[i] + (i ? 0.5f * y[i - 1] : 0);
    }
    if (!mkdtemp(folder) || chdir(folder) ||
        nn_net_create_mlp(&net, sizes, 3, NN_TANH, NN_LINEAR, 1) ||
        nn_trainer_create(&trainer, net, nn_rule_adam(), NULL) ||
        nn_quantize(&quant, net, x, ROWS, NULL, NULL, NULL) || nn_net_save(net, "net", NULL) ||
        nn_trainer_save(trainer, "checkpoint", NULL) || nn_quant_save(quant, "integer", NULL))
        return 1;
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    nn_quant_destroy(quant);
    nn_trainer_destroy(trainer);
    nn_net_destroy(net);
    return failures || unlink("net") || unlink("checkpoint") || unlink("integer") ||
           unlink("out.c") || unlink("out.h") || unlink("out.nn") || unlink("out.checkpoint") ||
           rmdir(folder);
}
