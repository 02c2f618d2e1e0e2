/* How far a measurement corrects the state.
 *
 * A gain of one on every difference makes the state the measured differences. That is exact on a
 * clean record, but each order of differences multiplies noise. So the other candidates are Kalman
 * gains (Kalman 1960), for a disturbance of variance one on the highest difference and ever more
 * measurement noise. The one that starts the best free runs wins. */
#include "../base/bytes.h"
#include "../base/scalar.h"
#include "plant.h"

#define OBSERVER_ITERATIONS 32u
#define OBSERVER_CANDIDATES 7u
#define OBSERVER_NOISE_STEP 8.0

/* One step of a linear model with no input, on a state whose entries are `stride` apart. */
static void coast_linear_state(const nni_plant_model *linear, double *state, size_t stride)
{
    const size_t outputs = linear->units;
    double change[NN_DYNAMIC_MAX_OUTPUTS] = {0};
    for (size_t i = 0; i < linear->states; i++) {
        const double term = state[i * stride] / (double)linear->scale[i];
        for (size_t o = 0; o < outputs; o++)
            change[o] += term * (double)linear->weights[i * outputs + o];
    }
    for (size_t o = 0; o < outputs; o++) {
        double sum = change[o] * (double)linear->scale[linear->states + o];
        for (size_t i = linear->states + o; i >= outputs;) {
            i -= outputs;
            sum = state[i * stride] += sum;
        }
    }
}

float nni_plant_growth(nni_plant_bench *bench, const nni_plant_model *linear, size_t rows)
{
    double *state = bench->state, peaks[2] = {1, 0}, size = 1;
    for (size_t i = 0; i < linear->states; i++)
        state[i] = (double)linear->scale[i];
    for (size_t row = 0; row < 2 * rows && size > 1e-20; row++) {
        coast_linear_state(linear, state, 1);
        size = 0;
        for (size_t i = 0; i < linear->states; i++)
            size += state[i] * state[i];
        if (size > 1e30)
            return 1e10f;
        peaks[row >= rows] = size > peaks[row >= rows] ? size : peaks[row >= rows];
    }
    return nni_sqrt((float)(peaks[1] / peaks[0]));
}

/* Iterates the Riccati equation on the covariance p, which has a spare row. Returns 0 if the gain
 * is of no use. */
static int find_kalman_gain(const nni_plant_model *linear, double noise, double *p, float *gain)
{
    const size_t states = linear->states, outputs = linear->units;
    double *measured = p + states * states;
    memset(p, 0, states * states * sizeof(double));
    for (uint32_t iteration = 0; iteration < OBSERVER_ITERATIONS; iteration++) {
        for (size_t i = 0; i < states; i++)
            coast_linear_state(linear, p + i * states, 1);
        for (size_t i = 0; i < states; i++) {
            coast_linear_state(linear, p + i, states);
            for (size_t j = i % outputs; j < states; j += outputs)
                p[j * states + i] += 1;
        }
        for (size_t o = 0; o < outputs; o++) {
            memcpy(measured, p + o * states, states * sizeof(double));
            const double inverse = 1 / (measured[o] + noise);
            for (size_t i = 0; i < states; i++)
                for (size_t j = 0; j <= i; j++)
                    p[j * states + i] = p[i * states + j] -= measured[i] * measured[j] * inverse;
        }
    }
    for (size_t i = 0; i < states * outputs; i++) {
        gain[i] = (float)(p[i / outputs * states + i % outputs] / noise);
        if (nni_magnitude(gain[i]) > nni_magnitude(1e3f))
            return 0;
    }
    return 1;
}

static float judge_plant_gain(nni_plant_bench *bench, const nni_plant_model *model)
{
    /* Interpolated samples are less noisy than measured ones, so short runs would favor a gain
     * that amplifies noise into the slow modes. */
    const nni_plant_plan plan = {bench->log->sample_status ? 64 : 16, 8, 0, 2048};
    nni_plant_sums sums;
    return nni_plant_run(bench, model, &plan, NULL, &sums) ? nni_plant_score(bench->log, &sums)
                                                           : NNI_PLANT_FAILED;
}

void nni_plant_tune_gain(nni_plant_bench *bench, nni_plant_model *model,
                         const nni_plant_model *linear)
{
    nni_plant_model candidate = *model;
    float best = judge_plant_gain(bench, model), last = NNI_PLANT_FAILED;
    double noise = 0.25;
    candidate.gain = bench->saved;
    for (uint32_t i = 0; i < OBSERVER_CANDIDATES; i++) {
        if (!find_kalman_gain(linear, noise, bench->covariance, candidate.gain))
            return;
        const float score = judge_plant_gain(bench, &candidate);
        if (score > last)
            return;
        if (score < 0.98f * best) {
            best = score;
            memcpy(model->gain, candidate.gain,
                   (size_t)model->states * linear->units * sizeof(float));
        }
        last = score;
        noise *= OBSERVER_NOISE_STEP;
    }
}
