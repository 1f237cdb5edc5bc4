/*
 * call.h - one attempt at delivery, and what came of it, in terms that hold for every protocol.
 */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"

#include <sys/queue.h>

enum content { CONTENT_NONE, CONTENT_JSON, CONTENT_BYTES };

/* What one message sends. The database has checked each part. */
struct request {
    const char *idempotency_key;
    const char *method;  /* nullptr: the endpoint's */
    const char *path;    /* "": none */
    const char *headers; /* "Name: value" lines joined by "\n", or nullptr */
    enum content content;
    const char *body; /* never nullptr; a NUL follows it */
    size_t body_length;
};

/* What becomes of the message. */
enum verdict {
    VERDICT_ACCEPTED,
    VERDICT_RETRY,    /* failed, and may work another time */
    VERDICT_REJECTED, /* will never work as it is; also a message that cannot be encoded */
    VERDICT_WITHHELD, /* not attempted: no access token, or the deadline passed before it began */
};

/* What a failed attempt may have done at the receiver. */
enum effect {
    EFFECT_NONE,    /* provably nothing: no byte of the request left, or 429 */
    EFFECT_REFUSED, /* it arrived and was turned away: 400, 401, 404, SMTP 550 */
    EFFECT_UNKNOWN, /* it may have been carried out: no answer, 3xx, 408, 409, 5xx */
};

/* What the attempt says about the endpoint as a whole. */
enum sign {
    SIGN_NONE,        /* nothing: the message could not be encoded, or we cut the call off */
    SIGN_ALIVE,       /* it answered */
    SIGN_THROTTLED,   /* 429, or 503 with Retry-After */
    SIGN_UNREACHABLE, /* a connection error, a timeout, 502 to 504 */
    SIGN_NOT_READY,   /* no message can go, whatever it holds: the token server or login fails */
};

constexpr int RESPONSE_LIMIT = 1 << 20;
constexpr int RESPONSE_EXCERPT = 2048;

/* Secrets are already redacted from every part. */
struct reply {
    enum verdict verdict;
    enum effect effect;
    enum sign sign;
    int status;       /* 0: no answer */
    usec retry_after; /* 0: not given; at most a day */
    usec duration;
    char *error; /* one printable line, such as "HTTP 422"; nullptr when accepted */

    /* With `keep_response`, up to RESPONSE_LIMIT. Without, RESPONSE_EXCERPT of a failure. Empty if
     * it broke off, because half of an answer can read as another answer. */
    struct buffer body;
    /* With `keep_response`: a JSON object that jsonb accepts, lower-case names, no Set-Cookie. */
    char *headers;
};

struct route;

/* Whoever starts a call owns it and its requests, and leaves both alone until it comes back. */
struct call {
    STAILQ_ENTRY(call) link;
    struct route *route;
    const struct request *const *requests;
    size_t request_count; /* 1 unless `as_batch` */
    bool as_batch;        /* send a JSON array, even of one */
    bool keep_response;
    struct reply reply; /* zeroed at the start */

    /* The transport's own, while it has the call. */
    struct {
        usec started_at;
        void *carrier;
        void *credential;
    } transit;
};

STAILQ_HEAD(call_list, call);

/* Frees the reply's parts and zeroes it. */
void reply_clear(struct reply *reply);
