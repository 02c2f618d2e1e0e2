/* nn_fit_dynamic(): checks the request, finds memory for the search, and builds the net. */
#include "host.h"

#if __STDC_HOSTED__
#include <stdlib.h>

#include "../base/bytes.h"
#include "../base/scalar.h"
#include "../fit/plant.h"
#include "../net/observe.h"
#include "dynamic_records.h"

static nn_status check_dynamic_config(const nn_dynamic_config *config, uint32_t inputs,
                                      nn_error *error)
{
    const struct {
        const char *name;
        uint32_t value, most;
    } choices[] = {{"order", config->order, NN_DYNAMIC_MAX_ORDER},
                   {"input_lags", config->input_lags, NN_DYNAMIC_MAX_INPUT_LAGS},
                   {"members", config->members, NN_DYNAMIC_MAX_MEMBERS},
                   {"hidden", config->hidden, NN_DYNAMIC_MAX_HIDDEN},
                   {"flags", config->flags, NN_DYNAMIC_LINEAR},
                   {"reserved", config->reserved, 0}};
    for (size_t i = 0; i < NNI_COUNT(choices); i++)
        if (choices[i].value > choices[i].most)
            return nni_fail(error, NN_ERROR_OPTION_RANGE, 0, 0, "%s is %lu, and can be at most %lu",
                            choices[i].name, (unsigned long)choices[i].value,
                            (unsigned long)choices[i].most);
    if ((config->flags & NN_DYNAMIC_LINEAR) && (config->members || config->hidden))
        return nni_fail(error, NN_ERROR_OPTION, 0, 0, "%s does not apply to a linear model",
                        config->members ? "members" : "hidden");
    if (config->input_lags && inputs == 0)
        return nni_fail(error, NN_ERROR_OPTION, 0, 0, "input_lags does not apply without inputs");
    return NN_OK;
}

/* Whether the smallest model that the config allows can be had. */
static nn_status check_least_model(const nni_plant *plant, nn_error *error)
{
    const nni_plant_log *log = &plant->log;
    const nni_plant_shape shape = nni_plant_least_shape(&plant->config), *shapes = &shape;
    const size_t weights = nni_plant_weight_count(log, &shape);
    const size_t params = nni_plant_param_count(log, &shapes, 1);
    if (weights > NNI_PLANT_MOST_WEIGHTS)
        return nni_fail(error, NN_ERROR_LIMIT, 0, 0,
                        "a model with these orders has %lu weights to fit, and the limit is %u",
                        (unsigned long)weights, NNI_PLANT_MOST_WEIGHTS);
    if (nni_plant_rows_needed(log, &shape) > log->rows)
        return nni_fail(
            error, NN_ERROR_DATA, 0, 0,
            "the log is too short: it has %lu rows, and the %lu weights of the smallest "
            "model need %lu",
            (unsigned long)log->rows, (unsigned long)weights,
            (unsigned long)nni_plant_rows_needed(log, &shape));
    if (plant->config.max_params && params > plant->config.max_params)
        return nni_fail(error, NN_ERROR_OPTION_RANGE, 0, 0,
                        "max_params is %lu, and the smallest model has %lu parameters",
                        (unsigned long)plant->config.max_params, (unsigned long)params);
    return NN_OK;
}

/* A net, and its free-run error on the records. */
typedef struct plant_result {
    nn_net *net;
    float error, constant_error;
} plant_result;

/* `zeroes` stand in for the inputs of a time series. The error is FLT_MAX if the net overflows. */
static void measure_plant_net(const nni_plant *plant, const nn_record *records, const float *zeroes,
                              plant_result *result)
{
    nni_run_errors errors = {0};
    result->error = FLT_MAX;
    for (size_t r = 0; r < plant->log.records; r++) {
        const nn_record record = {zeroes ? zeroes : records[r].x, records[r].y, records[r].rows};
        const size_t warmup = nn_net_get_default_warmup(result->net, record.rows);
        if (nni_add_run_errors(result->net, &record, warmup, 0, &errors) != NN_OK)
            return;
    }
    errors.cells = nni_max(errors.cells, 1);
    result->error = nni_run_error(result->net, errors.squares, errors.cells);
    result->constant_error = nni_run_error(result->net, errors.constant, errors.cells);
}

static nn_status build_plant_net(const nni_plant *plant, const nni_plant_model *const *models,
                                 uint32_t count, const nn_record *records, plant_result *result)
{
    const nni_plant_log *log = &plant->log;
    const char *names[1 + NN_DYNAMIC_MAX_OUTPUTS] = {NULL};
    nni_plant_blueprint *blueprint = (nni_plant_blueprint *)malloc(sizeof *blueprint);
    if (!blueprint)
        return NN_ERROR_MEMORY;
    nni_plant_draw(blueprint, log, models, count);
    blueprint->spec.names = plant->config.names;
    if (log->ports_in == 0 && plant->config.names) {
        memcpy((void *)(names + 1), (const void *)plant->config.names,
               log->outputs * sizeof *names);
        blueprint->spec.names = names;
    }
    nn_status status = nn_net_create(&result->net, &blueprint->spec);
    const size_t floats =
        nni_max(nn_net_param_count(result->net), log->ports_in ? 1 : log->longest);
    float *scratch = status == NN_OK ? (float *)calloc(floats, sizeof(float)) : NULL;
    if (status == NN_OK)
        status = scratch ? nni_plant_fill(blueprint, result->net, scratch) : NN_ERROR_MEMORY;
    if (status == NN_OK) {
        memset(scratch, 0, floats * sizeof(float));
        measure_plant_net(plant, records, log->ports_in ? NULL : scratch, result);
        nn_net_reset(result->net);
    }
    free(scratch);
    free(blueprint);
    return status;
}

static void describe_plant_models(const nni_plant *plant, const nni_plant_model *const *models,
                                  uint32_t count, nn_dynamic_report *report)
{
    const nni_plant_log *log = &plant->log;
    report->dead_time = log->inputs ? UINT32_MAX : 0;
    for (uint32_t m = 0; m < count; m++) {
        const nni_plant_shape *shape = &models[m]->shape;
        report->order = (uint32_t)nni_max(report->order, shape->order);
        report->hidden = (uint32_t)nni_max(report->hidden, shape->hidden);
        report->members += shape->hidden > 0;
        for (uint32_t i = 0; i < log->inputs; i++) {
            report->input_lags = (uint32_t)nni_max(report->input_lags, shape->lags);
            report->dead_time = (uint32_t)nni_min(report->dead_time, shape->delay[i]);
        }
    }
    report->horizon = (uint32_t)plant->horizon;
    report->stopped = (uint32_t)plant->stopped;
    report->constant_inputs = log->ports_in - log->inputs;
}

/* The search scores simulations that start from its own state estimate. If the best linear model
 * does much worse as a net, whose warm-up may excite a slow mode, the best model of another order
 * replaces it where that is clearly better as a net. */
static nn_status build_best_linear_net(const nni_plant *plant, const nn_record *records,
                                       const nni_plant_model **model, plant_result *result)
{
    const float max_error_ratio = 1.25f, min_improvement_ratio = 0.8f;
    *model = plant->best_linear;
    nn_status status = build_plant_net(plant, model, 1, records, result);
    if (status != NN_OK || !plant->log.inputs || result->error <= max_error_ratio * (*model)->error)
        return status;
    float error_limit = min_improvement_ratio * result->error;
    for (size_t i = 0; i < NNI_COUNT(plant->linear) && status == NN_OK; i++) {
        const nni_plant_model *candidate = &plant->linear[i];
        if (!candidate->count || candidate == plant->best_linear ||
            candidate->error >= error_limit || candidate->score > 2 * plant->best_linear->score)
            continue;
        plant_result other = {0};
        status = build_plant_net(plant, &candidate, 1, records, &other);
        if (status == NN_OK && other.error < error_limit) {
            const plant_result replaced = *result;
            *result = other;
            other = replaced;
            *model = candidate;
            error_limit = result->error;
        }
        nn_net_destroy(other.net);
    }
    return status;
}

/* Builds the committee, or the linear model if that is what the search kept. */
static nn_status finish_plant(const nni_plant *plant, const nni_records *logs, nn_net **net,
                              nn_dynamic_report *report)
{
    const nn_record *records = logs->records;
    plant_result linear = {0}, committee = {0};
    const nni_plant_model *linear_model;
    nn_status status = build_best_linear_net(plant, records, &linear_model, &linear);
    if (status == NN_OK && plant->member_count)
        status = build_plant_net(plant, plant->members, plant->member_count, records, &committee);
    plant_result *kept = committee.net && committee.error < FLT_MAX ? &committee : &linear;
    if (status == NN_OK) {
        nn_dynamic_report ours = {.glitches = logs->missing_cells,
                                  .invalid_cells = logs->invalid_cells,
                                  .skipped_rows = logs->skipped_rows,
                                  .skipped_records = logs->skipped_records,
                                  .error = kept->error,
                                  .linear_error = linear.error,
                                  .constant_error = kept->constant_error};
        if (kept == &linear)
            describe_plant_models(plant, &linear_model, 1, &ours);
        else
            describe_plant_models(plant, plant->members, plant->member_count, &ours);
        nni_write_struct(report, &ours, sizeof ours);
        *net = kept->net;
        kept->net = NULL;
    }
    nn_net_destroy(linear.net);
    nn_net_destroy(committee.net);
    return status;
}

static nn_status identify_plant(nni_plant *plant, const nni_records *logs, nn_net **net,
                                nn_dynamic_report *report)
{
    nni_arena arena = {NULL, 0};
    size_t bytes;
    nni_plant_lay_out(plant, &arena);
    nn_status status = nni_arena_size(&arena, &bytes);
    /* Zeroed by calloc(), the room for models larger than any that is tried is never touched. */
    unsigned char *memory = status == NN_OK ? (unsigned char *)calloc(bytes, 1) : NULL;
    if (!memory)
        return NN_ERROR_MEMORY;
    arena = (nni_arena){memory + ((0 - (uintptr_t)memory) & (NNI_ALIGN - 1)), 0};
    nni_plant_lay_out(plant, &arena);
    nni_plant_search(plant, logs->records);
    status = finish_plant(plant, logs, net, report);
    free(memory);
    return status;
}

static nn_status fit_records(const nni_records *logs, const nn_dynamic_config *config, nn_net **net,
                             nn_dynamic_report *report, nn_error *error)
{
    nni_plant *plant = (nni_plant *)calloc(1, sizeof *plant);
    if (!plant)
        return nni_fail(error, NN_ERROR_MEMORY, 0, 0, "%s", nn_status_text(NN_ERROR_MEMORY));
    plant->config = *config;
    memcpy(plant->log.max_interpolated_gap, logs->max_interpolated_gap,
           sizeof logs->max_interpolated_gap);
    nni_plant_survey(&plant->log, logs->records, logs->count, logs->inputs, logs->outputs);
    nn_status status = check_least_model(plant, error);
    if (status == NN_OK && (status = identify_plant(plant, logs, net, report)) != NN_OK)
        nni_fail(error, status, 0, 0, "%s", nn_status_text(status));
    free(plant);
    return status;
}

nn_status nn_fit_dynamic(nn_net **net, const nn_record *records, size_t count, uint32_t inputs,
                         uint32_t outputs, const nn_dynamic_config *config,
                         nn_dynamic_report *report, nn_error *error)
{
    nn_dynamic_config ours;
    if (!net || !records || count == 0 || outputs == 0)
        return nni_fail(error, NN_ERROR_ARGUMENT, 0, 0, "a net, a record and an output are needed");
    if (nni_read_struct(&ours, sizeof ours, config) != NN_OK)
        return nni_fail(error, NN_ERROR_ARGUMENT, 0, 0, "the size of the config is not right");
    if (report && report->size < sizeof report->size)
        return nni_fail(error, NN_ERROR_ARGUMENT, 0, 0,
                        "nn_fit_dynamic: report->size is %lu; set it to sizeof(nn_dynamic_report)",
                        (unsigned long)report->size);
    if (inputs > NN_DYNAMIC_MAX_INPUTS || outputs > NN_DYNAMIC_MAX_OUTPUTS)
        return nni_fail(error, NN_ERROR_LIMIT, 0, 0,
                        "a dynamic model can have at most %u inputs and %u outputs",
                        NN_DYNAMIC_MAX_INPUTS, NN_DYNAMIC_MAX_OUTPUTS);
    nni_records logs = {.records = records,
                        .count = count,
                        .inputs = inputs,
                        .outputs = outputs,
                        .names = ours.names};
    nn_status status = check_dynamic_config(&ours, inputs, error);
    if (status == NN_OK)
        status = nni_clean_records(&logs, error);
    if (status == NN_OK)
        status = fit_records(&logs, &ours, net, report, error);
    free(logs.storage);
    return status;
}

#endif
