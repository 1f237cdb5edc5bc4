#include "relay/lane.h"

#include "base/alloc.h"
#include "relay/alarm.h"
#include "relay/chores.h"
#include "relay/endpoint.h"
#include "relay/heartbeat.h"
#include "relay/ledger.h"
#include "relay/outcome.h"
#include "relay/watch.h"

#include <stdlib.h>
#include <sys/param.h>

constexpr size_t MEBIBYTE = 1 << 20;

/* A lane under its budget always gets one message, so each may be exceeded by that much. */
constexpr size_t CLAIM_BYTES = 4 * MEBIBYTE;
constexpr size_t LANE_BYTES = 32 * MEBIBYTE;
constexpr size_t RELAY_BYTES = 48 * MEBIBYTE;
/* What a lane may hold once the relay is over its budget, so that others' bodies cannot starve it.
 */
constexpr size_t LANE_RESERVE = MEBIBYTE;

constexpr int CLAIM_LIMIT = 2000;
constexpr int FETCH_LIMIT = 3;
constexpr int UNSETTLED_LIMIT = 8000;
constexpr usec STALE_AFTER = 500 * MILLISECOND;
constexpr usec RETRY_PAUSE = 100 * MILLISECOND;

/* One claim, for as long as any of its messages is held. */
struct ticket {
    TAILQ_ENTRY(ticket) link;
    struct lane *lane;
    int64_t number;
    size_t held;
    size_t unread_count, unread_bytes;
    bool spends_untried;
    usec received_at;
    unsigned edition; /* of the settings that it was made under */
};

void lane_init(struct lane *lane, struct endpoint *endpoint, enum phase phase)
{
    *lane = (struct lane){
        .endpoint = endpoint,
        .phase = phase,
        .due_at = NEVER,
        .cursor = CURSOR_START,
        .probe_cursor = CURSOR_START,
        .rewind = CURSOR_END,
        .must_recover = true,
        .settle_at = NEVER,
        .batch_limit = 8,
    };
    TAILQ_INIT(&lane->tickets);
    queue_init(&lane->ready);
    queue_init(&lane->unsettled);
    queue_init(&lane->settling);
}

static void move_back(struct cursor *cursor, struct cursor to)
{
    if (to.run_at <= cursor->run_at) {
        cursor->run_at = to.run_at;
        cursor->id = INT64_MIN;
    }
    cursor->hint_at = MIN(cursor->hint_at, to.hint_at);
}

void lane_expect(struct lane *lane, usec time, struct cursor from)
{
    lane->due_at = MIN(lane->due_at, time);
    move_back(&lane->rewind, from);
    endpoint_wake(lane->endpoint);
}

static void count_bytes(struct lane *lane, size_t bytes)
{
    lane->bytes_held += bytes;
    lane->endpoint->relay->bytes_held += bytes;
}

static void uncount_bytes(struct lane *lane, size_t bytes)
{
    lane->bytes_held -= bytes;
    lane->endpoint->relay->bytes_held -= bytes;
}

void lane_count_bytes(struct lane *lane, struct message *message, size_t bytes)
{
    message->bytes += bytes;
    count_bytes(lane, bytes);
}

static int by_id(const void *a, const void *b)
{
    int64_t first = (*(struct message *const *)a)->outcome.id;
    int64_t second = (*(struct message *const *)b)->outcome.id;

    return (first > second) - (first < second);
}

static void release_ticket(struct ticket *ticket)
{
    if (--ticket->held == 0) {
        TAILQ_REMOVE(&ticket->lane->tickets, ticket, link);
        free(ticket);
    }
}

static void receive_messages(struct ticket *ticket, const struct answer *answer, usec now)
{
    struct lane *lane = ticket->lane;
    size_t count = claim_read_count(answer);
    struct message **messages = xreallocarray(nullptr, count, sizeof *messages);
    bool any_ordered = false;

    ticket->held += count;
    ticket->received_at = now;
    for (size_t i = 0; i < count; i++) {
        struct claimed claimed = claim_read_message(answer, i);

        messages[i] = message_new(&claimed, ticket->number, lane->phase, answer->sent_at);
        messages[i]->ticket = ticket;
        count_bytes(lane, messages[i]->bytes);
        any_ordered |= claimed.is_ordered;
        if (ticket->spends_untried && claimed.is_first_attempt)
            health_spend_untried(&lane->endpoint->health);
    }
    /* They come in the table's physical order. */
    qsort(messages, count, sizeof *messages, by_id);
    for (size_t i = 0; i < count; i++)
        queue_push(&lane->ready, messages[i]);
    free(messages);
    if (any_ordered)
        chores_want_horizon(lane->endpoint->relay->chores);
}

/* The claim may have marked messages and started flights all the same. */
static void note_lost_claim(struct lane *lane, const struct answer *answer, usec now)
{
    relay_log_failure(lane->endpoint->relay, lane->endpoint->name, "cannot claim", answer);
    lane->must_recover = true;
    lane->claim_after = now + RETRY_PAUSE;
    lane_expect(lane, now, CURSOR_START);
}

static void on_fetched(void *context, const struct answer *answer)
{
    struct ticket *ticket = context;
    struct lane *lane = ticket->lane;
    usec now = clock_now();

    lane->fetches--;
    lane->unread_count -= ticket->unread_count;
    uncount_bytes(lane, ticket->unread_bytes);
    lane->cannot_claim = !answer->ok;
    if (answer->ok)
        receive_messages(ticket, answer, now);
    else
        note_lost_claim(lane, answer, now);
    release_ticket(ticket);
    endpoint_wake(lane->endpoint);
}

static void accept_claim(struct lane *lane, const struct answer *answer,
                         const struct claim_result *result, usec now)
{
    struct relay *relay = lane->endpoint->relay;
    struct ticket *ticket = xmalloc(sizeof *ticket);

    *ticket = (struct ticket){
        .lane = lane,
        .number = lane->claiming.number,
        .held = 1, /* until its messages have come */
        .edition = lane->claiming.edition,
        .spends_untried = lane->claiming.is_probe && lane->claiming.probe == PROBE_NEWEST,
    };
    TAILQ_INSERT_TAIL(&lane->tickets, ticket, link);
    lane->found_at = now;
    relay->commit_time = now - answer->sent_at;
    if (result->unread == nullptr) {
        receive_messages(ticket, answer, now);
        release_ticket(ticket);
        return;
    }
    ticket->unread_count = result->count;
    ticket->unread_bytes = result->unread_bytes;
    lane->fetches++;
    lane->unread_count += result->count;
    count_bytes(lane, result->unread_bytes);
    claim_fetch(relay->store, lane->endpoint->epoch, ticket->number, result, on_fetched, ticket);
}

/* Decides when to claim again. */
static void follow_claim(struct lane *lane, const struct claim_result *result, usec now)
{
    struct relay *relay = lane->endpoint->relay;
    bool was_partial = lane->claiming.is_probe && lane->claiming.probe != PROBE_OLDEST;

    lane->must_recover |= result->recover;
    if (!lane->claiming.is_probe)
        lane->cursor = result->next;
    else if (lane->claiming.probe != PROBE_NEWEST)
        lane->probe_cursor = result->next;

    if (result->was_refused) {
        lane->due_at = now;
        lane->claim_after = now + RETRY_PAUSE / 2;
        heartbeat_soon(relay->heartbeat);
    } else if (result->has_more || was_partial) {
        lane->due_at = now;
    } else {
        if (result->count > 0)
            lane->due_at = MIN(lane->due_at, watch_next_poll(relay->watch, now));
        watch_look_soon(relay->watch, result->count > 0);
    }
}

static void on_claimed(void *context, const struct answer *answer)
{
    struct lane *lane = context;
    struct endpoint *endpoint = lane->endpoint;
    usec now = clock_now();

    lane->cannot_claim = !answer->ok;
    if (answer->ok) {
        struct claim_result result = claim_read_result(answer);

        if (result.count > 0)
            accept_claim(lane, answer, &result, now);
        follow_claim(lane, &result, now);
    } else {
        note_lost_claim(lane, answer, now);
    }
    lane->claiming.number = 0;
    endpoint_wake(endpoint);
}

static void aim(struct lane *lane, struct claim *claim, usec now)
{
    struct health *health = &lane->endpoint->health;

    lane->claiming.is_probe = lane->phase == PHASE_PENDING && health->is_down;
    if (!lane->claiming.is_probe) {
        move_back(&lane->cursor, lane->rewind);
        lane->rewind = CURSOR_END;
        claim->from = lane->cursor;
        return;
    }
    lane->claiming.probe = health_choose_probe(health, now);
    claim->from = lane->claiming.probe == PROBE_OLDEST ? CURSOR_START : lane->probe_cursor;
    claim->from_newest = lane->claiming.probe == PROBE_NEWEST;
}

static void send_claim(struct lane *lane, size_t max_count, size_t max_bytes, usec now)
{
    struct endpoint *endpoint = lane->endpoint;
    struct relay *relay = endpoint->relay;
    struct ticket *ticket;
    size_t held_count = 0;

    TAILQ_FOREACH (ticket, &lane->tickets, link)
        held_count++;

    int64_t *held = xreallocarray(nullptr, held_count, sizeof *held);
    struct claim claim = {
        .endpoint = endpoint->name,
        .phase = lane->phase,
        .epoch = endpoint->epoch,
        .number = relay->next_claim++,
        .held = held,
        .max_count = max_count,
        .max_bytes = max_bytes,
        .is_call = endpoint_makes_calls(endpoint, lane),
        .id_horizon = relay->id_horizon,
        .recover = lane->must_recover,
    };

    TAILQ_FOREACH (ticket, &lane->tickets, link)
        held[claim.held_count++] = ticket->number;
    aim(lane, &claim, now);
    lane->claiming.number = claim.number;
    lane->claiming.edition = endpoint->edition;
    lane->due_at = NEVER;
    lane->must_recover = false;
    claim_send(relay->store, &claim, on_claimed, lane);
    free(held);
}

static size_t bytes_allowed(const struct lane *lane)
{
    size_t budget = lane->endpoint->relay->bytes_held < RELAY_BYTES ? LANE_BYTES : LANE_RESERVE;

    if (lane->bytes_held >= budget || lane->ready.bytes >= CLAIM_BYTES)
        return 0;
    return MIN(budget - lane->bytes_held, CLAIM_BYTES);
}

void lane_claim(struct lane *lane, struct demand demand, usec now, usec *next)
{
    size_t soon = MIN(demand.soon, CLAIM_LIMIT);
    size_t max_bytes = bytes_allowed(lane);
    size_t stock = lane->ready.count + lane->unread_count;

    /* Topping up only when half has gone keeps claims large. */
    if (lane->claiming.number != 0 || stock >= demand.now + (soon + 1) / 2 ||
        lane->fetches >= FETCH_LIMIT || lane->unsettled.count >= UNSETTLED_LIMIT || max_bytes == 0)
        return;
    if (has_come(MAX(lane->due_at, lane->claim_after), now, next))
        send_claim(lane, MIN(demand.now + soon - stock, CLAIM_LIMIT), max_bytes, now);
}

static bool may_send(const struct lane *lane, struct message *message, usec now)
{
    /* Other settings may need what its claim left out, such as the request of a function's. */
    if (message->ticket->edition != lane->endpoint->edition)
        return false;
    return lane->phase != PHASE_PENDING ||
           !outcome_forbids_sending(message, lane->endpoint->settings, now);
}

struct message *lane_next_to_send(struct lane *lane, usec now)
{
    struct message *message;

    while ((message = queue_first(&lane->ready)) != nullptr && !may_send(lane, message, now))
        ledger_add(lane, queue_pop(&lane->ready), now);
    return message;
}

void lane_note_start(struct lane *lane, usec now)
{
    if (lane->running++ == 0)
        lane->progress_at = now;
}

void lane_note_end(struct lane *lane, usec duration, usec now)
{
    usec typical = lane->typical_time;

    lane->running--;
    lane->progress_at = now;
    lane->typical_time = MAX(typical == 0 ? duration : typical + (duration - typical) / 16, 1);
    endpoint_wake(lane->endpoint);
}

void lane_hand_back(struct lane *lane, usec now)
{
    while (lane->ready.count > 0)
        ledger_add(lane, queue_pop(&lane->ready), now);
}

void lane_hand_back_stale(struct lane *lane, usec now, usec *next)
{
    const struct message *first = queue_first(&lane->ready);

    /* The parts of a split batch stay, or they would be claimed as one batch again. */
    if (first != nullptr && first->batch_limit == 0 &&
        has_come(first->ticket->received_at + STALE_AFTER, now, next)) {
        lane_hand_back(lane, now);
        lane->typical_time = 0;
    }
}

void lane_release(struct lane *lane, struct message *message)
{
    struct ticket *ticket = message->ticket;

    uncount_bytes(lane, message->bytes);
    message_free(message);
    release_ticket(ticket);
}

void lane_abandon(struct lane *lane)
{
    queue_prepend(&lane->ready, &lane->unsettled);
    while (lane->ready.count > 0)
        lane_release(lane, queue_pop(&lane->ready));
}

bool lane_is_empty(const struct lane *lane)
{
    return TAILQ_EMPTY(&lane->tickets) && lane->claiming.number == 0;
}

void lane_find_oldest_claim(const struct lane *lane, int64_t *oldest)
{
    if (!TAILQ_EMPTY(&lane->tickets))
        *oldest = MIN(*oldest, TAILQ_FIRST(&lane->tickets)->number);
    else if (lane->claiming.number != 0)
        *oldest = MIN(*oldest, lane->claiming.number);
}
