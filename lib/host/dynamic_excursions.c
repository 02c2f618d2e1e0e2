/* Finds the excursions of one column from its own values: stretches that are separated from the
 * bulk of the values, spikes that return to the previous level, and dropouts of a noisy output. */
#include "host.h"

#if __STDC_HOSTED__
#include <stdlib.h>

#include "dynamic_outliers.h"

#define SCALE_SAMPLE_COUNT 1024u
#define NOISE_MEDIAN_STEPS 8.0
#define MIN_QUANTIZATION_STEPS 8u /* occurrences that make the smallest step a resolution */
#define BULK_GAP_WIDTHS 0.25      /* an empty interval of this size ends the bulk */
#define MIN_JUMP_WIDTHS 0.125
#define MIN_SLOPE_RATIO 0.0625 /* of successive steps of a continuous signal */
#define MAX_COUNTED_REPEATS 4u
#define MAX_LEVEL_WIDTHS 4.0 /* from the bulk, for an ordinary operating point */
#define MAX_OPERATING_POINT_PASSES 8u
#define MAX_BULK_PASSES 64u
#define MAX_EXCESS_RATIO 8.0 /* within one long excursion */

/* About one in `stride` items of a stream. */
typedef struct scale_sample {
    double items[SCALE_SAMPLE_COUNT];
    size_t count, stream_length, stride;
} scale_sample;

static void add_scale_sample(scale_sample *sample, double value)
{
    /* The multiplicative hash keeps a periodic signal from aliasing with the stride. */
    const uint32_t hash = (uint32_t)sample->stream_length++ * 2654435761u;
    if (hash <= UINT32_MAX / sample->stride && sample->count < SCALE_SAMPLE_COUNT)
        sample->items[sample->count++] = value;
}

static int compare_scale_samples(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* Step statistics of one column. */
typedef struct step_summary {
    size_t count, change_count, level_count, min_step_count;
    double min_step; /* above zero */
} step_summary;

/* Samples the steps between neighbors, and the values of which a long run counts as a short one.
 * Either sample may be NULL. */
static step_summary scan_column_steps(const nni_series *series, const float *values,
                                      scale_sample *steps, scale_sample *levels)
{
    step_summary summary = {0, 0, 0, 0, DBL_MAX};
    for (size_t s = 0; s < series->segment_count; s++) {
        const nni_row_span span = series->segments[s];
        size_t previous = nni_find_next_sample(values, span.begin, span.end);
        size_t run_length = 0;
        for (size_t row; (row = nni_find_next_sample(values, previous + 1, span.end)) < span.end;
             previous = row) {
            const double step = nni_get_distance(values[row], values[previous]);
            summary.count++;
            if (steps)
                add_scale_sample(steps, step);
            run_length = step == 0 ? run_length + 1 : 1;
            summary.level_count += run_length <= MAX_COUNTED_REPEATS;
            if (levels && run_length <= MAX_COUNTED_REPEATS)
                add_scale_sample(levels, values[row]);
            if (step == 0)
                continue;
            summary.change_count++;
            summary.min_step_count = step < summary.min_step / 1.5 ? 0 : summary.min_step_count;
            summary.min_step = nni_min_double(step, summary.min_step);
            summary.min_step_count += step < 1.5 * summary.min_step;
        }
    }
    return summary;
}

/* Returns the distance of a value from the bulk, or 0 if no large gap separates them. */
static double get_bulk_excess(const nni_column_scale *scale, double value)
{
    const double distance = nni_max_double(scale->low - value, value - scale->high);
    const double max_gap =
        nni_max_double(BULK_GAP_WIDTHS * nni_get_bulk_width(scale), scale->noise_step);
    return distance > max_gap ? distance : 0;
}

static void grow_bulk_range(const nni_series *series, const float *values, nni_column_scale *scale)
{
    int has_grown = 1;
    for (uint32_t pass = 0; has_grown && pass < MAX_BULK_PASSES; pass++) {
        has_grown = 0;
        for (size_t row = 0; row < series->row_count; row++) {
            const double value = values[row];
            if (!nni_is_finite(values[row]) || (value >= scale->low && value <= scale->high) ||
                get_bulk_excess(scale, value) > 0)
                continue;
            scale->low = nni_min_double(scale->low, value);
            scale->high = nni_max_double(scale->high, value);
            has_grown = 1;
        }
    }
}

/* Sets the bulk to the shortest interval that holds more than half of the sorted levels. */
static void find_shortest_half(const scale_sample *levels, nni_column_scale *scale)
{
    const size_t half = levels->count / 2;
    for (size_t i = 0; i + half < levels->count; i++)
        if (i == 0 || levels->items[i + half] - levels->items[i] < nni_get_bulk_width(scale)) {
            scale->low = levels->items[i];
            scale->high = levels->items[i + half];
        }
}

static double find_min_level_spacing(const scale_sample *levels)
{
    double spacing = DBL_MAX;
    for (size_t i = 1; i < levels->count; i++)
        if (levels->items[i] > levels->items[i - 1])
            spacing = nni_min_double(spacing, levels->items[i] - levels->items[i - 1]);
    return spacing;
}

static size_t remove_repeated_levels(scale_sample *levels)
{
    size_t count = 0;
    for (size_t i = 0; i < levels->count; i++)
        if (count == 0 || levels->items[i] != levels->items[count - 1])
            levels->items[count++] = levels->items[i];
    levels->count = count;
    return count;
}

/* A signal that mostly rests at one value needs a width for its bulk: that of the other values of
 * an intermittent output, or else the distance to the nearest other level that persists. */
static void widen_constant_bulk(scale_sample *levels, int is_input, nni_column_scale *scale)
{
    const double rest = scale->low;
    double nearest = rest;
    for (size_t i = MAX_COUNTED_REPEATS - 1; i < levels->count; i++) {
        const double level = levels->items[i];
        if (level != rest && level == levels->items[i + 1 - MAX_COUNTED_REPEATS] &&
            (nearest == rest || nni_get_distance(level, rest) < nni_get_distance(nearest, rest)))
            nearest = level;
    }
    scale->low = nni_min_double(rest, nearest);
    scale->high = nni_max_double(rest, nearest);
    if (!is_input && remove_repeated_levels(levels) >= 2 * MAX_COUNTED_REPEATS)
        find_shortest_half(levels, scale);
}

static nni_column_scale estimate_initial_scale(const nni_series *series, uint32_t column)
{
    const float *values = nni_get_series_column(series, column);
    const step_summary summary = scan_column_steps(series, values, NULL, NULL);
    const size_t max_count = SCALE_SAMPLE_COUNT * 7 / 8;
    scale_sample steps = {.stride = summary.count / max_count + 1};
    scale_sample levels = {.stride = summary.level_count / max_count + 1};
    (void)scan_column_steps(series, values, &steps, &levels);
    qsort(steps.items, steps.count, sizeof(double), compare_scale_samples);
    qsort(levels.items, levels.count, sizeof(double), compare_scale_samples);
    nni_column_scale scale = {.is_noisy = 2 * summary.change_count > summary.count};
    const double resolution = nni_min_double(summary.min_step, find_min_level_spacing(&levels));
    find_shortest_half(&levels, &scale);
    if (scale.low == scale.high)
        widen_constant_bulk(&levels, column < series->input_count, &scale);
    scale.noise_step = NOISE_MEDIAN_STEPS * steps.items[steps.count / 2];
    if (summary.min_step_count >= MIN_QUANTIZATION_STEPS)
        scale.noise_step = nni_max_double(scale.noise_step, 2.5 * resolution);
    return scale;
}

/* One column of one segment. */
typedef struct excursion_scan {
    nni_outlier_search *search;
    const float *values;
    uint8_t *cell_state;
    const nni_column_scale *scale;
    nni_row_span segment;
    uint32_t column;
    int is_input;
    double min_jump;
} excursion_scan;

static nni_excursion describe_excursion(const excursion_scan *scan, size_t begin, size_t end)
{
    nni_excursion excursion = {.rows = {begin, end},
                               .segment = scan->segment,
                               .column = scan->column,
                               .excess = DBL_MAX,
                               .is_constant = 1};
    for (size_t row = begin; row < end; row = nni_find_next_sample(scan->values, row + 1, end)) {
        excursion.sample_count++;
        excursion.excess =
            nni_min_double(excursion.excess, get_bulk_excess(scan->scale, scan->values[row]));
        excursion.is_constant &= scan->values[row] == scan->values[begin];
    }
    return excursion;
}

static nn_status append_excursion(const excursion_scan *scan, const nni_excursion *excursion)
{
    nni_excursion_list *list = &scan->search->excursions;
    if (list->count == list->capacity) {
        const size_t capacity = 2 * list->capacity + 16;
        nni_excursion *items = capacity <= SIZE_MAX / sizeof *items
                                   ? realloc(list->items, capacity * sizeof *items)
                                   : NULL;
        if (!items)
            return NN_ERROR_MEMORY;
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = *excursion;
    memset(scan->cell_state + excursion->rows.begin, NNI_CELL_EXCURSION,
           excursion->rows.end - excursion->rows.begin);
    return NN_OK;
}

/* Returns the row of the nearest sample before or after `row`, or SIZE_MAX. */
static size_t find_adjacent_sample(const excursion_scan *scan, size_t row, int is_forward)
{
    if (!is_forward)
        return nni_find_previous_sample(scan->values, row, scan->segment.begin);
    const size_t next = nni_find_next_sample(scan->values, row + 1, scan->segment.end);
    return next < scan->segment.end ? next : SIZE_MAX;
}

/* Returns 1 if the signal already moves, from row `from` to row `to`, in the direction of `step`.
 */
static int is_slope_continued(const excursion_scan *scan, size_t from, size_t to, double step,
                              double min_ratio)
{
    const double slope = (double)scan->values[to] - scan->values[from];
    if (scan->is_input || scan->cell_state[from] == NNI_CELL_EXCURSION ||
        get_bulk_excess(scan->scale, scan->values[from]) >
            get_bulk_excess(scan->scale, scan->values[to]))
        return 0;
    return slope / step > (nni_get_distance(slope, 0) > scan->min_jump / 2 ? min_ratio : 0.4);
}

/* Returns 1 if the signal passes through intermediate values at the edge of an excursion: the step
 * across the edge is small, or continues a slope on either side of it. */
static int is_edge_continuous(const excursion_scan *scan, const nni_excursion *excursion,
                              int is_end)
{
    const size_t edge = is_end ? excursion->rows.end - 1 : excursion->rows.begin;
    const size_t outer = find_adjacent_sample(scan, edge, is_end);
    if (outer == SIZE_MAX)
        return 0;
    const double step = (double)scan->values[edge] - scan->values[outer];
    if (nni_get_distance(step, 0) <= scan->min_jump)
        return 1;
    const size_t beyond = find_adjacent_sample(scan, outer, is_end);
    const double min_ratio = excursion->is_constant ? 0.25 : MIN_SLOPE_RATIO;
    if (beyond != SIZE_MAX && is_slope_continued(scan, beyond, outer, step, min_ratio))
        return 1;
    if (excursion->sample_count < 2 || nni_get_distance(step, 0) > 8 * scan->min_jump)
        return 0;
    const size_t inner = find_adjacent_sample(scan, edge, !is_end);
    const double inner_ratio = ((double)scan->values[inner] - scan->values[edge]) / step;
    return inner_ratio > 0.5 && inner_ratio < 1 / MIN_SLOPE_RATIO;
}

static int is_excursion_abrupt(const excursion_scan *scan, const nni_excursion *excursion)
{
    return !is_edge_continuous(scan, excursion, 0) && !is_edge_continuous(scan, excursion, 1);
}

/* A long stretch is an operating point unless it is frozen or distant. */
static int is_separated_stretch_suspect(const excursion_scan *scan, const nni_excursion *excursion)
{
    const double width = nni_get_bulk_width(scan->scale);
    if (!is_excursion_abrupt(scan, excursion))
        return 0;
    if (excursion->sample_count <= NNI_MAX_SPIKE_SAMPLES)
        return 1;
    if (!excursion->is_constant)
        return excursion->excess > NNI_DISTANT_WIDTHS * width / 8 &&
               10 * excursion->sample_count < scan->search->series->row_count;
    /* Every level of a commanded or discrete signal is constant. */
    const int is_common = 4 * excursion->sample_count > scan->search->series->row_count;
    return scan->scale->is_noisy ||
           (width > 0 &&
            excursion->excess > (is_common ? NNI_DISTANT_WIDTHS : MAX_LEVEL_WIDTHS) * width);
}

static int is_separated_sample(const excursion_scan *scan, size_t row)
{
    return row != SIZE_MAX && scan->cell_state[row] != NNI_CELL_TRUSTED &&
           get_bulk_excess(scan->scale, scan->values[row]) > 0;
}

/* Returns the last row of the separated samples from `begin` on that have a similar excess. */
static size_t find_last_similar_row(const excursion_scan *scan, size_t begin)
{
    size_t last = begin;
    for (size_t row; is_separated_sample(scan, row = find_adjacent_sample(scan, last, 1));
         last = row) {
        const double min_excess = nni_min_double(get_bulk_excess(scan->scale, scan->values[row]),
                                                 get_bulk_excess(scan->scale, scan->values[last]));
        if (nni_get_distance(scan->values[row], scan->values[last]) > MAX_EXCESS_RATIO * min_excess)
            break;
    }
    return last;
}

/* Returns 1 if similar samples are few and far from the bulk, like those of a burst of garbage. */
static int is_burst_fragment(const excursion_scan *scan, size_t first, size_t last)
{
    return last - first < NNI_MAX_SPIKE_SAMPLES &&
           get_bulk_excess(scan->scale, scan->values[first]) >
               MAX_LEVEL_WIDTHS * nni_get_bulk_width(scan->scale);
}

/* Returns the end of the separated stretch at `begin`. A burst is one stretch, but a sentinel next
 * to an operating point is a stretch of its own. */
static size_t find_separated_end(const excursion_scan *scan, size_t begin)
{
    size_t last = find_last_similar_row(scan, begin);
    if (!is_burst_fragment(scan, begin, last))
        return last + 1;
    for (size_t row; is_separated_sample(scan, row = find_adjacent_sample(scan, last, 1));) {
        const size_t next_last = find_last_similar_row(scan, row);
        if (!is_burst_fragment(scan, row, next_last))
            break;
        last = next_last;
    }
    return last + 1;
}

static nn_status find_separated_excursions(const excursion_scan *scan)
{
    for (size_t row = scan->segment.begin; row < scan->segment.end; row++) {
        if (!nni_is_finite(scan->values[row]) || !is_separated_sample(scan, row))
            continue;
        const nni_excursion excursion =
            describe_excursion(scan, row, find_separated_end(scan, row));
        if (is_separated_stretch_suspect(scan, &excursion) &&
            append_excursion(scan, &excursion) != NN_OK)
            return NN_ERROR_MEMORY;
        row = excursion.rows.end - 1;
    }
    return NN_OK;
}

/* Returns the end of a spike that starts at `begin` and returns to `level`, or 0. */
static size_t find_spike_end(const excursion_scan *scan, size_t begin, double level)
{
    double min_deviation = nni_get_distance(scan->values[begin], level);
    const uint32_t max_samples = NNI_MAX_SPIKE_SAMPLES / (scan->is_input ? 2 : 1);
    size_t last = begin;
    for (uint32_t count = 0; count < max_samples; count++) {
        const size_t row = find_adjacent_sample(scan, last, 1);
        if (row == SIZE_MAX)
            return count == 0 && !scan->is_input ? last + 1 : 0;
        if (scan->cell_state[row] != NNI_CELL_NORMAL)
            return 0;
        const double deviation = nni_get_distance(scan->values[row], level);
        if (deviation <= nni_max_double(scan->min_jump, min_deviation / 4))
            return last + 1;
        min_deviation = nni_min_double(min_deviation, deviation);
        last = row;
    }
    return 0;
}

/* Returns the end of a run of equal samples from `begin` on that noise cannot explain, or 0. */
static size_t find_dropout_end(const excursion_scan *scan, size_t begin)
{
    if (scan->is_input || !scan->scale->is_noisy || scan->search->series->input_count == 0)
        return 0;
    size_t last = begin, count = 1;
    for (size_t row; (row = find_adjacent_sample(scan, last, 1)) != SIZE_MAX &&
                     scan->values[row] == scan->values[begin];
         last = row)
        count++;
    return count >= NNI_MAX_SPIKE_SAMPLES / 2 ? last + 1 : 0;
}

static nn_status find_returning_excursions(const excursion_scan *scan)
{
    size_t previous = SIZE_MAX;
    for (size_t row = scan->segment.begin; row < scan->segment.end; row++) {
        if (!nni_is_finite(scan->values[row]) || scan->cell_state[row] == NNI_CELL_EXCURSION)
            continue;
        size_t end = 0;
        if (previous != SIZE_MAX && scan->cell_state[row] == NNI_CELL_NORMAL &&
            nni_get_distance(scan->values[row], scan->values[previous]) > scan->min_jump &&
            get_bulk_excess(scan->scale, scan->values[row]) >=
                get_bulk_excess(scan->scale, scan->values[previous])) {
            end = find_dropout_end(scan, row);
            end = end ? end : find_spike_end(scan, row, scan->values[previous]);
        }
        const nni_excursion excursion = describe_excursion(scan, row, end);
        if (!end || !is_excursion_abrupt(scan, &excursion))
            previous = row;
        else if (append_excursion(scan, &excursion) != NN_OK)
            return NN_ERROR_MEMORY;
    }
    return NN_OK;
}

/* Extends the bulk to the long stretches that are not suspect. Returns 1 if there are any. */
static int include_operating_points(const excursion_scan *scan, nni_column_scale *scale)
{
    int has_grown = 0;
    for (size_t row = scan->segment.begin; row < scan->segment.end; row++) {
        if (!nni_is_finite(scan->values[row]) || !is_separated_sample(scan, row))
            continue;
        const nni_excursion stretch = describe_excursion(scan, row, find_separated_end(scan, row));
        if (stretch.sample_count > NNI_MAX_SPIKE_SAMPLES &&
            stretch.excess <= MAX_LEVEL_WIDTHS * nni_get_bulk_width(scale) &&
            !is_separated_stretch_suspect(scan, &stretch)) {
            nni_extend_bulk(scale, scan->values, stretch.rows);
            has_grown = 1;
        }
        row = stretch.rows.end - 1;
    }
    return has_grown;
}

void nni_extend_bulk(nni_column_scale *scale, const float *values, nni_row_span rows)
{
    const double center = (scale->low + scale->high) / 2;
    double nearest = values[rows.begin];
    for (size_t row = rows.begin; row < rows.end; row++)
        if (nni_is_finite(values[row]) &&
            nni_get_distance(values[row], center) < nni_get_distance(nearest, center))
            nearest = values[row];
    scale->low = nni_min_double(scale->low, nearest);
    scale->high = nni_max_double(scale->high, nearest);
}

static excursion_scan start_excursion_scan(nni_outlier_search *search, uint32_t column)
{
    const nni_column_scale *scale = &search->scales[column];
    return (excursion_scan){
        .search = search,
        .values = nni_get_series_column(search->series, column),
        .cell_state = nni_get_cell_states(search, column),
        .scale = scale,
        .column = column,
        .is_input = column < search->series->input_count,
        .min_jump = nni_max_double(scale->noise_step, MIN_JUMP_WIDTHS * nni_get_bulk_width(scale))};
}

void nni_estimate_column_scale(nni_outlier_search *search, uint32_t column)
{
    const nni_series *series = search->series;
    nni_column_scale *scale = &search->scales[column];
    *scale = estimate_initial_scale(series, column);
    int has_grown = 1;
    for (uint32_t pass = 0; has_grown && pass < MAX_OPERATING_POINT_PASSES; pass++) {
        grow_bulk_range(series, nni_get_series_column(series, column), scale);
        excursion_scan scan = start_excursion_scan(search, column);
        has_grown = 0;
        for (size_t s = 0; s < series->segment_count; s++) {
            scan.segment = series->segments[s];
            has_grown |= include_operating_points(&scan, scale);
        }
    }
}

nn_status nni_find_excursions(nni_outlier_search *search, uint32_t column)
{
    const nni_series *series = search->series;
    excursion_scan scan = start_excursion_scan(search, column);
    nn_status status = NN_OK;
    for (size_t s = 0; status == NN_OK && s < series->segment_count; s++) {
        scan.segment = series->segments[s];
        status = find_separated_excursions(&scan);
        if (status == NN_OK)
            status = find_returning_excursions(&scan);
    }
    return status;
}

#endif
