/* What the files of the command share. Each includes this first.
 *
 * A failure prints its message and ends the process, so only success needs to free anything. */
#ifndef CLI_H
#define CLI_H

#define _XOPEN_SOURCE 700

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <nncore/nncore.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(text) __attribute__((format(printf, text, (text) + 1)))

/* arguments.c */

/* The commands, as bits. Training has three forms, which take different options. */
enum command_bit {
    DESCRIBE = 1 << 0,
    TRAIN_STATIC = 1 << 1,
    TRAIN_DYNAMIC = 1 << 2,
    TRAIN_FURTHER = 1 << 3,
    TEST = 1 << 4,
    PREDICT = 1 << 5,
    INFO = 1 << 6,
    IMPORT = 1 << 7,
    QUANTIZE = 1 << 8,
    EXPORT = 1 << 9,
    TRAIN = TRAIN_STATIC | TRAIN_DYNAMIC | TRAIN_FURTHER
};

/* In the order in which --help lists them. */
typedef enum option {
    OPTION_OUTPUT,
    OPTION_TARGET,
    OPTION_INPUTS,
    OPTION_IGNORE,
    OPTION_TIME,
    OPTION_RUN,
    OPTION_CLASSIFY,
    OPTION_REGRESS,
    OPTION_DYNAMIC,
    OPTION_FROM,
    OPTION_VALID,
    OPTION_TIME_ORDER,
    OPTION_WEIGHT,
    OPTION_KEEP_OUTLIERS,
    OPTION_SCALING,
    OPTION_HISTORY,
    OPTION_SEED,
    OPTION_THREADS,
    OPTION_WARMUP,
    OPTION_PROBABILITIES,
    OPTION_MEASURED,
    OPTION_TOLERANCE,
    OPTION_BITS,
    OPTION_HIDDEN,
    OPTION_MAX_PARAMS,
    OPTION_METHOD,
    OPTION_ACTIVATION,
    OPTION_OUTPUT_ACTIVATION,
    OPTION_OUTPUTS,
    OPTION_ORDER,
    OPTION_INPUT_LAGS,
    OPTION_MEMBERS,
    OPTION_RULE,
    OPTION_SET,
    OPTION_LOSS,
    OPTION_EPOCHS,
    OPTION_BATCH,
    OPTION_ENCODING,
    OPTION_SEPARATOR,
    OPTION_DECIMAL,
    OPTION_HEADER,
    OPTION_NO_HEADER,
    OPTION_HEADER_LINE,
    OPTION_MISSING,
    OPTION_HELP,
    OPTION_COUNT
} option;

typedef struct arguments {
    const char *value[OPTION_COUNT]; /* NULL when not given, and "" for one that takes no value */
    const char **files, **settings;  /* the operands, and each --set */
    const char **missing_markers;    /* each --missing */
    uint32_t file_count, setting_count, missing_marker_count;
} arguments;

/* The name of number `index` in one of the library's lists, or NULL past the last. */
typedef const char *(*name_list)(uint32_t index);

void parse_arguments(arguments *args, int count, char **words);
void free_arguments(arguments *args);
const char *option_name(option which);
void print_options(uint32_t commands);

/* These fail with a usage error. `context` ends the sentence "--x does not apply ...". */
void refuse_foreign_options(const arguments *args, uint32_t commands, const char *context);
void refuse_option(const arguments *args, option which, const char *context);
void refuse_both(const arguments *args, option one, option other);

/* The value of an option, or 0 when it is not given. */
uint64_t whole_option(const arguments *args, option which, uint64_t least, uint64_t most);
uint32_t count_option(const arguments *args, option which);
uint32_t choice_option(const arguments *args, option which, name_list names);

uint64_t parse_whole(option which, const char *text, uint64_t least, uint64_t most);

/* The items between commas, in one block that free() releases. */
const char **split_list(option which, const char *text, uint32_t *count);

/* output.c: all that is printed passes through here, and is safe on a terminal. */

enum exit_status { EXIT_INPUT = 1, EXIT_USAGE = 2 };

void fail(int exit_status, const char *format, ...) PRINTF(2) __attribute__((noreturn));
void remark(const char *format, ...) PRINTF(1);
void print(const char *format, ...) PRINTF(1);
void print_line(const char *format, ...) PRINTF(1);
void end_line(void);
void print_padded(const char *text, size_t width);
void print_cell(const char *prefix, const char *text);
size_t text_width(const char *text);
const char *plural(size_t count);

/* Fail unless the status is NN_OK: with the error's message, or with "subject: status". */
void check(nn_status status, const nn_error *error);
void check_on(nn_status status, const char *subject);

/* Zeroed, and never NULL. */
void *allocate(size_t count, size_t item_bytes) __attribute__((returns_nonnull));

/* Fails if any write to standard output has. */
void flush_output(void);

/* output_file.c: fails, before any work is done, if an output of the command cannot be written or
 * would replace a file that it must not. */
void check_output_files(const arguments *args, uint32_t command);

/* source.c */

typedef struct data_file {
    const char *name; /* for messages */
    nn_table *table;
    struct transcoder *transcoder;
} data_file;

typedef enum reading { READ_CHECKED, READ_LAZY, READ_IN_BATCHES } reading;

/* `net` is the model that the table is read for, or NULL. */
data_file open_data(const arguments *args, const char *path, reading how, const nn_net *net);

/* Shows the table's remarks too. */
void close_data(data_file *file);

/* Encode by --target, --inputs and the like; for the ports of a dataset; for those of a net. */
nn_status encode_by_options(const arguments *args, const data_file *file, uint32_t flags,
                            nn_dataset **data, nn_error *error);
nn_dataset *read_like(const arguments *args, const char *path, const nn_dataset *like,
                      uint32_t flags);
nn_dataset *read_for(const arguments *args, const char *path, const nn_net *net, uint32_t flags);

const char *file_name(const char *path);

/* model.c */

typedef struct model {
    nn_net *net;     /* for an integer model, only to describe it */
    nn_quant *quant; /* NULL for a float model */
} model;

/* The model is in relative mode, as are the datasets that are encoded for it. */
model load_model(const char *path);
void free_model(model *m);
void save_net(const nn_net *net, const char *path);

/* Replaces a net that was fitted to a dataset by one that has its metadata. */
void attach_metadata(nn_net **net, const nn_dataset *data);

int has_labels(const nn_net *net);
nn_activation output_activation(const nn_net *net);
void print_shape(const nn_net *net);
void print_weight_bits(const nn_quant *quant);
void print_chip_memory(const model *m);
void print_port_cell(const nn_net *net, uint32_t port, const char *prefix);

/* Applies --warmup, which must suit the model. */
nn_predictor_config get_predictor_config(const arguments *args, const model *m);

/* progress.c: the line on a terminal, Ctrl-C and --history. */

typedef struct curve_point {
    uint32_t trial, epoch;
    float training, validation; /* negative when not measured */
} curve_point;

typedef struct progress {
    int on_terminal, keeps_history;
    double started, shown;
    curve_point *points;
    size_t count, room;
} progress;

progress start_progress(const arguments *args);

/* Returns nonzero when training is to stop. */
int32_t show_progress(progress *p, const curve_point *point, const char *format, ...) PRINTF(3);
void end_progress(progress *p);
void write_history(progress *p, const arguments *args, uint32_t trial);

/* rules.c */

const nn_rule *rule_option(const arguments *args);

/* Each --set, in one block that free() releases. */
nn_setting *parse_settings(const arguments *args);
void print_rules(const arguments *args);

/* verdict.c */

void report_rows(const char *path, const nn_dataset *data, const nn_net *net,
                 const nn_fit_report *report);
void report_stop(uint32_t stop, uint32_t epochs, int converged);
void print_verdict(const nn_net *net, const nn_fit_report *report);

/* The commands. */

void run_describe(const arguments *args);
void run_train(const arguments *args);
void train_dynamic(const arguments *args);
void train_further(const arguments *args);
void run_test(const arguments *args);
void run_predict(const arguments *args);
void run_info(const arguments *args);
void run_import(const arguments *args);
void run_quantize(const arguments *args);
void run_export(const arguments *args);

#endif
