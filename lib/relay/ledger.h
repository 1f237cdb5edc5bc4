/*
 * ledger.h - records a lane's outcomes in the database.
 *
 * Outcomes gather for a few milliseconds and go in one transaction. One that cannot be recorded,
 * because the database is away or someone has locked its row, is kept and tried again.
 */
#pragma once

#include "relay/lane.h"

/* The message's outcome is final. */
void ledger_add(struct lane *lane, struct message *message, usec now);

/* Records what has gathered, if it is time. Lowers `*next` to when it will be. */
void ledger_flush(struct lane *lane, usec now, usec *next);

/* A settlement of `messages` under the endpoint's settings. The caller frees its `messages`. */
struct settlement ledger_settlement(const struct lane *lane, const struct queue *messages);

/* The outcome was committed by a job sent at `date`: tells whom that concerns, and releases it. */
void ledger_close(struct lane *lane, struct message *message, usec date, usec now);
