#include "commands/all.h"
#include "database.h"
#include "embedded/sql.h"
#include "output/table.h"
#include "output/terminal.h"
#include "selection.h"

#include <inttypes.h>
#include <stdio.h>

constexpr int DEFAULT_LIMIT = 50;

struct listing {
    const char *noun;
    const char *table_sql, *json_sql;
    struct table table;
    bool as_json;
    size_t json_items;
};

static const struct listing messages = {
    .noun = "messages",
    .table_sql = sql_messages_table,
    .json_sql = sql_messages_json,
    .table.columns = {{"ID", "id", COLUMN_NUMBER},
                      {"ENDPOINT", "endpoint", COLUMN_TEXT},
                      {"STATE", "state", COLUMN_STATE},
                      {"ATTEMPTS", "attempts", COLUMN_NUMBER},
                      {"CREATED", "created", COLUMN_TEXT},
                      {"REASON", "reason", COLUMN_PROSE}},
};

static const struct listing deliveries = {
    .noun = "delivered messages",
    .table_sql = sql_delivered_table,
    .json_sql = sql_delivered_json,
    .table.columns = {{"ID", "id", COLUMN_NUMBER},
                      {"ENDPOINT", "endpoint", COLUMN_TEXT},
                      {"STATUS", "status", COLUMN_NUMBER},
                      {"ATTEMPTS", "attempts", COLUMN_NUMBER},
                      {"DELIVERED", "delivered", COLUMN_TEXT},
                      {"RESPONSE", "response", COLUMN_PROSE}},
};

static const struct listing timers = {
    .noun = "timers",
    .table_sql = sql_timers_table,
    .json_sql = sql_timers_json,
    .table.columns = {{"NAME", "name", COLUMN_TEXT},
                      {"ENDPOINT", "endpoint", COLUMN_TEXT},
                      {"NEXT", "next", COLUMN_TEXT},
                      {"SCHEDULE", "schedule", COLUMN_TEXT}},
};

static void print_json_item(const struct rows *row, void *context)
{
    struct listing *listing = context;

    fputs(listing->json_items++ == 0 ? "[\n" : ",\n", stdout);
    terminal_print_json(rows_text(row, 0, "json"));
}

static bool print_rows(struct listing *listing, struct session *session, struct values values,
                       struct error *err)
{
    if (listing->as_json)
        return session_each_row(session, listing->json_sql, values, print_json_item, listing, err);

    struct rows *rows = session_query(session, listing->table_sql, values, err);

    if (rows == nullptr)
        return false;
    table_print(&listing->table, rows);
    rows_free(rows);
    return true;
}

/* Frees `chunks`, which is nullptr if finding them failed. */
static bool print_chunks(struct listing *listing, struct session *session, struct rows *chunks,
                         struct error *err)
{
    bool ok = chunks != nullptr;

    for (size_t i = 0; ok && i < rows_count(chunks); i++)
        ok = print_rows(listing, session, VALUES(rows_text(chunks, i, "ids")), err);
    rows_free(chunks);
    return ok;
}

static bool print_listing(struct listing *listing, const struct invocation *invocation,
                          const struct selection *selection, const char *limit,
                          struct session *session, struct error *err)
{
    struct rows *chunks;

    if (invocation_has(invocation, "timers"))
        return print_rows(listing, session, VALUES(selection->endpoint, limit), err);
    if (invocation_has(invocation, "delivered"))
        chunks = session_query(session, sql_delivered_ids,
                               VALUES(selection->endpoint, selection->ids, selection->status,
                                      selection->before, limit),
                               err);
    else
        chunks = selection_find(selection, limit, session, err);
    return print_chunks(listing, session, chunks, err);
}

static enum exit_status list_selection(const struct invocation *invocation,
                                       const struct selection *selection, struct session *session)
{
    bool of_timers = invocation_has(invocation, "timers");
    bool of_deliveries = invocation_has(invocation, "delivered");
    struct listing listing = of_timers ? timers : of_deliveries ? deliveries : messages;
    const char *wanted = invocation_value(invocation, "limit");
    int64_t limit = selection->ids != nullptr ? 0 : DEFAULT_LIMIT;
    char limit_text[24];
    struct error err;

    if (of_timers && (of_deliveries || selection->ids != nullptr || selection->states != nullptr ||
                      selection->status != nullptr || selection->before != nullptr))
        return command_fail(EXIT_USAGE, "--timers takes no filter but --endpoint");
    if (of_deliveries && selection->states != nullptr)
        return command_fail(EXIT_USAGE, "a delivered message has no --state");
    if (wanted != nullptr && !command_parse_number(wanted, 0, INT64_MAX, &limit))
        return command_fail(EXIT_USAGE, "--limit takes a number, not \"%s\"", wanted);
    snprintf(limit_text, sizeof limit_text, "%" PRId64, limit);

    listing.as_json = invocation_has(invocation, "json");
    if (!print_listing(&listing, invocation, selection, limit > 0 ? limit_text : nullptr, session,
                       &err))
        return database_fail(session, &err);

    size_t count = listing.as_json ? listing.json_items : listing.table.printed;

    if (listing.as_json)
        puts(count > 0 ? "\n]" : "[]");
    else if (count == 0)
        printf("no %s\n", listing.noun);
    if (count == 0)
        selection_check_endpoint(session, selection->endpoint);
    else if (wanted == nullptr && count == (size_t)limit)
        command_note("stopped at %d; --limit 0 lists all", DEFAULT_LIMIT);
    return EXIT_DONE;
}

static enum exit_status list(const struct invocation *invocation, struct session *session)
{
    struct selection selection;
    enum exit_status status = selection_read(&selection, invocation, session);

    if (status == EXIT_DONE)
        status = list_selection(invocation, &selection, session);
    selection_free(&selection);
    return status;
}

const struct command command_list = {
    .name = "list",
    .arguments = "[ID]...",
    .max_arguments = SIZE_MAX,
    .summary = "list messages, and why they have not gone",
    .description = "Lists messages by id, each with its state and why it has not gone. The states\n"
                   "are scheduled, ready, blocked, sending, retrying, finishing and dead.",
    .options =
        {
            SELECTION_OPTIONS,
            {.name = "limit", .value = "N", .help = "at most this many (default 50; 0 for all)"},
            {.name = "timers", .help = "list the timers instead"},
            {.name = "delivered", .help = "list the history instead, newest first"},
            {.name = "json", .help = "as a JSON array, with the requests"},
        },
    .database_handler = list,
};
