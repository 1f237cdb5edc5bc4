#include "store/survey.h"

#include "embedded/sql.h"
#include "store/pool.h"
#include "store/row.h"

#include <string.h>

void survey_send(struct store *store, const int64_t *epochs, size_t epoch_count,
                 int64_t oldest_claim, answer_callback *on_answer, void *context)
{
    struct job job = store_slow_job(sql_survey, on_answer, context);

    params_int64s(&job.statements[0].params, epochs, epoch_count);
    params_int64(&job.statements[0].params, oldest_claim);
    store_run(store, WORK_CHORES, &job);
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

bool survey_read_bell(const struct answer *answer)
{
    return row_bool(&(struct row){.result = answer->results[0]});
}
