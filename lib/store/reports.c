#include "store/reports.h"

#include "base/alloc.h"
#include "embedded/sql.h"
#include "store/pool.h"
#include "store/row.h"

#include <stdlib.h>

constexpr usec TIME_TO_ANSWER = 15 * SECOND;
constexpr usec TIME_TO_COUNT = 2 * MINUTE;

/* Apart, so that no search through millions of messages delays a scrape. */
enum lane { MONITORING, OPERATING, LANES };

enum field { END, ENDPOINT, STATE, STATUS, ID, AFTER, LIMIT, FORCE, FORCE_IDS, IS_DISCARD };

static const struct recipe {
    const char *sql;
    enum lane lane;
    enum field parameters[4];
} recipes[] = {
    [REPORT_SIZE] = {sql_admin_size, MONITORING, {END}},
    [REPORT_STATUS] = {sql_admin_status, MONITORING, {END}},
    [REPORT_MESSAGES] = {sql_admin_messages, OPERATING, {ENDPOINT, STATE, STATUS, LIMIT}},
    [REPORT_MESSAGE] = {sql_admin_message, OPERATING, {ID}},
    [REPORT_RETRY] = {sql_admin_retry, OPERATING, {ID, FORCE}},
    [REPORT_DISCARD] = {sql_admin_discard, OPERATING, {ID}},
    [REPORT_RETRY_DEAD] = {sql_admin_clear_dead,
                           OPERATING,
                           {ENDPOINT, AFTER, IS_DISCARD, FORCE_IDS}},
    [REPORT_DISCARD_DEAD] = {sql_admin_clear_dead,
                             OPERATING,
                             {ENDPOINT, AFTER, IS_DISCARD, FORCE_IDS}},
    [REPORT_PAUSE] = {sql_admin_pause, OPERATING, {ENDPOINT}},
    [REPORT_RESUME] = {sql_admin_resume, OPERATING, {ENDPOINT}},
};

struct reports {
    struct pool *pools[LANES];
};

struct caller {
    report_callback *callback;
    void *context;
};

static void bind_field(struct params *params, const struct report_request *request,
                       enum field field)
{
    switch (field) {
    case ENDPOINT:
        params_text(params, request->endpoint);
        break;
    case STATE:
        params_text(params, request->state);
        break;
    case STATUS:
        params_int64(params, request->status);
        break;
    case ID:
        params_int64(params, request->id);
        break;
    case AFTER:
        params_int64(params, request->after);
        break;
    case LIMIT:
        params_int64(params, request->limit);
        break;
    case IS_DISCARD:
        params_bool(params, request->kind == REPORT_DISCARD_DEAD);
        break;
    case FORCE:
        params_bool(params, request->force);
        break;
    case FORCE_IDS:
        params_text(params, request->force_ids);
        break;
    case END:
        break;
    }
}

static void on_answer(void *context, const struct answer *answer)
{
    struct caller *caller = context;
    struct report report = {answer->ok, answer->ok ? "null" : answer->error.text};

    if (answer->ok && PQntuples(answer->results[1]) > 0)
        report.text = row_text(&(struct row){.result = answer->results[1]});
    caller->callback(caller->context, &report);
    free(caller);
}

struct reports *reports_new(struct event_base *loop, const char *conninfo)
{
    const struct pool_options options = {
        .conninfo = conninfo, .application_name = "outboxd admin", .size = 2};
    struct reports *reports = xcalloc(1, sizeof *reports);

    for (size_t lane = 0; lane < LANES; lane++)
        reports->pools[lane] = pool_new(loop, &options);
    return reports;
}

void reports_free(struct reports *reports)
{
    for (size_t lane = 0; lane < LANES; lane++)
        pool_free(reports->pools[lane]);
    free(reports);
}

void reports_run(struct reports *reports, const struct report_request *request,
                 report_callback *callback, void *context)
{
    const struct recipe *recipe = &recipes[request->kind];
    struct caller *caller = xmalloc(sizeof *caller);
    usec limit = request->kind == REPORT_STATUS ? TIME_TO_COUNT : TIME_TO_ANSWER;
    struct job job = {.statements = {{.sql = sql_admin_limit_time}, {.sql = recipe->sql}},
                      .timeout = limit + SECOND,
                      .on_answer = on_answer,
                      .context = caller};

    *caller = (struct caller){callback, context};
    params_int64(&job.statements[0].params, limit / MILLISECOND);
    for (size_t i = 0; i < COUNT_OF(recipe->parameters); i++)
        bind_field(&job.statements[1].params, request, recipe->parameters[i]);
    pool_run(reports->pools[recipe->lane], &job);
}

void reports_reconnect(struct reports *reports, const char *conninfo)
{
    for (size_t lane = 0; lane < LANES; lane++)
        pool_reconnect(reports->pools[lane], conninfo);
}
