#include "store/link.h"

#include "base/alloc.h"
#include "store/connect.h"

#include <event2/event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each statement may come with a COMMIT and a BEGIN. */
enum { MAX_COMMANDS = 3 * JOB_MAX_STATEMENTS, NO_STATEMENT = -1 };

/* libpq never shrinks its input buffer, so after a result this large only closing frees it. */
#define LARGE_RESULT (16U << 20)
/* An unused connection closes, so that a burst does not keep the server's slots. */
#define IDLE_LIMIT MINUTE

enum state { IDLE, RUNNING, ROLLING_BACK, DROPPED };

struct link {
    PGconn *connection;
    const struct pool_options *options;
    link_callback *on_news;
    void *context;
    struct event *readable, *writable, *deadline;
    enum state state;

    answer_callback *on_answer; /* NULL: no job */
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

    connect_describe_failure(link->connection, NULL, &why);
    link_drop(link, why.text);
}

static void flush(struct link *link)
{
    int unsent = PQflush(link->connection);

    if (unsent < 0)
        drop_as_broken(link);
    else if (unsent > 0)
        event_add(link->writable, NULL);
}

static bool send_command(struct link *link, const char *sql, const struct params *params,
                         int statement)
{
    const char *values[PARAMS_MAX];
    int formats[PARAMS_MAX];
    const char *next = buffer_text(&params->bytes);

    for (int i = 0; i < params->count; i++) {
        formats[i] = 1;
        values[i] = params->lengths[i] < 0 ? NULL : next;
        next += params->lengths[i] < 0 ? 0 : params->lengths[i];
    }
    link->statement_of[link->commands_sent++] = statement;
    return PQsendQueryParams(link->connection, sql, params->count, NULL, values, params->lengths,
                             formats, 1) == 1;
}

static bool send_control(struct link *link, const char *sql)
{
    return send_command(link, sql, &(struct params){0}, NO_STATEMENT);
}

static void start_pipeline(struct link *link, enum state state)
{
    link->state = state;
    link->commands_sent = link->commands_answered = 0;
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
    bool sent = true;

    link->on_answer = job->on_answer;
    link->answer_context = job->context;
    link->timeout = job->timeout;
    link->answer.ok = true;
    link->answer.sqlstate[0] = '\0';
    link->answer.sent_at = clock_now();
    start_pipeline(link, RUNNING);

    for (int i = 0; sent && i < JOB_MAX_STATEMENTS && job->statements[i].sql != NULL; i++) {
        struct statement *statement = &job->statements[i];

        if (statement->with_login_pid)
            params_int64(&statement->params, PQbackendPID(link->connection));
        if (i == 0)
            sent = send_control(link, "BEGIN ISOLATION LEVEL READ COMMITTED");
        else if (statement->after_commit)
            sent = send_control(link, "COMMIT AND CHAIN");
        sent = sent && send_command(link, statement->sql, &statement->params, i);
    }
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
        link->results[i] = NULL;
    }
    link->on_answer = NULL;
}

static void deliver_parcel(struct parcel *parcel)
{
    if (parcel->on_answer != NULL)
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
        if (link->results[i] != NULL && PQresultMemorySize(link->results[i]) > LARGE_RESULT)
            return true;
    return false;
}

static void on_synced(struct link *link)
{
    if (strcmp(link->answer.sqlstate, "25006") == 0) { /* read_only_sql_transaction */
        conclude(link, LINK_ASTRAY);
    } else if (PQtransactionStatus(link->connection) != PQTRANS_IDLE && link->state == RUNNING) {
        start_pipeline(link, ROLLING_BACK);
        end_pipeline(link, "ROLLBACK");
    } else if (holds_large_result(link)) {
        conclude(link, LINK_CLOSED);
    } else {
        link->state = IDLE;
        expect_within(link, IDLE_LIMIT);
        conclude(link, LINK_IDLE);
    }
}

static void keep_result(struct link *link, PGresult *result)
{
    int statement = link->commands_answered < link->commands_sent
                        ? link->statement_of[link->commands_answered++]
                        : NO_STATEMENT;

    if (PQresultStatus(result) == PGRES_FATAL_ERROR && link->answer.ok) {
        const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);
        const char *severity = PQresultErrorField(result, PG_DIAG_SEVERITY_NONLOCALIZED);

        link->answer.ok = false;
        connect_describe_failure(link->connection, result, &link->answer.error);
        /* A session that is being ended may have committed first. */
        if (sqlstate != NULL && severity != NULL && strcmp(severity, "ERROR") == 0)
            snprintf(link->answer.sqlstate, sizeof link->answer.sqlstate, "%s", sqlstate);
    }
    if (statement != NO_STATEMENT)
        link->results[statement] = result;
    else
        PQclear(result);
}

/* True once the pipeline's end has been read. */
static bool read_results(struct link *link)
{
    /* One NULL follows each result. A second means that there is nothing more to wait for. */
    for (int nulls = 0; nulls < 2 && !PQisBusy(link->connection);) {
        PGresult *result = PQgetResult(link->connection);

        nulls = result == NULL ? nulls + 1 : 0;
        if (result == NULL)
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

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    struct link *link = argument;
    PGnotify *notification;

    (void)fd;
    (void)what;
    if (PQconsumeInput(link->connection) != 1) {
        drop_as_broken(link);
        return;
    }

    bool is_waiting = link->state != IDLE;
    bool has_synced = is_waiting && read_results(link);

    if (is_waiting && !has_synced)
        expect_within(link, link->timeout);
    while ((notification = PQnotifies(link->connection)) != NULL) {
        if (link->options->on_notification != NULL)
            link->options->on_notification(link->options->context, notification->relname,
                                           notification->extra);
        PQfreemem(notification);
    }
    if (PQstatus(link->connection) != CONNECTION_OK)
        drop_as_broken(link);
    else if (has_synced && link->state != DROPPED)
        on_synced(link);
}

static void on_writable(evutil_socket_t fd, short what, void *argument)
{
    struct link *link = argument;

    (void)fd;
    (void)what;
    expect_within(link, link->timeout);
    flush(link);
}

static void on_deadline(evutil_socket_t fd, short what, void *argument)
{
    struct link *link = argument;
    bool is_silent = link->state == RUNNING || link->state == ROLLING_BACK;

    (void)fd;
    (void)what;
    note_failure(link, "the database did not answer in time");
    conclude(link, is_silent ? LINK_ASTRAY : LINK_CLOSED);
}

struct link *link_new(struct event_base *loop, PGconn *connection,
                      const struct pool_options *options, link_callback *on_news, void *context)
{
    struct link *link = xmalloc(sizeof *link);
    int socket = PQsocket(connection);

    *link = (struct link){
        .connection = connection,
        .options = options,
        .on_news = on_news,
        .context = context,
        .readable = must(event_new(loop, socket, EV_READ | EV_PERSIST, on_readable, link)),
        .writable = must(event_new(loop, socket, EV_WRITE, on_writable, link)),
        .deadline = must(evtimer_new(loop, on_deadline, link)),
    };
    event_add(link->readable, NULL);
    expect_within(link, IDLE_LIMIT);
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
