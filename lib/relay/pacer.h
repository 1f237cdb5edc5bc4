/*
 * pacer.h - spaces calls evenly, to keep a `rate`.
 *
 * Idle time earns no credit, so nothing bursts after a pause. A late timer may catch up by 2 ms at
 * most; without that, high rates would fall short. A rate of 0 is unlimited.
 */
#pragma once

#include "base/clock.h"

struct pacer {
    double last_turn; /* when the latest call was due to start; -NEVER if there was none */
};

/* When the next call may start. */
usec pacer_next_turn(const struct pacer *pacer, double rate);

void pacer_take_turn(struct pacer *pacer, double rate, usec now);
