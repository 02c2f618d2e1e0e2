/* The options of all commands in one table, which drives parsing, refusals and --help. */
#include "cli.h"

#include <errno.h>
#include <inttypes.h>

enum {
    READS = DESCRIBE | TRAIN | TEST | PREDICT | QUANTIZE,
    NEW_NET = TRAIN_STATIC | TRAIN_DYNAMIC,
    BY_RULE = TRAIN_STATIC | TRAIN_FURTHER
};

typedef struct option_spec {
    const char *name;
    const char *value; /* what --help calls it; NULL when there is none */
    uint32_t commands;
    const char *help;
} option_spec;

/* clang-format off */
static const option_spec options[OPTION_COUNT] = {
    [OPTION_OUTPUT] = {"--output", "FILE", TRAIN | IMPORT | QUANTIZE | EXPORT, "the file to write"},
    [OPTION_TARGET] = {"--target", "COLS", DESCRIBE | NEW_NET, "the columns to predict"},
    [OPTION_INPUTS] = {"--inputs", "COLS", DESCRIBE | NEW_NET, "use just these columns as inputs"},
    [OPTION_IGNORE] = {"--ignore", "COLS", DESCRIBE | NEW_NET, "do not use these as inputs"},
    [OPTION_TIME] = {"--time", "COL", READS, "the column that holds the time of each row"},
    [OPTION_RUN] = {"--run", "COL", READS, "the column that identifies a recording or experiment"},
    [OPTION_CLASSIFY] = {"--classify", NULL, DESCRIBE | TRAIN_STATIC,
                         "the target's numbers are classes"},
    [OPTION_REGRESS] = {"--regress", NULL, DESCRIBE | TRAIN_STATIC,
                        "the target is a quantity, though named class or label"},
    [OPTION_DYNAMIC] = {"--dynamic", NULL, TRAIN_DYNAMIC,
                        "identify a plant from one or more logs in time order"},
    [OPTION_FROM] = {"--from", "MODEL", TRAIN_FURTHER, "train this model further"},
    [OPTION_VALID] = {"--valid", "FILE", TRAIN, "rows that judge the net and are never learnt"},
    [OPTION_TIME_ORDER] = {"--time-order", NULL, TRAIN_STATIC,
                           "hold out the last rows, not a random sample"},
    [OPTION_WEIGHT] = {"--weight", "COL", TRAIN_STATIC, "the column that says how much a row counts"},
    [OPTION_KEEP_OUTLIERS] = {"--keep-outliers", NULL, TRAIN_STATIC | TRAIN_FURTHER,
                              "keep extreme values that the data do not explain"},
    [OPTION_SCALING] = {"--scaling", "NAME", DESCRIBE | TRAIN_STATIC, "how to scale the inputs:"},
    [OPTION_HISTORY] = {"--history", "FILE", TRAIN, "write the error curves as CSV"},
    [OPTION_SEED] = {"--seed", "N", NEW_NET, "for splits and first weights; 0 by default"},
    [OPTION_THREADS] = {"--threads", "N", TRAIN, "all processors by default; the model is the same"},
    [OPTION_WARMUP] = {"--warmup", "N", TEST | PREDICT,
                       "a dynamic model sees the targets of the first N rows"},
    [OPTION_PROBABILITIES] = {"--probabilities", NULL, PREDICT, "add a column for each class"},
    [OPTION_MEASURED] = {"--measured", NULL, PREDICT, "add the targets that DATA holds"},
    [OPTION_TOLERANCE] = {"--tolerance", "PERCENT", QUANTIZE,
                          "of the output range, or points of accuracy; 0.5 by default"},
    [OPTION_BITS] = {"--bits", "N", QUANTIZE, "8 or 16 for all weights"},

    [OPTION_HIDDEN] = {"--hidden", "N[,N]", NEW_NET, "units in each hidden layer; 0 for none"},
    [OPTION_MAX_PARAMS] = {"--max-params", "N", NEW_NET, "the most weights and biases"},
    [OPTION_METHOD] = {"--method", "NAME", TRAIN_STATIC, "how to choose the size:"},
    [OPTION_ACTIVATION] = {"--activation", "NAME", TRAIN_STATIC, "of the hidden units:"},
    [OPTION_OUTPUT_ACTIVATION] = {"--output-activation", "NAME", TRAIN_STATIC,
                                  "of the outputs, from the same list"},
    [OPTION_OUTPUTS] = {"--outputs", "N", TRAIN_STATIC, "units that an unsupervised rule trains"},
    [OPTION_ORDER] = {"--order", "N", TRAIN_DYNAMIC, "--dynamic: past values of each output"},
    [OPTION_INPUT_LAGS] = {"--input-lags", "N", TRAIN_DYNAMIC, "--dynamic: values of each input"},
    [OPTION_MEMBERS] = {"--members", "N", TRAIN_DYNAMIC,
                        "--dynamic: nets in the committee; 1 for one small net"},

    [OPTION_RULE] = {"--rule", "NAME", BY_RULE, "the learning rule, from the list below"},
    [OPTION_SET] = {"--set", "OPTION=VALUE", BY_RULE, "an option of that rule; may be repeated"},
    [OPTION_LOSS] = {"--loss", "NAME", BY_RULE, "the error function:"},
    [OPTION_EPOCHS] = {"--epochs", "N", BY_RULE, "the most passes over the rows"},
    [OPTION_BATCH] = {"--batch", "N", BY_RULE, "rows in each step of that rule"},

    [OPTION_ENCODING] = {"--encoding", "NAME", READS, "convert to UTF-8 from this, such as UTF-16"},
    [OPTION_SEPARATOR] = {"--separator", "CHAR", READS, "between cells; also tab or space"},
    [OPTION_DECIMAL] = {"--decimal", "CHAR", READS, "the decimal mark: . or ,"},
    [OPTION_HEADER] = {"--header", NULL, READS, "the first row holds names"},
    [OPTION_NO_HEADER] = {"--no-header", NULL, READS, "the first row is data"},
    [OPTION_HEADER_LINE] = {"--header-line", "N", READS, "line N holds the names"},
    [OPTION_MISSING] = {"--missing", "TEXT", READS, "this means an empty cell; may be repeated"},
    [OPTION_HELP] = {"--help", NULL, 0, NULL},
};
/* clang-format on */

static const name_list choices[OPTION_COUNT] = {[OPTION_SCALING] = nn_scaling_name,
                                                [OPTION_METHOD] = nn_fit_method_name,
                                                [OPTION_ACTIVATION] = nn_activation_name,
                                                [OPTION_LOSS] = nn_loss_name};

static const char *const headings[OPTION_COUNT] = {
    [OPTION_OUTPUT] = "Options:",
    [OPTION_HIDDEN] = "The net, which is otherwise chosen for you:",
    [OPTION_RULE] = "Learning, likewise:",
    [OPTION_ENCODING] =
        "Reading DATA, which is - for standard input. Its layout is otherwise found:"};

const char *option_name(option which)
{
    return which == OPTION_OUTPUT ? "-o" : options[which].name;
}

static option find_option(const char *word, size_t length)
{
    if (strcmp(word, "-o") == 0)
        return OPTION_OUTPUT;
    if (strcmp(word, "-h") == 0)
        return OPTION_HELP;
    for (option i = 0; i < OPTION_COUNT; i++)
        if (strncmp(word, options[i].name, length) == 0 && !options[i].name[length])
            return i;
    fail(EXIT_USAGE, "there is no option %.*s; see --help", (int)length, word);
}

/* Takes "--name", "--name=value" or "--name value", and returns how many words that was. */
static int parse_option(arguments *args, const char *word, const char *next)
{
    const size_t length = strcspn(word, "=");
    const option which = find_option(word, length);
    const char *name = option_name(which), *value = word[length] ? word + length + 1 : NULL;
    const int takes_next = options[which].value && !value;
    if (takes_next)
        value = next && strncmp(next, "--", 2) != 0 ? next : NULL;
    if (options[which].value && (!value || !*value))
        fail(EXIT_USAGE, "%s needs a value: %s %s", name, name, options[which].value);
    if (!options[which].value && value)
        fail(EXIT_USAGE, "%s takes no value", name);
    if (which == OPTION_SET)
        args->settings[args->setting_count++] = value;
    else if (which == OPTION_MISSING)
        args->missing_markers[args->missing_marker_count++] = value;
    else if (args->value[which])
        fail(EXIT_USAGE, "%s is given twice", name);
    args->value[which] = value ? value : "";
    return 1 + takes_next;
}

void parse_arguments(arguments *args, int count, char **words)
{
    *args = (arguments){.files = allocate((size_t)count, sizeof(char *)),
                        .settings = allocate((size_t)count, sizeof(char *)),
                        .missing_markers = allocate((size_t)count, sizeof(char *))};
    int options_ended = 0;
    for (int i = 0; i < count;) {
        const char *word = words[i];
        if (options_ended || word[0] != '-' || !word[1]) {
            args->files[args->file_count++] = words[i++];
        } else if (strcmp(word, "--") == 0) {
            options_ended = 1;
            i++;
        } else {
            i += parse_option(args, word, words[i + 1]);
        }
    }
}

void free_arguments(arguments *args)
{
    free(args->files);
    free(args->settings);
    free(args->missing_markers);
}

void refuse_option(const arguments *args, option which, const char *context)
{
    if (args->value[which])
        fail(EXIT_USAGE, "%s does not apply %s", option_name(which), context);
}

void refuse_foreign_options(const arguments *args, uint32_t commands, const char *context)
{
    for (option i = 0; i < OPTION_COUNT; i++)
        if (!(options[i].commands & commands))
            refuse_option(args, i, context);
}

void refuse_both(const arguments *args, option one, option other)
{
    if (args->value[one] && args->value[other])
        fail(EXIT_USAGE, "%s does not apply with %s", option_name(one), option_name(other));
}

uint64_t parse_whole(option which, const char *text, uint64_t least, uint64_t most)
{
    char *end = NULL;
    errno = 0;
    const uint64_t value = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno || value < least || value > most)
        fail(EXIT_USAGE, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
             option_name(which), least, most, text);
    return value;
}

uint64_t whole_option(const arguments *args, option which, uint64_t least, uint64_t most)
{
    return args->value[which] ? parse_whole(which, args->value[which], least, most) : 0;
}

uint32_t count_option(const arguments *args, option which)
{
    return (uint32_t)whole_option(args, which, 1, UINT32_MAX);
}

uint32_t choice_option(const arguments *args, option which, name_list names)
{
    const char *value = args->value[which];
    if (!value)
        return 0;
    char known[512] = "";
    for (uint32_t i = 0; names(i); i++) {
        if (strcmp(value, names(i)) == 0)
            return i;
        const size_t used = strlen(known);
        (void)snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "", names(i));
    }
    fail(EXIT_USAGE, "%s '%s' is not one of: %s", option_name(which), value, known);
}

const char **split_list(option which, const char *text, uint32_t *count)
{
    const size_t bytes = strlen(text) + 1;
    const char **items = allocate(bytes, sizeof *items + 1);
    char *item = memcpy(items + bytes, text, bytes);
    for (*count = 0; item;) {
        char *comma = strchr(item, ',');
        if (comma)
            *comma = '\0';
        item += strspn(item, " ");
        if (!*item)
            fail(EXIT_USAGE, "%s has an empty item in '%s'", option_name(which), text);
        items[(*count)++] = item;
        item = comma ? comma + 1 : NULL;
    }
    return items;
}

static void print_option(option which)
{
    enum { INDENT = 28, WIDTH = 88 };
    const option_spec *spec = &options[which];
    const name_list names = choices[which];
    int column = printf("  %s %s", option_name(which), spec->value ? spec->value : "");
    column += printf("%*s%s", INDENT - column, "", spec->help);
    for (uint32_t i = 0; names && names(i); i++) {
        if (column + (int)strlen(names(i)) + 2 > WIDTH)
            column = printf("\n%*s", INDENT - 1, "") - 1;
        column += printf(" %s%s", names(i), names(i + 1) ? "," : "");
    }
    end_line();
}

void print_options(uint32_t commands)
{
    const char *heading = NULL;
    for (option i = 0; i < OPTION_COUNT; i++) {
        heading = headings[i] ? headings[i] : heading;
        if (!(options[i].commands & commands))
            continue;
        if (heading)
            printf("\n%s\n", heading);
        heading = NULL;
        print_option(i);
    }
}
