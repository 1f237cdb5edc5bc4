#include "transport/http/channel.h"

#include "base/alloc.h"
#include "transport/easy.h"
#include "transport/http/exchange.h"
#include "transport/reply.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A channel's share of each turn of the loop, so that its handshakes hold up no other. */
constexpr usec TURN_BUDGET = MILLISECOND;

/* Room for one call. */
struct slot {
    struct exchange exchange; /* first: libcurl hands back its address */
    LIST_ENTRY(slot) link;
    struct channel *channel;
    size_t descriptors; /* held while it looks up or dials */
    int dialled[2];     /* its latest IPv4 and IPv6 sockets */
    bool starved;
};

struct channel {
    LIST_ENTRY(channel) link;
    struct channel_host *host;
    struct target *target;
    CURLM *multi; /* nullptr until the first call */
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

static bool is_past_deadline(const struct channel *channel, usec now)
{
    return now >= channel->host->hub->deadline;
}

static bool is_single_use(const struct channel *channel)
{
    return channel->target->endpoint->delivery == AT_MOST_ONCE;
}

static bool hold_descriptors(struct slot *slot, size_t count)
{
    slot->starved =
        !descriptors_hold(&slot->channel->host->hub->descriptors, &slot->descriptors, count);
    return !slot->starved;
}

static int on_lookup(void *, void *, void *argument)
{
    struct slot *slot = argument;

    slot->channel->scout = slot;
    return !hold_descriptors(slot, DESCRIPTORS_LOOKUP);
}

static curl_socket_t on_dial(void *argument, curlsocktype, struct curl_sockaddr *address)
{
    struct slot *slot = argument;
    struct channel *channel = slot->channel;

    if (!channel->target->url.tls || is_single_use(channel))
        channel->scout = nullptr;
    else if (channel->multiplexed)
        channel->scout = slot;
    if (!hold_descriptors(slot, DESCRIPTORS_DIAL))
        return CURL_SOCKET_BAD;
    return slot->dialled[address->family == AF_INET6] =
               socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

/* libcurl 7.88 closes some sockets that never connected without calling on_close(). So a socket is
 * counted and kept only from here, where it is known to have connected. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the signature is libcurl's */
static int on_connected(void *argument, char *ip, char *, int, int)
{
    struct slot *slot = argument;
    struct channel *channel = slot->channel;

    if (slot->descriptors > 0) {
        channel->newest_socket = slot->dialled[strchr(ip, ':') != nullptr];
        poller_keep(&channel->host->poller, channel->newest_socket);
        slot->descriptors -= DESCRIPTORS_SOCKET;
        channel->descriptors += DESCRIPTORS_SOCKET;
        hold_descriptors(slot, 0);
    }
    if (channel->scout == slot)
        channel->scout = nullptr;
    return !is_past_deadline(channel, clock_now()) && exchange_may_send(&slot->exchange)
               ? CURL_PREREQFUNC_OK
               : CURL_PREREQFUNC_ABORT;
}

static int on_close(void *argument, curl_socket_t socket)
{
    struct channel *channel = argument;

    if (socket == channel->newest_socket)
        channel->newest_socket = -1;
    if (poller_forget(&channel->host->poller, socket))
        descriptors_hold(&channel->host->hub->descriptors, &channel->descriptors,
                         channel->descriptors - DESCRIPTORS_SOCKET);
    return close(socket);
}

static struct slot *slot_new(struct channel *channel, const struct route *route)
{
    struct slot *slot = xcalloc(1, sizeof *slot);

    slot->channel = channel;
    exchange_init(&slot->exchange, route, channel->target);

    CURL *easy = slot->exchange.easy;
    curl_easy_setopt(easy, CURLOPT_DNS_CACHE_TIMEOUT, -1L);
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_FUNCTION, on_lookup);
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_DATA, slot);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, on_dial);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, slot);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, on_connected);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, slot);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, on_close);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETDATA, channel);
    return slot;
}

static void slot_free(struct slot *slot)
{
    exchange_free(&slot->exchange);
    free(slot);
}

static void hand_back(struct channel *channel, struct call *call)
{
    channel->host->call_count--;
    STAILQ_INSERT_TAIL(&channel->host->finished, call, link);
}

static struct call *take_waiting(struct channel *channel)
{
    struct call *call = STAILQ_FIRST(&channel->waiting);

    if (call != nullptr)
        STAILQ_REMOVE_HEAD(&channel->waiting, link);
    return call;
}

/* The calls behind a scout that could not connect would only fail in turn, each as slowly. */
static void fail_waiting_like(struct channel *channel, const struct reply *reply)
{
    for (struct call *call; (call = take_waiting(channel)) != nullptr;) {
        call->reply = *reply;
        call->reply.error = xstrdup(reply->error);
        hand_back(channel, call);
    }
}

static void finish(struct slot *slot, CURLcode result, bool cut_off)
{
    struct channel *channel = slot->channel;
    struct exchange *exchange = &slot->exchange;
    struct call *call = exchange->call;

    if (exchange->response.status != 0) {
        channel->answered = true;
        channel->multiplexed = easy_is_multiplexed(exchange->easy);
    }
    curl_multi_remove_handle(channel->multi, exchange->easy);
    exchange_end(exchange, result, cut_off);
    if (slot->starved && exchange->sends == 0)
        reply_withhold(&call->reply, SIGN_NONE, DESCRIPTORS_EXHAUSTED);
    hold_descriptors(slot, 0);
    if (channel->scout == slot) {
        channel->scout = nullptr;
        if (exchange->sends == 0)
            fail_waiting_like(channel, &call->reply);
    }
    hand_back(channel, call);

    /* Before libcurl 8.17, a handle counts resends over all its transfers, and fails the sixth. */
    LIST_REMOVE(slot, link);
    if (exchange->sends == 1 && result == CURLE_OK)
        LIST_INSERT_HEAD(&channel->spare, slot, link);
    else
        slot_free(slot);
}

static void cut_off(struct channel *channel)
{
    for (struct call *call; (call = take_waiting(channel)) != nullptr;) {
        reply_cut_off(&call->reply, false);
        hand_back(channel, call);
    }
    for (struct slot *slot = LIST_FIRST(&channel->running), *next; slot != nullptr; slot = next) {
        next = LIST_NEXT(slot, link);
        finish(slot, CURLE_ABORTED_BY_CALLBACK, true);
    }
}

/* Lets libcurl work on `socket`, or on what is due. The only way that it gets to touch one. */
static void drive(struct channel *channel, curl_socket_t socket, int events, usec began)
{
    int count = 0;

    if (is_past_deadline(channel, began)) {
        cut_off(channel);
        return;
    }
    curl_multi_socket_action(channel->multi, socket, events, &count);

    usec now = clock_now();
    channel->spent += now - began;
    for (const CURLMsg *done; (done = curl_multi_info_read(channel->multi, &count)) != nullptr;) {
        char *slot = nullptr;

        curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, &slot);
        finish((struct slot *)slot, done->data.result, is_past_deadline(channel, now));
    }
}

static void start(struct channel *channel, struct call *call)
{
    usec now = clock_now();
    struct slot *slot = LIST_FIRST(&channel->spare);

    if (slot == nullptr) {
        slot = slot_new(channel, call->route);
        LIST_INSERT_HEAD(&channel->spare, slot, link);
    }
    if (!exchange_begin(&slot->exchange, call, now)) {
        hand_back(channel, call);
        return;
    }
    LIST_REMOVE(slot, link);
    LIST_INSERT_HEAD(&channel->running, slot, link);
    curl_easy_setopt(
        slot->exchange.easy, CURLOPT_FORBID_REUSE,
        (long)(is_single_use(channel) || descriptors_scarce(&channel->host->hub->descriptors)));
    curl_multi_add_handle(channel->multi, slot->exchange.easy);
    drive(channel, CURL_SOCKET_TIMEOUT, 0, now);
}

static bool has_budget(struct channel *channel)
{
    if (channel->turn != channel->host->turn) {
        channel->turn = channel->host->turn;
        channel->spent = 0;
    }
    return channel->spent < TURN_BUDGET;
}

static void cork(int socket, int on)
{
    setsockopt(socket, IPPROTO_TCP, TCP_CORK, &on, sizeof on);
}

static void start_waiting(struct channel *channel)
{
    if (STAILQ_EMPTY(&channel->waiting) || channel->scout != nullptr)
        return;
    /* libcurl writes each HTTP/2 frame by itself. Corked, a request leaves in one piece, and a
     * burst in a few packets. */
    bool may_multiplex = channel->answered ? channel->multiplexed : channel->target->url.tls;
    int corked = may_multiplex ? channel->newest_socket : -1;
    if (corked >= 0)
        cork(corked, 1);
    while (channel->scout == nullptr && !STAILQ_EMPTY(&channel->waiting) && has_budget(channel))
        start(channel, take_waiting(channel));
    if (corked >= 0 && poller_is_kept(&channel->host->poller, corked))
        cork(corked, 0);
    if (channel->scout == nullptr && !STAILQ_EMPTY(&channel->waiting))
        evtimer_add(channel->starter, &(struct timeval){});
}

static void on_ready(void *argument, int socket, int events)
{
    struct channel *channel = argument;

    if (!has_budget(channel)) /* it will still be ready in the next turn */
        return;
    drive(channel, socket, events, clock_now());
    start_waiting(channel);
}

static void on_timer(evutil_socket_t, short, void *channel)
{
    drive(channel, CURL_SOCKET_TIMEOUT, 0, clock_now());
    start_waiting(channel);
}

static void on_start(evutil_socket_t, short, void *channel)
{
    start_waiting(channel);
}

static int on_socket_change(CURL *easy, curl_socket_t socket, int what, void *argument, void *)
{
    struct channel *channel = argument;

    if (what == CURL_POLL_REMOVE)
        poller_set_idle(&channel->host->poller, socket, easy_is_multiplexed(easy));
    else
        poller_set(&channel->host->poller, socket, what, channel);
    return 0;
}

static int on_timer_change(CURLM *, long milliseconds, void *argument)
{
    struct channel *channel = argument;
    struct timeval delay = clock_timeval(milliseconds * MILLISECOND);

    return milliseconds < 0 ? evtimer_del(channel->timer) : evtimer_add(channel->timer, &delay);
}

static bool open_multi(struct channel *channel)
{
    struct channel_host *host = channel->host;

    if (!descriptors_hold(&host->hub->descriptors, &channel->descriptors, DESCRIPTORS_MULTI))
        return false;
    channel->timer = must(evtimer_new(host->poller.loop, on_timer, channel));
    channel->starter = must(evtimer_new(host->poller.loop, on_start, channel));
    channel->multi = must(curl_multi_init());
    /* The default follows the number of calls, so each lull would close connections. */
    curl_multi_setopt(channel->multi, CURLMOPT_MAXCONNECTS, (long)CHANNEL_WIDTH);
    curl_multi_setopt(channel->multi, CURLMOPT_SOCKETFUNCTION, on_socket_change);
    curl_multi_setopt(channel->multi, CURLMOPT_SOCKETDATA, channel);
    curl_multi_setopt(channel->multi, CURLMOPT_TIMERFUNCTION, on_timer_change);
    curl_multi_setopt(channel->multi, CURLMOPT_TIMERDATA, channel);
    LIST_INSERT_HEAD(&host->channels, channel, link);
    return true;
}

void channel_accept(struct channel *channel, struct call *call)
{
    channel->host->call_count++;
    if (channel->multi == nullptr && !open_multi(channel)) {
        reply_withhold(&call->reply, SIGN_NONE, DESCRIPTORS_EXHAUSTED);
        hand_back(channel, call);
        return;
    }
    /* Later in this turn, together with any calls that follow. */
    if (STAILQ_EMPTY(&channel->waiting))
        event_active(channel->starter, EV_TIMEOUT, 0);
    STAILQ_INSERT_TAIL(&channel->waiting, call, link);
}

struct channel *channel_new(struct channel_host *host, struct target *target)
{
    struct channel *channel = xcalloc(1, sizeof *channel);

    channel->host = host;
    channel->target = target;
    channel->newest_socket = -1;
    STAILQ_INIT(&channel->waiting);
    return channel;
}

void channel_free(struct channel *channel)
{
    for (struct slot *slot = LIST_FIRST(&channel->spare), *next; slot != nullptr; slot = next) {
        next = LIST_NEXT(slot, link);
        slot_free(slot);
    }
    if (channel->multi != nullptr) {
        curl_multi_cleanup(channel->multi);
        event_free(channel->timer);
        event_free(channel->starter);
        descriptors_hold(&channel->host->hub->descriptors, &channel->descriptors, 0);
        LIST_REMOVE(channel, link);
    }
    free(channel);
}

void channel_host_init(struct channel_host *host, struct hub *hub, struct event_base *loop)
{
    *host = (struct channel_host){.hub = hub, .poller = {.loop = loop, .on_ready = on_ready}};
    STAILQ_INIT(&host->finished);
}

void channel_host_cut_off(struct channel_host *host)
{
    struct channel *channel = nullptr;

    LIST_FOREACH (channel, &host->channels, link)
        cut_off(channel);
}
