/*
 * letter.h - a message's payload as an email and its envelope. It touches no socket.
 *
 * The payload has `to`, `cc`, `bcc` and `reply_to`, each an address or an array of them, and
 * `subject`, `text` and `html`.
 */
#pragma once

#include "config/config.h"
#include "transport/call.h"

#include <curl/curl.h>

constexpr int LETTER_MAX_ADDRESSES = 1000;

struct letter {
    char *sender;
    struct curl_slist *recipients;
    struct buffer text; /* headers and body */
};

/* `letter` starts zeroed; free it even after a failure, which means that it can never be sent. */
[[nodiscard]] bool letter_compose(struct letter *letter, const struct endpoint_config *endpoint,
                                  const struct request *request, usec date, struct error *err);
void letter_free(struct letter *letter);
