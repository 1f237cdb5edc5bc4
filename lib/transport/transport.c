#include "transport/transport.h"

#include "base/alloc.h"
#include "transport/kind.h"
#include "transport/reply.h"

#include <assert.h>
#include <curl/curl.h>
#include <stdatomic.h>
#include <stdlib.h>

static const struct kind *const KINDS[] = {
    [ENDPOINT_HTTP] = &http_kind,
    [ENDPOINT_SMTP] = &smtp_kind,
};

struct transport {
    struct hub hub;
    void *engines[COUNT_OF(KINDS)];
    size_t route_count;
    transport_callback *on_finished;
    void *context;
};

static const struct kind *kind_of(const struct route *route)
{
    return KINDS[route->endpoint->kind];
}

struct route *route_open(struct transport *transport, const struct config *config,
                         const struct endpoint_config *endpoint)
{
    struct route *route = xmalloc(sizeof *route);

    assert(endpoint->kind < COUNT_OF(KINDS));
    *route = (struct route){
        .transport = transport,
        .config = config_retain(config),
        .endpoint = endpoint,
        .references = 1,
    };
    transport->route_count++;
    kind_of(route)->open(&transport->hub, transport->engines[endpoint->kind], route);
    if (route->problem == nullptr && trust_problem(route->trust) != nullptr)
        route->problem = xstrdup(trust_problem(route->trust));
    return route;
}

static void route_release(struct route *route)
{
    if (--route->references > 0)
        return;
    kind_of(route)->close(route);
    route->transport->route_count--;
    trust_release(route->trust);
    config_release(route->config);
    free(route->problem);
    free(route);
}

void route_close(struct route *route)
{
    route_release(route);
}

void route_admit(struct route *route, struct call *call)
{
    route->references++;
    call->route = route;
    call->transit.started_at = clock_now();
    call->transit.carrier = nullptr;
    call->transit.credential = nullptr;
}

static void flush(struct transport *transport)
{
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (KINDS[i]->flush != nullptr)
            KINDS[i]->flush(transport->engines[i]);
}

void transport_start(struct transport *transport, struct call_list *calls)
{
    for (struct call *call; (call = STAILQ_FIRST(calls)) != nullptr;) {
        STAILQ_REMOVE_HEAD(calls, link);
        route_admit(call->route, call);
        if (call->route->problem == nullptr) {
            kind_of(call->route)->start(call);
        } else {
            reply_withhold(&call->reply, SIGN_NOT_READY, call->route->problem);
            mailbox_post_one(&transport->hub.finished, call);
        }
    }
    flush(transport);
}

static void collect(struct transport *transport)
{
    struct call_list arrived;
    struct call_list finished = STAILQ_HEAD_INITIALIZER(finished);

    mailbox_take(&transport->hub.finished, &arrived);
    usec now = clock_now();
    for (struct call *call; (call = STAILQ_FIRST(&arrived)) != nullptr;) {
        struct route *route = call->route;

        STAILQ_REMOVE_HEAD(&arrived, link);
        call->reply.duration = now - call->transit.started_at;
        if (kind_of(route)->finish(call))
            STAILQ_INSERT_TAIL(&finished, call, link);
        route_release(route);
    }
    flush(transport);
    if (!STAILQ_EMPTY(&finished))
        transport->on_finished(transport->context, &finished);
}

static void on_mail(evutil_socket_t, short, void *transport)
{
    collect(transport);
}

struct transport *transport_new(struct event_base *loop, transport_callback *on_finished,
                                void *context)
{
    struct transport *transport = xcalloc(1, sizeof *transport);
    CURLcode result = curl_global_init(CURL_GLOBAL_DEFAULT);

    assert(result == CURLE_OK);
    transport->on_finished = on_finished;
    transport->context = context;
    transport->hub.loop = loop;
    transport->hub.deadline = NEVER;
    descriptors_init(&transport->hub.descriptors);
    mailbox_open(&transport->hub.finished, loop, on_mail, transport);
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (KINDS[i]->engine_new != nullptr)
            transport->engines[i] = KINDS[i]->engine_new(&transport->hub);
    return transport;
}

void transport_free(struct transport *transport)
{
    /* A kind's own call, such as a token's renewal, may still hold a closed route. */
    transport_set_deadline(transport, 0);
    while (transport->route_count > 0) {
        mailbox_wait(&transport->hub.finished);
        collect(transport);
    }
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (KINDS[i]->engine_free != nullptr)
            KINDS[i]->engine_free(transport->engines[i]);
    mailbox_close(&transport->hub.finished);
    curl_global_cleanup();
    free(transport);
}

size_t transport_capacity(const struct transport *transport)
{
    return descriptors_call_capacity(&transport->hub.descriptors);
}

void transport_set_deadline(struct transport *transport, usec deadline)
{
    if (deadline >= atomic_exchange(&transport->hub.deadline, deadline))
        return;
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        if (KINDS[i]->hasten != nullptr)
            KINDS[i]->hasten(transport->engines[i]);
}
