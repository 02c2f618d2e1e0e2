/* nncore test: "name value" lines, the headline error first. */
#include "cli.h"

/* An output's label or column name. */
static const char *output_text(const nn_net *net, uint32_t output)
{
    const uint32_t port = nn_net_inputs(net) + output;
    return has_labels(net) ? nn_net_port_category(net, port) : nn_net_port_name(net, port);
}

/* Whether every output's text can end a name, which must be one word and must not recur. */
static int outputs_are_words(const nn_net *net)
{
    for (uint32_t j = 0; j < nn_net_outputs(net); j++) {
        const char *text = output_text(net, j);
        char safe[128];
        if (!text || !*text || nn_format_text(safe, sizeof safe, text) >= sizeof safe ||
            strpbrk(safe, " ?") || strstr(safe, "\xC2\xA0") || strstr(safe, "\xE3\x80\x80"))
            return 0;
        for (uint32_t earlier = 0; earlier < j; earlier++)
            if (strcmp(text, output_text(net, earlier)) == 0)
                return 0;
    }
    return 1;
}

static void print_name(const char *measure, const nn_net *net, uint32_t output, int by_text)
{
    if (by_text)
        print("%s_%s ", measure, output_text(net, output));
    else
        print("%s_%u ", measure, output + 1);
}

static uint32_t count_classes(const nn_net *net)
{
    return nn_net_outputs(net) > 1 ? nn_net_outputs(net) : 2;
}

static void print_class_errors(const nn_net *net, const nn_test_report *report)
{
    const uint32_t classes = count_classes(net);
    print_line("error_pct %.6g", (double)report->error_percent);
    print_line("rows %zu", report->rows);
    const int labelled = has_labels(net) && classes == nn_net_outputs(net);
    for (uint32_t j = 0; labelled && j < classes; j++) {
        print("%s", j ? "," : "classes ");
        print_cell("", output_text(net, j) ? output_text(net, j) : "");
    }
    if (labelled)
        end_line();
    const int by_text = labelled && outputs_are_words(net);
    for (uint32_t i = 0; i < classes; i++) {
        print_name("confusion", net, i, by_text);
        for (uint32_t j = 0; j < classes; j++)
            printf("%s%u", j ? "," : "", report->confusion[(size_t)i * classes + j]);
        end_line();
    }
}

static void print_value_errors(const nn_net *net, const nn_test_report *report)
{
    print_line("rmse %.6g", (double)report->score.rmse);
    print_line("r_squared %.6g", (double)report->score.r_squared);
    print_line("mae %.6g", (double)report->score.mae);
    print_line("max_error %.6g", (double)report->score.worst);
    print_line("rows %zu", report->rows);
    const int by_text = outputs_are_words(net);
    for (uint32_t j = 0; nn_net_outputs(net) > 1 && j < nn_net_outputs(net); j++) {
        if (!report->output_scores[j].count)
            continue;
        print_name("rmse", net, j, by_text);
        print_line("%.6g", (double)report->output_scores[j].rmse);
        print_name("r_squared", net, j, by_text);
        print_line("%.6g", (double)report->output_scores[j].r_squared);
    }
    if (!nn_net_delay(net))
        return;
    print_line("one_step_rmse %.6g", (double)report->dynamic->one_step);
    print_line("constant_rmse %.6g", (double)report->dynamic->constant);
    print_line("warmup %zu", report->warmup);
    print_line("records %zu", report->record_count);
}

void run_test(const arguments *args)
{
    model m = load_model(args->files[0]);
    if (nn_net_port_name(m.net, 0) && !output_text(m.net, 0))
        fail(EXIT_INPUT, "%s has no target to test against; nncore predict runs it",
             args->files[0]);
    const nn_predictor_config config = get_predictor_config(args, &m);
    const size_t class_count = nn_net_is_classifier(m.net) ? count_classes(m.net) : 1;
    nn_dynamic_errors dynamic_errors = {.size = sizeof dynamic_errors};
    nn_test_report report = {.size = sizeof report,
                             .output_scores = allocate(nn_net_outputs(m.net), sizeof(nn_score)),
                             .confusion = allocate(class_count, class_count * sizeof(uint32_t)),
                             .dynamic = &dynamic_errors};
    data_file file = open_data(args, args->files[1], READ_LAZY, m.net);
    nn_error error = {0};
    check(nn_table_test(file.table, m.net, &config, &report, &error), &error);
    close_data(&file);
    if (report.is_classifier)
        print_class_errors(m.net, &report);
    else
        print_value_errors(m.net, &report);
    free(report.output_scores);
    free(report.confusion);
    free_model(&m);
}
