/* A set of texts: a hash table with linear probing over one block of characters. */
#include "table_store.h"

#if __STDC_HOSTED__
#include <stdlib.h>

void *nni_grow(void *array, size_t *capacity, size_t count, size_t item_bytes)
{
    if (array && count <= *capacity)
        return array;
    if (count > SIZE_MAX / 2 / item_bytes)
        return NULL;
    const size_t larger = count + count / 4 + 64;
    array = realloc(array, larger * item_bytes);
    if (array)
        *capacity = larger;
    return array;
}

static uint32_t hash_word(const char *text, size_t length)
{
    uint32_t hash = 2166136261u; /* FNV-1a */
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)text[i]) * 16777619u;
    return hash ^ hash >> 15;
}

static size_t word_length(const nni_words *words, uint32_t index)
{
    return words->starts[index + 1] - words->starts[index] - 1;
}

/* The slot that holds the text's index plus one, or the free one where that belongs. */
static uint32_t *word_slot(const nni_words *words, const char *text, size_t length)
{
    for (uint32_t at = hash_word(text, length);; at++) {
        uint32_t *slot = &words->slots[at & (words->slot_count - 1)];
        if (!*slot || (word_length(words, *slot - 1) == length &&
                       !memcmp(nni_words_at(words, *slot - 1), text, length)))
            return slot;
    }
}

int nni_words_find(const nni_words *words, const char *text, size_t length, uint32_t *index)
{
    const uint32_t found = words->count ? *word_slot(words, text, length) : 0;
    *index = found - 1;
    return found != 0;
}

static nn_status double_word_slots(nni_words *words)
{
    const uint32_t count = words->slot_count ? 2 * words->slot_count : 64;
    uint32_t *slots = calloc(count, sizeof *slots);
    if (!slots)
        return NN_ERROR_MEMORY;
    free(words->slots);
    words->slots = slots;
    words->slot_count = count;
    for (uint32_t i = 0; i < words->count; i++)
        *word_slot(words, nni_words_at(words, i), word_length(words, i)) = i + 1;
    return NN_OK;
}

nn_status nni_words_add(nni_words *words, const char *text, size_t length, uint32_t *index)
{
    if (nni_words_find(words, text, length, index))
        return NN_OK;
    if (words->count == NN_MAX_WORDS || length >= INT32_MAX - words->text_bytes)
        return NN_ERROR_LIMIT;
    if (words->count >= words->slot_count / 2 && double_word_slots(words) != NN_OK)
        return NN_ERROR_MEMORY;
    const size_t end = words->text_bytes + length + 1;
    char *block = nni_grow(words->text, &words->text_capacity, end, 1);
    if (!block)
        return NN_ERROR_MEMORY;
    words->text = block;
    uint32_t *starts =
        nni_grow(words->starts, &words->start_capacity, words->count + 2, sizeof *starts);
    if (!starts)
        return NN_ERROR_MEMORY;
    words->starts = starts;
    memcpy(block + words->text_bytes, text, length);
    block[end - 1] = 0;
    *index = words->count++;
    starts[*index] = (uint32_t)words->text_bytes;
    starts[words->count] = (uint32_t)end;
    words->text_bytes = end;
    *word_slot(words, text, length) = words->count;
    return NN_OK;
}

void nni_words_free(nni_words *words)
{
    free(words->text);
    free(words->starts);
    free(words->slots);
    memset(words, 0, sizeof *words);
}

static int lower_letter(char c)
{
    return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
}

/* How many of the bytes `text` starts with. */
static size_t common_letters(const char *bytes, size_t length, const char *text)
{
    size_t i = 0;
    while (i < length && text[i] && lower_letter(bytes[i]) == lower_letter(text[i]))
        i++;
    return i;
}

int nni_same_letters(const char *bytes, size_t length, const char *text)
{
    return common_letters(bytes, length, text) == length && !text[length];
}

int nni_is_one_of(const char *bytes, size_t length, const char *list)
{
    if (!length || !*bytes)
        return !length && (*list == '|' || strstr(list, "||"));
    const int first = lower_letter(*bytes);
    for (const char *word = strchr(list, first); word; word = strchr(word + 1, first))
        if ((word == list || word[-1] == '|') && common_letters(bytes, length, word) == length &&
            (!word[length] || word[length] == '|') && !memchr(word, '|', length))
            return 1;
    return 0;
}

#endif
