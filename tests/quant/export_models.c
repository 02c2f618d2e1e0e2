/* Exports the models that the other programs here are linked with, into the working directory.
 * known.h holds rows of inputs with the outputs that the library gave before the export. */
#include "nets.h"

#include <stdio.h>
#include <string.h>

enum { KNOWN_ROWS = 12 };

static void require(nn_status status, const nn_error *error)
{
    if (status) {
        (void)fprintf(stderr, "%s\n", error ? error->message : nn_status_text(status));
        exit(1);
    }
}

static void print_floats(const char *name, const char *part, const float *values, size_t count)
{
    printf("static const float expected_%s_%s[%zu] = {", name, part, count);
    for (size_t i = 0; i < count; i++)
        printf("%af,", (double)values[i]);
    printf("};\n");
}

/* Exports the net, as integers of so many bits unless that is 0, and destroys it. */
static void export_net(nn_net *net, const char *name, uint32_t bits)
{
    char path[64];
    float y[KNOWN_ROWS * 16], *x = make_rows(net, KNOWN_ROWS, 2);
    nn_error error;
    nn_quant *quant = bits ? make_quant(net, bits, NULL) : NULL;
    (void)snprintf(path, sizeof path, "%s.c", name);
    require(quant ? nn_quant_export(quant, path, &error) : nn_net_export(net, path, &error),
            &error);
    require(quant ? nn_quant_predict(quant, x, y, KNOWN_ROWS)
                  : nn_net_forward(net, x, y, KNOWN_ROWS),
            NULL);
    print_floats(name, "x", x, (size_t)KNOWN_ROWS * nn_net_inputs(net));
    print_floats(name, "y", y, (size_t)KNOWN_ROWS * nn_net_outputs(net));
    free(x);
    nn_quant_destroy(quant);
    nn_net_destroy(net);
}

static nn_net *make_small(void)
{
    static const nn_layer layers[] = {
        {.units = 4}, {.units = 8, .activation = NN_TANH}, {.units = 1}};
    return make_net(layers, 3, NULL, 0, 1);
}

static nn_net *make_large(nn_activation hidden)
{
    const nn_layer layers[] = {{.units = 8},
                               {.units = 32, .activation = hidden},
                               {.units = 32, .activation = hidden},
                               {.units = 2}};
    return make_net(layers, 4, NULL, 0, 1);
}

/* Columns of every size, with names that try to be source code. */
static nn_net *make_named(void)
{
    static char long_name[5000];
    static const nn_layer layers[] = {{.units = 10},
                                      {.units = 5, .activation = NN_GAUSSIAN},
                                      {.units = 3, .activation = NN_TANH}};
    const char *const names[] = {
        "Temp (\302\260C)", "*/ #error /*", "a\"b\\", "?\?/\n%s$@", "x",  "X",           "",
        long_name,          "site",         "site",   "y",          NULL, "\342\200\256"};
    const char *const categories[13] = {[8] = "north", [9] = "south", [12] = "\0331"};
    memset(long_name, '\377', sizeof long_name - 1);
    nn_net *plain = make_net(layers, 3, NULL, 0, 1), *net;
    scale_ports(plain);
    require(nn_net_create_copy(&net, plain, names, categories), NULL);
    nn_net_destroy(plain);
    return net;
}

static nn_net *make_dynamic(void)
{
    static const nn_layer layers[] = {
        {.units = 2}, {.units = 5, .activation = NN_TANH}, {.units = 1, .activation = NN_MEDIAN}};
    static const nn_link links[] = {{0, 1, 0, 0}, {0, 1, 3, 0}, {2, 1, 1, 0}, {2, 1, 2, 0},
                                    {1, 2, 0, 0}, {1, 2, 0, 0}, {0, 2, 0, 0}};
    nn_net *net = make_net(layers, 3, links, 7, 1);
    scale_ports(net);
    return net;
}

/* Adds offsets to the first input and the output, and units that try to be source code. */
static nn_net *add_metadata(nn_net *source)
{
    const char *units[5] = {"*/ #error /*", "\302\260C\n?\?/"};
    double offsets[5] = {1e7};
    offsets[nn_net_inputs(source)] = -1e9;
    const nn_net_metadata metadata = {
        .size = sizeof metadata, .sample_period = 1e-5, .units = units, .offsets = offsets};
    nn_net *net;
    require(nn_net_create_with_metadata(&net, source, &metadata), NULL);
    require(nn_net_set_relative(net, 1), NULL);
    nn_net_destroy(source);
    return net;
}

int main(void)
{
    export_net(add_metadata(make_small()), "offset", 0);
    export_net(add_metadata(make_small()), "offset_integer", 16);
    export_net(add_metadata(make_dynamic()), "offset_plant", 0);
    export_net(make_named(), "named", 0);
    export_net(make_named(), "named_integer", 16);
    nn_net *chain = make_small();
    scale_ports(chain);
    export_net(chain, "chain", 0);
    export_net(make_dynamic(), "plant", 0);
    export_net(make_small(), "small_tanh", 8);
    export_net(make_large(NN_TANH), "large_tanh", 8);
    export_net(make_large(NN_RELU), "large_relu", 8);
    export_net(make_large(NN_TANH), "large_wide", 16);
    export_net(make_every_activation(1), "every_narrow", 8);
    export_net(make_every_activation(2), "every_wide", 16);
    return 0;
}
