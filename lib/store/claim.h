/* claim.h - taking messages from the table. migrations/0001/40_claim.sql has the rules. */
#pragma once

#include "store/store.h"

#include <stddef.h>

enum phase { PHASE_PENDING, PHASE_FINISHING, PHASE_DEAD };

const char *phase_name(enum phase phase);

/* Where a claim starts looking. The times are dates, as clock_date() gives them. */
struct cursor {
    usec run_at;
    int64_t id;
    usec hint_at;
};

#define CURSOR_START ((struct cursor){.run_at = -NEVER, .hint_at = -NEVER})
#define CURSOR_END ((struct cursor){.run_at = NEVER, .hint_at = NEVER})

struct claim {
    const char *endpoint;
    enum phase phase;
    int64_t epoch;
    int64_t number;
    const int64_t *held; /* earlier claims with messages that are not yet settled */
    size_t held_count;
    size_t max_count;
    size_t max_bytes;
    bool is_call; /* to the outside; a function needs no request, and leaves no doubt */
    int64_t id_horizon;
    bool from_newest;
    struct cursor from;
    bool recover;
};

struct claim_result {
    bool was_refused; /* paused, not the owner, or behind another claim */
    bool has_more;
    bool recover;
    struct cursor next;
    size_t count;

    /* A heavy claim comes without its messages, which claim_fetch() gets. */
    const char *unread; /* nullptr: they are in this answer */
    size_t unread_length;
    size_t unread_bytes; /* of their requests */
};

/* A row's address, as a binary tid, which sorts as bytes. */
struct place {
    char bytes[6];
};

struct claimed {
    int64_t id;
    struct place place;
    bool is_ordered;
    bool is_first_attempt;
    unsigned failures;
    usec expires_in;  /* or NEVER */
    usec reached_ago; /* since an attempt first may have reached the receiver, or NEVER */
    const char *idempotency_key, *method, *path, *headers;
    const char *body; /* nullptr: none */
    size_t body_length;
    bool is_json;
};

void claim_send(struct store *store, const struct claim *claim, answer_callback *on_answer,
                void *context);
struct claim_result claim_read_result(const struct answer *answer);

void claim_fetch(struct store *store, int64_t epoch, int64_t number,
                 const struct claim_result *result, answer_callback *on_answer, void *context);

/* For the answer to either. Messages that were changed or removed meanwhile are missing. */
size_t claim_read_count(const struct answer *answer);
struct claimed claim_read_message(const struct answer *answer, size_t index);

/* Turns due timers into messages. The answer is the time until more are due, or NEVER. */
void claim_fire_timers(struct store *store, const char *endpoint, answer_callback *on_answer,
                       void *context);
usec claim_read_next_timer(const struct answer *answer);
