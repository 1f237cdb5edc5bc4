/*
 * dialogue.h - follows an SMTP conversation, and says what its end means.
 *
 * libcurl's error codes tell neither a temporary refusal from a permanent one, nor what was
 * refused.
 */
#pragma once

#include "transport/call.h"

enum stage {
    STAGE_OPENING,   /* greeting, STARTTLS and login: nothing to do with this message */
    STAGE_OFFERING,  /* sender, recipients and text */
    STAGE_COMMITTED, /* the whole text has gone, so the server may deliver it */
};

/* Starts zeroed. */
struct dialogue {
    enum stage stage;
    int status;            /* of the answer to the latest command, or 0 */
    struct buffer answer;  /* its lines */
    struct buffer subject; /* that command, if it names an address */
    bool is_over;          /* what follows QUIT does not count */
};

void dialogue_said(struct dialogue *dialogue, const char *command, size_t length);
void dialogue_heard(struct dialogue *dialogue, const char *line, size_t length);
void dialogue_commit(struct dialogue *dialogue);

/* Fills in the reply and returns true if the server accepted or refused. `keep` as for
 * `keep_response`. */
bool dialogue_judge(struct dialogue *dialogue, bool keep, struct reply *reply);

void dialogue_free(struct dialogue *dialogue);
