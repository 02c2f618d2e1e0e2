/* Assertions on the contents of a table that is read from a string. */
#ifndef TABLE_CHECKS_H
#define TABLE_CHECKS_H

#include "support/tables.h"

#include <stdio.h>

/* The names, then each row, as in "a,b/1,x/2,". */
static inline const char *format_contents(const nn_table *table)
{
    static char all[2048];
    size_t length = 0;
    for (size_t row = 0; row <= nn_table_rows(table); row++)
        for (uint32_t i = 0; i < nn_table_columns(table); i++) {
            nn_column column = {.size = sizeof column};
            assert_ok(nn_table_get_column(table, i, &column));
            char number[NN_FLOAT_TEXT] = "";
            const char *text = row ? nn_table_text(table, row - 1, i) : column.name;
            if (!text && is_finite(nn_table_number(table, row - 1, i)))
                (void)nn_format_float(number, nn_table_number(table, row - 1, i));
            length += (size_t)snprintf(all + length, sizeof all - length, "%s%s",
                                       i     ? ","
                                       : row ? "/"
                                             : "",
                                       text ? text : number);
        }
    return all;
}

/* A letter for each column: empty, number, category, text, time or row number. */
static inline const char *format_kinds(const nn_table *table)
{
    static char kinds[64];
    memset(kinds, 0, sizeof kinds);
    for (uint32_t i = 0; i < nn_table_columns(table); i++) {
        nn_column column = {.size = sizeof column};
        assert_ok(nn_table_get_column(table, i, &column));
        kinds[i] = "-ncxtr"[column.kind];
    }
    return kinds;
}

/* A NULL remark means that there must be none. */
static inline void check_reading(const char *text, const char *contents, const char *remark)
{
    nn_table *table = table_of(text, 0);
    assert_string_equal(format_contents(table), contents);
    if (remark)
        assert_holds(remarks_of(table), remark);
    else
        assert_string_equal(remarks_of(table), "");
    nn_table_destroy(table);
}

static inline void check_error(const char *text, nn_status status, const char *message)
{
    const nn_source source = text_source(text, 0);
    nn_table *table = NULL;
    nn_error error = {0};
    const nn_status found = nn_table_read(&table, &source, &error);
    assert_holds(error.message, message);
    assert_int_equal(found, status);
    assert_null(table);
}

static inline nn_column get_column(const nn_table *table, uint32_t index)
{
    nn_column column = {.size = sizeof column};
    assert_ok(nn_table_get_column(table, index, &column));
    return column;
}

#endif
