#include "store/session.h"

#include "base/alloc.h"
#include "embedded/sql.h"
#include "store/connect.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct session {
    PGconn *connection;
    char sqlstate[6];
};

struct rows {
    PGresult *result;
};

struct session *session_open(const char *conninfo, struct error *err)
{
    PGconn *connection = connect_database(conninfo, "outboxd command", err);

    if (connection == nullptr)
        return nullptr;

    struct session *session = xcalloc(1, sizeof *session);

    session->connection = connection;
    return session;
}

void session_close(struct session *session)
{
    if (session == nullptr)
        return;
    PQfinish(session->connection);
    free(session);
}

static bool succeeded(struct session *session, const PGresult *result, struct error *err)
{
    ExecStatusType status = PQresultStatus(result);

    if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK)
        return true;

    const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);

    snprintf(session->sqlstate, sizeof session->sqlstate, "%s",
             sqlstate != nullptr ? sqlstate : "");
    connect_describe_failure(session->connection, result, err);
    /* Of bad JSON, only the detail says what is wrong. */
    if (detail != nullptr && session_failed_with(session, SQLSTATE_DATA_EXCEPTION))
        error_set(err, "%s: %s", err->text, detail);
    return false;
}

bool session_execute(struct session *session, const char *script, struct error *err)
{
    PGresult *result = PQexec(session->connection, script);
    bool ok = succeeded(session, result, err);

    PQclear(result);
    return ok;
}

bool session_begin(struct session *session, struct error *err)
{
    return session_execute(session, sql_session_begin, err);
}

bool session_end(struct session *session, bool ok, struct error *err)
{
    if (ok)
        return session_execute(session, "COMMIT", err);
    PQclear(PQexec(session->connection, "ROLLBACK"));
    return false;
}

struct rows *session_query(struct session *session, const char *sql, struct values values,
                           struct error *err)
{
    bool stands_alone = PQtransactionStatus(session->connection) == PQTRANS_IDLE;

    if (stands_alone && !session_begin(session, err))
        return nullptr;

    struct rows *rows = xmalloc(sizeof *rows);

    rows->result = PQexecParams(session->connection, sql, (int)values.count, nullptr, values.items,
                                nullptr, nullptr, 0);

    bool ok = succeeded(session, rows->result, err);

    if (stands_alone ? session_end(session, ok, err) : ok)
        return rows;
    rows_free(rows);
    return nullptr;
}

bool session_each_row(struct session *session, const char *sql, struct values values,
                      void (*visit)(const struct rows *row, void *context), void *context,
                      struct error *err)
{
    struct rows row;
    bool ok = true;

    /* No BEGIN: a pager may keep `visit` waiting for longer than a transaction may idle. */
    if (!PQsendQueryParams(session->connection, sql, (int)values.count, nullptr, values.items,
                           nullptr, nullptr, 0))
        return succeeded(session, nullptr, err);
    PQsetSingleRowMode(session->connection);
    while ((row.result = PQgetResult(session->connection)) != nullptr) {
        if (PQresultStatus(row.result) == PGRES_SINGLE_TUPLE)
            visit(&row, context);
        else
            ok = ok && succeeded(session, row.result, err);
        PQclear(row.result);
    }
    return ok;
}

bool session_failed_with(const struct session *session, const char *sqlstate)
{
    return strncmp(session->sqlstate, sqlstate, strlen(sqlstate)) == 0;
}

size_t rows_count(const struct rows *rows)
{
    return (size_t)PQntuples(rows->result);
}

const char *rows_text(const struct rows *rows, size_t row, const char *column)
{
    int number = PQfnumber(rows->result, column);

    assert(number >= 0 && row < rows_count(rows));
    if (PQgetisnull(rows->result, (int)row, number))
        return nullptr;
    return PQgetvalue(rows->result, (int)row, number);
}

int64_t rows_int64(const struct rows *rows, size_t row, const char *column)
{
    const char *text = rows_text(rows, row, column);

    return text != nullptr ? strtoll(text, nullptr, 10) : 0;
}

bool rows_bool(const struct rows *rows, size_t row, const char *column)
{
    const char *text = rows_text(rows, row, column);

    return text != nullptr && text[0] == 't';
}

void rows_free(struct rows *rows)
{
    if (rows == nullptr)
        return;
    PQclear(rows->result);
    free(rows);
}
