/* Dates and times as seconds: ISO 8601 (calendar, ordinal and week dates, basic and extended),
 * RFC 3339, and the regional forms that spreadsheets and loggers write. Every component is checked
 * against its range. */
#include "table_field.h"

#if __STDC_HOSTED__

enum { DATE_SECONDS_PER_DAY = 86400, DATE_SECONDS_PER_HOUR = 3600 };

typedef struct date_scanner {
    const char *position, *end;
    double seconds;
    uint16_t flags;
} date_scanner;

/* A run of digits, or the name of a month, which has none. */
typedef struct date_part {
    int value, digit_count;
} date_part;

static char peek_date_char(const date_scanner *scanner, ptrdiff_t offset)
{
    return (char)(scanner->end - scanner->position > offset ? scanner->position[offset] : 0);
}

static int accept_date_char(date_scanner *scanner, char expected)
{
    const int matches = peek_date_char(scanner, 0) == expected;
    scanner->position += matches;
    return matches;
}

static date_part scan_date_digits(date_scanner *scanner)
{
    date_part part = {0, 0};
    for (; nni_is_digit(peek_date_char(scanner, 0)) && part.digit_count < 9; part.digit_count++)
        part.value = part.value * 10 + (*scanner->position++ - '0');
    return part;
}

static size_t count_date_letters(const date_scanner *scanner)
{
    ptrdiff_t count = 0;
    while (nni_is_ascii_letter(peek_date_char(scanner, count)))
        count++;
    return (size_t)count;
}

static int accept_date_word(date_scanner *scanner, const char *list)
{
    const size_t length = count_date_letters(scanner);
    if (!length || !nni_is_one_of(scanner->position, length, list))
        return 0;
    scanner->position += length;
    return 1;
}

/* Returns the month, from 1, or 0. */
static int scan_month_name(date_scanner *scanner)
{
    static const char *const months[] = {"jan|january", "feb|february", "mar|march",
                                         "apr|april",   "may",          "jun|june",
                                         "jul|july",    "aug|august",   "sep|sept|september",
                                         "oct|october", "nov|november", "dec|december"};
    for (int month = 0; month < 12 && count_date_letters(scanner) >= 3; month++)
        if (accept_date_word(scanner, months[month]))
            return month + 1;
    return 0;
}

static int scan_date_part(date_scanner *scanner, date_part *part)
{
    *part = scan_date_digits(scanner);
    if (!part->digit_count)
        part->value = scan_month_name(scanner);
    return part->digit_count || part->value;
}

/* In the Gregorian calendar, with years that start in March so that the leap day comes last. */
static int get_days_since_1970(int year, int month, int day)
{
    year += 400 - (month < 3);
    const int before_month = (153 * ((month + 9) % 12) + 2) / 5;
    return year * 365 + year / 4 - year / 100 + year / 400 + before_month + day - 719469 - 146097;
}

static int set_calendar_date(date_scanner *scanner, int year, int month, int day)
{
    if (month < 1 || month > 12 || day < 1 || day > 31)
        return 0;
    const int days = get_days_since_1970(year, month, day);
    scanner->seconds = (double)days * (double)DATE_SECONDS_PER_DAY;
    return day <= 28 || days < get_days_since_1970(year + month / 12, month % 12 + 1, 1);
}

static int set_ordinal_date(date_scanner *scanner, int year, int day)
{
    const int days = get_days_since_1970(year, 1, day);
    scanner->seconds = (double)days * (double)DATE_SECONDS_PER_DAY;
    return day >= 1 && days < get_days_since_1970(year + 1, 1, 1);
}

/* The Monday of the week that holds 4 January. */
static int get_first_week_start(int year)
{
    const int days = get_days_since_1970(year, 1, 4);
    return days - ((days + 3) % 7 + 7) % 7;
}

/* What follows the W of 2024-W05-3, 2024W053 or 2024-W05. */
static int scan_week_date(date_scanner *scanner, int year, int is_extended)
{
    date_part week = scan_date_digits(scanner), day = {1, 1};
    if (!is_extended && week.digit_count == 3) {
        day.value = week.value % 10;
        week = (date_part){week.value / 10, 2};
    } else if (is_extended && accept_date_char(scanner, '-')) {
        day = scan_date_digits(scanner);
    }
    if (week.digit_count != 2 || week.value < 1 || day.digit_count != 1 || day.value < 1 ||
        day.value > 7)
        return 0;
    const int days = get_first_week_start(year) + 7 * (week.value - 1) + day.value - 1;
    scanner->seconds = (double)days * (double)DATE_SECONDS_PER_DAY;
    return days < get_first_week_start(year + 1);
}

/* 20240131 or 2024031. Without a time after it, it is a plain number. */
static int set_basic_date(date_scanner *scanner, date_part digits)
{
    const char next = peek_date_char(scanner, 0);
    if (!next || !strchr("Tt _:-", next))
        return 0;
    if (digits.digit_count == 7)
        return (next | 32) == 't' &&
               set_ordinal_date(scanner, digits.value / 1000, digits.value % 1000);
    const int year = digits.value / 10000;
    return digits.digit_count == 8 && ((next | 32) == 't' || (year >= 1900 && year < 2200)) &&
           set_calendar_date(scanner, year, digits.value / 100 % 100, digits.value % 100);
}

static int scan_year_first_date(date_scanner *scanner, int year)
{
    if (accept_date_char(scanner, 'W'))
        return scan_week_date(scanner, year, 0);
    const char mark = peek_date_char(scanner, 0);
    if (!mark || !strchr("-/. ", mark))
        return 0;
    scanner->position++;
    if (mark == '-' && accept_date_char(scanner, 'W'))
        return scan_week_date(scanner, year, 1);
    date_part month;
    if (!scan_date_part(scanner, &month) || (mark == ' ' && month.digit_count))
        return 0;
    if (mark == '-' && month.digit_count == 3)
        return year >= 1900 && year < 2200 && set_ordinal_date(scanner, year, month.value);
    if (!accept_date_char(scanner, mark))
        return mark == '-' && scanner->position == scanner->end && month.digit_count == 2 &&
               set_calendar_date(scanner, year, month.value, 1);
    const date_part day = scan_date_digits(scanner);
    return month.digit_count <= 2 && day.digit_count <= 2 &&
           set_calendar_date(scanner, year, month.value, day.value);
}

static int is_month_first(date_scanner *scanner, date_part first, date_part second, char mark,
                          uint16_t order)
{
    if (!first.digit_count || !second.digit_count)
        return !first.digit_count;
    if (first.value > 12 || second.value > 12) {
        scanner->flags |= first.value > 12 ? NNI_FIELD_DAY_FIRST : NNI_FIELD_MONTH_FIRST;
        return second.value > 12;
    }
    if (!order && mark != '.' && first.value != second.value)
        scanner->flags |= NNI_FIELD_AMBIGUOUS;
    return order == NNI_FIELD_MONTH_FIRST;
}

static int scan_time_of_day(date_scanner *scanner, int follows_date);

/* The rest of "Jan 31 13:00:00 2024", as asctime() writes it. */
static int scan_asctime_date(date_scanner *scanner, int month, int day)
{
    if (!scan_time_of_day(scanner, 1) || !accept_date_char(scanner, ' '))
        return 0;
    const double time_of_day = scanner->seconds;
    const date_part year = scan_date_digits(scanner);
    if (year.digit_count != 4 || !set_calendar_date(scanner, year.value, month, day))
        return 0;
    scanner->seconds += time_of_day;
    return 1;
}

static int scan_year_last_date(date_scanner *scanner, date_part first, uint16_t order)
{
    const char mark = peek_date_char(scanner, 0);
    if (!mark || !strchr("-/. ", mark))
        return 0;
    scanner->position++;
    if (!first.digit_count)
        (void)accept_date_char(scanner, ' ');
    date_part second;
    if (!scan_date_part(scanner, &second) || second.digit_count > 2 ||
        (mark == ' ' && first.digit_count && second.digit_count))
        return 0;
    if (mark == ' ')
        (void)accept_date_char(scanner, ',');
    if (!accept_date_char(scanner, mark))
        return 0;
    if (!first.digit_count && peek_date_char(scanner, 2) == ':')
        return scan_asctime_date(scanner, first.value, second.value);
    date_part year = scan_date_digits(scanner);
    if (year.digit_count != 2 && year.digit_count != 4)
        return 0;
    if (year.digit_count == 2)
        year.value += year.value < 70 ? 2000 : 1900;
    if (is_month_first(scanner, first, second, mark, order))
        return set_calendar_date(scanner, year.value, first.value, second.value);
    return set_calendar_date(scanner, year.value, second.value, first.value);
}

static int scan_date(date_scanner *scanner, uint16_t order)
{
    if (accept_date_word(scanner, "mon|tue|wed|thu|fri|sat|sun|monday|tuesday|wednesday|thursday|"
                                  "friday|saturday|sunday")) {
        (void)accept_date_char(scanner, ',');
        (void)accept_date_char(scanner, ' ');
    }
    date_part first;
    if (!scan_date_part(scanner, &first))
        return 0;
    if (first.digit_count > 4)
        return set_basic_date(scanner, first);
    if (first.digit_count == 4)
        return scan_year_first_date(scanner, first.value);
    return first.digit_count < 3 && scan_year_last_date(scanner, first, order);
}

/* Reads the digits after a decimal mark, which the caller has checked. */
static double scan_date_fraction(date_scanner *scanner)
{
    double digits = 0, scale = 1;
    for (scanner->position++; nni_is_digit(peek_date_char(scanner, 0)); scanner->position++) {
        if (scale < 1e15) {
            digits = digits * 10 + (*scanner->position - '0');
            scale *= 10;
        }
    }
    return digits / scale;
}

/* Scans "+05:30", "-0100" or "+02", and subtracts it. An invalid offset is not consumed. */
static int scan_utc_offset(date_scanner *scanner)
{
    date_scanner copy = *scanner;
    const int sign = accept_date_char(&copy, '+') ? 1 : -accept_date_char(&copy, '-');
    date_part hours = scan_date_digits(&copy), minutes = {0, 2};
    if (hours.digit_count == 4) {
        minutes.value = hours.value % 100;
        hours = (date_part){hours.value / 100, 2};
    } else if (accept_date_char(&copy, ':')) {
        minutes = scan_date_digits(&copy);
    }
    if (!sign || hours.digit_count != 2 || hours.value > 23 || minutes.digit_count != 2 ||
        minutes.value > 59 || peek_date_char(&copy, 0) == '.')
        return 0;
    copy.seconds -= 60.0 * sign * (hours.value * 60 + minutes.value);
    *scanner = copy;
    return 1;
}

/* Scans AM or PM, and a zone. A zone's abbreviation does not determine an offset, so has none. */
static void scan_time_suffix(date_scanner *scanner, int hour)
{
    date_scanner copy = *scanner;
    (void)accept_date_char(&copy, ' ');
    const int is_afternoon = (peek_date_char(&copy, 0) | 32) == 'p';
    if (hour <= 12 && accept_date_word(&copy, "am|pm")) {
        copy.seconds += (double)DATE_SECONDS_PER_HOUR * (is_afternoon * 12 + hour % 12 - hour);
        *scanner = copy;
        (void)accept_date_char(&copy, ' ');
    }
    if (accept_date_word(&copy, "z|utc|gmt|cet|cest|eet|eest|bst|est|edt|cst|cdt|mst|mdt|pst|pdt|"
                                "ist|jst|kst|msk|aest|aedt") &&
        !strchr(":=", peek_date_char(&copy, 0) | (copy.position == copy.end)))
        *scanner = copy;
    else if (count_date_letters(&copy) || copy.position > scanner->position + 1)
        return;
    /* After a blank, "-05" could be the next value on the line. */
    const int follows_blank = copy.position > scanner->position;
    const char *const start = copy.position;
    if (scan_utc_offset(&copy) &&
        (!follows_blank || (copy.position - start > 4 &&
                            (copy.position == copy.end || start[1] == '0' || start[3] == ':'))))
        *scanner = copy;
}

/* The components of a time: hours, minutes and seconds, of which `count` are written. */
typedef struct time_parts {
    int values[3], count;
    char mark;
} time_parts;

static int scan_time_parts(date_scanner *scanner, int follows_date, time_parts *time)
{
    const date_part first = scan_date_digits(scanner);
    *time = (time_parts){{first.value, 0, 0}, 1, peek_date_char(scanner, 0)};
    const int has_dots = time->mark == '.' && peek_date_char(scanner, 3) == '.';
    const int has_dashes = follows_date && time->mark == '-' && peek_date_char(scanner, 3) == '-';
    if (time->mark != ':' && !has_dots && !has_dashes) {
        time->mark = 0;
        time->count = first.digit_count / 2;
        if (!follows_date || first.digit_count % 2 || time->count < 1 || time->count > 3)
            return 0;
        for (int i = time->count, rest = first.value; i--; rest /= 100)
            time->values[i] = rest % 100;
        return 1;
    }
    while (time->count < 3 && peek_date_char(scanner, 0) == time->mark &&
           nni_is_digit(peek_date_char(scanner, 1))) {
        scanner->position++;
        const date_part part = scan_date_digits(scanner);
        /* Firmware often omits leading zeros, as in 9:5:7; but 16:9 is a ratio. */
        const int allows_one_digit = time->mark == ':' && (follows_date || time->count == 2 ||
                                                           peek_date_char(scanner, 0) == ':');
        if (part.digit_count > 2 || (part.digit_count == 1 && !allows_one_digit))
            return 0;
        time->values[time->count++] = part.value;
    }
    return first.digit_count >= 1 && first.digit_count <= 4 &&
           time->count > 1 + (time->mark != ':');
}

/* Adds a time to scanner->seconds. Without a date it may be a duration of over 24 hours. */
static int scan_time_of_day(date_scanner *scanner, int follows_date)
{
    static const double part_seconds[] = {DATE_SECONDS_PER_HOUR, 60, 1};
    time_parts time;
    if (!scan_time_parts(scanner, follows_date, &time) || time.values[1] > 59 ||
        time.values[2] > 60)
        return 0;
    const char mark = peek_date_char(scanner, 0);
    double fraction = 0;
    /* "12:00:00:250" counts milliseconds. */
    const int has_milliseconds =
        mark == ':' && time.count == 3 && nni_is_digit(peek_date_char(scanner, 3));
    if ((mark == '.' || mark == ',' || has_milliseconds) &&
        nni_is_digit(peek_date_char(scanner, 1))) {
        fraction = scan_date_fraction(scanner);
        if (!follows_date && time.count == 2) /* 12:34.5 is minutes and seconds */
            time = (time_parts){{0, time.values[0], time.values[1]}, 3, time.mark};
    }
    const double seconds = time.values[0] * part_seconds[0] + time.values[1] * part_seconds[1] +
                           time.values[2] + fraction * part_seconds[time.count - 1];
    if ((follows_date || time.mark == '.') && time.values[0] > 23 &&
        seconds > (double)DATE_SECONDS_PER_DAY)
        return 0;
    scanner->seconds += seconds;
    scanner->flags |= NNI_FIELD_TIME_OF_DAY;
    scan_time_suffix(scanner, time.values[0]);
    return 1;
}

/* Extends a date by the time after it, if there is a valid one. Returns 1 if so. */
static int scan_time_after_date(date_scanner *scanner, int has_basic_date)
{
    date_scanner copy = *scanner;
    const int has_comma = accept_date_char(&copy, ',');
    const char mark = peek_date_char(&copy, 0);
    if (!mark || !strchr(has_comma ? " " : "Tt _:-/", mark))
        return 0;
    for (copy.position++; mark == ' ' && accept_date_char(&copy, ' ');)
        continue;
    const int is_marked = (mark | 32) == 't' || mark == '_' || has_basic_date;
    const int has_colon = peek_date_char(&copy, 1) == ':' || peek_date_char(&copy, 2) == ':';
    const int has_two_marks = peek_date_char(&copy, 2) && !nni_is_digit(peek_date_char(&copy, 2)) &&
                              peek_date_char(&copy, 2) == peek_date_char(&copy, 5) &&
                              strchr(".-", peek_date_char(&copy, 2));
    if ((!is_marked && !has_colon && !has_two_marks) || !scan_time_of_day(&copy, 1))
        return 0;
    *scanner = copy;
    return 1;
}

static int scan_date_and_time(date_scanner *scanner, uint16_t order)
{
    date_scanner digits = *scanner;
    const int has_basic_date = scan_date_digits(&digits).digit_count > 4;
    if (!scan_date(scanner, order))
        return 0;
    return scanner->flags & NNI_FIELD_TIME_OF_DAY ||
           scan_time_after_date(scanner, has_basic_date) || !has_basic_date;
}

/* "T12:30", or "2 days 03:00:00" as pandas and Python write durations. */
static int scan_time_or_duration(date_scanner *scanner)
{
    if (peek_date_char(scanner, 0) == 'T' && peek_date_char(scanner, 3) == ':' &&
        accept_date_char(scanner, 'T'))
        return scan_time_of_day(scanner, 1);
    date_scanner copy = *scanner;
    const date_part days = scan_date_digits(&copy);
    if (days.digit_count && accept_date_char(&copy, ' ') && accept_date_word(&copy, "day|days")) {
        copy.seconds = (double)days.value * (double)DATE_SECONDS_PER_DAY;
        *scanner = copy;
        return scan_time_after_date(scanner, 0);
    }
    return scan_time_of_day(scanner, 0);
}

/* Two digits, or a number that is out of range for every part of a date. */
static int read_digit_pair(const char *text)
{
    return nni_is_digit(text[0]) && nni_is_digit(text[1]) ? 10 * (text[0] - '0') + text[1] - '0'
                                                          : 10000;
}

int nni_parse_common_timestamp(nni_field *field)
{
    const char *text = field->text;
    if (field->length < 19 || text[4] != '-' || text[7] != '-' ||
        (text[10] != ' ' && text[10] != 'T') || text[13] != ':' || text[16] != ':')
        return 0;
    date_scanner scanner = {text + 19, text + field->length, 0, 0};
    const int year = 100 * read_digit_pair(text) + read_digit_pair(text + 2);
    const int hour = read_digit_pair(text + 11), minute = read_digit_pair(text + 14);
    const int second = read_digit_pair(text + 17);
    if (year > 9999 || hour > 23 || minute > 59 || second > 60 ||
        !set_calendar_date(&scanner, year, read_digit_pair(text + 5), read_digit_pair(text + 8)))
        return 0;
    double time_of_day = hour * DATE_SECONDS_PER_HOUR + minute * 60 + second;
    if (peek_date_char(&scanner, 0) == '.' && nni_is_digit(peek_date_char(&scanner, 1)))
        time_of_day += scan_date_fraction(&scanner);
    (void)accept_date_char(&scanner, 'Z');
    if (scanner.position != scanner.end)
        return 0;
    field->precise = scanner.seconds + time_of_day;
    field->value = (float)field->precise;
    field->flags |= NNI_FIELD_TIME_OF_DAY;
    return 1;
}

const char *nni_scan_timestamp(const char *text, const char *end, uint16_t order, nni_field *field)
{
    date_scanner date = {text, end, 0, 0}, time = date;
    const int has_date = scan_date_and_time(&date, order);
    const int has_time = !(has_date && date.flags & NNI_FIELD_TIME_OF_DAY) &&
                         scan_time_or_duration(&time) &&
                         (!has_date || time.position >= date.position);
    if (!has_date && !has_time)
        return NULL;
    if (has_date && has_time && time.position == date.position) { /* 10.03.04 */
        time.flags |= order ? 0 : NNI_FIELD_AMBIGUOUS;
        time = order == NNI_FIELD_DAY_FIRST ? date : time;
    }
    if (!has_date && time.position - text == 8 && text[2] == '.')
        time.flags |= NNI_FIELD_MONTH_FIRST; /* 18.00.00 shows that 10.03.04 is a time too */
    const date_scanner *result = has_time ? &time : &date;
    field->precise = result->seconds;
    field->value = (float)result->seconds;
    field->flags |= result->flags;
    return result->position;
}

#endif
