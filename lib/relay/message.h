/* message.h - a claimed message in the relay's memory, and queues of them. */
#pragma once

#include "store/settle.h"
#include "transport/call.h"

#include <sys/queue.h>

struct ticket;

struct message {
    STAILQ_ENTRY(message) link;
    struct ticket *ticket; /* the claim that it came from */
    size_t bytes;          /* of memory, as its lane has counted them */

    unsigned failures;
    usec expires_at;    /* by clock_now(), or NEVER */
    usec reached_at;    /* the same */
    size_t batch_limit; /* the most messages that it may travel with, itself included; 0: any */
    bool needs_time;    /* its function has outlasted a brief run of its own */

    struct request request;
    struct settled outcome; /* until something happens: hand it back as it was */
    char text[];
};

/* `claimed_at` is when the claim was sent, so that limits in time err on the early side. */
struct message *message_new(const struct claimed *claimed, int64_t claim, enum phase phase,
                            usec claimed_at);
void message_free(struct message *message);

/* Start one with queue_init(), and never copy it. */
struct queue {
    STAILQ_HEAD(, message) list;
    size_t count;
    size_t bytes;
};

void queue_init(struct queue *queue);
void queue_push(struct queue *queue, struct message *message);
/* Both give nullptr if it is empty. */
struct message *queue_first(const struct queue *queue);
struct message *queue_pop(struct queue *queue);
/* Moves all of `from` to the front of `queue`. */
void queue_prepend(struct queue *queue, struct queue *from);
