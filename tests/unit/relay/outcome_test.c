#include "relay/outcome.h"

#include "support/test.h"

static char function_name[] = "shop.f";
static const struct reply timed_out = {.verdict = VERDICT_RETRY, .effect = EFFECT_UNKNOWN};

struct scene {
    struct endpoint_config settings;
    struct message *message;
};

static int set_scene(void **state)
{
    static struct scene scene;
    const struct claimed claimed = {.id = 1, .expires_in = NEVER, .reached_ago = NEVER, .path = ""};

    scene = (struct scene){
        .settings = {.retry = {.first = SECOND, .max = MINUTE, .give_up_after = HOUR}},
        .message = message_new(&claimed, 1, PHASE_PENDING, 0),
    };
    *state = &scene;
    return 0;
}

static int clear_scene(void **state)
{
    message_free(((struct scene *)*state)->message);
    return 0;
}

static const struct settled *after(struct scene *scene, struct reply reply, bool is_blameless)
{
    outcome_from_reply(scene->message, &scene->settings, &reply, is_blameless, 0);
    return &scene->message->outcome;
}

static void a_message_with_a_follow_up_stays_until_that_has_run(void **state)
{
    struct scene *scene = *state;

    scene->settings.on_success = function_name;

    const struct settled *outcome = after(scene, (struct reply){.status = 201}, false);

    assert_false(outcome->is_delivered);
    assert_int_equal(outcome->phase, PHASE_FINISHING);
    assert_int_equal(outcome->status, 201);
}

static void a_retry_waits_for_the_backoff_or_the_receiver(void **state)
{
    struct scene *scene = *state;

    scene->message->failures = 2;
    assert_int_equal(after(scene, timed_out, false)->delay, 4 * SECOND);
    assert_int_equal(
        after(scene, (struct reply){.verdict = VERDICT_RETRY, .retry_after = HOUR}, false)->delay,
        HOUR);
}

static void a_probe_spends_nothing_of_the_budget(void **state)
{
    struct scene *scene = *state;

    scene->settings.retry.attempts = 1;
    assert_int_equal(after(scene, timed_out, true)->phase, PHASE_PENDING);
    assert_int_equal(scene->message->outcome.delay, KEEP_PLACE);
    assert_string_equal(after(scene, timed_out, false)->cause, "gave_up");
}

static void at_most_once_repeats_only_what_had_no_effect(void **state)
{
    struct scene *scene = *state;

    scene->settings.delivery = AT_MOST_ONCE;
    assert_null(after(scene, (struct reply){.verdict = VERDICT_RETRY}, false)->cause);
    assert_int_equal(after(scene, timed_out, true)->phase, PHASE_DEAD);
    assert_string_equal(scene->message->outcome.effect, "unknown");
}

static void doubt_outlasts_a_later_refusal(void **state)
{
    const struct reply rejected = {.verdict = VERDICT_REJECTED, .effect = EFFECT_REFUSED};

    after(*state, timed_out, true);
    assert_string_equal(after(*state, rejected, false)->effect, "unknown");
}

static void only_a_message_that_may_have_arrived_gives_up(void **state)
{
    struct scene *scene = *state;

    assert_false(outcome_forbids_sending(scene->message, &scene->settings, 1000 * DAY));
    scene->message->reached_at = MINUTE;
    assert_false(outcome_forbids_sending(scene->message, &scene->settings, HOUR));
    assert_true(outcome_forbids_sending(scene->message, &scene->settings, HOUR + MINUTE));
    assert_string_equal(scene->message->outcome.cause, "gave_up");
    assert_null(scene->message->outcome.effect);
}

int main(void)
{
#define IN_SCENE(test) cmocka_unit_test_setup_teardown(test, set_scene, clear_scene)
    const struct CMUnitTest tests[] = {
        IN_SCENE(a_message_with_a_follow_up_stays_until_that_has_run),
        IN_SCENE(a_retry_waits_for_the_backoff_or_the_receiver),
        IN_SCENE(a_probe_spends_nothing_of_the_budget),
        IN_SCENE(at_most_once_repeats_only_what_had_no_effect),
        IN_SCENE(doubt_outlasts_a_later_refusal),
        IN_SCENE(only_a_message_that_may_have_arrived_gives_up),
    };

    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
