/* The public calls on a set of rows. */
#include "gate.h"

nn_status nni_step(nn_trainer *trainer, const nni_rows *rows, float *loss, int *converged)
{
    const nn_rule *rule = &trainer->rule;
    if (trainer->run.paused)
        nni_leave_run(trainer);
    trainer->peak = 0;
    if (trainer->net->delay && !(rule->needs & NN_NEEDS_ACTIVITY))
        return nni_step_through_time(trainer, rows, loss, converged);
    if (rows->count == 1 && trainer->plain &&
        (rule->shortcut == NNI_SHORTCUT_SGD || rule->shortcut == NNI_SHORTCUT_MOMENTUM))
        return nni_fused_step(trainer, rows, loss);
    if (!trainer->gradient && !(rule->needs & NN_NEEDS_ACTIVITY)) /* a lean trainer */
        return NN_ERROR_UNSUPPORTED;
    if (trainer->mode != NNI_STEP_BATCH)
        return nni_step_online(trainer, rows, loss, converged);
    if (rule->step)
        return nni_iterate(trainer, rows, loss, converged);
    if (rule->needs & NN_NEEDS_ACTIVITY)
        return nni_update_by_activity(trainer, rows, loss);
    const nn_status status = nni_pass(trainer, rows, 1, loss);
    return status ? status : nni_apply_gradient(trainer);
}

/* Inlined into both callers, which saves a stack frame on a chip. */
NNI_INLINE nn_status step_on_samples(nn_trainer *trainer, const nn_samples *samples, float *loss)
{
    const nn_status status = nni_check_samples(trainer, samples);
    if (status)
        return status;
    if (trainer->own[NNI_STEEPNESS] > 1) /* only the epoch loop can watch for flat spots */
        return NN_ERROR_OPTION;
    const nni_rows rows = {samples, NULL, 0, samples->rows};
    int converged;
    trainer->mode = nni_select_step_mode(trainer, rows.count);
    return nni_step(trainer, &rows, loss, &converged);
}

nn_status nn_trainer_step_samples(nn_trainer *trainer, const nn_samples *samples, float *loss)
{
    return step_on_samples(trainer, samples, loss);
}

nn_status nn_trainer_step(nn_trainer *trainer, const float *x, const float *target, size_t rows,
                          float *loss)
{
    if (!trainer)
        return NN_ERROR_ARGUMENT;
    if (x && target && rows == 1 && !nni_is_shallow(trainer->net) && nni_is_lean(trainer))
        return nni_lean_step(trainer, x, target, loss);
    const nn_samples samples = {.x = x, .target = target, .rows = rows};
    return step_on_samples(trainer, &samples, loss);
}

nn_status nn_trainer_loss(nn_trainer *trainer, const nn_samples *samples, float *loss)
{
    const nn_status status = loss ? nni_check_samples(trainer, samples) : NN_ERROR_ARGUMENT;
    if (status)
        return status;
    const nni_rows rows = {samples, NULL, 0, samples->rows};
    return nni_pass(trainer, &rows, 0, loss);
}

nn_status nn_trainer_gradient(nn_trainer *trainer, const nn_samples *samples, float *gradient,
                              size_t count, float *loss)
{
    nn_status status = gradient ? nni_check_samples(trainer, samples) : NN_ERROR_ARGUMENT;
    if (status)
        return status;
    if (!trainer->gradient)
        return NN_ERROR_RULE;
    if (count != trainer->net->param_count)
        return NN_ERROR_MISMATCH;
    nni_leave_run(trainer);
    const nni_rows rows = {samples, NULL, 0, samples->rows};
    if ((status = nni_pass(trainer, &rows, 1, loss)))
        return status;
    if (trainer->net->kernels->peak(trainer->gradient, trainer->floats) >= NNI_INFINITY_BITS)
        return NN_ERROR_OVERFLOW;
    nni_note_missing(trainer);
    nni_zero_missing(trainer, trainer->gradient);
    memset(gradient, 0, sizeof(float) * count);
    const nni_block *block = trainer->blocks, *end = block + trainer->block_count;
    for (const nni_link *link = trainer->net->layers[1].links; block < end; link = link->next) {
        if (link == block->link)
            nni_link_unpack(link, trainer->gradient + block++->offset, gradient);
        gradient += (size_t)nni_senders(link) * nni_receivers(link);
    }
    return NN_OK;
}
