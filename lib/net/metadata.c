/* The metadata of a net, and relative mode. A net with offsets has two sets of port arrays: one in
 * the user's units and one, inside its offsets section, relative to the offsets. The mode selects
 * which of them net->ports points to. */
#include "../../include/nncore/metadata.h"
#include "net.h"

double nn_net_get_sample_period(const nn_net *net)
{
    if (!net)
        return 0;
    const nni_sections sections = nni_net_get_sections(net);
    return nni_sections_get_period(&sections);
}

double nn_net_get_port_offset(const nn_net *net, uint32_t port)
{
    if (!net || port >= net->inputs + net->outputs)
        return 0;
    const nni_sections sections = nni_net_get_sections(net);
    return nni_decode_offset(nni_sections_get_offsets(&sections), port);
}

static const char *get_metadata_string(const nn_net *net, uint32_t tag, uint32_t index)
{
    if (!net)
        return NULL;
    const nni_sections sections = nni_net_get_sections(net);
    return nni_sections_get_string(&sections, tag, index);
}

const char *nn_net_get_port_unit(const nn_net *net, uint32_t port)
{
    if (!net || port >= net->inputs + net->outputs)
        return NULL;
    return get_metadata_string(net, NNI_SECTION_UNITS, port);
}

const char *nn_net_get_time_column(const nn_net *net)
{
    return get_metadata_string(net, NNI_SECTION_COLUMNS, NNI_TIME_COLUMN_STRING);
}

const char *nn_net_get_run_column(const nn_net *net)
{
    return get_metadata_string(net, NNI_SECTION_COLUMNS, NNI_RUN_COLUMN_STRING);
}

float *nni_net_get_relative_ports(const nn_net *net)
{
    const nni_sections sections = nni_net_get_sections(net);
    return (float *)(void *)nni_sections_get_relative_ports(&sections);
}

nn_status nn_net_set_relative(nn_net *net, int32_t enabled)
{
    if (!net)
        return NN_ERROR_ARGUMENT;
    float *relative_ports = enabled ? nni_net_get_relative_ports(net) : NULL;
    net->ports = relative_ports ? relative_ports : net->absolute_ports;
    return NN_OK;
}

int32_t nn_net_is_relative(const nn_net *net)
{
    return net && net->ports != net->absolute_ports;
}
