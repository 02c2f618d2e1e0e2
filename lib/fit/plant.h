/* Identification of a plant. docs/identification.md describes the method.
 *
 * A model's state is each output and its backward differences, up to order - 1. With
 *     z = [state / scale, the input taps, 1]     and     h = tanh(W z),
 * the next difference of the highest order is scale * (L z + w h). It is accumulated into the
 * state, and the prediction is the state's output plus v h. Raw lags of an oversampled output are
 * so alike that floats cannot tell them apart; its differences are not. */
#ifndef NNI_PLANT_H
#define NNI_PLANT_H

#include "../net/observe.h"
#include "../train/algebra.h"

#define NNI_PLANT_BURN_IN NNI_SETTLING_ROWS /* measured rows before each free run */
#define NNI_PLANT_LEAST_RECORD 12u          /* rows in each record */
#define NNI_PLANT_LEAST_ROWS 20u            /* rows in all records, past their burn-in */
#define NNI_PLANT_MOST_WEIGHTS 4096u
#define NNI_PLANT_LINEAR_TRIALS 32u
#define NNI_PLANT_TRIALS (NNI_PLANT_LINEAR_TRIALS + NN_DYNAMIC_MAX_MEMBERS)
#define NNI_PLANT_BENCHES 16u
#define NNI_PLANT_PROBE_ROWS 2048u
#define NNI_PLANT_FAILED 1e30f /* the score of a model that diverges */

enum { NNI_SAMPLE_MEASURED, NNI_SAMPLE_INTERPOLATED, NNI_SAMPLE_UNKNOWN };

/* The records, standardised and laid end to end. */
typedef struct nni_plant_log {
    uint32_t ports_in; /* the caller's inputs */
    uint32_t inputs;   /* those that vary */
    uint32_t outputs;
    uint32_t column[NN_DYNAMIC_MAX_INPUTS]; /* the caller's number for each of ours */
    nn_port ports[NN_DYNAMIC_MAX_INPUTS + NN_DYNAMIC_MAX_OUTPUTS];
    float scale[(NN_DYNAMIC_MAX_ORDER + 1) * NN_DYNAMIC_MAX_OUTPUTS]; /* of each difference */
    size_t records, rows, longest;
    size_t *first; /* the first row of each record, and one past the last */
    size_t lead;   /* rows at the start of a record that no model is judged on */
    float *u, *y;
    uint8_t *sample_status;                      /* for each value of y; NULL if none is missing */
    size_t missing_count;                        /* output samples */
    float measured_fraction;                     /* of the output samples */
    float sample_weight[NN_DYNAMIC_MAX_OUTPUTS]; /* makes a sum of squares count for all rows */
    size_t max_interpolated_gap[NN_DYNAMIC_MAX_OUTPUTS]; /* rows; a longer gap is unknown */
} nni_plant_log;

/* Input i has a tap at each of `lags` delays from delay[i] on. */
typedef struct nni_plant_shape {
    uint32_t order, lags, hidden;
    uint16_t delay[NN_DYNAMIC_MAX_INPUTS];
} nni_plant_shape;

/* The weights are [W L], with a row for each term of z, and then [w v], with a row for each
 * hidden unit. Difference k of output o is entry k * outputs + o of the state. */
typedef struct nni_plant_model {
    nni_plant_shape shape;
    uint32_t states, terms, units,
        count;         /* rows of the state and of z, columns of [W L], weights */
    uint32_t channels; /* columns of [w v] in use */
    float score;       /* the geometric mean of the standardised outputs' free-run errors */
    float error;       /* the same errors, pooled in the user's units */
    float evidence;    /* how many independent residuals of one output those rest on */
    float *weights;    /* with room to read a vector past the end */
    float *gain;       /* [states][outputs]: what a measurement's surprise adds to the state */
    float *scale;      /* [order + 1][outputs] */
} nni_plant_model;

/* A model in training. */
typedef struct nni_plant_trial {
    nni_plant_model now, best;
    const nni_plant_model *parent; /* the linear model that it started from, or NULL */
    nn_random random;
    size_t horizon, offset; /* of its present free runs */
    float damping;
    int active;
} nni_plant_trial;

/* Free runs of `horizon` rows that start every `pitch` rows, thinned to about `budget` rows. */
typedef struct nni_plant_plan {
    size_t horizon, pitch, offset, budget;
} nni_plant_plan;

/* Walks through the runs of a plan. Rows are numbered through all the records. */
typedef struct nni_plant_walk {
    size_t first, start, end; /* the record's first row, and the rows of this run */
    size_t record, next;
    double share, credit;
    int needs_known_start; /* whether runs whose warm-up lacks an output are skipped */
} nni_plant_walk;

/* What free runs add up to, for each output. */
typedef struct nni_plant_sums {
    double squares[NN_DYNAMIC_MAX_OUTPUTS];
    double products[NN_DYNAMIC_MAX_OUTPUTS]; /* of each residual and the one before it */
    size_t rows;
} nni_plant_sums;

/* The scratch memory of one task. */
typedef struct nni_plant_bench {
    const nni_plant_log *log;
    nni_algebra algebra;
    double *state, predicted[NN_DYNAMIC_MAX_OUTPUTS]; /* floats would make the error jitter */
    float *z, *sum, *h, *channel;                     /* channel: [w v] h */
    float *through, *slope;      /* a channel by the units' sums, and by the state */
    float *sensitivity, *direct; /* the state and the channels, by the weights */
    float *jacobian, *residual;  /* a tile of rows */
    float *jtj, *part, *jtr;     /* `part` also holds the factor of jtj */
    float *step, *diagonal, *saved;
    double *covariance;
    size_t tile_rows, part_rows;
    uint32_t dice, kept; /* a step stays in the tile unless the dice are above `kept` */
} nni_plant_bench;

typedef struct nni_plant {
    nn_dynamic_config config;
    nn_dynamic_progress progress;
    nni_plant_log log;
    nni_plant_log probe;            /* inputs that no model has seen */
    float *traces;                  /* what each member makes of them */
    uint32_t capacity, most_states; /* the most weights and states of any model */
    uint32_t bench_count;
    size_t horizon; /* of the longest free runs in training */
    int stopped;
    nn_random random;
    nni_plant_bench benches[NNI_PLANT_BENCHES];
    nni_plant_trial trials[NNI_PLANT_TRIALS];
    nni_plant_model linear[NN_DYNAMIC_MAX_ORDER]; /* the best of each order */
    const nni_plant_model *best_linear;
    const nni_plant_model *members[NN_DYNAMIC_MAX_MEMBERS]; /* the nets, best first */
    uint32_t member_count; /* in the end, 0 if the linear model is kept */
} nni_plant;

/* plant_log.c */

/* Finds the ports and counts the rows. The inputs are finite; a missing output is NaN. */
void nni_plant_survey(nni_plant_log *log, const nn_record *records, size_t count, uint32_t inputs,
                      uint32_t outputs);
/* Fills in the arrays and the scales. */
void nni_plant_load(nni_plant_log *log, const nn_record *records);
/* The state as it was measured at a row, with one more order of differences after it. */
void nni_plant_differences(const nni_plant_log *log, size_t row, uint32_t order, double *state);
nni_plant_walk nni_plant_walk_start(const nni_plant_log *log, const nni_plant_plan *plan);
/* Moves to the next run; 0 after the last. */
int nni_plant_walk_next(nni_plant_walk *walk, const nni_plant_log *log, const nni_plant_plan *plan);

/* plant_missing.c */

/* Replaces each NaN of log->y by interpolation, and sets its log->sample_status. */
void nni_plant_interpolate_outputs(nni_plant_log *log);
/* Returns 1 if no output is NNI_SAMPLE_UNKNOWN in the rows from `begin` to before `end`. */
int nni_plant_are_outputs_known(const nni_plant_log *log, size_t begin, size_t end);
/* Returns the first row of a run's warm-up, which extends back to a row with known outputs by at
 * most the run's length. */
size_t nni_plant_find_warmup_start(const nni_plant_log *log, const nni_plant_walk *walk);

/* plant_model.c */

uint32_t nni_plant_weight_count(const nni_plant_log *log, const nni_plant_shape *shape);
/* The hidden units that a net starts with. */
static inline uint32_t nni_plant_first_hidden(const nni_plant_log *log)
{
    return log->outputs < 11 ? 3 + 2 * log->outputs : 24;
}

/* The rows that give each weight two measurements. */
size_t nni_plant_rows_needed(const nni_plant_log *log, const nni_plant_shape *shape);
/* The smallest shape that the config allows. */
nni_plant_shape nni_plant_least_shape(const nn_dynamic_config *config);
/* Takes all the plant's arrays from the arena; the config and the survey must be there. */
void nni_plant_lay_out(nni_plant *plant, nni_arena *arena);
/* Whether there are memory and rows for a model of this shape, and it is within max_params. */
int nni_plant_allows(const nni_plant *plant, const nni_plant_shape *shape);
/* A model that predicts the mean. */
void nni_plant_blank(const nni_plant_log *log, nni_plant_model *model,
                     const nni_plant_shape *shape);
void nni_plant_copy(const nni_plant_log *log, nni_plant_model *to, const nni_plant_model *from);
/* The same function as `from`, in a shape of the same order that has more taps or hidden units. */
void nni_plant_widen(const nni_plant_log *log, nni_plant_model *to, const nni_plant_model *from,
                     const nni_plant_shape *shape, nn_random *random);

/* plant_run.c */

/* Sets the bench up for `count` unknowns, with empty normal equations. */
void nni_plant_clear_normal(nni_plant_bench *bench, uint32_t count);
/* Adds the rows that are in the tile to the normal equations; with `last`, completes them. */
void nni_plant_add_tile(nni_plant_bench *bench, int last);
/* z at a row, from the bench's state. */
void nni_plant_terms(nni_plant_bench *bench, const nni_plant_model *model, size_t first,
                     size_t row);
/* Runs a model through a plan; 0 if it diverges. With `weight`, a factor on each output's
 * residuals, it also forms the normal equations. */
int nni_plant_run(nni_plant_bench *bench, const nni_plant_model *model, const nni_plant_plan *plan,
                  const float *weight, nni_plant_sums *sums);
/* The predictions for every row of the bench's log, in one run from rest at its first outputs. 0 if
 * they diverge. */
int nni_plant_trace(nni_plant_bench *bench, const nni_plant_model *model, float *trace);
/* The geometric mean of the outputs' errors. */
float nni_plant_score(const nni_plant_log *log, const nni_plant_sums *sums);

/* plant_observer.c */

/* The factor by which a linear model's own motion is larger in a second stretch of so many rows
 * than in the first. */
float nni_plant_growth(nni_plant_bench *bench, const nni_plant_model *linear, size_t rows);
/* Chooses a model's gain among the Kalman gains of a linear model of the same order. */
void nni_plant_tune_gain(nni_plant_bench *bench, nni_plant_model *model,
                         const nni_plant_model *linear);

/* plant_train.c */

/* Fits a blank linear model one step ahead. Returns the mean logarithm of the outputs' errors. */
float nni_plant_regress(nni_plant_bench *bench, nni_plant_model *model, size_t budget);

typedef void (*nni_plant_job)(nni_plant *plant, nni_plant_bench *bench, uint32_t index, void *user);
/* Calls `job` for each index below `count`, on the caller's threads. */
void nni_plant_each(nni_plant *plant, uint32_t count, nni_plant_job job, void *user);

/* Trains the active ones of these trials on ever longer free runs, from `horizon` up, and for
 * `last_rounds` rounds on the longest. */
void nni_plant_train(nni_plant *plant, nni_plant_trial *trials, uint32_t count, size_t horizon,
                     uint32_t last_rounds);

/* plant_linear.c */

void nni_plant_find_linear(nni_plant *plant);

/* plant_search.c */

/* Whether the records could tell the weights of a larger model than this. */
int nni_plant_has_evidence(const nni_plant_log *log, const nni_plant_model *model);
/* The whole search, in a plant that has been laid out in zeroed memory. */
void nni_plant_search(nni_plant *plant, const nn_record *records);

/* plant_committee.c */

/* Sorts a few keys upwards, and the models along with them unless that is NULL. */
void nni_plant_sort(float *keys, const nni_plant_model **models, uint32_t count);
/* Reduces the members, which are all the trained nets in order of score, to the result. */
void nni_plant_choose_committee(nni_plant *plant);

/* plant_net.c */

#define NNI_PLANT_LAYERS (2 * NN_DYNAMIC_MAX_MEMBERS + 3)
#define NNI_PLANT_LINKS (8 * NN_DYNAMIC_MAX_MEMBERS + NN_MAX_DELAY + 1)

/* The net that is the median of some models. */
typedef struct nni_plant_blueprint {
    const nni_plant_log *log;
    const nni_plant_model *const *models;
    uint32_t count;
    nn_net_spec spec;
    nn_layer layers[NNI_PLANT_LAYERS];
    nn_link links[NNI_PLANT_LINKS];
} nni_plant_blueprint;

/* The nn_net_param_count() of the net for models of these shapes. */
size_t nni_plant_param_count(const nni_plant_log *log, const nni_plant_shape *const *shapes,
                             uint32_t count);
void nni_plant_draw(nni_plant_blueprint *blueprint, const nni_plant_log *log,
                    const nni_plant_model *const *models, uint32_t count);
/* Gives a net of that spec its ports and weights. `scratch` holds nn_net_param_count() floats. */
nn_status nni_plant_fill(const nni_plant_blueprint *blueprint, nn_net *net, float *scratch);

#endif
