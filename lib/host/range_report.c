/* Counts and reports the inputs that lie outside their training range. */
#include "predictor.h"

#if __STDC_HOSTED__
#include <inttypes.h>
#include <stdio.h>

/* New data exceed the extremes of the training rows slightly, which needs no remark. */
#define RANGE_MARGIN 0.05f

enum { MAX_LISTED_INPUTS = 3 };

void nni_check_input_ranges(nni_range_report *report, const nn_net *net, const float *x,
                            uint32_t line)
{
    const uint32_t input_count = nn_net_inputs(net);
    uint32_t input = nn_net_find_outside(net, x, RANGE_MARGIN, 0);
    report->row_count++;
    report->outside_row_count += input < input_count;
    for (; input < input_count; input = nn_net_find_outside(net, x, RANGE_MARGIN, input + 1))
        if (!report->inputs[input].row_count++) {
            report->inputs[input].first_line = line;
            report->inputs[input].first_value = x[input];
        }
}

/* Returns the input with the most violations after `previous` in that order, or the input count. */
static uint32_t find_next_violation(const nni_range_report *report, uint32_t input_count,
                                    uint32_t previous)
{
    const uint64_t limit = previous < input_count ? report->inputs[previous].row_count : UINT64_MAX;
    uint32_t best = input_count;
    uint64_t best_count = 0;
    for (uint32_t i = 0; i < input_count; i++) {
        const uint64_t count = report->inputs[i].row_count;
        if (count > best_count && (count < limit || (count == limit && i > previous))) {
            best = i;
            best_count = count;
        }
    }
    return best;
}

static void format_violation(char *text, size_t capacity, const nni_range_violation *violation,
                             const nn_net *net, uint32_t input, const nn_table *table)
{
    const char *name = nn_net_port_name(net, input);
    const double offset = nn_net_get_port_offset(net, input);
    const int digits = offset != 0 ? 12 : 6;
    char number[24];
    nn_port port = {0};
    (void)snprintf(number, sizeof number, "input %" PRIu32, input + 1);
    (void)nn_net_get_port(net, input, &port);
    (void)snprintf(text, capacity,
                   "; %s %" PRIu32 ": %.40s is %.*g, outside its training range of %.*g to %.*g "
                   "(%" PRIu64 " row%s)",
                   table->from_memory ? "row" : "line", violation->first_line, name ? name : number,
                   digits, offset + (double)violation->first_value, digits,
                   offset + (double)port.min, digits, offset + (double)port.max,
                   violation->row_count, nni_plural(violation->row_count));
}

/* The inputs that are most often outside come first: a wrong unit shows in every row. */
void nni_report_input_ranges(const nni_range_report *report, const nn_net *net, nn_table *table)
{
    const uint32_t input_count = nn_net_inputs(net);
    char list[NNI_REMARK_BYTES - 64] = "";
    uint32_t input = input_count;
    for (int listed_count = 0; listed_count < MAX_LISTED_INPUTS; listed_count++) {
        input = find_next_violation(report, input_count, input);
        if (input == input_count)
            break;
        char item[sizeof list];
        format_violation(item, sizeof item, &report->inputs[input], net, input, table);
        if (strlen(list) + strlen(item) < sizeof list)
            memcpy(list + strlen(list), item, strlen(item) + 1);
    }
    if (report->outside_row_count)
        nni_remark(
            table, NNI_ON_RANGES, "the model extrapolates in %" PRIu64 " of %" PRIu64 " row%s%s",
            report->outside_row_count, report->row_count, nni_plural(report->row_count), list);
}

#endif
