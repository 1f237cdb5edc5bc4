#include "relay/health.h"

#include "relay/backoff.h"

#include <stdio.h>
#include <sys/param.h>

constexpr usec FIRST_PROBE_GAP = 100 * MILLISECOND;
constexpr usec LONGEST_PROBE_GAP = 2 * SECOND;
constexpr usec STUMBLE = 300 * MILLISECOND;
/* For a 429 that names no time. */
constexpr usec LONGEST_OWN_HOLD = MINUTE;
/* An outage may spend this many untried messages at once, and more at gaps that double up to this.
 */
constexpr int UNTRIED_BUDGET = 8;
constexpr usec UNTRIED_INTERVAL = 30 * MINUTE;
constexpr int ROTATION = 4;

static void note_error(struct health *health, const char *error)
{
    snprintf(health->error, sizeof health->error, "%s", error != nullptr ? error : "");
}

void health_mark_down(struct health *health, const char *error, usec now)
{
    note_error(health, error);
    if (health->is_down)
        return;
    health->is_down = true;
    health->down_since = health->probe_at = now;
    health->probe_turn = 0;
    health->probing = (struct probing){};
}

void health_inherit(struct health *health, const struct lease *lease, usec now)
{
    note_error(health, lease->error);
    if (lease->down_for == NEVER)
        return;
    health_mark_down(health, lease->error, now - lease->down_for - STUMBLE);
    health->probing = lease->probing;
    health->probe_at = now - lease->idle_for + lease->probing.gap;
}

static void note_answer(struct health *health, usec now)
{
    health->is_down = false;
    health->witness_count = 0;
    health->answered_at = now;
}

static void hold(struct health *health, const struct endpoint_config *settings,
                 const struct attempt *attempt, const struct reply *reply, usec now)
{
    /* Calls that were already in flight are all refused together, and count once. */
    bool is_new = now >= health->held_until || attempt->started_at > health->held_at;

    if (is_new) {
        health->holds++;
        health->held_at = now;
    }

    usec own = MIN(backoff_delay(&settings->retry, MAX(health->holds, 1), 0), LONGEST_OWN_HOLD);

    if (reply->retry_after > 0 || is_new)
        health->held_until =
            MAX(health->held_until, now + (reply->retry_after > 0 ? reply->retry_after : own));
    note_error(health, reply->error);
}

static bool has_enough_witnesses(struct health *health, const struct attempt *attempt,
                                 const struct reply *reply)
{
    /* A request that never left cannot be at fault, whatever its past. */
    usec failing_since = reply->effect == EFFECT_NONE
                             ? attempt->started_at
                             : MIN(attempt->started_at, attempt->reached_at);

    if (failing_since < health->answered_at)
        return false;
    for (size_t i = 0; i < health->witness_count; i++)
        if (health->witnesses[i] == attempt->message_id)
            return false;
    if (health->witness_count < HEALTH_WITNESSES)
        health->witnesses[health->witness_count++] = attempt->message_id;
    return health->witness_count == HEALTH_WITNESSES;
}

static void delay_next_probe(struct health *health, const struct endpoint_config *settings,
                             const struct reply *reply, usec now)
{
    /* Under at_most_once, a probe that may have arrived has cost a message. */
    bool was_costly = settings->delivery == AT_MOST_ONCE && reply->effect != EFFECT_NONE;
    usec longest = was_costly ? MAX(settings->retry.max, LONGEST_PROBE_GAP) : LONGEST_PROBE_GAP;

    health->probing.gap = MIN(MAX(2 * health->probing.gap, FIRST_PROBE_GAP), longest);
    health->probe_at = now + health->probing.gap;
}

void health_observe(struct health *health, const struct endpoint_config *settings,
                    const struct attempt *attempt, const struct reply *reply, usec now)
{
    switch (reply->sign) {
    case SIGN_NONE:
        return;
    case SIGN_ALIVE:
        note_answer(health, now);
        if (now >= health->held_until)
            health->holds = 0;
        return;
    case SIGN_THROTTLED:
        note_answer(health, now);
        hold(health, settings, attempt, reply, now);
        return;
    case SIGN_UNREACHABLE:
        if (health->is_down || has_enough_witnesses(health, attempt, reply))
            health_mark_down(health, reply->error, now);
        break;
    case SIGN_NOT_READY:
        health_mark_down(health, reply->error, now);
        break;
    }
    if (health->is_down && attempt->is_probe)
        delay_next_probe(health, settings, reply, now);
}

usec health_report_down_at(const struct health *health)
{
    return health->is_down ? health->down_since + STUMBLE : NEVER;
}

static usec untried_budget(usec down_for)
{
    usec budget = UNTRIED_BUDGET + down_for / UNTRIED_INTERVAL;

    for (usec step = SECOND; step <= MIN(down_for, UNTRIED_INTERVAL); step *= 2)
        budget++;
    return budget;
}

enum probe health_choose_probe(struct health *health, usec now)
{
    if (health->probe_turn % 2 == 0 &&
        health->probing.untried_spent >= untried_budget(now - health->down_since))
        health->probe_turn++;

    unsigned turn = health->probe_turn++ % (2 * ROTATION);

    if (turn % 2 == 0)
        return PROBE_NEWEST;
    return turn == 1 ? PROBE_OLDEST : PROBE_NEXT;
}

void health_spend_untried(struct health *health)
{
    health->probing.untried_spent++;
}
