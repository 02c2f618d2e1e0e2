#include "support/oracle.h"
#include "support/tables.h"

#include <stdio.h>

/* Two inputs; hidden units of two kinds, one with a missing connection; outputs of two kinds. */
static const char mixed_net[] =
    "FANN_FLO_2.1\nnum_layers=3\nlearning_rate=0.7\nnetwork_type=0\nlayer_sizes=3 4 4 \n"
    "scale_included=1\nscale_mean_in=10 0\nscale_deviation_in=2 1\nscale_new_min_in=0 -1\n"
    "scale_factor_in=0.5 1\nscale_mean_out=0 0 100\nscale_deviation_out=1 1 4\n"
    "scale_new_min_out=-1 -1 -1\nscale_factor_out=1 1 1\n"
    "neurons (num_inputs, activation_function, activation_steepness)=(0, 0, 0) (0, 0, 0) (0, 0, 0) "
    "(3, 3, 0.5) (3, 11, 2) (2, 3, 0.5) (0, 3, 0) (2, 0, 1) (2, 5, 0.25) (2, 0, 1) (0, 5, 0) \n"
    "connections (connected_to_neuron, weight)=(0, 1) (1, -2) (2, 0.5) (0, 0,25) (1, 3) (2, -1) "
    "(1, 1.5) (2, 2e-1) (3, 2) (6, 1) (4, -3) (5, 1) (5, 4) (4, 1) \n";

static nn_status import_edited(nn_net **net, const char *from, const char *to, nn_error *error)
{
    char text[sizeof mixed_net + 64];
    const char *at = strstr(mixed_net, from);
    assert_non_null(at);
    (void)snprintf(text, sizeof text, "%.*s%s%s", (int)(at - mixed_net), mixed_net, to,
                   at + strlen(from));
    return nn_net_import_fann_text(net, text, strlen(text), error);
}

TEST(each_neuron_keeps_its_activation_steepness_and_scaling)
{
    nn_net *net;
    assert_ok(import_edited(&net, "\n", "\r\n", NULL));
    const float x[] = {11, 0.3f};
    float y[3];
    assert_ok(nn_net_forward(net, x, y, 1));
    const double a = ((11 - 10) / 2.0 + 1) * 0.5, b = 0.3, sum = 2 * (0.25 * a + 3 * b - 1);
    const double hidden[] = {1 / (1 + exp(-(a - 2 * b + 0.5))), sum / (1 + fabs(sum)),
                             1 / (1 + exp(-(1.5 * b + 0.2)))};
    assert_near(y[0], 2 * hidden[0] + 1, 1e-5);
    assert_near(y[1], tanh(0.25 * (hidden[2] - 3 * hidden[1])), 1e-5);
    assert_near(y[2], 100 + 4 * (4 * hidden[2] + hidden[1]), 1e-4);
    nn_link link;
    assert_ok(nn_net_get_link(net, 0, &link));
    assert_int_equal(link.flags, NN_LINK_SPARSE);
    assert_ok(nn_net_get_link(net, 1, &link));
    assert_int_equal(link.flags, 0);
    nn_net_destroy(net);
}

TEST(linear_units_clip_where_fann_does)
{
    const char *text = "FANN_FLO_2.1\nnum_layers=3\nnetwork_type=1\nlayer_sizes=2 1 1\n"
                       "neurons=(0, 0, 0) (0, 0, 0) (1, 0, 2) (2, 0, 0.5)\n"
                       "connections=(0, 1) (0, 1) (2, 4)\n";
    const float x[] = {1, -100, 1000}, expected[] = {4.5f, -200, 300};
    float y[3];
    nn_net *net;
    assert_ok(nn_net_import_fann_text(&net, text, strlen(text), NULL));
    assert_ok(nn_net_forward(net, x, y, 3));
    for (int i = 0; i < 3; i++)
        assert_near(y[i], expected[i], 1e-4);
    nn_net_destroy(net);
}

enum { FANN_ACTIVATION_COUNT = 20 };

/* The value of a neuron by libfann's definitions, in double precision. */
static double compute_neuron(uint32_t code, double steepness, double sum)
{
    static const nn_activation equivalents[FANN_ACTIVATION_COUNT] = {NN_LINEAR,
                                                                     NN_STEP,
                                                                     NN_SIGN,
                                                                     NN_SIGMOID,
                                                                     NN_STEPWISE,
                                                                     NN_TANH,
                                                                     NN_STEPWISE_SYMMETRIC,
                                                                     NN_GAUSSIAN,
                                                                     NN_GAUSSIAN_SYMMETRIC,
                                                                     NN_LINEAR,
                                                                     NN_ELLIOT,
                                                                     NN_ELLIOT_SYMMETRIC,
                                                                     NN_RAMP,
                                                                     NN_RAMP_SYMMETRIC,
                                                                     NN_SINE,
                                                                     NN_COSINE,
                                                                     NN_SINE,
                                                                     NN_COSINE,
                                                                     NN_RELU,
                                                                     NN_LEAKY_RELU};
    const nn_layer layer = {.units = 1, .activation = equivalents[code], .leak = 0.01f};
    const double bound = steepness > 0 ? 150 / steepness : 0;
    double z = fmin(fmax(steepness * sum, -bound), bound) * (code == 3 ? 2 : 1);
    oracle_activate(&layer, &z);
    return code == 9 ? 0 : code == 16 || code == 17 ? z / 2 + 0.5 : z;
}

/* A cascade: two hidden neurons of one activation, and outputs of that and another one. */
static void check_cascade(uint32_t code, uint32_t other_code, double steepness)
{
    char text[512];
    nn_net *net;
    (void)snprintf(text, sizeof text,
                   "FANN_FLO_2.1\nnum_layers=3\nnetwork_type=1\nlayer_sizes=2 2 2\n"
                   "neurons=(0, 0, 0) (0, 0, 0) (2, %u, %g) (1, %u, %g) (2, %u, 0.5) (1, %u, %g)\n"
                   "connections=(0, 1) (1, 0.25) (0, -0.5) (2, 0.125) (3, 0.0625) (0, 2)\n",
                   code, steepness, code, steepness, other_code, code, steepness);
    assert_ok(nn_net_import_fann_text(&net, text, strlen(text), NULL));
    static const float inputs[] = {-1e4f, -3, -0.3f, 0.01f, 0.7f, 11, 1e4f};
    for (size_t i = 0; i < COUNT(inputs); i++) {
        const double x = (double)inputs[i];
        const double sum = compute_neuron(code, steepness, x + 0.25) / 8 +
                           compute_neuron(code, steepness, -0.5 * x) / 16;
        float y[2];
        assert_ok(nn_net_forward(net, inputs + i, y, 1));
        assert_near(y[0], compute_neuron(other_code, 0.5, sum), 2e-5);
        assert_near(y[1], compute_neuron(code, steepness, 2 * x), 4e-5);
    }
    nn_net_destroy(net);
}

TEST(test_nn_net_import_fann_every_activation_and_clip)
{
    static const double steepnesses[] = {0, 0.5, 1, 20, 400};
    for (uint32_t code = 0; code < FANN_ACTIVATION_COUNT; code++)
        for (size_t i = 0; i < COUNT(steepnesses); i++) {
            check_cascade(code, 0, steepnesses[i]);
            check_cascade(code, 16, steepnesses[i]);
        }
}

TEST(test_nn_net_import_fann_unconnected_neuron_is_one)
{
    const char *text = "FANN_FLO_2.1\nnum_layers=3\nnetwork_type=1\nlayer_sizes=2 1 2\n"
                       "neurons=(0, 0, 0) (0, 0, 0) (0, 3, 0.5) (0, 5, 1) (1, 0, 1)\n"
                       "connections=(2, 3)\n";
    const float x = 7;
    float y[2];
    nn_net *net;
    assert_ok(nn_net_import_fann_text(&net, text, strlen(text), NULL));
    assert_ok(nn_net_forward(net, &x, y, 1));
    assert_true(y[0] == 1 && y[1] == 3);
    nn_net_destroy(net);
}

TEST(test_nn_net_import_fann_zero_deviation_is_unscaled)
{
    static const struct {
        const char *from, *to;
        uint32_t port;
    } edits[] = {{"deviation_in=2", "deviation_in=0", 0}, {"out=1 1 4", "out=1 1 0", 4}};
    for (size_t i = 0; i < COUNT(edits); i++) {
        nn_net *net;
        nn_port port;
        assert_ok(import_edited(&net, edits[i].from, edits[i].to, NULL));
        assert_ok(nn_net_get_port(net, edits[i].port, &port));
        assert_true(port.center == 0 && port.spread == 1);
        nn_net_destroy(net);
    }
}

TEST(what_cannot_be_imported_is_named)
{
    const char *const edits[][3] = {
        {"FLO_2.1", "FIX_2.0", "fixed-point"},
        {"FLO_2.1", "FLO_1.1", "FANN 1"},
        {"FANN", "ONNX", "not a FANN net"},
        {"(3, 11,", "(3, 20,", "neuron 4 has the unknown activation 20"},
        {"11, 2)", "11, -2)", "steepness outside"},
        {"learning_rate", "dropout", "line 3, column 1: unknown setting dropout"},
        {"network_type=0", "network_type=2", "line 4"},
        {"num_layers=3", "num_layers=2000", "2 to 1024 layers"},
        {"num_layers=3", "num_layers=2", "more on this line"},
        {"3 4 4", "3 1 4", "no units"},
        {"3 4 4", "3 9999999 4", "limit"},
        {"3 4 4", "3 99999 4", "cut short"},
        {"3 4 4", "3 5 4", "fewer entries"},
        {"(0, 1)", "(3, 1)", "earlier layer"},
        {"(0, 1)", "(0, nan)", "line 16, column 47: a finite number"},
        {"(2, 3, 0.5) (0,", "(1, 3, 0.5) (1,", "into a bias"},
        {"factor_in=0.5", "factor_in=0", "scaling of input 1"},
    };
    for (size_t i = 0; i < COUNT(edits); i++) {
        nn_net *net = NULL;
        nn_error error;
        assert_int_not_equal(import_edited(&net, edits[i][0], edits[i][1], &error), NN_OK);
        assert_holds(error.message, edits[i][2]);
        assert_null(net);
    }
}

TEST(every_truncation_is_refused)
{
    nn_net *net = NULL;
    for (size_t bytes = 0; bytes < strlen(mixed_net) - 2; bytes++)
        assert_int_equal(nn_net_import_fann_text(&net, mixed_net, bytes, NULL), NN_ERROR_PARSE);
    assert_int_equal(nn_net_import_fann_text(&net, NULL, 0, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_net_import_fann_text(&net, "", SIZE_MAX, NULL), NN_ERROR_LIMIT);
    assert_int_equal(nn_net_import_fann(&net, NULL, NULL), NN_ERROR_ARGUMENT);
    assert_int_equal(nn_net_import_fann(&net, "no such.net", NULL), NN_ERROR_IO);
}

/* On outputs near 300, FANN's own rounding puts it 1.4e-4 from the exact result. */
static void check_against_fann(nn_net *net, const char *path)
{
    nn_table *table;
    nn_dataset *data;
    assert_non_null(path);
    assert_ok(nn_table_load(&table, path, NULL));
    assert_ok(nn_table_encode_for(table, net, 0, &data, NULL));
    float *y = malloc(data->rows * data->outputs * sizeof *y);
    assert_ok(nn_net_forward(net, data->x, y, data->rows));
    for (size_t i = 0; i < data->rows * data->outputs; i++)
        assert_near(y[i], data->target[i], fmax(1e-4, 1e-6 * fabs((double)data->target[i])));
    free(y);
    nn_dataset_destroy(data);
    nn_table_destroy(table);
}

TEST(real_nets_give_the_outputs_that_fann_does)
{
    const char *const names[] = {"xor_float",      "scaling", "robot_float",
                                 "diabetes_float", "sparse",  "cascade"};
    for (size_t i = 0; i < COUNT(names); i++) {
        char name[64];
        (void)snprintf(name, sizeof name, "%s.net", names[i]);
        const char *path = reference_file("fann", name);
        if (!path)
            return;
        nn_net *net;
        assert_ok(nn_net_import_fann(&net, path, NULL));
        (void)snprintf(name, sizeof name, "%s.expected.csv", names[i]);
        check_against_fann(net, reference_file("fann", name));
        nn_net_destroy(net);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_neuron_keeps_its_activation_steepness_and_scaling),
        cmocka_unit_test(linear_units_clip_where_fann_does),
        cmocka_unit_test(test_nn_net_import_fann_every_activation_and_clip),
        cmocka_unit_test(test_nn_net_import_fann_unconnected_neuron_is_one),
        cmocka_unit_test(test_nn_net_import_fann_zero_deviation_is_unscaled),
        cmocka_unit_test(what_cannot_be_imported_is_named),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(real_nets_give_the_outputs_that_fann_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
