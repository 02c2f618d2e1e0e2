/* Runs a dynamic net along a record, correcting its state by the measured outputs. */
#include "observe.h"

#include "net.h"

void nni_set_measured_output(nn_net *net, uint32_t output, float value)
{
    const uint32_t port = net->inputs + output;
    net->output->activity[output] =
        (value - *nni_ports(net, NNI_CENTER, port)) / *nni_ports(net, NNI_SPREAD, port);
}

/* Every link is evaluated before the layer is written, because one may be from the layer itself. */
static void apply_observer_correction(nni_layer *layer)
{
    const float *sum = NULL;
    const nni_link *link = layer->links;
    for (uint32_t i = layer->link_count; i; i--, link = link->next)
        if (link->flags & NN_LINK_OBSERVER) {
            link->apply(&link->w, nni_sent(link), sum, link->delivery);
            sum = link->delivery;
        }
    if (sum)
        memcpy(layer->activity, sum, sizeof(float) * nni_padded(layer->shape.units));
}

nn_status nni_predict_step(nn_net *net, const float *x, float *predicted)
{
    if (nni_load_row(net, x) >= NNI_INFINITY_BITS)
        return NN_ERROR_OVERFLOW;
    nni_compute_row(net);
    if (predicted)
        return nni_store_row(net, predicted);
    return net->kernels->peak(net->output->value, net->outputs) < NNI_INFINITY_BITS
               ? NN_OK
               : NN_ERROR_OVERFLOW;
}

nn_status nni_commit_step(nn_net *net, int apply_observer)
{
    for (nni_layer *layer = net->layers + 1; apply_observer && layer <= net->output; layer++) {
        apply_observer_correction(layer);
        if (net->kernels->peak(layer->activity, layer->shape.units) >= NNI_INFINITY_BITS)
            return NN_ERROR_OVERFLOW;
    }
    nni_advance(net);
    return NN_OK;
}

/* Corrects the computed row by the finite values of y, and advances the state. */
static nn_status finish_measured_step(nn_net *net, const float *y)
{
    int is_measured = 0;
    for (uint32_t j = 0; j < net->outputs; j++)
        if (nni_is_finite(y[j])) {
            nni_set_measured_output(net, j, y[j]);
            is_measured = 1;
        }
    return nni_commit_step(net, is_measured);
}

/* Validates the net, `rows` rows of x, and `measured` rows of y. */
static nn_status check_observed_rows(const nn_net *net, const float *x, const float *y, size_t rows,
                                     size_t measured)
{
    if (!net || (rows && !x) || (measured && !y) || !nni_rows_fit(net, rows))
        return NN_ERROR_ARGUMENT;
    if (!net->delay)
        return NN_ERROR_UNSUPPORTED;
    if (rows && net->kernels->peak(x, rows * net->inputs) >= NNI_INFINITY_BITS)
        return NN_ERROR_NOT_FINITE;
    for (size_t i = 0; i < measured * net->outputs; i++)
        if (nni_magnitude(y[i]) == NNI_INFINITY_BITS)
            return NN_ERROR_NOT_FINITE;
    return NN_OK;
}

nn_status nn_net_observe(nn_net *net, const float *x, const float *y, float *predicted, size_t rows)
{
    nn_status status = check_observed_rows(net, x, y, rows, rows);
    for (size_t row = 0; row < rows && status == NN_OK; row++) {
        const size_t offset = row * net->outputs;
        status =
            nni_predict_step(net, x + row * net->inputs, predicted ? predicted + offset : NULL);
        if (status == NN_OK)
            status = finish_measured_step(net, y + offset);
    }
    return status;
}

typedef struct simulation_request {
    nn_record record;
    size_t warmup;
    float *predicted; /* NULL if no rows are to be simulated after the warm-up */
} simulation_request;

static nn_status run_simulation(nn_net *net, const void *arguments)
{
    const simulation_request *request = arguments;
    const nn_record *record = &request->record;
    const size_t warmup = request->warmup;
    if (record->rows == 0) {
        nn_net_reset(net);
        return NN_OK;
    }
    const nn_status status = nni_run_warmup(net, record->x, record->y, request->predicted, warmup);
    if (status != NN_OK || !request->predicted || warmup == record->rows)
        return status;
    return nn_net_forward(net, record->x + warmup * net->inputs,
                          request->predicted + warmup * net->outputs, record->rows - warmup);
}

static nn_status simulate_atomically(nn_net *net, const simulation_request *request)
{
    const nn_record *record = &request->record;
    const nn_status status =
        check_observed_rows(net, record->x, record->y, record->rows, request->warmup);
    return status != NN_OK ? status : nni_update_state_atomically(net, run_simulation, request);
}

nn_status nn_net_set_equilibrium(nn_net *net, const float *x)
{
    return simulate_atomically(net, &(simulation_request){{x, NULL, 1}, 0, NULL});
}

nn_status nn_net_set_history(nn_net *net, const float *x, const float *y, size_t rows)
{
    return simulate_atomically(net, &(simulation_request){{x, y, rows}, rows, NULL});
}

uint32_t nn_net_warmup(const nn_net *net)
{
    return net && net->delay ? net->delay + NNI_SETTLING_ROWS : 0;
}

size_t nn_net_get_default_warmup(const nn_net *net, size_t rows)
{
    return nni_min(nn_net_warmup(net), rows / 2);
}

nn_status nn_net_simulate(nn_net *net, const nn_record *record, size_t warmup, float *predicted)
{
    if (!record || !predicted)
        return NN_ERROR_ARGUMENT;
    return simulate_atomically(
        net, &(simulation_request){*record, nni_min(warmup, record->rows), predicted});
}

static double get_max_output_scale(const nn_net *net)
{
    const float *spread = nni_ports(net, NNI_SPREAD, net->inputs);
    return (double)nni_float(net->kernels->peak(spread, net->outputs));
}

static void add_row_errors(const nn_net *net, const float *y, double unit, nni_run_errors *errors)
{
    const float *center = nni_ports(net, NNI_CENTER, net->inputs);
    const float *spread = nni_ports(net, NNI_SPREAD, net->inputs);
    const size_t before = errors->cells;
    for (uint32_t j = 0; j < net->outputs; j++)
        if (nni_is_finite(y[j])) {
            const double offset = ((double)y[j] - (double)center[j]) / unit;
            const double error = offset - (double)net->output->value[j] * (double)spread[j] / unit;
            errors->squares += error * error;
            errors->constant += offset * offset;
            errors->cells++;
        }
    errors->rows += errors->cells > before;
}

nn_status nni_add_run_errors(nn_net *net, const nn_record *record, size_t warmup, int one_step,
                             nni_run_errors *errors)
{
    const double unit = get_max_output_scale(net);
    nn_status status = nni_run_warmup(net, record->x, record->y, NULL, warmup);
    for (size_t row = warmup; row < record->rows && !status; row++) {
        const float *y = record->y + row * net->outputs;
        status = nni_predict_step(net, record->x + row * net->inputs, NULL);
        if (status != NN_OK)
            return status;
        add_row_errors(net, y, unit, errors);
        status = one_step ? finish_measured_step(net, y) : nni_commit_step(net, 0);
    }
    return status;
}

float nni_run_error(const nn_net *net, double squares, size_t cells)
{
    double mean = squares / (double)cells, unit = get_max_output_scale(net);
    while (mean > 0x1p100) { /* into the range of a float */
        mean *= 0x1p-100;
        unit *= 0x1p50;
    }
    const double error = unit * (double)nni_sqrt((float)mean);
    return error < (double)FLT_MAX ? (float)error : FLT_MAX;
}

nn_status nn_net_test_dynamic(nn_net *net, const nn_record *record, size_t warmup,
                              nn_dynamic_errors *errors)
{
    nni_run_errors free_run = {0}, one_step = {0};
    if (!record || !errors || errors->size < sizeof errors->size)
        return NN_ERROR_ARGUMENT;
    nn_status status = check_observed_rows(net, record->x, record->y, record->rows, record->rows);
    if (status)
        return status;
    if (warmup >= record->rows)
        return NN_ERROR_DATA;
    if ((status = nni_add_run_errors(net, record, warmup, 0, &free_run)) ||
        (status = nni_add_run_errors(net, record, warmup, 1, &one_step)))
        return status;
    if (!free_run.cells)
        return NN_ERROR_DATA;
    const nn_dynamic_errors ours = {
        .free_run = nni_run_error(net, free_run.squares, free_run.cells),
        .one_step = nni_run_error(net, one_step.squares, one_step.cells),
        .constant = nni_run_error(net, free_run.constant, free_run.cells),
        .rows = free_run.rows};
    nni_write_struct(errors, &ours, sizeof ours);
    return NN_OK;
}
