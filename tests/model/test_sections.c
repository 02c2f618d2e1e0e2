/* The section list of format version 2, and its golden files. The program runs from the
 * repository's root. */
#include <stdio.h>

#include "support/metadata_models.h"

enum { GOLDEN_ROW_COUNT = 12, VERSION_FIELD = 8, LENGTH_FIELD = 4, PAYLOAD_START = 12 };

static unsigned char model_memory[16384];

static test_image read_image_file(const char *path)
{
    test_image image;
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    image.bytes = fread(image.words, 1, sizeof image.words, file);
    assert_int_equal(fclose(file), 0);
    return image;
}

static test_image read_golden_image(int is_integer)
{
    return read_image_file(is_integer ? "tests/golden/metadata_integer.nn"
                                      : "tests/golden/metadata.nn");
}

static void read_golden_rows(const char *path, double *x, double *y)
{
    char line[128];
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    assert_non_null(fgets(line, sizeof line, file));
    for (size_t row = 0; row < GOLDEN_ROW_COUNT; row++) {
        char *next = fgets(line, sizeof line, file);
        assert_non_null(next);
        x[2 * row] = strtod(next, &next);
        x[2 * row + 1] = strtod(next + 1, &next);
        y[row] = strtod(next + 1, NULL);
    }
    assert_int_equal(fclose(file), 0);
}

static void assert_equal_images(const test_image *actual, const test_image *expected)
{
    assert_int_equal(actual->bytes, expected->bytes);
    assert_memory_equal(actual->words, expected->words, actual->bytes);
}

static nn_status open_image(const test_image *image, int is_integer)
{
    nn_net *net;
    nn_quant *quant;
    if (is_integer)
        return nn_quant_view(&quant, model_memory, sizeof model_memory, image->words, image->bytes);
    return nn_net_read_image(&net, model_memory, sizeof model_memory, image->words, image->bytes);
}

TEST(test_load_golden_float_model_keeps_outputs_and_bytes)
{
    double x[2 * GOLDEN_ROW_COUNT], expected[GOLDEN_ROW_COUNT], y[GOLDEN_ROW_COUNT];
    nn_net *net;
    assert_ok(nn_net_load(&net, "tests/golden/metadata.nn", NULL));
    assert_oscillator_metadata(net);
    read_golden_rows("tests/golden/metadata.csv", x, expected);
    assert_ok(nn_net_forward_f64(net, x, y, GOLDEN_ROW_COUNT));
    for (size_t row = 0; row < GOLDEN_ROW_COUNT; row++)
        assert_near(y[row], expected[row], 2e-6);
    const test_image written = get_net_image(net), golden = read_golden_image(0);
    assert_equal_images(&written, &golden);
    nn_net_destroy(net);
}

/* The golden file was encoded from the specification, without the library. */
TEST(test_create_with_metadata_encodes_golden_bytes)
{
    nn_net *net, *copy;
    assert_ok(nn_net_load(&net, "tests/golden/metadata.nn", NULL));
    assert_ok(nn_net_set_relative(net, 1));
    assert_ok(nn_net_create_with_metadata(&copy, net, &oscillator_metadata));
    const test_image written = get_net_image(copy), golden = read_golden_image(0);
    assert_equal_images(&written, &golden);
    nn_net_destroy(copy);
    nn_net_destroy(net);
}

TEST(test_load_golden_integer_model_keeps_outputs_and_bytes)
{
    double x[2 * GOLDEN_ROW_COUNT], expected[GOLDEN_ROW_COUNT], y[GOLDEN_ROW_COUNT];
    nn_net *net;
    nn_quant *quant;
    assert_ok(nn_model_load(&net, &quant, "tests/golden/metadata_integer.nn", NULL));
    assert_oscillator_metadata(net);
    read_golden_rows("tests/golden/metadata_integer.csv", x, expected);
    assert_ok(nn_quant_predict_f64(quant, x, y, GOLDEN_ROW_COUNT));
    for (size_t row = 0; row < GOLDEN_ROW_COUNT; row++)
        assert_near(y[row], expected[row], 2e-6);
    const test_image written = get_quant_image(quant), golden = read_golden_image(1);
    assert_equal_images(&written, &golden);
    nn_quant_destroy(quant);
    nn_net_destroy(net);
}

TEST(test_read_image_keeps_unknown_optional_section)
{
    nn_net *plain = create_relative_oscillator(1), *net, *copy;
    test_image image = get_net_image(plain);
    prepend_image_section(&image, "NEXT", 0, "payload", 8);
    prepend_image_section(&image, "none", 0, "", 0);
    assert_ok(nn_net_create_from_image(&net, image.words, image.bytes));
    assert_ok(nn_net_create_copy(&copy, net, NULL, NULL));
    const test_image written = get_net_image(copy);
    assert_equal_images(&written, &image);
    nn_net_destroy(copy);
    nn_net_destroy(net);
    nn_net_destroy(plain);
}

TEST(test_read_image_refuses_unknown_required_section)
{
    static const uint32_t flags[] = {0, 1, 2, 0x80000000u};
    for (int is_integer = 0; is_integer < 2; is_integer++)
        for (size_t i = 0; i < COUNT(flags); i++) {
            const nn_status expected = flags[i] ? NN_ERROR_VERSION : NN_OK;
            test_image image = read_golden_image(is_integer);
            nn_net *net;
            prepend_image_section(&image, "NEXT", flags[i], "payload", 8);
            prepend_image_section(&image, "SKIP", 0, "abc", 4);
            assert_int_equal(open_image(&image, is_integer), expected);
            if (!is_integer && is_little_endian())
                assert_int_equal(nn_net_view_lean(&net, model_memory, sizeof model_memory,
                                                  image.words, image.bytes, 0),
                                 expected);
        }
}

TEST(test_read_image_checks_version_by_kind)
{
    for (int is_integer = 0; is_integer < 2; is_integer++) {
        test_image image = read_golden_image(is_integer);
        set_image_word(&image, VERSION_FIELD, 3);
        assert_int_equal(open_image(&image, is_integer), NN_ERROR_VERSION);
        set_image_word(&image, VERSION_FIELD, 1);
        assert_int_equal(open_image(&image, is_integer), NN_ERROR_MALFORMED);
    }
    nn_net *net = create_oscillator(1);
    nn_trainer *trainer;
    assert_ok(nn_trainer_create(&trainer, net, nn_rule_sgd(), NULL));
    test_image checkpoint = {.bytes = nn_trainer_checkpoint_size(trainer)};
    assert_ok(nn_trainer_write_checkpoint(trainer, checkpoint.words, sizeof checkpoint.words));
    assert_int_equal(get_image_word(&checkpoint, VERSION_FIELD), 1);
    set_image_word(&checkpoint, VERSION_FIELD, 3);
    assert_int_equal(nn_trainer_read_checkpoint(trainer, checkpoint.words, checkpoint.bytes),
                     NN_ERROR_VERSION);
    nn_trainer_destroy(trainer);
    nn_net_destroy(net);
}

TEST(test_read_image_refuses_malformed_sections)
{
    static const struct {
        const char *tag;
        uint32_t position, word;
    } changes[] = {{"PERI", LENGTH_FIELD, 6},
                   {"PERI", LENGTH_FIELD, 0xFFFFFFF4u},
                   {"PERI", PAYLOAD_START + 4, 0x7FF00000u},   /* NaN */
                   {"PERI", PAYLOAD_START + 4, 0xBFF00000u},   /* negative */
                   {"UNIT", PAYLOAD_START, 20},                /* past the payload */
                   {"UNIT", PAYLOAD_START, 4},                 /* into the index */
                   {"UNIT", PAYLOAD_START + 16, 0x41414141u},  /* no terminator */
                   {"OFFS", PAYLOAD_START + 4, 0x47F00000u},   /* beyond FLT_MAX */
                   {"OFFS", PAYLOAD_START + 24, 0x7F800000u},  /* infinite center */
                   {"OFFS", PAYLOAD_START + 36, 0},            /* zero spread */
                   {"OFFS", PAYLOAD_START + 48, 0x7F000000u}}; /* min above max */
    static const double period = 1;
    for (int is_integer = 0; is_integer < 2; is_integer++) {
        test_image image;
        for (size_t i = 0; i < COUNT(changes); i++) {
            image = read_golden_image(is_integer);
            set_image_word(&image, find_image_section(&image, changes[i].tag) + changes[i].position,
                           changes[i].word);
            assert_int_equal(open_image(&image, is_integer), NN_ERROR_MALFORMED);
        }
        image = read_golden_image(is_integer);
        prepend_image_section(&image, "PERI", 0, &period, 8); /* a duplicate */
        assert_int_equal(open_image(&image, is_integer), NN_ERROR_MALFORMED);
    }
}

static void call_metadata_functions(nn_net *net, const test_image *image)
{
    const double x[OSCILLATOR_INPUTS] = {1e7, 20};
    double y;
    const char *texts[] = {nn_net_get_time_column(net), nn_net_get_run_column(net),
                           nn_net_get_port_unit(net, 0), nn_net_get_port_unit(net, 2)};
    for (size_t i = 0; i < COUNT(texts); i++)
        assert_true(!texts[i] ||
                    (texts[i] > (const char *)image->words &&
                     texts[i] + strlen(texts[i]) < (const char *)image->words + image->bytes));
    (void)nn_net_get_sample_period(net);
    (void)nn_net_forward_f64(net, x, &y, 1);
    assert_ok(nn_net_set_relative(net, 1));
    const test_image written = get_net_image(net);
    assert_equal_images(&written, image);
}

/* A lean view validates only the framing of the sections, so the getters check their own bounds. */
TEST(test_view_lean_with_any_changed_section_word_is_refused_or_safe)
{
    static const uint32_t words[] = {0, 1, 4, 8, 12, 20, 84, 0x41414141u, 0xFFFFFFFCu, UINT32_MAX};
    const test_image golden = read_golden_image(0);
    for (size_t position = find_image_section(&golden, "PERI"); position < golden.bytes - 4;
         position += 4)
        for (size_t i = 0; i < COUNT(words); i++) {
            test_image image = golden;
            nn_net *net;
            set_image_word(&image, position, words[i]);
            (void)open_image(&image, 0);
            if (!nn_net_view_lean(&net, model_memory, sizeof model_memory, image.words, image.bytes,
                                  0))
                call_metadata_functions(net, &image);
        }
}

TEST(test_static_bounds_hold_with_metadata)
{
    enum { NAME_BYTES = 3 * 8 + sizeof "frequency temperature phase" };
    enum { METADATA_TEXT_BYTES = sizeof "Hz \xC2\xB5s time run" };
    nn_net *net = create_oscillator(1);
    const test_image image = get_net_image(net), integer_image = read_golden_image(1);
    size_t bytes;
    assert_ok(nn_net_view_size(image.words, image.bytes, 1, &bytes));
    assert_true(bytes <= NN_MLP_VIEW_BYTES(1, 2, 8, 1));
    assert_true(get_image_word(&image, image.bytes - 8) <=
                NN_METADATA_BYTES(3, METADATA_TEXT_BYTES));
    assert_ok(nn_net_read_image_size(image.words, image.bytes, &bytes));
    assert_true(bytes <=
                NN_MLP_VIEW_BYTES(2, 2, 8, 1) +
                    NN_PORT_BYTES(3, NAME_BYTES + NN_METADATA_BYTES(3, METADATA_TEXT_BYTES)));
    assert_ok(nn_quant_view_size(integer_image.words, integer_image.bytes, &bytes));
    assert_true(bytes <= NN_QUANT_BYTES(3, 7, 4));
    nn_net_destroy(net);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_load_golden_float_model_keeps_outputs_and_bytes),
        cmocka_unit_test(test_create_with_metadata_encodes_golden_bytes),
        cmocka_unit_test(test_load_golden_integer_model_keeps_outputs_and_bytes),
        cmocka_unit_test(test_read_image_keeps_unknown_optional_section),
        cmocka_unit_test(test_read_image_refuses_unknown_required_section),
        cmocka_unit_test(test_read_image_checks_version_by_kind),
        cmocka_unit_test(test_read_image_refuses_malformed_sections),
        cmocka_unit_test(test_view_lean_with_any_changed_section_word_is_refused_or_safe),
        cmocka_unit_test(test_static_bounds_hold_with_metadata),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
