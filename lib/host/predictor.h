/* The state of a predictor. Its floats are relative to the net's offsets. */
#ifndef NNI_PREDICTOR_H
#define NNI_PREDICTOR_H

#include "../../include/nncore/predict.h"
#include "time_base.h"

#if __STDC_HOSTED__

/* The rows in which one input lies outside its training range. */
typedef struct nni_range_violation {
    uint64_t row_count;
    uint32_t first_line;
    float first_value;
} nni_range_violation;

typedef struct nni_range_report {
    nni_range_violation *inputs;
    uint64_t row_count, outside_row_count;
} nni_range_report;

/* The results of one step of a predictor. */
typedef struct nni_predicted_rows {
    size_t count, capacity;
    float *predicted, *one_step, *measured; /* a row of outputs for each */
    uint32_t *lines;
    uint8_t *is_scored; /* 0 during the warm-up, and without a prediction */
} nni_predicted_rows;

/* The record that a dynamic net is in, which may continue in the next step. */
typedef struct nni_record_state {
    int is_open;
    double origin; /* the position of its first sample */
    size_t sample_count, warmup;
    float *last_outputs; /* of the free run, then of the one-step run */
} nni_record_state;

struct nn_predictor {
    nn_table *table;
    nn_net *net;
    nn_net *one_step_net; /* shares the weights; NULL unless a dynamic net is tested */
    nn_predictor_config config;
    int is_started, is_finished;
    nni_predicted_rows rows;
    nni_range_report ranges;
    nn_prediction prediction;
    double *values; /* of `prediction` */
    size_t value_capacity;

    nni_log_buffer log; /* for a dynamic net: the rows that wait for later ones */
    nni_log_columns log_columns;
    nni_time_base time_base;
    nni_record_state record;
    size_t record_count, max_warmup, sentinel_count, skipped_count;
};

/* Computes predictor->rows, which are none only at the end. */
nn_status nni_run_predictor(nn_predictor *predictor, nn_error *error);

/* Makes the next batch of the table current. Sets *has_rows to 0 at its end. */
nn_status nni_advance_table(nn_predictor *predictor, int *has_rows, nn_error *error);

/* Empties predictor->rows, with capacity for `count`. */
nn_status nni_reserve_predicted_rows(nn_predictor *predictor, size_t count, nn_error *error);

nn_status nni_predict_static_rows(nn_predictor *predictor, nn_error *error);
nn_status nni_predict_dynamic_rows(nn_predictor *predictor, nn_error *error);

void nni_check_input_ranges(nni_range_report *report, const nn_net *net, const float *x,
                            uint32_t line);
void nni_report_input_ranges(const nni_range_report *report, const nn_net *net, nn_table *table);

#endif
#endif
