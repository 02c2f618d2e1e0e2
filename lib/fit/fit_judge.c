/* Cross-validation that goes no further than it must. A candidate enters with one fold, and gets
 * more only while a comparison is close and they are cheap. */
#include "../base/bytes.h"
#include "../base/scalar.h"
#include "../data/rows.h"
#include "job.h"

#define FIT_FOLDS_WORK 8e9 /* operations for all the folds of a candidate */
#define FIT_CLEAR_LEAD 3.0 /* over the root of the rows, in the log of the losses */
#define FIT_PEAK_SHARE 0.01
#define FIT_EXACT_LOSS 1e-10 /* below this, in scaled units, only rounding differs */

/* nni_fit_train() for any recipe, a committee's too. */
nni_fit_outcome nni_fit_teach(nni_fit_job *job, const nni_fit_recipe *recipe, nn_net *net,
                              const nn_samples *learn, const nn_samples *held)
{
    return (recipe->members ? nni_fit_train_committee : nni_fit_train)(job, recipe, net, learn,
                                                                       held);
}

nni_fit_candidate nni_fit_enter(nni_fit_job *job, const nni_fit_recipe *recipe)
{
    nni_fit_candidate candidate = {.recipe = *recipe, .folds = 1};
    nni_fit_use_fold(job, 0);
    candidate.outcome = nni_fit_attempt(job, recipe, &candidate.model);
    candidate.held[0] = nni_fit_measure(job, candidate.model.net, &job->held, SIZE_MAX);
    return candidate;
}

/* The same from `start`, which the candidate takes over, in place of a new net. */
nni_fit_candidate nni_fit_enter_from(nni_fit_job *job, const nni_fit_recipe *recipe,
                                     nni_fit_model start)
{
    nni_fit_candidate candidate = {.recipe = *recipe, .model = start, .folds = 1};
    nni_fit_use_fold(job, 0);
    candidate.outcome = nni_fit_teach(job, recipe, start.net, &job->learn, nni_fit_watched(job));
    candidate.held[0] = nni_fit_measure(job, start.net, &job->held, SIZE_MAX);
    return candidate;
}

/* Whether a recipe, as it stands, may be tried on so many folds. */
int nni_fit_affords(const nni_fit_job *job, const nni_fit_recipe *recipe, uint32_t folds)
{
    return folds <= job->folds && !recipe->may_grow && !recipe->inherited && !recipe->last &&
           (nni_fit_work(job, recipe) * folds <= FIT_FOLDS_WORK || job->folds == NNI_FIT_MAX_FOLDS);
}

/* Scores a candidate on as many folds as it can afford, up to `folds`. */
void nni_fit_extend(nni_fit_job *job, nni_fit_candidate *candidate, uint32_t folds)
{
    nni_fit_recipe recipe = candidate->recipe;
    recipe.may_grow = 0;
    while (candidate->folds < folds && nni_fit_affords(job, &recipe, candidate->folds + 1) &&
           (recipe.silent ? job->fault.status == NN_OK : nni_fit_running(job))) {
        nni_fit_model model;
        nni_fit_use_fold(job, candidate->folds);
        (void)nni_fit_attempt(job, &recipe, &model);
        candidate->held[candidate->folds] = nni_fit_measure(job, model.net, &job->held, SIZE_MAX);
        candidate->folds += recipe.silent || !job->stopped;
        nni_fit_drop(job, &model);
    }
}

nni_fit_score nni_fit_total(const nni_fit_candidate *candidate, uint32_t folds)
{
    nni_fit_score total = {0};
    for (uint32_t fold = 0; fold < nni_min(folds, candidate->folds); fold++) {
        total.loss += candidate->held[fold].loss;
        total.error += candidate->held[fold].error;
        total.wrong += candidate->held[fold].wrong;
        total.mass += candidate->held[fold].mass;
        total.target_weight += candidate->held[fold].target_weight;
        total.rows += candidate->held[fold].rows;
    }
    return total;
}

/* How many rows stand behind a score. Among classes, only those in doubt tell two nets apart. */
double nni_fit_evidence(const nni_fit_job *job, const nni_fit_score *score)
{
    if (job->peak.input_count) /* its few rows dominate the squared error */
        return score->rows * FIT_PEAK_SHARE;
    const double doubt = 4 * nni_fit_loss(score);
    return score->rows * (nni_fit_classifies(job) && doubt < 1 ? doubt : 1);
}

/* Whether the loss of `a` is below `ratio` times that of `b`. */
int nni_fit_beats(nni_fit_job *job, nni_fit_candidate *a, nni_fit_candidate *b, float ratio)
{
    for (;;) {
        const uint32_t folds = (uint32_t)nni_min(a->folds, b->folds);
        const nni_fit_score ours = nni_fit_total(a, folds), theirs = nni_fit_total(b, folds);
        const double loss = nni_fit_loss(&ours) + FIT_EXACT_LOSS;
        const double bar = (double)ratio * (nni_fit_loss(&theirs) + FIT_EXACT_LOSS);
        const double lead = (double)nni_log(nni_narrow(bar / loss));

        if (lead * lead * nni_fit_evidence(job, &ours) > FIT_CLEAR_LEAD * FIT_CLEAR_LEAD)
            return lead > 0;
        const int a_first = nni_fit_work(job, &a->recipe) > nni_fit_work(job, &b->recipe);
        nni_fit_candidate *dearer = a_first ? a : b;
        nni_fit_extend(job, dearer, folds + 1);
        nni_fit_extend(job, a_first ? b : a, (uint32_t)nni_min(dearer->folds, folds + 1));
        if (nni_min(a->folds, b->folds) == folds)
            return lead > 0;
    }
}

/* Keeps one of the two in `best`, frees the other, and returns `wins`. */
int nni_fit_replace(nni_fit_job *job, nni_fit_candidate *best, nni_fit_candidate *rival, int wins)
{
    nni_fit_expect_nothing(job);
    nni_fit_drop(job, wins ? &best->model : &rival->model);
    if (wins)
        *best = *rival;
    return wins;
}

/* Tries a recipe if it is within the budget, and returns whether it became the best. */
int nni_fit_challenge(nni_fit_job *job, nni_fit_candidate *best, const nni_fit_recipe *recipe,
                      float ratio)
{
    if (!nni_fit_running(job) || (!recipe->baseline && !nni_fit_within_budget(job, recipe)))
        return 0;
    nni_fit_candidate rival = nni_fit_enter(job, recipe);
    return nni_fit_replace(job, best, &rival, nni_fit_beats(job, &rival, best, ratio));
}
