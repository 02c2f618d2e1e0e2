#include "oracle.h"

static double stepwise(double z)
{
    const double level[] = {0, 0.5, 0.9, 0.99};
    for (size_t i = 1; i < COUNT(level); i++) {
        const double from = atanh(level[i - 1]), to = atanh(level[i]);
        if (fabs(z) <= to)
            return copysign(
                level[i - 1] + (level[i] - level[i - 1]) * (fabs(z) - from) / (to - from), z);
    }
    return copysign(1, z);
}

static double unit_function(const nn_layer *layer, double z)
{
    const double values[] = {
        [NN_LINEAR] = z,
        [NN_SIGMOID] = 1 / (1 + exp(fmin(-z, 700))),
        [NN_TANH] = tanh(z),
        [NN_RELU] = fmax(z, 0),
        [NN_LEAKY_RELU] = z > 0 ? z : layer->leak * z,
        [NN_RAMP] = fmin(fmax(z, 0), 1),
        [NN_RAMP_SYMMETRIC] = fmin(fmax(z, -1), 1),
        [NN_GAUSSIAN] = exp(-z * z),
        [NN_GAUSSIAN_SYMMETRIC] = 2 * exp(-z * z) - 1,
        [NN_ELLIOT] = (1 + z / (1 + fabs(z))) / 2,
        [NN_ELLIOT_SYMMETRIC] = z / (1 + fabs(z)),
        [NN_STEPWISE] = (1 + stepwise(z)) / 2,
        [NN_STEPWISE_SYMMETRIC] = stepwise(z),
        [NN_STEP] = z >= 0,
        [NN_SIGN] = z >= 0 ? 1 : -1,
        [NN_MEDIAN] = z,
        [NN_SINE] = sin(z),
        [NN_COSINE] = cos(z),
    };
    return values[layer->activation];
}

void oracle_activate(const nn_layer *layer, double *z)
{
    const nn_activation kind = layer->activation;
    size_t top = 0;
    for (size_t j = 0; j < layer->units; j++)
        top = z[j] > z[top] ? j : top;
    const double largest = z[top];
    double total = 0;
    for (size_t j = 0; j < layer->units; j++)
        total += exp(z[j] - largest);
    for (size_t j = 0; j < layer->units; j++)
        z[j] = kind == NN_SOFTMAX       ? exp(z[j] - largest) / total
               : kind == NN_LOG_SOFTMAX ? z[j] - largest - log(total)
               : kind == NN_WINNER      ? j == top
               : kind == NN_LINEAR      ? z[j]
               : kind == NN_TANH        ? tanh(z[j])
                                        : unit_function(layer, z[j]);
}

enum { MOST_LAYERS = 8, MOST_UNITS = 320 };

void oracle_forward(const nn_net *net, const double *params, const float *x, double *y)
{
    static double activity[MOST_LAYERS][MOST_UNITS];
    const uint32_t last = nn_net_layer_count(net) - 1;
    nn_port port;
    for (uint32_t i = 0; i < nn_net_inputs(net); i++) {
        nn_net_get_port(net, i, &port);
        activity[0][i] = ((double)x[i] - port.center) / port.spread;
    }
    for (uint32_t l = 1; l <= last; l++) {
        nn_layer layer, from;
        nn_link link;
        nn_net_get_layer(net, l, &layer);
        double *z = memset(activity[l], 0, sizeof(double) * layer.units);
        for (uint32_t k = 0; nn_net_get_link(net, k, &link) == NN_OK; k++) {
            nn_net_get_layer(net, link.from, &from);
            for (size_t i = 0; link.to == l && i < from.units; i++)
                for (size_t j = 0; j < layer.units; j++)
                    z[j] +=
                        *params++ * (link.flags & NN_LINK_OBSERVER ? 0 : activity[link.from][i]);
        }
        for (size_t j = 0; j < layer.units; j++)
            z[j] = (z[j] + (layer.flags & NN_LAYER_NO_BIAS ? 0 : *params++)) * layer.steepness;
        oracle_activate(&layer, z);
    }
    memcpy(y, activity[last], sizeof(double) * nn_net_outputs(net));
}

double *oracle_params(const nn_net *net)
{
    const size_t count = nn_net_param_count(net);
    float *narrow = malloc(count * sizeof *narrow);
    double *wide = calloc(count, sizeof *wide);
    assert_ok(nn_net_get_params(net, narrow, count));
    for (size_t i = 0; i < count; i++)
        wide[i] = narrow[i];
    free(narrow);
    return wide;
}

void assert_matches_oracle(nn_net *net, size_t rows, nn_random *random)
{
    const uint32_t inputs = nn_net_inputs(net), outputs = nn_net_outputs(net);
    float *x = random_floats(random, rows * inputs, 1.5f),
          *y = random_floats(random, rows * outputs, 1);
    double *params = oracle_params(net), expected[MOST_UNITS];
    assert_ok(nn_net_forward(net, x, y, rows));
    for (size_t r = 0; r < rows; r++) {
        oracle_forward(net, params, x + r * inputs, expected);
        for (uint32_t j = 0; j < outputs; j++) {
            nn_port port;
            nn_net_get_port(net, inputs + j, &port);
            assert_near(y[r * outputs + j], expected[j] * port.spread + port.center,
                        5e-5 * (1 + fabs(expected[j])));
        }
    }
    free(params);
    free(x);
    free(y);
}

void scale_randomly(nn_net *net, nn_random *random, int outputs_too)
{
    for (uint32_t i = 0; i < nn_net_inputs(net) + (outputs_too ? nn_net_outputs(net) : 0); i++) {
        const nn_port port = {nn_random_uniform(random), 1.5f + 0.5f * nn_random_uniform(random),
                              -2, 2, 0.25f};
        assert_ok(nn_net_set_port(net, i, &port));
    }
}

nn_net *random_net(nn_random *random, const nn_activation *hidden, size_t choices,
                   nn_activation output)
{
    nn_layer layers[5];
    nn_link links[10];
    nn_net_spec spec = {.size = sizeof spec,
                        .layer_count = 2 + nn_random_below(random, 4),
                        .layers = layers,
                        .links = links};
    for (uint32_t l = 0; l < spec.layer_count; l++) {
        const nn_activation any = hidden[nn_random_below(random, (uint32_t)choices)];
        const uint32_t most = nn_random_below(random, 2) ? 6 : 36;
        layers[l].units = 1 + nn_random_below(random, most);
        layers[l].activation = l + 1 < spec.layer_count ? any : output;
        layers[l].steepness = nn_random_below(random, 3) ? 0 : 1 + 0.5f * nn_random_uniform(random);
        layers[l].leak = 0.2f;
        layers[l].flags = nn_random_below(random, 6) ? 0 : NN_LAYER_NO_BIAS;
    }
    for (uint32_t to = spec.layer_count - 1; to > 0; to--) /* links need not come in order */
        for (uint32_t from = 0; from < to; from++)
            if (from + 1 == to || !nn_random_below(random, 4))
                links[spec.link_count++] = (nn_link){.from = from, .to = to};
    nn_net *net = NULL;
    assert_ok(nn_net_create(&net, &spec));
    assert_ok(nn_net_randomize(net, nn_random_bits(random), 0.4f));
    if (nn_random_below(random, 2))
        scale_randomly(net, random, output == NN_LINEAR);
    return net;
}
