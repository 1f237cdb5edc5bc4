/*
 * http.c - the HTTP kind of transport.
 *
 * A call goes from here, by way of oauth if it needs a token, to the route's dispatcher. That picks
 * a channel, which a sender thread runs. There an exchange has it composed (outgoing), sent and
 * judged (response).
 */
#include "base/alloc.h"
#include "transport/http/dispatcher.h"
#include "transport/http/oauth.h"
#include "transport/http/resets.h"

#include <malloc.h>
#include <stdlib.h>
#include <unistd.h>

struct http_route {
    struct dispatcher dispatcher;
    struct oauth *oauth; /* or nullptr */
};

/* libcurl takes and frees 80 KiB for each request over TLS. By default glibc hands that back to the
 * kernel and faults it in again, burst after burst. Setting one threshold freezes the other. */
static void keep_freed_memory(void)
{
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
}

static void *engine_new(struct hub *hub)
{
    struct crew *crew = xmalloc(sizeof *crew);

    resets_init();
    keep_freed_memory();
    crew_init(crew, hub, sysconf(_SC_NPROCESSORS_ONLN));
    return crew;
}

static void engine_free(void *crew)
{
    crew_free(crew);
    free(crew);
}

static void open_route(struct hub *, void *crew, struct route *route)
{
    const struct endpoint_config *endpoint = route->endpoint;
    struct http_route *http = route->state = xcalloc(1, sizeof *http);

    dispatcher_init(&http->dispatcher, crew, endpoint);
    if (endpoint->auth.kind == AUTH_OAUTH2)
        http->oauth = oauth_new(route, &http->dispatcher);
    if (http->dispatcher.target.url.tls || http->oauth != nullptr)
        route->trust = trust_acquire(route->config, endpoint->tls.ca);
}

static void close_route(struct route *route)
{
    struct http_route *http = route->state;

    if (http->oauth != nullptr)
        oauth_free(http->oauth);
    dispatcher_free(&http->dispatcher);
    free(http);
}

static void start(struct call *call)
{
    struct http_route *http = call->route->state;

    if (http->oauth != nullptr)
        oauth_send(http->oauth, call);
    else
        dispatcher_send(&http->dispatcher, call);
}

static bool finish(struct call *call)
{
    struct http_route *http = call->route->state;

    dispatcher_return(call);
    return http->oauth == nullptr || oauth_finish(http->oauth, call);
}

static void flush(void *crew)
{
    crew_tell(crew, sender_flush);
}

static void hasten(void *crew)
{
    crew_tell(crew, sender_wake);
}

const struct kind http_kind = {
    .engine_new = engine_new,
    .engine_free = engine_free,
    .open = open_route,
    .close = close_route,
    .start = start,
    .finish = finish,
    .flush = flush,
    .hasten = hasten,
};
