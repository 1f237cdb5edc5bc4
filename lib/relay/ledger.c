#include "relay/ledger.h"

#include "base/alloc.h"
#include "relay/alarm.h"
#include "relay/endpoint.h"
#include "relay/outcome.h"

#include <stdlib.h>
#include <sys/param.h>

/* Longer makes fewer commits; shorter, fewer duplicates after a crash. */
constexpr usec GATHER = 10 * MILLISECOND;
constexpr usec RETRY_PAUSE = 50 * MILLISECOND;
constexpr int SETTLE_LIMIT = 2000;
constexpr size_t SETTLE_BYTES = 8 << 20;

static void log_outcome(struct endpoint *endpoint, const struct settled *outcome)
{
    const char *separator = outcome->error != nullptr ? ": " : "";
    const char *error = outcome->error != nullptr ? outcome->error : "";

    if (outcome->cause != nullptr)
        log_rationed(&endpoint->death_log, LEVEL_ERROR, endpoint->name,
                     "message %lld is dead (%s)%s%s", (long long)outcome->id, outcome->cause,
                     separator, error);
    else if (outcome->delay != KEEP_PLACE)
        log_rationed(&endpoint->failure_log, LEVEL_WARNING, endpoint->name,
                     "message %lld will be retried in %.1f s%s%s", (long long)outcome->id,
                     (double)outcome->delay / (double)SECOND, separator, error);
}

void ledger_add(struct lane *lane, struct message *message, usec now)
{
    const struct settled *outcome = &message->outcome;

    log_outcome(lane->endpoint, outcome);
    lane_count_bytes(lane, message, outcome->response.capacity);
    queue_push(&lane->unsettled, message);
    lane->settle_at = MIN(lane->settle_at, now + GATHER);
    lane->is_awaited |= outcome->is_ordered || !outcome->is_delivered;
}

void ledger_close(struct lane *lane, struct message *message, usec date, usec now)
{
    struct endpoint *endpoint = lane->endpoint;
    const struct settled *outcome = &message->outcome;

    if (outcome->is_ordered)
        lane_expect(&endpoint->pending, now, (struct cursor){.run_at = NEVER, .hint_at = date});

    if (outcome->is_delivered) {
        endpoint->stats->delivered += lane->phase == PHASE_PENDING;
    } else if (outcome->phase != lane->phase) {
        endpoint->stats->delivered += outcome->cause == nullptr;
        if (outcome->phase == PHASE_FINISHING)
            lane_expect(&endpoint->finishing, now,
                        (struct cursor){.run_at = date, .hint_at = NEVER});
    } else if (outcome->delay == KEEP_PLACE) {
        lane_expect(lane, now, CURSOR_START);
    } else {
        /* It is due earlier than its delay if it must die before that. */
        usec must_die = MIN(message->expires_at, MIN(message->reached_at, now) +
                                                     outcome_key_lifetime(endpoint->settings));

        lane_expect(lane,
                    MIN(now + outcome->delay, lane->phase == PHASE_PENDING ? must_die : NEVER),
                    CURSOR_END);
    }
    lane_release(lane, message);
}

static void on_settled(void *context, const struct answer *answer)
{
    struct lane *lane = context;
    struct endpoint *endpoint = lane->endpoint;
    struct queue kept;
    usec now = clock_now();

    queue_init(&kept);
    while (lane->settling.count > 0) {
        struct message *message = queue_pop(&lane->settling);

        if (answer->ok && !settle_was_locked_out(answer, message->outcome.id))
            ledger_close(lane, message, lane->settling_date, now);
        else
            queue_push(answer->ok ? &lane->unsettled : &kept, message);
    }
    queue_prepend(&lane->unsettled, &kept);
    if (lane->unsettled.count > 0)
        lane->settle_at = MIN(lane->settle_at, now + RETRY_PAUSE);

    lane->cannot_settle = !answer->ok;
    if (!answer->ok) {
        relay_log_failure(endpoint->relay, endpoint->name, "cannot record outcomes", answer);
        lane->settle_after = now + RETRY_PAUSE;
    }
    if (lane->phase == PHASE_PENDING)
        endpoint_note_hold_recorded(endpoint, answer->ok, now);
    endpoint_wake(endpoint);
}

struct settlement ledger_settlement(const struct lane *lane, const struct queue *messages)
{
    const struct endpoint_config *settings = lane->endpoint->settings;
    const struct settled **outcomes = xreallocarray(nullptr, messages->count, sizeof *outcomes);
    const struct message *message;
    size_t count = 0;

    STAILQ_FOREACH (message, &messages->list, link)
        outcomes[count++] = &message->outcome;
    return (struct settlement){
        .endpoint = lane->endpoint->name,
        .epoch = lane->endpoint->epoch,
        .phase = lane->phase,
        .messages = outcomes,
        .count = count,
        .history = settings->history,
        .key_lifetime = outcome_key_lifetime(settings),
        .function = settings->function,
        .on_success = settings->on_success,
        .on_failure = settings->on_failure,
    };
}

static usec flush_time(const struct lane *lane, usec now)
{
    bool is_full = lane->unsettled.count >= SETTLE_LIMIT || lane->unsettled.bytes >= SETTLE_BYTES;
    /* Ordered messages free their keys only once recorded, so a lane that runs short cannot wait.
     */
    bool is_needed = lane->is_awaited && lane->ready.count <= lane->unsettled.count;
    bool is_urgent = is_full || is_needed || lane->endpoint->is_handing_over;
    /* Only outcomes that were locked out are set for later than that. */
    bool has_new = lane->settle_at <= now + GATHER;

    return MAX(is_urgent && has_new ? now : lane->settle_at, lane->settle_after);
}

void ledger_flush(struct lane *lane, usec now, usec *next)
{
    if (lane->unsettled.count == 0 || lane->settling.count > 0 ||
        !has_come(flush_time(lane, now), now, next))
        return;

    while (lane->unsettled.count > 0 && lane->settling.count < SETTLE_LIMIT &&
           lane->settling.bytes < SETTLE_BYTES)
        queue_push(&lane->settling, queue_pop(&lane->unsettled));
    if (lane->unsettled.count == 0) {
        lane->settle_at = NEVER;
        lane->is_awaited = false;
    }

    struct settlement settlement = ledger_settlement(lane, &lane->settling);

    if (lane->phase == PHASE_PENDING)
        settlement.hold_for = endpoint_hold_to_record(lane->endpoint, now);
    lane->settling_date = clock_date();
    settle_send(lane->endpoint->relay->store, &settlement, on_settled, lane);
    free(settlement.messages);
}
