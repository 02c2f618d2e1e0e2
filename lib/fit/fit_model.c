/* The net of a recipe: its size, its first weights, and weights that it takes over from another. */
#include "../base/bytes.h"
#include "../base/scalar.h"
#include "job.h"

static uint32_t fit_units(const nni_fit_job *job, const nni_fit_recipe *recipe, uint32_t layer)
{
    return layer == 0              ? job->inputs
           : layer > recipe->depth ? job->outputs
                                   : recipe->hidden[layer - 1];
}

static int fit_is_given(const nni_fit_job *job, const nni_fit_recipe *recipe, uint32_t need)
{
    return recipe->route == NNI_ROUTE_GIVEN && (job->config.rule->needs & need);
}

/* Supervised Hebb never corrects a weight, so it starts from zero. */
static int fit_only_adds(const nni_fit_job *job, const nni_fit_recipe *recipe)
{
    return job->given.target && !recipe->depth && fit_is_given(job, recipe, NN_NEEDS_ACTIVITY) &&
           !fit_is_given(job, recipe, NN_NEEDS_ERROR);
}

uint64_t nni_fit_params(const nni_fit_job *job, const nni_fit_recipe *recipe)
{
    if (recipe->origin != NNI_ORIGIN_NEW)
        return nn_net_param_count(job->source);
    uint64_t params = 0;
    for (uint32_t layer = 0; layer <= recipe->depth; layer++)
        params += ((uint64_t)fit_units(job, recipe, layer) + 1) * fit_units(job, recipe, layer + 1);
    return params;
}

int nni_fit_within_budget(const nni_fit_job *job, const nni_fit_recipe *recipe)
{
    const uint32_t budget = job->config.max_params;
    return nni_fit_params(job, recipe) <= (budget ? budget : NN_MAX_PARAMS);
}

/* Takes units from the widest layer until the net is within budget, and returns whether it is. */
int nni_fit_narrow(const nni_fit_job *job, nni_fit_recipe *recipe)
{
    while (!nni_fit_within_budget(job, recipe)) {
        uint32_t *widest = recipe->hidden;
        for (uint32_t i = 1; i < recipe->depth; i++)
            widest = recipe->hidden[i] >= *widest ? &recipe->hidden[i] : widest;
        if (!recipe->depth || *widest == 1)
            return 0;
        --*widest;
    }
    return 1;
}

/* The linear model and the constant guess keep their usual outputs, whatever the net's are. */
static nn_activation fit_last_activation(const nni_fit_job *job, const nni_fit_recipe *recipe)
{
    if (!recipe->baseline)
        return job->output_activation;
    if (!nni_fit_classifies(job))
        return NN_LINEAR;
    return job->outputs > 1 ? NN_SOFTMAX : NN_SIGMOID;
}

static nni_fit_model fit_build(nni_fit_job *job, const nni_fit_recipe *recipe, uint64_t seed)
{
    nn_layer layers[NNI_FIT_MAX_DEPTH + 2];
    nn_link links[NNI_FIT_MAX_DEPTH + 1];
    const uint32_t last = recipe->depth + 1;
    for (uint32_t i = 0; i <= last; i++)
        layers[i] =
            (nn_layer){.units = fit_units(job, recipe, i), .activation = recipe->activation};
    for (uint32_t i = 0; i < last; i++)
        links[i] = (nn_link){i, i + 1, 0, recipe->sparse ? NN_LINK_SPARSE : 0};
    layers[last].activation = fit_last_activation(job, recipe);
    const nn_net_spec spec = {.size = sizeof spec,
                              .layer_count = last + 1,
                              .link_count = last,
                              .seed = seed,
                              .layers = layers,
                              .links = links};
    nni_fit_model model = {NULL, NULL};
    size_t bytes = 0;
    if (nni_fit_try(job, nn_net_size(&spec, &bytes)))
        model.memory = nni_fit_take(job, bytes, 1);
    if (model.memory)
        (void)nni_fit_try(job, nn_net_init(&model.net, model.memory, bytes, &spec));
    for (uint32_t i = 0; model.net && i < job->inputs + job->outputs; i++) {
        nn_port port = job->ports[i];
        if (i >= job->inputs && recipe->baseline && nni_fit_classifies(job)) {
            port.center = 0;
            port.spread = 1;
        }
        (void)nni_fit_try(job, nn_net_set_port(model.net, i, &port));
    }
    return model;
}

/* Units that share few inputs must each cover a narrow band of them (Nguyen and Widrow 1990), and
 * the members of a committee should differ. */
static float fit_sharpness(const nni_fit_job *job, const nni_fit_recipe *recipe)
{
    const float units = (float)recipe->hidden[0] / (float)nni_max(recipe->members, 1);
    const float bands = 0.7f * nni_exp(nni_log(units) / (float)job->inputs);
    return recipe->route != NNI_ROUTE_LM || job->exact
               ? 1
               : nni_clamp(bands, recipe->members ? 2 : 1, 6);
}

/* Hidden units start spread over the inputs, and the outputs start near zero. */
static void fit_draw(const nni_fit_job *job, const nni_fit_recipe *recipe, uint64_t seed,
                     float *params)
{
    nn_random random;
    nn_random_seed(&random, seed);
    for (uint32_t layer = 0; layer <= recipe->depth; layer++) {
        const uint32_t senders = fit_units(job, recipe, layer);
        const uint32_t receivers = fit_units(job, recipe, layer + 1);
        const int last = layer == recipe->depth;
        const float size = last ? 0.3f : layer ? 1 : fit_sharpness(job, recipe);
        const float deviation = size / nni_sqrt((float)senders);
        for (size_t i = 0; i < (size_t)senders * receivers; i++)
            *params++ = deviation * nn_random_normal(&random);
        for (uint32_t j = 0; j < receivers; j++)
            *params++ = last ? 0 : (size > 2 ? size - 1 : 0.5f * size) * nn_random_normal(&random);
    }
}

/* The units that both nets have keep their weights, and new ones start with no say. */
static void fit_take_over(const nni_fit_job *job, const nni_fit_recipe *recipe,
                          const nn_net *parent, const float *old, float *params)
{
    for (uint32_t layer = 0; layer <= recipe->depth; layer++) {
        const uint32_t senders = fit_units(job, recipe, layer);
        const uint32_t receivers = fit_units(job, recipe, layer + 1);
        nn_layer from = {0}, to = {0};
        (void)nn_net_get_layer(parent, layer, &from);
        (void)nn_net_get_layer(parent, layer + 1, &to);
        for (uint32_t i = 0; i <= senders; i++, params += receivers) {
            const size_t old_row = i == senders ? from.units : i;
            for (uint32_t j = 0; j < nni_min(to.units, receivers); j++)
                params[j] = i < from.units || i == senders ? old[old_row * to.units + j] : 0;
        }
        old += ((size_t)from.units + 1) * to.units;
    }
}

/* `parent` has as many layers and no more units in any, or is NULL. */
nni_fit_model nni_fit_inherit(nni_fit_job *job, const nni_fit_recipe *recipe, const nn_net *parent)
{
    if (recipe->origin != NNI_ORIGIN_NEW)
        return nni_fit_copy_source(job, recipe, parent);
    const uint64_t seed = job->config.seed + ((uint64_t)recipe->start << 32);
    const nni_fit_model model = fit_build(job, recipe, seed);
    const size_t count = nn_net_param_count(model.net), old = nn_net_param_count(parent);
    float *params = nni_fit_take(job, count + old, sizeof(float));
    if (!params)
        return model;
    if (fit_is_given(job, recipe, NN_NEEDS_ERROR))
        (void)nni_fit_try(job, nn_net_randomize(model.net, seed, 1));
    if (recipe->route == NNI_ROUTE_GIVEN && !fit_only_adds(job, recipe))
        (void)nni_fit_try(job, nn_net_get_params(model.net, params, count));
    else if (recipe->route == NNI_ROUTE_LM || recipe->route == NNI_ROUTE_ADAM)
        fit_draw(job, recipe, seed, params);
    if (recipe->has_peak_units && !parent)
        nni_fit_init_peak_units(job, recipe->hidden[0], params);
    if (parent && nni_fit_try(job, nn_net_get_params(parent, params + count, old)))
        fit_take_over(job, recipe, parent, params + count, params);

    /* A constant input is scaled to zero, so weights that start at zero stay there. */
    const size_t receivers = fit_units(job, recipe, 1);
    for (uint32_t i = 0; i < job->inputs; i++)
        if (job->deviations[i] == 0)
            memset(params + i * receivers, 0, receivers * sizeof(float));
    (void)nni_fit_try(job, nn_net_set_params(model.net, params, count));
    job->heap.give(params);
    return model;
}

nni_fit_model nni_fit_make(nni_fit_job *job, const nni_fit_recipe *recipe)
{
    return nni_fit_inherit(job, recipe, NULL);
}

void nni_fit_drop(nni_fit_job *job, nni_fit_model *model)
{
    job->heap.give(model->memory);
    model->memory = NULL;
    model->net = NULL;
}
