#include "relay/watch.h"

#include "base/alloc.h"
#include "relay/alarm.h"
#include "relay/endpoint.h"
#include "store/survey.h"

#include <stdlib.h>
#include <sys/param.h>

constexpr usec SLOWEST_POLL = 50 * MILLISECOND;
/* Also renews the bell, well within the timeout that would take it from a frozen relay. */
constexpr usec SLEEPING_POLL = SECOND;
/* It asks for the bell after this much quiet; or this long after it last did, quiet or not. */
constexpr usec LINGER = 10 * MILLISECOND;
constexpr usec REST = 250 * MILLISECOND;
/* Transactions that ring commit one at a time. They are crowded once RING_BURST more have come
 * than one every RING_SPACING commits. */
constexpr int RING_SPACING = 3;
constexpr int RING_BURST = 5;
/* The survey gets one part in this many of a connection's time. */
constexpr int SURVEY_SHARE = 16;
constexpr usec LONGEST_SURVEY_PAUSE = 10 * SECOND;
constexpr usec WARM = 2 * SECOND;

struct watch {
    struct relay *relay;
    struct alarm *alarm;
    usec active_at;

    bool is_listening;
    bool is_asking;  /* a request about the bell is unanswered */
    bool is_secured; /* every enqueue rings */
    bool is_crowded; /* the bell must be let go */
    usec asked_at;
    usec rung_at;
    double excess_rings;

    bool is_surveying;
    bool owes_survey;
    usec looked_at;
    usec may_survey_at;
};

void watch_look_soon(struct watch *watch, bool saw_work)
{
    if (saw_work)
        watch->active_at = clock_now();
    watch->owes_survey = true;
    alarm_wake(watch->alarm);
}

void watch_set_listening(struct watch *watch, bool is_listening)
{
    watch->is_listening = is_listening;
    alarm_wake(watch->alarm);
}

static bool hears_all(const struct watch *watch)
{
    return watch->is_secured && watch->is_listening && !watch->is_crowded;
}

/* A slow or distant database is polled less often, so that polls leave room for work. */
static usec fastest_poll(const struct watch *watch)
{
    return MIN(MAX(watch->relay->commit_time, MILLISECOND), LINGER);
}

usec watch_next_poll(const struct watch *watch, usec now)
{
    return hears_all(watch) ? NEVER : now + fastest_poll(watch);
}

void watch_on_ring(struct watch *watch, const char *name)
{
    struct endpoint *endpoint = relay_find_endpoint(watch->relay, name);
    usec spacing = RING_SPACING * watch->relay->commit_time;
    usec now = clock_now();

    if (endpoint != nullptr)
        lane_expect(&endpoint->pending, now, CURSOR_END);
    watch->excess_rings =
        MAX(watch->excess_rings + 1 - (double)(now - watch->rung_at) / (double)MAX(spacing, 1), 0);
    watch->rung_at = now;
    /* A ring with no name is another relay letting go. */
    if (name[0] == '\0' || watch->excess_rings > RING_BURST) {
        watch->is_crowded = watch->is_secured;
        watch->excess_rings = 0;
    }
    /* The claim goes first. The survey, for what is delayed or behind a cursor, can wait. */
    if (watch->is_secured && !watch->owes_survey)
        watch->looked_at = now + fastest_poll(watch);
    watch_look_soon(watch, true);
}

static void apply_finding(struct endpoint *endpoint, const struct finding *finding, usec now)
{
    usec time = now + finding->due_in;

    switch (finding->kind) {
    case FOUND_PENDING:
        lane_expect(&endpoint->pending, time,
                    (struct cursor){.run_at = finding->date, .hint_at = NEVER});
        break;
    case FOUND_FINISHING:
        lane_expect(&endpoint->finishing, time,
                    (struct cursor){.run_at = finding->date, .hint_at = NEVER});
        break;
    case FOUND_HINT:
        lane_expect(&endpoint->pending, time,
                    (struct cursor){.run_at = NEVER, .hint_at = finding->date});
        break;
    case FOUND_FLIGHT:
        endpoint->pending.must_recover = true;
        lane_expect(&endpoint->pending, time, CURSOR_END);
        break;
    case FOUND_TIMER:
        endpoint_expect_timers(endpoint, time);
        break;
    }
}

static void on_surveyed(void *context, const struct answer *answer)
{
    struct watch *watch = context;
    usec now = clock_now();

    watch->is_surveying = false;
    alarm_wake(watch->alarm);
    if (!answer->ok) {
        relay_log_failure(watch->relay, nullptr, "cannot look for work", answer);
        watch->owes_survey = true;
        watch->may_survey_at = now + 4 * SLOWEST_POLL;
        return;
    }
    /* By the server's count, which leaves out the network. */
    watch->may_survey_at =
        now + MIN(survey_read_cost(answer) * (SURVEY_SHARE - 1), LONGEST_SURVEY_PAUSE);
    for (int i = 0; i < survey_read_count(answer); i++) {
        struct finding finding = survey_read_finding(answer, i);
        struct endpoint *endpoint = relay_find_endpoint(watch->relay, finding.endpoint);

        if (endpoint != nullptr)
            apply_finding(endpoint, &finding, now);
    }
}

static void survey(struct watch *watch)
{
    struct relay *relay = watch->relay;
    struct buffer epochs = {};
    int64_t oldest_claim = relay->next_claim;
    struct endpoint *endpoint;

    TAILQ_FOREACH (endpoint, &relay->endpoints, link) {
        buffer_append(&epochs, &endpoint->epoch, sizeof endpoint->epoch);
        lane_find_oldest_claim(&endpoint->pending, &oldest_claim);
        lane_find_oldest_claim(&endpoint->finishing, &oldest_claim);
    }
    watch->is_surveying = true;
    watch->owes_survey = false;
    survey_send(relay->store, (const int64_t *)epochs.data, epochs.length / sizeof(int64_t),
                oldest_claim, on_surveyed, watch);
    buffer_free(&epochs);
}

static void prompt_warm_lanes(struct watch *watch, usec now)
{
    struct endpoint *endpoint;

    TAILQ_FOREACH (endpoint, &watch->relay->endpoints, link) {
        if (endpoint->pending.found_at > now - WARM && endpoint->pending.due_at > now)
            lane_expect(&endpoint->pending, now, CURSOR_END);
    }
}

static void look(struct watch *watch, usec now)
{
    watch->looked_at = now;
    if (!watch->is_surveying && now >= watch->may_survey_at) {
        survey(watch);
        return;
    }
    watch->owes_survey = true;
    if (!hears_all(watch))
        prompt_warm_lanes(watch, now);
}

static void on_bell(void *context, const struct answer *answer)
{
    struct watch *watch = context;
    bool was_secured = watch->is_secured;

    watch->is_asking = false;
    watch->is_secured = answer->ok && survey_read_bell(answer);
    watch->is_crowded &= watch->is_secured;
    /* Whatever was enqueued just before did not ring. */
    if (watch->is_secured) {
        watch->owes_survey = true;
        watch->looked_at = 0;
        if (!was_secured)
            prompt_warm_lanes(watch, clock_now());
    }
    alarm_wake(watch->alarm);
}

static void tend_bell(struct watch *watch, usec poll, usec now, usec *next)
{
    bool lets_go = watch->is_secured && !hears_all(watch);
    usec time = MIN(MAX(watch->active_at + LINGER, watch->asked_at + poll), watch->asked_at + REST);

    if (watch->is_secured)
        time = lets_go ? now : watch->asked_at + SLEEPING_POLL;
    if (watch->is_asking || (!watch->is_listening && !lets_go) || !has_come(time, now, next))
        return;
    watch->is_asking = true;
    watch->asked_at = now;
    survey_hold_bell(watch->relay->store, !lets_go, on_bell, watch);
}

static usec step(void *context, usec now)
{
    struct watch *watch = context;
    usec poll = MIN(MAX((now - watch->active_at) / 8, fastest_poll(watch)), SLOWEST_POLL);
    usec next = NEVER;

    /* The heartbeat wakes it again. */
    if (now >= watch->relay->lease_until)
        return NEVER;
    tend_bell(watch, poll, now, &next);

    /* Renewing the bell owes a survey, and that is the slow poll. */
    bool is_asleep = hears_all(watch) && !watch->owes_survey;

    if (!is_asleep && has_come(watch->looked_at + poll, now, &next)) {
        look(watch, now);
        next = MIN(next, now + poll);
    }
    return next;
}

struct watch *watch_new(struct relay *relay)
{
    struct watch *watch = xmalloc(sizeof *watch);

    *watch = (struct watch){.relay = relay, .alarm = alarm_new(relay->loop, step, watch)};
    return watch;
}

void watch_free(struct watch *watch)
{
    alarm_free(watch->alarm);
    free(watch);
}
