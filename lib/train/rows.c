/* Brings the caller's rows into the net, scaled and checked. */
#include "trainer.h"

nn_status nni_check_samples(const nn_trainer *trainer, const nn_samples *samples)
{
    if (!trainer || !samples || !samples->x || !samples->rows ||
        !nni_rows_fit(trainer->net, samples->rows))
        return NN_ERROR_ARGUMENT;
    if (!samples->target && !(trainer->rule.needs & NN_NEEDS_NO_TARGET))
        return NN_ERROR_ARGUMENT;
    return samples->weight && trainer->rule.needs & NN_NEEDS_ACTIVITY ? NN_ERROR_RULE : NN_OK;
}

/* Where in the caller's arrays the row after `done` others is. */
static size_t row_index(const nni_rows *rows, size_t done)
{
    size_t position = rows->first + done;
    if (rows->order)
        position = nni_shuffle_at(rows->order, (uint32_t)position);
    return rows->samples->index ? rows->samples->index[position] : position;
}

static nn_status note_peak(nn_trainer *trainer, uint32_t peak, const float *values, size_t count)
{
    if (peak > trainer->peak)
        trainer->peak = peak;
    return peak < NNI_INFINITY_BITS ? NN_OK : nni_why_not_finite(trainer->net, values, count);
}

static nn_status check_target_peak(nn_trainer *trainer, uint32_t peak, const float *raw_targets,
                                   const nni_batch *batch)
{
    if (peak > NNI_INFINITY_BITS && trainer->flags & NN_TRAINER_ALLOW_MISSING_TARGETS &&
        trainer->loss != NNI_LOSS_GIVEN)
        return nni_accept_missing_targets(trainer, raw_targets, batch);
    return note_peak(trainer, peak, raw_targets, batch->rows * trainer->net->outputs);
}

/* A slope by an output scales the other way than the output does. */
static uint32_t load_slopes(const nn_trainer *trainer, const float *slopes)
{
    const nn_net *net = trainer->net;
    for (uint32_t j = 0; j < net->outputs; j++)
        trainer->target[j] = slopes[j] * nni_ports(net, NNI_SPREAD, net->inputs)[j];
    return net->kernels->peak(trainer->target, net->outputs);
}

static nn_status load_one_row(nn_trainer *trainer, const nn_samples *samples, size_t index,
                              nni_batch *batch)
{
    nn_net *net = trainer->net;
    const float *x = samples->x + index * net->inputs;
    batch->rows = batch->width = 1;
    batch->weight = samples->weight ? samples->weight + index : NULL;
    nn_status status = note_peak(trainer, nni_load_row(net, x), x, net->inputs);
    if (!status && samples->target) {
        const float *target = samples->target + index * net->outputs;
        const uint32_t peak =
            trainer->loss == NNI_LOSS_GIVEN
                ? load_slopes(trainer, target)
                : nni_scale_row(net, net->inputs, net->outputs, target, trainer->target);
        status = check_target_peak(trainer, peak, target, batch);
    }
    return status;
}

/* The rows of `array` at these indices, copied side by side to `room`; or with no indices, those
 * from `first` on, where they are. */
static const float *side_by_side(const float *array, size_t columns, const size_t *indices,
                                 size_t first, size_t count, float *room)
{
    if (!indices)
        return array + first * columns;
    for (size_t r = 0; r < count; r++)
        if (columns == 1)
            room[r] = array[indices[r]];
        else
            memcpy(room + r * columns, array + indices[r] * columns, sizeof(float) * columns);
    return room;
}

static nn_status load_many_rows(nn_trainer *trainer, const nni_rows *rows, size_t done,
                                nni_batch *batch)
{
    const nn_net *net = trainer->net;
    const nn_samples *samples = rows->samples;
    const size_t count = batch->rows = nni_min(rows->count - done, batch->width);
    const size_t first = rows->first + done;
    size_t scattered[NNI_TILE];
    const size_t *indices = rows->order || samples->index ? scattered : NULL;
    for (size_t r = 0; indices && r < count; r++)
        scattered[r] = row_index(rows, done + r);
    batch->weight = samples->weight ? side_by_side(samples->weight, 1, indices, first, count,
                                                   trainer->row_weights)
                                    : NULL;

    const float *x = side_by_side(samples->x, net->inputs, indices, first, count, trainer->staging);
    uint32_t peak = nni_load_tile(net, 0, net->inputs, x, count, net->layers->tile, batch->width);
    const nn_status status = note_peak(trainer, peak, x, count * net->inputs);
    if (status || !samples->target)
        return status;
    const float *target =
        side_by_side(samples->target, net->outputs, indices, first, count, trainer->staging);
    peak =
        nni_load_tile(net, net->inputs, net->outputs, target, count, trainer->target, batch->width);
    return check_target_peak(trainer, peak, target, batch);
}

static nn_status check_row_weights(const nni_batch *batch)
{
    for (size_t r = 0; batch->weight && r < batch->rows; r++) {
        if (!nni_is_finite(batch->weight[r]))
            return NN_ERROR_NOT_FINITE;
        if (batch->weight[r] < 0)
            return NN_ERROR_ARGUMENT;
    }
    return NN_OK;
}

nn_status nni_load_sample(nn_trainer *trainer, const nni_rows *rows)
{
    nni_batch batch;
    return load_one_row(trainer, rows->samples, row_index(rows, 0), &batch);
}

nn_status nni_load_batch(nn_trainer *trainer, const nni_rows *rows, size_t done, int singly,
                         nni_batch *batch)
{
    trainer->has_missing_targets = 0;
    singly |= trainer->loss == NNI_LOSS_GIVEN;
    batch->width = NNI_ROOMY && !singly ? nni_tile_width(trainer->net, rows->count - done) : 0;
    nn_status status = NNI_ROOMY && batch->width
                           ? load_many_rows(trainer, rows, done, batch)
                           : load_one_row(trainer, rows->samples, row_index(rows, done), batch);
    if (status || (status = check_row_weights(batch)) ||
        (rows->samples->target && (status = nni_check_targets(trainer, batch))))
        return status;
    if (NNI_ROOMY && batch->width > 1)
        nni_compute_tile(trainer->net, batch->width);
    else
        nni_compute_row(trainer->net);
    return NN_OK;
}
