/*
 * watch.h - notices work, and tells the endpoints.
 *
 * Awake, it polls: every millisecond just after something happened, then ever more slowly. Once all
 * has been quiet for a moment it secures the doorbell, looks once more, and sleeps until that
 * rings, with a slow poll underneath. It keeps the bell while rings are sparse, since a ring is
 * quicker than a poll, and lets go as soon as they crowd, so that a busy application stops ringing.
 *
 * The poll is the survey, which finds everything, including what cursors have passed. Dead rows
 * make it slow, so its share of the time is bounded; in between, endpoints that were busy just now
 * look alone.
 */
#pragma once

#include "relay/state.h"

struct watch *watch_new(struct relay *relay);
void watch_free(struct watch *watch);

/* Without notifications, as behind a pooler, it never sleeps. */
void watch_set_listening(struct watch *watch, bool is_listening);

/* When a lane that has just found work should look for more; NEVER while every enqueue rings. */
usec watch_next_poll(const struct watch *watch, usec now);

void watch_on_ring(struct watch *watch, const char *name);

/* Asks for a survey. `saw_work` also keeps the poll quick. */
void watch_look_soon(struct watch *watch, bool saw_work);
