#include "transport/http/lane.h"

#include "base/alloc.h"
#include "transport/http/exchange.h"
#include "transport/reply.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A lane's share of each turn of the loop, so that its handshakes and uploads hold up no other. */
#define TURN_BUDGET (2 * MILLISECOND)

/* Room for one call. */
struct slot {
    struct exchange exchange; /* first: libcurl hands back its address */
    LIST_ENTRY(slot) link;
    struct lane *lane;
    size_t descriptors; /* held while it looks up or dials */
    int dialled[2];     /* its latest IPv4 and IPv6 sockets */
    bool starved;
};

struct lane {
    LIST_ENTRY(lane) link;
    struct lane_host *host;
    struct target *target;
    CURLM *multi; /* NULL until the first call */
    struct event *timer, *starter;
    struct call_list waiting;
    LIST_HEAD(, slot) running, spare;
    struct slot *scout;
    bool answered;
    bool multiplexed;  /* the latest response came over HTTP/2 */
    int newest_socket; /* connected, or -1 */
    size_t descriptors;
    unsigned long turn;
    usec spent; /* in that turn */
};

static bool is_past_deadline(const struct lane *lane, usec now)
{
    return now >= lane->host->hub->deadline;
}

static bool is_single_use(const struct lane *lane)
{
    return lane->target->endpoint->delivery == AT_MOST_ONCE;
}

static bool hold_descriptors(struct slot *slot, size_t count)
{
    slot->starved =
        !descriptors_hold(&slot->lane->host->hub->descriptors, &slot->descriptors, count);
    return !slot->starved;
}

static int on_lookup(void *resolver, void *reserved, void *argument)
{
    struct slot *slot = argument;

    (void)resolver, (void)reserved;
    slot->lane->scout = slot;
    return !hold_descriptors(slot, DESCRIPTORS_LOOKUP);
}

static curl_socket_t on_dial(void *argument, curlsocktype purpose, struct curl_sockaddr *address)
{
    struct slot *slot = argument;
    struct lane *lane = slot->lane;

    (void)purpose;
    if (!lane->target->url.tls || is_single_use(lane))
        lane->scout = NULL;
    else if (lane->multiplexed)
        lane->scout = slot;
    if (!hold_descriptors(slot, DESCRIPTORS_DIAL))
        return CURL_SOCKET_BAD;
    return slot->dialled[address->family == AF_INET6] =
               socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

/* libcurl 7.88 closes some sockets that never connected without calling on_close(). So a socket is
 * counted and kept only from here, where it is known to have connected. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is libcurl's */
static int on_connected(void *argument, char *ip, char *local_ip, int port, int local_port)
{
    struct slot *slot = argument;
    struct lane *lane = slot->lane;

    (void)local_ip, (void)port, (void)local_port;
    if (slot->descriptors > 0) {
        lane->newest_socket = slot->dialled[strchr(ip, ':') != NULL];
        watch_keep(&lane->host->watches, lane->newest_socket);
        slot->descriptors -= DESCRIPTORS_SOCKET;
        lane->descriptors += DESCRIPTORS_SOCKET;
        hold_descriptors(slot, 0);
    }
    if (lane->scout == slot)
        lane->scout = NULL;
    return !is_past_deadline(lane, clock_now()) && exchange_may_send(&slot->exchange)
               ? CURL_PREREQFUNC_OK
               : CURL_PREREQFUNC_ABORT;
}

static int on_close(void *argument, curl_socket_t socket)
{
    struct lane *lane = argument;

    if (socket == lane->newest_socket)
        lane->newest_socket = -1;
    if (watch_forget(&lane->host->watches, socket))
        descriptors_hold(&lane->host->hub->descriptors, &lane->descriptors,
                         lane->descriptors - DESCRIPTORS_SOCKET);
    return close(socket);
}

static struct slot *slot_new(struct lane *lane, const struct route *route)
{
    struct slot *slot = xcalloc(1, sizeof *slot);

    slot->lane = lane;
    exchange_init(&slot->exchange, route, lane->target);

    CURL *easy = slot->exchange.easy;
    curl_easy_setopt(easy, CURLOPT_DNS_CACHE_TIMEOUT, -1L);
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_FUNCTION, on_lookup);
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_DATA, slot);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, on_dial);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, slot);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, on_connected);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, slot);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, on_close);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETDATA, lane);
    return slot;
}

static void slot_free(struct slot *slot)
{
    exchange_free(&slot->exchange);
    free(slot);
}

static void hand_back(struct lane *lane, struct call *call)
{
    lane->host->call_count--;
    STAILQ_INSERT_TAIL(&lane->host->finished, call, link);
}

static struct call *take_waiting(struct lane *lane)
{
    struct call *call = STAILQ_FIRST(&lane->waiting);

    if (call != NULL)
        STAILQ_REMOVE_HEAD(&lane->waiting, link);
    return call;
}

/* The calls behind a scout that could not connect would only fail in turn, each as slowly. */
static void fail_waiting_like(struct lane *lane, const struct reply *reply)
{
    for (struct call *call; (call = take_waiting(lane)) != NULL;) {
        call->reply = *reply;
        call->reply.error = xstrdup(reply->error);
        hand_back(lane, call);
    }
}

static void finish(struct slot *slot, CURLcode result, bool cut_off)
{
    struct lane *lane = slot->lane;
    struct exchange *exchange = &slot->exchange;
    struct call *call = exchange->call;

    if (exchange->response.status != 0) {
        lane->answered = true;
        lane->multiplexed = exchange_is_multiplexed(exchange);
    }
    curl_multi_remove_handle(lane->multi, exchange->easy);
    exchange_end(exchange, result, cut_off);
    if (slot->starved && exchange->sends == 0)
        reply_withhold(&call->reply, SIGN_NONE, DESCRIPTORS_EXHAUSTED);
    hold_descriptors(slot, 0);
    if (lane->scout == slot) {
        lane->scout = NULL;
        if (exchange->sends == 0)
            fail_waiting_like(lane, &call->reply);
    }
    hand_back(lane, call);

    /* Before libcurl 8.17, a handle counts its resends over all its transfers and fails the sixth.
     */
    LIST_REMOVE(slot, link);
    if (exchange->sends == 1 && result == CURLE_OK)
        LIST_INSERT_HEAD(&lane->spare, slot, link);
    else
        slot_free(slot);
}

static void cut_off(struct lane *lane)
{
    for (struct call *call; (call = take_waiting(lane)) != NULL;) {
        reply_cut_off(&call->reply, false);
        hand_back(lane, call);
    }
    for (struct slot *slot = LIST_FIRST(&lane->running), *next; slot != NULL; slot = next) {
        next = LIST_NEXT(slot, link);
        finish(slot, CURLE_ABORTED_BY_CALLBACK, true);
    }
}

/* Lets libcurl work on `socket`, or on what is due. The only way that it gets to touch one. */
static void drive(struct lane *lane, curl_socket_t socket, int events, usec began)
{
    int count = 0;

    if (is_past_deadline(lane, began)) {
        cut_off(lane);
        return;
    }
    curl_multi_socket_action(lane->multi, socket, events, &count);

    usec now = clock_now();
    lane->spent += now - began;
    for (const CURLMsg *done; (done = curl_multi_info_read(lane->multi, &count)) != NULL;) {
        char *slot = NULL;

        curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &slot);
        finish((struct slot *)slot, done->data.result, is_past_deadline(lane, now));
    }
}

static void start(struct lane *lane, struct call *call)
{
    usec now = clock_now();
    struct slot *slot = LIST_FIRST(&lane->spare);

    if (slot == NULL) {
        slot = slot_new(lane, call->route);
        LIST_INSERT_HEAD(&lane->spare, slot, link);
    }
    if (!exchange_begin(&slot->exchange, call, now)) {
        hand_back(lane, call);
        return;
    }
    LIST_REMOVE(slot, link);
    LIST_INSERT_HEAD(&lane->running, slot, link);
    curl_easy_setopt(
        slot->exchange.easy, CURLOPT_FORBID_REUSE,
        (long)(is_single_use(lane) || descriptors_scarce(&lane->host->hub->descriptors)));
    curl_multi_add_handle(lane->multi, slot->exchange.easy);
    drive(lane, CURL_SOCKET_TIMEOUT, 0, now);
}

static bool has_budget(struct lane *lane)
{
    if (lane->turn != lane->host->turn) {
        lane->turn = lane->host->turn;
        lane->spent = 0;
    }
    return lane->spent < TURN_BUDGET;
}

static void cork(int socket, int on)
{
    setsockopt(socket, IPPROTO_TCP, TCP_CORK, &on, sizeof on);
}

static void start_waiting(struct lane *lane)
{
    if (STAILQ_EMPTY(&lane->waiting) || lane->scout != NULL)
        return;
    /* libcurl writes each HTTP/2 frame by itself. Corked, a request leaves in one piece, and a
     * burst in a few packets. */
    bool may_multiplex = lane->answered ? lane->multiplexed : lane->target->url.tls;
    int corked = may_multiplex ? lane->newest_socket : -1;
    if (corked >= 0)
        cork(corked, 1);
    while (lane->scout == NULL && !STAILQ_EMPTY(&lane->waiting) && has_budget(lane))
        start(lane, take_waiting(lane));
    if (corked >= 0 && watch_is_kept(&lane->host->watches, corked))
        cork(corked, 0);
    if (lane->scout == NULL && !STAILQ_EMPTY(&lane->waiting))
        evtimer_add(lane->starter, &(struct timeval){0});
}

static void on_ready(void *argument, int socket, int events)
{
    struct lane *lane = argument;

    if (!has_budget(lane)) /* it will still be ready in the next turn */
        return;
    drive(lane, socket, events, clock_now());
    start_waiting(lane);
}

static void on_timer(evutil_socket_t unused, short events, void *lane)
{
    (void)unused, (void)events;
    drive(lane, CURL_SOCKET_TIMEOUT, 0, clock_now());
    start_waiting(lane);
}

static void on_start(evutil_socket_t unused, short events, void *lane)
{
    (void)unused, (void)events;
    start_waiting(lane);
}

static int on_socket_change(CURL *easy, curl_socket_t socket, int what, void *argument,
                            void *unused)
{
    struct lane *lane = argument;

    (void)easy, (void)unused;
    watch_set(&lane->host->watches, socket, what, lane);
    return 0;
}

static int on_timer_change(CURLM *multi, long milliseconds, void *argument)
{
    struct lane *lane = argument;
    struct timeval delay = clock_timeval(milliseconds * MILLISECOND);

    (void)multi;
    return milliseconds < 0 ? evtimer_del(lane->timer) : evtimer_add(lane->timer, &delay);
}

static bool open_multi(struct lane *lane)
{
    struct lane_host *host = lane->host;

    if (!descriptors_hold(&host->hub->descriptors, &lane->descriptors, DESCRIPTORS_MULTI))
        return false;
    lane->timer = must(evtimer_new(host->watches.loop, on_timer, lane));
    lane->starter = must(evtimer_new(host->watches.loop, on_start, lane));
    lane->multi = must(curl_multi_init());
    /* The default follows the number of calls, so each lull would close connections. */
    curl_multi_setopt(lane->multi, CURLMOPT_MAXCONNECTS, (long)LANE_WIDTH);
    curl_multi_setopt(lane->multi, CURLMOPT_SOCKETFUNCTION, on_socket_change);
    curl_multi_setopt(lane->multi, CURLMOPT_SOCKETDATA, lane);
    curl_multi_setopt(lane->multi, CURLMOPT_TIMERFUNCTION, on_timer_change);
    curl_multi_setopt(lane->multi, CURLMOPT_TIMERDATA, lane);
    LIST_INSERT_HEAD(&host->lanes, lane, link);
    return true;
}

void lane_accept(struct lane *lane, struct call *call)
{
    lane->host->call_count++;
    if (lane->multi == NULL && !open_multi(lane)) {
        reply_withhold(&call->reply, SIGN_NONE, DESCRIPTORS_EXHAUSTED);
        hand_back(lane, call);
        return;
    }
    /* Later in this turn, together with any calls that follow. */
    if (STAILQ_EMPTY(&lane->waiting))
        event_active(lane->starter, EV_TIMEOUT, 0);
    STAILQ_INSERT_TAIL(&lane->waiting, call, link);
}

struct lane *lane_new(struct lane_host *host, struct target *target)
{
    struct lane *lane = xcalloc(1, sizeof *lane);

    lane->host = host;
    lane->target = target;
    lane->newest_socket = -1;
    STAILQ_INIT(&lane->waiting);
    return lane;
}

void lane_free(struct lane *lane)
{
    for (struct slot *slot = LIST_FIRST(&lane->spare), *next; slot != NULL; slot = next) {
        next = LIST_NEXT(slot, link);
        slot_free(slot);
    }
    if (lane->multi != NULL) {
        curl_multi_cleanup(lane->multi);
        event_free(lane->timer);
        event_free(lane->starter);
        descriptors_hold(&lane->host->hub->descriptors, &lane->descriptors, 0);
        LIST_REMOVE(lane, link);
    }
    free(lane);
}

void lane_host_init(struct lane_host *host, struct hub *hub, struct event_base *loop)
{
    *host = (struct lane_host){.hub = hub, .watches = {.loop = loop, .on_ready = on_ready}};
    STAILQ_INIT(&host->finished);
}

void lane_host_cut_off(struct lane_host *host)
{
    struct lane *lane = NULL;

    LIST_FOREACH (lane, &host->lanes, link)
        cut_off(lane);
}
