#include "transport/http/crew.h"

#include "support/test.h"

static void add_channels(struct crew *crew, size_t own[CREW_SIZE], size_t count)
{
    while (count-- > 0)
        own[crew_assign(crew, own)]++;
}

static void a_busy_target_keeps_off_a_quiet_ones_thread(void **)
{
    for (long cores = 1; cores <= 8; cores++) {
        struct crew crew;
        size_t quiet[CREW_SIZE] = {};
        size_t busy[CREW_SIZE] = {};
        long threads = 0;

        crew_init(&crew, nullptr, cores);
        add_channels(&crew, quiet, 1);
        add_channels(&crew, busy, 60);
        for (size_t i = 0; i < CREW_SIZE; i++) {
            assert_false(quiet[i] > 0 && busy[i] > 0);
            threads += busy[i] >= 20;
        }
        assert_int_equal(threads, cores < CREW_SIZE ? cores : CREW_SIZE - 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_busy_target_keeps_off_a_quiet_ones_thread),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
