/* alarm.h - runs a part's step function: soon when woken, and again at the time that it returns. */
#pragma once

#include "base/clock.h"

struct alarm;
struct event_base;

/* Returns when to run next, or NEVER. */
typedef usec alarm_step(void *context, usec now);

/* The first step runs soon. */
struct alarm *alarm_new(struct event_base *loop, alarm_step *step, void *context);

/* Not from within its own step. */
void alarm_free(struct alarm *alarm);

/* The step runs once the current callback has returned, however often this is called. */
void alarm_wake(struct alarm *alarm);

/* Whether `time` has come. If not, lowers `*next` to it. */
static inline bool has_come(usec time, usec now, usec *next)
{
    if (time > now && time < *next)
        *next = time;
    return time <= now;
}
