#include "relay/pacer.h"

#include "support/test.h"

/* Counts the calls of a sender that always has work, and looks every `tick`. */
static int count_calls(struct pacer *pacer, double rate, usec from, usec until, usec tick)
{
    int calls = 0;

    for (usec now = from; now < until; now += tick)
        for (; pacer_next_turn(pacer, rate) <= now; calls++)
            pacer_take_turn(pacer, rate, now);
    return calls;
}

static void a_high_rate_is_reached_despite_coarse_timers(void **)
{
    struct pacer pacer = {.last_turn = 0};

    assert_in_range(count_calls(&pacer, 30000, 0, SECOND + 1, MILLISECOND), 29999, 30000);
}

static void a_pause_earns_no_burst(void **)
{
    struct pacer pacer = {.last_turn = 0};

    assert_int_equal(count_calls(&pacer, 100, HOUR, HOUR + 5 * MILLISECOND, 100), 1);
    assert_int_equal(
        count_calls(&pacer, 100, HOUR + 5 * MILLISECOND, HOUR + 995 * MILLISECOND, 100), 99);
}

static void a_former_owners_last_call_counts(void **)
{
    assert_int_equal(pacer_next_turn(&(struct pacer){.last_turn = 5e6}, 0.5), 7 * SECOND);
}

static void no_rate_means_no_wait(void **)
{
    struct pacer pacer = {.last_turn = 0};

    for (int i = 0; i < 1000; i++)
        pacer_take_turn(&pacer, 0, SECOND);
    assert_true(pacer_next_turn(&pacer, 0) <= SECOND);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_high_rate_is_reached_despite_coarse_timers),
        cmocka_unit_test(a_pause_earns_no_burst),
        cmocka_unit_test(a_former_owners_last_call_counts),
        cmocka_unit_test(no_rate_means_no_wait),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
