/* The float64 call of an exported model that has offsets, and its part of the self-test. */
#include "export.h"

#if __STDC_HOSTED__
#include "../quant/quant.h"
#include <stdlib.h>

enum { KNOWN_F64_ROWS = 3 };

/* The rows of the self-test, in the user's units. */
typedef struct known_f64_rows {
    double *x, *y, *tolerances;
} known_f64_rows;

static void put_predict_f64(nni_code *header, nni_code *source, int is_integer)
{
    nni_code_put(header,
                 "/* As $_predict(), at full precision. Use this: some of the model's values vary "
                 "only in\n * digits that a float cannot hold. Only the offsets are applied in "
                 "double precision.%s */\n"
                 "nn_status $_predict_f64(const double *x, double *y);\n\n",
                 is_integer ? "\n * $_self_test() calls it, and so links floating-point code "
                              "unless @_NO_FLOAT is defined."
                            : "");
    nni_code_put(source,
                 "nn_status $_predict_f64(const double *x, double *y)\n{\n"
                 "    const nn_status status = $_init();\n"
                 "    return status ? status : %s($_handle, x, y, 1);\n}\n\n",
                 is_integer ? "nn_quant_predict_f64" : "nn_net_forward_f64");
}

static nn_status draw_known_f64_inputs(const nn_net *relative_net, double *x)
{
    const size_t count = (size_t)KNOWN_F64_ROWS * relative_net->inputs;
    float *relative = calloc(count, sizeof *relative);
    if (!relative)
        return NN_ERROR_MEMORY;
    nni_draw_known_inputs(relative_net, relative, KNOWN_F64_ROWS);
    for (size_t i = 0; i < count; i++)
        x[i] = (double)relative[i] +
               nn_net_get_port_offset(relative_net, (uint32_t)(i % relative_net->inputs));
    free(relative);
    return NN_OK;
}

static nn_status compute_known_f64_outputs(nn_net *net, const nn_quant *quant,
                                           const known_f64_rows *rows)
{
    if (!quant)
        return nn_net_forward_f64(net, rows->x, rows->y, KNOWN_F64_ROWS);
    nn_quant *copy = NULL; /* running a model writes to its scratch memory */
    nn_status status = nn_quant_create_from_image(&copy, quant->image, quant->image_bytes);
    if (!status)
        status = nn_quant_predict_f64(copy, rows->x, rows->y, KNOWN_F64_ROWS);
    nn_quant_destroy(copy);
    return status;
}

static double compute_f64_tolerance(const nn_net *relative_net, const double *y, uint32_t output)
{
    nn_port port;
    nn_net_get_port(relative_net, relative_net->inputs + output, &port);
    const double offset = nn_net_get_port_offset(relative_net, relative_net->inputs + output);
    float magnitude = nni_abs(port.spread);
    for (size_t row = 0; row < KNOWN_F64_ROWS; row++) {
        const double deviation =
            y[row * relative_net->outputs + output] - offset - (double)port.center;
        magnitude = nni_clamp(nni_abs(nni_float64_saturate(deviation)), magnitude, FLT_MAX);
    }
    return (double)(NNI_SELF_TEST_TOLERANCE * magnitude + 4 * FLT_EPSILON * nni_abs(port.center)) +
           4 * DBL_EPSILON * (offset < 0 ? -offset : offset);
}

static void put_double_array(nni_code *source, const char *name, const double *values, size_t count)
{
    nni_code_put(source, "static const double $_%s_f64[] = {\n", name);
    nni_code_doubles(source, values, count);
    nni_code_put(source, "};\n\n");
}

static void put_self_test_f64(nni_code *source, const nn_net *net, const known_f64_rows *rows)
{
    put_double_array(source, "known_x", rows->x, (size_t)KNOWN_F64_ROWS * net->inputs);
    put_double_array(source, "known_y", rows->y, (size_t)KNOWN_F64_ROWS * net->outputs);
    put_double_array(source, "tolerance", rows->tolerances, net->outputs);
    nni_code_put(source,
                 "static nn_status $_self_test_f64(void)\n{\n"
                 "    static double y[@_OUTPUTS];\n"
                 "    nn_status status = NN_OK;\n"
                 "    size_t row, j;\n"
                 "    for (row = 0; row < %d && !status; row++) {\n"
                 "        status = $_predict_f64(&$_known_x_f64[row * @_INPUTS], y);\n"
                 "        for (j = 0; j < @_OUTPUTS && !status; j++) {\n"
                 "            const double error = y[j] - $_known_y_f64[row * @_OUTPUTS + j];\n"
                 "            if (error > $_tolerance_f64[j] || -error > $_tolerance_f64[j])\n"
                 "                status = NN_ERROR_MISMATCH;\n"
                 "        }\n    }\n    return status;\n}\n\n",
                 KNOWN_F64_ROWS);
}

static nn_status compute_known_f64_rows(nn_net *relative_net, const nn_quant *quant,
                                        const known_f64_rows *rows)
{
    nn_status status = draw_known_f64_inputs(relative_net, rows->x);
    if (!status)
        status = compute_known_f64_outputs(relative_net, quant, rows);
    for (uint32_t j = 0; j < relative_net->outputs && !status; j++)
        rows->tolerances[j] = compute_f64_tolerance(relative_net, rows->y, j);
    return status;
}

nn_status nni_export_f64_calls(nni_code *header, nni_code *source, const nn_net *net,
                               const nn_quant *quant)
{
    const size_t input_count = (size_t)KNOWN_F64_ROWS * net->inputs;
    const size_t output_count = (size_t)KNOWN_F64_ROWS * net->outputs;
    double *values = calloc(input_count + output_count + net->outputs, sizeof *values);
    if (!values)
        return NN_ERROR_MEMORY;
    const known_f64_rows rows = {values, values + input_count, values + input_count + output_count};
    nn_net *relative_net = NULL;
    nn_status status = nn_net_create_shared(&relative_net, net);
    if (!status) {
        nn_net_set_relative(relative_net, 1);
        status = compute_known_f64_rows(relative_net, quant, &rows);
    }
    if (!status) {
        put_predict_f64(header, source, quant != NULL);
        put_self_test_f64(source, net, &rows);
    }
    nn_net_destroy(relative_net);
    free(values);
    return status;
}

#endif
