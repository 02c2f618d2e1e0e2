/* A fit from start to end: check, prepare, the baselines, the method, the verdict, and a last trial
 * on all rows. */
#include "../base/bytes.h"
#include "job.h"

#define RUN_USUAL_UNITS 16u
#define RUN_AS_GOOD 0.99f        /* a net must bring the linear model's loss below this share */
#define RUN_ROWS_TO_PROVE 3u     /* for each input, that there is no signal */
#define RUN_HARMLESS 1.02f       /* times the constant guess's loss */
#define RUN_MIN_LEAKAGE 0.05     /* of the constant guess's loss */
#define RUN_MAX_SWEEP_LOSS 0.02  /* likewise */
#define RUN_NEGLIGIBLE_LOSS 1e-5 /* likewise */
#define RUN_SMALL_UNITS 4u       /* of the strongly regularized net that is tried on blocks */
#define RUN_SMALL_DECAY_FACTOR 10.0f
#define RUN_SMALL_LOSS_RATIO 0.85f

/* Whether the caller leaves open if there is to be a hidden layer. */
static int run_is_open(const nni_fit_job *job)
{
    const nn_fit_config *config = &job->config;
    if (job->source)
        return 0;
    return config->method == NN_FIT_SIMPLEST ||
           (config->method == NN_FIT_AUTOMATIC && !config->hidden_count && !config->rule);
}

/* Whether the result may be the linear model or the constant guess. */
static int run_may_simplify(const nni_fit_job *job)
{
    const nni_fit_recipe linear = {.depth = 0};
    return run_is_open(job) && nni_fit_within_budget(job, &linear);
}

static nni_fit_recipe run_first_shape(const nni_fit_job *job)
{
    const nn_rule *rule = job->config.rule;
    if (job->source)
        return nni_fit_routed(job, (nni_fit_recipe){.origin = NNI_ORIGIN_SOURCE});
    return nni_fit_shape(job, rule && (rule->needs & NN_NEEDS_ACTIVITY) ? 0 : RUN_USUAL_UNITS);
}

/* Refuses a budget, a rule or options that cannot work, before any time is spent. */
static void run_check_request(nni_fit_job *job)
{
    nni_fit_recipe shape = run_first_shape(job);
    if (job->config.method == NN_FIT_PRUNE)
        (void)nni_fit_narrow(job, &shape);
    const nni_fit_recipe linear = nni_fit_routed(job, (nni_fit_recipe){.depth = 0});
    if (run_is_open(job) && !nni_fit_within_budget(job, &shape) &&
        nni_fit_params(job, &linear) < nni_fit_params(job, &shape))
        shape = linear;
    if (nni_fit_within_budget(job, &shape)) {
        nni_fit_probe(job, &shape);
        return;
    }
    job->fault.status = job->config.max_params ? NN_ERROR_OPTION_RANGE : NN_ERROR_LIMIT;
    job->fault.params = nni_fit_params(job, &shape);
}

static void run_baselines(nni_fit_job *job)
{
    const nni_fit_recipe mean = {.route = NNI_ROUTE_MEAN, .baseline = 1, .silent = 1};
    job->constant = nni_fit_enter(job, &mean);
    nni_fit_extend(job, &job->constant, job->folds);

    const int aside = !run_may_simplify(job);
    const nni_fit_recipe linear =
        nni_fit_routed(job, (nni_fit_recipe){.baseline = aside, .silent = aside});
    job->linear = nni_fit_tuned(job, &linear);
}

static nni_fit_candidate run_method(nni_fit_job *job)
{
    const nn_fit_config *config = &job->config;
    if (job->source)
        return nni_fit_search_from_source(job);
    if (config->method == NN_FIT_GROW)
        return nni_fit_grow(job);
    if (config->method == NN_FIT_PRUNE)
        return nni_fit_prune(job);
    if (config->method == NN_FIT_AUTOMATIC && !config->hidden_count && !config->rule)
        return nni_fit_search(job);
    const nni_fit_recipe shape = run_first_shape(job);
    return nni_fit_tuned(job, &shape);
}

/* Makes a baseline the best candidate. It keeps its scores, and gives up its net. */
static void run_settle_for(nni_fit_job *job, nni_fit_candidate *baseline)
{
    (void)nni_fit_replace(job, &job->best, baseline, 1);
    baseline->model = (nni_fit_model){NULL, NULL};
}

/* The less evidence there is, the more a net must gain to be worth its size. */
static int run_beats_linear(nni_fit_job *job)
{
    const nni_fit_score linear = nni_fit_total(&job->linear, job->folds);
    const double evidence = nni_fit_evidence(job, &linear) * job->folds / job->linear.folds;
    return nni_fit_beats(job, &job->best, &job->linear, RUN_AS_GOOD - (float)(1 / (evidence + 10)));
}

static int run_linear_is_exact(const nni_fit_job *job)
{
    const double share = job->exact ? 1e-2 : 1e-9;
    return job->linear.held[0].loss <= share * job->constant.held[0].loss;
}

/* An intricate border may be drawn by so few rows that it is lost when a quarter are held out. So
 * where little was found, its recipe is judged again, by folds that hold out far fewer. */
static void run_look_closer(nni_fit_job *job)
{
    const uint32_t parts = job->parts, folds = job->folds;
    const size_t rows = job->training.samples.rows;
    const nni_fit_score found = nni_fit_total(&job->best, folds);
    const nni_fit_score guess = nni_fit_total(&job->constant, job->best.folds);
    const nni_fit_recipe recipe = nni_fit_intricate(job);
    if (!nni_fit_running(job) || !nni_fit_has_classes(job) || job->inputs > NNI_FIT_FEW_INPUTS ||
        job->config.method != NN_FIT_AUTOMATIC || folds == 1 ||
        job->report.split == NN_FIT_SPLIT_BLOCKED || rows < 64 || rows > 1000 ||
        found.loss < 0.8 * guess.loss || recipe.depth < 2)
        return;
    nni_fit_refold(job, NNI_FIT_MAX_FOLDS, NNI_FIT_MAX_FOLDS);
    nni_fit_candidate rival = nni_fit_enter(job, &recipe);
    nni_fit_extend(job, &rival, job->folds);
    const nni_fit_score closer = nni_fit_total(&rival, job->folds);
    if (!nni_fit_replace(job, &job->best, &rival,
                         nni_fit_running(job) && nni_fit_errs_less(&closer, &found))) {
        nni_fit_refold(job, parts, folds);
        return;
    }
    nni_fit_drop(job, &job->constant.model);
    nni_fit_drop(job, &job->linear.model);
    run_baselines(job);
}

/* Few rows of many inputs cannot prove a weak signal. The linear model keeps what there is of one,
 * and its decay leaves it nearly constant if there is none. */
static void run_settle_for_noise(nni_fit_job *job)
{
    const nni_fit_outcome outcome = job->best.outcome;
    const int wide = job->training.samples.rows < RUN_ROWS_TO_PROVE * (size_t)job->inputs;
    if (!wide || !nni_fit_beats(job, &job->linear, &job->constant, RUN_HARMLESS)) {
        run_settle_for(job, &job->constant);
        job->best.outcome = outcome; /* whose curves show that nothing was learnt */
    } else if (job->linear.model.net) {
        run_settle_for(job, &job->linear);
    }
}

static void run_choose(nni_fit_job *job)
{
    if (!run_may_simplify(job)) {
        job->best = run_method(job);
        return;
    }
    const nni_fit_recipe shape = run_first_shape(job);
    if (nni_fit_running(job) && !run_linear_is_exact(job) && nni_fit_within_budget(job, &shape))
        job->best = run_method(job);
    if (!job->best.model.net || !run_beats_linear(job))
        run_settle_for(job, &job->linear);
    run_look_closer(job);
    if (nni_fit_running(job) && nni_fit_is_noise(job, &job->best))
        run_settle_for_noise(job);
}

/* Random folds find the net that resolves the most detail, and blocks then test it. */
static int run_searches_on_random_folds(const nni_fit_job *job)
{
    return job->config.method == NN_FIT_AUTOMATIC && run_may_simplify(job);
}

/* Replaces the scores of the best candidate by those on blocks. It keeps its net. */
static void run_rescore_on_blocks(nni_fit_job *job)
{
    nni_fit_candidate *best = &job->best;
    const nni_fit_score random_score = nni_fit_total(best, best->folds);
    nni_fit_plan_folds(job, 1);
    nni_fit_drop(job, &job->constant.model);
    nni_fit_drop(job, &job->linear.model);
    run_baselines(job);
    best->recipe.may_grow = 0;
    nni_fit_candidate rescored = nni_fit_enter(job, &best->recipe);
    nni_fit_extend(job, &rescored, job->folds);
    nni_fit_drop(job, &rescored.model);
    memcpy(best->held, rescored.held, sizeof best->held);
    best->folds = rescored.folds;
    const nni_fit_score score = nni_fit_total(best, best->folds);
    const nni_fit_score constant = nni_fit_total(&job->constant, best->folds);
    job->has_serial_leakage = nni_fit_loss(&score) > 2 * nni_fit_loss(&random_score) +
                                                         RUN_MIN_LEAKAGE * nni_fit_loss(&constant);
}

/* A sweep beside a drifting input, such as the ambient temperature, looks like a time series. It is
 * none if the net leaves only a little white noise, which no neighboring row can give away. */
static int run_is_static_sweep(nni_fit_job *job)
{
    const nni_fit_score score = nni_fit_total(&job->best, job->best.folds);
    const nni_fit_score constant = nni_fit_total(&job->constant, job->best.folds);
    return job->has_swept_input && score.loss < RUN_MAX_SWEEP_LOSS * constant.loss &&
           !nni_fit_test_residual_autocorrelation(job, job->best.model.net, RUN_NEGLIGIBLE_LOSS);
}

/* A net that memorized the drift of a log loses to a simpler one on blocks. A classifier's squared
 * error is bounded, so it gives way only to a significantly lower error rate. */
static void run_validate_on_blocks(nni_fit_job *job)
{
    if (!job->correlation_length || job->report.split == NN_FIT_SPLIT_BLOCKED ||
        !nni_fit_running(job))
        return;
    if (run_is_static_sweep(job))
        return;
    run_rescore_on_blocks(job);
    if (job->best.recipe.route == NNI_ROUTE_MEAN || !nni_fit_running(job))
        return;
    if (nni_fit_classifies(job)) {
        nni_fit_extend(job, &job->linear, job->best.folds);
        const nni_fit_score linear = nni_fit_total(&job->linear, job->best.folds);
        const nni_fit_score net = nni_fit_total(&job->best, job->linear.folds);
        if (nni_fit_errs_less(&linear, &net))
            run_settle_for(job, &job->linear);
        return;
    }
    nni_fit_recipe small = nni_fit_shape(job, RUN_SMALL_UNITS);
    small.evidence *= RUN_SMALL_DECAY_FACTOR;
    small.effort *= 0.5f;
    if (job->best.recipe.depth)
        (void)nni_fit_challenge(job, &job->best, &small, RUN_SMALL_LOSS_RATIO);
    if (job->best.recipe.depth && !run_beats_linear(job))
        run_settle_for(job, &job->linear);
    if (nni_fit_running(job) && nni_fit_is_noise(job, &job->best))
        run_settle_for_noise(job);
}

static void run_score_fully(nni_fit_job *job)
{
    nni_fit_extend(job, &job->best, job->folds);
    job->linear.recipe.silent = 1;
    nni_fit_extend(job, &job->linear, job->best.folds);
}

/* Most routes go on from the net of the first fold. Adam's schedule, and a rule that works on
 * activities, are better begun afresh. */
static nni_fit_model run_last_start(nni_fit_job *job, nni_fit_recipe *recipe)
{
    const nni_fit_candidate *best = &job->best;
    int afresh = recipe->route == NNI_ROUTE_ADAM && !recipe->inherited;
    recipe->last = 1;
    recipe->may_grow = 0;
    recipe->decay = best->outcome.decay;
    if (recipe->route == NNI_ROUTE_LM)
        recipe->effort = 1;
    if (afresh && !nni_fit_classifies(job))
        recipe->effort *= 3;
    if (recipe->route == NNI_ROUTE_GIVEN) {
        afresh = (job->config.rule->needs & NN_NEEDS_ACTIVITY) != 0;
        recipe->epochs = afresh ? 0 : best->outcome.best_epoch / 4 + 1;
    }
    return nni_fit_inherit(job, recipe, afresh ? NULL : best->model.net);
}

/* The chosen net learns from all rows. If that is cut short, the net from before stands. */
static void run_finish(nni_fit_job *job)
{
    nni_fit_candidate *best = &job->best;
    const int validated = job->report.basis == NN_FIT_ON_VALIDATION;
    if (!nni_fit_running(job) || job->report.basis == NN_FIT_ON_TRAINING ||
        (validated && best->recipe.route == NNI_ROUTE_GIVEN))
        return;
    nni_fit_candidate last = *best;
    last.model = run_last_start(job, &last.recipe);
    const nni_fit_outcome outcome = nni_fit_teach(
        job, &last.recipe, last.model.net, &job->training.samples, validated ? &job->held : NULL);
    if (last.recipe.route == NNI_ROUTE_GIVEN && !last.recipe.epochs)
        last.outcome = outcome;
    int wins = nni_fit_running(job) && outcome.stop != NN_STOP_DIVERGED;
    if (validated) {
        last.held[0] = nni_fit_measure(job, last.model.net, &job->held, SIZE_MAX);
        wins &= last.held[0].loss < best->held[0].loss;
    }
    (void)nni_fit_replace(job, best, &last, wins);
}

static void run_report(nni_fit_job *job)
{
    nn_fit_report *report = &job->report;
    const nni_fit_candidate *best = &job->best;
    report->rule = nni_fit_rule(job, &best->recipe);
    report->trial = best->outcome.trial;
    report->epochs = best->outcome.epochs;
    report->stop = job->stopped ? NN_STOP_CALLBACK : best->outcome.stop;
    const int stuck =
        report->verdict == NN_FIT_UNDERFITS &&
        (job->exact || (job->config.rule && report->error > 1.2f * report->linear_error));
    report->converged = best->outcome.converged && !job->stopped && !stuck;
}

nn_status nni_fit_run(nni_fit_job *job)
{
    nni_fit_check(job);
    nni_fit_prepare(job);
    nni_fit_analyze_row_order(job);
    nni_fit_retain_absent_outputs(job);
    if (job->fault.status != NN_OK)
        return job->fault.status;
    nni_fit_plan_folds(job, !run_searches_on_random_folds(job));
    run_check_request(job);
    if (job->fault.status != NN_OK)
        return job->fault.status;
    if (job->given.target) {
        run_baselines(job);
        run_choose(job);
        run_validate_on_blocks(job);
        run_score_fully(job);
        run_finish(job);
        nni_fit_judge(job);
    } else {
        job->best = run_method(job);
    }
    if (job->source) {
        nni_fit_evaluate_source(job);
        nni_fit_widen_ranges(job, job->best.model.net);
    }
    if (job->best.recipe.route != NNI_ROUTE_MEAN)
        nni_fit_add_saturation_layer(job, &job->best.model);
    run_report(job);
    return job->fault.status;
}

void nni_fit_end(nni_fit_job *job)
{
    void *const blocks[] = {job->training.index,
                            job->training.statuses,
                            job->training.x_copy,
                            job->training.target_copy,
                            job->validation.index,
                            job->validation.statuses,
                            job->validation.x_copy,
                            job->validation.target_copy,
                            job->stats,
                            job->first_rows,
                            job->saturations,
                            job->reference.memory,
                            job->ports,
                            job->deviations,
                            job->weight,
                            job->order,
                            job->constant.model.memory,
                            job->linear.model.memory,
                            job->best.model.memory};
    nni_fit_forget_rounds(job);
    for (size_t i = 0; i < NNI_COUNT(blocks); i++)
        job->heap.give(blocks[i]);
}
