/** @file
 *  Model metadata: the sample period, units, float64 offsets and the names of the time and run
 *  columns. Images, files, copies, integer models and exports all carry it.
 *
 *  A float resolves about seven digits. A port whose values vary only beyond those, such as
 *  10000000.003 Hz, has an *offset*: a float64 that is subtracted before the value is rounded to
 *  float. There are three ways to run such a model:
 *
 *  - nn_net_forward_f64() takes and returns doubles in the user's units, at full precision.
 *  - After nn_net_set_relative(), the float calls take and return values minus the offsets, at
 *    full precision and without double arithmetic.
 *  - Otherwise the float calls use the user's units, at the precision of a float.
 */
#ifndef NNCORE_METADATA_H
#define NNCORE_METADATA_H

#include "quant.h"

#ifdef __cplusplus
extern "C" {
#endif

/** The metadata of a model. The net keeps copies, not these pointers. */
typedef struct nn_net_metadata {
    uint32_t size;            /**< `sizeof(nn_net_metadata)`. */
    uint32_t reserved;        /**< Zero. */
    double sample_period;     /**< In seconds, or 0 if unknown. */
    const char *const *units; /**< One for each port, or NULL. An entry may be NULL. */
    const double *offsets;    /**< One for each port, or NULL. */
    const char *time_column;  /**< The name of the training table's time column, or NULL. */
    const char *run_column;   /**< The name of its column of run identifiers, or NULL. */
} nn_net_metadata;

/** @name Float models
 *  @{ */

/** Creates a heap copy of a net with new metadata; nn_net_destroy() frees it.
 *
 *  The `center`, `min`, `max` and `fill` that nn_net_get_port() returns for `source` are taken as
 *  relative to `metadata->offsets`. So train on values minus the offsets, and call this on the
 *  result. The copy works in the user's units: it is not in relative mode.
 *  @param net      Receives the copy.
 *  @param source   The net to copy. Its own metadata is replaced, not merged.
 *  @param metadata The new metadata, or NULL for none. If it is empty, the copy's image has format
 *                  version 1.
 *  @return ::NN_ERROR_NOT_FINITE for a period or offset that is NaN or infinite;
 *  ::NN_ERROR_ARGUMENT for a negative period; ::NN_ERROR_OVERFLOW for an offset beyond the range of
 *  a float; ::NN_ERROR_LIMIT for texts longer than ::NN_MAX_TEXT; ::NN_ERROR_MEMORY. */
nn_status nn_net_create_with_metadata(nn_net **net, const nn_net *source,
                                      const nn_net_metadata *metadata);

/** Returns the time between two rows of the training data.
 *  @param net The net.
 *  @return The period in seconds, or 0 if it is unknown. */
double nn_net_get_sample_period(const nn_net *net);

/** Returns the offset of a port.
 *  @param net  The net.
 *  @param port The index of the port: inputs first, then outputs.
 *  @return The offset, or 0 if the port has none or does not exist. */
double nn_net_get_port_offset(const nn_net *net, uint32_t port);

/** Returns the unit of a port.
 *  @param net  The net, which owns the text.
 *  @param port The index of the port: inputs first, then outputs.
 *  @return The unit, or NULL if the port has none or does not exist. */
const char *nn_net_get_port_unit(const nn_net *net, uint32_t port);

/** Returns the name of the training table's time column.
 *  @param net The net, which owns the text.
 *  @return The name, or NULL if there is none. */
const char *nn_net_get_time_column(const nn_net *net);

/** Returns the name of the training table's column of run identifiers.
 *  @param net The net, which owns the text.
 *  @return The name, or NULL if there is none. */
const char *nn_net_get_run_column(const nn_net *net);

/** Enables or disables relative mode.
 *
 *  In relative mode every float call on this handle takes and returns values minus the port
 *  offsets: the forward pass, trainers, simulation, derivatives, nn_net_get_port(),
 *  nn_net_set_port() and nn_quantize(). Copies, shared nets and integer models inherit the mode
 *  when they are created. The mode is not stored: images and exports are the same in both. Set it
 *  before creating a trainer; a checkpoint loads only in the mode in which it was saved.
 *  @param net     The net. If it has no offsets, the call succeeds and has no effect.
 *  @param enabled 0 for the user's units, any other value for relative mode.
 *  @return ::NN_ERROR_ARGUMENT if `net` is NULL. */
nn_status nn_net_set_relative(nn_net *net, int32_t enabled);

/** Tests for relative mode.
 *  @param net The net.
 *  @return 1 if the net has offsets and is in relative mode, otherwise 0. */
int32_t nn_net_is_relative(const nn_net *net);

/** Computes outputs as nn_net_forward() does, with doubles in the user's units in either mode.
 *
 *  Only the offsets are applied in double precision; the layers compute in float. Rows are
 *  processed one at a time, so nn_net_forward() in relative mode is faster for large batches.
 *  @param net  The net, with or without offsets.
 *  @param x    `rows` rows of inputs.
 *  @param y    Receives `rows` rows of outputs. It must not overlap `x`.
 *  @param rows The number of rows; time steps for a dynamic net.
 *  @return ::NN_ERROR_NOT_FINITE or ::NN_ERROR_OVERFLOW, as nn_net_forward() does. */
nn_status nn_net_forward_f64(nn_net *net, const double *x, double *y, size_t rows);

/** @} @name Integer models
 *  nn_quant_create_net() returns a net with all the metadata of an integer model.
 *  @{ */

/** Returns the offset of a port of an integer model.
 *  @param quant The model.
 *  @param port  The index of the port: inputs first, then outputs.
 *  @return The offset, or 0 if the port has none or does not exist. */
double nn_quant_get_port_offset(const nn_quant *quant, uint32_t port);

/** Enables or disables relative mode, in which nn_quant_predict() and nn_quant_get_port() take and
 *  return values minus the port offsets. nn_quant_forward() is the same in both modes.
 *  @param quant   The model. If it has no offsets, the call succeeds and has no effect.
 *  @param enabled 0 for the user's units, any other value for relative mode.
 *  @return ::NN_ERROR_ARGUMENT if `quant` is NULL. */
nn_status nn_quant_set_relative(nn_quant *quant, int32_t enabled);

/** Tests an integer model for relative mode.
 *  @param quant The model.
 *  @return 1 if the model has offsets and is in relative mode, otherwise 0. */
int32_t nn_quant_is_relative(const nn_quant *quant);

/** Computes outputs as nn_quant_predict() does, with doubles in the user's units in either mode.
 *  @param quant The model, with or without offsets.
 *  @param x     `rows` rows of inputs.
 *  @param y     Receives `rows` rows of outputs.
 *  @param rows  The number of rows.
 *  @return ::NN_ERROR_NOT_FINITE or ::NN_ERROR_OVERFLOW, as nn_quant_predict() does. */
nn_status nn_quant_predict_f64(nn_quant *quant, const double *x, double *y, size_t rows);

/** @} */

/** Finds the offset that each column of a matrix needs to keep its variation as floats.
 *
 *  A column's offset is its median if its robust spread is below 2^-10 of the median's magnitude,
 *  and otherwise 0. The spread is the median absolute deviation of the values that differ from the
 *  median. Both are estimated from a stratified sample of the rows. A constant column gets 0.
 *  @param values  `rows` rows of `columns` values. NaN and infinities are ignored.
 *  @param rows    The number of rows; may be 0.
 *  @param columns The number of columns.
 *  @param offsets Receives `columns` offsets.
 *  @return ::NN_ERROR_ARGUMENT for a NULL pointer; ::NN_ERROR_LIMIT for more than ::NN_MAX_UNITS
 *  columns, or a matrix too large to exist. */
nn_status nn_data_find_offsets(const double *values, size_t rows, uint32_t columns,
                               double *offsets);

#ifdef __cplusplus
}
#endif

#endif
