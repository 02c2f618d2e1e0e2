/* While training runs: the line on a terminal, Ctrl-C, and the curves for --history. */
#include "cli.h"

#include <signal.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#define SECONDS_BETWEEN_LINES 0.1

static int interrupted; /* atomic: any thread may take the signal */

static double now(void)
{
    struct timespec time;
    (void)clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Pressed again later, Ctrl-C ends the process. Two signals close together count as one, since
 * wrappers such as timeout(1) pass on a signal that the whole process group gets too. */
static void on_interrupt(int number)
{
    const int second = (int)now() + 1;
    int first = 0;
    if (!__atomic_compare_exchange_n(&interrupted, &first, second, 0, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED) &&
        second > first + 1) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
}

progress start_progress(const arguments *args)
{
    struct sigaction action = {.sa_flags = SA_RESTART};
    action.sa_handler = on_interrupt;
    (void)sigemptyset(&action.sa_mask);
    (void)sigaction(SIGINT, &action, NULL);
    return (progress){.on_terminal = isatty(STDERR_FILENO),
                      .keeps_history = args->value[OPTION_HISTORY] != NULL,
                      .started = now()};
}

static void remember(progress *p, const curve_point *point)
{
    if (p->count == p->room) {
        p->room = 2 * p->room + 256;
        curve_point *more = allocate(p->room, sizeof *more);
        if (p->count)
            memcpy(more, p->points, p->count * sizeof *more);
        free(p->points);
        p->points = more;
    }
    p->points[p->count++] = *point;
}

/* A line that wrapped could not be written over. */
static int terminal_width(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

int32_t show_progress(progress *p, const curve_point *point, const char *format, ...)
{
    if (p->keeps_history)
        remember(p, point);
    if (p->on_terminal && now() >= p->shown + SECONDS_BETWEEN_LINES) {
        p->shown = now();
        char line[160];
        const size_t used = (size_t)snprintf(line, sizeof line, "%.1f s  ", p->shown - p->started);
        va_list values;
        va_start(values, format);
        (void)vsnprintf(line + used, sizeof line - used, format, values);
        va_end(values);
        (void)fprintf(stderr, "\r%.*s\033[K", terminal_width() - 1, line);
    }
    return __atomic_load_n(&interrupted, __ATOMIC_RELAXED) != 0;
}

void end_progress(progress *p)
{
    if (p->shown > 0)
        (void)fputs("\r\033[K", stderr);
}

void write_history(progress *p, const arguments *args, uint32_t trial)
{
    static const char header[] = NN_HISTORY_HEADER "\n";
    enum { LINE_BYTES = sizeof header + 2 * NN_FLOAT_TEXT };
    if (!p->keeps_history)
        return;
    char *text = memcpy(allocate(p->count + 1, LINE_BYTES), header, sizeof header);
    char *end = text + strlen(header);
    for (size_t i = 0; i < p->count; i++) {
        const curve_point *point = &p->points[i];
        if (point->trial != trial)
            continue;
        end += snprintf(end, LINE_BYTES, "%u,", point->epoch);
        end += nn_format_float(end, point->training);
        *end++ = ',';
        if (point->validation >= 0)
            end += nn_format_float(end, point->validation);
        *end++ = '\n';
    }
    nn_error error = {0};
    check(nn_file_check_output(args->value[OPTION_HISTORY], NN_FILE_HISTORY, &error), &error);
    check(nn_file_replace(args->value[OPTION_HISTORY], text, (size_t)(end - text), &error), &error);
    free(text);
    free(p->points);
}
