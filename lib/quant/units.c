/* An integer model in the user's units. Integer-only firmware does not link this file. */
#include "quant.h"

nn_status nn_quant_predict(nn_quant *quant, const float *x, float *y, size_t rows)
{
    if (!quant || !x || !y || !nni_quant_rows_fit(quant, rows))
        return NN_ERROR_ARGUMENT;
    for (; rows; rows--, x += quant->inputs, y += quant->outputs) {
        if (!nni_integer_round(x, nni_quant_ports(quant, NNI_CENTER, 0),
                               nni_quant_ports(quant, NNI_SPREAD, 0), quant->layers->y,
                               quant->inputs))
            return NN_ERROR_NOT_FINITE;
        nni_quant_compute(quant);
        for (uint32_t j = 0; j < quant->outputs; j++) {
            y[j] = nni_quant_get_output(quant, j);
            if (!nni_is_finite(y[j]))
                return NN_ERROR_OVERFLOW;
        }
    }
    return NN_OK;
}

nn_status nn_quant_get_port(const nn_quant *quant, uint32_t index, nn_port *port)
{
    if (!quant || !port || index >= quant->inputs + quant->outputs)
        return NN_ERROR_ARGUMENT;
    port->center = nni_quant_get_port_field(quant, NNI_CENTER, index);
    port->spread = nni_quant_get_port_field(quant, NNI_SPREAD, index);
    port->min = nni_quant_get_port_field(quant, NNI_MIN, index);
    port->max = nni_quant_get_port_field(quant, NNI_MAX, index);
    port->fill = nni_quant_get_port_field(quant, NNI_FILL, index);
    return NN_OK;
}
