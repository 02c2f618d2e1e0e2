/* What the files of outlier screening share.
 *
 * A cell far from the rest of its column is only a *suspect*. Suspects of one column with similar
 * values form a *group*, and the data decide on each group:
 *  - extreme inputs are real if the targets of their rows depend on them (fit_input_dependence.c);
 *  - extreme targets are real if the inputs predict in which rows they occur (fit_locality.c).
 * An *inlier* is a row without a suspect. */
#ifndef NNI_FIT_SCREENING_H
#define NNI_FIT_SCREENING_H

#include "../base/scalar.h"
#include "job.h"

enum { NNI_MAX_CONTROL_ROWS = 256 };

typedef struct nni_suspect {
    float value;
    uint32_t position; /* in the set's index */
} nni_suspect;

typedef struct nni_suspect_group {
    uint32_t port;
    nni_suspect *members; /* in file order */
    size_t count;
    int is_constant;   /* all members have one value */
    int is_marker;     /* that value is a conventional sentinel, such as -9999 */
    int is_near_range; /* suspect only for being repeated: it stays unless it is disproved */
} nni_suspect_group;

typedef struct nni_screening {
    nni_fit_job *job;
    nni_fit_set *set;
    nn_limits *limits;       /* of the values that are no suspects, for each port */
    nn_limits *gross_limits; /* the same without the suspects that are near the range */
    uint32_t *inliers;       /* rows */
    size_t inlier_count;
    nn_net *reference;                       /* a robust fit to inliers, or NULL */
    uint32_t controls[NNI_MAX_CONTROL_ROWS]; /* inliers that the reference was not trained on */
    size_t control_count;
    float *autocorrelations; /* of each input over the inliers, at a lag of one row */
    float *x, *y;            /* scratch: one row of inputs, two of outputs */
} nni_screening;

typedef enum nni_group_decision {
    NNI_GROUP_KEEP,
    NNI_GROUP_CLEAR_CELLS,
    NNI_GROUP_DROP_ROWS
} nni_group_decision;

static inline int nni_is_outside_limits(float value, const nn_limits *limits)
{
    return nni_is_finite(value) && (value < limits->low || value > limits->high);
}

/* Whether two members of a group, the second of them later, belong to one burst. */
static inline int nni_are_in_same_run(const nni_suspect *earlier, const nni_suspect *later)
{
    return later->position - earlier->position <= 2;
}

/* Whether an observed change is about the one that the reference extrapolates. That is linear far
 * from the data, so a convex function exceeds it. */
static inline int nni_fit_matches_extrapolation(double observed, double extrapolated)
{
    const double ratio = extrapolated != 0 ? observed / extrapolated : 0;
    return ratio > 0.5 && ratio < 4;
}

/* fit_suspects.c */
void nni_fit_find_suspect_limits(nni_screening *screening);

/* fit_reference.c. nni_fit_predict_row() runs the reference on a row of the set into `y`. Empty
 * cells take their fill value, as do the cells that are suspects in the inputs `mask`, unless that
 * is NULL. It returns whether `y` is finite. */
void nni_fit_train_inlier_reference(nni_screening *screening, nni_fit_model *model);
int nni_fit_predict_row(const nni_screening *screening, size_t row, const float *mask, float *y);

/* fit_input_dependence.c */
nni_group_decision nni_fit_decide_input_group(const nni_screening *screening,
                                              const nni_suspect_group *group);

/* fit_target_groups.c. It reorders the members, and returns how many of the first are invalid. */
size_t nni_fit_find_invalid_targets(const nni_screening *screening, nni_suspect_group *group);

/* fit_locality.c */
typedef struct nni_locality_problem {
    uint32_t output;
    const nni_suspect *members; /* the subjects in file order, then rows that support them */
    size_t count, subject_count;
    int ignores_runs; /* adjacent members may share a fault, so they do not confirm each other */
} nni_locality_problem;

typedef struct nni_locality {
    int is_significant; /* members are nearer to each other than chance allows */
    int is_separated;   /* a threshold on one feature separates them from the inliers */
    float pure_share;   /* of subjects whose nearest neighbor is a member */
    float nearby_share; /* of subjects with a member among their three nearest neighbors */
    uint32_t inputs[NNI_FIT_MAX_PEAK_INPUTS], input_count; /* the significant features */
} nni_locality;

nni_locality nni_fit_test_locality(const nni_screening *screening,
                                   const nni_locality_problem *problem);

/* fit_decimal_shift.c. It lists the suspects of one output, and returns their count. */
size_t nni_fit_find_decimal_shifts(const nni_screening *screening, uint32_t output,
                                   const float *predictions, nni_suspect *suspects);
int nni_is_decimal_shift(double target, double predicted, double tolerance);

/* fit_saturation.c */
void nni_fit_plan_saturation(const nni_screening *screening);

/* fit_sort.c */
void nni_sort_suspects_by_value(nni_suspect *suspects, size_t count);
void nni_sort_suspects_by_position(nni_suspect *suspects, size_t count);

#endif
