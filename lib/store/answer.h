/* answer.h - what came of a job that was sent to the database. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

constexpr int JOB_MAX_STATEMENTS = 4;

#define SQLSTATE_READ_ONLY "25006"
#define SQLSTATE_CANCELED "57014" /* also by statement_timeout */

struct answer {
    bool ok;
    struct error error;
    char sqlstate[6]; /* set if the server refused the job */
    usec sent_at;     /* by clock_now(); 0 if it never left */
    /* One for each statement, in binary format, if `ok`. Valid during the callback only. */
    const struct pg_result *results[JOB_MAX_STATEMENTS];
};

typedef void answer_callback(void *context, const struct answer *answer);
