#include "admin/clients.h"

#include "base/alloc.h"

#include <assert.h>
#include <errno.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/listener.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>

constexpr int MAX_CLIENTS = 32;
constexpr int MAX_HEADER_BYTES = 16 * 1024;
constexpr int MAX_BODY_BYTES = 16 * 1024;
/* Whatever the framing: evhttp's own limits miss an endless chunk header, for one. */
constexpr int MAX_RECEIVED_BYTES = 64 * 1024;
constexpr int MAX_UNSENT_BYTES = 8 * 1024 * 1024;
constexpr int FEW_READERS = 4;

constexpr usec TIME_TO_ASK = 5 * SECOND;
constexpr usec TIME_TO_READ = 10 * SECOND;
static const struct timeval sweep_interval = {.tv_sec = 1};

enum stage { VACANT, ASKING, BEING_SERVED, READING };

struct client {
    struct clients *house;
    enum stage stage;
    usec since;
    struct bufferevent *stream;
    size_t received;
};

struct clients {
    struct event_base *loop;
    struct evhttp *http;
    struct evhttp_bound_socket *socket; /* nullptr: not listening */
    char *host;
    unsigned port;

    struct client seats[MAX_CLIENTS];
    struct bufferevent *newcomer; /* accepted, and not yet seated */
    struct event *sweep;

    request_handler *handler;
    void *context;
};

static void sweep_soon(struct clients *clients)
{
    event_active(clients->sweep, EV_TIMEOUT, 0);
}

static void enter_stage(struct client *client, enum stage stage)
{
    client->stage = stage;
    client->since = clock_now();
}

static void on_received(struct evbuffer *, const struct evbuffer_cb_info *change, void *context)
{
    struct client *client = context;

    client->received += change->n_added;
    if (client->received > MAX_RECEIVED_BYTES)
        sweep_soon(client->house);
}

static void on_closed(struct evhttp_connection *, void *context)
{
    struct client *client = context;

    evbuffer_remove_cb(bufferevent_get_input(client->stream), on_received, client);
    client->stream = nullptr;
    enter_stage(client, VACANT);
    sweep_soon(client->house);
}

/* evhttp 2.1 announces a connection only by its stream, whose callbacks get it as their context.
 * nullptr once evhttp has let go. */
static struct evhttp_connection *connection_of(struct bufferevent *stream)
{
    void *connection;

    bufferevent_getcb(stream, nullptr, nullptr, nullptr, &connection);
    assert(connection == nullptr || evhttp_connection_get_bufferevent(connection) == stream);
    return connection;
}

static void dismiss(struct client *client)
{
    evhttp_connection_free(connection_of(client->stream));
    assert(client->stage == VACANT);
}

/* Of the clients at `stage`; nullptr if there is none. */
static struct client *longest_at(struct clients *clients, enum stage stage)
{
    struct client *longest = nullptr;

    for (struct client *client = clients->seats; client < clients->seats + MAX_CLIENTS; client++)
        if (client->stage == stage && (longest == nullptr || client->since < longest->since))
            longest = client;
    return longest;
}

/* The seat that a newcomer would get. nullptr while everyone is waiting for us. */
static struct client *next_seat(struct clients *clients)
{
    struct client *vacant = longest_at(clients, VACANT);
    struct client *asking = longest_at(clients, ASKING);
    struct client *reading = longest_at(clients, READING);

    if (vacant != nullptr)
        return vacant;
    return asking == nullptr || (reading != nullptr && reading->since < asking->since) ? reading
                                                                                       : asking;
}

static void seat_newcomer(struct clients *clients)
{
    struct bufferevent *stream = clients->newcomer;
    struct evhttp_connection *connection = connection_of(stream);
    struct client *client = next_seat(clients);

    if (connection != nullptr && client == nullptr) {
        evhttp_connection_free(connection);
    } else if (connection != nullptr) {
        if (client->stage != VACANT)
            dismiss(client);
        *client = (struct client){.house = clients, .stream = stream};
        enter_stage(client, ASKING);
        evhttp_connection_set_closecb(connection, on_closed, client);
        must(evbuffer_add_cb(bufferevent_get_input(stream), on_received, client));
    }
    bufferevent_decref(stream);
    clients->newcomer = nullptr;
}

static bool has_overstayed(const struct client *client, usec now)
{
    if (client->stage != ASKING && client->stage != READING)
        return false;
    return client->received > MAX_RECEIVED_BYTES ||
           now - client->since > (client->stage == ASKING ? TIME_TO_ASK : TIME_TO_READ);
}

/* A few readers may have replies of any size. */
static bool hold_too_much(const struct clients *clients)
{
    size_t unsent = 0;
    unsigned readers = 0;

    for (size_t i = 0; i < MAX_CLIENTS; i++) {
        if (clients->seats[i].stage == READING) {
            unsent += evbuffer_get_length(bufferevent_get_output(clients->seats[i].stream));
            readers++;
        }
    }
    return readers > FEW_READERS && unsent > MAX_UNSENT_BYTES;
}

static void sweep(evutil_socket_t, short, void *context)
{
    struct clients *clients = context;
    usec now = clock_now();

    for (size_t i = 0; i < MAX_CLIENTS; i++)
        if (has_overstayed(&clients->seats[i], now))
            dismiss(&clients->seats[i]);
    while (hold_too_much(clients))
        dismiss(longest_at(clients, READING));
    if (clients->newcomer != nullptr)
        seat_newcomer(clients);

    if (clients->socket != nullptr && next_seat(clients) != nullptr)
        evconnlistener_enable(evhttp_bound_socket_get_listener(clients->socket));
    if (clients->socket != nullptr || longest_at(clients, ASKING) || longest_at(clients, READING))
        evtimer_add(clients->sweep, &sweep_interval);
}

/* Accepting rests until the sweep, so a flood gets one connection for each turn of the loop. */
static struct bufferevent *on_accepted(struct event_base *loop, void *context)
{
    struct clients *clients = context;

    assert(clients->newcomer == nullptr);
    evconnlistener_disable(evhttp_bound_socket_get_listener(clients->socket));
    clients->newcomer = must(bufferevent_socket_new(loop, -1, 0));
    bufferevent_incref(clients->newcomer);
    sweep_soon(clients);
    return clients->newcomer;
}

/* Out of descriptors, most likely. Trying again before the next sweep would spin. */
static void on_accept_failed(struct evconnlistener *listener, void *)
{
    evconnlistener_disable(listener);
}

static void on_reply_queued(struct evbuffer *output, const struct evbuffer_cb_info *, void *context)
{
    struct client *client = context;

    evbuffer_remove_cb(output, on_reply_queued, client);
    enter_stage(client, READING);
    sweep_soon(client->house);
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct clients *clients = context;
    struct bufferevent *stream =
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));

    for (struct client *client = clients->seats; client < clients->seats + MAX_CLIENTS; client++) {
        if (client->stream == stream) {
            enter_stage(client, BEING_SERVED);
            bufferevent_disable(stream, EV_READ);
            must(evbuffer_add_cb(bufferevent_get_output(stream), on_reply_queued, client));
        }
    }
    clients->handler(clients->context, request);
}

struct clients *clients_new(struct event_base *loop, request_handler *handler, void *context)
{
    struct clients *clients = xcalloc(1, sizeof *clients);

    *clients = (struct clients){.loop = loop, .handler = handler, .context = context};
    clients->sweep = must(evtimer_new(loop, sweep, clients));
    clients->http = must(evhttp_new(loop));
    evhttp_set_max_headers_size(clients->http, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(clients->http, MAX_BODY_BYTES);
    evhttp_set_allowed_methods(clients->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD | EVHTTP_REQ_POST);
    evhttp_set_bevcb(clients->http, on_accepted, clients);
    evhttp_set_gencb(clients->http, on_request, clients);
    return clients;
}

void clients_free(struct clients *clients)
{
    if (clients->newcomer != nullptr)
        bufferevent_decref(clients->newcomer);
    evhttp_free(clients->http);
    event_free(clients->sweep);
    free(clients->host);
    free(clients);
}

static struct evconnlistener *open_port(struct event_base *loop, const char *host, unsigned port,
                                        struct error *err)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const unsigned options = LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC | LEV_OPT_REUSEABLE;
    struct evconnlistener *listener = nullptr;
    struct addrinfo *found = nullptr;
    char *service = xasprintf("%u", port);
    int unresolved = getaddrinfo(host, service, &hints, &found);

    if (!unresolved)
        listener = evconnlistener_new_bind(loop, nullptr, nullptr, options, -1, found->ai_addr,
                                           (int)found->ai_addrlen);
    if (listener == nullptr)
        error_set(err, "admin.listen: cannot listen on %s port %u: %s", host, port,
                  unresolved ? gai_strerror(unresolved) : strerror(errno));
    if (!unresolved)
        freeaddrinfo(found);
    free(service);
    return listener;
}

/* `listener` may be nullptr. Clients of the former one are served to the end. */
static void accept_from(struct clients *clients, struct evconnlistener *listener)
{
    if (clients->socket != nullptr)
        evhttp_del_accept_socket(clients->http, clients->socket);
    clients->socket = nullptr;
    if (listener != nullptr) {
        clients->socket = must(evhttp_bind_listener(clients->http, listener));
        evconnlistener_set_error_cb(listener, on_accept_failed);
        evconnlistener_disable(listener);
        sweep_soon(clients);
    }
}

bool clients_listen(struct clients *clients, const struct admin_config *address, struct error *err)
{
    bool same_port = clients->socket != nullptr && address->port == clients->port;
    struct evconnlistener *listener;

    if (address->host == nullptr) {
        accept_from(clients, nullptr);
        return true;
    }
    if (same_port && strcmp(address->host, clients->host) == 0)
        return true;
    if (same_port) /* 127.0.0.1 would stand in the way of 0.0.0.0 */
        accept_from(clients, nullptr);

    listener = open_port(clients->loop, address->host, address->port, err);
    if (listener == nullptr) {
        if (same_port)
            accept_from(clients, open_port(clients->loop, clients->host, clients->port, err));
        return false;
    }
    accept_from(clients, listener);
    free(clients->host);
    clients->host = xstrdup(address->host);
    clients->port = address->port;
    return true;
}
