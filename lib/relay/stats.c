#include "relay/stats.h"

const usec stats_duration_bounds[DURATION_BUCKETS] = {
    1000,   2500,   5000,   10000,   25000,       50000,       100000,
    250000, 500000, SECOND, 2500000, 10 * SECOND, 30 * SECOND, NEVER,
};

void stats_add_duration(struct stats *stats, usec duration)
{
    int bucket = 0;

    while (duration > stats_duration_bounds[bucket])
        bucket++;
    stats->durations[bucket]++;
    stats->duration_sum += duration;
}
