#include "transport/smtp/mailer.h"

#include "base/alloc.h"
#include "config/url.h"
#include "transport/easy.h"
#include "transport/reply.h"
#include "transport/smtp/dialogue.h"
#include "transport/smtp/letter.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

struct mailer {
    const struct hub *hub;
    CURL *easy;
    char error[CURL_ERROR_SIZE];

    /* Of the call in hand. */
    struct letter letter;
    size_t bytes_sent;
    struct dialogue dialogue;
    usec timeout_at;
};

static bool is_past_deadline(const struct mailer *mailer)
{
    return clock_now() >= mailer->hub->deadline;
}

/* A server drops a letter that does not end, so refusing here keeps the deadline exactly. */
static size_t on_read(char *bytes, size_t size, size_t count, void *argument)
{
    struct mailer *mailer = argument;
    const struct buffer *text = &mailer->letter.text;
    size_t length = MIN(size * count, text->length - mailer->bytes_sent);

    if (is_past_deadline(mailer))
        return CURL_READFUNC_ABORT;
    memcpy(bytes, text->data + mailer->bytes_sent, length);
    mailer->bytes_sent += length;
    if (length > 0 && mailer->bytes_sent == text->length)
        dialogue_commit(&mailer->dialogue);
    return length;
}

/* Runs at least once a second, even while libcurl waits for the answer to QUIT. */
static int on_progress(void *argument, curl_off_t, curl_off_t, curl_off_t, curl_off_t)
{
    const struct mailer *mailer = argument;

    return is_past_deadline(mailer) || clock_now() >= mailer->timeout_at;
}

static int on_trace(CURL *, curl_infotype type, char *bytes, size_t length, void *dialogue)
{
    if (type == CURLINFO_HEADER_OUT)
        dialogue_said(dialogue, bytes, length);
    else if (type == CURLINFO_HEADER_IN)
        dialogue_heard(dialogue, bytes, length);
    return 0;
}

/* libcurl never asks DNS about "localhost". */
static bool is_this_host(struct span host)
{
    char *text = xstrndup(host.start, host.length);
    struct in_addr address;
    bool is_loopback = inet_pton(AF_INET, text, &address) == 1 &&
                       ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;

    free(text);
    return is_loopback || span_is(host, "localhost") || span_is(host, "[::1]");
}

/* A password needs TLS to leave this host. A local server that wants none is spoken to in the
 * clear, because its certificate is rarely one that verifies. */
static void set_security(CURL *easy, const struct endpoint_config *endpoint)
{
    struct url url = url_split(endpoint->url);
    bool is_local = is_this_host(url.host);
    bool logs_in = endpoint->auth.kind == AUTH_BASIC || url.user.start != nullptr;
    long starttls = CURLUSESSL_TRY;

    if (endpoint->tls.ca != nullptr || endpoint->tls.cert != nullptr || (logs_in && !is_local))
        starttls = CURLUSESSL_ALL;
    else if (is_local && !logs_in)
        starttls = CURLUSESSL_NONE;
    curl_easy_setopt(easy, CURLOPT_USE_SSL, starttls);
    if (is_local) /* through a proxy, it would not be */
        curl_easy_setopt(easy, CURLOPT_PROXY, "");
    /* libcurl would prefer Kerberos for a user such as a@example.com, and try nothing after it. */
    curl_easy_setopt(easy, CURLOPT_LOGIN_OPTIONS, "AUTH=PLAIN;AUTH=LOGIN;AUTH=CRAM-MD5");
    if (endpoint->auth.kind == AUTH_BASIC) {
        curl_easy_setopt(easy, CURLOPT_USERNAME, endpoint->auth.basic.user);
        curl_easy_setopt(easy, CURLOPT_PASSWORD, endpoint->auth.basic.password);
    }
}

struct mailer *mailer_new(const struct hub *hub, const struct route *route)
{
    struct mailer *mailer = xcalloc(1, sizeof *mailer);
    CURL *easy = mailer->easy = easy_new(route, "smtp,smtps", mailer->error);

    mailer->hub = hub;
    set_security(easy, route->endpoint);
    curl_easy_setopt(easy, CURLOPT_URL, route->endpoint->url);
    curl_easy_setopt(easy, CURLOPT_MAXLIFETIME_CONN, (long)(CONNECTION_LIFETIME / SECOND));
    curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
    curl_easy_setopt(easy, CURLOPT_READFUNCTION, on_read);
    curl_easy_setopt(easy, CURLOPT_READDATA, mailer);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, mailer);
    /* The trace is the only way to see which command an answer belongs to. It goes nowhere else. */
    curl_easy_setopt(easy, CURLOPT_DEBUGFUNCTION, on_trace);
    curl_easy_setopt(easy, CURLOPT_DEBUGDATA, &mailer->dialogue);
    curl_easy_setopt(easy, CURLOPT_VERBOSE, 1L);
    return mailer;
}

void mailer_free(struct mailer *mailer)
{
    curl_socket_t socket = CURL_SOCKET_BAD;

    /* libcurl would wait two minutes for a silent server to answer QUIT. */
    curl_easy_getinfo(mailer->easy, CURLINFO_ACTIVESOCKET, &socket);
    if (socket != CURL_SOCKET_BAD)
        shutdown(socket, SHUT_RD);
    curl_easy_cleanup(mailer->easy);
    dialogue_free(&mailer->dialogue);
    free(mailer);
}

static void transmit(struct mailer *mailer, struct call *call)
{
    CURL *easy = mailer->easy;

    mailer->bytes_sent = 0;
    mailer->timeout_at = call->transit.started_at + call->route->endpoint->timeout;
    dialogue_free(&mailer->dialogue);
    easy_set_timeout(easy, mailer->timeout_at - clock_now());
    curl_easy_setopt(easy, CURLOPT_MAIL_FROM, mailer->letter.sender);
    curl_easy_setopt(easy, CURLOPT_MAIL_RCPT, mailer->letter.recipients);
    curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, (curl_off_t)mailer->letter.text.length);

    CURLcode result = curl_easy_perform(easy);
    bool sent = mailer->dialogue.stage == STAGE_COMMITTED;

    if (dialogue_judge(&mailer->dialogue, call->keep_response, &call->reply))
        return;
    if (is_past_deadline(mailer))
        reply_cut_off(&call->reply, sent);
    else if (result == CURLE_ABORTED_BY_CALLBACK)
        reply_unanswered(&call->reply, sent, "the mail server timed out");
    else
        easy_explain_failure(result, mailer->error, sent, &call->reply);
}

void mailer_send(struct mailer *mailer, struct call *call)
{
    struct error err;

    if (!letter_compose(&mailer->letter, call->route->endpoint, call->requests[0], clock_date(),
                        &err))
        reply_reject(&call->reply, err.text);
    else if (is_past_deadline(mailer))
        reply_cut_off(&call->reply, false);
    else
        transmit(mailer, call);
    letter_free(&mailer->letter);
}
