/* caller.h - turns a lane's ready messages into calls, alone or in batches, and replies into
 * outcomes. */
#pragma once

#include "relay/lane.h"

/* Starts all that the endpoint's limits allow. Lowers `*next` to when they will allow more. */
struct demand caller_start(struct lane *lane, usec now, usec *next);

/* The transport's callback. */
void caller_on_finished(void *relay, struct call_list *finished);
