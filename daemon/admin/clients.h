/*
 * clients.h - the admin port, and what its clients may cost.
 *
 * The port shares the relay's loop, descriptors and memory, and evhttp limits neither the number of
 * connections nor how long one may trickle. So each connection carries one request, under a
 * deadline, and a newcomer to a full house displaces the client that has dawdled longest.
 */
#pragma once

#include "config/config.h"

#include <event2/http.h>

struct clients;

/* Must lead to a reply, now or within a bounded time. */
typedef void request_handler(void *context, struct evhttp_request *request);

struct clients *clients_new(struct event_base *loop, request_handler *handler, void *context);

/* Every request must have had its reply. */
void clients_free(struct clients *clients);

/* Moves to `address`, or stops listening if it has no host. On failure nothing changes. */
[[nodiscard]] bool clients_listen(struct clients *clients, const struct admin_config *address,
                                  struct error *err);
