/*
 * protocol.h - HTTP without the input and output.
 *
 * Each takes the bytes that came, tallies whole requests, and appends its answers to `output`.
 * False means that the connection must be closed.
 */
#pragma once

#include "receiver/tally.h"

/* Zeroed at first. */
struct http1 {
    struct buffer head; /* one that came in pieces */
    size_t body_left;
    bool in_body;
    struct request request;
};

bool http1_receive(struct http1 *http1, const char *bytes, size_t length, struct buffer *output);
void http1_clear(struct http1 *http1);

struct http2;

struct http2 *http2_new(void);
bool http2_receive(struct http2 *http2, const char *bytes, size_t length, struct buffer *output);
void http2_free(struct http2 *http2);
