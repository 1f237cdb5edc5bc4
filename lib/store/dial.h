/*
 * dial.h - opens a connection on a thread of its own.
 *
 * libpq's asynchronous connect blocks on name lookups and ignores connect_timeout, so a silent
 * first host would stall it for ever. The blocking one moves on to the next host.
 */
#pragma once

#include "base/error.h"

#include <libpq-fe.h>

struct dial;
struct event_base;

/* Runs on the loop, and ends the dial. It owns `connection`; if that is nullptr, `err` says why. */
typedef void dial_callback(void *context, PGconn *connection, const struct error *err);

struct dial *dial_start(struct event_base *loop, const char *conninfo, const char *application_name,
                        dial_callback *on_done, void *context);

/* Does not wait for the thread. The callback will not run. */
void dial_abandon(struct dial *dial);
