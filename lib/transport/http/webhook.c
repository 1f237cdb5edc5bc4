#include "transport/http/webhook.h"

#include "base/alloc.h"
#include "transport/digest.h"
#include "transport/encode.h"

#include <assert.h>
#include <inttypes.h>
#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <stdlib.h>
#include <string.h>

static void prepare(struct webhook_signer *signer, const struct endpoint_config *endpoint)
{
    char algorithm[] = "SHA256";
    const OSSL_PARAM settings[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, algorithm, 0),
        OSSL_PARAM_construct_end(),
    };
    EVP_MAC *hmac = must(EVP_MAC_fetch(nullptr, "HMAC", nullptr));

    signer->count = endpoint->signing_key_count;
    signer->hmacs = xcalloc(signer->count, sizeof(EVP_MAC_CTX *));
    for (size_t i = 0; i < signer->count; i++) {
        const struct signing_key *key = &endpoint->signing_keys[i];

        signer->hmacs[i] = must(EVP_MAC_CTX_new(hmac));
        bool ok = EVP_MAC_init(signer->hmacs[i], key->bytes, key->length, settings);
        assert(ok);
    }
    EVP_MAC_free(hmac);
}

void webhook_signer_free(struct webhook_signer *signer)
{
    for (size_t i = 0; i < signer->count; i++)
        EVP_MAC_CTX_free(signer->hmacs[i]);
    free(signer->hmacs);
}

/* Signs `prefix` and `body` as one, without joining them: the body may be 64 MiB. */
static struct digest sign(EVP_MAC_CTX *hmac, const struct buffer *prefix, const char *body,
                          size_t body_length)
{
    struct digest digest;
    size_t length = 0;
    bool ok = EVP_MAC_init(hmac, nullptr, 0, nullptr) && /* starts again with the same key */
              EVP_MAC_update(hmac, (const unsigned char *)prefix->data, prefix->length) &&
              EVP_MAC_update(hmac, (const unsigned char *)body, body_length) &&
              EVP_MAC_final(hmac, digest.bytes, &length, sizeof digest.bytes);

    assert(ok);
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

void webhook_sign(struct webhook_signer *signer, const struct endpoint_config *endpoint,
                  const char *idempotency_key, usec date, const char *body, size_t body_length,
                  struct fields *fields)
{
    struct buffer prefix = {};
    struct buffer signatures = {};

    if (signer->hmacs == nullptr)
        prepare(signer, endpoint);
    append_id(&prefix, idempotency_key);
    fields_set(fields, "webhook-id", prefix.data);
    size_t timestamp_at = prefix.length + 1;
    buffer_printf(&prefix, ".%" PRId64, date / SECOND);
    fields_set(fields, "webhook-timestamp", prefix.data + timestamp_at);
    buffer_append_text(&prefix, ".");

    for (size_t i = 0; i < signer->count; i++) {
        struct digest digest = sign(signer->hmacs[i], &prefix, body, body_length);

        buffer_append_text(&signatures, i == 0 ? "v1," : " v1,");
        encode_base64(&signatures, digest.bytes, sizeof digest.bytes);
    }
    fields_set(fields, "webhook-signature", signatures.data);
    buffer_free(&signatures);
    buffer_free(&prefix);
}
