#include "transport/reply.h"

#include "base/alloc.h"
#include "base/secrets.h"
#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

constexpr int ERROR_LIMIT = 500;

void reply_clear(struct reply *reply)
{
    free(reply->error);
    free(reply->headers);
    buffer_free(&reply->body);
    *reply = (struct reply){};
}

void reply_explain(struct reply *reply, const char *format, ...)
{
    struct buffer raw = {};
    struct buffer line = {};
    char *text = nullptr;
    va_list arguments;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    buffer_append(&raw, must(length < 0 ? nullptr : text), (size_t)length);
    free(text);

    secrets_redact(&raw);
    text_append_printable(&line, raw.data, MIN(raw.length, ERROR_LIMIT));
    buffer_free(&raw);
    free(reply->error);
    reply->error = buffer_take(&line);
}

static void fail(struct reply *reply, enum verdict verdict, enum effect effect, enum sign sign,
                 const char *why)
{
    reply->verdict = verdict;
    reply->effect = effect;
    reply->sign = sign;
    reply_explain(reply, "%s", why);
}

void reply_withhold(struct reply *reply, enum sign sign, const char *why)
{
    fail(reply, VERDICT_WITHHELD, EFFECT_NONE, sign, why);
}

void reply_reject(struct reply *reply, const char *why)
{
    fail(reply, VERDICT_REJECTED, EFFECT_NONE, SIGN_NONE, why);
}

void reply_unanswered(struct reply *reply, bool sent, const char *why)
{
    fail(reply, VERDICT_RETRY, sent ? EFFECT_UNKNOWN : EFFECT_NONE, SIGN_UNREACHABLE, why);
}

void reply_cut_off(struct reply *reply, bool sent)
{
    if (sent)
        fail(reply, VERDICT_RETRY, EFFECT_UNKNOWN, SIGN_NONE,
             "cut off before an answer came: the relay's lease ran out, or it was stopping");
    else
        reply_withhold(reply, SIGN_NONE, "not sent: the relay's lease ran out, or it was stopping");
}
