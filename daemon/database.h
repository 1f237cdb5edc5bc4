/* database.h - how a command reaches its database: -d, else the file, else the PG* variables. */
#pragma once

#include "command.h"
#include "store/session.h"

/* Reports its own failure. The caller closes `*session` after EXIT_DONE. */
[[nodiscard]] enum exit_status database_connect(const struct invocation *invocation,
                                                struct session **session);

/* Connects, makes sure that the schema is the current one, and runs the database_handler. */
enum exit_status database_run(const struct invocation *invocation);

/* Reports why the session's latest statement failed. A value that PostgreSQL refused is bad usage.
 */
enum exit_status database_fail(const struct session *session, const struct error *err);
