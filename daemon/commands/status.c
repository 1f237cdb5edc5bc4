#include "base/clock.h"
#include "commands/all.h"
#include "database.h"
#include "embedded/sql.h"
#include "output/table.h"
#include "output/terminal.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#define CLEAR_SCREEN "\033[H\033[2J"

static void print_detail(const char *label, const char *text)
{
    if (text == nullptr)
        return;
    printf("  %s: ", label);
    terminal_print(STYLE_PLAIN, text);
    putchar('\n');
}

/* What would make the table too wide, for an endpoint that has anything to tell. */
static void print_details(const struct rows *endpoints, size_t row)
{
    const char *error = rows_text(endpoints, row, "last_error");
    const char *dead_advice = rows_text(endpoints, row, "dead_advice");
    const char *advice = rows_text(endpoints, row, "condition_advice");

    if (error == nullptr && dead_advice == nullptr && advice == nullptr)
        return;
    putchar('\n');
    terminal_print(STYLE_BOLD, rows_text(endpoints, row, "endpoint"));
    putchar('\n');
    if (advice != nullptr && rows_text(endpoints, row, "since_text") != nullptr)
        printf("  %s since %s\n", rows_text(endpoints, row, "condition"),
               rows_text(endpoints, row, "since_text"));
    print_detail("last error", error);
    print_detail("next", advice);
    print_detail("next", dead_advice);
}

static void print_endpoints(const struct rows *endpoints)
{
    struct table table = {.columns = {{"ENDPOINT", "endpoint", COLUMN_TEXT},
                                      {"CONDITION", "condition", COLUMN_STATE},
                                      {"SCHEDULED", "scheduled", COLUMN_NUMBER},
                                      {"READY", "ready", COLUMN_NUMBER},
                                      {"BLOCKED", "blocked", COLUMN_NUMBER},
                                      {"SENDING", "sending", COLUMN_NUMBER},
                                      {"RETRYING", "retrying", COLUMN_NUMBER},
                                      {"FINISHING", "finishing", COLUMN_NUMBER},
                                      {"DEAD", "dead", COLUMN_NUMBER},
                                      {"OLDEST", "oldest_text", COLUMN_NUMBER}}};

    table_print(&table, endpoints);
    if (table.printed == 0)
        puts("no endpoints and no messages");
    for (size_t row = 0; row < rows_count(endpoints); row++)
        print_details(endpoints, row);
    putchar('\n');
}

static void print_general_advice(const struct rows *endpoints)
{
    for (size_t row = 0; row < rows_count(endpoints); row++)
        if (rows_text(endpoints, row, "general_advice") != nullptr)
            printf("next: %s\n", rows_text(endpoints, row, "general_advice"));
}

static void print_relays(const struct rows *relays)
{
    struct table table = {.columns = {{"RELAY", "host", COLUMN_TEXT},
                                      {"PID", "pid", COLUMN_NUMBER},
                                      {"VERSION", "version", COLUMN_TEXT},
                                      {"STARTED", "started", COLUMN_TEXT},
                                      {"HEARTBEAT", "heartbeat", COLUMN_TEXT},
                                      {"SENDS FOR", "owns", COLUMN_PROSE}}};

    table_print(&table, relays);
    if (table.printed == 0)
        puts("no relay is running");
}

static bool report_as_json(struct session *session, bool relays_only, struct error *err)
{
    struct rows *rows =
        session_query(session, relays_only ? sql_relays_json : sql_status_json, NO_VALUES, err);

    if (rows == nullptr)
        return false;
    terminal_print_json(rows_text(rows, 0, "json"));
    putchar('\n');
    rows_free(rows);
    return true;
}

/* Everything is read before `preface` is written, so that a watched screen does not flicker. */
static bool report_as_text(struct session *session, bool relays_only, const char *preface,
                           struct error *err)
{
    struct rows *relays = session_query(session, sql_relays_table, NO_VALUES, err);
    struct rows *endpoints = nullptr;

    if (relays != nullptr && !relays_only)
        endpoints = session_query(session, sql_status_table, NO_VALUES, err);

    bool ok = relays_only ? relays != nullptr : endpoints != nullptr;

    if (ok) {
        fputs(preface, stdout);
        if (endpoints != nullptr)
            print_endpoints(endpoints);
        print_relays(relays);
        if (endpoints != nullptr)
            print_general_advice(endpoints);
    }
    rows_free(endpoints);
    rows_free(relays);
    return ok;
}

static enum exit_status status(const struct invocation *invocation, struct session *session)
{
    bool watches = invocation_has(invocation, "watch");
    bool relays_only = invocation_has(invocation, "relays");
    bool redraws = watches && terminal_is_capable();
    struct error err;

    for (const char *preface = "";; preface = "\n") {
        usec started_at = clock_now();

        if (invocation_has(invocation, "json")
                ? !report_as_json(session, relays_only, &err)
                : !report_as_text(session, relays_only, redraws ? CLEAR_SCREEN : preface, &err))
            return database_fail(session, &err);
        if (!watches || fflush(stdout) != 0)
            return EXIT_DONE;
        /* Counting millions must not take more than a fifth of the time. */
        sleep((unsigned)MAX(1, 4 * (clock_now() - started_at) / SECOND));
    }
}

const struct command command_status = {
    .name = "status",
    .summary = "show each endpoint's condition and backlog, and the relays",
    .description = "Shows each endpoint's condition and its messages by state, what to do about\n"
                   "any trouble, and the relays that are running. Start here.",
    .options =
        {
            {.name = "watch", .help = "again every second, until interrupted", .letter = 'w'},
            {.name = "relays", .help = "only the relays"},
            {.name = "json", .help = "the endpoints, or the relays, as a JSON array"},
        },
    .database_handler = status,
};
