/* Builds the text of a simulated table. */
#ifndef TESTING_TEXT_BUFFER_H
#define TESTING_TEXT_BUFFER_H

#include <stddef.h>

/* Start from zeros, and free `text`. */
typedef struct text_buffer {
    char *text;
    size_t length, capacity;
} text_buffer;

void append_text(text_buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
