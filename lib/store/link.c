#include "store/link.h"

#include "base/alloc.h"
#include "embedded/sql.h"
#include "store/connect.h"
#include "store/row.h"

#include <event2/event.h>
#include <openssl/ssl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each statement may come with a BEGIN or COMMIT, and each of those with its preparing. */
constexpr int MAX_COMMANDS = 4 * JOB_MAX_STATEMENTS + 4;
constexpr int MAX_PREPARED = 16;

/* What a command's result is for, unless it is the index of a statement. */
constexpr int FOR_NOTHING = -1;
constexpr int FOR_PREPARING = -2;
constexpr int FOR_BACKEND_PID = -3;

/* libpq never shrinks its input buffer, so after a result this large only closing frees it. */
constexpr size_t LARGE_RESULT = 16 << 20;
/* A spare connection closes when unused, so that a burst does not keep the server's slots. */
constexpr usec IDLE_LIMIT = MINUTE;

enum state { IDLE, RUNNING, ROLLING_BACK, DROPPED };

struct link {
    PGconn *connection;
    const struct pool_options *options;
    link_callback *on_news;
    void *context;
    struct event *readable, *writable, *deadline;
    enum state state;
    bool is_spare;
    int login_pid; /* libpq forgets it when the connection breaks */

    /* Behind a pooler, the next transaction may meet another session, so nothing is prepared. */
    enum { PATH_UNKNOWN, PATH_DIRECT, PATH_POOLED } path;
    const char *prepared[MAX_PREPARED];
    unsigned prepared_count;
    unsigned confirmed_count; /* the server skips the rest of a pipeline after an error */

    answer_callback *on_answer; /* nullptr: no job */
    void *answer_context;
    usec timeout;
    struct answer answer;
    PGresult *results[JOB_MAX_STATEMENTS];
    int statement_of[MAX_COMMANDS];
    int commands_sent, commands_answered;
};

static void free_params(struct job *job)
{
    for (int i = 0; i < JOB_MAX_STATEMENTS; i++)
        params_free(&job->statements[i].params);
}

void job_refuse(struct job *job, const struct error *why)
{
    free_params(job);
    job->on_answer(job->context, &(struct answer){.error = *why});
}

static void expect_within(struct link *link, usec timeout)
{
    struct timeval wait = clock_timeval(timeout);

    evtimer_add(link->deadline, &wait);
}

static void note_failure(struct link *link, const char *why)
{
    if (link->answer.ok)
        link->answer.ok = error_set(&link->answer.error, "%s", why);
}

void link_drop(struct link *link, const char *why)
{
    note_failure(link, why);
    link->state = DROPPED;
    event_del(link->readable);
    event_del(link->writable);
    event_active(link->deadline, EV_TIMEOUT, 0);
}

static void drop_as_broken(struct link *link)
{
    struct error why;

    connect_describe_failure(link->connection, nullptr, &why);
    link_drop(link, why.text);
}

static void flush(struct link *link)
{
    int unsent = PQflush(link->connection);

    if (unsent < 0)
        drop_as_broken(link);
    else if (unsent > 0)
        event_add(link->writable, nullptr);
}

/* Writes the name under which `sql` is prepared, sending it first if need be; or "". */
static void prepare(struct link *link, const char *sql, char name[static 24])
{
    unsigned place = 0;

    name[0] = '\0';
    while (place < link->prepared_count && link->prepared[place] != sql)
        place++;
    if (link->path != PATH_DIRECT || place == MAX_PREPARED)
        return;
    snprintf(name, 24, "s%u", place);
    if (place == link->prepared_count &&
        PQsendPrepare(link->connection, name, sql, 0, nullptr) == 1) {
        link->prepared[link->prepared_count++] = sql;
        link->statement_of[link->commands_sent++] = FOR_PREPARING;
    }
}

static bool send_command(struct link *link, const char *sql, const struct params *params,
                         int statement)
{
    const char *values[PARAMS_MAX];
    int formats[PARAMS_MAX];
    const char *next = buffer_text(&params->bytes);
    char name[24];

    for (int i = 0; i < params->count; i++) {
        formats[i] = 1;
        values[i] = params->lengths[i] < 0 ? nullptr : next;
        next += params->lengths[i] < 0 ? 0 : params->lengths[i];
    }
    prepare(link, sql, name);
    link->statement_of[link->commands_sent++] = statement;
    if (name[0] != '\0')
        return PQsendQueryPrepared(link->connection, name, params->count, values, params->lengths,
                                   formats, 1) == 1;
    return PQsendQueryParams(link->connection, sql, params->count, nullptr, values, params->lengths,
                             formats, 1) == 1;
}

static bool send_control(struct link *link, const char *sql)
{
    return send_command(link, sql, &(struct params){}, FOR_NOTHING);
}

static void start_pipeline(struct link *link, enum state state)
{
    link->state = state;
    link->commands_sent = link->commands_answered = 0;
    link->prepared_count = link->confirmed_count;
    expect_within(link, link->timeout);
}

static void end_pipeline(struct link *link, const char *last_command)
{
    if (send_control(link, last_command) && PQpipelineSync(link->connection) == 1)
        flush(link);
    else
        drop_as_broken(link);
}

void link_send(struct link *link, struct job *job)
{
    link->on_answer = job->on_answer;
    link->answer_context = job->context;
    link->timeout = job->timeout;
    link->answer.ok = true;
    link->answer.sqlstate[0] = '\0';
    link->answer.sent_at = clock_now();
    start_pipeline(link, RUNNING);

    bool sent = send_control(link, "BEGIN ISOLATION LEVEL READ COMMITTED");

    for (int i = 0; sent && i < JOB_MAX_STATEMENTS; i++) {
        struct statement *statement = &job->statements[i];

        if (statement->sql == nullptr)
            continue;
        if (statement->with_login_pid)
            params_int64(&statement->params, link->login_pid);
        if (statement->after_commit)
            sent = send_control(link, "COMMIT AND CHAIN");
        sent = sent && send_command(link, statement->sql, &statement->params, i);
    }
    if (link->path == PATH_UNKNOWN)
        sent = sent && send_command(link, sql_backend_pid, &(struct params){}, FOR_BACKEND_PID);
    free_params(job);
    if (sent)
        end_pipeline(link, "COMMIT");
    else
        drop_as_broken(link);
}

/* A job's answer, taken off its link, which may then be reused or freed. */
struct parcel {
    answer_callback *on_answer;
    void *context;
    struct answer answer;
    PGresult *results[JOB_MAX_STATEMENTS];
};

static void take_parcel(struct link *link, struct parcel *parcel)
{
    parcel->on_answer = link->on_answer;
    parcel->context = link->answer_context;
    parcel->answer = link->answer;
    for (int i = 0; i < JOB_MAX_STATEMENTS; i++) {
        parcel->answer.results[i] = parcel->results[i] = link->results[i];
        link->results[i] = nullptr;
    }
    link->on_answer = nullptr;
}

static void deliver_parcel(struct parcel *parcel)
{
    if (parcel->on_answer != nullptr)
        parcel->on_answer(parcel->context, &parcel->answer);
    for (int i = 0; i < JOB_MAX_STATEMENTS; i++)
        PQclear(parcel->results[i]);
}

static void conclude(struct link *link, enum link_news news)
{
    struct parcel parcel;

    take_parcel(link, &parcel);
    link->on_news(link->context, link, news);
    deliver_parcel(&parcel);
}

static bool holds_large_result(const struct link *link)
{
    for (int i = 0; i < JOB_MAX_STATEMENTS; i++)
        if (link->results[i] != nullptr && PQresultMemorySize(link->results[i]) > LARGE_RESULT)
            return true;
    return false;
}

static void fall_idle(struct link *link)
{
    link->state = IDLE;
    if (link->is_spare)
        expect_within(link, IDLE_LIMIT);
    else
        evtimer_del(link->deadline);
}

/* A migration has outdated a prepared statement, or a user's function has dropped it. */
static bool has_stale_statement(const struct link *link)
{
    return strcmp(link->answer.sqlstate, "0A000") == 0 ||
           strcmp(link->answer.sqlstate, "26000") == 0;
}

static void on_synced(struct link *link)
{
    if (strcmp(link->answer.sqlstate, SQLSTATE_READ_ONLY) == 0) {
        conclude(link, LINK_ASTRAY);
    } else if (has_stale_statement(link) || holds_large_result(link)) {
        conclude(link, LINK_CLOSED);
    } else if (PQtransactionStatus(link->connection) != PQTRANS_IDLE && link->state == RUNNING) {
        start_pipeline(link, ROLLING_BACK);
        end_pipeline(link, "ROLLBACK");
    } else {
        fall_idle(link);
        conclude(link, LINK_IDLE);
    }
}

static void keep_result(struct link *link, PGresult *result)
{
    int statement = link->commands_answered < link->commands_sent
                        ? link->statement_of[link->commands_answered++]
                        : FOR_NOTHING;

    if (PQresultStatus(result) == PGRES_FATAL_ERROR && link->answer.ok) {
        const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
        const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);

        link->answer.ok = false;
        connect_describe_failure(link->connection, result, &link->answer.error);
        /* A session that is being ended may have committed first. */
        if (sqlstate != nullptr && severity != nullptr && strcmp(severity, "ERROR") == 0)
            snprintf(link->answer.sqlstate, sizeof link->answer.sqlstate, "%s", sqlstate);
    }
    if (statement == FOR_PREPARING && PQresultStatus(result) == PGRES_COMMAND_OK)
        link->confirmed_count++;
    if (statement == FOR_BACKEND_PID && PQresultStatus(result) == PGRES_TUPLES_OK)
        link->path = row_int64(&(struct row){.result = result}, 0) == link->login_pid ? PATH_DIRECT
                                                                                      : PATH_POOLED;
    if (statement >= 0)
        link->results[statement] = result;
    else
        PQclear(result);
}

/* True once the pipeline's end has been read. */
static bool read_results(struct link *link)
{
    /* One nullptr follows each result. A second means that there is nothing more to wait for. */
    for (int nulls = 0; nulls < 2 && !PQisBusy(link->connection);) {
        PGresult *result = PQgetResult(link->connection);

        nulls = result == nullptr ? nulls + 1 : 0;
        if (result == nullptr)
            continue;
        if (PQresultStatus(result) == PGRES_PIPELINE_SYNC) {
            PQclear(result);
            return true;
        }
        keep_result(link, result);
        if (PQstatus(link->connection) != CONNECTION_OK)
            break;
    }
    return false;
}

/* libpq may take only part of a long TLS record, and the socket will not announce the rest. */
static bool consume_input(PGconn *connection)
{
    const SSL *tls;

    do {
        if (PQconsumeInput(connection) != 1)
            return false;
        tls = PQsslStruct(connection, "OpenSSL");
    } while (tls != nullptr && SSL_pending(tls) > 0);
    return true;
}

static void on_readable(evutil_socket_t, short, void *argument)
{
    struct link *link = argument;
    PGnotify *notification;

    if (!consume_input(link->connection)) {
        drop_as_broken(link);
        return;
    }

    bool is_waiting = link->state != IDLE;
    bool has_synced = is_waiting && read_results(link);

    if (is_waiting && !has_synced)
        expect_within(link, link->timeout);
    while ((notification = PQnotifies(link->connection)) != nullptr) {
        if (link->options->on_notification != nullptr)
            link->options->on_notification(link->options->context, notification->relname,
                                           notification->extra);
        PQfreemem(notification);
    }
    if (PQstatus(link->connection) != CONNECTION_OK)
        drop_as_broken(link);
    else if (has_synced && link->state != DROPPED)
        on_synced(link);
}

static void on_writable(evutil_socket_t, short, void *argument)
{
    struct link *link = argument;

    expect_within(link, link->timeout);
    flush(link);
}

static void on_deadline(evutil_socket_t, short, void *argument)
{
    struct link *link = argument;
    bool is_silent = link->state == RUNNING || link->state == ROLLING_BACK;

    note_failure(link, "the database did not answer in time");
    conclude(link, is_silent ? LINK_ASTRAY : LINK_CLOSED);
}

struct link *link_new(struct event_base *loop, PGconn *connection, bool is_spare,
                      const struct pool_options *options, link_callback *on_news, void *context)
{
    struct link *link = xmalloc(sizeof *link);
    int socket = PQsocket(connection);

    *link = (struct link){
        .connection = connection,
        .is_spare = is_spare,
        .login_pid = PQbackendPID(connection),
        .options = options,
        .on_news = on_news,
        .context = context,
        .readable = must(event_new(loop, socket, EV_READ | EV_PERSIST, on_readable, link)),
        .writable = must(event_new(loop, socket, EV_WRITE, on_writable, link)),
        .deadline = must(evtimer_new(loop, on_deadline, link)),
    };
    event_add(link->readable, nullptr);
    fall_idle(link);
    if (PQsetnonblocking(connection, 1) != 0 || PQenterPipelineMode(connection) != 1)
        drop_as_broken(link);
    return link;
}

void link_free(struct link *link)
{
    struct parcel parcel;

    note_failure(link, "the connection was closed");
    take_parcel(link, &parcel);
    event_free(link->readable);
    event_free(link->writable);
    event_free(link->deadline);
    PQfinish(link->connection);
    free(link);
    deliver_parcel(&parcel);
}

bool link_is_idle(const struct link *link)
{
    return link->state == IDLE;
}

int link_login_pid(const struct link *link)
{
    return link->login_pid;
}
