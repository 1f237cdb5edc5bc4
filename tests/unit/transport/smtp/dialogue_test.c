#include "transport/smtp/dialogue.h"

#include "support/fuzz.h"
#include "support/test.h"

#include <string.h>

static struct dialogue dialogue;
static struct reply reply;

/* Plays lines that end in "\n": ours begin with ">", and "." commits. Returns whether it judged. */
static bool play(const char *script)
{
    dialogue_free(&dialogue);
    reply_clear(&reply);
    for (const char *end; (end = strchr(script, '\n')) != nullptr; script = end + 1) {
        if (*script == '>')
            dialogue_said(&dialogue, script + 1, (size_t)(end - script));
        else if (*script == '.')
            dialogue_commit(&dialogue);
        else
            dialogue_heard(&dialogue, script, (size_t)(end - script) + 1);
    }
    return dialogue_judge(&dialogue, false, &reply);
}

static void only_the_answer_to_the_text_accepts(void **)
{
    assert_false(play(">RCPT TO:<a@x>\n250 ok\n"));
    assert_false(play(">RCPT TO:<a@x>\n250 ok\n.\n250-so far\n"));
    assert_false(play(".\n>QUIT\n221 bye\n"));
    assert_false(play(".\n+2x\n25x ok\n 25 ok\n"));
    assert_true(play(".\n250-queued\n250 as 7\n>QUIT\n500 what\n"));
    assert_int_equal(reply.verdict, VERDICT_ACCEPTED);
}

static void a_refusal_blames_the_message_only_once_it_was_offered(void **)
{
    assert_true(play("554 go away\n"));
    assert_int_equal(reply.verdict, VERDICT_WITHHELD);
    assert_true(play(">MAIL FROM:<s@x>\n530 log in\n"));
    assert_int_equal(reply.verdict, VERDICT_WITHHELD);
    assert_true(play(">MAIL FROM:<s@x>\n421 closing\n"));
    assert_int_equal(reply.sign, SIGN_UNREACHABLE);
    assert_true(play(">MAIL FROM:<s@x>\n552 too big\n"));
    assert_int_equal(reply.verdict, VERDICT_REJECTED);
}

static void fuzzed_answers_accept_nothing_uncommitted_and_quote_no_login(void **)
{
    static const char *const pieces[] = {"\n>MAIL FROM:<s@x>\n",
                                         "\n>AUTH PLAIN c2VjcmV0\n",
                                         "\n>QUIT\n",
                                         "\n.\n",
                                         "\n250",
                                         "\n550",
                                         "\n4",
                                         "2",
                                         "-",
                                         " ",
                                         "\x1b",
                                         "\xff",
                                         "\r",
                                         "\n",
                                         nullptr};
    struct buffer script = {};
    unsigned long accepted = 0;

    for (unsigned long round = fuzz_begin(5000); round > 0; round--) {
        if (!play(fuzz_text(&script, pieces, 10)))
            continue;
        if (reply.verdict == VERDICT_ACCEPTED) {
            accepted++;
            assert_non_null(strstr(script.data, "\n.\n"));
        } else {
            assert_null(strpbrk(reply.error, "\r\n\x1b\xff"));
            assert_null(strstr(reply.error, "c2VjcmV0"));
        }
    }
    assert_true(accepted > 0);
    buffer_free(&script);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_answer_to_the_text_accepts),
        cmocka_unit_test(a_refusal_blames_the_message_only_once_it_was_offered),
        cmocka_unit_test(fuzzed_answers_accept_nothing_uncommitted_and_quote_no_login),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
