/* batch.h - several messages as one request: [{"id": <idempotency key>, "payload": ...}, ...]. */
#pragma once

#include "transport/call.h"

/* Appends the array to `body`, and the request's idempotency key to `key`. The same members in the
 * same order give the same key, and nothing else does. */
void batch_encode(const struct request *const *requests, size_t count, struct buffer *body,
                  struct buffer *key);
