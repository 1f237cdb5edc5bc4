/*
 * tally.h - what has arrived.
 *
 * A payload starts {"n": N, "t": T. N numbers the messages from 0; T, unless 0, is when the message
 * was due, in microseconds since 1970. A batch is an array that holds such payloads.
 */
#pragma once

#include "base/buffer.h"

struct tally_rules {
    long keys;        /* if set, message N must come after message N - keys */
    long fail_every;  /* if set, each such message is refused the first time, */
    long fail_status; /* with this */
};

/* Zeroed at first. */
struct request {
    struct buffer start; /* of the body; all of a batch */
    size_t size;
    bool is_signed;
};

void tally_init(const struct tally_rules *chosen);
void tally_connection(bool is_http2);

void tally_body(struct request *request, const char *bytes, size_t length);

/* Counts a whole request, and empties it for the next. Returns the status to answer with. */
int tally_request(struct request *request);

/* Each prints a line of JSON. Latencies are those since the last call. */
void tally_print_counts(void);
void tally_print_latencies(void);
