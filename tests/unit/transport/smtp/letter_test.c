#include "transport/smtp/letter.h"

#include "support/fuzz.h"
#include "support/test.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

static char name[] = "mail";
static char from[] = "Shop <shop@example.com>";
static const struct endpoint_config endpoint = {.name = name, .from = from};
static struct letter letter;
static struct error err;

static bool compose(const char *json)
{
    struct request request = {.idempotency_key = "k",
                              .path = "",
                              .content = CONTENT_JSON,
                              .body = json,
                              .body_length = strlen(json)};

    letter_free(&letter);
    return letter_compose(&letter, &endpoint, &request, 0, &err);
}

static void assert_refused(const char *json, const char *reason)
{
    assert_false(compose(json));
    assert_non_null(strstr(err.text, reason));
}

static void bcc_is_in_the_envelope_alone(void **)
{
    assert_true(compose("{\"to\": \"Doe, J. <a@x>\", \"cc\": null, \"bcc\": [\"b@x\", \"a@x\"], "
                        "\"reply_to\": \"c@x\"}"));
    assert_string_equal(letter.sender, "shop@example.com");
    assert_string_equal(letter.recipients->data, "a@x");
    assert_string_equal(letter.recipients->next->data, "b@x");
    assert_null(letter.recipients->next->next);
    assert_non_null(strstr(letter.text.data, "\r\nTo: \"Doe, J.\" <a@x>\r\nReply-To: c@x\r\n"));
    assert_null(strstr(letter.text.data, "b@x"));
}

static void what_is_no_email_is_refused_with_the_cause(void **)
{
    struct buffer many = {};

    assert_refused("[]", "JSON object");
    assert_refused("{\"text\": \"hi\"}", "needs an address");
    assert_refused("{\"to\": \"a@x\", \"attachments\": []}", "no \"attachments\"");
    assert_refused("{\"to\": \"a@x\", \"text\": 1}", "\"text\" must be a string");
    assert_refused("{\"to\": [1]}", "\"to\": expected one address");
    assert_refused("{\"to\": \"a@x, b@x\"}", "JSON array");
    assert_refused("{\"to\": \"a@x, B <b@x>\"}", "JSON array");
    assert_refused("{\"to\": \"A <a@x> B <b@x>\"}", "JSON array");
    assert_refused("{\"cc\": \"a@x>\\r\\nRCPT TO:<b@x\"}", "\"cc\": an address has a line break");
    assert_refused("{\"to\": \"a@x\", \"subject\": \"hi\\nBcc: b@x\"}", "line break");

    buffer_append_text(&many, "{\"to\": [");
    for (int i = 0; i < LETTER_MAX_ADDRESSES; i++)
        buffer_append_text(&many, "\"a@x\", ");
    buffer_append_text(&many, "\"a@x\"]}");
    assert_refused(many.data, "at most 1000 addresses");
    buffer_free(&many);
}

/* Returns the body, having counted the headers and checked every line. */
static const char *check_lines(const char *text, size_t *header_count)
{
    const char *body = strstr(text, "\r\n\r\n") + 4;

    for (const char *line = text; *line != '\0'; line += strcspn(line, "\r\n") + 2) {
        size_t length = strcspn(line, "\r\n");

        assert_memory_equal(line + length, "\r\n", 2);
        assert_in_range(length, 0, line < body ? 998 : 76);
        assert_int_not_equal(*line, '.');
        for (size_t i = 0; i < length; i++)
            assert_in_range((unsigned char)line[i], '\t', '~');
        *header_count += line < body && length > 0 && *line != ' ';
    }
    return body;
}

static void assert_decodes_to(const char *body, const char *text)
{
    for (; *body != '\0'; text++) {
        while (strncmp(body, "=\r\n", 3) == 0)
            body += 3;
        if (*body == '\0')
            break;
        if (*body == '\r') {
            text += *text == '\r';
            assert_int_equal(*text, '\n');
            body += 2;
        } else if (*body == '=') {
            assert_int_equal(strtol((char[]){body[1], body[2], '\0'}, nullptr, 16),
                             (unsigned char)*text);
            body += 3;
        } else {
            assert_int_equal(*body++, *text);
        }
    }
    assert_int_equal(*text, '\0');
}

static void fuzzed_payloads_add_no_header_and_no_recipient(void **)
{
    static const char *const pieces[] = {
        "é", "😀", " ",   "\t",        ".",
        "=", "=?", "\"",  "\\",        "<",
        ">", ",",  "b@x", "Bcc: b@x",  "0123456789012345678901234567890123456789",
        "a", "\r", "\n",  "\r\n.\r\n", nullptr};
    struct buffer to = {};
    struct buffer subject = {};
    struct buffer text = {};
    unsigned long composed = 0;

    for (unsigned long round = fuzz_begin(4000); round > 0; round--) {
        json_t *payload =
            json_pack("{ss+ssss}", "to", fuzz_text(&to, pieces, 4), " <a@x>", "subject",
                      fuzz_text(&subject, pieces, 8), "text", fuzz_text(&text, pieces, 40));
        char *json = json_dumps(payload, 0);
        size_t header_count = 0;

        if (compose(json)) {
            composed++;
            assert_decodes_to(check_lines(letter.text.data, &header_count), buffer_text(&text));
            assert_int_equal(header_count, 8);
            assert_string_equal(letter.recipients->data, "a@x");
            assert_null(letter.recipients->next);
        }
        free(json);
        json_decref(payload);
    }
    assert_true(composed > 0);
    buffer_free(&to);
    buffer_free(&subject);
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bcc_is_in_the_envelope_alone),
        cmocka_unit_test(what_is_no_email_is_refused_with_the_cause),
        cmocka_unit_test(fuzzed_payloads_add_no_header_and_no_recipient),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
