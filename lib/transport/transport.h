/*
 * transport.h - makes calls, on threads of its own, and hands back their replies.
 *
 * The transport does; it never decides. It starts each call at once, makes one attempt within the
 * endpoint's `timeout`, and always hands the call back. Limits and retries are the relay's.
 *
 * Every function here, and the callback, runs on the thread of the event loop. The process must
 * ignore SIGPIPE.
 */
#pragma once

#include "config/config.h"
#include "transport/call.h"

struct event_base;
struct transport;

/* The callback takes every call off `finished`. */
typedef void transport_callback(void *context, struct call_list *finished);

struct transport *transport_new(struct event_base *loop, transport_callback *on_finished,
                                void *context);

/* Every call must have come back, and every route be closed. */
void transport_free(struct transport *transport);

/* How many calls may be in flight at once before descriptors run out. */
size_t transport_capacity(const struct transport *transport);

/* Takes every call off `calls`. */
void transport_start(struct transport *transport, struct call_list *calls);

/* Past `deadline`, by clock_now(), calls in flight are cut off and none begins. Each thread checks
 * this itself before it touches a socket, so it holds when the process wakes from a freeze. There
 * is none at first. */
void transport_set_deadline(struct transport *transport, usec deadline);

/* A route is one endpoint's settings, with its connections and tokens. It retains `config`, and
 * costs next to nothing until it is used. */
struct route *route_open(struct transport *transport, const struct config *config,
                         const struct endpoint_config *endpoint);

/* Calls in flight finish as they began; the route goes with the last of them. */
void route_close(struct route *route);
