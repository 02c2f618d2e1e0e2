/* nn_table_test(): collects the scored rows of a predictor, and computes their errors. Values are
 * relative to the net's offsets, so their differences keep full precision. */
#include "predictor.h"

#if __STDC_HOSTED__
#include <inttypes.h>
#include <stdlib.h>

enum { MEASURED_SERIES, PREDICTED_SERIES, ONE_STEP_SERIES, SERIES_COUNT };

typedef struct scored_rows {
    size_t count, without_target_count;
    float *series[SERIES_COUNT];
    size_t capacities[SERIES_COUNT];
} scored_rows;

static int has_any_target(const float *targets, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (nni_is_finite(targets[i]))
            return 1;
    return 0;
}

static nn_status append_scored_rows(const nn_predictor *predictor, scored_rows *scored)
{
    const nni_predicted_rows *rows = &predictor->rows;
    const uint32_t outputs = nn_net_outputs(predictor->net);
    const float *const sources[SERIES_COUNT] = {rows->measured, rows->predicted, rows->one_step};
    const int series_count = predictor->one_step_net ? SERIES_COUNT : ONE_STEP_SERIES;
    for (int k = 0; k < series_count; k++) {
        float *grown = nni_grow(scored->series[k], &scored->capacities[k],
                                (scored->count + rows->count) * outputs, sizeof *grown);
        if (!grown)
            return NN_ERROR_MEMORY;
        scored->series[k] = grown;
    }
    for (size_t row = 0; row < rows->count; row++) {
        if (!rows->is_scored[row])
            continue;
        if (!has_any_target(rows->measured + row * outputs, outputs)) {
            scored->without_target_count++;
            continue;
        }
        for (int k = 0; k < series_count; k++)
            memcpy(scored->series[k] + scored->count * outputs, sources[k] + row * outputs,
                   outputs * sizeof(float));
        scored->count++;
    }
    return NN_OK;
}

static nn_status collect_scored_rows(nn_predictor *predictor, scored_rows *scored, nn_error *error)
{
    nn_table *table = predictor->table;
    nn_status status = NN_OK;
    if (nn_net_delay(predictor->net))
        status = nni_table_explain(table, error,
                                   nn_net_create_shared(&predictor->one_step_net, predictor->net));
    while (status == NN_OK && !predictor->is_finished) {
        status = nni_run_predictor(predictor, error);
        if (status == NN_OK)
            status = nni_table_explain(table, error, append_scored_rows(predictor, scored));
    }
    if (status != NN_OK)
        return status;
    if (!scored->count && predictor->max_warmup && !scored->without_target_count)
        return nni_table_fail(table, error, NN_ERROR_DATA, 0, NNI_NO_COLUMN,
                              "a warm-up of %" PRIu64 " rows leaves none to test on",
                              (uint64_t)predictor->max_warmup);
    if (!scored->count)
        return nni_table_fail(table, error, NN_ERROR_DATA, 0, NNI_NO_COLUMN, "no row has a target");
    if (scored->without_target_count)
        nni_remark(table, NNI_ON_NO_TARGET, "%" PRIu64 " row%s without a target left out",
                   (uint64_t)scored->without_target_count,
                   nni_plural(scored->without_target_count));
    return NN_OK;
}

/* Overwrites the one-step predictions by the constant ones, after scoring them. */
static nn_status score_dynamic_baselines(const nn_net *relative_net, const nn_data *measured,
                                         float *one_step, nn_dynamic_errors *errors)
{
    nn_score score;
    nn_status status = nn_score_values(measured, one_step, &score, NULL);
    if (status != NN_OK)
        return status;
    errors->one_step = score.rmse;
    for (uint32_t output = 0; output < measured->columns; output++) {
        nn_port port = {0};
        (void)nn_net_get_port(relative_net, nn_net_inputs(relative_net) + output, &port);
        for (size_t row = 0; row < measured->rows; row++)
            one_step[row * measured->columns + output] = port.center;
    }
    status = nn_score_values(measured, one_step, &score, NULL);
    errors->constant = score.rmse;
    return status;
}

static nn_status score_rows(const nn_predictor *predictor, const scored_rows *scored,
                            nn_test_report *report)
{
    const nn_data measured = {scored->series[MEASURED_SERIES], NULL, scored->count,
                              nn_net_outputs(predictor->net), 0};
    const float *predicted = scored->series[PREDICTED_SERIES];
    report->is_classifier = (uint32_t)nn_net_is_classifier(predictor->net);
    report->rows = scored->count;
    report->warmup = predictor->max_warmup;
    report->record_count = predictor->record_count;
    if (report->is_classifier)
        return nn_score_classes(&measured, predicted, &report->error_percent, report->confusion);
    nn_status status = nn_score_values(&measured, predicted, &report->score, report->output_scores);
    if (status != NN_OK || !predictor->one_step_net)
        return status;
    nn_dynamic_errors errors = {.free_run = report->score.rmse, .rows = scored->count};
    status = score_dynamic_baselines(predictor->one_step_net, &measured,
                                     scored->series[ONE_STEP_SERIES], &errors);
    nni_write_struct(report->dynamic, &errors, sizeof errors);
    return status;
}

nn_status nn_table_test(nn_table *table, nn_net *net, const nn_predictor_config *config,
                        nn_test_report *report, nn_error *error)
{
    nn_test_report result;
    if (!report || nni_read_struct(&result, sizeof result, report) != NN_OK ||
        (result.dynamic && result.dynamic->size < sizeof result.dynamic->size))
        return nni_fail(error, NN_ERROR_ARGUMENT, 0, 0,
                        "nn_table_test: report is NULL, or a size is invalid");
    nn_predictor *predictor = NULL;
    nn_status status = nn_predictor_create(&predictor, table, net, config, error);
    if (status != NN_OK)
        return status;
    predictor->config.flags |= NN_PREDICT_MEASURED;
    scored_rows scored = {0};
    status = collect_scored_rows(predictor, &scored, error);
    if (status == NN_OK)
        status = nni_table_explain(table, error, score_rows(predictor, &scored, &result));
    if (status == NN_OK)
        nni_write_struct(report, &result, sizeof result);
    for (int k = 0; k < SERIES_COUNT; k++)
        free(scored.series[k]);
    nn_predictor_destroy(predictor);
    return status;
}

#endif
