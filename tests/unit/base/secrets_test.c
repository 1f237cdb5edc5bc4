#include "base/secrets.h"

#include "support/test.h"

#include <stdio.h>

static void assert_redacts(const char *text, const char *expected)
{
    struct buffer bytes = {};

    buffer_append_text(&bytes, text);
    secrets_redact(&bytes);
    assert_string_equal(bytes.data, expected);
    buffer_free(&bytes);
}

static void every_spelling_is_found(void **)
{
    secrets_add("a/b+c \"d\xc3\xa9\xf0\x9f\x94\x91");
    assert_redacts("<a/b+c \"d\xc3\xa9\xf0\x9f\x94\x91>", "<[redacted]>");
    assert_redacts("<a%2Fb%2bc+%22d%C3%A9%F0%9F%94%91>", "<[redacted]>");
    assert_redacts("\\n<a\\/b\\u002Bc \\\"d\\u00e9\\ud83d\\udd11>", "\\n<[redacted]>");
    assert_redacts("<a\\\\\\/b%2Bc%20%22d%C3%A9%F0%9F%94%91>%", "<[redacted]>%");
    assert_redacts("a/b+c \\u12 \\ud83d\\u %4 \\", "a/b+c \\u12 \\ud83d\\u %4 \\");
}

static void overlapping_secrets_leave_no_part(void **)
{
    secrets_add("first-middle");
    secrets_add("middle-last");
    secrets_add("first-middle-and-more");
    assert_redacts("first-middle-last, first-middle-and-more", "[redacted], [redacted]");
}

static void a_short_secret_spares_longer_words(void **)
{
    secrets_add("1234");
    secrets_add("x");
    assert_redacts("51234 12345 \"\\n1234\" 1234", "51234 12345 \"\\n[redacted]\" [redacted]");
    assert_redacts("x box xy %78=x", "[redacted] box xy [redacted]=[redacted]");
    assert_redacts("x", "[redacted]");
}

static void a_nul_hides_nothing(void **)
{
    struct buffer bytes = {};

    secrets_add("after-the-nul");
    buffer_append(&bytes, "\0after%2Dthe-nul\0", 17);
    secrets_redact(&bytes);
    assert_int_equal(bytes.length, 12);
    assert_memory_equal(bytes.data, "\0[redacted]\0", 12);
    buffer_free(&bytes);
}

static void each_of_many_lasts_until_its_last_holder_forgets(void **)
{
    char secret[32];

    for (int n = 0; n < 750; n++) {
        snprintf(secret, sizeof secret, "sk_live_%03d", n % 500);
        secrets_add(secret);
    }
    for (int n = 0; n < 500; n++) {
        snprintf(secret, sizeof secret, "sk_live_%03d", n);
        assert_redacts(secret, "[redacted]");
        secrets_forget(secret);
        assert_redacts(secret, n < 250 ? "[redacted]" : secret);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_is_found),
        cmocka_unit_test(overlapping_secrets_leave_no_part),
        cmocka_unit_test(a_short_secret_spares_longer_words),
        cmocka_unit_test(a_nul_hides_nothing),
        cmocka_unit_test(each_of_many_lasts_until_its_last_holder_forgets),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
