#include "commands/all.h"
#include "database.h"
#include "embedded/sql.h"
#include "output/table.h"
#include "output/terminal.h"

#include <stdio.h>

static enum exit_status print_fields(struct session *session, const char *json)
{
    struct table table = {
        .columns = {{nullptr, "name", COLUMN_TEXT}, {nullptr, "value", COLUMN_PROSE}}};
    struct error err;
    struct rows *fields = session_query(session, sql_message_fields, VALUES(json), &err);

    if (fields == nullptr)
        return database_fail(session, &err);
    table_print(&table, fields);
    rows_free(fields);
    return EXIT_DONE;
}

static enum exit_status show(const struct invocation *invocation, struct session *session)
{
    const char *id = invocation->arguments[0];
    enum exit_status status = EXIT_DONE;
    struct error err;

    if (!command_parse_number(id, 0, INT64_MAX, &(int64_t){}))
        return command_fail(EXIT_USAGE, "\"%s\" is not a message's id", id);

    struct rows *rows = session_query(session, sql_message_json, VALUES(id), &err);

    if (rows == nullptr)
        return database_fail(session, &err);
    if (rows_count(rows) == 0) {
        status = command_fail(EXIT_FAILED,
                              "no message %s: it was delivered or removed, or has "
                              "not committed",
                              id);
    } else if (invocation_has(invocation, "json")) {
        terminal_print_json(rows_text(rows, 0, "json"));
        putchar('\n');
    } else {
        status = print_fields(session, rows_text(rows, 0, "json"));
    }
    rows_free(rows);
    return status;
}

const struct command command_show = {
    .name = "show",
    .arguments = "ID",
    .min_arguments = 1,
    .max_arguments = 1,
    .summary = "show one message in full",
    .description = "Shows a message: its state, why it has not gone, its request and its last\n"
                   "response. One that was delivered is found if its endpoint keeps `history`.",
    .options = {{.name = "json", .help = "as a JSON object, with the whole request"}},
    .database_handler = show,
};
