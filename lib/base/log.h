/*
 * log.h - one line an event, on standard error.
 *
 * Lines are redacted and made printable here, so callers may pass anything. Under systemd they
 * carry the journal's priority. Thread-safe.
 */
#pragma once

#include "base/clock.h"

/* The values are syslog's priorities. */
enum log_level { LEVEL_ERROR = 3, LEVEL_WARNING = 4, LEVEL_INFO = 6, LEVEL_DEBUG = 7 };
enum log_format { LOG_FORMAT_TEXT, LOG_FORMAT_JSON };

/* Until this is called: text, LEVEL_INFO. */
void log_configure(enum log_format format, enum log_level level);

/* `endpoint` is nullptr for an event of the whole relay. */
[[gnu::format(printf, 3, 4)]]
void log_event(enum log_level level, const char *endpoint, const char *format, ...);

/* Rations one source of events. Starts zeroed, and belongs to one thread. */
struct log_ration {
    usec refilled_at;
    unsigned spent;
    unsigned long withheld;
};

/* Like log_event(), but at most 5 lines a minute. The next line says how many were left out. */
[[gnu::format(printf, 4, 5)]]
void log_rationed(struct log_ration *ration, enum log_level level, const char *endpoint,
                  const char *format, ...);
