#include "progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

constexpr usec QUIET_AT_FIRST = 300 * MILLISECOND;
constexpr usec REDRAW_EVERY = 100 * MILLISECOND;
#define WIPE_LINE "\r\033[K"

static const char full[] = "########################";
static const char empty[] = "........................";

bool progress_is_visible(void)
{
    return isatty(STDERR_FILENO);
}

static void draw(const char *label, uint64_t done, uint64_t total, usec elapsed)
{
    const int width = sizeof full - 1;
    double rate = (double)done * SECOND / (double)elapsed;

    if (total == 0) {
        fprintf(stderr, WIPE_LINE "%s %" PRIu64 ", %.0f/s", label, done, rate);
        return;
    }

    int filled = done >= total ? width : (int)(done * (uint64_t)width / total);

    fprintf(stderr, WIPE_LINE "%s [%.*s%.*s] %" PRIu64 " of %" PRIu64 ", %.0f/s", label, filled,
            full, width - filled, empty, done, total, rate);
}

void progress_update(struct progress *progress, uint64_t done, uint64_t total)
{
    usec now = clock_now();

    if (progress->started_at == 0)
        progress->started_at = now;
    if (now - progress->started_at < QUIET_AT_FIRST || now - progress->drawn_at < REDRAW_EVERY ||
        !progress_is_visible())
        return;
    progress->drawn_at = now;
    draw(progress->label, done, total, now - progress->started_at);
}

void progress_clear(struct progress *progress)
{
    if (progress->drawn_at != 0)
        fputs(WIPE_LINE, stderr);
    progress->drawn_at = 0;
}
