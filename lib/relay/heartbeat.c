#include "relay/heartbeat.h"

#include "base/alloc.h"
#include "relay/alarm.h"
#include "relay/endpoint.h"
#include "relay/leases.h"
#include "relay/watch.h"
#include "store/schema.h"
#include "transport/transport.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Without notifications, this is also how long a handover or a pause takes to be noticed. */
constexpr usec INTERVAL = 450 * MILLISECOND;
constexpr usec LISTENING_INTERVAL = SECOND;
constexpr usec HANDOVER_INTERVAL = 50 * MILLISECOND;
constexpr usec SHORTEST_INTERVAL = 10 * MILLISECOND;
/* After an outage, other relays get this long to renew before they are taken to be dead. */
constexpr usec GRACE = 1500 * MILLISECOND;
constexpr usec REMINDER = 10 * MINUTE;
constexpr int MOST_ABANDONED = 256;

struct heartbeat_state {
    struct relay *relay;
    struct alarm *alarm;
    char host[HOST_NAME_MAX + 1];

    bool is_beating;
    usec lease; /* that the beat in flight asks for */
    usec due_at;
    usec answered_at;
    usec may_evict_at;
    usec last_busy_at; /* while stopping: when a call was last in flight */

    int64_t abandoned[MOST_ABANDONED]; /* pids of sessions to end */
    size_t abandoned_count;
    size_t abandoned_named; /* by the beat in flight */

    bool has_served;
    bool is_failing;
    bool is_copied;
    bool has_resigned; /* the database knows that it takes no more leases */
    bool is_leaving;
    struct error trouble;
    usec logged_at;
    struct log_ration log;
};

void heartbeat_soon(struct heartbeat_state *state)
{
    if (state->due_at > state->answered_at + SHORTEST_INTERVAL) {
        state->due_at = state->answered_at + SHORTEST_INTERVAL;
        alarm_wake(state->alarm);
    }
}

void heartbeat_end_session(struct heartbeat_state *state, int64_t pid)
{
    if (state->abandoned_count < MOST_ABANDONED)
        state->abandoned[state->abandoned_count++] = pid;
}

static void forget_ended_sessions(struct heartbeat_state *state)
{
    state->abandoned_count -= state->abandoned_named;
    memmove(state->abandoned, state->abandoned + state->abandoned_named,
            state->abandoned_count * sizeof *state->abandoned);
}

usec heartbeat_answered_at(const struct heartbeat_state *state)
{
    return state->answered_at;
}

const char *heartbeat_trouble(const struct heartbeat_state *state)
{
    if (state->is_failing)
        return state->trouble.text;
    if (state->is_copied)
        return "this database is a copy; nothing is sent until `outboxd adopt`";
    if (clock_now() >= state->relay->lease_until)
        return "no answer from the database";
    return nullptr;
}

static void give_up(struct relay *relay, const char *why)
{
    if (relay->exit != RELAY_UNUSABLE)
        log_event(LEVEL_ERROR, nullptr, "%s", why);
    relay->exit = RELAY_UNUSABLE;
    relay_stop(relay);
}

static void note_failure(struct heartbeat_state *state, const struct answer *answer, usec now)
{
    struct relay *relay = state->relay;
    bool is_new = !state->is_failing || strcmp(state->trouble.text, answer->error.text) != 0;

    if (!state->has_served && fleet_lacks_schema(answer)) {
        give_up(relay, "the database has no outbox schema of this version; run `outboxd migrate`");
    } else if (is_new || now >= state->logged_at + REMINDER) {
        log_rationed(&state->log, LEVEL_ERROR, nullptr,
                     "cannot use the database, and will keep trying: %s", answer->error.text);
        state->logged_at = now;
    }
    /* Its other connections lead to the same server, and may take longer to find out. */
    if (fleet_lost_server(answer))
        store_reconnect(relay->store, relay_conninfo(relay));
    state->is_failing = true;
    state->trouble = answer->error;
    state->due_at = now + 4 * HANDOVER_INTERVAL;
    relay->id_horizon = 0; /* a standby that takes over may issue ids again */
}

static void note_recovery(struct heartbeat_state *state, const struct fleet_news *news, usec now)
{
    if (state->is_failing) {
        log_rationed(&state->log, LEVEL_INFO, nullptr, "connected to the database");
        state->may_evict_at = now + GRACE;
    }
    if (news->is_copied && !state->is_copied)
        log_event(LEVEL_ERROR, nullptr,
                  "this database is a copy of the one last served; nothing is sent "
                  "until `outboxd adopt`");
    state->is_copied = news->is_copied;
    state->is_failing = false;
    state->has_served = true;
}

static void extend_lease(struct heartbeat_state *state, usec sent_at, usec now)
{
    struct relay *relay = state->relay;
    struct endpoint *endpoint;
    bool had_lapsed = now >= relay->lease_until;

    /* After a freeze, the transport must first cut off the calls that it has. */
    if (had_lapsed && relay->calls_in_flight > 0) {
        state->due_at = now + SHORTEST_INTERVAL;
        return;
    }
    relay->lease_until = sent_at + state->lease - MIN(state->lease / 10, INTERVAL);
    transport_set_deadline(relay->transport, relay->lease_until);
    if (had_lapsed) {
        TAILQ_FOREACH (endpoint, &relay->endpoints, link)
            endpoint_wake(endpoint);
        watch_look_soon(relay->watch, false);
    }
}

static void on_beat(void *context, const struct answer *answer)
{
    struct heartbeat_state *state = context;
    struct relay *relay = state->relay;
    usec now = clock_now();

    if (state->is_leaving)
        return;
    state->is_beating = false;
    state->answered_at = now;
    alarm_wake(state->alarm);
    if (!answer->ok) {
        note_failure(state, answer, now);
        return;
    }

    struct fleet_news news = fleet_read_news(answer);

    usec interval = news.is_listening ? MIN(LISTENING_INTERVAL, state->lease / 4) : INTERVAL;

    state->due_at = MIN(MAX(state->due_at, now + SHORTEST_INTERVAL),
                        now + (news.was_outrun ? HANDOVER_INTERVAL : interval));
    if (news.schema_version != SCHEMA_VERSION)
        give_up(
            relay,
            "the outbox schema is of another version; upgrade outboxd, or run `outboxd migrate`");
    note_recovery(state, &news, now);
    forget_ended_sessions(state);
    relay->commit_time = now - answer->sent_at;
    clock_set_date(news.date);
    if (leases_match(relay, answer, news.lease_count, now))
        state->due_at = MIN(state->due_at, now + HANDOVER_INTERVAL);
    extend_lease(state, answer->sent_at, now);
    watch_set_listening(relay->watch, news.is_listening);
}

static void beat(struct heartbeat_state *state, usec now)
{
    struct relay *relay = state->relay;
    const struct config *config = relay->config;
    const char **names = relay_endpoint_names(relay);
    struct buffer reports = {};
    struct endpoint *endpoint;

    TAILQ_FOREACH (endpoint, &relay->endpoints, link) {
        if (!endpoint->is_lost && endpoint_prepare_report(endpoint, now))
            buffer_append(&reports, &endpoint->reporting, sizeof endpoint->reporting);
    }

    struct heartbeat heartbeat = {
        .relay_id = relay->id,
        .host = state->host,
        .lease = config->lease,
        .endpoints = names,
        .endpoint_count = relay->is_stopping ? 0 : config->endpoint_count,
        .may_evict = !state->is_failing && now >= state->may_evict_at,
        .reports = (const struct lease_report *)reports.data,
        .report_count = reports.length / sizeof(struct lease_report),
        .abandoned = state->abandoned,
        .abandoned_count = state->abandoned_count,
    };

    state->is_beating = true;
    state->abandoned_named = state->abandoned_count;
    state->lease = config->lease;
    state->due_at = NEVER;
    state->has_resigned = relay->is_stopping;
    /* Short enough to reconnect within the lease, yet not so short as to mistake a busy server. */
    fleet_beat(relay->store, &heartbeat, MIN(MAX(config->lease / 3, 3 * INTERVAL), 5 * SECOND),
               on_beat, state);
    buffer_free(&reports);
    free(names);
}

/* If leaving failed, the row expires. */
static void on_left(void *context, const struct answer *)
{
    struct relay *relay = context;

    relay->options.on_exit(relay->options.context, relay->exit);
}

/* While stopping: exits once every lease is given up, or there is no use in waiting for that. */
static void try_to_leave(struct heartbeat_state *state, usec now, usec *next)
{
    struct relay *relay = state->relay;
    struct endpoint *endpoint;
    bool is_quiet = true;

    TAILQ_FOREACH (endpoint, &relay->endpoints, link) {
        is_quiet &= endpoint_is_quiet(endpoint);
        if (endpoint->pending.running + endpoint->finishing.running > 0)
            state->last_busy_at = now;
    }
    if (state->last_busy_at == 0)
        state->last_busy_at = now;

    if (TAILQ_EMPTY(&relay->endpoints) && state->has_resigned && !state->is_beating &&
        !state->is_failing) {
        state->is_leaving = true;
        fleet_leave(relay->store, relay->id, on_left, relay);
    } else if ((is_quiet && state->is_failing) ||
               has_come(state->last_busy_at + relay->config->lease, now, next)) {
        if (!is_quiet)
            log_event(LEVEL_WARNING, nullptr,
                      "stopping with outcomes that could not be recorded; "
                      "those messages count as possibly sent");
        state->is_leaving = true;
        on_left(relay, nullptr);
    }
}

static usec step(void *context, usec now)
{
    struct heartbeat_state *state = context;
    usec next = NEVER;

    leases_free_lost(state->relay);
    if (state->relay->is_stopping && !state->is_leaving)
        try_to_leave(state, now, &next);
    if (!state->is_leaving && !state->is_beating && has_come(state->due_at, now, &next))
        beat(state, now);
    return next;
}

struct heartbeat_state *heartbeat_new(struct relay *relay)
{
    struct heartbeat_state *state = xcalloc(1, sizeof *state);

    state->relay = relay;
    state->answered_at = clock_now();
    state->alarm = alarm_new(relay->loop, step, state);
    gethostname(state->host, sizeof state->host - 1);
    return state;
}

void heartbeat_free(struct heartbeat_state *state)
{
    alarm_free(state->alarm);
    free(state);
}
