/* Duplicated rows. A copy of a held-out row in the training fold makes cross-validation reward
 * memorization, so copies are merged into their first row, whose weight becomes their sum. The loss
 * function is unchanged.
 *
 * Rows of a few discrete inputs repeat without being copies. New data would repeat them too, so
 * they stay separate. */
#include "../base/bytes.h"
#include "../base/scalar.h"
#include "job.h"

#define DUPLICATES_MIN_DISTINCT_ROWS 16u
#define DUPLICATES_MIN_ROWS_PER_CLASS 5u
#define DUPLICATES_SAMPLE_ROWS 64u
#define DUPLICATES_CONTINUOUS_PROBABILITY                                                          \
    0.05                                /* that two values of a column are equal, at most          \
                                         */
#define DUPLICATES_MAX_COINCIDENCES 0.1 /* expected distinct rows with a new row's inputs */
#define DUPLICATES_MAX_MULTIPLICITY 8u  /* times the mean; more is a recurring state */

static uint32_t hash_values(uint32_t hash, const float *values, size_t count)
{
    uint64_t sum = hash;
    for (size_t i = 0; i < count; i++)
        sum = (sum ^ sum >> 29 ^ nni_bits(values[i])) * 0x9E3779B97F4A7C15u;
    return (uint32_t)(sum >> 32);
}

static int are_identical_values(const float *values, size_t count, size_t row, size_t other_row)
{
    for (size_t i = 0; i < count; i++)
        if (nni_bits(values[row * count + i]) != nni_bits(values[other_row * count + i]))
            return 0;
    return 1;
}

/* Sets first_rows[row] to the first row that is identical to it. Returns the distinct rows. */
static size_t find_first_rows(nni_fit_job *job, uint32_t *first_rows)
{
    const nn_samples *rows = &job->training.samples;
    const size_t inputs = job->inputs, outputs = job->outputs;
    const size_t slot_count = rows->rows + rows->rows / 2 + 1;
    uint32_t *slots = nni_fit_take(job, slot_count, sizeof *slots); /* a row plus 1, or 0 */
    size_t distinct_count = 0;
    for (size_t i = 0; slots && i < rows->rows; i++) {
        const uint32_t row = rows->index[i];
        const uint32_t hash = hash_values(hash_values(1, rows->x + row * inputs, inputs),
                                          rows->target + row * outputs, outputs);
        size_t slot = (size_t)((uint64_t)hash * slot_count >> 32);
        while (slots[slot] && !(are_identical_values(rows->target, outputs, row, slots[slot] - 1) &&
                                are_identical_values(rows->x, inputs, row, slots[slot] - 1)))
            slot = slot + 1 < slot_count ? slot + 1 : 0;
        if (!slots[slot]) {
            slots[slot] = row + 1;
            distinct_count++;
        }
        first_rows[row] = slots[slot] - 1;
    }
    job->heap.give(slots);
    return distinct_count;
}

/* Whether independently drawn rows would rarely have identical inputs. */
static int has_sparse_input_space(const nni_fit_job *job, const uint32_t *first_rows,
                                  size_t distinct_count)
{
    const nn_samples *rows = &job->training.samples;
    const size_t count = nni_min(distinct_count, DUPLICATES_SAMPLE_ROWS);
    size_t sample[DUPLICATES_SAMPLE_ROWS] = {0}; /* offsets of rows */
    for (size_t i = 0, rank = 0; i < rows->rows; i++)
        if (first_rows[rows->index[i]] == rows->index[i])
            sample[(uint64_t)rank++ * count / distinct_count] =
                (size_t)rows->index[i] * job->inputs;
    double coincidences = (double)distinct_count;
    for (uint32_t j = 0; j < job->inputs; j++) {
        double equal_pairs = 0;
        for (size_t a = 0; a < count; a++)
            for (size_t b = 0; b < a; b++)
                equal_pairs += nni_bits(rows->x[sample[a] + j]) == nni_bits(rows->x[sample[b] + j]);
        const double probability = 2 * equal_pairs / (double)(count * (count - 1));
        coincidences *= probability;
        if (probability < DUPLICATES_CONTINUOUS_PROBABILITY ||
            coincidences < DUPLICATES_MAX_COINCIDENCES)
            return 1;
    }
    return 0;
}

static void merge_into_first_rows(nni_fit_job *job, uint32_t *first_rows, size_t distinct_count)
{
    nn_samples *rows = &job->training.samples;
    uint32_t *multiplicities = nni_fit_take(job, job->given.rows, sizeof *multiplicities);
    job->weight = nni_fit_take(job, job->given.rows, sizeof *job->weight);
    if (!multiplicities || !job->weight) {
        job->heap.give(multiplicities);
        return;
    }
    double max_weight = 0;
    for (size_t i = 0; i < rows->rows; i++) {
        const double weight = rows->weight ? (double)rows->weight[rows->index[i]] : 1;
        max_weight = weight > max_weight ? weight : max_weight;
        multiplicities[first_rows[rows->index[i]]]++;
    }
    const uint64_t max_multiplicity =
        DUPLICATES_MAX_MULTIPLICITY * (uint64_t)rows->rows / distinct_count;
    size_t kept_count = 0;
    for (size_t i = 0; i < rows->rows; i++) {
        const uint32_t row = rows->index[i];
        if (multiplicities[first_rows[row]] > max_multiplicity)
            first_rows[row] = row;
        job->weight[first_rows[row]] +=
            rows->weight ? (float)((double)rows->weight[row] / max_weight) : 1;
        if (first_rows[row] == row)
            job->training.index[kept_count++] = row;
    }
    rows->rows = kept_count;
    rows->weight = job->weight;
    job->heap.give(multiplicities);
}

void nni_fit_merge_duplicates(nni_fit_job *job)
{
    const size_t row_count = job->training.samples.rows;
    if (!job->given.target || row_count <= DUPLICATES_MIN_DISTINCT_ROWS)
        return;
    uint32_t *first_rows = nni_fit_take(job, job->given.rows, sizeof *first_rows);
    if (!first_rows)
        return;
    for (size_t row = 0; row < job->given.rows; row++)
        first_rows[row] = (uint32_t)row;
    const size_t distinct_count = find_first_rows(job, first_rows);
    const size_t class_count = nni_fit_classifies(job) ? job->outputs : 0;
    if (distinct_count < row_count && distinct_count >= DUPLICATES_MIN_DISTINCT_ROWS &&
        distinct_count >= DUPLICATES_MIN_ROWS_PER_CLASS * class_count &&
        has_sparse_input_space(job, first_rows, distinct_count)) {
        merge_into_first_rows(job, first_rows, distinct_count);
        job->first_rows = first_rows;
        return;
    }
    job->heap.give(first_rows);
}
