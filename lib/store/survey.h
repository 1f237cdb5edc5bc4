/* survey.h - looking over the whole outbox, and the chores that go with it. */
#pragma once

#include "store/store.h"

#include <stddef.h>

enum finding_kind { FOUND_PENDING, FOUND_FINISHING, FOUND_HINT, FOUND_TIMER, FOUND_FLIGHT };

/* The earliest thing of its kind that an endpoint has to do. */
struct finding {
    const char *endpoint;
    enum finding_kind kind;
    usec date;
    usec due_in;
};

/* Claims of `epochs` below `oldest_claim` are taken to be lost. */
void survey_send(struct store *store, const int64_t *epochs, size_t epoch_count,
                 int64_t oldest_claim, answer_callback *on_answer, void *context);
/* How long the server spent on it. */
usec survey_read_cost(const struct answer *answer);
int survey_read_count(const struct answer *answer);
struct finding survey_read_finding(const struct answer *answer, int index);

/* Each of these answers yes or no: whether every later enqueue will ring; whether more is to prune.
 */
void survey_hold_bell(struct store *store, bool wanted, answer_callback *on_answer, void *context);
void survey_prune(struct store *store, answer_callback *on_answer, void *context);
bool survey_read_yes(const struct answer *answer);

struct enqueuers {
    int64_t next_id;
    const char *open;        /* the transactions that may still commit a lower id; "" if none */
    bool earlier_have_ended; /* those given as `earlier` */
};

void survey_enqueuers(struct store *store, const char *earlier, answer_callback *on_answer,
                      void *context);
struct enqueuers survey_read_enqueuers(const struct answer *answer);

/* How many messages are due for these endpoints. */
void survey_backlog(struct store *store, const char *const *endpoints, size_t count,
                    answer_callback *on_answer, void *context);
uint64_t survey_read_backlog(const struct answer *answer);

struct remaining {
    bool is_busy;
    bool has_leftovers;
};

/* The first `given_up_count` of `endpoints` are not waited for. */
void survey_remaining(struct store *store, const char *const *endpoints, size_t count,
                      size_t given_up_count, answer_callback *on_answer, void *context);
struct remaining survey_read_remaining(const struct answer *answer);
