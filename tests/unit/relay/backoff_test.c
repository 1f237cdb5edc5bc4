#include "relay/backoff.h"

#include "support/fuzz.h"
#include "support/test.h"

#include <limits.h>

static void the_longest_wait_doubles_up_to_max(void **)
{
    const struct retry_config retry = {.first = SECOND, .max = 10 * MINUTE};

    assert_int_equal(backoff_delay(&retry, 1, 0), SECOND);
    assert_int_equal(backoff_delay(&retry, 4, 0), 8 * SECOND);
    assert_int_equal(backoff_delay(&retry, 10, 0), 512 * SECOND);
    assert_int_equal(backoff_delay(&retry, 11, 0), 10 * MINUTE);
    assert_int_equal(backoff_delay(&retry, 10000, 0), 10 * MINUTE);
    assert_int_equal(backoff_delay(&retry, UINT_MAX, 0), 10 * MINUTE);
}

static void jitter_stays_in_the_upper_half(void **)
{
    for (unsigned long round = fuzz_begin(10000); round > 0; round--) {
        struct retry_config retry = {.first = 1 + (usec)fuzz_below(1000000000)};
        unsigned failures = 1 + (unsigned)fuzz_below(100);

        retry.max = retry.first * (1 + (usec)fuzz_below(1000000));

        usec longest = backoff_delay(&retry, failures, 0);

        assert_in_range(longest, retry.first, retry.max);
        assert_in_range(backoff_delay(&retry, failures, fuzz_below(INT_MAX)), longest / 2, longest);
    }
    assert_int_equal(backoff_delay(&(struct retry_config){.first = 1000, .max = 1000}, 1, 500),
                     500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_longest_wait_doubles_up_to_max),
        cmocka_unit_test(jitter_stays_in_the_upper_half),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
