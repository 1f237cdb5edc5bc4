/* mailer.h - a connection to a mail server, which sends one letter at a time, and blocks. */
#pragma once

#include "transport/kind.h"

struct mailer;

/* Connects only when it first sends. */
struct mailer *mailer_new(const struct hub *hub, const struct route *route);

/* Says goodbye without waiting for the answer. */
void mailer_free(struct mailer *mailer);

/* Fills in the call's reply. */
void mailer_send(struct mailer *mailer, struct call *call);
