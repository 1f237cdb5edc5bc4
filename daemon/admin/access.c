#include "admin/access.h"

#include "base/alloc.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <string.h>
#include <strings.h>

static const char *header(struct evhttp_request *request, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

bool access_is_cross_site(struct evhttp_request *request)
{
    const char *site = header(request, "Sec-Fetch-Site");
    const char *origin = header(request, "Origin");
    const char *host = header(request, "Host");
    const char *authority;

    /* The browser's own verdict survives a proxy that rewrites Host. It gives one only over HTTPS
     * and on loopback. */
    if (site != nullptr)
        return strcmp(site, "same-origin") != 0;
    if (origin == nullptr)
        return false;
    authority = strstr(origin, "://");
    return authority == nullptr || host == nullptr ||
           strcasecmp(authority + strlen("://"), host) != 0;
}

static void digest(const char *text, unsigned char out[SHA256_DIGEST_LENGTH])
{
    must(SHA256((const unsigned char *)text, strlen(text), out));
}

bool access_has_token(struct evhttp_request *request, const char *token)
{
    static const char scheme[] = "Bearer ";
    const char *authorization = header(request, "Authorization");
    unsigned char offered[SHA256_DIGEST_LENGTH];
    unsigned char expected[SHA256_DIGEST_LENGTH];

    if (authorization == nullptr || strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return false;
    /* Digests, so that the comparison does not depend on the lengths either. */
    digest(authorization + strlen(scheme), offered);
    digest(token, expected);
    return CRYPTO_memcmp(offered, expected, sizeof expected) == 0;
}

const char *access_peer(struct evhttp_request *request)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    char *address;
    ev_uint16_t port;

    if (connection == nullptr)
        return "a client that has left";
    evhttp_connection_get_peer(connection, &address, &port);
    return address;
}
