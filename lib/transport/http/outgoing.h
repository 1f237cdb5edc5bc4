/* outgoing.h - a call as an HTTP request: encoded, authorised and signed. It touches no socket. */
#pragma once

#include "transport/call.h"
#include "transport/http/fields.h"
#include "transport/http/target.h"
#include "transport/http/webhook.h"

/* Starts zeroed, and may be composed again and again for one target. */
struct outgoing {
    const char *method;
    struct buffer url, path, query;
    struct fields fields;
    const char *body; /* the message's own bytes, or `encoded` */
    size_t body_length;
    bool has_body;
    struct buffer encoded;
    struct webhook_signer signer;
};

/* `authorization` is that header's value, or nullptr. Fails if the message can never be sent. */
[[nodiscard]] bool outgoing_compose(struct outgoing *outgoing, const struct target *target,
                                    const struct call *call, const char *authorization, usec date,
                                    struct error *err);

/* Frees the one part that can be large. */
void outgoing_release_body(struct outgoing *outgoing);
void outgoing_free(struct outgoing *outgoing);
