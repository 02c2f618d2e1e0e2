/* The text reader. table_source.c fills a buffer, and table_split.c splits it into records of
 * fields. From a sample of the first records, table_dialect.c finds the separator,
 * table_row_model.c builds a model of the data rows, and table_layout.c finds the header and the
 * first row. table_lines.c classifies every later line against the model, and table_read.c stores
 * the rows. table_fann.c and table_labelled.c read the two formats that are not one row of cells
 * per line. */
#ifndef NNI_TABLE_READER_H
#define NNI_TABLE_READER_H

#include "table_field.h"

#if __STDC_HOSTED__
#include <stdio.h>

typedef struct nni_dialect {
    char separator;    /* ' ' for runs of blanks */
    char fast_decimal; /* the mark that the tokenizer takes as decimal on its own, or 0 */
    uint8_t has_timestamp_prefix;
} nni_dialect;

/* One line, or more where quotes hold line breaks. Its fields are in nni_reader::fields. */
typedef struct nni_record {
    const char *start, *next;
    const char *payload;     /* after any timestamp prefix */
    nni_text_span timestamp; /* of the prefix; empty without one */
    uint32_t count;          /* fields */
    uint32_t extent;         /* fields up to the last that is not blank */
    uint32_t numbers;        /* fields that the tokenizer parsed as plain numbers */
    uint32_t lines;
    int has_open_quote;
} nni_record;

/* What the sample's data rows hold in a column. */
typedef enum nni_slot_type {
    NNI_SLOT_SPARSE, /* mostly nothing */
    NNI_SLOT_TEXT,
    NNI_SLOT_METADATA, /* part of a block of settings beside the data */
    NNI_SLOT_NUMBER,
    NNI_SLOT_DATE
} nni_slot_type;

typedef struct nni_slot {
    uint8_t type;
    uint8_t has_label;   /* its numbers follow a name */
    uint8_t has_texts;   /* among its numbers, as in 2, 4 and "more" */
    uint8_t is_constant; /* all of its texts are the same */
    uint8_t has_quotes;  /* around all of its texts */
} nni_slot;

/* The format of the last cell in the sample's rows, which shows whether a line was cut inside it.
 */
typedef struct nni_tail_model {
    uint32_t row_count, is_irregular;
    uint32_t fraction_length;    /* characters from the decimal mark on */
    uint32_t min_integer_length; /* characters before it */
} nni_tail_model;

typedef struct nni_row_model {
    nni_slot *slots;
    uint32_t slot_count;              /* the most cells that a row may have */
    uint32_t min_fields;              /* the fewest fields that it may have */
    uint32_t value_slots, text_slots; /* NUMBER or DATE; TEXT */
    nni_tail_model tail;
} nni_row_model;

/* The cells of a record, counted against the row model. */
typedef struct nni_record_fit {
    uint32_t values, markers; /* where values are expected */
    uint32_t malformed;       /* likewise: texts that start like numbers */
    uint32_t texts;           /* likewise: other texts */
    uint32_t labels;          /* cells where text is expected */
    uint32_t extras;          /* texts where nothing is expected */
} nni_record_fit;

typedef enum nni_line_kind {
    NNI_LINE_BLANK,
    NNI_LINE_SEPARATORS,
    NNI_LINE_COMMENT,
    NNI_LINE_HEADER, /* repeated */
    NNI_LINE_STATUS,
    NNI_LINE_TRUNCATED,
    NNI_LINE_FOOTER, /* the first line of one */
    NNI_LINE_ROW,
    NNI_LINE_WRONG_WIDTH,
    NNI_LINE_OTHER_HEADER
} nni_line_kind;

typedef struct nni_skipped_lines {
    uint32_t count, first_line;
    char excerpt[64];
} nni_skipped_lines;

typedef struct nni_reader {
    nn_source source;
    FILE *file;
    char *buffer; /* terminated and padded at `end`, and nowhere before */
    const char *position, *end;
    size_t capacity;
    int has_ended; /* the buffer holds the last of the text */
    uint32_t line; /* of `position` */
    nni_dialect dialect;
    const nni_cell_format *format;
    nni_field *fields; /* NN_MAX_COLUMNS, and one for all that follow */
    char *unquoted;
    size_t unquoted_capacity;
    /* Adds one row to the table, or none at the end. */
    nn_status (*read_row)(nn_table *table, nn_error *error);
    nni_row_model model;
    nni_words header_text, preamble_keys; /* to recognize these lines when they recur */
    uint32_t forced_row_line;             /* is data whatever it holds, or 0 */
    uint32_t last_status_line;
    int has_model; /* nn_source::model was given */
    uint32_t remaining_fann_rows;
    struct nni_labelled_format *labelled;
    nni_skipped_lines skipped[NNI_LINE_ROW];
} nni_reader;

/* table_source.c */

/* Keeps the text from `position` on, and fills the buffer, which doubles if it was full. */
nn_status nni_reader_fill(nn_table *table, nn_error *error);

/* Splits the next record without consuming it. Its count is 0 at the end. */
nn_status nni_peek_record(nn_table *table, nni_record *record, nn_error *error);
void nni_consume_record(nni_reader *reader, const nni_record *record);

/* Counts a line that is not a row, and records the boundary that it makes. */
nn_status nni_record_skipped_line(nn_table *table, nni_line_kind kind, const char *text);

/* The length of the line at `text`, up to what suits a message. */
int nni_get_excerpt_length(const char *text);

/* table_split.c */

/* Splits the record at `start`. Fields that are not plain numbers are left unclassified. Returns 0
 * when the buffer holds no whole record there. */
int nni_split_record(nni_reader *reader, const char *start, nni_record *record);

/* As nni_split_record(), and classifies every field. */
int nni_split_and_classify(nni_reader *reader, const char *start, nni_record *record);

/* Makes each "" in a quoted field one quote, in memory that lasts until the next call. */
nn_status nni_unquote_field(nni_reader *reader, nni_field *field);

/* table_prefix.c */

typedef enum nni_prefix_kind {
    NNI_PREFIX_NONE,
    NNI_PREFIX_PLAIN, /* a timestamp and a blank, which may be an ordinary first cell */
    NNI_PREFIX_MARKED /* in brackets, or before an arrow */
} nni_prefix_kind;

/* Finds a serial monitor's timestamp at the start of a line. Without one, `payload` is `line`. */
nni_prefix_kind nni_scan_line_prefix(const char *line, nni_text_span *timestamp,
                                     const char **payload);

/* Iterates over the nonblank records of the sample, which is the same in every dialect:
 * 200 lines that start with a number, or up to 1,000 that do not, as a preamble's lines may. */
typedef struct nni_sample_cursor {
    nni_record record;
    uint32_t line, count, weight;
} nni_sample_cursor;

nni_sample_cursor nni_start_sample(const nni_reader *reader);
int nni_advance_sample(nni_reader *reader, nni_sample_cursor *cursor);

/* table_dialect.c: sets the dialect and the decimal mark, and returns the usual number of fields.
 */
uint32_t nni_detect_dialect(nn_table *table, char separator);

/* table_layout.c: creates the columns, and leaves `position` on the first row. */
nn_status nni_detect_layout(nn_table *table, uint32_t field_count, nn_error *error);

/* table_lines.c */

/* Classifies the fields where values are expected, and counts them. */
nni_record_fit nni_fit_record(nni_reader *reader, const nni_record *record,
                              const nni_column *columns);

/* Removes settings that follow the cells of a row after a blank field. Returns 1 if there were any.
 */
int nni_trim_side_metadata(const nni_reader *reader, nni_record *record);

/* The record's fields are valid afterwards only for NNI_LINE_ROW. */
nni_line_kind nni_classify_line(nn_table *table, nni_record *record);

/* The text by which a line above the data is recognized if it recurs. */
nni_text_span nni_get_preamble_key(const nni_reader *reader, const nni_record *record);

void nni_add_tail_sample(nni_tail_model *tail, nni_text_span cell);
int nni_is_truncated_cell(const nni_tail_model *tail, nni_text_span cell);

/* table_read.c: stores a field in a column of the last row. `slot` says what the column holds. */
nn_status nni_store_field(nn_table *table, nni_field *field, uint32_t column, nni_slot slot);

/* Each sets nni_reader::read_row and creates the columns if the text has its format. */
nn_status nni_detect_fann_format(nn_table *table, nn_error *error);
nn_status nni_detect_labelled_format(nn_table *table);
void nni_labelled_format_destroy(struct nni_labelled_format *format);

/* Names the last column, which holds the timestamps of the line prefix. `name` may be empty. */
nn_status nni_add_timestamp_column(nn_table *table, nni_text_span name);

/* Stores the timestamp of a line prefix in the last column of the last row. */
nn_status nni_store_timestamp(nn_table *table, nni_text_span timestamp);

/* The start of the next line, given the end of one. Text that was converted twice has CR CR LF, and
 * some firmware prints LF CR. */
static inline const char *nni_skip_line_break(const char *end)
{
    if (*end == '\n')
        return end + 1 + (end[1] == '\r' && end[2] != '\n' && end[2] != '\r');
    if (!*end)
        return end;
    return end + (end[1] == '\n' ? 2 : end[1] == '\r' && end[2] == '\n' ? 3 : 1);
}

/* A spreadsheet's errors, such as #N/A and #DIV/0!, start no comment. */
static inline int nni_is_comment(const char *line)
{
    return *line == '#' && strncmp(line, "#N/A", 4) != 0 &&
           !strchr("!?", line[strcspn(line, ",;| \t\r\n") - 1]);
}

static inline int nni_is_value_slot(nni_slot slot)
{
    return slot.type >= NNI_SLOT_NUMBER;
}

static inline int nni_has_row_width(const nni_row_model *model, const nni_record *record)
{
    return record->count >= model->min_fields && record->extent <= model->slot_count;
}

/* Whether the record is the last of the text and lacks its line break. */
static inline int nni_is_unterminated(const nni_reader *reader, const nni_record *record)
{
    return record->next == reader->end && record->next[-1] != '\n' && record->next[-1] != '\r';
}

static inline nni_text_span nni_get_payload_span(const nni_record *record)
{
    return (nni_text_span){record->payload, strcspn(record->payload, "\r\n")};
}

#endif
#endif
