/*
 * settle.h - recording outcomes, and running users' functions. 43_settle.sql and 44_functions.sql
 * in migrations/0001 have the rules. Sending any of these twice does no harm.
 */
#pragma once

#include "base/buffer.h"
#include "store/claim.h"

constexpr usec KEEP_PLACE = -1;

/* What became of one claimed message. */
struct settled {
    int64_t id;
    int64_t claim;
    struct place place;
    bool is_ordered;
    bool is_delivered; /* it leaves the table; only `status` and `response` matter, for history */
    enum phase phase;
    const char *cause;  /* rejected, gave_up or expired, if it has died */
    const char *effect; /* none, refused, unknown or accepted; nullptr if it was not attempted */
    usec delay;         /* or KEEP_PLACE, which also spends none of its retry budget */
    int status;         /* 0: none */
    char *error;
    struct buffer response;
    char *response_headers;
};

struct settlement {
    const char *endpoint;
    int64_t epoch;
    enum phase phase;                /* that the messages were claimed in */
    const struct settled **messages; /* settle_send() reorders them */
    size_t count;
    usec history;      /* 0: none */
    usec key_lifetime; /* how long the receiver is trusted to know a key, or NEVER */
    usec hold_for;     /* 0: the endpoint is not held */

    /* For settle_by_function(). A pending message runs `function`; a finishing one, a follow-up. */
    const char *function, *on_success, *on_failure;
};

void settle_send(struct store *store, const struct settlement *settlement,
                 answer_callback *on_answer, void *context);

/* Runs each message's function and removes it, all or nothing. Only ids and claims are read. */
void settle_by_function(struct store *store, enum store_work work,
                        const struct settlement *settlement, usec timeout,
                        answer_callback *on_answer, void *context);

/* For both: whether another transaction had this message locked, so that it was left as it was. */
bool settle_was_locked_out(const struct answer *answer, int64_t id);
