#include "commands/all.h"
#include "database.h"
#include "store/schema.h"

#include <stdio.h>

static enum exit_status print_scripts(const char *from)
{
    int64_t installed = 0;

    if (from != nullptr && !command_parse_number(from, 0, SCHEMA_VERSION, &installed))
        return command_fail(EXIT_USAGE, "--from takes a schema version from 0 to %d, not \"%s\"",
                            SCHEMA_VERSION, from);
    for (int version = (int)installed + 1; version <= SCHEMA_VERSION; version++)
        fputs(schema_script(version), stdout);
    return EXIT_DONE;
}

static enum exit_status apply_scripts(struct session *session)
{
    struct error err;
    int found;

    if (!schema_migrate(session, &found, &err))
        return command_fail(EXIT_FAILED, "cannot migrate: %s", err.text);
    if (found == 0)
        printf("created the outbox schema, version %d\n", SCHEMA_VERSION);
    else if (found < SCHEMA_VERSION)
        printf("upgraded the outbox schema from version %d to %d\n", found, SCHEMA_VERSION);
    else
        printf("the outbox schema is up to date, version %d\n", SCHEMA_VERSION);
    return EXIT_DONE;
}

static enum exit_status migrate(const struct invocation *invocation)
{
    if (invocation_has(invocation, "print"))
        return print_scripts(invocation_value(invocation, "from"));
    if (invocation_has(invocation, "from"))
        return command_fail(EXIT_USAGE, "--from goes with --print");

    struct session *session;
    enum exit_status status = database_connect(invocation, &session);

    if (status == EXIT_DONE)
        status = apply_scripts(session);
    session_close(session);
    return status;
}

const struct command command_migrate = {
    .name = "migrate",
    .summary = "create or upgrade the schema",
    .description =
        "Creates or upgrades the schema `outbox`, in one transaction. It is safe to run\n"
        "again, and from several hosts at once. The role that runs it owns the schema.",
    .options =
        {
            {.name = "print", .help = "write the SQL instead, without connecting"},
            {.name = "from", .value = "N", .help = "with --print: only what follows version N"},
        },
    .handler = migrate,
};
