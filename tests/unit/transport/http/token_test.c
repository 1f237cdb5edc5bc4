#include "transport/http/token.h"

#include "base/alloc.h"
#include "base/secrets.h"
#include "support/fuzz.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

static struct token *parse(const char *json)
{
    struct buffer body = {};
    struct error err;

    buffer_append_text(&body, json);
    struct token *token = token_parse(&body, 0, SECOND, &err);
    buffer_free(&body);
    return token;
}

static usec renewal(const char *json)
{
    struct token *token = parse(json);
    usec renew_at = token->renew_at;

    token_release(token);
    return renew_at;
}

static void a_token_is_renewed_after_three_quarters_of_its_life(void **)
{
    assert_int_equal(renewal("{\"access_token\": \"t\", \"expires_in\": 100}"), 75 * SECOND);
    assert_int_equal(renewal("{\"access_token\": \"t\", \"expires_in\": \"100\"}"), 75 * SECOND);
    assert_int_equal(renewal("{\"access_token\": \"t\", \"expires_in\": 1e300}"), 18 * HOUR);
    assert_int_equal(renewal("{\"access_token\": \"t\", \"token_type\": \"BEARER\"}"), 45 * MINUTE);
}

static void what_is_no_bearer_token_is_refused(void **)
{
    assert_null(parse("<html>"));
    assert_null(parse("{\"access_token\": 7}"));
    assert_null(parse("{\"access_token\": \"t\\r\\nX-More: 1\"}"));
    assert_null(parse("{\"access_token\": \"t\", \"token_type\": \"mac\"}"));

    char *oversized = xasprintf("{\"access_token\": \"%0*d\"}", 16385, 0);
    assert_null(parse(oversized));
    free(oversized);
}

static void fuzzed_answers_give_one_header_and_a_bounded_life(void **)
{
    static const char *const text[] = {"abcd",    " ",  "é",  "\\r",  "\\n",
                                       "\\u0000", "\\", "\"", nullptr};
    static const char *const number[] = {"9",     "0",  "-",   ".",   "e",
                                         "99999", "\"", "nan", "inf", nullptr};
    struct buffer value = {};
    struct buffer life = {};
    unsigned long parsed = 0;

    for (unsigned long round = fuzz_begin(5000); round > 0; round--) {
        char *json = xasprintf("{\"access_token\": \"%s\", \"expires_in\": %s}",
                               fuzz_text(&value, text, 3), fuzz_text(&life, number, 4));
        struct token *token = parse(json);

        if (token != nullptr) {
            parsed++;
            assert_null(strpbrk(token->authorization, "\r\n"));
            assert_in_range(token->expires_at, token->renew_at, DAY);
        }
        token_release(token);
        free(json);
    }
    assert_true(parsed > 0);
    buffer_free(&value);
    buffer_free(&life);
}

static void a_token_is_secret_while_it_lives(void **)
{
    struct token *token = parse("{\"access_token\": \"abcd1234efgh\"}");
    struct buffer text = {};

    buffer_append_text(&text, "abcd1234efgh ");
    secrets_redact(&text);
    token_release(token);
    buffer_append_text(&text, "abcd1234efgh");
    secrets_redact(&text);
    assert_string_equal(text.data, "[redacted] abcd1234efgh");
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_token_is_renewed_after_three_quarters_of_its_life),
        cmocka_unit_test(what_is_no_bearer_token_is_refused),
        cmocka_unit_test(fuzzed_answers_give_one_header_and_a_bounded_life),
        cmocka_unit_test(a_token_is_secret_while_it_lives),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
