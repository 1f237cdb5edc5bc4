/* upkeep.h - the jobs of the relay's chores: pruning, the id horizon, and --until-empty. */
#pragma once

#include "store/store.h"

#include <stddef.h>

void upkeep_prune(struct store *store, answer_callback *on_answer, void *context);
bool upkeep_read_more_to_prune(const struct answer *answer);

struct enqueuers {
    int64_t next_id;
    const char *open;        /* the transactions that may still commit a lower id; "" if none */
    bool earlier_have_ended; /* those given as `earlier` */
};

void upkeep_sample_enqueuers(struct store *store, const char *earlier, answer_callback *on_answer,
                             void *context);
struct enqueuers upkeep_read_enqueuers(const struct answer *answer);

/* How many messages are due for these endpoints. */
void upkeep_count_backlog(struct store *store, const char *const *endpoints, size_t count,
                          answer_callback *on_answer, void *context);
uint64_t upkeep_read_backlog(const struct answer *answer);

struct remaining {
    bool is_busy;
    bool has_leftovers;
};

/* The first `given_up_count` of `endpoints` are not waited for. */
void upkeep_find_remaining(struct store *store, const char *const *endpoints, size_t count,
                           size_t given_up_count, answer_callback *on_answer, void *context);
struct remaining upkeep_read_remaining(const struct answer *answer);
