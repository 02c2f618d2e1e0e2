/* nncore describe: the columns of a table, and what the library finds in them. */
#include "cli.h"

#include <math.h>

enum { NAME_WIDTH_LIMIT = 32, MOST_VALUES_LISTED = 6, MOST_CORRELATED = 128, MOST_PAIRS = 10 };

#define STRONG_CORRELATION 0.8f
#define MOST_CORRELATION_WORK 2e8 /* rows times pairs; past it, a sample of the rows serves */

typedef struct survey {
    const nn_table *table;
    nn_dataset *data; /* NULL when no column can be encoded */
    nn_data x, y;     /* the inputs and targets; in the end, of the rows without outliers */
    uint32_t ports;
    nn_stats *stats;   /* for each port */
    nn_limits *limits; /* for each port */
    uint32_t *kept;
    size_t name_width;
} survey;

static nn_column column_at(const nn_table *table, uint32_t index)
{
    nn_column column = {.size = sizeof column};
    (void)nn_table_get_column(table, index, &column);
    return column;
}

static void measure_ports(survey *s)
{
    const nn_dataset *data = s->data;
    s->x = (nn_data){data->x, NULL, data->rows, data->inputs, 0};
    s->y = (nn_data){data->target, NULL, data->rows, data->outputs, 0};
    s->ports = data->inputs + data->outputs;
    s->stats = allocate(s->ports, sizeof *s->stats);
    s->limits = allocate(s->ports, sizeof *s->limits);
    /* A side with no columns is refused, and needs nothing. */
    (void)nn_data_stats(&s->x, s->stats);
    (void)nn_data_limits(&s->x, s->limits);
    (void)nn_data_stats(&s->y, s->stats + data->inputs);
    (void)nn_data_limits(&s->y, s->limits + data->inputs);
}

static void leave_out_outliers(survey *s)
{
    size_t rows = s->x.rows;
    s->kept = allocate(rows, sizeof *s->kept);
    (void)nn_data_keep(&s->x, s->limits, s->kept, &rows);
    s->y.index = s->x.index = s->kept;
    s->y.rows = rows;
    (void)nn_data_keep(&s->y, s->limits + s->x.columns, s->kept, &rows);
    s->y.rows = s->x.rows = rows;
}

static void print_port_name(const survey *s, uint32_t port, size_t width)
{
    const char *category = s->data->categories[port];
    char name[256];
    (void)snprintf(name, sizeof name, "%s%s%s", column_at(s->table, s->data->columns[port]).name,
                   category ? "=" : "", category ? category : "");
    print_padded(name, width);
}

static void print_categories(const survey *s, uint32_t first)
{
    const nn_dataset *data = s->data;
    uint32_t count = 0;
    for (uint32_t port = first; port < s->ports && data->columns[port] == data->columns[first];
         port++) {
        const nn_stats *stats = &s->stats[port];
        if (count++ < MOST_VALUES_LISTED)
            print("%s %s (%.0f)", count > 1 ? "," : " ", data->categories[port],
                  (double)stats->mean * stats->count);
    }
    if (count > MOST_VALUES_LISTED)
        print(" and %u more", count - MOST_VALUES_LISTED);
}

static double get_port_offset(const survey *s, uint32_t port)
{
    return s->data->metadata->offsets[port];
}

/* The significant digits that show the variation of values with this offset. */
static int get_digit_count(double offset)
{
    return offset != 0 ? 12 : 6;
}

static void print_statistics(const nn_stats *stats, double offset)
{
    const int digits = get_digit_count(offset);
    print(" %12.*g %12.*g %12.*g %12.6g", digits, offset + (double)stats->min, digits,
          offset + (double)stats->max, digits, offset + (double)stats->mean,
          (double)stats->deviation);
}

/* Prints the statistics of a column that has no port, such as a clock. */
static void print_unused_column(const nn_table *table, uint32_t column)
{
    const size_t row_count = nn_table_rows(table);
    double *values = allocate(row_count, sizeof *values), offset = 0;
    float *relative = allocate(row_count, sizeof *relative);
    for (size_t row = 0; row < row_count; row++)
        values[row] = nn_table_get_number_f64(table, row, column);
    (void)nn_data_find_offsets(values, row_count, 1, &offset);
    for (size_t row = 0; row < row_count; row++)
        relative[row] = (float)(values[row] - offset);
    nn_stats stats = {0};
    (void)nn_data_stats(&(nn_data){relative, NULL, row_count, 1, 0}, &stats);
    if (stats.count && !column_at(table, column).categories)
        print_statistics(&stats, offset);
    else
        print("  not used");
    free(values);
    free(relative);
}

static void print_columns(const survey *s)
{
    static const char *const kinds[] = {
        [NN_COLUMN_EMPTY] = "empty",       [NN_COLUMN_NUMBER] = "number",
        [NN_COLUMN_CATEGORY] = "category", [NN_COLUMN_TEXT] = "text",
        [NN_COLUMN_TIME] = "time",         [NN_COLUMN_ROW_NUMBER] = "counter"};
    const uint32_t count = nn_table_columns(s->table);
    uint32_t *first_port = allocate(count, sizeof *first_port); /* from 1; 0 for none */
    for (uint32_t port = s->ports; port > 0; port--)
        first_port[s->data->columns[port - 1]] = port;

    printf("\n   #  %-*s  %-8s %7s %12s %12s %12s %12s\n", (int)s->name_width, "name", "kind",
           "empty", "min", "max", "mean", "deviation");
    for (uint32_t i = 0; i < count; i++) {
        const nn_column column = column_at(s->table, i);
        const uint32_t port = first_port[i] - 1;
        print("%4u  ", i + 1);
        print_padded(column.name, s->name_width);
        print("  %-8s %7zu", kinds[column.kind], column.empty);
        if (!first_port[i])
            print_unused_column(s->table, i);
        else if (s->data->categories[port])
            print_categories(s, port);
        else
            print_statistics(&s->stats[port], get_port_offset(s, port));
        end_line();
    }
    free(first_port);
}

static void print_outliers(const survey *s, uint32_t port)
{
    const nn_dataset *data = s->data;
    const nn_limits *limits = &s->limits[port];
    const int is_input = port < data->inputs;
    const float *value = is_input ? data->x + port : data->target + (port - data->inputs);
    size_t row = 0;
    for (; !(*value < limits->low || *value > limits->high); row++)
        value += is_input ? data->inputs : data->outputs;
    print("  ");
    print_port_name(s, port, 0);
    const double offset = get_port_offset(s, port);
    const int digits = get_digit_count(offset);
    print_line(" has %u extreme value%s: %g on line %u%s; its other values run from %.*g to %.*g",
               limits->outliers, plural(limits->outliers), offset + (double)*value,
               data->lines[row], limits->outliers > 1 ? " is the first" : "", digits,
               offset + (double)limits->low, digits, offset + (double)limits->high);
}

/* The two ports of a column with two values always mirror each other, which is no news. */
static int is_redundant(const survey *s, const nn_rank *rank)
{
    return (rank->flags & NN_RANK_REDUNDANT) &&
           s->data->columns[rank->column] != s->data->columns[rank->twin];
}

static void print_findings(const survey *s, const nn_rank *ranks)
{
    uint32_t found = 0;
    puts("\nFindings:");
    for (uint32_t port = 0; port < s->ports; port++) {
        if (s->stats[port].min == s->stats[port].max) {
            print("  ");
            print_port_name(s, port, 0);
            print_line(" is constant");
            found++;
        } else if (s->limits[port].outliers) {
            print_outliers(s, port);
            found++;
        }
    }
    for (uint32_t i = 0; i < s->x.columns; i++) {
        if (is_redundant(s, &ranks[i])) {
            print("  ");
            print_port_name(s, ranks[i].column, 0);
            print(" is redundant: it repeats ");
            print_port_name(s, ranks[i].twin, 0);
            end_line();
            found++;
        }
    }
    if (!found)
        print_line("  none: every column varies, on its own, within sensible limits");
}

/* Finds the strongest pair that is left, and strikes it out. */
static float take_strongest(const survey *s, float *r, uint32_t pair[2])
{
    const uint32_t count = s->x.columns;
    float strongest = 0;
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t j = i + 1; j < count; j++) {
            if (s->data->columns[i] != s->data->columns[j] &&
                fabsf(r[i * count + j]) > fabsf(strongest)) {
                strongest = r[i * count + j];
                pair[0] = i;
                pair[1] = j;
            }
        }
    }
    r[pair[0] * count + pair[1]] = 0;
    return strongest;
}

static void print_correlations(const survey *s)
{
    nn_data x = s->x;
    if (x.columns < 2 || x.columns > MOST_CORRELATED || x.rows < 3)
        return;
    uint32_t *sample = allocate(x.rows, sizeof *sample);
    const double share = MOST_CORRELATION_WORK / ((double)x.rows * x.columns * x.columns);
    const nn_split_config config = {.size = sizeof config, .held = (float)(1 - share)};
    if (share < 0.5 && nn_data_split(&s->x, &config, sample, &x.rows) == NN_OK)
        x.index = sample;
    float *r = allocate(x.columns, x.columns * sizeof *r);
    (void)nn_data_correlate(&x, &x, r);
    printf("\nThe strongest correlations%s, in %zu rows:\n", s->y.columns ? " between inputs" : "",
           x.rows);
    for (int listed = 0; listed < MOST_PAIRS; listed++) {
        uint32_t pair[2] = {0, 0};
        const float strongest = take_strongest(s, r, pair);
        if (strongest == 0 || (listed >= 3 && fabsf(strongest) < STRONG_CORRELATION))
            break;
        print("  %6.3f  ", (double)strongest);
        print_port_name(s, pair[0], 0);
        print(" and ");
        print_port_name(s, pair[1], 0);
        end_line();
    }
    free(r);
    free(sample);
}

static void print_ranking(const survey *s, const nn_rank *ranks, nn_scaling scaling)
{
    const int one_target = s->y.columns == 1;
    nn_stats *stats = allocate(s->x.columns, sizeof *stats);
    float *r = allocate(s->x.columns, sizeof *r);
    (void)nn_data_stats(&s->x, stats);
    if (one_target)
        (void)nn_data_correlate(&s->x, &s->y, r);
    printf("\nThe inputs, by what each alone tells about the target, with their %s scaling:\n",
           scaling == NN_SCALE_NONE ? "neutral" : nn_scaling_name(scaling));
    printf("  relevance%s %12s %12s  input\n", one_target ? "  correlation" : "", "center",
           "spread");
    for (uint32_t i = 0; i < s->x.columns; i++) {
        const nn_rank *rank = &ranks[i];
        nn_port port = {0};
        (void)nn_stats_port(&stats[rank->column], scaling, &port);
        print("  %9.3f", (double)rank->relevance);
        if (one_target)
            print("  %11.3f", (double)r[rank->column]);
        print(" %12.6g %12.6g  ", get_port_offset(s, rank->column) + (double)port.center,
              (double)port.spread);
        print_port_name(s, rank->column, 0);
        print_line("%s", rank->flags & NN_RANK_CONSTANT ? " (constant)"
                         : is_redundant(s, rank)        ? " (redundant)"
                                                        : "");
    }
    free(r);
    free(stats);
}

static void print_advice(const survey *s)
{
    const size_t rows = s->x.rows, linear = ((size_t)s->x.columns + 1) * s->y.columns;
    const nn_split_config config = {
        .size = sizeof config, .kind = s->data->classes ? NN_SPLIT_STRATIFIED : NN_SPLIT_RANDOM};
    uint32_t *order = allocate(rows, sizeof *order);
    size_t training = 0;
    end_line();
    if (nn_data_split(&s->y, &config, order, &training) == NN_OK)
        print_line("A %s split gives %zu rows to train on and %zu to test on.",
                   s->data->classes ? "stratified" : "random", training, rows - training);
    print_line("At 10 rows for each weight there is room for %zu weights; a linear model has %zu.",
               rows / 10, linear);
    if (nn_data_advice(rows, linear))
        print_line("%s", nn_data_advice(rows, linear));
    free(order);
}

static void print_relations(survey *s, nn_scaling scaling)
{
    leave_out_outliers(s);
    size_t bytes = 0;
    check_on(nn_data_rank_size(s->x.columns, s->y.columns, &bytes), "ranking the inputs");
    void *memory = allocate(bytes, 1);
    nn_rank *ranks = allocate(s->x.columns, sizeof *ranks);
    const int ranked =
        nn_data_rank(&s->x, s->y.columns ? &s->y : NULL, ranks, memory, bytes) == NN_OK;
    print_findings(s, ranks);
    if (s->x.rows < s->data->rows)
        print_line("The figures below exclude the rows with an extreme value (%zu). train keeps "
                   "those that the data explain.",
                   s->data->rows - s->x.rows);
    print_correlations(s);
    if (ranked && s->y.columns) {
        print_ranking(s, ranks, scaling);
        print_advice(s);
    }
    free(ranks);
    free(memory);
}

void run_describe(const arguments *args)
{
    const char *const *value = args->value;
    const int chooses = value[OPTION_INPUTS] || value[OPTION_IGNORE];
    const nn_scaling scaling = choice_option(args, OPTION_SCALING, nn_scaling_name);
    if (!value[OPTION_TARGET]) {
        refuse_option(args, OPTION_SCALING, "without --target");
        refuse_option(args, OPTION_CLASSIFY, "without --target");
        refuse_option(args, OPTION_REGRESS, "without --target");
    }
    data_file file = open_data(args, args->files[0], chooses ? READ_LAZY : READ_CHECKED, NULL);
    survey s = {.table = file.table, .name_width = strlen("name")};
    nn_error error = {0};
    const nn_status status = encode_by_options(args, &file, NN_ENCODE_KEEP_ROWS, &s.data, &error);
    if (chooses || value[OPTION_TARGET] || status == NN_ERROR_MEMORY)
        check(status, &error);

    uint32_t columns = 0;
    for (uint32_t i = 0; i < nn_table_columns(file.table); i++) {
        const nn_column column = column_at(file.table, i);
        const size_t width = text_width(column.name);
        columns += column.kind != NN_COLUMN_EMPTY;
        if (width > s.name_width && width <= NAME_WIDTH_LIMIT)
            s.name_width = width;
    }
    print_line("rows %zu", nn_table_rows(file.table));
    print_line("columns %u", columns);
    if (status == NN_OK)
        measure_ports(&s);
    print_columns(&s);
    if (status != NN_OK)
        remark("%s", error.message);
    else if (s.x.columns)
        print_relations(&s, scaling);

    close_data(&file);
    nn_dataset_destroy(s.data);
    free(s.stats);
    free(s.limits);
    free(s.kept);
}
