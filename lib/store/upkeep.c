#include "store/upkeep.h"

#include "embedded/sql.h"
#include "store/pool.h"
#include "store/row.h"

void upkeep_prune(struct store *store, answer_callback *on_answer, void *context)
{
    struct job job = store_slow_job(sql_prune, on_answer, context);

    store_run(store, WORK_CHORES, &job);
}

bool upkeep_read_more_to_prune(const struct answer *answer)
{
    return row_bool(&(struct row){.result = answer->results[0]});
}

void upkeep_sample_enqueuers(struct store *store, const char *earlier, answer_callback *on_answer,
                             void *context)
{
    struct job job = store_slow_job(sql_sample_enqueuers, on_answer, context);

    params_text(&job.statements[0].params, earlier);
    store_run(store, WORK_CHORES, &job);
}

struct enqueuers upkeep_read_enqueuers(const struct answer *answer)
{
    struct row row = {.result = answer->results[0]};
    struct enqueuers enqueuers;

    enqueuers.next_id = row_int64(&row, 0);
    enqueuers.open = row_text(&row);
    enqueuers.earlier_have_ended = row_bool(&row);
    return enqueuers;
}

void upkeep_count_backlog(struct store *store, const char *const *endpoints, size_t count,
                          answer_callback *on_answer, void *context)
{
    struct job job = store_slow_job(sql_count_backlog, on_answer, context);

    params_texts(&job.statements[0].params, endpoints, count);
    store_run(store, WORK_CHORES, &job);
}

uint64_t upkeep_read_backlog(const struct answer *answer)
{
    return (uint64_t)row_int64(&(struct row){.result = answer->results[0]}, 0);
}

void upkeep_find_remaining(struct store *store, const char *const *endpoints, size_t count,
                           size_t given_up_count, answer_callback *on_answer, void *context)
{
    struct job job = store_slow_job(sql_remaining, on_answer, context);

    params_texts(&job.statements[0].params, endpoints, count);
    params_texts(&job.statements[0].params, endpoints, given_up_count);
    store_run(store, WORK_CHORES, &job);
}

struct remaining upkeep_read_remaining(const struct answer *answer)
{
    struct row row = {.result = answer->results[0]};
    struct remaining remaining;

    remaining.is_busy = row_bool(&row);
    remaining.has_leftovers = row_bool(&row);
    return remaining;
}
