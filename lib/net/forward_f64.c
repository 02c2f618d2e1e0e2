/* The forward pass on doubles: the port offsets are applied in float64, the rest in float. */
#include "../../include/nncore/metadata.h"
#include "net.h"

/* The offsets, which may be NULL, and the centers and spreads that are relative to them. */
typedef struct relative_scaling {
    const unsigned char *offsets;
    const float *center, *spread;
} relative_scaling;

static relative_scaling get_relative_scaling(const nn_net *net)
{
    const nni_sections sections = nni_net_get_sections(net);
    const unsigned char *offsets = nni_sections_get_offsets(&sections);
    const float *ports = offsets ? nni_net_get_relative_ports(net) : net->ports;
    const relative_scaling scaling = {offsets, ports + (size_t)NNI_CENTER * sections.port_count,
                                      ports + (size_t)NNI_SPREAD * sections.port_count};
    return scaling;
}

static nn_status load_row_f64(nn_net *net, const relative_scaling *scaling, const double *x)
{
    float *activity = net->layers->activity;
    net->layers->value = activity;
    for (uint32_t i = 0; i < net->inputs; i++) {
        const double relative = x[i] - nni_decode_offset(scaling->offsets, i);
        if (!nni_float64_fits_float(relative))
            return NN_ERROR_OVERFLOW;
        activity[i] = ((float)relative - scaling->center[i]) / scaling->spread[i];
        if (!nni_is_finite(activity[i]))
            return NN_ERROR_OVERFLOW;
    }
    return NN_OK;
}

static nn_status store_row_f64(const nn_net *net, const relative_scaling *scaling, double *y)
{
    for (uint32_t j = 0, port = net->inputs; j < net->outputs; j++, port++) {
        const float relative =
            net->output->value[j] * scaling->spread[port] + scaling->center[port];
        if (!nni_is_finite(relative))
            return NN_ERROR_OVERFLOW;
        y[j] = (double)relative + nni_decode_offset(scaling->offsets, port);
    }
    return NN_OK;
}

nn_status nn_net_forward_f64(nn_net *net, const double *x, double *y, size_t rows)
{
    if (!net || !x || !y || !nni_rows_fit(net, rows))
        return NN_ERROR_ARGUMENT;
    for (size_t i = 0; i < rows * net->inputs; i++)
        if (!nni_float64_is_finite(x[i]))
            return NN_ERROR_NOT_FINITE;
    const relative_scaling scaling = get_relative_scaling(net);
    for (; rows; rows--, x += net->inputs, y += net->outputs) {
        nn_status status = load_row_f64(net, &scaling, x);
        if (status)
            return status;
        nni_compute_row(net);
        status = store_row_f64(net, &scaling, y);
        if (status)
            return status;
        if (net->delay)
            nni_advance(net);
    }
    return NN_OK;
}
