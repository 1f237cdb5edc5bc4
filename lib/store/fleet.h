/* fleet.h - the heartbeat, and the leases that it reports on and returns. */
#pragma once

#include "store/store.h"

#include <stddef.h>

/* In place of a number of calls. */
constexpr int NOT_HANDING_OVER = -1;

/* How far the probing of an endpoint that is down has got; health.h explains it. */
struct probing {
    usec gap;
    int64_t untried_spent;
};

struct lease_report {
    int64_t epoch;
    const char *condition; /* ok, throttled or down */
    const char *error;
    int64_t calls_left; /* or NOT_HANDING_OVER */
    usec idle_for;      /* since its last call began, or NEVER */
    struct probing probing;
    bool is_finished; /* gives the lease up */
};

struct heartbeat {
    const char *relay_id;
    const char *host;
    usec lease;
    const char *const *endpoints;
    size_t endpoint_count;
    bool may_evict;
    const struct lease_report *reports;
    size_t report_count;
    const int64_t *abandoned; /* sessions to end, as the store's listener was told of them */
    size_t abandoned_count;
};

struct fleet_news {
    usec date;
    bool is_copied;
    bool was_outrun; /* leases were not assigned this time */
    bool is_listening;
    int64_t schema_version;
    int lease_count;
};

struct lease {
    const char *endpoint;
    int64_t epoch;
    bool should_hand_over;
    bool is_paused;
    usec down_for; /* NEVER: it is not down */
    struct probing probing;
    const char *error;
    usec held_for;        /* 0 or less: not held */
    usec idle_for;        /* since a former owner's last call, or NEVER */
    int64_t others_calls; /* former owners' calls in flight, or NOT_HANDING_OVER */
};

void fleet_beat(struct store *store, const struct heartbeat *heartbeat, usec timeout,
                answer_callback *on_answer, void *context);
struct fleet_news fleet_read_news(const struct answer *answer);
/* Leases come in order of epoch. */
struct lease fleet_read_lease(const struct answer *answer, int index);

/* Whether a heartbeat failed because the schema, or a part of it, does not exist. */
bool fleet_lacks_schema(const struct answer *answer);

/* Whether it failed because its server has gone, is silent or has turned read-only. */
bool fleet_lost_server(const struct answer *answer);

void fleet_leave(struct store *store, const char *relay_id, answer_callback *on_answer,
                 void *context);
