#include "base/alloc.h"
#include "base/text.h"
#include "commands/all.h"
#include "database.h"
#include "embedded/sql.h"
#include "store/schema.h"

#include <stdio.h>
#include <string.h>

#define PLACEHOLDER ":role"

constexpr int LONGEST_NAME = 63; /* PostgreSQL would cut a longer one, perhaps to another role's */

static const struct kind {
    const char *name;
    const char *scripts[2];
} kinds[] = {
    {"app", {sql_grant_app}},
    {"operator", {sql_grant_app, sql_grant_operator}},
    {"relay", {sql_grant_relay}},
};

static const struct kind *find_kind(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcmp(kinds[i].name, name) == 0)
            return &kinds[i];
    return nullptr;
}

static bool is_role_name(const char *role)
{
    struct buffer printable = {};
    size_t length = strlen(role);

    text_append_printable(&printable, role, length);

    bool is_plain = printable.length == length;

    buffer_free(&printable);
    return is_plain && length > 0 && length <= LONGEST_NAME;
}

/* By hand, as libpq quotes only through a connection, and --print has none. */
static void append_script(struct buffer *out, const char *script, const char *role)
{
    for (const char *at; (at = strstr(script, PLACEHOLDER)) != nullptr;) {
        buffer_printf(out, "%.*s\"", (int)(at - script), script);
        for (const char *letter = role; *letter != '\0'; letter++)
            buffer_printf(out, *letter == '"' ? "\"%c" : "%c", *letter);
        buffer_append_text(out, "\"");
        script = at + strlen(PLACEHOLDER);
    }
    buffer_append_text(out, script);
}

/* The owner is left as it is: it needs nothing, and a REVOKE would take its own rights. */
static bool run_as_owner(struct session *session, const char *script, const char *role,
                         struct error *err)
{
    if (!schema_require(session, err) || !session_begin(session, err))
        return false;

    struct rows *rows = session_query(session, sql_grant_as_owner, NO_VALUES, err);
    bool ok = rows != nullptr;

    if (!ok)
        error_set(err, "only the schema's owner can grant: %s", err->text);
    else if (strcmp(rows_text(rows, 0, "owner"), role) != 0)
        ok = session_execute(session, script, err);
    rows_free(rows);
    return session_end(session, ok, err);
}

static enum exit_status apply(const struct invocation *invocation, const char *script)
{
    const char *role = invocation->arguments[1];
    struct session *session;
    struct error err;
    enum exit_status status = database_connect(invocation, &session);

    if (status != EXIT_DONE)
        return status;
    if (run_as_owner(session, script, role, &err))
        printf("granted %s privileges to %s\n", invocation->arguments[0], role);
    else
        status = command_fail(EXIT_FAILED, "%s", err.text);
    session_close(session);
    return status;
}

static enum exit_status grant(const struct invocation *invocation)
{
    const struct kind *kind = find_kind(invocation->arguments[0]);
    const char *role = invocation->arguments[1];
    enum exit_status status = EXIT_DONE;
    struct buffer script = {};

    if (kind == nullptr)
        return command_fail(EXIT_USAGE, "\"%s\" is not app, operator or relay",
                            invocation->arguments[0]);
    if (strcasecmp(role, "public") == 0)
        return command_fail(EXIT_USAGE, "PUBLIC is every role; name one");
    if (!is_role_name(role))
        return command_fail(EXIT_USAGE, "a role's name is 1 to %d bytes of printable text",
                            LONGEST_NAME);

    for (size_t i = 0; i < COUNT_OF(kind->scripts) && kind->scripts[i] != nullptr; i++)
        append_script(&script, kind->scripts[i], role);
    if (invocation_has(invocation, "print"))
        printf("-- Run this as the role that owns the schema outbox.\n%s", buffer_text(&script));
    else
        status = apply(invocation, buffer_text(&script));
    buffer_free(&script);
    return status;
}

const struct command command_grant = {
    .name = "grant",
    .arguments = "app|operator|relay ROLE",
    .min_arguments = 2,
    .max_arguments = 2,
    .summary = "give a role the privileges that it needs",
    .description =
        "Gives an existing role the least privileges for its job. An app enqueues, cancels\n"
        "and sets timers, and reads no payloads. An operator also reads, retries, discards,\n"
        "pauses and adopts. A relay runs `outboxd run`. Connect as the schema's owner.",
    .options = {{.name = "print", .help = "write the SQL instead, without connecting"}},
    .handler = grant,
};
