/*
 * runner.h - runs users' functions for a lane's ready messages: follow-ups, and function endpoints.
 *
 * A commit for each message would cap the rate, so quick functions share a transaction, under a
 * short timeout. If that fails in any way, each of its messages runs alone, under the endpoint's
 * `timeout`. A bad message therefore costs its neighbours a quarter of a second at most, once.
 *
 * Runs with the full timeout may hang, and so take every connection. Once they have 60%, each lane
 * gets only one run. Once they have all, runs take express connections under the short timeout, and
 * only a message that needs longer waits its turn.
 */
#pragma once

#include "relay/lane.h"

/* Starts all that the endpoint's limits allow. Lowers `*next` to when they will allow more. */
struct demand runner_start(struct lane *lane, usec now, usec *next);
