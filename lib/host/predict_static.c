/* Runs a feed-forward model, float or integer, on one batch of a table. */
#include "predictor.h"

#if __STDC_HOSTED__
#include <stdlib.h>

/* The order of a row's sums depends on the number of rows in the call. The last rows are padded to
 * a whole tile, so that equal rows get equal digits anywhere in a table. */
static nn_status forward_in_whole_tiles(nn_net *net, const float *x, float *y, size_t row_count,
                                        const nn_parallel *parallel)
{
    enum { TILE_ROWS = 64 };
    const size_t inputs = nn_net_inputs(net), outputs = nn_net_outputs(net);
    const size_t remainder = row_count % TILE_ROWS, whole_count = row_count - remainder;
    nn_status status =
        whole_count ? nn_net_forward_parallel(net, x, y, whole_count, parallel) : NN_OK;
    if (status != NN_OK || !remainder)
        return status;
    float *tile_x = malloc(TILE_ROWS * (inputs + outputs) * sizeof *tile_x);
    if (!tile_x)
        return NN_ERROR_MEMORY;
    float *tile_y = tile_x + TILE_ROWS * inputs;
    for (size_t row = 0; row < TILE_ROWS; row++)
        memcpy(tile_x + row * inputs, x + (whole_count + row % remainder) * inputs,
               inputs * sizeof *x);
    status = nn_net_forward(net, tile_x, tile_y, TILE_ROWS);
    memcpy(y + whole_count * outputs, tile_y, remainder * outputs * sizeof *y);
    free(tile_x);
    return status;
}

static nn_status forward_model(const nn_predictor *predictor, const float *x, size_t row_count)
{
    nn_quant *quant = predictor->config.quant;
    float *y = predictor->rows.predicted;
    return quant ? nn_quant_predict(quant, x, y, row_count)
                 : forward_in_whole_tiles(predictor->net, x, y, row_count,
                                          predictor->config.parallel);
}

static nn_status predict_dataset(nn_predictor *predictor, const nn_dataset *dataset,
                                 nn_error *error)
{
    nni_predicted_rows *rows = &predictor->rows;
    nn_status status = nni_reserve_predicted_rows(predictor, dataset->rows, error);
    if (status != NN_OK)
        return status;
    status = forward_model(predictor, dataset->x, dataset->rows);
    for (size_t row = 0; status != NN_OK && status != NN_ERROR_MEMORY && row < dataset->rows; row++)
        if (forward_model(predictor, dataset->x + row * dataset->inputs, 1) == status)
            return nni_table_fail(predictor->table, error, status, dataset->lines[row],
                                  NNI_NO_COLUMN, "these inputs are too large for the model");
    if (status != NN_OK)
        return nni_table_explain(predictor->table, error, status);
    rows->count = dataset->rows;
    if (dataset->target)
        memcpy(rows->measured, dataset->target, rows->count * dataset->outputs * sizeof(float));
    memcpy(rows->lines, dataset->lines, rows->count * sizeof *rows->lines);
    memset(rows->is_scored, 1, rows->count);
    for (size_t row = 0; row < rows->count; row++)
        nni_check_input_ranges(&predictor->ranges, predictor->net,
                               dataset->x + row * dataset->inputs, dataset->lines[row]);
    return NN_OK;
}

nn_status nni_predict_static_rows(nn_predictor *predictor, nn_error *error)
{
    int has_rows;
    nn_status status = nni_advance_table(predictor, &has_rows, error);
    predictor->is_finished = !has_rows;
    if (status != NN_OK || !has_rows)
        return status;
    const uint32_t flags =
        predictor->config.flags & NN_PREDICT_MEASURED ? NN_ENCODE_KEEP_ROWS : NN_ENCODE_NO_TARGETS;
    nn_dataset *dataset = NULL;
    status = nn_table_encode_for(predictor->table, predictor->net, flags, &dataset, error);
    if (status == NN_OK)
        status = predict_dataset(predictor, dataset, error);
    nn_dataset_destroy(dataset);
    return status;
}

#endif
