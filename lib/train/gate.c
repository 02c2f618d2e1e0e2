/* The residual gate: decides whether an online sample is learned.
 *
 * A sample is an outlier if its squared residual exceeds NNI_GATE_THRESHOLD times the running mean
 * over the admitted samples. Outliers are neither learned nor averaged, so the mean is robust.
 *
 * Frequent outliers form a run, which is either a sensor fault or a change of the plant. After a
 * change the target still follows the net's output. With a stuck sensor it does not, or a port that
 * used to vary repeats its value. A run with enough evidence of a change restarts the running mean
 * at the new error, and learning continues.
 *
 * A trainer has no history at first. A run is then accepted as soon as it outnumbers the admitted
 * samples, and a prior margin on the threshold stands in for the missing mean. */
#include "gate.h"

#define GATE_INSPECTION_PERIOD 32u /* samples */
#define GATE_MAGNITUDE_RATIO 16.0f /* largest ordinary value over the mean largest value */

/* In a run an outlier counts this much, and an ordinary sample -1: so a run grows if more than a
 * fifth of the samples are outliers. */
#define GATE_OUTLIER_WEIGHT 4u
#define GATE_MIN_RUN 3u           /* outliers that can be a change, without any history */
#define GATE_CHANGE_RUN 24u       /* outliers that are a change, with evidence */
#define GATE_UNEXPLAINED_RUN 256u /* outliers that are a change, without evidence */
#define GATE_MAX_FAULT (32 * GATE_OUTLIER_WEIGHT) /* limits the delay after a sensor recovers */

#define GATE_VARYING_COUNT 6u /* changes in a row that identify a continuously varying port */
#define GATE_FROZEN_COUNT 12u /* repeats that make an input or a class label frozen */

#define GATE_UNTRAINED_ERROR 4.0f /* initial mean error of a new net: admits residuals up to 16 */
#define GATE_TRAINED_ERROR 0.04f  /* a smaller first error indicates a trained net */
#define GATE_RECHECK_COUNT 16u    /* samples after which that decision is checked */
#define GATE_PRIOR_WEIGHT 8u      /* samples that an estimated mean error counts as */

/* Margins on the threshold, as errors. */
#define GATE_MARGIN_EXPLICIT 0.25f /* first sample of a fitted net, with an explicit rate */
#define GATE_MARGIN_DEFAULT 6e-5f  /* the same with the default rate */
#define GATE_MARGIN_FINAL 1e-6f    /* residuals up to 0.001 are always ordinary */
#define GATE_MARGIN_ENTROPY 9.2f   /* so is a class probability of 1%; 10% on a trained net */

/* The largest fraction of its residual that a step with the default rate may remove. Above 2, the
 * iteration diverges. On a trained net the residual is noise, and the fraction f adds about
 * f / (2 - f) to the mean squared error. */
#define GATE_FRACTION_UNTRAINED 1.5f
#define GATE_FRACTION_PRETRAINED 0.25f

enum { GATE_FROZEN_INPUT = 1, GATE_FROZEN_TARGET = 2, GATE_FLAT_TARGET = 4, GATE_CHANGE = 8 };

static int is_gate_pretrained(const nni_gate *gate)
{
    return (gate->flags & NNI_GATE_PRETRAINED) != 0;
}

static float get_magnitude_limit(float magnitude)
{
    return GATE_MAGNITUDE_RATIO * nni_clamp(magnitude, 1, 1e30f);
}

static float get_final_margin(const nn_trainer *trainer)
{
    if (trainer->loss != NN_LOSS_ENTROPY)
        return GATE_MARGIN_FINAL;
    return is_gate_pretrained(&trainer->gate) ? GATE_MARGIN_ENTROPY / 2 : GATE_MARGIN_ENTROPY;
}

/* Whether any port has the range and scaling that nn_stats_port() derives from data. */
static int is_scaled_from_data(const nn_net *net)
{
    for (uint32_t port = 0; port < net->inputs + net->outputs; port++) {
        const float half_range =
            0.5f * *nni_ports(net, NNI_MAX, port) - 0.5f * *nni_ports(net, NNI_MIN, port);
        const int is_centered = nni_bits(*nni_ports(net, NNI_FILL, port)) ==
                                nni_bits(*nni_ports(net, NNI_CENTER, port));
        if (half_range > 0 &&
            half_range / (is_centered ? 8 : 1.0001f) < *nni_ports(net, NNI_SPREAD, port))
            return 1;
    }
    return 0;
}

/* Returns the mean error of a trainer that made steps without the gate, as in a version 1
 * checkpoint. Its mean squared gradient implies it, with a safety factor for few steps. */
static float estimate_earlier_error(const nn_trainer *trainer, int is_scaled, float error,
                                    float square)
{
    const float step_count =
        (float)(uint32_t)(trainer->steps < NNI_GATE_WINDOW ? trainer->steps : NNI_GATE_WINDOW);
    const int is_settled = step_count >= NNI_GATE_WINDOW;
    const int has_gradient = square > 1e-20f && trainer->guard.square > 0;
    const int is_accurate = has_gradient ? is_scaled && is_settled : is_scaled || is_settled;
    const float bound =
        is_accurate ? GATE_MARGIN_EXPLICIT / NNI_GATE_THRESHOLD : GATE_UNTRAINED_ERROR;
    if (!has_gradient)
        return bound;
    return nni_clamp((4 + 256 / step_count) * trainer->guard.square * (error / square), 0, bound);
}

/* A new net has zero biases. Other biases indicate a trained net if it is scaled from data,
 * if the epoch loop has trained it, or if its first error is small. */
NNI_SELDOM NNI_APART static void start_gate(nn_trainer *trainer, float error, float square)
{
    nni_gate *gate = &trainer->gate;
    const nn_net *net = trainer->net;
    const float *bias = net->output->bias.w.at;
    const int is_scaled = is_scaled_from_data(net);
    const int is_fitted = is_scaled || gate->flags & NNI_GATE_AFTER_RUN;
    gate->flags |= NNI_GATE_STARTED;
    gate->max_magnitude = get_magnitude_limit(trainer->guard.size);
    gate->margin = get_final_margin(trainer);
    if (trainer->steps && !(gate->flags & NNI_GATE_AFTER_RUN)) {
        gate->mean_error = estimate_earlier_error(trainer, is_scaled, error, square);
        gate->sample_count = GATE_PRIOR_WEIGHT;
        return;
    }
    if (!bias || !net->kernels->peak(bias, net->outputs) ||
        !(is_fitted || error < GATE_TRAINED_ERROR)) {
        gate->mean_error = GATE_UNTRAINED_ERROR;
        gate->sample_count = NNI_GATE_WINDOW;
        return;
    }
    gate->flags |= NNI_GATE_PRETRAINED;
    gate->margin += !is_fitted ? NNI_GATE_THRESHOLD * GATE_UNTRAINED_ERROR
                    : gate->flags & NNI_GATE_EXPLICIT_RATE ? GATE_MARGIN_EXPLICIT
                                                           : GATE_MARGIN_DEFAULT;
    if (net->outputs > 1 && net->outputs <= NNI_GATE_MAX_OUTPUTS &&
        trainer->loss != NN_LOSS_ENTROPY)
        gate->output_count = net->outputs;
}

/* Records the values of the ports, and returns GATE_FROZEN_INPUT and GATE_FROZEN_TARGET. A port
 * that has repeated values in ordinary samples, such as a setpoint, is never frozen. */
NNI_SELDOM NNI_APART static uint32_t find_frozen_ports(nn_trainer *trainer, const float *targets,
                                                       int is_ordinary)
{
    const nn_net *net = trainer->net;
    nni_port_history *port = trainer->gate.ports;
    uint32_t frozen = 0, label_repeat_count = UINT8_MAX;
    for (uint32_t index = net->inputs + net->outputs;
         index-- && port < trainer->gate.ports + NNI_GATE_MAX_PORTS; port++) {
        const int is_target = index >= net->inputs;
        const float value = is_target ? targets[index - net->inputs] : net->layers->value[index];
        const uint16_t hash = (uint16_t)(nni_bits(value) * 0x9E3779B1u >> 16);
        if (hash != port->hash) {
            if (is_ordinary && port->repeat_count)
                port->change_count = 0;
            else if (is_ordinary && port->change_count < GATE_VARYING_COUNT)
                port->change_count++;
            port->hash = hash;
            port->repeat_count = 0;
        } else if (port->repeat_count < GATE_FROZEN_COUNT) {
            port->repeat_count++;
        } else if (is_ordinary && !is_target) {
            port->change_count = 0;
        }
        if (is_target)
            label_repeat_count = (uint32_t)nni_min(label_repeat_count, port->repeat_count);
        if (port->change_count == GATE_VARYING_COUNT && port->repeat_count)
            frozen |= is_target                                 ? GATE_FROZEN_TARGET
                      : port->repeat_count == GATE_FROZEN_COUNT ? GATE_FROZEN_INPUT
                                                                : 0;
    }
    if (trainer->loss == NN_LOSS_ENTROPY)
        return label_repeat_count == GATE_FROZEN_COUNT ? GATE_FROZEN_INPUT : 0;
    return frozen;
}

NNI_SELDOM NNI_APART static void start_run(nn_trainer *trainer, const float *targets, float error)
{
    nni_gate *gate = &trainer->gate;
    const float *values = trainer->net->output->value;
    uint32_t largest = 0;
    for (uint32_t j = 0; j < trainer->net->outputs; j++) {
        const float residual = values[j] - targets[j];
        const float square = residual * residual;
        const uint32_t score = nni_bits(
            j < gate->output_count ? square / (gate->output_errors[j] + gate->margin) : square);
        if (score > largest) {
            largest = score;
            gate->run.output = j;
        }
    }
    /* An error of a size that this trainer has already reduced may be a rare feature that is not
     * learned yet. If it recurs often enough, the threshold rises to admit it. */
    if (error < 4 * gate->max_mean_error && gate->mean_error < gate->max_mean_error / 16)
        gate->mean_error *= 8;
}

/* Compares the sample with the run's reference sample. Returns GATE_FLAT_TARGET if only the output
 * has moved, GATE_CHANGE if the target has followed it, and otherwise 0. */
NNI_SELDOM NNI_APART static uint32_t compare_with_reference(nn_trainer *trainer,
                                                            const float *targets)
{
    nni_gate *gate = &trainer->gate;
    nni_outlier_run *run = &gate->run;
    const float target = targets[run->output], value = trainer->net->output->value[run->output];
    const float target_change = nni_abs(target - run->target);
    const float value_change = nni_abs(value - run->value);
    const float residual_change = nni_abs(value - run->value - (target - run->target));
    const float mean_error =
        gate->output_count ? gate->output_errors[run->output] : gate->mean_error;
    const float noise = nni_sqrt(NNI_GATE_THRESHOLD / 4 * mean_error + GATE_MARGIN_FINAL);
    const uint32_t age = run->age++;
    if (!(age & (age + 1))) { /* a doubling lag also shows the movement of slow signals */
        run->target = nni_clamp(target, -1e15f, 1e15f);
        run->value = nni_clamp(value, -1e15f, 1e15f);
    }
    if (!age || trainer->loss == NN_LOSS_ENTROPY)
        return GATE_CHANGE;
    if (value_change > noise && 8 * target_change < value_change)
        return GATE_FLAT_TARGET;
    if (residual_change < noise) /* at a constant operating point, only moderate offsets count */
        return value_change > noise || nni_abs(value - target) < 1 ? GATE_CHANGE : 0;
    return residual_change < 0.75f * target_change ? GATE_CHANGE : 0;
}

static uint32_t subtract_saturating(uint32_t count, uint32_t amount)
{
    return count > amount ? count - amount : 0;
}

/* Adds an outlier to the run, and returns 1 if the run is now accepted as a change. */
static int extend_run(nn_trainer *trainer, uint32_t findings, float error)
{
    nni_gate *gate = &trainer->gate;
    nni_outlier_run *run = &gate->run;
    const int is_spike = error > NNI_GATE_THRESHOLD * run->last_error;
    run->last_error = error;
    if (findings & (GATE_FROZEN_TARGET | GATE_FLAT_TARGET)) {
        run->fault = (uint32_t)nni_min(run->fault + GATE_OUTLIER_WEIGHT, GATE_MAX_FAULT);
        run->length = subtract_saturating(run->length, GATE_OUTLIER_WEIGHT + 1) + 1;
        run->evidence = subtract_saturating(run->evidence, GATE_OUTLIER_WEIGHT);
        return 0;
    }
    if (findings & GATE_FROZEN_INPUT) {
        run->length +=
            run->length < GATE_OUTLIER_WEIGHT * GATE_FROZEN_COUNT ? GATE_OUTLIER_WEIGHT : 0;
        return 0;
    }
    run->fault = subtract_saturating(run->fault, GATE_OUTLIER_WEIGHT);
    run->length += GATE_OUTLIER_WEIGHT;
    run->evidence = findings & GATE_CHANGE
                        ? run->evidence + GATE_OUTLIER_WEIGHT
                        : subtract_saturating(run->evidence, GATE_OUTLIER_WEIGHT);
    const uint32_t history = is_gate_pretrained(gate) || trainer->steps >= GATE_CHANGE_RUN
                                 ? gate->sample_count
                                 : (uint32_t)trainer->steps;
    const size_t required_length = history < GATE_CHANGE_RUN  ? nni_max(history, GATE_MIN_RUN)
                                   : is_gate_pretrained(gate) ? GATE_UNEXPLAINED_RUN
                                                              : GATE_CHANGE_RUN;
    return !is_spike && !run->fault &&
           (run->length >= GATE_OUTLIER_WEIGHT * required_length ||
            run->evidence >= GATE_OUTLIER_WEIGHT * GATE_CHANGE_RUN);
}

/* Counts a sample that is no outlier, and returns 1 if it is admitted. */
static int shorten_run(nni_gate *gate, uint32_t findings)
{
    nni_outlier_run *run = &gate->run;
    /* On slow inputs, a net could follow a stuck target without any outlier. */
    if (findings & GATE_FROZEN_TARGET && (is_gate_pretrained(gate) || run->fault))
        return 0;
    if (run->fault) {
        if (!(findings & GATE_FLAT_TARGET))
            run->fault = subtract_saturating(run->fault, GATE_OUTLIER_WEIGHT);
        return 0;
    }
    if (!run->length)
        return 1;
    run->evidence = subtract_saturating(run->evidence, 1);
    if (!--run->length)
        memset(run, 0, sizeof *run);
    return !(findings & GATE_FROZEN_INPUT);
}

static void restart_at_new_level(nn_trainer *trainer, const float *residuals, float error)
{
    nni_gate *gate = &trainer->gate;
    if (gate->run.evidence < gate->run.length)
        gate->flags |= NNI_GATE_UNEXPLAINED;
    memset(&gate->run, 0, sizeof gate->run);
    gate->mean_error = nni_clamp(error, gate->mean_error, FLT_MAX);
    for (uint32_t j = 0; j < gate->output_count; j++)
        gate->output_errors[j] += residuals ? residuals[j] * residuals[j] + error / 1024 : error;
    if (trainer->peak > nni_bits(gate->max_magnitude))
        gate->max_magnitude = get_magnitude_limit(nni_float(trainer->peak));
    if (is_gate_pretrained(gate)) {
        gate->sample_count = 1;
        gate->flags |= NNI_GATE_RESTARTED;
    }
}

/* Outputs share weights, so a step on the noise of one output disturbs a more precise one. A
 * classifier needs short steps, or a long sequence of one class shifts its class priors;
 * only a high loss, as after a change of the labels, allows longer ones. */
static float compute_max_fraction(const nn_trainer *trainer)
{
    const nni_gate *gate = &trainer->gate;
    float ratio =
        trainer->loss == NN_LOSS_ENTROPY ? nni_clamp(gate->max_mean_error / 16, 0.0625f, 1) : 1;
    for (uint32_t j = 0; j < gate->output_count; j++) {
        const float output_ratio = 16 * (gate->output_errors[j] / gate->mean_error);
        ratio = output_ratio < ratio ? output_ratio : ratio;
    }
    return is_gate_pretrained(gate) ? GATE_FRACTION_PRETRAINED * nni_clamp(ratio, 0.02f, 1)
                                    : GATE_FRACTION_UNTRAINED;
}

NNI_SELDOM NNI_APART static void record_admitted_sample(nn_trainer *trainer, const float *residuals,
                                                        float error)
{
    nni_gate *gate = &trainer->gate;
    const float magnitude = get_magnitude_limit(nni_float(trainer->peak));
    gate->sample_count += gate->sample_count < NNI_GATE_WINDOW;
    nni_update_mean_errors(gate, residuals, error, 1 / (float)gate->sample_count);
    gate->max_magnitude += (magnitude - gate->max_magnitude) / 64;
    /* A net that neither follows its scaled targets nor beats their mean was not trained. */
    if (gate->sample_count == GATE_RECHECK_COUNT && trainer->steps < GATE_RECHECK_COUNT &&
        gate->flags & NNI_GATE_UNEXPLAINED && gate->mean_error > (float)trainer->net->outputs)
        gate->flags &= ~(uint32_t)NNI_GATE_PRETRAINED;
    gate->max_fraction = compute_max_fraction(trainer);
    gate->margin = nni_clamp(gate->margin / 8, get_final_margin(trainer), FLT_MAX);
    gate->max_mean_error = nni_clamp(0.999f * gate->max_mean_error, gate->mean_error, FLT_MAX);
    if (gate->sample_count == NNI_GATE_WINDOW && !gate->run.length)
        gate->countdown = GATE_INSPECTION_PERIOD - 1;
}

NNI_SELDOM int nni_screen_sample(nn_trainer *trainer, const float *targets, const float *residuals,
                                 float error, float square)
{
    nni_gate *gate = &trainer->gate;
    nni_outlier_run *run = &gate->run;
    if (!(gate->flags & NNI_GATE_STARTED))
        start_gate(trainer, error, square);
    const int is_outlier = nni_is_outlier(trainer, residuals, error);
    uint32_t findings = find_frozen_ports(trainer, targets, !is_outlier && !run->length);
    gate->countdown = 0;
    gate->flags &= ~(uint32_t)NNI_GATE_RESTARTED;
    if (is_outlier && !run->length)
        start_run(trainer, targets, error);
    if (is_outlier || run->length)
        findings |= compare_with_reference(trainer, targets);

    const int is_admitted =
        is_outlier ? extend_run(trainer, findings, error) : shorten_run(gate, findings);
    if (is_outlier && is_admitted)
        restart_at_new_level(trainer, residuals, error);
    /* The small residuals within a long run are not noise, and would raise the threshold. */
    if (is_admitted && (run->length < 2 * GATE_OUTLIER_WEIGHT || !gate->sample_count))
        record_admitted_sample(trainer, residuals, error);
    gate->rejected_count += !is_admitted;
    return is_admitted;
}
