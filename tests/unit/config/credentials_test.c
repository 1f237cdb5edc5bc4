#include "base/alloc.h"
#include "base/secrets.h"
#include "support/config_text.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

static bool is_redacted(const char *text)
{
    struct buffer bytes = {};

    buffer_append_text(&bytes, text);
    secrets_redact(&bytes);

    bool changed = strcmp(bytes.data, text) != 0;

    buffer_free(&bytes);
    return changed;
}

static void secrets_are_hidden_while_the_config_lives(void **)
{
    static const char *const secrets[] = {"db@pass",
                                          "admin-word",
                                          "url/pass",
                                          "bWU6dXJsL3Bhc3M=",
                                          "T0kEn5abC9xyZ1",
                                          "query-word",
                                          "from-env",
                                          "header-word",
                                          "scheme-word",
                                          "inner-pass",
                                          "bearer-word",
                                          "basic-word",
                                          "dXNlcjpiYXNpYy13b3Jk",
                                          "key-as-user",
                                          "oauth-word",
                                          "aws-word",
                                          "aws-session",
                                          "AAECAwQFBgcICQoLDA0ODxAREhMUFRYX",
                                          "bland4name",
                                          "0b9c1f4e-52d7-4a86-9f3b-7c2e8d10a5b6"};
    static const char *const ordinary[] = {"api.example.com",
                                           "18443",
                                           "shop",
                                           "v1beta1",
                                           "payment_intents",
                                           "shop-uploads-2026",
                                           "2024-06-20",
                                           "production",
                                           "orders",
                                           "Bearer",
                                           "json",
                                           "eu-west-1",
                                           "mailer@example.com"};

    setenv("HOST", "api.example.com", 1);
    setenv("STAGE", "production", 1);
    setenv("HOOK_TOKEN", "from-env", 1);
    setenv("BLAND", "bland4name", 1);
    setenv("WHOLE", "https://h:18443/payment_intents/0b9c1f4e-52d7-4a86-9f3b-7c2e8d10a5b6", 1);

    const struct config *config = config_from_text(
        "database: postgresql://shop:db%40pass@h/shop\n"
        "admin: {listen: 'h:1', token: admin-word}\n"
        "endpoints:\n"
        " a: {url: 'https://me:url%2Fpass@${HOST}/v1beta1/shop-uploads-2026/T0kEn5abC9xyZ1'}\n"
        " b: {url: 'http://h/${STAGE}/${HOOK_TOKEN}?format=json&v=2024-06-20&api_key=query-word'}\n"
        " c: {url: '${WHOLE}', headers: {X-Api-Key: header-word, X-Routing-Key: orders,\n"
        "     X-Team: shop, X-Stage: '${STAGE}', X-B: '${BLAND}', Authorization: Bearer "
        "scheme-word}}\n"
        " d: {url: 'http://h', headers: {Authorization: Basic dTppbm5lci1wYXNz}}\n"
        " e: {url: 'http://h', auth: {bearer: bearer-word},\n"
        "     signing_secrets: [whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYX]}\n"
        " f: {url: 'http://h', auth: {basic: {user: user, password: basic-word}}}\n"
        " g: {url: 'http://key-as-user:x@h'}\n"
        " h: {url: 'smtp://mailer%40example.com:mail-word@h', from: a@b}\n"
        " i: {url: 'http://h', auth: {oauth2: {token_url: 'http://h', client_id: shop,\n"
        "                                      client_secret: oauth-word}}}\n"
        " j: {url: 'http://h', auth: {aws: {region: eu-west-1, service: s3, access_key: aws-id,\n"
        "                                   secret_key: aws-word, session_token: aws-session}}}\n");

    config_release(config_retain(config));
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        if (!is_redacted(secrets[i]))
            fail_msg("%s would leak", secrets[i]);
    for (size_t i = 0; i < COUNT_OF(ordinary); i++)
        if (is_redacted(ordinary[i]))
            fail_msg("%s is no secret", ordinary[i]);
    config_release(config);
    for (size_t i = 0; i < COUNT_OF(secrets); i++)
        assert_false(is_redacted(secrets[i]));
}

static void short_secrets_are_hidden_and_chance_words_are_not(void **)
{
    setenv("BOT_TOKEN", "t0k3n", 1);

    const struct config *config = config_from_text(
        "database: postgresql://shop:postgres@h/shop\n"
        "admin: {listen: 'h:1', token: '1234'}\n"
        "endpoints:\n"
        " a: {url: 'http://h/bot${BOT_TOKEN}?sort_key=name&key=id', auth: {bearer: b3}}\n"
        " b: {url: 'http://me:pw@h', headers: {X-Key-Id: 2, X-Signature-Version: 2024}}\n"
        " c: {url: 'http://key-as-user:x@h'}\n"
        " d: {url: 'http://k3y@h'}\n");

    assert_true(is_redacted("no /bott0k3n here") && is_redacted("t0k3n"));
    assert_true(is_redacted("b3") && is_redacted("pw") && is_redacted("k3y"));
    assert_false(is_redacted("{\"id\": 2, \"name\": \"postgres\", \"x\": [1234, 2024]}"));
    config_release(config);
}

static void the_database_password_is_found_in_each_syntax(void **)
{
    static const char *const files[] = {
        "database: host=shop password = 'it\\'s mine' user=shop",
        "database: password=it\\'s\\ mine",
        "database: postgres://h1:1,h2:2/shop?user=shop&password=it%27s%20mine",
    };

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const struct config *config = config_from_text(files[i]);

        assert_true(is_redacted("it's mine"));
        assert_false(is_redacted("shop"));
        config_release(config);
    }
}

static void no_error_quotes_a_misplaced_secret(void **)
{
    static const char *const slips[] = {"auth: hunter2",
                                        "auth: {bearer:hunter2}",
                                        "url: 'ftp://u:hunter2@h'",
                                        "timeout: hunter2",
                                        "headers: {'Authorization:Bearer hunter2'}",
                                        "signing_secrets: hunter2",
                                        "auth: {bearer: *hunter2}",
                                        "auth: {bearer: 'x${hunter2!}'}",
                                        "tls: {key: '-----BEGIN hunter2'}"};

    for (size_t i = 0; i < COUNT_OF(slips); i++) {
        char *text = xasprintf("defaults: {%s}", slips[i]);
        struct error err;

        assert_null(config_load(scratch_file("a.yaml", text, strlen(text)), &err));
        assert_null(strstr(err.text, "hunter2"));
        free(text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(secrets_are_hidden_while_the_config_lives),
        cmocka_unit_test(short_secrets_are_hidden_and_chance_words_are_not),
        cmocka_unit_test(the_database_password_is_found_in_each_syntax),
        cmocka_unit_test(no_error_quotes_a_misplaced_secret),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
