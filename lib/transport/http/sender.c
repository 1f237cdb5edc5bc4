#include "transport/http/sender.h"

#include "base/alloc.h"
#include "transport/thread.h"

#include <stdlib.h>

SLIST_HEAD(handle_list, channel_handle);

struct sender {
    pthread_t thread;
    struct call_list queued; /* the main thread's */

    struct mailbox mailbox;
    pthread_mutex_t lock; /* for the next two */
    struct handle_list closing;
    bool stopping;

    /* The rest is the thread's. */
    struct event_base *loop;
    struct channel_host host;
    struct event *deadline_timer;
    usec timed_deadline; /* what that timer is set for */
    bool stopped;
};

static void close_channels(struct sender *sender)
{
    pthread_mutex_lock(&sender->lock);
    struct channel_handle *handle = SLIST_FIRST(&sender->closing);
    SLIST_INIT(&sender->closing);
    sender->stopped = sender->stopping;
    pthread_mutex_unlock(&sender->lock);

    for (struct channel_handle *next; handle != nullptr; handle = next) {
        next = SLIST_NEXT(handle, link);
        channel_free(handle->channel);
        free(handle);
    }
}

static void on_mail(evutil_socket_t, short, void *argument)
{
    struct sender *sender = argument;
    struct call_list calls;

    mailbox_take(&sender->mailbox, &calls);
    close_channels(sender); /* first, since the calls may need their descriptors */
    for (struct call *call; (call = STAILQ_FIRST(&calls)) != nullptr;) {
        const struct channel_handle *handle = call->transit.carrier;

        STAILQ_REMOVE_HEAD(&calls, link);
        channel_accept(handle->channel, call);
    }
}

static void on_deadline(evutil_socket_t, short, void *argument)
{
    struct sender *sender = argument;

    sender->timed_deadline = NEVER;
    if (clock_now() >= sender->host.hub->deadline)
        channel_host_cut_off(&sender->host);
}

/* Channels check the deadline whenever they act. The timer is for calls that only wait. */
static void time_deadline(struct sender *sender)
{
    usec deadline = sender->host.hub->deadline;

    if (sender->host.call_count > 0 && deadline < sender->timed_deadline) {
        struct timeval delay = clock_timeval(deadline - clock_now());

        evtimer_add(sender->deadline_timer, &delay);
        sender->timed_deadline = deadline;
    }
}

static void *run(void *argument)
{
    struct sender *sender = argument;

    for (; !sender->stopped; sender->host.turn++) {
        event_base_loop(sender->loop, EVLOOP_ONCE);
        mailbox_post(&sender->host.hub->finished, &sender->host.finished);
        time_deadline(sender);
    }
    return nullptr;
}

struct sender *sender_new(struct hub *hub)
{
    struct sender *sender = xcalloc(1, sizeof *sender);
    struct event_config *settings = must(event_config_new());

    event_config_set_flag(settings, EVENT_BASE_FLAG_NOLOCK | EVENT_BASE_FLAG_IGNORE_ENV);
    sender->loop = must(event_base_new_with_config(settings));
    event_config_free(settings);

    STAILQ_INIT(&sender->queued);
    pthread_mutex_init(&sender->lock, nullptr);
    mailbox_open(&sender->mailbox, sender->loop, on_mail, sender);
    channel_host_init(&sender->host, hub, sender->loop);
    sender->deadline_timer = must(evtimer_new(sender->loop, on_deadline, sender));
    sender->timed_deadline = NEVER;
    if (!thread_start(&sender->thread, "outboxd-http", run, sender))
        must(nullptr);
    return sender;
}

void sender_free(struct sender *sender)
{
    pthread_mutex_lock(&sender->lock);
    sender->stopping = true;
    pthread_mutex_unlock(&sender->lock);
    sender_wake(sender);
    pthread_join(sender->thread, nullptr);

    poller_free(&sender->host.poller);
    event_free(sender->deadline_timer);
    mailbox_close(&sender->mailbox);
    event_base_free(sender->loop);
    pthread_mutex_destroy(&sender->lock);
    free(sender);
}

void sender_open_channel(struct sender *sender, struct target *target,
                         struct channel_handle *handle)
{
    *handle =
        (struct channel_handle){.sender = sender, .channel = channel_new(&sender->host, target)};
}

void sender_close_channel(struct channel_handle *handle)
{
    struct sender *sender = handle->sender;

    pthread_mutex_lock(&sender->lock);
    SLIST_INSERT_HEAD(&sender->closing, handle, link);
    pthread_mutex_unlock(&sender->lock);
    sender_wake(sender);
}

void sender_queue(struct channel_handle *handle, struct call *call)
{
    call->transit.carrier = handle;
    STAILQ_INSERT_TAIL(&handle->sender->queued, call, link);
}

void sender_flush(struct sender *sender)
{
    mailbox_post(&sender->mailbox, &sender->queued);
}

void sender_wake(struct sender *sender)
{
    mailbox_ring(&sender->mailbox);
}
