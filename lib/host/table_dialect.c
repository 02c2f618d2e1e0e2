/* Finds the separator, the timestamp prefix and the decimal mark from the sample. */
#include "table_reader.h"

#if __STDC_HOSTED__

enum { MAX_WIDTH_BINS = 64, MAX_WEIGHTED_VALUES = 8 };

/* Text that holds another separator suggests that the record was split at the wrong one. */
static int holds_other_separator(const nni_field *field)
{
    if (field->type != NNI_FIELD_TEXT || field->flags & NNI_FIELD_QUOTED)
        return 0;
    const int has_brackets = *field->text == '(' && field->text[field->length - 1] == ')';
    for (uint32_t i = 0; i < field->length; i++)
        if ((field->text[i] == ',' && !has_brackets) || field->text[i] == ';' ||
            field->text[i] == '\t' || field->text[i] == '|')
            return 1;
    return 0;
}

/* The records of the sample that have one number of fields. */
typedef struct width_bin {
    uint32_t field_count;
    uint32_t weight; /* how much they resemble data rather than settings */
    uint32_t score;  /* for being split into clean values */
} width_bin;

/* Whether a whole line is one value. "100 200" is not, and neither is "12 idle". */
static int is_single_value(const nni_reader *reader, const nni_field *field)
{
    nni_quantity quantity;
    if (field->type == NNI_FIELD_QUANTITY)
        return nni_parse_quantity(field, reader->format, &quantity) &&
               (!quantity.unit.length || nni_is_known_unit(quantity.unit));
    return nni_field_is_value(field) && !(field->flags & NNI_FIELD_GROUPED);
}

static void add_to_width_bin(const nni_reader *reader, const nni_record *record, width_bin *bin)
{
    uint32_t values = 0, quantities = 0, texts = 0;
    const uint32_t cell_count = (uint32_t)nni_max(record->extent, 1);
    int is_missplit = 0;
    for (uint32_t i = 0; i < record->extent && i < NN_MAX_COLUMNS; i++) {
        const nni_field *field = &reader->fields[i];
        values += nni_field_is_value(field) || field->type == NNI_FIELD_MISSING;
        quantities += field->type == NNI_FIELD_QUANTITY;
        texts += field->type == NNI_FIELD_TEXT;
        is_missplit |= holds_other_separator(field);
    }
    const uint32_t value_weight = reader->fields[0].type == NNI_FIELD_TEXT ? 4 : 16;
    bin->weight += nni_is_comment(record->payload) ? 1
                   : values ? value_weight * (uint32_t)nni_min(values, MAX_WEIGHTED_VALUES)
                            : 2;
    const uint32_t score =
        record->count > 1 ? (100 + (100 * values - 25 * quantities) / cell_count) >> is_missplit
        : is_single_value(reader, &reader->fields[0]) ? 160
                                                      : 0;
    /* Lines without text count more, so that a long preamble does not decide. */
    bin->score += texts || quantities ? score : 2 * score;
}

static width_bin find_usual_width(nni_reader *reader)
{
    width_bin bins[MAX_WIDTH_BINS], best = {0, 0, 0};
    uint32_t count = 0;
    for (nni_sample_cursor cursor = nni_start_sample(reader);
         nni_advance_sample(reader, &cursor);) {
        uint32_t i = 0;
        while (i < count && bins[i].field_count != cursor.record.count)
            i++;
        if (i == count) {
            i = count < MAX_WIDTH_BINS ? count++ : count - 1;
            bins[i] = (width_bin){cursor.record.count, 0, 0};
        }
        add_to_width_bin(reader, &cursor.record, &bins[i]);
        if (bins[i].weight > best.weight || bins[i].field_count == best.field_count ||
            (bins[i].weight == best.weight && bins[i].field_count > best.field_count))
            best = bins[i];
    }
    return best;
}

typedef struct dialect_candidate {
    nni_dialect dialect;
    uint32_t field_count, score, weight;
} dialect_candidate;

/* Blanks also stand inside text, so they have to do clearly better than the other separators. */
static void try_separators(nni_reader *reader, const char *separators, uint32_t min_field_count,
                           dialect_candidate *best)
{
    for (; *separators; separators++) {
        if (min_field_count > 1 && !strchr(reader->position, *separators))
            continue;
        reader->dialect.separator = *separators;
        const width_bin bin = find_usual_width(reader);
        if (*separators == ' ' && best->dialect.separator == '\t' &&
            2 * best->weight >= bin.weight && best->field_count >= bin.field_count)
            continue; /* blanks include tabs, and split the rows no further */
        const uint32_t score = bin.score * (*separators == ' ' ? 85 : 100);
        if (bin.field_count >= min_field_count && (score > best->score || !best->field_count))
            *best = (dialect_candidate){reader->dialect, bin.field_count, score, bin.weight};
    }
}

/* The kind of prefix that most lines with a digit have. */
static nni_prefix_kind detect_prefix_kind(const nni_reader *reader)
{
    uint32_t counts[NNI_PREFIX_MARKED + 1] = {0}, total = 0;
    for (const char *line = reader->position; *line && total < 400; line += strspn(line, "\r\n")) {
        nni_text_span timestamp;
        const char *payload;
        const size_t length = strcspn(line, "\r\n");
        if (strcspn(line, "0123456789\r\n") < length) {
            counts[nni_scan_line_prefix(line, &timestamp, &payload)]++;
            total++;
        }
        line += length;
    }
    return 2 * counts[NNI_PREFIX_MARKED] > total  ? NNI_PREFIX_MARKED
           : 2 * counts[NNI_PREFIX_PLAIN] > total ? NNI_PREFIX_PLAIN
                                                  : NNI_PREFIX_NONE;
}

static dialect_candidate choose_separator(nni_reader *reader, char separator)
{
    const char given[] = {separator, 0};
    const nni_prefix_kind prefix = detect_prefix_kind(reader);
    dialect_candidate best = {.dialect.separator = ';'};
    reader->dialect.has_timestamp_prefix = prefix == NNI_PREFIX_MARKED;
    if (separator) {
        try_separators(reader, given, 1, &best);
    } else {
        try_separators(reader, "\t;,| ", 2, &best);
        /* A single column, in which a comma can only be a decimal mark. */
        if (!best.field_count || best.dialect.separator == ' ')
            try_separators(reader, ";", 1, &best);
    }
    reader->dialect.has_timestamp_prefix = 1;
    if (prefix == NNI_PREFIX_PLAIN && separator != ' ')
        try_separators(reader, separator ? given : "\t;,|", 2, &best);
    return best;
}

/* Numbers that are valid with only one decimal mark. */
typedef struct decimal_votes {
    uint32_t points, commas, unquoted_points;
} decimal_votes;

static void add_decimal_vote(const nni_reader *reader, nni_field field, decimal_votes *votes)
{
    if (field.type == NNI_FIELD_NUMBER && !(field.flags & ~NNI_FIELD_LONG)) {
        if (!memchr(field.text, '.', field.length))
            return;
        votes->unquoted_points++;
        (void)nni_parse_number_field(&field, reader->format);
    }
    if (field.type != NNI_FIELD_NUMBER && field.type != NNI_FIELD_QUANTITY)
        return;
    votes->points += (field.flags & NNI_FIELD_DECIMAL_POINT) != 0;
    votes->commas += (field.flags & NNI_FIELD_DECIMAL_COMMA) != 0;
}

/* Leaves the mark undecided if no number in the sample shows it. */
static void detect_decimal_mark(nn_table *table, uint32_t field_count)
{
    enum { SUFFICIENT_VOTES = 200 };
    nni_reader *reader = table->reader;
    decimal_votes votes = {0, 0, 0};
    nni_sample_cursor cursor = nni_start_sample(reader);
    while ((cursor.count < 50 || votes.points + votes.commas < SUFFICIENT_VOTES) &&
           nni_advance_sample(reader, &cursor)) {
        const nni_record *record = &cursor.record;
        const int is_data = record->count >= field_count && record->extent <= field_count &&
                            !nni_is_comment(record->payload);
        for (uint32_t i = 0; is_data && i < record->extent && i < NN_MAX_COLUMNS; i++)
            add_decimal_vote(reader, reader->fields[i], &votes);
    }
    if (reader->dialect.separator == ',' && !votes.commas)
        votes.points += votes.unquoted_points;
    if (!votes.points && !votes.commas)
        return;
    table->format.allows_grouping = !votes.points || !votes.commas;
    table->format.decimal = votes.commas > votes.points ? ',' : '.';
    if (table->format.decimal == ',')
        nni_remark(table, NNI_ON_DECIMAL, "numbers have a decimal comma");
}

uint32_t nni_detect_dialect(nn_table *table, char separator)
{
    nni_reader *reader = table->reader;
    nni_cell_format *format = &table->format;
    reader->dialect =
        (nni_dialect){.fast_decimal = (char)(format->decimal ? format->decimal : '.')};
    const dialect_candidate best = choose_separator(reader, separator);
    reader->dialect = best.dialect;
    format->has_semicolons = best.dialect.separator == ';' && best.field_count > 1;
    if (!format->decimal)
        detect_decimal_mark(table, best.field_count);
    if (format->decimal || best.dialect.separator != ',')
        reader->dialect.fast_decimal = format->decimal;
    return best.field_count;
}

#endif
