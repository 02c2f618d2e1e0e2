/* The calls of an exported float model, static or dynamic. */
#include "export.h"

#if __STDC_HOSTED__
#include "../../include/nncore/dynamic.h"
#include "../../include/nncore/model.h"
#include "../net/net.h"
#include <stdlib.h>

enum { KNOWN_ROWS = 3, MOST_KNOWN_STEPS = 16 };

/* The sizes are sums of the macros in static.h, so that the target's compiler works them out. */
static void put_view_bytes(nni_code *source, const nn_net *net)
{
    nni_code_put(source, "#define @_VIEW_BYTES (NN_NET_BYTES + %lu * NN_LINK_BYTES",
                 (unsigned long)net->link_count);
    for (const nni_layer *layer = net->layers; layer <= net->output; layer++) {
        unsigned long more = layer->sum != NULL;
        const nni_link *link = layer->links;
        for (uint32_t i = layer->link_count; i; i--, link = link->next)
            more += link->delivery != NULL;
        nni_code_put(source, " \\\n    + NN_LAYER_BYTES(%lu, %lu)",
                     (unsigned long)layer->shape.units, (unsigned long)layer->depth);
        if (more)
            nni_code_put(source, " + %lu * NN_LAYER_BYTES(%lu, 0)", more,
                         (unsigned long)layer->shape.units);
    }
    nni_code_put(source, ")\n\n");
}

static void put_float_memory(nni_code *source, const nn_net *net)
{
    put_view_bytes(source, net);
    nni_code_put(source,
                 "/* A big-endian machine cannot run the image in place, and takes a copy. */\n"
                 "#if defined(__BIG_ENDIAN__) || defined(__ARM_BIG_ENDIAN) || \\\n"
                 "    (defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)\n"
                 "#define @_COPIED 1\n"
                 "static unsigned char $_memory[@_VIEW_BYTES\n"
                 "    + NN_PORT_BYTES(@_INPUTS + @_OUTPUTS, %lu)",
                 (unsigned long)net->text_bytes + net->section_bytes);
    for (const nni_link *link = net->layers[1].links; link; link = link->next)
        nni_code_put(source, "\n    + NN_WEIGHT_BYTES(%lu, %lu)", (unsigned long)nni_senders(link),
                     (unsigned long)nni_receivers(link));
    nni_code_put(source, "];\n#else\nstatic unsigned char $_memory[@_VIEW_BYTES];\n#endif\n"
                         "static nn_net *$_handle;\n\n");
}

static void put_float_calls(nni_code *header, nni_code *source, const nn_net *net)
{
    nni_code_put(header,
                 "/* Computes @_OUTPUTS outputs from @_INPUTS inputs, all in the units of the\n"
                 " * training data. An input that is NaN or infinite is an error. */\n"
                 "nn_status $_predict(const float *x, float *y);\n\n"
                 "/* The net, for such calls as nn_net_find_outside(); NULL if $_init() fails. */\n"
                 "nn_net *$_net(void);\n\n");
    nni_code_put(source,
                 "nn_status $_init(void)\n{\n"
                 "    if ($_handle)\n        return NN_OK;\n"
                 "#ifdef @_COPIED\n"
                 "    return nn_net_read_image(&$_handle, $_memory, sizeof $_memory,\n"
                 "                             &$_image, sizeof $_image);\n"
                 "#else\n"
                 "    return nn_net_view%s(\n        &$_handle, $_memory, sizeof $_memory,"
                 " &$_image, sizeof $_image, 0);\n"
                 "#endif\n}\n\n",
                 net->lean ? "_lean" : "");
    nni_code_put(source, "nn_net *$_net(void)\n{\n"
                         "    return $_init() ? NULL : $_handle;\n}\n\n"
                         "nn_status $_predict(const float *x, float *y)\n{\n"
                         "    const nn_status status = $_init();\n"
                         "    return status ? status : nn_net_forward($_handle, x, y, 1);\n}\n\n");
}

static void put_dynamic_calls(nni_code *header, nni_code *source, const nn_net *net)
{
    nni_code_put(header,
                 "/* The model has a state: each call of $_step(), or of $_predict(), which is\n"
                 " * the same, moves it on by one sample period. */\n"
                 "nn_status $_step(const float *x, float *y);\n\n"
                 "/* Puts the model at rest, as it starts. */\n"
                 "nn_status $_reset(void);\n\n"
                 "/* Takes one step, then corrects the state by the outputs that were measured.\n"
                 " * `predicted` may be NULL; it receives what the model expected of them. */\n"
                 "nn_status $_observe(const float *x, const float *measured, float *predicted);\n\n"
                 "/* Sets the state from the latest rows of inputs and measured outputs, oldest"
                 " first.\n * @_WARMUP rows are enough. */\n"
                 "#define @_WARMUP %lu\n"
                 "nn_status $_set_history(const float *x, const float *measured, size_t rows);\n\n",
                 (unsigned long)nn_net_warmup(net));
    nni_code_put(source, "nn_status $_step(const float *x, float *y)\n{\n"
                         "    return $_predict(x, y);\n}\n\n"
                         "nn_status $_reset(void)\n{\n"
                         "    const nn_status status = $_init();\n"
                         "    nn_net_reset($_handle);\n"
                         "    return status;\n}\n\n");
    nni_code_put(
        source,
        "nn_status $_observe(const float *x, const float *measured, float *predicted)\n{\n"
        "    const nn_status status = $_init();\n"
        "    return status ? status : nn_net_observe($_handle, x, measured, predicted, 1);\n}\n\n"
        "nn_status $_set_history(const float *x, const float *measured, size_t rows)\n{\n"
        "    const nn_status status = $_init();\n"
        "    return status ? status : nn_net_set_history($_handle, x, measured, rows);\n}\n\n");
}

static void find_tolerances(const nn_net *net, const float *y, size_t rows, float *tolerance)
{
    for (uint32_t j = 0; j < net->outputs; j++) {
        nn_port port;
        nn_net_get_port(net, net->inputs + j, &port);
        float size = nni_abs(port.spread);
        for (size_t row = 0; row < rows; row++)
            size = nni_clamp(nni_abs(y[row * net->outputs + j] - port.center), size, FLT_MAX);
        tolerance[j] = NNI_SELF_TEST_TOLERANCE * size + 4 * FLT_EPSILON * nni_abs(port.center);
    }
}

/* With offsets, the float rows are run in the user's units whatever mode the caller has set. */
static void put_float_test(nni_code *header, nni_code *source, const nn_net *net, size_t rows)
{
    const int has_offsets = nni_net_get_relative_ports(net) != NULL;
    nni_code_put(header,
                 "/* Runs known inputs. Returns NN_ERROR_MISMATCH unless the outputs are those of"
                 " the machine\n * that exported the model, but for rounding.%s */\n"
                 "nn_status $_self_test(void);\n\n",
                 net->delay ? " It leaves the model at rest." : "");
    nni_code_put(source,
                 "nn_status $_self_test(void)\n{\n"
                 "    static float y[@_OUTPUTS];\n"
                 "    nn_status status = $_%s();\n"
                 "    size_t row, j;\n",
                 net->delay ? "reset" : "init");
    if (has_offsets)
        nni_code_put(source, "    const int32_t was_relative = nn_net_is_relative($_handle);\n"
                             "    (void)nn_net_set_relative($_handle, 0);\n");
    nni_code_put(source,
                 "    for (row = 0; row < %lu && !status; row++) {\n"
                 "        status = $_predict(&$_known_x[row * @_INPUTS], y);\n"
                 "        for (j = 0; j < @_OUTPUTS && !status; j++) {\n"
                 "            const float error = y[j] - $_known_y[row * @_OUTPUTS + j];\n"
                 "            if (error > $_tolerance[j] || -error > $_tolerance[j])\n"
                 "                status = NN_ERROR_MISMATCH;\n"
                 "        }\n    }\n",
                 (unsigned long)rows);
    const char *reset = net->delay ? "    nn_net_reset($_handle);\n" : "";
    if (has_offsets)
        nni_code_put(source,
                     "    (void)nn_net_set_relative($_handle, was_relative);\n%s"
                     "    if (!status)\n        status = $_self_test_f64();\n",
                     reset);
    nni_code_put(source, "%s    return status;\n}\n\n", reset);
}

static void put_float_array(nni_code *source, const char *name, const float *values, size_t count)
{
    nni_code_put(source, "static const float $_%s[] = {\n", name);
    nni_code_floats(source, values, count);
    nni_code_put(source, "};\n\n");
}

static nn_status put_float_self_test(nni_code *header, nni_code *source, const nn_net *net)
{
    const size_t rows = nni_min(KNOWN_ROWS + 2 * net->delay, MOST_KNOWN_STEPS);
    nn_net *runner = NULL;
    float *x = calloc((rows + 1) * (net->inputs + net->outputs), sizeof *x);
    if (!x)
        return NN_ERROR_MEMORY;
    float *y = x + rows * net->inputs, *tolerance = y + rows * net->outputs;
    nni_draw_known_inputs(net, x, rows);
    nn_status status = nn_net_create_shared(&runner, net);
    if (!status && !(status = nn_net_forward(runner, x, y, rows))) {
        find_tolerances(net, y, rows, tolerance);
        put_float_array(source, "known_x", x, rows * net->inputs);
        put_float_array(source, "known_y", y, rows * net->outputs);
        put_float_array(source, "tolerance", tolerance, net->outputs);
        put_float_test(header, source, net, rows);
    }
    nn_net_destroy(runner);
    free(x);
    return status;
}

static nn_status put_float_model(nni_code *header, nni_code *source, const nni_export *job)
{
    const nn_net *net = job->net;
    put_float_memory(source, net);
    put_float_calls(header, source, net);
    if (net->delay)
        put_dynamic_calls(header, source, net);
    const nn_status status =
        nni_net_get_relative_ports(net) ? nni_export_f64_calls(header, source, net, NULL) : NN_OK;
    return status ? status : put_float_self_test(header, source, net);
}

nn_status nn_net_export(const nn_net *net, const char *path, nn_error *error)
{
    if (!net || !path)
        return nni_fail_on_file(error, NN_ERROR_ARGUMENT, path);
    const size_t bytes = nn_net_image_size(net);
    nn_net *absolute_net = NULL;
    void *image = malloc(bytes);
    nn_status status = image ? nn_net_create_shared(&absolute_net, net) : NN_ERROR_MEMORY;
    if (status) {
        free(image);
        return nni_fail_on_file(error, status, path);
    }
    nn_net_set_relative(absolute_net, 0);
    nn_net_write_image(net, image, bytes);
    const nni_export job = {absolute_net,    image, bytes, net->delay ? "a dynamic" : "a float",
                            put_float_model, NULL};
    status = nni_export_model(&job, path, error);
    nn_net_destroy(absolute_net);
    free(image);
    return status;
}

#endif
