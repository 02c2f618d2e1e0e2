/* What every export holds: the image, the names, and the frame of its two files. */
#include "export.h"

#if __STDC_HOSTED__
#include "../base/bytes.h"
#include "../base/scalar.h"
#include <stdlib.h>

typedef const char *(*port_reader)(const nn_net *net, uint32_t index);

static unsigned long export_checksum(const nni_export *job)
{
    return nni_read_word((const unsigned char *)job->image + job->image_bytes - 4);
}

static void put_header_prologue(nni_code *header, const nni_export *job)
{
    const uint32_t inputs = nn_net_inputs(job->net), outputs = nn_net_outputs(job->net);
    nni_code_put(header,
                 NNI_EXPORT_MARK " %s: %s model. Do not edit; export it again.\n"
                                 " *\n"
                                 " * The model runs in static memory, so one thread or interrupt"
                                 " level calls it at a time.\n"
                                 " * Calls return NN_OK, which is 0, or an error for"
                                 " nn_status_text(). */\n",
                 nn_version(), job->kind);
    nni_code_put(header,
                 "#ifndef NNCORE_EXPORTED_@_H\n#define NNCORE_EXPORTED_@_H\n\n"
                 "#include <nncore/nncore.h>\n\n"
                 "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
                 "#define @_INPUTS %lu\n#define @_OUTPUTS %lu\n"
                 "#define @_IMAGE_BYTES %lu\n#define @_CHECKSUM 0x%08lxu\n\n",
                 (unsigned long)inputs, (unsigned long)outputs, (unsigned long)job->image_bytes,
                 export_checksum(job));
    nni_code_put(header, "/* Where each named value is in x and y. An input for a category is 1 or"
                         " 0, and among the\n * outputs for classes the largest wins. */\n");
    nni_code_indices(header, job->net, "INPUT", 0, inputs);
    nni_code_indices(header, job->net, "OUTPUT", inputs, outputs);
    nni_code_put(header,
                 "\n/* Column names, categories and class labels; NULL where there is none. */\n"
                 "extern const char *const $_input_names[@_INPUTS];\n"
                 "extern const char *const $_input_categories[@_INPUTS];\n"
                 "extern const char *const $_output_names[@_OUTPUTS];\n"
                 "extern const char *const $_labels[@_OUTPUTS];\n\n"
                 "/* The model, byte for byte as in its file. */\n"
                 "typedef union $_image_data {\n"
                 "    unsigned char bytes[@_IMAGE_BYTES];\n"
                 "    uint32_t alignment;\n"
                 "} $_image_data;\n"
                 "extern const $_image_data $_image;\n\n"
                 "/* Checks the model and sets it up, once. The first of any other call does this"
                 " too, and so\n * takes longer; call this at start-up if that matters. */\n"
                 "nn_status $_init(void);\n\n");
}

static void put_texts(nni_code *source, const char *array, const nn_net *net, port_reader read,
                      int outputs)
{
    const uint32_t first = outputs ? nn_net_inputs(net) : 0;
    uint32_t count = outputs ? nn_net_outputs(net) : nn_net_inputs(net);
    while (count > 1 && !read(net, first + count - 1))
        count--;
    nni_code_put(source, "const char *const $_%s[@_%sPUTS] = {\n", array, outputs ? "OUT" : "IN");
    for (uint32_t i = 0; i < count; i++) {
        nni_code_put(source, "    ");
        nni_code_string(source, read(net, first + i));
        nni_code_put(source, ",\n");
    }
    nni_code_put(source, "};\n\n");
}

static void put_source_prologue(nni_code *source, const nni_export *job)
{
    nni_code_put(source,
                 NNI_EXPORT_MARK " %s. Do not edit; export it again. */\n"
                                 "#include \"%s.h\"\n\n#include <nncore/nncore.h>\n\n"
                                 "#if @_CHECKSUM != 0x%08lxu\n"
                                 "#error \"%s.h comes from another export\"\n#endif\n\n",
                 nn_version(), source->name->file, export_checksum(job), source->name->file);
    put_texts(source, "input_names", job->net, nn_net_port_name, 0);
    put_texts(source, "input_categories", job->net, nn_net_port_category, 0);
    put_texts(source, "output_names", job->net, nn_net_port_name, 1);
    put_texts(source, "labels", job->net, nn_net_port_category, 1);
}

static int has_port_units(const nn_net *net)
{
    for (uint32_t port = 0; port < nn_net_inputs(net) + nn_net_outputs(net); port++)
        if (nn_net_get_port_unit(net, port))
            return 1;
    return 0;
}

static void put_period_and_units(nni_code *header, nni_code *source, const nn_net *net)
{
    if (nn_net_get_sample_period(net) > 0) {
        nni_code_put(header,
                     "/* The time between two rows of the training data, in seconds.%s */\n"
                     "#define @_SAMPLE_PERIOD ",
                     nn_net_delay(net) ? " Step the model at this period." : "");
        nni_code_double(header, nn_net_get_sample_period(net));
        nni_code_put(header, "\n\n");
    }
    if (!has_port_units(net))
        return;
    nni_code_put(header, "/* Units; NULL where there is none. */\n"
                         "extern const char *const $_input_units[@_INPUTS];\n"
                         "extern const char *const $_output_units[@_OUTPUTS];\n\n");
    put_texts(source, "input_units", net, nn_net_get_port_unit, 0);
    put_texts(source, "output_units", net, nn_net_get_port_unit, 1);
}

void nni_draw_known_inputs(const nn_net *net, float *x, size_t rows)
{
    const uint32_t input_count = nn_net_inputs(net);
    nn_random random;
    nn_random_seed(&random, 1);
    for (size_t i = 0; i < rows * input_count; i++) {
        nn_port port;
        nn_net_get_port(net, (uint32_t)(i % input_count), &port);
        x[i] =
            nni_clamp(port.center + port.spread * nn_random_uniform(&random), port.min, port.max);
    }
}

nn_status nni_export_model(const nni_export *job, const char *path, nn_error *error)
{
    nni_export_name name;
    nn_status status = nni_export_name_from_path(&name, path, error);
    if (status)
        return status;
    nni_code header = {.name = &name}, source = {.name = &name};
    put_header_prologue(&header, job);
    put_source_prologue(&source, job);
    put_period_and_units(&header, &source, job->net);
    status = job->put_calls(&header, &source, job);
    nni_code_put(&header, "#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
    nni_code_put(&source, "const $_image_data $_image = {{\n");
    nni_code_bytes(&source, job->image, job->image_bytes);
    nni_code_put(&source, "}};\n");
    if (status || (status = header.status) || (status = source.status))
        nni_fail_on_file(error, status, path);
    else
        status = nni_export_files(path, &source, &header, error);
    free(header.text);
    free(source.text);
    return status;
}

#endif
