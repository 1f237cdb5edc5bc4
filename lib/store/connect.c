#include "store/connect.h"

#include "base/alloc.h"
#include "base/clock.h"
#include "config/conninfo.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The least that libpq waits for a silent host. */
constexpr usec SHORTEST_TIMEOUT = SECOND;

/* The settings that may each list several hosts. */
enum { HOST, HOSTADDR, PORT, HOST_LISTS };

static void ignore_notice(void *, const char *)
{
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

    if (message != nullptr && hint != nullptr)
        error_set(err, "%s (%s)", message, hint);
    else
        error_set(err, "%s", message != nullptr ? message : PQerrorMessage(connection));
    join_lines(err->text);
}

static const char *find_option(const PQconninfoOption *options, const char *keyword)
{
    for (; options != nullptr && options->keyword != nullptr; options++)
        if (strcmp(options->keyword, keyword) == 0 && options->val != nullptr)
            return options->val;
    return "";
}

static unsigned count_items(const char *list)
{
    unsigned count = 1;

    for (; *list != '\0'; list++)
        count += *list == ',';
    return count;
}

/* "a,b,c" becomes "b,c,a" after one turn. */
static char *rotate(const char *list, unsigned turns)
{
    const char *front = list;

    for (turns %= count_items(list); turns > 0; turns--)
        front = strchr(front, ',') + 1;
    return front == list ? xstrdup(list)
                         : xasprintf("%s,%.*s", front, (int)(front - list - 1), list);
}

/* Has libpq try the hosts in turn, starting at the one numbered `first`. */
static PGconn *try_hosts(const char *conninfo, const PQconninfoOption *options, unsigned first,
                         const char *application_name)
{
    char *lists[HOST_LISTS] = {
        [HOST] = rotate(find_option(options, "host"), first),
        [HOSTADDR] = rotate(find_option(options, "hostaddr"), first),
        [PORT] = rotate(find_option(options, "port"), first),
    };
    /* The user's string, as dbname, overrides what stands before it. An empty value sets nothing.
     */
    const struct {
        const char *keyword, *value;
    } settings[] = {
        {"connect_timeout", "3"},
        {"target_session_attrs", "read-write"},
        {"keepalives_idle", "10"},
        {"keepalives_interval", "5"},
        {"keepalives_count", "3"},
        {"tcp_user_timeout", "25000"},
        {"dbname", conninfo},
        {"host", lists[HOST]},
        {"hostaddr", lists[HOSTADDR]},
        {"port", lists[PORT]},
        {"application_name", application_name},
        {"client_encoding", "UTF8"},
        {nullptr, nullptr},
    };
    const char *keywords[COUNT_OF(settings)];
    const char *values[COUNT_OF(settings)];

    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        keywords[i] = settings[i].keyword;
        values[i] = settings[i].value;
    }

    PGconn *connection = PQconnectdbParams(keywords, values, 1);

    for (size_t i = 0; i < HOST_LISTS; i++)
        free(lists[i]);
    return connection;
}

/* libpq tries no further host after one that accepts and hangs up, as a dead server's proxy does,
 * and it waits for a silent one on every connection. So each host gets a turn at being first. */
static PGconn *find_server(const char *conninfo, const PQconninfoOption *options,
                           const char *application_name, struct error *err)
{
    static atomic_uint best_first;
    unsigned hosts = MAX(count_items(find_option(options, "host")),
                         count_items(find_option(options, "hostaddr")));
    unsigned start = best_first;

    for (unsigned first = start; first != start + hosts; first++) {
        usec started_at = clock_now();
        PGconn *connection = try_hosts(conninfo, options, first % hosts, application_name);

        if (PQstatus(connection) == CONNECTION_OK) {
            best_first = (first + (clock_now() - started_at >= SHORTEST_TIMEOUT)) % hosts;
            PQsetNoticeProcessor(connection, ignore_notice, nullptr);
            return connection;
        }
        if (first == start)
            connect_describe_failure(connection, nullptr, err);
        PQfinish(connection);
    }
    return nullptr;
}

PGconn *connect_database(const char *conninfo, const char *application_name, struct error *err)
{
    if (!conninfo_check(conninfo, err))
        return nullptr;

    PQconninfoOption *options = PQconninfoParse(conninfo, nullptr); /* nullptr for a bare name */
    PGconn *connection = find_server(conninfo, options, application_name, err);

    PQconninfoFree(options);
    return connection;
}
