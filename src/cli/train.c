/* nncore train, for a new static net: from options to an nn_fit_config. */
#include "cli.h"

#include "threads.h"

enum { MOST_HIDDEN_LAYERS = 8 };

/* A config, and what it points to. */
typedef struct fit_plan {
    nn_fit_config config;
    uint32_t hidden[MOST_HIDDEN_LAYERS];
    nn_activation activation, output_activation;
    nn_setting *settings;
} fit_plan;

static void plan_hidden_layers(fit_plan *plan, const char *text)
{
    uint32_t count;
    const char **items = split_list(OPTION_HIDDEN, text, &count);
    if (count > MOST_HIDDEN_LAYERS)
        fail(EXIT_USAGE, "--hidden takes at most %d layers", MOST_HIDDEN_LAYERS);
    for (uint32_t i = 0; i < count; i++)
        plan->hidden[i] = (uint32_t)parse_whole(OPTION_HIDDEN, items[i], count > 1, NN_MAX_UNITS);
    plan->config.hidden = plan->hidden;
    plan->config.hidden_count = count;
    free(items);
}

static void plan_fit(fit_plan *plan, const arguments *args)
{
    const char *const *value = args->value;
    refuse_both(args, OPTION_TIME_ORDER, OPTION_VALID);
    if (!value[OPTION_RULE]) {
        refuse_option(args, OPTION_SET, "without --rule");
        refuse_option(args, OPTION_BATCH, "without --rule");
    }
    plan->settings = parse_settings(args);
    plan->activation = choice_option(args, OPTION_ACTIVATION, nn_activation_name);
    plan->output_activation = choice_option(args, OPTION_OUTPUT_ACTIVATION, nn_activation_name);
    plan->config = (nn_fit_config){
        .size = sizeof plan->config,
        .seed = whole_option(args, OPTION_SEED, 0, UINT64_MAX),
        .flags = NN_FIT_FILL_IN_PLACE | (value[OPTION_KEEP_OUTLIERS] ? NN_FIT_KEEP_OUTLIERS : 0u) |
                 (value[OPTION_TIME_ORDER] ? NN_FIT_IN_TIME_ORDER : 0u),
        .scaling = choice_option(args, OPTION_SCALING, nn_scaling_name),
        .method = choice_option(args, OPTION_METHOD, nn_fit_method_name),
        .max_params = count_option(args, OPTION_MAX_PARAMS),
        .loss = choice_option(args, OPTION_LOSS, nn_loss_name),
        .activation = value[OPTION_ACTIVATION] ? &plan->activation : NULL,
        .output_activation = value[OPTION_OUTPUT_ACTIVATION] ? &plan->output_activation : NULL,
        .rule = rule_option(args),
        .settings = args->setting_count ? plan->settings : NULL,
        .setting_count = args->setting_count,
        .epochs = count_option(args, OPTION_EPOCHS),
        .batch = count_option(args, OPTION_BATCH)};
    if (value[OPTION_HIDDEN])
        plan_hidden_layers(plan, value[OPTION_HIDDEN]);
}

/* The column of --weight, encoded as the one input, so that it keeps the same rows. */
static nn_dataset *encode_weights(const arguments *args, const data_file *file)
{
    arguments just_weights = *args;
    just_weights.value[OPTION_INPUTS] = args->value[OPTION_WEIGHT];
    just_weights.value[OPTION_IGNORE] = NULL;
    nn_dataset *weights = NULL;
    nn_error error = {0};
    check(encode_by_options(&just_weights, file, 0, &weights, &error), &error);
    if (weights->inputs != 1 || weights->categories[0])
        fail(EXIT_INPUT, "%s: --weight needs one column of numbers", file->name);
    for (size_t row = 0; row < weights->rows; row++)
        if (!((weights->x[row] += (float)weights->metadata->offsets[0]) >= 0))
            fail(EXIT_INPUT, "%s, line %u: the weight is empty or negative", file->name,
                 weights->lines[row]);
    return weights;
}

/* The width of the output layer. An unsupervised rule has no targets to take it from, and trains
 * just that layer, so --hidden may give it too; 0 leaves it to nn_fit(). */
static uint32_t count_outputs(const arguments *args, const nn_dataset *data, nn_fit_config *config)
{
    const nn_rule *rule = config->rule;
    if (data->outputs) {
        if (rule == nn_rule_oja() || rule == nn_rule_competitive())
            refuse_option(args, OPTION_TARGET,
                          "to an unsupervised rule; --ignore leaves a column out");
        refuse_option(args, OPTION_OUTPUTS, "with a target");
        return data->outputs;
    }
    if (!rule || !(rule->needs & NN_NEEDS_NO_TARGET))
        fail(EXIT_USAGE, "--target is missing; `nncore describe %s` lists the columns",
             args->files[0]);
    if (config->hidden_count == 1 && config->hidden[0]) {
        refuse_both(args, OPTION_HIDDEN, OPTION_OUTPUTS);
        const uint32_t units = config->hidden[0];
        config->hidden = NULL;
        config->hidden_count = 0;
        return units;
    }
    return (uint32_t)whole_option(args, OPTION_OUTPUTS, 1, NN_MAX_COLUMNS);
}

/* The dataset's texts, with none for the outputs that it lacks. */
static const char **port_texts(const nn_dataset *data, const char *const *texts, uint32_t outputs)
{
    const char **all = allocate(data->inputs + outputs, sizeof *all);
    return memcpy(all, texts, (data->inputs + data->outputs) * sizeof *all);
}

typedef struct fit_watch {
    progress progress;
    const char *unit;
} fit_watch;

static int32_t on_epoch(void *user, const nn_fit_progress *p)
{
    fit_watch *watch = user;
    const curve_point point = {p->trial, p->epoch, p->training_error, p->validation_error};
    char held_out[40] = "";
    if (p->validation_error >= 0)
        (void)snprintf(held_out, sizeof held_out, ", held out %.4g%s", (double)p->validation_error,
                       watch->unit);
    return show_progress(&watch->progress, &point, "net %u (%u weights), epoch %u: error %.4g%s%s",
                         p->trial, p->params, p->epoch, (double)p->training_error, watch->unit,
                         held_out);
}

/* Testing the net adds the remarks on the training ranges. */
static void report_validation_rows(data_file *file, nn_net *net, const nn_fit_report *report)
{
    nn_test_report errors = {.size = sizeof errors};
    (void)nn_table_test(file->table, net, NULL, &errors, NULL);
    if (report->validation_outliers)
        remark("%s: left out %u row%s with a gross outlier", file->name,
               report->validation_outliers, plural(report->validation_outliers));
    close_data(file);
}

static void fit_and_report(const arguments *args, nn_fit_config config, const nn_dataset *data,
                           data_file *validation_file, uint32_t outputs)
{
    const char **names = port_texts(data, data->names, outputs);
    const char **categories = port_texts(data, data->categories, outputs);
    nn_parallel *threads = threads_start(count_option(args, OPTION_THREADS));
    nn_fit_report report = {.size = sizeof report,
                            .ports = allocate(data->inputs + outputs, sizeof(nn_fit_port)),
                            .rows = allocate(data->rows, 1)};
    fit_watch watch = {start_progress(args), data->classes ? "%" : ""};
    config.names = names;
    config.categories = categories;
    config.parallel = threads;
    config.progress = on_epoch;
    config.user = &watch;

    nn_net *net = NULL;
    nn_error error = {0};
    const nn_status status = nn_fit(&net, data->x, data->inputs, data->target, outputs, data->rows,
                                    &config, &report, &error);
    end_progress(&watch.progress);
    threads_stop(threads);
    if (status == NN_ERROR_OPTION && config.setting_count)
        fail(EXIT_USAGE, "%s; see nncore train --rule %s --help", error.message, config.rule->name);
    check(status, &error);
    attach_metadata(&net, data);
    save_net(net, args->value[OPTION_OUTPUT]);
    write_history(&watch.progress, args, report.trial);
    report_rows(file_name(args->files[0]), data, net, &report);
    if (validation_file->table)
        report_validation_rows(validation_file, net, &report);
    report_stop(report.stop, report.epochs, report.converged != 0);
    print_verdict(net, &report);

    nn_net_destroy(net);
    free(report.ports);
    free(report.rows);
    free(names);
    free(categories);
}

static void train_static(const arguments *args)
{
    fit_plan plan;
    plan_fit(&plan, args);
    data_file file = open_data(args, args->files[0], READ_LAZY, NULL);
    nn_dataset *weights = args->value[OPTION_WEIGHT] ? encode_weights(args, &file) : NULL;
    nn_dataset *data = NULL, *valid = NULL;
    nn_error error = {0};
    check(encode_by_options(args, &file, NN_ENCODE_CONSUME, &data, &error), &error);
    const uint32_t outputs = count_outputs(args, data, &plan.config);
    close_data(&file);

    nn_samples validation;
    data_file validation_file = {0};
    if (args->value[OPTION_VALID]) {
        validation_file = open_data(args, args->value[OPTION_VALID], READ_LAZY, NULL);
        check(nn_table_encode_like(validation_file.table, data, 0, &valid, &error), &error);
        validation = (nn_samples){.x = valid->x, .target = valid->target, .rows = valid->rows};
        plan.config.validation = &validation;
    }
    plan.config.weight = weights ? weights->x : NULL;
    fit_and_report(args, plan.config, data, &validation_file, outputs);

    nn_dataset_destroy(weights);
    nn_dataset_destroy(valid);
    nn_dataset_destroy(data);
    free(plan.settings);
}

void run_train(const arguments *args)
{
    if (args->value[OPTION_DYNAMIC])
        refuse_foreign_options(args, TRAIN_DYNAMIC, "with --dynamic");
    else if (args->value[OPTION_FROM])
        refuse_foreign_options(args, TRAIN_FURTHER, "with --from, where the model has settled it");
    else
        refuse_foreign_options(args, TRAIN_STATIC, "without --dynamic");
    if (args->file_count > 1 && !args->value[OPTION_DYNAMIC])
        fail(EXIT_USAGE, "'%s' is one argument too many: only --dynamic takes several files",
             args->files[1]);

    if (args->value[OPTION_DYNAMIC])
        train_dynamic(args);
    else if (args->value[OPTION_FROM])
        train_further(args);
    else
        train_static(args);
}
