#include "transport/http/crew.h"

#include <sys/param.h>

void crew_init(struct crew *crew, struct hub *hub, long cores)
{
    *crew = (struct crew){.hub = hub, .spread = (size_t)MIN(MAX(cores, 1), CREW_SIZE - 1)};
}

void crew_free(struct crew *crew)
{
    crew_tell(crew, sender_free);
}

size_t crew_assign(struct crew *crew, const size_t own[CREW_SIZE])
{
    size_t taken = 0;
    size_t best = 0;
    size_t fewest = SIZE_MAX;

    for (size_t i = 0; i < CREW_SIZE; i++)
        taken += own[i] > 0;
    for (size_t i = 0; i < CREW_SIZE; i++) {
        bool is_eligible = taken < crew->spread ? own[i] == 0 : own[i] > 0;

        if (is_eligible && crew->channel_counts[i] < fewest) {
            best = i;
            fewest = crew->channel_counts[i];
        }
    }
    crew->channel_counts[best]++;
    return best;
}

void crew_unassign(struct crew *crew, size_t index)
{
    crew->channel_counts[index]--;
}

struct sender *crew_sender(struct crew *crew, size_t index)
{
    if (crew->senders[index] == nullptr)
        crew->senders[index] = sender_new(crew->hub);
    return crew->senders[index];
}

void crew_tell(struct crew *crew, void (*action)(struct sender *))
{
    for (size_t i = 0; i < CREW_SIZE; i++)
        if (crew->senders[i] != nullptr)
            action(crew->senders[i]);
}
