/* nncore train --dynamic: identifies a plant from one log or several. */
#include "cli.h"

#include "threads.h"

static nn_dynamic_config plan_identification(const arguments *args)
{
    const uint32_t hidden = (uint32_t)whole_option(args, OPTION_HIDDEN, 0, NN_DYNAMIC_MAX_HIDDEN);
    return (nn_dynamic_config){
        .size = sizeof(nn_dynamic_config),
        .flags = args->value[OPTION_HIDDEN] && !hidden ? NN_DYNAMIC_LINEAR : 0,
        .order = (uint32_t)whole_option(args, OPTION_ORDER, 1, NN_DYNAMIC_MAX_ORDER),
        .input_lags = (uint32_t)whole_option(args, OPTION_INPUT_LAGS, 1, NN_DYNAMIC_MAX_INPUT_LAGS),
        .members = (uint32_t)whole_option(args, OPTION_MEMBERS, 1, NN_DYNAMIC_MAX_MEMBERS),
        .hidden = hidden,
        .max_params = count_option(args, OPTION_MAX_PARAMS),
        .seed = whole_option(args, OPTION_SEED, 0, UINT64_MAX)};
}

static nn_dataset *read_first_log(const arguments *args)
{
    data_file file = open_data(args, args->files[0], READ_LAZY, NULL);
    nn_dataset *log = NULL;
    nn_error error = {0};
    const uint32_t flags = NN_ENCODE_CONSUME | NN_ENCODE_LOG | NN_ENCODE_REGRESS;
    check(encode_by_options(args, &file, flags, &log, &error), &error);
    if (!log->outputs)
        fail(EXIT_USAGE, "--target is missing; `nncore describe %s` lists the columns",
             args->files[0]);
    close_data(&file);
    return log;
}

static int32_t on_round(void *user, const nn_dynamic_progress *p)
{
    const curve_point point = {0, p->round, p->error, -1};
    return show_progress(user, &point,
                         "round %u (runs of %u rows): free-run error %.4g, linear %.4g", p->round,
                         p->horizon, (double)p->error, (double)p->linear_error);
}

static void print_identified(const nn_net *net, const nn_dynamic_report *report)
{
    if (report->members > 1)
        print_line("net the median of %u recurrent nets of %u tanh units", report->members,
                   report->hidden);
    else if (report->members)
        print_line("net a recurrent net of %u tanh units", report->hidden);
    else
        print_line("net linear");
    print_line("parameters %zu", nn_net_param_count(net));
    print_line("order %u", report->order);
    print_line("input_lags %u", report->input_lags);
    print_line("dead_time %u", report->dead_time);
    print_line("judged_on free runs of up to %u rows that it was trained on", report->horizon);
    print_line("rmse %.4g", (double)report->error);
    print_line("linear_rmse %.4g", (double)report->linear_error);
    print_line("constant_rmse %.4g", (double)report->constant_error);
}

/* Reads the validation log, and checks before training that it suits the training log. */
static data_file open_validation_log(const arguments *args, const nn_dataset *training_log)
{
    const data_file file = open_data(args, args->value[OPTION_VALID], READ_LAZY, NULL);
    nn_dataset *log = NULL;
    nn_error error = {0};
    check(nn_table_encode_like(file.table, training_log, NN_ENCODE_LOG, &log, &error), &error);
    nn_dataset_destroy(log);
    return file;
}

static void print_validation(data_file *file, nn_net *net, nn_dynamic_errors *errors)
{
    nn_test_report report = {.size = sizeof report, .dynamic = errors};
    nn_error error = {0};
    check(nn_table_test(file->table, net, NULL, &report, &error), &error);
    close_data(file);
    print_line("validation_rmse %.4g", (double)errors->free_run);
    print_line("validation_constant_rmse %.4g", (double)errors->constant);
}

/* The first log that has a clock gives the sample period of the others. */
static const nn_dataset *find_reference_log(nn_dataset *const *logs, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (logs[i]->period > 0)
            return logs[i];
    return logs[0];
}

static nn_net *identify(const arguments *args, nn_dynamic_config config, nn_dataset *const *logs,
                        nn_dynamic_report *report)
{
    nn_record *records = allocate(args->file_count, sizeof *records);
    for (uint32_t i = 0; i < args->file_count; i++)
        records[i] = (nn_record){logs[i]->x, logs[i]->target, logs[i]->rows};
    nn_parallel *threads = threads_start(count_option(args, OPTION_THREADS));
    progress watch = start_progress(args);
    config.names = logs[0]->names;
    config.parallel = threads;
    config.progress = on_round;
    config.user = &watch;

    nn_net *net = NULL;
    nn_error error = {0};
    const nn_status status = nn_fit_dynamic(&net, records, args->file_count, logs[0]->inputs,
                                            logs[0]->outputs, &config, report, &error);
    end_progress(&watch);
    threads_stop(threads);
    free(records);
    check(status, &error);
    attach_metadata(&net, find_reference_log(logs, args->file_count));
    save_net(net, args->value[OPTION_OUTPUT]);
    write_history(&watch, args, 0);
    return net;
}

void train_dynamic(const arguments *args)
{
    const nn_dynamic_config config = plan_identification(args);
    const char *valid_path = args->value[OPTION_VALID];
    nn_dataset **logs = allocate(args->file_count, sizeof(nn_dataset *));
    logs[0] = read_first_log(args);
    for (uint32_t i = 1; i < args->file_count; i++)
        logs[i] = read_like(args, args->files[i], find_reference_log(logs, i), NN_ENCODE_LOG);
    data_file validation_file = {0};
    if (valid_path)
        validation_file = open_validation_log(args, find_reference_log(logs, args->file_count));

    nn_dynamic_report report = {.size = sizeof report};
    nn_net *net = identify(args, config, logs, &report);
    if (report.constant_inputs)
        remark("%u constant input%s ignored", report.constant_inputs,
               report.constant_inputs == 1 ? " is" : "s are");
    if (report.glitches)
        remark("the rows that are used have %u missing value%s, of which sentinels or spikes: %u",
               report.glitches, plural(report.glitches), report.invalid_cells);
    if (report.skipped_rows)
        remark("left out %u row%s in gaps, or in records that are too short (records: %u)",
               report.skipped_rows, plural(report.skipped_rows), report.skipped_records);
    if (report.stopped)
        report_stop(NN_STOP_CALLBACK, 0, 0);
    print_identified(net, &report);
    nn_dynamic_errors errors = {.size = sizeof errors};
    if (valid_path)
        print_validation(&validation_file, net, &errors);
    print_line("verdict %s", nn_dynamic_get_verdict_text(&report, valid_path ? &errors : NULL));

    nn_net_destroy(net);
    for (uint32_t i = 0; i < args->file_count; i++)
        nn_dataset_destroy(logs[i]);
    free(logs);
}
