/* webhook.h - signatures as in the Standard Webhooks specification. */
#pragma once

#include "config/config.h"
#include "transport/http/fields.h"

/* Sets webhook-id, webhook-timestamp and webhook-signature, with a signature for each of the
 * endpoint's keys. */
void webhook_sign(struct fields *fields, const struct endpoint_config *endpoint,
                  const char *idempotency_key, usec date, const char *body, size_t body_length);
