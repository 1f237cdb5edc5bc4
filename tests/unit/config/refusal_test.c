/* What is refused, and in which words. */
#include "base/alloc.h"
#include "base/buffer.h"
#include "config/limits.h"
#include "support/config_text.h"
#include "support/test.h"

#include <stdlib.h>

static void a_bad_file_gets_its_line_and_a_fix(void **)
{
    static const char *const cases[][2] = {
        {"# nothing\n", ":1: the file has no settings"},
        {"\nleese: 5s", ":2: unknown setting \"leese\"; did you mean \"lease\"?"},
        {"timeout: 5s", "belongs directly under an endpoint"},
        {"defaults: {first: 1s}", "\"first\" belongs, indented, under \"retry\""},
        {"log: {colour: red}", "expected one of format, level"},
        {"lease: 5s\n\nlease: 6s", ":3: \"lease\" is repeated from line 1"},
        {"lease: 1999ms", "from 2s to 1h"},
        {"lease:", "lease has no value"},
        {"lease: [5s]", "a single value, not a list"},
        {"log:\n\tlevel: info", ":2: not valid YAML"},
        {"lease:\xc2\xa0 5s\nlog:", "non-breaking space"},
        {"log: {level: ${X}}", "put quotes around ${...}"},
        {"\n\ndatabase: caf\xe9!", ":3: not valid YAML"},
        {"lease: 5s\n---\nlease: 6s", "a second YAML document"},
        {"database: !env X", "tags are not supported"},
        {"database: \"a\\0b\"", "NUL"},
        {"defaults: &a {retry: *a}", "no finished anchor"},
        {"\ndatabase: ${UNSET}", ":2: database: the environment variable UNSET is not set"},
        {"database: ${BLANK}", "${BLANK} is empty"},
        {"database: ${A:-b}", "write ${NAME}"},
        {"database: a${b", "not closed"},
        {"database: ${file:absent}", "/absent: No such file"},
        {"database: ${file:.}", "not a regular file"},
        {"database: postgresql://u:p@w@h/d", "write @ as %40"},
        {"database: postgresql://u:p/w@h/d", "/ as %2F"},
        {"database: host=h pasword=p", "not a connection string"},
        {"admin: {token: t}", "admin needs \"listen\""},
        {"admin: {listen: ':9464'}", "an address and a port"},
        {"admin: {listen: '::1:9464'}", "an address and a port"},
        {"admin: {listen: 'h:65536'}", "an address and a port"},
        {"admin: {listen: 'h:1', token: ''}", "admin.token: the value is empty"},
        {"defaults: {timeout: 5}", "defaults: timeout: expected a duration with its unit"},
        {"endpoints: [a]", "endpoints takes indented"},
        {"endpoints:\n  a: http://h", ":2: a: expected \"setting: value\""},
        {"endpoints:\n  a:\n", ":2: a: an endpoint needs \"url\""},
        {"endpoints: {'': {function: f}}", "1 to 200 bytes"},
        {"endpoints: {\"a\\e\": {function: f}}", "control character"},
        {"defaults:\n  batch: 2\nendpoints: {a: {url: 'http://h', encoding: form}}",
         ":2: a: batch"},
    };

    setenv("BLANK", "", 1);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_config_refused(cases[i][0], cases[i][1]);
}

#define URL "url: 'http://h', "

static void a_bad_endpoint_gets_its_cause(void **)
{
    static const char *const cases[][2] = {
        {URL "function: f", "url cannot go with function"},
        {"url: 'file:///a'", "starts with http://"},
        {"url: example.com", "starts with http://"},
        {"url: 'http:///a'", "host name"},
        {"url: 'http://u:p/w@h'", "write / as %2F"},
        {"url: 'http://u@x:p@h'", "write @ as %40"},
        {"url: 'smtp://u%0d%0a:p@h', from: a@b", "control character"},
        {"url: 'http://h/a b'", "space"},
        {"url: 'http://h/#a'", "never sent"},
        {"url: 'http://u:p@h', auth: {bearer: t}", "login in the url"},
        {"url: 'smtp://h'", "needs \"from\""},
        {"url: 'smtp://h', from: 'a@b, c@d'", "one address"},
        {"url: 'smtp://h', from: \"x\\nBcc: y <a@b>\"", "line break"},
        {"url: 'smtp://h', from: a@b, auth: {bearer: t}", "does not apply to an SMTP endpoint"},
        {"function: f, method: PUT", "does not apply to a function endpoint"},
        {"function: 'f(); DROP TABLE t'", "function's name"},
        {"function: a.b.c", "function's name"},
        {"function: '\"a'", "function's name"},
        {URL "batch: 2, delivery: at_most_once", "batch cannot go with at_most_once"},
        {URL "batch: 2, method: GET", "batch sends a JSON body"},
        {URL "batch: 10001", "from 1 to 10000"},
        {URL "concurrency: 0", "from 1 to 100000"},
        {URL "concurrency: 4294967297", "from 1 to 100000"},
        {URL "rate: 100", "a rate such as"},
        {URL "rate: 0/s", "a rate such as"},
        {URL "timeout: never", "from 1ms to 1d"},
        {URL "history: 1M", "a duration"},
        {URL "delivery: at-most-once", "did you mean \"at_most_once\"?"},
        {URL "retry: {first: 2s, max: 1s}", "longer than retry.max"},
        {URL "method: 'GET /'", "HTTP method"},
        {URL "success_status: []", "nothing could succeed"},
        {URL "retry_status: [600]", "statuses from 200 to 599"},
        {URL "retry_status: [40x]", "statuses from 200 to 599"},
        {URL "retry_status: '404 500'", "statuses from 200 to 599"},
        {URL "auth: {bearer: t, basic: {user: u, password: p}}", "keep one"},
        {URL "auth: {aws: {region: r}}", "auth.aws needs \"service\""},
        {URL "auth: {bearer: \"t\\n\"}", "line break"},
        {URL "auth: {basic: {user: 'a:b', password: p}}", "colon"},
        {URL "auth: {bearer: t}, headers: {authorization: x}", "reserved"},
        {URL "headers: {HOST: x}", "reserved"},
        {URL "headers: {idempotency-key: x}", "reserved for the idempotency key"},
        {URL "headers: {A: \"x\\r\\nB: y\"}", "line break"},
        {URL "headers: {'A B': x}", "not a header's name"},
        {URL "headers: {A: x, a: y}", "repeated in another letter case"},
        {URL "idempotency_header: Content-Length", "another job"},
        {URL "signing_secrets: [whsec_c2hvcnQ=]", "24 to 64 bytes"},
        {URL "signing_secrets: [whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYX!]", "in base64"},
        {URL "tls: {ca: absent.pem}", "absent.pem: No such file"},
        {URL "tls: {key: a.yaml}", "tls.key needs tls.cert"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *text = xasprintf("endpoints: {a: {%s}}", cases[i][0]);

        assert_config_refused(text, cases[i][1]);
        free(text);
    }
}

/* `start`, then `count` times `before`, a serial number and `after`. */
static char *repeated(const char *start, const char *before, const char *after, int count)
{
    struct buffer text = {};

    buffer_append_text(&text, start);
    for (int n = 0; n < count; n++)
        buffer_printf(&text, "%s%d%s", before, n, after);
    return buffer_take(&text);
}

static void assert_limit(char *text, const char *expected)
{
    assert_config_refused(text, expected);
    free(text);
}

static void each_limit_refuses(void **)
{
    char *long_default = xasprintf("defaults: {url: 'http://h/%060000d'}\nendpoints:\n", 0);
    char *wide_anchor = repeated("a: &a\n", "  k", ":\n", 10000);

    assert_limit(xasprintf("#%*s", LIMIT_FILE_BYTES, ""), "larger than 4 MiB");
    assert_limit(repeated("a: ", "[", ",", 100000), "levels of nesting");
    assert_limit(repeated("", "- &a", " x\n", LIMIT_ANCHORS + 1), "more than 1000 anchors");
    assert_limit(repeated(wide_anchor, "m", ": {<<: *a}\n", 60), "keys and values");
    assert_limit(xasprintf("database: %0*d", LIMIT_VALUE_BYTES + 1, 0), "longer than 64 KiB");
    assert_limit(repeated("database: ", "${PATH}", "", LIMIT_REFERENCES + 1), "references");
    assert_limit(repeated("endpoints:\n", "  e", ":\n", LIMIT_ENDPOINTS + 1), "10000 endpoints");
    assert_limit(repeated(long_default, "  e", ":\n", 600), "exceed 32 MiB");
    assert_limit(repeated("defaults:\n headers:\n", "  H", ": x\n", 101), "100 headers");
    assert_limit(repeated("defaults:\n retry_status:\n", "  - ", "\n", 101), "100 entries");
    free(wide_anchor);
    free(long_default);
}

static void the_most_endpoints_load(void **)
{
    char *text = repeated("endpoints:\n", "  e", ": {url: 'http://h'}\n", LIMIT_ENDPOINTS);
    const struct config *config = config_from_text(text);

    assert_string_equal(config_find_endpoint(config, "e9999")->name, "e9999");
    config_release(config);
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_file_gets_its_line_and_a_fix),
        cmocka_unit_test(a_bad_endpoint_gets_its_cause),
        cmocka_unit_test(each_limit_refuses),
        cmocka_unit_test(the_most_endpoints_load),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
