/*
 * bulk.h - what retry and discard share.
 *
 * The messages are chosen once, so what is confirmed is all that can be touched. Each chunk then
 * commits by itself, and leaves alone a message that has since left the chosen states.
 */
#pragma once

#include "selection.h"

/* clang-format off */
#define BULK_OPTIONS                                                                              \
    SELECTION_OPTIONS,                                                                            \
    {.name = "dry-run", .help = "only say what would happen", .letter = 'n'},                     \
    {.name = "json", .help = "report as JSON"}
/* clang-format on */

struct bulk_action {
    const char *verb, *verb_done, *verb_doing;
    const char *default_states; /* for filters without --state; nullptr: any */
    bool may_repeat;            /* no message needs --force */
    bool needs_confirming;      /* if chosen by filters */
    bool newest_first;

    /* Acts on `ids`, and returns the `id` and `obstacle` of each that it left alone. */
    struct rows *(*apply)(const struct invocation *invocation, struct session *session,
                          const char *ids, const char *states, struct error *err);
};

enum exit_status bulk_run(const struct bulk_action *action, const struct invocation *invocation,
                          struct session *session);
