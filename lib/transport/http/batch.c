#include "transport/http/batch.h"

#include "base/alloc.h"
#include "transport/digest.h"
#include "transport/encode.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static void append_json_string(struct buffer *out, const char *text)
{
    size_t plain = 0;

    while (text[plain] >= ' ' && text[plain] != '"' && text[plain] != '\\')
        plain++;
    if (text[plain] == '\0') { /* as every generated key is */
        buffer_append_text(out, "\"");
        buffer_append(out, text, plain);
        buffer_append_text(out, "\"");
        return;
    }
    json_t *string = must(json_string(text));
    char *quoted = must(json_dumps(string, JSON_ENCODE_ANY));
    buffer_append_text(out, quoted);
    free(quoted);
    json_decref(string);
}

void batch_encode(const struct request *const *requests, size_t count, struct buffer *body,
                  struct buffer *key)
{
    buffer_append_text(body, "[");
    for (size_t i = 0; i < count; i++) {
        buffer_append_text(body, i == 0 ? "{\"id\": " : ", {\"id\": ");
        append_json_string(body, requests[i]->idempotency_key);
        buffer_append_text(body, ", \"payload\": ");
        if (requests[i]->content == CONTENT_JSON)
            buffer_append(body, requests[i]->body, requests[i]->body_length);
        else
            buffer_append_text(body, "null");
        buffer_append_text(body, "}");
    }
    buffer_append_text(body, "]");

    /* Of the body, not of the keys alone: a receiver refuses a key that returns with another body,
     * as it would once an operator has corrected a member. */
    struct digest digest = digest_sha256(body->data, body->length);
    buffer_append_text(key, "batch-");
    encode_hex(key, digest.bytes, sizeof digest.bytes / 2);
}
