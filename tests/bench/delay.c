/*
 * delay.c - a TCP proxy that makes a loopback server seem far away.
 *
 *   bench_delay PORT TARGET-PORT MICROSECONDS
 *
 * Bytes are held that long in each direction, with no limit on how many are under way.
 */
#include "loopback.h"

#include "base/alloc.h"

#include <err.h>
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <stdlib.h>

struct route {
    struct bufferevent *client;
    struct bufferevent *server;
    long parcels;
    bool closed;
};

struct parcel {
    struct route *route;
    struct bufferevent *to;
    struct evbuffer *bytes;
};

static const struct timeval *delay;

static void free_if_done(struct route *route)
{
    if (!route->closed || route->parcels > 0)
        return;
    bufferevent_free(route->client);
    bufferevent_free(route->server);
    free(route);
}

static void deliver(evutil_socket_t, short, void *context)
{
    struct parcel *parcel = context;

    bufferevent_write_buffer(parcel->to, parcel->bytes);
    evbuffer_free(parcel->bytes);
    parcel->route->parcels--;
    free_if_done(parcel->route);
    free(parcel);
}

static void readable(struct bufferevent *from, void *context)
{
    struct route *route = context;
    struct parcel *parcel = xmalloc(sizeof *parcel);

    *parcel = (struct parcel){.route = route,
                              .to = from == route->client ? route->server : route->client,
                              .bytes = must(evbuffer_new())};
    /* A bufferevent reads only 4 KB a turn. */
    bufferevent_read_buffer(from, parcel->bytes);
    while (evbuffer_read(parcel->bytes, bufferevent_getfd(from), -1) > 0)
        continue;
    route->parcels++;
    event_base_once(bufferevent_get_base(from), -1, EV_TIMEOUT, deliver, parcel, delay);
}

static void changed(struct bufferevent *end, short what, void *context)
{
    struct route *route = context;

    if (what & BEV_EVENT_CONNECTED) {
        loopback_send_promptly(bufferevent_getfd(end));
        return;
    }
    route->closed = true;
    free_if_done(route);
}

static struct bufferevent *new_end(struct event_base *loop, int socket, struct route *route)
{
    struct bufferevent *end = must(bufferevent_socket_new(loop, socket, BEV_OPT_CLOSE_ON_FREE));

    bufferevent_setcb(end, readable, nullptr, changed, route);
    bufferevent_set_max_single_write(end, 1 << 20);
    bufferevent_enable(end, EV_READ);
    return end;
}

static void accepted(struct evconnlistener *listener, int socket, struct sockaddr *, int,
                     void *target)
{
    struct event_base *loop = evconnlistener_get_base(listener);
    struct route *route = xcalloc(1, sizeof *route);

    loopback_send_promptly(socket);
    route->client = new_end(loop, socket, route);
    route->server = new_end(loop, -1, route);
    if (bufferevent_socket_connect(route->server, target, sizeof(struct sockaddr_in)) != 0)
        err(1, "cannot connect");
}

int main(int argc, char **argv)
{
    if (argc != 4)
        errx(2, "usage: bench_delay PORT TARGET-PORT MICROSECONDS");

    struct sockaddr_in target = loopback_address(loopback_number(argv[2]));
    struct event_base *loop = loopback_new_loop(loopback_number(argv[3]), &delay);

    loopback_serve(loop, loopback_number(argv[1]), accepted, &target);
    return 0;
}
