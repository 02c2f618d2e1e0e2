/* The ARX model whose residuals decide whether an excursion is real:
 *     y(t) = c + sum_k A_k y(t-k) + sum_k B_k u(t-k) + sum_k C_k u(t-delay-k).
 * Least squares is robust here, because every excursion has been interpolated. */
#include "host.h"

#if __STDC_HOSTED__
#include <stdlib.h>

#include "../data/rows.h"
#include "dynamic_outliers.h"

#define ARX_MAX_TERMS (1 + NN_DYNAMIC_MAX_OUTPUTS * 2 + NN_DYNAMIC_MAX_INPUTS * 4)
#define ARX_MAX_FIT_ROWS 16384u
#define ARX_OUTPUT_RIDGE 1e-9
#define ARX_INPUT_RIDGE                                                                            \
    1e-3 /* bounds the coefficients of a smooth input, whose taps are collinear */
#define ARX_TRIM_SIGMAS 5.5
#define ARX_MIN_DELAY_SIGMAS 4.0 /* of the correlation that shows a dead time */
#define ARX_MIN_RELATIVE_SIGMA 1e-6
#define ARX_SIGNIFICANT_CHI_SQUARE 25.0 /* beyond twice the degrees of freedom */

static void choose_arx_orders(nni_arx *arx, const nni_series *series)
{
    const uint32_t input_count = series->input_count;
    const uint32_t output_count = series->column_count - input_count;
    const size_t max_terms = nni_min(series->row_count / 8, 96);
    arx->order = 8;
    do {
        arx->tap_count = (uint32_t)nni_max(arx->order * 3 / 4, 2);
        arx->term_count = 1 + arx->order * output_count + 2 * arx->tap_count * input_count;
    } while (arx->term_count > max_terms && arx->order > 2 && arx->order--);
}

static uint32_t get_first_input_term(const nni_arx *arx, const nni_series *series, uint32_t input)
{
    return arx->term_count - 2 * arx->tap_count * (series->input_count - input);
}

/* Rows before the segment repeat its first row. */
static void build_arx_regressor(const nni_arx *arx, const nni_series *series, size_t segment_begin,
                                size_t row, double *terms)
{
    const size_t age = row - segment_begin;
    *terms++ = 1;
    for (uint32_t column = series->input_count; column < series->column_count; column++) {
        const float *values = nni_get_series_column(series, column);
        for (size_t lag = 1; lag <= arx->order; lag++)
            *terms++ = (values[row - nni_min(lag, age)] - arx->center[column]) / arx->scale[column];
    }
    for (uint32_t i = 0; i < series->input_count; i++) {
        const float *values = nni_get_series_column(series, i);
        for (size_t tap = 0; tap < 2 * (size_t)arx->tap_count; tap++) {
            const size_t lag = tap < arx->tap_count ? tap : arx->delay[i] + tap - arx->tap_count;
            *terms++ = (values[row - nni_min(lag, age)] - arx->center[i]) / arx->scale[i];
        }
    }
}

void nni_compute_arx_residuals(const nni_arx *arx, const nni_series *series, size_t segment_begin,
                               size_t row, double *residuals)
{
    double terms[ARX_MAX_TERMS] = {0};
    const double *coefficients = arx->coefficients;
    build_arx_regressor(arx, series, segment_begin, row, terms);
    for (uint32_t column = series->input_count; column < series->column_count; column++) {
        double sum = 0;
        for (uint32_t k = 0; k < arx->term_count; k++)
            sum += *coefficients++ * terms[k];
        *residuals++ = nni_get_series_column(series, column)[row] - arx->center[column] -
                       sum * arx->scale[column];
    }
}

double nni_get_arx_gain(const nni_arx *arx, const nni_series *series, uint32_t input,
                        uint32_t output, double *magnitude_sum)
{
    const double *coefficients = arx->coefficients + (size_t)output * arx->term_count +
                                 get_first_input_term(arx, series, input);
    const double unit = arx->scale[series->input_count + output] / arx->scale[input];
    double sum = 0;
    *magnitude_sum = 0;
    for (uint32_t k = 0; k < 2 * arx->tap_count; k++) {
        sum += coefficients[k] * unit;
        *magnitude_sum += nni_get_distance(coefficients[k], 0) * unit;
    }
    return sum;
}

static int has_excursion_in_row(const nni_outlier_search *search, size_t row)
{
    for (uint32_t column = 0; column < search->series->column_count; column++)
        if (nni_get_cell_states(search, column)[row] == NNI_CELL_EXCURSION)
            return 1;
    return 0;
}

static int has_gross_residual(const nni_outlier_search *search, size_t row)
{
    const nni_series *series = search->series;
    for (uint32_t o = 0; o < series->column_count - series->input_count; o++) {
        const float residual = search->residuals[o * series->row_count + row];
        if (nni_is_finite(residual) && nni_abs(residual) > ARX_TRIM_SIGMAS * search->arx.sigma[o])
            return 1;
    }
    return 0;
}

/* Fills the lower triangle of the Gram matrix of [terms, outputs]. Returns the rows in it. */
static size_t accumulate_arx_gram(const nni_outlier_search *search, double *gram, size_t size,
                                  int is_trimmed)
{
    const nni_arx *arx = &search->arx;
    const nni_series *series = &search->filled;
    const uint32_t max_hash = (uint32_t)(UINT32_MAX / (series->row_count / ARX_MAX_FIT_ROWS + 1));
    size_t row_count = 0;
    memset(gram, 0, size * size * sizeof *gram);
    for (size_t s = 0; s < series->segment_count; s++) {
        const nni_row_span span = series->segments[s];
        for (size_t row = span.begin + arx->order; row < span.end; row++) {
            if ((uint32_t)row * 2654435761u > max_hash || has_excursion_in_row(search, row) ||
                (is_trimmed && has_gross_residual(search, row)))
                continue;
            double terms[ARX_MAX_TERMS + NN_DYNAMIC_MAX_OUTPUTS] = {0};
            build_arx_regressor(arx, series, span.begin, row, terms);
            for (uint32_t column = series->input_count; column < series->column_count; column++)
                terms[arx->term_count + column - series->input_count] =
                    (nni_get_series_column(series, column)[row] - arx->center[column]) /
                    arx->scale[column];
            for (size_t i = 0; i < size; i++)
                for (size_t j = 0; j <= i; j++)
                    gram[i * size + j] += terms[i] * terms[j];
            row_count++;
        }
    }
    return row_count;
}

/* Writes the Cholesky factor of the terms' block, without the `excluded` terms. The rows of the
 * outputs then hold the forward-substituted right-hand sides, and their diagonal entries the
 * residual sums of squares. */
static void factor_arx_gram(const nni_arx *arx, const double *gram, size_t size,
                            nni_row_span excluded, double *factor)
{
    const size_t first_input_term = 1 + arx->order * (size - arx->term_count);
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j <= i; j++) {
            const double ridge =
                (j < first_input_term ? ARX_OUTPUT_RIDGE : ARX_INPUT_RIDGE) * (gram[0] + 1);
            double sum = gram[i * size + j];
            for (size_t k = 0; k < nni_min(j, arx->term_count); k++)
                sum -= factor[i * size + k] * factor[j * size + k];
            if (j >= arx->term_count)
                factor[i * size + j] = sum;
            else if (j == i)
                factor[i * size + j] = nni_sqrt_double(nni_max_double(sum, 0) + ridge);
            else
                factor[i * size + j] =
                    j >= excluded.begin && j < excluded.end ? 0 : sum / factor[j * size + j];
        }
}

static void solve_arx_coefficients(nni_arx *arx, const double *factor, size_t size)
{
    const size_t term_count = arx->term_count;
    for (size_t output = 0; output < size - term_count; output++) {
        double *coefficients = arx->coefficients + output * term_count;
        for (size_t i = term_count; i-- > 0;) {
            double sum = factor[(term_count + output) * size + i];
            for (size_t k = i + 1; k < term_count; k++)
                sum -= factor[k * size + i] * coefficients[k];
            coefficients[i] = sum / factor[i * size + i];
        }
    }
}

static void store_arx_residuals(nni_outlier_search *search)
{
    const nni_series *series = search->series;
    const uint32_t output_count = series->column_count - series->input_count;
    for (size_t cell = 0; cell < output_count * series->row_count; cell++)
        search->residuals[cell] = nni_float(NNI_NAN_BITS);
    for (size_t s = 0; s < series->segment_count; s++) {
        const nni_row_span span = series->segments[s];
        for (size_t row = span.begin + search->arx.order; row < span.end; row++) {
            double residuals[NN_DYNAMIC_MAX_OUTPUTS];
            nni_compute_arx_residuals(&search->arx, &search->filled, span.begin, row, residuals);
            for (uint32_t o = 0; o < output_count; o++) {
                const uint32_t column = series->input_count + o;
                if (nni_is_finite(nni_get_series_column(series, column)[row]) &&
                    nni_get_cell_states(search, column)[row] != NNI_CELL_EXCURSION)
                    search->residuals[o * series->row_count + row] = nni_narrow(residuals[o]);
            }
        }
    }
}

/* The two largest are left out: they may be the edges of a level shift. */
static double find_peak_residual(const float *residuals, size_t row_count)
{
    float peaks[3] = {0, 0, 0};
    for (size_t row = 0; row < row_count; row++) {
        float magnitude = nni_is_finite(residuals[row]) ? nni_abs(residuals[row]) : 0;
        for (size_t i = 0; i < NNI_COUNT(peaks); i++) {
            const float smaller = magnitude < peaks[i] ? magnitude : peaks[i];
            peaks[i] = magnitude < peaks[i] ? peaks[i] : magnitude;
            magnitude = smaller;
        }
    }
    return peaks[NNI_COUNT(peaks) - 1];
}

/* Returns the lag at which an input's changes correlate most with the residuals, or 0. */
static uint32_t estimate_arx_delay(const nni_outlier_search *search, uint32_t input)
{
    const nni_series *series = &search->filled;
    const float *values = nni_get_series_column(series, input);
    const size_t lag_count = nni_min(NNI_MAX_RESPONSE_DELAY, series->row_count / 4);
    double scores[NNI_MAX_RESPONSE_DELAY] = {0};
    for (uint32_t o = 0; o < series->column_count - series->input_count; o++) {
        const float *residuals = search->residuals + o * series->row_count;
        double correlation[NNI_MAX_RESPONSE_DELAY] = {0};
        size_t change_count = 0;
        double change_energy = DBL_MIN;
        for (size_t s = 0; s < series->segment_count; s++) {
            const nni_row_span span = series->segments[s];
            for (size_t row = span.begin + 1; row < span.end && change_count < 4096; row++) {
                const double change = (double)values[row] - values[row - 1];
                change_count += change != 0;
                change_energy += change * change;
                for (size_t lag = 0; change != 0 && lag < nni_min(lag_count, span.end - row); lag++)
                    correlation[lag] +=
                        nni_is_finite(residuals[row + lag]) ? change * residuals[row + lag] : 0;
            }
        }
        for (size_t lag = 0; lag < lag_count; lag++)
            scores[lag] = nni_max_double(
                scores[lag], nni_get_distance(correlation[lag], 0) /
                                 (search->arx.sigma[o] * nni_sqrt_double(change_energy)));
    }
    uint32_t best_lag = 0;
    for (uint32_t lag = 1; lag < lag_count; lag++)
        best_lag = scores[lag] > scores[best_lag] ? lag : best_lag;
    return scores[best_lag] > ARX_MIN_DELAY_SIGMAS ? best_lag : 0;
}

/* Fits with the present delays; if `is_trimmed`, without the gross residuals of the previous fit.
 * Returns the residual degrees of freedom. */
static double fit_arx_coefficients(nni_outlier_search *search, double *gram, double *factor,
                                   size_t size, int is_trimmed)
{
    nni_arx *arx = &search->arx;
    const size_t row_count = accumulate_arx_gram(search, gram, size, is_trimmed);
    const double freedom = nni_max_double((double)row_count - arx->term_count, 1);
    factor_arx_gram(arx, gram, size, (nni_row_span){0, 0}, factor);
    solve_arx_coefficients(arx, factor, size);
    store_arx_residuals(search);
    const size_t total_rows = search->series->row_count;
    for (size_t i = arx->term_count; i < size; i++) {
        const size_t output = i - arx->term_count;
        arx->peak_residual[output] =
            find_peak_residual(search->residuals + output * total_rows, total_rows);
        arx->sigma[output] =
            arx->scale[search->series->input_count + output] *
            nni_max_double(nni_sqrt_double(factor[i * size + i] / freedom), ARX_MIN_RELATIVE_SIGMA);
    }
    return freedom;
}

/* An F-test of each input's coefficients, in any output. */
static void test_arx_inputs(nni_outlier_search *search, const double *gram, double *factor,
                            size_t size, double freedom)
{
    nni_arx *arx = &search->arx;
    const nni_series *series = search->series;
    for (uint32_t input = 0; input < series->input_count; input++) {
        const size_t first = get_first_input_term(arx, series, input);
        factor_arx_gram(arx, gram, size, (nni_row_span){first, first + 2 * (size_t)arx->tap_count},
                        factor);
        arx->has_effect[input] = 0;
        for (size_t i = arx->term_count; i < size; i++) {
            const size_t output = i - arx->term_count;
            const double sigma = arx->sigma[output] / arx->scale[series->input_count + output];
            const double chi_square = factor[i * size + i] / (sigma * sigma) - freedom;
            arx->has_effect[input] |= chi_square > ARX_SIGNIFICANT_CHI_SQUARE + 4 * arx->tap_count;
        }
    }
}

/* The responses to real excursions of the inputs are outliers of this model, so gross residuals are
 * trimmed. If the trimmed rows were the evidence of an input's effect, the plain fit is kept. */
static void fit_trimmed_arx(nni_outlier_search *search, double *gram, double *factor, size_t size)
{
    int had_effect[NN_DYNAMIC_MAX_INPUTS], has_lost_effect = 0;
    test_arx_inputs(search, gram, factor, size,
                    fit_arx_coefficients(search, gram, factor, size, 0));
    memcpy(had_effect, search->arx.has_effect, sizeof had_effect);
    (void)fit_arx_coefficients(search, gram, factor, size, 1);
    test_arx_inputs(search, gram, factor, size,
                    fit_arx_coefficients(search, gram, factor, size, 1));
    for (uint32_t i = 0; i < search->series->input_count; i++)
        has_lost_effect |= had_effect[i] && !search->arx.has_effect[i];
    if (has_lost_effect)
        test_arx_inputs(search, gram, factor, size,
                        fit_arx_coefficients(search, gram, factor, size, 0));
}

nn_status nni_fit_arx(nni_outlier_search *search)
{
    nni_arx *arx = &search->arx;
    const nni_series *series = search->series;
    choose_arx_orders(arx, series);
    const size_t size = arx->term_count + series->column_count - series->input_count;
    if (!arx->workspace)
        arx->workspace = malloc(3 * size * size * sizeof(double));
    if (!arx->workspace)
        return NN_ERROR_MEMORY;
    double *gram = arx->workspace, *factor = gram + size * size;
    arx->coefficients = factor + size * size;
    for (uint32_t column = 0; column < series->column_count; column++) {
        const nni_column_moments moments = nni_compute_column_moments(&search->filled, column);
        arx->center[column] = moments.mean;
        arx->scale[column] = moments.variance > 0 ? nni_sqrt_double(moments.variance) : 1;
    }
    for (uint32_t i = 0; i < series->input_count; i++)
        arx->delay[i] = arx->tap_count;
    (void)fit_arx_coefficients(search, gram, factor, size, 0);
    if (series->input_count == 0)
        return NN_OK;
    for (uint32_t i = 0; i < series->input_count; i++) {
        const uint32_t lag = estimate_arx_delay(search, i), half = arx->tap_count / 2;
        arx->delay[i] = lag > arx->tap_count + half ? lag - half : arx->tap_count;
    }
    fit_trimmed_arx(search, gram, factor, size);
    return NN_OK;
}

#endif
