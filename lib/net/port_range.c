/* Distances from the training range of a port, as the scale for plausibility checks. */
#include "net.h"
#include "observe.h"

#define UNKNOWN_RANGE_SPREADS 64.0f /* half-width assumed for a port without a training range */
#define MAX_OUTPUT_EXCESS 8.0f      /* range widths, for inputs within their training range */

nni_port_range nni_get_port_range(const nn_net *net, uint32_t port)
{
    const float low = *nni_ports(net, NNI_MIN, port), high = *nni_ports(net, NNI_MAX, port);
    if (low < high && low > -FLT_MAX && high < FLT_MAX)
        return (nni_port_range){low, high, high - low};
    const float center = *nni_ports(net, NNI_CENTER, port);
    const float half_width = UNKNOWN_RANGE_SPREADS * nni_abs(*nni_ports(net, NNI_SPREAD, port));
    return (nni_port_range){center - half_width, center + half_width, 2 * half_width};
}

float nni_get_range_excess(const nni_port_range *range, float value)
{
    if (value < range->low)
        return (range->low - value) / range->width;
    return value > range->high ? (value - range->high) / range->width : 0;
}

float nni_get_max_output_excess(const nn_net *net, const float *x)
{
    float input_excess = 0;
    for (uint32_t i = 0; i < net->inputs; i++) {
        const nni_port_range range = nni_get_port_range(net, i);
        input_excess = nni_clamp(nni_get_range_excess(&range, x[i]), input_excess, FLT_MAX);
    }
    return MAX_OUTPUT_EXCESS * (1 + input_excess);
}
