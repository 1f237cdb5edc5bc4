/*
 * reports.h - the operators' views and functions, for the admin server.
 *
 * It runs on the event loop, on connections of its own, so it holds up no delivery. PostgreSQL
 * builds each answer as JSON; the statements in sql/queries/admin/ show their shapes.
 */
#pragma once

#include "base/clock.h"

struct event_base;
struct reports;

enum report_kind {
    REPORT_SIZE,
    REPORT_STATUS,
    REPORT_MESSAGES,
    REPORT_MESSAGE,
    REPORT_RETRY,
    REPORT_DISCARD,
    REPORT_RETRY_DEAD,
    REPORT_DISCARD_DEAD,
    REPORT_PAUSE,
    REPORT_RESUME,
};

/* Each kind reads the fields that it needs. */
struct report_request {
    enum report_kind kind;
    const char *endpoint; /* nullptr: all */
    const char *state;    /* nullptr: any */
    int64_t status;       /* 0: any */
    int64_t limit;
    int64_t id;
    int64_t after; /* an id, to go on from */
    bool force;
    const char *force_ids; /* separated by commas */
};

struct report {
    bool ok;          /* if not, and the connection was lost, a change may still have been made */
    const char *text; /* JSON, or why there is none; valid during the callback only */
};

typedef void report_callback(void *context, const struct report *report);

struct reports *reports_new(struct event_base *loop, const char *conninfo);

/* Unanswered requests fail first. Their callbacks must not make new ones. */
void reports_free(struct reports *reports);

/* Calls back once, and never from within this call. */
void reports_run(struct reports *reports, const struct report_request *request,
                 report_callback *callback, void *context);

void reports_reconnect(struct reports *reports, const char *conninfo);
