/* An online step of any rule: compute the error, pass the gate, limit the step size, and update.
 * fused.c and lean.c do the same for SGD and momentum without storing the gradient. */
#include "gate.h"

nni_step_mode nni_select_step_mode(const nn_trainer *trainer, size_t row_count)
{
    const nn_rule *rule = &trainer->rule;
    const uint32_t flags = trainer->gate.flags;
    if (trainer->net->delay || trainer->loss == NNI_LOSS_GIVEN)
        return NNI_STEP_BATCH;
    if (rule->needs & NN_NEEDS_ACTIVITY && /* only the delta rule has a continuous residual */
        !(rule->needs & NN_NEEDS_ERROR && trainer->net->output->f.kind == NN_LINEAR))
        return NNI_STEP_BATCH;
    if (row_count == 1)
        return NNI_STEP_ONLINE;
    if (!rule->batch || rule->needs & NN_NEEDS_ACTIVITY)
        return NNI_STEP_BATCH;
    /* Only minibatches with an explicit rate are the caller's own batch training. */
    return rule->update && flags & NNI_GATE_EXPLICIT_RATE && !(flags & NNI_GATE_STARTED)
               ? NNI_STEP_BATCH
               : NNI_STEP_ONLINE;
}

NNI_APART int nni_screen_loaded_row(nn_trainer *trainer, const float *residuals, float error,
                                    float square)
{
    const nn_net *net = trainer->net;
    for (uint32_t j = 0; j < net->outputs; j++)
        if (!nni_is_finite(trainer->target[j])) /* a missing target has no residual */
            trainer->target[j] = net->output->value[j];
    return nni_screen_sample(trainer, trainer->target, residuals, error, square);
}

/* Leaves the row loaded. The rows have been checked by an earlier pass. */
static float compute_row_error(nn_trainer *trainer, const nni_rows *rows, size_t row)
{
    nni_batch batch;
    float loss = 0;
    if (!nni_load_batch(trainer, rows, row, 1, &batch))
        nni_output_error(trainer, &batch, 1, &loss);
    return 2 * loss;
}

/* The first step of several rows needs no warm-up: the median of three rows estimates the error. */
static void estimate_first_error(nn_trainer *trainer, const nni_rows *rows)
{
    const float first = compute_row_error(trainer, rows, 0);
    const float middle = compute_row_error(trainer, rows, rows->count / 2);
    const float last = compute_row_error(trainer, rows, rows->count - 1);
    trainer->gate.mean_error =
        4 * (first < last ? nni_clamp(middle, first, last) : nni_clamp(middle, last, first));
}

static int admit_rows(nn_trainer *trainer, const nni_rows *rows, float error, float square)
{
    const float *residuals =
        rows->count == 1 ? nni_delta_of(trainer, trainer->net->output)->at : NULL;
    if (trainer->mode == NNI_STEP_REPLAY)
        return nni_admit_replayed_sample(trainer);
    if (nni_admit_ordinary_sample(trainer, residuals, error))
        return 1;
    if (rows->count > 2 && !(trainer->gate.flags & NNI_GATE_STARTED))
        estimate_first_error(trainer, rows);
    if (rows->count > 1) /* the last row represents the step in the tests for a stuck sensor */
        compute_row_error(trainer, rows, rows->count - 1);
    return nni_screen_loaded_row(trainer, residuals, error, square);
}

/* For a rule that moves every weight by about its rate, whatever the gradient. The output then
 * moves by at most rate * sqrt(weights * sensitivity), which is compared with the RMS residual. */
static float compute_max_weight_change(nn_trainer *trainer, float error, float square)
{
    nni_gate *gate = &trainer->gate;
    const float sensitivity = nni_clamp(square / (error + NNI_GATE_MIN_ERROR), 1e-12f, 1e12f);
    const float weight =
        nni_bits(gate->sensitivity) && gate->sample_count > 1 ? 1 / (float)gate->sample_count : 1;
    gate->sensitivity += weight * (sensitivity - gate->sensitivity);
    return gate->max_fraction * NNI_MOMENTUM_LIMIT_FACTOR *
           nni_sqrt(gate->mean_error / ((float)trainer->weights * gate->sensitivity + 1e-6f));
}

static void set_step_limits(nn_trainer *trainer, float error, float square)
{
    trainer->limits.rate = nni_normalize_rate(&trainer->gate, 1e6f, error, square);
    if (trainer->gate.flags & NNI_GATE_PRETRAINED)
        trainer->limits.weight_change = compute_max_weight_change(trainer, error, square);
}

/* A rule such as ekf, whose own gain normalizes the step. */
static int is_filter_rule(const nn_rule *rule)
{
    return rule->step && rule->batch == 1;
}

static nn_status call_online_rule(nn_trainer *trainer, const nni_rows *rows, float square,
                                  float *loss, int *converged)
{
    if (trainer->rule.step)
        return nni_iterate(trainer, rows, loss, converged);
    if (trainer->rule.needs & NN_NEEDS_ACTIVITY)
        return nni_update_by_activity(trainer, rows, loss);
    return trainer->plain ? nni_apply_scaled_gradient(trainer, nni_get_clip_factor(trainer, square))
                          : nni_apply_gradient(trainer);
}

static nn_status gate_and_update(nn_trainer *trainer, const nni_rows *rows, float square,
                                 float *loss, int *converged)
{
    const float error = 2 * *loss;
    if (!admit_rows(trainer, rows, error, square))
        return NN_OK;
    if (trainer->gate.flags & NNI_GATE_EXPLICIT_RATE || is_filter_rule(&trainer->rule))
        return call_online_rule(trainer, rows, square, loss, converged);
    set_step_limits(trainer, error, square);
    const nn_status status = call_online_rule(trainer, rows, square, loss, converged);
    trainer->limits = NNI_NO_STEP_LIMITS;
    return status;
}

/* For a rule that can fail, which must leave the gate unchanged. */
NNI_OUTLINE nn_status gate_and_update_atomically(nn_trainer *trainer, const nni_rows *rows,
                                                 float square, float *loss, int *converged)
{
    const nni_gate previous_gate = trainer->gate;
    const nn_status status = gate_and_update(trainer, rows, square, loss, converged);
    if (status)
        trainer->gate = previous_gate;
    return status;
}

nn_status nni_step_online(nn_trainer *trainer, const nni_rows *rows, float *loss, int *converged)
{
    const int is_filter = is_filter_rule(&trainer->rule);
    const int has_gradient = trainer->gradient && !is_filter;
    float step_loss = 0, square = 0;
    nn_status status = nni_pass(trainer, rows, has_gradient, &step_loss);
    if (status)
        return status;
    if (has_gradient)
        square = trainer->kernels->dot(trainer->gradient, trainer->gradient, trainer->floats);
    else if (!is_filter)
        square = nni_compute_row_gradient_square(trainer);
    if (nni_is_too_large(2 * step_loss) || nni_is_too_large(square))
        return NN_ERROR_OVERFLOW;
    *converged = 0;
    status = trainer->backup || !trainer->plain
                 ? gate_and_update_atomically(trainer, rows, square, &step_loss, converged)
                 : gate_and_update(trainer, rows, square, &step_loss, converged);
    if (!status && loss)
        *loss = step_loss;
    return status;
}

nn_status nni_step_normalized_gradient(nn_step *step)
{
    nn_trainer *trainer = step->trainer;
    const nn_status status = nni_pass(trainer, trainer->rows, 1, &step->loss);
    if (status)
        return status;
    /* The default rate of SGD bounds the step where the gradient is small against the loss. */
    const float rate = nni_clamp(0.02f, 0, trainer->limits.rate);
    step->loss += nni_penalize(trainer, 1);
    for (const nni_block *block = trainer->blocks; block < trainer->blocks + trainer->block_count;
         block++)
        trainer->kernels->blend(block->link->w.at, -rate, trainer->gradient + block->offset, 1,
                                block->link->w.at, nni_link_floats(block->link));
    nni_gather(trainer, NULL, step->weights);
    return NN_OK;
}

uint32_t nn_trainer_get_rejected_count(const nn_trainer *trainer)
{
    return trainer ? trainer->gate.rejected_count : 0;
}
