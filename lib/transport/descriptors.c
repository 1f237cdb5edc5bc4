#include "transport/descriptors.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <unistd.h>

/* For the relay, and for the event loops of the sender threads. */
constexpr int RESERVED = 56;

constexpr int PRESIZED = 16384;

/* In a process with threads, each doubling of the kernel's descriptor table stalls the thread that
 * causes it for tens of milliseconds. That must not be a sender, in the middle of a burst. */
static void grow_table(long size)
{
    int highest = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, (int)size - 1);

    if (highest >= 0)
        close(highest);
}

void descriptors_init(struct descriptors *descriptors)
{
    long limit = sysconf(_SC_OPEN_MAX);

    grow_table(MIN(limit, PRESIZED));
    descriptors->share = (size_t)MAX(limit - MAX(RESERVED, limit / 8), 8);
    atomic_init(&descriptors->used, 0);
}

bool descriptors_hold(struct descriptors *descriptors, size_t *held, size_t wanted)
{
    size_t used = descriptors->used;

    if (wanted == *held)
        return true;
    do {
        if (used - *held + wanted > descriptors->share)
            return false;
    } while (!atomic_compare_exchange_weak(&descriptors->used, &used, used - *held + wanted));
    *held = wanted;
    return true;
}

bool descriptors_scarce(const struct descriptors *descriptors)
{
    return descriptors->used > descriptors->share / 2;
}

size_t descriptors_call_capacity(const struct descriptors *descriptors)
{
    return descriptors->share / (DESCRIPTORS_MULTI + DESCRIPTORS_SOCKET);
}
