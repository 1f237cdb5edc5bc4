/* buffer.h - growing bytes. A zeroed buffer is empty; a NUL always follows the data. */
#pragma once

#include <stddef.h>

struct buffer {
    char *data; /* nullptr until something is appended */
    size_t length;
    size_t capacity;
};

void buffer_append(struct buffer *buffer, const void *bytes, size_t length);
void buffer_append_text(struct buffer *buffer, const char *text);
[[gnu::format(printf, 2, 3)]]
void buffer_printf(struct buffer *buffer, const char *format, ...);

/* Shortens the data to at most `length`, keeping the memory. */
void buffer_truncate(struct buffer *buffer, size_t length);

/* Never nullptr. */
const char *buffer_text(const struct buffer *buffer);

/* Both leave the buffer zeroed. The caller frees buffer_take()'s result, which is never nullptr. */
char *buffer_take(struct buffer *buffer);
void buffer_free(struct buffer *buffer);
