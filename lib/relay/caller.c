#include "relay/caller.h"

#include "base/alloc.h"
#include "relay/alarm.h"
#include "relay/endpoint.h"
#include "relay/ledger.h"
#include "relay/outcome.h"
#include "transport/transport.h"

#include <stdlib.h>
#include <sys/param.h>

constexpr size_t BATCH_BYTES = 1 << 20;
/* Each member of a batch keeps a copy of its response; this bounds them together. */
constexpr size_t BATCH_RESPONSE_BYTES = 16 << 20;

/* A call, with what the relay knows about it. */
struct errand {
    struct call call; /* first, so that a call leads back here */
    struct lane *lane;
    const struct config *config; /* keeps `settings` alive through a reload */
    const struct endpoint_config *settings;
    struct attempt attempt;
    struct queue messages;
    const struct request *requests[];
};

static bool may_join_batch(const struct request *request)
{
    return request->method == nullptr && request->path[0] == '\0' && request->headers == nullptr &&
           request->content != CONTENT_BYTES;
}

/* Batches shrink with each failure, so that a message that fails them all ends up alone. */
static size_t batch_limit_of(const struct message *message, const struct endpoint_config *settings)
{
    if (!may_join_batch(&message->request))
        return 1;
    if (message->batch_limit > 0)
        return MIN(message->batch_limit, settings->batch);
    return settings->batch >> MIN(2 * message->failures, 31);
}

static void gather(struct lane *lane, struct queue *batch, usec now)
{
    const struct endpoint_config *settings = lane->endpoint->settings;
    const struct message *first = queue_first(&lane->ready);
    size_t limit = batch_limit_of(first, settings);
    const struct message *next;

    queue_push(batch, queue_pop(&lane->ready));
    while (batch->count < limit && (next = lane_next_to_send(lane, now)) != nullptr) {
        limit = MIN(limit, batch_limit_of(next, settings));
        if (batch->count >= limit || batch->bytes + next->bytes > BATCH_BYTES)
            break;
        queue_push(batch, queue_pop(&lane->ready));
    }
}

static struct call *prepare_call(struct lane *lane, usec now)
{
    struct endpoint *endpoint = lane->endpoint;
    const struct endpoint_config *settings = endpoint->settings;
    struct queue batch;

    queue_init(&batch);
    gather(lane, &batch, now);

    const struct message *message = queue_first(&batch);
    struct errand *errand = xmalloc(sizeof *errand + batch.count * sizeof *errand->requests);

    *errand = (struct errand){
        .call = {.route = endpoint->route,
                 .requests = errand->requests,
                 .as_batch = settings->batch > 0 && may_join_batch(&message->request),
                 .keep_response = settings->on_success != nullptr ||
                                  settings->on_failure != nullptr || settings->history > 0},
        .lane = lane,
        .config = config_retain(endpoint->config),
        .settings = settings,
        .attempt = {.message_id = message->outcome.id,
                    .started_at = now,
                    .reached_at = message->reached_at,
                    .is_probe = endpoint->health.is_down},
    };
    STAILQ_FOREACH (message, &batch.list, link)
        errand->requests[errand->call.request_count++] = &message->request;
    queue_init(&errand->messages);
    queue_prepend(&errand->messages, &batch);

    lane_note_start(lane, now);
    endpoint->relay->calls_in_flight++;
    endpoint->is_probing |= errand->attempt.is_probe;
    return &errand->call;
}

static size_t free_slots(const struct lane *lane, usec now, usec *next)
{
    const struct endpoint *endpoint = lane->endpoint;
    const struct relay *relay = endpoint->relay;
    size_t allowed = endpoint_concurrency(endpoint);
    size_t capacity = transport_capacity(relay->transport);
    size_t spare = capacity - MIN(relay->calls_in_flight, capacity);
    /* When descriptors are short, no endpoint takes more than half of those left to it. */
    size_t limit = MIN(allowed, (spare + lane->running + 1) / 2);

    if (limit == 0 && allowed > 0)
        *next = MIN(*next, now + 10 * MILLISECOND);
    if (lane->running >= limit)
        return 0;
    if (endpoint->health.is_down)
        return !endpoint->is_probing && has_come(endpoint->health.probe_at, now, next);
    return limit - lane->running;
}

struct demand caller_start(struct lane *lane, usec now, usec *next)
{
    struct endpoint *endpoint = lane->endpoint;
    const struct endpoint_config *settings = endpoint->settings;
    struct call_list calls = STAILQ_HEAD_INITIALIZER(calls);
    size_t slots = free_slots(lane, now, next);

    for (; slots > 0 && lane_next_to_send(lane, now) != nullptr &&
           endpoint_take_turn(endpoint, now, next);
         slots--) {
        struct call *call = prepare_call(lane, now);

        STAILQ_INSERT_TAIL(&calls, call, link);
    }
    if (!STAILQ_EMPTY(&calls))
        transport_start(endpoint->relay->transport, &calls);

    struct demand demand = {.now = slots};

    /* After a crash, whatever was claimed counts as possibly sent, which at_most_once cannot undo.
     */
    if (lane->typical_time > 0 && settings->delivery == AT_LEAST_ONCE && !endpoint->health.is_down)
        demand.soon = endpoint_concurrency(endpoint) * CLAIM_AHEAD / (size_t)lane->typical_time;
    demand = endpoint_pace_demand(endpoint, demand, now, next);
    if (settings->batch > 0 && !endpoint->health.is_down)
        demand = (struct demand){demand.now * settings->batch, demand.soon * settings->batch};
    return demand;
}

/* Sends the halves again, first of all. */
static void split(struct errand *errand)
{
    struct message *message;

    STAILQ_FOREACH (message, &errand->messages.list, link) {
        message->batch_limit = (errand->messages.count + 1) / 2;
        outcome_from_reply(message, errand->settings, &errand->call.reply, true, 0);
    }
    errand->lane->endpoint->stats->attempts[ATTEMPT_RETRY] += errand->messages.count;
    queue_prepend(&errand->lane->ready, &errand->messages);
}

static void conclude(struct errand *errand, usec now)
{
    struct reply *reply = &errand->call.reply;
    bool is_blameless = reply->verdict == VERDICT_RETRY &&
                        (reply->sign == SIGN_NOT_READY ||
                         (reply->sign == SIGN_UNREACHABLE && errand->attempt.is_probe));

    buffer_truncate(&reply->body, BATCH_RESPONSE_BYTES / errand->messages.count);
    while (errand->messages.count > 0) {
        struct message *message = queue_pop(&errand->messages);

        outcome_from_reply(message, errand->settings, reply, is_blameless,
                           reply->verdict == VERDICT_RETRY ? arc4random() : 0);
        if (reply->verdict != VERDICT_WITHHELD)
            endpoint_count_attempt(errand->lane->endpoint, &message->outcome);
        ledger_add(errand->lane, message, now);
    }
}

static void finish(struct errand *errand, usec now)
{
    struct lane *lane = errand->lane;
    struct endpoint *endpoint = lane->endpoint;
    struct reply *reply = &errand->call.reply;

    endpoint->relay->calls_in_flight--;
    lane_note_end(lane, now - errand->attempt.started_at, now);
    /* The transport is short of descriptors, and would be again at once. */
    if (reply->verdict == VERDICT_WITHHELD && reply->sign == SIGN_NONE)
        lane->claim_after = now + 50 * MILLISECOND;
    endpoint_observe(endpoint, &errand->attempt, reply, now);
    if (reply->verdict == VERDICT_REJECTED && errand->messages.count > 1)
        split(errand);
    else
        conclude(errand, now);
    reply_clear(reply);
    config_release(errand->config);
    free(errand);
}

void caller_on_finished(void *, struct call_list *finished)
{
    usec now = clock_now();

    for (struct call *call = STAILQ_FIRST(finished), *next; call != nullptr; call = next) {
        next = STAILQ_NEXT(call, link);
        finish((struct errand *)call, now);
    }
    STAILQ_INIT(finished);
}
