#include "transport/http/watch.h"

#include "base/alloc.h"

#include <curl/curl.h>
#include <event2/event_struct.h>
#include <stdlib.h>

struct watch {
    struct event event;
    struct watches *watches;
    void *context; /* NULL while libcurl has no interest */
    short registered;
    bool kept;
};

static struct watch *find(struct watches *watches, int socket)
{
    size_t index = (size_t)socket;

    if (index >= watches->size) {
        watches->by_socket = xreallocarray(watches->by_socket, 2 * index + 1, sizeof(void *));
        while (watches->size < 2 * index + 1)
            watches->by_socket[watches->size++] = NULL;
    }
    if (watches->by_socket[index] == NULL) {
        watches->by_socket[index] = xcalloc(1, sizeof(struct watch));
        watches->by_socket[index]->watches = watches;
    }
    return watches->by_socket[index];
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
        watch->watches->on_ready(watch->context, socket,
                                 (events & EV_READ ? CURL_CSELECT_IN : 0) |
                                     (events & EV_WRITE ? CURL_CSELECT_OUT : 0));
}

void watch_set(struct watches *watches, int socket, int what, void *context)
{
    struct watch *watch = find(watches, socket);
    short wanted =
        (short)((what & CURL_POLL_IN ? EV_READ : 0) | (what & CURL_POLL_OUT ? EV_WRITE : 0));

    watch->context = wanted != 0 ? context : NULL;
    if (wanted == watch->registered || (wanted == 0 && watch->kept))
        return;
    unregister(watch);
    if (wanted != 0) {
        event_assign(&watch->event, watches->loop, socket, (short)(wanted | EV_PERSIST), on_event,
                     watch);
        event_add(&watch->event, NULL);
        watch->registered = wanted;
    }
}

void watch_keep(struct watches *watches, int socket)
{
    find(watches, socket)->kept = true;
}

bool watch_is_kept(struct watches *watches, int socket)
{
    return find(watches, socket)->kept;
}

bool watch_forget(struct watches *watches, int socket)
{
    struct watch *watch = find(watches, socket);
    bool was_kept = watch->kept;

    unregister(watch);
    watch->context = NULL;
    watch->kept = false;
    return was_kept;
}

void watches_free(struct watches *watches)
{
    for (size_t i = 0; i < watches->size; i++) {
        if (watches->by_socket[i] != NULL)
            unregister(watches->by_socket[i]);
        free(watches->by_socket[i]);
    }
    free(watches->by_socket);
}
