#include "transport/digest.h"

#include "base/alloc.h"

#include <openssl/hmac.h>
#include <openssl/sha.h>

struct digest digest_sha256(const void *bytes, size_t length)
{
    struct digest digest;

    must(SHA256(bytes, length, digest.bytes));
    return digest;
}

struct digest digest_hmac(const void *key, size_t key_length, const void *bytes, size_t length)
{
    struct digest digest;

    must(HMAC(EVP_sha256(), key, (int)key_length, bytes, length, digest.bytes, nullptr));
    return digest;
}
