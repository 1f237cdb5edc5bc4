/*
 * kind.h - what a kind of transport provides, and what it is given.
 *
 * To add a kind, define a `struct kind` in a folder of its own and list it in transport.c. Its
 * functions run on the main thread. It does the work elsewhere, and posts each call to
 * `hub->finished` with its reply filled in.
 */
#pragma once

#include "config/config.h"
#include "transport/descriptors.h"
#include "transport/mailbox.h"
#include "transport/trust.h"

/* Shared by every kind and every thread. */
struct hub {
    struct event_base *loop; /* for the main thread alone */
    struct mailbox finished;
    struct descriptors descriptors;
    _Atomic usec deadline;
};

/* Other threads may read a route for as long as they have one of its calls. */
struct route {
    struct transport *transport;
    const struct config *config;
    const struct endpoint_config *endpoint;
    struct trust *trust; /* nullptr if the endpoint never uses TLS */
    char *problem;       /* why nothing can be sent, or nullptr */
    void *state;         /* the kind's */
    size_t references;   /* one until it is closed, and one for each call */
};

struct kind {
    /* Optional. The engine is what the kind's routes share. It starts no thread before its first
     * call. */
    void *(*engine_new)(struct hub *hub);
    void (*engine_free)(void *engine);

    /* Sets `route->state`, and `trust` and `problem` if they apply. */
    void (*open)(struct hub *hub, void *engine, struct route *route);
    /* No call of the route is in flight. */
    void (*close)(struct route *route);

    void (*start)(struct call *call);
    /* Sees each call as it comes back. False keeps it from the relay: it was the kind's own. */
    bool (*finish)(struct call *call);

    /* Optional. Follows each round of start() or finish(), to pass on many calls at once. */
    void (*flush)(void *engine);
    /* Optional. The deadline has moved closer. */
    void (*hasten)(void *engine);
};

extern const struct kind http_kind, smtp_kind;

/* Counts `call` as in flight on `route`. A kind needs this only for calls of its own. */
void route_admit(struct route *route, struct call *call);
