/* The port offsets of an integer model: relative mode and prediction on doubles. */
#include "../../include/nncore/metadata.h"
#include "quant.h"

double nn_quant_get_port_offset(const nn_quant *quant, uint32_t port)
{
    if (!quant || port >= quant->sections.port_count)
        return 0;
    return nni_decode_offset(nni_sections_get_offsets(&quant->sections), port);
}

nn_status nn_quant_set_relative(nn_quant *quant, int32_t enabled)
{
    if (!quant)
        return NN_ERROR_ARGUMENT;
    const unsigned char *relative_ports =
        enabled ? nni_sections_get_relative_ports(&quant->sections) : NULL;
    quant->ports = relative_ports ? relative_ports : quant->absolute_ports;
    return NN_OK;
}

int32_t nn_quant_is_relative(const nn_quant *quant)
{
    return quant && quant->ports != quant->absolute_ports;
}

/* The model is in relative mode. */
static nn_status predict_row_f64(const nn_quant *quant, const unsigned char *offsets,
                                 const double *x, double *y)
{
    for (uint32_t i = 0; i < quant->inputs; i++) {
        if (!nni_float64_is_finite(x[i]))
            return NN_ERROR_NOT_FINITE;
        const float relative = nni_float64_saturate(x[i] - nni_decode_offset(offsets, i));
        nni_integer_round(&relative, nni_quant_ports(quant, NNI_CENTER, i),
                          nni_quant_ports(quant, NNI_SPREAD, i), quant->layers->y + i, 1);
    }
    nni_quant_compute(quant);
    for (uint32_t j = 0; j < quant->outputs; j++) {
        const float relative = nni_quant_get_output(quant, j);
        if (!nni_is_finite(relative))
            return NN_ERROR_OVERFLOW;
        y[j] = (double)relative + nni_decode_offset(offsets, quant->inputs + j);
    }
    return NN_OK;
}

nn_status nn_quant_predict_f64(nn_quant *quant, const double *x, double *y, size_t rows)
{
    if (!quant || !x || !y || !nni_quant_rows_fit(quant, rows))
        return NN_ERROR_ARGUMENT;
    const unsigned char *offsets = nni_sections_get_offsets(&quant->sections);
    nn_quant relative_model = *quant;
    nn_quant_set_relative(&relative_model, 1);
    for (; rows; rows--, x += quant->inputs, y += quant->outputs) {
        const nn_status status = predict_row_f64(&relative_model, offsets, x, y);
        if (status)
            return status;
    }
    return NN_OK;
}
