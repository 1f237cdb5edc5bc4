#include "transport/http/form.h"

#include "support/fuzz.h"
#include "support/test.h"
#include "transport/encode.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* The form, or the error. Valid until the next call. */
static const char *form(const char *json)
{
    static struct buffer out;
    static struct error err;

    buffer_truncate(&out, 0);
    return form_encode(&out, json, strlen(json), &err) ? buffer_text(&out) : err.text;
}

static void objects_and_arrays_nest(void **)
{
    assert_string_equal(form("{\"a\": {\"b\": [\"c\", {\"d\": true}]}, \"e\": false}"),
                        "a[b][0]=c&a[b][1][d]=true&e=false");
    assert_string_equal(form("{\"a\": null, \"b\": [], \"c\": {}, \"d\": \"\"}"), "a=&b=&c=&d=");
    assert_string_equal(form("{}"), "");
}

static void numbers_stay_as_stored(void **)
{
    assert_string_equal(form("{\"a\": 0.10, \"b\": [-123456789012345678901234567890, 1e+400]}"),
                        "a=0.10&b[0]=-123456789012345678901234567890&b[1]=1e%2B400");
    assert_string_equal(form("{\"1\": \"2 \\\"3\\\\\", \"4\": 5}"), "1=2%20%223%5C&4=5");
}

static void text_cannot_add_a_field(void **)
{
    assert_string_equal(form("{\"a&b[c]\": \"d&e=é+\"}"), "a%26b%5Bc%5D=d%26e%3D%C3%A9%2B");
}

/* {"kkk...": [[[0, 0, ...]]]} */
static const char *form_of_shape(int key_length, int depth, int count)
{
    struct buffer json = {};

    buffer_printf(&json, "{\"%0*d\": ", key_length, 0);
    for (int i = 0; i < depth; i++)
        buffer_append_text(&json, "[");
    for (int i = 0; i < count; i++)
        buffer_append_text(&json, i > 0 ? ",0" : "0");
    for (int i = 0; i < depth; i++)
        buffer_append_text(&json, "]");
    buffer_append_text(&json, "}");

    const char *result = form(json.data);
    buffer_free(&json);
    return result;
}

static void what_is_no_form_is_refused(void **)
{
    assert_non_null(strstr(form("[1]"), "must be a JSON object"));
    assert_non_null(strstr(form_of_shape(1, 1, FORM_MAX_VALUES + 1), "at most 100000 values"));
    assert_non_null(strstr(form_of_shape(1, FORM_MAX_DEPTH, 1), "at most 32 levels"));
    assert_non_null(strstr(form_of_shape(1 << 20, 1, 1000), "over 64 MiB"));
}

static void fuzzed_text_reads_back(void **)
{
    static const char *const pieces[] = {"\"",  "\\", "1",  "-",  ".",    "e",      "&",    "=",
                                         "%41", "+",  " ",  "[",  "]",    "{",      "}",    ",",
                                         ":",   "é",  "😀", "\n", "null", "\"a\":", nullptr};
    struct buffer key = {};
    struct buffer value = {};

    for (unsigned long round = fuzz_begin(3000); round > 0; round--) {
        json_t *object =
            json_pack("{ss}", fuzz_text(&key, pieces, 6), fuzz_text(&value, pieces, 12));
        char *json = json_dumps(object, fuzz_below(2) ? JSON_ENSURE_ASCII : 0);
        const char *pair = form(json);
        const char *equals = strchr(pair, '=');
        struct buffer decoded[2] = {};

        assert_non_null(equals);
        assert_null(strpbrk(equals + 1, "=&+ "));
        decode_percent(&decoded[0], pair, (size_t)(equals - pair));
        decode_percent(&decoded[1], equals + 1, strlen(equals + 1));
        assert_string_equal(buffer_text(&decoded[0]), buffer_text(&key));
        assert_string_equal(buffer_text(&decoded[1]), buffer_text(&value));
        buffer_free(&decoded[0]);
        buffer_free(&decoded[1]);
        free(json);
        json_decref(object);

        buffer_truncate(&key, 0); /* and broken JSON, for the sanitizers */
        buffer_printf(&key, "{%s", buffer_text(&value));
        form(key.data);
    }
    buffer_free(&key);
    buffer_free(&value);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(objects_and_arrays_nest), cmocka_unit_test(numbers_stay_as_stored),
        cmocka_unit_test(text_cannot_add_a_field), cmocka_unit_test(what_is_no_form_is_refused),
        cmocka_unit_test(fuzzed_text_reads_back),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
