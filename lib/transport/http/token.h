/* token.h - an OAuth2 access token (RFC 6749, section 5). Counted, on the main thread. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "base/error.h"

struct token {
    char *authorization; /* the header's value; any thread may read it */
    usec received_at, renew_at, expires_at;
    size_t references;
};

/* Reads a token server's answer, or returns nullptr. The token is a secret for as long as it lives.
 */
struct token *token_parse(const struct buffer *body, usec asked_at, usec now, struct error *err);

struct token *token_retain(struct token *token);

/* Accepts nullptr. */
void token_release(struct token *token);
