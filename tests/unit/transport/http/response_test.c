#include "transport/http/response.h"

#include "base/alloc.h"
#include "base/secrets.h"
#include "support/fuzz.h"
#include "support/test.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

constexpr usec NOW = 784111777 * SECOND; /* Sun, 06 Nov 1994 08:49:37 GMT */

static struct status_rule successes[] = {{nullptr, 200, 299}};
static struct status_rule retries[] = {
    {nullptr, 300, 401}, {nullptr, 408, 409}, {nullptr, 429, 599}};
static const struct endpoint_config endpoint = {.success_status = {successes, COUNT_OF(successes)},
                                                .retry_status = {retries, COUNT_OF(retries)}};
static const struct target target = {.endpoint = &endpoint};
static struct response response;
static struct reply reply;

/* `headers` are joined by "\n". */
static void begin(int status, const char *headers, bool keep)
{
    response_begin(&response, &target, "POST", keep);
    response.status = status;
    for (const char *end = nullptr; *headers != '\0'; headers = end + (*end == '\n')) {
        end = strchrnul(headers, '\n');
        assert_true(response_add_header(&response, headers, (size_t)(end - headers)));
    }
}

static const struct reply *end(bool complete)
{
    reply_clear(&reply);
    response_judge(&response, complete, NOW, &reply);
    return &reply;
}

static const struct reply *judge(int status, const char *headers)
{
    begin(status, headers, true);
    return end(true);
}

static void each_status_has_a_verdict_an_effect_and_a_sign(void **)
{
    static const struct reply expected[] = {
        {VERDICT_RETRY, EFFECT_UNKNOWN, SIGN_ALIVE, .status = 302},
        {VERDICT_RETRY, EFFECT_REFUSED, SIGN_ALIVE, .status = 401},
        {VERDICT_RETRY, EFFECT_UNKNOWN, SIGN_ALIVE, .status = 408},
        {VERDICT_RETRY, EFFECT_UNKNOWN, SIGN_ALIVE, .status = 409},
        {VERDICT_REJECTED, EFFECT_REFUSED, SIGN_ALIVE, .status = 422},
        {VERDICT_RETRY, EFFECT_NONE, SIGN_THROTTLED, .status = 429},
        {VERDICT_RETRY, EFFECT_UNKNOWN, SIGN_ALIVE, .status = 500},
        {VERDICT_RETRY, EFFECT_UNKNOWN, SIGN_UNREACHABLE, .status = 502},
        {VERDICT_RETRY, EFFECT_UNKNOWN, SIGN_UNREACHABLE, .status = 503},
    };

    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        judge(expected[i].status, "");
        assert_int_equal(reply.verdict, expected[i].verdict);
        assert_int_equal(reply.effect, expected[i].effect);
        assert_int_equal(reply.sign, expected[i].sign);
    }
    assert_string_equal(reply.error, "HTTP 503");
    assert_int_equal(judge(503, "Retry-After: 1")->sign, SIGN_THROTTLED);
    assert_int_equal(judge(204, "")->verdict, VERDICT_ACCEPTED);
    assert_null(reply.error);
}

static void only_a_well_formed_final_status_line_counts(void **)
{
    static const struct {
        const char *lines;
        int status;
    } cases[] = {
        {"HTTP/1.1 204 No Content", 204},
        {"HTTP/2 200 ", 200},
        {"HTTP/1.1 100 Continue\n\nHTTP/1.0 500", 500},
        {"HTTP/1.1 500\nHTTP/1.1 200 a: b", 500},
        {"http/1.1 500", 0},
        {"HTTP/ 200", 0},
        {"HTTP/1.1 2000", 0},
        {"HTTP/1.1 20", 0},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        begin(0, cases[i].lines, false);
        assert_int_equal(response.status, cases[i].status);
    }
}

static void stripe_overrides_the_retry_list(void **)
{
    assert_int_equal(judge(500, "stripe-should-retry: false")->verdict, VERDICT_REJECTED);
    assert_int_equal(judge(402, "Stripe-Should-Retry: true")->verdict, VERDICT_RETRY);
    assert_int_equal(judge(200, "Stripe-Should-Retry: true")->verdict, VERDICT_ACCEPTED);
}

static void retry_after_is_read_in_both_forms_and_clamped(void **)
{
    assert_int_equal(judge(429, "retry-after: 120\r")->retry_after, 2 * MINUTE);
    assert_int_equal(judge(429, "Retry-After: 99999999999999999999999")->retry_after, DAY);
    assert_int_equal(judge(429, "Retry-After: -5")->retry_after, 0);
    assert_int_equal(judge(429, "Retry-After: soon")->retry_after, 0);
    assert_int_equal(judge(429, "Retry-After: Sun, 06 Nov 1994 08:50:37 GMT")->retry_after, MINUTE);
    assert_int_equal(judge(429, "Retry-After: Sunday, 06-Nov-94 08:50:37 GMT")->retry_after,
                     MINUTE);
    assert_int_equal(judge(429, "Retry-After: Sun Nov  6 08:48:37 1994")->retry_after, 0);
    assert_int_equal(judge(429, "Retry-After: Fri, 31 Dec 9999 23:59:59 GMT")->retry_after, DAY);
    judge(429, "Retry-After: Mon, 01 Jan 2001 00:00:07 GMT\nDate: Mon, 01 Jan 2001 00:00:00 GMT");
    assert_int_equal(reply.retry_after, 7 * SECOND);
}

static void headers_become_json_without_cookies_or_secrets(void **)
{
    secrets_add("sk_live_123");
    judge(200, "HTTP/1.1 200 OK: fine\nX-A: 1\nSET-COOKIE: s=1\nx-a: 2\nEcho: sk_live_123\xff");
    secrets_forget("sk_live_123");
    assert_string_equal(reply.headers, "{\"x-a\":\"1, 2\",\"echo\":\"[redacted]\\\\xff\"}");
}

static void no_part_of_a_secret_survives_the_cut(void **)
{
    static const char secret[] = "QQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQQZ";

    secrets_add(secret);
    for (size_t padding = RESPONSE_EXCERPT - sizeof secret; padding < RESPONSE_EXCERPT;
         padding += 7) {
        begin(500, "", false);
        for (size_t i = 0; i < padding; i++)
            response_add_body(&response, " ", 1);
        while (response_add_body(&response, secret, strlen(secret)))
            ;
        assert_in_range(end(false)->body.length, 0, RESPONSE_EXCERPT);
        assert_null(strchr(buffer_text(&reply.body), 'Q'));
    }
    secrets_forget(secret);
}

static void an_endless_body_is_cut_and_a_broken_one_dropped(void **)
{
    begin(200, "", true);
    while (response_add_body(&response, "0123456789", 10))
        ;
    assert_int_equal(end(false)->verdict, VERDICT_ACCEPTED);
    assert_int_equal(reply.body.length, RESPONSE_LIMIT);

    begin(200, "", true);
    response_add_body(&response, "12", 2);
    assert_int_equal(end(false)->verdict, VERDICT_ACCEPTED);
    assert_int_equal(reply.body.length, 0);
}

static void fuzzed_headers_give_valid_json(void **)
{
    static const char *const pieces[] = {"\nRetry-After: ",
                                         "\nDate: ",
                                         "\nA:",
                                         "\n",
                                         ":",
                                         " ",
                                         "9",
                                         "e",
                                         "0x",
                                         "Nov ",
                                         "\xff",
                                         "\xc3",
                                         "é",
                                         "\"",
                                         "\\",
                                         "\xed\xa0\x80",
                                         nullptr};
    struct buffer headers = {};

    for (unsigned long round = fuzz_begin(3000); round > 0; round--) {
        json_t *parsed =
            json_loads(judge(429, fuzz_text(&headers, pieces, 12))->headers, 0, nullptr);

        assert_true(json_is_object(parsed));
        assert_in_range(reply.retry_after, 0, DAY);
        json_decref(parsed);
    }
    buffer_free(&headers);
}

static void a_fuzzed_status_is_one_that_was_written(void **)
{
    static const char *const pieces[] = {"\nHTTP/", "\nHTTP/1.1 ", "\nhttp/", "2", ".",  " ",
                                         "200",     "100",         "-",       "x", "\r", nullptr};
    struct buffer lines = {};
    unsigned long successes_seen = 0;

    for (unsigned long round = fuzz_begin(5000); round > 0; round--) {
        begin(0, fuzz_text(&lines, pieces, 6), false);
        if (response.status == 0)
            continue;

        char *written = xasprintf(" %d", response.status);
        assert_in_range(response.status, 200, 999);
        assert_non_null(strstr(lines.data, written));
        successes_seen += response_is_success(&response);
        free(written);
    }
    assert_true(successes_seen > 0);
    buffer_free(&lines);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_status_has_a_verdict_an_effect_and_a_sign),
        cmocka_unit_test(only_a_well_formed_final_status_line_counts),
        cmocka_unit_test(stripe_overrides_the_retry_list),
        cmocka_unit_test(retry_after_is_read_in_both_forms_and_clamped),
        cmocka_unit_test(headers_become_json_without_cookies_or_secrets),
        cmocka_unit_test(no_part_of_a_secret_survives_the_cut),
        cmocka_unit_test(an_endless_body_is_cut_and_a_broken_one_dropped),
        cmocka_unit_test(fuzzed_headers_give_valid_json),
        cmocka_unit_test(a_fuzzed_status_is_one_that_was_written),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
