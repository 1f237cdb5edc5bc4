#include "store/claim.h"

#include "embedded/sql.h"
#include "store/pool.h"
#include "store/row.h"

#include <string.h>

enum { MARK, READ };

const char *phase_name(enum phase phase)
{
    static const char *const names[] = {
        [PHASE_PENDING] = "pending", [PHASE_FINISHING] = "finishing", [PHASE_DEAD] = "dead"};

    return names[phase];
}

static struct statement reading(int64_t epoch, int64_t number, bool with_request,
                                const struct claim_result *result)
{
    struct statement statement = {.sql = sql_claimed};

    params_int64(&statement.params, epoch);
    params_int64(&statement.params, number);
    params_bool(&statement.params, with_request);
    params_bytes(&statement.params, result->unread, result->unread_length);
    return statement;
}

void claim_send(struct store *store, const struct claim *claim, answer_callback *on_answer,
                void *context)
{
    struct job job = store_job(sql_claim, on_answer, context);
    struct params *params = &job.statements[MARK].params;

    params_text(params, claim->endpoint);
    params_text(params, phase_name(claim->phase));
    params_int64(params, claim->epoch);
    params_int64(params, claim->number);
    params_int64s(params, claim->held, claim->held_count);
    params_int64(params, (int64_t)claim->max_count);
    params_int64(params, (int64_t)claim->max_bytes);
    params_bool(params, claim->is_call);
    params_int64(params, claim->id_horizon);
    params_bool(params, claim->from_newest);
    params_date(params, claim->from.run_at);
    params_int64(params, claim->from.id);
    params_date(params, claim->from.hint_at);
    params_bool(params, claim->recover);

    job.statements[READ] =
        reading(claim->epoch, claim->number, claim->is_call, &(struct claim_result){});
    job.statements[READ].after_commit = true;
    store_run(store, WORK_CLAIM, &job);
}

void claim_fetch(struct store *store, int64_t epoch, int64_t number,
                 const struct claim_result *result, answer_callback *on_answer, void *context)
{
    struct job job = store_job(nullptr, on_answer, context);

    job.statements[READ] = reading(epoch, number, true, result);
    store_run(store, WORK_READ, &job);
}

size_t claim_read_count(const struct answer *answer)
{
    return (size_t)PQntuples(answer->results[READ]);
}

struct claim_result claim_read_result(const struct answer *answer)
{
    struct row row = {.result = answer->results[MARK]};
    struct claim_result result;

    result.next.run_at = row_date(&row);
    result.next.id = row_int64(&row, 0);
    result.next.hint_at = row_date(&row);
    result.recover = row_bool(&row);

    const char *has_more = row_text(&row);

    result.was_refused = has_more == nullptr;
    result.has_more = has_more != nullptr && *has_more != 0;
    result.unread = row_bytes(&row, &result.unread_length);
    result.count = (size_t)row_int64(&row, (int64_t)claim_read_count(answer));
    result.unread_bytes = (size_t)row_int64(&row, 0);
    return result;
}

struct claimed claim_read_message(const struct answer *answer, size_t index)
{
    struct row row = {.result = answer->results[READ], .index = (int)index};
    struct claimed message;

    message.id = row_int64(&row, 0);
    memcpy(&message.place, row_text(&row), sizeof message.place);
    message.is_ordered = row_bool(&row);
    message.is_first_attempt = row_bool(&row);
    message.failures = (unsigned)row_int64(&row, 0);
    message.expires_in = row_int64(&row, NEVER);
    message.reached_ago = row_int64(&row, NEVER);
    message.idempotency_key = row_text(&row);
    message.method = row_text(&row);
    message.path = row_text(&row);
    message.headers = row_text(&row);
    message.body = row_bytes(&row, &message.body_length);
    message.is_json = message.body != nullptr;
    if (message.is_json) { /* binary jsonb is a version byte, then the text */
        message.body++;
        message.body_length--;
    } else {
        message.body = row_bytes(&row, &message.body_length);
    }
    return message;
}

void claim_fire_timers(struct store *store, const char *endpoint, answer_callback *on_answer,
                       void *context)
{
    struct job job = store_job(sql_fire_timers, on_answer, context);

    params_text(&job.statements[0].params, endpoint);
    store_run(store, WORK_CLAIM, &job);
}

usec claim_read_next_timer(const struct answer *answer)
{
    return row_int64(&(struct row){.result = answer->results[0]}, NEVER);
}
