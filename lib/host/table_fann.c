/* Reads the training files of the FANN library as tables. */
#include "table_reader.h"

#if __STDC_HOSTED__
#include <inttypes.h>

/* A FANN training file starts with its counts of rows, inputs and outputs. Each row then takes two
 * lines, or one. */
static int parse_fann_counts(nni_reader *reader, uint32_t counts[3])
{
    nni_record record;
    if (!nni_split_record(reader, reader->position, &record) || record.count != 3 ||
        record.numbers != 3)
        return 0;
    for (int i = 0; i < 3; i++) {
        const nni_field *field = &reader->fields[i];
        if (field->length > 9 || strspn(field->text, "0123456789") != field->length ||
            field->value < 1)
            return 0;
        counts[i] = 0;
        for (uint32_t k = 0; k < field->length; k++)
            counts[i] = counts[i] * 10 + (uint32_t)(field->text[k] - '0');
    }
    uint32_t lines = 0, lengths[2] = {0, 0};
    while (nni_split_record(reader, record.next, &record))
        if (record.extent && lines++ < 2)
            lengths[lines - 1] = record.count;
    const int has_two_lines = lengths[0] == counts[1] && lengths[1] == counts[2];
    if (!has_two_lines && lengths[0] != counts[1] + counts[2])
        return 0;
    /* With three numbers on every line, only the count of rows tells it from a plain table. */
    const uint32_t expected = counts[0] << has_two_lines;
    return lengths[0] != 3 || (has_two_lines && lengths[1] != 3) ||
           (reader->has_ended ? lines == expected : lines < expected);
}

static nn_status read_fann_row(nn_table *table, nn_error *error)
{
    nni_reader *reader = table->reader;
    nni_cell *row = NULL;
    for (uint32_t done = 0; done < table->stride;) {
        nni_record record;
        nn_status status = nni_peek_record(table, &record, error);
        if (status != NN_OK || (!record.count && !reader->remaining_fann_rows))
            return status;
        if (!record.count || (record.extent && !reader->remaining_fann_rows))
            return nni_table_fail(
                table, error, NN_ERROR_PARSE, reader->line, NNI_NO_COLUMN,
                "there are %s rows than the first line of this FANN file promises",
                record.count ? "more" : "fewer");
        const uint32_t end = done + record.extent;
        if (record.extent && end != table->stride &&
            (end > table->stride || table->columns[end - 1].is_output ||
             !table->columns[end].is_output))
            return nni_table_fail(table, error, NN_ERROR_PARSE, reader->line, NNI_NO_COLUMN,
                                  "%" PRIu32
                                  " number%s, unlike the first line of this FANN file says",
                                  record.extent, nni_plural(record.extent));
        if (record.extent && !row)
            status = nni_table_add_row(table, reader->line, &row);
        for (uint32_t i = 0; i < record.extent && status == NN_OK; i++)
            status = nni_store_field(table, &reader->fields[i], done + i,
                                     (nni_slot){.type = NNI_SLOT_NUMBER});
        if (status != NN_OK)
            return nni_table_explain(table, error, status);
        done = end;
        nni_consume_record(reader, &record);
    }
    reader->remaining_fann_rows--;
    return NN_OK;
}

static nn_status set_fann_columns(nn_table *table, const uint32_t counts[3], nn_error *error)
{
    nni_reader *reader = table->reader;
    const uint32_t width = counts[1] + counts[2];
    const int too_long = !table->streams && (uint64_t)counts[0] * width > NN_MAX_CELLS;
    nn_status status = too_long ? NN_ERROR_LIMIT : nni_table_set_width(table, width);
    for (uint32_t i = 0; i < width && status == NN_OK; i++) {
        table->columns[i].is_output = i >= counts[1];
        status = nni_table_add_name(table, NULL, 0);
    }
    nni_record record;
    (void)nni_split_record(reader, reader->position, &record);
    reader->position = record.next;
    reader->line++;
    reader->read_row = read_fann_row;
    reader->remaining_fann_rows = counts[0];
    nni_remark(table, NNI_ON_HEADER,
               "a FANN training file: %" PRIu32 " input%s, then %" PRIu32
               " output%s, by number from 1",
               counts[1], nni_plural(counts[1]), counts[2], nni_plural(counts[2]));
    return nni_table_explain(table, error, status);
}

nn_status nni_detect_fann_format(nn_table *table, nn_error *error)
{
    uint32_t counts[3];
    table->reader->dialect = (nni_dialect){.separator = ' ', .fast_decimal = '.'};
    return parse_fann_counts(table->reader, counts) ? set_fann_columns(table, counts, error)
                                                    : NN_OK;
}

#endif
