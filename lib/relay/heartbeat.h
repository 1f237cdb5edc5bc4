/*
 * heartbeat.h - keeps the relay's leases, and ends the relay when it has stopped.
 *
 * The lease runs by the database's clock. The relay counts it from when it sent the heartbeat, less
 * a margin, so its calls have ended before anyone can take over.
 */
#pragma once

#include "relay/state.h"

struct heartbeat_state *heartbeat_new(struct relay *relay);
void heartbeat_free(struct heartbeat_state *state);

/* There is something to report or to learn. */
void heartbeat_soon(struct heartbeat_state *state);

/* Has a later heartbeat end a session of this relay's, in case the server still keeps it. */
void heartbeat_end_session(struct heartbeat_state *state, int64_t pid);

/* When a heartbeat was last answered, well or badly. */
usec heartbeat_answered_at(const struct heartbeat_state *state);

/* Why the relay cannot work, or nullptr. */
const char *heartbeat_trouble(const struct heartbeat_state *state);
