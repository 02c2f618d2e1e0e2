#include "column_name.h"

#if __STDC_HOSTED__

static const char TIME_WORDS[] =
    "time|timestamp|stamp|date|datetime|epoch|unix|utc|uptime|runtime|tick|ticks|elapsed|clock|ts|"
    "zeit|uhrzeit|zeitstempel|datum|temps|horodatage|tiempo|fecha|tempo|tijd|tid|czas|aika|zaman|"
    "\xC4\x8D"
    "as|\xD0\xB2\xD1\x80\xD0\xB5\xD0\xBC\xD1\x8F|\xD0\x92\xD1\x80\xD0\xB5\xD0\xBC\xD1\x8F|"
    "\xE6\x97\xB6\xE9\x97\xB4|\xE6\x99\x82\xE9\x96\x93|\xE6\x99\x82\xE5\x88\xBB|"
    "\xEC\x8B\x9C\xEA\xB0\x84";
static const char TIME_QUALIFIERS[] = "test|log|sys|system|rel|relative|abs|absolute|local|sim|in";
static const char IDENTIFIER_WORDS[] =
    "id|index|idx|row|record|no|nr|num|number|sample|unnamed|serial|sn|seq|sequence|line";
static const char RUN_WORDS[] = "run|experiment|trial|recording|session|batch|segment|episode|file";
static const char OTHER_UNITS[] = "v|mv|uv|kv|a|ma|ua|hz|khz|mhz|ghz|w|mw|kw|ohm|db|dbm|c|k|deg|"
                                  "rad|rpm|mm|cm|um|nm|pa|kpa|bar|psi|kg|pct|volt|volts";

typedef struct name_token {
    const char *text;
    size_t length;
} name_token;

static int is_upper_case(char character)
{
    return character >= 'A' && character <= 'Z';
}

/* Bytes of UTF-8 sequences count as lower-case letters. */
static int is_lower_case(char character)
{
    return (character >= 'a' && character <= 'z') || (unsigned char)character >= 0x80;
}

/* Reads the next word, split also at a change to upper case ("TimeUS"). Returns 0 at the end. */
static int read_name_token(const char **cursor, name_token *token)
{
    const char *at = *cursor;
    while (*at && !is_upper_case(*at) && !is_lower_case(*at))
        at++;
    token->text = at;
    while (is_upper_case(*at))
        at++;
    while (is_lower_case(*at))
        at++;
    token->length = (size_t)(at - token->text);
    *cursor = at;
    return token->length > 0;
}

static int is_token_in(name_token token, const char *list)
{
    return nni_is_one_of(token.text, token.length, list);
}

/* Returns the seconds in the time unit that the token names, or 0. */
static double get_unit_seconds(name_token token)
{
    static const struct {
        const char *names;
        double seconds;
    } units[] = {{"s|sec|secs|second|seconds", 1},
                 {"ms|msec|millis|millisecond|milliseconds", 1e-3},
                 {"us|usec|micros|microsecond|microseconds|\xC2\xB5s|\xCE\xBCs|\xB5s", 1e-6},
                 {"ns|nsec|nanos|nanosecond|nanoseconds", 1e-9},
                 {"min|mins|minute|minutes", 60},
                 {"h|hr|hrs|hour|hours", 3600},
                 {"day|days", 86400},
                 {"year|years", 31557600}};
    for (size_t i = 0; i < NNI_COUNT(units); i++)
        if (is_token_in(token, units[i].names))
            return units[i].seconds;
    return 0;
}

static void apply_stated_unit(const char *unit, nni_column_name *result)
{
    name_token token, next;
    if (!unit || !*unit)
        return;
    const int is_one_token = read_name_token(&unit, &token) && !read_name_token(&unit, &next);
    result->unit_seconds = is_one_token ? get_unit_seconds(token) : 0;
    result->has_other_unit = result->unit_seconds == 0;
    result->mentions_time |= !result->has_other_unit;
}

/* How many tokens of a name belong to each vocabulary. */
typedef struct token_counts {
    uint32_t total, time, time_context, identifier, run;
} token_counts;

static void count_name_token(name_token token, int is_whole_name, token_counts *counts,
                             nni_column_name *result)
{
    /* A first token of one letter is a symbol, not a unit, and "T" is a temperature. */
    const int is_symbol = !counts->total++ && token.length == 1;
    const double seconds = is_symbol ? 0 : get_unit_seconds(token);
    const int is_time_word = is_symbol ? *token.text == 't' && !nni_is_digit(token.text[1])
                                       : is_token_in(token, TIME_WORDS);
    counts->time += is_time_word || (is_whole_name && seconds > 0);
    counts->time_context += is_time_word || seconds > 0 || is_token_in(token, TIME_QUALIFIERS);
    counts->identifier += (uint32_t)is_token_in(token, IDENTIFIER_WORDS);
    counts->run += (uint32_t)is_token_in(token, RUN_WORDS);
    result->unit_seconds = seconds > 0 ? seconds : result->unit_seconds;
    result->mentions_time = is_time_word || seconds > 0;
    result->has_other_unit = !is_symbol && is_token_in(token, OTHER_UNITS);
}

nni_column_name nni_analyze_column_name(const nn_table *table, uint32_t column)
{
    nni_column_name result = {0};
    token_counts counts = {0};
    const int is_named = table->columns[column].named;
    const char *const name = is_named ? nni_table_name(table, column) : "";
    name_token token;
    for (const char *cursor = name; read_name_token(&cursor, &token);)
        count_name_token(token, token.length == strlen(name), &counts, &result);
    result.is_time = counts.time && counts.time_context == counts.total;
    result.mentions_time |= result.is_time;
    result.is_run = counts.run && counts.run + counts.identifier == counts.total;
    /* A data frame is saved with its index in a first column that has no name. */
    result.is_identifier =
        is_named ? !strcmp(name, "#") || (counts.total && counts.identifier == counts.total)
                 : !column && table->has_header;
    apply_stated_unit(nni_table_get_unit(table, column), &result);
    return result;
}

#endif
