/* The public entry points of static fits: argument checks, the heap and error messages. */
#include "host.h"

#if __STDC_HOSTED__
#include <stdio.h>
#include <stdlib.h>

#include "../../include/nncore/predict.h"
#include "../base/bytes.h"
#include "../fit/job.h"

static nn_status set_fit_error(const nni_fit_job *job, nn_error *error)
{
    const nni_fit_fault *fault = &job->fault;
    const char *cause = fault->cause ? fault->cause : nn_status_text(fault->status);
    if (fault->params)
        return nni_fail(
            error, fault->status, 0, 0, "the net needs %.0f parameters, and %s is %lu",
            (double)fault->params, job->config.max_params ? "max_params" : "the limit",
            (unsigned long)(job->config.max_params ? job->config.max_params : NN_MAX_PARAMS));
    char row[48] = "", column[32] = "";
    if (fault->row)
        (void)snprintf(row, sizeof row, "%s %lu%s", fault->rows, (unsigned long)fault->row,
                       fault->port ? ", " : ": ");
    const int is_target = fault->port > job->inputs;
    if (fault->port)
        (void)snprintf(column, sizeof column, "%s %lu: ", is_target ? "target" : "input",
                       (unsigned long)(fault->port - (is_target ? job->inputs : 0)));
    return nni_fail(error, fault->status, fault->row, fault->port, "%s%s%.80s%s%s", row, column,
                    fault->name ? fault->name : "", fault->name ? ": " : "", cause);
}

static nn_status read_fit_arguments(nni_fit_job *job, const nn_fit_config *config,
                                    const nn_fit_report *report, nn_error *error)
{
    nn_fit_report buffers;
    if (nni_read_struct(&job->config, sizeof job->config, config) != NN_OK ||
        nni_read_struct(&buffers, sizeof buffers, report) != NN_OK)
        return nni_fail(error, NN_ERROR_ARGUMENT, 0, 0,
                        "the size of the config or report is wrong");
    job->heap = (nni_fit_heap){calloc, free};
    job->given.weight = job->config.weight;
    job->report.ports = buffers.ports;
    job->report.rows = buffers.rows;
    return NN_OK;
}

static nn_status run_fit_job(nni_fit_job *job, nn_net **net, nn_fit_report *report, nn_error *error)
{
    nn_net *result = NULL;
    const int keeps_names = job->source != NULL;
    if (job->fault.status == NN_OK && nni_fit_run(job) == NN_OK)
        (void)nni_fit_try(job, nn_net_create_copy(&result, job->best.model.net,
                                                  keeps_names ? NULL : job->config.names,
                                                  keeps_names ? NULL : job->config.categories));
    nni_fit_end(job);
    if (job->fault.status != NN_OK)
        return set_fit_error(job, error);
    *net = result;
    nni_write_struct(report, &job->report, sizeof job->report);
    return NN_OK;
}

/* Gives the job its own arrays of names and categories, taken from the source net or else from the
 * inputs' entries in the config. Returns their memory. */
static const char **create_port_texts(nni_fit_job *job)
{
    const size_t port_count = (size_t)job->inputs + job->outputs;
    const char **names = nni_fit_take(job, port_count, 2 * sizeof *names);
    if (!names)
        return NULL;
    const char **categories = names + port_count;
    for (uint32_t i = 0; job->source && i < port_count; i++) {
        names[i] = nn_net_port_name(job->source, i);
        categories[i] = nn_net_port_category(job->source, i);
    }
    for (uint32_t i = 0; !job->source && i < job->inputs; i++) {
        names[i] = job->config.names ? job->config.names[i] : NULL;
        categories[i] = job->config.categories ? job->config.categories[i] : NULL;
    }
    job->config.names = names;
    job->config.categories = categories;
    return names;
}

nn_status nn_fit(nn_net **net, const float *x, uint32_t inputs, const float *y, uint32_t outputs,
                 size_t rows, const nn_fit_config *config, nn_fit_report *report, nn_error *error)
{
    nni_fit_job job = {.given = {x, y, NULL, NULL, rows}, .inputs = inputs, .outputs = outputs};
    if (!net)
        return nni_fail(error, NN_ERROR_ARGUMENT, 0, 0, "nn_fit: net is NULL");
    nn_status status = read_fit_arguments(&job, config, report, error);
    if (status != NN_OK)
        return status;
    const char **port_texts = NULL;
    if (!outputs && !y && inputs < NN_MAX_UNITS) {
        /* A single competitive unit would win every row. */
        job.outputs = job.config.rule == nn_rule_competitive() ? 2 : 1;
        port_texts = create_port_texts(&job);
    }
    status = run_fit_job(&job, net, report, error);
    free(port_texts);
    if (status == NN_OK && !y && job.report.ports)
        memset(job.report.ports + inputs, 0, outputs * sizeof(nn_fit_port));
    return status;
}

/* The first field of `config` that is set although the source net determines it, or NULL. */
static const char *find_structural_field(const nn_fit_config *config)
{
    return config->names               ? "names"
           : config->categories        ? "categories"
           : config->scaling           ? "scaling"
           : config->method            ? "method"
           : config->max_params        ? "max_params"
           : config->hidden_count      ? "hidden"
           : config->activation        ? "activation"
           : config->output_activation ? "output_activation"
                                       : NULL;
}

nn_status nn_fit_from(nn_net **net, const nn_net *source, const float *x, const float *y,
                      size_t rows, const nn_fit_config *config, nn_fit_report *report,
                      nn_error *error)
{
    if (!net || !source)
        return nni_fail(error, NN_ERROR_ARGUMENT, 0, 0, "nn_fit_from: %s is NULL",
                        net ? "source" : "net");
    if (nn_net_delay(source))
        return nni_fail(error, NN_ERROR_UNSUPPORTED, 0, 0,
                        "the source net is dynamic: identify it again from all its logs");
    nni_fit_job job = {.given = {x, y, NULL, NULL, rows},
                       .inputs = nn_net_inputs(source),
                       .outputs = nn_net_outputs(source),
                       .source = source};
    nn_status status = read_fit_arguments(&job, config, report, error);
    if (status != NN_OK)
        return status;
    if (find_structural_field(&job.config))
        return nni_fail(error, NN_ERROR_OPTION, 0, 0,
                        "%s does not apply, because the source net determines it",
                        find_structural_field(&job.config));
    if (!job.config.rule && (job.config.setting_count || job.config.batch))
        job.config.rule = nn_rule_adam();
    /* Labelled outputs are left to the inference of nn_fit(), which also allows several names. */
    if (job.config.task == NN_FIT_INFER && y && !nn_net_port_category(source, job.inputs) &&
        nn_net_is_classifier(source))
        job.config.task = NN_FIT_CLASSIFY;
    const char **port_texts = create_port_texts(&job);
    status = run_fit_job(&job, net, report, error);
    free(port_texts);
    if (status == NN_OK && !y && job.report.ports)
        memset(job.report.ports + job.inputs, 0, job.outputs * sizeof(nn_fit_port));
    return status;
}

nn_status nn_fit_format_validation(char *text, const nn_fit_report *report)
{
    nn_fit_report fit;
    if (!text || !report || nni_read_struct(&fit, sizeof fit, report) != NN_OK ||
        !nn_fit_basis_name(fit.basis) || fit.split > NN_FIT_SPLIT_LAST_ROWS)
        return NN_ERROR_ARGUMENT;
    if (fit.split == NN_FIT_SPLIT_NONE || fit.split == NN_FIT_SPLIT_LAST_ROWS) {
        (void)snprintf(text, NN_FIT_VALIDATION_TEXT, "%s",
                       fit.basis == NN_FIT_ON_TRAINING     ? "the training set, without validation"
                       : fit.basis == NN_FIT_ON_VALIDATION ? "the validation set"
                       : fit.split == NN_FIT_SPLIT_NONE    ? "cross-validation"
                                                        : "a holdout set at the end of the data");
        return NN_OK;
    }
    char subset[24] = "";
    if (fit.evaluated_folds < fit.fold_count)
        (void)snprintf(subset, sizeof subset, "%lu fold%s of ", (unsigned long)fit.evaluated_folds,
                       fit.evaluated_folds == 1 ? "" : "s");
    (void)snprintf(text, NN_FIT_VALIDATION_TEXT, "%s%s%lu-fold cross-validation", subset,
                   fit.split == NN_FIT_SPLIT_STRATIFIED ? "stratified "
                   : fit.split == NN_FIT_SPLIT_BLOCKED  ? "blocked "
                                                        : "",
                   (unsigned long)fit.fold_count);
    return NN_OK;
}

#endif
