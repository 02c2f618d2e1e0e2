/* Messages and results. */
#include "cli.h"

#include <errno.h>
#include <stdarg.h>

/* What is longer than the buffer is cut short, which only a monstrous name can bring about. */
__attribute__((format(printf, 2, 0))) static void write_safely(FILE *stream, const char *format,
                                                               va_list values)
{
    char text[4096], safe[sizeof text];
    (void)vsnprintf(text, sizeof text, format, values);
    (void)nn_format_text(safe, sizeof safe, text);
    if (stream == stderr) {
        (void)fflush(stdout);
        (void)fprintf(stderr, "nncore: %s\n", safe);
    } else {
        (void)fputs(safe, stream);
    }
}

void fail(int exit_status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_safely(stderr, format, values);
    va_end(values);
    _Exit(exit_status);
}

void remark(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_safely(stderr, format, values);
    va_end(values);
}

void print(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_safely(stdout, format, values);
    va_end(values);
}

void print_line(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    write_safely(stdout, format, values);
    va_end(values);
    end_line();
}

void end_line(void)
{
    (void)putchar('\n');
}

/* Near enough for UTF-8: the scripts from U+3000 on take two cells of a terminal. */
size_t text_width(const char *text)
{
    size_t width = 0;
    for (const unsigned char *c = (const unsigned char *)text; *c; c++)
        width += *c >= 0xE3 ? 2 : (*c & 0xC0) != 0x80;
    return width;
}

void print_padded(const char *text, size_t width)
{
    const size_t used = text_width(text);
    print("%s%*s", text, used < width ? (int)(width - used) : 0, "");
}

void print_cell(const char *prefix, const char *text)
{
    const size_t bytes = strlen(prefix) + strlen(text) + 1;
    char *joined = allocate(bytes + 1, 3), *cell = joined + bytes;
    (void)snprintf(joined, bytes, "%s%s", prefix, text);
    (void)nn_format_cell(cell, 2 * bytes + 2, joined);
    (void)fputs(cell, stdout);
    free(joined);
}

const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static int exit_status_for(nn_status status)
{
    const int bad_choice = status == NN_ERROR_OPTION || status == NN_ERROR_OPTION_RANGE ||
                           status == NN_ERROR_RULE || status == NN_ERROR_LOSS;
    return bad_choice ? EXIT_USAGE : EXIT_INPUT;
}

void check(nn_status status, const nn_error *error)
{
    if (status != NN_OK)
        fail(exit_status_for(status), "%s",
             error->message[0] ? error->message : nn_status_text(status));
}

void check_on(nn_status status, const char *subject)
{
    if (status != NN_OK)
        fail(exit_status_for(status), "%s: %s", subject, nn_status_text(status));
}

void *allocate(size_t count, size_t item_bytes)
{
    void *memory = calloc(count ? count : 1, item_bytes);
    if (!memory)
        fail(EXIT_INPUT, "out of memory");
    return memory;
}

void flush_output(void)
{
    const int failed_now = fflush(stdout) != 0;
    if (failed_now || ferror(stdout))
        fail(EXIT_INPUT, "standard output: %s", failed_now ? strerror(errno) : "writing failed");
}
