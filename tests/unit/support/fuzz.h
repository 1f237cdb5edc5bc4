/*
 * fuzz.h - seeded random input, made of the pieces that a parser finds awkward.
 *
 * $OUTBOXD_FUZZ_SCALE multiplies the length of a run, and $OUTBOXD_FUZZ_SEED varies it.
 */
#pragma once

#include "base/buffer.h"

/* Starts the sequence again, and returns how many rounds to run. */
unsigned long fuzz_begin(unsigned long usual_rounds);

size_t fuzz_below(size_t bound);

/* Replaces `out` with up to `most` of the `pieces`, which end in nullptr, and returns its text. */
const char *fuzz_text(struct buffer *out, const char *const *pieces, size_t most);
