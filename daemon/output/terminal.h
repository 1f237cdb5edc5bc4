/* terminal.h - what standard output can show, and how wide text is on it. */
#pragma once

#include <stddef.h>

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_GOOD, STYLE_WARNING, STYLE_BAD };

/* Standard output is a terminal that understands escape sequences. */
bool terminal_is_capable(void);

/* In columns; SIZE_MAX for a file or a pipe. */
size_t terminal_width(void);

/* Writes text that is already printable. The style shows only on a terminal, without NO_COLOR. */
void terminal_write(enum style style, const char *text, size_t length);

/* Makes `text` printable first. nullptr writes nothing. */
void terminal_print(enum style style, const char *text);

/* How many bytes of printable `text` fit in `room` columns; `*used` is the columns they take. */
size_t terminal_fit(const char *text, size_t room, size_t *used);

/* Writes valid, one-line JSON as JSON with the same meaning that no terminal acts on. */
void terminal_print_json(const char *json);
