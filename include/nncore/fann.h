/** @file
 *  Nets from FANN's files. The table reader (table.h) takes FANN's training files.
 */
#ifndef NNCORE_FANN_H
#define NNCORE_FANN_H

#include "net.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Makes a net on the heap from a float `.net` file: layered, sparse or cascade, with its scaling.
 *  The net computes what `fann_scale_input`, `fann_run` and `fann_descale_output` do in turn.
 *  FANN's training settings are not kept. nn_net_destroy() frees the net.
 *  @return ::NN_ERROR_IO, ::NN_ERROR_PARSE, ::NN_ERROR_LIMIT, or ::NN_ERROR_UNSUPPORTED for a
 *  fixed-point file, an unknown activation or a negative steepness. */
nn_status nn_net_import_fann(nn_net **net, const char *path, nn_error *error);

/** nn_net_import_fann() on the text of such a file, which needs no terminator. */
nn_status nn_net_import_fann_text(nn_net **net, const char *text, size_t bytes, nn_error *error);

#ifdef __cplusplus
}
#endif

#endif
