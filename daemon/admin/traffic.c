#include "admin/traffic.h"

#include "base/alloc.h"

#include <event2/event.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

constexpr int STEP_SECONDS = 2;
constexpr int POINTS = 300;

struct point {
    float delivered, failed; /* a second */
    float median, p99;       /* seconds; 0 if no call ended */
};

struct trail {
    struct stats seen;
    struct point *points; /* a ring of POINTS, or nullptr while all would be zero */
};

/* What happened during one step. */
struct change {
    uint64_t delivered, failed;
    uint64_t durations[DURATION_BUCKETS];
};

struct traffic {
    const struct relay *relay;
    const struct config *config;
    struct trail *trails; /* one for each of its endpoints */
    struct trail total;
    struct event *timer;
    size_t steps;
    usec stepped_at;
};

/* Interpolates within the bucket, as Prometheus does. */
static float quantile(const uint64_t durations[DURATION_BUCKETS], double share)
{
    double rank = 0;
    double lower = 0;

    for (size_t i = 0; i < DURATION_BUCKETS; i++)
        rank += share * (double)durations[i];
    if (rank == 0)
        return 0;
    for (size_t i = 0; stats_duration_bounds[i] != NEVER; i++) {
        double upper = (double)stats_duration_bounds[i] / SECOND;
        double count = (double)durations[i];

        if (rank <= count)
            return (float)(lower + (upper - lower) * rank / count);
        rank -= count;
        lower = upper;
    }
    return (float)lower;
}

static uint64_t failures(const struct stats *stats)
{
    return stats->attempts[ATTEMPT_RETRY] + stats->attempts[ATTEMPT_DEAD];
}

static void add_change(struct change *change, const struct stats *before, const struct stats *after)
{
    change->delivered += after->delivered - before->delivered;
    change->failed += failures(after) - failures(before);
    for (size_t i = 0; i < DURATION_BUCKETS; i++)
        change->durations[i] += after->durations[i] - before->durations[i];
}

static void record(struct trail *trail, size_t step, const struct change *change, double elapsed)
{
    struct point point = {
        .delivered = (float)((double)change->delivered / elapsed),
        .failed = (float)((double)change->failed / elapsed),
        .median = quantile(change->durations, 0.5),
        .p99 = quantile(change->durations, 0.99),
    };

    if (trail->points == nullptr && point.delivered + point.failed + point.p99 > 0)
        trail->points = xcalloc(POINTS, sizeof *trail->points);
    if (trail->points != nullptr)
        trail->points[step % POINTS] = point;
}

static void on_step(evutil_socket_t, short, void *context)
{
    struct traffic *traffic = context;
    usec now = clock_now();
    double elapsed = fmax((double)(now - traffic->stepped_at) / SECOND, STEP_SECONDS / 2.0);
    struct change total = {};

    for (size_t i = 0; i < traffic->config->endpoint_count; i++) {
        const struct stats *stats = relay_stats(traffic->relay, traffic->config->endpoints[i].name);
        struct trail *trail = &traffic->trails[i];
        struct change change = {};

        add_change(&change, &trail->seen, stats);
        add_change(&total, &trail->seen, stats);
        record(trail, traffic->steps, &change, elapsed);
        trail->seen = *stats;
    }
    record(&traffic->total, traffic->steps++, &total, elapsed);
    traffic->stepped_at = now;
}

static struct trail *find_trail(const struct traffic *traffic, const char *name)
{
    const struct endpoint_config *endpoint =
        traffic->config != nullptr ? config_find_endpoint(traffic->config, name) : nullptr;

    return endpoint != nullptr ? &traffic->trails[endpoint - traffic->config->endpoints] : nullptr;
}

struct traffic *traffic_new(struct event_base *loop)
{
    struct traffic *traffic = xcalloc(1, sizeof *traffic);

    traffic->timer = must(event_new(loop, -1, EV_PERSIST, on_step, traffic));
    return traffic;
}

void traffic_free(struct traffic *traffic)
{
    traffic_follow(traffic, nullptr, nullptr);
    event_free(traffic->timer);
    free(traffic);
}

void traffic_follow(struct traffic *traffic, const struct relay *relay, const struct config *config)
{
    size_t count = config != nullptr ? config->endpoint_count : 0;
    struct trail *trails = xcalloc(count + 1, sizeof *trails);

    for (size_t i = 0; i < count; i++) {
        struct trail *former = find_trail(traffic, config->endpoints[i].name);

        if (former != nullptr) {
            trails[i] = *former;
            former->points = nullptr;
        } else {
            trails[i].seen = *relay_stats(relay, config->endpoints[i].name);
        }
    }
    for (size_t i = 0; traffic->config != nullptr && i < traffic->config->endpoint_count; i++)
        free(traffic->trails[i].points);
    free(traffic->trails);

    if (config == nullptr) {
        free(trails);
        free(traffic->total.points);
        event_del(traffic->timer);
        *traffic = (struct traffic){.timer = traffic->timer};
        return;
    }
    if (traffic->config == nullptr) {
        traffic->stepped_at = clock_now();
        event_add(traffic->timer, &(struct timeval){.tv_sec = STEP_SECONDS});
    }
    traffic->relay = relay;
    traffic->config = config;
    traffic->trails = trails;
}

static json_t *latency(float seconds)
{
    return seconds > 0 ? json_real(seconds) : json_null();
}

json_t *traffic_describe(const struct traffic *traffic, const char *endpoint)
{
    const struct trail *trail =
        endpoint != nullptr ? find_trail(traffic, endpoint) : &traffic->total;
    size_t first = traffic->steps > POINTS ? traffic->steps - POINTS : 0;
    json_t *points = must(json_array());

    for (size_t step = first; step < traffic->steps; step++) {
        struct point point = {};

        if (trail != nullptr && trail->points != nullptr)
            point = trail->points[step % POINTS];
        json_array_append_new(points, json_pack("[f, f, o, o]", point.delivered, point.failed,
                                                latency(point.median), latency(point.p99)));
    }
    return must(json_pack("{s:i, s:o}", "step", STEP_SECONDS, "points", points));
}
