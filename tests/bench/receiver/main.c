/*
 * main.c - the benchmark's receiver, which takes as little CPU from the senders as it can.
 *
 *   bench_receiver -p PORT [-d DELAY-MS] [-c CERTIFICATE -k KEY [-2]] [-o ORDERING-KEYS]
 *                  [-f FAIL-EVERY [-s STATUS]]
 *
 * A "c" on standard input prints the counts, and an "l" the latencies. Its end ends the program.
 */
#include "base/alloc.h"
#include "loopback.h"
#include "receiver/connection.h"
#include "receiver/tally.h"

#include <err.h>
#include <sched.h>
#include <unistd.h>

static void accepted(struct evconnlistener *, int socket, struct sockaddr *, int, void *service)
{
    connection_open(service, socket);
}

static void asked(evutil_socket_t input, short, void *loop)
{
    char question;

    if (read(input, &question, 1) != 1)
        event_base_loopbreak(loop);
    else if (question == 'c')
        tally_print_counts();
    else if (question == 'l')
        tally_print_latencies();
    fflush(stdout);
}

int main(int argc, char **argv)
{
    static struct service service;
    struct tally_rules rules = {.fail_status = 500};
    const char *certificate = nullptr, *key = nullptr;
    long port = 0, delay_ms = 0;

    for (int option; (option = getopt(argc, argv, "p:d:c:k:2o:f:s:")) != -1;) {
        switch (option) {
        case 'p':
            port = loopback_number(optarg);
            break;
        case 'd':
            delay_ms = loopback_number(optarg);
            break;
        case 'c':
            certificate = optarg;
            break;
        case 'k':
            key = optarg;
            break;
        case '2':
            service.http2 = true;
            break;
        case 'o':
            rules.keys = loopback_number(optarg);
            break;
        case 'f':
            rules.fail_every = loopback_number(optarg);
            break;
        case 's':
            rules.fail_status = loopback_number(optarg);
            break;
        default:
            return 2;
        }
    }
    if (port == 0 || !certificate != !key || (service.http2 && (!key || delay_ms > 0)))
        errx(2, "-p is needed; -c and -k go together; -2 needs them, and excludes -d");

    /* Like a receiver on another machine, it must not interrupt a sender at each request. */
    if (sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){}) != 0)
        err(1, "sched_setscheduler");

    tally_init(&rules);
    service.loop = loopback_new_loop(delay_ms * 1000, &service.delay);
    if (key != nullptr)
        connection_use_tls(&service, certificate, key);
    struct event *input =
        must(event_new(service.loop, STDIN_FILENO, EV_READ | EV_PERSIST, asked, service.loop));
    event_add(input, nullptr);
    loopback_serve(service.loop, port, accepted, &service);
    event_free(input);
    return 0;
}
