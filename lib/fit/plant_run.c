/* Free runs of a model, with the derivatives of its predictions by its weights.
 *
 * The derivatives run forward in time, with the weights in the vector lanes. A step has two
 * *channels* for each output: the highest difference, and the term v h. For each,
 *     d channel / d weights = direct + (d channel / d state) sensitivity,
 * and the first is accumulated into the sensitivity just as it is into the state. */
#include "../base/bytes.h"
#include "../base/scalar.h"
#include "plant.h"

#define PLANT_CURVATURE_CELLS 4096u /* residuals that J'J rests on, with four more a weight */
#define PLANT_DIVERGED 1e4f         /* a residual, in standard deviations of the output */

void nni_plant_clear_normal(nni_plant_bench *bench, uint32_t count)
{
    bench->algebra.count = count;
    bench->algebra.stride = nni_algebra_stride(count);
    const size_t row = bench->algebra.stride * sizeof(float);
    memset(bench->jtj, 0, count * row);
    memset(bench->part, 0, count * row);
    memset(bench->jtr, 0, row);
    memset(bench->jacobian, 0, (NNI_NORMAL_TILE + bench->log->outputs) * row);
    bench->tile_rows = bench->part_rows = 0;
}

void nni_plant_add_tile(nni_plant_bench *bench, int last)
{
    nni_normal_add(&bench->algebra, bench->jacobian, bench->residual, bench->tile_rows, bench->part,
                   bench->jtr);
    bench->part_rows += bench->tile_rows;
    bench->tile_rows = 0;
    if (last || bench->part_rows >= NNI_NORMAL_CHUNK) {
        nni_triangle_add(&bench->algebra, bench->jtj, bench->part);
        bench->part_rows = 0;
    }
}

void nni_plant_terms(nni_plant_bench *bench, const nni_plant_model *model, size_t first, size_t row)
{
    const nni_plant_log *log = bench->log;
    const size_t age = row - first, inputs = log->inputs;
    float *z = bench->z;
    for (size_t i = 0; i < model->states; i++)
        *z++ = (float)bench->state[i] / model->scale[i];
    for (size_t i = 0; i < inputs; i++)
        for (size_t lag = model->shape.delay[i], k = 0; k < model->shape.lags; k++, lag++)
            *z++ = log->u[(row - nni_min(lag, age)) * inputs + i];
    *z = 1;
}

/* Moves the state on by one row, and predicts. */
static void step_plant_model(nni_plant_bench *bench, const nni_plant_model *model)
{
    static const nni_function hidden_function = {NN_TANH, 1, 0};
    const nni_forward_kernels *kernels = bench->algebra.forward;
    const uint32_t outputs = bench->log->outputs, hidden = model->shape.hidden;
    const nni_matrix first = {model->weights, model->terms, model->units, model->units};
    float *channel = bench->channel;
    kernels->combine(&first, bench->z, NULL, bench->sum);
    if (hidden) {
        const nni_matrix second = {model->weights + model->terms * model->units, hidden,
                                   2 * outputs, 2 * outputs};
        kernels->activate(&hidden_function, bench->sum, bench->h, hidden);
        kernels->combine(&second, bench->h, NULL, channel);
    }
    for (uint32_t o = 0; o < outputs; o++) {
        const float sum = bench->sum[hidden + o] + (hidden ? channel[o] : 0);
        double change = (double)(sum * model->scale[model->states + o]);
        for (uint32_t i = model->states + o; i >= outputs;) {
            i -= outputs;
            change = bench->state[i] += change;
        }
        bench->predicted[o] = change + (hidden ? (double)channel[outputs + o] : 0);
    }
}

/* row = z times `through`, as [W L] is laid out. Groups of four suit any compiler's vectors; what
 * they write past the end of a row is overwritten by the next. */
static void spread_over_terms(float *restrict row, const float *restrict z, size_t terms,
                              const float *restrict through, size_t units)
{
    for (size_t i = 0; i < terms; i++, row += units)
        for (size_t j = 0; j < units; j += 4)
            for (size_t k = 0; k < 4; k++)
                row[j + k] = z[i] * through[j + k];
}

/* The derivatives of one channel by the weights and by the state, at a fixed state. */
static void differentiate_channel(nni_plant_bench *bench, const nni_plant_model *model, size_t c)
{
    const size_t outputs = bench->log->outputs, hidden = model->shape.hidden, units = model->units;
    const float *second = model->weights + model->terms * units;
    const float factor = c < outputs ? model->scale[model->states + c] : 1;
    const nni_matrix by_state = {model->weights, model->states, model->units, model->units};
    float *slope = bench->slope + c * model->states;
    float *through = bench->through, *row = bench->direct + c * bench->algebra.stride;
    for (size_t j = 0; j < hidden; j++)
        through[j] = factor * second[j * 2 * outputs + c] * (1 - bench->h[j] * bench->h[j]);
    for (size_t o = 0; o < outputs + 3; o++)
        through[hidden + o] = o == c && c < outputs ? factor : 0;
    bench->algebra.forward->project(&by_state, through, NULL, slope);
    for (size_t i = 0; i < model->states; i++)
        slope[i] /= model->scale[i];
    spread_over_terms(row, bench->z, model->terms, through, units);
    row += model->terms * units;
    memset(row, 0, (nni_padded(model->count) - model->terms * units) * sizeof(float));
    for (size_t j = 0; j < hidden; j++)
        row[j * 2 * outputs + c] = factor * bench->h[j];
}

/* Follows step_plant_model(), and puts the weighted predictions' derivatives after the tile. */
static void step_plant_sensitivity(nni_plant_bench *bench, const nni_plant_model *model,
                                   const float *weight)
{
    const nni_learning_kernels *kernels = bench->algebra.learning;
    const size_t outputs = bench->log->outputs, stride = bench->algebra.stride;
    const size_t channels = model->channels;
    const size_t width = nni_padded(model->count), block = (outputs - 1) * stride + width;
    const nni_product product = {.a = bench->slope,
                                 .a_row = model->states,
                                 .a_step = 1,
                                 .b = bench->sensitivity,
                                 .b_stride = stride,
                                 .c = bench->direct,
                                 .c_stride = stride,
                                 .rows = channels,
                                 .columns = model->count,
                                 .depth = model->states,
                                 .accumulate = 1};
    for (size_t c = 0; c < channels; c++)
        differentiate_channel(bench, model, c);
    bench->algebra.matrix->multiply(&product);
    const float *change = bench->direct;
    for (size_t k = model->shape.order; k-- > 0;) {
        float *rows = bench->sensitivity + k * outputs * stride;
        kernels->blend(rows, 1, rows, 1, change, block);
        change = rows;
    }
    for (size_t o = 0; o < outputs; o++)
        kernels->blend(bench->jacobian + (bench->tile_rows + o) * stride, weight[o],
                       change + o * stride, channels > outputs ? weight[o] : 0,
                       bench->direct + (channels - outputs + o) * stride, width);
}

/* Corrects the state by a row's measurements, and with a weight its sensitivity too. */
static void observe_plant_row(nni_plant_bench *bench, const nni_plant_model *model, size_t row,
                              const float *weight)
{
    const size_t outputs = bench->log->outputs, stride = bench->algebra.stride;
    const size_t width = nni_padded(model->count);
    const uint8_t *status = bench->log->sample_status;
    for (size_t o = 0; o < outputs; o++) {
        if (status && status[row * outputs + o] == NNI_SAMPLE_UNKNOWN)
            continue;
        const double surprise = (double)bench->log->y[row * outputs + o] - bench->predicted[o];
        const float *predicted = bench->jacobian + (bench->tile_rows + o) * stride;
        for (size_t i = 0; i < model->states; i++) {
            const float gain = model->gain[i * outputs + o];
            float *rows = bench->sensitivity + i * stride;
            bench->state[i] += (double)gain * surprise;
            if (weight && gain != 0)
                bench->algebra.learning->blend(rows, 1, rows, -gain / weight[o], predicted, width);
        }
    }
}

/* J'J costs far more than J'r, and only steers the step. So on a long record all steps count in
 * J'r, but only a random share of them stay in the tile. */
static void keep_or_drop_step(nni_plant_bench *bench, const nni_plant_model *model)
{
    const size_t outputs = bench->log->outputs, stride = bench->algebra.stride;
    bench->dice = bench->dice * 1664525u + 1013904223u;
    if (bench->dice > bench->kept) {
        bench->tile_rows -= outputs;
        for (size_t i = bench->tile_rows; i < bench->tile_rows + outputs; i++)
            bench->algebra.learning->blend(bench->jtr, 1, bench->jtr, bench->residual[i],
                                           bench->jacobian + i * stride, nni_padded(model->count));
    } else if (bench->tile_rows >= NNI_NORMAL_TILE) {
        nni_plant_add_tile(bench, 0);
        bench->algebra.learning->flush(bench->sensitivity, model->states * stride);
    }
}

static void rest_plant_state(nni_plant_bench *bench, const nni_plant_model *model, const float *y)
{
    for (uint32_t i = 0; i < model->states; i++)
        bench->state[i] = i < bench->log->outputs ? (double)y[i] : 0;
}

/* Applies the weight of an output's sample to its residual, and to the Jacobian row that the
 * residual will occupy. The weight of a missing sample is 0. */
static float weight_sparse_residual(nni_plant_bench *bench, size_t row, size_t output,
                                    float residual, int has_jacobian)
{
    const nni_plant_log *log = bench->log;
    const int is_measured = log->sample_status[row * log->outputs + output] == NNI_SAMPLE_MEASURED;
    const float weight = is_measured ? log->sample_weight[output] : 0;
    if (has_jacobian) {
        float *jacobian = bench->jacobian + bench->tile_rows * bench->algebra.stride;
        bench->algebra.learning->blend(jacobian, weight, jacobian, 0, jacobian,
                                       nni_padded(bench->algebra.count));
    }
    return weight * residual;
}

static int run_plant_once(nni_plant_bench *bench, const nni_plant_model *model,
                          const nni_plant_walk *walk, const float *weight, nni_plant_sums *sums)
{
    const size_t outputs = bench->log->outputs,
                 begin = nni_plant_find_warmup_start(bench->log, walk);
    const int has_missing = bench->log->sample_status != NULL;
    const float *y = bench->log->y;
    float previous[NN_DYNAMIC_MAX_OUTPUTS] = {0};
    rest_plant_state(bench, model, y + begin * outputs);
    if (weight)
        memset(bench->sensitivity, 0, sizeof(float) * model->states * bench->algebra.stride);
    for (size_t row = begin + 1; row < walk->end; row++) {
        nni_plant_terms(bench, model, walk->first, row);
        step_plant_model(bench, model);
        if (weight)
            step_plant_sensitivity(bench, model, weight);
        if (row < walk->start) {
            observe_plant_row(bench, model, row, weight);
            continue;
        }
        for (size_t o = 0; o < outputs; o++) {
            float residual = (float)((double)y[row * outputs + o] - bench->predicted[o]);
            if (nni_magnitude(residual) > nni_magnitude(PLANT_DIVERGED))
                return 0;
            if (has_missing)
                residual = weight_sparse_residual(bench, row, o, residual, weight != NULL);
            sums->squares[o] += (double)(residual * residual);
            sums->products[o] += (double)(residual * previous[o]);
            previous[o] = has_missing && residual == 0 ? previous[o] : residual;
            if (weight)
                bench->residual[bench->tile_rows++] = weight[o] * residual;
        }
        if (weight)
            keep_or_drop_step(bench, model);
    }
    sums->rows += walk->end - walk->start;
    return 1;
}

int nni_plant_run(nni_plant_bench *bench, const nni_plant_model *model, const nni_plant_plan *plan,
                  const float *weight, nni_plant_sums *sums)
{
    const nni_plant_log *log = bench->log;
    const size_t cells = nni_min(plan->budget, log->rows) * log->outputs;
    const size_t thinning = nni_max(cells / (PLANT_CURVATURE_CELLS + 4 * (size_t)model->count), 1);
    memset(sums, 0, sizeof *sums);
    if (weight) {
        bench->kept = (uint32_t)(UINT32_MAX / thinning);
        bench->dice = nni_bits(model->weights[0]); /* a new share for each iteration */
        nni_plant_clear_normal(bench, model->count);
        memset(bench->direct, 0, 2 * sizeof(float) * log->outputs * bench->algebra.stride);
    }
    for (nni_plant_walk walk = nni_plant_walk_start(log, plan);
         nni_plant_walk_next(&walk, log, plan);)
        if (!run_plant_once(bench, model, &walk, weight, sums))
            return 0;
    if (weight) {
        nni_plant_add_tile(bench, 1);
        bench->algebra.learning->blend(bench->jtj, (float)thinning, bench->jtj, 0, bench->jtj,
                                       (size_t)model->count * bench->algebra.stride);
    }
    return 1;
}

int nni_plant_trace(nni_plant_bench *bench, const nni_plant_model *model, float *trace)
{
    const nni_plant_log *log = bench->log;
    rest_plant_state(bench, model, log->y);
    for (size_t row = 0; row < log->rows; row++) {
        nni_plant_terms(bench, model, 0, row);
        step_plant_model(bench, model);
        for (size_t o = 0; o < log->outputs; o++, trace++) {
            *trace = (float)bench->predicted[o];
            if (nni_magnitude(*trace) > nni_magnitude(PLANT_DIVERGED))
                return 0;
        }
    }
    return 1;
}

float nni_plant_score(const nni_plant_log *log, const nni_plant_sums *sums)
{
    float logarithm = 0;
    for (uint32_t o = 0; o < log->outputs; o++) /* below the floor, errors are those of rounding */
        logarithm += nni_log((float)(sums->squares[o] / (double)sums->rows) + 1e-10f);
    return nni_exp(logarithm / (float)(2 * log->outputs));
}
