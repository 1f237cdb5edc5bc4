/*
 * poller.h - libcurl's sockets in an event loop.
 *
 * libcurl stops watching a connection after each response and starts again with the next request.
 * A kept connection stays registered in between, which saves two system calls a request.
 */
#pragma once

#include <event2/event.h>
#include <stdbool.h>

/* `events` as for curl_multi_socket_action(). */
typedef void poller_callback(void *context, int socket, int events);

struct poller {
    struct event_base *loop;
    poller_callback *on_ready;
    struct watch **by_socket;
    size_t size;
};

/* `what` as given to CURLMOPT_SOCKETFUNCTION. */
void poller_set(struct poller *poller, int socket, int what, void *context);

/* The caller promises to call poller_forget() before this socket is closed. */
void poller_keep(struct poller *poller, int socket);

bool poller_is_kept(struct poller *poller, int socket);

/* Returns whether the socket was kept. */
bool poller_forget(struct poller *poller, int socket);

void poller_free(struct poller *poller);
