/* The normal equations of a step's rows, streamed.
 *
 * The rows are cut into chunks by their number alone. Each chunk is summed from zero, and the sums
 * are added in order. That keeps a float sum accurate over millions of rows, and gives the same
 * bits on any number of threads. */
#include "algebra.h"
#include "jacobian.h"

#define NORMAL_CHUNK_ROWS 1024u

typedef struct normal_worker {
    nni_sweep sweep;
    float *jacobian, *residual; /* NNI_NORMAL_TILE rows */
    float *jtj, *jtr;           /* of one chunk; jtj is NULL if chunks go straight to the result */
    float loss;
    size_t target_count;
    nn_status status;
} normal_worker;

/* In trainer->extra, after any nni_crew. */
typedef struct normal_space {
    uint32_t size; /* 0 until the first use */
    size_t target_count;
    float *jtr;
    normal_worker *workers;
} normal_space;

typedef struct normal_job {
    normal_space *space;
    const nni_rows *rows;
    nni_algebra algebra;
    float *jtj;
    size_t chunk_rows, first_chunk;
} normal_job;

/* Rules that learn on line, and small machines, save the memory of a second J'J. */
static int sums_by_chunk(const nn_trainer *trainer)
{
    return NNI_ROOMY && trainer->rule.batch != 1;
}

static int is_worth_a_thread(const nn_trainer *trainer, size_t weights, size_t rows)
{
    const float work = (float)weights * (float)(weights + 64) / 2; /* with the making of J */
    return work * (float)rows * (float)trainer->net->outputs >= NNI_THREAD_WORK;
}

static normal_worker take_worker(const nn_trainer *trainer, nni_arena *arena)
{
    const int tiled = NNI_ROOMY && trainer->net->layers->tile;
    const size_t row_bytes = sizeof(float) * nni_algebra_stride((uint32_t)trainer->weights);
    normal_worker worker = {.sweep.trainer = (nn_trainer *)trainer};
    worker.sweep.slopes =
        nni_arena_floats(arena, (size_t)trainer->net->outputs * (tiled ? NNI_TILE : 1));
    worker.sweep.band = nni_arena_floats(arena, tiled ? NNI_BAND * NNI_TILE : 0);
    worker.jacobian = nni_arena_take(arena, NNI_NORMAL_TILE, row_bytes);
    worker.residual = nni_arena_floats(arena, NNI_NORMAL_TILE);
    worker.jtr = nni_arena_take(arena, 1, row_bytes);
    if (sums_by_chunk(trainer))
        worker.jtj = nni_arena_take(arena, trainer->weights, row_bytes);
    return worker;
}

static void take_normal_space(const nn_trainer *trainer, nni_arena *arena)
{
    normal_space *place = nni_arena_take(arena, 1, sizeof *place);
    normal_space space = {.size = 1};
    if (sums_by_chunk(trainer) && is_worth_a_thread(trainer, trainer->weights, NORMAL_CHUNK_ROWS))
        space.size = nni_crew_size(trainer);
    space.jtr = nni_arena_floats(arena, trainer->weights);
    space.workers = nni_arena_take(arena, space.size, sizeof *space.workers);
    for (uint32_t i = 0; i < space.size; i++) {
        normal_worker worker = take_worker(trainer, arena);
        if (NNI_ROOMY && place && i > 0)
            worker.sweep.trainer = nni_crew_of((nn_trainer *)trainer)->twins[i];
        if (place)
            space.workers[i] = worker;
    }
    if (place)
        *place = space;
}

nn_status nni_static_floats(const nn_trainer *trainer, size_t *floats)
{
    nni_arena arena = {NULL, 0};
    if (NNI_ROOMY)
        nni_take_crew(trainer, &arena);
    if (trainer->rule.needs & NN_NEEDS_JACOBIAN)
        take_normal_space(trainer, &arena);
    *floats = arena.used / sizeof(float);
    return arena.used == SIZE_MAX ? NN_ERROR_LIMIT : NN_OK;
}

static normal_space *normal_space_of(nn_trainer *trainer)
{
    nni_arena arena = {(unsigned char *)trainer->extra,
                       nni_has_crew(trainer) ? nni_crew_of(trainer)->bytes : 0};
    normal_space *space = (void *)(arena.base + arena.used);
    if (!space->size)
        take_normal_space(trainer, &arena);
    return space;
}

nni_sweep nni_own_sweep(nn_trainer *trainer)
{
    return normal_space_of(trainer)->workers->sweep;
}

size_t nni_get_target_count(nn_trainer *trainer)
{
    return normal_space_of(trainer)->target_count;
}

static void sum_chunk(void *work, uint32_t index)
{
    const normal_job *job = work;
    normal_worker *worker = &job->space->workers[index];
    nn_trainer *trainer = worker->sweep.trainer;
    const size_t stride = job->algebra.stride, skip = (job->first_chunk + index) * job->chunk_rows;
    const nni_rows rows = {job->rows->samples, job->rows->order, job->rows->first + skip,
                           nni_min(job->chunk_rows, job->rows->count - skip)};
    float *jtj = worker->jtj ? worker->jtj : job->jtj;
    size_t held = 0;
    nni_batch batch;
    worker->loss = 0;
    worker->target_count = 0;
    memset(worker->jtr, 0, sizeof(float) * stride);
    for (size_t done = 0; done < rows.count; done += batch.rows) {
        if ((worker->status = nni_load_batch(trainer, &rows, done, 0, &batch)))
            return;
        worker->target_count += nni_count_batch_targets(trainer, &batch);
        nni_sweep_batch(&worker->sweep, &batch, &worker->loss);
        for (uint32_t k = 0; k < trainer->net->outputs; k++, held += batch.rows) {
            if (held + batch.rows > NNI_NORMAL_TILE) {
                nni_normal_add(&job->algebra, worker->jacobian, worker->residual, held, jtj,
                               worker->jtr);
                held = 0;
            }
            nni_sweep_output(&worker->sweep, &batch, k, worker->jacobian + held * stride, stride,
                             worker->residual + held);
        }
    }
    nni_normal_add(&job->algebra, worker->jacobian, worker->residual, held, jtj, worker->jtr);
}

/* Whole tiles; and an even number of chunks if two threads could gain. */
static size_t choose_chunk_rows(const nn_trainer *trainer, size_t rows)
{
    size_t chunks = (rows - 1) / NORMAL_CHUNK_ROWS + 1;
    if (is_worth_a_thread(trainer, trainer->live, rows / (chunks + 1)))
        chunks += chunks % 2;
    return ((rows - 1) / chunks / NNI_TILE + 1) * NNI_TILE;
}

static nn_status sum_chunks(nn_trainer *trainer, normal_job *job, float *loss)
{
    normal_space *space = job->space;
    const size_t chunks = (job->rows->count - 1) / job->chunk_rows + 1;
    const size_t threads =
        is_worth_a_thread(trainer, trainer->live, job->chunk_rows) ? space->size : 1;
    nn_status status = NN_OK;
    for (; job->first_chunk < chunks && !status; job->first_chunk += threads) {
        const uint32_t count = (uint32_t)nni_min(threads, chunks - job->first_chunk);
        nni_dispatch(trainer, sum_chunk, job, count);
        for (const normal_worker *worker = space->workers; worker < space->workers + count;
             worker++) {
            if (worker->jtj)
                nni_triangle_add(&job->algebra, job->jtj, worker->jtj);
            trainer->kernels->blend(space->jtr, 1, space->jtr, 1, worker->jtr, trainer->live);
            *loss += worker->loss;
            space->target_count += worker->target_count;
            status = status ? status : worker->status;
        }
    }
    return status;
}

/* No element of J'J is larger than the largest on its diagonal. */
static int sums_are_finite(const normal_job *job, float loss)
{
    const nni_algebra *algebra = &job->algebra;
    for (size_t i = 0; i < algebra->count; i++)
        if (nni_magnitude(job->jtj[i * algebra->stride + i]) > nni_bits(FLT_MAX / 2))
            return 0;
    return nni_magnitude(loss) < nni_bits(FLT_MAX / 4) &&
           algebra->forward->peak(job->space->jtr, algebra->count) < NNI_INFINITY_BITS;
}

nn_status nn_step_normal(nn_step *step, const float *weights, float *jtj, size_t stride, float *jtr,
                         float *loss)
{
    nn_status status = jtj && jtr && loss ? nni_begin_jacobian(step, weights) : NN_ERROR_ARGUMENT;
    if (status)
        return status;
    nn_trainer *trainer = step->trainer;
    const size_t count = trainer->live;
    if (stride % 16 || stride < count || stride > SIZE_MAX / sizeof(float) / count)
        return NN_ERROR_ARGUMENT;
    normal_job job = {.space = normal_space_of(trainer),
                      .rows = trainer->rows,
                      .algebra = nni_algebra_for(trainer->net->choice, (uint32_t)count),
                      .jtj = jtj,
                      .chunk_rows = choose_chunk_rows(trainer, trainer->rows->count)};
    job.algebra.stride = (uint32_t)nni_min(job.algebra.stride, stride);
    memset(jtj, 0, sizeof(float) * count * stride);
    memset(job.space->jtr, 0, sizeof(float) * count);
    job.space->target_count = 0;
    float total = 0;
    status = sum_chunks(trainer, &job, &total);
    if (status || !sums_are_finite(&job, total)) {
        memset(jtj, 0, sizeof(float) * count * stride);
        return status ? status : NN_ERROR_OVERFLOW;
    }
    for (size_t i = count; stride > job.algebra.stride && i-- > 1;) /* to the caller's stride */
        memmove(jtj + i * stride, jtj + i * job.algebra.stride, sizeof(float) * (i + 1));
    memcpy(jtr, job.space->jtr, sizeof(float) * count);
    *loss = total * (1 / (float)trainer->rows->count);
    return NN_OK;
}
