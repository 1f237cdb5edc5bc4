/* The transport against real sockets. The test is the receiver, and acts between turns of the loop.
 */
#include "transport/transport.h"

#include "base/alloc.h"
#include "support/test.h"

#include <arpa/inet.h>
#include <event2/event.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr int PATIENCE_MS = 30000;

static const struct request REQUEST = {.idempotency_key = "k",
                                       .path = "",
                                       .content = CONTENT_JSON,
                                       .body = "{\"to\": \"a@x\"}",
                                       .body_length = 13};
static const struct request *const REQUESTS[] = {&REQUEST};

static struct event_base *loop;
static struct transport *transport;
static struct route *route;
static struct call call;
static bool is_back;
static int listener;

static void on_finished(void *, struct call_list *finished)
{
    assert_ptr_equal(STAILQ_FIRST(finished), &call);
    STAILQ_REMOVE_HEAD(finished, link);
    is_back = true;
}

static int set_up(void **)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};

    signal(SIGPIPE, SIG_IGN);
    setenv("no_proxy", "*", 1);
    route = nullptr;
    loop = event_base_new();
    transport = transport_new(loop, on_finished, nullptr);
    listener = socket(AF_INET, SOCK_STREAM, 0);
    return bind(listener, (struct sockaddr *)&address, sizeof address) || listen(listener, 8);
}

static int tear_down(void **)
{
    if (route != nullptr)
        route_close(route);
    transport_free(transport);
    event_base_free(loop);
    reply_clear(&call.reply);
    return close(listener);
}

/* `more` continues a YAML flow mapping. */
static void open_route(const char *scheme, const char *more)
{
    struct sockaddr_in address = {};
    int file = memfd_create("settings", 0);
    char *path = xasprintf("/dev/fd/%d", file);
    struct error err;

    getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    dprintf(file, "endpoints: {e: {url: '%s://127.0.0.1:%d', %s}}", scheme, ntohs(address.sin_port),
            more);

    const struct config *config = config_load(path, &err);
    assert_non_null(config);
    route = route_open(transport, config, config->endpoints);
    config_release(config);
    free(path);
    close(file);
}

static void start_with(const struct request *const *requests)
{
    struct call_list calls = STAILQ_HEAD_INITIALIZER(calls);

    reply_clear(&call.reply);
    call = (struct call){.route = route, .requests = requests, .request_count = 1};
    is_back = false;
    STAILQ_INSERT_TAIL(&calls, &call, link);
    transport_start(transport, &calls);
}

static void start(void)
{
    start_with(REQUESTS);
}

static void expect(enum verdict verdict, enum effect effect, enum sign sign)
{
    while (!is_back)
        event_base_loop(loop, EVLOOP_ONCE);
    assert_int_equal(call.reply.verdict, verdict);
    if (verdict != VERDICT_ACCEPTED)
        assert_int_equal(call.reply.effect, effect);
    assert_int_equal(call.reply.sign, sign);
}

static bool is_readable(int socket, int wait_ms)
{
    return poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, wait_ms) == 1;
}

static int take_connection(void)
{
    assert_true(is_readable(listener, PATIENCE_MS));
    return accept(listener, nullptr, nullptr);
}

/* False if the connection ends before `ending` has come. */
static bool hear(int connection, const char *ending)
{
    char text[4096] = "";
    ssize_t count = 1;

    for (size_t length = 0; count > 0 && strstr(text, ending) == nullptr; length += (size_t)count) {
        assert_true(is_readable(connection, PATIENCE_MS));
        count = read(connection, text + length, sizeof text - length - 1);
    }
    return count > 0;
}

static int take_request(void)
{
    int connection = take_connection();

    assert_true(hear(connection, REQUEST.body));
    return connection;
}

static void answer(int connection, int status)
{
    dprintf(connection, "HTTP/1.1 %d Status\r\nContent-Length: 0\r\n\r\n", status);
}

/* Leaves a kept connection. */
static int succeed_once(void)
{
    start();

    int connection = take_request();
    answer(connection, 200);
    expect(VERDICT_ACCEPTED, EFFECT_UNKNOWN, SIGN_ALIVE);
    return connection;
}

static void lose_the_next_request(int connection)
{
    start();
    assert_true(hear(connection, REQUEST.body));
    close(connection);
}

static void a_refused_connection_had_no_effect(void **)
{
    open_route("http", "");
    shutdown(listener, SHUT_RD);
    start();
    expect(VERDICT_RETRY, EFFECT_NONE, SIGN_UNREACHABLE);
}

static void a_timeout_has_an_unknown_effect(void **)
{
    open_route("http", "timeout: 500ms");
    start();

    int connection = take_request();
    dprintf(connection, "HTTP/1.1 100 Continue\r\n\r\n");
    expect(VERDICT_RETRY, EFFECT_UNKNOWN, SIGN_UNREACHABLE);
    assert_int_equal(call.reply.status, 0);
    close(connection);
}

static void a_silent_resend_that_cannot_connect_is_still_unknown(void **)
{
    open_route("http", "");

    int connection = succeed_once();
    shutdown(listener, SHUT_RD);
    lose_the_next_request(connection);
    expect(VERDICT_RETRY, EFFECT_UNKNOWN, SIGN_UNREACHABLE);
}

static void a_silent_resend_that_is_refused_is_still_unknown(void **)
{
    open_route("http", "");

    int connection = succeed_once();
    for (int i = 0; i < 7; i++) { /* libcurl gives up on a handle's sixth */
        lose_the_next_request(connection);
        connection = take_request();
        answer(connection, 429);
        expect(VERDICT_RETRY, EFFECT_UNKNOWN, SIGN_THROTTLED);
    }
    close(connection);
}

static void what_an_idle_connection_says_answers_no_request(void **)
{
    open_route("http", "");

    int old = succeed_once();
    answer(old, 200);
    assert_false(hear(old, "POST"));
    close(old);

    start();
    int connection = take_request();
    answer(connection, 429);
    expect(VERDICT_RETRY, EFFECT_NONE, SIGN_THROTTLED);
    close(connection);
}

static void a_success_counts_only_if_the_whole_body_left(void **)
{
    constexpr int BEYOND_BUFFERS = 32 << 20;
    struct request large = REQUEST;
    char *body = xcalloc(BEYOND_BUFFERS + 1, 1);

    large.body = body;
    large.body_length = BEYOND_BUFFERS;
    open_route("http", "");
    start_with((const struct request *[]){&large});

    int connection = take_connection();
    assert_true(hear(connection, "\r\n\r\n"));
    dprintf(connection, "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 1\r\n\r\n1");
    expect(VERDICT_RETRY, EFFECT_UNKNOWN, SIGN_ALIVE);
    close(connection);
    free(body);
}

static void at_most_once_reuses_no_connection_and_never_resends(void **)
{
    open_route("http", "delivery: at_most_once");

    int first = succeed_once();
    start();
    close(take_request());
    expect(VERDICT_RETRY, EFFECT_UNKNOWN, SIGN_UNREACHABLE);
    assert_false(hear(first, "POST"));
    assert_false(is_readable(listener, 0));
    close(first);
}

static void the_deadline_cuts_off_a_call_and_withholds_the_next(void **)
{
    open_route("http", "timeout: 1h");
    start();

    int connection = take_request();
    transport_set_deadline(transport, clock_now() + 10 * MILLISECOND);
    expect(VERDICT_RETRY, EFFECT_UNKNOWN, SIGN_NONE);
    assert_false(hear(connection, "POST"));
    close(connection);

    start();
    expect(VERDICT_WITHHELD, EFFECT_NONE, SIGN_NONE);
    assert_false(is_readable(listener, 0));

    transport_set_deadline(transport, NEVER);
    close(succeed_once());
}

static void a_status_that_arrived_outlasts_the_timeout(void **)
{
    open_route("http", "timeout: 1s");
    start();

    int connection = take_request();
    dprintf(connection, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n1");
    expect(VERDICT_ACCEPTED, EFFECT_UNKNOWN, SIGN_ALIVE);
    close(connection);
}

static void a_call_outlives_its_route(void **)
{
    open_route("http", "");
    start();
    route_close(route);
    route = nullptr;

    int connection = take_request();
    answer(connection, 200);
    expect(VERDICT_ACCEPTED, EFFECT_UNKNOWN, SIGN_ALIVE);
    assert_false(hear(connection, "POST"));
    close(connection);
}

static int find_timer(const struct event_base *, const struct event *event, void *found)
{
    if (!event_pending(event, EV_TIMEOUT, nullptr))
        return 0;
    *(const struct event **)found = event;
    return 1;
}

/* Spares the test the wait for the transport's one timer, having checked when it is due. */
static void fire_timer_due_within(time_t seconds)
{
    struct event *timer = nullptr;
    struct timeval due;
    struct timeval now;

    assert_true(event_base_foreach_event(loop, find_timer, &timer));
    event_pending(timer, EV_TIMEOUT, &due);
    gettimeofday(&now, nullptr);
    assert_true(due.tv_sec <= now.tv_sec + seconds + 1);
    event_active(timer, EV_TIMEOUT, 0);
    event_base_loop(loop, EVLOOP_NONBLOCK);
}

static void even_a_busy_connection_is_replaced_within_a_minute(void **)
{
    open_route("http", "");

    int old = succeed_once();
    start();
    assert_true(hear(old, REQUEST.body));
    fire_timer_due_within(60);
    answer(old, 200);
    expect(VERDICT_ACCEPTED, EFFECT_UNKNOWN, SIGN_ALIVE);
    assert_false(hear(old, "POST"));
    close(old);
    close(succeed_once());
}

/* Plays a mail server up to the point where it has been asked for DATA. */
static int take_envelope(void)
{
    int connection = take_connection();

    dprintf(connection, "220 ready\r\n");
    for (int i = 0; i < 3; i++) { /* EHLO, MAIL, RCPT */
        assert_true(hear(connection, "\r\n"));
        dprintf(connection, "250 ok\r\n");
    }
    assert_true(hear(connection, "DATA"));
    return connection;
}

static void a_letter_is_not_finished_past_the_deadline(void **)
{
    open_route("smtp", "from: s@x");
    start();

    int connection = take_envelope();
    transport_set_deadline(transport, clock_now());
    dprintf(connection, "354 go on\r\n");
    expect(VERDICT_WITHHELD, EFFECT_NONE, SIGN_NONE);
    assert_false(hear(connection, "\r\n.\r\n"));
    close(connection);
}

static void a_letter_has_an_unknown_effect_only_once_it_has_ended(void **)
{
    open_route("smtp", "from: s@x");
    start();
    close(take_envelope());
    expect(VERDICT_RETRY, EFFECT_NONE, SIGN_UNREACHABLE);

    start();

    int connection = take_envelope();
    dprintf(connection, "354 go on\r\n");
    assert_true(hear(connection, "\r\n.\r\n"));
    close(connection);
    expect(VERDICT_RETRY, EFFECT_UNKNOWN, SIGN_UNREACHABLE);
}

static void an_idle_mail_connection_closes_without_waiting_for_the_server(void **)
{
    open_route("smtp", "from: s@x");
    start();

    int connection = take_envelope();
    dprintf(connection, "354 go on\r\n");
    assert_true(hear(connection, "\r\n.\r\n"));
    dprintf(connection, "250 queued\r\n");
    expect(VERDICT_ACCEPTED, EFFECT_UNKNOWN, SIGN_ALIVE);
    fire_timer_due_within(5);
    assert_true(hear(connection, "QUIT"));
    assert_false(hear(connection, "more"));
    close(connection);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_refused_connection_had_no_effect),
        TEST(a_timeout_has_an_unknown_effect),
        TEST(a_silent_resend_that_cannot_connect_is_still_unknown),
        TEST(a_silent_resend_that_is_refused_is_still_unknown),
        TEST(what_an_idle_connection_says_answers_no_request),
        TEST(a_success_counts_only_if_the_whole_body_left),
        TEST(at_most_once_reuses_no_connection_and_never_resends),
        TEST(the_deadline_cuts_off_a_call_and_withholds_the_next),
        TEST(a_status_that_arrived_outlasts_the_timeout),
        TEST(a_call_outlives_its_route),
        TEST(even_a_busy_connection_is_replaced_within_a_minute),
        TEST(a_letter_is_not_finished_past_the_deadline),
        TEST(a_letter_has_an_unknown_effect_only_once_it_has_ended),
        TEST(an_idle_mail_connection_closes_without_waiting_for_the_server),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
