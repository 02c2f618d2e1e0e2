/* The assignment of training rows to folds. */
#include "../base/bytes.h"
#include "job.h"

#define FOLDS_VALIDATION_ROWS 1500u  /* enough to compare candidates */
#define FOLDS_SEARCH_ROWS 100000u    /* enough to choose hyperparameters */
#define FOLDS_BLOCK_LENGTHS 8u       /* correlation lengths in a block, at least */
#define FOLDS_MAX_BLOCKS 8u          /* in one fold */
#define FOLDS_VALIDATION_LENGTHS 40u /* correlation lengths to validate on */
#define FOLDS_DRAWS_PER_LENGTH 5.0   /* nearly independent residuals in one of them */

/* A row from each of `count` intervals; even steps could coincide with a period of the data. */
void nni_fit_sample(const nni_fit_job *job, const nn_samples *rows, uint32_t *index, size_t count)
{
    nn_random random;
    nn_random_seed(&random, job->config.seed);
    for (uint64_t i = 0; i < count; i++) {
        const uint32_t first = (uint32_t)(i * rows->rows / count);
        const uint32_t next = (uint32_t)((i + 1) * rows->rows / count);
        index[i] = (uint32_t)nni_fit_row(rows, first + nn_random_below(&random, next - first));
    }
}

static uint32_t select_basis(const nni_fit_job *job)
{
    if (job->config.validation)
        return NN_FIT_ON_VALIDATION;
    const int continues_by_rule =
        job->source && job->config.rule && !(job->config.flags & NN_FIT_IN_TIME_ORDER);
    return job->exact || !job->given.target || continues_by_rule ? NN_FIT_ON_TRAINING
                                                                 : NN_FIT_ON_HELD_OUT;
}

static uint32_t select_split(const nni_fit_job *job, int allows_blocks)
{
    if (job->report.basis != NN_FIT_ON_HELD_OUT)
        return NN_FIT_SPLIT_NONE;
    if (job->config.flags & NN_FIT_IN_TIME_ORDER)
        return NN_FIT_SPLIT_LAST_ROWS;
    if (job->correlation_length && allows_blocks)
        return NN_FIT_SPLIT_BLOCKED;
    return nni_fit_classifies(job) ? NN_FIT_SPLIT_STRATIFIED : NN_FIT_SPLIT_RANDOM;
}

void nni_fit_plan_folds(nni_fit_job *job, int allows_blocks)
{
    const size_t rows = job->training.samples.rows;
    job->report.basis = select_basis(job);
    job->report.split = select_split(job, allows_blocks);
    uint64_t validation_rows = FOLDS_VALIDATION_ROWS;
    if (job->report.split == NN_FIT_SPLIT_BLOCKED &&
        job->correlation_length > validation_rows / FOLDS_VALIDATION_LENGTHS)
        validation_rows = (uint64_t)job->correlation_length * FOLDS_VALIDATION_LENGTHS;
    const uint32_t parts =
        rows < 64 ? 8 : (uint32_t)nni_min(nni_max((size_t)(rows / validation_rows), 4), 20);
    uint32_t folds = 1;
    if (job->report.split != NN_FIT_SPLIT_NONE && job->report.split != NN_FIT_SPLIT_LAST_ROWS)
        folds = (uint32_t)nni_min(parts, (size_t)(1 + validation_rows * parts / (rows + 1)));
    if (!job->order)
        job->order = nni_fit_take(job, rows, sizeof *job->order);
    nni_fit_refold(job, parts, folds);
}

/* The effective sample size of held-out rows. */
double nni_fit_count_independent_rows(const nni_fit_job *job, size_t rows)
{
    const double length = (double)job->correlation_length;
    const int is_reduced = job->report.split == NN_FIT_SPLIT_BLOCKED &&
                           length > FOLDS_DRAWS_PER_LENGTH && !nni_fit_classifies(job);
    return (double)rows * (is_reduced ? FOLDS_DRAWS_PER_LENGTH / length : 1);
}

/* Scores from before and after this do not compare. */
void nni_fit_refold(nni_fit_job *job, uint32_t parts, uint32_t folds)
{
    nni_fit_forget_rounds(job);
    job->parts = parts;
    job->folds = folds;
    job->fold = NNI_FIT_MAX_FOLDS;
    nni_fit_use_fold(job, 0);
}

static uint32_t get_stratum(const nni_fit_job *job, size_t row)
{
    const float *target = job->training.samples.target + row * job->outputs;
    return nni_fit_classifies(job) ? nn_class_of(target, job->outputs) : 0;
}

/* What is dealt to the blocks of one class: its rows or, if there are enough, its whole runs. */
typedef struct block_stratum {
    uint32_t row_count, run_count;
    uint32_t rows_seen, runs_seen;
} block_stratum;

/* The block of the row at `position`. The calls go through all positions in order. */
static uint64_t get_next_block(const nni_fit_job *job, block_stratum *strata, size_t position,
                               uint64_t block_count)
{
    const uint32_t *index = job->training.index;
    const uint32_t label = get_stratum(job, index[position]);
    block_stratum *stratum = &strata[label];
    stratum->rows_seen++;
    stratum->runs_seen += !position || label != get_stratum(job, index[position - 1]);
    if (stratum->run_count >= block_count)
        return (stratum->runs_seen - 1) * block_count / stratum->run_count;
    return (stratum->rows_seen - 1) * block_count / nni_max(stratum->row_count, 1);
}

/* Each class is cut into blocks of consecutive rows, which go to the folds in turn. The first fold,
 * which every candidate is tried on, starts with the second block and so interpolates. */
static void split_in_blocks(nni_fit_job *job, uint32_t fold)
{
    const nn_samples *all = &job->training.samples;
    const size_t max_blocks = all->rows / job->correlation_length / FOLDS_BLOCK_LENGTHS;
    const uint64_t block_count =
        nni_max(nni_min(max_blocks / job->parts, FOLDS_MAX_BLOCKS), 1) * job->parts;
    block_stratum *strata = nni_fit_take(job, job->outputs + 1, sizeof *strata);
    if (!strata)
        return;
    for (size_t i = 0; i < all->rows; i++) /* only to count */
        (void)get_next_block(job, strata, i, block_count);
    size_t next = 0;
    for (int takes_held_rows = 0; takes_held_rows <= 1; takes_held_rows++) {
        job->learn.rows = next;
        for (uint32_t k = 0; k <= job->outputs; k++)
            strata[k] = (block_stratum){strata[k].rows_seen, strata[k].runs_seen, 0, 0};
        for (size_t i = 0; i < all->rows; i++) {
            const uint64_t block = get_next_block(job, strata, i, block_count);
            if ((block % job->parts == (fold + 1) % job->parts) == takes_held_rows)
                job->order[next++] = all->index[i];
        }
    }
    job->heap.give(strata);
}

static void hold_out_fold(nni_fit_job *job, uint32_t fold)
{
    const nn_samples *all = &job->training.samples;
    const nn_data targets = {all->target, all->index, all->rows, job->outputs, 0};
    nn_split_config split = {
        .size = sizeof split, .seed = job->config.seed, .folds = job->parts, .fold = fold};
    if (job->report.split == NN_FIT_SPLIT_LAST_ROWS) {
        split.kind = NN_SPLIT_IN_ORDER;
        split.folds = 0;
        split.held = 1 / (float)job->parts;
    } else if (job->report.split == NN_FIT_SPLIT_STRATIFIED) {
        split.kind = NN_SPLIT_STRATIFIED;
    }
    if (job->report.split == NN_FIT_SPLIT_BLOCKED)
        split_in_blocks(job, fold);
    else
        (void)nni_fit_try(job, nn_data_split(&targets, &split, job->order, &job->learn.rows));
    job->learn.index = job->order;
    job->held.index = job->order + job->learn.rows;
    job->held.rows = all->rows - job->learn.rows;
}

void nni_fit_use_fold(nni_fit_job *job, uint32_t fold)
{
    if (fold == job->fold || job->fault.status != NN_OK)
        return;
    job->fold = fold;
    job->learn = job->training.samples;
    job->held = job->config.validation ? job->validation.samples : job->training.samples;
    if (job->report.basis == NN_FIT_ON_HELD_OUT)
        hold_out_fold(job, fold);
    if (job->learn.rows > FOLDS_SEARCH_ROWS && !job->config.rule && !job->exact) {
        nni_fit_sample(job, &job->learn, job->order, FOLDS_SEARCH_ROWS);
        job->learn.index = job->order;
        job->learn.rows = FOLDS_SEARCH_ROWS;
    }
}
