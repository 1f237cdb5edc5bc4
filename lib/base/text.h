/* text.h - showing other people's bytes safely. */
#pragma once

#include "base/buffer.h"

/* Appends `bytes` as one line of valid UTF-8 that no terminal acts on. Control characters (C0, DEL,
 * C1, line separators, direction overrides) and broken sequences become \n, \x1b or \u202e. */
void text_append_printable(struct buffer *out, const char *bytes, size_t length);

const char *text_skip_byte_order_mark(const char *text);

/* The candidate that `word` is most likely a typo of, or nullptr if none is close. */
const char *text_closest(const char *word, const char *const *candidates, size_t count);
