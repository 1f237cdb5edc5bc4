#include "relay/runner.h"

#include "base/alloc.h"
#include "base/secrets.h"
#include "base/text.h"
#include "relay/alarm.h"
#include "relay/endpoint.h"
#include "relay/ledger.h"
#include "relay/outcome.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Each takes a connection, and other endpoints need some too. */
constexpr int MOST_TRANSACTIONS = 8;
constexpr int CROWDED = FUNCTION_CONNECTIONS * 3 / 5;
/* A shared transaction holds applications' rows for about this long. */
constexpr usec SHARED_TIME = 10 * MILLISECOND;
constexpr usec BRIEF_TIMEOUT = 250 * MILLISECOND;
constexpr int SHARED_LIMIT = 500;

struct run {
    struct lane *lane;
    struct queue messages;
    usec started_at;
    usec date;
    bool has_follow_up;
    bool is_long; /* under the endpoint's full timeout */
};

static void succeed(struct run *run, const struct answer *answer, usec now)
{
    struct lane *lane = run->lane;

    while (run->messages.count > 0) {
        struct message *message = queue_pop(&run->messages);

        if (settle_was_locked_out(answer, message->outcome.id)) {
            ledger_add(lane, message, now);
            continue;
        }
        message->outcome.is_delivered = !run->has_follow_up;
        message->outcome.phase = PHASE_FINISHING;
        if (lane->phase == PHASE_PENDING)
            lane->endpoint->stats->attempts[ATTEMPT_DELIVERED]++;
        ledger_close(lane, message, run->date, now);
    }
}

static char *describe_failure(const struct lane *lane, const struct answer *answer)
{
    struct buffer raw = {};
    struct buffer printable = {};

    buffer_printf(&raw, "%s failed: %s",
                  lane->phase == PHASE_PENDING ? "the function" : "the follow-up",
                  answer->error.text);
    secrets_redact(&raw);
    text_append_printable(&printable, raw.data, raw.length);
    buffer_free(&raw);
    return buffer_take(&printable);
}

/* If the transaction committed after all, recording this changes nothing. */
static void fail(struct lane *lane, struct message *message, const struct answer *answer, usec now)
{
    struct endpoint_config settings = *lane->endpoint->settings;
    struct reply reply = {.verdict = VERDICT_RETRY,
                          .effect = EFFECT_REFUSED,
                          .error = describe_failure(lane, answer)};

    /* A lost connection is no reason to give up on it. */
    if (answer->sqlstate[0] == '\0')
        settings.retry.attempts = 0;
    if (lane->phase == PHASE_PENDING) {
        outcome_from_reply(message, &settings, &reply, false, arc4random());
        endpoint_count_attempt(lane->endpoint, &message->outcome);
    } else {
        outcome_from_failed_follow_up(message, &settings, reply.error, arc4random());
    }
    ledger_add(lane, message, now);
    free(reply.error);
}

static void on_ran(void *context, const struct answer *answer)
{
    struct run *run = context;
    struct lane *lane = run->lane;
    size_t count = run->messages.count;
    usec now = clock_now();
    usec each = (now - MAX(answer->sent_at, run->started_at)) / (usec)count;
    struct message *message;

    lane->endpoint->relay->long_runs -= run->is_long;
    /* One that fails slowly says nothing of how quick the others are. */
    lane_note_end(lane, answer->ok ? each : lane->typical_time, now);
    if (lane->youngest_at == run->started_at)
        lane->youngest_at = 0;
    if (lane->phase == PHASE_PENDING && answer->sent_at != 0)
        stats_add_duration(lane->endpoint->stats, each);

    if (answer->ok) {
        if (count >= lane->batch_limit)
            lane->batch_limit = MIN(2 * lane->batch_limit, SHARED_LIMIT);
        lane->batch_limit = MIN(lane->batch_limit, (size_t)MAX(SHARED_TIME / MAX(each, 1), 1));
        succeed(run, answer, now);
    } else if (answer->sent_at == 0) {
        queue_prepend(&lane->ready, &run->messages);
    } else if (count > 1) {
        lane->batch_limit = MAX(count / 2, 2);
        STAILQ_FOREACH (message, &run->messages.list, link)
            message->batch_limit = 1;
        queue_prepend(&lane->ready, &run->messages);
    } else if (!run->is_long && strcmp(answer->sqlstate, SQLSTATE_CANCELED) == 0) {
        message = queue_first(&run->messages);
        message->batch_limit = 1;
        message->needs_time = true;
        queue_prepend(&lane->ready, &run->messages);
    } else {
        fail(lane, queue_pop(&run->messages), answer, now);
    }
    free(run);
}

static bool must_run_alone(const struct lane *lane, const struct message *message)
{
    return message->batch_limit == 1 || message->failures > 0 ||
           (lane->phase == PHASE_PENDING && lane->endpoint->settings->rate > 0);
}

static void start_run(struct lane *lane, usec now)
{
    const struct endpoint_config *settings = lane->endpoint->settings;
    struct relay *relay = lane->endpoint->relay;
    struct run *run = xmalloc(sizeof *run);
    bool is_express =
        relay->long_runs >= FUNCTION_CONNECTIONS && !queue_first(&lane->ready)->needs_time;
    size_t limit = must_run_alone(lane, queue_first(&lane->ready)) ? 1 : lane->batch_limit;
    const struct message *next;

    *run = (struct run){
        .lane = lane,
        .started_at = now,
        .date = clock_date(),
        .has_follow_up = lane->phase == PHASE_PENDING && settings->on_success != nullptr,
    };
    queue_init(&run->messages);
    do
        queue_push(&run->messages, queue_pop(&lane->ready));
    while (run->messages.count < limit && (next = lane_next_to_send(lane, now)) != nullptr &&
           !must_run_alone(lane, next));

    struct settlement settlement = ledger_settlement(lane, &run->messages);

    run->is_long = run->messages.count == 1 && !is_express;
    relay->long_runs += run->is_long;
    lane_note_start(lane, now);
    lane->youngest_at = now;
    settle_by_function(relay->store, is_express ? WORK_EXPRESS : WORK_FUNCTIONS, &settlement,
                       run->is_long ? settings->timeout : MIN(BRIEF_TIMEOUT, settings->timeout),
                       on_ran, run);
    free(settlement.messages);
}

/* Quick functions run one transaction at a time, since two that share rows would deadlock. Another
 * starts only beside one that seems stuck. */
static size_t free_slots(const struct lane *lane, usec now, usec *next)
{
    size_t allowed = lane->phase == PHASE_PENDING ? endpoint_concurrency(lane->endpoint)
                                                  : lane->endpoint->settings->concurrency;
    size_t limit = MIN(allowed, MOST_TRANSACTIONS);

    if (lane->running >= limit)
        return 0;
    if (lane->endpoint->relay->long_runs >= CROWDED) {
        if (lane->running > 0)
            *next = MIN(*next, now + BRIEF_TIMEOUT);
        return lane->running == 0;
    }
    if (lane->typical_time > SHARED_TIME / 2)
        return limit - lane->running;
    return lane->youngest_at == 0 || has_come(lane->youngest_at + 3 * SHARED_TIME, now, next);
}

struct demand runner_start(struct lane *lane, usec now, usec *next)
{
    while (free_slots(lane, now, next) > 0 && lane_next_to_send(lane, now) != nullptr &&
           (lane->phase != PHASE_PENDING || endpoint_take_turn(lane->endpoint, now, next)))
        start_run(lane, now);

    struct demand demand = {
        .now = free_slots(lane, now, next) * lane->batch_limit,
        .soon = lane->typical_time > 0 ? (size_t)(CLAIM_AHEAD / lane->typical_time) : 0,
    };

    return lane->phase == PHASE_PENDING ? endpoint_pace_demand(lane->endpoint, demand, now, next)
                                        : demand;
}
