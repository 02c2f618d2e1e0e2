/* What a net knows about its inputs and outputs: scaling, ranges and names.
 *
 * The names are kept as a model image holds them: two little-endian words for each port, the
 * offsets of its name and its category, and then the texts. An offset of zero means none. */
#include "../../include/nncore/metadata.h"
#include "net.h"
#include "port_text.h"

nn_status nn_net_get_port(const nn_net *net, uint32_t index, nn_port *port)
{
    if (!net || !port || index >= net->inputs + net->outputs)
        return NN_ERROR_ARGUMENT;
    port->center = *nni_ports(net, NNI_CENTER, index);
    port->spread = *nni_ports(net, NNI_SPREAD, index);
    port->min = *nni_ports(net, NNI_MIN, index);
    port->max = *nni_ports(net, NNI_MAX, index);
    port->fill = *nni_ports(net, NNI_FILL, index);
    return NN_OK;
}

static uint32_t is_port_scaled(const nn_net *net, uint32_t index)
{
    const float *center = net->absolute_ports + index;
    return nni_magnitude(*center) || nni_bits(center[net->inputs + net->outputs]) != nni_bits(1);
}

/* Writes the fields that differ from the current ones to the port arrays of the other mode. The
 * others are left alone, so that relative values keep the digits that absolute ones lack. */
static void update_other_mode(nn_net *net, uint32_t index, const float *fields)
{
    float *relative_ports = nni_net_get_relative_ports(net);
    if (!relative_ports)
        return;
    const size_t stride = net->inputs + net->outputs;
    const int is_relative = nn_net_is_relative(net);
    const double offset = nn_net_get_port_offset(net, index);
    float *other = (is_relative ? net->absolute_ports : relative_ports) + index;
    for (uint32_t field = 0; field < NNI_PORT_FIELDS; field++)
        if (nni_bits(fields[field]) != nni_bits(*nni_ports(net, field, index)))
            other[field * stride] =
                field == NNI_SPREAD
                    ? fields[field]
                    : nni_shift_port_value(fields[field], is_relative ? offset : -offset);
    if (other[NNI_MIN * stride] > other[NNI_MAX * stride]) /* by rounding */
        other[NNI_MIN * stride] = other[NNI_MAX * stride];
}

nn_status nn_net_set_port(nn_net *net, uint32_t index, const nn_port *port)
{
    if (!net || !port || index >= net->inputs + net->outputs)
        return NN_ERROR_ARGUMENT;
    if (net->first_owned)
        return NN_ERROR_READ_ONLY;
    const float fields[NNI_PORT_FIELDS] = {port->center, port->spread, port->min, port->max,
                                           port->fill};
    if (net->kernels->peak(fields, NNI_PORT_FIELDS) >= NNI_INFINITY_BITS)
        return NN_ERROR_NOT_FINITE;
    if (nni_magnitude(port->spread) < nni_bits(FLT_MIN) || port->min > port->max)
        return NN_ERROR_ARGUMENT;
    net->scaled -= is_port_scaled(net, index);
    update_other_mode(net, index, fields);
    for (uint32_t field = 0; field < NNI_PORT_FIELDS; field++)
        *nni_ports(net, field, index) = fields[field];
    net->scaled += is_port_scaled(net, index);
    return NN_OK;
}

NNI_SELDOM void nni_net_select_absolute_ports(nn_net *net)
{
    net->ports = net->absolute_ports;
    uint32_t scaled = net->section_bytes;
    for (uint32_t i = net->inputs + net->outputs; i--;)
        scaled += is_port_scaled(net, i);
    net->scaled = scaled;
}

uint32_t nn_net_find_outside(const nn_net *net, const float *x, float margin, uint32_t first)
{
    if (!net)
        return 0;
    const float *min = nni_ports(net, NNI_MIN, 0);
    const float *max = nni_ports(net, NNI_MAX, 0);
    for (uint32_t i = first; x && i < net->inputs; i++) {
        if (!nni_is_finite(x[i]))
            return i;
        if (x[i] >= min[i] && x[i] <= max[i])
            continue;
        const float beyond = x[i] < min[i] ? min[i] - x[i] : x[i] - max[i];
        if (beyond > margin * max[i] - margin * min[i])
            return i;
    }
    return net->inputs;
}

uint32_t nni_pack_text(unsigned char *text, uint32_t ports, const char *const *names,
                       const char *const *categories)
{
    if (!names && !categories)
        return 0;
    size_t used = (size_t)ports * 8;
    for (uint32_t i = 0; i < 2 * ports; i++) {
        const char *const *list = i % 2 ? categories : names;
        const char *entry = list ? list[i / 2] : NULL;
        const size_t bytes = entry ? nni_text_length(entry) + 1 : 0;
        if (bytes > NN_MAX_TEXT || used + bytes > NN_MAX_TEXT)
            return NN_MAX_TEXT + 1;
        if (text && entry) {
            nni_write_word(text + (size_t)i * 4, (uint32_t)used);
            memcpy(text + used, entry, bytes);
        }
        used += bytes;
    }
    return (uint32_t)(used + 3) & ~3u;
}

static const char *port_text(const nn_net *net, uint32_t index, size_t which)
{
    if (!net || !net->text_bytes || index >= net->inputs + net->outputs)
        return NULL;
    return nni_port_text(net->text, index, which);
}

const char *nn_net_port_name(const nn_net *net, uint32_t index)
{
    return port_text(net, index, 0);
}

const char *nn_net_port_category(const nn_net *net, uint32_t index)
{
    return port_text(net, index, 1);
}
