#include "transport/http/response.h"

#include "base/alloc.h"
#include "base/secrets.h"
#include "base/text.h"
#include "transport/reply.h"

#include <ctype.h>
#include <curl/curl.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* A body is read past what is kept, so that a secret across the cut is still recognised. */
constexpr int HEADER_LIMIT = 128 << 10;
constexpr int OVERREAD = 2 * LONGEST_SECRET;

void response_begin(struct response *response, const struct target *target, const char *method,
                    bool keep)
{
    buffer_truncate(&response->headers, 0);
    buffer_free(&response->body);
    *response = (struct response){
        .headers = response->headers, .target = target, .method = method, .keep = keep};
}

void response_free(struct response *response)
{
    buffer_free(&response->headers);
    buffer_free(&response->body);
}

bool response_is_success(const struct response *response)
{
    return status_list_has(&response->target->endpoint->success_status, response->method,
                           response->status);
}

static size_t body_limit(const struct response *response)
{
    return response->keep ? RESPONSE_LIMIT : RESPONSE_EXCERPT;
}

/* 0 unless `line` is like "HTTP/1.1 200 OK" or "HTTP/2 200", with a final status. libcurl reports
 * 200 for a status line that it cannot read, even for "http/1.1 500". */
static int final_status(const char *line)
{
    static const char PROTOCOL[] = "HTTP/";

    if (strncmp(line, PROTOCOL, strlen(PROTOCOL)) != 0)
        return 0;
    line += strlen(PROTOCOL);

    size_t version_length = strspn(line, "0123456789.");
    const char *digits = line + version_length + strspn(line + version_length, " ");
    if (version_length == 0 || strspn(digits, "0123456789") != 3 || *digits < '2')
        return 0;
    return (int)strtol(digits, nullptr, 10);
}

bool response_add_header(struct response *response, const char *line, size_t length)
{
    while (length > 0 && isspace((unsigned char)line[length - 1])) {
        length--;
        response->header_bytes++;
    }
    response->header_bytes += length;
    if (response->header_bytes > HEADER_LIMIT)
        return false;
    if (length == 0 || memchr(line, '\0', length) != nullptr)
        return true;
    buffer_append(&response->headers, line, length);
    buffer_append(&response->headers, "", 1);
    if (response->status == 0) {
        response->status = final_status(response->headers.data);
        buffer_truncate(&response->headers, 0);
    }
    return true;
}

bool response_add_body(struct response *response, const char *bytes, size_t length)
{
    if (response->keep || !response_is_success(response))
        buffer_append(&response->body, bytes,
                      MIN(length, body_limit(response) + OVERREAD - response->body.length));
    response->body_bytes += length;
    return response->body_bytes <= RESPONSE_LIMIT + OVERREAD;
}

static const char *next_line(const struct buffer *lines, const char *line)
{
    size_t at = line != nullptr ? (size_t)(line - lines->data) + strlen(line) + 1 : 0;

    return at < lines->length ? lines->data + at : nullptr;
}

/* "" if there is none. */
static const char *find_header(const struct response *response, const char *name)
{
    size_t length = strlen(name);

    for (const char *line = nullptr; (line = next_line(&response->headers, line)) != nullptr;)
        if (strncasecmp(line, name, length) == 0 && line[length] == ':')
            return line + length + 1 + strspn(line + length + 1, " \t");
    return "";
}

/* A date counts from the receiver's own clock, if it tells the time. */
static usec retry_after(const struct response *response, usec date)
{
    const char *value = find_header(response, "Retry-After");
    char *end = nullptr;
    double seconds = isdigit((unsigned char)*value) ? strtod(value, &end) : 0;

    if (end == nullptr || *end != '\0') {
        time_t until = curl_getdate(value, nullptr);
        time_t now = curl_getdate(find_header(response, "Date"), nullptr);

        seconds = until < 0 ? 0 : (double)until - (double)(now >= 0 ? now : date / SECOND);
    }
    return seconds > 0 ? (usec)MIN(seconds * SECOND, (double)DAY) : 0;
}

static enum verdict failure_verdict(const struct response *response)
{
    const char *advice = find_header(response, "Stripe-Should-Retry");
    bool retry = status_list_has(&response->target->endpoint->retry_status, response->method,
                                 response->status);

    if (strcasecmp(advice, retry ? "false" : "true") == 0)
        retry = !retry;
    return retry ? VERDICT_RETRY : VERDICT_REJECTED;
}

static enum effect effect_of(int status)
{
    if (status == 429)
        return EFFECT_NONE;
    return status / 100 == 4 && status != 408 && status != 409 ? EFFECT_REFUSED : EFFECT_UNKNOWN;
}

static enum sign sign_of(int status, usec retry_after)
{
    if (status == 429 || (status == 503 && retry_after > 0))
        return SIGN_THROTTLED;
    return status >= 502 && status <= 504 ? SIGN_UNREACHABLE : SIGN_ALIVE;
}

/* Redacted, and valid UTF-8 with no NUL, as jsonb requires. */
static char *clean_text(const char *bytes, size_t length)
{
    struct buffer raw = {};
    struct buffer clean = {};

    buffer_append(&raw, bytes, length);
    secrets_redact(&raw);
    text_append_printable(&clean, raw.data, raw.length);
    buffer_free(&raw);
    return buffer_take(&clean);
}

/* The values of a repeated name are joined with commas. */
static void add_to_object(json_t *object, const char *line, const char *colon)
{
    const char *start = colon + 1 + strspn(colon + 1, " \t");
    char *name = clean_text(line, (size_t)(colon - line));
    char *value = clean_text(start, strlen(start));

    for (char *letter = name; *letter != '\0'; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    if (strcmp(name, "set-cookie") != 0 && strcmp(name, "set-cookie2") != 0) {
        const char *earlier = json_string_value(json_object_get(object, name));

        json_object_set_new(object, name,
                            earlier ? json_sprintf("%s, %s", earlier, value) : json_string(value));
    }
    free(name);
    free(value);
}

static char *headers_as_json(const struct response *response)
{
    constexpr int MOST_HEADERS = 256;
    json_t *object = must(json_object());
    const char *line = nullptr;

    for (int i = 0; i < MOST_HEADERS && (line = next_line(&response->headers, line)) != nullptr;
         i++) {
        const char *colon = line + strcspn(line, ": \t");

        if (*colon == ':' && colon != line)
            add_to_object(object, line, colon);
    }
    char *json = must(json_dumps(object, JSON_COMPACT));
    json_decref(object);
    return json;
}

static void hand_over_body(struct response *response, bool complete, struct reply *reply)
{
    struct buffer *body = &response->body;
    bool is_cut = response->body_bytes > body->length;

    if (body->length == 0 || (!complete && !is_cut))
        return;
    if (!response->target->confidential)
        secrets_redact(body);
    /* Redaction shortens the text, which could pull half a secret from the end into view. */
    if (is_cut)
        buffer_truncate(body, body->length - MIN(body->length, LONGEST_SECRET));
    buffer_append(&reply->body, body->data, MIN(body->length, body_limit(response)));
}

void response_judge(struct response *response, bool complete, usec date, struct reply *reply)
{
    int status = response->status;

    reply->status = status;
    reply->effect = effect_of(status);
    if (response_is_success(response)) {
        reply->verdict = VERDICT_ACCEPTED;
        reply->sign = SIGN_ALIVE;
    } else {
        reply->verdict = failure_verdict(response);
        reply->retry_after = retry_after(response, date);
        reply->sign = sign_of(status, reply->retry_after);
        reply_explain(reply, "HTTP %d%s", status,
                      status / 100 == 3 ? " (redirects are not followed)" : "");
    }
    hand_over_body(response, complete, reply);
    buffer_free(&response->body);
    if (response->keep)
        reply->headers = headers_as_json(response);
}
