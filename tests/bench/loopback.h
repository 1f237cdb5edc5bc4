/* loopback.h - what the benchmark's servers share. Any failure here ends the program. */
#pragma once

#include <event2/event.h>
#include <event2/listener.h>
#include <netinet/in.h>

/* A command-line argument that must be a whole number, zero or more. */
long loopback_number(const char *text);

struct sockaddr_in loopback_address(long port);
void loopback_send_promptly(int socket);

/* Sets `delay` to a timeout of that many microseconds that is exact and cheap to add; nullptr if 0.
 */
struct event_base *loopback_new_loop(long microseconds, const struct timeval **delay);

/* Prints a line once it listens, and returns when the loop is stopped. */
void loopback_serve(struct event_base *loop, long port, evconnlistener_cb accepted, void *context);
