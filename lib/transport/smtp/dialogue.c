#include "transport/smtp/dialogue.h"

#include "base/alloc.h"
#include "base/secrets.h"
#include "transport/reply.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

constexpr int CLOSING = 421;
constexpr int LOGIN_REQUIRED = 530;

static bool starts_with(const char *line, size_t length, const char *prefix)
{
    return length >= strlen(prefix) && memcmp(line, prefix, strlen(prefix)) == 0;
}

static size_t without_line_end(const char *line, size_t length)
{
    while (length > 0 && isspace((unsigned char)line[length - 1]))
        length--;
    return length;
}

static void await_answer(struct dialogue *dialogue)
{
    dialogue->status = 0;
    buffer_truncate(&dialogue->answer, 0);
    buffer_truncate(&dialogue->subject, 0);
}

void dialogue_said(struct dialogue *dialogue, const char *command, size_t length)
{
    dialogue->is_over |= starts_with(command, length, "QUIT");
    if (dialogue->is_over || dialogue->stage == STAGE_COMMITTED)
        return;
    await_answer(dialogue);
    if (starts_with(command, length, "MAIL FROM:") || starts_with(command, length, "RCPT TO:")) {
        dialogue->stage = STAGE_OFFERING;
        buffer_append(&dialogue->subject, command, without_line_end(command, length));
    }
}

void dialogue_heard(struct dialogue *dialogue, const char *line, size_t length)
{
    length = without_line_end(line, length);
    if (dialogue->is_over || dialogue->status != 0)
        return;
    /* Whole lines only, so that no secret is cut before it is redacted. */
    if (dialogue->answer.length < RESPONSE_EXCERPT) {
        buffer_append(&dialogue->answer, " ", dialogue->answer.length > 0);
        buffer_append(&dialogue->answer, line, length);
    }
    /* "250-" continues an answer; "250 " ends it. */
    if (length >= 3 && (length == 3 || line[3] == ' '))
        dialogue->status = (int)strtol((char[]){line[0], line[1], line[2], '\0'}, nullptr, 10);
}

void dialogue_commit(struct dialogue *dialogue)
{
    await_answer(dialogue);
    dialogue->stage = STAGE_COMMITTED;
}

static void judge_refusal(const struct dialogue *dialogue, struct reply *reply)
{
    int status = dialogue->status;

    reply->effect = EFFECT_NONE;
    if (status == CLOSING) {
        reply->verdict = VERDICT_RETRY;
        reply->sign = SIGN_UNREACHABLE;
    } else if (dialogue->stage == STAGE_OPENING || status == LOGIN_REQUIRED) {
        reply->verdict = VERDICT_WITHHELD;
        reply->sign = SIGN_NOT_READY;
    } else {
        reply->verdict = status >= 500 ? VERDICT_REJECTED : VERDICT_RETRY;
        reply->effect = status >= 500 ? EFFECT_REFUSED : EFFECT_NONE;
        reply->sign = SIGN_ALIVE;
    }
    reply_explain(reply, "SMTP %s%s%s", buffer_text(&dialogue->answer),
                  dialogue->subject.length > 0 ? ", in answer to " : "",
                  buffer_text(&dialogue->subject));
}

bool dialogue_judge(struct dialogue *dialogue, bool keep, struct reply *reply)
{
    bool is_accepted = dialogue->stage == STAGE_COMMITTED && dialogue->status / 100 == 2;

    if (is_accepted) {
        reply->verdict = VERDICT_ACCEPTED;
        reply->sign = SIGN_ALIVE;
    } else if (dialogue->status >= 400) {
        judge_refusal(dialogue, reply);
    } else {
        return false;
    }
    reply->status = dialogue->status;
    if (keep || !is_accepted) {
        secrets_redact(&dialogue->answer);
        buffer_append(&reply->body, dialogue->answer.data,
                      MIN(dialogue->answer.length, RESPONSE_EXCERPT));
    }
    if (keep)
        reply->headers = xstrdup("{}");
    return true;
}

void dialogue_free(struct dialogue *dialogue)
{
    buffer_free(&dialogue->answer);
    buffer_free(&dialogue->subject);
    *dialogue = (struct dialogue){};
}
