/*
 * traffic.h - the last ten minutes of this relay's throughput and latency.
 *
 * Kept here rather than in the browser, so that whoever opens the dashboard sees how the trouble
 * began. An endpoint takes memory only once it has had a call.
 */
#pragma once

#include "relay/relay.h"

#include <jansson.h>

struct traffic;

struct traffic *traffic_new(struct event_base *loop);
void traffic_free(struct traffic *traffic);

/* Follows the endpoints of `config`, which must last until the next call; nullptr follows none. */
void traffic_follow(struct traffic *traffic, const struct relay *relay,
                    const struct config *config);

/* {"step": seconds, "points": [[delivered/s, failed/s, median, p99], ...]}, oldest first, for one
 * endpoint or for all (nullptr). Latencies are in seconds, or null where no call ended. */
json_t *traffic_describe(const struct traffic *traffic, const char *endpoint);
