/* A row of the Jacobian is one backward pass from one output: J[i][j] = activity[i] * delta[j].
 *
 * Every loss is brought to the form of least squares (generalised Gauss-Newton). With c the
 * curvature of a row's weighted loss at an output, and d its slope there,
 *     J = sqrt(c) * (the output's derivatives),    r = -d / sqrt(c)
 * so J'r is minus the gradient, exactly, and J'J stands in for the Hessian. */
#include "jacobian.h"

/* A saturated output has no curvature left, yet its slope must still reach J'r. */
#define LEAST_CURVATURE 1e-6f

static float class_probability(nn_activation kind, float y)
{
    return kind == NN_LOG_SOFTMAX ? nni_exp(y) : y;
}

/* sqrt(c) for the output at `at` in row r. */
static float root_of_curvature(const nni_sweep *sweep, const nni_batch *batch, size_t r, size_t at)
{
    const nn_trainer *trainer = sweep->trainer;
    const nni_function *f = &trainer->net->output->f;
    const float y = nni_activities(trainer->net->output, batch->width)[at];
    const float weight = batch->weight ? batch->weight[r] : 1;
    if (nni_is_target_missing(trainer, at))
        return 0;
    if (trainer->loss == NN_LOSS_ENTROPY) {
        const float variance = f->kind == NN_SIGMOID ? y * (1 - y)
                               : f->kind == NN_TANH  ? 1 - y * y
                                                     : class_probability(f->kind, y);
        /* On line, no line search would catch the leap after a confident mistake. */
        const float miss = class_probability(f->kind, y) - trainer->target[at];
        const float least = LEAST_CURVATURE + (trainer->rule.batch == 1 ? miss * miss : 0);
        return f->steepness * nni_sqrt(weight * (variance > least ? variance : least));
    }
    const float error = nni_abs(y - trainer->target[at]), knee = trainer->own[NNI_HUBER];
    if (error <= trainer->own[NNI_DEAD_ZONE] && trainer->own[NNI_DEAD_ZONE] > 0)
        return 0;
    return nni_sqrt(trainer->loss == NN_LOSS_HUBER && error > knee ? weight * knee / error
                                                                   : weight);
}

/* Sets the output layer's delta, from which a backward pass gives J, and sets r. */
static void seed_output(const nni_sweep *sweep, const nni_batch *batch, uint32_t output,
                        float *residual)
{
    const nn_trainer *trainer = sweep->trainer;
    const nni_layer *layer = trainer->net->output;
    const size_t width = batch->width, count = layer->shape.units * width, first = output * width;
    float *delta = nni_delta_of(trainer, layer)->at;
    memset(delta, 0, sizeof(float) * count);
    if (trainer->loss == NN_LOSS_SQUARED && !batch->weight && !trainer->has_missing_targets &&
        !(trainer->own[NNI_DEAD_ZONE] > 0)) {
        for (size_t r = 0; r < batch->rows; r++) {
            delta[first + r] = 1;
            residual[r] = -sweep->slopes[first + r];
        }
        return;
    }
    const int coupled =
        trainer->loss == NN_LOSS_ENTROPY && nni_traits_of(layer->f.kind)->flags & NNI_NORMALIZES;
    const float *y = nni_activities(layer, width);
    for (size_t r = 0; r < batch->rows; r++) {
        const float root = root_of_curvature(sweep, batch, r, first + r);
        residual[r] = root > 0 ? -sweep->slopes[first + r] / root : 0;
        delta[first + r] = root;
        for (size_t at = r; coupled && at < count; at += width)
            delta[at] -= root * class_probability(layer->f.kind, y[at]);
    }
}

static const uint8_t *missing_of(const nn_trainer *trainer, const nni_block *block)
{
    return block->link->flags & NN_LINK_SPARSE ? trainer->missing + block->offset : NULL;
}

static void write_jacobian_row(const nn_trainer *trainer, float *jacobian)
{
    const float one = 1;
    for (const nni_block *block = trainer->blocks; block < trainer->blocks + trainer->block_count;
         block++) {
        const nni_link *link = block->link;
        const uint8_t *missing = missing_of(trainer, block);
        const float *sent = link->from ? link->from->value : &one;
        const float *delta = nni_delta_of(trainer, link->to)->at;
        const size_t senders = nni_senders(link), receivers = nni_receivers(link);
        for (size_t i = 0; i < senders; i++)
            for (size_t j = 0; j < receivers; j++)
                if (!missing || !missing[nni_weight_index(link, i, j)])
                    *jacobian++ = sent[i] * delta[j];
    }
}

/* Compilers turn a loop of fixed length into vector instructions. */
static void multiply_lanes(float *restrict product, const float *restrict a,
                           const float *restrict b, size_t width)
{
    if (width == NNI_TILE)
        for (size_t r = 0; r < NNI_TILE; r++)
            product[r] = a[r] * b[r];
    else
        for (size_t r = 0; r < width; r++)
            product[r] = a[r] * b[r];
}

/* A tile gives J a column at a time, and each band of columns is then transposed into place. */
static void write_jacobian_tile(const nni_sweep *sweep, const nni_batch *batch, float *jacobian,
                                size_t stride)
{
    const nn_trainer *trainer = sweep->trainer;
    const nni_matrix_kernels *kernels = nni_matrix_kernels_for(trainer->net->choice);
    const size_t width = batch->width;
    float *band = sweep->band;
    size_t held = 0;
    for (const nni_block *block = trainer->blocks; block < trainer->blocks + trainer->block_count;
         block++) {
        const nni_link *link = block->link;
        const uint8_t *missing = missing_of(trainer, block);
        const float *delta = nni_delta_of(trainer, link->to)->at;
        for (size_t i = 0; i < nni_senders(link); i++)
            for (size_t j = 0; j < nni_receivers(link); j++) {
                if (missing && missing[nni_weight_index(link, i, j)])
                    continue;
                if (link->from)
                    multiply_lanes(band + held * width, link->from->tile + i * width,
                                   delta + j * width, width);
                else
                    memcpy(band + held * width, delta + j * width, sizeof(float) * width);
                if (++held == NNI_BAND) {
                    kernels->transpose(band, width, jacobian, stride, held, batch->rows);
                    jacobian += held;
                    held = 0;
                }
            }
    }
    if (held)
        kernels->transpose(band, width, jacobian, stride, held, batch->rows);
}

void nni_sweep_batch(const nni_sweep *sweep, const nni_batch *batch, float *loss)
{
    const nn_net *net = sweep->trainer->net;
    nni_output_error(sweep->trainer, batch, 1, loss);
    memcpy(sweep->slopes, nni_delta_of(sweep->trainer, net->output)->at,
           sizeof(float) * net->outputs * batch->width);
}

void nni_sweep_output(const nni_sweep *sweep, const nni_batch *batch, uint32_t output,
                      float *jacobian, size_t stride, float *residual)
{
    const nn_trainer *trainer = sweep->trainer;
    seed_output(sweep, batch, output, residual);
    nni_backpropagate(trainer->net, trainer->kernels, trainer->deltas, trainer->first_layer,
                      batch->width, trainer->loss == NN_LOSS_ENTROPY);
    if (NNI_ROOMY && batch->width > 1)
        write_jacobian_tile(sweep, batch, jacobian, stride);
    else
        write_jacobian_row(trainer, jacobian);
}

nn_status nni_begin_jacobian(const nn_step *step, const float *weights)
{
    if (!step || !step->trainer || !step->trainer->rows || !weights)
        return NN_ERROR_ARGUMENT;
    nn_trainer *trainer = step->trainer;
    if (!(trainer->rule.needs & NN_NEEDS_JACOBIAN))
        return NN_ERROR_RULE;
    if (trainer->net->kernels->peak(weights, trainer->live) >= NNI_INFINITY_BITS)
        return NN_ERROR_OVERFLOW;
    nni_scatter(trainer, weights);
    return NN_OK;
}

nn_status nn_step_jacobian(nn_step *step, const float *weights, size_t row, float *jacobian,
                           float *residual)
{
    nn_status status = jacobian && residual ? nni_begin_jacobian(step, weights) : NN_ERROR_ARGUMENT;
    if (status)
        return status;
    nn_trainer *trainer = step->trainer;
    const nn_net *net = trainer->net;
    const nni_sweep sweep = nni_own_sweep(trainer);
    nni_batch batch;
    if (row >= trainer->rows->count)
        return NN_ERROR_ARGUMENT;
    if ((status = nni_load_batch(trainer, trainer->rows, row, 1, &batch)))
        return status;
    nni_sweep_batch(&sweep, &batch, NULL);
    for (uint32_t k = 0; k < net->outputs; k++)
        nni_sweep_output(&sweep, &batch, k, jacobian + k * trainer->live, 0, residual + k);
    const int finite =
        net->kernels->peak(jacobian, net->outputs * trainer->live) < NNI_INFINITY_BITS &&
        net->kernels->peak(residual, net->outputs) < NNI_INFINITY_BITS;
    return finite ? NN_OK : NN_ERROR_OVERFLOW;
}
