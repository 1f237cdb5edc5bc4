#include "admin/census.h"

#include "base/alloc.h"
#include "base/error.h"
#include "base/log.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

/* Some 10,000 ordinary messages, which take milliseconds to count. */
constexpr long long SMALL_TABLE_BYTES = 8LL * 1024 * 1024;
/* How long askers wait for a database that should answer at once. */
constexpr usec PATIENCE = SECOND;
/* A large table may be nearly empty. If it was last counted within this, askers wait as long. */
constexpr usec MOMENT = 50 * MILLISECOND;
constexpr usec LONGEST_PAUSE = 250 * MILLISECOND; /* between rounds */
/* A count that only waited for a lock must not leave us blind for nine times as long. */
constexpr usec LONGEST_REST = 2 * MINUTE;
constexpr usec OLDEST_USABLE = 5 * MINUTE;
constexpr int REST_PER_COUNT = 9;
constexpr int PAUSE_PER_ROUND = 2;

struct asker {
    census_callback *callback;
    void *context;
    void *asker;
    STAILQ_ENTRY(asker) next;
};

STAILQ_HEAD(askers, asker);

struct census {
    struct reports *reports;

    struct askers present; /* in the round under way, if there is one */
    struct askers queued;  /* for the next: this one may have looked before they asked */
    uint64_t round;
    usec round_began_at;
    usec next_round_at;
    struct event *round_start;
    struct event *round_limit;
    bool sizing;
    bool wants_own_count; /* the round is for a small table, and its count has yet to start */

    bool counting;
    bool count_is_void;
    usec count_began_at;
    usec count_cost; /* of the last; NEVER before the first */
    usec next_count_at;
    bool hurried; /* the next count need not wait for that */

    json_t *status;
    usec status_at;
    struct error problem; /* empty if there is none */
    struct log_ration failures;
};

static void arm(struct event *timer, usec delay)
{
    struct timeval interval = clock_timeval(delay);

    evtimer_add(timer, &interval);
}

static bool in_round(const struct census *census)
{
    return !STAILQ_EMPTY(&census->present);
}

static void replace_status(struct census *census, json_t *status, const char *problem)
{
    json_decref(census->status);
    census->status = status;
    error_set(&census->problem, "%s", problem);
}

/* Counts again as soon as it is back. */
static void lose_database(struct census *census, const char *problem)
{
    replace_status(census, nullptr, problem);
    census_hurry(census);
}

static void end_round(struct census *census)
{
    struct tally tally = {.round = ++census->round, .counting = census->counting};
    usec pause;

    if (clock_now() - census->status_at > OLDEST_USABLE) {
        json_decref(census->status);
        census->status = nullptr;
    }
    tally.status = census->status;
    tally.age = clock_now() - census->status_at;
    tally.problem = census->problem.text[0] != '\0' ? census->problem.text : nullptr;
    while (in_round(census)) {
        struct asker *asker = STAILQ_FIRST(&census->present);

        STAILQ_REMOVE_HEAD(&census->present, next);
        asker->callback(asker->context, asker->asker, &tally);
        free(asker);
    }
    census->wants_own_count = false;
    evtimer_del(census->round_limit);

    /* So that asking without cease keeps neither the database nor this loop busy. */
    pause = MIN(PAUSE_PER_ROUND * (clock_now() - census->round_began_at), LONGEST_PAUSE);
    census->next_round_at = clock_now() + pause;
    if (!STAILQ_EMPTY(&census->queued))
        arm(census->round_start, pause);
}

static void take_count(struct census *census, const struct report *report)
{
    json_t *status = report->ok ? json_loads(report->text, 0, nullptr) : nullptr;
    const char *problem = report->ok ? "the answer is not JSON" : report->text;

    if (status == nullptr)
        log_rationed(&census->failures, LEVEL_WARNING, nullptr, "cannot count messages: %s",
                     problem);
    replace_status(census, status, status == nullptr ? problem : "");
}

static void begin_count(struct census *census);

static void on_counted(void *context, const struct report *report)
{
    struct census *census = context;
    usec now = clock_now();

    census->counting = false;
    if (!census->count_is_void) {
        census->count_cost = now - census->count_began_at;
        census->status_at = census->count_began_at;
        census->next_count_at = now + MIN(REST_PER_COUNT * census->count_cost, LONGEST_REST);
        take_count(census, report);
    }
    if (census->wants_own_count && report->ok)
        begin_count(census);
    else if (in_round(census) && !census->sizing)
        end_round(census);
}

static void begin_count(struct census *census)
{
    census->counting = true;
    census->count_is_void = false;
    census->hurried = false;
    census->wants_own_count = false;
    census->count_began_at = clock_now();
    reports_run(census->reports, &(struct report_request){.kind = REPORT_STATUS}, on_counted,
                census);
}

static void on_sized(void *context, const struct report *report)
{
    struct census *census = context;

    census->sizing = false;
    if (!in_round(census))
        return;
    if (!report->ok) {
        lose_database(census, report->text);
        end_round(census);
    } else if (strtoll(report->text, nullptr, 10) <= SMALL_TABLE_BYTES) {
        census->wants_own_count = true;
        if (!census->counting)
            begin_count(census);
    } else if (census->counting || (clock_now() < census->next_count_at && !census->hurried)) {
        end_round(census);
    } else {
        begin_count(census);
        if (census->count_cost < MOMENT)
            arm(census->round_limit, MOMENT);
        else
            end_round(census);
    }
}

static void on_round_start(evutil_socket_t, short, void *context)
{
    struct census *census = context;

    STAILQ_CONCAT(&census->present, &census->queued);
    census->round_began_at = clock_now();
    arm(census->round_limit, PATIENCE);
    if (!census->sizing) {
        census->sizing = true;
        reports_run(census->reports, &(struct report_request){.kind = REPORT_SIZE}, on_sized,
                    census);
    }
}

static void on_round_limit(evutil_socket_t, short, void *context)
{
    struct census *census = context;

    if (census->sizing)
        lose_database(census, "the database does not answer");
    end_round(census);
}

struct census *census_new(struct event_base *loop, struct reports *reports)
{
    struct census *census = xcalloc(1, sizeof *census);

    census->reports = reports;
    census->count_cost = NEVER;
    STAILQ_INIT(&census->present);
    STAILQ_INIT(&census->queued);
    census->round_start = must(evtimer_new(loop, on_round_start, census));
    census->round_limit = must(evtimer_new(loop, on_round_limit, census));
    return census;
}

void census_free(struct census *census)
{
    STAILQ_CONCAT(&census->present, &census->queued);
    replace_status(census, nullptr, "the relay is stopping");
    end_round(census);
    event_free(census->round_limit);
    event_free(census->round_start);
    free(census);
}

void census_ask(struct census *census, census_callback *callback, void *context, void *asker)
{
    struct asker *entry = xmalloc(sizeof *entry);

    *entry = (struct asker){.callback = callback, .context = context, .asker = asker};
    if (!in_round(census) && STAILQ_EMPTY(&census->queued))
        arm(census->round_start, census->next_round_at - clock_now());
    STAILQ_INSERT_TAIL(&census->queued, entry, next);
}

void census_hurry(struct census *census)
{
    census->hurried = true;
}

void census_forget(struct census *census)
{
    replace_status(census, nullptr, "");
    census->count_is_void = true;
    census_hurry(census);
}
