/* Seeded fuzzing, for the sanitizers to watch. */
#include "base/alloc.h"
#include "base/secrets.h"
#include "config/quantity.h"
#include "config/substitute.h"
#include "support/config_text.h"
#include "support/fuzz.h"
#include "support/test.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define ANY_OF(array) (array)[fuzz_below(COUNT_OF(array))]

static const char *const files[] = {
    "database: host=h password='a\\'b'\nlease: 2s\nlog: {level: info}\n"
    "admin:\n  listen: '[::1]:1'\n  token: ${file:token}\n",

    "defaults:\n  headers: &h {X-Key: '${WORD}', Cookie: a=b; c=d}\n  retry: {first: 1.5s}\n"
    "endpoints:\n  a: &a\n    url: https://u:p%40@h:1/${WORD}?key=v&w\n    rate: 10/5s\n"
    "    retry_status: [5xx, PUT 404]\n  b:\n    <<: [*a]\n    headers: *h\n    batch: 2\n",

    "endpoints:\n  a:\n    url: http://[::1]/\n    headers: {Authorization: Basic dTpw}\n"
    "    signing_secrets:\n      - whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGA==\n"
    "  b:\n    url: smtps://h\n    from: A <a@b>\n"
    "    auth:\n      basic:\n        user: u\n        password: p\n"
    "  c:\n    function: '\"a\"\"b\".c'\n",
};

static void mutate(struct buffer *text)
{
    static const char *const insertions[] = {"\n",       "  ",
                                             ": ",       "- ",
                                             "[",        "]",
                                             "{",        "}",
                                             "\"",       "'",
                                             "&a ",      "*a",
                                             "<<: ",     "~",
                                             "${",       "$",
                                             "%",        "@",
                                             ":",        "?",
                                             "=",        "\\",
                                             "\xff",     "\xc2\x85",
                                             "${LINES}", "999999999999999999999",
                                             "."};
    const char *other = ANY_OF(files);
    size_t at = fuzz_below(text->length + 1);
    size_t cut = fuzz_below(2) * fuzz_below(MIN(text->length - at, 12) + 1);
    struct buffer changed = {};

    buffer_append(&changed, text->data, at);
    if (fuzz_below(4) == 0)
        buffer_printf(&changed, "%.*s", (int)fuzz_below(40), other + fuzz_below(strlen(other)));
    else if (fuzz_below(4) > 0)
        buffer_append_text(&changed, ANY_OF(insertions));
    buffer_append_text(&changed, text->data + at + cut);
    buffer_free(text);
    *text = changed;
}

static void assert_one_line(const char *text)
{
    assert_true(text == nullptr || strpbrk(text, "\r\n") == nullptr);
}

static void assert_usable(const struct endpoint_config *endpoint)
{
    assert_true((endpoint->url == nullptr) != (endpoint->function == nullptr));
    assert_true(endpoint->concurrency > 0 && endpoint->timeout > 0);
    assert_in_range(endpoint->retry.first, 1, endpoint->retry.max);
    assert_one_line(endpoint->url);
    assert_one_line(endpoint->from);
    assert_one_line(endpoint->auth.basic.user);
    for (size_t i = 0; i < endpoint->header_count; i++) {
        assert_one_line(endpoint->headers[i].name);
        assert_one_line(endpoint->headers[i].value);
    }
}

static void a_damaged_file_is_usable_or_refused_with_its_line(void **)
{
    unsigned long rounds = fuzz_begin(3000);
    unsigned long accepted = 0;

    setenv("WORD", "s3cr3t-w0rd", 1);
    setenv("LINES", "a\r\nb: c", 1);
    scratch_file("token", "token\n", 6);
    for (unsigned long round = 0; round < rounds; round++) {
        struct buffer text = {};
        struct error err;

        buffer_append_text(&text, ANY_OF(files));
        for (size_t count = 1 + fuzz_below(3); count > 0; count--)
            mutate(&text);

        const char *path = scratch_file("a.yaml", text.data, text.length);
        const struct config *config = config_load(path, &err);

        if (config == nullptr) {
            assert_true(strtol(err.text + strlen(path) + 1, nullptr, 10) > 0);
            assert_one_line(err.text);
        }
        for (size_t i = 0; config != nullptr && i < config->endpoint_count; i++)
            assert_usable(&config->endpoints[i]);
        accepted += config != nullptr;
        secrets_redact(&text);
        config_release(config);
        buffer_free(&text);
    }
    assert_true(accepted > rounds / 30);
}

static void quantities_mean_what_they_say(void **)
{
    static const char *const names[] = {"ms", "s", "m", "h", "d"};
    static const usec units[] = {MILLISECOND, SECOND, MINUTE, HOUR, DAY};

    for (unsigned long left = fuzz_begin(5000); left > 0; left--) {
        size_t thousandths = 1 + fuzz_below(10000000);
        size_t unit = fuzz_below(COUNT_OF(units));
        usec expected = (usec)thousandths * (units[unit] / 1000);
        char text[64];
        usec duration;
        double rate;

        snprintf(text, sizeof text, "7/%zu.%03zu%s", thousandths / 1000, thousandths % 1000,
                 names[unit]);
        assert_true(quantity_duration(text + 2, &duration));
        assert_int_equal(duration, expected);
        assert_true(quantity_rate(text, &rate));
        assert_true(fabs(rate * (double)expected - 7e6) < 1e-3);
    }
}

static void garbage_is_never_a_wild_quantity(void **)
{
    static const char *const parts[] = {
        "0", "1", "99999999999999", ".", "/", " ", "-", "e9", "ms", "s", "m", "d", "inf"};

    for (unsigned long left = fuzz_begin(20000); left > 0; left--) {
        struct buffer text = {};
        usec duration;
        double rate;

        for (size_t count = 1 + fuzz_below(6); count > 0; count--)
            buffer_append_text(&text, ANY_OF(parts));
        if (quantity_duration(text.data, &duration))
            assert_true(duration >= 0 && duration <= NEVER &&
                        strpbrk(text.data, "-ei/") == nullptr);
        if (quantity_rate(text.data, &rate))
            assert_true(rate > 0 && isfinite(rate) && strpbrk(text.data, "-ei") == nullptr);
        buffer_free(&text);
    }
}

static void substitution_is_one_pass(void **)
{
    static const char *const parts[][2] = {
        {"${NESTED}", "${NESTED}$${"}, {"$${", "${"}, {"$x", "$x"}, {"}", "}"}, {"x{", "x{"}};

    setenv("NESTED", "${NESTED}$${", 1);
    for (unsigned long left = fuzz_begin(3000); left > 0; left--) {
        struct buffer source = {};
        struct buffer expected = {};
        struct expansion result = {};
        struct error err;

        for (size_t count = 1 + fuzz_below(8); count > 0; count--) {
            const char *const *part = ANY_OF(parts);

            buffer_append_text(&source, part[0]);
            buffer_append_text(&expected, part[1]);
        }
        assert_true(substitute(source.data, "/", &result, &err));
        assert_string_equal(result.text.data, expected.data);
        buffer_free(&result.text);
        buffer_free(&expected);
        buffer_free(&source);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_damaged_file_is_usable_or_refused_with_its_line),
        cmocka_unit_test(quantities_mean_what_they_say),
        cmocka_unit_test(garbage_is_never_a_wild_quantity),
        cmocka_unit_test(substitution_is_one_pass),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
