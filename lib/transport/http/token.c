#include "transport/http/token.h"

#include "base/alloc.h"
#include "base/secrets.h"
#include "transport/encode.h"
#include "transport/http/response.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const char SCHEME[] = "Bearer ";

/* `expires_in` is optional, and some servers send it as a string. */
static usec lifetime_of(const json_t *expires_in)
{
    double seconds = json_is_string(expires_in) ? strtod(json_string_value(expires_in), nullptr)
                                                : json_number_value(expires_in);

    return seconds > 0 ? (usec)MIN(seconds * SECOND, (double)DAY) : HOUR;
}

struct token *token_parse(const struct buffer *body, usec asked_at, usec now, struct error *err)
{
    json_t *answer = json_loadb(buffer_text(body), body->length, JSON_DECODE_INT_AS_REAL, nullptr);
    const char *value = json_string_value(json_object_get(answer, "access_token"));
    const char *type = json_string_value(json_object_get(answer, "token_type"));
    struct token *token = nullptr;

    if (value == nullptr || *value == '\0') {
        error_set(err, "the answer is not JSON with an access_token");
    } else if (!encode_fits_header(value, strlen(value))) {
        error_set(err, "the access_token has a control character");
    } else if (strlen(value) > LONGEST_SECRET) {
        error_set(err, "the access_token is over %d KiB", LONGEST_SECRET >> 10);
    } else if (type != nullptr && strcasecmp(type, "bearer") != 0) {
        error_set(err, "the token_type is not Bearer");
    } else {
        usec lifetime = lifetime_of(json_object_get(answer, "expires_in"));

        token = xmalloc(sizeof *token);
        /* It must still be good when a request arrives, so its last tenth goes unused. */
        *token = (struct token){
            .authorization = xasprintf("%s%s", SCHEME, value),
            .received_at = now,
            .renew_at = asked_at + lifetime * 3 / 4,
            .expires_at = asked_at + lifetime * 9 / 10,
            .references = 1,
        };
        secrets_add(value);
    }
    json_decref(answer);
    return token;
}

struct token *token_retain(struct token *token)
{
    token->references++;
    return token;
}

void token_release(struct token *token)
{
    if (token == nullptr || --token->references > 0)
        return;
    secrets_forget(token->authorization + strlen(SCHEME));
    free(token->authorization);
    free(token);
}
