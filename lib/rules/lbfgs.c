/* Limited-memory BFGS (Nocedal 1980). The last few steps s, and the changes y of the gradient that
 * they brought, stand in for the inverse Hessian H, and a line search picks the length:
 *     dw = -length * H gradient
 * A length is accepted on the weak Wolfe conditions, which keep H positive definite. */
#include "../train/algebra.h"
#include "../train/gate.h"

#define LBFGS_PAIRS 10
#define LBFGS_TRIALS 20
#define LBFGS_DECREASE 1e-4f /* the share of the slope's promise that the loss must fall by */
#define LBFGS_FLATTER 0.9f   /* the share of the slope that may remain */

typedef struct lbfgs_memory {
    float loss, has_gradient;             /* where the last iteration ended */
    float pairs, next;                    /* how many are held, and the place of the next one */
    float scale;                          /* H before any pair is applied */
    float inverse_curvature[LBFGS_PAIRS]; /* 1 / s.y */
    float unused;
} lbfgs_memory;

typedef struct lbfgs_work {
    nn_step *step;
    size_t stride;
    lbfgs_memory *memory;
    float *gradient, *direction, *trial, *trial_gradient, *s, *y;
} lbfgs_work;

static uint64_t lbfgs_state_size(uint32_t weights, uint32_t outputs)
{
    (void)outputs;
    return sizeof(lbfgs_memory) / sizeof(float) +
           (4 + 2 * LBFGS_PAIRS) * (uint64_t)nni_algebra_stride(weights);
}

static lbfgs_work lbfgs_lay_out(nn_step *step)
{
    lbfgs_work work = {.step = step, .stride = nni_algebra_stride((uint32_t)step->count)};
    const size_t stride = work.stride;
    work.memory = (lbfgs_memory *)step->state;
    work.gradient = (float *)(work.memory + 1);
    work.direction = work.gradient + stride;
    work.trial = work.direction + stride;
    work.trial_gradient = work.trial + stride;
    work.s = work.trial_gradient + stride;
    work.y = work.s + LBFGS_PAIRS * stride;
    return work;
}

/* The state may come from a file. */
static size_t lbfgs_index(float value)
{
    return (size_t)nni_clamp(value, 0, LBFGS_PAIRS);
}

static float lbfgs_dot(const lbfgs_work *work, const float *a, const float *b)
{
    return work->step->trainer->kernels->dot(a, b, work->step->count);
}

/* out = a x + b y */
static void lbfgs_blend(const lbfgs_work *work, float *out, float a, const float *x, float b,
                        const float *y)
{
    work->step->trainer->kernels->blend(out, a, x, b, y, work->step->count);
}

/* The last iteration left the gradient, unless the caller has since changed the rows or the
 * weights. The loss tells, at a third of the cost of a new gradient. */
static nn_status lbfgs_start(const lbfgs_work *work)
{
    nn_step *step = work->step;
    if (work->memory->has_gradient != 0) {
        const nn_status status = nn_step_loss(step, step->weights, &step->loss, NULL);
        if (status != NN_OK || nni_bits(step->loss) == nni_bits(work->memory->loss))
            return status;
    }
    const nn_status status = nn_step_loss(step, step->weights, &step->loss, work->trial_gradient);
    if (status != NN_OK)
        return status;
    memcpy(work->gradient, work->trial_gradient, step->count * sizeof(float));
    work->memory->loss = step->loss;
    work->memory->has_gradient = 1;
    return NN_OK;
}

/* The two-loop recursion. With no pair it is a step of length 1 down the gradient. */
static void lbfgs_find_direction(const lbfgs_work *work)
{
    const lbfgs_memory *memory = work->memory;
    const size_t stride = work->stride;
    const size_t pairs = lbfgs_index(memory->pairs);
    const size_t oldest = lbfgs_index(memory->next) + LBFGS_PAIRS - pairs;
    float *direction = work->direction;
    float share[LBFGS_PAIRS];
    lbfgs_blend(work, direction, -1, work->gradient, 0, work->gradient);
    for (size_t age = pairs; age-- > 0;) {
        const size_t i = (oldest + age) % LBFGS_PAIRS;
        share[i] = memory->inverse_curvature[i] * lbfgs_dot(work, work->s + i * stride, direction);
        lbfgs_blend(work, direction, 1, direction, -share[i], work->y + i * stride);
    }
    const float scale =
        pairs ? memory->scale : 1 / (nni_sqrt(lbfgs_dot(work, direction, direction)) + 1e-20f);
    lbfgs_blend(work, direction, scale, direction, 0, direction);
    for (size_t age = 0; age < pairs; age++) {
        const size_t i = (oldest + age) % LBFGS_PAIRS;
        const float back =
            memory->inverse_curvature[i] * lbfgs_dot(work, work->y + i * stride, direction);
        lbfgs_blend(work, direction, 1, direction, share[i] - back, work->s + i * stride);
    }
}

/* Moves to the trial, and remembers the pair if it shows a curvature. */
static void lbfgs_accept(const lbfgs_work *work, float loss)
{
    lbfgs_memory *memory = work->memory;
    const size_t bytes = work->step->count * sizeof(float);
    float *s = work->direction, *y = work->gradient;
    lbfgs_blend(work, s, 1, work->trial, -1, work->step->weights);
    lbfgs_blend(work, y, 1, work->trial_gradient, -1, work->gradient);
    const float curvature = lbfgs_dot(work, s, y), square = lbfgs_dot(work, y, y);
    if (nni_is_finite(curvature + square) && curvature > 1e-25f && square > 1e-12f * curvature) {
        const size_t i = lbfgs_index(memory->next) % LBFGS_PAIRS;
        memcpy(work->s + i * work->stride, s, bytes);
        memcpy(work->y + i * work->stride, y, bytes);
        memory->inverse_curvature[i] = 1 / curvature;
        memory->scale = curvature / square;
        memory->next = (float)((i + 1) % LBFGS_PAIRS);
        memory->pairs = nni_clamp(memory->pairs + 1, 1, LBFGS_PAIRS);
    }
    memcpy(work->step->weights, work->trial, bytes);
    memcpy(work->gradient, work->trial_gradient, bytes);
    memory->loss = loss;
}

/* A length that is too short is stretched until one is too long; after that, the first to lower
 * the loss enough is taken. Returns whether there was one. */
static int lbfgs_search(const lbfgs_work *work)
{
    nn_step *step = work->step;
    const float slope = lbfgs_dot(work, work->gradient, work->direction);
    float length = 1;
    int may_stretch = 1;
    if (!nni_is_finite(slope))
        return 0;
    for (int trial = 1; trial <= LBFGS_TRIALS && -slope * length > 1e-8f * step->loss; trial++) {
        float loss;
        lbfgs_blend(work, work->trial, 1, step->weights, length, work->direction);
        if (nn_step_loss(step, work->trial, &loss, work->trial_gradient) != NN_OK) {
            length *= 0.1f;
            may_stretch = 0;
        } else if (loss - step->loss >= LBFGS_DECREASE * length * slope) {
            /* The bottom of the parabola through both losses and the first slope. */
            const float fall = -slope * length;
            length *= nni_clamp(0.5f * fall / (loss - step->loss + fall), 0.1f, 0.5f);
            may_stretch = 0;
        } else if (may_stretch && trial < LBFGS_TRIALS / 2 &&
                   lbfgs_dot(work, work->trial_gradient, work->direction) < LBFGS_FLATTER * slope) {
            length *= 4;
        } else {
            lbfgs_accept(work, loss);
            return 1;
        }
    }
    return 0;
}

static nn_status lbfgs_step(nn_step *step)
{
    if (nni_is_single_online_row(step))
        return nni_step_normalized_gradient(step);
    const lbfgs_work work = lbfgs_lay_out(step);
    const nn_status status = lbfgs_start(&work);
    if (status != NN_OK)
        return status;
    lbfgs_find_direction(&work);
    if (!lbfgs_search(&work)) {
        /* The pairs may have misled; only a failure straight down the gradient is the end. */
        step->converged = work.memory->pairs == 0;
        work.memory->pairs = 0;
        memset(work.direction, 0, 3 * work.stride * sizeof(float));
    }
    return NN_OK;
}

const nn_rule *nn_rule_lbfgs(void)
{
    static const nn_rule rule = {.size = sizeof(nn_rule),
                                 .needs = NN_NEEDS_GRADIENT,
                                 .name = "lbfgs",
                                 .help = "limited-memory BFGS with a line search",
                                 .step = lbfgs_step,
                                 .state_size = lbfgs_state_size};
    return &rule;
}
