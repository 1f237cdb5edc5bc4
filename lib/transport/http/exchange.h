/*
 * exchange.h - one request and its response, on a libcurl easy handle that serves call after call.
 *
 * libcurl silently sends a request again when a reused connection dies before the response. An
 * exchange counts the sends: none proves that nothing left, and at_most_once refuses a second.
 *
 * When an HTTP/2 receiver answers before it has the whole body, libcurl 7.88 loses the answer or
 * spins until the timeout. An exchange ends the spin, and large bodies then use HTTP/1.1 for a
 * while.
 */
#pragma once

#include "transport/http/outgoing.h"
#include "transport/http/response.h"
#include "transport/kind.h"

struct exchange {
    CURL *easy; /* its CURLINFO_PRIVATE is the exchange */
    struct call *call;
    struct target *target;
    CURLU *plain_url;   /* parsed, for calls that add no path */
    bool has_plain_url; /* the handle is set to that one */
    struct outgoing outgoing;
    struct response response;
    unsigned sends;
    curl_off_t uploaded; /* when last looked at, once an answer has come early */
    usec uploaded_at;
    char error[CURL_ERROR_SIZE];
};

/* Every call of the exchange must be for `route` and `target`. */
void exchange_init(struct exchange *exchange, const struct route *route, struct target *target);
void exchange_free(struct exchange *exchange);

/* Readies the handle for `call`. False, with the reply filled in, if it can never be sent. */
[[nodiscard]] bool exchange_begin(struct exchange *exchange, struct call *call, usec now);

/* For CURLOPT_PREREQFUNCTION: counts a send, or forbids it. */
bool exchange_may_send(struct exchange *exchange);

/* Fills in the call's reply. `cut_off`: the deadline ended the transfer. */
void exchange_end(struct exchange *exchange, CURLcode result, bool cut_off);
