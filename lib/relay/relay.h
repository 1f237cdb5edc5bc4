/*
 * relay.h - the relay: holds leases, claims messages, sends them and records what happened.
 *
 * It runs on one event loop, and every function here belongs to that loop's thread. It outlasts any
 * trouble with the database or an endpoint.
 */
#pragma once

#include "config/config.h"
#include "relay/stats.h"

struct event_base;
struct relay;

enum relay_exit {
    RELAY_DONE,     /* stopped as asked, or nothing is left */
    RELAY_LEFTOVER, /* `until_empty`, and failed or unroutable messages remain */
    RELAY_UNUSABLE, /* the schema is missing or of another version; logged */
};

struct relay_options {
    const char *database; /* replaces the file's, unless nullptr */
    bool until_empty;
    bool counts_backlog; /* for relay_backlog_at_start() */
    /* Called once. The relay may be freed as soon as the callback has returned. */
    void (*on_exit)(void *context, enum relay_exit how);
    void *context;
};

/* Retains `config`. */
struct relay *relay_new(struct event_base *loop, const struct config *config,
                        const struct relay_options *options);
void relay_free(struct relay *relay);

/* Retains `config`. Calls in flight finish under the old one. */
void relay_reload(struct relay *relay, const struct config *config);

/* Hands back what is unsent, finishes and records the calls in flight, then calls `on_exit`. */
void relay_stop(struct relay *relay);

/* Whether the relay's own machinery turns, whatever the database and endpoints do. A restart could
 * help if this is false, so it feeds the watchdog. */
bool relay_is_turning(const struct relay *relay);

/* Whether it also holds its lease, and can claim and record. If not, says why. */
bool relay_is_healthy(const struct relay *relay, struct error *why);

/* How many messages were due when it started; 0 until that is known. */
uint64_t relay_backlog_at_start(const struct relay *relay);

/* nullptr for an endpoint that is not in the file. */
const struct stats *relay_stats(const struct relay *relay, const char *endpoint);
