/* What the files of nn_fit() share.
 *
 * A *recipe* says what net to make and how to train it, and a *trial* does that once. A *candidate*
 * is a recipe with its scores on the folds tried so far. Each method of choosing a structure lets
 * recipes challenge the best candidate, and the last one standing learns from all rows.
 *
 * The first error stays in the job, and every function here does nothing once there is one. */
#ifndef NNI_JOB_H
#define NNI_JOB_H

#include "../../include/nncore/data.h"
#include "../../include/nncore/fit.h"
#include "../../include/nncore/rule.h"
#include "../base/scalar.h"

enum {
    NNI_FIT_MAX_DEPTH = 8,
    NNI_FIT_MAX_FOLDS = 16,
    NNI_FIT_MAX_MEMBERS = 8,
    NNI_FIT_FEW_INPUTS = 6,
    NNI_FIT_MAX_PEAK_INPUTS = 5
};

typedef struct nni_fit_heap {
    void *(*take)(size_t count, size_t item_bytes); /* zeroed, or NULL */
    void (*give)(void *memory);                     /* accepts NULL */
} nni_fit_heap;

/* Why a fit failed. All but `status` may be zero. */
typedef struct nni_fit_fault {
    nn_status status;
    const char *cause;
    const char *name;   /* of the option or rule at fault */
    const char *rows;   /* "row" or "validation row" */
    uint32_t row, port; /* from 1 */
    uint64_t params;    /* that a net which is too large would have */
} nni_fit_fault;

typedef struct nni_fit_model {
    nn_net *net;
    void *memory;
} nni_fit_model;

/* Rows that are fit to use, and the memory that they own. */
typedef struct nni_fit_set {
    nn_samples samples;
    uint32_t *index;
    size_t extent;               /* the largest row number, plus 1 */
    uint8_t *statuses;           /* an nn_fit_row for each row number */
    float *x_copy, *target_copy; /* made when a cell is first changed */
} nni_fit_set;

/* Sums over rows, each times its weight. */
typedef struct nni_fit_score {
    double loss;  /* squared error in scaled units; for classes, that of their probabilities */
    double error; /* squared error in the user's units */
    double wrong; /* rows in the wrong class */
    double mass;
    double target_weight; /* the same sum as `mass`, over the targets that are not missing */
    uint32_t rows;
} nni_fit_score;

typedef enum nni_fit_route {
    NNI_ROUTE_MEAN, /* the constant guess */
    NNI_ROUTE_LM,
    NNI_ROUTE_ADAM,
    NNI_ROUTE_GIVEN /* the caller's rule */
} nni_fit_route;

/* Where the structure and the initial weights of a trial come from. */
typedef enum nni_fit_origin {
    NNI_ORIGIN_NEW,          /* the hyperparameters */
    NNI_ORIGIN_SOURCE,       /* job->source, unchanged */
    NNI_ORIGIN_RESCALED,     /* job->source, with the scaling of the training rows */
    NNI_ORIGIN_REINITIALIZED /* the same with random weights */
} nni_fit_origin;

typedef struct nni_fit_recipe {
    nni_fit_route route;
    nni_fit_origin origin;
    int has_peak_units; /* see nni_fit_init_peak_units() */
    float rate_divisor; /* Adam divides its usual rate by this, unless it is 0 */
    uint32_t depth, hidden[NNI_FIT_MAX_DEPTH];
    nn_activation activation;
    uint32_t members; /* of a committee, which share the one hidden layer; otherwise 0 */
    float evidence;   /* the option of Levenberg-Marquardt */
    uint32_t start;   /* which of the random starts */
    float decay;   /* against the loss summed over rows; Levenberg-Marquardt only begins with it */
    float forget;  /* the L1 term, against the mean loss */
    float huber;   /* where the loss turns linear, if it does */
    float noise;   /* added to the scaled inputs */
    float effort;  /* a factor on the length of training */
    int may_grow;  /* Levenberg-Marquardt gives up on a net that the data fill */
    int sparse;    /* weights of zero stay so */
    int baseline;  /* the caller's choice of outputs and loss does not apply */
    int silent;    /* the caller neither hears of the trial nor can stop it */
    int last;      /* the search is over, so more work can be spent */
    int inherited; /* its net came from others, so it cannot be made again for another fold */
    uint32_t epochs; /* for the caller's rule, in place of the usual limit */
} nni_fit_recipe;

typedef struct nni_fit_outcome {
    uint32_t trial, epochs, best_epoch, stop;
    int converged;
    int full;    /* the data decide most weights, so more units may help */
    float decay; /* where Levenberg-Marquardt left it */
} nni_fit_outcome;

typedef struct nni_fit_candidate {
    nni_fit_recipe recipe;
    nni_fit_model model; /* from the first fold */
    nni_fit_outcome outcome;
    uint32_t folds;
    nni_fit_score held[NNI_FIT_MAX_FOLDS];
} nni_fit_candidate;

/* Of the orders that the inputs suggest, the last in this list holds. */
typedef enum nni_row_order {
    NNI_ORDER_RANDOM,    /* no input is autocorrelated or, for a classifier, the labels are not */
    NNI_ORDER_SORTED,    /* by a target */
    NNI_ORDER_SETPOINTS, /* every autocorrelated input holds a few levels or repeats a ramp */
    NNI_ORDER_SWEEP,     /* the same, but one of them is a single ramp */
    NNI_ORDER_SERIAL     /* a time series */
} nni_row_order;

/* One end of an input's range; see fit_saturation.c. */
typedef struct nni_saturation {
    int is_active;
    float far_value, limit; /* the first is replaced by the second */
} nni_saturation;

/* Real extreme targets, and the inputs that mark their rows; see fit_peak.c. */
typedef struct nni_fit_peak {
    uint32_t output;
    float low, high;
    uint32_t inputs[NNI_FIT_MAX_PEAK_INPUTS], input_count; /* none if there is no peak */
} nni_fit_peak;

/* Trials that ran side by side. */
typedef struct nni_fit_errand nni_fit_errand;
typedef struct nni_fit_round {
    nni_fit_errand *errands;
    uint32_t count;
} nni_fit_round;

typedef struct nni_fit_job {
    /* The caller's. */
    nni_fit_heap heap;
    nn_samples given;
    uint32_t inputs, outputs;
    nn_fit_config config;
    const nn_net *source; /* of nn_fit_from(), or NULL */

    nn_fit_report report;
    nni_fit_fault fault;
    nn_activation output_activation;
    nn_loss loss;

    nni_fit_set training, validation;
    nn_port *ports;
    nn_stats *stats;             /* that the ports were computed from */
    uint32_t *first_rows;        /* the row that each was merged into, or NULL without duplicates */
    nni_fit_model reference;     /* see nni_fit_get_reference() */
    nni_saturation *saturations; /* the low and the high end of each input, or NULL */
    nni_fit_peak peak;
    int has_serial_leakage; /* random folds gave a far lower error than blocks */
    nni_row_order row_order;
    int has_swept_input;
    size_t correlation_length; /* of the targets, in rows; 0 unless rows are split in blocks */
    float *weight;             /* of each training row, with a mean of 1 */
    float *deviations;         /* of each input, in the user's units; 0 for a constant one */
    int two_valued;            /* the one target of a regression is really a pair of classes */
    int has_missing_targets;
    int exact; /* the rows are too few to doubt, or are all that there can be */

    uint32_t parts; /* that the rows fall into */
    uint32_t folds; /* the first so many parts are held out in turn */
    uint32_t fold;  /* the one that `learn` and `held` stand for */
    uint32_t *order;
    nn_samples learn, held;

    uint32_t trials;
    int stopped;
    nni_fit_candidate constant, linear, best;

    nni_fit_recipe expected; /* after the next comparison, if the search has a guess */
    nni_fit_round rounds[3]; /* the latest */
    uint32_t round_count;
} nni_fit_job;

/* Whether the search may go on. */
static inline int nni_fit_running(const nni_fit_job *job)
{
    return job->fault.status == NN_OK && !job->stopped;
}

static inline int nni_fit_classifies(const nni_fit_job *job)
{
    return job->report.task == NN_FIT_CLASSIFY;
}

static inline int nni_fit_has_classes(const nni_fit_job *job)
{
    return nni_fit_classifies(job) || job->two_valued;
}

static inline size_t nni_fit_row(const nn_samples *samples, size_t position)
{
    return samples->index ? samples->index[position] : position;
}

static inline float nni_fit_get_cell(const nni_fit_job *job, const nn_samples *rows, size_t row,
                                     uint32_t port)
{
    return port < job->inputs ? rows->x[row * job->inputs + port]
                              : rows->target[row * job->outputs + port - job->inputs];
}

static inline float nni_fit_get_nan(void)
{
    return nni_float(NNI_INFINITY_BITS | 0x400000u);
}

static inline void nni_fit_expect_nothing(nni_fit_job *job)
{
    job->expected.route = NNI_ROUTE_MEAN; /* which is never worth a thread */
}

/* The rows that a trial's curve is drawn on, or NULL. */
static inline const nn_samples *nni_fit_watched(const nni_fit_job *job)
{
    return job->report.basis == NN_FIT_ON_TRAINING ? NULL : &job->held;
}

/* fit_run.c. On success the net is job->best.model.net. Call nni_fit_end() in any case. */
nn_status nni_fit_run(nni_fit_job *job);
void nni_fit_end(nni_fit_job *job);

/* fit_check.c. The first two return whether the job is free of errors. */
int nni_fit_try(nni_fit_job *job, nn_status status);
int nni_fit_require(nni_fit_job *job, int condition, nn_status status, const char *cause);
void *nni_fit_take(nni_fit_job *job, size_t count, size_t item_bytes);
void nni_fit_check(nni_fit_job *job);

/* fit_prepare.c */
void nni_fit_prepare(nni_fit_job *job);
int nni_fit_allows_missing_targets(const nni_fit_job *job);
void nni_fit_set_cell(nni_fit_job *job, nni_fit_set *set, size_t row, uint32_t port, float value);
void nni_fit_scale_and_fill(nni_fit_job *job, nni_fit_set *set);

/* fit_ports.c */
void nni_fit_compute_ports(nni_fit_job *job, const nn_samples *rows);
void nni_fit_compute_output_ports(nni_fit_job *job, const nn_samples *rows);

/* fit_duplicates.c */
void nni_fit_merge_duplicates(nni_fit_job *job);

/* fit_screening.c: nni_fit_scale_and_fill() with the removal of outliers. */
void nni_fit_screen_and_fill(nni_fit_job *job, nni_fit_set *set);

/* fit_reference.c: a robust fit to all training rows, made on first use; NULL after an error. */
nn_net *nni_fit_get_reference(nni_fit_job *job);

/* fit_saturation.c */
void nni_fit_saturate_inputs(nni_fit_job *job, nni_fit_set *set);
void nni_fit_add_saturation_layer(nni_fit_job *job, nni_fit_model *model);

/* fit_peak.c */
void nni_fit_init_peak_units(const nni_fit_job *job, uint32_t units, float *params);

/* fit_row_order.c */
void nni_fit_analyze_row_order(nni_fit_job *job);
void nni_fit_compute_autocorrelations(nni_fit_job *job, const nn_data *data,
                                      const nn_samples *labels, float *autocorrelations);
int nni_fit_test_residual_autocorrelation(nni_fit_job *job, nn_net *net, double negligible_loss);

/* fit_folds.c */
void nni_fit_sample(const nni_fit_job *job, const nn_samples *rows, uint32_t *index, size_t count);
void nni_fit_plan_folds(nni_fit_job *job, int allows_blocks);
double nni_fit_count_independent_rows(const nni_fit_job *job, size_t rows);
void nni_fit_refold(nni_fit_job *job, uint32_t parts, uint32_t folds);
void nni_fit_use_fold(nni_fit_job *job, uint32_t fold);

/* fit_model.c */
uint64_t nni_fit_params(const nni_fit_job *job, const nni_fit_recipe *recipe);
int nni_fit_within_budget(const nni_fit_job *job, const nni_fit_recipe *recipe);
int nni_fit_narrow(const nni_fit_job *job, nni_fit_recipe *recipe);
nni_fit_model nni_fit_make(nni_fit_job *job, const nni_fit_recipe *recipe);
nni_fit_model nni_fit_inherit(nni_fit_job *job, const nni_fit_recipe *recipe, const nn_net *parent);
void nni_fit_drop(nni_fit_job *job, nni_fit_model *model);

/* fit_score.c. It scores `most` rows at most, evenly spread. */
nni_fit_score nni_fit_measure(nni_fit_job *job, nn_net *net, const nn_samples *rows, size_t most);
int nni_fit_predict(nn_net *net, const float *x, float *y, size_t rows);
float *nni_fit_predict_samples(nni_fit_job *job, nn_net *net, const nn_samples *rows);
float nni_fit_error(const nni_fit_job *job, const nni_fit_score *score);
double nni_fit_loss(const nni_fit_score *score);

/* fit_train.c. `held` only draws the curve and stops the caller's rule early; it may be NULL. */
nni_fit_outcome nni_fit_train(nni_fit_job *job, const nni_fit_recipe *recipe, nn_net *net,
                              const nn_samples *learn, const nn_samples *held);
void nni_fit_probe(nni_fit_job *job, const nni_fit_recipe *recipe);
const nn_rule *nni_fit_rule(const nni_fit_job *job, const nni_fit_recipe *recipe);
int nni_fit_suits_lm(const nni_fit_job *job, const nni_fit_recipe *recipe);
double nni_fit_work(const nni_fit_job *job, const nni_fit_recipe *recipe);

/* fit_focus.c. Unless `focused`, it gives the net its usual scaling again. */
void nni_fit_focus(nni_fit_job *job, nn_net *net, int focused);

/* fit_threads.c. An attempt makes the net of a recipe and teaches it the present fold. */
nni_fit_outcome nni_fit_attempt(nni_fit_job *job, const nni_fit_recipe *recipe,
                                nni_fit_model *model);
nni_fit_outcome nni_fit_train_each(nni_fit_job *job, const nni_fit_recipe *recipe,
                                   const nni_fit_model *models, uint32_t count,
                                   const nn_samples *learn, const nn_samples *held);
void nni_fit_forget_rounds(nni_fit_job *job);

/* fit_committee.c */
nni_fit_outcome nni_fit_train_committee(nni_fit_job *job, const nni_fit_recipe *recipe, nn_net *net,
                                        const nn_samples *learn, const nn_samples *held);

/* fit_judge.c */
nni_fit_outcome nni_fit_teach(nni_fit_job *job, const nni_fit_recipe *recipe, nn_net *net,
                              const nn_samples *learn, const nn_samples *held);
nni_fit_candidate nni_fit_enter(nni_fit_job *job, const nni_fit_recipe *recipe);
nni_fit_candidate nni_fit_enter_from(nni_fit_job *job, const nni_fit_recipe *recipe,
                                     nni_fit_model start);
int nni_fit_affords(const nni_fit_job *job, const nni_fit_recipe *recipe, uint32_t folds);
void nni_fit_extend(nni_fit_job *job, nni_fit_candidate *candidate, uint32_t folds);
nni_fit_score nni_fit_total(const nni_fit_candidate *candidate, uint32_t folds);
double nni_fit_evidence(const nni_fit_job *job, const nni_fit_score *score);
int nni_fit_beats(nni_fit_job *job, nni_fit_candidate *a, nni_fit_candidate *b, float ratio);
int nni_fit_replace(nni_fit_job *job, nni_fit_candidate *best, nni_fit_candidate *rival, int wins);
int nni_fit_challenge(nni_fit_job *job, nni_fit_candidate *best, const nni_fit_recipe *recipe,
                      float ratio);

/* fit_search.c, fit_grow.c and fit_prune.c: the methods. */
nni_fit_recipe nni_fit_shape(const nni_fit_job *job, uint32_t units);
nni_fit_candidate nni_fit_tuned(nni_fit_job *job, const nni_fit_recipe *recipe);
nni_fit_recipe nni_fit_routed(const nni_fit_job *job, nni_fit_recipe shape);
nni_fit_recipe nni_fit_intricate(const nni_fit_job *job);
nni_fit_candidate nni_fit_search(nni_fit_job *job);
nni_fit_candidate nni_fit_grow(nni_fit_job *job);
nni_fit_candidate nni_fit_prune(nni_fit_job *job);

/* fit_warm_start.c */
nni_fit_model nni_fit_copy_source(nni_fit_job *job, const nni_fit_recipe *recipe,
                                  const nn_net *parent);
nni_fit_candidate nni_fit_search_from_source(nni_fit_job *job);
void nni_fit_retain_absent_outputs(nni_fit_job *job);
void nni_fit_evaluate_source(nni_fit_job *job);
void nni_fit_widen_ranges(nni_fit_job *job, nn_net *net);

/* fit_verdict.c */
int nni_fit_errs_less(const nni_fit_score *a, const nni_fit_score *b);
int nni_fit_misses_a_pattern(nni_fit_job *job, nn_net *net);
int nni_fit_is_noise(nni_fit_job *job, nni_fit_candidate *candidate);
void nni_fit_judge(nni_fit_job *job);

#endif
