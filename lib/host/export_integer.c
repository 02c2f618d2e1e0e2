/* The calls of an exported integer model. */
#include "export.h"

#if __STDC_HOSTED__
#include "../quant/quant.h"
#include <stdlib.h>

enum { KNOWN_INTEGER_ROWS = 3 };

static void put_integer_declarations(nni_code *header)
{
    nni_code_put(
        header,
        "/* Computes @_OUTPUTS outputs from @_INPUTS inputs, with no float. Every input is valid.\n"
        " * An integer q stands for the value center + spread * q / 32768. */\n"
        "nn_status $_predict_integer(const int16_t *x, int16_t *y);\n\n"
        "/* The center and the spread of each input, and then of each output. */\n"
        "extern const float $_centers[@_INPUTS + @_OUTPUTS];\n"
        "extern const float $_spreads[@_INPUTS + @_OUTPUTS];\n\n"
        "/* The same in the units of the training data. It alone uses float: a linker that drops\n"
        " * unused sections leaves it out if it is not called, and so does defining @_NO_FLOAT. "
        "*/\n"
        "nn_status $_predict(const float *x, float *y);\n\n"
        "/* The model, for the calls of quant.h; NULL if $_init() fails. */\n"
        "nn_quant *$_quant(void);\n\n"
        "/* Runs known inputs. Returns NN_ERROR_MISMATCH unless the outputs have the same bits as\n"
        " * on the machine that exported the model. */\n"
        "nn_status $_self_test(void);\n\n");
}

static void put_integer_calls(nni_code *source, const nn_quant *quant)
{
    unsigned long units = quant->inputs, widest = 0;
    for (const nni_integer_layer *layer = quant->layers + 1; layer <= quant->output; layer++) {
        units += layer->units;
        widest = layer->units > widest ? layer->units : widest;
    }
    nni_code_put(source,
                 "static unsigned char $_memory[NN_QUANT_BYTES(%lu, %lu, %lu)];\n"
                 "static nn_quant *$_handle;\n\n"
                 "nn_status $_init(void)\n{\n"
                 "    if ($_handle)\n        return NN_OK;\n"
                 "    return nn_quant_view(&$_handle, $_memory, sizeof $_memory,\n"
                 "                         &$_image, sizeof $_image);\n}\n\n"
                 "nn_quant *$_quant(void)\n{\n"
                 "    return $_init() ? NULL : $_handle;\n}\n\n",
                 (unsigned long)(quant->output - quant->layers) + 1, units, widest);
    nni_code_put(source, "nn_status $_predict_integer(const int16_t *x, int16_t *y)\n{\n"
                         "    const nn_status status = $_init();\n"
                         "    return status ? status : nn_quant_forward($_handle, x, y, 1);\n}\n\n"
                         "#ifndef @_NO_FLOAT\n"
                         "nn_status $_predict(const float *x, float *y)\n{\n"
                         "    const nn_status status = $_init();\n"
                         "    return status ? status : nn_quant_predict($_handle, x, y, 1);\n}\n"
                         "#endif\n\n");
}

static nn_status put_port_scales(nni_code *source, const nn_quant *quant, const char *name,
                                 uint32_t field)
{
    const uint32_t count = quant->inputs + quant->outputs;
    float *values = calloc(count, sizeof *values);
    if (!values)
        return NN_ERROR_MEMORY;
    for (uint32_t i = 0; i < count; i++)
        values[i] = nni_float(nni_read_word(nni_quant_ports(quant, field, i)));
    nni_code_put(source, "const float $_%s[@_INPUTS + @_OUTPUTS] = {\n", name);
    nni_code_floats(source, values, count);
    nni_code_put(source, "};\n\n");
    free(values);
    return NN_OK;
}

static void put_integer_test(nni_code *source, const int16_t *x, const int16_t *y,
                             const nn_quant *quant)
{
    nni_code_put(source, "static const int16_t $_known_x[] = {\n");
    nni_code_integers(source, x, (size_t)KNOWN_INTEGER_ROWS * quant->inputs);
    nni_code_put(source, "};\n\nstatic const int16_t $_known_y[] = {\n");
    nni_code_integers(source, y, (size_t)KNOWN_INTEGER_ROWS * quant->outputs);
    nni_code_put(source,
                 "};\n\nnn_status $_self_test(void)\n{\n"
                 "    static int16_t y[@_OUTPUTS];\n"
                 "    nn_status status = NN_OK;\n"
                 "    size_t row, j;\n"
                 "    for (row = 0; row < %d && !status; row++) {\n"
                 "        status = $_predict_integer(&$_known_x[row * @_INPUTS], y);\n"
                 "        for (j = 0; j < @_OUTPUTS && !status; j++)\n"
                 "            if (y[j] != $_known_y[row * @_OUTPUTS + j])\n"
                 "                status = NN_ERROR_MISMATCH;\n"
                 "    }\n",
                 KNOWN_INTEGER_ROWS);
    if (nni_sections_get_offsets(&quant->sections))
        nni_code_put(source, "#ifndef @_NO_FLOAT\n"
                             "    if (!status)\n        status = $_self_test_f64();\n#endif\n");
    nni_code_put(source, "    return status;\n}\n\n");
}

static nn_status put_integer_self_test(nni_code *source, const nn_quant *quant)
{
    const size_t inputs = (size_t)KNOWN_INTEGER_ROWS * quant->inputs;
    nn_quant *runner = NULL;
    int16_t *x = calloc(inputs + (size_t)KNOWN_INTEGER_ROWS * quant->outputs, sizeof *x);
    const nn_status status =
        x ? nn_quant_create_from_image(&runner, quant->image, quant->image_bytes) : NN_ERROR_MEMORY;
    if (!status) {
        nn_random random;
        nn_random_seed(&random, 1);
        for (size_t i = 0; i < inputs; i++)
            x[i] =
                (int16_t)((int32_t)nn_random_below(&random, NNI_FULL_SCALE) - NNI_FULL_SCALE / 2);
        nn_quant_forward(runner, x, x + inputs, KNOWN_INTEGER_ROWS);
        put_integer_test(source, x, x + inputs, quant);
    }
    nn_quant_destroy(runner);
    free(x);
    return status;
}

static nn_status put_centers_f64(nni_code *header, nni_code *source, const nn_quant *quant)
{
    const uint32_t count = quant->inputs + quant->outputs;
    double *centers = calloc(count, sizeof *centers);
    if (!centers)
        return NN_ERROR_MEMORY;
    nn_quant relative_model = *quant;
    nn_quant_set_relative(&relative_model, 1);
    for (uint32_t i = 0; i < count; i++)
        centers[i] = nn_quant_get_port_offset(quant, i) +
                     (double)nni_quant_get_port_field(&relative_model, NNI_CENTER, i);
    nni_code_put(header, "/* The centers with the digits that a float lacks. */\n"
                         "extern const double $_centers_f64[@_INPUTS + @_OUTPUTS];\n\n");
    nni_code_put(source, "const double $_centers_f64[@_INPUTS + @_OUTPUTS] = {\n");
    nni_code_doubles(source, centers, count);
    nni_code_put(source, "};\n\n");
    free(centers);
    return NN_OK;
}

static nn_status put_integer_f64_calls(nni_code *header, nni_code *source, const nni_export *job)
{
    nn_status status = put_centers_f64(header, source, job->quant);
    if (status)
        return status;
    nni_code_put(source, "#ifndef @_NO_FLOAT\n");
    status = nni_export_f64_calls(header, source, job->net, job->quant);
    nni_code_put(source, "#endif\n\n");
    return status;
}

static nn_status put_integer_model(nni_code *header, nni_code *source, const nni_export *job)
{
    const nn_quant *quant = job->quant;
    put_integer_declarations(header);
    put_integer_calls(source, quant);
    nn_status status = put_port_scales(source, quant, "centers", NNI_CENTER);
    if (!status)
        status = put_port_scales(source, quant, "spreads", NNI_SPREAD);
    if (!status && nni_sections_get_offsets(&quant->sections))
        status = put_integer_f64_calls(header, source, job);
    return status ? status : put_integer_self_test(source, quant);
}

nn_status nn_quant_export(const nn_quant *quant, const char *path, nn_error *error)
{
    if (!quant || !path)
        return nni_fail_on_file(error, NN_ERROR_ARGUMENT, path);
    nn_quant absolute_model = *quant;
    nn_quant_set_relative(&absolute_model, 0);
    nn_net *net;
    nn_status status = nn_quant_create_net(&net, &absolute_model);
    if (status)
        return nni_fail_on_file(error, status, path);
    const nni_export job = {net,          quant->image,      quant->image_bytes,
                            "an integer", put_integer_model, &absolute_model};
    status = nni_export_model(&job, path, error);
    nn_net_destroy(net);
    return status;
}

#endif
