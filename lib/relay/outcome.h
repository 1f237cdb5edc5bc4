/*
 * outcome.h - what becomes of a message: delivered, tried again, or dead.
 *
 * Each function fills in `message->outcome`. None reads a clock or draws a random number.
 */
#pragma once

#include "config/config.h"
#include "relay/message.h"

/* How long after it first arrives a request may be repeated; or NEVER. */
usec outcome_key_lifetime(const struct endpoint_config *settings);

/* The last check before sending. True if the message has died instead. */
bool outcome_forbids_sending(struct message *message, const struct endpoint_config *settings,
                             usec now);

/* `is_blameless`: the failure says nothing about this message, as when it probed an endpoint that
 * is down. It then keeps its place and its retry budget. */
void outcome_from_reply(struct message *message, const struct endpoint_config *settings,
                        const struct reply *reply, bool is_blameless, uint64_t entropy);

/* A follow-up is tried again for as long as it takes. */
void outcome_from_failed_follow_up(struct message *message, const struct endpoint_config *settings,
                                   const char *error, uint64_t entropy);
