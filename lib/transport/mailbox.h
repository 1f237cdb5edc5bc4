/*
 * mailbox.h - passes calls to the thread of an event loop, from any other.
 *
 * Only the post that finds the mailbox empty wakes its owner, so a busy owner costs no system call.
 */
#pragma once

#include "transport/call.h"

#include <event2/event.h>
#include <pthread.h>

struct mailbox {
    pthread_mutex_t lock;
    struct call_list calls;
    struct event *bell;
};

/* `on_mail` runs on the thread of `loop`, and may find nothing. */
void mailbox_open(struct mailbox *mailbox, struct event_base *loop, event_callback_fn on_mail,
                  void *context);
void mailbox_close(struct mailbox *mailbox);

/* Takes every call off `calls`. */
void mailbox_post(struct mailbox *mailbox, struct call_list *calls);
void mailbox_post_one(struct mailbox *mailbox, struct call *call);

/* Wakes the owner with no mail. */
void mailbox_ring(struct mailbox *mailbox);

/* Initialises `calls` with all that has been posted. */
void mailbox_take(struct mailbox *mailbox, struct call_list *calls);

/* For an owner whose loop has stopped: blocks until there may be mail. */
void mailbox_wait(struct mailbox *mailbox);
