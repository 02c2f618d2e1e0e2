/** @file
 *  Running and testing a model on a table. It needs a hosted C library.
 *
 *      nn_predictor_create(&predictor, table, net, NULL, &error);
 *      while (nn_predictor_next(predictor, &prediction, &error) == NN_OK && prediction->rows)
 *          consume(prediction->predicted, prediction->rows);
 *
 *  There is one row of predictions for each data row, in order, in the user's units and in full
 *  precision. A table from nn_table_open() is read to its end in constant memory. Equal inputs of
 *  a static model give equal digits. Inputs outside the training range become a remark.
 *
 *  For a dynamic model the table is a log. It is split into records and resampled to the model's
 *  sample period, and short gaps in its inputs are interpolated. The measured outputs of each
 *  record's first rows set the state; without them the record starts at the equilibrium of its
 *  first input row. The model runs free after that.
 *
 *  These calls change the table's remarks and the net's state, so one thread uses both at a time.
 */
#ifndef NNCORE_PREDICT_H
#define NNCORE_PREDICT_H

#include "data.h"
#include "dataset.h"
#include "dynamic.h"
#include "quant.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Runs a model over the rows of a table. */
typedef struct nn_predictor nn_predictor;

/** The bits of nn_predictor_config::flags. */
enum nn_predictor_flag {
    NN_PREDICT_MEASURED = 1,     /**< The table must have the targets, and they are returned. */
    NN_PREDICT_FIXED_WARMUP = 2, /**< nn_predictor_config::warmup replaces the default. */
    /** There is no warm-up, and the first record continues from the net's present state, unless
     *  that is the state of a new or reset net. */
    NN_PREDICT_KEEP_STATE = 4
};

/** How to predict. NULL stands for all defaults. */
typedef struct nn_predictor_config {
    uint32_t size;   /**< `sizeof(nn_predictor_config)`. */
    uint32_t flags;  /**< Bits of ::nn_predictor_flag. */
    size_t warmup;   /**< Samples of each record whose measured outputs set the state. */
    nn_quant *quant; /**< An integer model to run instead of the net, which then only describes it
                          (see nn_model_load()); or NULL. */
    const nn_parallel *parallel; /**< Threads for a static float model, or NULL. */
} nn_predictor_config;

/** Successive rows of results. The predictor owns them until its next call. */
typedef struct nn_prediction {
    size_t rows; /**< 0 at the end of the table. */
    /** nn_net_outputs() for each row. They are NaN where a dynamic model has no inputs: in a row
     *  that separates records, and in a gap that is too long to interpolate. */
    const double *predicted;
    const double *measured; /**< The targets with ::NN_PREDICT_MEASURED, otherwise NULL. */
    const uint32_t *lines;  /**< For each row, its line in the source. */
} nn_prediction;

/** Makes a predictor on the heap.
 *  @param predictor Receives it; nn_predictor_destroy() frees it.
 *  @param table The rows. It must outlive the predictor.
 *  @param net The model. It must outlive the predictor.
 *  @param config May be NULL.
 *  @param error May be NULL.
 *  @return ::NN_ERROR_OPTION for a warm-up with a static model, or ::NN_ERROR_MEMORY. */
nn_status nn_predictor_create(nn_predictor **predictor, nn_table *table, nn_net *net,
                              const nn_predictor_config *config, nn_error *error);

/** Computes the next rows. After an error there are no more.
 *  @param predictor The predictor.
 *  @param prediction Receives the rows.
 *  @param error May be NULL. Its message names the line at fault.
 *  @return What nn_table_next() and nn_table_encode_for() do; ::NN_ERROR_DATA for a log that
 *  cannot be resampled to the model's period; ::NN_ERROR_OVERFLOW. */
nn_status nn_predictor_next(nn_predictor *predictor, const nn_prediction **prediction,
                            nn_error *error);

/** Frees a predictor.
 *  @param predictor May be NULL. */
void nn_predictor_destroy(nn_predictor *predictor);

/** The errors of a model on a table. Zero it and set `size`, and any pointers that you need. */
typedef struct nn_test_report {
    uint32_t size;           /**< `sizeof(nn_test_report)`. */
    uint32_t is_classifier;  /**< 1 if `error_percent` and `confusion` apply, 0 if the scores do. */
    nn_score *output_scores; /**< The caller's array, an entry for each output; or NULL. */
    uint32_t *confusion;     /**< The caller's array, as for nn_score_classes(); or NULL. */
    nn_dynamic_errors *dynamic; /**< The caller's struct, filled for a dynamic model; or NULL. */
    size_t rows;                /**< Rows that were scored: those with a target, after warm-up. */
    size_t warmup;              /**< The longest warm-up of any record, in samples. */
    size_t record_count;        /**< Records in the log of a dynamic model. */
    nn_score score;             /**< Pooled over the outputs; of a free run if dynamic. */
    float error_percent;        /**< Misclassified rows. */
} nn_test_report;

/** Measures a model on a table that holds its targets.
 *  @param table The rows.
 *  @param net The model.
 *  @param config May be NULL.
 *  @param report Receives the errors.
 *  @param error May be NULL.
 *  @return What the predictor's calls do, or ::NN_ERROR_DATA when no row can be scored. */
nn_status nn_table_test(nn_table *table, nn_net *net, const nn_predictor_config *config,
                        nn_test_report *report, nn_error *error);

/** Decides whether a net's outputs are classes.
 *  @param net The net.
 *  @return 1 if they have labels or come from a softmax or winner layer, otherwise 0. */
int32_t nn_net_is_classifier(const nn_net *net);

#ifdef __cplusplus
}
#endif

#endif
