#include "store/connect.h"

#include <stddef.h>
#include <string.h>

static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

/* libpq breaks its messages into indented lines. */
static void join_lines(char *text)
{
    char *out = text;

    for (const char *in = text; *in != '\0';) {
        size_t gap = strspn(in, "\n\t ");

        if (gap == 0) {
            *out++ = *in++;
            continue;
        }
        in += gap;
        if (*in != '\0')
            *out++ = ' ';
    }
    *out = '\0';
}

void connect_describe_failure(const PGconn *connection, const PGresult *result, struct error *err)
{
    const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);

    if (message != NULL && hint != NULL)
        error_set(err, "%s (%s)", message, hint);
    else
        error_set(err, "%s", message != NULL ? message : PQerrorMessage(connection));
    join_lines(err->text);
}

/* libpq quotes the part of a string that it cannot parse, and that part may be the password. */
static bool is_well_formed(const char *conninfo)
{
    if (strchr(conninfo, '=') == NULL && strstr(conninfo, "://") == NULL)
        return true; /* a bare database name */

    PQconninfoOption *options = PQconninfoParse(conninfo, NULL);
    bool parsed = options != NULL;

    PQconninfoFree(options);
    return parsed;
}

PGconn *connect_database(const char *conninfo, const char *application_name, struct error *err)
{
    /* The user's string, as dbname, overrides what stands before it. */
    const struct {
        const char *keyword, *value;
    } settings[] = {
        {"connect_timeout", "3"},    {"target_session_attrs", "read-write"},
        {"keepalives_idle", "10"},   {"keepalives_interval", "5"},
        {"keepalives_count", "3"},   {"tcp_user_timeout", "25000"},
        {"dbname", conninfo},        {"application_name", application_name},
        {"client_encoding", "UTF8"}, {NULL, NULL},
    };
    enum { COUNT = sizeof settings / sizeof settings[0] };
    const char *keywords[COUNT];
    const char *values[COUNT];

    if (!is_well_formed(conninfo)) {
        error_set(err,
                  "the database setting is not a connection string; expected "
                  "postgresql://user:password@host/name (percent-encoded) or host=... dbname=...");
        return NULL;
    }
    for (size_t i = 0; i < COUNT; i++) {
        keywords[i] = settings[i].keyword;
        values[i] = settings[i].value;
    }

    PGconn *connection = PQconnectdbParams(keywords, values, 1);

    if (PQstatus(connection) != CONNECTION_OK) {
        connect_describe_failure(connection, NULL, err);
        PQfinish(connection);
        return NULL;
    }
    PQsetNoticeProcessor(connection, ignore_notice, NULL);
    return connection;
}
