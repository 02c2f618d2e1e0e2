/* NN_TRAINER_ALLOW_MISSING_TARGETS. A missing target stays NaN in trainer->target; the loss and the
 * Jacobian test for it only when nn_trainer.has_missing_targets is set. */
#include "trainer.h"

static int has_infinity(const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (nni_magnitude(values[i]) == NNI_INFINITY_BITS)
            return 1;
    return 0;
}

/* Class probabilities are one joint target, so one missing value makes the whole row missing. */
static void mark_row_missing(nn_trainer *trainer, const nni_batch *batch, size_t row, float marker)
{
    for (size_t output = 0; output < trainer->net->outputs; output++)
        trainer->target[output * batch->width + row] = marker;
}

NNI_APART nn_status nni_accept_missing_targets(nn_trainer *trainer, const float *raw_targets,
                                               const nni_batch *batch)
{
    const nn_net *net = trainer->net;
    const int is_joint = trainer->loss == NN_LOSS_ENTROPY &&
                         nni_traits_of(net->output->f.kind)->flags & NNI_NORMALIZES;
    if (has_infinity(raw_targets, batch->rows * net->outputs))
        return NN_ERROR_NOT_FINITE;
    for (size_t row = 0; row < batch->rows; row++)
        for (size_t output = 0; output < net->outputs; output++) {
            const float target = trainer->target[output * batch->width + row];
            if (nni_magnitude(target) == NNI_INFINITY_BITS)
                return NN_ERROR_OVERFLOW;
            if (nni_is_finite(target))
                trainer->peak = (uint32_t)nni_max(trainer->peak, nni_magnitude(target));
            else if (is_joint)
                mark_row_missing(trainer, batch, row, target);
        }
    trainer->has_missing_targets = 1;
    return NN_OK;
}

size_t nni_count_batch_targets(const nn_trainer *trainer, const nni_batch *batch)
{
    const size_t outputs = trainer->net->outputs;
    if (!batch->weight && !trainer->has_missing_targets)
        return batch->rows * outputs;
    size_t count = 0;
    for (size_t row = 0; row < batch->rows; row++) {
        if (batch->weight && !nni_magnitude(batch->weight[row]))
            continue;
        for (size_t output = 0; output < outputs; output++)
            count += !nni_is_target_missing(trainer, output * batch->width + row);
    }
    return count;
}
