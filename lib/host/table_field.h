/* The syntax of one cell: numbers and missing-value markers (table_field.c), numbers with a label
 * or unit (table_quantity.c), and dates and times (table_date.c). */
#ifndef NNI_TABLE_FIELD_H
#define NNI_TABLE_FIELD_H

#include "table_store.h"

#if __STDC_HOSTED__

typedef enum nni_field_type {
    NNI_FIELD_BLANK,
    NNI_FIELD_MISSING, /* a marker such as NA */
    NNI_FIELD_TEXT,    /* or not classified yet */
    NNI_FIELD_NUMBER,
    NNI_FIELD_QUANTITY, /* a number with a label or unit */
    NNI_FIELD_DATE      /* or a time of day */
} nni_field_type;

enum nni_field_flag {
    NNI_FIELD_QUOTED = 1,
    NNI_FIELD_LONG = 2,           /* a number that may have more than 7 digits */
    NNI_FIELD_GROUPED = 4,        /* a number with thousands separators */
    NNI_FIELD_DECIMAL_POINT = 8,  /* a number that is valid only with this decimal mark */
    NNI_FIELD_DECIMAL_COMMA = 16, /* likewise */
    NNI_FIELD_RADIX = 32,         /* a hexadecimal or binary number, in `precise` */
    NNI_FIELD_DAY_FIRST = 64,     /* a date that is valid only in this order */
    NNI_FIELD_MONTH_FIRST = 128,  /* likewise */
    NNI_FIELD_AMBIGUOUS = 256,    /* 1,234 or 01/02/2024, while the format is undecided */
    NNI_FIELD_LABELLED = 512,     /* a quantity that starts with a name */
    NNI_FIELD_TIME_OF_DAY = 1024  /* a date that has one */
};

typedef struct nni_field {
    const char *text; /* without the blanks and quotes around it; not terminated */
    uint32_t length;
    float value;
    double precise; /* of a date, or with NNI_FIELD_RADIX */
    uint16_t type, flags;
} nni_field;

typedef struct nni_text_span {
    const char *text;
    size_t length;
} nni_text_span;

static inline int nni_spans_equal(nni_text_span a, nni_text_span b)
{
    return a.length == b.length && (!a.length || !memcmp(a.text, b.text, a.length));
}

static inline nni_text_span nni_get_field_span(const nni_field *field)
{
    return (nni_text_span){field->text, field->length};
}

static inline int nni_is_ascii_letter(char c)
{
    return (unsigned char)((c | 32) - 'a') < 26;
}

/* An ASCII letter, or any byte outside ASCII. */
static inline int nni_is_name_letter(char c)
{
    return nni_is_ascii_letter(c) || (unsigned char)c >= 128;
}

static inline int nni_field_is_value(const nni_field *field)
{
    return field->type >= NNI_FIELD_NUMBER;
}

/* An unclassified field, without blanks, no-break spaces and DOS's end-of-file character. */
nni_field nni_create_field(const char *start, const char *end);

/* Sets the type, value and flags of a field of type NNI_FIELD_TEXT. */
void nni_classify_field(nni_field *field, const nni_cell_format *format, uint16_t date_order);

/* Returns 1, and sets the value and flags, if the whole field is a number. */
int nni_parse_number_field(nni_field *field, const nni_cell_format *format);

/* The value of a parsed number or date in double precision. */
double nni_get_precise_value(const nni_field *field, const nni_cell_format *format);

/* Whether a text starts with a digit, after any sign, bracket or decimal mark. */
int nni_starts_like_number(nni_text_span text);

/* Where a standard missing-value marker applies. All apply in numeric columns. */
typedef enum nni_marker_scope {
    NNI_MARKER_NONE,
    NNI_MARKER_NUMERIC,     /* ovf: a category in a text column */
    NNI_MARKER_BY_EVIDENCE, /* NA: in a text column it may be either */
    NNI_MARKER_ANY_COLUMN   /* ? */
} nni_marker_scope;

/* `bit`, which may be NULL, receives the marker's bit in nni_cell_format::numeric_markers. */
nni_marker_scope nni_find_marker(nni_text_span text, uint32_t *bit);

/* "label number unit", where the label includes its colon or equals sign. */
typedef struct nni_quantity {
    nni_text_span label, unit;
    nni_field number;
} nni_quantity;

/* Returns 1 if the field is a number with a label, a unit, both or neither. */
int nni_parse_quantity(const nni_field *field, const nni_cell_format *format,
                       nni_quantity *quantity);

/* The end of the characters at `text` that may form a number, or `text` if there are none. */
const char *nni_find_number_end(const char *text, const char *end, int allows_comma);

/* A label as a column name, without its punctuation. It may be empty. */
nni_text_span nni_get_label_name(nni_text_span label);

/* A unit without the brackets around it. */
nni_text_span nni_strip_unit_brackets(nni_text_span unit);

/* Whether a text is a common unit of measurement, with any SI prefix, or a ratio of such units. */
int nni_is_known_unit(nni_text_span text);

/* Parses the longest date or time at `text`. Sets the value and flags of `field` and returns the
 * end, or returns NULL. `order` is NNI_FIELD_DAY_FIRST, NNI_FIELD_MONTH_FIRST or 0. */
const char *nni_scan_timestamp(const char *text, const char *end, uint16_t order, nni_field *field);

/* The fast path for a whole field of the form 2024-01-31 13:00:00, with any fraction and Z. */
int nni_parse_common_timestamp(nni_field *field);

/* Stores a parsed number or date in the table, and records what it shows of the file's format. */
nn_status nni_table_store_value(nn_table *table, size_t row, uint32_t column,
                                const nni_field *field);

/* Records that a numeric column has a marker. `text` need not be a standard one. */
void nni_table_record_marker(nn_table *table, nni_text_span text);

/* Whether nn_source::missing lists this text. */
static inline int nni_is_declared_missing(const nni_cell_format *format, nni_text_span text)
{
    uint32_t index;
    return format->missing.count &&
           nni_words_find(&format->missing, text.text, text.length, &index);
}

#endif
#endif
