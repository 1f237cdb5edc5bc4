#include "transport/http/poller.h"

#include "base/alloc.h"

#include <curl/curl.h>
#include <event2/event_struct.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

struct poller_entry {
    struct event event;
    struct poller *poller;
    void *context; /* nullptr while libcurl has no interest */
    int socket;
    short awaited;
    bool kept, may_speak;
};

static struct poller_entry *find(struct poller *poller, int socket)
{
    size_t index = (size_t)socket;

    if (index >= poller->size) {
        poller->by_socket = xreallocarray(poller->by_socket, 2 * index + 1, sizeof(void *));
        while (poller->size < 2 * index + 1)
            poller->by_socket[poller->size++] = nullptr;
    }
    if (poller->by_socket[index] == nullptr) {
        poller->by_socket[index] = xcalloc(1, sizeof(struct poller_entry));
        poller->by_socket[index]->poller = poller;
        poller->by_socket[index]->socket = socket;
    }
    return poller->by_socket[index];
}

static void on_event(evutil_socket_t socket, short events, void *argument);

static void await(struct poller_entry *entry, short events)
{
    if (events == entry->awaited)
        return;
    if (entry->awaited != 0)
        event_del(&entry->event);
    entry->awaited = events;
    if (events != 0) {
        event_assign(&entry->event, entry->poller->loop, entry->socket,
                     (short)(events | EV_PERSIST), on_event, entry);
        event_add(&entry->event, nullptr);
    }
}

/* Leaves nothing to read but the end of the stream. */
static void hang_up(int socket)
{
    char unread[4096];

    shutdown(socket, SHUT_RDWR);
    while (recv(socket, unread, sizeof unread, MSG_DONTWAIT) > 0)
        ;
}

/* Asks afresh, because libcurl may have read what caused the event. */
static void guard_idle(struct poller_entry *entry)
{
    struct pollfd trouble = {.fd = entry->socket, .events = entry->may_speak ? POLLRDHUP : POLLIN};

    if (poll(&trouble, 1, 0) > 0) {
        await(entry, 0);
        hang_up(entry->socket);
    } else if (entry->may_speak) {
        await(entry, EV_READ | EV_ET); /* what it said waits for libcurl */
    }
}

static void on_event(evutil_socket_t socket, short events, void *argument)
{
    struct poller_entry *entry = argument;

    if (entry->context == nullptr)
        guard_idle(entry);
    else
        entry->poller->on_ready(entry->context, socket,
                                (events & EV_READ ? CURL_CSELECT_IN : 0) |
                                    (events & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

void poller_set(struct poller *poller, int socket, int what, void *context)
{
    struct poller_entry *entry = find(poller, socket);

    entry->context = context;
    await(entry,
          (short)((what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0)));
}

void poller_set_idle(struct poller *poller, int socket, bool may_speak)
{
    struct poller_entry *entry = find(poller, socket);

    entry->context = nullptr;
    entry->may_speak = may_speak;
    await(entry, entry->kept ? EV_READ : 0);
}

void poller_keep(struct poller *poller, int socket)
{
    find(poller, socket)->kept = true;
}

bool poller_is_kept(struct poller *poller, int socket)
{
    return find(poller, socket)->kept;
}

bool poller_forget(struct poller *poller, int socket)
{
    struct poller_entry *entry = find(poller, socket);
    bool was_kept = entry->kept;

    await(entry, 0);
    entry->context = nullptr;
    entry->kept = false;
    return was_kept;
}

void poller_free(struct poller *poller)
{
    for (size_t i = 0; i < poller->size; i++) {
        if (poller->by_socket[i] != nullptr)
            await(poller->by_socket[i], 0);
        free(poller->by_socket[i]);
    }
    free(poller->by_socket);
}
