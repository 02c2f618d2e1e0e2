/* One step of a rule that has a `step` callback, and the simplest of its services. */
#include "trainer.h"

/* Copies the weights that are not missing, in canonical order, from `array` (or from the net if
 * that is NULL) to `out`, or with no `out` from `in` to the net. */
static void copy_live(const nn_trainer *trainer, const float *array, float *out, const float *in)
{
    for (const nni_block *block = trainer->blocks; block < trainer->blocks + trainer->block_count;
         block++) {
        const nni_link *link = block->link;
        const float *from = array ? array + block->offset : link->w.at;
        const uint8_t *missing =
            link->flags & NN_LINK_SPARSE ? trainer->missing + block->offset : NULL;
        const size_t step = nni_receiver_stride(link), receivers = nni_receivers(link);
        for (uint32_t i = 0; i < nni_senders(link); i++)
            for (size_t j = 0, at = nni_weight_index(link, i, 0); j < receivers; j++, at += step) {
                if (missing && missing[at])
                    continue;
                if (out)
                    *out++ = from[at];
                else if (in)
                    link->w.at[at] = *in++;
            }
    }
}

void nni_gather(const nn_trainer *trainer, const float *array_or_null, float *vector)
{
    copy_live(trainer, array_or_null, vector, vector);
}

void nni_scatter(nn_trainer *trainer, const float *vector)
{
    copy_live(trainer, NULL, NULL, vector);
}

nn_status nn_step_loss(nn_step *step, const float *weights, float *loss, float *gradient)
{
    if (!step || !step->trainer || !step->trainer->rows || !weights || !loss)
        return NN_ERROR_ARGUMENT;
    nn_trainer *trainer = step->trainer;
    const nni_forward_kernels *kernels = trainer->net->kernels;
    if (kernels->peak(weights, trainer->live) >= NNI_INFINITY_BITS)
        return NN_ERROR_OVERFLOW;
    nni_scatter(trainer, weights);
    const nn_status status = nni_pass(trainer, trainer->rows, gradient != NULL, loss);
    if (status)
        return status;
    *loss += nni_penalize(trainer, gradient != NULL);
    if (gradient)
        nni_gather(trainer, trainer->gradient, gradient);
    const int finite = nni_is_finite(*loss) &&
                       (!gradient || kernels->peak(gradient, trainer->live) < NNI_INFINITY_BITS);
    return finite ? NN_OK : NN_ERROR_OVERFLOW;
}

/* Rules that learn on line get to know beforehand whether their rows are suspect. */
static nn_status judge_rows(nn_trainer *trainer, const nni_rows *rows, float *trust,
                            nni_guard *guard)
{
    nni_batch batch;
    *trust = 1;
    *guard = trainer->guard;
    if (trainer->rule.batch != 1 || trainer->mode != NNI_STEP_BATCH)
        return NN_OK;
    for (size_t done = 0; done < rows->count; done += batch.rows) {
        const nn_status status = nni_load_batch(trainer, rows, done, 0, &batch);
        if (status)
            return status;
    }
    const float size = nni_float(trainer->peak);
    return nni_judge_step(trainer, size * size, trust, guard);
}

nn_status nni_iterate(nn_trainer *trainer, const nni_rows *rows, float *loss, int *converged)
{
    nni_guard guard;
    nn_step step = {.weights = trainer->vector,
                    .count = nni_note_missing(trainer),
                    .state = trainer->state,
                    .rows = rows->count,
                    .outputs = trainer->net->outputs,
                    .options = trainer->options,
                    .user = trainer->rule.user,
                    .trainer = trainer};
    nn_status status = step.count ? judge_rows(trainer, rows, &step.trust, &guard) : NN_ERROR_RULE;
    if (status)
        return status;
    if (step.count != trainer->live && trainer->steps) /* weights were pruned since the last step */
        nni_restart_rule(trainer);
    trainer->live = step.count;
    step.step = trainer->steps + 1;
    nni_save_weights(trainer, trainer->backup);
    nni_gather(trainer, NULL, trainer->vector);
    trainer->rows = rows;
    status = trainer->rule.step(&step);
    trainer->rows = NULL;
    if (!status && trainer->net->kernels->peak(trainer->vector, trainer->live) >= NNI_INFINITY_BITS)
        status = NN_ERROR_OVERFLOW;
    if (status) {
        nni_restore_weights(trainer, trainer->backup);
        return status;
    }
    nni_scatter(trainer, trainer->vector);
    trainer->guard = guard;
    nni_finish_step(trainer);
    *converged = step.converged != 0;
    if (loss)
        *loss = step.loss;
    return NN_OK;
}
