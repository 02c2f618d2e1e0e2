#include "text_buffer.h"

#include <stdio.h>

#include "testing.h"

void append_text(text_buffer *buffer, const char *format, ...)
{
    enum { MAX_APPENDED_BYTES = 512 };
    if (buffer->length + MAX_APPENDED_BYTES > buffer->capacity) {
        buffer->capacity = 2 * buffer->capacity + MAX_APPENDED_BYTES;
        char *text = realloc(buffer->text, buffer->capacity);
        if (!text)
            abort();
        buffer->text = text;
    }
    va_list arguments;
    va_start(arguments, format);
    const int length =
        vsnprintf(buffer->text + buffer->length, MAX_APPENDED_BYTES, format, arguments);
    va_end(arguments);
    assert_in_range(length, 0, MAX_APPENDED_BYTES - 1);
    buffer->length += (size_t)length;
}
