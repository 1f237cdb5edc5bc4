/*
 * sigv4.h - AWS Signature Version 4.
 *
 * libcurl 7.88 signs a path and a query as they are written, which fails for most object keys. Here
 * they are rewritten in canonical form, so that what is sent is what was signed.
 */
#pragma once

#include "config/config.h"
#include "transport/http/outgoing.h"

/* Sets the headers that a signature covers. Call it before a message's own are added. */
void sigv4_prepare(struct outgoing *outgoing, const struct auth_config *auth, usec date);

/* Sets Authorization, once every other header is there. Host must be among them. */
void sigv4_sign(struct outgoing *outgoing, const struct auth_config *auth, usec date);
