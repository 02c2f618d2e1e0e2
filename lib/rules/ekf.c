/* The extended Kalman filter on the weights (Singhal and Wu 1989), for each output in turn, with h
 * its row of the Jacobian and r its error:
 *     P = P / forgetting, once a row
 *     gain = P h / (1 + h' P h),    dw = gain * r,    P = P - gain h' P
 * For outputs that are linear in the trained weights, this is recursive least squares.
 *
 * P is kept as growth * S S' (Potter 1963), so rounding cannot make it indefinite.
 *
 * Forgetting would wind P up in directions that the inputs do not excite, and noise would then
 * walk the weights along them. So the weights are checked in turn, and while the variance of any
 * has doubled, P grows only in the direction of h (directional forgetting). A variance that still
 * climbs is cut back, by "measuring" its weight to be where it is. */
#include "../train/gate.h"

enum { EKF_FORGETTING, EKF_COVARIANCE };

#define EKF_PRIOR_VARIANCE 8.0f /* over the noise variance, for a step fraction of 1 */
#define EKF_ERROR_SPREAD 4.0f   /* the mean error varies by this factor without any learning */

static const nn_option ekf_options[] = {
    {"forgetting", "the weight that a row keeps with each later one", 0.999f, 0.5f, 1},
    {"covariance", "a weight's first variance, over that of the noise", 100, 1e-6f, 1e6f}};

typedef struct ekf_memory {
    float growth; /* 0 before the first row */
    float turn;   /* the next weight to check */
    float wound;  /* checks until the last weight whose variance had doubled has its next turn */
    float covariance;  /* in force after online steps on a trained net; 0 for the option's value */
    float sensitivity; /* running mean of |h|^2 in those steps */
    float unused[11];
} ekf_memory;

typedef struct ekf_work {
    nn_step *step;
    const nni_forward_kernels *forward;
    const nni_learning_kernels *learning;
    ekf_memory *memory;
    nni_matrix root; /* S */
    float *seen;     /* S' h */
    float *gain, *change, *jacobian, *residual;
} ekf_work;

static uint32_t ekf_stride(uint32_t weights)
{
    return (weights + 15) & ~15u;
}

static uint64_t ekf_state_size(uint32_t weights, uint32_t outputs)
{
    return sizeof(ekf_memory) / sizeof(float) + ((uint64_t)weights + 3) * ekf_stride(weights) +
           ((uint64_t)weights + 1) * outputs;
}

static ekf_work ekf_lay_out(nn_step *step)
{
    const uint32_t count = (uint32_t)step->count, stride = ekf_stride(count);
    ekf_work work = {
        .step = step, .forward = step->trainer->net->kernels, .learning = step->trainer->kernels};
    work.memory = (ekf_memory *)step->state;
    work.root = (nni_matrix){(float *)(work.memory + 1), count, count, stride};
    work.seen = work.root.at + (size_t)count * stride;
    work.gain = work.seen + stride;
    work.change = work.gain + stride;
    work.jacobian = work.change + stride;
    work.residual = work.jacobian + (size_t)count * step->outputs;
    return work;
}

/* Given seen = S' h, sets gain = S seen, and then S -= shrink * gain seen'. */
static void ekf_shrink(const ekf_work *work, float shrink)
{
    work->forward->project(&work->root, work->seen, NULL, work->gain);
    work->learning->outer(&work->root, -shrink, work->gain, work->seen);
}

static float ekf_get_covariance(const ekf_work *work)
{
    const float option = work->step->options[EKF_COVARIANCE];
    return work->memory->covariance > 0 ? nni_clamp(work->memory->covariance, 1e-9f, option)
                                        : option;
}

/* The default covariance suits an untrained net. A trained one would fit the noise of its first
 * rows, so its prior output variance, covariance * |h|^2, is limited to a few times the noise. The
 * limit rises by the factor by which learning has reduced the error, since that error was not
 * noise. */
static void ekf_normalize_covariance(const ekf_work *work)
{
    const nn_step *step = work->step;
    const nni_gate *gate = &step->trainer->gate;
    ekf_memory *memory = work->memory;
    if (step->trainer->mode == NNI_STEP_BATCH ||
        (gate->flags & (NNI_GATE_PRETRAINED | NNI_GATE_EXPLICIT_RATE)) != NNI_GATE_PRETRAINED) {
        memory->covariance = 0;
        return;
    }
    const float square =
        work->learning->dot(work->jacobian, work->jacobian, step->count * step->outputs);
    const float weight = memory->sensitivity > 0 ? 1 / (float)nni_max(gate->sample_count, 1) : 1;
    memory->sensitivity += weight * (nni_clamp(square, 1e-6f, 1e12f) - memory->sensitivity);
    const float reduction = nni_clamp(
        gate->max_mean_error / (EKF_ERROR_SPREAD * gate->mean_error + NNI_GATE_MIN_ERROR), 1, 1e9f);
    /* The curvature in h already shortens the steps of a classifier. */
    const float fraction = step->trainer->loss == NN_LOSS_ENTROPY ? 0.25f : gate->max_fraction;
    memory->covariance =
        nni_clamp(EKF_PRIOR_VARIANCE * fraction * reduction / memory->sensitivity, 1e-9f, 1e6f);
}

/* Checks enough weights that none grows more than about threefold between its turns. */
static void ekf_limit_variances(const ekf_work *work)
{
    const nni_learning_kernels *kernels = work->learning;
    const uint32_t count = work->root.rows;
    const float *options = work->step->options;
    ekf_memory *memory = work->memory;
    const float doubled = 2 * ekf_get_covariance(work) / memory->growth;
    const uint32_t checks = 1 + (uint32_t)((float)count * (1 - options[EKF_FORGETTING]));
    uint32_t turn = (uint32_t)nni_clamp(memory->turn, 0, (float)count);
    for (uint32_t check = 0; check < checks; check++) {
        turn = turn + 1 < count ? turn + 1 : 0;
        float *row = work->root.at + (size_t)turn * work->root.stride;
        kernels->flush(row, count);
        const float variance = kernels->dot(row, row, count);
        memory->wound = variance > doubled ? (float)count : nni_clamp(memory->wound - 1, 0, 1e9f);
        if (variance > 8 * doubled) {
            memcpy(work->seen, row, work->root.stride * sizeof(float));
            ekf_shrink(work, (1 - nni_sqrt(4 * doubled / variance)) / variance);
        }
    }
    memory->turn = (float)turn;
}

static void ekf_forget(const ekf_work *work)
{
    const float *options = work->step->options;
    const nni_matrix *root = &work->root;
    ekf_memory *memory = work->memory;
    if (memory->growth == 0) {
        const float deviation = nni_sqrt(ekf_get_covariance(work));
        for (size_t i = 0; i < root->rows; i++)
            root->at[i * root->stride + i] = deviation;
        memory->growth = 1;
    }
    if (!(memory->wound > 0))
        memory->growth /= options[EKF_FORGETTING];
    if (memory->growth >= 16) {
        memory->growth /= 16;
        work->learning->blend(root->at, 4, root->at, 0, root->at,
                              (size_t)root->rows * root->stride);
    }
}

/* The share of what is known along h that a row forgets, when nothing else is. A direction has its
 * turn only now and then, so with more weights it is larger. */
static float ekf_directional_share(const ekf_work *work)
{
    const float share = 1 - work->step->options[EKF_FORGETTING];
    return work->memory->wound > 0 ? nni_clamp(nni_sqrt((float)work->root.rows) * share, 0, 0.5f)
                                   : 0;
}

/* Adds to `change` what one output teaches. A row that is not trusted counts as a noisy one. */
static void ekf_measure(const ekf_work *work, const float *h, float residual)
{
    const nni_learning_kernels *kernels = work->learning;
    const size_t count = work->root.rows;
    const float trust = work->step->trust * work->step->trust;
    const float weight = trust * work->memory->growth;
    work->forward->combine(&work->root, h, NULL, work->seen);
    const float square = kernels->dot(work->seen, work->seen, count);
    const float learnt = weight * square - trust * ekf_directional_share(work), spread = 1 + learnt;
    const float length = weight * (residual - kernels->dot(h, work->change, count)) / spread;
    if (square < 1e-20f || nni_magnitude(spread) > nni_bits(1e30f) ||
        nni_magnitude(length) > nni_bits(1e15f)) {
        memset(work->seen, 0, count * sizeof(float));
        return;
    }
    ekf_shrink(work, learnt / (square * (spread + nni_sqrt(spread))));
    kernels->blend(work->change, 1, work->change, length, work->gain, count);
}

/* A row with no weight, or within the dead zone, has no Jacobian, and nothing is forgotten. */
static void ekf_learn(const ekf_work *work)
{
    const nn_step *step = work->step;
    if (!work->forward->peak(work->jacobian, step->count * step->outputs))
        return;
    ekf_normalize_covariance(work);
    ekf_forget(work);
    memset(work->change, 0, step->count * sizeof(float));
    for (size_t k = 0; k < step->outputs; k++)
        ekf_measure(work, work->jacobian + k * step->count, work->residual[k]);
    ekf_limit_variances(work);
    work->learning->blend(step->weights, 1, step->weights, 1, work->change, step->count);
}

/* After the gate has accepted a change of the plant, the earlier rows describe another function.
 * A net that turns out to be untrained also starts again, with the full covariance. */
static void ekf_reset_after_change(const ekf_work *work)
{
    const nn_trainer *trainer = work->step->trainer;
    if (trainer->mode != NNI_STEP_ONLINE ||
        (trainer->gate.flags & (NNI_GATE_RESTARTED | NNI_GATE_PRETRAINED)) == NNI_GATE_PRETRAINED ||
        !(work->memory->covariance > 0))
        return;
    memset(work->root.at, 0, sizeof(float) * work->root.rows * work->root.stride);
    work->memory->growth = work->memory->wound = 0;
}

static nn_status ekf_step(nn_step *step)
{
    const ekf_work work = ekf_lay_out(step);
    const int loss_is_residual = step->rows == 1 && step->trainer->loss == NN_LOSS_SQUARED;
    nn_status status =
        loss_is_residual ? NN_OK : nn_step_loss(step, step->weights, &step->loss, NULL);
    for (size_t row = 0; row < step->rows && !status; row++) {
        status = nn_step_jacobian(step, step->weights, row, work.jacobian, work.residual);
        if (!status && loss_is_residual) {
            step->loss = 0.5f * work.learning->dot(work.residual, work.residual, step->outputs);
            status = nni_is_finite(step->loss) ? NN_OK : NN_ERROR_OVERFLOW;
        }
        if (!status && row == 0)
            ekf_reset_after_change(&work);
        if (!status)
            ekf_learn(&work);
        else if (row > 0) /* it is too late to fail with the state unchanged */
            status = NN_OK;
    }
    memset(work.jacobian, 0, sizeof(float) * (step->count + 1) * step->outputs);
    return status;
}

const nn_rule *nn_rule_ekf(void)
{
    static const nn_rule rule = {.size = sizeof(nn_rule),
                                 .needs = NN_NEEDS_JACOBIAN,
                                 .name = "ekf",
                                 .help = "the extended Kalman filter, with forgetting",
                                 .options = ekf_options,
                                 .option_count = NNI_COUNT(ekf_options),
                                 .batch = 1,
                                 .step = ekf_step,
                                 .state_size = ekf_state_size};
    return &rule;
}
