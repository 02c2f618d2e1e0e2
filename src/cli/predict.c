/* nncore predict: a batch of rows in, a batch of CSV out. */
#include "cli.h"

#include <math.h>

static void print_output_names(const nn_net *net, const char *prefix)
{
    const uint32_t count = has_labels(net) ? 1 : nn_net_outputs(net);
    for (uint32_t j = 0; j < count; j++) {
        print("%s", j ? "," : "");
        print_port_cell(net, nn_net_inputs(net) + j, prefix);
    }
}

static const char *get_label(const nn_net *net, uint32_t output)
{
    const char *label = nn_net_port_category(net, nn_net_inputs(net) + output);
    return label ? label : "";
}

static void print_header(const arguments *args, const nn_net *net)
{
    print_output_names(net, "");
    for (uint32_t j = 0; args->value[OPTION_PROBABILITIES] && j < nn_net_outputs(net); j++) {
        print(",");
        print_cell("p_", get_label(net, j));
    }
    if (args->value[OPTION_MEASURED]) {
        print(",");
        print_output_names(net, "measured_");
    }
    end_line();
}

/* NaN is an empty cell. Only an output with an offset has more digits than a float. */
static void print_numbers(const nn_net *net, const double *values)
{
    for (uint32_t j = 0; j < nn_net_outputs(net); j++) {
        char text[32] = ",";
        if (!isnan(values[j]) && nn_net_get_port_offset(net, nn_net_inputs(net) + j) != 0)
            (void)snprintf(text + 1, sizeof text - 1, "%.15g", values[j]);
        else if (!isnan(values[j]))
            (void)nn_format_float(text + 1, (float)values[j]);
        (void)fputs(text + !j, stdout);
    }
}

/* `scores` has capacity for the outputs. */
static void print_outputs(const nn_net *net, const double *values, float *scores)
{
    const uint32_t count = nn_net_outputs(net);
    if (!has_labels(net)) {
        print_numbers(net, values);
        return;
    }
    for (uint32_t j = 0; j < count; j++)
        scores[j] = (float)values[j];
    if (!isnan(values[0]))
        print_cell("", get_label(net, count > 1 ? nn_class_of(scores, count) : 0));
}

static void print_rows(const arguments *args, const nn_net *net, const nn_prediction *prediction)
{
    const uint32_t output_count = nn_net_outputs(net);
    float *scores = allocate(output_count, sizeof *scores);
    for (size_t row = 0; row < prediction->rows; row++) {
        print_outputs(net, prediction->predicted + row * output_count, scores);
        if (args->value[OPTION_PROBABILITIES]) {
            (void)putchar(',');
            print_numbers(net, prediction->predicted + row * output_count);
        }
        if (prediction->measured) {
            (void)putchar(',');
            print_outputs(net, prediction->measured + row * output_count, scores);
        }
        end_line();
    }
    free(scores);
    flush_output();
}

void run_predict(const arguments *args)
{
    model m = load_model(args->files[0]);
    if (!has_labels(m.net) || output_activation(m.net) != NN_SOFTMAX)
        refuse_option(args, OPTION_PROBABILITIES, "to a model without classes and a softmax layer");
    nn_predictor_config config = get_predictor_config(args, &m);
    config.flags |= args->value[OPTION_MEASURED] ? NN_PREDICT_MEASURED : 0u;
    data_file file = open_data(args, args->files[1], READ_IN_BATCHES, m.net);
    nn_predictor *predictor = NULL;
    const nn_prediction *prediction = NULL;
    nn_error error = {0};
    check(nn_predictor_create(&predictor, file.table, m.net, &config, &error), &error);
    check(nn_predictor_next(predictor, &prediction, &error), &error);
    print_header(args, m.net);
    while (prediction->rows) {
        print_rows(args, m.net, prediction);
        check(nn_predictor_next(predictor, &prediction, &error), &error);
    }
    nn_predictor_destroy(predictor);
    close_data(&file);
    free_model(&m);
}
