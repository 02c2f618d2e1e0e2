/* Creates a table from columns in the caller's memory. */
#include "table_field.h"

#if __STDC_HOSTED__
#include <stdlib.h>

/* Texts are stored as they are, and type inference converts those that are not labels. */
static nn_status copy_array_text(nn_table *table, const nn_column_array *array, size_t row,
                                 nni_cell *cell)
{
    const char *text = ((const char *const *)array->values)[row];
    size_t length = text ? strlen(text) : 0;
    if (length > NN_MAX_ROW_BYTES && array->type == NN_ARRAY_TEXT)
        return NN_ERROR_LIMIT;
    if (length && array->type == NN_ARRAY_TEXT) {
        const nni_field field = nni_create_field(text, text + length);
        text = field.text;
        length = field.length;
    }
    return length ? nni_table_add_word(table, text, length, cell) : NN_OK;
}

static nn_status copy_array_element(nn_table *table, const nn_column_array *array, size_t row,
                                    uint32_t column, nni_cell *cell)
{
    cell->bits = NNI_EMPTY_CELL;
    if (!array->values)
        return NN_ERROR_ARGUMENT;
    if (array->type >= NN_ARRAY_TEXT)
        return copy_array_text(table, array, row, cell);
    const int is_float32 = array->type == NN_ARRAY_FLOAT32;
    const double *doubles = array->values;
    const float value = is_float32 ? ((const float *)array->values)[row] : (float)doubles[row];
    if (nni_magnitude(value) == NNI_INFINITY_BITS && array->type != NN_ARRAY_SECONDS)
        return NN_ERROR_NOT_FINITE;
    if (!nni_is_finite(value))
        return NN_OK;
    cell->value = value;
    return is_float32 ? NN_OK : nni_table_set_precise(table, row, column, doubles[row]);
}

static nn_status copy_array_row(nn_table *table, const nn_column_array *arrays, size_t row,
                                nn_error *error)
{
    nni_cell *cells;
    nn_status status = nni_table_add_row(table, (uint32_t)row + 1, &cells);
    for (uint32_t i = 0; i < table->width && status == NN_OK; i++) {
        status = copy_array_element(table, &arrays[i], row, i, &cells[i]);
        if (status == NN_ERROR_NOT_FINITE)
            return nni_table_fail(table, error, status, (uint32_t)row + 1, i,
                                  "the number is infinite, or too large for a float");
    }
    return nni_table_explain(table, error, status);
}

static nn_status add_array_columns(nn_table *table, const nn_column_array *arrays, uint32_t count)
{
    nn_status status = nni_table_set_width(table, count);
    for (uint32_t i = 0; i < count && status == NN_OK; i++) {
        const nn_column_array *array = &arrays[i];
        if (array->type < NN_ARRAY_FLOAT32 || array->type > NN_ARRAY_LABELS)
            return NN_ERROR_ARGUMENT;
        nni_column *column = &table->columns[i];
        column->holds_text = array->type == NN_ARRAY_LABELS;
        column->holds_dates = array->type == NN_ARRAY_SECONDS;
        if (array->type == NN_ARRAY_FLOAT32)
            column->precision = NNI_PRECISION_FLOAT32;
        if (array->type == NN_ARRAY_SECONDS)
            column->precision = NNI_PRECISION_PINNED;
        table->has_header |= array->name && *array->name;
        status = nni_table_add_name(table, array->name, array->name ? strlen(array->name) : 0);
    }
    return status;
}

static nn_status fill_from_arrays(nn_table *table, const nn_column_array *arrays, uint32_t count,
                                  size_t rows, const nn_source *options, nn_error *error)
{
    if (rows > NN_MAX_CELLS / count)
        return nni_table_explain(table, error, NN_ERROR_LIMIT);
    nn_status status = nni_table_set_format(table, options);
    if (status == NN_OK)
        status = add_array_columns(table, arrays, count);
    if (status == NN_OK)
        status = nni_table_apply_model(table, options->model);
    status = nni_table_explain(table, error, status);
    for (size_t row = 0; row < rows && status == NN_OK; row++)
        status = copy_array_row(table, arrays, row, error);
    if (status != NN_OK)
        return status;
    return nni_table_survey(table, (options->flags & NN_SOURCE_LAZY) != 0, error);
}

static nn_status create_array_table(nn_table **table, const nn_column_array *arrays, uint32_t count,
                                    size_t rows, const nn_source *options, nn_error *error)
{
    nn_table *created = nni_table_new("table");
    if (!created)
        return nni_fail_on_file(error, NN_ERROR_MEMORY, "table");
    created->from_memory = 1;
    const nn_status status = fill_from_arrays(created, arrays, count, rows, options, error);
    if (status == NN_OK)
        *table = created;
    else
        nn_table_destroy(created);
    return status;
}

/* Validates the arguments that both constructors share, and allocates `count` zeroed arrays. */
static nn_status allocate_arrays(nn_table *const *table, const void *columns, uint32_t count,
                                 size_t rows, nn_column_array **arrays)
{
    if (!table || !columns || !count || !rows)
        return NN_ERROR_ARGUMENT;
    if (count > NN_MAX_COLUMNS)
        return NN_ERROR_LIMIT;
    *arrays = calloc(count, sizeof **arrays);
    return *arrays ? NN_OK : NN_ERROR_MEMORY;
}

nn_status nn_table_create_from_arrays(nn_table **table, const nn_column_array *const *columns,
                                      uint32_t count, size_t rows, const nn_source *options,
                                      nn_error *error)
{
    nn_source source;
    nn_column_array *arrays = NULL;
    nn_status status = nni_read_struct(&source, sizeof source, options);
    if (status == NN_OK)
        status = allocate_arrays(table, columns, count, rows, &arrays);
    for (uint32_t i = 0; i < count && status == NN_OK; i++)
        status = nni_read_struct(&arrays[i], sizeof arrays[i], columns[i]);
    status = status == NN_OK ? create_array_table(table, arrays, count, rows, &source, error)
                             : nni_fail_on_file(error, status, "table");
    free(arrays);
    return status;
}

/* The result has no values, and so is invalid, unless exactly one pointer is set. */
static nn_column_array convert_column_data(const nn_column_data *data)
{
    nn_column_array array = {.size = sizeof array, .name = data->name};
    if (!!data->numbers + !!data->texts + !!data->seconds != 1)
        return array;
    array.type = data->numbers ? NN_ARRAY_FLOAT32
                 : data->texts ? NN_ARRAY_LABELS
                               : NN_ARRAY_SECONDS;
    array.values = data->numbers ? (const void *)data->numbers
                   : data->texts ? (const void *)data->texts
                                 : (const void *)data->seconds;
    return array;
}

nn_status nn_table_create(nn_table **table, const nn_column_data *columns, uint32_t count,
                          size_t rows, nn_error *error)
{
    const nn_source options = {.size = sizeof options};
    nn_column_array *arrays = NULL;
    nn_status status = allocate_arrays(table, columns, count, rows, &arrays);
    if (status != NN_OK)
        return nni_fail_on_file(error, status, "table");
    for (uint32_t i = 0; i < count; i++)
        arrays[i] = convert_column_data(&columns[i]);
    status = create_array_table(table, arrays, count, rows, &options, error);
    free(arrays);
    return status;
}

#endif
