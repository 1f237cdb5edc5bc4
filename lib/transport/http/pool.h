/*
 * pool.h - the lanes of one target, and which of them takes each call. For the main thread.
 *
 * A call joins the oldest lane with room, so a lone call finds a warm thread and connection, and
 * only real load spreads to other threads. A lane retires with age, or when a call on it gets no
 * answer: it takes no more calls and closes after its last. Its successor looks the name up afresh.
 */
#pragma once

#include "transport/http/sender.h"

enum { MAX_SENDERS = 4 };

/* The threads, which all pools share. */
struct crew {
    struct hub *hub;
    struct sender *senders[MAX_SENDERS]; /* NULL until needed */
    size_t lane_counts[MAX_SENDERS];
    size_t size;
    LIST_HEAD(, pooled_lane) idle;
};

struct pool {
    struct crew *crew;
    struct target target;
    TAILQ_HEAD(, pooled_lane) lanes; /* those that take calls */
};

void crew_init(struct crew *crew, struct hub *hub);
void crew_free(struct crew *crew);

/* Applies `action` to each running sender. */
void crew_tell(struct crew *crew, void (*action)(struct sender *));

void pool_init(struct pool *pool, struct crew *crew, const struct endpoint_config *endpoint);

/* Every call must have been returned. */
void pool_destroy(struct pool *pool);

/* The call leaves at the next sender_flush(). */
void pool_send(struct pool *pool, struct call *call);

/* For each call that comes back, whether a pool sent it or not. */
void pool_return(struct call *call);
