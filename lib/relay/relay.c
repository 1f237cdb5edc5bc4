#include "relay/relay.h"

#include "base/alloc.h"
#include "relay/caller.h"
#include "relay/chores.h"
#include "relay/endpoint.h"
#include "relay/heartbeat.h"
#include "relay/watch.h"
#include "transport/transport.h"

#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Beyond any timeout of its own, silence for this long means that a part is stuck. */
constexpr usec STUCK_AFTER = MINUTE;

struct named_stats {
    const char *name;
    struct stats stats;
};

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct named_stats *)a)->name, ((const struct named_stats *)b)->name);
}

static void free_named_stats(void *entry)
{
    free((void *)((struct named_stats *)entry)->name);
    free(entry);
}

static struct stats *find_stats(const struct relay *relay, const char *name)
{
    struct named_stats **found = tfind(&(struct named_stats){.name = name}, &relay->stats, by_name);

    return found != nullptr ? &(*found)->stats : nullptr;
}

struct stats *relay_stats_for(struct relay *relay, const char *name)
{
    if (find_stats(relay, name) == nullptr) {
        struct named_stats *entry = xcalloc(1, sizeof *entry);

        entry->name = xstrdup(name);
        must(tsearch(entry, &relay->stats, by_name));
    }
    return find_stats(relay, name);
}

const struct stats *relay_stats(const struct relay *relay, const char *endpoint)
{
    return config_find_endpoint(relay->config, endpoint) != nullptr ? find_stats(relay, endpoint)
                                                                    : nullptr;
}

static struct endpoint **place_of(const struct relay *relay, const char *name)
{
    const struct endpoint_config *settings = config_find_endpoint(relay->config, name);

    return settings != nullptr ? &relay->owned[settings - relay->config->endpoints] : nullptr;
}

struct endpoint *relay_find_endpoint(const struct relay *relay, const char *name)
{
    struct endpoint **place = place_of(relay, name);

    return place != nullptr ? *place : nullptr;
}

void relay_index_endpoints(struct relay *relay)
{
    struct endpoint *endpoint;

    free(relay->owned);
    relay->owned = xcalloc(relay->config->endpoint_count, sizeof *relay->owned);
    TAILQ_FOREACH (endpoint, &relay->endpoints, link) {
        struct endpoint **place = place_of(relay, endpoint->name);

        if (place != nullptr && !endpoint->is_lost)
            *place = endpoint;
    }
}

const char **relay_endpoint_names(const struct relay *relay)
{
    const char **names = xreallocarray(nullptr, relay->config->endpoint_count, sizeof *names);

    for (size_t i = 0; i < relay->config->endpoint_count; i++)
        names[i] = relay->config->endpoints[i].name;
    return names;
}

uint64_t relay_backlog_at_start(const struct relay *relay)
{
    return relay->backlog_at_start;
}

const char *relay_conninfo(const struct relay *relay)
{
    return relay->options.database != nullptr ? relay->options.database : relay->config->database;
}

void relay_log_failure(struct relay *relay, const char *endpoint, const char *doing,
                       const struct answer *answer)
{
    bool is_outage = answer->sqlstate[0] == '\0' && answer->sent_at != 0;

    if (relay->store == nullptr) /* being freed */
        return;
    heartbeat_soon(relay->heartbeat);
    if (is_outage || heartbeat_trouble(relay->heartbeat) != nullptr)
        log_event(LEVEL_DEBUG, endpoint, "%s: %s", doing, answer->error.text);
    else
        log_rationed(&relay->trouble_log, LEVEL_ERROR, endpoint, "%s: %s", doing,
                     answer->error.text);
}

static void on_ring(void *relay, const char *endpoint)
{
    watch_on_ring(((struct relay *)relay)->watch, endpoint);
}

static void on_alert(void *relay)
{
    heartbeat_soon(((struct relay *)relay)->heartbeat);
}

static void on_abandoned(void *relay, int64_t pid)
{
    heartbeat_end_session(((struct relay *)relay)->heartbeat, pid);
}

static void use_config(struct relay *relay, const struct config *config)
{
    struct endpoint *endpoint;

    relay->config = config_retain(config);
    for (size_t i = 0; i < config->endpoint_count; i++)
        relay_stats_for(relay, config->endpoints[i].name);
    relay_index_endpoints(relay);
    TAILQ_FOREACH (endpoint, &relay->endpoints, link)
        endpoint_reload(endpoint);
}

struct relay *relay_new(struct event_base *loop, const struct config *config,
                        const struct relay_options *options)
{
    struct relay *relay = xmalloc(sizeof *relay);
    uint16_t random[8];

    *relay = (struct relay){.loop = loop, .options = *options, .next_claim = 1};
    arc4random_buf(random, sizeof random);
    snprintf(relay->id, sizeof relay->id, "%04x%04x-%04x-%04x-%04x-%04x%04x%04x", random[0],
             random[1], random[2], random[3], random[4], random[5], random[6], random[7]);
    TAILQ_INIT(&relay->endpoints);
    use_config(relay, config);

    const struct store_listener listener = {
        .on_ring = on_ring, .on_alert = on_alert, .on_abandoned = on_abandoned, .context = relay};

    relay->store = store_new(loop, relay_conninfo(relay), relay->id, &listener);
    relay->transport = transport_new(loop, caller_on_finished, relay);
    relay->heartbeat = heartbeat_new(relay);
    relay->watch = watch_new(relay);
    relay->chores = chores_new(relay);
    return relay;
}

void relay_free(struct relay *relay)
{
    struct store *store = relay->store;

    relay->store = nullptr;
    store_free(store);
    for (struct endpoint *endpoint = TAILQ_FIRST(&relay->endpoints), *next; endpoint != nullptr;
         endpoint = next) {
        next = TAILQ_NEXT(endpoint, link);
        lane_abandon(&endpoint->pending);
        lane_abandon(&endpoint->finishing);
        endpoint_free(endpoint);
    }
    transport_free(relay->transport);
    chores_free(relay->chores);
    watch_free(relay->watch);
    heartbeat_free(relay->heartbeat);
    tdestroy(relay->stats, free_named_stats);
    config_release(relay->config);
    free(relay->owned);
    free(relay);
}

void relay_reload(struct relay *relay, const struct config *config)
{
    const struct config *old = relay->config;

    use_config(relay, config);
    if (relay->options.database == nullptr && strcmp(old->database, config->database) != 0)
        store_reconnect(relay->store, config->database);
    config_release(old);
    heartbeat_soon(relay->heartbeat);
}

void relay_stop(struct relay *relay)
{
    struct endpoint *endpoint;

    relay->is_stopping = true;
    TAILQ_FOREACH (endpoint, &relay->endpoints, link)
        endpoint_hand_over(endpoint);
    heartbeat_soon(relay->heartbeat);
}

static bool is_stuck(const struct lane *lane, usec now)
{
    return lane->running > 0 &&
           now > lane->progress_at + 2 * lane->endpoint->settings->timeout + STUCK_AFTER;
}

bool relay_is_turning(const struct relay *relay)
{
    const struct endpoint *endpoint;
    usec now = clock_now();

    /* Functions are left out: they may queue for connections behind others' for any time. */
    TAILQ_FOREACH (endpoint, &relay->endpoints, link) {
        if (endpoint->route != nullptr && is_stuck(&endpoint->pending, now))
            return false;
    }
    return now < heartbeat_answered_at(relay->heartbeat) + 2 * STUCK_AFTER;
}

bool relay_is_healthy(const struct relay *relay, struct error *why)
{
    const char *trouble = heartbeat_trouble(relay->heartbeat);
    const struct endpoint *endpoint;

    if (trouble != nullptr)
        return error_set(why, "%s", trouble);
    TAILQ_FOREACH (endpoint, &relay->endpoints, link) {
        if (endpoint->pending.cannot_claim || endpoint->finishing.cannot_claim)
            return error_set(why, "cannot claim messages for %s", endpoint->name);
        if (endpoint->pending.cannot_settle || endpoint->finishing.cannot_settle)
            return error_set(why, "cannot record outcomes for %s", endpoint->name);
    }
    return relay_is_turning(relay) || error_set(why, "calls are not finishing");
}
