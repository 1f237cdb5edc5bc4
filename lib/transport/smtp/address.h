/* address.h - one mail address, as people write it: "a@example.com" or "Name <a@example.com>". */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct address {
    struct buffer name; /* unquoted; may be empty */
    struct buffer mailbox;
};

/* `address` starts zeroed; free it even after a failure. The error does not quote `text`. */
[[nodiscard]] bool address_parse(struct address *address, const char *text, struct error *err);
void address_free(struct address *address);

/* As it stands in a header. */
void address_append(struct buffer *out, const struct address *address);
