#include "transport/http/dispatcher.h"

#include "base/alloc.h"
#include "transport/easy.h"
#include "transport/reply.h"

#include <stdlib.h>

struct channel_entry {
    struct channel_handle handle; /* first: calls carry its address, and the sender frees it */
    struct crew *crew;
    struct dispatcher *dispatcher; /* nullptr once retired */
    TAILQ_ENTRY(channel_entry) dispatcher_link;
    LIST_ENTRY(channel_entry) idle_link; /* while it has no calls */
    struct event *old_age;
    size_t sender_index;
    size_t call_count;
};

static void close_channel(struct channel_entry *channel)
{
    LIST_REMOVE(channel, idle_link);
    crew_unassign(channel->crew, channel->sender_index);
    sender_close_channel(&channel->handle);
}

static void retire(struct channel_entry *channel)
{
    TAILQ_REMOVE(&channel->dispatcher->channels, channel, dispatcher_link);
    channel->dispatcher = nullptr;
    event_free(channel->old_age);
    if (channel->call_count == 0)
        close_channel(channel);
}

static void on_old_age(evutil_socket_t, short, void *channel)
{
    retire(channel);
}

static size_t assign_sender(const struct dispatcher *dispatcher)
{
    const struct channel_entry *channel = nullptr;
    size_t own[CREW_SIZE] = {};

    TAILQ_FOREACH (channel, &dispatcher->channels, dispatcher_link)
        own[channel->sender_index]++;
    return crew_assign(dispatcher->crew, own);
}

static struct channel_entry *open_channel(struct dispatcher *dispatcher)
{
    struct crew *crew = dispatcher->crew;
    struct channel_entry *channel = xcalloc(1, sizeof *channel);
    size_t index = assign_sender(dispatcher);

    sender_open_channel(crew_sender(crew, index), &dispatcher->target, &channel->handle);
    channel->crew = crew;
    channel->dispatcher = dispatcher;
    channel->sender_index = index;
    TAILQ_INSERT_TAIL(&dispatcher->channels, channel, dispatcher_link);
    LIST_INSERT_HEAD(&crew->idle, channel, idle_link);

    /* Channels that opened together should not all reconnect together. */
    struct timeval lifetime =
        clock_timeval(CONNECTION_LIFETIME - arc4random_uniform(CONNECTION_LIFETIME / 4));
    channel->old_age = must(evtimer_new(crew->hub->loop, on_old_age, channel));
    evtimer_add(channel->old_age, &lifetime);
    return channel;
}

void dispatcher_init(struct dispatcher *dispatcher, struct crew *crew,
                     const struct endpoint_config *endpoint)
{
    dispatcher->crew = crew;
    target_init(&dispatcher->target, endpoint);
    TAILQ_INIT(&dispatcher->channels);
}

void dispatcher_free(struct dispatcher *dispatcher)
{
    for (struct channel_entry *channel = TAILQ_FIRST(&dispatcher->channels), *next;
         channel != nullptr; channel = next) {
        next = TAILQ_NEXT(channel, dispatcher_link);
        retire(channel);
    }
    target_free(&dispatcher->target);
}

static void close_idle_channels(struct crew *crew)
{
    for (struct channel_entry *channel = LIST_FIRST(&crew->idle), *next; channel != nullptr;
         channel = next) {
        next = LIST_NEXT(channel, idle_link);
        retire(channel);
    }
}

void dispatcher_send(struct dispatcher *dispatcher, struct call *call)
{
    struct hub *hub = dispatcher->crew->hub;
    struct channel_entry *channel = nullptr;

    if (dispatcher->target.problem != nullptr) {
        reply_withhold(&call->reply, SIGN_NOT_READY, dispatcher->target.problem);
        mailbox_post_one(&hub->finished, call);
        return;
    }
    TAILQ_FOREACH (channel, &dispatcher->channels, dispatcher_link)
        if (channel->call_count < CHANNEL_WIDTH)
            break;
    if (channel == nullptr)
        channel = open_channel(dispatcher);
    if (channel->call_count++ == 0)
        LIST_REMOVE(channel, idle_link);
    sender_queue(&channel->handle, call);
    if (descriptors_scarce(&hub->descriptors))
        close_idle_channels(dispatcher->crew);
}

void dispatcher_return(struct call *call)
{
    struct channel_entry *channel = call->transit.carrier;

    if (channel == nullptr)
        return;
    /* The address may have moved, or a connection that others share may have gone silent. */
    if (channel->dispatcher != nullptr && call->reply.status == 0 &&
        call->reply.sign == SIGN_UNREACHABLE)
        retire(channel);
    if (--channel->call_count > 0)
        return;
    LIST_INSERT_HEAD(&channel->crew->idle, channel, idle_link);
    if (channel->dispatcher == nullptr)
        close_channel(channel);
}
