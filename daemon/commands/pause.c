/* pause.c - pause, and resume. */
#include "commands/all.h"
#include "database.h"
#include "embedded/sql.h"
#include "output/terminal.h"
#include "selection.h"

#include <stdio.h>

static enum exit_status switch_endpoint(const struct invocation *invocation,
                                        struct session *session, const char *sql, const char *done)
{
    const char *endpoint = invocation->argument_count > 0 ? invocation->arguments[0] : nullptr;
    struct error err;

    if ((endpoint != nullptr) == invocation_has(invocation, "all"))
        return command_fail(EXIT_USAGE, "name one endpoint, or give --all");

    struct rows *rows = session_query(session, sql, VALUES(endpoint), &err);

    if (rows == nullptr)
        return database_fail(session, &err);
    rows_free(rows);
    printf("%s ", done);
    terminal_print(STYLE_PLAIN, endpoint != nullptr ? endpoint : "every endpoint");
    putchar('\n');
    selection_check_endpoint(session, endpoint);
    return EXIT_DONE;
}

static enum exit_status pause_endpoint(const struct invocation *invocation, struct session *session)
{
    return switch_endpoint(invocation, session, sql_change_pause, "paused");
}

static enum exit_status resume_endpoint(const struct invocation *invocation,
                                        struct session *session)
{
    return switch_endpoint(invocation, session, sql_change_resume, "resumed");
}

const struct command command_pause = {
    .name = "pause",
    .arguments = "[ENDPOINT]",
    .max_arguments = 1,
    .summary = "stop sending to an endpoint",
    .description =
        "Has every relay, running or not, start no calls to the endpoint until `resume`.\n"
        "Calls in flight finish, follow-ups run, and applications enqueue as before.",
    .options = {{.name = "all", .help = "every endpoint, including those added later"}},
    .database_handler = pause_endpoint,
};

const struct command command_resume = {
    .name = "resume",
    .arguments = "[ENDPOINT]",
    .max_arguments = 1,
    .summary = "go on sending to an endpoint",
    .description = "Ends a pause, and any rest that the receiver asked for. After `pause --all`,\n"
                   "endpoints can be resumed one by one.",
    .options = {{.name = "all", .help = "every endpoint, however it was paused"}},
    .database_handler = resume_endpoint,
};
