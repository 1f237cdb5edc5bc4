/* selection.h - which messages list, retry and discard mean: ids, or filters. */
#pragma once

#include "command.h"
#include "store/session.h"

/* clang-format off */
#define SELECTION_OPTIONS                                                                         \
    {.name = "endpoint", .value = "NAME", .help = "only this endpoint's"},                        \
    {.name = "state", .value = "STATE", .help = "only in this state, or these: dead,retrying"},   \
    {.name = "status", .value = "CODE", .help = "only those whose last response had this status"},\
    {.name = "before", .value = "TIME", .help = "only those created before a time, or an age: 2h"}
/* clang-format on */

/* Each is nullptr, or text for PostgreSQL. */
struct selection {
    char *ids; /* if set, the others are not */
    const char *endpoint;
    char *states;
    const char *status;
    char *before;
};

/* Reports its own failure. Whatever the result, the caller calls selection_free(). */
[[nodiscard]] enum exit_status selection_read(struct selection *selection,
                                              const struct invocation *invocation,
                                              struct session *session);
void selection_free(struct selection *selection);

bool selection_has_filter(const struct selection *selection);

/* The messages in chunks by ascending id: rows of `ids`, an array, and `count`. Ids that were typed
 * are included whether or not they exist. `limit` may be nullptr. */
[[nodiscard]] struct rows *selection_find(const struct selection *selection, const char *limit,
                                          struct session *session, struct error *err);

int64_t selection_total(const struct rows *chunks);

/* Warns if nothing has ever used this name, and suggests one. nullptr is no name. */
void selection_check_endpoint(struct session *session, const char *name);
