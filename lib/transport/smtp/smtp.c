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

#define IDLE_LIMIT (5 * SECOND)

struct courier {
    struct office *office;
    LIST_ENTRY(courier) link; /* while idle */
    struct event *idle_timer;
    size_t descriptors;
    pthread_t thread;
    struct mailer *mailer;
    sem_t summons;
    struct call *call; /* set before each summons; NULL dismisses */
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
        if (call == NULL)
            return NULL;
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
    summon(courier, NULL);
    pthread_join(courier->thread, NULL);
    courier_free(courier);
}

static void on_idle(evutil_socket_t unused, short events, void *argument)
{
    struct courier *courier = argument;

    (void)unused, (void)events;
    LIST_REMOVE(courier, link);
    dismiss(courier);
}

/* NULL, with the reply filled in, if the process can take no more. */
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
    return NULL;
}

static void open_route(struct hub *hub, void *engine, struct route *route)
{
    struct office *office = route->state = xcalloc(1, sizeof *office);
    struct address sender = {0};
    struct error err;

    (void)engine;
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

    if (courier != NULL) {
        LIST_REMOVE(courier, link);
        evtimer_del(courier->idle_timer);
    } else if ((courier = hire(office, call)) == NULL) {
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

    if (courier != NULL && descriptors_scarce(&courier->office->hub->descriptors)) {
        dismiss(courier);
    } else if (courier != NULL) {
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
