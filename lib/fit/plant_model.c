/* The models of a plant, and the memory of the whole search. */
#include "../base/bytes.h"
#include "../base/scalar.h"
#include "plant.h"

#define PLANT_USUAL_CAPACITY 768u /* weights; a model's cost grows as their square */
#define PLANT_USUAL_STATES 48u
#define PLANT_SMOOTH_SCALE 1e-3f /* of the highest difference; below it a model has no v */

static uint32_t plant_term_count(const nni_plant_log *log, const nni_plant_shape *shape)
{
    return shape->order * log->outputs + shape->lags * log->inputs + 1;
}

uint32_t nni_plant_weight_count(const nni_plant_log *log, const nni_plant_shape *shape)
{
    return plant_term_count(log, shape) * (shape->hidden + log->outputs) +
           shape->hidden * 2 * log->outputs;
}

size_t nni_plant_rows_needed(const nni_plant_log *log, const nni_plant_shape *shape)
{
    return log->records * NNI_PLANT_BURN_IN + 2 * nni_plant_weight_count(log, shape) / log->outputs;
}

nni_plant_shape nni_plant_least_shape(const nn_dynamic_config *config)
{
    const nni_plant_shape shape = {.order = config->order ? config->order : 1,
                                   .lags = config->input_lags ? config->input_lags : 1,
                                   .hidden = config->hidden};
    return shape;
}

int nni_plant_allows(const nni_plant *plant, const nni_plant_shape *shape)
{
    const uint32_t limit = plant->config.max_params;
    return nni_plant_weight_count(&plant->log, shape) <= plant->capacity &&
           nni_plant_rows_needed(&plant->log, shape) <= plant->log.rows &&
           shape->order * plant->log.outputs <= plant->most_states &&
           (!limit || nni_plant_param_count(&plant->log, &shape, 1) <= limit);
}

static void lay_out_plant_model(const nni_plant *plant, nni_plant_model *model, nni_arena *arena)
{
    const size_t outputs = plant->log.outputs;
    model->weights = nni_arena_floats(arena, plant->capacity + NNI_PAD);
    model->gain = nni_arena_floats(arena, plant->most_states * outputs);
    model->scale = nni_arena_floats(arena, plant->most_states + outputs);
    model->score = model->error = NNI_PLANT_FAILED;
}

static void lay_out_plant_bench(const nni_plant *plant, nni_plant_bench *bench, nni_arena *arena)
{
    const size_t stride = nni_algebra_stride(plant->capacity + NN_DYNAMIC_MAX_OUTPUTS);
    const size_t states = plant->most_states, channels = 2 * (size_t)plant->log.outputs;
    const size_t units = NN_DYNAMIC_MAX_HIDDEN + NN_DYNAMIC_MAX_OUTPUTS + NNI_PAD;
    bench->log = &plant->log;
    bench->state = (double *)nni_arena_take(arena, states + channels, sizeof(double));
    bench->z = nni_arena_floats(arena, stride);
    bench->sum = nni_arena_floats(arena, units);
    bench->h = nni_arena_floats(arena, units);
    bench->channel = nni_arena_floats(arena, channels + NNI_PAD);
    bench->through = nni_arena_floats(arena, units);
    bench->slope = nni_arena_floats(arena, channels * states + NNI_PAD);
    bench->sensitivity = nni_arena_floats(arena, states * stride);
    bench->direct = nni_arena_floats(arena, channels * stride + NNI_PAD);
    bench->jacobian = nni_arena_floats(arena, (NNI_NORMAL_TILE + channels) * stride);
    bench->residual = nni_arena_floats(arena, NNI_NORMAL_TILE + channels);
    bench->jtj = nni_arena_floats(arena, stride * stride);
    bench->part = nni_arena_floats(arena, (stride + NNI_FACTOR_SPARE) * stride);
    bench->jtr = nni_arena_floats(arena, stride);
    bench->step = nni_arena_floats(arena, stride);
    bench->diagonal = nni_arena_floats(arena, stride);
    bench->saved = nni_arena_floats(arena, nni_max(stride, states * channels));
    bench->covariance = (double *)nni_arena_take(arena, (states + 1) * states, sizeof(double));
}

/* Room for the usual models, and for a small net of the least shape however wide the plant. */
static void choose_plant_capacity(nni_plant *plant)
{
    nni_plant_shape shape = nni_plant_least_shape(&plant->config);
    const uint32_t least = nni_plant_weight_count(&plant->log, &shape);
    const size_t outputs = plant->log.outputs;
    shape.order += !plant->config.order;
    shape.lags += !plant->config.input_lags;
    shape.hidden = shape.hidden ? shape.hidden : nni_plant_first_hidden(&plant->log);
    const size_t modest = nni_min(nni_plant_weight_count(&plant->log, &shape), 1536);
    plant->capacity = (uint32_t)nni_max(nni_max(least, modest), PLANT_USUAL_CAPACITY);
    plant->most_states = (uint32_t)nni_max(
        shape.order * outputs, nni_min(NN_DYNAMIC_MAX_ORDER * outputs, PLANT_USUAL_STATES));
}

void nni_plant_lay_out(nni_plant *plant, nni_arena *arena)
{
    const nn_parallel *parallel = plant->config.parallel;
    nni_plant_log *log = &plant->log;
    choose_plant_capacity(plant);
    /* More tasks than workers, because models differ in cost. */
    plant->bench_count = parallel && parallel->parallel_for && parallel->workers > 1
                             ? 4 * (uint32_t)nni_min(parallel->workers, NNI_PLANT_BENCHES / 4)
                             : 1;
    log->first = (size_t *)nni_arena_take(arena, log->records + 1, sizeof(size_t));
    log->u = (float *)nni_arena_take(arena, log->rows, nni_max(log->inputs, 1) * sizeof(float));
    log->y = (float *)nni_arena_take(arena, log->rows, log->outputs * sizeof(float));
    if (log->missing_count)
        log->sample_status = (uint8_t *)nni_arena_take(arena, log->rows, log->outputs);
    plant->probe.u = nni_arena_floats(arena, NNI_PLANT_PROBE_ROWS * (size_t)log->inputs);
    plant->traces = nni_arena_floats(arena, (size_t)NNI_PLANT_PROBE_ROWS * log->outputs *
                                                NN_DYNAMIC_MAX_MEMBERS);
    for (uint32_t i = 0; i < NNI_PLANT_TRIALS; i++) {
        lay_out_plant_model(plant, &plant->trials[i].now, arena);
        lay_out_plant_model(plant, &plant->trials[i].best, arena);
    }
    for (uint32_t i = 0; i < NN_DYNAMIC_MAX_ORDER; i++)
        lay_out_plant_model(plant, &plant->linear[i], arena);
    for (uint32_t i = 0; i < plant->bench_count; i++)
        lay_out_plant_bench(plant, &plant->benches[i], arena);
}

void nni_plant_blank(const nni_plant_log *log, nni_plant_model *model, const nni_plant_shape *shape)
{
    const uint32_t outputs = log->outputs;
    model->shape = *shape;
    model->states = shape->order * outputs;
    model->terms = plant_term_count(log, shape);
    model->units = shape->hidden + outputs;
    model->count = nni_plant_weight_count(log, shape);
    model->score = model->error = NNI_PLANT_FAILED;
    model->evidence = 1;
    model->channels = outputs;
    /* The observer would magnify v h in the differences of a very smooth output. */
    for (uint32_t o = 0; shape->hidden && o < outputs; o++)
        if (log->scale[model->states + o] > PLANT_SMOOTH_SCALE)
            model->channels = 2 * outputs;
    memset(model->weights, 0, (model->count + NNI_PAD) * sizeof(float));
    memcpy(model->scale, log->scale, (model->states + outputs) * sizeof(float));
    memset(model->gain, 0, (size_t)model->states * outputs * sizeof(float));
    for (uint32_t i = 0; i < model->states; i++) {
        const uint32_t o = i % outputs;
        model->gain[i * outputs + o] = 1;
        model->weights[i * model->units + shape->hidden + o] =
            -model->scale[i] / model->scale[model->states + o];
    }
}

/* All but the weights. */
static void inherit_plant_model(const nni_plant_log *log, nni_plant_model *to,
                                const nni_plant_model *from, const nni_plant_shape *shape)
{
    nni_plant_blank(log, to, shape);
    to->score = from->score;
    to->error = from->error;
    to->evidence = from->evidence;
    memcpy(to->gain, from->gain, (size_t)from->states * log->outputs * sizeof(float));
    memcpy(to->scale, from->scale, (from->states + log->outputs) * sizeof(float));
}

void nni_plant_copy(const nni_plant_log *log, nni_plant_model *to, const nni_plant_model *from)
{
    inherit_plant_model(log, to, from, &from->shape);
    memcpy(to->weights, from->weights, from->count * sizeof(float));
}

/* The number that a term of `to` has in `from`, or from->terms if it is a new tap. */
static uint32_t inherited_term(const nni_plant_model *to, const nni_plant_model *from,
                               uint32_t term)
{
    if (term < to->states)
        return term;
    if (term + 1 == to->terms)
        return from->terms - 1;
    const uint32_t tap = term - to->states, input = tap / to->shape.lags;
    const uint32_t lag = to->shape.delay[input] + tap % to->shape.lags - from->shape.delay[input];
    return lag < from->shape.lags ? from->states + input * from->shape.lags + lag : from->terms;
}

void nni_plant_widen(const nni_plant_log *log, nni_plant_model *to, const nni_plant_model *from,
                     const nni_plant_shape *shape, nn_random *random)
{
    const size_t old = from->shape.hidden, outputs = log->outputs;
    inherit_plant_model(log, to, from, shape);
    const float spread = 1 / nni_sqrt((float)to->terms);
    for (uint32_t i = 0; i < to->terms; i++) {
        const uint32_t term = inherited_term(to, from, i);
        float *row = to->weights + i * to->units;
        if (term < from->terms) {
            const float *source = from->weights + term * from->units;
            memcpy(row, source, old * sizeof(float));
            memcpy(row + shape->hidden, source + old, outputs * sizeof(float));
        }
        for (size_t j = old; j < shape->hidden; j++)
            row[j] =
                i + 1 < to->terms ? spread * nn_random_normal(random) : nn_random_uniform(random);
    }
    memcpy(to->weights + to->terms * to->units, from->weights + from->terms * from->units,
           old * 2 * outputs * sizeof(float));
}
