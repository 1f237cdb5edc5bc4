/* digest.h - SHA-256, for signatures and derived keys. */
#pragma once

#include <stddef.h>

struct digest {
    unsigned char bytes[32];
};

struct digest digest_sha256(const void *bytes, size_t length);
struct digest digest_hmac(const void *key, size_t key_length, const void *bytes, size_t length);
