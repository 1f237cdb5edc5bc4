#include "config/holdings.h"

#include "base/alloc.h"
#include "base/secrets.h"

#include <stdlib.h>
#include <string.h>

void *holdings_keep(struct holdings *holdings, void *block)
{
    buffer_append(&holdings->blocks, &block, sizeof block);
    return block;
}

void *holdings_array(struct holdings *holdings, size_t count, size_t size)
{
    return holdings_keep(holdings, xcalloc(count, size));
}

void holdings_add_secret(struct holdings *holdings, const char *secret, size_t length)
{
    size_t start = holdings->secrets.length;

    buffer_append(&holdings->secrets, secret, strnlen(secret, length));
    secrets_add(holdings->secrets.data + start);
    buffer_append(&holdings->secrets, "", 1);
}

void holdings_free(struct holdings *holdings)
{
    const struct buffer *secrets = &holdings->secrets;
    void **blocks = (void **)holdings->blocks.data;

    for (size_t i = 0; i < secrets->length; i += strlen(secrets->data + i) + 1)
        secrets_forget(secrets->data + i);
    for (size_t i = 0; i < holdings->blocks.length / sizeof *blocks; i++)
        free(blocks[i]);
    buffer_free(&holdings->blocks);
    buffer_free(&holdings->secrets);
}
