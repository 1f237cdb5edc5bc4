#include "bulk.h"
#include "commands/all.h"
#include "embedded/sql.h"

/* Being due does not get a message past an earlier one of its key. */
static void note_blocked(struct session *session, const char *ids)
{
    struct error ignored;
    struct rows *rows = session_query(session, sql_still_blocked, VALUES(ids), &ignored);

    for (size_t i = 0; rows != nullptr && i < rows_count(rows); i++)
        command_note("message %s still %s", rows_text(rows, i, "id"), rows_text(rows, i, "reason"));
    rows_free(rows);
}

static struct rows *retry_chunk(const struct invocation *invocation, struct session *session,
                                const char *ids, const char *states, struct error *err)
{
    const char *force = invocation_has(invocation, "force") ? "true" : "false";
    const char *new_key = invocation_has(invocation, "new-key") ? "true" : "false";
    struct rows *left =
        session_query(session, sql_change_retry, VALUES(ids, states, force, new_key), err);

    if (left != nullptr && invocation->argument_count > 0)
        note_blocked(session, ids);
    return left;
}

static enum exit_status retry(const struct invocation *invocation, struct session *session)
{
    const struct bulk_action action = {
        .verb = "retry",
        .verb_done = "retried",
        .verb_doing = "retrying",
        /* Not the scheduled: sent early, a clean-up would undo work that is about to commit. */
        .default_states = "{dead,retrying,finishing}",
        .may_repeat = invocation_has(invocation, "force") || invocation_has(invocation, "new-key"),
        .apply = retry_chunk,
    };

    return bulk_run(&action, invocation, session);
}

const struct command command_retry = {
    .name = "retry",
    .arguments = "[ID]...",
    .max_arguments = SIZE_MAX,
    .summary = "make dead or waiting messages due now",
    .description =
        "Makes messages due now, with the same idempotency key and a fresh retry budget.\n"
        "Takes ids or filters. Without --state, filters choose among dead, retrying and\n"
        "finishing messages. Of a finishing one, only the follow-up runs again.",
    .options =
        {
            BULK_OPTIONS,
            {.name = "force", .help = "even where that could repeat an effect"},
            {.name = "new-key", .help = "as new requests, which receivers will not deduplicate"},
        },
    .database_handler = retry,
};
