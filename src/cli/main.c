/* The nncore command: a thin layer over the library's public headers. */
#include "cli.h"

#include <signal.h>

typedef struct command {
    const char *name, *usage, *summary;
    uint32_t bits;
    uint32_t least_files, most_files;
    void (*run)(const arguments *args);
    const char *details;
} command;

enum { WRITES_FILE = TRAIN | IMPORT | QUANTIZE | EXPORT };

static const command commands[] = {
    {"describe", "DATA", "show the columns of a table, and what is odd about them", DESCRIBE, 1, 1,
     run_describe, "With --target it also ranks the inputs."},
    {"train", "DATA --target COL[,COL] -o MODEL", "fit a net to a table", TRAIN, 1, UINT32_MAX,
     run_train,
     "With no other option it cleans and scales the data, chooses the net and the rule,\n"
     "and ends with a verdict. A text target means classification. A column is given by\n"
     "its name or its number from 1. Ctrl-C stops early and keeps the best model so far."},
    {"test", "MODEL DATA", "measure a model's error on a table", TEST, 2, 2, run_test,
     "It prints \"name value\" lines: rmse or error_pct first. For a dynamic model, rmse\n"
     "is that of a free run after the warm-up."},
    {"predict", "MODEL DATA", "write a model's outputs as CSV", PREDICT, 2, 2, run_predict,
     "It writes a header, then a row for each row of DATA, in constant memory, and reports\n"
     "inputs outside the training range. A dynamic model simulates."},
    {"info", "MODEL", "show a model's structure, size and ports", INFO, 1, 1, run_info,
     "It prints \"name value\" lines."},
    {"import", "FANN_FILE -o MODEL", "convert a FANN net", IMPORT, 1, 1, run_import,
     "It takes float .net files: layered, sparse or cascade, with their scaling."},
    {"quantize", "MODEL DATA -o MODEL", "make an integer model, for cores without an FPU", QUANTIZE,
     2, 2, run_quantize,
     "DATA holds typical inputs. They set the ranges, and the error is measured on them.\n"
     "Weights get 8 bits, or 16 where 8 would miss the tolerance."},
    {"export", "MODEL -o NAME.c", "write a model as C source for firmware", EXPORT, 1, 1,
     run_export, "It writes NAME.c and NAME.h, with NAME_predict(const float *x, float *y)."},
};

static void print_overview(void)
{
    print_line("Usage: nncore COMMAND [ARGUMENTS]");
    puts("\nFits, tests and exports small neural networks.\n\nCommands:");
    for (size_t i = 0; i < COUNT(commands); i++)
        print_line("  %-9s %s", commands[i].name, commands[i].summary);
    puts("\nFor example:\n"
         "  nncore train log.csv --target temperature -o model.nn\n"
         "  nncore predict model.nn new.csv\n\n"
         "`nncore COMMAND --help` lists a command's options, and `nncore --version` gives the\n"
         "version. The exit status is 0, 1 for bad input, or 2 for bad usage.");
}

static void print_help(const command *c, const arguments *args)
{
    printf("Usage: nncore %s %s [OPTIONS]\n\n", c->name, c->usage);
    printf("%c%s.\n%s\n", c->summary[0] - 'a' + 'A', c->summary + 1, c->details);
    print_options(c->bits);
    if (c->bits == TRAIN)
        print_rules(args);
}

static const command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT(commands); i++)
        if (strcmp(name, commands[i].name) == 0)
            return &commands[i];
    fail(EXIT_USAGE, "there is no command '%s'; see nncore --help", name);
}

static void check_usage(const command *c, const arguments *args)
{
    char context[32];
    (void)snprintf(context, sizeof context, "to nncore %s", c->name);
    refuse_foreign_options(args, c->bits, context);
    if (args->file_count > c->most_files)
        fail(EXIT_USAGE, "'%s' is one argument too many; usage: nncore %s %s",
             args->files[c->most_files], c->name, c->usage);
    if (args->file_count < c->least_files)
        fail(EXIT_USAGE, "a file is missing; usage: nncore %s %s", c->name, c->usage);
    if ((c->bits & WRITES_FILE) && !args->value[OPTION_OUTPUT])
        fail(EXIT_USAGE, "-o is missing; usage: nncore %s %s", c->name, c->usage);
}

static void run_command(const command *c, int count, char **words)
{
    arguments args;
    parse_arguments(&args, count, words);
    if (args.value[OPTION_HELP]) {
        print_help(c, &args);
    } else {
        check_usage(c, &args);
        check_output_files(&args, c->bits);
        c->run(&args);
    }
    free_arguments(&args);
}

int main(int argc, char **argv)
{
    (void)signal(SIGXFSZ, SIG_IGN); /* The write fails instead, and is cleaned up and reported. */
    if (argc < 2)
        fail(EXIT_USAGE, "a command is missing; see nncore --help");
    const char *first = argv[1];
    const int wants_help =
        !strcmp(first, "--help") || !strcmp(first, "-h") || !strcmp(first, "help");
    if (wants_help && argc == 2)
        print_overview();
    else if (wants_help)
        print_help(find_command(argv[2]), &(arguments){0});
    else if (strcmp(first, "--version") == 0)
        print_line("nncore %s", nn_version());
    else
        run_command(find_command(first), argc - 2, argv + 2);
    flush_output();
    return EXIT_SUCCESS;
}
