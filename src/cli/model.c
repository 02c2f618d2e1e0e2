/* What the commands that take a model share. */
#include "cli.h"

model load_model(const char *path)
{
    model m = {0};
    nn_error error = {0};
    check(nn_model_load(&m.net, &m.quant, path, &error), &error);
    check_on(nn_net_set_relative(m.net, 1), path);
    if (m.quant)
        check_on(nn_quant_set_relative(m.quant, 1), path);
    return m;
}

void free_model(model *m)
{
    nn_net_destroy(m->net);
    nn_quant_destroy(m->quant);
}

void save_net(const nn_net *net, const char *path)
{
    nn_error error = {0};
    check(nn_net_save(net, path, &error), &error);
}

void attach_metadata(nn_net **net, const nn_dataset *data)
{
    /* The outputs of an unsupervised net have no columns, and so no units or offsets. */
    const size_t port_count = (size_t)nn_net_inputs(*net) + nn_net_outputs(*net);
    const size_t known_count = data->outputs ? port_count : data->inputs;
    const char **units = allocate(port_count, sizeof *units);
    double *offsets = allocate(port_count, sizeof *offsets);
    nn_net_metadata metadata = *data->metadata;
    metadata.units = memcpy(units, metadata.units, known_count * sizeof *units);
    metadata.offsets = memcpy(offsets, metadata.offsets, known_count * sizeof *offsets);
    nn_net *fitted = *net;
    check_on(nn_net_create_with_metadata(net, fitted, &metadata), "storing the units and offsets");
    nn_net_destroy(fitted);
    free(units);
    free(offsets);
}

int has_labels(const nn_net *net)
{
    return nn_net_port_category(net, nn_net_inputs(net)) != NULL;
}

nn_activation output_activation(const nn_net *net)
{
    nn_layer layer = {0};
    (void)nn_net_get_layer(net, nn_net_layer_count(net) - 1, &layer);
    return layer.activation;
}

void print_shape(const nn_net *net)
{
    enum { MOST_LAYERS_LISTED = 10 };
    const uint32_t count = nn_net_layer_count(net);
    nn_layer layer = {0};
    if (count > MOST_LAYERS_LISTED) {
        print_line("net %u layers", count);
    } else {
        for (uint32_t i = 0; nn_net_get_layer(net, i, &layer) == NN_OK; i++)
            print("%s%u", i ? "-" : "net ", layer.units);
        for (uint32_t i = 1; nn_net_get_layer(net, i, &layer) == NN_OK; i++)
            printf("%s%s", i > 1 ? "," : "\nactivations ", nn_activation_name(layer.activation));
        end_line();
    }
    print_line("parameters %zu", nn_net_param_count(net));
}

void print_weight_bits(const nn_quant *quant)
{
    for (uint32_t layer = 1; nn_quant_weight_bits(quant, layer); layer++)
        print("%s%u", layer > 1 ? "," : "weight_bits ", nn_quant_weight_bits(quant, layer));
    end_line();
}

/* For a chip with 32-bit pointers. Training there is by plain SGD. */
void print_chip_memory(const model *m)
{
    const nn_net *net = m->net;
    size_t view = 0, trainer = 0;
    size_t flash = nn_net_image_size(net);
    const void *image = m->quant ? nn_quant_image(m->quant, &flash) : NULL;
    print_line("flash_bytes %zu", flash);
    if (image) {
        if (nn_quant_view_size(image, flash, &view) == NN_OK)
            print_line("ram_bytes %zu", view);
        return;
    }
    if (nn_net_chip_bytes(net, 0, &view, NULL) == NN_OK)
        print_line("ram_bytes %zu", view);
    if (nn_net_chip_bytes(net, 1, &view, &trainer) == NN_OK)
        print_line("ram_to_train_last_layer %zu", view + trainer);
    if (nn_net_chip_bytes(net, nn_net_layer_count(net) - 1, &view, &trainer) == NN_OK)
        print_line("ram_to_train %zu", view + trainer);
}

void print_port_cell(const nn_net *net, uint32_t port, const char *prefix)
{
    if (nn_net_port_name(net, port))
        print_cell(prefix, nn_net_port_name(net, port));
    else
        print("%soutput_%u", prefix, port - nn_net_inputs(net) + 1);
}

nn_predictor_config get_predictor_config(const arguments *args, const model *m)
{
    if (!nn_net_delay(m->net))
        refuse_option(args, OPTION_WARMUP, "to a model that is not dynamic");
    return (nn_predictor_config){.size = sizeof(nn_predictor_config),
                                 .flags = args->value[OPTION_WARMUP] ? NN_PREDICT_FIXED_WARMUP : 0u,
                                 .warmup = (size_t)whole_option(args, OPTION_WARMUP, 0, UINT32_MAX),
                                 .quant = m->quant};
}
