#include "relay/health.h"

#include "support/test.h"

static const struct endpoint_config usual = {.retry = {.first = SECOND, .max = 10 * MINUTE}};

/* A call that began just now. */
static void see(struct health *health, enum sign sign, int64_t id, usec now)
{
    const struct attempt attempt = {
        .message_id = id, .started_at = now, .is_probe = health->is_down};

    health_observe(health, &usual, &attempt, &(struct reply){.sign = sign}, now);
}

static void it_takes_three_different_messages_in_a_row(void **)
{
    struct health health = {};

    for (int i = 0; i < 100; i++)
        see(&health, SIGN_UNREACHABLE, 1 + i % 2, SECOND);
    assert_false(health.is_down);
    see(&health, SIGN_ALIVE, 9, SECOND);
    see(&health, SIGN_UNREACHABLE, 3, SECOND);
    see(&health, SIGN_UNREACHABLE, 4, SECOND);
    assert_false(health.is_down);
    see(&health, SIGN_UNREACHABLE, 5, SECOND);
    assert_true(health.is_down);
    see(&health, SIGN_ALIVE, 6, SECOND);
    assert_false(health.is_down);
}

static void calls_that_hung_while_others_were_answered_do_not_count(void **)
{
    struct health health = {};

    see(&health, SIGN_ALIVE, 9, 10 * SECOND);
    for (int64_t id = 1; id <= 5; id++)
        health_observe(&health, &usual, &(struct attempt){.message_id = id, .started_at = SECOND},
                       &(struct reply){.sign = SIGN_UNREACHABLE}, 31 * SECOND);
    assert_false(health.is_down);
}

static void a_long_outage_is_probed_often_but_spends_few_messages(void **)
{
    struct health health = {};
    int untried = 0;
    int run_of_next = 0;

    health_mark_down(&health, "refused", 0);
    for (usec now = 0; now < 30 * HOUR; now = health.probe_at) {
        enum probe probe = health_choose_probe(&health, now);

        if (probe == PROBE_NEWEST) {
            health_spend_untried(&health);
            untried++;
        } else {
            run_of_next = probe == PROBE_NEXT ? run_of_next + 1 : 0;
        }
        assert_true(run_of_next < 4);
        see(&health, SIGN_UNREACHABLE, 1, now);
        assert_in_range(health.probe_at - now, 100 * MILLISECOND, 2 * SECOND);
    }
    assert_in_range(untried, 8, 80);
}

static void untried_messages_get_turns_at_gaps_that_only_double(void **)
{
    struct health health = {};
    usec last_turn = 0;

    health_mark_down(&health, "HTTP 504", 0);
    for (usec now = 0; now < HOUR; now += SECOND) {
        if (health_choose_probe(&health, now) == PROBE_NEWEST) {
            health_spend_untried(&health);
            last_turn = now;
        }
        assert_true(now - last_turn <= last_turn + 2 * SECOND);
    }
}

static void probes_that_cost_a_message_grow_rare(void **)
{
    struct endpoint_config settings = usual;
    struct health health = {};

    settings.delivery = AT_MOST_ONCE;
    health_mark_down(&health, "HTTP 503", 0);
    for (int i = 0; i < 20; i++)
        health_observe(&health, &settings, &(struct attempt){.is_probe = true},
                       &(struct reply){.sign = SIGN_UNREACHABLE, .effect = EFFECT_UNKNOWN}, 0);
    assert_int_equal(health.probe_at, 10 * MINUTE);
}

static void a_hold_follows_the_receiver_or_else_backs_off(void **)
{
    struct health health = {};

    for (int64_t id = 1; id <= 32; id++)
        see(&health, SIGN_THROTTLED, id, SECOND);
    assert_int_equal(health.held_until, 2 * SECOND);
    see(&health, SIGN_THROTTLED, 1, 2 * SECOND);
    assert_int_equal(health.held_until, 4 * SECOND);
    health_observe(&health, &usual, &(struct attempt){},
                   &(struct reply){.sign = SIGN_THROTTLED, .retry_after = HOUR}, 3 * SECOND);
    see(&health, SIGN_ALIVE, 2, 3 * SECOND);
    assert_int_equal(health.held_until, HOUR + 3 * SECOND);
}

static void a_call_that_began_after_a_hold_makes_the_next_one_longer(void **)
{
    struct health health = {};

    see(&health, SIGN_THROTTLED, 1, SECOND);
    /* The database's copy of a hold ends a little later than ours. */
    health.held_until += MILLISECOND;
    see(&health, SIGN_THROTTLED, 1, 2 * SECOND);
    assert_int_equal(health.held_until, 4 * SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_takes_three_different_messages_in_a_row),
        cmocka_unit_test(calls_that_hung_while_others_were_answered_do_not_count),
        cmocka_unit_test(a_long_outage_is_probed_often_but_spends_few_messages),
        cmocka_unit_test(untried_messages_get_turns_at_gaps_that_only_double),
        cmocka_unit_test(probes_that_cost_a_message_grow_rare),
        cmocka_unit_test(a_hold_follows_the_receiver_or_else_backs_off),
        cmocka_unit_test(a_call_that_began_after_a_hold_makes_the_next_one_longer),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
