/* easy.h - what every protocol needs from a libcurl easy handle: safe settings, and its errors. */
#pragma once

#include "transport/kind.h"

#include <curl/curl.h>

/* No call starts on a connection older than this, so a change in DNS is followed. */
constexpr usec CONNECTION_LIFETIME = MINUTE;

/* `protocols` as for CURLOPT_PROTOCOLS_STR. `error` has CURL_ERROR_SIZE bytes. */
CURL *easy_new(const struct route *route, const char *protocols, char *error);

void easy_set_timeout(CURL *easy, usec timeout);

/* Whether the latest response, if any, came over HTTP/2. */
bool easy_is_multiplexed(CURL *easy);

/* Fills in the reply for a transfer that ended with no answer. `sent`: some of the request may have
 * left. */
void easy_explain_failure(CURLcode result, const char *error, bool sent, struct reply *reply);
