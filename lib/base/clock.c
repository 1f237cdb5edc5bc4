#include "base/clock.h"

#include <stdatomic.h>
#include <time.h>

static _Atomic usec date_offset;

static usec read_clock(clockid_t id)
{
    struct timespec now;

    clock_gettime(id, &now);
    return now.tv_sec * SECOND + now.tv_nsec / 1000;
}

usec clock_now(void)
{
    return read_clock(CLOCK_BOOTTIME);
}

usec clock_date(void)
{
    usec offset = date_offset;

    return offset != 0 ? clock_now() + offset : read_clock(CLOCK_REALTIME);
}

void clock_set_date(usec date)
{
    date_offset = date - clock_now();
}

struct timeval clock_timeval(usec duration)
{
    if (duration < 0)
        duration = 0;
    return (struct timeval){.tv_sec = duration / SECOND, .tv_usec = duration % SECOND};
}
