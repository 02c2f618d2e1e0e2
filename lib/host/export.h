/* What the exporter's files share: C source that grows in memory. */
#ifndef NNI_EXPORT_H
#define NNI_EXPORT_H

#include "host.h"

#if __STDC_HOSTED__
#include "../../include/nncore/export.h"
#include "../../include/nncore/metadata.h"

#define NNI_EXPORT_NAME_BYTES 128

/* Every release starts its exports with this, and recognizes them by it. It must never change. */
#define NNI_EXPORT_MARK "/* Exported by nncore"

/* NAME as the file has it, as functions do, and as macros do. */
typedef struct nni_export_name {
    char file[NNI_EXPORT_NAME_BYTES], symbol[NNI_EXPORT_NAME_BYTES], macro[NNI_EXPORT_NAME_BYTES];
} nni_export_name;

/* After a failure, nothing more is added. */
typedef struct nni_code {
    const nni_export_name *name;
    char *text;
    size_t used, room;
    nn_status status;
} nni_code;

/* Adds a short text as printf would, with the symbol for each $ and the macro for each @. The
 * user's words must never pass through here. */
void nni_code_put(nni_code *code, const char *format, ...) NNI_PRINTF(2, 3);

/* Adds the elements of an initializer, in indented lines. */
void nni_code_bytes(nni_code *code, const unsigned char *bytes, size_t count);
void nni_code_floats(nni_code *code, const float *values, size_t count);
void nni_code_doubles(nni_code *code, const double *values, size_t count);
void nni_code_integers(nni_code *code, const int16_t *values, size_t count);

/* Adds a constant of type double. */
void nni_code_double(nni_code *code, double value);

/* Adds an expression for any text, or for NULL. */
void nni_code_string(nni_code *code, const char *text);

/* Adds a macro for the index of each port from `first` on that has a name, category or unit. */
void nni_code_indices(nni_code *code, const nn_net *net, const char *side, uint32_t first,
                      uint32_t count);

/* A model of either kind. `net` describes it; `put_calls` adds what is particular to the kind.
 * Neither handle is in relative mode. */
typedef struct nni_export {
    const nn_net *net;
    const void *image;
    size_t image_bytes;
    const char *kind;
    nn_status (*put_calls)(nni_code *header, nni_code *source, const struct nni_export *job);
    const nn_quant *quant; /* NULL for a float model */
} nni_export;

nn_status nni_export_model(const nni_export *job, const char *path, nn_error *error);

/* Draws inputs within one spread of their centers and within their ranges, for a self-test. */
void nni_draw_known_inputs(const nn_net *net, float *x, size_t rows);

/* Adds $_predict_f64() and a static $_self_test_f64(), for a model that has offsets. `quant` is
 * NULL for a float model; otherwise `net` describes it. */
nn_status nni_export_f64_calls(nni_code *header, nni_code *source, const nn_net *net,
                               const nn_quant *quant);

/* Kernels differ in how they round, by far less than this fraction of an output's magnitude. */
#define NNI_SELF_TEST_TOLERANCE 1e-3f

nn_status nni_export_name_from_path(nni_export_name *name, const char *path, nn_error *error);

/* Replaces the file at `path` and the header beside it, both or neither. */
nn_status nni_export_files(const char *path, const nni_code *source, const nni_code *header,
                           nn_error *error);

#endif
#endif
