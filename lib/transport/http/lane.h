/*
 * lane.h - up to LANE_WIDTH calls to one target, with their connections: a libcurl multi handle.
 *
 * libcurl scans a handle's connections for each request, so many narrow lanes beat one wide one.
 * A lane also bounds what is remembered: its addresses and connections go when it does.
 *
 * While a lane looks up its name, or opens a connection that others may share, one call goes ahead
 * as a scout and the rest wait. So a cold burst costs one lookup and one HTTP/2 connection.
 *
 * Any thread may make a lane. All else happens on the thread of its host.
 */
#pragma once

#include "transport/http/target.h"
#include "transport/http/watch.h"
#include "transport/kind.h"

enum { LANE_WIDTH = 32 };

/* What the lanes of one thread share. */
struct lane_host {
    struct hub *hub;
    struct watches watches;
    LIST_HEAD(, lane) lanes;
    struct call_list finished;
    size_t call_count;
    unsigned long turn; /* of the event loop */
};

void lane_host_init(struct lane_host *host, struct hub *hub, struct event_base *loop);

/* Ends every call, because the deadline has passed. */
void lane_host_cut_off(struct lane_host *host);

struct lane *lane_new(struct lane_host *host, struct target *target);

/* The lane has no calls. Its target may be gone already. */
void lane_free(struct lane *lane);

/* The call reaches `host->finished` sooner or later. */
void lane_accept(struct lane *lane, struct call *call);
