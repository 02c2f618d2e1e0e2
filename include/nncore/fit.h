/** @file
 *  Fitting in one call: from rows of data to a small trained net, with a verdict on it.
 *
 *      nn_net *net;
 *      nn_status status = nn_fit(&net, x, inputs, y, outputs, rows, NULL, NULL, NULL);
 *
 *  nn_fit() removes sentinels and outliers that the data do not explain, fills empty cells, scales,
 *  chooses the structure and the rule, trains, and measures the error by cross-validation. Each
 *  choice can be made for it in an ::nn_fit_config. nn_fit_from() does the same from an existing
 *  net. The same data and seed give the same net, with or without threads.
 */
#ifndef NNCORE_FIT_H
#define NNCORE_FIT_H

#include "data.h"
#include "epochs.h"

#ifdef __cplusplus
extern "C" {
#endif

/** What the outputs mean: the values of nn_fit_config::task and nn_fit_report::task. */
enum nn_fit_task {
    NN_FIT_INFER = 0,       /**< Unsupervised without targets; classification when the outputs have
                                 categories and one name; otherwise regression. */
    NN_FIT_REGRESS = 1,     /**< The targets are numbers. Errors are RMSE, pooled over the outputs,
                                 in the user's units. */
    NN_FIT_CLASSIFY = 2,    /**< There is an output for each class, and a row's targets are 1 for
                                 its class and 0 for the rest. Errors are the percentage of rows
                                 whose largest output is the wrong one. */
    NN_FIT_UNSUPERVISED = 3 /**< There are no targets, and the errors are zero. Needs a rule. */
};

/** Names a task.
 *  @param task One of ::nn_fit_task.
 *  @return A static string such as "regress", or NULL past the last task. */
const char *nn_fit_task_name(uint32_t task);

/** How the structure is chosen: the values of nn_fit_config::method. */
enum nn_fit_method {
    NN_FIT_AUTOMATIC = 0, /**< The `hidden` layers if they are given. Otherwise the best net that a
                               short search finds, with no hidden layer when that is as good. */
    NN_FIT_SIMPLEST = 1,  /**< The `hidden` layers (by default one of 16 units), or none when that
                               is as good. */
    NN_FIT_GROW = 2,      /**< Starts from one `hidden` layer (by default of 2 units) and adds units
                               until the error stops improving. Tries two layers when one gets
                               wide. */
    NN_FIT_PRUNE = 3      /**< Trains the `hidden` layers (by default one of 24 units) with the
                               forgetting term, removes dead weights and units, and retrains. */
};

/** Names a method.
 *  @param method One of ::nn_fit_method.
 *  @return A static string such as "prune", or NULL past the last method. */
const char *nn_fit_method_name(uint32_t method);

/** The bits of nn_fit_config::flags. */
enum nn_fit_flag {
    NN_FIT_KEEP_OUTLIERS = 1, /**< Do not screen for sentinels and outliers. */
    NN_FIT_IN_TIME_ORDER = 2, /**< The rows are a time series: hold out the last, not a sample. */
    NN_FIT_FILL_IN_PLACE = 4  /**< Empty cells of `x` may be overwritten, which saves a copy. */
};

/** A value for an option of the rule or the trainer, as for nn_trainer_set(). */
typedef struct nn_setting {
    const char *name; /**< Such as "rate". */
    float value;      /**< Within the option's range. */
} nn_setting;

/** One point on the error curves. A fit trains several nets in turn, and each is a *trial*. */
typedef struct nn_fit_progress {
    uint32_t size;          /**< `sizeof(nn_fit_progress)`. */
    uint32_t trial;         /**< From 1. */
    uint32_t epoch;         /**< Epochs or iterations done in this trial, from 1. */
    uint32_t params;        /**< Weights and biases in this trial's net. */
    float training_error;   /**< On the rows that it learns from, or a sample of many. */
    float validation_error; /**< On the rows that are held out; negative when there are none. */
} nn_fit_progress;

/** Called for each epoch, or for every few short ones, on the thread that called nn_fit(). Short
 *  trials that ran side by side are told of one after the other, once they have ended. When it
 *  returns nonzero the fit ends, with ::NN_OK and the best net so far. */
typedef int32_t (*nn_fit_callback)(void *user, const nn_fit_progress *progress);

/** How to fit. NULL stands for all defaults. */
typedef struct nn_fit_config {
    uint32_t size;                 /**< `sizeof(nn_fit_config)`. */
    uint32_t task;                 /**< One of ::nn_fit_task. */
    uint64_t seed;                 /**< For the splits and the first weights. */
    const char *const *names;      /**< As in ::nn_net_spec. */
    const char *const *categories; /**< As in ::nn_net_spec. */
    const float *weight;           /**< As in ::nn_samples: one for each row, or NULL. */
    const nn_samples *validation;  /**< Rows that judge the nets and are never learnt from or scaled
                                        by. With NULL, some of the training rows judge, and the net
                                        chosen then learns from those too. */
    uint32_t flags;                /**< Bits of ::nn_fit_flag. */
    uint32_t scaling; /**< For the inputs: an ::nn_scaling. Targets are brought within reach of the
                         outputs, unless this is ::NN_SCALE_NONE. */

    uint32_t method;        /**< One of ::nn_fit_method. */
    uint32_t max_params;    /**< The most weights and biases that the net may have. */
    const uint32_t *hidden; /**< Units in each hidden layer; a single 0 for no hidden layer. */
    uint32_t hidden_count;  /**< Entries in `hidden`, at most 8; 0 leaves the choice open. */
    nn_loss loss;           /**< The error function. */
    const nn_activation *activation;        /**< Of the hidden units; NULL leaves it open. */
    const nn_activation *output_activation; /**< Of the outputs; NULL leaves it open. */

    /** The learning rule, or NULL to leave it open. A rule that works on activities gets no hidden
     *  layer. If it learns from errors, as the perceptron does, it gets step units and weights that
     *  start in (-1, 1). The competitive rule gets an ::NN_WINNER layer. */
    const nn_rule *rule;
    const nn_setting *settings; /**< Options for `rule`, which must then be given. */
    uint32_t setting_count;     /**< Entries in `settings`. */
    uint32_t epochs;            /**< The most epochs or iterations of each trial. */
    uint32_t batch;             /**< Rows a step for `rule`, which must then be given. */
    uint32_t reserved;          /**< Zero. */

    const nn_parallel *parallel; /**< Threads, or NULL. */
    nn_fit_callback progress;    /**< Or NULL. */
    void *user;                  /**< Passed to `progress`. */
} nn_fit_config;

/** The values of nn_fit_report::verdict. */
enum nn_fit_verdict {
    NN_FIT_UNJUDGED = 0,  /**< No rows were held out: there were too few, or no targets. */
    NN_FIT_SOUND = 1,     /**< Neither of the faults below shows. */
    NN_FIT_OVERFITS = 2,  /**< The net does much worse on new rows than on those that it learnt. */
    NN_FIT_UNDERFITS = 3, /**< The net is too small, or was trained too briefly, for the data. */
    NN_FIT_NOISE = 4,     /**< Nothing beat a constant guess. */
    NN_FIT_AUTOCORRELATED = 5 /**< The residuals of consecutive rows are correlated, so the targets
                                   depend on the past: see nn_fit_dynamic(). */
};

/** Names a verdict.
 *  @param verdict One of ::nn_fit_verdict.
 *  @return A static string such as "overfits", or NULL past the last verdict. */
const char *nn_fit_verdict_name(uint32_t verdict);

/** Names a reason for the end of training.
 *  @param stop One of ::nn_stop.
 *  @return A static string such as "converged", or NULL past the last reason. */
const char *nn_fit_stop_name(uint32_t stop);

/** A plain English sentence for one of ::nn_fit_verdict, or NULL past the last one. */
const char *nn_fit_verdict_text(uint32_t verdict);

/** Which rows the errors were measured on: the values of nn_fit_report::basis. */
enum nn_fit_basis {
    NN_FIT_ON_TRAINING = 0,   /**< The training rows, for want of others. */
    NN_FIT_ON_VALIDATION = 1, /**< nn_fit_config::validation. */
    NN_FIT_ON_HELD_OUT = 2    /**< Training rows, each while it was held out. They also helped to
                                   choose the net, so a separate test may come out a little worse. */
};

/** Names a basis.
 *  @param basis One of ::nn_fit_basis.
 *  @return A static string such as "held_out", or NULL past the last basis. */
const char *nn_fit_basis_name(uint32_t basis);

/** How training rows were assigned to folds: the values of nn_fit_report::split. */
enum nn_fit_split {
    NN_FIT_SPLIT_NONE = 0,       /**< No training row was held out. */
    NN_FIT_SPLIT_RANDOM = 1,     /**< At random. */
    NN_FIT_SPLIT_STRATIFIED = 2, /**< At random within each class. */
    NN_FIT_SPLIT_BLOCKED = 3,    /**< In blocks of consecutive rows, which are autocorrelated. */
    NN_FIT_SPLIT_LAST_ROWS = 4   /**< The last rows were held out: ::NN_FIT_IN_TIME_ORDER. */
};

/** What became of a row: the values in nn_fit_report::rows. */
enum nn_fit_row {
    NN_FIT_ROW_USED = 0,      /**< It was used as it is. */
    NN_FIT_ROW_FILLED = 1,    /**< It was used, with its empty inputs filled. */
    NN_FIT_ROW_NO_TARGET = 2, /**< It was left out, because it has no target. */
    NN_FIT_ROW_OUTLIER = 3,   /**< It was left out, because it holds a gross outlier. */
    NN_FIT_ROW_CLEARED = 4    /**< It was used, with its gross outliers treated as empty cells. */
};

/** What was found at one port, among the training rows. */
typedef struct nn_fit_port {
    uint32_t empty;    /**< Empty cells. */
    uint32_t outliers; /**< Gross outliers, which were cleared or whose rows were left out. */
    uint32_t constant; /**< 1 when all its values are the same. Such an input is ignored. */
} nn_fit_port;

/** What a fit found. Zero it and set `size`; set `ports` and `rows` if you want those details. The
 *  net itself tells its layers and its size. ::nn_fit_task gives the unit of the errors. */
typedef struct nn_fit_report {
    uint32_t size;       /**< `sizeof(nn_fit_report)`. */
    uint32_t task;       /**< One of ::nn_fit_task, never ::NN_FIT_INFER. */
    nn_fit_port *ports;  /**< The caller's room for each input and then each output, or NULL. */
    uint8_t *rows;       /**< The caller's room for each row's ::nn_fit_row, or NULL. */
    const nn_rule *rule; /**< The rule that trained the net; NULL for a constant guess. */

    uint32_t verdict;     /**< One of ::nn_fit_verdict. */
    uint32_t basis;       /**< One of ::nn_fit_basis. */
    uint32_t judged_rows; /**< How many rows the next three errors were measured on. */
    float error;          /**< Of the net. */
    float linear_error;   /**< Of a model with no hidden layer. */
    float constant_error; /**< Of always guessing the mean, or the commonest class. */
    float training_error; /**< Of the net, on the rows that it learnt from. */

    uint32_t trial;     /**< The trial whose curves belong to the net. */
    uint32_t epochs;    /**< Epochs or iterations of that trial. */
    uint32_t stop;      /**< Why training ended: one of ::nn_stop. */
    uint32_t converged; /**< 0 when training ended short of its aim. */

    uint32_t used_rows;       /**< Rows that were not left out. */
    uint32_t no_target_rows;  /**< Rows left out because they have no target. */
    uint32_t outlier_rows;    /**< Rows left out for a gross outlier. */
    uint32_t filled_cells;    /**< Empty inputs that were filled with nn_port::fill. */
    uint32_t constant_inputs; /**< Inputs that never vary. */
    uint32_t
        validation_outliers; /**< Rows of nn_fit_config::validation left out for a gross outlier. */

    uint32_t split;           /**< One of ::nn_fit_split. */
    uint32_t fold_count;      /**< Folds that the rows were split into; 0 without a split. */
    uint32_t evaluated_folds; /**< How many of those folds the errors were measured on. */
    uint32_t duplicate_rows;  /**< Used rows that were merged with an identical earlier row. */
    uint32_t cleared_rows;    /**< Used rows whose gross outliers were treated as empty cells. */
    float initial_error;      /**< nn_fit_from(): of the source net, on the validation set if there
                                   is one and otherwise on the training rows. */
    float residual_autocorrelation; /**< At a lag of one row; the largest of any output. */
} nn_fit_report;

#define NN_FIT_VALIDATION_TEXT 80u /**< Bytes that nn_fit_format_validation() writes at most. */

/** Names the method by which the errors of a report were measured, such as "4-fold
 *  cross-validation" or "2 folds of blocked 5-fold cross-validation".
 *  @param text Receives the terminated text; it has ::NN_FIT_VALIDATION_TEXT bytes.
 *  @param report As nn_fit() or nn_fit_from() filled it.
 *  @return ::NN_ERROR_ARGUMENT for a NULL pointer or an invalid report. */
nn_status nn_fit_format_validation(char *text, const nn_fit_report *report);

/** Fits a net to rows of data. The net is on the heap, and nn_net_destroy() frees it.
 *  @param net Receives the net, with its scaling, ranges, fill values and names. It is unchanged
 *  on failure.
 *  @param x The inputs: `rows` rows of `inputs` floats. NaN is an empty cell.
 *  @param inputs At least 1.
 *  @param y The targets, likewise, or NULL for an unsupervised rule. A row that lacks some targets
 *  of a regression still trains the others.
 *  @param outputs Targets in a row, classes, or the units that an unsupervised rule trains. For
 *  such a rule, 0 selects 2 units if it is competitive and otherwise 1; nn_fit_config::names,
 *  nn_fit_config::categories and nn_fit_report::ports then cover only the inputs.
 *  @param rows At least 1, and at most ::NN_MAX_ROWS.
 *  @param config May be NULL.
 *  @param report May be NULL.
 *  @param error May be NULL. Its message names the option, row or column at fault.
 *  @return ::NN_ERROR_OPTION for a choice that does not apply, ::NN_ERROR_OPTION_RANGE for one that
 *  cannot be met, ::NN_ERROR_NOT_FINITE for an infinite value, ::NN_ERROR_TARGET for a target that
 *  the outputs cannot reach, ::NN_ERROR_DATA when no row can be used, or what nn_trainer_size()
 *  does. Training that ends short of its aim is no error: see nn_fit_report::converged. */
nn_status nn_fit(nn_net **net, const float *x, uint32_t inputs, const float *y, uint32_t outputs,
                 size_t rows, const nn_fit_config *config, nn_fit_report *report, nn_error *error);

/** Trains a copy of a static net on new rows, which are prepared as by nn_fit(). The copy keeps the
 *  structure, frozen layers, names and metadata, and its training ranges are widened to the rows.
 *
 *  By default cross-validation chooses how to continue from the weights of `source`. If nothing is
 *  frozen and it is clearly better, as when the range of the data has changed, the copy is scaled
 *  for the new rows and may start from new weights. With nn_fit_config::rule, that rule continues
 *  from the weights and scaling of `source` on all rows; `settings` or `batch` alone select Adam.
 *  @param net Receives the trained copy, which nn_net_destroy() frees. It is unchanged on failure.
 *  @param source The net to start from. It is not changed.
 *  @param x The inputs: `rows` rows of nn_net_inputs() floats. NaN takes the source's fill value.
 *  @param y The targets: `rows` rows of nn_net_outputs() floats, or NULL for an unsupervised rule.
 *  @param rows At least 1, and at most ::NN_MAX_ROWS.
 *  @param config May be NULL. The fields that `source` determines must be zero: `names`,
 *  `categories`, `scaling`, `method`, `max_params`, `hidden_count` and both activations.
 *  @param report May be NULL.
 *  @param error May be NULL.
 *  @return What nn_fit() does, or ::NN_ERROR_UNSUPPORTED for a dynamic net. */
nn_status nn_fit_from(nn_net **net, const nn_net *source, const float *x, const float *y,
                      size_t rows, const nn_fit_config *config, nn_fit_report *report,
                      nn_error *error);

#ifdef __cplusplus
}
#endif

#endif
