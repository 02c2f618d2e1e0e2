/* Truncated back-propagation through time (Williams and Peng 1990).
 *
 * Each row's activities go on a tape. After every `window` rows, their errors are swept back
 * through them and through the window before, so each error reaches at least `window` rows back. A
 * link with a delay passes its delta to the frame that many rows earlier.
 *
 * A pass leaves the net in the state in which it found it, so that a rule may ask for many. Only a
 * step that succeeds moves the net on. */
#include "tape.h"

#define TAPE_WINDOW 32u        /* by default */
#define TAPE_FLOATS (1u << 28) /* at most */

/* The start of trainer->extra. The floats after it are a spare copy of the net's state, and then
 * the ring of frames. A frame has a row of output errors and, for each layer, rows of activities,
 * deltas and any sums. */
typedef struct time_tape {
    uint32_t window, frames, frame_floats;
    uint32_t ring;     /* where in `extra` the first frame is */
    uint32_t head;     /* the frame for the next row */
    uint32_t reach;    /* frames before it that earlier steps filled, up to a window */
    uint32_t layers[]; /* where in a frame each one is */
} time_tape;

enum { TAPE_ACTIVITY, TAPE_DELTA, TAPE_SUM };

static uint32_t tape_header_floats(const nn_net *net)
{
    return nni_padded((uint32_t)(sizeof(time_tape) / sizeof(float)) + net->layer_count);
}

/* Fills in the sizes of a tape, and `layers` unless that is NULL. */
static void measure_tape(const nn_trainer *trainer, time_tape *tape, uint32_t *layers)
{
    const nn_net *net = trainer->net;
    tape->window = trainer->window ? trainer->window : TAPE_WINDOW;
    tape->frames = 2 * tape->window + net->delay;
    tape->frame_floats = nni_padded(net->outputs);
    tape->ring = tape_header_floats(net);
    for (const nni_layer *layer = net->layers; layer <= net->output; layer++) {
        const uint32_t row = nni_padded(layer->shape.units);
        if (layers)
            *layers++ = tape->frame_floats;
        tape->frame_floats += (layer->sum ? 3 : 2) * row;
        tape->ring += layer->depth * layer->shape.units;
    }
}

nn_status nni_through_time_floats(const nn_trainer *trainer, size_t *floats)
{
    time_tape tape;
    measure_tape(trainer, &tape, NULL);
    if (trainer->rule.needs & NN_NEEDS_JACOBIAN)
        return NN_ERROR_RULE;
    if (tape.window > TAPE_FLOATS || tape.frames > TAPE_FLOATS / tape.frame_floats)
        return NN_ERROR_LIMIT;
    *floats = tape.ring + (size_t)tape.frames * tape.frame_floats;
    return NN_OK;
}

static time_tape *tape_of(const nn_trainer *trainer)
{
    return (time_tape *)(void *)trainer->extra;
}

void nni_init_tape(nn_trainer *trainer)
{
    time_tape *tape = tape_of(trainer);
    measure_tape(trainer, tape, tape->layers);
}

/* The frame of `age` rows before the head. */
static float *tape_frame(const nn_trainer *trainer, uint32_t age)
{
    const time_tape *tape = tape_of(trainer);
    const uint32_t frame = tape->head - age + (age > tape->head ? tape->frames : 0);
    return trainer->extra + tape->ring + (size_t)frame * tape->frame_floats;
}

static float *tape_row(const nn_trainer *trainer, uint32_t age, const nni_layer *layer,
                       uint32_t kind)
{
    return tape_frame(trainer, age) + tape_of(trainer)->layers[layer - trainer->net->layers] +
           kind * nni_padded(layer->shape.units);
}

enum { STATE_SAVE, STATE_SAVE_AND_TAPE, STATE_SWAP };

/* Copies the net's state to the spare, or swaps the two. To go on the tape, it must be what the
 * last step left there, or else the older frames lead up to another state. Returns the peak. */
static uint32_t move_net_state(nn_trainer *trainer, int how)
{
    nn_net *net = trainer->net;
    float *spare = trainer->extra + tape_header_floats(net);
    uint32_t peak = 0;
    for (nni_layer *layer = net->layers; layer <= net->output; layer++)
        for (uint32_t age = layer->depth; age; age--) {
            float *past = nni_past(layer, age), *taped = tape_row(trainer, age, layer, 0);
            layer->value = past;
            for (uint32_t j = 0; j < layer->shape.units; j++) {
                const float value = past[j];
                peak = (uint32_t)nni_max(peak, nni_magnitude(value));
                if (how == STATE_SWAP)
                    past[j] = *spare;
                *spare++ = value;
                if (how == STATE_SAVE_AND_TAPE && nni_bits(taped[j]) != nni_bits(value)) {
                    taped[j] = value;
                    tape_of(trainer)->reach = 0;
                }
            }
        }
    return peak;
}

static void record_tape_frame(nn_trainer *trainer)
{
    const nn_net *net = trainer->net;
    time_tape *tape = tape_of(trainer);
    memcpy(tape_frame(trainer, 0), nni_delta_of(trainer, net->output)->at,
           sizeof(float) * net->outputs);
    for (const nni_layer *layer = net->layers; layer <= net->output; layer++) {
        const size_t bytes = sizeof(float) * layer->shape.units;
        memcpy(tape_row(trainer, 0, layer, TAPE_ACTIVITY), layer->value, bytes);
        if (layer->sum)
            memcpy(tape_row(trainer, 0, layer, TAPE_SUM), layer->sum, bytes);
    }
    tape->head = tape->head + 1 < tape->frames ? tape->head + 1 : 0;
}

/* Takes one layer's delta in one frame to the gradient and to its senders, as far back as `reach`,
 * and leaves it zero. `block` is past the layer's own blocks; the result is the first of them. */
static const nni_block *sweep_tape_layer(nn_trainer *trainer, const nni_layer *layer, uint32_t age,
                                         uint32_t reach, const float *error, const nni_block *block)
{
    const nni_learning_kernels *kernels = trainer->kernels;
    const size_t units = layer->shape.units;
    const int by_sums = trainer->loss == NN_LOSS_ENTROPY;
    const float one = 1;
    float *delta = tape_row(trainer, age, layer, TAPE_DELTA);
    if (error && !by_sums)
        kernels->blend(delta, 1, delta, 1, error, units);
    nni_through_activation(kernels, layer,
                           layer->sum ? tape_row(trainer, age, layer, TAPE_SUM) : NULL,
                           tape_row(trainer, age, layer, TAPE_ACTIVITY), delta, 1);
    if (error && by_sums)
        kernels->blend(delta, 1, delta, 1, error, units);
    kernels->flush(delta, units); /* deltas fade with age */
    const nni_link *link = layer->links;
    for (uint32_t i = layer->link_count; i; i--, link = link->next)
        if (link->from != trainer->net->layers && age + link->delay <= reach &&
            !(link->flags & NN_LINK_OBSERVER)) {
            nni_delta senders = {tape_row(trainer, age + link->delay, link->from, TAPE_DELTA), 1};
            nni_through_link(trainer->net, link, delta, &senders, 1);
        }
    for (; block > trainer->blocks && (link = block[-1].link)->to == layer; block--) {
        const nni_matrix gradient = nni_block_matrix(block - 1, trainer->gradient);
        const float *sent = link->from ? tape_row(trainer, age + link->delay, link->from, 0) : &one;
        kernels->outer(&gradient, 1, link->transposed ? delta : sent,
                       link->transposed ? sent : delta);
    }
    memset(delta, 0, sizeof(float) * nni_padded(layer->shape.units));
    return block;
}

/* Sweeps the errors of the `fresh` newest frames back through `reach` frames. */
static void sweep_tape(nn_trainer *trainer, uint32_t fresh, uint32_t reach)
{
    const nn_net *net = trainer->net;
    for (uint32_t age = 1; age <= reach; age++) {
        const nni_block *block = trainer->blocks + trainer->block_count;
        const float *error = age <= fresh ? tape_frame(trainer, age) : NULL;
        for (const nni_layer *layer = net->output; layer > net->layers; layer--, error = NULL)
            block = sweep_tape_layer(trainer, layer, age, reach, error, block);
    }
}

/* Runs the rows, and adds their mean loss to *loss. The tape's head moves on only with `learn`. */
static nn_status run_tape(nn_trainer *trainer, const nni_rows *rows, int learn, uint32_t reach,
                          float *loss)
{
    const uint32_t window = tape_of(trainer)->window;
    const float share = 1 / (float)rows->count;
    for (size_t done = 0; done < rows->count; reach = window) {
        uint32_t fresh = 0;
        float sum = 0;
        for (; fresh < window && done < rows->count; fresh++, done++) {
            nni_batch batch;
            const nn_status status = nni_load_batch(trainer, rows, done, 1, &batch);
            if (status)
                return status;
            nni_output_error(trainer, &batch, share, &sum);
            if (learn)
                record_tape_frame(trainer);
            nni_advance(trainer->net);
        }
        *loss += share * sum;
        if (learn)
            sweep_tape(trainer, fresh, fresh + reach);
    }
    return nni_is_finite(*loss) ? NN_OK : NN_ERROR_OVERFLOW;
}

enum { PASS_LOSS, PASS_GRADIENT, PASS_STEP /* also reaches back into earlier steps */ };

nn_status nni_pass_through_time(nn_trainer *trainer, const nni_rows *rows, int learn, float *loss)
{
    time_tape *tape = tape_of(trainer);
    const uint32_t head = tape->head;
    float total = 0;
    move_net_state(trainer, learn ? STATE_SAVE_AND_TAPE : STATE_SAVE);
    if (learn)
        memset(trainer->gradient, 0, sizeof(float) * trainer->floats);
    nn_status status = run_tape(trainer, rows, learn, learn == PASS_STEP ? tape->reach : 0, &total);
    if (move_net_state(trainer, STATE_SWAP) >= NNI_INFINITY_BITS && !status)
        status = NN_ERROR_OVERFLOW;
    tape->head = head;
    if (learn && rows->count > tape->window) /* the ring has come round to the older frames */
        tape->reach = 0;
    if (loss && !status)
        *loss = total;
    return status;
}

nn_status nni_step_through_time(nn_trainer *trainer, const nni_rows *rows, float *loss,
                                int *converged)
{
    time_tape *tape = tape_of(trainer);
    nn_status status;
    if (trainer->rule.step) {
        /* The rule's last pass may have been on weights that it rejected. */
        if ((status = nni_iterate(trainer, rows, loss, converged)) ||
            nni_pass_through_time(trainer, rows, PASS_LOSS, NULL))
            return status;
    } else {
        if ((status = nni_pass_through_time(trainer, rows, PASS_STEP, loss)) ||
            (status = nni_apply_gradient(trainer)))
            return status;
        tape->head = (uint32_t)((tape->head + rows->count) % tape->frames);
        tape->reach = (uint32_t)nni_min(tape->reach + rows->count, tape->window);
    }
    move_net_state(trainer, STATE_SWAP);
    return NN_OK;
}

uint32_t nni_tape_memory(const nn_trainer *trainer, uint32_t **reach)
{
    time_tape *tape = tape_of(trainer);
    *reach = &tape->reach;
    return tape->window + trainer->net->delay;
}

float *nni_tape_values(const nn_trainer *trainer, uint32_t age, const nni_layer *layer, int sums)
{
    return tape_row(trainer, age, layer, sums ? TAPE_SUM : TAPE_ACTIVITY);
}
