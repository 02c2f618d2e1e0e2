/* The reference net: one quick, robust fit whose residuals decide on outliers and on the split.
 * For a regression it minimizes Huber's loss, which a few wrong targets hardly move. */
#include "../base/bytes.h"
#include "fit_screening.h"

#define REFERENCE_MAX_ROWS 4096u
#define REFERENCE_MIN_INLIERS 8u

static nni_fit_model train_reference_net(nni_fit_job *job, const nn_samples *rows)
{
    const nni_fit_recipe recipe = {.route = NNI_ROUTE_ADAM,
                                   .depth = 1,
                                   .hidden = {32},
                                   .activation = NN_RELU,
                                   .decay = nni_fit_classifies(job) ? 0.5f : 0.02f,
                                   .huber = nni_fit_classifies(job) ? 0 : 0.05f,
                                   .effort = 1,
                                   .baseline = 1,
                                   .silent = 1};
    const nni_fit_model model = nni_fit_make(job, &recipe);
    (void)nni_fit_train(job, &recipe, model.net, rows, NULL);
    return model;
}

nn_net *nni_fit_get_reference(nni_fit_job *job)
{
    if (!job->reference.net && job->fault.status == NN_OK)
        job->reference = train_reference_net(job, &job->training.samples);
    return job->fault.status == NN_OK ? job->reference.net : NULL;
}

static void copy_filled_inputs(const nni_screening *screening, size_t row, const float *mask,
                               float *x)
{
    const nni_fit_job *job = screening->job;
    const float *inputs = screening->set->samples.x + row * job->inputs;
    for (uint32_t j = 0; j < job->inputs; j++) {
        const int is_masked = mask && nni_is_outside_limits(mask[j], &screening->limits[j]);
        x[j] = is_masked || !nni_is_finite(inputs[j]) ? job->ports[j].fill : inputs[j];
    }
}

int nni_fit_predict_row(const nni_screening *screening, size_t row, const float *mask, float *y)
{
    copy_filled_inputs(screening, row, mask, screening->x);
    return nni_fit_predict(screening->reference, screening->x, y, 1);
}

/* Of every four inliers in a sample, one becomes a control and three train the net. */
static void train_on_inlier_sample(nni_screening *screening, nni_fit_model *model,
                                   const uint32_t *sample, size_t count)
{
    nni_fit_job *job = screening->job;
    const size_t inputs = job->inputs, outputs = job->outputs;
    float *x = nni_fit_take(job, count, (inputs + outputs) * sizeof *x);
    if (!x)
        return;
    float *targets = x + count * inputs;
    size_t training_count = 0, control_quota = nni_min(count / 4, NNI_MAX_CONTROL_ROWS);
    nn_random random;
    nn_random_seed(&random, job->config.seed);
    for (size_t i = 0; i < count; i++) {
        if (nn_random_below(&random, (uint32_t)(count - i)) < control_quota) {
            screening->controls[screening->control_count++] = sample[i];
            control_quota--;
            continue;
        }
        copy_filled_inputs(screening, sample[i], NULL, x + training_count * inputs);
        memcpy(targets + training_count++ * outputs,
               screening->set->samples.target + sample[i] * outputs, outputs * sizeof *x);
    }
    const nn_samples rows = {x, targets, NULL, NULL, training_count};
    *model = train_reference_net(job, &rows);
    screening->reference = model->net;
    job->heap.give(x);
}

/* Sets the reference and the controls, if there are enough inliers. The caller frees `model`. */
void nni_fit_train_inlier_reference(nni_screening *screening, nni_fit_model *model)
{
    nni_fit_job *job = screening->job;
    nn_samples inliers = screening->set->samples;
    inliers.index = screening->inliers;
    inliers.rows = screening->inlier_count;
    if (!inliers.target || inliers.rows < REFERENCE_MIN_INLIERS)
        return;
    if (screening->set == &job->validation) {
        screening->control_count = nni_min(inliers.rows, NNI_MAX_CONTROL_ROWS);
        nni_fit_sample(job, &inliers, screening->controls, screening->control_count);
        screening->reference = nni_fit_get_reference(job);
        return;
    }
    const size_t count = nni_min(inliers.rows, REFERENCE_MAX_ROWS);
    uint32_t *sample = nni_fit_take(job, count, sizeof *sample);
    nni_fit_compute_ports(job, &inliers);
    if (sample && job->fault.status == NN_OK) {
        nni_fit_sample(job, &inliers, sample, count);
        train_on_inlier_sample(screening, model, sample, count);
    }
    job->heap.give(sample);
}
