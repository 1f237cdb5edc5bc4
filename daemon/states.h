/* states.h - the states of a message, as outbox.backlog names them. */
#pragma once

static const char *const message_states[] = {"scheduled", "ready",     "blocked", "sending",
                                             "retrying",  "finishing", "dead"};
