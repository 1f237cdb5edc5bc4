#include "relay/endpoint.h"

#include "base/alloc.h"
#include "relay/alarm.h"
#include "relay/caller.h"
#include "relay/heartbeat.h"
#include "relay/ledger.h"
#include "relay/runner.h"
#include "relay/watch.h"
#include "transport/transport.h"

#include <stdlib.h>
#include <sys/param.h>

/* Compared by address. */
static const char OK[] = "ok", THROTTLED[] = "throttled", DOWN[] = "down";

void endpoint_wake(struct endpoint *endpoint)
{
    alarm_wake(endpoint->alarm);
}

bool endpoint_makes_calls(const struct endpoint *endpoint, const struct lane *lane)
{
    return lane->phase == PHASE_PENDING && endpoint->route != nullptr;
}

bool endpoint_is_quiet(const struct endpoint *endpoint)
{
    return lane_is_empty(&endpoint->pending) && lane_is_empty(&endpoint->finishing) &&
           endpoint->firing_date == 0;
}

size_t endpoint_concurrency(const struct endpoint *endpoint)
{
    return (size_t)MAX((int64_t)endpoint->settings->concurrency - MAX(endpoint->others_calls, 0),
                       0);
}

bool endpoint_take_turn(struct endpoint *endpoint, usec now, usec *next)
{
    double rate = endpoint->settings->rate;

    if (!has_come(pacer_next_turn(&endpoint->pacer, rate), now, next))
        return false;
    pacer_take_turn(&endpoint->pacer, rate, now);
    return true;
}

struct demand endpoint_pace_demand(const struct endpoint *endpoint, struct demand demand, usec now,
                                   usec *next)
{
    double rate = endpoint->settings->rate;
    size_t turns = 1 + (size_t)(rate * (double)CLAIM_AHEAD / (double)SECOND);

    if (rate == 0)
        return demand;
    if (endpoint->pending.due_at == NEVER ||
        !has_come(pacer_next_turn(&endpoint->pacer, rate) - CLAIM_AHEAD, now, next))
        return (struct demand){};
    if (demand.soon > 0)
        return (struct demand){.soon = MIN(demand.now + demand.soon, turns)};
    return (struct demand){.now = MIN(demand.now, turns)};
}

void endpoint_observe(struct endpoint *endpoint, const struct attempt *attempt,
                      const struct reply *reply, usec now)
{
    bool was_down = endpoint->health.is_down;

    if (attempt->is_probe)
        endpoint->is_probing = false;
    if (reply->verdict != VERDICT_WITHHELD)
        stats_add_duration(endpoint->stats, reply->duration);
    /* A reload may have made it a function meanwhile. */
    if (endpoint->route != nullptr)
        health_observe(&endpoint->health, endpoint->settings, attempt, reply, now);
    if (was_down && !endpoint->health.is_down)
        lane_expect(&endpoint->pending, now, CURSOR_END);
}

void endpoint_count_attempt(struct endpoint *endpoint, const struct settled *outcome)
{
    enum attempt_outcome kind = ATTEMPT_RETRY;

    if (outcome->cause != nullptr)
        kind = ATTEMPT_DEAD;
    else if (outcome->is_delivered || outcome->phase == PHASE_FINISHING)
        kind = ATTEMPT_DELIVERED;
    endpoint->stats->attempts[kind]++;
}

usec endpoint_hold_to_record(struct endpoint *endpoint, usec now)
{
    if (endpoint->health.held_until <= MAX(endpoint->hold_recorded, now))
        return 0;
    endpoint->hold_recorded = endpoint->health.held_until;
    endpoint->hold_recorded_at = NEVER;
    return endpoint->health.held_until - now;
}

void endpoint_note_hold_recorded(struct endpoint *endpoint, bool committed, usec now)
{
    if (endpoint->hold_recorded_at != NEVER)
        return;
    endpoint->hold_recorded_at = now;
    if (!committed)
        endpoint->hold_recorded = 0;
}

void endpoint_expect_timers(struct endpoint *endpoint, usec time)
{
    endpoint->timers_due_at = MIN(endpoint->timers_due_at, time);
    endpoint_wake(endpoint);
}

static void on_timers_fired(void *context, const struct answer *answer)
{
    struct endpoint *endpoint = context;
    usec now = clock_now();
    usec wait = answer->ok ? claim_read_next_timer(answer) : 100 * MILLISECOND;

    if (!answer->ok)
        relay_log_failure(endpoint->relay, endpoint->name, "cannot fire timers", answer);
    lane_expect(&endpoint->pending, now,
                (struct cursor){.run_at = endpoint->firing_date, .hint_at = NEVER});
    endpoint->firing_date = 0;
    endpoint_expect_timers(endpoint, now + wait);
}

static void fire_timers(struct endpoint *endpoint, usec now, usec *next)
{
    if (endpoint->firing_date != 0 || !has_come(endpoint->timers_due_at, now, next))
        return;
    endpoint->timers_due_at = NEVER;
    endpoint->firing_date = clock_date();
    claim_fire_timers(endpoint->relay->store, endpoint->name, on_timers_fired, endpoint);
}

static void step_lane(struct endpoint *endpoint, struct lane *lane, bool is_open, usec now,
                      usec *next)
{
    if (is_open) {
        struct demand demand = endpoint_makes_calls(endpoint, lane) ? caller_start(lane, now, next)
                                                                    : runner_start(lane, now, next);

        lane_hand_back_stale(lane, now, next);
        lane_claim(lane, demand, now, next);
    } else {
        lane_hand_back(lane, now);
    }
    ledger_flush(lane, now, next);
}

static void update_condition(struct endpoint *endpoint, usec now, usec *next)
{
    const struct health *health = &endpoint->health;
    const char *was = endpoint->condition;

    if (has_come(health_report_down_at(health), now, next))
        endpoint->condition = DOWN;
    else
        endpoint->condition = now < health->held_until ? THROTTLED : OK;
    if (endpoint->condition == was)
        return;

    if (endpoint->condition == DOWN)
        log_rationed(&endpoint->condition_log, LEVEL_WARNING, endpoint->name,
                     "down, and probed until it answers: %s", health->error);
    else if (endpoint->condition == THROTTLED)
        log_rationed(&endpoint->condition_log, LEVEL_WARNING, endpoint->name, "held for %.1f s: %s",
                     (double)(health->held_until - now) / (double)SECOND, health->error);
    else if (was == DOWN)
        log_event(LEVEL_INFO, endpoint->name, "up again");
}

static struct lease_report report_of(const struct endpoint *endpoint, usec now)
{
    bool has_called = endpoint->pacer.last_turn > -(double)NEVER / 2;

    return (struct lease_report){
        .epoch = endpoint->epoch,
        .condition = endpoint->condition,
        .error = endpoint->condition != OK ? endpoint->health.error : nullptr,
        .calls_left =
            endpoint->is_handing_over ? (int64_t)endpoint->pending.running : NOT_HANDING_OVER,
        .idle_for = has_called ? now - (usec)endpoint->pacer.last_turn : NEVER,
        .probing = endpoint->health.probing,
        .is_finished = endpoint->is_handing_over && endpoint_is_quiet(endpoint),
    };
}

static bool is_news(const struct endpoint *endpoint, struct lease_report report)
{
    const struct lease_report *known = &endpoint->reported;

    return report.condition != known->condition || report.calls_left != known->calls_left ||
           report.is_finished;
}

bool endpoint_prepare_report(struct endpoint *endpoint, usec now)
{
    endpoint->reporting = report_of(endpoint, now);
    return is_news(endpoint, endpoint->reporting) ||
           endpoint->reporting.probing.gap != endpoint->reported.probing.gap;
}

static usec step(void *context, usec now)
{
    struct endpoint *endpoint = context;
    struct relay *relay = endpoint->relay;
    usec next = NEVER;

    if (endpoint->is_lost) {
        lane_abandon(&endpoint->pending);
        lane_abandon(&endpoint->finishing);
        if (endpoint_is_quiet(endpoint))
            heartbeat_soon(relay->heartbeat);
        return NEVER;
    }

    /* The next owner needs to know how a probe ended. */
    endpoint->is_handing_over |= endpoint->has_heir && !endpoint->is_probing;

    bool is_owner = !endpoint->is_handing_over && now < relay->lease_until;
    bool is_open =
        is_owner && !endpoint->is_paused && has_come(endpoint->health.held_until, now, &next);

    step_lane(endpoint, &endpoint->pending, is_open, now, &next);
    step_lane(endpoint, &endpoint->finishing, is_owner, now, &next);
    if (is_owner)
        fire_timers(endpoint, now, &next);
    update_condition(endpoint, now, &next);
    if (is_news(endpoint, report_of(endpoint, now)))
        heartbeat_soon(relay->heartbeat);
    return next;
}

void endpoint_hand_over(struct endpoint *endpoint)
{
    endpoint->is_handing_over = true;
    endpoint_wake(endpoint);
}

void endpoint_lose(struct endpoint *endpoint)
{
    if (!endpoint->is_lost && !endpoint->is_handing_over)
        log_event(LEVEL_WARNING, endpoint->name,
                  "lost its lease; whoever holds it next takes over");
    endpoint->is_lost = true;
    endpoint_hand_over(endpoint);
}

void endpoint_update(struct endpoint *endpoint, const struct lease *lease, usec asked_at, usec now)
{
    struct health *health = &endpoint->health;
    bool knows_our_hold =
        endpoint->hold_recorded_at < asked_at && endpoint->hold_recorded >= health->held_until;
    bool has_changed = endpoint->is_paused != lease->is_paused;

    /* A former owner may have been told to wait, or an operator may have lifted the hold. */
    if (lease->held_for > 0 && asked_at + lease->held_for > health->held_until) {
        endpoint->hold_recorded = health->held_until = now + lease->held_for;
        has_changed = true;
    } else if (lease->held_for <= 0 && knows_our_hold && health->held_until > now) {
        endpoint->hold_recorded = health->held_until = now;
        has_changed = true;
    }

    /* A former owner frees slots and keys, and hands messages back, without ringing. */
    if (endpoint->others_calls != NOT_HANDING_OVER || lease->others_calls != NOT_HANDING_OVER) {
        endpoint->pending.must_recover = true;
        watch_look_soon(endpoint->relay->watch, false);
        has_changed = true;
    }
    endpoint->others_calls = lease->others_calls;
    endpoint->is_paused = lease->is_paused;
    endpoint->has_heir = lease->should_hand_over;
    if (has_changed || endpoint->has_heir)
        endpoint_wake(endpoint);
}

static void drop_settings(struct endpoint *endpoint)
{
    if (endpoint->route != nullptr)
        route_close(endpoint->route);
    config_release(endpoint->config);
}

void endpoint_reload(struct endpoint *endpoint)
{
    struct relay *relay = endpoint->relay;
    const struct endpoint_config *settings = config_find_endpoint(relay->config, endpoint->name);
    usec now = clock_now();

    if (settings == nullptr) {
        endpoint_hand_over(endpoint);
        return;
    }
    drop_settings(endpoint);
    endpoint->config = config_retain(relay->config);
    endpoint->settings = settings;
    endpoint->edition++;
    endpoint->route = nullptr;
    if (settings->kind != ENDPOINT_FUNCTION)
        endpoint->route = route_open(relay->transport, relay->config, settings);
    else
        endpoint->health = (struct health){};
    /* The new file may be the repair. */
    endpoint->health.probe_at = now;
    endpoint_wake(endpoint);
}

struct endpoint *endpoint_new(struct relay *relay, const struct lease *lease, usec now)
{
    struct endpoint *endpoint = xmalloc(sizeof *endpoint);

    *endpoint = (struct endpoint){
        .relay = relay,
        .alarm = alarm_new(relay->loop, step, endpoint),
        .name = xstrdup(lease->endpoint),
        .epoch = lease->epoch,
        .stats = relay_stats_for(relay, lease->endpoint),
        .others_calls = NOT_HANDING_OVER,
        .pacer = {.last_turn = (double)(now - lease->idle_for)},
        .timers_due_at = NEVER,
        .condition = OK,
        .reported = {.calls_left = NOT_HANDING_OVER},
    };
    lane_init(&endpoint->pending, endpoint, PHASE_PENDING);
    lane_init(&endpoint->finishing, endpoint, PHASE_FINISHING);
    endpoint_reload(endpoint);
    if (endpoint->route != nullptr)
        health_inherit(&endpoint->health, lease, now);
    /* A relay that has yet to call it may have better luck. */
    if (endpoint->stats->duration_sum == 0)
        endpoint->health.probe_at = now;
    if (relay->is_stopping)
        endpoint_hand_over(endpoint);
    return endpoint;
}

void endpoint_free(struct endpoint *endpoint)
{
    alarm_free(endpoint->alarm);
    drop_settings(endpoint);
    free(endpoint->name);
    free(endpoint);
}
