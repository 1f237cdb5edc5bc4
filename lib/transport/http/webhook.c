#include "transport/http/webhook.h"

#include "base/alloc.h"
#include "transport/encode.h"

#include <assert.h>
#include <inttypes.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <string.h>

/* Signs `prefix` and `body` as one, without joining them: the body may be 64 MiB. */
static struct digest sign(const struct signing_key *key, const struct buffer *prefix,
                          const char *body, size_t body_length)
{
    char algorithm[] = "SHA256";
    const OSSL_PARAM settings[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, algorithm, 0),
        OSSL_PARAM_construct_end(),
    };
    struct digest digest;
    size_t length = 0;
    EVP_MAC *hmac = must(EVP_MAC_fetch(NULL, "HMAC", NULL));
    EVP_MAC_CTX *context = must(EVP_MAC_CTX_new(hmac));
    bool ok = EVP_MAC_init(context, key->bytes, key->length, settings) &&
              EVP_MAC_update(context, (const unsigned char *)prefix->data, prefix->length) &&
              EVP_MAC_update(context, (const unsigned char *)body, body_length) &&
              EVP_MAC_final(context, digest.bytes, &length, sizeof digest.bytes);

    assert(ok);
    EVP_MAC_CTX_free(context);
    EVP_MAC_free(hmac);
    return digest;
}

/* A dot separates the signed parts, so an id must have none. Escaping "%" too keeps ids distinct.
 */
static void append_id(struct buffer *out, const char *key)
{
    for (;; key++) {
        size_t plain = strcspn(key, ".%");

        buffer_append(out, key, plain);
        key += plain;
        if (*key == '\0')
            return;
        buffer_append_text(out, *key == '.' ? "%2E" : "%25");
    }
}

void webhook_sign(struct fields *fields, const struct endpoint_config *endpoint,
                  const char *idempotency_key, usec date, const char *body, size_t body_length)
{
    struct buffer prefix = {0};
    struct buffer signatures = {0};

    append_id(&prefix, idempotency_key);
    fields_set(fields, "webhook-id", prefix.data);
    size_t timestamp_at = prefix.length + 1;
    buffer_printf(&prefix, ".%" PRId64, date / SECOND);
    fields_set(fields, "webhook-timestamp", prefix.data + timestamp_at);
    buffer_append_text(&prefix, ".");

    for (size_t i = 0; i < endpoint->signing_key_count; i++) {
        struct digest digest = sign(&endpoint->signing_keys[i], &prefix, body, body_length);

        buffer_append_text(&signatures, i == 0 ? "v1," : " v1,");
        encode_base64(&signatures, digest.bytes, sizeof digest.bytes);
    }
    fields_set(fields, "webhook-signature", signatures.data);
    buffer_free(&signatures);
    buffer_free(&prefix);
}
