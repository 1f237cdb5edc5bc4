#include "store/store.h"

#include "base/alloc.h"
#include "store/pool.h"

#include <stdlib.h>
#include <string.h>

static const unsigned pool_sizes[] = {
    [WORK_HEARTBEAT] = 1, [WORK_BELL] = 1,   [WORK_CLAIM] = 3,
    [WORK_READ] = 3,      [WORK_SETTLE] = 2, [WORK_FUNCTIONS] = FUNCTION_CONNECTIONS,
    [WORK_EXPRESS] = 4,   [WORK_CHORES] = 2,
};

struct store {
    struct pool *pools[COUNT_OF(pool_sizes)];
    struct store_listener listener;
};

static void on_notification(void *context, const char *channel, const char *payload)
{
    const struct store_listener *listener = context;

    if (strcmp(channel, "outbox_work") == 0)
        listener->on_ring(listener->context, payload);
    else
        listener->on_alert(listener->context);
}

static void on_closed(void *context, int login_pid)
{
    const struct store_listener *listener = context;

    listener->on_abandoned(listener->context, login_pid);
}

struct store *store_new(struct event_base *loop, const char *conninfo, const char *relay_id,
                        const struct store_listener *listener)
{
    struct store *store = xcalloc(1, sizeof *store);
    /* By this name, relays find the sessions that must be ended. */
    char *name = xasprintf("outboxd %s", relay_id);

    store->listener = *listener;
    for (size_t work = 0; work < COUNT_OF(pool_sizes); work++) {
        const struct pool_options options = {
            .conninfo = conninfo,
            .application_name = name,
            .size = pool_sizes[work],
            .on_notification = work == WORK_HEARTBEAT ? on_notification : nullptr,
            .on_closed = on_closed,
            .context = &store->listener,
        };

        store->pools[work] = pool_new(loop, &options);
    }
    free(name);
    return store;
}

void store_free(struct store *store)
{
    for (size_t work = 0; work < COUNT_OF(pool_sizes); work++)
        pool_free(store->pools[work]);
    free(store);
}

void store_reconnect(struct store *store, const char *conninfo)
{
    for (size_t work = 0; work < COUNT_OF(pool_sizes); work++)
        pool_reconnect(store->pools[work], conninfo);
}

struct job store_job(const char *sql, answer_callback *on_answer, void *context)
{
    return (struct job){.statements = {{.sql = sql}},
                        .timeout = 5 * SECOND,
                        .on_answer = on_answer,
                        .context = context};
}

struct job store_slow_job(const char *sql, answer_callback *on_answer, void *context)
{
    struct job job = store_job(sql, on_answer, context);

    job.timeout = MINUTE;
    return job;
}

void store_run(struct store *store, enum store_work work, const struct job *job)
{
    pool_run(store->pools[work], job);
}
