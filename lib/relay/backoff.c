#include "relay/backoff.h"

#include <sys/param.h>

usec backoff_delay(const struct retry_config *retry, unsigned failures, uint64_t entropy)
{
    unsigned doublings = MIN(failures - 1, 62);
    usec longest = retry->first > retry->max >> doublings ? retry->max : retry->first << doublings;

    return longest - (usec)(entropy % (uint64_t)(longest / 2 + 1));
}
