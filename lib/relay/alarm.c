#include "relay/alarm.h"

#include "base/alloc.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/param.h>

struct alarm {
    alarm_step *step;
    void *context;
    struct event *wake;
    struct event *timer;
    usec set_for;
};

static void on_wake(evutil_socket_t, short what, void *argument)
{
    struct alarm *alarm = argument;
    usec now = clock_now();

    if (what & EV_TIMEOUT)
        alarm->set_for = NEVER;

    usec next = alarm->step(alarm->context, now);

    /* A timer that is too early is left alone: one idle step costs less than moving it each time.
     */
    if (next < alarm->set_for) {
        struct timeval wait = clock_timeval(MIN(next - now, DAY));

        alarm->set_for = next;
        evtimer_add(alarm->timer, &wait);
    }
}

struct alarm *alarm_new(struct event_base *loop, alarm_step *step, void *context)
{
    struct alarm *alarm = xmalloc(sizeof *alarm);

    *alarm = (struct alarm){
        .step = step,
        .context = context,
        .wake = must(event_new(loop, -1, 0, on_wake, alarm)),
        .timer = must(evtimer_new(loop, on_wake, alarm)),
        .set_for = NEVER,
    };
    alarm_wake(alarm);
    return alarm;
}

void alarm_free(struct alarm *alarm)
{
    event_free(alarm->wake);
    event_free(alarm->timer);
    free(alarm);
}

void alarm_wake(struct alarm *alarm)
{
    event_active(alarm->wake, 0, 0);
}
