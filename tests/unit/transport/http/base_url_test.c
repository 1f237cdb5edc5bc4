#include "transport/http/base_url.h"

#include "support/fuzz.h"
#include "support/test.h"
#include "transport/encode.h"

#include <curl/curl.h>
#include <string.h>

/* The whole URL, or "refused". Valid until the next call. */
static const char *join(const char *base_text, const char *addition)
{
    static struct buffer url;
    struct buffer path = {};
    struct buffer query = {};
    struct base_url base;
    struct error err;

    assert_true(base_url_parse(&base, base_text, &err));
    buffer_truncate(&url, 0);
    if (base_url_join(&base, addition, &path, &query, &err))
        buffer_printf(&url, "%s%s%s%s", base.origin, path.data, query.length ? "?" : "",
                      query.data);
    else
        buffer_append_text(&url, "refused");
    buffer_free(&path);
    buffer_free(&query);
    base_url_free(&base);
    return url.data;
}

static void one_slash_joins_the_paths(void **)
{
    assert_string_equal(join("https://h", ""), "https://h/");
    assert_string_equal(join("https://h/v1", ""), "https://h/v1");
    assert_string_equal(join("https://h/v1", "a"), "https://h/v1/a");
    assert_string_equal(join("https://h/v1", "/a"), "https://h/v1/a");
    assert_string_equal(join("https://h/v1/", "/a/"), "https://h/v1/a/");
    assert_string_equal(join("http://[::1]:81/v1#top", "/"), "http://[::1]:81/v1/");
}

static void queries_are_joined_too(void **)
{
    assert_string_equal(join("https://h/v1", "?x=1"), "https://h/v1?x=1");
    assert_string_equal(join("https://h/v1?k=a", "/b"), "https://h/v1/b?k=a");
    assert_string_equal(join("https://h/v1?k=a", "/b?x=../?"), "https://h/v1/b?k=a&x=../?");
}

static void nothing_is_escaped_twice(void **)
{
    assert_string_equal(join("https://h/é", "é%2F%c3%a9+50%"),
                        "https://h/%C3%A9/%C3%A9%2F%c3%a9+50%25");
    assert_string_equal(join("https://h", "a b#c\\\r\n"), "https://h/a%20b%23c%5C%0D%0A");
}

static void a_path_cannot_change_the_host_or_climb(void **)
{
    assert_string_equal(join("https://h", "@other"), "https://h/@other");
    assert_string_equal(join("https://h", ".other:81"), "https://h/.other:81");
    assert_string_equal(join("https://h/v1", "/a..b/..."), "https://h/v1/a..b/...");
    assert_string_equal(join("https://h/v1", ".."), "refused");
    assert_string_equal(join("https://h/v1", "/a/%2e%2E/b"), "refused");
    assert_string_equal(join("https://h/v1", "/..%2fb"), "refused");
    assert_string_equal(join("https://h/v1", "/a\\..\\b"), "refused");
    assert_string_equal(join("https://h/v1", "/..;/b"), "refused");
}

static void a_login_is_taken_out_of_the_url(void **)
{
    struct base_url base;
    struct error err;

    assert_true(base_url_parse(&base, "https://me:p%40ss@h:443/v1", &err));
    assert_string_equal(base.login, "me:p@ss");
    assert_string_equal(base.host, "h");
    assert_null(strchr(base.origin, '@'));
    base_url_free(&base);
}

/* libcurl plays a server that decodes the path before it resolves dots. */
static void fuzzed_paths_stay_within_the_base(void **)
{
    static const char *const pieces[] = {"/",  "/",    ".", "..", "%2e", "%2E",  "%2f", "%",
                                         "%2", "\\",   "?", "#",  "@",   ":",    " ",   "\r\n",
                                         "é",  "\xff", "a", ";",  "%00", nullptr};
    struct buffer addition = {};
    unsigned long joined = 0;

    for (unsigned long round = fuzz_begin(5000); round > 0; round--) {
        const char *url = join("https://h/base", fuzz_text(&addition, pieces, 8));
        struct buffer decoded = {};
        struct buffer as_read = {};
        char *resolved = nullptr;

        if (strcmp(url, "refused") == 0)
            continue;
        joined++;
        for (const char *c = url; *c != '\0'; c++)
            assert_true(*c > ' ' && *c < 0x7f && *c != '#' && *c != '\\');
        decode_percent(&decoded, url, strcspn(url, "?"));
        encode_percent(&as_read, decoded.data, decoded.length, ":/");

        CURLU *parsed = curl_url();
        assert_int_equal(curl_url_set(parsed, CURLUPART_URL, as_read.data, 0), CURLUE_OK);
        assert_int_equal(curl_url_get(parsed, CURLUPART_URL, &resolved, 0), CURLUE_OK);
        if (strcmp(resolved, "https://h/base") != 0)
            assert_ptr_equal(strstr(resolved, "https://h/base/"), resolved);
        curl_free(resolved);
        curl_url_cleanup(parsed);
        buffer_free(&decoded);
        buffer_free(&as_read);
    }
    assert_true(joined > 0);
    buffer_free(&addition);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_slash_joins_the_paths),
        cmocka_unit_test(queries_are_joined_too),
        cmocka_unit_test(nothing_is_escaped_twice),
        cmocka_unit_test(a_path_cannot_change_the_host_or_climb),
        cmocka_unit_test(a_login_is_taken_out_of_the_url),
        cmocka_unit_test(fuzzed_paths_stay_within_the_base),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
