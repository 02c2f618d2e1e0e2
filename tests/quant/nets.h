/* Nets and rows for the tests of quantizing and export. It needs no cmocka. */
#ifndef QUANT_NETS_H
#define QUANT_NETS_H

#include <nncore/nncore.h>
#include <stdlib.h>

/* A chain with random biases, which a new net lacks. NULL `links` joins each layer to the next. */
static inline nn_net *make_net(const nn_layer *layers, uint32_t layer_count, const nn_link *links,
                               uint32_t link_count, uint64_t seed)
{
    const nn_net_spec spec = {.size = sizeof spec,
                              .layer_count = layer_count,
                              .link_count = link_count,
                              .seed = seed,
                              .layers = layers,
                              .links = links};
    nn_net *net;
    nn_random random;
    if (nn_net_create(&net, &spec))
        abort();
    nn_random_seed(&random, seed);
    for (uint32_t i = 1; i < layer_count; i++) {
        float *bias = calloc(layers[i].units, sizeof *bias);
        for (uint32_t j = 0; j < layers[i].units; j++)
            bias[j] = 0.3f * nn_random_uniform(&random);
        nn_net_set_bias(net, i, bias);
        free(bias);
    }
    return net;
}

/* Gives the ports sizes from 1e-9 to 1e9, each with a range of two spreads about its center. */
static inline void scale_ports(nn_net *net)
{
    static const float sizes[] = {1e-9f, 1e9f, 1, 1e-3f, 1e5f};
    for (uint32_t i = 0; i < nn_net_inputs(net) + nn_net_outputs(net); i++) {
        const float size = sizes[i % 5];
        const nn_port port = {3 * size, size, size, 5 * size, 2.5f * size};
        if (nn_net_set_port(net, i, &port))
            abort();
    }
}

/* Rows that are uniform within two spreads of each input's center. */
static inline float *make_rows(const nn_net *net, size_t rows, uint64_t seed)
{
    const uint32_t inputs = nn_net_inputs(net);
    float *x = calloc(rows * inputs + 1, sizeof *x);
    nn_random random;
    nn_random_seed(&random, seed);
    for (size_t i = 0; i < rows * inputs; i++) {
        nn_port port;
        nn_net_get_port(net, (uint32_t)(i % inputs), &port);
        x[i] = port.center + 2 * port.spread * nn_random_uniform(&random);
    }
    return x;
}

static inline nn_quant *make_quant(const nn_net *net, uint32_t bits, nn_quantize_report *report)
{
    const nn_quantize_config config = {.size = sizeof config, .bits = bits};
    nn_quant *quant;
    float *x = make_rows(net, 300, 1);
    if (nn_quantize(&quant, net, x, 300, &config, report, NULL))
        abort();
    free(x);
    return quant;
}

/* A layer of each activation that has an integer form, side by side, and a shortcut past them. */
static inline nn_net *make_every_activation(uint64_t seed)
{
    enum { MAX_ACTIVATIONS = 32 };
    nn_layer layers[MAX_ACTIVATIONS + 2] = {{.units = 7}};
    nn_link links[2 * MAX_ACTIVATIONS + 1];
    uint32_t output = 1, link_count = 0;
    for (nn_activation kind = 0; nn_activation_name(kind); kind++)
        if (kind != NN_MEDIAN)
            layers[output++] = (nn_layer){.units = 9 + kind % 3, .activation = kind};
    layers[output].units = 11;
    for (uint32_t layer = 0; layer < output; layer++) {
        if (layer)
            links[link_count++] = (nn_link){.from = 0, .to = layer};
        links[link_count++] = (nn_link){.from = layer, .to = output};
    }
    return make_net(layers, output + 1, links, link_count, seed);
}

#endif
