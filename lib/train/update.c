/* One step of a rule that has an `update` callback. */
#include "update.h"

#include "crew.h"

void nni_correlate(const nn_update *update, float rate, const float *post)
{
    const nni_learning_kernels *kernels = update->trainer->kernels;
    if (update->receiver_stride == 1) {
        const nni_matrix w = {update->weights, update->senders, update->receivers,
                              update->sender_stride};
        kernels->outer(&w, rate, update->pre, post);
    } else {
        const nni_matrix w = {update->weights, update->receivers, update->senders,
                              update->receiver_stride};
        kernels->outer(&w, rate, post, update->pre);
    }
}

/* Describes the block at `first`. A rule that needs no shape also gets the blocks that follow it
 * in memory. Returns the block after those. */
static const nni_block *describe_block(const nn_trainer *trainer, const nni_block *first,
                                       nn_update *update)
{
    const nni_block *next = first + 1, *end = trainer->blocks + trainer->block_count;
    const nni_link *link = first->link;
    update->weights = link->w.at;
    update->gradient = trainer->gradient ? trainer->gradient + first->offset : NULL;
    for (uint32_t k = 0; k < trainer->rule.slots; k++)
        update->slots[k] = trainer->state + k * trainer->floats + first->offset;
    update->count = nni_link_floats(link);
    if (trainer->rule.needs & NN_NEEDS_NO_SHAPE) {
        for (; next < end && next->link->w.at == update->weights + update->count; next++)
            update->count += nni_link_floats(next->link);
        return next;
    }
    const nni_link *bias = &link->to->bias;
    update->senders = nni_senders(link);
    update->receivers = nni_receivers(link);
    update->sender_stride = (uint32_t)nni_sender_stride(link);
    update->receiver_stride = (uint32_t)nni_receiver_stride(link);
    update->bias = bias->to && nni_is_trained(trainer->net, bias) ? bias->w.at : NULL;
    return next;
}

/* Calls the rule for every block. With activities, `target` says whether the row has one. */
static nn_status call_rule(nn_trainer *trainer, int target)
{
    const float one = 1;
    nn_update update = {.options = trainer->options,
                        .step = trainer->steps + 1,
                        .user = trainer->rule.user,
                        .trainer = trainer};
    nn_status status = NN_OK;
    for (const nni_block *block = trainer->blocks;
         !status && block < trainer->blocks + trainer->block_count;) {
        const nni_link *link = block->link;
        block = describe_block(trainer, block, &update);
        if (!link->from && trainer->rule.needs & NN_NEEDS_NO_BIAS)
            continue;
        if (trainer->rule.needs & NN_NEEDS_ACTIVITY) {
            const int taught = target && link->to == trainer->net->output;
            update.pre = link->from ? nni_sent(link) : &one;
            update.post = link->to->value;
            update.target = taught ? trainer->target : NULL;
            update.error = taught ? nni_delta_of(trainer, link->to)->at : NULL;
        }
        status = NNI_ROOMY ? nni_update_in_parts(trainer, &update) : trainer->rule.update(&update);
    }
    return status;
}

static void back_up(const nn_trainer *trainer)
{
    if (!trainer->backup)
        return;
    nni_save_weights(trainer, trainer->backup);
    memcpy(trainer->backup + trainer->floats, trainer->state,
           sizeof(float) * trainer->state_floats);
}

/* Goes back to the backup if the rule has failed or left something that is not finite. */
static nn_status keep_or_undo(nn_trainer *trainer, nn_status status)
{
    if (!trainer->backup)
        return status;
    uint32_t peak = trainer->net->kernels->peak(trainer->state, trainer->state_floats);
    for (uint32_t b = 0; b < trainer->block_count && peak < NNI_INFINITY_BITS; b++) {
        const nni_link *link = trainer->blocks[b].link;
        peak = trainer->net->kernels->peak(link->w.at, nni_link_floats(link));
    }
    if (!status && peak < NNI_INFINITY_BITS)
        return NN_OK;
    nni_restore_weights(trainer, trainer->backup);
    memcpy(trainer->state, trainer->backup + trainer->floats,
           sizeof(float) * trainer->state_floats);
    return status ? status : NN_ERROR_OVERFLOW;
}

nn_status nni_apply_scaled_gradient(nn_trainer *trainer, float factor)
{
    float *gradient = trainer->gradient;
    if (factor < 1)
        trainer->kernels->blend(gradient, factor, gradient, 0, gradient, trainer->floats);
    back_up(trainer);
    const nn_status status = keep_or_undo(trainer, call_rule(trainer, 0));
    if (!status)
        nni_finish_step(trainer);
    return status;
}

nn_status nni_apply_gradient(nn_trainer *trainer)
{
    const nni_learning_kernels *kernels = trainer->kernels;
    float *gradient = trainer->gradient;
    if (!trainer->plain) {
        if (trainer->own[NNI_DEAD_ZONE] > 0 &&
            !trainer->net->kernels->peak(gradient, trainer->floats))
            return NN_OK; /* nothing moves, not even by momentum */
        nni_penalize(trainer, 1);
        nni_note_missing(trainer);
        nni_zero_missing(trainer, gradient);
    }
    float factor;
    nni_guard guard;
    nn_status status =
        nni_judge_step(trainer, kernels->dot(gradient, gradient, trainer->floats), &factor, &guard);
    if (status)
        return status;
    status = nni_apply_scaled_gradient(trainer, factor);
    if (!status)
        trainer->guard = guard;
    return status;
}

static nn_status learn_from_activity(nn_trainer *trainer, const nni_rows *rows, size_t done,
                                     float *loss)
{
    nn_net *net = trainer->net;
    const int target = rows->samples->target != NULL;
    nni_batch batch;
    nni_guard guard;
    float factor;
    trainer->peak = 0;
    nn_status status = nni_load_batch(trainer, rows, done, 1, &batch);
    if (status)
        return status;
    /* These rules have no gradient to shorten, so a suspect row is passed over. */
    const float size = nni_float(trainer->peak);
    if ((status = nni_judge_step(trainer, size * size, &factor, &guard)))
        return status;
    trainer->guard = guard;
    if (target)
        nni_output_error(trainer, &batch, -1, loss);
    if (factor >= 1) {
        if ((status = call_rule(trainer, target)))
            return status;
        nni_finish_step(trainer);
    }
    if (net->delay)
        nni_advance(net);
    return NN_OK;
}

nn_status nni_update_by_activity(nn_trainer *trainer, const nni_rows *rows, float *loss)
{
    const nni_guard guard = trainer->guard;
    const uint64_t steps = trainer->steps;
    float total = 0;
    nn_status status = NN_OK;
    nni_note_missing(trainer);
    back_up(trainer);
    for (size_t done = 0; done < rows->count && !status; done++)
        status = learn_from_activity(trainer, rows, done, &total);
    if ((status =
             keep_or_undo(trainer, nni_is_finite(total) || status ? status : NN_ERROR_OVERFLOW))) {
        trainer->guard = guard;
        trainer->steps = steps;
    } else if (loss) {
        *loss = total / (float)rows->count;
    }
    return status;
}
