/* Internal functions that set and correct the state of a dynamic net. */
#ifndef NNI_OBSERVE_H
#define NNI_OBSERVE_H

#include "../../include/nncore/dynamic.h"

/* Measured rows that an observer gets to estimate the state, after its delay lines are filled. */
#define NNI_SETTLING_ROWS 10u

/* Outputs that get per-output bookkeeping on the stack. */
#define NNI_TRACKED_OUTPUTS NN_DYNAMIC_MAX_OUTPUTS

#define NNI_NAN_BITS 0x7FC00000u

/* observe.c */

/* Computes one row without advancing the state. `predicted` may be NULL. */
nn_status nni_predict_step(nn_net *net, const float *x, float *predicted);

/* Overwrites the computed activity of one output with a measurement in the user's units. */
void nni_set_measured_output(nn_net *net, uint32_t output, float value);

/* Applies the observer links to the computed row if `apply_observer`, then advances the state. */
nn_status nni_commit_step(nn_net *net, int apply_observer);

/* Sums of squares, in units of the largest spread of any output. */
typedef struct nni_run_errors {
    double squares;  /* of the net's errors */
    double constant; /* of the errors of predicting each output's center */
    size_t cells, rows;
} nni_run_errors;

/* Adds the errors after the warm-up: of a free run, or of `one_step` predictions. */
nn_status nni_add_run_errors(nn_net *net, const nn_record *record, size_t warmup, int one_step,
                             nni_run_errors *errors);

/* Returns the root mean square in the user's units. */
float nni_run_error(const nn_net *net, double squares, size_t cells);

/* port_range.c */

typedef struct nni_port_range {
    float low, high, width;
} nni_port_range;

/* Returns a port's training range, or a wide interval around its center if it has none. */
nni_port_range nni_get_port_range(const nn_net *net, uint32_t port);

/* Returns how far `value` lies outside `range`, in widths; 0 inside. */
float nni_get_range_excess(const nni_port_range *range, float value);

/* Returns the largest range excess of an output that is plausible under the input row x. */
float nni_get_max_output_excess(const nn_net *net, const float *x);

/* equilibrium.c */

/* Sets the steady state under the constant input row x. `held` has NNI_TRACKED_OUTPUTS values in
 * the user's units; an output is clamped to its value, or free if that is NaN. */
nn_status nni_set_steady_state(nn_net *net, const float *x, const float *held);

/* warmup.c */

/* Sets the state from `rows` measured rows, ignoring outliers. With no rows, x must still hold one
 * row. `predicted` may be NULL. The state is undefined after a failure. */
nn_status nni_run_warmup(nn_net *net, const float *x, const float *y, float *predicted,
                         size_t rows);

/* state_backup.c */

typedef nn_status (*nni_state_update)(nn_net *net, const void *arguments);

/* Calls `update`, and restores the state if it fails. */
nn_status nni_update_state_atomically(nn_net *net, nni_state_update update, const void *arguments);

#endif
