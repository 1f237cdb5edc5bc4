#include "commands/all.h"
#include "database.h"
#include "embedded/sql.h"

#include <stdio.h>

static enum exit_status adopt(const struct invocation *invocation, struct session *session)
{
    bool discards = invocation_has(invocation, "discard-pending");
    struct error err;
    struct rows *rows =
        session_query(session, sql_change_adopt, VALUES(discards ? "true" : "false"), &err);

    if (rows == nullptr)
        return database_fail(session, &err);

    bool was_copy = rows_bool(rows, 0, "was_copy");

    rows_free(rows);
    if (!was_copy && discards)
        return command_fail(EXIT_FAILED, "this database is not a copy, so nothing was discarded; "
                                         "`outboxd discard` removes messages anywhere");
    if (!was_copy)
        puts("this database is not a copy; there is nothing to adopt");
    else if (discards)
        puts("adopted this database, and discarded its messages and timers");
    else
        puts("adopted this database; relays will send its messages and timers");
    return EXIT_DONE;
}

const struct command command_adopt = {
    .name = "adopt",
    .summary = "let relays send from a restored database",
    .description =
        "A relay sends nothing from a restored dump, since the original may be sending the\n"
        "same messages, or have sent them. This declares the copy to be the real one.",
    .options = {{.name = "discard-pending",
                 .help = "first remove every message and timer, as for staging"}},
    .database_handler = adopt,
};
