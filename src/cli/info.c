/* nncore info. */
#include "cli.h"

#include <float.h>

static void print_port(const nn_net *net, uint32_t index)
{
    const uint32_t inputs = nn_net_inputs(net);
    const char *name = nn_net_port_name(net, index), *category = nn_net_port_category(net, index);
    const char *unit = nn_net_get_port_unit(net, index);
    const double offset = nn_net_get_port_offset(net, index);
    const int digits = offset != 0 ? 15 : 6;
    nn_port port = {0};
    (void)nn_net_get_port(net, index, &port);
    const int has_range = port.min > -FLT_MAX || port.max < FLT_MAX;
    if (!name && !category && !has_range)
        return;
    if (index < inputs)
        print("input_%u", index + 1);
    else
        print("output_%u", index - inputs + 1);
    if (name)
        print(" %s", name);
    if (category)
        print(" = %s", category);
    else if (has_range)
        print(" (%.*g to %.*g)", digits, offset + (double)port.min, digits,
              offset + (double)port.max);
    if (unit)
        print(" in %s", unit);
    end_line();
}

void run_info(const arguments *args)
{
    model m = load_model(args->files[0]);
    const nn_net *net = m.net;
    print_line("kind %s", nn_net_delay(net)           ? "dynamic"
                          : nn_net_is_classifier(net) ? "classifier"
                                                      : "regression");
    print_shape(net);
    print_line("inputs %u", nn_net_inputs(net));
    print_line("outputs %u", nn_net_outputs(net));
    print_line("layers %u", nn_net_layer_count(net));
    print_line("links %u", nn_net_link_count(net));
    if (nn_net_delay(net))
        print_line("warmup %u", nn_net_warmup(net));
    if (nn_net_get_sample_period(net) > 0)
        print_line("sample_period %.6g", nn_net_get_sample_period(net));
    if (m.quant)
        print_weight_bits(m.quant);
    print_line("kernel %s", m.quant ? "integer" : nn_net_kernel_name(net));
    print_chip_memory(&m);
    for (uint32_t port = 0; port < nn_net_inputs(net) + nn_net_outputs(net); port++)
        print_port(net, port);
    free_model(&m);
}
