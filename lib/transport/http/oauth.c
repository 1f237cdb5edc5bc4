#include "transport/http/oauth.h"

#include "base/alloc.h"
#include "transport/encode.h"
#include "transport/http/token.h"
#include "transport/reply.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

/* Between attempts to renew a token that still works. */
constexpr usec RENEWAL_PAUSE = 5 * SECOND;

struct oauth {
    struct route *route;
    struct dispatcher *dispatcher;
    struct token *token; /* or nullptr */
    struct call_list waiting;

    /* The token server, as an endpoint with one message. */
    struct endpoint_config server;
    struct status_rule success;
    struct dispatcher server_dispatcher;
    struct buffer grant;
    struct request request;
    const struct request *requests[1];
    struct call fetch;
    bool fetching;
};

static char *form_escaped(const char *text)
{
    struct buffer escaped = {};

    encode_percent(&escaped, text, strlen(text), "");
    return buffer_take(&escaped);
}

struct oauth *oauth_new(struct route *route, struct dispatcher *dispatcher)
{
    const struct auth_config *auth = &route->endpoint->auth;
    struct oauth *oauth = xcalloc(1, sizeof *oauth);

    oauth->route = route;
    oauth->dispatcher = dispatcher;
    STAILQ_INIT(&oauth->waiting);

    oauth->success = (struct status_rule){.lowest = 200, .highest = 299};
    oauth->server = (struct endpoint_config){
        .url = auth->oauth2.token_url,
        /* The other half is for the calls that wait. */
        .timeout = route->endpoint->timeout / 2,
        .success_status = {&oauth->success, 1},
        /* RFC 6749, section 2.3.1: both are form-encoded before Basic encodes them. */
        .auth = {.kind = AUTH_BASIC,
                 .basic = {form_escaped(auth->oauth2.client_id),
                           form_escaped(auth->oauth2.client_secret)}},
    };
    dispatcher_init(&oauth->server_dispatcher, dispatcher->crew, &oauth->server);
    oauth->server_dispatcher.target.confidential = true;

    buffer_append_text(&oauth->grant, "grant_type=client_credentials");
    if (auth->oauth2.scope != nullptr) {
        buffer_append_text(&oauth->grant, "&scope=");
        encode_percent(&oauth->grant, auth->oauth2.scope, strlen(auth->oauth2.scope), "");
    }
    oauth->request = (struct request){
        .idempotency_key = "",
        .method = "POST",
        .path = "",
        .headers = "Content-Type: application/x-www-form-urlencoded\nAccept: application/json",
        .content = CONTENT_BYTES,
        .body = oauth->grant.data,
        .body_length = oauth->grant.length,
    };
    oauth->requests[0] = &oauth->request;
    oauth->fetch =
        (struct call){.requests = oauth->requests, .request_count = 1, .keep_response = true};
    return oauth;
}

void oauth_free(struct oauth *oauth)
{
    token_release(oauth->token);
    dispatcher_free(&oauth->server_dispatcher);
    free(oauth->server.auth.basic.user);
    free(oauth->server.auth.basic.password);
    buffer_free(&oauth->grant);
    free(oauth);
}

static void send_with_token(struct oauth *oauth, struct call *call)
{
    call->transit.credential = token_retain(oauth->token);
    dispatcher_send(oauth->dispatcher, call);
}

void oauth_send(struct oauth *oauth, struct call *call)
{
    const struct token *token = oauth->token;
    usec now = call->transit.started_at;

    if (token != nullptr && now < token->expires_at)
        send_with_token(oauth, call);
    else
        STAILQ_INSERT_TAIL(&oauth->waiting, call, link);

    if (!oauth->fetching && (!STAILQ_EMPTY(&oauth->waiting) || (token && now >= token->renew_at))) {
        oauth->fetching = true;
        route_admit(oauth->route, &oauth->fetch);
        dispatcher_send(&oauth->server_dispatcher, &oauth->fetch);
    }
}

/* Quotes only the standard error members: the rest of the body might hold a token. */
static void explain_refusal(const struct reply *answer, struct reply *failure)
{
    json_t *body = json_loadb(buffer_text(&answer->body), answer->body.length, 0, nullptr);
    const char *code = json_string_value(json_object_get(body, "error"));
    const char *description = json_string_value(json_object_get(body, "error_description"));

    reply_explain(failure, "%s%s%s%s%s", answer->error, code ? ": " : "", code ? code : "",
                  description ? ": " : "", description ? description : "");
    json_decref(body);
}

/* Takes the token from the answer. If there is none, says why in `failure`. */
static void read_answer(struct oauth *oauth, struct reply *failure)
{
    const struct reply *answer = &oauth->fetch.reply;
    struct token *token = nullptr;
    usec now = clock_now();
    struct error err;

    if (answer->verdict != VERDICT_ACCEPTED)
        explain_refusal(answer, failure);
    else if (!(token = token_parse(&answer->body, oauth->fetch.transit.started_at, now, &err)))
        reply_explain(failure, "%s", err.text);

    if (token != nullptr) {
        token_release(oauth->token);
        oauth->token = token;
        return;
    }
    reply_explain(failure, "no access token: %s", failure->error);
    failure->sign = answer->sign == SIGN_NONE ? SIGN_NONE : SIGN_NOT_READY;
    failure->retry_after = answer->retry_after;
    if (oauth->token != nullptr)
        oauth->token->renew_at = now + RENEWAL_PAUSE;
}

static void finish_fetch(struct oauth *oauth)
{
    struct reply failure = {};

    read_answer(oauth, &failure);
    reply_clear(&oauth->fetch.reply);
    oauth->fetching = false;
    for (struct call *call; (call = STAILQ_FIRST(&oauth->waiting)) != nullptr;) {
        STAILQ_REMOVE_HEAD(&oauth->waiting, link);
        if (failure.error == nullptr) {
            send_with_token(oauth, call);
        } else {
            reply_withhold(&call->reply, failure.sign, failure.error);
            call->reply.retry_after = failure.retry_after;
            mailbox_post_one(&oauth->dispatcher->crew->hub->finished, call);
        }
    }
    reply_clear(&failure);
}

bool oauth_finish(struct oauth *oauth, struct call *call)
{
    struct token *used = call->transit.credential;

    if (call == &oauth->fetch) {
        finish_fetch(oauth);
        return false;
    }
    if (call->reply.status == 401 && call->reply.verdict != VERDICT_ACCEPTED) {
        /* A token from before the call may have been revoked, which is not the message's fault. */
        if (used->received_at < call->transit.started_at) {
            call->reply.verdict = VERDICT_RETRY;
            if (call->reply.effect == EFFECT_REFUSED)
                call->reply.effect = EFFECT_NONE;
        }
        if (used == oauth->token) {
            token_release(oauth->token);
            oauth->token = nullptr;
        }
    }
    token_release(used);
    return true;
}
