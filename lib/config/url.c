#include "config/url.h"

#include "base/alloc.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static struct span between(const char *start, const char *end)
{
    return (struct span){start, (size_t)(end - start)};
}

bool span_is(struct span span, const char *word)
{
    return span.start != nullptr && span.length == strlen(word) &&
           strncasecmp(span.start, word, span.length) == 0;
}

struct url url_split(const char *text)
{
    const char *scheme_end = text + strcspn(text, ":/?@ =");
    struct url url = {};

    if (strncmp(scheme_end, "://", 3) != 0)
        return url;
    url.scheme = between(text, scheme_end);

    const char *host = scheme_end + 3;
    const char *path = host + strcspn(host, "/?");
    const char *at = memrchr(host, '@', (size_t)(path - host));

    if (at != nullptr) {
        const char *colon = memchr(host, ':', (size_t)(at - host));

        url.user = between(host, colon != nullptr ? colon : at);
        if (colon != nullptr)
            url.password = between(colon + 1, at);
        host = at + 1;
    }

    const char *address_end = *host == '[' ? host + strcspn(host, "]/?") : host;
    const char *host_end = address_end + strcspn(address_end, ":/?");
    const char *path_end = strchrnul(path, '?');

    url.host = between(host, host_end);
    if (*host_end == ':')
        url.port = between(host_end + 1, path);
    url.path = between(path, path_end);
    if (*path_end == '?')
        url.query = between(path_end + 1, strchr(path_end, '\0'));
    return url;
}

static bool is_host(struct span host)
{
    bool is_address = host.length > 2 && host.start[0] == '[' && host.start[host.length - 1] == ']';

    if (is_address)
        host = between(host.start + 1, host.start + host.length - 1);
    for (size_t i = 0; i < host.length; i++) {
        unsigned char c = (unsigned char)host.start[i];

        if (!isalnum(c) && c < 0x80 && strchr(is_address ? ":.%" : "-._", c) == nullptr)
            return false;
    }
    return host.length > 0;
}

static bool is_port(struct span port)
{
    long number = strtol(port.start, nullptr, 10);

    return strspn(port.start, "0123456789") == port.length && number > 0 && number <= UINT16_MAX;
}

static bool has_control(struct span encoded)
{
    for (size_t i = 0; i + 2 < encoded.length; i++)
        if (encoded.start[i] == '%' && strchr("01", encoded.start[i + 1]) != nullptr &&
            isxdigit((unsigned char)encoded.start[i + 2]))
            return true;
    return false;
}

bool url_check(const char *text, struct error *err)
{
    struct url url = url_split(text);

    if (strchr(text, ' ') != nullptr)
        return error_set(err, "a URL cannot hold a space; write %%20");
    if (strchr(text, '#') != nullptr)
        return error_set(err, "what follows # is never sent; remove it, or write %%23");
    if (!is_host(url.host))
        return error_set(err, "the URL has no valid host name");
    if (url.port.start != nullptr && !is_port(url.port))
        return error_set(err, "the port must be from 1 to 65535; in a password, write / as %%2F "
                              "and ? as %%3F");
    if (url.user.start != nullptr && strchr(url.user.start, '@') != url.host.start - 1)
        return error_set(err, "in a user name or password, write @ as %%40");
    if (has_control(url.user) || has_control(url.password))
        return error_set(err, "the user name or password holds a control character");
    return true;
}

char *url_decode(struct span span)
{
    char *decoded = xcalloc(span.length + 1, 1);

    for (size_t in = 0, out = 0; in < span.length; in++, out++) {
        const char *c = span.start + in;

        decoded[out] = *c;
        if (*c == '%' && in + 2 < span.length && isxdigit((unsigned char)c[1]) &&
            isxdigit((unsigned char)c[2])) {
            decoded[out] = (char)strtol((char[]){c[1], c[2], '\0'}, nullptr, 16);
            in += 2;
        }
    }
    return decoded;
}
