/* Kernels on one float at a time, for cores where a branch is cheap and flash is dear. */

NNI_OUTLINE uint32_t chip_peak(const float *x, size_t n)
{
    uint32_t doubled = 0; /* shifting drops the sign, and is free on Arm */
    for (const float *end = x + n; x != end; x++)
        if (nni_bits(*x) << 1 > doubled)
            doubled = nni_bits(*x) << 1;
    return doubled >> 1;
}

static uint32_t chip_scale(const float *x, const float *center, const float *spread, float *y,
                           size_t n)
{
    volatile float *to = y; /* or two of these loops become calls of the C library */
    const float *end = x + n;
    if (center)
        while (x != end)
            *to++ = (*x++ - *center++) / *spread++;
    while (x != end)
        *to++ = *x++;
    for (size_t i = n; i % NNI_PAD; i++)
        *to++ = 0;
    return chip_peak(y, n);
}

/* Up to 7.62 the ratio stays within 1, and from there on tanh is within 5e-7 of that. */
NNI_INLINE float chip_tanh(float z)
{
    const float square = z * z;
    if (square > 7.62f * 7.62f)
        return nni_float((nni_bits(z) & 0x80000000u) | nni_bits(1));
    return vec_tanh_ratio(z, square);
}

NNI_INLINE float chip_relu(float z)
{
#ifdef NNI_HAS_VFP /* A comparison takes four instructions, and the FPU's own NaN is positive. */
    uint32_t bits = nni_bits(z);
    __asm__("bic %0, %0, %0, asr #31" : "+r"(bits));
    return nni_float(bits);
#else
    return vec_max(0, z);
#endif
}

NNI_OUTLINE void chip_activate_lean(const nni_function *f, const float *sum, float *y, size_t n)
{
    const nn_activation kind = f->kind;
    const float *end = sum + n;
    float steepness = f->steepness;
    if (kind == NN_RELU) {
        while (sum != end)
            *y++ = chip_relu(*sum++ * steepness);
    } else if (kind == NN_LINEAR) {
        while (sum != end)
            *y++ = *sum++ * steepness;
    } else {
        if (kind == NN_SIGMOID)
            steepness *= 0.5f;
        while (sum != end)
            *y++ = chip_tanh(*sum++ * steepness);
        for (; kind == NN_SIGMOID && n; n--, y--)
            y[-1] = vec_unipolar(y[-1]);
    }
}

NNI_SELDOM NNI_OUTLINE void chip_activate_other(const nni_function *f, const float *sum, float *y,
                                                size_t n)
{
    activate_uncommon(f, sum, y, n);
}

static void chip_activate(const nni_function *f, const float *sum, float *y, size_t n)
{
    (f->kind <= NN_RELU ? chip_activate_lean : chip_activate_other)(f, sum, y, n);
}

NNI_OUTLINE void chip_slope_lean(const nni_function *f, const float *sum, const float *y,
                                 float *delta, size_t n)
{
    if (f->kind == NN_TANH)
        slope_units(f, NN_TANH, sum, y, delta, n);
    else if (f->kind == NN_RELU)
        slope_units(f, NN_RELU, sum, y, delta, n);
    else if (f->kind == NN_SIGMOID)
        slope_units(f, NN_SIGMOID, sum, y, delta, n);
    else
        slope_units(f, NN_LINEAR, sum, y, delta, n);
}

NNI_SELDOM NNI_OUTLINE void chip_slope_other(const nni_function *f, const float *sum,
                                             const float *y, float *delta, size_t n)
{
    slope_units(f, f->kind, sum, y, delta, n);
}

static void chip_slope(const nni_function *f, const float *sum, const float *y, float *delta,
                       size_t n)
{
    if (f->kind <= NN_RELU)
        chip_slope_lean(f, sum, y, delta, n);
    else if (is_sinusoid(f))
        apply_sinusoid_slope(f, sum, delta, n);
    else
        chip_slope_other(f, sum, y, delta, n);
}
