/*
 * channel.h - a libcurl multi handle: up to CHANNEL_WIDTH calls to one target, and connections.
 *
 * libcurl scans a handle's connections for each request, so many narrow channels beat one wide one.
 * A channel also bounds what is remembered: its addresses and connections go when it does.
 *
 * While a channel looks up its name, or opens a connection that others may share, one call goes
 * ahead as a scout and the rest wait. So a cold burst costs one lookup and one HTTP/2 connection.
 *
 * Any thread may make a channel. All else happens on the thread of its host.
 */
#pragma once

#include "transport/http/poller.h"
#include "transport/http/target.h"
#include "transport/kind.h"

constexpr int CHANNEL_WIDTH = 32;

/* What the channels of one thread share. */
struct channel_host {
    struct hub *hub;
    struct poller poller;
    LIST_HEAD(, channel) channels;
    struct call_list finished;
    size_t call_count;
    unsigned long turn; /* of the event loop */
};

void channel_host_init(struct channel_host *host, struct hub *hub, struct event_base *loop);

/* Ends every call, because the deadline has passed. */
void channel_host_cut_off(struct channel_host *host);

struct channel *channel_new(struct channel_host *host, struct target *target);

/* The channel has no calls. Its target may be gone already. */
void channel_free(struct channel *channel);

/* The call reaches `host->finished` sooner or later. */
void channel_accept(struct channel *channel, struct call *call);
