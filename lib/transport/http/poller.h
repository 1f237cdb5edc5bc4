/*
 * poller.h - libcurl's sockets in an event loop.
 *
 * libcurl stops watching a connection after each response and starts again with the next request.
 * A kept connection stays registered in between, which saves two system calls a request.
 *
 * That also guards it. libcurl 7.88 takes an idle connection with bytes to read for a healthy one,
 * so it would read them as the next request's answer, or send that request after TLS's farewell.
 * The poller shuts such a connection down, and then libcurl drops it.
 */
#pragma once

#include <event2/event.h>

/* `events` as for curl_multi_socket_action(). */
typedef void poller_callback(void *context, int socket, int events);

struct poller {
    struct event_base *loop;
    poller_callback *on_ready;
    struct poller_entry **by_socket;
    size_t size;
};

/* `what` as given to CURLMOPT_SOCKETFUNCTION. */
void poller_set(struct poller *poller, int socket, int what, void *context);

/* libcurl has lost interest. `may_speak`: the peer may send while idle, as it may in HTTP/2. */
void poller_set_idle(struct poller *poller, int socket, bool may_speak);

/* The caller promises to call poller_forget() before this socket is closed. */
void poller_keep(struct poller *poller, int socket);

bool poller_is_kept(struct poller *poller, int socket);

/* Returns whether the socket was kept. */
bool poller_forget(struct poller *poller, int socket);

void poller_free(struct poller *poller);
