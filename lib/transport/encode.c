#include "transport/encode.h"

#include "base/alloc.h"

#include <ctype.h>
#include <curl/curl.h>
#include <openssl/evp.h>
#include <string.h>
#include <sys/param.h>

bool encode_fits_header(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (((unsigned char)text[i] < ' ' && text[i] != '\t') || text[i] == '\x7f')
            return false;
    return true;
}

void encode_base64(struct buffer *out, const void *bytes, size_t length)
{
    constexpr int STEP = 48; /* a multiple of 3, so that only the last step pads */
    unsigned char text[STEP / 3 * 4 + 1];

    for (size_t at = 0; at < length; at += STEP) {
        int written =
            EVP_EncodeBlock(text, (const unsigned char *)bytes + at, (int)MIN(length - at, STEP));
        buffer_append(out, text, (size_t)written);
    }
}

void encode_hex(struct buffer *out, const void *bytes, size_t length)
{
    static const char DIGITS[] = "0123456789abcdef";

    for (const unsigned char *byte = bytes; length-- > 0; byte++)
        buffer_append(out, (char[]){DIGITS[*byte >> 4], DIGITS[*byte & 15]}, 2);
}

void encode_percent(struct buffer *out, const char *bytes, size_t length, const char *keep)
{
    static const char DIGITS[] = "0123456789ABCDEF";
    size_t plain = 0;

    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)bytes[i];

        if (byte != 0 && byte < 0x80 &&
            (isalnum(byte) || strchr("-._~", byte) != nullptr || strchr(keep, byte) != nullptr))
            continue;
        buffer_append(out, bytes + plain, i - plain);
        buffer_append(out, (char[]){'%', DIGITS[byte >> 4], DIGITS[byte & 15]}, 3);
        plain = i + 1;
    }
    buffer_append(out, bytes + plain, length - plain);
}

void decode_percent(struct buffer *out, const char *text, size_t length)
{
    int decoded_length = 0;

    if (length == 0) /* libcurl would call strlen() */
        return;
    char *decoded = must(curl_easy_unescape(nullptr, text, (int)length, &decoded_length));
    buffer_append(out, decoded, (size_t)decoded_length);
    curl_free(decoded);
}
