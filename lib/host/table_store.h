/* How a table is held. A cell is one float: a number as itself, an empty cell as NaN, and a text as
 * a NaN whose payload counts the table's words. So a table of numbers is already a matrix. */
#ifndef NNI_TABLE_STORE_H
#define NNI_TABLE_STORE_H

#include "../../include/nncore/table.h"
#include "../base/bytes.h"
#include "number_text.h"
#include "table_roles.h"

#if __STDC_HOSTED__

#define NNI_EMPTY_CELL 0x7FC00000u
#define NNI_FIRST_WORD 0xFF800001u
#define NNI_NO_COLUMN UINT32_MAX

/* Cells are moved as bits, since some machines change a NaN that passes through a register. */
typedef nni_word nni_cell;

static inline int nni_cell_is_number(nni_cell cell)
{
    return (cell.bits & NNI_INFINITY_BITS) != NNI_INFINITY_BITS;
}

static inline int nni_cell_is_word(nni_cell cell)
{
    return cell.bits >= NNI_FIRST_WORD;
}

static inline int nni_cell_is_whole(nni_cell cell)
{
    return nni_cell_is_number(cell) && nni_abs(cell.value) < (float)(1u << 31) &&
           (float)(int32_t)cell.value == cell.value;
}

/* Different texts, numbered in the order in which they came. */
typedef struct nni_words {
    char *text; /* each with its terminator */
    uint32_t *starts, *slots;
    size_t text_bytes, text_capacity, start_capacity;
    uint32_t count, slot_count;
} nni_words;

nn_status nni_words_add(nni_words *words, const char *text, size_t length, uint32_t *index);
int nni_words_find(const nni_words *words, const char *text, size_t length, uint32_t *index);
void nni_words_free(nni_words *words); /* and leaves it empty */

static inline const char *nni_words_at(const nni_words *words, uint32_t index)
{
    return words->text + words->starts[index];
}

/* Whether a column stores the digits that a float loses. */
typedef enum nni_precision {
    NNI_PRECISION_UNUSED,  /* no number so far had more than 7 digits */
    NNI_PRECISION_KEPT,    /* until a review finds that the extra digits do not matter */
    NNI_PRECISION_DROPPED, /* until a review finds that they do */
    NNI_PRECISION_PINNED,  /* always kept */
    NNI_PRECISION_FLOAT32  /* the source is float32, so the cells are exact */
} nni_precision;

typedef struct nni_column {
    uint8_t named;                  /* by the source */
    uint8_t is_output;              /* of a FANN file */
    uint8_t holds_text;             /* whatever its cells look like */
    uint8_t holds_dates;            /* or times of day, as seconds */
    uint8_t precision;              /* nni_precision */
    uint8_t expects_numbers;        /* the model has a numeric port for it */
    uint8_t has_model_categories;   /* the model has text categories for it */
    uint8_t has_quoted_markers;     /* "NA" in quotes, which is a category if the column is text */
    uint8_t has_affixes;            /* it is numeric, and cell_label and cell_unit are decided */
    uint16_t date_order;            /* NNI_FIELD_DAY_FIRST, NNI_FIELD_MONTH_FIRST or 0 */
    uint32_t cell_label, cell_unit; /* indexes in nn_table::affixes plus 1, or 0 */
    uint32_t vague_line;            /* of a date that can be read in two ways */
    uint32_t unit;                  /* index in nn_table::units plus 1, or 0 */
    double *precise; /* for the first precise_count rows; 0 where the cell suffices */
    size_t precise_count, precise_capacity;
    uint32_t kind, categories;
    size_t empty, words, first_word; /* cells, cells and a row */
    uint64_t filled;                 /* empty cells that were encoded, over all batches */
} nni_column;

/* A table holds one remark on each topic, so that a count can be brought up to date. */
typedef enum nni_topic {
    NNI_ON_TITLE,
    NNI_ON_HEADER,
    NNI_ON_NAMES,
    NNI_ON_UNITS,
    NNI_ON_DECIMAL,
    NNI_ON_THOUSANDS,
    NNI_ON_BLANKS,
    NNI_ON_COMMENTS,
    NNI_ON_REPEATS,
    NNI_ON_LINE_BREAKS,
    NNI_ON_FOOTER,
    NNI_ON_STATUS_LINES,
    NNI_ON_TRUNCATED_LINES,
    NNI_ON_SIDE_METADATA,
    NNI_ON_TIMESTAMP_PREFIX,
    NNI_ON_MISSING_MARKERS,
    NNI_ON_MARKER_CATEGORIES,
    NNI_ON_EMPTY_COLUMNS,
    NNI_ON_TEXT_COLUMNS,
    NNI_ON_TIME_COLUMNS,
    NNI_ON_ROW_NUMBERS,
    NNI_ON_CATEGORIES,
    NNI_ON_MIXED,
    NNI_ON_SPELLING,
    NNI_ON_RARE,
    NNI_ON_DATES,
    NNI_ON_INPUT_GAPS,
    NNI_ON_JUMPS,
    NNI_ON_CLASSES,
    NNI_ON_ORDER,
    NNI_ON_NO_TARGET,
    NNI_ON_FILLED,
    NNI_ON_RESAMPLING,
    NNI_ON_RUNS,
    NNI_ON_WARMUP,
    NNI_ON_RANGES,
    NNI_TOPICS
} nni_topic;

enum { NNI_REMARK_BYTES = 400 };

/* From this row on, each row is on the line after the last one's. */
typedef struct nni_line_run {
    uint32_t row, line;
} nni_line_run;

typedef enum nni_boundary_kind {
    NNI_BOUNDARY_BLANK,      /* a blank line */
    NNI_BOUNDARY_SEPARATORS, /* a line of bare separators */
    NNI_BOUNDARY_HEADER,     /* a repeated header */
    NNI_BOUNDARY_STATUS      /* a status line */
} nni_boundary_kind;

/* A skipped line that stood before `row`, which may equal nn_table::rows. */
typedef struct nni_row_boundary {
    uint32_t row, kind;
} nni_row_boundary;

/* How the source writes numbers and missing values. */
typedef struct nni_cell_format {
    char decimal;             /* '.', ',', or 0 while it is undecided */
    uint8_t allows_grouping;  /* the other of '.' and ',' is a thousands separator */
    uint8_t has_semicolons;   /* as the field separator, which suggests decimal commas */
    uint32_t numeric_markers; /* bits of the markers that numeric columns have used */
    nni_words missing;        /* nn_source::missing */
} nni_cell_format;

struct nn_table {
    nni_cell *cells;
    size_t rows, cell_capacity;
    uint32_t stride, width; /* columns held, and those that count */
    nni_column *columns;
    nni_words names; /* one for each column */
    nni_words words;
    nni_line_run *runs;
    size_t run_count, run_capacity;
    nni_table_roles roles;
    nni_row_boundary *boundaries; /* sorted by row; of this batch */
    size_t boundary_count, boundary_capacity;
    nni_words units, affixes;
    nni_words model_markers; /* categories of the model that are also missing-value markers */
    nni_cell_format format;
    size_t next_precision_review; /* a row count */
    struct nni_reader *reader;    /* while there is more to read */
    int streams, has_header, from_memory;
    uint64_t left_out;                    /* rows without a target, over all batches */
    uint32_t first_left_out, header_line; /* lines, or 0 */
    char path[160];
    char remarks[NNI_TOPICS][NNI_REMARK_BYTES];
};

/* Makes room for `count` items. Returns the array, or NULL and leaves it as it was. */
void *nni_grow(void *array, size_t *capacity, size_t count, size_t item_bytes);

/* Building a table: its width, a name for each column in turn (or none), then rows. */
nn_table *nni_table_new(const char *path);
nn_status nni_table_set_width(nn_table *table, uint32_t width);
nn_status nni_table_add_name(nn_table *table, const char *name, size_t length);
nn_status nni_table_add_row(nn_table *table, uint32_t line, nni_cell **row);
nn_status nni_table_add_word(nn_table *table, const char *text, size_t length, nni_cell *cell);

nn_status nni_table_add_boundary(nn_table *table, nni_boundary_kind kind);
nn_status nni_table_set_unit(nn_table *table, uint32_t column, const char *unit, size_t length);

/* Copies nn_source::decimal and nn_source::missing. */
nn_status nni_table_set_format(nn_table *table, const nn_source *source);

/* Marks the named columns that `model`, which may be NULL, holds as numbers or categories. */
nn_status nni_table_apply_model(nn_table *table, const nn_net *model);

/* Removes all rows, with their texts, boundaries and extra digits. */
void nni_table_clear_rows(nn_table *table);

/* Records the full value of a cell that already holds it as a float. */
nn_status nni_table_set_precise(nn_table *table, size_t row, uint32_t column, double value);

/* Decides from the rows so far which columns keep their extra digits. */
void nni_table_review_precision(nn_table *table);

/* Decides the kind of each column. Unless `lazy`, a typo is an error. */
nn_status nni_table_survey(nn_table *table, int lazy, nn_error *error);

/* Fails unless all of a column's cells are numbers or empty. */
nn_status nni_table_need_numbers(const nn_table *table, uint32_t index, nn_error *error);

/* The different cells of a column, in the order of their bits. It stops at one too many. */
typedef struct nni_cell_set {
    uint32_t count;
    uint32_t bits[NN_MAX_CATEGORIES + 1];
} nni_cell_set;

/* Leaves out empty cells, and rows whose `keep` is 0 unless that is NULL. */
void nni_table_collect(const nn_table *table, uint32_t column, const uint8_t *keep,
                       nni_cell_set *set);

/* The place of the first entry that is not below `bits`. */
uint32_t nni_search_bits(const uint32_t *sorted, uint32_t count, uint32_t bits);

static inline nni_cell nni_table_cell(const nn_table *table, size_t row, uint32_t column)
{
    return table->cells[row * table->stride + column];
}

static inline const char *nni_table_name(const nn_table *table, uint32_t column)
{
    return nni_words_at(&table->names, column);
}

/* The unit that the source states for a column, or NULL. */
static inline const char *nni_table_get_unit(const nn_table *table, uint32_t column)
{
    const uint32_t unit = table->columns[column].unit;
    return unit ? nni_words_at(&table->units, unit - 1) : NULL;
}

/* A cell's word, or its number written to NN_FLOAT_TEXT bytes. */
const char *nni_cell_text(const nn_table *table, nni_cell cell, char *number);

/* The column of this name, in this letter case or else in just one other; or NNI_NO_COLUMN. */
uint32_t nni_table_match(const nn_table *table, const char *name);

/* Whether `length` bytes spell `text`, or one of the words in a lower-case "a|list", in any letter
 * case. */
int nni_same_letters(const char *bytes, size_t length, const char *text);
int nni_is_one_of(const char *bytes, size_t length, const char *list);

void nni_remark(nn_table *table, nni_topic topic, const char *format, ...) NNI_PRINTF(3, 4);

/* nni_fail() with the path and place in front. `line` may be 0, and `column` NNI_NO_COLUMN. */
nn_status nni_table_fail(const nn_table *table, nn_error *error, nn_status status, uint32_t line,
                         uint32_t column, const char *format, ...) NNI_PRINTF(6, 7);

/* The message for a status that the calls above return without one. NN_OK passes through. */
nn_status nni_table_explain(const nn_table *table, nn_error *error, nn_status status);

/* Names for a message: "a", "b" and 7 more. Start from zeros. */
typedef struct nni_name_list {
    uint32_t count, shown;
    size_t length;
    char text[260];
} nni_name_list;

/* `note`, unless it is 0, follows the name in brackets. */
void nni_list_name(nni_name_list *list, const char *name, uint64_t note);

static inline const char *nni_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void nni_reader_destroy(struct nni_reader *reader);

#endif
#endif
