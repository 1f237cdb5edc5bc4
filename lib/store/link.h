/* link.h - one open connection of a pool, running one job at a time as a pipeline. */
#pragma once

#include "store/pool.h"

#include <libpq-fe.h>

struct link;

enum link_news {
    LINK_IDLE,   /* ready for another job */
    LINK_CLOSED, /* the owner must free it */
    LINK_ASTRAY, /* the same, and its server went silent or read-only, so its fellows are no better
                  */
};

/* Comes before the job's own callback, so that one may start the next job. */
typedef void link_callback(void *context, struct link *link, enum link_news news);

/* Takes over `connection`. A spare link closes after a minute unused. `options` must outlive it. */
struct link *link_new(struct event_base *loop, PGconn *connection, bool is_spare,
                      const struct pool_options *options, link_callback *on_news, void *context);

/* Fails its job, if it has one. */
void link_free(struct link *link);

bool link_is_idle(const struct link *link);

/* The backend's pid, unless a pooler has made one up. */
int link_login_pid(const struct link *link);

/* The link must be idle. Takes over the job's parameters. */
void link_send(struct link *link, struct job *job);

/* Has it close on the next turn of the loop. */
void link_drop(struct link *link, const char *why);

/* Answers a job that was never sent, and frees its parameters. */
void job_refuse(struct job *job, const struct error *why);
