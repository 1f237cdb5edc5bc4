#include "support/database.h"

#include "base/alloc.h"
#include "embedded/migration.h"
#include "support/test.h"

#include <stdlib.h>
#include <unistd.h>

static const char *server_conninfo(void)
{
    const char *conninfo = getenv("OUTBOXD_TEST_DATABASE");

    if (conninfo == nullptr)
        fail_msg("%s", "OUTBOXD_TEST_DATABASE is not set: run this under scripts/with-postgres");
    return conninfo;
}

static PGconn *connect_or_fail(const char *conninfo)
{
    PGconn *connection = PQconnectdb(conninfo);

    if (PQstatus(connection) != CONNECTION_OK)
        fail_msg("%s", PQerrorMessage(connection));
    return connection;
}

static PGresult *execute_or_fail(PGconn *connection, const char *sql)
{
    PGresult *result = PQexec(connection, sql);

    if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK)
        fail_msg("%s", PQerrorMessage(connection));
    return result;
}

/* Frees `sql`. */
static void execute_on_server(char *sql)
{
    PGconn *server = connect_or_fail(server_conninfo());

    PQclear(execute_or_fail(server, sql));
    PQfinish(server);
    free(sql);
}

int test_database_setup(void **state)
{
    static unsigned created;
    struct test_database *database = xcalloc(1, sizeof *database);

    *state = database;
    database->name = xasprintf("unit_%d_%u", getpid(), ++created);
    database->conninfo = xasprintf("%s dbname=%s", server_conninfo(), database->name);
    execute_on_server(xasprintf("CREATE DATABASE %s", database->name));
    database->connection = connect_or_fail(database->conninfo);
    test_database_query(database, migration_0001);
    return 0;
}

int test_database_teardown(void **state)
{
    struct test_database *database = *state;

    PQclear(database->last_result);
    PQfinish(database->connection);
    execute_on_server(xasprintf("DROP DATABASE %s WITH (FORCE)", database->name));
    free(database->conninfo);
    free(database->name);
    free(database);
    return 0;
}

const char *test_database_query(struct test_database *database, const char *sql)
{
    PGresult *result = execute_or_fail(database->connection, sql);

    PQclear(database->last_result);
    database->last_result = result;
    return PQntuples(result) > 0 && PQnfields(result) > 0 ? PQgetvalue(result, 0, 0) : "";
}
