/* Errors, and the checks on a fit's config. A choice that would have no effect is refused. */
#include "../base/bytes.h"
#include "job.h"

int nni_fit_try(nni_fit_job *job, nn_status status)
{
    if (job->fault.status == NN_OK)
        job->fault.status = status;
    return job->fault.status == NN_OK;
}

int nni_fit_require(nni_fit_job *job, int condition, nn_status status, const char *cause)
{
    if (!condition && job->fault.status == NN_OK) {
        job->fault.status = status;
        job->fault.cause = cause;
    }
    return condition && job->fault.status == NN_OK;
}

void *nni_fit_take(nni_fit_job *job, size_t count, size_t item_bytes)
{
    if (job->fault.status != NN_OK)
        return NULL;
    void *memory = count <= SIZE_MAX / item_bytes ? job->heap.take(count, item_bytes) : NULL;
    (void)nni_fit_try(job, memory ? NN_OK : NN_ERROR_MEMORY);
    return memory;
}

static int fit_needs(const nni_fit_job *job, uint32_t need)
{
    return job->config.rule && (job->config.rule->needs & need);
}

static void fit_check_arguments(nni_fit_job *job)
{
    const nn_fit_config *config = &job->config;
    const nn_samples *validation = config->validation;
    const uint32_t flags = NN_FIT_KEEP_OUTLIERS | NN_FIT_IN_TIME_ORDER | NN_FIT_FILL_IN_PLACE;
    const nn_status wrong = NN_ERROR_ARGUMENT;
    nni_fit_require(job, job->given.x && job->given.rows, wrong, "there are no rows");
    nni_fit_require(job, job->inputs && job->outputs, wrong, "a net needs inputs and outputs");
    nni_fit_require(job, (uint64_t)job->inputs + job->outputs <= NN_MAX_UNITS, NN_ERROR_LIMIT,
                    "there are too many columns");
    nni_fit_require(
        job, job->given.rows <= NN_MAX_ROWS && (!validation || validation->rows <= NN_MAX_ROWS),
        NN_ERROR_LIMIT, "there are too many rows");
    nni_fit_require(job, config->task <= NN_FIT_UNSUPERVISED, wrong, "unknown task");
    nni_fit_require(job, config->method <= NN_FIT_PRUNE, wrong, "unknown method");
    nni_fit_require(job, !(config->flags & ~flags) && !config->reserved, wrong, "unknown flags");
    nni_fit_require(job, nn_scaling_name(config->scaling) != NULL, wrong, "unknown scaling");
    nni_fit_require(job, nn_loss_name(config->loss) != NULL, wrong, "unknown loss");
    nni_fit_require(
        job,
        (!config->activation || nn_activation_name(*config->activation)) &&
            (!config->output_activation || nn_activation_name(*config->output_activation)),
        wrong, "unknown activation");
    nni_fit_require(job, config->hidden || !config->hidden_count, wrong, "hidden is NULL");
    nni_fit_require(job, config->settings || !config->setting_count, wrong, "settings is NULL");
    nni_fit_require(job, config->hidden_count <= NNI_FIT_MAX_DEPTH, NN_ERROR_LIMIT,
                    "there are more than 8 hidden layers");
    nni_fit_require(job, !validation || (validation->x && validation->rows), wrong,
                    "the validation set has no rows");
}

static nn_activation fit_get_source_activation(const nni_fit_job *job)
{
    nn_layer layer = {0};
    (void)nn_net_get_layer(job->source, nn_net_layer_count(job->source) - 1, &layer);
    return layer.activation;
}

static int fit_outputs_are_classes(const nni_fit_job *job)
{
    const char *const *names = job->config.names, *const *categories = job->config.categories;
    for (uint32_t port = job->inputs; port < job->inputs + job->outputs; port++) {
        if (!categories || !categories[port])
            return 0;
        if (names && names[port] && names[job->inputs] &&
            !nni_text_equal(names[port], names[job->inputs]))
            return 0;
    }
    return 1;
}

static void fit_settle_task(nni_fit_job *job)
{
    const nn_fit_config *config = &job->config;
    uint32_t task = config->task;
    if (task == NN_FIT_INFER)
        task = !job->given.target             ? NN_FIT_UNSUPERVISED
               : fit_outputs_are_classes(job) ? NN_FIT_CLASSIFY
                                              : NN_FIT_REGRESS;
    job->report.task = task;
    if (task == NN_FIT_UNSUPERVISED) {
        nni_fit_require(job, fit_needs(job, NN_NEEDS_NO_TARGET), NN_ERROR_ARGUMENT,
                        "there are no targets, and the rule needs them");
        nni_fit_require(job, !job->given.target, NN_ERROR_OPTION,
                        "targets do not apply to unsupervised learning");
        nni_fit_require(job, !config->validation, NN_ERROR_OPTION,
                        "a validation set does not apply to unsupervised learning");
    } else {
        nni_fit_require(job, job->given.target != NULL, NN_ERROR_ARGUMENT, "there are no targets");
        nni_fit_require(job, !config->validation || config->validation->target, NN_ERROR_ARGUMENT,
                        "the validation set has no targets");
    }
}

static void fit_check_structure(nni_fit_job *job)
{
    const nn_fit_config *config = &job->config;
    const int on_activities = fit_needs(job, NN_NEEDS_ACTIVITY);
    const int linear = config->hidden_count ? config->hidden[0] == 0 : on_activities;
    for (uint32_t i = 0; i < config->hidden_count; i++) {
        nni_fit_require(job, config->hidden[i] || config->hidden_count == 1, NN_ERROR_OPTION_RANGE,
                        "a hidden layer has no units");
        nni_fit_require(job, config->hidden[i] <= NN_MAX_UNITS, NN_ERROR_LIMIT,
                        "a hidden layer has too many units");
    }
    nni_fit_require(job, linear || !on_activities, NN_ERROR_OPTION,
                    "hidden layers do not apply to a rule that trains a single layer");
    nni_fit_require(job, !linear || config->method == NN_FIT_AUTOMATIC, NN_ERROR_OPTION,
                    "a method of choosing the structure does not apply without a hidden layer");
    nni_fit_require(job, !linear || !config->activation, NN_ERROR_OPTION,
                    "the hidden activation does not apply without a hidden layer");
    nni_fit_require(job, config->method != NN_FIT_GROW || config->hidden_count <= 1,
                    NN_ERROR_OPTION, "growing starts from one hidden layer");
}

static void fit_check_rule(nni_fit_job *job)
{
    const nn_fit_config *config = &job->config;
    nni_fit_require(job, config->rule || !config->batch, NN_ERROR_OPTION,
                    "batch applies only to a rule that is given");
    for (uint32_t i = 0; i < config->setting_count; i++)
        if (!nni_fit_require(job, config->settings[i].name != NULL, NN_ERROR_ARGUMENT,
                             "a setting has no name") ||
            !nni_fit_require(job, config->rule != NULL, NN_ERROR_OPTION,
                             "this option applies only to a rule that is given")) {
            job->fault.name = config->settings[i].name;
            return;
        }
}

static nn_activation fit_output_activation(const nni_fit_job *job)
{
    const nn_rule *rule = job->config.rule;
    if (job->source)
        return fit_get_source_activation(job);
    if (job->config.output_activation)
        return *job->config.output_activation;
    if (fit_needs(job, NN_NEEDS_ERROR))
        return NN_STEP;
    if (rule && rule == nn_rule_find("competitive"))
        return NN_WINNER;
    if (fit_needs(job, NN_NEEDS_ACTIVITY) || !nni_fit_classifies(job))
        return job->config.loss == NN_LOSS_ENTROPY ? NN_SIGMOID : NN_LINEAR;
    return job->outputs > 1 ? NN_SOFTMAX : NN_SIGMOID;
}

void nni_fit_check(nni_fit_job *job)
{
    fit_check_arguments(job);
    if (job->fault.status != NN_OK)
        return;
    fit_settle_task(job);
    fit_check_structure(job);
    if (job->fault.status != NN_OK)
        return;
    fit_check_rule(job);
    job->output_activation = fit_output_activation(job);
    job->loss = job->config.loss;
    if (job->loss == NN_LOSS_DEFAULT && nni_fit_classifies(job) &&
        !fit_needs(job, NN_NEEDS_ACTIVITY) &&
        (job->output_activation == NN_SIGMOID || job->output_activation == NN_TANH))
        job->loss = NN_LOSS_ENTROPY;
}
