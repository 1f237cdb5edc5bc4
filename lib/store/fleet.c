#include "store/fleet.h"

#include "embedded/sql.h"
#include "store/pool.h"
#include "store/row.h"

#include <string.h>
#include <unistd.h>

enum { ABANDONED, REPORTS, HEARTBEAT, LEASES };

static void add_reports(struct params *params, const struct lease_report *reports, size_t count)
{
    struct array epochs = {.type = ARRAY_OF_INT64};
    struct array conditions = {.type = ARRAY_OF_TEXT};
    struct array errors = {.type = ARRAY_OF_BYTEA};
    struct array calls_left = {.type = ARRAY_OF_INT64};
    struct array idle_for = {.type = ARRAY_OF_INT64};
    struct array probe_gaps = {.type = ARRAY_OF_INT64};
    struct array untried_spent = {.type = ARRAY_OF_INT64};
    struct array finished = {.type = ARRAY_OF_BOOL};

    for (size_t i = 0; i < count; i++) {
        array_int64(&epochs, reports[i].epoch);
        array_text(&conditions, reports[i].condition);
        array_text(&errors, reports[i].error);
        array_int64_unless(&calls_left, reports[i].calls_left, NOT_HANDING_OVER);
        array_int64_unless(&idle_for, reports[i].idle_for, NEVER);
        array_int64(&probe_gaps, reports[i].probing.gap);
        array_int64(&untried_spent, reports[i].probing.untried_spent);
        array_bool(&finished, reports[i].is_finished);
    }
    params_array(params, &epochs);
    params_array(params, &conditions);
    params_array(params, &errors);
    params_array(params, &calls_left);
    params_array(params, &idle_for);
    params_array(params, &probe_gaps);
    params_array(params, &untried_spent);
    params_array(params, &finished);
}

void fleet_beat(struct store *store, const struct heartbeat *heartbeat, usec timeout,
                answer_callback *on_answer, void *context)
{
    struct job job = {
        .statements = {[HEARTBEAT] = {.sql = sql_heartbeat, .with_login_pid = true},
                       [LEASES] = {.sql = sql_leases_of, .after_commit = true}},
        .timeout = timeout,
        .on_answer = on_answer,
        .context = context,
    };
    struct params *params = &job.statements[HEARTBEAT].params;

    /* First, since the rest may need the locks that those sessions hold. */
    if (heartbeat->abandoned_count > 0) {
        job.statements[ABANDONED].sql = sql_end_abandoned_sessions;
        params_text(&job.statements[ABANDONED].params, heartbeat->relay_id);
        params_int64s(&job.statements[ABANDONED].params, heartbeat->abandoned,
                      heartbeat->abandoned_count);
    }
    if (heartbeat->report_count > 0) {
        job.statements[REPORTS].sql = sql_report_leases;
        add_reports(&job.statements[REPORTS].params, heartbeat->reports, heartbeat->report_count);
    }
    params_text(params, heartbeat->relay_id);
    params_text(params, heartbeat->host);
    params_int64(params, getpid());
    params_text(params, OUTBOXD_VERSION);
    params_int64(params, heartbeat->lease);
    params_texts(params, heartbeat->endpoints, heartbeat->endpoint_count);
    params_bool(params, heartbeat->may_evict);
    params_text(&job.statements[LEASES].params, heartbeat->relay_id);
    store_run(store, WORK_HEARTBEAT, &job);
}

struct fleet_news fleet_read_news(const struct answer *answer)
{
    struct row row = {.result = answer->results[HEARTBEAT]};
    struct fleet_news news = {.lease_count = PQntuples(answer->results[LEASES])};

    news.date = row_int64(&row, 0);
    news.is_copied = row_bool(&row);
    news.was_outrun = row_bool(&row);
    news.is_listening = row_bool(&row);
    news.schema_version = row_int64(&row, 0);
    return news;
}

struct lease fleet_read_lease(const struct answer *answer, int index)
{
    struct row row = {.result = answer->results[LEASES], .index = index};
    struct lease lease;

    lease.endpoint = row_text(&row);
    lease.epoch = row_int64(&row, 0);
    lease.should_hand_over = row_bool(&row);
    lease.is_paused = row_bool(&row);
    lease.down_for = row_int64(&row, NEVER);
    lease.probing.gap = row_int64(&row, 0);
    lease.probing.untried_spent = row_int64(&row, 0);
    lease.error = row_text(&row);
    lease.held_for = row_int64(&row, 0);
    lease.idle_for = row_int64(&row, NEVER);
    lease.others_calls = row_int64(&row, NOT_HANDING_OVER);
    return lease;
}

bool fleet_lacks_schema(const struct answer *answer)
{
    /* invalid_schema_name, undefined_function, undefined_table */
    return strcmp(answer->sqlstate, "3F000") == 0 || strcmp(answer->sqlstate, "42883") == 0 ||
           strcmp(answer->sqlstate, "42P01") == 0;
}

bool fleet_lost_server(const struct answer *answer)
{
    return answer->sent_at != 0 &&
           (answer->sqlstate[0] == '\0' || strcmp(answer->sqlstate, SQLSTATE_READ_ONLY) == 0);
}

void fleet_leave(struct store *store, const char *relay_id, answer_callback *on_answer,
                 void *context)
{
    struct job job = store_job(sql_leave_fleet, on_answer, context);

    params_text(&job.statements[0].params, relay_id);
    store_run(store, WORK_HEARTBEAT, &job);
}
