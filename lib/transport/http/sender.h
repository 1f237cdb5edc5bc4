/*
 * sender.h - a thread with an event loop, which runs channels.
 *
 * These functions are for the main thread. Calls come back through the hub, a turn's worth at once.
 */
#pragma once

#include "transport/http/channel.h"

struct sender;

/* The main thread's handle on a channel. A queued call names one as its `transit.carrier`. */
struct channel_handle {
    SLIST_ENTRY(channel_handle) link;
    struct sender *sender;
    struct channel *channel;
};

struct sender *sender_new(struct hub *hub);

/* Every channel must have been closed. */
void sender_free(struct sender *sender);

void sender_open_channel(struct sender *sender, struct target *target,
                         struct channel_handle *handle);

/* The channel has no calls. Takes over `handle`, and passes it to free(). */
void sender_close_channel(struct channel_handle *handle);

/* The thread hears of queued calls at the next sender_flush(). */
void sender_queue(struct channel_handle *handle, struct call *call);
void sender_flush(struct sender *sender);

/* Has the thread look at the deadline again. */
void sender_wake(struct sender *sender);
