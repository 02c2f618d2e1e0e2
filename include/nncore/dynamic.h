/** @file
 *  Dynamic systems: a model of a plant from its log, and a net's state from measurements.
 *
 *      nn_record log = {u, y, rows};
 *      nn_fit_dynamic(&net, &log, 1, inputs, outputs, NULL, NULL, NULL);
 *      nn_net_set_history(net, past_u, past_y, 10);
 *      nn_net_forward(net, next_u, next_y, 100);
 *
 *  In a *free run* a net is given the inputs alone and feeds on its own outputs. In *one-step*
 *  prediction it is also given the measured outputs of all earlier rows. A small one-step error
 *  says little about a free run, so models are trained, chosen and reported by free-run error.
 *  Every error here is a root mean square, pooled over the outputs, in the user's units.
 */
#ifndef NNCORE_DYNAMIC_H
#define NNCORE_DYNAMIC_H

#include "net.h"

#ifdef __cplusplus
extern "C" {
#endif

#define NN_DYNAMIC_MAX_INPUTS 64u     /**< Inputs of a plant that is identified. */
#define NN_DYNAMIC_MAX_OUTPUTS 16u    /**< Its outputs. */
#define NN_DYNAMIC_MAX_ORDER 10u      /**< Past values of each output in a model. */
#define NN_DYNAMIC_MAX_INPUT_LAGS 32u /**< Values of each input in a model. */
#define NN_DYNAMIC_MAX_MEMBERS 32u    /**< Members of a committee. */
#define NN_DYNAMIC_MAX_HIDDEN 64u     /**< Hidden units of a member. */

/** One unbroken log of a plant, with its rows evenly spaced in time. */
typedef struct nn_record {
    const float *x; /**< The inputs. */
    const float *y; /**< The measured outputs. */
    size_t rows;    /**< Rows in each. */
} nn_record;

/** The errors of a dynamic net on a record. Zero it and set `size`. */
typedef struct nn_dynamic_errors {
    uint32_t size;  /**< `sizeof(nn_dynamic_errors)`. */
    float free_run; /**< Of nn_net_simulate(). */
    float one_step; /**< Of nn_net_observe(). */
    float constant; /**< Of always guessing each output's nn_port::center. */
    size_t rows;    /**< The rows that were judged: those measured after the warm-up. */
} nn_dynamic_errors;

/** @name Identification
 *  @{ */

/** The bits of nn_dynamic_config::flags. */
enum nn_dynamic_flag {
    NN_DYNAMIC_LINEAR = 1 /**< Fit the linear model alone. */
};

/** Where an identification stands. */
typedef struct nn_dynamic_progress {
    uint32_t size;      /**< `sizeof(nn_dynamic_progress)`. */
    uint32_t round;     /**< Rounds of training done, from 1. */
    uint32_t horizon;   /**< The rows in each free run that this round trained on. */
    float error;        /**< The free-run error of the best single model so far. */
    float linear_error; /**< That of the best linear model so far. */
} nn_dynamic_progress;

/** Called after each round, on the thread that called nn_fit_dynamic(). When it returns nonzero
 *  the fit ends at once, with ::NN_OK and the best net so far. */
typedef int32_t (*nn_dynamic_callback)(void *user, const nn_dynamic_progress *progress);

/** How to identify. NULL stands for all defaults, and zero leaves a choice open. */
typedef struct nn_dynamic_config {
    uint32_t size;       /**< `sizeof(nn_dynamic_config)`. */
    uint32_t flags;      /**< Bits of ::nn_dynamic_flag. */
    uint32_t order;      /**< y(t) depends on y(t-1) to y(t-order). */
    uint32_t input_lags; /**< y(t) depends on x(t) to x(t-input_lags+1), with no dead time added. */
    uint32_t members;    /**< The most members of the committee; 1 asks for one small net. */
    uint32_t hidden;     /**< The tanh units of each member. */
    uint32_t max_params; /**< The most that nn_net_param_count() may be. */
    uint32_t reserved;   /**< Zero. */
    uint64_t seed;       /**< For the first weights and the starts of the free runs. */
    const char *const *names;     /**< One for each input and then each output, or NULL. */
    const nn_parallel *parallel;  /**< Threads, or NULL. */
    nn_dynamic_callback progress; /**< Or NULL. */
    void *user;                   /**< Passed to `progress`. */
} nn_dynamic_config;

/** What an identification found. Zero it and set `size`. The errors are measured on the records
 *  that were learnt from, so a separate test is likely to come out worse. */
typedef struct nn_dynamic_report {
    uint32_t size;       /**< `sizeof(nn_dynamic_report)`. */
    uint32_t order;      /**< The highest of any member. */
    uint32_t input_lags; /**< The most of any member. */
    uint32_t dead_time;  /**< Rows before the first input that is used can reach an output. */
    uint32_t members;    /**< Nets whose median is the model; 0 when the linear model was kept. */
    uint32_t hidden;     /**< The most tanh units of any member. */
    uint32_t horizon;    /**< The rows in the longest free run that the errors were measured on. */
    uint32_t stopped;    /**< 1 when the progress callback ended the fit. */
    uint32_t constant_inputs; /**< Inputs that never vary. They are ignored. */
    uint32_t glitches;        /**< Empty or invalid cells in the rows that were used. */
    uint32_t skipped_rows;    /**< Rows with data that were left out, in gaps or short records. */
    float error;              /**< The free-run error of the net. */
    float linear_error;       /**< That of the best linear model. */
    float constant_error;     /**< That of always guessing the mean. */
    uint32_t invalid_cells;   /**< Sentinels and spikes that were treated as empty cells. */
    uint32_t skipped_records; /**< Records, or pieces between gaps, with fewer than 12 rows. */
} nn_dynamic_report;

/** Identifies a plant from its logs: chooses the orders and any dead time, trains on free-run
 *  error, and keeps the linear model unless nets clearly beat it. The same records and seed give
 *  the same net, with or without threads.
 *  @param net Receives an ordinary dynamic net, on the heap; nn_net_destroy() frees it.
 *  @param records The logs. Each may start in any state. NaN is an empty cell, and so is a
 *  sentinel or spike: a discontinuity of an output that the inputs do not explain, or of an input
 *  that the outputs do not respond to. An empty output is left out of the error. A short gap of an
 *  input is interpolated. A long gap, or a row that is all NaN, cuts the record. A record of fewer
 *  than 12 rows is skipped.
 *  @param count How many; at least 1.
 *  @param inputs Floats in a row of `x`. With 0 the records are time series and `x` is not read;
 *  the net then has one input with no name, which it ignores.
 *  @param outputs Floats in a row of `y`; at least 1.
 *  @param config May be NULL.
 *  @param report May be NULL.
 *  @param error May be NULL. Its message names the option, or the record, row and column, at fault.
 *  @return ::NN_ERROR_NOT_FINITE for an infinite cell, ::NN_ERROR_DATA for too few usable rows,
 *  ::NN_ERROR_ARGUMENT for a `report` whose `size` is not set,
 *  ::NN_ERROR_OPTION for a choice that does not apply, ::NN_ERROR_OPTION_RANGE for
 *  one that cannot be met, or ::NN_ERROR_LIMIT. */
nn_status nn_fit_dynamic(nn_net **net, const nn_record *records, size_t count, uint32_t inputs,
                         uint32_t outputs, const nn_dynamic_config *config,
                         nn_dynamic_report *report, nn_error *error);

/** Diagnoses an identified model from its errors.
 *  @param report From nn_fit_dynamic().
 *  @param validation From nn_net_test_dynamic() on a separate record, or NULL.
 *  @return A static English sentence, or NULL if `report` is NULL or a `size` is invalid. */
const char *nn_dynamic_get_verdict_text(const nn_dynamic_report *report,
                                        const nn_dynamic_errors *validation);

/** @} @name State from measurements
 *  These calls allocate nothing and suit any dynamic net. They return ::NN_ERROR_UNSUPPORTED for a
 *  static one, and otherwise fail as nn_net_forward() does. A measured output that is NaN is
 *  missing: the net runs free over that row.
 *
 *  nn_net_set_equilibrium(), nn_net_set_history() and nn_net_simulate() restore the state when they
 *  fail, from a copy on the stack of at most 8,192 floats (256 on a 32-bit target). A net with more
 *  delayed activities than that is reset by ::NN_ERROR_OVERFLOW.
 *  @{ */

/** Takes `rows` steps, and corrects the state after each by that row's measured outputs `y`.
 *
 *  The measurement replaces the activity of the output layer, which is all that a NARX net needs.
 *  Then each layer that has ::NN_LINK_OBSERVER links into it becomes the sum of what they deliver.
 *  `predicted` may be NULL; it receives the one-step predictions, each made before its row's
 *  measurement is used. */
nn_status nn_net_observe(nn_net *net, const float *x, const float *y, float *predicted,
                         size_t rows);

/** Sets the state in which the net rests under a constant input.
 *
 *  The net is iterated from its reset state until its outputs converge, which takes 20 to 40 times
 *  its longest time constant and at most 262,144 steps. An output that does not converge within 8
 *  widths of its training range (an integrator, an unstable mode or a limit cycle) is held at its
 *  nn_port::center, and the iteration is repeated for the other outputs.
 *  @param net A dynamic net.
 *  @param x One row of inputs.
 *  @return ::NN_OK, or an error of this group. */
nn_status nn_net_set_equilibrium(nn_net *net, const float *x);

/** Sets the state from the latest rows of a log, so that nn_net_forward() continues from the row
 *  after them. The plant is assumed to have been at rest before the first row.
 *
 *  Sentinels and gross outliers are ignored: measurements that are discontinuous with their
 *  neighbors and that the net does not predict. This applies to the first ::NN_DYNAMIC_MAX_OUTPUTS
 *  outputs. An output without a valid measurement starts at its equilibrium.
 *  @param net A dynamic net.
 *  @param x The inputs, oldest row first.
 *  @param y The measured outputs.
 *  @param rows Rows in `x` and `y`. With 0 this is nn_net_reset().
 *  @return ::NN_OK, or an error of this group. */
nn_status nn_net_set_history(nn_net *net, const float *x, const float *y, size_t rows);

/** The rows of history that are enough for this net; 0 for a static one. */
uint32_t nn_net_warmup(const nn_net *net);

/** Chooses the warm-up for a record.
 *  @param net Any net, or NULL.
 *  @param rows Rows in the record.
 *  @return nn_net_warmup(), but at most half of `rows`. */
size_t nn_net_get_default_warmup(const nn_net *net, size_t rows);

/** Simulates a record: the warm-up sets the state as nn_net_set_history() does, and the net runs
 *  free over the remaining rows.
 *  @param net A dynamic net.
 *  @param record Only the warm-up's `y` is read; with no warm-up it may be NULL.
 *  @param warmup Rows of warm-up, or all if there are fewer. With 0 the simulation starts at the
 *  equilibrium of the first input row.
 *  @param predicted Receives every row; those of the warm-up are one-step predictions.
 *  @return ::NN_OK, or an error of this group. */
nn_status nn_net_simulate(nn_net *net, const nn_record *record, size_t warmup, float *predicted);

/** Replaces the isolated sentinels among the inputs of a record by NaN.
 *
 *  A sentinel is a stretch of samples that lies more than two widths outside the training range,
 *  and starts and ends with a discontinuity. The stretch must have at most four samples, or be one
 *  repeated value more than 50 widths outside the range. Ramps, sustained steps and frequent pulses
 *  are kept, as are cells that are already NaN.
 *  @param net A dynamic net; its state is not used.
 *  @param x The inputs of one record, modified in place.
 *  @param rows Rows in `x`.
 *  @param count Receives the number of replaced cells. May be NULL.
 *  @return ::NN_OK, ::NN_ERROR_ARGUMENT or ::NN_ERROR_UNSUPPORTED. */
nn_status nn_net_mark_invalid_inputs(const nn_net *net, float *x, size_t rows, size_t *count);

/** Measures a net on the rows of a record that follow the warm-up. It changes the net's state.
 *  @return ::NN_ERROR_DATA when there is no such row. */
nn_status nn_net_test_dynamic(nn_net *net, const nn_record *record, size_t warmup,
                              nn_dynamic_errors *errors);

/** @} */

#ifdef __cplusplus
}
#endif

#endif
