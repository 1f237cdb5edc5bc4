#include "transport/http/outgoing.h"

#include "support/fuzz.h"
#include "support/test.h"

#include <string.h>

#define TEXT(literal) ((char[]){literal})

static struct endpoint_config endpoint;
static struct request request;
static struct outgoing outgoing;
static struct error err;
static usec date;

static int set_up(void **)
{
    static char url[] = "https://examplebucket.s3.amazonaws.com";
    static char method[] = "POST";
    static char key_header[] = "Idempotency-Key";

    endpoint =
        (struct endpoint_config){.url = url, .method = method, .idempotency_header = key_header};
    request = (struct request){.idempotency_key = "k1", .path = "", .body = ""};
    return 0;
}

static int tear_down(void **)
{
    outgoing_free(&outgoing);
    outgoing = (struct outgoing){};
    return 0;
}

static void set_payload(const char *json)
{
    request.content = CONTENT_JSON;
    request.body = json;
    request.body_length = strlen(json);
}

static bool compose_call(const struct call *call)
{
    struct target target;

    target_init(&target, &endpoint);
    bool ok = outgoing_compose(&outgoing, &target, call, target.authorization, date, &err);
    target_free(&target);
    return ok;
}

static bool compose(void)
{
    return compose_call(
        &(struct call){.requests = (const struct request *[]){&request}, .request_count = 1});
}

/* The values that would be sent under `name`, joined by "|". Valid until the next call. */
static const char *header(const char *name)
{
    static struct buffer values;
    size_t length = strlen(name);

    buffer_truncate(&values, 0);
    for (const struct curl_slist *node = fields_list(&outgoing.fields); node; node = node->next)
        if (strncasecmp(node->data, name, length) == 0 &&
            strncmp(node->data + length, ": ", 2) == 0)
            buffer_printf(&values, "%s%s", values.length ? "|" : "", node->data + length + 2);
    return buffer_text(&values);
}

static void a_body_is_not_copied(void **)
{
    set_payload("{}");
    assert_true(compose());
    assert_ptr_equal(outgoing.body, request.body);
    assert_string_equal(header("Content-Type"), "application/json");
}

static void a_message_sets_only_what_is_left_to_it(void **)
{
    endpoint.headers = &(struct header){TEXT("X-Team"), TEXT("shop")};
    endpoint.header_count = 1;
    endpoint.auth = (struct auth_config){.kind = AUTH_BEARER, .bearer = TEXT("t0ken")};
    set_payload("{}");
    request.headers =
        "x-TEAM: a\nAUTHORIZATION: b\nidempotency-key: c\nhost: d\nContent-length: 1\n"
        "content-type: text/csv\nX-Tea: e\nX-Teams: f";
    assert_true(compose());
    assert_string_equal(header("X-Team"), "shop");
    assert_string_equal(header("Authorization"), "Bearer t0ken");
    assert_string_equal(header("Idempotency-Key"), "k1");
    assert_string_equal(header("Host"), "");
    assert_string_equal(header("Content-Length"), "");
    assert_string_equal(header("Content-Type"), "text/csv");
    assert_string_equal(header("X-Tea"), "e");
    assert_string_equal(header("X-Teams"), "f");
}

static void fuzzed_headers_never_replace_or_split(void **)
{
    static const char *const pieces[] = {"\nidempotency-KEY: ",
                                         "\nHost: ",
                                         "\nX-A: ",
                                         "\nX-B:",
                                         "Host",
                                         ":",
                                         ";",
                                         " ",
                                         "\t",
                                         "\r",
                                         "\n",
                                         "é",
                                         "x",
                                         nullptr};
    struct buffer lines = {};
    unsigned long composed = 0;

    for (unsigned long round = fuzz_begin(5000); round > 0; round--) {
        request.headers = fuzz_text(&lines, pieces, 6);
        request.headers += *request.headers == '\n';
        if (!compose())
            continue;
        composed++;
        assert_string_equal(header("Idempotency-Key"), "k1");
        for (const struct curl_slist *node = fields_list(&outgoing.fields); node;
             node = node->next) {
            size_t name_length = strcspn(node->data, ":; \t");

            assert_null(strpbrk(node->data, "\r\n"));
            assert_true(node->data[name_length] == ':' ||
                        strcmp(node->data + name_length, ";") == 0);
            assert_false(name_length == 4 && strncasecmp(node->data, "Host", 4) == 0);
        }
    }
    assert_true(composed > 0);
    buffer_free(&lines);
}

static void a_batch_has_a_key_that_follows_its_members(void **)
{
    struct request second = {.idempotency_key = "k\"2é", .path = "", .body = ""};
    struct call call = {.requests = (const struct request *[]){&request, &second},
                        .request_count = 2,
                        .as_batch = true};
    struct buffer key = {};

    set_payload("{\"n\": 1.10}");
    assert_true(compose_call(&call));
    assert_string_equal(
        outgoing.body,
        "[{\"id\": \"k1\", \"payload\": {\"n\": 1.10}}, {\"id\": \"k\\\"2é\", \"payload\": null}]");
    buffer_append_text(&key, header("Idempotency-Key"));
    assert_true(compose_call(&call));
    assert_string_equal(header("Idempotency-Key"), key.data);
    call.request_count = 1;
    assert_true(compose_call(&call));
    assert_string_not_equal(header("Idempotency-Key"), key.data);
    buffer_free(&key);
}

static void a_webhook_matches_the_published_vector(void **)
{
    /* whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw */
    unsigned char key[] = "\x31\xf2\x90\xf6\xbf\x06\x29\x8a\xab\x4f\x08\xd4\x3c\x3f\x08\x2c\xf6\x48"
                          "\xa3\x62\xda\x2d\xa4\xb0";

    endpoint.signing_keys = &(struct signing_key){key, sizeof key - 1};
    endpoint.signing_key_count = 1;
    request.idempotency_key = "msg_p5jXN8AQM9LWM0D4loKWxJek";
    request.headers = "Webhook-Signature: v1,mine";
    set_payload("{\"test\": 2432232314}");
    date = 1614265330 * SECOND;
    for (int attempt = 0; attempt < 2; attempt++) {
        assert_true(compose());
        assert_string_equal(header("webhook-timestamp"), "1614265330");
        assert_string_equal(header("webhook-signature"),
                            "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=");
    }
    request.idempotency_key = "a.b%2E";
    assert_true(compose());
    assert_string_equal(header("webhook-id"), "a%2Eb%252E");
}

static const char *aws_signature(char *service, const char *path)
{
    static char region[] = "us-east-1";
    static char access_key[] = "AKIAIOSFODNN7EXAMPLE";
    static char secret_key[] = "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY";

    endpoint.auth = (struct auth_config){.kind = AUTH_AWS,
                                         .aws = {region, nullptr, access_key, secret_key, nullptr}};
    endpoint.auth.aws.service = service;
    request.method = "GET";
    request.path = path;
    date = 1369353600 * SECOND;
    assert_true(compose());
    return strrchr(header("Authorization"), '=') + 1;
}

static void s3_signatures_match_the_examples_in_its_manual(void **)
{
    assert_string_equal(aws_signature(TEXT("s3"), "?lifecycle"),
                        "fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543");
    request.headers = "authorization: mine\nX-Amz-Date: 1\nx-amz-security-token: mine";
    assert_string_equal(aws_signature(TEXT("s3"), "?prefix=J&max-keys=2"),
                        "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");
    assert_null(strchr(header("Authorization"), '|'));
}

/* The expected value is botocore's. */
static void other_services_sign_the_path_escaped_again(void **)
{
    request.headers = "X-Amz-Target: a   b";
    assert_string_equal(aws_signature(TEXT("lambda"), "/f//a%3Ab:c/?b=2&a-b=%C3%A9&a=1"),
                        "fc23d82c3b98aad8f44ffd271265c0685defbb06d39524270925e2fad3d60ba1");
}

static void a_fuzzed_object_path_is_sent_as_it_was_signed(void **)
{
    static const char *const pieces[] = {"/",   "?", "&", "=", "+", "%", "%2f",  "%00",
                                         "%C3", "é", " ", "a", "B", "~", nullptr};
    struct buffer path = {};
    struct buffer signature = {};

    for (unsigned long round = fuzz_begin(1000); round > 0; round--) {
        buffer_truncate(&signature, 0);
        buffer_append_text(&signature, aws_signature(TEXT("s3"), fuzz_text(&path, pieces, 10)));

        /* The server makes what arrives canonical, which must change nothing. */
        buffer_truncate(&path, 0);
        buffer_append_text(&path, outgoing.url.data + strlen(endpoint.url));
        assert_string_equal(aws_signature(TEXT("s3"), path.data), signature.data);
        assert_string_equal(outgoing.url.data + strlen(endpoint.url), path.data);
    }
    buffer_free(&path);
    buffer_free(&signature);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_body_is_not_copied, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_message_sets_only_what_is_left_to_it, set_up, tear_down),
        cmocka_unit_test_setup_teardown(fuzzed_headers_never_replace_or_split, set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_batch_has_a_key_that_follows_its_members, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_webhook_matches_the_published_vector, set_up, tear_down),
        cmocka_unit_test_setup_teardown(s3_signatures_match_the_examples_in_its_manual, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(a_fuzzed_object_path_is_sent_as_it_was_signed, set_up,
                                        tear_down),
        cmocka_unit_test_setup_teardown(other_services_sign_the_path_escaped_again, set_up,
                                        tear_down),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
