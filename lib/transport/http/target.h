/* target.h - where requests go and how they are made: an endpoint's settings, ready for use. */
#pragma once

#include "config/config.h"
#include "transport/http/base_url.h"

/* Any thread may read it. */
struct target {
    const struct endpoint_config *endpoint;
    struct base_url url;
    char *authorization;            /* for bearer and basic, or nullptr */
    char *problem;                  /* why nothing can be sent, or nullptr */
    bool confidential;              /* replies stay in the transport, and are not redacted */
    _Atomic usec avoid_http2_until; /* for large bodies; the one member that changes */
};

void target_init(struct target *target, const struct endpoint_config *endpoint);
void target_free(struct target *target);
