/* Numbers and the user's words as C source. Only printable ASCII is written, whatever the locale,
 * and no word can end its string or comment, join two lines or form a trigraph. */
#include "export.h"

#if __STDC_HOSTED__
#include "../../include/nncore/table.h"
#include "../base/bytes.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LONGEST_LITERAL = 4095, /* that C99 requires a compiler to take */
    LONGEST_REMARK = 48,
    LONGEST_WORD = 48,
    DOUBLE_TEXT_BYTES = 40
};

static void code_append(nni_code *code, const char *text, size_t bytes)
{
    if (!code->status && bytes > code->room - code->used) {
        const size_t room = 2 * code->room + bytes + 4096;
        char *grown = code->room < SIZE_MAX / 4 ? realloc(code->text, room) : NULL;
        if (grown) {
            code->text = grown;
            code->room = room;
        } else {
            code->status = NN_ERROR_MEMORY;
        }
    }
    if (!code->status && bytes) {
        memcpy(code->text + code->used, text, bytes);
        code->used += bytes;
    }
}

void nni_code_put(nni_code *code, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (const char *next = text; *next;) {
        const size_t plain = strcspn(next, "$@");
        code_append(code, next, plain);
        next += plain;
        if (*next) {
            const char *name = *next++ == '$' ? code->name->symbol : code->name->macro;
            code_append(code, name, strlen(name));
        }
    }
}

static void code_element(nni_code *code, const char *text, size_t index, size_t count,
                         size_t per_line)
{
    code_append(code, "    ", index % per_line ? 1 : 4);
    code_append(code, text, strlen(text));
    code_append(code, ",\n", index + 1 == count || (index + 1) % per_line == 0 ? 2 : 1);
}

void nni_code_bytes(nni_code *code, const unsigned char *bytes, size_t count)
{
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < count; i++) {
        const char text[] = {'0', 'x', digits[bytes[i] >> 4], digits[bytes[i] & 15], 0};
        code_element(code, text, i, count, 16);
    }
}

void nni_code_floats(nni_code *code, const float *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char digits[NN_FLOAT_TEXT], text[NN_FLOAT_TEXT + 3];
        nn_format_float(digits, values[i]);
        (void)snprintf(text, sizeof text, "%s%s", digits, strpbrk(digits, ".e") ? "f" : ".0f");
        code_element(code, text, i, count, 5);
    }
}

/* Writes the fewest digits, from 15 on, that read back as `value`. */
static void format_double_constant(char text[DOUBLE_TEXT_BYTES], double value)
{
    char digits[DOUBLE_TEXT_BYTES - 2];
    for (int precision = 15; precision <= 17; precision++) {
        (void)snprintf(digits, sizeof digits, "%.*g", precision, value);
        if (strtod(digits, NULL) == value)
            break;
    }
    const size_t integer_bytes = strspn(digits, "-0123456789");
    const char *rest = digits + integer_bytes;
    rest += strcspn(rest, "0123456789e"); /* skips the locale's decimal separator */
    (void)snprintf(text, DOUBLE_TEXT_BYTES, "%.*s%s%s", (int)integer_bytes, digits,
                   *rest && *rest != 'e' ? "." : ".0", rest);
}

void nni_code_double(nni_code *code, double value)
{
    char text[DOUBLE_TEXT_BYTES];
    format_double_constant(text, value);
    code_append(code, text, strlen(text));
}

void nni_code_doubles(nni_code *code, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char text[DOUBLE_TEXT_BYTES];
        format_double_constant(text, values[i]);
        code_element(code, text, i, count, 3);
    }
}

void nni_code_integers(nni_code *code, const int16_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char text[8];
        (void)snprintf(text, sizeof text, "%d", values[i]);
        code_element(code, text, i, count, 12);
    }
}

static void code_quote(nni_code *code, const char *text, size_t bytes, const char *unsafe)
{
    code_append(code, "\"", 1);
    for (size_t i = 0; i < bytes; i++) {
        const unsigned char byte = (unsigned char)text[i];
        if (byte < ' ' || byte > '~' || strchr(unsafe, byte))
            nni_code_put(code, "\\%03o", byte);
        else
            code_append(code, text + i, 1);
    }
    code_append(code, "\"", 1);
}

void nni_code_string(nni_code *code, const char *text)
{
    if (!text) {
        nni_code_put(code, "NULL");
    } else if (strlen(text) <= LONGEST_LITERAL) {
        code_quote(code, text, strlen(text), "\"\\?");
    } else {
        nni_code_put(code, "(const char *)(const unsigned char[]){\n");
        nni_code_bytes(code, (const unsigned char *)text, strlen(text) + 1);
        nni_code_put(code, "    }");
    }
}

static void code_remark(nni_code *code, const char *text)
{
    const size_t bytes = strlen(text);
    code_quote(code, text, nni_min(bytes, LONGEST_REMARK), "\"\\?*");
    nni_code_put(code, "%s ", bytes > LONGEST_REMARK ? "..." : "");
}

/* The letters and digits of a port's name and category, in upper case, with _ before each run. */
typedef struct port_word {
    char text[LONGEST_WORD + 2];
    uint32_t index;
    int shared;
} port_word;

static void extend_word(char *word, const char *text)
{
    size_t used = strlen(word);
    for (int starts_run = 1; text && *text && used < LONGEST_WORD; text++) {
        const int letter = *text >= 'a' && *text <= 'z' ? *text - 'a' + 'A' : *text;
        const int kept = (letter >= 'A' && letter <= 'Z') || (letter >= '0' && letter <= '9');
        if (kept && starts_run)
            word[used++] = '_';
        if (kept)
            word[used++] = (char)letter;
        starts_run = !kept;
    }
}

static int words_by_text(const void *a, const void *b)
{
    return strcmp(((const port_word *)a)->text, ((const port_word *)b)->text);
}

static int words_by_index(const void *a, const void *b)
{
    return (int)((const port_word *)a)->index - (int)((const port_word *)b)->index;
}

static void find_shared_words(port_word *words, uint32_t count)
{
    qsort(words, count, sizeof *words, words_by_text);
    for (uint32_t i = 1; i < count; i++)
        if (!words_by_text(&words[i - 1], &words[i]))
            words[i - 1].shared = words[i].shared = 1;
    qsort(words, count, sizeof *words, words_by_index);
}

/* A word that is empty or not unique gets the index before it, where no other word has a digit. */
void nni_code_indices(nni_code *code, const nn_net *net, const char *side, uint32_t first,
                      uint32_t count)
{
    port_word *words = calloc(count, sizeof *words);
    if (!words) {
        code->status = NN_ERROR_MEMORY;
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        words[i].index = i;
        extend_word(words[i].text, nn_net_port_name(net, first + i));
        extend_word(words[i].text, nn_net_port_category(net, first + i));
    }
    find_shared_words(words, count);
    for (uint32_t i = 0; i < count; i++) {
        const char *name = nn_net_port_name(net, first + i);
        const char *category = nn_net_port_category(net, first + i);
        const char *unit = nn_net_get_port_unit(net, first + i);
        if (!name && !category && !unit)
            continue;
        nni_code_put(code, "#define @_%s", side);
        if (words[i].shared || !words[i].text[0])
            nni_code_put(code, "%lu", (unsigned long)i);
        nni_code_put(code, "%s %lu /* ", words[i].text, (unsigned long)i);
        if (name)
            code_remark(code, name);
        if (category) {
            nni_code_put(code, "is ");
            code_remark(code, category);
        }
        if (unit) {
            nni_code_put(code, "in ");
            code_remark(code, unit);
        }
        nni_code_put(code, "*/\n");
    }
    free(words);
}

#endif
