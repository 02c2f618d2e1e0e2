/* Each place in the buffer has an anchor: the scaled inputs that it was opened for. A new sample
 * refreshes the place with the nearest anchor, unless it lies farther from that anchor than one
 * challenged anchor does from its own neighbour; then it takes over the challenged place. So the
 * anchors only spread out, and a slow drift cannot drag one along. */
#include "../../include/nncore/online.h"

#include "gate.h"

struct nn_replay {
    const nn_net *net;
    uint32_t inputs, outputs, capacity, held;
    uint32_t challenged, repeated; /* each goes round the places */
    float *x, *target, *anchors;
    float *scaled; /* the new sample's inputs */
};

static nn_replay *replay_lay_out(nni_arena *arena, nn_replay *replay)
{
    nn_replay *place = nni_arena_take(arena, 1, sizeof *place);
    replay->x = nni_arena_take(arena, replay->capacity, replay->inputs * sizeof(float));
    replay->target = nni_arena_take(arena, replay->capacity, replay->outputs * sizeof(float));
    replay->anchors = nni_arena_take(arena, replay->capacity, replay->inputs * sizeof(float));
    replay->scaled = nni_arena_floats(arena, replay->inputs);
    return place;
}

static nn_status replay_measure(const nn_net *net, uint32_t capacity, nni_arena *arena,
                                nn_replay *replay)
{
    if (!net || capacity == 0)
        return NN_ERROR_ARGUMENT;
    if (capacity > NN_MAX_REPLAY)
        return NN_ERROR_LIMIT;
    if (nn_net_delay(net) > 0)
        return NN_ERROR_UNSUPPORTED;
    *replay = (nn_replay){.net = net,
                          .inputs = nn_net_inputs(net),
                          .outputs = nn_net_outputs(net),
                          .capacity = capacity};
    replay_lay_out(arena, replay);
    return NN_OK;
}

nn_status nn_replay_size(const nn_net *net, uint32_t capacity, size_t *bytes)
{
    nni_arena arena = {0};
    nn_replay replay;
    const nn_status status =
        bytes ? replay_measure(net, capacity, &arena, &replay) : NN_ERROR_ARGUMENT;
    return status != NN_OK ? status : nni_arena_size(&arena, bytes);
}

nn_status nn_replay_init(nn_replay **replay, void *memory, size_t bytes, const nn_net *net,
                         uint32_t capacity)
{
    nni_arena arena = {0};
    nn_replay made;
    nn_status status =
        replay && memory ? replay_measure(net, capacity, &arena, &made) : NN_ERROR_ARGUMENT;
    if (status == NN_OK)
        status = nni_arena_open(&arena, memory, bytes);
    if (status != NN_OK)
        return status;
    *replay = replay_lay_out(&arena, &made);
    **replay = made;
    return NN_OK;
}

/* The place, other than `skipped`, with the anchor nearest to a point, and the squared distance. */
static uint32_t replay_nearest(const nn_replay *replay, const float *point, uint32_t skipped,
                               float *least)
{
    uint32_t nearest = 0;
    *least = FLT_MAX;
    for (uint32_t place = 0; place < replay->held; place++) {
        const float *anchor = replay->anchors + (size_t)place * replay->inputs;
        float distance = 0;
        for (uint32_t i = 0; i < replay->inputs; i++)
            distance += (point[i] - anchor[i]) * (point[i] - anchor[i]);
        if (distance < *least && place != skipped) {
            *least = distance;
            nearest = place;
        }
    }
    return nearest;
}

static uint32_t replay_choose_place(nn_replay *replay)
{
    float distance, spacing = 0;
    const uint32_t nearest = replay_nearest(replay, replay->scaled, UINT32_MAX, &distance);
    uint32_t place = replay->held;
    if (replay->held == replay->capacity) {
        place = replay->challenged =
            replay->challenged + 1 < replay->held ? replay->challenged + 1 : 0;
        replay_nearest(replay, replay->anchors + (size_t)place * replay->inputs, place, &spacing);
    }
    if (distance <= spacing)
        return nearest;
    replay->held += place == replay->held;
    memcpy(replay->anchors + (size_t)place * replay->inputs, replay->scaled,
           replay->inputs * sizeof(float));
    return place;
}

static void replay_keep(nn_replay *replay, const float *x, const float *target)
{
    const float reach = 1e15f; /* so that no distance overflows */
    for (uint32_t i = 0; i < replay->inputs; i++) {
        nn_port port;
        nn_net_get_port(replay->net, i, &port);
        replay->scaled[i] = nni_clamp((x[i] - port.center) / port.spread, -reach, reach);
    }
    const size_t place = replay_choose_place(replay);
    memmove(replay->x + place * replay->inputs, x, replay->inputs * sizeof(float));
    memmove(replay->target + place * replay->outputs, target, replay->outputs * sizeof(float));
}

static int replay_is_finite(const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!nni_is_finite(values[i]))
            return 0;
    return 1;
}

nn_status nn_replay_add(nn_replay *replay, const float *x, const float *target, size_t rows)
{
    if (!replay || !x || !target || rows == 0)
        return NN_ERROR_ARGUMENT;
    if (rows > SIZE_MAX / sizeof(float) / (replay->inputs + replay->outputs))
        return NN_ERROR_LIMIT;
    if (!replay_is_finite(x, rows * replay->inputs) ||
        !replay_is_finite(target, rows * replay->outputs))
        return NN_ERROR_NOT_FINITE;
    for (size_t row = 0; row < rows; row++)
        replay_keep(replay, x + row * replay->inputs, target + row * replay->outputs);
    return NN_OK;
}

/* A stored sample bypasses the gate: a large residual means that the net has forgotten it, and its
 * small residuals must not interrupt a run of new outliers. */
static void repeat_sample(const nn_replay *replay, size_t index, nn_trainer *trainer,
                          nni_step_mode mode)
{
    const nn_samples sample = {.x = replay->x + index * replay->inputs,
                               .target = replay->target + index * replay->outputs,
                               .rows = 1};
    const nni_rows rows = {&sample, NULL, 0, 1};
    int converged;
    trainer->mode = mode;
    /* A step that fails changes nothing, and is not an error of the new sample. */
    (void)nni_step(trainer, &rows, NULL, &converged);
}

nn_status nn_replay_step(nn_replay *replay, nn_trainer *trainer, const float *x,
                         const float *target, uint32_t repeats, float *loss)
{
    if (!replay || !trainer || !target)
        return NN_ERROR_ARGUMENT;
    if (trainer->net != replay->net)
        return NN_ERROR_MISMATCH;
    const uint32_t rejected_count = trainer->gate.rejected_count;
    const uint32_t suspects = trainer->guard.suspects; /* an ordinary batch step lowers it */
    const int is_gated = nni_select_step_mode(trainer, 1) == NNI_STEP_ONLINE;
    const nn_status status = nn_trainer_step(trainer, x, target, 1, loss);
    if (status != NN_OK)
        return status;
    if (is_gated ? trainer->gate.rejected_count == rejected_count
                 : !trainer->guard.suspects || trainer->guard.suspects < suspects)
        replay_keep(replay, x, target);
    for (size_t left = nni_min(repeats, replay->held); left > 0; left--) {
        const size_t place = replay->repeated = (replay->repeated + 1) % replay->held;
        repeat_sample(replay, place, trainer, is_gated ? NNI_STEP_REPLAY : NNI_STEP_BATCH);
    }
    return NN_OK;
}

nn_status nn_replay_samples(const nn_replay *replay, nn_samples *samples)
{
    if (!replay || !samples)
        return NN_ERROR_ARGUMENT;
    *samples = (nn_samples){.x = replay->x, .target = replay->target, .rows = replay->held};
    return NN_OK;
}
