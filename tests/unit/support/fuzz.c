#include "support/fuzz.h"

#include <stdlib.h>

static unsigned long setting(const char *name, unsigned long usual)
{
    const char *text = getenv(name);

    return text != nullptr ? strtoul(text, nullptr, 10) : usual;
}

unsigned long fuzz_begin(unsigned long usual_rounds)
{
    srandom((unsigned)setting("OUTBOXD_FUZZ_SEED", 1));
    return usual_rounds * setting("OUTBOXD_FUZZ_SCALE", 1);
}

size_t fuzz_below(size_t bound)
{
    return (size_t)random() % bound;
}

const char *fuzz_text(struct buffer *out, const char *const *pieces, size_t most)
{
    size_t count = 1;

    while (pieces[count] != nullptr)
        count++;
    buffer_truncate(out, 0);
    for (size_t left = fuzz_below(most + 1); left > 0; left--)
        buffer_append_text(out, pieces[fuzz_below(count)]);
    return buffer_text(out);
}
