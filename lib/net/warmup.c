/* State estimation from the warm-up rows of a record, robust to sentinels and gross outliers.
 *
 * Each output has a gate: the largest step that counts as continuous. A measurement is used if it
 * is within the gate of the net's prediction or of the last accepted measurement, or if the
 * measurements after it confirm it. Its value alone never rejects it. */
#include "net.h"
#include "observe.h"

#define GATE_TYPICAL_STEPS 16.0f
#define MIN_GATE_WIDTHS 0.125f /* of the training range */
#define MIN_STEPS_FOR_GATE 4u  /* with fewer steps, outliers may determine their quantile */
#define SPARSE_GATE_WIDTHS 2.0f
#define CONFIRMATION_SAMPLES 8u

typedef struct warmup_output {
    float gate;
    float accepted;     /* the last accepted measurement */
    size_t first_index; /* row of the first trusted measurement; the row count if there is none */
} warmup_output;

typedef struct warmup_state {
    const float *x, *y;
    size_t row_count;
    uint32_t output_count; /* tracked outputs */
    warmup_output outputs[NNI_TRACKED_OUTPUTS];
} warmup_state;

static float get_warmup_sample(const nn_net *net, const warmup_state *warmup, size_t row,
                               uint32_t output)
{
    return warmup->y[row * net->outputs + output];
}

static int is_within_gate(float a, float b, float gate)
{
    return nni_magnitude(a - b) <= nni_magnitude(gate);
}

/* Counts the samples whose distance to the nearer of the two before has at most these bits. */
static size_t count_small_steps(const nn_net *net, const warmup_state *warmup, uint32_t output,
                                uint32_t max_bits)
{
    float previous[2] = {0, 0};
    size_t sample_count = 0, count = 0;
    for (size_t row = 0; row < warmup->row_count; row++) {
        const float value = get_warmup_sample(net, warmup, row, output);
        if (!nni_is_finite(value))
            continue;
        if ((sample_count > 0 && nni_magnitude(value - previous[0]) <= max_bits) ||
            (sample_count > 1 && nni_magnitude(value - previous[1]) <= max_bits))
            count++;
        previous[1] = previous[0];
        previous[0] = value;
        sample_count++;
    }
    return count;
}

/* The typical step is the lower tercile, found by bisection on the leading bits of a float. */
static float estimate_warmup_gate(const nn_net *net, const warmup_state *warmup, uint32_t output)
{
    const float width = nni_get_port_range(net, net->inputs + output).width;
    const size_t step_count = count_small_steps(net, warmup, output, NNI_INFINITY_BITS);
    uint32_t bits = 0;
    for (uint32_t bit = (uint32_t)1 << 30; bit >= (uint32_t)1 << 21; bit /= 2)
        if (3 * count_small_steps(net, warmup, output, bits | bit) < step_count)
            bits |= bit;
    const float max_gate = step_count < MIN_STEPS_FOR_GATE ? SPARSE_GATE_WIDTHS * width : FLT_MAX;
    return nni_clamp(GATE_TYPICAL_STEPS * nni_float(bits), MIN_GATE_WIDTHS * width, max_gate);
}

static float get_warmup_excess(const nn_net *net, uint32_t output, float value)
{
    const nni_port_range range = nni_get_port_range(net, net->inputs + output);
    return nni_get_range_excess(&range, value);
}

/* Returns 1 if most of the next measurements continue from the one in `row`. Exact repetitions
 * confirm only a value within the training range, because a sentinel repeats exactly. */
static int is_sample_confirmed(const nn_net *net, const warmup_state *warmup, size_t row,
                               uint32_t output)
{
    float last = get_warmup_sample(net, warmup, row, output);
    int is_plausible = get_warmup_excess(net, output, last) < MIN_GATE_WIDTHS;
    uint32_t sample_count = 0, support = 0;
    for (row++; row < warmup->row_count && sample_count < CONFIRMATION_SAMPLES; row++) {
        const float value = get_warmup_sample(net, warmup, row, output);
        if (!nni_is_finite(value))
            continue;
        sample_count++;
        if (!is_within_gate(value, last, warmup->outputs[output].gate))
            continue;
        is_plausible |= value != last;
        last = value;
        support++;
    }
    return is_plausible && support >= 2 && 2 * support >= sample_count;
}

/* Returns the row of the first confirmed measurement, or else of the first among those nearest to
 * the training range. */
static size_t find_first_trusted_row(const nn_net *net, const warmup_state *warmup, uint32_t output)
{
    size_t nearest_row = warmup->row_count;
    float min_excess = 0;
    for (size_t row = 0; row < warmup->row_count; row++) {
        const float value = get_warmup_sample(net, warmup, row, output);
        if (!nni_is_finite(value))
            continue;
        if (is_sample_confirmed(net, warmup, row, output))
            return row;
        const float excess = get_warmup_excess(net, output, value);
        if (nearest_row == warmup->row_count || excess < min_excess) {
            nearest_row = row;
            min_excess = excess;
        }
    }
    return nearest_row;
}

static float get_predicted_output(const nn_net *net, uint32_t output)
{
    const uint32_t port = net->inputs + output;
    return net->output->value[output] * *nni_ports(net, NNI_SPREAD, port) +
           *nni_ports(net, NNI_CENTER, port);
}

/* Returns the value that corrects an output in the computed row, or NaN. */
static float screen_warmup_sample(const nn_net *net, warmup_state *warmup, size_t row,
                                  uint32_t output)
{
    const float value = get_warmup_sample(net, warmup, row, output);
    if (output >= warmup->output_count)
        return value;
    warmup_output *tracked = &warmup->outputs[output];
    if (row <= tracked->first_index)
        return tracked->accepted;
    if (!nni_is_finite(value))
        return value;
    if (!is_within_gate(value, tracked->accepted, tracked->gate) &&
        !is_within_gate(value, get_predicted_output(net, output), tracked->gate) &&
        !is_sample_confirmed(net, warmup, row, output))
        return nni_float(NNI_NAN_BITS);
    tracked->accepted = value;
    return value;
}

static nn_status observe_warmup_row(nn_net *net, warmup_state *warmup, size_t row, float *predicted)
{
    const nn_status status = nni_predict_step(net, warmup->x + row * net->inputs, predicted);
    if (status != NN_OK)
        return status;
    int is_measured = 0;
    for (uint32_t j = 0; j < net->outputs; j++) {
        const float value = screen_warmup_sample(net, warmup, row, j);
        if (nni_is_finite(value)) {
            nni_set_measured_output(net, j, value);
            is_measured = 1;
        }
    }
    return nni_commit_step(net, is_measured);
}

/* Sets the steady state in which each output is at its first trusted measurement. */
static nn_status start_warmup(nn_net *net, warmup_state *warmup)
{
    float held[NNI_TRACKED_OUTPUTS];
    for (uint32_t j = 0; j < warmup->output_count; j++) {
        warmup_output *tracked = &warmup->outputs[j];
        held[j] = tracked->accepted = tracked->first_index < warmup->row_count
                                          ? get_warmup_sample(net, warmup, tracked->first_index, j)
                                          : nni_float(NNI_NAN_BITS);
    }
    return nni_set_steady_state(net, warmup->x, held);
}

/* Returns 1 if the net, started from an output's first row, predicts each measurement up to the
 * first trusted one. A fast real transient is discontinuous, but predictable. */
static int is_start_predictable(nn_net *net, warmup_state *warmup, uint32_t output)
{
    warmup_output *tracked = &warmup->outputs[output];
    const size_t trusted_row = tracked->first_index;
    tracked->first_index = 0;
    int is_predictable = start_warmup(net, warmup) == NN_OK;
    for (size_t row = 0; is_predictable && row < trusted_row; row++) {
        const float next = get_warmup_sample(net, warmup, row + 1, output);
        is_predictable =
            observe_warmup_row(net, warmup, row, NULL) == NN_OK &&
            nni_predict_step(net, warmup->x + (row + 1) * net->inputs, NULL) == NN_OK &&
            is_within_gate(next, get_predicted_output(net, output), tracked->gate);
    }
    tracked->first_index = trusted_row;
    return is_predictable;
}

/* Returns 1 if the net can rest at an output's first trusted value, as an integrator can. */
static int is_start_stationary(nn_net *net, warmup_state *warmup, uint32_t output)
{
    const warmup_output *tracked = &warmup->outputs[output];
    const float tolerance =
        MIN_GATE_WIDTHS / 4 * nni_get_port_range(net, net->inputs + output).width;
    return start_warmup(net, warmup) == NN_OK && nni_predict_step(net, warmup->x, NULL) == NN_OK &&
           is_within_gate(tracked->accepted, get_predicted_output(net, output), tolerance);
}

/* Lets the net decide where the measurements alone cannot. */
static void review_first_trusted_row(nn_net *net, warmup_state *warmup, uint32_t output)
{
    warmup_output *tracked = &warmup->outputs[output];
    const size_t row = tracked->first_index;
    if (row == warmup->row_count)
        return;
    const float excess =
        get_warmup_excess(net, output, get_warmup_sample(net, warmup, row, output));
    if (row > 0 && nni_is_finite(get_warmup_sample(net, warmup, 0, output)) &&
        is_start_predictable(net, warmup, output))
        tracked->first_index = 0;
    else if (excess > nni_get_max_output_excess(net, warmup->x) &&
             !is_sample_confirmed(net, warmup, row, output) &&
             !is_start_stationary(net, warmup, output))
        tracked->first_index = warmup->row_count;
}

nn_status nni_run_warmup(nn_net *net, const float *x, const float *y, float *predicted, size_t rows)
{
    warmup_state warmup = {.x = x, .y = y, .row_count = rows};
    warmup.output_count = (uint32_t)nni_min(net->outputs, NNI_TRACKED_OUTPUTS);
    for (uint32_t j = 0; j < warmup.output_count; j++) {
        warmup.outputs[j].gate = estimate_warmup_gate(net, &warmup, j);
        warmup.outputs[j].first_index = find_first_trusted_row(net, &warmup, j);
    }
    for (uint32_t j = 0; j < warmup.output_count; j++)
        review_first_trusted_row(net, &warmup, j);
    nn_status status = start_warmup(net, &warmup);
    for (size_t row = 0; row < rows && status == NN_OK; row++)
        status = observe_warmup_row(net, &warmup, row,
                                    predicted ? predicted + row * net->outputs : NULL);
    return status;
}
