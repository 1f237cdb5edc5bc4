/* encode.h - bytes as ASCII, and the digests that signatures need. */
#pragma once

#include "base/buffer.h"

enum { SHA256_SIZE = 32 };

struct digest {
    unsigned char bytes[SHA256_SIZE];
};

void encode_base64(struct buffer *out, const void *bytes, size_t length);
void encode_hex(struct buffer *out, const void *bytes, size_t length);

/* Escapes as %XX all but letters, digits, "-._~" and the characters in `keep`. */
void encode_percent(struct buffer *out, const char *bytes, size_t length, const char *keep);

/* A "%" that begins no escape stands for itself. */
void decode_percent(struct buffer *out, const char *text, size_t length);

struct digest digest_sha256(const void *bytes, size_t length);
struct digest digest_hmac(const void *key, size_t key_length, const void *bytes, size_t length);
