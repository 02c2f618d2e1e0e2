/* The steady state of a dynamic net under a constant input.
 *
 * The net is iterated from its reset state over windows that double in length, until its outputs
 * move by no more than rounding error. Iteration needs no Jacobian and no memory, applies to median
 * layers, and finds only stable equilibria. An output that does not converge (an integrator, an
 * unstable mode or a limit cycle) is clamped to its training mean through the observer. */
#include "net.h"
#include "observe.h"

#define MIN_SETTLING_WINDOW 128u
#define MAX_SETTLING_WINDOW 131072u
#define MAX_DRIFT_PER_ROW 0x1p-23f /* one unit in the last place of a scaled output */
#define MAX_SETTLED_ACTIVITY 1e6f  /* relative to the outputs; beyond it a layer has diverged */

typedef struct steady_state_search {
    const float *x;
    float held[NNI_TRACKED_OUTPUTS]; /* NaN for a free output */
    uint32_t output_count;           /* tracked outputs */
    int apply_observer;
    float max_excess;
    float low[NNI_TRACKED_OUTPUTS], high[NNI_TRACKED_OUTPUTS]; /* scaled, in the latest window */
} steady_state_search;

static nn_status run_settling_window(nn_net *net, steady_state_search *search, uint32_t row_count)
{
    for (uint32_t j = 0; j < search->output_count; j++) {
        search->low[j] = FLT_MAX;
        search->high[j] = -FLT_MAX;
    }
    for (uint32_t row = 0; row < row_count; row++) {
        nn_status status = nni_predict_step(net, search->x, NULL);
        if (status != NN_OK)
            return status;
        for (uint32_t j = 0; j < search->output_count; j++) {
            if (nni_is_finite(search->held[j]))
                nni_set_measured_output(net, j, search->held[j]);
            const float value = net->output->value[j];
            search->low[j] = value < search->low[j] ? value : search->low[j];
            search->high[j] = value > search->high[j] ? value : search->high[j];
        }
        status = nni_commit_step(net, search->apply_observer);
        if (status != NN_OK)
            return status;
    }
    return NN_OK;
}

/* Returns a bit for each free output that left its plausible range in the latest window. */
static uint32_t find_diverged_outputs(const nn_net *net, const steady_state_search *search)
{
    uint32_t mask = 0;
    for (uint32_t j = 0; j < search->output_count; j++) {
        const uint32_t port = net->inputs + j;
        const nni_port_range range = nni_get_port_range(net, port);
        const float center = *nni_ports(net, NNI_CENTER, port);
        const float spread = *nni_ports(net, NNI_SPREAD, port);
        if (!nni_is_finite(search->held[j]) &&
            (nni_get_range_excess(&range, center + spread * search->low[j]) > search->max_excess ||
             nni_get_range_excess(&range, center + spread * search->high[j]) > search->max_excess))
            mask |= (uint32_t)1 << j;
    }
    return mask;
}

/* Returns a bit for each output that moved by more than rounding error in the latest window, or by
 * more than in the window before, as a slow high-order response does at first. */
static uint32_t find_moving_outputs(const steady_state_search *search, uint32_t row_count,
                                    float *previous_movement)
{
    uint32_t mask = 0;
    for (uint32_t j = 0; j < search->output_count; j++) {
        const float movement = search->high[j] - search->low[j];
        const float magnitude = nni_clamp(nni_abs(search->high[j]), 1, FLT_MAX);
        if (movement > MAX_DRIFT_PER_ROW * (float)row_count * magnitude ||
            movement > 1.5f * previous_movement[j])
            mask |= (uint32_t)1 << j;
        previous_movement[j] = movement;
    }
    return mask;
}

/* Returns a bit for each output that does not converge; every bit if the net overflows. */
static uint32_t iterate_to_steady_state(nn_net *net, steady_state_search *search)
{
    float previous_movement[NNI_TRACKED_OUTPUTS] = {0};
    uint32_t moving = 0;
    nn_net_reset(net);
    for (uint32_t row_count = MIN_SETTLING_WINDOW; row_count <= MAX_SETTLING_WINDOW;
         row_count *= 2) {
        if (run_settling_window(net, search, row_count) != NN_OK)
            return UINT32_MAX;
        const uint32_t diverged = find_diverged_outputs(net, search);
        if (diverged)
            return diverged;
        moving = find_moving_outputs(search, row_count, previous_movement);
        if (!moving && row_count > 2 * net->delay)
            return 0;
    }
    return moving;
}

/* A median hides a member of an ensemble that diverges. */
static int has_diverged_layer(const nn_net *net)
{
    const float output_peak = nni_float(net->kernels->peak(net->output->value, net->outputs));
    const uint32_t limit = nni_magnitude(MAX_SETTLED_ACTIVITY * (1 + output_peak));
    for (const nni_layer *layer = net->layers + 1; layer < net->output; layer++)
        if (net->kernels->peak(layer->value, layer->shape.units) > limit)
            return 1;
    return 0;
}

static void hold_outputs_at_center(const nn_net *net, steady_state_search *search, uint32_t mask)
{
    search->apply_observer = 1;
    for (uint32_t j = 0; j < search->output_count; j++)
        if ((mask >> j & 1) && !nni_is_finite(search->held[j]))
            search->held[j] = *nni_ports(net, NNI_CENTER, net->inputs + j);
}

static uint32_t count_held_outputs(const steady_state_search *search)
{
    uint32_t count = 0;
    for (uint32_t j = 0; j < search->output_count; j++)
        count += (uint32_t)nni_is_finite(search->held[j]);
    return count;
}

nn_status nni_set_steady_state(nn_net *net, const float *x, const float *held)
{
    steady_state_search search = {.x = x, .max_excess = nni_get_max_output_excess(net, x)};
    search.output_count = (uint32_t)nni_min(net->outputs, NNI_TRACKED_OUTPUTS);
    memcpy(search.held, held, sizeof(float) * search.output_count);
    search.apply_observer = count_held_outputs(&search) > 0;
    while (count_held_outputs(&search) < search.output_count) {
        const uint32_t unsettled = iterate_to_steady_state(net, &search);
        if (!unsettled && (search.apply_observer || !has_diverged_layer(net)))
            return NN_OK;
        hold_outputs_at_center(net, &search, unsettled);
    }
    nn_net_reset(net);
    return run_settling_window(net, &search, nn_net_warmup(net));
}
