/* Lines in which each value follows its name: "temp: 21.5 C  hum=40%", or flat JSON objects. */
#ifndef NNI_TABLE_LABELLED_H
#define NNI_TABLE_LABELLED_H

#include "table_reader.h"

#if __STDC_HOSTED__

enum { NNI_MAX_LABELLED_CELLS = 512 };

typedef struct nni_labelled_cell {
    nni_text_span name;  /* its own, or else that of the cell before; may be empty */
    nni_text_span group; /* that an axis name such as "Y" belongs to, or empty */
    nni_text_span value; /* with its unit */
    uint8_t has_label, is_text;
} nni_labelled_cell;

typedef struct nni_labelled_line {
    nni_text_span timestamp;
    uint32_t count;
    uint32_t number_count, labelled_number_count; /* dates and markers count as numbers */
    nni_labelled_cell cells[NNI_MAX_LABELLED_CELLS];
} nni_labelled_line;

/* Splits the terminated line at `text`. `decimal` is ',' if that is the decimal mark. */
void nni_split_labelled_line(const char *text, char decimal, nni_labelled_line *line);

#endif
#endif
