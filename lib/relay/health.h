/*
 * health.h - whether an endpoint is taking calls, judged from its replies.
 *
 *          three messages in a row find it unreachable, or it is not ready
 *     up ------------------------------------------------------------------> down
 *        <------------------------------------------------------------------
 *                                   any answer
 *
 * A message that was failing already when the endpoint answered another is not one of the three.
 *
 * While it is down, one call at a time probes it. Probes rotate among the few oldest messages, so
 * an outage starts the give_up_after clock of only those. Since those few may be the trouble, the
 * newest untried message gets a turn too, on a small budget.
 *
 * Apart from that, it is held for as long as the receiver asks. Nothing here reads a clock.
 */
#pragma once

#include "config/config.h"
#include "store/fleet.h"
#include "transport/call.h"

constexpr int HEALTH_WITNESSES = 3;

enum probe { PROBE_OLDEST, PROBE_NEXT, PROBE_NEWEST };

/* Zeroed, it is up. */
struct health {
    int64_t witnesses[HEALTH_WITNESSES]; /* messages that found it unreachable since it answered */
    size_t witness_count;
    usec answered_at;

    bool is_down;
    usec down_since;
    usec probe_at;
    unsigned probe_turn;
    struct probing probing; /* which passes from owner to owner */

    usec held_at, held_until;
    unsigned holds; /* in a row */

    char error[256]; /* why it is down or held */
};

struct attempt {
    int64_t message_id;
    usec started_at;
    usec reached_at; /* when an earlier attempt at that message first may have arrived, or NEVER */
    bool is_probe;
};

void health_observe(struct health *health, const struct endpoint_config *settings,
                    const struct attempt *attempt, const struct reply *reply, usec now);

void health_mark_down(struct health *health, const char *error, usec now);

/* Carries on where the endpoint's former owner left off. */
void health_inherit(struct health *health, const struct lease *lease, usec now);

/* When being down is worth reporting, since a stumble is over sooner; NEVER while it is up. */
usec health_report_down_at(const struct health *health);

/* Which message the next probe should be. Call health_spend_untried() if NEWEST finds an untried
 * one. */
enum probe health_choose_probe(struct health *health, usec now);
void health_spend_untried(struct health *health);
