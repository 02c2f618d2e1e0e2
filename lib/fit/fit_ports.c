/* The scaling, range and fill value of each port, from training rows. */
#include "job.h"

/* Targets are brought within the range of the output units, unless nothing is to be scaled. */
static nn_scaling get_target_scaling(const nni_fit_job *job)
{
    if (job->config.scaling == NN_SCALE_NONE)
        return NN_SCALE_NONE;
    switch (job->output_activation) {
    case NN_LINEAR:
        return nni_fit_classifies(job) ? NN_SCALE_SYMMETRIC : NN_SCALE_STANDARD;
    case NN_TANH:
    case NN_RAMP_SYMMETRIC:
    case NN_GAUSSIAN_SYMMETRIC:
    case NN_ELLIOT_SYMMETRIC:
    case NN_STEPWISE_SYMMETRIC:
    case NN_SIGN:
    case NN_SINE:
    case NN_COSINE:
        return NN_SCALE_SYMMETRIC;
    case NN_SOFTMAX:
    case NN_LOG_SOFTMAX:
        return NN_SCALE_NONE;
    default:
        return NN_SCALE_UNIT;
    }
}

static void set_input_port(nni_fit_job *job, uint32_t input, const nn_stats *stats)
{
    const int is_constant = stats->min == stats->max;
    nn_port *port = &job->ports[input], source_port;
    (void)nni_fit_try(job, nn_stats_port(stats, NN_SCALE_BOUNDED, port));
    job->deviations[input] = is_constant ? 0 : port->spread;
    if (!is_constant)
        (void)nni_fit_try(job, nn_stats_port(stats, job->config.scaling, port));
    if (job->source && nn_net_get_port(job->source, input, &source_port) == NN_OK)
        port->fill = source_port.fill;
}

void nni_fit_compute_output_ports(nni_fit_job *job, const nn_samples *rows)
{
    const nn_data targets = {rows->target, rows->index, rows->rows, job->outputs, 0};
    if (job->fault.status != NN_OK)
        return;
    nn_stats *stats = job->stats + job->inputs;
    if (rows->target && !nni_fit_try(job, nn_data_stats(&targets, stats)))
        return;
    for (uint32_t k = 0; k < job->outputs; k++) {
        nn_port *port = &job->ports[job->inputs + k];
        nn_stats range = stats[k];
        if (nni_fit_classifies(job)) {
            range.min = 0;
            range.max = 1;
        }
        *port = (nn_port){0, 1, -FLT_MAX, FLT_MAX, 0};
        if (rows->target)
            (void)nni_fit_try(job, nn_stats_port(&range, get_target_scaling(job), port));
    }
}

void nni_fit_compute_ports(nni_fit_job *job, const nn_samples *rows)
{
    const nn_data inputs = {rows->x, rows->index, rows->rows, job->inputs, 0};
    if (job->fault.status != NN_OK || !nni_fit_try(job, nn_data_stats(&inputs, job->stats)))
        return;
    for (uint32_t j = 0; j < job->inputs; j++)
        set_input_port(job, j, &job->stats[j]);
    nni_fit_compute_output_ports(job, rows);
}
