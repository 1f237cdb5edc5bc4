/* reply.h - filling in a reply, for every kind of transport. */
#pragma once

#include "transport/call.h"

/* Sets the error: redacted, then made one printable line, then shortened. */
[[gnu::format(printf, 2, 3)]]
void reply_explain(struct reply *reply, const char *format, ...);

/* Nothing was sent, through no fault of the message. */
void reply_withhold(struct reply *reply, enum sign sign, const char *why);

/* Nothing was sent, because the message cannot be encoded. */
void reply_reject(struct reply *reply, const char *why);

/* No answer came. `sent`: some of the request may have left. */
void reply_unanswered(struct reply *reply, bool sent, const char *why);

/* The transport's deadline ended the call. */
void reply_cut_off(struct reply *reply, bool sent);
