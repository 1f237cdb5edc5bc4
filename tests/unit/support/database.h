/*
 * database.h - a fresh, migrated database for each test, on a real PostgreSQL.
 *
 * $OUTBOXD_TEST_DATABASE names the server, as a key=value string; scripts/with-postgres sets it.
 *
 *     cmocka_unit_test_setup_teardown(my_test, test_database_setup, test_database_teardown)
 */
#pragma once

#include <libpq-fe.h>

/* What `*state` points to. */
struct test_database {
    char *name;
    char *conninfo;
    PGconn *connection;
    PGresult *last_result;
};

int test_database_setup(void **state);
int test_database_teardown(void **state);

/* Runs `sql`, failing the test on an error. Returns the first value of the result, valid until the
 * next call, or "" if there is none. */
const char *test_database_query(struct test_database *database, const char *sql);
