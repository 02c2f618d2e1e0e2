/** @file
 *  Tables: reading delimited text, and inspecting columns. dataset.h encodes them for a net.
 *
 *  The reader takes delimited text as people and instruments save it, and FANN's training files.
 *  Whatever it skips, retypes or infers becomes a *remark* on the table, for the caller to show.
 *  Nothing here depends on the locale, and all of it needs a hosted C library.
 *
 *  Columns count from 0 in arguments, and from 1 in text: in messages, and where a column is
 *  chosen by "a name or a number". Messages and remarks hold no control characters.
 */
#ifndef NNCORE_TABLE_H
#define NNCORE_TABLE_H

#include "net.h"

#ifdef __cplusplus
extern "C" {
#endif

#define NN_MAX_COLUMNS 65536u     /**< Columns in a table, and ports in its encoding. */
#define NN_MAX_CELLS 1073741824u  /**< Cells held at once, in a table or in its encoding. */
#define NN_MAX_ROW_BYTES 4194304u /**< Bytes of text in one row. */
#define NN_MAX_WORDS 8000000u     /**< Different texts held at once in a table's cells. */
#define NN_MAX_CATEGORIES 4096u   /**< Values of a text column that is encoded. */

/** Rows of cells under named columns. A cell takes 4 bytes. */
typedef struct nn_table nn_table;

/** Puts up to `capacity` bytes in `buffer` and their count in `bytes`, which is 0 only at the end.
 *  An error ends the reading and is passed on. */
typedef nn_status (*nn_read_callback)(void *user, void *buffer, size_t capacity, size_t *bytes);

/** The bits of nn_source::flags. */
enum nn_source_flag {
    NN_SOURCE_HEADER = 1,    /**< The first row holds names, even if they look like data. */
    NN_SOURCE_NO_HEADER = 2, /**< The first row is data, even if it looks like names. */
    NN_SOURCE_LAZY = 4       /**< A typo is an error only once its column is encoded. */
};

/** Where a table's text comes from: `read` if it is set, otherwise `data` if that is, otherwise
 *  the file at `path`. */
typedef struct nn_source {
    uint32_t size;          /**< `sizeof(nn_source)`. */
    uint32_t flags;         /**< Bits of ::nn_source_flag. */
    uint32_t separator;     /**< An ASCII character; ' ' for runs of blanks; 0 to find out. */
    uint32_t decimal;       /**< '.' or ','; 0 to find out. */
    const char *path;       /**< A file, or "-" for standard input. With `read` or `data`, only a
                                 name for messages, and may be NULL. */
    const void *data;       /**< Text in memory. */
    size_t bytes;           /**< Its length. */
    nn_read_callback read;  /**< Gives the text piece by piece. */
    void *user;             /**< Passed to `read`. */
    uint32_t header_line;   /**< The line, from 1, that holds the column names; 0 to detect it. */
    uint32_t missing_count; /**< Entries in `missing`. */
    const char *const *missing; /**< Texts (matched exactly) and numbers (matched by value) that
                                     mean an empty cell. They are copied. */
    const nn_net *model; /**< The model that the table is read for, or NULL. Its categorical columns
                              are read verbatim, and every line that has the width of the data is a
                              row. It is used only until the constructor returns. */
} nn_source;

/** @name Making a table
 *  The readers return ::NN_ERROR_IO, ::NN_ERROR_LIMIT, ::NN_ERROR_PARSE for a typo or a row that
 *  does not fit, and ::NN_ERROR_DATA when there are no rows.
 *  @{ */

/** Reads a whole file, or standard input for "-". nn_table_destroy() frees the table. */
nn_status nn_table_load(nn_table **table, const char *path, nn_error *error);

/** Reads a whole table from any source. */
nn_status nn_table_read(nn_table **table, const nn_source *source, nn_error *error);

/** Starts to read in constant memory: the table holds the first batch of rows. The source's `data`
 *  or `user` must outlive it. It is always ::NN_SOURCE_LAZY. */
nn_status nn_table_open(nn_table **table, const nn_source *source, nn_error *error);

/** Replaces the rows by the next batch. At the end, and after an error, the table has no rows. */
nn_status nn_table_next(nn_table *table, nn_error *error);

/** A column in the caller's memory. Set just one of `numbers`, `texts` and `seconds`. */
typedef struct nn_column_data {
    const char *name;         /**< Or NULL. */
    const float *numbers;     /**< One for each row; NaN for an empty cell. */
    const char *const *texts; /**< One for each row; NULL or "" for an empty cell. */
    const double *seconds;    /**< Timestamps, one for each row; NaN for an empty cell. */
} nn_column_data;

/** Makes a table from a copy of `count` columns. Its messages give rows, from 1, for lines. */
nn_status nn_table_create(nn_table **table, const nn_column_data *columns, uint32_t count,
                          size_t rows, nn_error *error);

/** The values of nn_column_array::type. */
enum nn_array_type {
    NN_ARRAY_FLOAT32 = 1, /**< `float`; NaN is an empty cell. */
    NN_ARRAY_FLOAT64 = 2, /**< `double`; NaN is an empty cell. */
    NN_ARRAY_SECONDS = 3, /**< `double` timestamps or durations; NaN is an empty cell. */
    NN_ARRAY_TEXT = 4,    /**< `const char *`, parsed as the cells of a file are: numbers, units,
                               dates and missing-value markers. NULL or "" is an empty cell. */
    NN_ARRAY_LABELS = 5   /**< `const char *`, verbatim categories. NULL or "" is an empty cell. */
};

/** A typed column in the caller's memory. */
typedef struct nn_column_array {
    uint32_t size;      /**< `sizeof(nn_column_array)`. */
    uint32_t type;      /**< One of ::nn_array_type. */
    const char *name;   /**< The column name, or NULL. */
    const void *values; /**< One element for each row. */
} nn_column_array;

/** Creates a table from a copy of typed columns. Its messages give rows, from 1, for lines.
 *  @param table   Receives the table, which nn_table_destroy() frees. Unchanged on failure.
 *  @param columns `count` pointers to columns.
 *  @param count   The number of columns, at least 1.
 *  @param rows    The number of elements in each column, at least 1.
 *  @param options NULL, or a source of which `missing`, `model`, `decimal` and ::NN_SOURCE_LAZY
 *                 apply.
 *  @param error   Receives the message on failure; may be NULL.
 *  @return ::NN_ERROR_NOT_FINITE for a number that is infinite as a `float`, and ::NN_ERROR_PARSE
 *          for a numeric ::NN_ARRAY_TEXT column with a cell that cannot be parsed. */
nn_status nn_table_create_from_arrays(nn_table **table, const nn_column_array *const *columns,
                                      uint32_t count, size_t rows, const nn_source *options,
                                      nn_error *error);

/** Frees a table, and closes its file. It does nothing for NULL. */
void nn_table_destroy(nn_table *table);

/** @} @name Looking at a table
 *  The table owns all text that these return, until the next call that may change it.
 *  @{ */

/** The values of nn_column::kind. */
enum nn_column_kind {
    NN_COLUMN_EMPTY = 0,     /**< No cell has a value. */
    NN_COLUMN_NUMBER = 1,    /**< Numbers. */
    NN_COLUMN_CATEGORY = 2,  /**< Text with few enough values to learn from. */
    NN_COLUMN_TEXT = 3,      /**< Text with too many, such as names. Not an input by default. */
    NN_COLUMN_TIME = 4,      /**< Timestamps. Not an input by default. */
    NN_COLUMN_ROW_NUMBER = 5 /**< A count of the rows. Not an input by default. */
};

/** What a table knows about a column, over the rows that it holds. */
typedef struct nn_column {
    uint32_t size;       /**< `sizeof(nn_column)`. */
    uint32_t kind;       /**< One of ::nn_column_kind. */
    uint32_t categories; /**< Different values in a column of text, counted up to one past
                              ::NN_MAX_CATEGORIES; otherwise 0. */
    uint32_t is_output;  /**< 1 for an output of a FANN training file. */
    const char *name;    /**< Unique; "column 3" and the like where the file gives none. */
    size_t empty;        /**< Cells that are blank, or hold a mark such as `NA` or `?`. */
    const char *unit;    /**< From a units row, or the constant unit in the cells; else NULL. */
} nn_column;

/** The number of rows held. */
size_t nn_table_rows(const nn_table *table);

/** The number of columns. Nameless empty ones at the right edge do not count; others that are
 *  ::NN_COLUMN_EMPTY do, so that each column keeps the number that it has in the file. */
uint32_t nn_table_columns(const nn_table *table);

/** Describes a column. Set `column->size` first. */
nn_status nn_table_get_column(const nn_table *table, uint32_t index, nn_column *column);

/** Finds a column by its name, by its name in another letter case if just one matches, or by its
 *  number from 1. @return ::NN_ERROR_DATA, with a message that lists the names. */
nn_status nn_table_find(const nn_table *table, const char *name, uint32_t *index, nn_error *error);

/** The number in a cell, or NaN when it holds none. A date is seconds since 1970, and a time of
 *  day is seconds since midnight. */
float nn_table_number(const nn_table *table, size_t row, uint32_t column);

/** Returns the number in a cell in double precision. Digits beyond a `float`'s are kept for dates,
 *  for monotonic columns, and for columns whose variation is small against their magnitude. In
 * other columns the result is accurate to at least a `float`'s precision.
 *  @param table  The table.
 *  @param row    The row, from 0, in the current batch.
 *  @param column The column, from 0.
 *  @return The value, or NaN if the cell holds no number or is out of range. */
double nn_table_get_number_f64(const nn_table *table, size_t row, uint32_t column);

/** The text in a cell, or NULL when it is empty or holds a number. */
const char *nn_table_text(const nn_table *table, size_t row, uint32_t column);

/** The line of the source, from 1, on which a row starts. */
uint32_t nn_table_line(const nn_table *table, size_t row);

/** Remark number `index`, one line without the file's name, or NULL past the last one. Encoding
 *  adds remarks and each batch updates their counts, so show them after the last such call. */
const char *nn_table_remark(const nn_table *table, uint32_t index);

/** @} @name Numbers and cells as text
 *  @{ */

#define NN_FLOAT_TEXT 20u /**< Bytes that always suffice for nn_format_float(). */

/** Reads all of `text` as a number with a decimal point, rounded to the nearest float.
 *  @return ::NN_ERROR_PARSE, or ::NN_ERROR_OVERFLOW when it is too large. */
nn_status nn_parse_float(const char *text, float *value);

/** Writes the fewest digits that read back as `value`, or "nan", "inf" or "-inf", and a
 *  terminator, to ::NN_FLOAT_TEXT bytes. @return The length. */
size_t nn_format_float(char *text, float value);

/** Writes `text` so that it is safe on a terminal: each control character, bidirectional
 *  controls included, becomes `?`.
 *  @return The length, as `snprintf` does: the result is cut short if that is `bytes` or more. */
size_t nn_format_text(char *buffer, size_t bytes, const char *text);

/** As nn_format_text(), for a cell of a CSV file: in quotes where needed, and after an apostrophe
 *  where a spreadsheet would see a formula. `2 * strlen(text) + 4` bytes suffice. */
size_t nn_format_cell(char *buffer, size_t bytes, const char *text);

/** @} */

#ifdef __cplusplus
}
#endif

#include "dataset.h"

#endif
