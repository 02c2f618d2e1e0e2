/* The board's kernels agree with plain loops in double precision, at widths 1 to 67, and touch
 * nothing but what kernel.h allows. */
#include "board.h"

#include "base/arena.h"
#include "base/bytes.h"
#include "base/scalar.h"
#include "kernel/kernel.h"

enum { WIDEST = 67, ROOM = 96, TALLEST = 5 };

static const nni_forward_kernels *forward;
static const nni_learning_kernels *learning;
static const nni_matrix_kernels *matrix;
static nn_random generator;

typedef struct arrays {
    float w[TALLEST * ROOM], v[TALLEST * ROOM], a[ROOM], b[ROOM], c[ROOM], y[ROOM];
} arrays;
static arrays now, before;

/* An exact argument gets NaN after its end, which shows if it is read. */
static void draw(size_t exact_a, size_t exact_b)
{
    float *all = (float *)(void *)&now;
    for (size_t i = 0; i < sizeof now / sizeof(float); i++)
        all[i] = nn_random_uniform(&generator);
    for (size_t i = 0; i < ROOM; i++) {
        now.a[i] = i < exact_a ? now.a[i] : nni_float(0x7FC00000);
        now.b[i] = i < exact_b ? now.b[i] : nni_float(0x7FC00000);
    }
    if (exact_a > 2)
        now.a[2] = 0;
    before = now;
}

static int near(float actual, double expected, double tolerance)
{
    return nni_is_finite(actual) && (double)actual - expected <= tolerance &&
           expected - (double)actual <= tolerance;
}

static void check_unchanged(const float *array, const float *old, size_t from, size_t to)
{
    for (size_t i = from; i < to; i++)
        CHECK(nni_bits(array[i]) == nni_bits(old[i]));
}

/* Through w, or through its transpose; from nothing, from c, or in place. */
static void check_apply(const nni_matrix *w, int transpose, uint32_t mode)
{
    const uint32_t in = transpose ? w->columns : w->rows, out = transpose ? w->rows : w->columns;
    draw(in, 0);
    const float *start = mode == 0 ? NULL : mode == 1 ? now.c : now.y;
    (transpose ? forward->project : forward->combine)(w, now.a, start, now.y);
    for (uint32_t j = 0; j < out; j++) {
        double sum = mode == 0 ? 0 : mode == 1 ? (double)before.c[j] : (double)before.y[j];
        for (uint32_t i = 0; i < in; i++)
            sum +=
                (double)now.a[i] * (double)now.w[transpose ? j * w->stride + i : i * w->stride + j];
        CHECK(near(now.y[j], sum, 1e-5));
    }
    check_unchanged(now.y, before.y, transpose && mode == 2 ? out : nni_padded(out), ROOM);
}

static void check_outer(const nni_matrix *w, int momentum)
{
    draw(w->rows, w->columns);
    if (momentum)
        learning->outer_momentum(w, 0.25f, now.a, now.b, 0.5f, now.v);
    else
        learning->outer(w, 0.25f, now.a, now.b);
    for (uint32_t i = 0; i < w->rows; i++) {
        const uint32_t row = i * w->stride;
        for (uint32_t j = 0; j < w->columns; j++) {
            const double change = 0.25 * (double)now.a[i] * (double)now.b[j] +
                                  (momentum ? 0.5 * (double)before.v[row + j] : 0);
            CHECK(near(now.w[row + j], (double)before.w[row + j] + change, 3e-7));
            CHECK(!momentum || near(now.v[row + j], change, 3e-7));
        }
        check_unchanged(now.w, before.w, row + (momentum ? nni_padded(w->columns) : w->columns),
                        row + w->stride);
    }
    check_unchanged(now.w, before.w, w->rows * w->stride, NNI_COUNT(now.w));
}

static void check_matrix(uint32_t rows, uint32_t columns)
{
    const nni_matrix packed = {now.w, rows, columns, nni_padded(columns)};
    const nni_matrix in_place = {now.w, rows, columns, columns};
    for (int which = 0; which < 2; which++) {
        check_apply(&packed, which, nn_random_below(&generator, 3));
        check_apply(&in_place, which, nn_random_below(&generator, 3));
        check_outer(&packed, which);
    }
}

static void check_multiply(uint32_t n)
{
    const size_t rows = 1 + n % TALLEST, depth = 1 + n % 3;
    const nni_product product = {.a = now.a,
                                 .b = now.v,
                                 .bias = now.c,
                                 .c = now.w,
                                 .a_row = depth,
                                 .a_step = 1,
                                 .b_stride = ROOM,
                                 .c_stride = ROOM,
                                 .rows = rows,
                                 .columns = n,
                                 .depth = depth};
    draw(rows * depth, 0);
    matrix->multiply(&product);
    for (size_t i = 0; i < rows; i++)
        for (size_t j = 0; j < n; j++) {
            double sum = (double)now.c[i];
            for (size_t k = 0; k < depth; k++)
                sum += (double)now.a[i * depth + k] * (double)now.v[k * ROOM + j];
            CHECK(near(now.w[i * ROOM + j], sum, 1e-6));
        }
    matrix->transpose(now.v, n, now.w, rows, rows, n);
    for (size_t i = 0; i < rows * n; i++)
        CHECK(nni_bits(now.w[i % n * rows + i / n]) == nni_bits(now.v[i]));
}

static void check_vectors(uint32_t n)
{
    draw(n, n);
    double dot = 0;
    uint32_t peak = 0;
    learning->blend(now.y, 2, now.a, -3, now.b, n);
    for (uint32_t i = 0; i < n; i++) {
        CHECK(near(now.y[i], 2 * (double)now.a[i] - 3 * (double)now.b[i], 1e-6));
        dot += (double)now.a[i] * (double)now.b[i];
        peak = (uint32_t)nni_max(peak, nni_magnitude(now.a[i]));
    }
    check_unchanged(now.y, before.y, n, ROOM);
    CHECK(near(learning->dot(now.a, now.b, n), dot, 1e-5));
    CHECK(forward->peak(now.a, n) == peak && forward->peak(now.a, n + 1) > NNI_INFINITY_BITS);
    CHECK(forward->scale(now.a, NULL, NULL, now.y, n) == peak);
    check_unchanged(now.y, now.a, 0, n);
    peak = forward->scale(now.a, now.c, now.b, now.y, n);
    CHECK(peak == forward->peak(now.y, n));
    for (uint32_t i = 0; i < nni_padded(n); i++)
        CHECK(i < n ? near(now.y[i] * now.b[i], (double)now.a[i] - (double)now.c[i], 1e-6)
                    : !nni_magnitude(now.y[i]));
    now.c[n - 1] = now.c[n] = 1e-30f;
    learning->flush(now.c, n);
    CHECK(!nni_magnitude(now.c[n - 1]) && nni_magnitude(now.c[n]));
    check_unchanged(now.c, before.c, 0, n - 1);
}

/* From rest, Adam's first step has the size (1 - beta1) / sqrt(1 - beta2) times the rate. */
static void check_adam(uint32_t n)
{
    const nni_adam step = {0.5f, 0.5f, 0.9375f, 1e-20f};
    draw(0, 0);
    memset(now.v, 0, sizeof now.v);
    learning->adam(&step, now.c, now.v, now.v + ROOM, now.y, n);
    for (uint32_t i = 0; i < n; i++)
        CHECK(near(now.y[i], (double)before.y[i] + (now.c[i] > 0 ? -1 : 1), 1e-6));
}

static double exact_exp(double z)
{
    double y = 1;
    for (int k = 8; k; k--)
        y = 1 + y * z / 1024 / k;
    for (int k = 0; k < 10; k++)
        y *= y;
    return y;
}

static double held(double z, double low)
{
    return z < low ? low : z > 1 ? 1 : z;
}

static double exact_stepwise(double size)
{
    static const double knot[] = {0, 0.549306144, 1.472219490, 2.646652412};
    static const double level[] = {0, 0.5, 0.9, 0.99};
    for (int k = 0; k < 3; k++)
        if (size <= knot[k + 1])
            return level[k] +
                   (size - knot[k]) * (level[k + 1] - level[k]) / (knot[k + 1] - knot[k]);
    return 1;
}

/* The Taylor series, for |z| <= 16. */
static double exact_sine(double z)
{
    double y = 1;
    for (int k = 70; k; k -= 2)
        y = 1 - y * z * z / (k * (k + 1));
    return y * z;
}

static double exact_function(nn_activation kind, double z)
{
    const double sign = z < 0 ? -1 : 1;
    switch (kind) {
    case NN_SIGMOID:
        return 1 / (1 + exact_exp(-z));
    case NN_TANH:
        return 2 / (1 + exact_exp(-2 * z)) - 1;
    case NN_RELU:
    case NN_LEAKY_RELU:
        return z > 0 ? z : kind == NN_RELU ? 0 : z / 8;
    case NN_RAMP:
    case NN_RAMP_SYMMETRIC:
        return held(z, kind == NN_RAMP ? 0 : -1);
    case NN_GAUSSIAN:
        return exact_exp(-z * z);
    case NN_GAUSSIAN_SYMMETRIC:
        return 2 * exact_exp(-z * z) - 1;
    case NN_ELLIOT:
        return (1 + z / (1 + sign * z)) / 2;
    case NN_ELLIOT_SYMMETRIC:
        return z / (1 + sign * z);
    case NN_STEPWISE:
        return (1 + sign * exact_stepwise(sign * z)) / 2;
    case NN_STEPWISE_SYMMETRIC:
        return sign * exact_stepwise(sign * z);
    case NN_STEP:
        return z >= 0;
    case NN_SIGN:
        return sign;
    case NN_SINE:
    case NN_COSINE:
        return exact_sine(kind == NN_SINE ? z : z + 1.5707963267948966);
    default:
        CHECK(kind == NN_LINEAR || kind == NN_MEDIAN);
        return z;
    }
}

static void check_units(nn_activation kind, uint32_t n)
{
    const nni_function f = {kind, n % 3 ? 2.0f : 8.0f, 0.125f};
    const double steepness = (double)f.steepness, h = 1e-6;
    draw(n, 0);
    now.a[0] *= 1.25f; /* out to where tanh is flat */
    forward->activate(&f, now.a, now.y, n);
    const int has_slope = kind != NN_STEP && kind != NN_SIGN;
    if (has_slope)
        learning->slope(&f, now.a, now.y, now.c, n);
    for (uint32_t i = 0; i < n; i++) {
        const double z = steepness * (double)now.a[i];
        CHECK(near(now.y[i], exact_function(kind, z), 5e-7));
        if (!has_slope || !nni_magnitude(now.a[i]))
            continue;
        const double slope = (exact_function(kind, z + h) - exact_function(kind, z - h)) / (2 * h);
        CHECK(near(now.c[i], (double)before.c[i] * steepness * slope, 2e-5));
    }
    check_unchanged(now.y, before.y, nni_padded(n), ROOM);
}

static void check_whole_layer(nn_activation kind, uint32_t n)
{
    const nni_function f = {kind, 2, 0};
    double total = 0;
    uint32_t winner = 0;
    draw(n, 0);
    forward->activate(&f, now.a, now.y, n);
    for (uint32_t i = 0; i < n; i++) {
        total += exact_exp(2 * (double)now.a[i]);
        winner = now.a[i] > now.a[winner] ? i : winner;
    }
    for (uint32_t i = 0; i < n; i++) {
        const float y = kind == NN_LOG_SOFTMAX ? (float)exact_exp((double)now.y[i]) : now.y[i];
        CHECK(near(y, kind == NN_WINNER ? i == winner : exact_exp(2 * (double)now.a[i]) / total,
                   1e-6));
    }
}

/* A sum that has overflowed into NaN must not come out as a plausible number. */
static void check_extremes(void)
{
#ifndef __FAST_MATH__
    for (nn_activation kind = NN_LINEAR; kind <= NN_LOG_SOFTMAX; kind++) {
        const nni_function f = {kind, 1, 0.125f};
        draw(0, 0);
        forward->activate(&f, now.a, now.y, 1);
        CHECK(!nni_is_finite(now.y[0]));
    }
#endif
    const nni_function f = {NN_TANH, 1, 0};
    const float sums[4] = {FLT_MAX, -FLT_MAX, 9, -1e20f};
    forward->activate(&f, sums, now.y, 4);
    CHECK(now.y[0] == 1 && now.y[1] == -1 && now.y[2] == 1 && now.y[3] == -1);
    forward->activate(&(nni_function){NN_SINE, 1, 0}, sums, now.y, 4);
    CHECK(near(now.y[0], -0.521876523, 5e-7) && near(now.y[1], 0.521876523, 5e-7));
}

int main(void)
{
    forward = nni_forward_kernels_for(nni_select_kernels());
    learning = nni_learning_kernels_for(nni_select_kernels());
    matrix = nni_matrix_kernels_for(nni_select_kernels());
    nn_random_seed(&generator, 1);
    for (uint32_t n = 1; n <= WIDEST; n++) {
        check_matrix(1 + n % TALLEST, n);
        check_matrix(n, 1 + n % 4);
        check_multiply(n);
        check_vectors(n);
        check_adam(n);
        for (nn_activation kind = NN_LINEAR; nn_activation_name(kind); kind++)
            if (kind == NN_SOFTMAX || kind == NN_LOG_SOFTMAX || kind == NN_WINNER)
                check_whole_layer(kind, n);
            else if (kind <= NN_RELU || n <= 9 || n == WIDEST)
                check_units(kind, n);
    }
    check_extremes();
    board_print(forward->name);
    board_print("\n");
    return 0;
}
