/* stats.h - what this relay has done for one endpoint since it started. */
#pragma once

#include "base/clock.h"

enum attempt_outcome { ATTEMPT_DELIVERED, ATTEMPT_RETRY, ATTEMPT_DEAD, ATTEMPT_OUTCOMES };

constexpr int DURATION_BUCKETS = 14;

/* Upper bounds, rising. The last is NEVER. */
extern const usec stats_duration_bounds[DURATION_BUCKETS];

struct stats {
    uint64_t delivered;                   /* messages whose success is recorded */
    uint64_t attempts[ATTEMPT_OUTCOMES];  /* by message, so a batch counts each member */
    uint64_t durations[DURATION_BUCKETS]; /* by request; each is in one bucket only */
    usec duration_sum;
};

void stats_add_duration(struct stats *stats, usec duration);
