#include "base/text.h"

#include "base/alloc.h"
#include "support/test.h"

#include <string.h>

static void only_printable_utf8_passes(void **)
{
    static const char *const cases[][2] = {
        {"caf\xc3\xa9 \xf0\x9f\x93\xa6", "caf\xc3\xa9 \xf0\x9f\x93\xa6"},
        {"a\r\n\tb", "a\\r\\n\\tb"},
        {"\x1b[2J\x7f", "\\x1b[2J\\x7f"},
        {"\xc2\x9b\xe2\x80\xa8\xe2\x80\x8f", "\\u009b\\u2028\\u200f"},
        {"\xc0\xaf", "\\xc0\\xaf"},                   /* overlong */
        {"\xed\xa0\x80", "\\xed\\xa0\\x80"},          /* a surrogate */
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"}, /* past U+10FFFF */
        {"\xe2\x82", "\\xe2\\x82"},                   /* cut short */
    };
    struct buffer out = {};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text_append_printable(&out, cases[i][0], strlen(cases[i][0]));
        assert_string_equal(out.data, cases[i][1]);
        buffer_free(&out);
    }
    text_append_printable(&out, "a\0b", 3);
    assert_string_equal(out.data, "a\\x00b");
    buffer_free(&out);
}

static void a_typo_finds_its_word_and_nonsense_none(void **)
{
    static const char *const words[] = {"run", "retry", "resume", "timeout"};

    assert_string_equal(text_closest("rnu", words, 4), "run");
    assert_string_equal(text_closest("TIMOUT", words, 4), "timeout");
    assert_null(text_closest("x", words, 4));
    assert_null(text_closest("banana", words, 4));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_printable_utf8_passes),
        cmocka_unit_test(a_typo_finds_its_word_and_nonsense_none),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
