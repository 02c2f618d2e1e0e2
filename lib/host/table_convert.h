/* Type inference for columns that hold texts, over all rows and the same for files and arrays: the
 * evidence (table_evidence.c), the conversion to numbers or dates (table_convert.c), and missing
 * values (table_missing.c). table_survey.c runs them. */
#ifndef NNI_TABLE_CONVERT_H
#define NNI_TABLE_CONVERT_H

#include "table_field.h"

#if __STDC_HOSTED__

/* What surrounds the number in each cell of a column. Both are empty for plain numbers. */
typedef struct nni_affixes {
    nni_text_span label, unit;
} nni_affixes;

typedef enum nni_content {
    NNI_CONTENT_TEXT,
    NNI_CONTENT_TUPLE, /* one constant list of numbers */
    NNI_CONTENT_NUMBERS,
    NNI_CONTENT_DATES
} nni_content;

/* Decides what a column with texts is meant to hold, and finds its commonest affixes. `set` is
 * scratch memory. */
nni_content nni_infer_column_content(const nn_table *table, uint32_t column, nni_cell_set *set,
                                     nni_affixes *affixes);

/* Parses a text as a number with these affixes. The type is NUMBER, MISSING, or else TEXT. */
nni_field nni_parse_affixed_number(const char *text, const nni_affixes *affixes,
                                   const nni_cell_format *format);

/* Whether a text is a bracketed list of several numbers, such as "(1.5, 2)". */
int nni_is_number_tuple(const char *text);

/* Each converts the texts that it can; the others remain, and are errors when they are used. */
nn_status nni_convert_to_numbers(nn_table *table, uint32_t column, const nni_affixes *affixes);
nn_status nni_convert_to_dates(nn_table *table, uint32_t column);

/* In a column with affixes, makes each number other than 0 that lacks them a text, so a bad cell.
 */
nn_status nni_reject_bare_numbers(nn_table *table, uint32_t column);

/* Copies the affixes of a numeric column, unless an earlier batch has decided them. */
nn_status nni_set_column_affixes(nn_table *table, uint32_t column, const nni_affixes *affixes);

/* The affixes that a numeric column was found to have. */
nni_affixes nni_get_column_affixes(const nn_table *table, uint32_t column);

/* Empties the cells of a text column that are missing-value markers. */
void nni_clear_text_markers(nn_table *table, uint32_t column, nni_cell_set *set);

/* Empties the numbers of a column that nn_source::missing lists. */
void nni_clear_declared_numbers(nn_table *table, uint32_t column);

static inline nni_cell *nni_get_cell_pointer(const nn_table *table, size_t row, uint32_t column)
{
    return &table->cells[row * table->stride + column];
}

static inline nni_field nni_create_text_field(const char *text)
{
    return nni_create_field(text, text + strlen(text));
}

#endif
#endif
