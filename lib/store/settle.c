#include "store/settle.h"

#include "base/alloc.h"
#include "embedded/sql.h"
#include "store/pool.h"
#include "store/row.h"

#include <stdlib.h>
#include <string.h>

/* The messages of a settlement, or those of them that one statement is for, as columns. */
struct columns {
    bool any_ordered;
    struct array ids, claims, phases, causes, effects, delays, statuses, errors, responses, headers;
};

static struct columns empty_columns(void)
{
    const struct array numbers = {.type = ARRAY_OF_INT64};
    const struct array words = {.type = ARRAY_OF_TEXT};
    const struct array bytes = {.type = ARRAY_OF_BYTEA};

    return (struct columns){.ids = numbers,
                            .claims = numbers,
                            .phases = words,
                            .causes = words,
                            .effects = words,
                            .delays = numbers,
                            .statuses = numbers,
                            .errors = bytes,
                            .responses = bytes,
                            .headers = bytes};
}

static void add_claim(struct columns *columns, const struct settled *message)
{
    columns->any_ordered |= message->is_ordered;
    array_int64(&columns->ids, message->id);
    array_int64(&columns->claims, message->claim);
}

static void add_response(struct columns *columns, const struct settled *message)
{
    array_int64_unless(&columns->statuses, message->status, 0);
    array_bytes(&columns->responses,
                message->status != 0 ? buffer_text(&message->response) : nullptr,
                message->response.length);
}

static void add_failure(struct columns *columns, const struct settled *message)
{
    array_int64_unless(&columns->delays, message->delay, KEEP_PLACE);
    array_text(&columns->errors, message->error);
}

static void pass_claims(struct params *params, struct columns *columns)
{
    params_array(params, &columns->ids);
    params_array(params, &columns->claims);
}

static struct statement start_statement(const char *sql, const struct settlement *settlement,
                                        struct columns *columns)
{
    struct statement statement = {.sql = sql};

    params_text(&statement.params, settlement->endpoint);
    params_int64(&statement.params, settlement->epoch);
    params_bool(&statement.params, columns->any_ordered);
    pass_claims(&statement.params, columns);
    return statement;
}

static int by_place(const void *a, const void *b)
{
    return memcmp(&(*(const struct settled *const *)a)->place,
                  &(*(const struct settled *const *)b)->place, sizeof(struct place));
}

static struct statement for_delivered(const struct settlement *settlement)
{
    struct columns columns = empty_columns();
    struct array places = {.type = ARRAY_OF_TID};

    qsort(settlement->messages, settlement->count, sizeof *settlement->messages, by_place);
    for (size_t i = 0; i < settlement->count; i++) {
        const struct settled *message = settlement->messages[i];

        if (message->is_delivered) {
            add_claim(&columns, message);
            array_bytes(&places, &message->place, sizeof message->place);
            if (settlement->history > 0)
                add_response(&columns, message);
        }
    }

    struct statement statement = start_statement(sql_settle_delivered, settlement, &columns);

    params_int64(&statement.params, settlement->history);
    params_array(&statement.params, &columns.statuses);
    params_array(&statement.params, &columns.responses);
    params_array(&statement.params, &places);
    return statement;
}

static struct statement for_kept(const struct settlement *settlement)
{
    struct columns columns = empty_columns();

    for (size_t i = 0; i < settlement->count; i++) {
        const struct settled *message = settlement->messages[i];

        if (!message->is_delivered) {
            add_claim(&columns, message);
            add_failure(&columns, message);
            add_response(&columns, message);
            array_text(&columns.phases, phase_name(message->phase));
            array_text(&columns.causes, message->cause);
            array_text(&columns.effects, message->effect);
            array_text(&columns.headers, message->response_headers);
        }
    }

    struct statement statement = start_statement(sql_settle_kept, settlement, &columns);
    struct array *in_order[] = {&columns.phases,    &columns.causes,   &columns.effects,
                                &columns.delays,    &columns.statuses, &columns.errors,
                                &columns.responses, &columns.headers};

    for (size_t i = 0; i < COUNT_OF(in_order); i++)
        params_array(&statement.params, in_order[i]);
    params_int64_unless(&statement.params, settlement->key_lifetime, NEVER);
    params_int64(&statement.params, settlement->hold_for);
    return statement;
}

static struct statement for_unfinished(const struct settlement *settlement)
{
    struct columns columns = empty_columns();
    struct statement statement = {.sql = sql_settle_unfinished};

    for (size_t i = 0; i < settlement->count; i++) {
        add_claim(&columns, settlement->messages[i]);
        add_failure(&columns, settlement->messages[i]);
    }
    params_int64(&statement.params, settlement->epoch);
    pass_claims(&statement.params, &columns);
    params_array(&statement.params, &columns.delays);
    params_array(&statement.params, &columns.errors);
    return statement;
}

void settle_send(struct store *store, const struct settlement *settlement,
                 answer_callback *on_answer, void *context)
{
    struct job job = store_job(nullptr, on_answer, context);
    struct statement *next = job.statements;
    size_t delivered = 0;

    for (size_t i = 0; i < settlement->count; i++)
        delivered += settlement->messages[i]->is_delivered;
    if (delivered > 0)
        *next++ = for_delivered(settlement);
    if (delivered < settlement->count)
        *next =
            settlement->phase == PHASE_PENDING ? for_kept(settlement) : for_unfinished(settlement);
    store_run(store, WORK_SETTLE, &job);
}

void settle_by_function(struct store *store, enum store_work work,
                        const struct settlement *settlement, usec timeout,
                        answer_callback *on_answer, void *context)
{
    struct job job = store_job(sql_limit_transaction, on_answer, context);
    struct statement *run = &job.statements[1];
    struct columns columns = empty_columns();

    job.timeout += timeout;
    params_int64(&job.statements[0].params, timeout);
    for (size_t i = 0; i < settlement->count; i++)
        add_claim(&columns, settlement->messages[i]);
    params_text(&run->params, settlement->endpoint);
    params_int64(&run->params, settlement->epoch);
    pass_claims(&run->params, &columns);
    params_int64(&run->params, settlement->history);
    if (settlement->phase == PHASE_PENDING) {
        run->sql = sql_run_function;
        params_text(&run->params, settlement->function);
        params_bool(&run->params, settlement->on_success != nullptr);
    } else {
        run->sql = sql_run_follow_ups;
        params_text(&run->params, settlement->on_success);
        params_text(&run->params, settlement->on_failure);
    }
    store_run(store, work, &job);
}

bool settle_was_locked_out(const struct answer *answer, int64_t id)
{
    for (int i = 0; i < JOB_MAX_STATEMENTS && answer->results[i] != nullptr; i++)
        for (int index = 0; index < PQntuples(answer->results[i]); index++)
            if (row_int64(&(struct row){.result = answer->results[i], .index = index}, 0) == id)
                return true;
    return false;
}
