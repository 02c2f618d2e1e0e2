/* What the quantizer's files share. */
#ifndef NNI_QUANTIZE_H
#define NNI_QUANTIZE_H

#include "host.h"

#if __STDC_HOSTED__
#include "../quant/quant.h"
#include "metadata.h"

/* With fewer calibration rows than this, random inputs supplement them. */
#define NNI_MIN_CALIBRATION_ROWS 64u

/* The calibration rows and the float net's results on them, all relative to the port offsets. */
typedef struct nni_calibration_data {
    nn_net *net;                    /* shares the caller's net, in relative mode */
    const float *x, *targets;       /* targets may be NULL */
    float *owned_x, *owned_targets; /* converted copies, if the caller's were not relative */
    size_t row_count, excluded_count;
    int is_classifier;
    unsigned char *is_excluded; /* for each row */
    float *outputs;             /* for each row; infinite where the net overflows */
    double *output_ranges;      /* for each output: what the tolerance is a percentage of */
    double *residual_scales;    /* for each output: a robust RMSE, or -1 without targets */
} nni_calibration_data;

/* nni_calibration_data_free() must follow, after a failure too. */
nn_status nni_calibration_data_init(nni_calibration_data *data, const nn_net *net, const float *x,
                                    const float *targets, size_t row_count, nn_error *error);
void nni_calibration_data_free(nni_calibration_data *data);

/* Sets is_excluded and excluded_count. It needs `outputs` and `residual_scales`. */
nn_status nni_exclude_sentinel_rows(nni_calibration_data *data);

static inline int nni_has_all_targets(const nni_calibration_data *data, size_t row)
{
    const nn_net *net = data->net;
    return nni_row_peak(net, data->targets + row * net->outputs, net->outputs) < NNI_INFINITY_BITS;
}

/* One unit of the net. In the integer model its activity is zero + scale * q / 32768. */
typedef struct nni_unit_range {
    float low, high; /* the activities that were seen */
    double zero, scale;
} nni_unit_range;

/* The ranges and sample activities of a net's units, numbered as an integer model keeps them. */
typedef struct nni_calibration {
    const nn_net *net;
    uint32_t *first_unit; /* of each layer, and then the count of all */
    nni_unit_range *units;
    nn_port *inputs; /* as the integer model has them */
    float *samples;  /* the activities of all units on some of the rows */
    size_t sample_count, sample_capacity;
    double range_growth; /* the largest factor by which a training range widened an input's range */
} nni_calibration;

/* The input ranges are those of the rows, extended to the training ranges if
 * `includes_training_ranges` is set. nni_calibration_free() must follow, after a failure too. */
nn_status nni_calibrate(nni_calibration *calibration, const nni_calibration_data *data,
                        int includes_training_ranges);
void nni_calibration_free(nni_calibration *calibration);

/* Fills in the errors of `report` for a model in relative mode. Sets *added_error to the largest
 * ratio, over the outputs that have targets, of the quantization error to the net's own error. */
nn_status nni_measure_quant(nn_quant *quant, const nni_calibration_data *data,
                            nn_quantize_report *report, double *added_error);

static inline int nni_has_training_range(const nn_port *port)
{
    return port->min > -FLT_MAX && port->max < FLT_MAX;
}

/* Makes the model whose layers have these bits in each weight. It sets the units' scales. The
 * net and the new model are in relative mode. */
nn_status nni_encode_quant(nn_quant **quant, nni_calibration *calibration, const uint8_t *bits);

/* Whether a function's activities have no bound, so that each unit has a scale of its own. */
static inline int nni_has_own_scale(nn_activation kind)
{
    return kind == NN_LINEAR || kind == NN_RELU || kind == NN_LEAKY_RELU;
}

/* The integer sum that a function takes for z = 1, and the activity that 32768 stands for. */
double nni_sum_unit(nn_activation kind);
double nni_activity_unit(nn_activation kind);

static inline double nni_size_of(double value)
{
    return value < 0 ? -value : value;
}

static inline double nni_larger(double a, double b)
{
    return a > b ? a : b;
}

#endif
#endif
