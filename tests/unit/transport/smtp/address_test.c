#include "transport/smtp/address.h"

#include "support/fuzz.h"
#include "support/test.h"

#include <string.h>

static void a_fuzzed_address_is_one_mailbox_and_reads_back(void **)
{
    static const char *const pieces[] = {"a@x", "<a@x>", "a",    "é", "@",  "<",
                                         ">",   "\"",    "\\",   ",", ";",  ":",
                                         " ",   "\t",    "\r\n", "(", "=?", nullptr};
    struct buffer text = {};
    unsigned long parsed = 0;
    struct error err;

    for (unsigned long round = fuzz_begin(5000); round > 0; round--) {
        struct address address = {};
        struct address again = {};

        if (address_parse(&address, fuzz_text(&text, pieces, 6), &err)) {
            const char *mailbox = address.mailbox.data;

            parsed++;
            assert_null(strpbrk(mailbox, "<>\"\\,;: \t\r\n("));
            assert_non_null(strchr(mailbox, '@'));
            assert_ptr_equal(strchr(mailbox, '@'), strrchr(mailbox, '@'));
            buffer_truncate(&text, 0);
            address_append(&text, &address);
            assert_true(address_parse(&again, text.data, &err));
            assert_string_equal(again.mailbox.data, mailbox);
        }
        address_free(&address);
        address_free(&again);
    }
    assert_true(parsed > 0);
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fuzzed_address_is_one_mailbox_and_reads_back),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
