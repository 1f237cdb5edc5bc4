#include "store/pool.h"

#include "base/alloc.h"
#include "store/dial.h"
#include "store/link.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/queue.h>

constexpr usec REDIAL_PAUSE = 250 * MILLISECOND;
/* With some connections open, the refusal is most likely the server's limit. */
constexpr usec REDIAL_PAUSE_WHEN_OPEN = 5 * SECOND;

struct waiting_job {
    STAILQ_ENTRY(waiting_job) next;
    struct job job;
};

STAILQ_HEAD(job_queue, waiting_job);

struct pool {
    struct event_base *loop;
    struct pool_options options;
    char *conninfo;
    char *application_name;

    struct link **links; /* `options.size` places, some empty */
    unsigned open_count;
    struct job_queue queue;

    struct dial *dial;
    struct event *redial; /* pending while a failed dial is too recent */
};

static void dispatch(struct pool *pool);

static struct link **place_of(struct pool *pool, const struct link *link)
{
    struct link **place = pool->links;

    while (*place != link)
        place++;
    return place;
}

static void refuse_waiting_jobs(struct pool *pool, const struct error *why)
{
    struct job_queue refused = STAILQ_HEAD_INITIALIZER(refused);

    STAILQ_CONCAT(&refused, &pool->queue);
    for (struct waiting_job *waiting = STAILQ_FIRST(&refused), *next; waiting != nullptr;
         waiting = next) {
        next = STAILQ_NEXT(waiting, next);
        job_refuse(&waiting->job, why);
        free(waiting);
    }
}

static void on_link_news(void *context, struct link *link, enum link_news news)
{
    struct pool *pool = context;

    if (news != LINK_IDLE) {
        if (pool->options.on_closed != nullptr)
            pool->options.on_closed(pool->options.context, link_login_pid(link));
        *place_of(pool, link) = nullptr;
        link_free(link);
        if (--pool->open_count == 0)
            evtimer_del(pool->redial);
        for (unsigned i = 0; news == LINK_ASTRAY && i < pool->options.size; i++)
            if (pool->links[i] != nullptr && link_is_idle(pool->links[i]))
                link_drop(pool->links[i], "another connection went astray");
    }
    dispatch(pool);
}

static void on_dialled(void *context, PGconn *connection, const struct error *err)
{
    struct pool *pool = context;

    pool->dial = nullptr;
    if (connection != nullptr) {
        struct link **place = place_of(pool, nullptr);

        *place = link_new(pool->loop, connection, place != pool->links, &pool->options,
                          on_link_news, pool);
        pool->open_count++;
        dispatch(pool);
        return;
    }

    struct timeval pause =
        clock_timeval(pool->open_count > 0 ? REDIAL_PAUSE_WHEN_OPEN : REDIAL_PAUSE);

    evtimer_add(pool->redial, &pause);
    if (pool->open_count == 0)
        refuse_waiting_jobs(pool, err);
}

static void dispatch(struct pool *pool)
{
    /* The lowest places go first, so that the others fall idle and close. */
    for (unsigned i = 0; i < pool->options.size && !STAILQ_EMPTY(&pool->queue); i++) {
        if (pool->links[i] != nullptr && link_is_idle(pool->links[i])) {
            struct waiting_job *waiting = STAILQ_FIRST(&pool->queue);

            STAILQ_REMOVE_HEAD(&pool->queue, next);
            link_send(pool->links[i], &waiting->job);
            free(waiting);
        }
    }
    if (!STAILQ_EMPTY(&pool->queue) && pool->open_count < pool->options.size &&
        pool->dial == nullptr && !evtimer_pending(pool->redial, nullptr))
        pool->dial =
            dial_start(pool->loop, pool->conninfo, pool->application_name, on_dialled, pool);
}

static void on_redial(evutil_socket_t, short, void *pool)
{
    dispatch(pool);
}

struct pool *pool_new(struct event_base *loop, const struct pool_options *options)
{
    struct pool *pool = xmalloc(sizeof *pool);

    *pool = (struct pool){
        .loop = loop,
        .options = *options,
        .conninfo = xstrdup(options->conninfo),
        .application_name = xstrdup(options->application_name),
        .links = xcalloc(options->size, sizeof *pool->links),
        .redial = must(evtimer_new(loop, on_redial, pool)),
    };
    STAILQ_INIT(&pool->queue);
    return pool;
}

static void abandon_dial(struct pool *pool)
{
    if (pool->dial != nullptr)
        dial_abandon(pool->dial);
    pool->dial = nullptr;
}

void pool_free(struct pool *pool)
{
    abandon_dial(pool);
    for (unsigned i = 0; i < pool->options.size; i++)
        if (pool->links[i] != nullptr)
            link_free(pool->links[i]);
    refuse_waiting_jobs(pool, &(struct error){"the connection was closed"});
    event_free(pool->redial);
    free(pool->links);
    free(pool->conninfo);
    free(pool->application_name);
    free(pool);
}

void pool_run(struct pool *pool, const struct job *job)
{
    struct waiting_job *waiting = xmalloc(sizeof *waiting);

    waiting->job = *job;
    STAILQ_INSERT_TAIL(&pool->queue, waiting, next);
    dispatch(pool);
}

void pool_reconnect(struct pool *pool, const char *conninfo)
{
    char *copy = xstrdup(conninfo);

    free(pool->conninfo);
    pool->conninfo = copy;
    abandon_dial(pool);
    for (unsigned i = 0; i < pool->options.size; i++)
        if (pool->links[i] != nullptr)
            link_drop(pool->links[i], "the connection was dropped");
    dispatch(pool);
}
