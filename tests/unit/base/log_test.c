#include "base/log.h"

#include "base/secrets.h"
#include "support/test.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr int TIME_LENGTH = sizeof "2020-01-01T00:00:00.000Z " - 1;

static int real_stderr;

static void capture(enum log_format format, enum log_level level)
{
    int memory = memfd_create("log", 0);

    real_stderr = dup(STDERR_FILENO);
    dup2(memory, STDERR_FILENO);
    close(memory);
    log_configure(format, level);
}

static const char *captured(void)
{
    static char text[4096];
    ssize_t length = pread(STDERR_FILENO, text, sizeof text - 1, 0);

    dup2(real_stderr, STDERR_FILENO);
    close(real_stderr);
    assert_true(length >= 0);
    text[length] = '\0';
    return text;
}

static void a_line_is_redacted_printable_and_filtered(void **)
{
    secrets_add("hunter2\tsecret");
    setenv("JOURNAL_STREAM", "1:1", 1);
    capture(LOG_FORMAT_TEXT, LEVEL_WARNING);
    log_event(LEVEL_INFO, nullptr, "too quiet");
    log_event(LEVEL_WARNING, "bill\ning", "got %s", "hunter2\tsecret\n\x1b");
    assert_string_equal(captured() + TIME_LENGTH, "warning: bill\\ning: got [redacted]\\n\\x1b\n");
}

static void the_journal_gets_priorities(void **)
{
    struct stat status;
    char stream[48];

    capture(LOG_FORMAT_TEXT, LEVEL_INFO);
    fstat(STDERR_FILENO, &status);
    snprintf(stream, sizeof stream, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    setenv("JOURNAL_STREAM", stream, 1);
    log_event(LEVEL_ERROR, nullptr, "down");
    unsetenv("JOURNAL_STREAM");
    assert_string_equal(captured(), "<3>down\n");
}

static void json_survives_any_bytes(void **)
{
    capture(LOG_FORMAT_JSON, LEVEL_INFO);
    log_event(LEVEL_INFO, nullptr, "\"\xff");

    json_t *event = json_loads(captured(), 0, nullptr);

    assert_string_equal(json_string_value(json_object_get(event, "message")), "\"\\xff");
    assert_string_equal(json_string_value(json_object_get(event, "level")), "info");
    assert_true(json_is_null(json_object_get(event, "endpoint")));
    json_decref(event);
}

static void a_flood_is_rationed_and_counted(void **)
{
    struct log_ration ration = {};

    capture(LOG_FORMAT_TEXT, LEVEL_INFO);
    for (int n = 1; n <= 100; n++)
        log_rationed(&ration, LEVEL_INFO, nullptr, "line %d", n);
    ration.refilled_at -= MINUTE;
    log_rationed(&ration, LEVEL_INFO, nullptr, "later");

    const char *text = captured();

    assert_non_null(strstr(text, "line 5\n"));
    assert_null(strstr(text, "line 6\n"));
    assert_non_null(strstr(text, "later (95 similar left out)\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_is_redacted_printable_and_filtered),
        cmocka_unit_test(the_journal_gets_priorities),
        cmocka_unit_test(json_survives_any_bytes),
        cmocka_unit_test(a_flood_is_rationed_and_counted),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
