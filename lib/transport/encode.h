/* encode.h - bytes as the ASCII that URLs and headers can hold. */
#pragma once

#include "base/buffer.h"

/* Whether `text` has no control character but tab, and so cannot end its header or add another. */
bool encode_fits_header(const char *text, size_t length);

void encode_base64(struct buffer *out, const void *bytes, size_t length);
void encode_hex(struct buffer *out, const void *bytes, size_t length);

/* Escapes as %XX all but letters, digits, "-._~" and the characters in `keep`. */
void encode_percent(struct buffer *out, const char *bytes, size_t length, const char *keep);

/* A "%" that begins no escape stands for itself. */
void decode_percent(struct buffer *out, const char *text, size_t length);
