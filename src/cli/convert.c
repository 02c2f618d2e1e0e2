/* The commands that turn one kind of model into another. */
#include "cli.h"

void run_import(const arguments *args)
{
    nn_net *net = NULL;
    nn_error error = {0};
    check(nn_net_import_fann(&net, args->files[0], &error), &error);
    save_net(net, args->value[OPTION_OUTPUT]);
    print_shape(net);
    nn_net_destroy(net);
}

static nn_quantize_config parse_quantize_options(const arguments *args)
{
    const char *tolerance = args->value[OPTION_TOLERANCE];
    nn_quantize_config config = {.size = sizeof config, .bits = count_option(args, OPTION_BITS)};
    if (config.bits && config.bits != 8 && config.bits != 16)
        fail(EXIT_USAGE, "--bits takes 8 or 16");
    if (tolerance &&
        (nn_parse_float(tolerance, &config.tolerance) != NN_OK || config.tolerance <= 0))
        fail(EXIT_USAGE, "--tolerance takes a positive number, such as 0.5, not '%s'", tolerance);
    return config;
}

static void explain_missed_limits(const nn_quantize_report *report,
                                  const nn_quantize_config *config, const char *path)
{
    const char *prefix = config->bits == 8 ? "with 8-bit weights" : "even with 16-bit weights";
    if (report->error > report->tolerance)
        remark("%s, the error of %.3g%% misses the tolerance of %g%%; the model was saved", prefix,
               (double)report->error, (double)report->tolerance);
    if (config->tolerance == 0 && report->error_ratio > NN_QUANTIZE_MAX_ERROR_RATIO)
        remark("%s, the %s on %s rises from %.4g to %.4g, by more than a factor of %g; the model "
               "was saved",
               prefix, report->classifier ? "error_pct" : "rmse", path, (double)report->float_error,
               (double)report->integer_error, (double)NN_QUANTIZE_MAX_ERROR_RATIO);
}

static void print_quantize_report(const nn_quantize_report *report,
                                  const nn_quantize_config *config, const char *path)
{
    if (report->outside)
        remark("%s: excluded %u row%s with a sentinel or gross outlier in an input%s", path,
               report->outside, plural(report->outside),
               config->targets ? "" : "; if the values are real, add the target columns");
    explain_missed_limits(report, config, path);
    if (report->classifier)
        print_line("changed_class_pct %.4g", (double)report->changed);
    print_line("max_error_pct_of_range %.4g", (double)report->worst);
    print_line("rms_error_pct_of_range %.4g", (double)report->rms);
    print_line("tolerance %g", (double)report->tolerance);
    if (report->error_ratio > 0 || report->float_error > 0)
        print_line("error_ratio %.4g", (double)report->error_ratio);
}

void run_quantize(const arguments *args)
{
    nn_quantize_config config = parse_quantize_options(args);
    model m = load_model(args->files[0]);
    if (m.quant)
        fail(EXIT_INPUT, "%s is an integer model already", args->files[0]);
    nn_dataset *data = read_for(args, args->files[1], m.net, NN_ENCODE_OPTIONAL_TARGETS);
    config.targets = data->target;
    nn_quantize_report report = {.size = sizeof report};
    nn_error error = {0};
    check(nn_quantize(&m.quant, m.net, data->x, data->rows, &config, &report, &error), &error);
    check(nn_quant_save(m.quant, args->value[OPTION_OUTPUT], &error), &error);
    print_weight_bits(m.quant);
    print_quantize_report(&report, &config, file_name(args->files[1]));
    print_chip_memory(&m);
    nn_dataset_destroy(data);
    free_model(&m);
}

void run_export(const arguments *args)
{
    const char *path = args->value[OPTION_OUTPUT];
    model m = load_model(args->files[0]);
    nn_error error = {0};
    const nn_status status =
        m.quant ? nn_quant_export(m.quant, path, &error) : nn_net_export(m.net, path, &error);
    if (status == NN_ERROR_ARGUMENT)
        fail(EXIT_USAGE, "%s", error.message);
    check(status, &error);
    print_line("source %s", path);
    print_line("header %.*sh", (int)strlen(path) - 1, path);
    print_chip_memory(&m);
    free_model(&m);
}
