/* The activation functions and their slopes. */

NNI_INLINE vec vec_clamp(vec x, float low, float high)
{
    return vec_max(vec_set(low), vec_min(vec_set(high), x));
}

NNI_INLINE vec vec_horner(vec sum, vec x, float coefficient)
{
    return vec_fma(sum, x, vec_set(coefficient));
}

/* z P(u) / Q(u) with u = z^2: the least greatest relative error up to 7.9 (Lawson's iteration). */
NNI_INLINE vec vec_tanh_ratio(vec z, vec u)
{
    vec p = vec_horner(vec_set(1.157797269e-05f), u, 2.965150792e-03f);
    vec q = vec_horner(vec_set(2.506500823e-07f), u, 2.406463444e-04f);
    p = vec_horner(vec_horner(p, u, 1.293898285e-01f), u, 1);
    q = vec_horner(vec_horner(vec_horner(q, u, 2.387380239e-02f), u, 4.627224451e-01f), u, 1);
    return vec_div(vec_mul(z, p), q);
}

/* From 7.61 on, 1 is within 5e-7; below, the ratio never exceeds it. The choice is ready long
 * before the division is, so it adds no waiting. */
NNI_INLINE vec vec_tanh(vec z)
{
    const vec u = vec_mul(z, z);
#ifdef VEC_HAS_SIGN
    const vec limit = vec_sign(z);
#else
    const vec limit = vec_clamp(z, -1, 1);
#endif
    return vec_if_less(vec_set(7.61f * 7.61f), u, limit, vec_tanh_ratio(z, u));
}

/* exp z for z <= 0, as 2^n 2^f with n whole and a minimax polynomial for |f| <= 1/2. It stops at
 * 2^-100, which leaves room for products before they turn subnormal. */
NNI_INLINE vec vec_exp(vec z)
{
    const vec power = vec_max(vec_mul(z, vec_set(1.44269504f)), vec_set(-100));
    const vec n = vec_round(power);
    const vec f = vec_sub(power, n);
    vec p = vec_horner(vec_set(1.326474226e-03f), f, 9.671517976e-03f);
    p = vec_horner(vec_horner(p, f, 5.550733757e-02f), f, 2.402224200e-01f);
    p = vec_horner(vec_horner(p, f, 6.931469776e-01f), f, 1);
    return vec_times_power_of_2(p, n);
}

/* sin x for |x| <= pi/2: the odd polynomial of degree 9 with the least greatest relative error. */
NNI_INLINE vec vec_sine(vec x)
{
    const vec u = vec_mul(x, x);
    vec p = vec_horner(vec_set(2.605750153e-06f), u, -1.980958988e-04f);
    p = vec_horner(vec_horner(p, u, 8.333066080e-03f), u, -1.666665954e-01f);
    return vec_clamp(vec_fma(vec_mul(x, u), p, x), -1, 1);
}

/* The stepwise functions are straight between the points where tanh is 0, 0.5, 0.9 and 0.99. */
#define KNOT_1 0.549306144f
#define KNOT_2 1.472219490f
#define KNOT_3 2.646652412f
#define INCLINE_1 (0.5f / KNOT_1)
#define INCLINE_2 (0.4f / (KNOT_2 - KNOT_1))
#define INCLINE_3 (0.09f / (KNOT_3 - KNOT_2))

NNI_INLINE vec vec_stepwise(vec z)
{
    const vec size = vec_abs(z);
    vec y = vec_mul(size, vec_set(INCLINE_1));
    y = vec_min(y, vec_horner(size, vec_set(INCLINE_2), 0.5f - INCLINE_2 * KNOT_1));
    y = vec_min(y, vec_horner(size, vec_set(INCLINE_3), 0.9f - INCLINE_3 * KNOT_2));
    y = vec_if_less(vec_set(KNOT_3), size, vec_set(1), y);
    return vec_if_less(z, vec_set(0), vec_sub(vec_set(0), y), y);
}

NNI_INLINE vec vec_stepwise_slope(vec y)
{
    const vec size = vec_abs(y);
    vec slope = vec_if_less(size, vec_set(0.995f), vec_set(INCLINE_3), vec_set(0));
    slope = vec_if_less(size, vec_set(0.9f), vec_set(INCLINE_2), slope);
    return vec_if_less(size, vec_set(0.5f), vec_set(INCLINE_1), slope);
}

/* From (-1, 1) to (0, 1), and back. */
NNI_INLINE vec vec_unipolar(vec y)
{
    return vec_horner(y, vec_set(0.5f), 0.5f);
}

NNI_INLINE vec vec_bipolar(vec y)
{
    return vec_horner(y, vec_set(2), -1);
}

/* A code without a case gives NaN, which the forward pass reports as an error. */
NNI_INLINE vec vec_function(nn_activation kind, vec z, float leak)
{
    const vec zero = vec_set(0);
    const vec one = vec_set(1);
    vec y;
    switch (kind) {
    case NN_SIGMOID:
        return vec_unipolar(vec_tanh(vec_mul(z, vec_set(0.5f))));
    case NN_TANH:
        return vec_tanh(z);
    case NN_RELU:
        return vec_max(zero, z);
    case NN_LEAKY_RELU:
        return vec_if_less(z, zero, vec_mul(z, vec_set(leak)), z);
    case NN_RAMP:
    case NN_RAMP_SYMMETRIC:
        return vec_clamp(z, kind == NN_RAMP ? 0 : -1, 1);
    case NN_GAUSSIAN:
    case NN_GAUSSIAN_SYMMETRIC:
        y = vec_exp(vec_mul(z, vec_sub(zero, z)));
        return kind == NN_GAUSSIAN ? y : vec_bipolar(y);
    case NN_ELLIOT:
    case NN_ELLIOT_SYMMETRIC:
        z = vec_clamp(z, -1e9f, 1e9f);
        y = vec_clamp(vec_div(z, vec_add(one, vec_abs(z))), -1, 1); /* fast math divides roughly */
        return kind == NN_ELLIOT ? vec_unipolar(y) : y;
    case NN_STEPWISE:
    case NN_STEPWISE_SYMMETRIC:
        y = vec_stepwise(z);
        return kind == NN_STEPWISE ? vec_unipolar(y) : y;
    case NN_STEP:
    case NN_SIGN:
        return vec_if_less(z, zero, vec_set(kind == NN_STEP ? 0 : -1), one);
    case NN_LINEAR:
    case NN_MEDIAN:
        return z;
    default:
        return vec_set(nni_float(NNI_NAN_BITS));
    }
}

/* df/dz. All but the Gaussians follow from y alone. */
NNI_INLINE vec vec_slope(const nni_function *f, nn_activation kind, const float *sum, vec y)
{
    const vec zero = vec_set(0);
    const vec one = vec_set(1);
    switch (kind) {
    case NN_SIGMOID:
        return vec_mul(y, vec_sub(one, y));
    case NN_TANH:
        return vec_sub(one, vec_mul(y, y));
    case NN_RELU:
        return vec_if_less(zero, y, one, zero);
    case NN_LEAKY_RELU:
        return vec_if_less(zero, y, one, vec_set(f->leak));
    case NN_RAMP:
    case NN_RAMP_SYMMETRIC:
        return vec_if_less(vec_set(kind == NN_RAMP ? 0 : -1), y, vec_if_less(y, one, one, zero),
                           zero);
    case NN_GAUSSIAN:
    case NN_GAUSSIAN_SYMMETRIC:
        y = vec_flush(kind == NN_GAUSSIAN ? y : vec_add(y, one), 1e-29f);
        return vec_mul(vec_mul(y, vec_set(-2 * f->steepness)), vec_load(sum));
    case NN_ELLIOT:
    case NN_ELLIOT_SYMMETRIC:
        y = vec_sub(one, vec_abs(kind == NN_ELLIOT ? vec_bipolar(y) : y));
        return vec_mul(vec_mul(y, y), vec_set(kind == NN_ELLIOT ? 0.5f : 1));
    case NN_STEPWISE:
    case NN_STEPWISE_SYMMETRIC:
        y = vec_stepwise_slope(kind == NN_STEPWISE ? vec_bipolar(y) : y);
        return vec_mul(y, vec_set(kind == NN_STEPWISE ? 0.5f : 1));
    case NN_LINEAR:
    case NN_MEDIAN:
        return one;
    default:
        return vec_set(nni_float(NNI_NAN_BITS));
    }
}

/* The largest of n values, in every lane. */
NNI_INLINE vec largest_of(const float *x, size_t n)
{
    vec top = vec_set(x[0]);
    for (size_t i = 0; i < n; i += VEC_LANES)
        top = vec_max(top, vec_keep_first(vec_load(x + i), n - i, top));
    NNI_UNROLL
    for (int lanes = VEC_LANES; lanes > 1; lanes /= 2)
        top = vec_max(vec_even(top, top), vec_odd(top, top));
    return top;
}

/* What softmax takes the exponential of: at most 0, and finite if the sums are. */
NNI_INLINE vec vec_below_top(vec sum, vec top, float steepness)
{
    return vec_max(vec_set(-FLT_MAX), vec_mul(vec_sub(sum, top), vec_set(steepness)));
}

/* vec_exp, but it passes a NaN on, so that an overflow in the sums shows in the outputs. */
NNI_INLINE vec vec_softmax_term(vec z)
{
    return vec_if_less(z, vec_set(1), vec_exp(z), z);
}

static void activate_softmax(const nni_function *f, const float *sum, float *y, size_t n)
{
    const int logarithm = f->kind == NN_LOG_SOFTMAX;
    const vec top = largest_of(sum, n);
    vec terms = vec_set(0);
    for (size_t i = 0; i < n; i += VEC_LANES) {
        const vec z =
            vec_below_top(vec_keep_first(vec_load(sum + i), n - i, top), top, f->steepness);
        const vec term = vec_keep_first(vec_softmax_term(z), n - i, vec_set(0));
        terms = vec_add(terms, term);
        vec_store(y + i, logarithm ? z : term);
    }
    const float total = vec_sum(terms);
    const vec by = vec_set(logarithm ? nni_log(total) : total);
    for (size_t i = 0; i < n; i += VEC_LANES)
        vec_store(y + i, logarithm ? vec_sub(vec_load(y + i), by) : vec_div(vec_load(y + i), by));
}

static void activate_winner(const float *sum, float *y, size_t n)
{
    size_t winner = 0;
    for (size_t i = 1; i < n; i++)
        if (sum[i] > sum[winner])
            winner = i;
    memset(y, 0, n * sizeof *y);
    y[winner] = 1;
}

NNI_INLINE void activate_units(const nni_function *f, nn_activation kind, const float *sum,
                               float *y, size_t n)
{
    const vec steepness = vec_set(f->steepness);
    const float leak = f->leak;
    const int plain = VEC_LANES > 4 && nni_bits(f->steepness) == nni_bits(1);
    size_t i = 0;
    for (; plain && i < n; i += VEC_LANES)
        vec_store(y + i, vec_function(kind, vec_load(sum + i), leak));
    for (; i < n; i += VEC_LANES)
        vec_store(y + i, vec_function(kind, vec_mul(vec_load(sum + i), steepness), leak));
}

NNI_INLINE int is_sinusoid(const nni_function *f)
{
    return f->kind == NN_SINE || f->kind == NN_COSINE;
}

/* Sets y to sin z, cos z or their derivative by z: each is the sine a quarter turn further on. */
NNI_OUTLINE void evaluate_sinusoid(const nni_function *f, uint32_t derivative_order,
                                   const float *sum, float *y, size_t n)
{
    const size_t padded_count = (n + VEC_LANES - 1) / VEC_LANES * VEC_LANES;
    nni_reduce_angles(sum, f->steepness, derivative_order + (f->kind == NN_COSINE), y,
                      padded_count);
    for (size_t i = 0; i < n; i += VEC_LANES)
        vec_store(y + i, vec_sine(vec_load(y + i)));
}

NNI_OUTLINE void activate_uncommon(const nni_function *f, const float *sum, float *y, size_t n)
{
    if (f->kind == NN_SOFTMAX || f->kind == NN_LOG_SOFTMAX)
        activate_softmax(f, sum, y, n);
    else if (f->kind == NN_WINNER)
        activate_winner(sum, y, n);
    else if (is_sinusoid(f))
        evaluate_sinusoid(f, 0, sum, y, n);
    else
        activate_units(f, f->kind, sum, y, n);
}

/* The commonest functions get loops of their own, with no choice left inside. */
static void kernel_activate(const nni_function *f, const float *sum, float *y, size_t n)
{
    if (f->kind == NN_TANH)
        activate_units(f, NN_TANH, sum, y, n);
    else if (f->kind == NN_RELU)
        activate_units(f, NN_RELU, sum, y, n);
    else if (f->kind == NN_SIGMOID)
        activate_units(f, NN_SIGMOID, sum, y, n);
    else
        activate_uncommon(f, sum, y, n);
}

NNI_INLINE void slope_units(const nni_function *function, nn_activation kind, const float *sum,
                            const float *y, float *delta, size_t n)
{
    const nni_function f = *function;
    for (size_t i = 0; i < n; i += VEC_LANES) {
        const vec slope = vec_slope(&f, kind, sum + i, vec_load(y + i));
        vec_store(delta + i, vec_mul(vec_load(delta + i), vec_mul(slope, vec_set(f.steepness))));
    }
}

NNI_OUTLINE void apply_sinusoid_slope(const nni_function *f, const float *sum, float *delta,
                                      size_t n)
{
    for (size_t i = 0; i < n; i += VEC_LANES) {
        float slope[VEC_LANES];
        evaluate_sinusoid(f, 1, sum + i, slope, VEC_LANES);
        const vec factor = vec_mul(vec_load(slope), vec_set(f->steepness));
        vec_store(delta + i, vec_mul(vec_load(delta + i), factor));
    }
}

static void kernel_slope(const nni_function *f, const float *sum, const float *y, float *delta,
                         size_t n)
{
    if (f->kind == NN_TANH)
        slope_units(f, NN_TANH, y, y, delta, n);
    else if (f->kind == NN_RELU)
        slope_units(f, NN_RELU, y, y, delta, n);
    else if (is_sinusoid(f))
        apply_sinusoid_slope(f, sum, delta, n);
    else
        slope_units(f, f->kind, sum, y, delta, n);
}
