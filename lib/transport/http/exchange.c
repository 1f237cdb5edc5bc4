#include "transport/http/exchange.h"

#include "base/alloc.h"
#include "transport/easy.h"
#include "transport/http/token.h"
#include "transport/reply.h"

#include <string.h>

constexpr int LARGE_BODY = 16 << 10;

constexpr usec UPLOAD_PATIENCE = 100 * MILLISECOND;

static bool is_uploaded(const struct exchange *exchange)
{
    curl_off_t uploaded = 0;

    curl_easy_getinfo(exchange->easy, CURLINFO_SIZE_UPLOAD_T, &uploaded);
    return (size_t)uploaded >= exchange->outgoing.body_length;
}

static int on_progress(void *argument, curl_off_t, curl_off_t, curl_off_t, curl_off_t uploaded)
{
    struct exchange *exchange = argument;

    if (uploaded != exchange->uploaded) {
        exchange->uploaded = uploaded;
        exchange->uploaded_at = clock_now();
    }
    return !is_uploaded(exchange) && clock_now() - exchange->uploaded_at > UPLOAD_PATIENCE;
}

static size_t on_header(char *line, size_t, size_t length, void *argument)
{
    struct exchange *exchange = argument;
    bool had_status = exchange->response.status != 0;

    if (!response_add_header(&exchange->response, line, length))
        return CURL_WRITEFUNC_ERROR;
    if (!had_status && !is_uploaded(exchange) && exchange->response.status != 0 &&
        easy_is_multiplexed(exchange->easy)) {
        exchange->uploaded = -1;
        curl_easy_setopt(exchange->easy, CURLOPT_NOPROGRESS, 0L);
    }
    return length;
}

static size_t on_body(char *bytes, size_t, size_t length, void *argument)
{
    struct exchange *exchange = argument;

    /* A receiver that answers as it reads must still get all of the request. */
    if (response_add_body(&exchange->response, bytes, length) || !is_uploaded(exchange))
        return length;
    return CURL_WRITEFUNC_ERROR;
}

void exchange_init(struct exchange *exchange, const struct route *route, struct target *target)
{
    *exchange = (struct exchange){.target = target};

    CURL *easy = exchange->easy = easy_new(route, "http,https", exchange->error);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, exchange);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, exchange);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, exchange);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, exchange);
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
    curl_url_cleanup(exchange->plain_url);
    outgoing_free(&exchange->outgoing);
    response_free(&exchange->response);
}

/* Parsing the URL afresh would be a tenth of libcurl's work on a small request. */
static void set_url(struct exchange *exchange, bool is_plain)
{
    const char *url = exchange->outgoing.url.data;

    if (is_plain && exchange->has_plain_url)
        return;
    exchange->has_plain_url = is_plain;
    if (is_plain && exchange->plain_url == nullptr) {
        exchange->plain_url = must(curl_url());
        curl_url_set(exchange->plain_url, CURLUPART_URL, url, CURLU_PATH_AS_IS);
    }
    curl_easy_setopt(exchange->easy, CURLOPT_CURLU, is_plain ? exchange->plain_url : nullptr);
    curl_easy_setopt(exchange->easy, CURLOPT_URL, url); /* a resend reads this one */
}

static void set_request(CURL *easy, struct outgoing *outgoing)
{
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
    struct target *target = exchange->target;
    const struct token *token = call->transit.credential;
    struct error err;

    if (!outgoing_compose(&exchange->outgoing, target, call,
                          token != nullptr ? token->authorization : target->authorization,
                          clock_date(), &err)) {
        outgoing_release_body(&exchange->outgoing);
        reply_reject(&call->reply, err.text);
        return false;
    }
    exchange->call = call;
    exchange->sends = 0;
    exchange->error[0] = '\0';
    response_begin(&exchange->response, target, exchange->outgoing.method, call->keep_response);
    set_url(exchange, *call->requests[0]->path == '\0');
    set_request(exchange->easy, &exchange->outgoing);
    curl_easy_setopt(exchange->easy, CURLOPT_NOPROGRESS, 1L);
    bool avoid_http2 =
        exchange->outgoing.body_length > LARGE_BODY && now < target->avoid_http2_until;
    curl_easy_setopt(exchange->easy, CURLOPT_HTTP_VERSION,
                     (long)(avoid_http2 ? CURL_HTTP_VERSION_1_1 : CURL_HTTP_VERSION_2TLS));
    easy_set_timeout(exchange->easy, call->transit.started_at + target->endpoint->timeout - now);
    return true;
}

bool exchange_may_send(struct exchange *exchange)
{
    const struct endpoint_config *settings = exchange->target->endpoint;

    /* libcurl resends at once if a reused connection closes, and that has no turn under `rate`. */
    if (exchange->sends > 0 && (settings->delivery == AT_MOST_ONCE || settings->rate > 0))
        return false;
    exchange->sends++;
    return true;
}

void exchange_end(struct exchange *exchange, CURLcode result, bool cut_off)
{
    struct reply *reply = &exchange->call->reply;
    bool sent = exchange->sends > 0;
    /* libcurl calls it no error to stop sending when an early answer closes the connection. */
    bool sent_part = sent && !is_uploaded(exchange);

    if (sent_part && (result == CURLE_HTTP2 || result == CURLE_HTTP2_STREAM ||
                      easy_is_multiplexed(exchange->easy)))
        exchange->target->avoid_http2_until = clock_now() + CONNECTION_LIFETIME;

    if (sent_part && response_is_success(&exchange->response)) {
        reply_unanswered(reply, true, "the receiver reported success before it had the whole body");
        reply->sign = SIGN_ALIVE;
    } else if (exchange->response.status != 0) {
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
    exchange->call = nullptr;
}
