/* Quantizes a net: chooses the input ranges and the weight widths by measuring candidates. */
#include "quantize.h"

#if __STDC_HOSTED__
#include "../../include/nncore/data.h"
#include <stdlib.h>

#define DEFAULT_TOLERANCE 0.5f

/* A smaller model or a wider range must stay well within the limits, since unseen rows may do
 * worse. An independent error of 0.25 times the net's own raises the RMSE by 3%; changing the class
 * of 0.1 times as many rows as are misclassified raises the error rate by at most 10%. */
#define TOLERANCE_MARGIN 0.8f
#define MAX_ACCEPTED_ERROR_RATIO 1.05f
#define MAX_ADDED_RMSE 0.25
#define MAX_ADDED_CLASS_ERROR 0.1

/* Without targets, training ranges may cost this factor of input resolution: two bits. */
#define MAX_UNVERIFIED_RANGE_GROWTH 4.0

/* The training ranges are dropped only if that reduces the RMS error to this fraction. */
#define REQUIRED_RMS_FRACTION 0.8f

enum {
    MAX_LAYER_TRIALS = 8,  /* layers that are tried with 8 bits one at a time, the largest first */
    MIN_SAVED_BYTES = 512, /* by default, 8-bit weights must save this much */
};

typedef struct quantize_problem {
    const nni_calibration_data *data;
    uint32_t bits;   /* 8, 16, or 0 to choose */
    float tolerance; /* 0 for the default limits */
} quantize_problem;

typedef struct quant_candidate {
    nn_quant *quant;
    nn_quantize_report report;
    int is_acceptable; /* within the limits by the margins above */
} quant_candidate;

static void apply_error_limits(quant_candidate *candidate, const quantize_problem *problem,
                               double added_error)
{
    nn_quantize_report *report = &candidate->report;
    report->tolerance = problem->tolerance > 0 ? problem->tolerance : DEFAULT_TOLERANCE;
    report->met = report->error <= report->tolerance;
    candidate->is_acceptable = report->error <= TOLERANCE_MARGIN * report->tolerance;
    if (problem->tolerance > 0)
        return;
    report->met &= report->error_ratio <= NN_QUANTIZE_MAX_ERROR_RATIO;
    candidate->is_acceptable &=
        report->error_ratio <= MAX_ACCEPTED_ERROR_RATIO &&
        added_error <= (report->classifier ? MAX_ADDED_CLASS_ERROR : MAX_ADDED_RMSE);
}

static void replace_candidate(quant_candidate *current, const quant_candidate *replacement)
{
    nn_quant_destroy(current->quant);
    *current = *replacement;
}

/* Builds the model whose layers have these weight widths. It replaces *best if it is acceptable or
 * `is_forced` is set. */
static nn_status try_weight_bits(quant_candidate *best, const quantize_problem *problem,
                                 nni_calibration *calibration, const uint8_t *bits, int is_forced)
{
    quant_candidate candidate = {.quant = NULL};
    double added_error = 0;
    nn_status status = nni_encode_quant(&candidate.quant, calibration, bits);
    if (!status)
        status = nni_measure_quant(candidate.quant, problem->data, &candidate.report, &added_error);
    apply_error_limits(&candidate, problem, added_error);
    candidate.report.bits = memchr(bits + 1, 16, calibration->net->layer_count - 1) ? 16 : 8;
    if (!status && (is_forced || candidate.is_acceptable))
        replace_candidate(best, &candidate);
    else
        nn_quant_destroy(candidate.quant);
    return status;
}

/* Returns the number of weights into a layer, which is the bytes that 8 bits save over 16. */
static uint64_t count_layer_weights(const nni_layer *layer)
{
    uint64_t count = 0;
    const nni_link *link = layer->links;
    for (uint32_t i = 0; i < layer->link_count; i++, link = link->next)
        count += (uint64_t)nni_senders(link) * nni_receivers(link);
    return count;
}

static int is_saving_sufficient(const quantize_problem *problem, uint64_t saved_bytes)
{
    return saved_bytes >= (problem->tolerance > 0 ? 1 : MIN_SAVED_BYTES);
}

/* `bits` describes *best on entry and on return. */
static nn_status narrow_largest_layers(quant_candidate *best, const quantize_problem *problem,
                                       nni_calibration *calibration, uint8_t *bits)
{
    const nn_net *net = calibration->net;
    uint8_t is_tried[NN_MAX_LAYERS] = {0};
    for (uint32_t trial = 0; trial < MAX_LAYER_TRIALS; trial++) {
        uint32_t largest = 0; /* layer 0 has no weights */
        for (uint32_t i = 1; i < net->layer_count; i++)
            if (!is_tried[i] &&
                count_layer_weights(&net->layers[i]) > count_layer_weights(&net->layers[largest]))
                largest = i;
        if (!is_saving_sufficient(problem, count_layer_weights(&net->layers[largest])))
            break;
        is_tried[largest] = 1;
        bits[largest] = 8;
        if (!memchr(bits + 1, 16, net->layer_count - 1)) /* that model was tried first */
            break;
        const nn_status status = try_weight_bits(best, problem, calibration, bits, 0);
        if (status)
            return status;
        bits[largest] = (uint8_t)nn_quant_weight_bits(best->quant, largest);
    }
    return NN_OK;
}

static nn_status choose_weight_bits(quant_candidate *best, const quantize_problem *problem,
                                    nni_calibration *calibration)
{
    uint8_t bits[NN_MAX_LAYERS];
    memset(bits, problem->bits ? (int)problem->bits : 8, sizeof bits);
    if (problem->bits)
        return try_weight_bits(best, problem, calibration, bits, 1);
    uint64_t weight_count = 0;
    for (uint32_t i = 1; i < calibration->net->layer_count; i++)
        weight_count += count_layer_weights(&calibration->net->layers[i]);
    if (is_saving_sufficient(problem, weight_count)) {
        const nn_status status = try_weight_bits(best, problem, calibration, bits, 0);
        if (status || best->quant)
            return status;
    }
    memset(bits, 16, sizeof bits);
    const nn_status status = try_weight_bits(best, problem, calibration, bits, 1);
    if (status || !best->is_acceptable)
        return status;
    return narrow_largest_layers(best, problem, calibration, bits);
}

static nn_status quantize_with_ranges(quant_candidate *best, const quantize_problem *problem,
                                      int includes_training_ranges, double *range_growth)
{
    nni_calibration calibration;
    nn_status status = nni_calibrate(&calibration, problem->data, includes_training_ranges);
    if (!status)
        status = choose_weight_bits(best, problem, &calibration);
    *range_growth = calibration.range_growth;
    nni_calibration_free(&calibration);
    return status;
}

/* Whether ranges that are `range_growth` times as wide as the rows need cost no accuracy. */
static int is_range_growth_harmless(const quant_candidate *candidate,
                                    const quantize_problem *problem, double range_growth)
{
    const nni_calibration_data *data = problem->data;
    if (range_growth <= 1)
        return 1;
    return candidate->is_acceptable &&
           (range_growth <= MAX_UNVERIFIED_RANGE_GROWTH || candidate->report.error_ratio > 0 ||
            problem->tolerance > 0 ||
            data->row_count - data->excluded_count < NNI_MIN_CALIBRATION_ROWS);
}

/* The ranges always cover the rows. They cover the training ranges too unless that costs accuracy,
 * so that a model calibrated on part of its domain does not saturate needlessly. */
static nn_status choose_input_ranges(quant_candidate *best, const quantize_problem *problem)
{
    double range_growth;
    nn_status status = quantize_with_ranges(best, problem, 1, &range_growth);
    if (status || is_range_growth_harmless(best, problem, range_growth))
        return status;
    quant_candidate narrow = {.quant = NULL};
    status = quantize_with_ranges(&narrow, problem, 0, &range_growth);
    if (!status && (narrow.report.met > best->report.met ||
                    (narrow.report.met == best->report.met &&
                     narrow.report.rms < REQUIRED_RMS_FRACTION * best->report.rms)))
        replace_candidate(best, &narrow);
    else
        nn_quant_destroy(narrow.quant);
    return status;
}

static nn_status check_quantizable(const nn_net *net, nn_error *error)
{
    if (net->delay)
        return nni_fail(error, NN_ERROR_UNSUPPORTED, 0, 0,
                        "the model is dynamic, and only feed-forward nets can be quantized");
    for (uint32_t i = 0; i < net->layer_count; i++) {
        const nn_layer *layer = &net->layers[i].shape;
        if (layer->activation == NN_MEDIAN ||
            (layer->activation == NN_LEAKY_RELU && layer->leak > 1))
            return nni_fail(error, NN_ERROR_UNSUPPORTED, 0, 0,
                            "layer %lu has %s, which has no integer form", (unsigned long)i,
                            layer->activation == NN_MEDIAN ? "a median" : "a leak above 1");
        if (layer->units > NN_QUANT_MAX_WIDTH)
            return nni_fail(error, NN_ERROR_LIMIT, 0, 0,
                            "layer %lu is wider than the %u units of an integer layer",
                            (unsigned long)i, NN_QUANT_MAX_WIDTH);
    }
    return NN_OK;
}

static nn_status read_quantize_config(nn_quantize_config *config, const nn_quantize_config *given,
                                      nn_error *error)
{
    const nn_status status = nni_read_struct(config, sizeof *config, given);
    if (status)
        return nni_fail(error, status, 0, 0, "nn_quantize_config: %s", nn_status_text(status));
    if (config->reserved)
        return nni_fail(error, NN_ERROR_ARGUMENT, 0, 0, "nn_quantize_config: reserved is not 0");
    if (config->bits && config->bits != 8 && config->bits != 16)
        return nni_fail(error, NN_ERROR_OPTION_RANGE, 0, 0, "bits is %lu; expected 8 or 16",
                        (unsigned long)config->bits);
    if (nni_bits(config->tolerance) >= NNI_INFINITY_BITS)
        return nni_fail(error, NN_ERROR_OPTION_RANGE, 0, 0,
                        "the tolerance must be a positive percentage");
    return NN_OK;
}

static nn_status quantize_calibration_data(nn_quant **quant, const nni_calibration_data *data,
                                           const nn_quantize_config *config,
                                           nn_quantize_report *report, nn_error *error)
{
    const quantize_problem problem = {data, config->bits, config->tolerance};
    quant_candidate best = {.quant = NULL};
    const nn_status status = choose_input_ranges(&best, &problem);
    if (status) {
        nn_quant_destroy(best.quant);
        return nni_fail(error, status, 0, 0, "cannot quantize: %s", nn_status_text(status));
    }
    nni_write_struct(report, &best.report, sizeof best.report);
    *quant = best.quant;
    return NN_OK;
}

nn_status nn_quantize(nn_quant **quant, const nn_net *net, const float *x, size_t rows,
                      const nn_quantize_config *config, nn_quantize_report *report, nn_error *error)
{
    if (!quant || !net || !x || !rows)
        return nni_fail(error, NN_ERROR_ARGUMENT, 0, 0,
                        "nn_quantize: quant, net or x is NULL, or rows is 0");
    if (report && report->size < sizeof report->size)
        return nni_fail(error, NN_ERROR_ARGUMENT, 0, 0, "nn_quantize: report->size is not set");
    if (rows > NN_MAX_ROWS || !nni_rows_fit(net, rows))
        return nni_fail(error, NN_ERROR_LIMIT, 0, 0, "nn_quantize: rows exceeds NN_MAX_ROWS");
    nn_quantize_config settings;
    nn_status status = read_quantize_config(&settings, config, error);
    if (!status)
        status = check_quantizable(net, error);
    if (status)
        return status;
    nni_calibration_data data;
    status = nni_calibration_data_init(&data, net, x, settings.targets, rows, error);
    if (!status)
        status = quantize_calibration_data(quant, &data, &settings, report, error);
    nni_calibration_data_free(&data);
    return status ? status : nn_quant_set_relative(*quant, nn_net_is_relative(net));
}

#endif
