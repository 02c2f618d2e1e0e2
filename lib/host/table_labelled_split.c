/* Splits a line into named values. A name ends at ':' or '=', and starts after the value before. */
#include "table_labelled.h"

#if __STDC_HOSTED__

typedef struct label_scanner {
    const char *position, *end;
    const char *text_start; /* of the words since the last value or delimiter */
    nni_text_span group;    /* "Gyro" after "Gyro X:" or "Gyro: X=" */
    char decimal;
    nni_labelled_line *line;
} label_scanner;

static int is_cell_delimiter(char c)
{
    return c == ',' || c == ';' || c == '|' || c == '\t' || c == '{' || c == '}' || c == '\x1B';
}

static const char *skip_label_blanks(const label_scanner *scanner, const char *text)
{
    while (text < scanner->end && *text == ' ')
        text++;
    return text;
}

static const char *find_word_end(const label_scanner *scanner, const char *text)
{
    while (text < scanner->end && !is_cell_delimiter(*text) && !strchr(" :=\"", *text))
        text++;
    return text;
}

static int is_before_assignment(const label_scanner *scanner, const char *text)
{
    text = skip_label_blanks(scanner, text + (text < scanner->end && *text == '"'));
    return text < scanner->end && (*text == ':' || *text == '=');
}

/* Whether a cell ends here: at a delimiter, the end of the line, or two blanks. */
static int is_at_cell_end(const label_scanner *scanner, const char *text)
{
    const char *next = skip_label_blanks(scanner, text);
    return next == scanner->end || is_cell_delimiter(*next) ||
           (next - text > 1 && !is_before_assignment(scanner, next));
}

static int has_assignment_in_cell(const label_scanner *scanner, const char *text)
{
    for (; !is_at_cell_end(scanner, text); text++)
        if (*text == ':' || *text == '=')
            return 1;
    return 0;
}

/* Extends a number over its unit, unless that word is the next name. */
static const char *skip_unit(const label_scanner *scanner, const char *number_end)
{
    const char *const start = skip_label_blanks(scanner, number_end);
    const char *end = find_word_end(scanner, start);
    if (end == start || start - number_end > 1 || nni_find_number_end(start, end, 0) > start ||
        (start > number_end && !nni_is_name_letter(*start) && !strchr("%*^", *start)))
        return number_end;
    if (is_before_assignment(scanner, end))
        return number_end + (*number_end == '%');
    const nni_text_span unit = {start, (size_t)(end - start)};
    return start == number_end || nni_is_known_unit(unit) || is_at_cell_end(scanner, end)
               ? end
               : number_end;
}

/* The end of the date, number or marker at `text`, or `text` if there is none. */
static const char *find_value_end(const label_scanner *scanner, const char *text, int has_label)
{
    const char *limit = text;
    while (limit < scanner->end && !is_cell_delimiter(*limit))
        limit++;
    nni_field date = {0};
    const char *end = nni_scan_timestamp(text, limit, 0, &date);
    if (end)
        return end;
    end = nni_find_number_end(text, scanner->end, scanner->decimal == ',');
    if (end > text)
        return skip_unit(scanner, end);
    end = find_word_end(scanner, text);
    if (!has_label || is_before_assignment(scanner, end))
        return text;
    if (nni_find_marker((nni_text_span){text, (size_t)(end - text)}, NULL))
        return skip_unit(scanner, end);
    const int has_marker_and_unit =
        end - text > 3 && nni_is_one_of(text, 3, "nan|inf|ovf") &&
        nni_is_known_unit((nni_text_span){text + 3, (size_t)(end - text - 3)});
    return has_marker_and_unit ? end : text;
}

static int is_axis_name(char c)
{
    return (c | 32) >= 'w' && (c | 32) <= 'z';
}

static void add_labelled_cell(label_scanner *scanner, nni_labelled_cell cell, const char *end)
{
    nni_labelled_line *line = scanner->line;
    scanner->position = scanner->text_start = end;
    if (line->count == NNI_MAX_LABELLED_CELLS)
        return;
    const nni_text_span name = cell.name;
    if (name.length > 2 && name.text[name.length - 2] == ' ' &&
        is_axis_name(name.text[name.length - 1]))
        scanner->group = (nni_text_span){name.text, name.length - 2};
    if (name.length == 1 && is_axis_name(*name.text))
        cell.group = scanner->group;
    if (!name.length && line->count) {
        cell.name = line->cells[line->count - 1].name;
        cell.group = line->cells[line->count - 1].group;
    }
    line->number_count += !cell.is_text;
    line->labelled_number_count += !cell.is_text && cell.has_label;
    line->cells[line->count++] = cell;
}

static nni_text_span get_pending_text(const label_scanner *scanner)
{
    const char *start = scanner->text_start;
    for (const char *text = start; text + 3 < scanner->position;
         text++) /* "INFO - x", "[main] x" */
        if (!memcmp(text, " - ", 3) || (!memcmp(text, "] ", 2) && nni_is_name_letter(text[2])))
            start = text + 2;
    const nni_text_span name =
        nni_get_label_name((nni_text_span){start, (size_t)(scanner->position - start)});
    for (size_t i = 0; i < name.length; i++)
        if (nni_is_name_letter(name.text[i]) || nni_is_digit(name.text[i]))
            return name;
    return (nni_text_span){name.text, 0};
}

/* Reads what follows the ':' or '=' at the scanner's position. */
static void scan_assignment(label_scanner *scanner)
{
    nni_labelled_cell cell = {.name = get_pending_text(scanner)};
    const char *start = scanner->position + 1;
    while (start < scanner->end && strchr(" \t=>[(", *start))
        start++;
    const int is_quoted = start < scanner->end && *start == '"';
    start += is_quoted;
    const char *end = find_value_end(scanner, start, 1);
    for (size_t i = 0; i < cell.name.length; i++)
        cell.has_label |= (uint8_t)nni_is_name_letter(cell.name.text[i]);
    cell.is_text = end == start;
    const char *quote = is_quoted ? memchr(start, '"', (size_t)(scanner->end - start)) : NULL;
    if (quote) {
        cell.is_text |= end != quote;
        end = quote;
    } else if (cell.is_text) {
        end = find_word_end(scanner, start);
        if (end > start && is_before_assignment(scanner, end)) { /* a tag, as in "imu: x=1" */
            scanner->group = cell.name;
            scanner->position = scanner->text_start = start;
            return;
        }
        while (!is_at_cell_end(scanner, end) && !has_assignment_in_cell(scanner, end))
            end++;
    }
    cell.value = (nni_text_span){start, (size_t)(end - start)};
    if (end > start || quote || (is_at_cell_end(scanner, end) && *end != '{')) {
        add_labelled_cell(scanner, cell, end + (quote != NULL));
        return;
    }
    scanner->group = cell.name; /* of a nested object */
    scanner->position = scanner->text_start = end;
}

/* Reads a number without ':' or '=' before it, unless it is part of a name such as "Sensor 1:". */
static int scan_bare_value(label_scanner *scanner)
{
    const char *const start = scanner->position;
    const char *end = find_value_end(scanner, start, 0);
    const nni_text_span name = get_pending_text(scanner);
    const size_t digit_count = strspn(start, "0123456789");
    if (end == start || (is_before_assignment(scanner, end) && (name.length || digit_count < 3)) ||
        (name.length && digit_count < 3 && start[digit_count] != '.' &&
         has_assignment_in_cell(scanner, end)))
        return 0;
    add_labelled_cell(
        scanner, (nni_labelled_cell){.name = name, .value = {start, (size_t)(end - start)}}, end);
    if (is_before_assignment(scanner, end)) /* "1500: x=1" */
        scanner->position = scanner->text_start = skip_label_blanks(scanner, end) + 1;
    return 1;
}

static void finish_text_cell(label_scanner *scanner)
{
    const nni_text_span text = get_pending_text(scanner);
    if (text.length)
        add_labelled_cell(scanner,
                          (nni_labelled_cell){.name = {"", 0}, .value = text, .is_text = 1},
                          scanner->position);
}

/* A terminal's colour sequence counts as one delimiter. */
static const char *skip_delimiter(const label_scanner *scanner, const char *text)
{
    if (*text != '\x1B' || text[1] != '[')
        return *text == ' ' ? skip_label_blanks(scanner, text) : text + 1;
    text += 2 + strspn(text + 2, "0123456789;");
    return text + nni_is_ascii_letter(*text);
}

void nni_split_labelled_line(const char *text, char decimal, nni_labelled_line *line)
{
    const char *payload;
    (void)nni_scan_line_prefix(text, &line->timestamp, &payload);
    line->count = line->number_count = line->labelled_number_count = 0;
    label_scanner scanner = {payload, payload + strcspn(payload, "\r\n"), payload, {"", 0}, decimal,
                             line};
    while (scanner.position < scanner.end && line->count < NNI_MAX_LABELLED_CELLS) {
        const char *const position = scanner.position;
        const int starts_word = position == scanner.text_start || strchr(" ([", position[-1]);
        if (*position == ':' || *position == '=') {
            scan_assignment(&scanner);
        } else if (is_cell_delimiter(*position) ||
                   (*position == ' ' && position[1] == ' ' && is_at_cell_end(&scanner, position))) {
            finish_text_cell(&scanner);
            scanner.position = scanner.text_start = skip_delimiter(&scanner, position);
        } else if (!starts_word || *position == ' ' || !scan_bare_value(&scanner)) {
            scanner.position++;
        }
    }
    finish_text_cell(&scanner);
}

#endif
