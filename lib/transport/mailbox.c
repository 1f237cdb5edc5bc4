#include "transport/mailbox.h"

#include "base/alloc.h"

#include <assert.h>
#include <sys/eventfd.h>
#include <unistd.h>

void mailbox_open(struct mailbox *mailbox, struct event_base *loop, event_callback_fn on_mail,
                  void *context)
{
    int bell = eventfd(0, EFD_CLOEXEC);

    assert(bell >= 0);
    pthread_mutex_init(&mailbox->lock, nullptr);
    STAILQ_INIT(&mailbox->calls);
    /* Edge-triggered: each write is an event, so the counter never has to be read. */
    mailbox->bell = must(event_new(loop, bell, EV_READ | EV_ET | EV_PERSIST, on_mail, context));
    event_add(mailbox->bell, nullptr);
}

void mailbox_close(struct mailbox *mailbox)
{
    int bell = event_get_fd(mailbox->bell);

    assert(STAILQ_EMPTY(&mailbox->calls));
    event_free(mailbox->bell);
    close(bell);
    pthread_mutex_destroy(&mailbox->lock);
}

void mailbox_post(struct mailbox *mailbox, struct call_list *calls)
{
    if (STAILQ_EMPTY(calls))
        return;
    pthread_mutex_lock(&mailbox->lock);
    bool was_empty = STAILQ_EMPTY(&mailbox->calls);
    STAILQ_CONCAT(&mailbox->calls, calls);
    pthread_mutex_unlock(&mailbox->lock);
    if (was_empty)
        mailbox_ring(mailbox);
}

void mailbox_post_one(struct mailbox *mailbox, struct call *call)
{
    struct call_list calls = STAILQ_HEAD_INITIALIZER(calls);

    STAILQ_INSERT_TAIL(&calls, call, link);
    mailbox_post(mailbox, &calls);
}

void mailbox_ring(struct mailbox *mailbox)
{
    eventfd_write(event_get_fd(mailbox->bell), 1);
}

void mailbox_take(struct mailbox *mailbox, struct call_list *calls)
{
    STAILQ_INIT(calls);
    pthread_mutex_lock(&mailbox->lock);
    STAILQ_CONCAT(calls, &mailbox->calls);
    pthread_mutex_unlock(&mailbox->lock);
}

void mailbox_wait(struct mailbox *mailbox)
{
    eventfd_t rings = 0;

    eventfd_read(event_get_fd(mailbox->bell), &rings);
}
