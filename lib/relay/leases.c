#include "relay/leases.h"

#include "relay/endpoint.h"
#include "relay/watch.h"

#include <string.h>

static struct endpoint *adopt_lease(struct relay *relay, struct endpoint *before,
                                    const struct lease *lease, usec now)
{
    struct endpoint *endpoint = endpoint_new(relay, lease, now);

    log_event(LEVEL_DEBUG, endpoint->name, "leased, with epoch %lld", (long long)lease->epoch);
    if (before != nullptr)
        TAILQ_INSERT_BEFORE(before, endpoint, link);
    else
        TAILQ_INSERT_TAIL(&relay->endpoints, endpoint, link);
    return endpoint;
}

/* Walks the leases and the endpoints together, both in order of epoch. */
bool leases_match(struct relay *relay, const struct answer *answer, int count, usec now)
{
    struct endpoint *next = TAILQ_FIRST(&relay->endpoints);
    bool has_new = false;
    bool is_inheriting = false;

    for (int i = 0; i < count; i++) {
        struct lease lease = fleet_read_lease(answer, i);
        struct endpoint *endpoint;

        /* A different database may have given the same epoch to another endpoint. */
        for (; next != nullptr && next->epoch <= lease.epoch; next = TAILQ_NEXT(next, link)) {
            if (next->epoch == lease.epoch && !next->is_lost &&
                strcmp(next->name, lease.endpoint) == 0)
                break;
            endpoint_lose(next);
        }
        if (next != nullptr && next->epoch == lease.epoch) {
            endpoint = next;
            endpoint->reported = endpoint->reporting;
            next = TAILQ_NEXT(next, link);
        } else {
            endpoint = adopt_lease(relay, next, &lease, now);
            has_new = true;
        }
        endpoint_update(endpoint, &lease, answer->sent_at, now);
        is_inheriting |= lease.others_calls != NOT_HANDING_OVER;
    }
    for (; next != nullptr; next = TAILQ_NEXT(next, link))
        endpoint_lose(next);
    if (has_new) {
        relay_index_endpoints(relay);
        watch_look_soon(relay->watch, true);
    }
    return is_inheriting;
}

void leases_free_lost(struct relay *relay)
{
    bool any = false;

    for (struct endpoint *endpoint = TAILQ_FIRST(&relay->endpoints), *next; endpoint != nullptr;
         endpoint = next) {
        next = TAILQ_NEXT(endpoint, link);
        if (endpoint->is_lost && endpoint_is_quiet(endpoint)) {
            TAILQ_REMOVE(&relay->endpoints, endpoint, link);
            endpoint_free(endpoint);
            any = true;
        }
    }
    if (any)
        relay_index_endpoints(relay);
}
