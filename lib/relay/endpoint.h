/*
 * endpoint.h - an endpoint, for as long as this relay holds one lease on it.
 *
 *     owned -> handing over -> finished (the heartbeat gives the lease up)
 *        `---------`------------`------> lost (the lease is gone) -> freed
 *
 * Only an owned endpoint claims and starts work. One that is handing over still finishes and
 * records its calls; one that is lost records nothing.
 */
#pragma once

#include "relay/lane.h"
#include "relay/pacer.h"
#include "relay/state.h"
#include "store/fleet.h"

struct endpoint {
    TAILQ_ENTRY(endpoint) link;
    struct relay *relay;
    struct alarm *alarm;
    char *name;
    int64_t epoch;

    const struct config *config;
    const struct endpoint_config *settings; /* nullptr if it was leased but never in the file */
    struct route *route;                    /* nullptr for a function */
    unsigned edition;                       /* counts reloads */
    struct stats *stats;

    bool has_heir;
    bool is_handing_over;
    bool is_lost;
    bool is_paused;
    int64_t others_calls; /* or NOT_HANDING_OVER */

    struct lane pending, finishing;
    struct health health;
    struct pacer pacer;
    bool is_probing;

    usec hold_recorded;    /* `held_until` as the database has it, or is being sent it */
    usec hold_recorded_at; /* NEVER while that is unanswered */
    usec timers_due_at;
    usec firing_date; /* 0: timers are not being fired */

    const char *condition; /* as last logged */
    struct lease_report reported, reporting;
    struct log_ration failure_log, death_log, condition_log;
};

struct endpoint *endpoint_new(struct relay *relay, const struct lease *lease, usec now);

/* It must be quiet. */
void endpoint_free(struct endpoint *endpoint);

void endpoint_wake(struct endpoint *endpoint);

/* Takes up the relay's current file; hands over if that no longer names it. */
void endpoint_reload(struct endpoint *endpoint);

/* What a heartbeat that was sent at `asked_at` says of its lease. */
void endpoint_update(struct endpoint *endpoint, const struct lease *lease, usec asked_at, usec now);
void endpoint_hand_over(struct endpoint *endpoint);
void endpoint_lose(struct endpoint *endpoint);

/* Fills in `reporting`. True if that differs from `reported`. */
bool endpoint_prepare_report(struct endpoint *endpoint, usec now);

/* It holds no message, and awaits no answer. */
bool endpoint_is_quiet(const struct endpoint *endpoint);

void endpoint_expect_timers(struct endpoint *endpoint, usec time);

/* The rest is for its lanes. */

bool endpoint_makes_calls(const struct endpoint *endpoint, const struct lane *lane);

/* What former owners leave of `concurrency`. */
size_t endpoint_concurrency(const struct endpoint *endpoint);

/* Whether `rate` lets a call start now. If so, counts it; if not, lowers `*next`. */
bool endpoint_take_turn(struct endpoint *endpoint, usec now, usec *next);

/* Cuts a demand for calls down to what `rate` will soon allow. */
struct demand endpoint_pace_demand(const struct endpoint *endpoint, struct demand demand, usec now,
                                   usec *next);

void endpoint_observe(struct endpoint *endpoint, const struct attempt *attempt,
                      const struct reply *reply, usec now);
void endpoint_count_attempt(struct endpoint *endpoint, const struct settled *outcome);

/* The hold that a settlement should carry, or 0; then, whether that settlement committed. */
usec endpoint_hold_to_record(struct endpoint *endpoint, usec now);
void endpoint_note_hold_recorded(struct endpoint *endpoint, bool committed, usec now);
