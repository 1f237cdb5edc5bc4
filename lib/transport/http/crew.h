/*
 * crew.h - the sender threads, and which of them takes each new channel. For the main thread.
 *
 * A target takes the quietest threads, one for each core but never all, and then stays on those. So
 * its bursts of handshakes keep off the threads of other endpoints.
 */
#pragma once

#include "transport/http/sender.h"

constexpr int CREW_SIZE = 4;

struct crew {
    struct hub *hub;
    struct sender *senders[CREW_SIZE]; /* nullptr until needed */
    size_t channel_counts[CREW_SIZE];
    size_t spread;                   /* how many threads one target may use */
    LIST_HEAD(, channel_entry) idle; /* every dispatcher's */
};

void crew_init(struct crew *crew, struct hub *hub, long cores);
void crew_free(struct crew *crew);

/* Counts a new channel, for a target that has `own` on each thread. Returns its thread's index. */
size_t crew_assign(struct crew *crew, const size_t own[CREW_SIZE]);
void crew_unassign(struct crew *crew, size_t index);

/* Starts the thread if need be. */
struct sender *crew_sender(struct crew *crew, size_t index);

/* Applies `action` to each running sender. */
void crew_tell(struct crew *crew, void (*action)(struct sender *));
