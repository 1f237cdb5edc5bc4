/* webhook.h - signatures as in the Standard Webhooks specification. */
#pragma once

#include "config/config.h"
#include "transport/http/fields.h"

#include <openssl/types.h>

/* An HMAC for each of one endpoint's keys, made at first use: that costs more than signing does.
 * Starts zeroed. */
struct webhook_signer {
    EVP_MAC_CTX **hmacs;
    size_t count;
};

/* Sets webhook-id, webhook-timestamp and webhook-signature, with a signature for each key. */
void webhook_sign(struct webhook_signer *signer, const struct endpoint_config *endpoint,
                  const char *idempotency_key, usec date, const char *body, size_t body_length,
                  struct fields *fields);

void webhook_signer_free(struct webhook_signer *signer);
