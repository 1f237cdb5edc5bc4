/*
 * census.h - outbox.status, as fresh as can be afforded.
 *
 * Counting reads every message. So each round of askers begins with a look at the table's size. A
 * small table is counted while they wait, and they see all that was committed before they asked. A
 * large one is counted behind their backs, for a tenth of the time at most, and they get the last
 * count with its age. Nothing runs while nobody asks, and a count is dropped as soon as the
 * database fails to answer.
 */
#pragma once

#include "store/reports.h"

#include <jansson.h>

struct census;

struct tally {
    uint64_t round;      /* the same for askers who were answered together */
    json_t *status;      /* as admin_status.sql builds it; nullptr if there is no count */
    usec age;            /* of `status` */
    bool counting;       /* a newer one is on its way */
    const char *problem; /* why the database gave none, or nullptr */
};

/* `tally` is valid during the call only. */
typedef void census_callback(void *context, void *asker, const struct tally *tally);

struct census *census_new(struct event_base *loop, struct reports *reports);

/* Answers those who wait. Free `reports` first. */
void census_free(struct census *census);

/* Calls back once, within about a second, and never from within this call. */
void census_ask(struct census *census, census_callback *callback, void *context, void *asker);

/* An operator changed something, and should see it soon whatever that costs. */
void census_hurry(struct census *census);

/* What has been counted is of another database. */
void census_forget(struct census *census);
