/* leases.h - keeps one endpoint for each lease that the database says this relay holds. */
#pragma once

#include "relay/state.h"

/* Makes, updates and loses endpoints, by the `count` leases in a heartbeat's answer. True while a
 * former owner of one of them has yet to finish. */
bool leases_match(struct relay *relay, const struct answer *answer, int count, usec now);

/* Frees the endpoints that are lost, and have fallen quiet. */
void leases_free_lost(struct relay *relay);
