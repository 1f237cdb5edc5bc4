/*
 * lane.h - an endpoint's claimed messages of one phase, and the claiming of more.
 *
 *     table -> ready -> running -> unsettled -> settling -> released
 *                 `------ handed back ----^
 *
 * A message's claim counts as held until it is released, which must not happen before its outcome
 * is recorded: the database takes a claim that is no longer held to be one that was never sent.
 */
#pragma once

#include "relay/health.h"
#include "relay/message.h"

struct endpoint;

struct lane {
    struct endpoint *endpoint;
    enum phase phase;

    usec due_at; /* when the table is thought to have something for it */
    struct cursor cursor, probe_cursor;
    struct cursor rewind; /* applied at the next claim, so that one in flight cannot undo it */
    bool must_recover;
    usec claim_after;
    usec found_at; /* when a claim last found anything */
    struct {
        int64_t number; /* 0: none is in flight */
        unsigned edition;
        bool is_probe;
        enum probe probe;
    } claiming;

    TAILQ_HEAD(, ticket) tickets;
    size_t bytes_held;
    size_t fetches, unread_count; /* heavy claims that are being read, and their messages */
    struct queue ready, unsettled, settling;

    size_t running;     /* calls or transactions */
    usec progress_at;   /* when one last ended, or began as the only one */
    usec typical_time;  /* of one; 0: unknown */
    usec youngest_at;   /* runner: when the latest began; 0 once it has ended */
    size_t batch_limit; /* runner: messages in one transaction */

    usec settle_at; /* when `unsettled` should go at the latest */
    usec settle_after;
    bool is_awaited; /* something in `unsettled` holds up other work */
    usec settling_date;

    bool cannot_claim, cannot_settle;
};

/* How many messages a lane could start now, and how many more very soon. */
struct demand {
    size_t now;
    size_t soon;
};

/* How far ahead a lane claims. */
constexpr usec CLAIM_AHEAD = 30 * MILLISECOND;

void lane_init(struct lane *lane, struct endpoint *endpoint, enum phase phase);

/* There is work from `time` on, at or after `from`. CURSOR_END leaves the cursor where it is. */
void lane_expect(struct lane *lane, usec time, struct cursor from);

/* Claims if there is work, demand and memory. Lowers `*next` to when it should be asked again. */
void lane_claim(struct lane *lane, struct demand demand, usec now, usec *next);

/* The first ready message, after passing any that must not be sent to the ledger; or nullptr. */
struct message *lane_next_to_send(struct lane *lane, usec now);

void lane_note_start(struct lane *lane, usec now);
void lane_note_end(struct lane *lane, usec duration, usec now);

/* Hands back all that are ready; or only if they have waited far longer than was expected. */
void lane_hand_back(struct lane *lane, usec now);
void lane_hand_back_stale(struct lane *lane, usec now, usec *next);

/* Counts memory that a message's outcome has taken. It must be in no queue. */
void lane_count_bytes(struct lane *lane, struct message *message, size_t bytes);

void lane_release(struct lane *lane, struct message *message);

/* Releases all that wait, recording nothing: the lease is gone. */
void lane_abandon(struct lane *lane);

/* It holds no message, and no job of its own is unanswered. */
bool lane_is_empty(const struct lane *lane);

/* Lowers `*oldest` to the oldest claim that it holds or awaits. */
void lane_find_oldest_claim(const struct lane *lane, int64_t *oldest);
