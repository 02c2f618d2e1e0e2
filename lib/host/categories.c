#include "categories.h"

#if __STDC_HOSTED__
#include <inttypes.h>
#include <stdlib.h>

enum { MAX_EVIDENCE_COLUMNS = 64, MAX_EVIDENCE_ROWS = 4096 };

typedef struct category_entry {
    nni_cell cell;
    const char *word; /* NULL for a cell that holds a number */
    int is_number;
    float value;
    size_t row_count; /* 0 once it is merged into another entry */
    uint32_t first_row;
} category_entry;

static nn_status collect_distinct_cells(nni_encoding_plan *plan, uint32_t column)
{
    nni_table_collect(plan->table, column, plan->is_row_kept, plan->distinct_cells);
    if (plan->distinct_cells->count <= NN_MAX_CATEGORIES)
        return NN_OK;
    return nni_table_fail(plan->table, plan->error, NN_ERROR_LIMIT, 0, column,
                          "more than %u different values, which is the limit for categories",
                          NN_MAX_CATEGORIES);
}

static int compare_categories(const void *first, const void *second)
{
    const category_entry *a = first, *b = second;
    if (a->is_number != b->is_number)
        return b->is_number - a->is_number;
    if (a->is_number && a->value != b->value)
        return a->value < b->value ? -1 : 1;
    return a->word && b->word ? strcmp(a->word, b->word) : 0;
}

static nn_status count_categories(const nni_encoding_plan *plan, uint32_t column,
                                  category_entry *entries)
{
    const nn_table *table = plan->table;
    const nni_cell_set *set = plan->distinct_cells;
    for (size_t row = 0; row < table->rows; row++) {
        const nni_cell cell = nni_table_cell(table, row, column);
        if (cell.bits == NNI_EMPTY_CELL || !nni_is_row_kept(plan, row))
            continue;
        category_entry *entry = &entries[nni_search_bits(set->bits, set->count, cell.bits)];
        if (entry->row_count++)
            continue;
        entry->cell = cell;
        entry->first_row = (uint32_t)row;
        entry->word = nn_table_text(table, row, column);
        entry->value = entry->word || !nni_magnitude(cell.value) ? 0 : cell.value;
        entry->is_number = !entry->word || nn_parse_float(entry->word, &entry->value) == NN_OK;
        if (!entry->word && nni_abs(entry->value) >= (float)(1 << 24))
            return nni_table_fail(table, plan->error, NN_ERROR_DATA, nn_table_line(table, row),
                                  column,
                                  "numbers from 16777216 up cannot be told apart as categories; "
                                  "put a letter before them");
    }
    return NN_OK;
}

typedef enum letter_case { CASE_LOWER, CASE_UPPER, CASE_TITLE, CASE_MIXED } letter_case;

static letter_case get_letter_case(const char *text)
{
    size_t lower_count = 0, initial_count = 0, inner_upper_count = 0;
    for (int follows_letter = 0; *text; text++) {
        const int is_upper = *text >= 'A' && *text <= 'Z', is_lower = *text >= 'a' && *text <= 'z';
        lower_count += (size_t)is_lower;
        initial_count += is_upper && !follows_letter;
        inner_upper_count += is_upper && follows_letter;
        follows_letter = is_upper || is_lower;
    }
    if (!lower_count)
        return CASE_UPPER;
    return inner_upper_count ? CASE_MIXED : initial_count ? CASE_TITLE : CASE_LOWER;
}

/* Returns 1 for "male", "Male" and "MALE", or "ok" and "OK"; 0 for "mOhm" and "MOhm", or for short
 * codes such as "Aa" and "aa", where the case carries meaning. */
static int are_case_variants(const char *a, const char *b)
{
    const size_t length = strlen(a);
    if (length < 2 || !nni_same_letters(a, length, b))
        return 0;
    const letter_case limit = length > 2 ? CASE_TITLE : CASE_UPPER;
    return get_letter_case(a) <= limit && get_letter_case(b) <= limit;
}

typedef struct group_moments {
    double count, mean, squares;
} group_moments;

static void add_to_moments(group_moments *moments, double value)
{
    const double deviation = value - moments->mean;
    moments->mean += deviation / ++moments->count;
    moments->squares += deviation * (value - moments->mean);
}

/* A t test, at 4.5 standard errors, between the rows of two categories. It compares the values of
 * a numeric `evidence` column, or the frequency of one label of a categorical one. */
static int do_categories_differ(const nn_table *table, uint32_t column,
                                const category_entry *const pair[2], uint32_t evidence)
{
    group_moments groups[2] = {{0}};
    const nni_cell label = nni_table_cell(table, pair[0]->first_row, evidence);
    for (size_t row = 0; row < table->rows; row++) {
        const uint32_t bits = nni_table_cell(table, row, column).bits;
        const nni_cell cell = nni_table_cell(table, row, evidence);
        group_moments *group = &groups[bits == pair[1]->cell.bits];
        if ((bits != pair[0]->cell.bits && bits != pair[1]->cell.bits) ||
            cell.bits == NNI_EMPTY_CELL || group->count >= (double)MAX_EVIDENCE_ROWS)
            continue;
        add_to_moments(group, table->columns[evidence].words
                                  ? cell.bits == label.bits
                                  : nn_table_get_number_f64(table, row, evidence));
    }
    if (groups[0].count < 3 || groups[1].count < 3)
        return 0;
    const double difference = groups[0].mean - groups[1].mean;
    const double variance =
        (groups[0].squares + groups[1].squares) / (groups[0].count + groups[1].count - 2);
    return difference * difference > 20 * variance * (1 / groups[0].count + 1 / groups[1].count);
}

typedef struct category_request {
    uint32_t column;
    const uint32_t *evidence;
    uint32_t evidence_count;
} category_request;

static void merge_case_variant(nn_table *table, const category_request *request, category_entry *a,
                               category_entry *b)
{
    const category_entry *const pair[2] = {a, b};
    for (uint32_t i = 0; i < request->evidence_count && i < MAX_EVIDENCE_COLUMNS; i++)
        if (do_categories_differ(table, request->column, pair, request->evidence[i]))
            return;
    category_entry *kept = b->row_count > a->row_count ? b : a, *merged = kept == a ? b : a;
    kept->row_count += merged->row_count;
    merged->row_count = 0;
    nni_remark(table, NNI_ON_SPELLING,
               "letter case is ignored in \"%.60s\": \"%.60s\" is read as \"%.60s\"",
               nni_table_name(table, request->column), merged->word, kept->word);
}

static void merge_case_variants(nn_table *table, const category_request *request,
                                category_entry *entries, uint32_t count)
{
    enum { MAX_TESTED_PAIRS = 64 }; /* each test reads all rows */
    uint32_t tested_count = 0;
    category_request untested = {.column = request->column};
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t k = 0; k < i && entries[i].word && entries[i].row_count; k++)
            if (entries[k].row_count && entries[k].word &&
                are_case_variants(entries[i].word, entries[k].word))
                merge_case_variant(table, tested_count++ < MAX_TESTED_PAIRS ? request : &untested,
                                   &entries[k], &entries[i]);
}

static nn_status add_sorted_categories(nni_encoding_plan *plan, const category_request *request,
                                       category_entry *entries)
{
    nn_table *table = plan->table;
    const char *name = nni_table_name(table, request->column);
    const uint32_t count = plan->distinct_cells->count;
    nn_status status = count_categories(plan, request->column, entries);
    if (status != NN_OK)
        return status;
    qsort(entries, count, sizeof *entries, compare_categories);
    if (!table->columns[request->column].holds_text)
        merge_case_variants(table, request, entries, count);
    for (uint32_t i = 0; i < count && status == NN_OK; i++) {
        const category_entry *entry = &entries[i];
        if (!entry->row_count || (i && !compare_categories(entry - 1, entry)))
            continue;
        char number[NN_FLOAT_TEXT];
        (void)nn_format_float(number, entry->value);
        const char *category = entry->word ? entry->word : number;
        if (entry->row_count == 1 && table->rows >= 10 * (size_t)count)
            nni_remark(table, NNI_ON_RARE,
                       "\"%.60s\" in \"%.60s\" occurs only on line %" PRIu32 "; is it a typo?",
                       category, name, nn_table_line(table, entry->first_row));
        status = nni_add_port(plan, name, category, NULL);
    }
    return status;
}

nn_status nni_add_category_ports(nni_encoding_plan *plan, uint32_t column, const uint32_t *evidence,
                                 uint32_t evidence_count)
{
    nn_status status = nni_add_port_group(plan, column, 1, 0);
    if (status == NN_OK)
        status = collect_distinct_cells(plan, column);
    if (status != NN_OK)
        return status;
    category_entry *entries = calloc(plan->distinct_cells->count + 1, sizeof *entries);
    if (!entries)
        return nni_set_plan_memory_error(plan);
    const category_request request = {column, evidence, evidence_count};
    status = add_sorted_categories(plan, &request, entries);
    free(entries);
    return status;
}

static int are_numerically_equal(const char *a, const char *b)
{
    float first, second;
    return nn_parse_float(a, &first) == NN_OK && nn_parse_float(b, &second) == NN_OK &&
           first == second;
}

static const char *get_group_category(const nni_encoding_plan *plan, const nni_port_group *group,
                                      uint32_t port)
{
    return nni_get_plan_text(plan, plan->ports[group->first_port + port].category);
}

/* Returns the port within the group, or port_count if there is none. */
static uint32_t find_exact_category(const nni_encoding_plan *plan, const nni_port_group *group,
                                    const char *text)
{
    uint32_t index, port = 0;
    if (!nni_words_find(&plan->texts, text, strlen(text), &index))
        return group->port_count;
    while (port < group->port_count && plan->ports[group->first_port + port].category != index + 1)
        port++;
    return port;
}

/* Returns the only port of equal value or in another letter case, or port_count. A port that
 * another cell matches exactly is available only to a plain case variant. */
static uint32_t find_similar_category(const nni_encoding_plan *plan, const nni_port_group *group,
                                      const char *text, const uint8_t *is_port_used)
{
    uint32_t found = 0, match_count = 0;
    for (uint32_t port = 0; port < group->port_count; port++) {
        const char *category = get_group_category(plan, group, port);
        const int is_other_case = is_port_used[port]
                                      ? are_case_variants(text, category)
                                      : nni_same_letters(text, strlen(text), category);
        if (is_other_case || are_numerically_equal(text, category)) {
            found = port;
            match_count++;
        }
    }
    return match_count == 1 ? found : group->port_count;
}

/* A cell that was parsed as a number no longer tells "1.1" from "1.10". */
static int has_equal_numbers(const nni_encoding_plan *plan, const nni_port_group *group)
{
    for (uint32_t port = 1; port < group->port_count; port++)
        if (are_numerically_equal(get_group_category(plan, group, port - 1),
                                  get_group_category(plan, group, port)))
            return 1;
    return 0;
}

static nn_status set_unknown_category_error(const nni_encoding_plan *plan,
                                            const nni_port_group *group, nni_cell cell)
{
    const nn_table *table = plan->table;
    nni_name_list known = {0};
    for (uint32_t port = 0; port < group->port_count; port++)
        nni_list_name(&known, get_group_category(plan, group, port), 0);
    size_t row = 0;
    while (!nni_is_row_kept(plan, row) ||
           nni_table_cell(table, row, group->column).bits != cell.bits)
        row++;
    char number[NN_FLOAT_TEXT];
    return nni_table_fail(table, plan->error, NN_ERROR_DATA, nn_table_line(table, row),
                          group->column, "unknown category \"%.60s\"; the training rows had %s",
                          nni_cell_text(table, cell, number), known.text);
}

nn_status nni_match_categories(nni_encoding_plan *plan, nni_port_group *group)
{
    const nn_status status = collect_distinct_cells(plan, group->column);
    if (status != NN_OK)
        return status;
    const uint32_t count = group->cell_count = plan->distinct_cells->count;
    group->cells = calloc(2 * count * sizeof *group->cells + group->port_count + 1, 1);
    if (!group->cells)
        return nni_set_plan_memory_error(plan);
    uint32_t *ports = group->cells + count;
    uint8_t *is_port_used = (uint8_t *)(ports + count);
    const int are_numbers_ambiguous = has_equal_numbers(plan, group);
    char number[NN_FLOAT_TEXT];
    for (uint32_t i = 0; i < count; i++) {
        const nni_cell cell = {.bits = group->cells[i] = plan->distinct_cells->bits[i]};
        ports[i] = are_numbers_ambiguous && nni_cell_is_number(cell)
                       ? group->port_count
                       : find_exact_category(plan, group, nni_cell_text(plan->table, cell, number));
        is_port_used[ports[i]] = 1;
    }
    for (uint32_t i = 0; i < count; i++) {
        const nni_cell cell = {.bits = group->cells[i]};
        if (ports[i] == group->port_count)
            ports[i] = find_similar_category(plan, group, nni_cell_text(plan->table, cell, number),
                                             is_port_used);
        if (ports[i] == group->port_count)
            return set_unknown_category_error(plan, group, cell);
    }
    return NN_OK;
}

#endif
