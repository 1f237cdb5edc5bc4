#include "loopback.h"

#include "base/alloc.h"

#include <err.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

long loopback_number(const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);

    if (end == text || *end != '\0' || number < 0)
        errx(2, "not a number: %s", text);
    return number;
}

struct sockaddr_in loopback_address(long port)
{
    return (struct sockaddr_in){.sin_family = AF_INET,
                                .sin_port = htons((uint16_t)port),
                                .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
}

void loopback_send_promptly(int socket)
{
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

struct event_base *loopback_new_loop(long microseconds, const struct timeval **delay)
{
    struct timeval duration = {microseconds / 1000000, microseconds % 1000000};
    struct event_config *config = must(event_config_new());

    /* Precision costs a system call per turn, so only a loop with timers asks for it. */
    if (microseconds > 0)
        event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
    struct event_base *loop = must(event_base_new_with_config(config));
    event_config_free(config);
    *delay = microseconds > 0 ? event_base_init_common_timeout(loop, &duration) : nullptr;
    return loop;
}

void loopback_serve(struct event_base *loop, long port, evconnlistener_cb accepted, void *context)
{
    struct sockaddr_in address = loopback_address(port);
    struct evconnlistener *listener =
        evconnlistener_new_bind(loop, accepted, context, LEV_OPT_REUSEABLE | LEV_OPT_CLOSE_ON_FREE,
                                SOMAXCONN, (struct sockaddr *)&address, sizeof address);

    if (listener == nullptr)
        err(1, "cannot listen on port %ld", port);
    signal(SIGPIPE, SIG_IGN);
    puts("listening");
    fflush(stdout);
    event_base_dispatch(loop);
    evconnlistener_free(listener);
}
