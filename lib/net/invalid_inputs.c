/* Detection of sentinels among the inputs of a record that is to be simulated.
 *
 * An excursion is a stretch of samples far outside the training range. No output is available to
 * tell whether the plant responded, so an excursion is invalid only if it starts and ends with a
 * discontinuity, and is either short and rare or too distant for any operating point. */
#include "net.h"
#include "observe.h"

#define EXCURSION_WIDTHS 2.0f /* beyond the training range */
#define DISTANT_EXCURSION_WIDTHS 50.0f
#define MAX_SHORT_EXCURSION_SAMPLES 4u
#define MIN_ROWS_PER_EXCURSION_SAMPLE 10u

typedef struct input_series {
    float *values;
    size_t stride, row_count;
    nni_port_range range;
} input_series;

typedef struct input_excursion {
    size_t begin, end; /* rows */
    size_t sample_count;
    float min_excess;
    int is_constant;
    int is_isolated; /* it has a neighbor, and each neighbor is across a discontinuity */
} input_excursion;

/* A continuous signal passes through intermediate values on its way out of the range. */
static int is_excursion_edge_abrupt(float neighbor_excess, float excess)
{
    return neighbor_excess < excess / 4;
}

/* Finds the first excursion from row excursion->end on. Returns 0 if there is none. */
static int find_next_excursion(const input_series *series, input_excursion *excursion)
{
    input_excursion found = {.is_constant = 1, .is_isolated = 1};
    float previous_excess = 0;
    int has_neighbor = 0;
    for (size_t row = excursion->end; row < series->row_count; row++) {
        const float value = series->values[row * series->stride];
        if (!nni_is_finite(value))
            continue;
        const float excess = nni_get_range_excess(&series->range, value);
        if (excess <= EXCURSION_WIDTHS) {
            has_neighbor = 1;
            if (found.sample_count) {
                found.is_isolated &= is_excursion_edge_abrupt(excess, previous_excess);
                break;
            }
        } else {
            if (!found.sample_count++) {
                found.begin = row;
                found.min_excess = excess;
                found.is_isolated = is_excursion_edge_abrupt(previous_excess, excess);
            }
            found.end = row + 1;
            found.min_excess = excess < found.min_excess ? excess : found.min_excess;
            found.is_constant &= value == series->values[found.begin * series->stride];
        }
        previous_excess = excess;
    }
    found.is_isolated &= has_neighbor;
    *excursion = found;
    return found.sample_count > 0;
}

static int is_excursion_distant(const input_excursion *excursion)
{
    return excursion->min_excess > DISTANT_EXCURSION_WIDTHS &&
           (excursion->is_constant || excursion->sample_count <= MAX_SHORT_EXCURSION_SAMPLES);
}

/* Frequent excursions are the signal itself, at a larger amplitude than in training. */
static int are_excursions_rare(const input_series *series)
{
    size_t sample_count = 0;
    for (input_excursion excursion = {0}; find_next_excursion(series, &excursion);)
        if (!is_excursion_distant(&excursion))
            sample_count += excursion.sample_count;
    return sample_count <=
           nni_max(series->row_count / MIN_ROWS_PER_EXCURSION_SAMPLE, MAX_SHORT_EXCURSION_SAMPLES);
}

static size_t mark_invalid_excursions(const input_series *series)
{
    const int is_rare = are_excursions_rare(series);
    size_t count = 0;
    for (input_excursion excursion = {0}; find_next_excursion(series, &excursion);) {
        const int is_spike = is_rare && excursion.sample_count <= MAX_SHORT_EXCURSION_SAMPLES;
        if (!excursion.is_isolated || !(is_spike || is_excursion_distant(&excursion)))
            continue;
        for (size_t row = excursion.begin; row < excursion.end; row++)
            series->values[row * series->stride] = nni_float(NNI_NAN_BITS);
        count += excursion.sample_count;
    }
    return count;
}

nn_status nn_net_mark_invalid_inputs(const nn_net *net, float *x, size_t rows, size_t *count)
{
    if (!net || (rows && !x) || !nni_rows_fit(net, rows))
        return NN_ERROR_ARGUMENT;
    if (!net->delay)
        return NN_ERROR_UNSUPPORTED;
    size_t marked_count = 0;
    for (uint32_t i = 0; rows && i < net->inputs; i++) {
        input_series series = {NULL, net->inputs, rows, nni_get_port_range(net, i)};
        series.values = x + i;
        marked_count += mark_invalid_excursions(&series);
    }
    if (count)
        *count = marked_count;
    return NN_OK;
}
