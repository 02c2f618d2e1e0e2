/* Checks the output files of a command before it does any work. */
#include "cli.h"

#include <sys/stat.h>
#include <unistd.h>

static int is_open_as(const char *path, int descriptor)
{
    struct stat file, stream;
    return stat(path, &file) == 0 && fstat(descriptor, &stream) == 0 && S_ISREG(file.st_mode) &&
           file.st_dev == stream.st_dev && file.st_ino == stream.st_ino;
}

static int is_same_as_input(const char *path, const char *input)
{
    if (input && strcmp(input, "-") == 0)
        return is_open_as(path, STDIN_FILENO);
    return nn_file_is_same(path, input);
}

/* Tests `path` against every input except --from, which -o may update in place. */
static int is_input_file(const arguments *args, const char *path)
{
    for (uint32_t i = 0; i < args->file_count; i++)
        if (is_same_as_input(path, args->files[i]))
            return 1;
    return is_same_as_input(path, args->value[OPTION_VALID]);
}

static void check_not_standard_output(const char *input)
{
    if (input && strcmp(input, "-") != 0 && is_open_as(input, STDOUT_FILENO))
        fail(EXIT_USAGE, "standard output is redirected to the input file %s", input);
}

static void check_standard_output(const arguments *args)
{
    for (uint32_t i = 0; i < args->file_count; i++)
        check_not_standard_output(args->files[i]);
    check_not_standard_output(args->value[OPTION_VALID]);
    check_not_standard_output(args->value[OPTION_FROM]);
}

static void check_output_path(const arguments *args, const char *label, const char *path,
                              uint32_t kind)
{
    if (is_input_file(args, path) ||
        (kind != NN_FILE_MODEL && is_same_as_input(path, args->value[OPTION_FROM])))
        fail(EXIT_USAGE, "%s %s would overwrite a file that is being read", label, path);
    if (is_open_as(path, STDOUT_FILENO))
        fail(EXIT_USAGE, "%s %s and standard output are the same file", label, path);
    if (is_open_as(path, STDERR_FILENO))
        fail(EXIT_USAGE, "%s %s and standard error are the same file", label, path);
    nn_error error = {0};
    check(nn_file_check_output(path, kind, &error), &error);
}

/* The export checks the contents of both files itself. */
static void check_export_paths(const arguments *args, const char *source_path)
{
    const size_t length = strlen(source_path);
    if (length < 2 || strcmp(source_path + length - 2, ".c") != 0)
        return; /* the export rejects this name */
    char *header_path = memcpy(allocate(length + 1, 1), source_path, length);
    header_path[length - 1] = 'h';
    if (nn_file_is_same(source_path, header_path))
        fail(EXIT_USAGE, "%s and %s are the same file", source_path, header_path);
    check_output_path(args, option_name(OPTION_OUTPUT), source_path, NN_FILE_ANY);
    check_output_path(args, "the header", header_path, NN_FILE_ANY);
    free(header_path);
}

void check_output_files(const arguments *args, uint32_t command)
{
    const char *output = args->value[OPTION_OUTPUT], *history = args->value[OPTION_HISTORY];
    check_standard_output(args);
    if ((output && strcmp(output, "-") == 0) || (history && strcmp(history, "-") == 0))
        fail(EXIT_USAGE, "%s takes the name of a file, not -",
             option_name(output && strcmp(output, "-") == 0 ? OPTION_OUTPUT : OPTION_HISTORY));
    if (nn_file_is_same(history, output))
        fail(EXIT_USAGE, "--history and -o name the same file");
    if (history)
        check_output_path(args, option_name(OPTION_HISTORY), history, NN_FILE_HISTORY);
    if (output && command == EXPORT)
        check_export_paths(args, output);
    else if (output)
        check_output_path(args, option_name(OPTION_OUTPUT), output, NN_FILE_MODEL);
}
