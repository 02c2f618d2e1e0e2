/* Missing output samples in the training data.
 *
 * A missing sample adds nothing to the loss. It is interpolated, because regression and the start
 * of a simulation need a value; the observer uses that value only if the gap is short. */
#include "../base/bytes.h"
#include "../base/scalar.h"
#include "plant.h"

static void interpolate_output_gaps(nni_plant_log *log, size_t record, size_t output)
{
    const size_t first = log->first[record], last = log->first[record + 1], stride = log->outputs;
    float *y = log->y + output;
    for (size_t row = first; row < last; row++) {
        const size_t begin = row;
        size_t end = row;
        while (end < last && !nni_is_finite(y[end * stride]))
            end++;
        if (end == begin)
            continue;
        const float left = begin > first ? y[(begin - 1) * stride]
                           : end < last  ? y[end * stride]
                                         : 0;
        const float slope = end < last ? (y[end * stride] - left) / (float)(end - begin + 1) : 0;
        const size_t length = (end - begin) * (begin > first && end < last ? 1 : 4);
        for (; row < end; row++) {
            y[row * stride] = left + slope * (float)(row - begin + 1);
            log->sample_status[row * stride + output] = length <= log->max_interpolated_gap[output]
                                                            ? NNI_SAMPLE_INTERPOLATED
                                                            : NNI_SAMPLE_UNKNOWN;
        }
    }
}

void nni_plant_interpolate_outputs(nni_plant_log *log)
{
    for (size_t record = 0; record < log->records; record++)
        for (size_t output = 0; output < log->outputs; output++)
            interpolate_output_gaps(log, record, output);
}

int nni_plant_are_outputs_known(const nni_plant_log *log, size_t begin, size_t end)
{
    for (size_t i = begin * log->outputs; log->sample_status && i < end * log->outputs; i++)
        if (log->sample_status[i] == NNI_SAMPLE_UNKNOWN)
            return 0;
    return 1;
}

size_t nni_plant_find_warmup_start(const nni_plant_log *log, const nni_plant_walk *walk)
{
    size_t begin = walk->start - NNI_PLANT_BURN_IN;
    const size_t earliest = begin - nni_min(begin - walk->first, walk->end - walk->start);
    while (begin > earliest && !nni_plant_are_outputs_known(log, begin, begin + 1))
        begin--;
    return begin;
}
