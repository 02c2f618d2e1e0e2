/* The boundary between the library and its float arithmetic. docs/kernels.md is the contract.
 *
 * Unless an argument is marked "exact", a kernel may read, and write if it is an output, up to the
 * next multiple of NNI_PAD floats. What lies there never reaches a result, provided that it is
 * finite in a matrix. No pointer needs more than a float's alignment.
 *
 * The kernels come in three tables, so that firmware links only those that it calls. */
#ifndef NNI_KERNEL_H
#define NNI_KERNEL_H

#include "../../include/nncore/net.h"

/* Element (i, j) is at[i * stride + j]. */
typedef struct nni_matrix {
    float *at;
    uint32_t rows, columns, stride;
} nni_matrix;

/* f(steepness * sum). */
typedef struct nni_function {
    nn_activation kind;
    float steepness, leak;
} nni_function;

/* A bit for each activation whose derivative does not follow from its value. It is a mask and not
 * a flag in nni_traits, so that lean firmware does not link that table. */
#define NNI_SLOPE_NEEDS_SUM                                                                        \
    (1u << NN_GAUSSIAN | 1u << NN_GAUSSIAN_SYMMETRIC | 1u << NN_SINE | 1u << NN_COSINE)

#define NNI_NAN_BITS 0x7FC00000u

/* Sets angle[i] in [-pi/2, pi/2] so that its sine is that of steepness sum[i] + quarter_turns pi/2,
 * or to NaN if that product is not finite. Both arrays are exact, and they may be the same. */
void nni_reduce_angles(const float *sum, float steepness, uint32_t quarter_turns, float *angle,
                       size_t n);

/* A matrix times a vector, plus `start` unless that is NULL. x is exact; start may be y. */
typedef void (*nni_apply)(const nni_matrix *w, const float *x, const float *start, float *y);

/* A net with one hidden layer of tanh, sigmoid or ReLU units, linear outputs, and steepness 1. */
typedef struct nni_shallow {
    const nni_matrix *into; /* a row for each input */
    const nni_matrix *out;  /* a row for each output */
    float *hidden_bias, *output_bias;
    float *hidden; /* receives the activities */
    nn_activation kind;
} nni_shallow;

/* Optional kernels for whole shallow nets, with at most `widest` inputs and hidden units. */
typedef struct nni_shallow_kernels {
    uint32_t widest;
    /* x and y are exact. */
    void (*forward)(const nni_shallow *net, const float *x, float *y);
    /* Sets error = y - target and the hidden deltas; returns the square of the gradient's length.
     */
    float (*deltas)(const nni_shallow *net, const float *x, const float *target, float *error,
                    float *delta);
    /* Then does to all weights what `outer` would, or `outer_momentum` if there is a velocity. That
     * is laid out as the weights are, from the first of `into` on. */
    void (*descend)(const nni_shallow *net, const float *x, const float *error, const float *delta,
                    float factor, float keep, float *velocity);
} nni_shallow_kernels;

/* Running a net on one row. */
typedef struct nni_forward_kernels {
    const char *name;
    nni_apply combine; /* y[j] = start[j] + sum of x[i] w[i][j] */
    nni_apply project; /* y[i] = start[i] + sum of w[i][j] x[j]; it adds nothing to padding */
    /* y = f(sum), in place or not. Softmax and its kin take the n values as one layer. */
    void (*activate)(const nni_function *f, const float *sum, float *y, size_t n);
    /* The largest nni_magnitude() in x, which is exact. */
    uint32_t (*peak)(const float *x, size_t n);
    /* y = (x - center) / spread, with zeroes after it; all but y are exact. With no center it is a
     * copy. Returns the peak of y. */
    uint32_t (*scale)(const float *x, const float *center, const float *spread, float *y, size_t n);
    const nni_shallow_kernels *shallow; /* or NULL */
} nni_forward_kernels;

typedef struct nni_adam {
    float rate, beta1, beta2, epsilon; /* rate and epsilon with the bias corrections in them */
} nni_adam;

/* Learning. */
typedef struct nni_learning_kernels {
    /* delta *= df/dsum, for a function of single units. Only the activations in
     * NNI_SLOPE_NEEDS_SUM read `sum`. */
    void (*slope)(const nni_function *f, const float *sum, const float *y, float *delta, size_t n);
    /* w[i][j] += factor a[i] b[j]; a and b are exact. */
    void (*outer)(const nni_matrix *w, float factor, const float *a, const float *b);
    /* v[i][j] = keep v[i][j] + factor a[i] b[j], then w += v; v is laid out as w is. */
    void (*outer_momentum)(const nni_matrix *w, float factor, const float *a, const float *b,
                           float keep, float *v);
    /* The sum of x[i] y[i]; both are exact. */
    float (*dot)(const float *x, const float *y, size_t n);
    /* out = a x + b y; all are exact, and out may be x or y. */
    void (*blend)(float *out, float a, const float *x, float b, const float *y, size_t n);
    /* One step of Adam on weights w, with running means m and v. */
    void (*adam)(const nni_adam *step, const float *gradient, float *m, float *v, float *w,
                 size_t n);
    /* Zeroes what is small enough to become subnormal soon; x is exact. */
    void (*flush)(float *x, size_t n);
} nni_learning_kernels;

/* c[i][j] = start + sum over k of a(i, k) b[k][j], where a(i, k) is a[i * a_row + k * a_step].
 * The start is c[i][j] itself with `accumulate`, otherwise bias[i] or column_bias[j], or 0. a and
 * bias are exact; the rows of b and c are padded. Each sum runs in the order of k, so a product
 * may be cut up by rows or columns without changing a bit. */
typedef struct nni_product {
    const float *a, *b, *bias;
    float *c;
    size_t a_row, a_step, b_stride, c_stride;
    size_t rows, columns, depth;
    int accumulate;
    const float *column_bias;
} nni_product;

/* Many rows at once. */
typedef struct nni_matrix_kernels {
    uint32_t lanes; /* floats in a vector; 0 if batches are to run row by row */
    void (*multiply)(const nni_product *product);
    /* The same with b[j][k] for b[k][j], for few columns. a_step is 1, `bias` is not used, and
     * the padding of c is left alone. It may be NULL when `lanes` is 0. */
    void (*multiply_across)(const nni_product *product);
    /* to[j][i] = from[i][j]. `from` is exact. So is `to`, unless its stride has room for whole
     * vectors: they are then filled with zeroes. Returns the peak. */
    uint32_t (*transpose)(const float *from, size_t from_stride, float *to, size_t to_stride,
                          size_t rows, size_t columns);
    /* Softmax or log-softmax, in place, down each column of y[units][width]. */
    void (*softmax_columns)(const nni_function *f, float *y, size_t units, size_t width);
    /* y[i][j] = (y[i][j] - center[i]) / spread[i] in y[units][width], or the inverse with `undo`.
     */
    void (*scale_rows)(const float *center, const float *spread, int undo, float *y, size_t units,
                       size_t width);
    /* Copies rows, with the same scaling by column unless `center` is NULL; all are exact. */
    uint32_t (*copy_rows)(const nni_matrix *from, const float *center, const float *spread,
                          int undo, float *to, size_t to_stride); /* returns the peak of `to` */
} nni_matrix_kernels;

/* The selector. Choosing may be slow, so a net does it once and keeps the answer. */
uint32_t nni_select_kernels(void);
const nni_forward_kernels *nni_forward_kernels_for(uint32_t choice);
const nni_learning_kernels *nni_learning_kernels_for(uint32_t choice);
const nni_matrix_kernels *nni_matrix_kernels_for(uint32_t choice);

#endif
