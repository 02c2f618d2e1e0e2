/* One trial: a net learns from some rows by the route that its recipe names. Lengths and limits are
 * counted in arithmetic, never in time, so that a fit is the same on every run. */
#include "../base/bytes.h"
#include "../base/scalar.h"
#include "../rules/lm.h"
#include "job.h"

#define FIT_CURVE_ROWS 500u  /* that a point of a curve is measured on */
#define FIT_CURVE_POINTS 30u /* of a trial with many short epochs */

#define FIT_LM_ITERATIONS 100
#define FIT_LM_PARAMS 1200u
#define FIT_LM_WORK 1.5e9   /* operations in an iteration */
#define FIT_LM_WINDOW 10u   /* iterations over which progress is judged */
#define FIT_FOCUS_PERIOD 5u /* iterations between new decays for the inputs */

#define FIT_ADAM_STEPS 1000 /* at least */
#define FIT_ADAM_EPOCHS 60.0
#define FIT_ADAM_ROWS 5e5   /* shown in a trial, at most */
#define FIT_ADAM_WORK 2e10  /* operations in a trial, at most */
#define FIT_ADAM_BATCH 128u /* at most */
#define FIT_NOISE_TABLE 4096u

#define FIT_NEGLIGIBLE_LOSS 1e-3f

typedef struct fit_trial {
    nni_fit_job *job;
    const nni_fit_recipe *recipe;
    nn_net *net;
    nn_trainer *trainer;
    const nn_samples *learn, *held;
    nni_fit_outcome outcome;
} fit_trial;

/* Tells the caller of an epoch, and returns whether to go on. */
static int fit_announce(fit_trial *trial, uint32_t epoch)
{
    nni_fit_job *job = trial->job;
    trial->outcome.epochs = epoch;
    if (trial->recipe->silent)
        return job->fault.status == NN_OK;
    if (job->config.progress && nni_fit_running(job)) {
        nn_fit_progress progress = {.size = sizeof progress,
                                    .trial = trial->outcome.trial,
                                    .epoch = epoch,
                                    .params = (uint32_t)nn_net_param_count(trial->net),
                                    .validation_error = -1};
        nni_fit_score score = nni_fit_measure(job, trial->net, trial->learn, FIT_CURVE_ROWS);
        progress.training_error = nni_fit_error(job, &score);
        if (trial->held) {
            score = nni_fit_measure(job, trial->net, trial->held, FIT_CURVE_ROWS);
            progress.validation_error = nni_fit_error(job, &score);
        }
        job->stopped = job->config.progress(job->config.user, &progress) != 0;
    }
    if (job->stopped)
        trial->outcome.stop = NN_STOP_CALLBACK;
    return nni_fit_running(job);
}

static void fit_set(fit_trial *trial, const char *option, float value)
{
    nni_fit_job *job = trial->job;
    if (job->fault.status != NN_OK)
        return;
    const nn_status status = nn_trainer_set(trial->trainer, option, value);
    if (!nni_fit_require(job, status == NN_OK, status,
                         status == NN_ERROR_OPTION ? "this option does not apply to the rule"
                                                   : "the value is outside this option's range"))
        job->fault.name = option;
}

static uint32_t fit_epoch_limit(const fit_trial *trial, double wanted)
{
    const uint32_t most = trial->recipe->silent ? 0 : trial->job->config.epochs;
    return most && most < wanted ? most : (uint32_t)wanted + (wanted < 1);
}

/* Whether a step was made. One that overflows ends the trial, but is no error. */
static int fit_step(fit_trial *trial, const nn_samples *rows)
{
    const nn_status status = nn_trainer_step_samples(trial->trainer, rows, NULL);
    if (status == NN_ERROR_OVERFLOW)
        trial->outcome.stop = NN_STOP_DIVERGED;
    return status != NN_ERROR_OVERFLOW && nni_fit_try(trial->job, status);
}

static void fit_by_mean(fit_trial *trial)
{
    nni_fit_job *job = trial->job;
    const nn_samples *rows = trial->learn;
    float *bias = nni_fit_take(job, job->outputs, sizeof(float));
    if (!bias)
        return;
    for (uint32_t k = 0; k < job->outputs; k++) {
        double sum = 0, mass = 0;
        for (size_t i = 0; i < rows->rows; i++) {
            const size_t row = nni_fit_row(rows, i);
            if (!nni_is_finite(rows->target[row * job->outputs + k]))
                continue;
            const double weight = rows->weight ? (double)rows->weight[row] : 1;
            sum += weight * (double)rows->target[row * job->outputs + k];
            mass += weight;
        }
        nn_port port = {0};
        nn_layer layer = {0};
        (void)nn_net_get_port(trial->net, job->inputs + k, &port);
        (void)nn_net_get_layer(trial->net, 1, &layer);
        const float mean =
            mass > 0 ? (float)((sum / mass - (double)port.center) / (double)port.spread) : 0;
        bias[k] = layer.activation == NN_LINEAR ? mean : nni_log(mean + 1e-9f);
        if (layer.activation == NN_SIGMOID)
            bias[k] -= nni_log(1 - mean + 1e-9f);
    }
    (void)nni_fit_try(job, nn_net_set_bias(trial->net, 1, bias));
    job->heap.give(bias);
    (void)fit_announce(trial, 1);
}

/* The rows that an iteration of Levenberg-Marquardt can afford. */
static size_t fit_lm_rows(const nni_fit_job *job, const nni_fit_recipe *recipe, size_t rows)
{
    const double params = (double)nni_fit_params(job, recipe) + 32;
    const double most = FIT_LM_WORK * (recipe->last ? 4 : 1) / (params * params * job->outputs);
    return most < (double)rows ? (size_t)most + 1 : rows;
}

int nni_fit_suits_lm(const nni_fit_job *job, const nni_fit_recipe *recipe)
{
    const uint64_t params = nni_fit_params(job, recipe);
    const size_t rows = fit_lm_rows(job, recipe, job->learn.rows);
    return params <= FIT_LM_PARAMS && (rows == job->learn.rows || rows >= 3 * params);
}

static int fit_focuses(const nni_fit_recipe *recipe)
{
    return recipe->depth && recipe->evidence > 0 && recipe->origin == NNI_ORIGIN_NEW;
}

static void fit_iterate_lm(fit_trial *trial, const nn_samples *rows)
{
    const nni_fit_recipe *recipe = trial->recipe;
    const float params = (float)nn_net_param_count(trial->net);
    const double planned = FIT_LM_ITERATIONS * (double)recipe->effort;
    const uint32_t limit = fit_epoch_limit(trial, planned);
    /* A net that has yet to find its function takes it for noise, and would decay to nothing. */
    const uint32_t patience =
        recipe->depth && !recipe->last && !recipe->inherited && trial->job->inputs <= 4 ? 20 : 1;
    float errors[FIT_LM_WINDOW] = {0};
    for (uint32_t epoch = 1; fit_step(trial, rows); epoch++) {
        if (epoch == patience)
            fit_set(trial, "evidence", recipe->evidence);
        if (fit_focuses(recipe) &&
            (recipe->last ? epoch == 1 || epoch % FIT_FOCUS_PERIOD == 0
                          : epoch >= patience + 8 && epoch % FIT_FOCUS_PERIOD == 0))
            nni_fit_focus(trial->job, trial->net, 1);
        const nni_lm_report report = nni_lm_report_of(trial->trainer);
        float *earlier = &errors[epoch % FIT_LM_WINDOW];
        const int settled = epoch > patience + FIT_LM_WINDOW &&
                            nni_abs(*earlier - report.error) <= 0.005f * report.error;
        *earlier = report.error;
        trial->outcome.decay = report.decay;
        trial->outcome.full = report.effective > 0.7f * params;
        if (!fit_announce(trial, epoch) || settled ||
            (recipe->may_grow && trial->outcome.full && epoch >= patience + 25))
            return;
        if (epoch == limit) {
            trial->outcome.stop = limit < (uint32_t)planned ? NN_STOP_EPOCHS : NN_STOP_PATIENCE;
            return;
        }
    }
}

static void fit_by_lm(fit_trial *trial)
{
    nni_fit_job *job = trial->job;
    const nn_samples *all = trial->learn;
    nn_samples rows = *all;
    rows.rows = fit_lm_rows(job, trial->recipe, all->rows);
    uint32_t *index = nni_fit_take(job, rows.rows, sizeof *index);
    if (!index)
        return;
    nni_fit_sample(job, all, index, rows.rows);
    rows.index = index;
    fit_set(trial, "decay", nni_clamp(trial->recipe->decay, 0, 1e4f));
    fit_set(trial, "evidence", 0);
    fit_iterate_lm(trial, &rows);
    if (fit_focuses(trial->recipe))
        nni_fit_focus(job, trial->net, 0);
    job->heap.give(index);
}

static uint32_t fit_adam_batch(const nni_fit_job *job, size_t rows)
{
    const uint32_t least = nni_fit_classifies(job) ? 32 : 64;
    return rows < least   ? (uint32_t)nni_max(rows, 1)
           : rows < 4000  ? least
           : rows < 16000 ? 64
                          : FIT_ADAM_BATCH;
}

static double fit_adam_epochs(const nni_fit_job *job, const nni_fit_recipe *recipe, size_t rows)
{
    const double work = 6 * (double)nni_fit_params(job, recipe), spare = recipe->last ? 16 : 1;
    const double least = FIT_ADAM_STEPS * (recipe->depth ? 1 : 0.5) * fit_adam_batch(job, rows);
    double shown = FIT_ADAM_EPOCHS * (double)rows;
    shown = shown < spare * FIT_ADAM_ROWS ? shown : spare * FIT_ADAM_ROWS;
    shown = shown * work < spare * FIT_ADAM_WORK ? shown : spare * FIT_ADAM_WORK / work;
    return (double)recipe->effort * (shown > least ? shown : least) / (double)rows;
}

double nni_fit_work(const nni_fit_job *job, const nni_fit_recipe *recipe)
{
    const double params = (double)nni_fit_params(job, recipe), rows = (double)job->learn.rows;
    if (recipe->route == NNI_ROUTE_MEAN)
        return rows;
    if (recipe->route == NNI_ROUTE_ADAM)
        return fit_adam_epochs(job, recipe, job->learn.rows) * rows * 6 * (params + 1000);
    if (recipe->route == NNI_ROUTE_GIVEN)
        return 1000 * rows * 6 * (params + 1000);
    const double members = recipe->members ? recipe->members : 1, each = params / members;
    return members * (double)recipe->effort * FIT_LM_ITERATIONS * each * each *
           (rows * job->outputs + each);
}

/* The rows of one step. */
typedef struct fit_batch {
    uint32_t index[FIT_ADAM_BATCH];
    float *x, *target, *weight; /* copies, when noise is added */
    float *noise; /* normal numbers; each row takes a run of them from a random place */
    nn_random random;
    uint32_t *order; /* of the rows; shuffled as it is used */
    uint32_t position;
} fit_batch;

static void fit_gather(const fit_trial *trial, fit_batch *batch, size_t rows)
{
    const nn_samples *from = trial->learn;
    const size_t inputs = trial->job->inputs, outputs = trial->job->outputs;
    const float *deviations = trial->job->deviations;
    for (size_t i = 0; i < rows; i++) {
        const uint32_t at = batch->position, left = (uint32_t)from->rows - at;
        const uint32_t bits = nn_random_bits(&batch->random);
        const uint32_t pick = at + (uint32_t)((uint64_t)bits * left >> 32);
        const size_t row = batch->index[i] = batch->order[pick];
        batch->order[pick] = batch->order[at];
        batch->order[at] = (uint32_t)row;
        batch->position = left > 1 ? at + 1 : 0;
        if (!batch->x)
            continue;
        const float *noise = batch->noise + bits % FIT_NOISE_TABLE;
        for (size_t j = 0; j < inputs; j++)
            batch->x[i * inputs + j] = from->x[row * inputs + j] + deviations[j] * noise[j];
        memcpy(batch->target + i * outputs, from->target + row * outputs, outputs * sizeof(float));
        batch->weight[i] = from->weight ? from->weight[row] : 1;
    }
}

/* The rate falls in a straight line to zero, which leaves little to gain from stopping early. */
static void fit_iterate_adam(fit_trial *trial, fit_batch *batch, uint32_t size)
{
    const nni_fit_job *job = trial->job;
    const nni_fit_recipe *recipe = trial->recipe;
    const size_t count = trial->learn->rows;
    const uint32_t epochs = fit_epoch_limit(trial, fit_adam_epochs(job, recipe, count));
    const uint32_t period = epochs / FIT_CURVE_POINTS + 1;
    const uint64_t steps = ((uint64_t)epochs * count + size - 1) / size;
    const float rate = (!recipe->depth                             ? 0.03f
                        : nni_fit_classifies(job) || count >= 1500 ? 0.01f
                                                                   : 0.015f) *
                       (recipe->rate_divisor > 0 ? 1 / recipe->rate_divisor : 1) *
                       nni_sqrt(64 / (float)nni_max(job->inputs, 64));
    const nn_samples *from = trial->learn;
    const nn_samples rows =
        batch->x
            ? (nn_samples){batch->x, batch->target, from->weight ? batch->weight : NULL, NULL, size}
            : (nn_samples){from->x, from->target, from->weight, batch->index, size};
    uint64_t step = 0;
    for (uint32_t epoch = 1; epoch <= epochs; epoch++) {
        for (; step * size < (uint64_t)epoch * count; step++) {
            fit_set(trial, "rate", rate * (float)(steps - step) / (float)steps + 1e-8f);
            fit_gather(trial, batch, size);
            if (!fit_step(trial, &rows))
                return;
        }
        if ((epoch % period == 0 || epoch == epochs) && !fit_announce(trial, epoch))
            return;
    }
    if (epochs == job->config.epochs)
        trial->outcome.stop = NN_STOP_EPOCHS;
}

static void fit_make_noise(const fit_trial *trial, fit_batch *batch, size_t size)
{
    nni_fit_job *job = trial->job;
    const size_t noises = FIT_NOISE_TABLE + job->inputs;
    batch->x = nni_fit_take(job, size * (job->inputs + job->outputs + 1) + noises, sizeof(float));
    if (!batch->x)
        return;
    batch->target = batch->x + size * job->inputs;
    batch->weight = batch->target + size * job->outputs;
    batch->noise = batch->weight + size;
    for (size_t i = 0; i < noises; i++)
        batch->noise[i] = trial->recipe->noise * nn_random_normal(&batch->random);
}

static void fit_by_adam(fit_trial *trial)
{
    nni_fit_job *job = trial->job;
    const nni_fit_recipe *recipe = trial->recipe;
    const size_t count = trial->learn->rows;
    const uint32_t size = fit_adam_batch(job, count);
    fit_batch batch = {.order = nni_fit_take(job, count, sizeof(uint32_t))};
    nn_random_seed(&batch.random, ~job->config.seed + recipe->start);
    if (recipe->noise > 0)
        fit_make_noise(trial, &batch, size);
    fit_set(trial, "l2", nni_clamp(recipe->decay / (float)count, 0, 1));
    if (batch.order && job->fault.status == NN_OK) {
        for (size_t i = 0; i < count; i++)
            batch.order[i] = (uint32_t)nni_fit_row(trial->learn, i);
        fit_iterate_adam(trial, &batch, size);
    }
    job->heap.give(batch.order);
    job->heap.give(batch.x);
}

static int32_t fit_relay(void *user, const nn_progress *progress)
{
    return !fit_announce(user, progress->epoch);
}

static void fit_by_given_rule(fit_trial *trial)
{
    nni_fit_job *job = trial->job;
    const nn_fit_config *config = &job->config;
    const size_t rows = trial->learn->rows;
    const int on_activities = (config->rule->needs & NN_NEEDS_ACTIVITY) != 0;
    const int has_aim = !on_activities || (config->rule->needs & NN_NEEDS_ERROR);
    const size_t usual = !has_aim ? nni_max(20000 / rows, 10) : nni_max(80000 / rows, 1000);
    const uint32_t limit = config->epochs ? config->epochs : (uint32_t)usual;
    const nn_run_config run = {.size = sizeof run,
                               .epochs = trial->recipe->epochs ? trial->recipe->epochs : limit,
                               .batch = config->batch,
                               .patience = on_activities ? 0
                                           : trial->held ? (rows < 10000 ? 50 : 10)
                                                         : 1000,
                               .flags = trial->learn->target ? 0 : NN_RUN_KEEP_LAST,
                               .goal = on_activities ? 0
                                       : job->exact  ? 1e-5f
                                                     : 0,
                               .validation = on_activities ? NULL : trial->held,
                               .progress = fit_relay,
                               .user = trial};
    nn_progress result = {.size = sizeof result};
    const nn_status status = nn_trainer_run(trial->trainer, trial->learn, &run, &result);
    const int refuses_targets = status == NN_ERROR_RULE && trial->learn->target && !has_aim;
    if (!nni_fit_require(job, status == NN_OK, status,
                         refuses_targets ? "this rule takes no targets" : NULL)) {
        job->fault.name = status == NN_OK ? NULL : config->rule->name;
        return;
    }
    trial->outcome.epochs = result.epoch;
    trial->outcome.best_epoch = result.best_epoch;
    trial->outcome.stop = result.stop;
    trial->outcome.converged =
        result.stop == NN_STOP_EPOCHS &&
        (!has_aim || (!on_activities && result.best_loss < FIT_NEGLIGIBLE_LOSS));
}

const nn_rule *nni_fit_rule(const nni_fit_job *job, const nni_fit_recipe *recipe)
{
    return recipe->route == NNI_ROUTE_GIVEN  ? job->config.rule
           : recipe->route == NNI_ROUTE_ADAM ? nn_rule_adam()
           : recipe->route == NNI_ROUTE_LM   ? nn_rule_lm()
                                             : NULL;
}

/* Returns the trainer's memory. */
static void *fit_make_trainer(fit_trial *trial)
{
    nni_fit_job *job = trial->job;
    const nn_rule *rule = nni_fit_rule(job, trial->recipe);
    const nn_loss usual = trial->recipe->huber > 0  ? NN_LOSS_HUBER
                          : nni_fit_classifies(job) ? NN_LOSS_ENTROPY
                                                    : NN_LOSS_SQUARED;
    const nn_trainer_config config = {
        .size = sizeof config,
        .loss = trial->recipe->baseline ? usual : job->loss,
        .flags = job->has_missing_targets ? NN_TRAINER_ALLOW_MISSING_TARGETS : 0u,
        .parallel = job->config.parallel};
    size_t bytes = 0;
    if (!rule || job->fault.status != NN_OK)
        return NULL;
    if (!nni_fit_try(job, nn_trainer_size(trial->net, rule, &config, &bytes)))
        job->fault.name = rule->name;
    void *memory = nni_fit_take(job, bytes, 1);
    if (memory)
        (void)nni_fit_try(
            job, nn_trainer_init(&trial->trainer, memory, bytes, trial->net, rule, &config));
    if (trial->recipe->huber > 0)
        fit_set(trial, "huber", trial->recipe->huber);
    if (trial->recipe->forget > 0)
        fit_set(trial, "l1", trial->recipe->forget);
    for (uint32_t i = 0; trial->recipe->route == NNI_ROUTE_GIVEN && i < job->config.setting_count;
         i++)
        fit_set(trial, job->config.settings[i].name, job->config.settings[i].value);
    return memory;
}

/* Makes the net and the trainer of a recipe only to hear whether they can be made. */
void nni_fit_probe(nni_fit_job *job, const nni_fit_recipe *recipe)
{
    nni_fit_model model = nni_fit_make(job, recipe);
    fit_trial trial = {.job = job, .recipe = recipe, .net = model.net};
    job->heap.give(fit_make_trainer(&trial));
    nni_fit_drop(job, &model);
}

nni_fit_outcome nni_fit_train(nni_fit_job *job, const nni_fit_recipe *recipe, nn_net *net,
                              const nn_samples *learn, const nn_samples *held)
{
    static void (*const routes[])(fit_trial *) = {fit_by_mean, fit_by_lm, fit_by_adam,
                                                  fit_by_given_rule};
    fit_trial trial = {job, recipe, net, NULL, learn, held, {.stop = NN_STOP_CONVERGED}};
    trial.outcome.trial = recipe->silent ? 0 : ++job->trials;
    trial.outcome.decay = recipe->decay;
    void *memory = fit_make_trainer(&trial);
    if (job->fault.status == NN_OK)
        routes[recipe->route](&trial);
    job->heap.give(memory);
    trial.outcome.converged |= trial.outcome.stop <= NN_STOP_CONVERGED;
    return trial.outcome;
}
