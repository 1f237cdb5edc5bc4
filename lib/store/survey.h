/* survey.h - finding work: the survey of the whole outbox, and the doorbell. */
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

/* The answer is whether every later enqueue will ring. */
void survey_hold_bell(struct store *store, bool wanted, answer_callback *on_answer, void *context);
bool survey_read_bell(const struct answer *answer);
