/* Whether the inputs predict which rows belong to a group: a nearest-neighbor test.
 *
 * Let c inliers out of N be nearer to a member than the nearest of the m other members. If
 * membership is independent of the inputs,
 *     u = 1 - (1 - (c + 1/2) / (N + 1))^m
 * is nearly uniform, and the sum of -log u over q distinct pairs has a Gamma(q) distribution
 * (Fisher's method). Distances use a few features, chosen by forward selection with a Bonferroni
 * correction, so that irrelevant inputs do not hide a pattern. The features are the inputs and the
 * prediction of the reference. */
#include "../base/bytes.h"
#include "../data/rows.h"
#include "fit_screening.h"

#define LOCALITY_MAX_MEMBERS 256u
#define LOCALITY_MAX_INLIERS 2048u
#define LOCALITY_MAX_QUERIES 96u
#define LOCALITY_MAX_DISTANCES 80000u /* queries times rows, for each feature */
#define LOCALITY_MIN_EVIDENCE 6.0f    /* -log of the significance level */
#define LOCALITY_MAX_DISTANCE 1e9f    /* in scaled units, so that squares are finite */

typedef struct locality_sample {
    size_t member_count, subject_count, count; /* the members come first, then the inliers */
    uint32_t *rows;
    uint32_t
        runs[LOCALITY_MAX_MEMBERS]; /* members with the same number do not count as neighbors */
    uint32_t queries[LOCALITY_MAX_QUERIES];
    size_t query_count;
    float *predictions, *feature; /* [count] */
    float *distances;             /* [query][count]: squared, over the selected features */
} locality_sample;

typedef struct locality_score {
    float evidence; /* -log of the p-value */
    float pure_share, nearby_share;
} locality_score;

static void sample_members(const nni_screening *screening, const nni_locality_problem *problem,
                           locality_sample *sample, size_t max_queries)
{
    uint32_t run = 0;
    size_t taken = 0;
    for (size_t i = 0; i < problem->count; i++) {
        const nni_suspect *member = &problem->members[i];
        run += !problem->ignores_runs || !i || i >= problem->subject_count ||
               !nni_are_in_same_run(member - 1, member);
        if (i != (uint64_t)taken * problem->count / sample->member_count)
            continue;
        sample->rows[taken] = screening->set->index[member->position];
        sample->runs[taken++] = run;
        sample->subject_count += i < problem->subject_count;
    }
    /* The middle of each run is a query, or an even sample of those. */
    const size_t period = (nni_min(run, taken) + max_queries - 1) / max_queries;
    for (size_t first = 0, end = 0, run_index = 0; first < taken; first = end) {
        while (end < taken && sample->runs[end] == sample->runs[first])
            end++;
        if (run_index++ % period == 0)
            sample->queries[sample->query_count++] = (uint32_t)((first + end - 1) / 2);
    }
}

/* Takes inliers at the members' sampling rate, and omits those that are members themselves. */
static void sample_inliers(const nni_screening *screening, const nni_locality_problem *problem,
                           locality_sample *sample, size_t count)
{
    const nn_samples inliers = {.index = screening->inliers, .rows = screening->inlier_count};
    uint32_t *rows = sample->rows + sample->member_count;
    nni_fit_sample(screening->job, &inliers, rows, count);
    sample->count = sample->member_count;
    for (size_t i = 0; i < count; i++) {
        const size_t cell = (size_t)rows[i] * screening->job->outputs + problem->output;
        int is_usable = nni_is_finite(screening->set->samples.target[cell]);
        for (size_t member = 0; member < sample->member_count; member++)
            is_usable &= sample->rows[member] != rows[i];
        if (is_usable)
            sample->rows[sample->count++] = rows[i];
    }
}

/* An empty cell takes the value of a random row, so that being empty explains nothing. */
static void load_feature(const nni_screening *screening, const nni_locality_problem *problem,
                         locality_sample *sample, uint32_t feature)
{
    const nni_fit_job *job = screening->job;
    const int is_input = feature < job->inputs;
    const nn_port *port = &job->ports[is_input ? feature : job->inputs + problem->output];
    /* An input that is constant among the inliers may still mark the members. */
    const double spread =
        (double)(is_input && job->deviations[feature] > 0 ? job->deviations[feature]
                                                          : port->spread);
    const float *x = screening->set->samples.x;
    nn_random random;
    nn_random_seed(&random, feature);
    for (size_t i = 0; i < sample->count; i++) {
        size_t source = i;
        float value = nni_fit_get_nan();
        for (int attempt = 0; attempt < 8 && !nni_is_finite(value); attempt++) {
            source = attempt ? nn_random_below(&random, (uint32_t)sample->count) : source;
            value = is_input ? x[(size_t)sample->rows[source] * job->inputs + feature]
                             : sample->predictions[source];
        }
        const double scaled =
            nni_is_finite(value) ? ((double)value - (double)port->fill) / spread : 0;
        sample->feature[i] =
            nni_clamp(nni_narrow(scaled), -LOCALITY_MAX_DISTANCE, LOCALITY_MAX_DISTANCE);
    }
}

static float get_query_distance(const locality_sample *sample, size_t query, size_t i)
{
    const float difference = sample->feature[i] - sample->feature[sample->queries[query]];
    return sample->distances[query * sample->count + i] + difference * difference;
}

typedef struct nearest_member {
    size_t index, candidate_count;
    float nearer_inliers; /* the expected count, with ties in random order */
} nearest_member;

static nearest_member find_nearest_member(const locality_sample *sample, size_t query)
{
    nearest_member nearest = {0, 0, 0};
    float min_distance = FLT_MAX;
    uint32_t tied_members = 0, tied_inliers = 0, nearer_inliers = 0;
    for (size_t i = 0; i < sample->member_count; i++) {
        if (sample->runs[i] == sample->runs[sample->queries[query]])
            continue;
        nearest.candidate_count++;
        const float distance = get_query_distance(sample, query, i);
        tied_members = distance < min_distance ? 1 : tied_members + (distance == min_distance);
        nearest.index = distance < min_distance ? i : nearest.index;
        min_distance = distance < min_distance ? distance : min_distance;
    }
    for (size_t i = sample->member_count; i < sample->count; i++) {
        const float distance = get_query_distance(sample, query, i);
        nearer_inliers += distance < min_distance;
        tied_inliers += distance == min_distance;
    }
    nearest.nearer_inliers =
        (float)nearer_inliers + (float)tied_inliers / (float)(tied_members + 1);
    return nearest;
}

/* -log P(Gamma(shape) > sum). */
static float get_gamma_evidence(double sum, size_t shape)
{
    if (sum < (double)shape)
        return 0;
    /* The series of the incomplete gamma function, relative to its last and largest term. */
    float log_term = 0, term = 1, series = 1;
    for (size_t k = shape ? shape - 1 : 0; k > 0; k--) {
        log_term += nni_log((float)sum / (float)k);
        term *= (float)k / (float)sum;
        series += term;
    }
    return (float)sum - log_term - nni_log(series);
}

/* Scores the selected features together with the loaded one. */
static locality_score score_locality(const locality_sample *sample)
{
    locality_score score = {0, 0, 0};
    size_t neighbors[LOCALITY_MAX_QUERIES], pair_count = 0, subject_count = 0;
    const float inlier_count = (float)(sample->count - sample->member_count);
    double sum = 0;
    for (size_t query = 0; query < sample->query_count; query++) {
        const nearest_member nearest = find_nearest_member(sample, query);
        neighbors[query] = nearest.index;
        if (sample->queries[query] < sample->subject_count) {
            subject_count++;
            score.pure_share += (float)(nearest.candidate_count && nearest.nearer_inliers < 0.5f);
            score.nearby_share += (float)(nearest.candidate_count && nearest.nearer_inliers < 2.5f);
        }
        int is_counted = !nearest.candidate_count;
        for (size_t earlier = 0; earlier < query; earlier++)
            is_counted |= sample->runs[sample->queries[earlier]] == sample->runs[nearest.index] &&
                          sample->runs[neighbors[earlier]] == sample->runs[sample->queries[query]];
        if (is_counted)
            continue;
        const float share = nni_clamp((nearest.nearer_inliers + 0.5f) / (inlier_count + 1), 0, 1);
        sum -= (double)nni_log(1 - nni_power(1 - share, nearest.candidate_count));
        pair_count++;
    }
    score.evidence = get_gamma_evidence(sum, pair_count);
    score.pure_share /= (float)nni_max(subject_count, 1);
    score.nearby_share /= (float)nni_max(subject_count, 1);
    return score;
}

/* The most members that lie beyond all inliers on one side. */
static size_t count_separated_members(const locality_sample *sample)
{
    float low = FLT_MAX, high = -FLT_MAX;
    for (size_t i = sample->member_count; i < sample->count; i++) {
        low = sample->feature[i] < low ? sample->feature[i] : low;
        high = sample->feature[i] > high ? sample->feature[i] : high;
    }
    size_t below_count = 0, above_count = 0;
    for (size_t i = 0; i < sample->member_count; i++) {
        below_count += sample->feature[i] < low;
        above_count += sample->feature[i] > high;
    }
    return nni_max(below_count, above_count);
}

/* -log of the probability that all members come first or last in a random order. With few rows this
 * exact test is stronger than that of the neighbors. */
static float get_separation_evidence(const locality_sample *sample)
{
    float evidence = -nni_log(2);
    for (size_t i = 0; i < sample->member_count; i++)
        evidence += nni_log((float)(sample->count - i) / (float)(i + 1));
    return evidence;
}

static nni_locality select_features(const nni_screening *screening,
                                    const nni_locality_problem *problem, locality_sample *sample)
{
    const uint32_t inputs = screening->job->inputs;
    const float penalty = nni_log((float)inputs + 1);
    nni_locality result = {0};
    float previous_evidence = -FLT_MAX;
    for (uint32_t step = 1; step <= NNI_FIT_MAX_PEAK_INPUTS; step++) {
        locality_score best = {previous_evidence, 0, 0};
        uint32_t best_feature = UINT32_MAX;
        for (uint32_t feature = 0; feature <= inputs; feature++) {
            load_feature(screening, problem, sample, feature);
            locality_score score = score_locality(sample);
            const size_t separated_count = step == 1 ? count_separated_members(sample) : 0;
            result.is_separated |= 10 * separated_count >= 9 * sample->member_count;
            if (separated_count == sample->member_count && !problem->ignores_runs)
                score = (locality_score){get_separation_evidence(sample), 1, 1};
            if (score.evidence > best.evidence) {
                best = score;
                best_feature = feature;
            }
        }
        if (best_feature == UINT32_MAX)
            break;
        if (best.evidence > LOCALITY_MIN_EVIDENCE + (float)step * penalty) {
            result.is_significant = 1;
            result.pure_share = nni_clamp(best.pure_share, result.pure_share, 1);
            result.nearby_share = nni_clamp(best.nearby_share, result.nearby_share, 1);
        }
        if (best_feature < inputs && best.evidence - penalty > previous_evidence)
            result.inputs[result.input_count++] = best_feature;
        previous_evidence = best.evidence;
        load_feature(screening, problem, sample, best_feature);
        for (size_t query = 0; query < sample->query_count; query++)
            for (size_t i = 0; i < sample->count; i++)
                sample->distances[query * sample->count + i] = get_query_distance(sample, query, i);
    }
    return result;
}

nni_locality nni_fit_test_locality(const nni_screening *screening,
                                   const nni_locality_problem *problem)
{
    nni_fit_job *job = screening->job;
    nni_locality result = {0};
    if (problem->count < 2)
        return result;
    locality_sample sample = {.member_count = nni_min(problem->count, LOCALITY_MAX_MEMBERS)};
    const size_t inlier_count =
        nni_min((size_t)((uint64_t)screening->inlier_count * sample.member_count / problem->count),
                LOCALITY_MAX_INLIERS);
    const size_t capacity = sample.member_count + inlier_count;
    const size_t max_queries = nni_min(LOCALITY_MAX_DISTANCES / capacity, LOCALITY_MAX_QUERIES);
    sample.rows = nni_fit_take(job, capacity, sizeof *sample.rows);
    sample.predictions = nni_fit_take(job, capacity, (max_queries + 2) * sizeof(float));
    if (sample.rows && sample.predictions) {
        sample.feature = sample.predictions + capacity;
        sample.distances = sample.feature + capacity;
        sample_members(screening, problem, &sample, max_queries);
        sample_inliers(screening, problem, &sample, inlier_count);
        for (size_t i = 0; i < sample.count; i++) {
            const int is_valid =
                nni_row_is_full(screening->set->samples.x + (size_t)sample.rows[i] * job->inputs,
                                job->inputs) &&
                nni_fit_predict_row(screening, sample.rows[i], NULL, screening->y);
            sample.predictions[i] = is_valid ? screening->y[problem->output] : nni_fit_get_nan();
        }
        if (sample.count > sample.member_count)
            result = select_features(screening, problem, &sample);
    }
    job->heap.give(sample.rows);
    job->heap.give(sample.predictions);
    return result;
}
