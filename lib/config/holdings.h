/* holdings.h - memory and secrets that are all let go of at one time. Starts zeroed. */
#pragma once

#include "base/buffer.h"

struct holdings {
    struct buffer blocks;  /* of void * */
    struct buffer secrets; /* each followed by a NUL */
};

/* Takes over `block`, which came from malloc(), and returns it. */
void *holdings_keep(struct holdings *holdings, void *block);
void *holdings_array(struct holdings *holdings, size_t count, size_t size);

/* Makes the first `length` bytes of `secret` known to base/secrets.h. */
void holdings_add_secret(struct holdings *holdings, const char *secret, size_t length);

void holdings_free(struct holdings *holdings);
