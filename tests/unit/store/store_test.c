/* The relay's jobs, through a real pool, against real PostgreSQL. */
#include "store/fleet.h"
#include "store/settle.h"

#include "base/alloc.h"
#include "support/database.h"
#include "support/test.h"

#include <event2/event.h>
#include <event2/thread.h>
#include <stdlib.h>

#define RELAY_ID "00000000-0000-0000-0000-000000000001"

struct rig {
    struct test_database *database;
    struct event_base *loop;
    struct store *store;
    int64_t epoch;

    /* From the latest answer. */
    bool is_answered;
    struct answer answer;
    struct claim_result result;
    int64_t first_id;
    bool was_locked_out;
};

static void on_answer(void *context, const struct answer *answer)
{
    struct rig *rig = context;

    rig->is_answered = true;
    rig->answer = *answer;
}

/* Every job has a deadline, so this ends. */
static bool await(struct rig *rig)
{
    while (!rig->is_answered)
        event_base_loop(rig->loop, EVLOOP_ONCE);
    rig->is_answered = false;
    return rig->answer.ok;
}

static const char *query(struct rig *rig, const char *sql)
{
    return test_database_query(rig->database, sql);
}

static void on_beat(void *context, const struct answer *answer)
{
    on_answer(context, answer);
    if (answer->ok)
        ((struct rig *)context)->epoch = fleet_read_lease(answer, 0).epoch;
}

static bool beat(struct rig *rig)
{
    const struct heartbeat heartbeat = {.relay_id = RELAY_ID,
                                        .host = "here",
                                        .lease = HOUR,
                                        .endpoints = (const char *[]){"shop"},
                                        .endpoint_count = 1};

    fleet_beat(rig->store, &heartbeat, MINUTE, on_beat, rig);
    return await(rig);
}

static void on_claimed(void *context, const struct answer *answer)
{
    struct rig *rig = context;

    on_answer(rig, answer);
    if (answer->ok)
        rig->result = claim_read_result(answer);
    if (answer->ok && claim_read_count(answer) > 0)
        rig->first_id = claim_read_message(answer, 0).id;
}

/* Holds `held`, unless that is 0. Returns how many it got. */
static int claim(struct rig *rig, int64_t number, int64_t held, size_t max_count, size_t max_bytes)
{
    const struct claim request = {.endpoint = "shop",
                                  .epoch = rig->epoch,
                                  .number = number,
                                  .held = &held,
                                  .held_count = held != 0,
                                  .max_count = max_count,
                                  .max_bytes = max_bytes,
                                  .is_call = true,
                                  .from = CURSOR_START,
                                  .recover = true};

    claim_send(rig->store, &request, on_claimed, rig);
    assert_true(await(rig));
    return (int)rig->result.count;
}

static void on_settled(void *context, const struct answer *answer)
{
    struct rig *rig = context;

    on_answer(rig, answer);
    rig->was_locked_out = answer->ok && settle_was_locked_out(answer, rig->first_id);
}

static void deliver_first(struct rig *rig, int64_t epoch, int64_t number)
{
    const struct settled message = {.id = rig->first_id, .claim = number, .is_delivered = true};
    const struct settlement settlement = {.endpoint = "shop",
                                          .epoch = epoch,
                                          .messages = (const struct settled *[]){&message},
                                          .count = 1};

    settle_send(rig->store, &settlement, on_settled, rig);
    assert_true(await(rig));
}

static void ignore_ring(void *, const char *)
{
}

static void ignore_alert(void *)
{
}

static void ignore_abandoned(void *, int64_t)
{
}

static int set_up(void **state)
{
    struct rig *rig = xcalloc(1, sizeof *rig);

    test_database_setup(state);
    rig->database = *state;
    rig->loop = event_base_new();
    rig->store = store_new(rig->loop, rig->database->conninfo, RELAY_ID,
                           &(struct store_listener){.on_ring = ignore_ring,
                                                    .on_alert = ignore_alert,
                                                    .on_abandoned = ignore_abandoned});
    *state = rig;
    return !beat(rig);
}

static int tear_down(void **state)
{
    struct rig *rig = *state;

    store_free(rig->store);
    event_base_free(rig->loop);
    *state = rig->database;
    free(rig);
    return test_database_teardown(state);
}

static void a_claim_never_takes_more_than_its_limit(void **state)
{
    struct rig *rig = *state;

    query(rig, "VACUUM ANALYZE outbox.message");
    query(rig,
          "INSERT INTO outbox.message (endpoint, ordering_key) "
          "SELECT 'shop', CASE WHEN n % 2 = 0 THEN n % 100 END FROM generate_series(1, 1000) n");
    for (int64_t number = 1; number <= 20; number++)
        assert_int_equal(claim(rig, number, number - 1, 7, 1000), 7);
    assert_true(rig->result.has_more);
}

static void a_claim_stops_at_its_bytes_but_takes_one_of_any_size(void **state)
{
    struct rig *rig = *state;

    query(rig, "SELECT outbox.enqueue('shop', body => repeat('x', 100000)::bytea) FROM "
               "generate_series(1, 9)");
    assert_int_equal(claim(rig, 1, 0, 9, 1), 1);
    assert_int_equal(claim(rig, 2, 1, 9, 250000), 2);
    assert_true(rig->result.has_more);
}

static void a_lost_claim_is_free_again_and_known_to_be_unsent(void **state)
{
    struct rig *rig = *state;

    query(rig, "SELECT outbox.enqueue('shop'), outbox.enqueue('shop', ordering_key => 'k')");
    assert_int_equal(claim(rig, 2, 0, 9, 1000), 2);
    assert_int_equal(claim(rig, 3, 2, 9, 1000), 0);
    assert_int_equal(claim(rig, 1, 0, 9, 1000), 0); /* an older one, arriving late */
    assert_int_equal(claim(rig, 4, 0, 9, 1000), 2);
    assert_string_equal(
        query(rig, "SELECT bool_and(attempts = 1 AND NOT outcome_unknown) FROM outbox.message"),
        "t");
}

static void a_dead_leases_claim_may_have_been_sent_and_cannot_settle(void **state)
{
    struct rig *rig = *state;
    int64_t old_epoch = rig->epoch;

    query(rig, "SELECT outbox.enqueue('shop')");
    assert_int_equal(claim(rig, 1, 0, 9, 1000), 1);
    query(rig, "DELETE FROM outbox.lease");
    deliver_first(rig, old_epoch, 1);
    assert_int_equal(claim(rig, 2, 0, 9, 1000), 0);
    assert_true(rig->result.was_refused);

    assert_true(beat(rig));
    assert_int_equal(claim(rig, 3, 0, 9, 1000), 1);
    assert_string_equal(query(rig, "SELECT attempts = 2 AND outcome_unknown FROM outbox.message"),
                        "t");
    deliver_first(rig, rig->epoch, 1);
    assert_string_equal(query(rig, "SELECT count(*) FROM outbox.message"), "1");
    deliver_first(rig, rig->epoch, 3);
    assert_string_equal(query(rig, "SELECT count(*) FROM outbox.message"), "0");
}

static void settling_never_waits_for_a_locked_row(void **state)
{
    struct rig *rig = *state;

    query(rig, "SELECT outbox.enqueue('shop')");
    assert_int_equal(claim(rig, 1, 0, 9, 1000), 1);
    query(rig, "BEGIN; SELECT FROM outbox.message FOR UPDATE");
    deliver_first(rig, rig->epoch, 1);
    assert_true(rig->was_locked_out);
    query(rig, "COMMIT");
    deliver_first(rig, rig->epoch, 1);
    assert_false(rig->was_locked_out);
    assert_string_equal(query(rig, "SELECT count(*) FROM outbox.message"), "0");
}

static void a_connection_serves_again_after_a_refusal_or_its_end(void **state)
{
    struct rig *rig = *state;

    query(rig, "ALTER SCHEMA outbox RENAME TO elsewhere");
    assert_false(beat(rig));
    assert_true(fleet_lacks_schema(&rig->answer));
    query(rig, "ALTER SCHEMA elsewhere RENAME TO outbox");
    assert_true(beat(rig));

    query(rig, "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity "
               "WHERE datname = current_database() AND application_name LIKE 'outboxd %'");
    assert_false(beat(rig));
    assert_string_equal(rig->answer.sqlstate, "");
    assert_true(beat(rig));
}

int main(void)
{
#define ON_RIG(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        ON_RIG(a_claim_never_takes_more_than_its_limit),
        ON_RIG(a_claim_stops_at_its_bytes_but_takes_one_of_any_size),
        ON_RIG(a_lost_claim_is_free_again_and_known_to_be_unsent),
        ON_RIG(a_dead_leases_claim_may_have_been_sent_and_cannot_settle),
        ON_RIG(settling_never_waits_for_a_locked_row),
        ON_RIG(a_connection_serves_again_after_a_refusal_or_its_end),
    };

    evthread_use_pthreads();
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
