#include "bulk.h"
#include "commands/all.h"
#include "embedded/sql.h"

static struct rows *discard_chunk(const struct invocation *, struct session *session,
                                  const char *ids, const char *states, struct error *err)
{
    return session_query(session, sql_change_discard, VALUES(ids, states), err);
}

static enum exit_status discard(const struct invocation *invocation, struct session *session)
{
    const struct bulk_action action = {
        .verb = "discard",
        .verb_done = "discarded",
        .verb_doing = "discarding",
        .may_repeat = true,
        .needs_confirming = !invocation_has(invocation, "yes"),
        /* Removing a key's head first would let the rest go out before their chunk came. */
        .newest_first = true,
        .apply = discard_chunk,
    };

    return bulk_run(&action, invocation, session);
}

const struct command command_discard = {
    .name = "discard",
    .arguments = "[ID]...",
    .max_arguments = SIZE_MAX,
    .summary = "remove messages without sending them",
    .description =
        "Removes messages that are not being sent, for good, and runs no follow-up. Takes\n"
        "ids or filters; with filters it asks first.",
    .options = {BULK_OPTIONS, {.name = "yes", .help = "do not ask", .letter = 'y'}},
    .database_handler = discard,
};
