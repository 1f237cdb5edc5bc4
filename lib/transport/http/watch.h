/*
 * watch.h - libcurl's sockets in an event loop.
 *
 * libcurl stops watching a connection after each response and starts again with the next request.
 * A kept connection stays registered in between, which saves two system calls a request.
 */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

/* `events` as for curl_multi_socket_action(). */
typedef void watch_callback(void *context, int socket, int events);

struct watches {
    struct event_base *loop;
    watch_callback *on_ready;
    struct watch **by_socket;
    size_t size;
};

/* `what` as given to CURLMOPT_SOCKETFUNCTION. */
void watch_set(struct watches *watches, int socket, int what, void *context);

/* The caller promises to call watch_forget() before this socket is closed. */
void watch_keep(struct watches *watches, int socket);

bool watch_is_kept(struct watches *watches, int socket);

/* Returns whether the socket was kept. */
bool watch_forget(struct watches *watches, int socket);

void watches_free(struct watches *watches);
