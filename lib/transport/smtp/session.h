/* session.h - a connection to a mail server, which sends one letter at a time, and blocks. */
#pragma once

#include "transport/kind.h"

struct session;

/* Connects only when it first sends. */
struct session *session_new(const struct hub *hub, const struct route *route);

/* Says goodbye without waiting for the answer. */
void session_free(struct session *session);

/* Fills in the call's reply. */
void session_send(struct session *session, struct call *call);
