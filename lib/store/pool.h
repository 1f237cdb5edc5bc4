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

#include "base/clock.h"
#include "base/error.h"
#include "store/params.h"

#include <libpq-fe.h>

struct event_base;
struct pool;

struct pool_options {
    const char *conninfo;
    const char *application_name;
    unsigned size; /* the most connections */

    /* Optional; each gets `context`. */
    void (*on_notification)(void *context, const char *channel, const char *payload);
    void (*on_disconnect)(void *context); /* session state, such as LISTEN, is gone */
    void *context;
};

enum { JOB_MAX_STATEMENTS = 3 };

struct answer {
    bool ok;
    struct error error;
    char sqlstate[6]; /* set if the server refused the job */
    usec sent_at;     /* by clock_now(); 0 if it never left */
    int backend_pid;  /* as told at login; a pooler makes one up */
    /* One for each statement, in binary format, if `ok`. Valid during the callback only. */
    const PGresult *results[JOB_MAX_STATEMENTS];
};

struct statement {
    const char *sql; /* static; NULL ends the list */
    struct params params;
    bool after_commit; /* commits what came before, and starts a second transaction */
};

struct job {
    struct statement statements[JOB_MAX_STATEMENTS];
    usec timeout; /* from when it is sent */
    /* Called once, and never from within pool_run(). */
    void (*on_answer)(void *context, const struct answer *answer);
    void *context;
};

struct pool *pool_new(struct event_base *loop, const struct pool_options *options);

/* Unanswered jobs fail first. Their callbacks must not use the pool. */
void pool_free(struct pool *pool);

/* Copies `job`, and takes over its parameters. */
void pool_run(struct pool *pool, const struct job *job);

/* Later jobs use new connections, made with `conninfo`. */
void pool_reconnect(struct pool *pool, const char *conninfo);
