/*
 * state.h - what the parts of one relay share. Nothing outside lib/relay includes this.
 *
 *     heartbeat  keeps the leases; `leases` makes and ends endpoints to match
 *     watch      tells endpoints when there is work
 *     endpoint   decides when its two lanes may claim and start
 *     lane       holds claimed messages: caller or runner sends them, ledger records them
 *     chores     pruning, the id horizon, --until-empty
 *
 * A part never runs another's work from within its own. It changes state and wakes the other, whose
 * one step function then looks at everything and sets its own timer.
 */
#pragma once

#include "relay/relay.h"
#include "store/store.h"

#include <sys/queue.h>

struct relay {
    struct event_base *loop;
    struct relay_options options;
    const struct config *config;
    char id[37];

    struct store *store;
    struct transport *transport;
    struct heartbeat_state *heartbeat;
    struct watch *watch;
    struct chores *chores;

    TAILQ_HEAD(, endpoint) endpoints; /* one for each lease, in order of epoch */
    struct endpoint **owned;          /* by place in the file: the newest, or nullptr */
    void *stats;                      /* a search tree by endpoint name; it outlasts reloads */

    usec lease_until; /* no call may start, or go on, past this */
    usec commit_time; /* of the latest heartbeat or claim; each waited for the disk */
    int64_t next_claim;
    int64_t id_horizon;
    size_t calls_in_flight;
    size_t long_runs; /* of functions, with their full timeout */
    size_t bytes_held;
    uint64_t backlog_at_start;

    bool is_stopping;
    enum relay_exit exit;
    struct log_ration trouble_log;
};

/* The endpoint of that name that this relay last leased, or nullptr. */
struct endpoint *relay_find_endpoint(const struct relay *relay, const char *name);

/* Call after endpoints or the file have changed. */
void relay_index_endpoints(struct relay *relay);

struct stats *relay_stats_for(struct relay *relay, const char *name);

/* The names in the file, in order. The caller frees the array. */
const char **relay_endpoint_names(const struct relay *relay);

const char *relay_conninfo(const struct relay *relay);

/* Logs a failed job, unless the heartbeat will report the same trouble. */
void relay_log_failure(struct relay *relay, const char *endpoint, const char *doing,
                       const struct answer *answer);
