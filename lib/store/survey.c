#include "store/survey.h"

#include "embedded/sql.h"
#include "store/pool.h"
#include "store/row.h"

#include <string.h>

/* These read whole indexes or tables, dead rows included. */
static void run_chore(struct store *store, struct job *job)
{
    job->timeout = MINUTE;
    store_run(store, WORK_CHORES, job);
}

void survey_send(struct store *store, const int64_t *epochs, size_t epoch_count,
                 int64_t oldest_claim, answer_callback *on_answer, void *context)
{
    struct job job = store_job(sql_survey, on_answer, context);

    params_int64s(&job.statements[0].params, epochs, epoch_count);
    params_int64(&job.statements[0].params, oldest_claim);
    run_chore(store, &job);
}

/* The last row is not a finding. */
usec survey_read_cost(const struct answer *answer)
{
    return survey_read_finding(answer, survey_read_count(answer)).due_in;
}

int survey_read_count(const struct answer *answer)
{
    return PQntuples(answer->results[0]) - 1;
}

struct finding survey_read_finding(const struct answer *answer, int index)
{
    static const char *const kinds[] = {
        [FOUND_PENDING] = "pending", [FOUND_FINISHING] = "finishing", [FOUND_HINT] = "hint",
        [FOUND_TIMER] = "timer",     [FOUND_FLIGHT] = "flight",
    };
    struct row row = {.result = answer->results[0], .index = index};
    struct finding finding = {.endpoint = row_text(&row)};
    const char *kind = row_text(&row);

    while (finding.kind < FOUND_FLIGHT && strcmp(kinds[finding.kind], kind) != 0)
        finding.kind++;
    finding.date = row_date(&row);
    finding.due_in = row_int64(&row, NEVER);
    return finding;
}

void survey_hold_bell(struct store *store, bool wanted, answer_callback *on_answer, void *context)
{
    struct job job = store_job(sql_hold_bell, on_answer, context);

    params_bool(&job.statements[0].params, wanted);
    job.statements[0].with_login_pid = true;
    store_run(store, WORK_BELL, &job);
}

void survey_prune(struct store *store, answer_callback *on_answer, void *context)
{
    struct job job = store_job(sql_prune, on_answer, context);

    run_chore(store, &job);
}

bool survey_read_yes(const struct answer *answer)
{
    return row_bool(&(struct row){.result = answer->results[0]});
}

void survey_enqueuers(struct store *store, const char *earlier, answer_callback *on_answer,
                      void *context)
{
    struct job job = store_job(sql_sample_enqueuers, on_answer, context);

    params_text(&job.statements[0].params, earlier);
    run_chore(store, &job);
}

struct enqueuers survey_read_enqueuers(const struct answer *answer)
{
    struct row row = {.result = answer->results[0]};
    struct enqueuers enqueuers;

    enqueuers.next_id = row_int64(&row, 0);
    enqueuers.open = row_text(&row);
    enqueuers.earlier_have_ended = row_bool(&row);
    return enqueuers;
}

void survey_backlog(struct store *store, const char *const *endpoints, size_t count,
                    answer_callback *on_answer, void *context)
{
    struct job job = store_job(sql_count_backlog, on_answer, context);

    params_texts(&job.statements[0].params, endpoints, count);
    run_chore(store, &job);
}

uint64_t survey_read_backlog(const struct answer *answer)
{
    return (uint64_t)row_int64(&(struct row){.result = answer->results[0]}, 0);
}

void survey_remaining(struct store *store, const char *const *endpoints, size_t count,
                      size_t given_up_count, answer_callback *on_answer, void *context)
{
    struct job job = store_job(sql_remaining, on_answer, context);

    params_texts(&job.statements[0].params, endpoints, count);
    params_texts(&job.statements[0].params, endpoints, given_up_count);
    run_chore(store, &job);
}

struct remaining survey_read_remaining(const struct answer *answer)
{
    struct row row = {.result = answer->results[0]};
    struct remaining remaining;

    remaining.is_busy = row_bool(&row);
    remaining.has_leftovers = row_bool(&row);
    return remaining;
}
