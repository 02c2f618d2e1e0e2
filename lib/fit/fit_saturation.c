/* Real inputs that are very far from the rest of their column, such as 65535 for "open circuit".
 *
 * Linear scaling would squeeze the other values into a point. So the net is trained with the far
 * value moved next to them, and then gets a first layer that saturates there:
 *     h = clamp((x - middle) / half_width, -1, 1) */
#include "../base/bytes.h"
#include "fit_screening.h"

#define SATURATION_REGRESSION_GAP 20.0 /* in widths of the other values' range */
#define SATURATION_CLASS_GAP 6.0
#define SATURATION_MAX_INPUTS 128u /* the layer has inputs^2 weights */
#define SATURATION_MARGIN                                                                          \
    16.0f /* in scaled units, beyond the range on a side with no far value                         \
           */

static int is_layer_allowed(const nni_fit_job *job)
{
    const nn_fit_config *config = &job->config;
    return !job->source && config->method == NN_FIT_AUTOMATIC && !config->hidden_count &&
           !config->rule && !config->max_params && config->scaling != NN_SCALE_NONE &&
           job->inputs <= SATURATION_MAX_INPUTS;
}

/* The one value that an input has beyond `limit` in the direction `sign`, or else NaN. */
static float find_single_far_value(const nni_screening *screening, uint32_t input, float limit,
                                   float sign)
{
    const nn_samples *rows = &screening->set->samples;
    float far_value = nni_fit_get_nan();
    for (size_t i = 0; i < rows->rows; i++) {
        const float value = nni_fit_get_cell(screening->job, rows, rows->index[i], input);
        if (!nni_is_finite(value) || sign * value <= sign * limit)
            continue;
        if (nni_is_finite(far_value) && value != far_value)
            return nni_fit_get_nan();
        far_value = value;
    }
    return far_value;
}

void nni_fit_plan_saturation(const nni_screening *screening)
{
    nni_fit_job *job = screening->job;
    const double gap = nni_fit_classifies(job) ? SATURATION_CLASS_GAP : SATURATION_REGRESSION_GAP;
    for (uint32_t i = 0; is_layer_allowed(job) && i < 2 * job->inputs; i++) {
        const nn_limits *limits = &screening->limits[i / 2];
        const float sign = i % 2 ? 1.0f : -1.0f, limit = i % 2 ? limits->high : limits->low;
        const float width = limits->high - limits->low;
        if (!limits->outliers || !nni_is_finite(width) || width <= 0)
            continue;
        const float far_value = find_single_far_value(screening, i / 2, limit, sign);
        if (!nni_is_finite(far_value) ||
            (double)sign * ((double)far_value - (double)limit) < gap * (double)width)
            continue;
        if (!job->saturations)
            job->saturations = nni_fit_take(job, job->inputs, 2 * sizeof *job->saturations);
        if (job->saturations)
            job->saturations[i] = (nni_saturation){1, far_value, limit + sign * width};
    }
}

void nni_fit_saturate_inputs(nni_fit_job *job, nni_fit_set *set)
{
    for (uint32_t i = 0; job->saturations && i < 2 * job->inputs; i++) {
        const nni_saturation *saturation = &job->saturations[i];
        for (size_t r = 0; saturation->is_active && r < set->samples.rows; r++)
            if (nni_bits(nni_fit_get_cell(job, &set->samples, set->index[r], i / 2)) ==
                nni_bits(saturation->far_value))
                nni_fit_set_cell(job, set, set->index[r], i / 2, saturation->limit);
    }
}

static nni_fit_model create_with_ramp_layer(nni_fit_job *job, const nn_net *net)
{
    nn_layer layers[NNI_FIT_MAX_DEPTH + 3] = {
        {.units = job->inputs}, {.units = job->inputs, .activation = NN_RAMP_SYMMETRIC}};
    const uint32_t layer_count = nn_net_layer_count(net) + 1;
    for (uint32_t i = 2; i < layer_count; i++)
        (void)nn_net_get_layer(net, i - 1, &layers[i]);
    const nn_net_spec spec = {.size = sizeof spec,
                              .layer_count = layer_count,
                              .seed = job->config.seed,
                              .layers = layers};
    nni_fit_model model = {NULL, NULL};
    size_t bytes = 0;
    if (nni_fit_try(job, nn_net_size(&spec, &bytes)))
        model.memory = nni_fit_take(job, bytes, 1);
    if (model.memory)
        (void)nni_fit_try(job, nn_net_init(&model.net, model.memory, bytes, &spec));
    return model;
}

/* Sets the ramp unit of one input, and inverts its affine map in the next layer. `params` holds the
 * parameters of both in canonical order. */
static void set_ramp_unit(const nni_fit_job *job, uint32_t input, nn_port *port, float *params,
                          size_t next_units)
{
    const size_t inputs = job->inputs;
    const nni_saturation *low = &job->saturations[2 * input], *high = low + 1;
    const float lower =
        (port->min - port->center) / port->spread - (low->is_active ? 0 : SATURATION_MARGIN);
    const float upper =
        (port->max - port->center) / port->spread + (high->is_active ? 0 : SATURATION_MARGIN);
    const float middle = (lower + upper) / 2, half_width = (upper - lower) / 2;
    params[input * inputs + input] = 1 / half_width;
    params[inputs * inputs + input] = -middle / half_width;
    float *next_weights = params + (inputs + 1) * inputs,
          *next_bias = next_weights + inputs * next_units;
    for (size_t j = 0; j < next_units; j++) {
        next_bias[j] += middle * next_weights[input * next_units + j];
        next_weights[input * next_units + j] *= half_width;
    }
    port->min = low->is_active ? low->far_value : port->min;
    port->max = high->is_active ? high->far_value : port->max;
}

void nni_fit_add_saturation_layer(nni_fit_job *job, nni_fit_model *model)
{
    if (!job->saturations || job->fault.status != NN_OK)
        return;
    nni_fit_model result = create_with_ramp_layer(job, model->net);
    const size_t ramp_count = ((size_t)job->inputs + 1) * job->inputs;
    const size_t count = nn_net_param_count(model->net);
    float *params = nni_fit_take(job, ramp_count + count, sizeof *params);
    nn_layer next = {0};
    if (params && nni_fit_try(job, nn_net_get_params(model->net, params + ramp_count, count))) {
        (void)nn_net_get_layer(model->net, 1, &next);
        for (uint32_t i = 0; i < job->inputs + job->outputs; i++) {
            nn_port port = {0};
            (void)nn_net_get_port(model->net, i, &port);
            if (i < job->inputs)
                set_ramp_unit(job, i, &port, params, next.units);
            (void)nni_fit_try(job, nn_net_set_port(result.net, i, &port));
        }
        (void)nni_fit_try(job, nn_net_set_params(result.net, params, ramp_count + count));
        (void)nni_fit_try(job, nn_net_freeze(result.net, 1, 1));
    }
    job->heap.give(params);
    nni_fit_drop(job, model);
    *model = result;
}
