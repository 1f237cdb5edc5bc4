/*
 * dispatcher.h - the channels of one target, and which takes each call. For the main thread.
 *
 * A call joins the oldest channel with room, so a lone call finds a warm thread and connection, and
 * only real load spreads to other threads. A channel retires with age, or when a call on it gets no
 * answer: it takes no more calls and closes after its last. Its successor looks the name up afresh.
 */
#pragma once

#include "transport/http/crew.h"

struct dispatcher {
    struct crew *crew;
    struct target target;
    TAILQ_HEAD(, channel_entry) channels; /* those that take calls */
};

void dispatcher_init(struct dispatcher *dispatcher, struct crew *crew,
                     const struct endpoint_config *endpoint);

/* Every call must have been returned. */
void dispatcher_free(struct dispatcher *dispatcher);

/* The call leaves at the next sender_flush(). */
void dispatcher_send(struct dispatcher *dispatcher, struct call *call);

/* For each call that comes back, whether a dispatcher sent it or not. */
void dispatcher_return(struct call *call);
