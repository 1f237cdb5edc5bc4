#include "bulk.h"

#include "base/alloc.h"
#include "database.h"
#include "embedded/sql.h"
#include "progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const struct obstacle {
    const char *name; /* as outbox.obstacles() and outbox.seize() have it */
    const char *meaning;
    bool still_matches; /* so the command has not done all that was asked */
} obstacles[] = {
    {"missing", "not in the outbox", false},
    {"changed", "in another state by now", false},
    {"sending", "being sent", true},
    {"locked", "locked by another transaction", true},
    {"needs_force", "may have taken effect already; --force risks repeating that", true},
};

struct job {
    const struct bulk_action *action;
    const struct invocation *invocation;
    struct session *session;
    struct selection selection;
    bool is_rehearsal;
    int64_t matched, done;
    int64_t left[COUNT_OF(obstacles)];
    bool fell_short;
};

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static enum exit_status confirm(const struct job *job)
{
    char answer[16];

    if (!isatty(STDIN_FILENO))
        return command_fail(EXIT_USAGE, "this would %s %" PRId64 " message%s; add --yes to do so",
                            job->action->verb, job->matched, plural(job->matched));
    fprintf(stderr, "Really %s %" PRId64 " message%s? This cannot be undone. [y/N] ",
            job->action->verb, job->matched, plural(job->matched));
    if (fgets(answer, sizeof answer, stdin) != nullptr &&
        (strcasecmp(answer, "y\n") == 0 || strcasecmp(answer, "yes\n") == 0))
        return EXIT_DONE;
    return command_fail(EXIT_FAILED, "nothing was %s", job->action->verb_done);
}

static void count_left_alone(struct job *job, const char *id, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(obstacles); i++) {
        if (strcmp(obstacles[i].name, name) != 0)
            continue;
        job->left[i]++;
        job->fell_short |= obstacles[i].still_matches || job->selection.ids != nullptr;
        if (job->selection.ids != nullptr)
            command_note("message %s: %s", id, obstacles[i].meaning);
    }
}

static bool work_on_chunk(struct job *job, const char *ids, int64_t count, struct error *err)
{
    const char *states = job->selection.states;
    struct rows *left =
        job->is_rehearsal
            ? session_query(job->session, sql_change_rehearse,
                            VALUES(ids, states, job->action->may_repeat ? "true" : "false"), err)
            : job->action->apply(job->invocation, job->session, ids, states, err);

    if (left == nullptr)
        return false;
    for (size_t i = 0; i < rows_count(left); i++)
        count_left_alone(job, rows_text(left, i, "id"), rows_text(left, i, "obstacle"));
    job->done += count - (int64_t)rows_count(left);
    rows_free(left);
    return true;
}

static bool work_on_chunks(struct job *job, const struct rows *chunks, struct error *err)
{
    struct progress progress = {.label = job->is_rehearsal ? "checking" : job->action->verb_doing};
    size_t count = rows_count(chunks);
    uint64_t seen = 0;
    bool ok = true;

    for (size_t i = 0; ok && i < count; i++) {
        size_t chunk = job->action->newest_first ? count - 1 - i : i;
        int64_t size = rows_int64(chunks, chunk, "count");

        progress_update(&progress, seen, (uint64_t)job->matched);
        ok = work_on_chunk(job, rows_text(chunks, chunk, "ids"), size, err);
        seen += (uint64_t)size;
    }
    progress_clear(&progress);
    return ok;
}

static void report_as_json(const struct job *job)
{
    printf("{\"dry_run\":%s,\"matched\":%" PRId64 ",\"%s\":%" PRId64,
           job->is_rehearsal ? "true" : "false", job->matched, job->action->verb_done, job->done);
    for (size_t i = 0; i < COUNT_OF(obstacles); i++)
        printf(",\"%s\":%" PRId64, obstacles[i].name, job->left[i]);
    puts("}");
}

static void report_as_text(const struct job *job)
{
    printf("%s%s %" PRId64 " message%s\n", job->is_rehearsal ? "would " : "",
           job->is_rehearsal ? job->action->verb : job->action->verb_done, job->done,
           plural(job->done));
    for (size_t i = 0; i < COUNT_OF(obstacles); i++)
        if (job->left[i] > 0 && job->selection.ids == nullptr)
            printf("%" PRId64 " left alone: %s\n", job->left[i], obstacles[i].meaning);
}

static enum exit_status work(struct job *job, const struct rows *chunks)
{
    struct error err;

    job->matched = selection_total(chunks);
    if (job->matched == 0) {
        selection_check_endpoint(job->session, job->selection.endpoint);
    } else if (job->action->needs_confirming && job->selection.ids == nullptr &&
               !job->is_rehearsal) {
        enum exit_status status = confirm(job);

        if (status != EXIT_DONE)
            return status;
    }

    bool ok = work_on_chunks(job, chunks, &err);

    if (invocation_has(job->invocation, "json"))
        report_as_json(job);
    else
        report_as_text(job);
    if (!ok)
        return command_fail(EXIT_FAILED, "stopped early: %s", err.text);
    return job->fell_short ? EXIT_FAILED : EXIT_DONE;
}

static enum exit_status choose_and_work(struct job *job)
{
    struct selection *selection = &job->selection;
    struct error err;

    if (selection->ids == nullptr && !selection_has_filter(selection))
        return command_fail(EXIT_USAGE, "say what to %s: ids, or a filter such as --state dead",
                            job->action->verb);
    if (selection->ids == nullptr && selection->states == nullptr &&
        job->action->default_states != nullptr)
        selection->states = xstrdup(job->action->default_states);

    struct rows *chunks = selection_find(selection, nullptr, job->session, &err);

    if (chunks == nullptr)
        return database_fail(job->session, &err);

    enum exit_status status = work(job, chunks);

    rows_free(chunks);
    return status;
}

enum exit_status bulk_run(const struct bulk_action *action, const struct invocation *invocation,
                          struct session *session)
{
    struct job job = {
        .action = action,
        .invocation = invocation,
        .session = session,
        .is_rehearsal = invocation_has(invocation, "dry-run"),
    };
    enum exit_status status = selection_read(&job.selection, invocation, session);

    if (status == EXIT_DONE)
        status = choose_and_work(&job);
    selection_free(&job.selection);
    return status;
}
