/* Outlier detection in the records of an identification. docs/identification.md has the rules.
 *
 * An *excursion* is a stretch of one column that is discontinuous with its neighbors. It is only a
 * candidate: an ARX model, fitted with all excursions interpolated, decides whether it is real. */
#ifndef NNI_DYNAMIC_OUTLIERS_H
#define NNI_DYNAMIC_OUTLIERS_H

#include "dynamic_series.h"

#define NNI_MAX_SPIKE_SAMPLES 8u
#define NNI_DISTANT_WIDTHS 50.0 /* of the bulk range */
#define NNI_MAX_RESPONSE_DELAY 256u

/* The robust scales of one column. */
typedef struct nni_column_scale {
    double low, high;  /* the bulk: the range that the values cover without a large gap */
    double noise_step; /* the largest step that noise, quantization or fast dynamics explain */
    int is_noisy;      /* whether most neighboring samples differ */
} nni_column_scale;

typedef struct nni_excursion {
    nni_row_span rows;
    nni_row_span segment;
    uint32_t column;
    size_t sample_count;
    double deviation; /* the largest signed distance from the interpolated values */
    double excess;    /* the least distance from the bulk; 0 if it is not separated from it */
    int is_constant;
    int is_real;
} nni_excursion;

typedef struct nni_excursion_list {
    nni_excursion *items; /* grouped by column */
    size_t count, capacity;
} nni_excursion_list;

/* One-step predictors of all outputs from past outputs and from present and past inputs. */
typedef struct nni_arx {
    uint32_t order, tap_count; /* each input has tap_count taps from lag 0, and from its delay */
    uint32_t term_count;
    uint32_t delay[NN_DYNAMIC_MAX_INPUTS];
    double center[NNI_SERIES_MAX_COLUMNS], scale[NNI_SERIES_MAX_COLUMNS];
    double *coefficients;                 /* [output][term] */
    double *workspace;                    /* one allocation, which holds the coefficients too */
    double sigma[NN_DYNAMIC_MAX_OUTPUTS]; /* the RMS residual, in the user's units */
    double peak_residual[NN_DYNAMIC_MAX_OUTPUTS]; /* the third largest */
    int has_effect[NN_DYNAMIC_MAX_INPUTS]; /* whether an input's coefficients are significant */
} nni_arx;

typedef struct nni_outlier_search {
    const nni_series *series;
    nni_series raw;      /* the series with its gaps interpolated */
    nni_series filled;   /* with its excursions interpolated too */
    float *residuals;    /* [output][row], of the ARX model on `filled`; NaN where not measured */
    uint8_t *cell_state; /* [column][row], of the values below */
    nni_column_scale scales[NNI_SERIES_MAX_COLUMNS];
    nni_excursion_list excursions;
    nni_arx arx;
} nni_outlier_search;

enum { NNI_CELL_NORMAL, NNI_CELL_EXCURSION, NNI_CELL_TRUSTED };

static inline uint8_t *nni_get_cell_states(const nni_outlier_search *search, uint32_t column)
{
    return search->cell_state + column * search->series->row_count;
}

static inline double nni_get_bulk_width(const nni_column_scale *scale)
{
    return scale->high - scale->low;
}

/* dynamic_excursions.c */

/* Sets search->scales[column]. */
void nni_estimate_column_scale(nni_outlier_search *search, uint32_t column);

/* Extends the bulk to the sample in `rows` that is nearest to it. */
void nni_extend_bulk(nni_column_scale *scale, const float *values, nni_row_span rows);

/* Appends a column's excursions to search->excursions, and marks their cells. */
nn_status nni_find_excursions(nni_outlier_search *search, uint32_t column);

/* dynamic_arx.c */

/* Fits search->arx to search->filled, and writes search->residuals. */
nn_status nni_fit_arx(nni_outlier_search *search);

/* Writes each output's one-step residual at a row of `series`, in the user's units. */
void nni_compute_arx_residuals(const nni_arx *arx, const nni_series *series, size_t segment_begin,
                               size_t row, double *residuals);

/* Returns the sum of an input's coefficients in an output's predictor, in the user's units, and
 * writes the sum of their magnitudes. */
double nni_get_arx_gain(const nni_arx *arx, const nni_series *series, uint32_t input,
                        uint32_t output, double *magnitude_sum);

/* dynamic_output_tests.c and dynamic_input_tests.c: these set nni_excursion::is_real for the
 * `count` excursions of one column. */

void nni_test_output_excursions(nni_outlier_search *search, nni_excursion *excursions,
                                size_t count);
void nni_test_input_excursions(nni_outlier_search *search, nni_excursion *excursions, size_t count);

/* Copies the rows of an excursion from one version of the series to another. */
static inline void nni_copy_excursion(const nni_excursion *excursion, const nni_series *source,
                                      const nni_series *destination)
{
    memcpy(nni_get_series_column(destination, excursion->column) + excursion->rows.begin,
           nni_get_series_column(source, excursion->column) + excursion->rows.begin,
           (excursion->rows.end - excursion->rows.begin) * sizeof(float));
}

#endif
