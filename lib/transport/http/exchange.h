/*
 * exchange.h - one request and its response, on a libcurl easy handle that serves call after call.
 *
 * libcurl silently sends a request again when a reused connection dies before the response. An
 * exchange counts the sends: none proves that nothing left, and at_most_once refuses a second.
 */
#pragma once

#include "transport/http/outgoing.h"
#include "transport/http/response.h"
#include "transport/kind.h"

struct exchange {
    CURL *easy; /* its CURLINFO_PRIVATE is the exchange */
    struct call *call;
    const struct target *target;
    struct outgoing outgoing;
    struct response response;
    unsigned sends;
    char error[CURL_ERROR_SIZE];
};

/* Every call of the exchange must be for `route` and `target`. */
void exchange_init(struct exchange *exchange, const struct route *route,
                   const struct target *target);
void exchange_free(struct exchange *exchange);

/* Readies the handle for `call`. False, with the reply filled in, if it can never be sent. */
MUST_CHECK bool exchange_begin(struct exchange *exchange, struct call *call, usec now);

/* For CURLOPT_PREREQFUNCTION: counts a send, or forbids it. */
bool exchange_may_send(struct exchange *exchange);

/* Fills in the call's reply. `cut_off`: the deadline ended the transfer. */
void exchange_end(struct exchange *exchange, CURLcode result, bool cut_off);
