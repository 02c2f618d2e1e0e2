/* The predictor's life cycle, its iteration over the batches of a table, and its results. */
#include "predictor.h"

#if __STDC_HOSTED__
#include <stdlib.h>

#include "dataset.h"

int32_t nn_net_is_classifier(const nn_net *net)
{
    nn_layer layer = {0};
    (void)nn_net_get_layer(net, nn_net_layer_count(net) - 1, &layer);
    return nn_net_port_category(net, nn_net_inputs(net)) || layer.activation == NN_SOFTMAX ||
           layer.activation == NN_LOG_SOFTMAX || layer.activation == NN_WINNER;
}

static nn_status check_predictor_config(const nn_predictor_config *config, const nn_net *net,
                                        nn_error *error)
{
    if (config->flags >= 2 * NN_PREDICT_KEEP_STATE ||
        (config->quant &&
         (nn_net_delay(net) || nn_quant_inputs(config->quant) != nn_net_inputs(net) ||
          nn_quant_outputs(config->quant) != nn_net_outputs(net))))
        return nni_fail(error, NN_ERROR_ARGUMENT, 0, 0,
                        "nn_predictor_create: flags is invalid, or quant does not match net");
    if (config->flags & NN_PREDICT_FIXED_WARMUP &&
        (!nn_net_delay(net) || config->flags & NN_PREDICT_KEEP_STATE))
        return nni_fail(error, NN_ERROR_OPTION, 0, 0, "--warmup does not apply %s",
                        nn_net_delay(net) ? "when the state is kept"
                                          : "to a model that is not dynamic");
    return NN_OK;
}

nn_status nn_predictor_create(nn_predictor **predictor, nn_table *table, nn_net *net,
                              const nn_predictor_config *config, nn_error *error)
{
    nn_predictor_config settings;
    if (!predictor || !table || !net ||
        nni_read_struct(&settings, sizeof settings, config) != NN_OK)
        return nni_fail(error, NN_ERROR_ARGUMENT, 0, 0,
                        "nn_predictor_create: a pointer is NULL, or config->size is invalid");
    const nn_status status = check_predictor_config(&settings, net, error);
    if (status != NN_OK)
        return status;
    nn_predictor *created = calloc(1, sizeof *created);
    if (!created)
        return nni_table_explain(table, error, NN_ERROR_MEMORY);
    *created = (nn_predictor){
        .table = table,
        .net = net,
        .config = settings,
        .ranges.inputs = calloc(nn_net_inputs(net), sizeof *created->ranges.inputs),
        .record.last_outputs = calloc(2 * (size_t)nn_net_outputs(net), sizeof(float))};
    if (!created->ranges.inputs || !created->record.last_outputs) {
        nn_predictor_destroy(created);
        return nni_table_explain(table, error, NN_ERROR_MEMORY);
    }
    *predictor = created;
    return NN_OK;
}

static void free_predicted_rows(nni_predicted_rows *rows)
{
    free(rows->predicted);
    free(rows->one_step);
    free(rows->measured);
    free(rows->lines);
    free(rows->is_scored);
}

void nn_predictor_destroy(nn_predictor *predictor)
{
    if (!predictor)
        return;
    nn_net_destroy(predictor->one_step_net);
    free_predicted_rows(&predictor->rows);
    nni_free_log_buffer(&predictor->log);
    free(predictor->ranges.inputs);
    free(predictor->record.last_outputs);
    free(predictor->values);
    free(predictor);
}

nn_status nni_reserve_predicted_rows(nn_predictor *predictor, size_t count, nn_error *error)
{
    nni_predicted_rows *rows = &predictor->rows;
    rows->count = 0;
    if (count <= rows->capacity)
        return NN_OK;
    const size_t output_count = nn_net_outputs(predictor->net);
    if (count > nni_min(NN_MAX_CELLS, SIZE_MAX / 32) / output_count)
        return nni_table_explain(predictor->table, error, NN_ERROR_LIMIT);
    const size_t bytes = count * output_count * sizeof(float);
    const int has_measured = (predictor->config.flags & NN_PREDICT_MEASURED) != 0;
    free_predicted_rows(rows);
    *rows = (nni_predicted_rows){.predicted = malloc(bytes),
                                 .one_step = malloc(predictor->one_step_net ? bytes : 1),
                                 .measured = malloc(has_measured ? bytes : 1),
                                 .lines = malloc(count * sizeof *rows->lines),
                                 .is_scored = malloc(count)};
    if (!rows->predicted || !rows->one_step || !rows->measured || !rows->lines || !rows->is_scored)
        return nni_table_explain(predictor->table, error, NN_ERROR_MEMORY);
    rows->capacity = count;
    return NN_OK;
}

nn_status nni_advance_table(nn_predictor *predictor, int *has_rows, nn_error *error)
{
    nn_table *table = predictor->table;
    *has_rows = !predictor->is_started;
    predictor->is_started = 1;
    if (*has_rows || !table->streams)
        return NN_OK;
    nn_status status = nn_table_next(table, error);
    *has_rows = table->rows > 0;
    for (uint32_t i = 0; i < table->width && !*has_rows && status == NN_OK; i++)
        status = nni_check_empty_inputs(table, 0, i, error);
    return status;
}

nn_status nni_run_predictor(nn_predictor *predictor, nn_error *error)
{
    nn_net *net = predictor->net;
    nn_quant *quant = predictor->config.quant;
    predictor->rows.count = 0;
    if (predictor->is_finished)
        return NN_OK;
    const int32_t was_relative = nn_net_is_relative(net);
    const int32_t was_quant_relative = nn_quant_is_relative(quant);
    (void)nn_net_set_relative(net, 1);
    (void)nn_net_set_relative(predictor->one_step_net, 1);
    (void)nn_quant_set_relative(quant, 1);
    const nn_status status = nn_net_delay(net) ? nni_predict_dynamic_rows(predictor, error)
                                               : nni_predict_static_rows(predictor, error);
    nni_report_input_ranges(&predictor->ranges, net, predictor->table);
    (void)nn_net_set_relative(net, was_relative);
    (void)nn_quant_set_relative(quant, was_quant_relative);
    if (status != NN_OK) {
        predictor->is_finished = 1;
        predictor->rows.count = 0;
    }
    return status;
}

static void add_output_offsets(const nn_net *net, const float *relative, size_t row_count,
                               double *values)
{
    const size_t output_count = nn_net_outputs(net);
    for (size_t i = 0; i < row_count * output_count; i++)
        values[i] = (double)relative[i];
    for (uint32_t output = 0; output < output_count; output++) {
        const double offset = nn_net_get_port_offset(net, nn_net_inputs(net) + output);
        for (size_t row = 0; offset != 0 && row < row_count; row++)
            values[row * output_count + output] += offset;
    }
}

nn_status nn_predictor_next(nn_predictor *predictor, const nn_prediction **prediction,
                            nn_error *error)
{
    if (!predictor || !prediction)
        return nni_fail(error, NN_ERROR_ARGUMENT, 0, 0,
                        "nn_predictor_next: predictor or prediction is NULL");
    const nn_status status = nni_run_predictor(predictor, error);
    if (status != NN_OK)
        return status;
    const nni_predicted_rows *rows = &predictor->rows;
    const size_t count = rows->count * nn_net_outputs(predictor->net);
    const int has_measured = (predictor->config.flags & NN_PREDICT_MEASURED) != 0;
    double *values = nni_grow(predictor->values, &predictor->value_capacity,
                              has_measured ? 2 * count : count, sizeof *values);
    if (!values) {
        predictor->is_finished = 1;
        return nni_table_explain(predictor->table, error, NN_ERROR_MEMORY);
    }
    predictor->values = values;
    add_output_offsets(predictor->net, rows->predicted, rows->count, values);
    if (has_measured)
        add_output_offsets(predictor->net, rows->measured, rows->count, values + count);
    predictor->prediction =
        (nn_prediction){rows->count, values, has_measured ? values + count : NULL, rows->lines};
    *prediction = &predictor->prediction;
    return NN_OK;
}

#endif
