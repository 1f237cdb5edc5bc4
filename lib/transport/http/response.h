/*
 * response.h - takes in an HTTP response, within limits, and says what it means.
 *
 * The status decides, whatever becomes of the headers and the body after it.
 */
#pragma once

#include "transport/call.h"
#include "transport/http/target.h"

/* Redaction finds a secret of up to this length even where a body is cut. */
constexpr int LONGEST_SECRET = 16 << 10;

/* Starts zeroed, and may be begun again and again. */
struct response {
    int status; /* 0 until a final one arrives: 1xx is no answer */
    struct buffer headers;
    struct buffer body;
    size_t header_bytes, body_bytes; /* received, whether kept or not */
    const struct target *target;
    const char *method;
    bool keep;
};

/* `keep` as for `keep_response`. */
void response_begin(struct response *response, const struct target *target, const char *method,
                    bool keep);

/* Both return false once enough has been read. */
bool response_add_header(struct response *response, const char *line, size_t length);
bool response_add_body(struct response *response, const char *bytes, size_t length);

bool response_is_success(const struct response *response);

/* Needs a status. `complete`: the transfer ended without an error. `date` is the present. */
void response_judge(struct response *response, bool complete, usec date, struct reply *reply);

void response_free(struct response *response);
