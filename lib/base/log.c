#include "base/log.h"

#include "base/alloc.h"
#include "base/secrets.h"

#include <jansson.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

constexpr int LINES_PER_MINUTE = 5;

static _Atomic enum log_format current_format = LOG_FORMAT_TEXT;
static _Atomic enum log_level current_level = LEVEL_INFO;

static const char *const level_names[] = {
    [LEVEL_ERROR] = "error",
    [LEVEL_WARNING] = "warning",
    [LEVEL_INFO] = "info",
    [LEVEL_DEBUG] = "debug",
};

void log_configure(enum log_format format, enum log_level level)
{
    current_format = format;
    current_level = level;
}

/* The variable is inherited, so it counts only if it names our own standard error. */
static bool writes_to_journal(void)
{
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat status;
    char stream[48];

    if (journal == nullptr || fstat(fileno(stderr), &status) != 0)
        return false;
    snprintf(stream, sizeof stream, "%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    return strcmp(journal, stream) == 0;
}

/* By this machine's clock, like the other logs that it will be read beside. */
static char *timestamp(void)
{
    struct timespec now;
    struct tm parts;
    char seconds[32];

    clock_gettime(CLOCK_REALTIME, &now);
    strftime(seconds, sizeof seconds, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &parts));
    return xasprintf("%s.%03ldZ", seconds, now.tv_nsec / 1000000);
}

static void append_json(struct buffer *line, const char *time, enum log_level level,
                        const char *endpoint, const char *message)
{
    json_t *event = must(json_pack("{s:s, s:s, s:s?, s:s}", "time", time, "level",
                                   level_names[level], "endpoint", endpoint, "message", message));
    char *text = must(json_dumps(event, JSON_COMPACT));

    buffer_append_text(line, text);
    free(text);
    json_decref(event);
}

static void write_event(enum log_level level, const char *raw_endpoint, const char *raw_message)
{
    bool journal = writes_to_journal();
    char *time = timestamp();
    char *endpoint = raw_endpoint != nullptr ? secrets_safe_line(raw_endpoint) : nullptr;
    char *message = secrets_safe_line(raw_message);
    struct buffer line = {};

    if (journal)
        buffer_printf(&line, "<%d>", (int)level);
    if (current_format == LOG_FORMAT_JSON) {
        append_json(&line, time, level, endpoint, message);
    } else {
        if (!journal) /* which records both itself */
            buffer_printf(&line, "%s %s: ", time, level_names[level]);
        if (endpoint != nullptr)
            buffer_printf(&line, "%s: ", endpoint);
        buffer_append_text(&line, message);
    }
    buffer_append_text(&line, "\n");
    /* Standard error is unbuffered, so this is one write. If it fails there is no one to tell. */
    (void)fwrite(line.data, 1, line.length, stderr);
    buffer_free(&line);
    free(message);
    free(endpoint);
    free(time);
}

[[gnu::format(printf, 4, 0)]]
static void format_event(enum log_level level, const char *endpoint, unsigned long withheld,
                         const char *format, va_list arguments)
{
    struct buffer message = {};
    char *text = nullptr;

    buffer_append_text(&message, must(vasprintf(&text, format, arguments) < 0 ? nullptr : text));
    if (withheld > 0)
        buffer_printf(&message, " (%lu similar left out)", withheld);
    write_event(level, endpoint, message.data);
    buffer_free(&message);
    free(text);
}

void log_event(enum log_level level, const char *endpoint, const char *format, ...)
{
    va_list arguments;

    if (level > current_level)
        return;
    va_start(arguments, format);
    format_event(level, endpoint, 0, format, arguments);
    va_end(arguments);
}

void log_rationed(struct log_ration *ration, enum log_level level, const char *endpoint,
                  const char *format, ...)
{
    usec now = clock_now();
    va_list arguments;

    if (level > current_level)
        return;
    if (ration->spent == 0 || now - ration->refilled_at >= MINUTE) {
        ration->refilled_at = now;
        ration->spent = 0;
    }
    if (ration->spent == LINES_PER_MINUTE) {
        ration->withheld++;
        return;
    }
    ration->spent++;
    va_start(arguments, format);
    format_event(level, endpoint, ration->withheld, format, arguments);
    va_end(arguments);
    ration->withheld = 0;
}
