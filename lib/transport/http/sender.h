/*
 * sender.h - a thread with an event loop, which runs lanes.
 *
 * These functions are for the main thread. Calls come back through the hub, a turn's worth at once.
 */
#pragma once

#include "transport/http/lane.h"

struct sender;

/* The main thread's handle on a lane. A queued call names one as its `transit.carrier`. */
struct lane_handle {
    SLIST_ENTRY(lane_handle) link;
    struct sender *sender;
    struct lane *lane;
};

struct sender *sender_new(struct hub *hub);

/* Every lane must have been closed. */
void sender_free(struct sender *sender);

void sender_open_lane(struct sender *sender, struct target *target, struct lane_handle *handle);

/* The lane has no calls. Takes over `handle`, and passes it to free(). */
void sender_close_lane(struct lane_handle *handle);

/* The thread hears of queued calls at the next sender_flush(). */
void sender_queue(struct lane_handle *handle, struct call *call);
void sender_flush(struct sender *sender);

/* Has the thread look at the deadline again. */
void sender_wake(struct sender *sender);
