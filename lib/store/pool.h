/*
 * pool.h - runs transactions from the event loop, without ever blocking it.
 *
 * A job's statements leave in one write, with their BEGIN and COMMIT, so the server never holds a
 * lock while it waits for this process, and a transaction pooler in between does no harm. Every job
 * is READ COMMITTED and has a deadline on our side.
 *
 * Connections open when there is work for them. While the database is away, jobs fail promptly. A
 * job that failed may still have committed, unless `sqlstate` is set.
 */
#pragma once

#include "store/answer.h"
#include "store/params.h"

struct event_base;
struct pool;

struct pool_options {
    const char *conninfo;
    const char *application_name;
    unsigned size; /* the most connections */

    /* Optional. */
    void (*on_notification)(void *context, const char *channel, const char *payload);
    void (*on_closed)(void *context, int login_pid); /* the server may not have heard of it */
    void *context;
};

struct statement {
    const char *sql; /* static; nullptr: none */
    struct params params;
    bool after_commit;   /* commits what came before, and starts a second transaction */
    bool with_login_pid; /* adds a last parameter, the bigint that outbox.listen explains */
};

struct job {
    struct statement statements[JOB_MAX_STATEMENTS];
    usec timeout;               /* of silence, once it is sent */
    answer_callback *on_answer; /* called once, and never from within pool_run() */
    void *context;
};

struct pool *pool_new(struct event_base *loop, const struct pool_options *options);

/* Unanswered jobs fail first. Their callbacks must not use the pool. */
void pool_free(struct pool *pool);

/* Copies `job`, and takes over its parameters. */
void pool_run(struct pool *pool, const struct job *job);

/* Drops every connection, failing the jobs on them. New ones are made with `conninfo`. */
void pool_reconnect(struct pool *pool, const char *conninfo);
