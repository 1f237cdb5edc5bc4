/*
 * progress.h - a progress bar on standard error, if that is a terminal; otherwise nothing.
 *
 * Start one as {.label = "sending"}. Work that ends within a moment never shows it.
 */
#pragma once

#include "base/clock.h"

struct progress {
    const char *label;
    usec started_at;
    usec drawn_at; /* 0: not on the screen */
};

/* Whether anyone would see it, for callers to whom the total costs something. */
bool progress_is_visible(void);

/* Cheap enough to call for every step. The total may change; 0 means that it is unknown. */
void progress_update(struct progress *progress, uint64_t done, uint64_t total);

/* Wipes the bar: at the end, or to make way for other output. */
void progress_clear(struct progress *progress);
