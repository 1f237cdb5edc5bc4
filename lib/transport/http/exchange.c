#include "transport/http/exchange.h"

#include "transport/easy.h"
#include "transport/http/token.h"
#include "transport/reply.h"

#include <string.h>

static size_t on_header(char *line, size_t size, size_t length, void *argument)
{
    struct exchange *exchange = argument;
    long status = 0;

    (void)size;
    if (!response_add_header(&exchange->response, line, length))
        return CURL_WRITEFUNC_ERROR;
    if (exchange->response.status == 0) {
        curl_easy_getinfo(exchange->easy, CURLINFO_RESPONSE_CODE, &status);
        exchange->response.status = status >= 200 && status <= 999 ? (int)status : 0;
    }
    return length;
}

static size_t on_body(char *bytes, size_t size, size_t length, void *argument)
{
    struct exchange *exchange = argument;

    (void)size;
    return response_add_body(&exchange->response, bytes, length) ? length : CURL_WRITEFUNC_ERROR;
}

void exchange_init(struct exchange *exchange, const struct route *route,
                   const struct target *target)
{
    *exchange = (struct exchange){.target = target};

    CURL *easy = exchange->easy = easy_new(route, "http,https", exchange->error);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, exchange);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, exchange);
    /* A proxy's "200 Connection established" is not the receiver's answer. */
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    /* A receiver may close an idle connection just as a request leaves on it. That would be an
     * unknown outcome, and so a dead message. */
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT,
                     (long)(target->endpoint->delivery == AT_MOST_ONCE));
}

void exchange_free(struct exchange *exchange)
{
    curl_easy_cleanup(exchange->easy);
    outgoing_free(&exchange->outgoing);
    response_free(&exchange->response);
}

static void set_request(CURL *easy, struct outgoing *outgoing)
{
    curl_easy_setopt(easy, CURLOPT_URL, outgoing->url.data);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, outgoing->method);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, fields_list(&outgoing->fields));
    curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L); /* undoes the previous call's choice */
    if (outgoing->has_body) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)outgoing->body_length);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, outgoing->body);
    } else if (strcmp(outgoing->method, "HEAD") == 0) {
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    }
}

bool exchange_begin(struct exchange *exchange, struct call *call, usec now)
{
    const struct target *target = exchange->target;
    const struct token *token = call->transit.credential;
    struct error err;

    if (!outgoing_compose(&exchange->outgoing, target, call,
                          token != NULL ? token->authorization : target->authorization,
                          clock_date(), &err)) {
        outgoing_release_body(&exchange->outgoing);
        reply_reject(&call->reply, err.text);
        return false;
    }
    exchange->call = call;
    exchange->sends = 0;
    exchange->error[0] = '\0';
    response_begin(&exchange->response, target, exchange->outgoing.method, call->keep_response);
    set_request(exchange->easy, &exchange->outgoing);
    easy_set_timeout(exchange->easy, call->transit.started_at + target->endpoint->timeout - now);
    return true;
}

bool exchange_may_send(struct exchange *exchange)
{
    if (exchange->sends > 0 && exchange->target->endpoint->delivery == AT_MOST_ONCE)
        return false;
    exchange->sends++;
    return true;
}

void exchange_end(struct exchange *exchange, CURLcode result, bool cut_off)
{
    struct reply *reply = &exchange->call->reply;
    bool sent = exchange->sends > 0;

    if (exchange->response.status != 0) {
        response_judge(&exchange->response, result == CURLE_OK, clock_date(), reply);
        if (exchange->sends > 1) /* the answer speaks for the last send alone */
            reply->effect = EFFECT_UNKNOWN;
    } else if (cut_off) {
        reply_cut_off(reply, sent);
    } else if (result == CURLE_OK || result == CURLE_ABORTED_BY_CALLBACK ||
               result == CURLE_WRITE_ERROR) {
        reply_unanswered(reply, sent, "the request ended without a status");
    } else {
        easy_explain_failure(result, exchange->error, sent, reply);
    }
    outgoing_release_body(&exchange->outgoing);
    exchange->call = NULL;
}
