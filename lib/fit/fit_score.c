/* Scores of a net on some rows. Nets are compared by squared error, for classes too (Brier 1950):
 * it is steadier than a count of mistakes, and one confident mistake cannot outweigh the rest. */
#include "../base/bytes.h"
#include "../data/rows.h"
#include "job.h"

#define FIT_SCORE_TILE 128u
#define FIT_OVERFLOW_LOSS 1e30

static void fit_score_row(const nni_fit_job *job, const float *y, const float *target,
                          double weight, nni_fit_score *score)
{
    const int classifies = nni_fit_classifies(job);
    for (uint32_t k = 0; k < job->outputs; k++) {
        if (!nni_is_finite(target[k]))
            continue;
        const double miss = (double)y[k] - (double)target[k];
        const double scaled = classifies ? miss : miss / (double)job->ports[job->inputs + k].spread;
        score->loss += weight * scaled * scaled;
        if (job->source &&
            !job->stats[job->inputs + k].count) /* see nni_fit_retain_absent_outputs() */
            continue;
        score->error += weight * miss * miss;
        score->target_weight += weight;
    }
    const nn_port *port = &job->ports[job->inputs];
    const float middle = port->min / 2 + port->max / 2;
    if (classifies ? nn_class_of(y, job->outputs) != nn_class_of(target, job->outputs)
                   : (*y >= middle) != (*target >= middle))
        score->wrong += weight;
    score->mass += weight;
    score->rows++;
}

/* Outputs that compare with the targets. Returns whether they are finite. */
int nni_fit_predict(nn_net *net, const float *x, float *y, size_t rows)
{
    if (nn_net_forward(net, x, y, rows) != NN_OK)
        return 0;
    nn_layer last = {0};
    (void)nn_net_get_layer(net, nn_net_layer_count(net) - 1, &last);
    for (size_t i = 0; last.activation == NN_LOG_SOFTMAX && i < rows * last.units; i++)
        y[i] = nni_exp(y[i]);
    return 1;
}

/* The outputs for all rows, in memory that the caller frees; NaN where they overflow. */
float *nni_fit_predict_samples(nni_fit_job *job, nn_net *net, const nn_samples *rows)
{
    const size_t inputs = job->inputs, outputs = job->outputs;
    float *x = nni_fit_take(job, FIT_SCORE_TILE, inputs * sizeof *x);
    float *y = nni_fit_take(job, rows->rows, outputs * sizeof *y);
    for (size_t first = 0; x && y && first < rows->rows; first += FIT_SCORE_TILE) {
        const size_t count = nni_min(FIT_SCORE_TILE, rows->rows - first);
        for (size_t i = 0; i < count; i++)
            memcpy(x + i * inputs, rows->x + nni_fit_row(rows, first + i) * inputs,
                   inputs * sizeof *x);
        if (nni_fit_predict(net, x, y + first * outputs, count))
            continue;
        for (size_t i = 0; i < count * outputs; i++)
            y[first * outputs + i] = nni_fit_get_nan();
    }
    job->heap.give(x);
    return y;
}

nni_fit_score nni_fit_measure(nni_fit_job *job, nn_net *net, const nn_samples *rows, size_t most)
{
    nni_fit_score score = {0};
    const size_t count = rows->target ? nni_min(rows->rows, most) : 0;
    const size_t tile = nni_min(count, FIT_SCORE_TILE), inputs = job->inputs;
    float *x = count ? nni_fit_take(job, tile * (inputs + job->outputs), sizeof(float)) : NULL;
    for (size_t first = 0; x && first < count; first += tile) {
        const size_t taken = nni_min(tile, count - first);
        size_t numbers[FIT_SCORE_TILE];
        float *y = x + tile * inputs;
        for (size_t i = 0; i < taken; i++) {
            numbers[i] = nni_fit_row(rows, (size_t)((uint64_t)(first + i) * rows->rows / count));
            memcpy(x + i * inputs, rows->x + numbers[i] * inputs, inputs * sizeof(float));
        }
        if (!nni_fit_predict(net, x, y, taken)) {
            memset(y, 0, taken * job->outputs * sizeof(float));
            score.loss += FIT_OVERFLOW_LOSS;
        }
        for (size_t i = 0; i < taken; i++)
            fit_score_row(job, y + i * job->outputs, rows->target + numbers[i] * job->outputs,
                          rows->weight ? (double)rows->weight[numbers[i]] : 1, &score);
    }
    job->heap.give(x);
    return score;
}

float nni_fit_error(const nni_fit_job *job, const nni_fit_score *score)
{
    if (score->target_weight <= 0)
        return 0;
    return nni_narrow(nni_fit_classifies(job)
                          ? 100 * score->wrong / score->mass
                          : nni_sqrt_double(score->error / score->target_weight));
}

double nni_fit_loss(const nni_fit_score *score)
{
    return score->rows ? score->loss / score->mass : 0;
}
