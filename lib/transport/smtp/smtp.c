/*
 * smtp.c - the email kind of transport.
 *
 * libcurl blocks while a mail server considers a letter, even under its multi interface. So each
 * call in flight has a courier: a thread with a mailer of its own. Couriers are hired as calls
 * need them, and dismissed after a few idle seconds.
 */
#include "base/alloc.h"
#include "transport/kind.h"
#include "transport/reply.h"
#include "transport/smtp/address.h"
#include "transport/smtp/mailer.h"
#include "transport/thread.h"

#include <semaphore.h>
#include <stdlib.h>

constexpr usec IDLE_LIMIT = 5 * SECOND;

struct courier {
    struct office *office;
    LIST_ENTRY(courier) link; /* while idle */
    struct event *idle_timer;
    size_t descriptors;
    pthread_t thread;
    struct mailer *mailer;
    sem_t summons;
    struct call *call; /* set before each summons; nullptr dismisses */
};

/* A route's couriers. */
struct office {
    struct hub *hub;
    LIST_HEAD(, courier) idle;
};

static void *run(void *argument)
{
    struct courier *courier = argument;

    for (;;) {
        while (sem_wait(&courier->summons) != 0) /* interrupted */
            ;
        struct call *call = courier->call;
        if (call == nullptr)
            return nullptr;
        mailer_send(courier->mailer, call);
        mailbox_post_one(&courier->office->hub->finished, call);
    }
}

static void summon(struct courier *courier, struct call *call)
{
    courier->call = call;
    sem_post(&courier->summons);
}

static void courier_free(struct courier *courier)
{
    mailer_free(courier->mailer);
    descriptors_hold(&courier->office->hub->descriptors, &courier->descriptors, 0);
    event_free(courier->idle_timer);
    sem_destroy(&courier->summons);
    free(courier);
}

static void dismiss(struct courier *courier)
{
    summon(courier, nullptr);
    pthread_join(courier->thread, nullptr);
    courier_free(courier);
}

static void on_idle(evutil_socket_t, short, void *argument)
{
    struct courier *courier = argument;

    LIST_REMOVE(courier, link);
    dismiss(courier);
}

/* nullptr, with the reply filled in, if the process can take no more. */
static struct courier *hire(struct office *office, struct call *call)
{
    struct courier *courier = xcalloc(1, sizeof *courier);

    courier->office = office;
    courier->mailer = mailer_new(office->hub, call->route);
    courier->idle_timer = must(evtimer_new(office->hub->loop, on_idle, courier));
    sem_init(&courier->summons, 0, 0);
    if (!descriptors_hold(&office->hub->descriptors, &courier->descriptors,
                          DESCRIPTORS_MULTI + DESCRIPTORS_SOCKET))
        reply_withhold(&call->reply, SIGN_NONE, DESCRIPTORS_EXHAUSTED);
    else if (!thread_start(&courier->thread, "outboxd-smtp", run, courier))
        reply_withhold(&call->reply, SIGN_NONE, "not sent: cannot start another thread");
    else
        return courier;
    courier_free(courier);
    return nullptr;
}

static void open_route(struct hub *hub, void *, struct route *route)
{
    struct office *office = route->state = xcalloc(1, sizeof *office);
    struct address sender = {};
    struct error err;

    office->hub = hub;
    route->trust = trust_acquire(route->config, route->endpoint->tls.ca);
    if (!address_parse(&sender, route->endpoint->from, &err))
        route->problem = xasprintf("from: %s", err.text);
    address_free(&sender);
}

static void close_route(struct route *route)
{
    struct office *office = route->state;

    for (struct courier *courier = LIST_FIRST(&office->idle), *next; courier; courier = next) {
        next = LIST_NEXT(courier, link);
        dismiss(courier);
    }
    free(office);
}

static void start(struct call *call)
{
    struct office *office = call->route->state;
    struct courier *courier = LIST_FIRST(&office->idle);

    if (courier != nullptr) {
        LIST_REMOVE(courier, link);
        evtimer_del(courier->idle_timer);
    } else if ((courier = hire(office, call)) == nullptr) {
        mailbox_post_one(&office->hub->finished, call);
        return;
    }
    call->transit.carrier = courier;
    summon(courier, call);
}

static bool finish(struct call *call)
{
    struct courier *courier = call->transit.carrier;
    struct timeval idle_limit = clock_timeval(IDLE_LIMIT);

    if (courier != nullptr && descriptors_scarce(&courier->office->hub->descriptors)) {
        dismiss(courier);
    } else if (courier != nullptr) {
        LIST_INSERT_HEAD(&courier->office->idle, courier, link);
        evtimer_add(courier->idle_timer, &idle_limit);
    }
    return true;
}

const struct kind smtp_kind = {
    .open = open_route,
    .close = close_route,
    .start = start,
    .finish = finish,
};
