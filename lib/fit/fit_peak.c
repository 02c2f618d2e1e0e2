/* Initial weights for a peak: a few rows with extreme targets that screening found to be real.
 *
 * From random weights, a net spreads such rows over all its inputs or takes them for noise. The
 * locality test has found the inputs that mark them, so some units of the first hidden layer start
 * as sharp steps at the peak's edges along those inputs. */
#include "../base/bytes.h"
#include "job.h"

#define PEAK_STEP_GAIN 3.0f /* a unit's sum at the rows on either side of an edge */
#define PEAK_MIN_GAP 0.03f  /* in scaled units, which bounds the weights */

typedef struct peak_edge {
    float inside,
        outside; /* the peak's last value and the next one of another row, times the sign */
} peak_edge;

static peak_edge find_peak_edge(const nni_fit_job *job, uint32_t input, float sign)
{
    const nni_fit_peak *peak = &job->peak;
    const nn_port *port = &job->ports[input];
    peak_edge edge = {-FLT_MAX, FLT_MAX};
    for (int is_second_pass = 0; is_second_pass <= 1; is_second_pass++)
        for (size_t i = 0; i < job->learn.rows; i++) {
            const size_t row = nni_fit_row(&job->learn, i);
            const float target = job->learn.target[row * job->outputs + peak->output];
            const float value =
                sign * (job->learn.x[row * job->inputs + input] - port->center) / port->spread;
            const int is_member =
                nni_is_finite(target) && target >= peak->low && target <= peak->high;
            if (is_member && value > edge.inside)
                edge.inside = value;
            if (is_second_pass && value > edge.inside && value < edge.outside)
                edge.outside = value;
        }
    return edge;
}

/* `params` starts with the weights and the bias of a first hidden layer of `units` units. */
void nni_fit_init_peak_units(const nni_fit_job *job, uint32_t units, float *params)
{
    uint32_t unit = 0;
    for (uint32_t i = 0; i < 2 * job->peak.input_count && unit < units; i++) {
        const uint32_t input = job->peak.inputs[i / 2];
        const float sign = i % 2 ? 1.0f : -1.0f;
        const peak_edge edge = find_peak_edge(job, input, sign);
        if (edge.inside == -FLT_MAX || edge.outside == FLT_MAX)
            continue;
        const float weight =
            2 * PEAK_STEP_GAIN / nni_clamp(edge.outside - edge.inside, PEAK_MIN_GAP, FLT_MAX);
        for (size_t j = 0; j < job->inputs; j++)
            params[j * units + unit] = j == input ? sign * weight : 0;
        params[(size_t)job->inputs * units + unit++] =
            -weight * (edge.inside / 2 + edge.outside / 2);
    }
}
