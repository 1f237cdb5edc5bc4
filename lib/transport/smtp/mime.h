/* mime.h - UTF-8 text as the short ASCII lines that mail allows (RFC 2045 and RFC 2047). */
#pragma once

#include "base/buffer.h"

/* A whole header of free text, such as Subject. */
void mime_append_header(struct buffer *out, const char *name, const char *text);

/* The name that goes before an address. */
void mime_append_name(struct buffer *out, const char *name);

/* As quoted-printable, with CRLF for each line break. No line begins with ".", none holds "=_", and
 * the last is ended. */
void mime_append_body(struct buffer *out, const char *text);
