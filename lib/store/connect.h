/* connect.h - how every connection to PostgreSQL is opened. */
#pragma once

#include "base/error.h"

#include <libpq-fe.h>

/* Blocks, for a bounded time per host. Unless `conninfo` says otherwise, the connection is to a
 * writable server and notices a silent peer. It always speaks UTF-8, and prints no notices. */
[[nodiscard]] PGconn *connect_database(const char *conninfo, const char *application_name,
                                       struct error *err);

/* The server's message and hint, or else libpq's, as one line. `result` may be nullptr. */
void connect_describe_failure(const PGconn *connection, const PGresult *result, struct error *err);
