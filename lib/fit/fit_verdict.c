/* The errors of the chosen net beside those of the baselines, and a plain word on them. */
#include "../base/bytes.h"
#include "../base/scalar.h"
#include "../data/rows.h"
#include "job.h"

#define VERDICT_CHANCE 8.0f /* what luck and a search gain, in rows times the log of the losses */
#define VERDICT_ROWS 400u   /* that are searched for a pattern in the errors */
#define VERDICT_SMALL_LOSS 0.02 /* of the constant guess's: too little to complain of */

const char *nn_fit_verdict_text(uint32_t verdict)
{
    static const char *const texts[] = {
        "No rows could be held out, so nothing is known of the error on new rows.",
        "There is no sign of over-fitting or under-fitting.",
        "The net over-fits: it does much worse on new rows than on those that it learnt. More "
        "rows would help.",
        "The net under-fits: its errors still follow a pattern. More units, longer training or "
        "other settings would help.",
        "Nothing beats a constant guess: as far as these rows show, the targets are noise.",
        "The residuals are autocorrelated: the targets depend on earlier rows, or on a drifting "
        "quantity that is not an input. For a log in time order, fit a dynamic model."};
    return verdict < NNI_COUNT(texts) ? texts[verdict] : NULL;
}

/* Whether the share of rows in the wrong class is lower in `a`, by three standard errors. */
int nni_fit_errs_less(const nni_fit_score *a, const nni_fit_score *b)
{
    const double ours = a->wrong / a->mass, theirs = b->wrong / b->mass, gain = theirs - ours;
    return gain > 0 && gain * gain * a->rows > 9 * theirs * (1 - theirs);
}

/* Whether a candidate gains no more over the constant guess than chance would. */
int nni_fit_is_noise(nni_fit_job *job, nni_fit_candidate *candidate)
{
    if (job->exact)
        return job->constant.held[0].error == 0;
    for (;;) {
        const uint32_t folds = candidate->folds;
        const nni_fit_score ours = nni_fit_total(candidate, folds);
        const nni_fit_score guess = nni_fit_total(&job->constant, folds);
        const float ratio = nni_narrow((guess.loss + 1e-30) / (ours.loss + 1e-30));
        if ((float)nni_fit_count_independent_rows(job, ours.rows) * nni_log(ratio) >
                VERDICT_CHANCE ||
            (nni_fit_has_classes(job) && nni_fit_errs_less(&ours, &guess)))
            return 0;
        nni_fit_extend(job, candidate, folds + 1);
        if (candidate->folds == folds)
            return 1;
    }
}

/* The nearest of the rows that is not the same point. */
static size_t verdict_neighbour(const nni_fit_job *job, const uint32_t *index, size_t count,
                                size_t of)
{
    const float *x = job->learn.x + (size_t)index[of] * job->inputs;
    size_t nearest = count;
    float least = FLT_MAX;
    for (size_t i = 0; i < count; i++) {
        const float *other = job->learn.x + (size_t)index[i] * job->inputs;
        float distance = 0;
        for (uint32_t j = 0; j < job->inputs && distance < least; j++) {
            const float gap = (x[j] - other[j]) / job->ports[j].spread;
            distance += gap * gap;
        }
        if (distance > 0 && distance < least) {
            least = distance;
            nearest = i;
        }
    }
    return nearest;
}

/* Noise at one row says nothing of that at its neighbour; a shape that the net missed does. */
int nni_fit_misses_a_pattern(nni_fit_job *job, nn_net *net)
{
    const size_t count = nni_min(job->learn.rows, VERDICT_ROWS), outputs = job->outputs;
    uint32_t *index = nni_fit_take(job, count, sizeof *index);
    float *misses = nni_fit_take(job, count + 1, outputs * sizeof(float));
    double alike = 0, size = 0;
    if (index && misses) {
        nni_fit_sample(job, &job->learn, index, count);
        for (size_t i = 0; i < count; i++) {
            float *miss = misses + i * outputs;
            const float *target = job->learn.target + index[i] * outputs;
            const int ran =
                nni_fit_predict(net, job->learn.x + (size_t)index[i] * job->inputs, miss, 1);
            for (size_t k = 0; k < outputs; k++)
                miss[k] = ran && nni_is_finite(target[k])
                              ? (miss[k] - target[k]) / job->ports[job->inputs + k].spread
                              : 0;
        }
        for (size_t i = 0; i < count; i++) {
            const float *other = misses + verdict_neighbour(job, index, count, i) * outputs;
            for (size_t k = 0; k < outputs; k++) {
                alike += (double)misses[i * outputs + k] * (double)other[k];
                size += (double)misses[i * outputs + k] * (double)misses[i * outputs + k];
            }
        }
    }
    job->heap.give(index);
    job->heap.give(misses);
    return alike > 0.5 * size;
}

/* Where the inputs vary slowly, so does the net's approximation error, however small it is. */
static int has_autocorrelated_residuals(nni_fit_job *job)
{
    const nni_row_order order = job->row_order;
    if (job->exact || order == NNI_ORDER_SORTED ||
        (nni_fit_classifies(job) && order != NNI_ORDER_SERIAL))
        return 0;
    const double negligible_loss = nni_fit_classifies(job)     ? VERDICT_SMALL_LOSS
                                   : order == NNI_ORDER_RANDOM ? 1e-9
                                   : order == NNI_ORDER_SWEEP  ? 1e-4
                                                               : 1e-5;
    return nni_fit_test_residual_autocorrelation(job, job->best.model.net, negligible_loss);
}

static uint32_t verdict_of(nni_fit_job *job, double learnt, double held, double guess,
                           double linear)
{
    nni_fit_candidate *best = &job->best;
    const int poor = learnt > VERDICT_SMALL_LOSS * guess && best->recipe.route != NNI_ROUTE_MEAN;
    if (job->report.basis == NN_FIT_ON_TRAINING)
        return poor && learnt > 0.25 * guess ? NN_FIT_UNDERFITS : NN_FIT_UNJUDGED;
    if (poor && (learnt > 1.2 * linear || nni_fit_misses_a_pattern(job, best->model.net)))
        return NN_FIT_UNDERFITS;
    if (held > 2 * learnt && held - learnt > (nni_fit_has_classes(job) ? 0.4 : 0.15) * guess)
        return NN_FIT_OVERFITS;
    if (best->recipe.route != NNI_ROUTE_MEAN && !nni_fit_is_noise(job, best))
        return NN_FIT_SOUND;
    return nni_fit_is_noise(job, &job->linear) ? NN_FIT_NOISE : NN_FIT_UNDERFITS;
}

/* All three errors come from the same rows. */
void nni_fit_judge(nni_fit_job *job)
{
    nn_fit_report *report = &job->report;
    const uint32_t folds = (uint32_t)nni_min(job->best.folds, job->linear.folds);
    const nni_fit_score net = nni_fit_total(&job->best, folds);
    const nni_fit_score linear = nni_fit_total(&job->linear, folds);
    const nni_fit_score guess = nni_fit_total(&job->constant, folds);
    const nni_fit_score learnt =
        nni_fit_measure(job, job->best.model.net, &job->training.samples, SIZE_MAX);
    report->judged_rows = net.rows;
    report->fold_count = report->split == NN_FIT_SPLIT_NONE ? 0 : job->parts;
    report->evaluated_folds = report->split == NN_FIT_SPLIT_NONE ? 0 : folds;
    report->error = nni_fit_error(job, &net);
    report->linear_error = nni_fit_error(job, &linear);
    report->constant_error = nni_fit_error(job, &guess);
    report->training_error = nni_fit_error(job, &learnt);
    report->verdict = verdict_of(job, nni_fit_loss(&learnt), nni_fit_loss(&net),
                                 nni_fit_loss(&guess), nni_fit_loss(&linear));
    if (job->has_serial_leakage && report->verdict == NN_FIT_SOUND)
        report->verdict = NN_FIT_OVERFITS;
    /* Along a single sweep, a shape that the net missed is the simpler cause. */
    if (has_autocorrelated_residuals(job))
        report->verdict = job->row_order == NNI_ORDER_SWEEP && report->verdict != NN_FIT_NOISE
                              ? NN_FIT_UNDERFITS
                              : NN_FIT_AUTOCORRELATED;
}
