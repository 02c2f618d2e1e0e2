/* nncore train --from: from options to nn_fit_from(). */
#include "cli.h"

#include "threads.h"

static int32_t report_warm_start_progress(void *user, const nn_fit_progress *epoch)
{
    const curve_point point = {epoch->trial, epoch->epoch, epoch->training_error,
                               epoch->validation_error};
    return show_progress(user, &point, "trial %u, epoch %u: error %.4g", epoch->trial, epoch->epoch,
                         (double)epoch->training_error);
}

static model load_source_model(const arguments *args)
{
    const model source = load_model(args->value[OPTION_FROM]);
    if (source.quant)
        refuse_option(args, OPTION_FROM,
                      "to an integer model: train the float one, and quantize again");
    if (nn_net_delay(source.net))
        refuse_option(args, OPTION_FROM,
                      "to a dynamic model: train on all its logs with --dynamic");
    return source;
}

static void fit_from_source(const arguments *args, nn_fit_config config, const nn_net *source,
                            const nn_dataset *data)
{
    nn_fit_report report = {.size = sizeof report,
                            .ports = allocate(data->inputs + data->outputs, sizeof(nn_fit_port)),
                            .rows = allocate(data->rows, 1)};
    nn_parallel *threads = threads_start(count_option(args, OPTION_THREADS));
    progress curves = start_progress(args);
    config.parallel = threads;
    config.progress = report_warm_start_progress;
    config.user = &curves;

    nn_net *net = NULL;
    nn_error error = {0};
    const nn_status status =
        nn_fit_from(&net, source, data->x, data->target, data->rows, &config, &report, &error);
    end_progress(&curves);
    threads_stop(threads);
    check(status, &error);
    save_net(net, args->value[OPTION_OUTPUT]);
    write_history(&curves, args, report.trial);
    report_rows(file_name(args->files[0]), data, net, &report);
    if (report.validation_outliers)
        remark("%s: left out %u row%s with a gross outlier", file_name(args->value[OPTION_VALID]),
               report.validation_outliers, plural(report.validation_outliers));
    report_stop(report.stop, report.epochs, report.converged != 0);
    print_verdict(net, &report);
    print_line("first_%s %.4g", report.task == NN_FIT_CLASSIFY ? "error_pct" : "rmse",
               (double)report.initial_error);

    nn_net_destroy(net);
    free(report.ports);
    free(report.rows);
}

void train_further(const arguments *args)
{
    nn_setting *settings = parse_settings(args);
    nn_fit_config config = {.size = sizeof config,
                            .flags = args->value[OPTION_KEEP_OUTLIERS] ? NN_FIT_KEEP_OUTLIERS : 0u,
                            .loss = choice_option(args, OPTION_LOSS, nn_loss_name),
                            .rule = rule_option(args),
                            .settings = settings,
                            .setting_count = args->setting_count,
                            .epochs = count_option(args, OPTION_EPOCHS),
                            .batch = count_option(args, OPTION_BATCH)};
    model source = load_source_model(args);
    nn_dataset *data = read_for(args, args->files[0], source.net, 0), *validation_data = NULL;
    nn_samples validation;
    if (args->value[OPTION_VALID]) {
        validation_data = read_for(args, args->value[OPTION_VALID], source.net, 0);
        validation = (nn_samples){.x = validation_data->x,
                                  .target = validation_data->target,
                                  .rows = validation_data->rows};
        config.validation = &validation;
    }
    fit_from_source(args, config, source.net, data);

    nn_dataset_destroy(validation_data);
    nn_dataset_destroy(data);
    free_model(&source);
    free(settings);
}
