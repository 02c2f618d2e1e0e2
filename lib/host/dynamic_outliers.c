/* Removes the excursions that are not real. A real excursion extends the bulk of its column, which
 * changes the model and the remaining candidates, so the tests repeat until no bulk grows. */
#include "host.h"

#if __STDC_HOSTED__
#include <stdlib.h>

#include "dynamic_outliers.h"

#define MAX_OUTLIER_ROUNDS 6u

static nn_status list_all_excursions(nni_outlier_search *search)
{
    const nni_series *series = search->series;
    for (size_t cell = 0; cell < series->row_count * series->column_count; cell++)
        if (search->cell_state[cell] == NNI_CELL_EXCURSION)
            search->cell_state[cell] = NNI_CELL_NORMAL;
    search->excursions.count = 0;
    nn_status status = NN_OK;
    for (uint32_t column = 0; status == NN_OK && column < series->column_count; column++)
        status = nni_find_excursions(search, column);
    return status;
}

static nn_status allocate_series_versions(nni_outlier_search *search)
{
    const nni_series *series = search->series;
    const size_t cell_count = series->row_count * series->column_count;
    if (search->raw.values)
        return NN_OK;
    search->raw = search->filled = *series;
    search->raw.values =
        malloc((3 * cell_count - series->row_count * series->input_count) * sizeof(float));
    if (!search->raw.values)
        return NN_ERROR_MEMORY;
    search->filled.values = search->raw.values + cell_count;
    search->residuals = search->filled.values + cell_count;
    return NN_OK;
}

/* Gaps are interpolated between normal samples in both versions. */
static void fill_series_column(nni_outlier_search *search, uint32_t column)
{
    const nni_series *series = search->series;
    const float *values = nni_get_series_column(series, column);
    const uint8_t *cell_state = nni_get_cell_states(search, column);
    float *raw = nni_get_series_column(&search->raw, column);
    float *filled = nni_get_series_column(&search->filled, column);
    for (size_t row = 0; row < series->row_count; row++)
        filled[row] = cell_state[row] == NNI_CELL_EXCURSION ? nni_float(NNI_NAN_BITS) : values[row];
    for (size_t s = 0; s < series->segment_count; s++)
        nni_interpolate_span(filled, series->segments[s], (float)search->scales[column].low);
    for (size_t row = 0; row < series->row_count; row++)
        raw[row] = nni_is_finite(values[row]) ? values[row] : filled[row];
}

static void measure_excursion_deviation(const nni_outlier_search *search, nni_excursion *excursion)
{
    const float *raw = nni_get_series_column(&search->raw, excursion->column);
    const float *filled = nni_get_series_column(&search->filled, excursion->column);
    for (size_t row = excursion->rows.begin; row < excursion->rows.end; row++)
        if (nni_get_distance(raw[row], filled[row]) > nni_get_distance(excursion->deviation, 0))
            excursion->deviation = (double)raw[row] - filled[row];
}

/* The outputs come first, so that an input's test sees the responses that are real. */
static void test_all_excursions(nni_outlier_search *search)
{
    nni_excursion *items = search->excursions.items;
    for (size_t end = search->excursions.count, begin = end; end > 0; end = begin) {
        const uint32_t column = items[end - 1].column;
        while (begin > 0 && items[begin - 1].column == column)
            measure_excursion_deviation(search, &items[--begin]);
        if (column < search->series->input_count)
            nni_test_input_excursions(search, items + begin, end - begin);
        else
            nni_test_output_excursions(search, items + begin, end - begin);
    }
}

/* Extends each bulk to the nearest sample of each real excursion. Returns 1 if any grew. */
static int extend_bulk_ranges(nni_outlier_search *search)
{
    int has_grown = 0;
    for (size_t e = 0; e < search->excursions.count; e++) {
        const nni_excursion *excursion = &search->excursions.items[e];
        if (!excursion->is_real || excursion->excess == 0)
            continue;
        nni_extend_bulk(&search->scales[excursion->column],
                        nni_get_series_column(search->series, excursion->column), excursion->rows);
        has_grown = 1;
        /* Any other excursion may contain a sentinel. */
        if (excursion->is_constant || excursion->sample_count <= NNI_MAX_SPIKE_SAMPLES)
            memset(nni_get_cell_states(search, excursion->column) + excursion->rows.begin,
                   NNI_CELL_TRUSTED, excursion->rows.end - excursion->rows.begin);
    }
    return has_grown;
}

static nn_status classify_excursions(nni_outlier_search *search)
{
    for (uint32_t round = 0; round < MAX_OUTLIER_ROUNDS; round++) {
        nn_status status = list_all_excursions(search);
        if (status != NN_OK || search->excursions.count == 0)
            return status;
        status = allocate_series_versions(search);
        if (status != NN_OK)
            return status;
        for (uint32_t column = 0; column < search->series->column_count; column++)
            fill_series_column(search, column);
        status = nni_fit_arx(search);
        if (status != NN_OK)
            return status;
        test_all_excursions(search);
        if (!extend_bulk_ranges(search))
            break;
    }
    return NN_OK;
}

static uint32_t erase_invalid_excursions(const nni_outlier_search *search, nni_series *series)
{
    size_t count = 0;
    for (size_t e = 0; e < search->excursions.count; e++) {
        const nni_excursion *excursion = &search->excursions.items[e];
        float *values = nni_get_series_column(series, excursion->column);
        if (excursion->is_real ||
            nni_get_cell_states(search, excursion->column)[excursion->rows.begin] ==
                NNI_CELL_TRUSTED)
            continue;
        for (size_t row = excursion->rows.begin; row < excursion->rows.end; row++)
            values[row] = nni_float(NNI_NAN_BITS);
        count += excursion->sample_count;
    }
    return (uint32_t)nni_min(count, UINT32_MAX);
}

nn_status nni_remove_series_outliers(nni_series *series, uint32_t *count)
{
    nni_outlier_search search = {.series = series};
    search.cell_state = calloc(series->row_count, series->column_count);
    if (!search.cell_state)
        return NN_ERROR_MEMORY;
    for (uint32_t column = 0; column < series->column_count; column++)
        nni_estimate_column_scale(&search, column);
    const nn_status status = classify_excursions(&search);
    if (status == NN_OK)
        *count = erase_invalid_excursions(&search, series);
    free(search.arx.workspace);
    free(search.excursions.items);
    free(search.raw.values);
    free(search.cell_state);
    return status;
}

#endif
