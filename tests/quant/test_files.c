/* The files of integer models and of exports, when all goes well and when it does not. What an
 * export computes is held by exported.c. */
#include "nets.h"
#include "support/metadata_models.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The linker sends allocations here. This many more succeed; a negative count has no end. */
static long allocations_left = -1;
void *__real_malloc(size_t bytes), *__wrap_malloc(size_t bytes);
void *__real_calloc(size_t count, size_t bytes), *__wrap_calloc(size_t count, size_t bytes);
void *__real_realloc(void *old, size_t bytes), *__wrap_realloc(void *old, size_t bytes);

void *__wrap_malloc(size_t bytes)
{
    return allocations_left-- ? __real_malloc(bytes) : NULL;
}

void *__wrap_calloc(size_t count, size_t bytes)
{
    return allocations_left-- ? __real_calloc(count, bytes) : NULL;
}

void *__wrap_realloc(void *old, size_t bytes)
{
    return allocations_left-- ? __real_realloc(old, bytes) : NULL;
}

static nn_net *make_labelled(uint64_t seed)
{
    static const nn_layer layers[] = {{.units = 2}, {.units = 2, .activation = NN_SOFTMAX}};
    static const char *const names[] = {"a", "b", "state", "state"};
    static const char *const categories[] = {NULL, NULL, "good", "worn"};
    nn_net *plain = make_net(layers, 2, NULL, 0, seed), *net;
    assert_ok(nn_net_create_copy(&net, plain, names, categories));
    nn_net_destroy(plain);
    return net;
}

static void read_text(const char *path, char *text, size_t room)
{
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    text[fread(text, 1, room - 1, file)] = 0;
    assert_int_equal(fclose(file), 0);
}

static int file_has(const char *path, const char *part)
{
    static char text[16384];
    read_text(path, text, sizeof text);
    return strstr(text, part) != NULL;
}

TEST(one_call_loads_either_kind_with_its_names)
{
    nn_net *net = make_labelled(1), *loaded;
    nn_quant *quant = make_quant(net, 0, NULL), *integer;
    size_t bytes;
    const void *image = nn_quant_image(quant, &bytes);
    assert_ok(nn_quant_save(quant, "model", NULL));
    assert_int_equal(nn_net_load(&loaded, "model", NULL), NN_ERROR_NOT_AN_IMAGE);
    assert_ok(nn_model_load(&loaded, &integer, "model", NULL));
    assert_memory_equal(nn_quant_image(integer, NULL), image, bytes);
    assert_string_equal(nn_net_port_category(loaded, 3), "worn");
    assert_string_equal(nn_quant_port_name(integer, 1), "b");
    nn_net_destroy(loaded);
    nn_quant_destroy(integer);
    assert_ok(nn_net_save(net, "model", NULL));
    assert_ok(nn_model_load(&loaded, &integer, "model", NULL));
    assert_null(integer);
    nn_net_destroy(loaded);
    assert_ok(nn_file_replace("model", image, bytes - 4, NULL));
    assert_int_equal(nn_model_load(&loaded, &integer, "model", NULL), NN_ERROR_TRUNCATED);
    assert_int_equal(remove("model"), 0);
    nn_quant_destroy(quant);
    nn_net_destroy(net);
}

TEST(a_name_is_made_safe_or_refused)
{
    static const char *const refused[] = {
        "",       ".c",   "model",      "model.h",  "2nd.c",    "_a.c",     "a\"b.c",
        "a\nb.c", "a$.c", "\303\251.c", "nn_net.c", "nncore.c", "stdint.c", "folder/"};
    char long_name[200] = {0};
    nn_net *net = make_labelled(1);
    nn_error error;
    for (size_t i = 0; i < COUNT(refused); i++) {
        assert_int_equal(nn_net_export(net, refused[i], &error), NN_ERROR_ARGUMENT);
        assert_null(strchr(error.message, '\n'));
    }
    memset(long_name, 'c', sizeof long_name - 1);
    long_name[sizeof long_name - 3] = '.';
    assert_int_equal(nn_net_export(net, long_name, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_net_export(NULL, "a.c", NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_quant_export(NULL, "a.c", NULL), NN_ERROR_ARGUMENT);
    assert_ok(nn_net_export(net, "./pump-v1.2.c", NULL));
    assert_true(file_has("pump-v1.2.h", "nn_status pump_v1_2_predict(const float *x, float *y);"));
    assert_true(file_has("pump-v1.2.h", "#define PUMP_V1_2_OUTPUT_STATE_WORN 1"));
    assert_int_equal(remove("pump-v1.2.c") || remove("pump-v1.2.h"), 0);
    nn_net_destroy(net);
}

TEST(a_failed_export_leaves_both_files_as_they_were)
{
    static char before[16384];
    nn_net *first = make_labelled(1), *second = make_labelled(2);
    assert_ok(nn_net_export(first, "a.c", NULL));
    read_text("a.h", before, sizeof before);
    assert_int_equal(remove("a.c") || mkdir("a.c", 0700), 0);
    assert_int_equal(nn_net_export(second, "a.c", NULL), NN_ERROR_IO);
    assert_true(file_has("a.h", before));
    assert_int_equal(remove("a.h"), 0);
    assert_int_equal(nn_net_export(second, "a.c", NULL), NN_ERROR_IO);
    assert_int_equal(rmdir("a.c") || !access("a.h", F_OK), 0);
    assert_int_equal(nn_net_export(second, "missing/a.c", NULL), NN_ERROR_IO);
    nn_net_destroy(first);
    nn_net_destroy(second);
}

TEST(any_allocation_may_fail)
{
    enum { ROW_COUNT = 40 };
    nn_net *source = create_relative_oscillator(1);
    float x[ROW_COUNT * OSCILLATOR_INPUTS], targets[ROW_COUNT] = {0};
    double absolute[COUNT(x)];
    const nn_quantize_config config = {.size = sizeof config, .targets = targets};
    draw_oscillator_inputs(x, absolute, ROW_COUNT, 1);
    for (size_t i = 0; i < COUNT(x); i++)
        x[i] = i == 1 ? -9999 : (float)absolute[i];
    for (long allowed = 0, failed = 1; failed; allowed++) {
        nn_net *net = NULL;
        nn_quant *quant = NULL;
        allocations_left = allowed;
        nn_status status = nn_net_create_with_metadata(&net, source, &oscillator_metadata);
        if (!status && !(status = nn_quantize(&quant, net, x, ROW_COUNT, &config, NULL, NULL)) &&
            !(status = nn_quant_export(quant, "a.c", NULL))) {
            assert_int_equal(remove("a.c") || remove("a.h"), 0);
            status = nn_net_export(net, "a.c", NULL);
        }
        failed = allocations_left < 0;
        allocations_left = -1;
        /* In a static program stdio's own allocations fail too, and it can do without some. */
        assert_true(!status || (failed && (status == NN_ERROR_MEMORY || status == NN_ERROR_IO)));
        assert_int_equal(!remove("a.c") + !remove("a.h"), status ? 0 : 2);
        nn_quant_destroy(quant);
        nn_net_destroy(net);
    }
    nn_net_destroy(source);
}

static void write_text(const char *path, const char *text)
{
    assert_ok(nn_file_replace(path, text, strlen(text), NULL));
}

#define GENERATED_SOURCE "/* Exported by nncore 1.0.0. Do not edit; export it again. */\n"
#define GENERATED_HEADER "/* Exported by nncore 1.0.0: a float model. */\n"

TEST(test_export_refuses_files_that_it_did_not_generate)
{
    static const char *const texts[] = {"int speed;",
                                        "// See the files marked /* Exported by nncore */\n}};",
                                        GENERATED_SOURCE "}};\nint added(void) { return 0; }\n",
                                        GENERATED_HEADER "}\n#endif\n#endif\nint added(void);\n"};
    static const char *const paths[] = {"motor.c", "motor.h"};
    nn_net *net = make_labelled(1);
    for (size_t i = 0; i < 2 * COUNT(texts); i++) {
        nn_error error;
        write_text(paths[i % 2], texts[i / 2]);
        assert_int_equal(nn_net_export(net, "motor.c", &error), NN_ERROR_ARGUMENT);
        assert_non_null(strstr(error.message, paths[i % 2]));
        assert_true(file_has(paths[i % 2], texts[i / 2]));
        assert_int_equal(remove(paths[i % 2]) || !access(paths[1 - i % 2], F_OK), 0);
    }
    nn_net_destroy(net);
}

TEST(test_export_replaces_empty_and_generated_files)
{
    nn_net *net = make_labelled(1);
    write_text("motor.c", "");
    assert_ok(nn_net_export(net, "motor.c", NULL));
    assert_ok(nn_net_export(net, "motor.c", NULL));
    write_text("motor.c", GENERATED_SOURCE "}};\r\n");
    write_text("motor.h", "\xEF\xBB\xBF" GENERATED_HEADER "}\r\n#endif\r\n\r\n#endif\r\n");
    assert_ok(nn_net_export(net, "motor.c", NULL));
    assert_true(file_has("motor.c", "motor_predict") && file_has("motor.h", "motor_predict"));
    assert_int_equal(remove("motor.c") || remove("motor.h"), 0);
    nn_net_destroy(net);
}

TEST(test_export_changes_neither_file_if_one_is_read_only_or_a_link_to_the_other)
{
    static const char *const paths[] = {"motor.c", "motor.h"};
    static char before[2][16384];
    nn_net *first = make_labelled(1), *second = make_labelled(2);
    assert_ok(nn_net_export(first, "motor.c", NULL));
    for (size_t i = 0; i < 2; i++)
        read_text(paths[i], before[i], sizeof before[i]);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(chmod(paths[i], 0444), 0);
        assert_int_equal(nn_net_export(second, "motor.c", NULL), NN_ERROR_IO);
        assert_true(file_has(paths[0], before[0]) && file_has(paths[1], before[1]));
        assert_int_equal(chmod(paths[i], 0644), 0);
    }
    assert_int_equal(remove("motor.c") || remove("motor.h") || symlink("motor.c", "motor.h"), 0);
    assert_int_equal(nn_net_export(first, "motor.c", NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(remove("motor.h") || !access("motor.c", F_OK), 0);
    nn_net_destroy(first);
    nn_net_destroy(second);
}

TEST(test_export_states_metadata_and_is_the_same_in_both_modes)
{
    static char absolute_source[16384];
    nn_net *net = create_oscillator(1);
    assert_ok(nn_net_set_relative(net, 1));
    nn_quant *quant = make_quant(net, 0, NULL);
    for (int i = 0; i < 4; i++) {
        assert_ok(nn_net_set_relative(net, i % 2));
        assert_ok(nn_quant_set_relative(quant, i % 2));
        assert_ok(i < 2 ? nn_net_export(net, "a.c", NULL) : nn_quant_export(quant, "a.c", NULL));
        assert_true(file_has("a.h", "#define A_SAMPLE_PERIOD 0.1\n"));
        assert_true(file_has("a.h", "A_INPUT_FREQUENCY 0 /* \"frequency\" in \"Hz\" */"));
        assert_true(file_has("a.h", "nn_status a_predict_f64(const double *x, double *y);"));
        if (i % 2 == 0)
            read_text("a.c", absolute_source, sizeof absolute_source);
        assert_true(file_has("a.c", absolute_source));
    }
    assert_int_equal(remove("a.c") || remove("a.h"), 0);
    nn_quant_destroy(quant);
    nn_net_destroy(net);
}

TEST(test_model_load_reads_integer_model_from_pipe)
{
    nn_net *net = make_labelled(1), *loaded_net;
    nn_quant *quant = make_quant(net, 0, NULL), *loaded_quant;
    const test_image image = get_quant_image(quant);
    int descriptors[2];
    char path[32];
    assert_int_equal(pipe(descriptors), 0);
    assert_int_equal(write(descriptors[1], image.words, image.bytes), image.bytes);
    assert_int_equal(close(descriptors[1]), 0);
    (void)snprintf(path, sizeof path, "/dev/fd/%d", descriptors[0]);
    assert_ok(nn_model_load(&loaded_net, &loaded_quant, path, NULL));
    assert_memory_equal(nn_quant_image(loaded_quant, NULL), image.words, image.bytes);
    assert_int_equal(close(descriptors[0]), 0);
    nn_quant_destroy(loaded_quant);
    nn_net_destroy(loaded_net);
    nn_quant_destroy(quant);
    nn_net_destroy(net);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_call_loads_either_kind_with_its_names),
        cmocka_unit_test(a_name_is_made_safe_or_refused),
        cmocka_unit_test(a_failed_export_leaves_both_files_as_they_were),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(test_export_refuses_files_that_it_did_not_generate),
        cmocka_unit_test(test_export_replaces_empty_and_generated_files),
        cmocka_unit_test(
            test_export_changes_neither_file_if_one_is_read_only_or_a_link_to_the_other),
        cmocka_unit_test(test_export_states_metadata_and_is_the_same_in_both_modes),
        cmocka_unit_test(test_model_load_reads_integer_model_from_pipe),
    };
    char directory[] = "/tmp/nncore-export-XXXXXX";
    if (!mkdtemp(directory) || chdir(directory))
        return 1;
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    return rmdir(directory) || failed; /* nothing else was left behind */
}
