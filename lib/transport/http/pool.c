#include "transport/http/pool.h"

#include "base/alloc.h"
#include "transport/easy.h"
#include "transport/reply.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

struct pooled_lane {
    struct lane_handle handle; /* first: calls carry its address, and the sender frees it */
    struct crew *crew;
    struct pool *pool; /* NULL once retired */
    TAILQ_ENTRY(pooled_lane) pool_link;
    LIST_ENTRY(pooled_lane) idle_link; /* while it has no calls */
    struct event *old_age;
    size_t sender_index;
    size_t call_count;
};

void crew_init(struct crew *crew, struct hub *hub)
{
    long cores = sysconf(_SC_NPROCESSORS_ONLN);

    *crew = (struct crew){.hub = hub, .size = (size_t)MIN(MAX(cores, 2), MAX_SENDERS)};
}

void crew_free(struct crew *crew)
{
    crew_tell(crew, sender_free);
}

void crew_tell(struct crew *crew, void (*action)(struct sender *))
{
    for (size_t i = 0; i < crew->size; i++)
        if (crew->senders[i] != NULL)
            action(crew->senders[i]);
}

static void close_lane(struct pooled_lane *lane)
{
    LIST_REMOVE(lane, idle_link);
    lane->crew->lane_counts[lane->sender_index]--;
    sender_close_lane(&lane->handle);
}

static void retire(struct pooled_lane *lane)
{
    TAILQ_REMOVE(&lane->pool->lanes, lane, pool_link);
    lane->pool = NULL;
    event_free(lane->old_age);
    if (lane->call_count == 0)
        close_lane(lane);
}

static void on_old_age(evutil_socket_t unused, short events, void *lane)
{
    (void)unused, (void)events;
    retire(lane);
}

static struct pooled_lane *open_lane(struct pool *pool)
{
    struct crew *crew = pool->crew;
    struct pooled_lane *lane = xcalloc(1, sizeof *lane);
    size_t index = 0;

    for (size_t i = 1; i < crew->size; i++)
        if (crew->lane_counts[i] < crew->lane_counts[index])
            index = i;
    if (crew->senders[index] == NULL)
        crew->senders[index] = sender_new(crew->hub);
    crew->lane_counts[index]++;
    sender_open_lane(crew->senders[index], &pool->target, &lane->handle);
    lane->crew = crew;
    lane->pool = pool;
    lane->sender_index = index;
    TAILQ_INSERT_TAIL(&pool->lanes, lane, pool_link);
    LIST_INSERT_HEAD(&crew->idle, lane, idle_link);

    /* Lanes that opened together should not all reconnect together. */
    struct timeval lifetime =
        clock_timeval(CONNECTION_LIFETIME - arc4random_uniform(CONNECTION_LIFETIME / 4));
    lane->old_age = must(evtimer_new(crew->hub->loop, on_old_age, lane));
    evtimer_add(lane->old_age, &lifetime);
    return lane;
}

void pool_init(struct pool *pool, struct crew *crew, const struct endpoint_config *endpoint)
{
    pool->crew = crew;
    target_init(&pool->target, endpoint);
    TAILQ_INIT(&pool->lanes);
}

void pool_destroy(struct pool *pool)
{
    for (struct pooled_lane *lane = TAILQ_FIRST(&pool->lanes), *next; lane != NULL; lane = next) {
        next = TAILQ_NEXT(lane, pool_link);
        retire(lane);
    }
    target_free(&pool->target);
}

static void close_idle_lanes(struct crew *crew)
{
    for (struct pooled_lane *lane = LIST_FIRST(&crew->idle), *next; lane != NULL; lane = next) {
        next = LIST_NEXT(lane, idle_link);
        retire(lane);
    }
}

void pool_send(struct pool *pool, struct call *call)
{
    struct hub *hub = pool->crew->hub;
    struct pooled_lane *lane = NULL;

    if (pool->target.problem != NULL) {
        reply_withhold(&call->reply, SIGN_NOT_READY, pool->target.problem);
        mailbox_post_one(&hub->finished, call);
        return;
    }
    TAILQ_FOREACH (lane, &pool->lanes, pool_link)
        if (lane->call_count < LANE_WIDTH)
            break;
    if (lane == NULL)
        lane = open_lane(pool);
    if (lane->call_count++ == 0)
        LIST_REMOVE(lane, idle_link);
    sender_queue(&lane->handle, call);
    if (descriptors_scarce(&hub->descriptors))
        close_idle_lanes(pool->crew);
}

void pool_return(struct call *call)
{
    struct pooled_lane *lane = call->transit.carrier;

    if (lane == NULL)
        return;
    /* The address may have moved, or a connection that others share may have gone silent. */
    if (lane->pool != NULL && call->reply.status == 0 && call->reply.sign == SIGN_UNREACHABLE)
        retire(lane);
    if (--lane->call_count > 0)
        return;
    LIST_INSERT_HEAD(&lane->crew->idle, lane, idle_link);
    if (lane->pool == NULL)
        close_lane(lane);
}
