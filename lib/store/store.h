/*
 * store.h - a relay's connections to PostgreSQL.
 *
 * Each kind of work has a pool of its own, so that none can hold up another. fleet.h, claim.h,
 * settle.h, survey.h and upkeep.h send the jobs. Each has a function that sends one, and functions
 * that read a successful answer; strings read from an answer last only as long as it does.
 */
#pragma once

#include "store/answer.h"

struct event_base;
struct job;
struct store;

enum store_work {
    WORK_HEARTBEAT,
    WORK_BELL,
    WORK_CLAIM,
    WORK_READ,
    WORK_SETTLE,
    WORK_FUNCTIONS,
    WORK_EXPRESS,
    WORK_CHORES
};

/* The connections of WORK_FUNCTIONS. WORK_EXPRESS has a few more, for when these all hang. */
constexpr int FUNCTION_CONNECTIONS = 20;

struct store_listener {
    void (*on_ring)(void *context, const char *endpoint); /* the doorbell */
    void (*on_alert)(void *context);                      /* leases or pauses have changed */
    void (*on_abandoned)(void *context, int64_t pid);     /* a session that may live on */
    void *context;
};

struct store *store_new(struct event_base *loop, const char *conninfo, const char *relay_id,
                        const struct store_listener *listener);

/* Unanswered jobs fail first. Their callbacks must not use the store. */
void store_free(struct store *store);

/* Drops every connection, failing the jobs on them. */
void store_reconnect(struct store *store, const char *conninfo);

/* A job of one statement, with the usual timeout. */
struct job store_job(const char *sql, answer_callback *on_answer, void *context);

/* The same for one that reads whole indexes or tables, dead rows included. */
struct job store_slow_job(const char *sql, answer_callback *on_answer, void *context);

void store_run(struct store *store, enum store_work work, const struct job *job);
