/* Missing values: the caller's list, the model's categories, and markers in columns of text. */
#include "table_convert.h"

#if __STDC_HOSTED__

#include "../../include/nncore/metadata.h"

enum { MAX_CATEGORY_KEY_BYTES = 32 };

nn_status nni_table_set_format(nn_table *table, const nn_source *source)
{
    if ((source->missing_count && !source->missing) ||
        (source->decimal && source->decimal != '.' && source->decimal != ','))
        return NN_ERROR_ARGUMENT;
    table->format.decimal = (char)source->decimal;
    table->format.allows_grouping = source->decimal != 0;
    for (uint32_t i = 0; i < source->missing_count; i++) {
        if (!source->missing[i])
            return NN_ERROR_ARGUMENT;
        const nni_field field = nni_create_text_field(source->missing[i]);
        uint32_t index;
        const nn_status status =
            nni_words_add(&table->format.missing, field.text, field.length, &index);
        if (status != NN_OK)
            return status;
    }
    return NN_OK;
}

/* The key of nn_table::model_markers: the column index, then the text. Returns its length. */
static size_t write_category_key(char *key, uint32_t column, nni_text_span marker)
{
    const size_t length = nni_min(marker.length, MAX_CATEGORY_KEY_BYTES - sizeof column);
    memcpy(key, &column, sizeof column);
    memcpy(key + sizeof column, marker.text, length);
    return sizeof column + length;
}

static nn_status apply_model_port(nn_table *table, const nn_net *model, uint32_t port,
                                  uint32_t column)
{
    nni_column *stored = &table->columns[column];
    const char *category = nn_net_port_category(model, port);
    if (!category) {
        stored->expects_numbers = 1;
        if (nn_net_get_port_offset(model, port) != 0 && stored->precision != NNI_PRECISION_FLOAT32)
            stored->precision = NNI_PRECISION_PINNED;
        return NN_OK;
    }
    float value;
    /* A category that is the canonical text of a float matches by value, with or without a unit. */
    char canonical[NN_FLOAT_TEXT];
    if (nn_parse_float(category, &value) == NN_OK && nn_format_float(canonical, value) &&
        !strcmp(category, canonical))
        return NN_OK;
    stored->has_model_categories = 1;
    const nni_text_span text = {category, strlen(category)};
    if (!nni_find_marker(text, NULL))
        return NN_OK;
    char key[MAX_CATEGORY_KEY_BYTES];
    uint32_t index;
    return nni_words_add(&table->model_markers, key, write_category_key(key, column, text), &index);
}

nn_status nni_table_apply_model(nn_table *table, const nn_net *model)
{
    const uint32_t port_count = model ? nn_net_inputs(model) + nn_net_outputs(model) : 0;
    const char *previous = NULL;
    uint32_t column = NNI_NO_COLUMN;
    nn_status status = NN_OK;
    for (uint32_t port = 0; port < port_count && status == NN_OK; port++) {
        const char *name = nn_net_port_name(model, port);
        if (!name)
            continue;
        if (!previous || strcmp(name, previous) != 0)
            column = nni_table_match(table, name);
        previous = name;
        /* Without a header, ports may bind in order, so a generated name proves nothing. */
        if (column != NNI_NO_COLUMN && (table->has_header || nn_net_port_category(model, port) ||
                                        nn_net_get_port_offset(model, port) != 0))
            status = apply_model_port(table, model, port, column);
    }
    return status;
}

void nni_table_record_marker(nn_table *table, nni_text_span text)
{
    uint32_t bit;
    const nni_marker_scope scope = nni_find_marker(text, &bit);
    table->format.numeric_markers |= bit;
    if (scope == NNI_MARKER_NUMERIC && !*table->remarks[NNI_ON_MISSING_MARKERS])
        nni_remark(table, NNI_ON_MISSING_MARKERS, "\"%.*s\" among numbers is read as an empty cell",
                   (int)text.length, text.text);
}

/* 1 if the text has lower-case letters, plus 2 if it has upper-case ones. */
static unsigned get_letter_cases(const char *text)
{
    unsigned cases = 0;
    for (; *text; text++)
        cases |= !nni_is_ascii_letter(*text) ? 0u : *text & 32 ? 1u : 2u;
    return cases;
}

/* A rare marker that is not written like any other label, as NA among "male" and "female". */
static int is_rare_foreign_marker(const nn_table *table, uint32_t column, const nni_cell_set *set,
                                  nni_cell marker)
{
    const unsigned cases = get_letter_cases(nni_cell_text(table, marker, NULL));
    for (uint32_t i = 0; i < set->count; i++) {
        const nni_cell cell = {.bits = set->bits[i]};
        if (cell.bits != marker.bits && nni_cell_is_word(cell) &&
            get_letter_cases(nni_cell_text(table, cell, NULL)) == cases)
            return 0;
    }
    size_t count = 0;
    for (size_t row = 0; row < table->rows; row++)
        count += nni_table_cell(table, row, column).bits == marker.bits;
    return count <= table->rows / (2 * nni_max(set->count, 5));
}

static int is_missing_in_text(nn_table *table, uint32_t column, const nni_cell_set *set,
                              nni_cell cell, int has_blank_cells)
{
    const nni_column *stored = &table->columns[column];
    const char *word = nni_cell_text(table, cell, NULL);
    const nni_text_span text = {word, strlen(word)};
    if (nni_is_declared_missing(&table->format, text))
        return 1;
    uint32_t bit, index;
    const nni_marker_scope scope = nni_find_marker(text, &bit);
    if (scope <= NNI_MARKER_NUMERIC || stored->holds_text)
        return 0;
    char key[MAX_CATEGORY_KEY_BYTES];
    if (stored->has_model_categories)
        return !nni_words_find(&table->model_markers, key, write_category_key(key, column, text),
                               &index);
    if (stored->has_quoted_markers)
        return 0;
    if (scope == NNI_MARKER_ANY_COLUMN || table->format.numeric_markers & bit ||
        (!has_blank_cells && is_rare_foreign_marker(table, column, set, cell)))
        return 1;
    nni_remark(table, NNI_ON_MARKER_CATEGORIES,
               "\"%s\" in \"%.60s\" is read as a category; if it means an empty cell, pass "
               "--missing %s",
               word, nni_table_name(table, column), word);
    return 0;
}

void nni_clear_text_markers(nn_table *table, uint32_t column, nni_cell_set *set)
{
    nni_column *stored = &table->columns[column];
    const int has_blank_cells = stored->empty > 0;
    nni_table_collect(table, column, NULL, set);
    for (uint32_t i = 0; i < set->count; i++) {
        const nni_cell marker = {.bits = set->bits[i]};
        if (!nni_cell_is_word(marker) ||
            !is_missing_in_text(table, column, set, marker, has_blank_cells))
            continue;
        for (size_t row = 0; row < table->rows; row++) {
            nni_cell *cell = nni_get_cell_pointer(table, row, column);
            if (cell->bits != marker.bits)
                continue;
            cell->bits = NNI_EMPTY_CELL;
            stored->words--;
            stored->empty++;
        }
        set->bits[i] = NNI_EMPTY_CELL;
    }
    uint32_t kept = 0;
    for (uint32_t i = 0; i < set->count; i++)
        if (set->bits[i] != NNI_EMPTY_CELL)
            set->bits[kept++] = set->bits[i];
    if (kept < set->count && set->count > NN_MAX_CATEGORIES)
        nni_table_collect(table, column, NULL, set);
    else
        set->count = kept;
}

static void clear_declared_number(nn_table *table, uint32_t column, float value, double precise)
{
    nni_column *stored = &table->columns[column];
    for (size_t row = 0; row < table->rows; row++) {
        nni_cell *cell = nni_get_cell_pointer(table, row, column);
        if (!nni_cell_is_number(*cell) || cell->value != value)
            continue;
        /* A neighbouring value may round to the same float. */
        if (row < stored->precise_count && stored->precise[row] != 0 &&
            stored->precise[row] != precise && stored->precise[row] != (double)value)
            continue;
        cell->bits = NNI_EMPTY_CELL;
        stored->empty++;
    }
}

void nni_clear_declared_numbers(nn_table *table, uint32_t column)
{
    const nni_cell_format point = {.decimal = '.'};
    for (uint32_t i = 0; i < table->format.missing.count; i++) {
        nni_field field = nni_create_text_field(nni_words_at(&table->format.missing, i));
        const nni_cell_format *format =
            memchr(field.text, ',', field.length) ? &table->format : &point;
        if (nni_parse_number_field(&field, format))
            clear_declared_number(table, column, field.value,
                                  nni_get_precise_value(&field, format));
    }
}

#endif
