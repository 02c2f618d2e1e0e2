/* What a fit found, in words. */
#include "cli.h"

enum { MOST_LISTED = 5 };

/* "a, b, c and 4 more", in a buffer of fixed size. */
typedef struct short_list {
    char text[400];
    size_t count;
} short_list;

static void add_item(short_list *list, const char *item)
{
    const size_t used = strlen(list->text);
    if (list->count++ < MOST_LISTED)
        (void)snprintf(list->text + used, sizeof list->text - used, "%s%.60s", used ? ", " : "",
                       item);
}

static const char *finish_list(short_list *list)
{
    const size_t used = strlen(list->text);
    if (list->count > MOST_LISTED)
        (void)snprintf(list->text + used, sizeof list->text - used, " and %zu more",
                       list->count - MOST_LISTED);
    return list->text;
}

static short_list list_lines_with_status(const nn_dataset *data, const nn_fit_report *report,
                                         enum nn_fit_row status)
{
    short_list lines = {"", 0};
    for (size_t row = 0; row < data->rows; row++) {
        if (report->rows[row] == status) {
            char number[16];
            (void)snprintf(number, sizeof number, "%u", data->lines[row]);
            add_item(&lines, number);
        }
    }
    return lines;
}

void report_rows(const char *path, const nn_dataset *data, const nn_net *net,
                 const nn_fit_report *report)
{
    short_list constant = {"", 0}, outlier_columns = {"", 0};
    for (uint32_t port = 0; port < data->inputs + data->outputs; port++) {
        const char *name = nn_net_port_name(net, port);
        const nn_fit_port *found = &report->ports[port];
        name = name ? name : "a column with no name";
        if (found->constant && !data->categories[port])
            add_item(&constant, name);
        if (found->outliers)
            add_item(&outlier_columns, name);
    }
    if (constant.count)
        remark("%s: constant, so nothing can be learnt from it: %s", path, finish_list(&constant));
    const char *columns = finish_list(&outlier_columns);
    short_list lines = list_lines_with_status(data, report, NN_FIT_ROW_OUTLIER);
    if (lines.count)
        remark(
            "%s: left out %zu row%s with a gross outlier in %s: line%s %s (--keep-outliers keeps "
            "such rows)",
            path, lines.count, plural(lines.count), columns, plural(lines.count),
            finish_list(&lines));
    lines = list_lines_with_status(data, report, NN_FIT_ROW_CLEARED);
    if (lines.count)
        remark("%s: treated a gross outlier in %s as an empty cell in %zu row%s: line%s %s "
               "(--keep-outliers keeps such values)",
               path, columns, lines.count, plural(lines.count), plural(lines.count),
               finish_list(&lines));
    if (report->duplicate_rows)
        remark("%s: %u duplicated row%s share%s a fold with the original", path,
               report->duplicate_rows, plural(report->duplicate_rows),
               report->duplicate_rows == 1 ? "s" : "");
}

void report_stop(uint32_t stop, uint32_t epochs, int converged)
{
    if (stop == NN_STOP_CALLBACK)
        remark("interrupted, so training did not converge; saved the best model so far");
    else if (stop == NN_STOP_DIVERGED)
        remark("training diverged and did not converge; saved the best model (try a lower rate)");
    else if (!converged)
        remark("training did not converge in %u epoch%s; saved the best model", epochs,
               plural(epochs));
}

void print_verdict(const nn_net *net, const nn_fit_report *report)
{
    const char *measure = report->task == NN_FIT_CLASSIFY ? "error_pct" : "rmse";
    const char *advice = nn_data_advice(report->used_rows, nn_net_param_count(net));
    print_shape(net);
    if (report->rule)
        print_line("rule %s", report->rule->name);
    print_line("epochs %u", report->epochs);
    if (report->task == NN_FIT_UNSUPERVISED)
        return;
    char method[NN_FIT_VALIDATION_TEXT] = "";
    check_on(nn_fit_format_validation(method, report), "the fit report");
    print_line("judged_on %u row%s of %s", report->judged_rows, plural(report->judged_rows),
               report->basis == NN_FIT_ON_VALIDATION ? "the validation file" : method);
    print_line("%s %.4g", measure, (double)report->error);
    print_line("linear_%s %.4g", measure, (double)report->linear_error);
    print_line("constant_%s %.4g", measure, (double)report->constant_error);
    print_line("training_%s %.4g", measure, (double)report->training_error);
    print_line("verdict %s", nn_fit_verdict_text(report->verdict));
    if (advice)
        print_line("advice %s", advice);
}
