#include "relay/outcome.h"

#include "base/alloc.h"
#include "relay/backoff.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

static bool must_not_repeat(const struct endpoint_config *settings)
{
    return settings->delivery == AT_MOST_ONCE && settings->kind != ENDPOINT_FUNCTION;
}

usec outcome_key_lifetime(const struct endpoint_config *settings)
{
    return must_not_repeat(settings) ? 0 : settings->retry.give_up_after;
}

static void replace(char **text, const char *with)
{
    free(*text);
    *text = with != nullptr ? xstrdup(with) : nullptr;
}

static void die(struct settled *outcome, const struct endpoint_config *settings, const char *cause)
{
    outcome->phase = settings->on_failure != nullptr ? PHASE_FINISHING : PHASE_DEAD;
    outcome->cause = cause;
}

bool outcome_forbids_sending(struct message *message, const struct endpoint_config *settings,
                             usec now)
{
    struct settled *outcome = &message->outcome;

    if (now >= message->expires_at) {
        die(outcome, settings, "expired");
        if (outcome->error == nullptr)
            replace(&outcome->error, "expires_at passed before it could be sent");
    } else if (now >= message->reached_at + outcome_key_lifetime(settings)) {
        die(outcome, settings, "gave_up");
    }
    return outcome->cause != nullptr;
}

static void keep_reply(struct settled *outcome, const struct reply *reply, bool in_full)
{
    size_t length = in_full ? reply->body.length : MIN(reply->body.length, RESPONSE_EXCERPT);

    outcome->status = reply->status;
    replace(&outcome->error, reply->error);
    replace(&outcome->response_headers,
            outcome->phase == PHASE_FINISHING ? reply->headers : nullptr);
    buffer_truncate(&outcome->response, 0);
    buffer_append(&outcome->response, reply->body.data, length);
}

static void note_effect(struct settled *outcome, enum effect effect)
{
    static const char *const names[] = {
        [EFFECT_NONE] = "none", [EFFECT_REFUSED] = "refused", [EFFECT_UNKNOWN] = "unknown"};

    assert(effect <= EFFECT_UNKNOWN);
    /* A member of a batch that was split has been sent before, and the worse effect stands. */
    for (enum effect worse = effect; worse <= EFFECT_UNKNOWN; worse++)
        if (outcome->effect == names[worse])
            return;
    outcome->effect = names[effect];
}

void outcome_from_reply(struct message *message, const struct endpoint_config *settings,
                        const struct reply *reply, bool is_blameless, uint64_t entropy)
{
    struct settled *outcome = &message->outcome;
    unsigned failures = message->failures + 1;

    if (reply->verdict == VERDICT_WITHHELD)
        return;
    if (reply->verdict == VERDICT_ACCEPTED) {
        outcome->effect = "accepted";
        outcome->is_delivered = settings->on_success == nullptr;
        if (!outcome->is_delivered)
            outcome->phase = PHASE_FINISHING;
        if (!outcome->is_delivered || settings->history > 0)
            keep_reply(outcome, reply, true);
        return;
    }

    bool is_last =
        !is_blameless && settings->retry.attempts > 0 && failures >= settings->retry.attempts;

    note_effect(outcome, reply->effect);
    if (reply->verdict == VERDICT_REJECTED && !is_blameless)
        die(outcome, settings, "rejected");
    else if (is_last || (must_not_repeat(settings) && reply->effect != EFFECT_NONE))
        die(outcome, settings, "gave_up");
    else if (!is_blameless)
        outcome->delay =
            MAX(backoff_delay(&settings->retry, failures, entropy), reply->retry_after);
    keep_reply(outcome, reply, outcome->phase == PHASE_FINISHING);
}

void outcome_from_failed_follow_up(struct message *message, const struct endpoint_config *settings,
                                   const char *error, uint64_t entropy)
{
    message->outcome.delay = backoff_delay(&settings->retry, message->failures + 1, entropy);
    replace(&message->outcome.error, error);
}
