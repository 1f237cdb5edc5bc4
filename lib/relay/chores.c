#include "relay/chores.h"

#include "base/alloc.h"
#include "relay/alarm.h"
#include "relay/endpoint.h"
#include "store/upkeep.h"

#include <stdlib.h>
#include <sys/param.h>

constexpr usec PRUNE_INTERVAL = 3 * SECOND;
constexpr usec HORIZON_INTERVAL = 200 * MILLISECOND;
constexpr usec EMPTY_INTERVAL = 20 * MILLISECOND;
/* How long --until-empty waits for an endpoint that is down. */
constexpr usec PATIENCE = 5 * SECOND;

/* Each time is NEVER while that job is unanswered. */
struct chores {
    struct relay *relay;
    struct alarm *alarm;
    usec prune_at;
    usec check_empty_at;

    usec sample_at;
    bool wants_horizon;
    int64_t candidate; /* becomes the horizon once `enqueuers` have ended; 0: none */
    char *enqueuers;
};

/* A pause that keeps a job's share of the time to a third. */
static usec after_rest(const struct answer *answer, usec at_least)
{
    usec now = clock_now();

    return now + (answer->ok ? MAX(2 * (now - answer->sent_at), at_least) : MAX(SECOND, at_least));
}

static void on_pruned(void *context, const struct answer *answer)
{
    struct chores *chores = context;

    if (!answer->ok)
        relay_log_failure(chores->relay, nullptr, "cannot prune", answer);
    chores->prune_at =
        after_rest(answer, answer->ok && upkeep_read_more_to_prune(answer) ? 0 : PRUNE_INTERVAL);
    alarm_wake(chores->alarm);
}

static void on_sampled(void *context, const struct answer *answer)
{
    struct chores *chores = context;

    chores->sample_at = after_rest(answer, HORIZON_INTERVAL);
    alarm_wake(chores->alarm);
    if (!answer->ok) {
        relay_log_failure(chores->relay, nullptr, "cannot read pg_locks", answer);
        chores->candidate = 0;
        return;
    }

    struct enqueuers sample = upkeep_read_enqueuers(answer);

    if (!sample.earlier_have_ended)
        return;
    chores->relay->id_horizon = sample.open[0] == '\0' ? sample.next_id : chores->candidate;
    chores->candidate = sample.next_id;
    free(chores->enqueuers);
    chores->enqueuers = xstrdup(sample.open);
}

void chores_want_horizon(struct chores *chores)
{
    if (!chores->wants_horizon)
        alarm_wake(chores->alarm);
    chores->wants_horizon = true;
}

static void on_checked(void *context, const struct answer *answer)
{
    struct chores *chores = context;
    struct relay *relay = chores->relay;

    chores->check_empty_at = after_rest(answer, EMPTY_INTERVAL);
    alarm_wake(chores->alarm);
    if (!answer->ok) {
        relay_log_failure(relay, nullptr, "cannot tell what remains", answer);
        return;
    }

    struct remaining remaining = upkeep_read_remaining(answer);

    if (remaining.is_busy || relay->is_stopping)
        return;
    if (remaining.has_leftovers) {
        log_event(LEVEL_WARNING, nullptr,
                  "nothing more is due, but failed or unroutable messages remain; "
                  "see `outboxd status`");
        relay->exit = RELAY_LEFTOVER;
    }
    relay_stop(relay);
}

static void check_empty(struct chores *chores, usec now)
{
    struct relay *relay = chores->relay;
    size_t count = relay->config->endpoint_count;
    const char **names = relay_endpoint_names(relay);
    size_t given_up = 0;
    bool is_busy = false;

    for (size_t i = 0; i < count; i++) {
        const struct endpoint *endpoint = relay->owned[i];

        if (endpoint != nullptr && health_report_down_at(&endpoint->health) + PATIENCE < now) {
            names[i] = names[given_up];
            names[given_up++] = relay->config->endpoints[i].name;
        } else if (endpoint != nullptr) {
            is_busy |= endpoint->pending.running > 0;
        }
    }
    chores->check_empty_at = is_busy ? now + EMPTY_INTERVAL : NEVER;
    if (!is_busy)
        upkeep_find_remaining(relay->store, names, count, given_up, on_checked, chores);
    free(names);
}

static void on_backlog_counted(void *relay, const struct answer *answer)
{
    if (answer->ok)
        ((struct relay *)relay)->backlog_at_start = upkeep_read_backlog(answer);
}

static void count_backlog(struct relay *relay)
{
    const char **names = relay_endpoint_names(relay);

    upkeep_count_backlog(relay->store, names, relay->config->endpoint_count, on_backlog_counted,
                         relay);
    free(names);
}

static usec step(void *context, usec now)
{
    struct chores *chores = context;
    struct relay *relay = chores->relay;
    usec next = NEVER;

    if (relay->is_stopping)
        return NEVER;
    if (now >= relay->lease_until) {
        chores->candidate = 0;
        return now + 5 * EMPTY_INTERVAL;
    }
    if (relay->options.counts_backlog && chores->prune_at == 0) /* the first step */
        count_backlog(relay);
    if (has_come(chores->prune_at, now, &next)) {
        chores->prune_at = NEVER;
        upkeep_prune(relay->store, on_pruned, chores);
    }
    if (chores->wants_horizon && has_come(chores->sample_at, now, &next)) {
        chores->wants_horizon = false;
        chores->sample_at = NEVER;
        upkeep_sample_enqueuers(relay->store, chores->enqueuers, on_sampled, chores);
    }
    if (relay->options.until_empty && has_come(chores->check_empty_at, now, &next))
        check_empty(chores, now);
    return relay->options.until_empty ? MIN(next, MAX(chores->check_empty_at, now)) : next;
}

struct chores *chores_new(struct relay *relay)
{
    struct chores *chores = xmalloc(sizeof *chores);

    *chores = (struct chores){.relay = relay, .alarm = alarm_new(relay->loop, step, chores)};
    return chores;
}

void chores_free(struct chores *chores)
{
    alarm_free(chores->alarm);
    free(chores->enqueuers);
    free(chores);
}
