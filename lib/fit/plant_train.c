/* Levenberg-Marquardt on the error of free runs. Each iteration lowers
 *     sum over outputs of squares / (squares before it)  +  decay |weights|^2,
 * so that a noisy output does not drown a clean one. The decay is one over the number of
 * *independent* residuals, N (1 - rho) / (1 + rho) for a correlation rho between neighbours.
 *
 * The error of a long run has many local minima, so the runs start short and grow. */
#include "../base/bytes.h"
#include "../base/scalar.h"
#include "plant.h"

#define PLANT_LINEAR_DECAY 0.01f /* the share of the decay that L bears */
#define PLANT_ITERATIONS 10u     /* in a round */
#define PLANT_RETRIES 8u
#define PLANT_ROUNDING 1e-6f /* the relative error of the normal equations */

float nni_plant_regress(nni_plant_bench *bench, nni_plant_model *model, size_t budget)
{
    const nni_plant_log *log = bench->log;
    const nni_plant_plan plan = {1, 1, 0, budget * (NNI_PLANT_BURN_IN + 1)};
    const uint32_t outputs = log->outputs, terms = model->terms, states = model->states;
    float rows = 0, logarithm = 0;
    /* The targets are further columns, so that one product serves all the outputs. */
    nni_plant_clear_normal(bench, terms + outputs);
    const size_t stride = bench->algebra.stride;
    for (nni_plant_walk walk = nni_plant_walk_start(log, &plan);
         nni_plant_walk_next(&walk, log, &plan); rows++) {
        float *row = bench->jacobian + bench->tile_rows * stride;
        nni_plant_differences(log, walk.start, model->shape.order, bench->state);
        for (uint32_t o = 0; o < outputs; o++)
            row[terms + o] = (float)bench->state[states + o] / model->scale[states + o];
        for (uint32_t i = 0; i < states; i++) /* back to the row before */
            bench->state[i] -= bench->state[i + outputs];
        nni_plant_terms(bench, model, walk.first, walk.start);
        memcpy(row, bench->z, terms * sizeof(float));
        bench->residual[bench->tile_rows++] = 0;
        if (bench->tile_rows == NNI_NORMAL_TILE)
            nni_plant_add_tile(bench, 0);
    }
    nni_plant_add_tile(bench, 1);
    bench->algebra.count = terms;
    if (!nni_cholesky(&bench->algebra, bench->jtj, NULL, 1e-5f * rows, bench->part))
        return NNI_PLANT_FAILED;
    for (uint32_t o = 0; o < outputs; o++) {
        const float *target = bench->jtj + (terms + o) * stride;
        memcpy(bench->step, target, terms * sizeof(float));
        nni_cholesky_solve(&bench->algebra, bench->part, bench->step);
        for (uint32_t i = 0; i < terms; i++)
            model->weights[i * outputs + o] = bench->step[i];
        const float explained = bench->algebra.learning->dot(target, bench->step, terms);
        logarithm += nni_log(nni_abs(target[terms + o] - explained) / rows + 1e-6f);
    }
    return logarithm / (float)(2 * outputs);
}

/* What one iteration minimises. */
typedef struct plant_objective {
    float weight[NN_DYNAMIC_MAX_OUTPUTS];
    float decay;
} plant_objective;

/* The share of the rows that count as independent residuals. */
static float independent_share(const nni_plant_log *log, const nni_plant_sums *sums)
{
    const uint32_t outputs = log->outputs;
    double rho = 0;
    for (uint32_t o = 0; o < outputs; o++)
        rho += sums->products[o] / (sums->squares[o] + 1e-12 * (double)sums->rows) / outputs;
    return log->measured_fraction * (rho > 0 ? (float)((1 - rho) / (1 + rho)) : 1);
}

static plant_objective choose_plant_objective(const nni_plant_log *log, const nni_plant_sums *sums)
{
    const uint32_t outputs = log->outputs;
    plant_objective objective;
    double most = 0;
    for (uint32_t o = 0; o < outputs; o++)
        most = sums->squares[o] > most ? sums->squares[o] : most;
    for (uint32_t o = 0; o < outputs; o++) {
        const double squares = sums->squares[o] + 1e-4 * most + 1e-12 * (double)sums->rows;
        objective.weight[o] = 1 / nni_sqrt((float)squares);
    }
    const float independent = (float)sums->rows * independent_share(log, sums);
    objective.decay = 1 / (independent > 30 ? independent : 30);
    return objective;
}

static float plant_decay_at(const nni_plant_model *model, float decay, uint32_t index)
{
    const int is_linear =
        index < model->terms * model->units && index % model->units >= model->shape.hidden;
    return is_linear ? PLANT_LINEAR_DECAY * decay : decay;
}

static float plant_cost(const nni_plant_model *model, const plant_objective *objective,
                        const nni_plant_sums *sums)
{
    double cost = 0;
    for (uint32_t o = 0; o < model->units - model->shape.hidden; o++)
        cost += sums->squares[o] * (double)objective->weight[o] * (double)objective->weight[o];
    for (uint32_t i = 0; i < model->count; i++)
        cost += (double)(plant_decay_at(model, objective->decay, i) * model->weights[i] *
                         model->weights[i]);
    return (float)cost;
}

/* Moves the weights from the saved ones by a damped step. Returns the gain that it promises, or 0
 * if there is no such step. */
static float propose_plant_step(nni_plant_bench *bench, nni_plant_model *model, float decay,
                                float damping)
{
    const nni_algebra *algebra = &bench->algebra;
    float promise = 0;
    for (uint32_t i = 0; i < model->count; i++) {
        const float own = plant_decay_at(model, decay, i);
        const float curvature = bench->jtj[(size_t)i * algebra->stride + i];
        bench->diagonal[i] = own + damping + PLANT_ROUNDING * curvature;
        bench->step[i] = bench->jtr[i] - own * bench->saved[i];
    }
    if (!nni_cholesky(algebra, bench->jtj, bench->diagonal, 0, bench->part))
        return 0;
    nni_cholesky_solve(algebra, bench->part, bench->step);
    if (algebra->forward->peak(bench->step, model->count) > nni_magnitude(1e6f))
        return 0;
    for (uint32_t i = 0; i < model->count; i++) {
        const float own = plant_decay_at(model, decay, i), step = bench->step[i];
        model->weights[i] = bench->saved[i] + step;
        promise +=
            step * (bench->jtr[i] - own * bench->saved[i] + (bench->diagonal[i] - own) * step);
    }
    return promise;
}

/* Returns the share of the cost that it gained. `sums` are those of the weights, before and after.
 * The damping follows Nielsen (1999). */
static float iterate_plant_trial(nni_plant_bench *bench, nni_plant_trial *trial,
                                 const nni_plant_plan *plan, nni_plant_sums *sums)
{
    nni_plant_model *model = &trial->now;
    const plant_objective objective = choose_plant_objective(bench->log, sums);
    const float before = plant_cost(model, &objective, sums);
    if (!nni_plant_run(bench, model, plan, objective.weight, sums))
        return 0;
    memcpy(bench->saved, model->weights, model->count * sizeof(float));
    for (uint32_t retry = 0; retry < PLANT_RETRIES; retry++) {
        nni_plant_sums tried;
        const float promise = propose_plant_step(bench, model, objective.decay, trial->damping);
        if (promise > 0 && nni_plant_run(bench, model, plan, NULL, &tried)) {
            const float gain = before - plant_cost(model, &objective, &tried);
            if (gain > 0) {
                const float fit = 2 * nni_clamp(gain / promise, 0, 1) - 1;
                trial->damping *= nni_clamp(1 - fit * fit * fit, 0.2f, 2);
                trial->damping = nni_clamp(trial->damping, 1e-9f, 1e20f);
                *sums = tried;
                return gain / before;
            }
        }
        trial->damping = nni_clamp(trial->damping * (float)(4u << retry), 1e-4f, 1e20f);
    }
    memcpy(model->weights, bench->saved, model->count * sizeof(float));
    return 0;
}

/* Scores the trial's model on free runs from several starts, and keeps it if it is the best. */
static void judge_plant_trial(const nni_plant *plant, nni_plant_bench *bench,
                              nni_plant_trial *trial)
{
    const nni_plant_log *log = &plant->log;
    const nni_plant_plan plan = {2 * plant->horizon, (plant->horizon + 1) / 2, 0, 65536};
    nni_plant_model *model = &trial->now;
    nni_plant_sums sums;
    /* A time series is judged on short runs, but must stay in bounds on a long one. */
    const nni_plant_plan whole = {4096, 4096, 0, 4096};
    if (log->inputs == 0 &&
        (!nni_plant_run(bench, model, &whole, NULL, &sums) || nni_plant_score(log, &sums) > 2))
        return;
    if (!nni_plant_run(bench, model, &plan, NULL, &sums))
        return;
    float widest = 0, squares = 0;
    for (uint32_t o = 0; o < log->outputs; o++)
        widest = nni_clamp(log->ports[log->ports_in + o].spread, widest, FLT_MAX);
    for (uint32_t o = 0; o < log->outputs; o++) {
        const float spread = log->ports[log->ports_in + o].spread / widest;
        squares += spread * spread * (float)(sums.squares[o] / (double)sums.rows);
    }
    model->error = widest * nni_sqrt(squares / (float)log->outputs);
    model->score = nni_plant_score(log, &sums);
    if (!trial->parent) { /* a new record may be longer; two integrators double in twice the time */
        const float growth = nni_plant_growth(bench, model, nni_min(2 * log->longest, 8192));
        model->score *= growth > 2 ? growth / 2 : 1;
    }
    model->evidence = 1 + (float)log->rows * independent_share(log, &sums);
    /* Longer runs lower this very score, if only by following a disturbance. A linear model has no
     * committee to cancel that, so it must gain more than its weights would by chance. */
    const float margin =
        trial->parent ? 0 : nni_clamp(0.5f * (float)model->terms / model->evidence, 0, 0.2f);
    if (model->score < (1 - margin) * trial->best.score)
        nni_plant_copy(log, &trial->best, model);
}

typedef struct plant_round {
    nni_plant_trial *trials;
    size_t horizon;
    int is_last; /* the runs are as long as they get */
} plant_round;

/* The rows that an iteration may take: fewer in early rounds, and for a costly model. */
static size_t plant_row_budget(const nni_plant_model *model, int is_late)
{
    const size_t cost = (size_t)model->channels * model->states * model->count;
    const size_t rows = nni_min(32768, nni_max(2000000000 / cost, 2048));
    return is_late && model->shape.hidden ? rows : nni_max(rows / 4, 2048);
}

static void train_plant_trial(nni_plant *plant, nni_plant_bench *bench, uint32_t index, void *user)
{
    const plant_round *round = (const plant_round *)user;
    nni_plant_trial *trial = &round->trials[index];
    nni_plant_model *model = &trial->now;
    if (!trial->active)
        return;
    const size_t budget = plant_row_budget(model, round->is_last || round->horizon > 512);
    const size_t horizon = nni_min(round->horizon, budget / 2);
    if (trial->horizon == 0 && !trial->parent) { /* least squares is a candidate too */
        nni_plant_tune_gain(bench, model, model);
        judge_plant_trial(plant, bench, trial);
    }
    if (trial->horizon != horizon) {
        trial->horizon = horizon;
        trial->offset = trial->parent ? nn_random_below(&trial->random, (uint32_t)horizon) : 0;
        trial->damping = 0.1f;
    }
    nni_plant_plan plan = {horizon, horizon, trial->offset, budget};
    nni_plant_sums sums;
    uint32_t idle = 0;
    nni_plant_tune_gain(bench, model, trial->parent ? trial->parent : model);
    /* A model that is a little unstable can be mended on shorter runs. */
    while (!(trial->active = nni_plant_run(bench, model, &plan, NULL, &sums)) && plan.horizon > 1) {
        plan.horizon = plan.pitch = plan.horizon / 2;
        plan.offset /= 2;
    }
    for (uint32_t i = 0; trial->active && i < PLANT_ITERATIONS && idle < 2; i++) {
        const float gain = iterate_plant_trial(bench, trial, &plan, &sums);
        idle = gain > 1e-3f ? 0 : idle + 1 + (gain == 0);
    }
    judge_plant_trial(plant, bench, trial);
    if (round->is_last && idle >= 2 && plan.horizon == horizon)
        trial->active = 0;
}

typedef struct plant_jobs {
    nni_plant *plant;
    nni_plant_job job;
    void *user;
    uint32_t count;
} plant_jobs;

static void do_plant_jobs(void *work, uint32_t bench)
{
    const plant_jobs *jobs = (const plant_jobs *)work;
    nni_plant *plant = jobs->plant;
    for (uint32_t i = bench; i < jobs->count; i += plant->bench_count)
        jobs->job(plant, &plant->benches[bench], i, jobs->user);
}

void nni_plant_each(nni_plant *plant, uint32_t count, nni_plant_job job, void *user)
{
    const nn_parallel *parallel = plant->config.parallel;
    const uint32_t tasks = (uint32_t)nni_min(count, plant->bench_count);
    plant_jobs jobs = {plant, job, user, count};
    if (tasks > 1)
        parallel->parallel_for(parallel->user, do_plant_jobs, &jobs, tasks);
    else
        do_plant_jobs(&jobs, 0);
}

static void report_plant_round(nni_plant *plant, const plant_round *round, uint32_t count)
{
    nn_dynamic_progress *progress = &plant->progress;
    for (uint32_t i = 0; i < count; i++) {
        const nni_plant_model *model = &round->trials[i].best;
        progress->error = nni_clamp(model->error, 0, progress->error);
        if (!model->shape.hidden)
            progress->linear_error = nni_clamp(model->error, 0, progress->linear_error);
    }
    progress->round++;
    progress->horizon = (uint32_t)round->horizon;
    if (plant->config.progress && plant->config.progress(plant->config.user, progress))
        plant->stopped = 1;
}

void nni_plant_train(nni_plant *plant, nni_plant_trial *trials, uint32_t count, size_t horizon,
                     uint32_t last_rounds)
{
    while (last_rounds > 0 && !plant->stopped) {
        const int is_last = 2 * horizon > plant->horizon;
        plant_round round = {trials, is_last ? plant->horizon : horizon, is_last};
        nni_plant_each(plant, count, train_plant_trial, &round);
        report_plant_round(plant, &round, count);
        if (is_last)
            last_rounds--;
        else
            horizon *= 4;
    }
}
