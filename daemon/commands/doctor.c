/* doctor.c - runs the checks in sql/queries/doctor, and reports what they find. */
#include "base/alloc.h"
#include "commands/all.h"
#include "config/config.h"
#include "embedded/sql.h"
#include "output/terminal.h"
#include "store/schema.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum level { FINE, WARNING, ERROR };

struct examination {
    const struct config *config;
    struct session *session;
    json_t *json; /* nullptr: findings are printed as they come */
    const char *check;
    bool check_has_findings;
    bool has_errors;
};

static void report(struct examination *exam, enum level level, const char *finding, const char *fix)
{
    static const char *const words[] = {"ok", "warning", "error"};
    static const enum style styles[] = {STYLE_GOOD, STYLE_WARNING, STYLE_BAD};

    exam->check_has_findings = true;
    exam->has_errors |= level == ERROR;
    if (exam->json != nullptr) {
        /* json_string() gives nullptr for a nullptr fix, and for broken UTF-8 from libpq. */
        json_array_append_new(exam->json, json_pack("{ss ss so? so?}", "check", exam->check,
                                                    "level", words[level], "finding",
                                                    json_string(finding), "fix", json_string(fix)));
        return;
    }
    terminal_print(styles[level], words[level]);
    printf("%*s %-10s  ", (int)(8 - strlen(words[level])), "", exam->check);
    terminal_print(STYLE_PLAIN, finding);
    if (fix != nullptr) {
        printf("\n%21sfix: ", "");
        terminal_print(STYLE_PLAIN, fix);
    }
    putchar('\n');
}

static struct rows *ask(struct examination *exam, const char *sql, struct values values)
{
    struct error err;
    struct rows *rows = session_query(exam->session, sql, values, &err);

    if (rows == nullptr)
        report(exam, ERROR, err.text, "fix the errors above, and run doctor again");
    return rows;
}

static void report_query(struct examination *exam, const char *sql, struct values values)
{
    struct rows *rows = ask(exam, sql, values);

    for (size_t i = 0; rows != nullptr && i < rows_count(rows); i++)
        report(exam, rows_bool(rows, i, "is_error") ? ERROR : WARNING,
               rows_text(rows, i, "finding"), rows_text(rows, i, "fix"));
    rows_free(rows);
}

static void check_schema(struct examination *exam)
{
    struct error err;

    if (!schema_require(exam->session, &err))
        report(exam, ERROR, err.text, "as the schema's owner: outboxd migrate, then outboxd grant");
    report_query(exam, sql_doctor_triggers, NO_VALUES);
}

static void check_functions(struct examination *exam)
{
    for (size_t i = 0; i < exam->config->endpoint_count; i++) {
        const struct endpoint_config *endpoint = &exam->config->endpoints[i];
        const char *const named[][2] = {{"function", endpoint->function},
                                        {"on_success", endpoint->on_success},
                                        {"on_failure", endpoint->on_failure}};

        for (size_t n = 0; n < COUNT_OF(named); n++)
            if (named[n][1] != nullptr)
                report_query(exam, sql_doctor_function,
                             VALUES(named[n][1], endpoint->name, named[n][0]));
    }
}

static void report_endpoint(struct examination *exam, const struct rows *status, size_t row)
{
    const char *name = rows_text(status, row, "endpoint");
    const char *condition = rows_text(status, row, "condition");
    const char *advice = rows_text(status, row, "condition_advice");
    const char *general_advice = rows_text(status, row, "general_advice");
    struct error finding;

    if (general_advice != nullptr && strcmp(condition, "copied") == 0)
        report(exam, ERROR, "copied: nothing is sent", general_advice);
    else if (general_advice != nullptr)
        report(exam, WARNING, "no_relay: none is running", general_advice);
    if (advice != nullptr) {
        error_set(&finding, "%s: %s", name, condition);
        report(exam, WARNING, finding.text, advice);
    }
    if (strcmp(condition, "no_relay") == 0 && config_find_endpoint(exam->config, name) == nullptr) {
        error_set(&finding, "%s is not in this file", name);
        report(exam, WARNING, finding.text, "if it has messages, add it, or discard them");
    }
    if (rows_int64(status, row, "finishing") > 0 &&
        rows_text(status, row, "last_error") != nullptr) {
        error_set(&finding, "%s: %s finishing", name, rows_text(status, row, "finishing"));
        report(exam, WARNING, finding.text,
               "`outboxd list --state finishing` shows whether a follow-up keeps failing");
    }
    if (rows_int64(status, row, "dead") > 0) {
        error_set(&finding, "%s: %s dead", name, rows_text(status, row, "dead"));
        report(exam, WARNING, finding.text, rows_text(status, row, "dead_advice"));
    }
}

static void check_endpoints(struct examination *exam)
{
    struct rows *status = ask(exam, sql_status_table, NO_VALUES);

    for (size_t row = 0; status != nullptr && row < rows_count(status); row++)
        report_endpoint(exam, status, row);
    rows_free(status);
}

static const struct check {
    const char *name;
    const char *if_fine;
    const char *sql;                       /* either this, */
    void (*run)(struct examination *exam); /* or this */
} checks[] = {
    {"server", "commits are durable", .sql = sql_doctor_server},
    {"privileges", "this role lacks nothing, and PUBLIC has nothing", .sql = sql_doctor_privileges},
    {"schema", "up to date", .run = check_schema},
    {"functions", "all that the file names can be called", .run = check_functions},
    {"vacuum", "nothing holds it back", .sql = sql_doctor_vacuum},
    {"endpoints", "none is in trouble", .run = check_endpoints},
};

static enum exit_status examine(struct examination *exam, const struct invocation *invocation)
{
    struct error err;

    exam->check = "file";
    exam->config = config_load(invocation->config_path, &err);
    if (exam->config == nullptr) {
        report(exam, ERROR, err.text, "correct the file, or name another with -c");
        return EXIT_USAGE;
    }
    report(exam, FINE, invocation->config_path, nullptr);

    exam->check = "database";
    exam->session = session_open(
        invocation->database != nullptr ? invocation->database : exam->config->database, &err);
    if (exam->session == nullptr) {
        report(exam, ERROR, err.text, "check `database` in the file, the server and pg_hba.conf");
        return EXIT_FAILED;
    }
    report(exam, FINE, "connected", nullptr);

    for (const struct check *check = checks; check < checks + COUNT_OF(checks); check++) {
        exam->check = check->name;
        exam->check_has_findings = false;
        if (check->sql != nullptr)
            report_query(exam, check->sql, NO_VALUES);
        else
            check->run(exam);
        if (!exam->check_has_findings)
            report(exam, FINE, check->if_fine, nullptr);
    }
    return exam->has_errors ? EXIT_FAILED : EXIT_DONE;
}

static enum exit_status doctor(const struct invocation *invocation)
{
    struct examination exam = {.json = invocation_has(invocation, "json") ? must(json_array())
                                                                          : nullptr};
    enum exit_status status = examine(&exam, invocation);

    if (exam.json != nullptr) {
        char *text = must(json_dumps(exam.json, JSON_COMPACT));

        terminal_print_json(text);
        putchar('\n');
        free(text);
        json_decref(exam.json);
    }
    session_close(exam.session);
    config_release(exam.config);
    return status;
}

const struct command command_doctor = {
    .name = "doctor",
    .summary = "check the file and the database, and name each fix",
    .description =
        "Checks the file, the server, the relay's privileges, the schema, the functions that\n"
        "the file names, vacuum and the endpoints. It changes nothing, and calls no receiver.\n"
        "Connect as the relay does. Errors make it exit with 1; warnings do not.",
    .options = {{.name = "json", .help = "the findings as a JSON array"}},
    .handler = doctor,
};
