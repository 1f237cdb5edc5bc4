#include "database.h"

#include "base/alloc.h"
#include "config/config.h"
#include "store/schema.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define INSUFFICIENT_PRIVILEGE "42501"

/* A default file that exists but cannot be read is an error: falling back to the PG* variables
 * could act on another database than the relay's. */
static char *find_conninfo(const struct invocation *invocation, struct error *err)
{
    if (invocation->database != nullptr)
        return xstrdup(invocation->database);
    if (!invocation->config_named && access(invocation->config_path, F_OK) != 0 && errno == ENOENT)
        return xstrdup("");
    return config_load_database(invocation->config_path, err);
}

enum exit_status database_connect(const struct invocation *invocation, struct session **session)
{
    struct error err;
    char *conninfo = find_conninfo(invocation, &err);

    *session = nullptr;
    if (conninfo == nullptr)
        return command_fail(EXIT_USAGE, "%s (or name the database with -d)", err.text);
    *session = session_open(conninfo, &err);
    free(conninfo);
    if (*session == nullptr)
        return command_fail(EXIT_FAILED, "cannot connect to the database: %s", err.text);
    return EXIT_DONE;
}

enum exit_status database_run(const struct invocation *invocation)
{
    struct session *session;
    struct error err;
    enum exit_status status = database_connect(invocation, &session);

    if (status != EXIT_DONE)
        return status;
    if (schema_require(session, &err))
        status = invocation->command->database_handler(invocation, session);
    else
        status = database_fail(session, &err);
    session_close(session);
    return status;
}

enum exit_status database_fail(const struct session *session, const struct error *err)
{
    if (session_failed_with(session, INSUFFICIENT_PRIVILEGE))
        return command_fail(EXIT_FAILED, "%s; see `outboxd grant --help`", err->text);
    return command_fail(session_failed_with(session, SQLSTATE_DATA_EXCEPTION) ? EXIT_USAGE
                                                                              : EXIT_FAILED,
                        "%s", err->text);
}
