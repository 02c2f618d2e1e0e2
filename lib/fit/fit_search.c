/* The automatic search. It draws on two families:
 *  - tanh units under Levenberg-Marquardt, whose decay and width follow from the evidence. They
 *    suit smooth functions, and cost the square of their size;
 *  - ReLU units under Adam, whose decay, input noise, width and depth are chosen by held-out rows.
 *    They suit classes, rough functions, and tables that are wide or long.
 * A larger or costlier net must be better by a margin. */
#include "../base/bytes.h"
#include "job.h"

#define FIT_SMOOTH_UNITS 6u /* at first */
#define FIT_MEMBER_UNITS 12u
#define FIT_COMMITTEE_PARAMS 1024u
#define FIT_COMMITTEE_CREDIT 1.25f /* an average seldom errs more, so it must clearly lose */
#define FIT_ROUGH_UNITS 32u
#define FIT_MOST_SMOOTH_UNITS 48
#define FIT_MOST_ROUGH_UNITS 256u
#define FIT_DECAY_STEP 3.0f
#define FIT_MARGIN 0.98f
#define FIT_ROUGH_MARGIN 0.95f /* for the luck of the many recipes that the rough family tries */
#define FIT_WITHIN_REACH 1.1f  /* of the other family's loss: tuning may yet close the gap */
#define FIT_CHEAP_WORK 1.5e10  /* operations */
#define FIT_PRECISE 1e-4       /* of the constant guess's loss: an error of 1% */
#define FIT_STARTS 4u          /* for a net so small that its start matters */

static nni_fit_recipe fit_by_route(const nni_fit_job *job, nni_fit_recipe recipe,
                                   nni_fit_route route)
{
    const int adam = route == NNI_ROUTE_ADAM;
    recipe.route = route;
    recipe.evidence = job->exact ? 0 : 2;
    recipe.activation = job->config.activation ? *job->config.activation : adam ? NN_RELU : NN_TANH;
    recipe.decay = job->exact ? 1e-4f : adam ? 0.5f : 0.1f;
    recipe.effort = job->exact ? 2 : adam && recipe.depth && !nni_fit_classifies(job) ? 1.5f : 1;
    if (adam && recipe.depth == 1 && recipe.hidden[0] < 8 && !job->config.activation)
        recipe.activation = NN_TANH; /* a few ReLU units die too easily */
    return recipe;
}

static int fit_allows_lm(const nni_fit_job *job, const nni_fit_recipe *recipe)
{
    const int usual = recipe->baseline || (!job->config.loss && !job->config.output_activation);
    return usual && (!nni_fit_classifies(job) || job->exact) && nni_fit_suits_lm(job, recipe);
}

/* Gives a shape the route that suits it best. */
nni_fit_recipe nni_fit_routed(const nni_fit_job *job, nni_fit_recipe shape)
{
    if (job->config.rule && !shape.baseline)
        return fit_by_route(job, shape, NNI_ROUTE_GIVEN);
    return fit_by_route(job, shape, fit_allows_lm(job, &shape) ? NNI_ROUTE_LM : NNI_ROUTE_ADAM);
}

/* The caller's hidden layers, or else one of `units` units, or fewer to be within the budget. */
nni_fit_recipe nni_fit_shape(const nni_fit_job *job, uint32_t units)
{
    const nn_fit_config *config = &job->config;
    nni_fit_recipe shape = {.depth = units > 0, .hidden = {units}};
    if (config->hidden_count) {
        shape.depth = config->hidden[0] ? config->hidden_count : 0;
        memcpy(shape.hidden, config->hidden, config->hidden_count * sizeof(uint32_t));
    } else {
        (void)nni_fit_narrow(job, &shape);
    }
    return nni_fit_routed(job, shape);
}

static int fit_climb_decay(nni_fit_job *job, nni_fit_candidate *best, float factor)
{
    int steps = 0;
    for (; steps < 5; steps++) {
        nni_fit_recipe recipe = best->recipe;
        recipe.decay *= factor;
        /* After a first step up comes the one down; after any other, one more the same way. */
        const int turns = steps == 0 && factor > 1;
        job->expected = recipe;
        job->expected.decay = turns ? best->recipe.decay * (1 / factor) : recipe.decay * factor;
        if (!nni_fit_challenge(job, best, &recipe, 0.998f))
            break;
    }
    return steps;
}

static void fit_climb_noise(nni_fit_job *job, nni_fit_candidate *best)
{
    static const float levels[] = {0.2f, 0.45f, 0.8f};
    nni_fit_recipe recipe = best->recipe;
    recipe.decay /= FIT_DECAY_STEP;
    for (size_t i = 0; i < NNI_COUNT(levels); i++) {
        recipe.noise = levels[i];
        if (i + 1 < NNI_COUNT(levels)) {
            job->expected = recipe;
            job->expected.noise = levels[i + 1];
        }
        if (!nni_fit_challenge(job, best, &recipe, 1) && i >= 1)
            break;
    }
}

static void fit_restart(nni_fit_job *job, nni_fit_candidate *best)
{
    for (uint32_t start = 1; start < FIT_STARTS; start++) {
        nni_fit_recipe recipe = best->recipe;
        recipe.start = start;
        if (!nni_fit_running(job))
            return;
        nni_fit_candidate rival = nni_fit_enter(job, &recipe);
        (void)nni_fit_replace(job, best, &rival, rival.held[0].loss < 0.95 * best->held[0].loss);
    }
}

/* Improves what can be chosen without changing the shape or the route. */
static void fit_tune(nni_fit_job *job, nni_fit_candidate *best)
{
    const nni_fit_recipe recipe = best->recipe;
    if (recipe.route == NNI_ROUTE_ADAM && !job->exact) {
        if (!fit_climb_decay(job, best, FIT_DECAY_STEP))
            (void)fit_climb_decay(job, best, 1 / FIT_DECAY_STEP);
        if (recipe.depth && nni_fit_classifies(job))
            fit_climb_noise(job, best);
    }
    if (recipe.route == NNI_ROUTE_LM && recipe.depth && nni_fit_work(job, &recipe) < FIT_CHEAP_WORK)
        fit_restart(job, best);
}

nni_fit_candidate nni_fit_tuned(nni_fit_job *job, const nni_fit_recipe *recipe)
{
    nni_fit_candidate best = nni_fit_enter(job, recipe);
    fit_tune(job, &best);
    return best;
}

/* Twice the units in the first hidden layer, or as near as can be afforded. Returns whether that is
 * enough more to be worth a trial. */
static int fit_double(const nni_fit_job *job, nni_fit_recipe *recipe, uint32_t most)
{
    const uint32_t units = recipe->hidden[0];
    recipe->hidden[0] = (uint32_t)nni_min(2 * units, most);
    (void)nni_fit_narrow(job, recipe);
    while (recipe->route == NNI_ROUTE_LM && recipe->hidden[0] > units &&
           !nni_fit_suits_lm(job, recipe))
        recipe->hidden[0]--;
    return recipe->hidden[0] > (job->config.max_params ? units : units + units / 3);
}

static nni_fit_recipe fit_growing(const nni_fit_job *job, nni_fit_recipe recipe)
{
    nni_fit_recipe wider = recipe;
    recipe.may_grow = fit_double(job, &wider, FIT_MOST_SMOOTH_UNITS);
    return recipe;
}

/* The share of the best loss that a larger net must get below. Few rows flatter more. */
static float fit_margin(const nni_fit_job *job)
{
    return FIT_MARGIN - 8 / (float)(job->training.samples.rows + 40);
}

static int fit_is_precise(const nni_fit_job *job, const nni_fit_candidate *candidate)
{
    return candidate->held[0].loss < FIT_PRECISE * job->constant.held[0].loss;
}

/* Doubles the units while the data fill them or show a pattern that they miss. A costly step is
 * made only if the gain of the last one, made twice more, would bring the loss below `rival`'s. */
static void fit_widen_smooth(nni_fit_job *job, nni_fit_candidate *best,
                             const nni_fit_candidate *rival)
{
    double gain = 0;
    while (best->recipe.may_grow && nni_fit_running(job)) {
        const int lost = !best->outcome.full && !fit_is_precise(job, best) &&
                         nni_fit_misses_a_pattern(job, best->model.net);
        if (!lost && !best->outcome.full)
            return;
        nni_fit_recipe recipe = best->recipe;
        (void)fit_double(job, &recipe, FIT_MOST_SMOOTH_UNITS);
        recipe = fit_growing(job, recipe);
        const double loss = best->held[0].loss;
        if (rival->folds && nni_fit_work(job, &recipe) > 4 * FIT_CHEAP_WORK &&
            loss * gain * gain > rival->held[0].loss)
            return;
        nni_fit_candidate wider = nni_fit_enter(job, &recipe);
        gain = wider.held[0].loss / (loss + 1e-30);
        if (!nni_fit_replace(job, best, &wider, gain < (lost ? 1.5 : 1)))
            return;
    }
}

/* A function that fills one wide layer often takes far fewer weights in two. */
static void fit_deepen_smooth(nni_fit_job *job, nni_fit_candidate *best)
{
    nni_fit_recipe recipe = best->recipe;
    recipe.depth = 2;
    recipe.hidden[0] = FIT_MEMBER_UNITS;
    recipe.hidden[1] = 8;
    recipe.effort = 1.5f;
    if (best->recipe.hidden[0] > FIT_MEMBER_UNITS && nni_fit_narrow(job, &recipe) &&
        nni_fit_work(job, &recipe) < FIT_CHEAP_WORK)
        (void)nni_fit_challenge(job, best, &recipe, 0.9f);
}

/* Worth trying where the net does better on its own rows, which is where starts disagree. */
static void fit_form_committee(nni_fit_job *job, nni_fit_candidate *best)
{
    nni_fit_use_fold(job, 0);
    const nni_fit_score learnt = nni_fit_measure(job, best->model.net, &job->learn, 4000);
    const nni_fit_score held = nni_fit_total(best, job->folds);
    nni_fit_recipe recipe = best->recipe;
    recipe.depth = 1;
    recipe.hidden[0] = FIT_MEMBER_UNITS;
    size_t budget = nni_min(FIT_COMMITTEE_PARAMS, 4 * job->training.samples.rows);
    if (job->config.max_params)
        budget = nni_min(budget, job->config.max_params);
    recipe.members =
        (uint32_t)nni_min((size_t)(budget / nni_fit_params(job, &recipe)), NNI_FIT_MAX_MEMBERS);
    recipe.hidden[0] *= recipe.members;
    recipe.evidence = 1.2f;
    recipe.effort = 0.3f;
    if (nni_fit_loss(&learnt) < 0.8 * nni_fit_loss(&held) && recipe.members > 2 &&
        nni_fit_work(job, &recipe) < FIT_CHEAP_WORK)
        (void)nni_fit_challenge(job, best, &recipe, FIT_COMMITTEE_CREDIT);
}

static nni_fit_recipe fit_rough_shape(const nni_fit_job *job, uint32_t depth)
{
    nni_fit_recipe recipe = {.depth = depth, .hidden = {FIT_ROUGH_UNITS, FIT_ROUGH_UNITS}};
    if (depth == 2)
        recipe.hidden[0] = job->learn.rows < 1500 ? 48 : 96;
    if (!nni_fit_narrow(job, &recipe) || (depth == 2 && recipe.hidden[1] < 8)) {
        recipe = (nni_fit_recipe){.depth = 1, .hidden = {FIT_ROUGH_UNITS}};
        (void)nni_fit_narrow(job, &recipe);
    }
    return fit_by_route(job, recipe, NNI_ROUTE_ADAM);
}

/* Two hidden layers for one, or one for two. It has no route if it is beyond the budget. */
static nni_fit_recipe fit_other_depth(const nni_fit_job *job, nni_fit_recipe recipe)
{
    recipe.depth = 3 - recipe.depth;
    recipe.hidden[1] = FIT_ROUGH_UNITS;
    if (!nni_fit_narrow(job, &recipe) || recipe.hidden[1] < 8)
        recipe.route = NNI_ROUTE_MEAN;
    return recipe;
}

/* Tries other decays and noises, more units, the other depth and longer training, in that order. */
static void fit_improve_rough(nni_fit_job *job, nni_fit_candidate *best)
{
    const float margin = fit_margin(job);
    const uint32_t most = job->learn.rows < 600    ? 2 * FIT_ROUGH_UNITS
                          : job->learn.rows < 6000 ? 4 * FIT_ROUGH_UNITS
                                                   : FIT_MOST_ROUGH_UNITS;
    fit_tune(job, best);
    nni_fit_recipe recipe, other;
    do {
        recipe = best->recipe;
        other = fit_other_depth(job, recipe);
        job->expected = other;
    } while (fit_double(job, &recipe, most) && nni_fit_challenge(job, best, &recipe, margin));

    nni_fit_expect_nothing(job);
    if (other.route == NNI_ROUTE_ADAM)
        (void)nni_fit_challenge(job, best, &other, other.depth == 2 ? margin : 1 / margin);
    recipe = best->recipe;
    recipe.effort *= 3;
    if (nni_fit_classifies(job))
        (void)nni_fit_challenge(job, best, &recipe, margin);
}

/* For an intricate border between classes, which nets with the usual decay never begin to find. */
nni_fit_recipe nni_fit_intricate(const nni_fit_job *job)
{
    nni_fit_recipe recipe = fit_rough_shape(job, 2);
    recipe.decay = 0.02f;
    recipe.effort = job->learn.rows < 4000 ? 6 : 2;
    return recipe;
}

static nni_fit_candidate fit_search_both(nni_fit_job *job, const nni_fit_recipe *first)
{
    const nni_fit_recipe deep = fit_rough_shape(job, 2), narrow = fit_growing(job, *first);
    job->expected = deep;
    nni_fit_candidate smooth = nni_fit_enter(job, &narrow);
    nni_fit_candidate rough = {.folds = 0};
    if (nni_fit_running(job))
        rough = nni_fit_enter(job, &deep);
    fit_widen_smooth(job, &smooth, &rough);
    if (job->config.max_params && !smooth.recipe.may_grow)
        fit_restart(job, &smooth);
    smooth.recipe.may_grow = 0;
    if (!fit_is_precise(job, &smooth))
        fit_deepen_smooth(job, &smooth);
    if (!fit_is_precise(job, &smooth))
        fit_form_committee(job, &smooth);
    if (!rough.folds)
        return smooth;
    if (nni_fit_beats(job, &rough, &smooth, FIT_WITHIN_REACH))
        fit_improve_rough(job, &rough);
    (void)nni_fit_replace(job, &smooth, &rough,
                          nni_fit_beats(job, &rough, &smooth, fit_margin(job) * FIT_ROUGH_MARGIN));
    return smooth;
}

/* A peak that several inputs mark is a conjunction of steps, which takes a second layer. */
static void try_peak_units(nni_fit_job *job, nni_fit_candidate *best)
{
    for (uint32_t depth = 1; depth <= nni_min(job->peak.input_count, 2); depth++) {
        const nni_fit_recipe shape = {
            .depth = depth, .hidden = {4 + 2 * job->peak.input_count, 4}, .has_peak_units = 1};
        nni_fit_recipe recipe = nni_fit_routed(job, shape);
        recipe.decay = 1e-4f;
        if (recipe.route == NNI_ROUTE_LM)
            (void)nni_fit_challenge(job, best, &recipe, 1);
    }
}

/* With no rows to judge by, the aim is the first net that reproduces them all. */
static nni_fit_candidate fit_search_exact(nni_fit_job *job)
{
    const double goal = 1e-4 * job->constant.held[0].loss;
    nni_fit_recipe recipe = nni_fit_shape(job, 4);
    nni_fit_candidate best = nni_fit_enter(job, &recipe);
    for (uint32_t start = 1; start < 3 * FIT_STARTS && best.held[0].loss > goal; start++) {
        recipe = nni_fit_shape(job, 4u << start / 3);
        recipe.start = start;
        (void)nni_fit_challenge(job, &best, &recipe, 0.9f);
    }
    return best;
}

nni_fit_candidate nni_fit_search(nni_fit_job *job)
{
    if (job->exact)
        return fit_search_exact(job);
    const nni_fit_recipe smooth = nni_fit_shape(job, FIT_SMOOTH_UNITS);
    if (smooth.route == NNI_ROUTE_LM) {
        nni_fit_candidate best = fit_search_both(job, &smooth);
        try_peak_units(job, &best);
        return best;
    }
    const nni_fit_recipe rough = fit_rough_shape(job, 1);
    nni_fit_candidate best = nni_fit_enter(job, &rough);
    fit_improve_rough(job, &best);
    const nni_fit_recipe intricate = nni_fit_intricate(job);
    if (nni_fit_classifies(job) && job->inputs <= NNI_FIT_FEW_INPUTS &&
        best.held[0].loss > 0.2 * job->constant.held[0].loss)
        (void)nni_fit_challenge(job, &best, &intricate, fit_margin(job));
    return best;
}
