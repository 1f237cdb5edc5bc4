#include "transport/http/poller.h"

#include "base/alloc.h"

#include <curl/curl.h>
#include <event2/event_struct.h>
#include <stdlib.h>

struct watch {
    struct event event;
    struct poller *poller;
    void *context; /* NULL while libcurl has no interest */
    short registered;
    bool kept;
};

static struct watch *find(struct poller *poller, int socket)
{
    size_t index = (size_t)socket;

    if (index >= poller->size) {
        poller->by_socket = xreallocarray(poller->by_socket, 2 * index + 1, sizeof(void *));
        while (poller->size < 2 * index + 1)
            poller->by_socket[poller->size++] = NULL;
    }
    if (poller->by_socket[index] == NULL) {
        poller->by_socket[index] = xcalloc(1, sizeof(struct watch));
        poller->by_socket[index]->poller = poller;
    }
    return poller->by_socket[index];
}

static void unregister(struct watch *watch)
{
    if (watch->registered != 0)
        event_del(&watch->event);
    watch->registered = 0;
}

static void on_event(evutil_socket_t socket, short events, void *argument)
{
    struct watch *watch = argument;

    if (watch->context == NULL) /* an idle connection closed; libcurl will notice before reuse */
        unregister(watch);
    else
        watch->poller->on_ready(watch->context, socket,
                                (events & EV_READ ? CURL_CSELECT_IN : 0) |
                                    (events & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

void poller_set(struct poller *poller, int socket, int what, void *context)
{
    struct watch *watch = find(poller, socket);
    short wanted =
        (short)((what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0));

    watch->context = wanted != 0 ? context : NULL;
    if (wanted == watch->registered || (wanted == 0 && watch->kept))
        return;
    unregister(watch);
    if (wanted != 0) {
        event_assign(&watch->event, poller->loop, socket, (short)(wanted | EV_PERSIST), on_event,
                     watch);
        event_add(&watch->event, NULL);
        watch->registered = wanted;
    }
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
    struct watch *watch = find(poller, socket);
    bool was_kept = watch->kept;

    unregister(watch);
    watch->context = NULL;
    watch->kept = false;
    return was_kept;
}

void poller_free(struct poller *poller)
{
    for (size_t i = 0; i < poller->size; i++) {
        if (poller->by_socket[i] != NULL)
            unregister(poller->by_socket[i]);
        free(poller->by_socket[i]);
    }
    free(poller->by_socket);
}
