/* The first lines of a text, from which the row model and the layout are found. */
#ifndef NNI_TABLE_SAMPLE_H
#define NNI_TABLE_SAMPLE_H

#include "table_reader.h"

#if __STDC_HOSTED__

/* A record that is not blank. */
typedef struct nni_sample_line {
    nni_record record;
    nni_record_fit fit;
    uint32_t line;
    uint32_t value_count; /* in any column */
    nni_field first_field;
} nni_sample_line;

typedef struct nni_sample {
    nni_reader *reader;
    nni_sample_line *lines;
    uint32_t count;
    uint32_t first_candidate; /* the first line that may be data */
    uint32_t extent;          /* the most cells in a data row */
    uint32_t typical_values;  /* the mean number of values in a data row */
} nni_sample;

/* Splits and classifies a line again. Returns the reader's fields. */
const nni_field *nni_get_sample_fields(const nni_sample *sample, uint32_t index);

/* Sets nni_reader::model, whose slot_count is given, and the fit of each line. */
nn_status nni_build_row_model(nni_sample *sample);

/* The index of the first data row, which is sample->count if there is none. */
nn_status nni_find_first_row(const nni_sample *sample, uint32_t *first_row);

/* Whether a line has the width of a row and no text in place of a value. */
int nni_matches_row_model(const nni_sample *sample, uint32_t index);

/* Whether the numbers in a line are names: 0, 1, 2 or a rising scale such as wavelengths. */
int nni_has_numbered_names(const nni_sample *sample, uint32_t index);

/* The index of the header among the lines above `first_row`, or `first_row` if there is none. */
uint32_t nni_find_header(const nni_sample *sample, uint32_t first_row);

/* Splits a line into names in the reader's fields. Returns 1 if they line up with the columns. */
int nni_split_header(const nni_sample *sample, uint32_t index, nni_record *record);

/* Whether a line is "-,-": under a header, the units of dimensionless columns. */
static inline int nni_has_only_dashes(const nni_sample_line *line)
{
    const nni_text_span text = nni_get_payload_span(&line->record);
    return strspn(text.text, "-,;| \t\"") >= text.length;
}

static inline int nni_has_data_width(const nni_sample *sample, uint32_t index)
{
    return nni_has_row_width(&sample->reader->model, &sample->lines[index].record);
}

#endif
#endif
