/* What an accepted file means. */
#include "base/alloc.h"
#include "support/config_text.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

static void write_text(const char *name, const char *text)
{
    scratch_file(name, text, strlen(text));
}

static void a_url_alone_gets_the_safe_defaults(void **)
{
    const struct config *config = config_from_text("endpoints: {a: {url: 'HTTPS://h/P'}}");
    const struct endpoint_config *a = config_find_endpoint(config, "a");

    assert_string_equal(config->database, "");
    assert_int_equal(config->lease, 10 * SECOND);
    assert_int_equal(config->log_level, LEVEL_INFO);
    assert_null(config->admin.host);
    assert_string_equal(a->url, "https://h/P");
    assert_string_equal(a->method, "POST");
    assert_int_equal(a->concurrency, 32);
    assert_int_equal(a->delivery, AT_LEAST_ONCE);
    assert_int_equal(a->retry.give_up_after, 23 * HOUR);
    assert_true(a->rate == 0 && a->retry.attempts == 0 && a->batch == 0 && a->history == 0);
    assert_true(status_list_has(&a->success_status, "POST", 299));
    assert_false(status_list_has(&a->success_status, "POST", 300));
    assert_true(status_list_has(&a->retry_status, "POST", 409));
    assert_false(status_list_has(&a->retry_status, "POST", 422));
    assert_null(config_find_endpoint(config, "A"));
    config_release(config);
}

static void values_reach_their_fields(void **)
{
    const struct config *config = config_from_text(
        "log: {format: JSON, level: debug}\n"
        "admin: {listen: '[::1]:80'}\n"
        "endpoints:\n"
        "  a: {url: 'http://[::1]:8/', method: put, rate: 30/m, timeout: 1m30s, history: 1.5d,\n"
        "      retry: {give_up_after: never, max: 200ms}, success_status: [200, delete 4XX],\n"
        "      signing_secrets: whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGA==,\n"
        "      on_failure: '\"a\"\".b\".c$1'}\n");
    const struct endpoint_config *a = config->endpoints;

    assert_true(config->log_format == LOG_FORMAT_JSON && config->log_level == LEVEL_DEBUG);
    assert_string_equal(config->admin.host, "::1");
    assert_int_equal(config->admin.port, 80);
    assert_string_equal(a->method, "PUT");
    assert_true(a->rate == 0.5);
    assert_int_equal(a->timeout, 90 * SECOND);
    assert_int_equal(a->history, 36 * HOUR);
    assert_int_equal(a->retry.give_up_after, NEVER);
    assert_int_equal(a->retry.first, 200 * MILLISECOND);
    assert_true(status_list_has(&a->success_status, "DELETE", 404));
    assert_false(status_list_has(&a->success_status, "PUT", 404));
    assert_int_equal(a->signing_keys[0].length, 25);
    assert_int_equal(a->signing_keys[0].bytes[24], 24);
    assert_string_equal(a->on_failure, "\"a\"\".b\".c$1");
    config_release(config);
}

static void defaults_merge_where_they_apply(void **)
{
    const struct config *config = config_from_text(
        "defaults:\n"
        "  {batch: 5, retry: {first: 2s}, headers: {X-A: 1, X-B: 2, X-C: 3}, auth: {bearer: t}}\n"
        "endpoints:\n"
        "  a: &a {url: 'http://h', retry: {attempts: 3}, headers: {x-a: 4, X-B: null}}\n"
        "  b: {<<: *a, headers: null, retry: ~, auth: {basic: {user: u, password: ''}}}\n"
        "  c: {url: 'http://u:p@h', batch: none}\n"
        "  d: {url: 'smtp://h', from: a@b}\n"
        "  e: {function: f}\n");
    const struct endpoint_config *all = config->endpoints;

    assert_true(all[0].retry.first == 2 * SECOND && all[0].retry.attempts == 3);
    assert_int_equal(all[0].header_count, 2);
    assert_string_equal(all[0].headers[0].name, "X-C");
    assert_string_equal(all[0].headers[1].value, "4");
    assert_int_equal(all[0].auth.kind, AUTH_BEARER);
    assert_true(all[1].header_count == 0 && all[1].retry.first == SECOND && all[1].batch == 5);
    assert_true(all[1].auth.kind == AUTH_BASIC && all[1].auth.bearer == nullptr);
    for (size_t i = 2; i < 5; i++)
        assert_true(all[i].auth.kind == AUTH_NONE && all[i].batch == 0);
    assert_true(all[3].kind == ENDPOINT_SMTP && all[3].header_count == 0);
    assert_true(all[4].kind == ENDPOINT_FUNCTION && all[4].retry.first == 2 * SECOND);
    config_release(config);
}

static void what_is_substituted_stays_text(void **)
{
    setenv("ODD", "{a: *b} # ${HOME}", 1);
    setenv("NOTHING", "null", 1);
    write_text("windows", "\xef\xbb\xbftoken\r\n \r\n\r\n");

    const struct config *config = config_from_text("\xef\xbb\xbf---\r\n"
                                                   "database: $a $${b} ${ODD}${file:windows}$\r\n"
                                                   "admin:\r\n"
                                                   "  listen: localhost:1\r\n"
                                                   "  token: ${NOTHING}\r\n");

    assert_string_equal(config->database, "$a ${b} {a: *b} # ${HOME}token$");
    assert_string_equal(config->admin.token, "null");
    config_release(config);
}

static void spaces_after_the_database_s_url_are_dropped(void **)
{
    const struct config *config = config_from_text("database: 'postgresql://h/shop  '");

    assert_string_equal(config->database, "postgresql://h/shop");
    config_release(config);
}

static void the_database_needs_no_other_secret(void **)
{
    const char *text =
        "database: shop\nadmin:\n  token: ${UNSET}\nendpoints:\n  a:\n    url: ${UNSET}";
    struct error err;
    char *database = config_load_database(scratch_file("a.yaml", text, strlen(text)), &err);

    assert_string_equal(database, "shop");
    free(database);
    assert_null(config_load_database(scratch_file("a.yaml", "databse: x", 10), &err));
}

static void the_example_loads_with_systemd_credentials(void **)
{
    static const char *const files[] = {"admin-token", "billing-token", "crm-secret",
                                        "sms-password", "mail-password"};
    char *directory = xstrdup(scratch_file("any", "", 0));
    struct error err = {""};

    for (size_t i = 0; i < COUNT_OF(files); i++)
        write_text(files[i], files[i]);
    *strrchr(directory, '/') = '\0';
    setenv("CREDENTIALS_DIRECTORY", directory, 1);
    setenv("DATABASE_URL", "shop", 1);
    setenv("PARTNER_SECRET", "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYX", 1);
    setenv("AWS_ACCESS_KEY_ID", "id", 1);
    setenv("AWS_SECRET_ACCESS_KEY", "key", 1);

    const struct config *config = config_load(OUTBOXD_SOURCE_DIR "/config/outboxd.yaml", &err);

    unsetenv("CREDENTIALS_DIRECTORY");
    free(directory);
    assert_string_equal(err.text, "");
    assert_string_equal(config_find_endpoint(config, "billing")->auth.bearer, "billing-token");
    assert_int_equal(config_find_endpoint(config, "crm")->auth.kind, AUTH_OAUTH2);
    assert_string_equal(config_find_endpoint(config, "uploads")->auth.aws.secret_key, "key");
    config_release(config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_url_alone_gets_the_safe_defaults),
        cmocka_unit_test(values_reach_their_fields),
        cmocka_unit_test(defaults_merge_where_they_apply),
        cmocka_unit_test(what_is_substituted_stays_text),
        cmocka_unit_test(spaces_after_the_database_s_url_are_dropped),
        cmocka_unit_test(the_database_needs_no_other_secret),
        cmocka_unit_test(the_example_loads_with_systemd_credentials),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
