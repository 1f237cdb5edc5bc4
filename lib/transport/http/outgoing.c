#include "transport/http/outgoing.h"

#include "transport/encode.h"
#include "transport/http/batch.h"
#include "transport/http/form.h"
#include "transport/http/sigv4.h"

#include <string.h>

/* These get "Content-Length: 0" when there is no body; many servers answer 411 without it. */
static bool expects_body(const char *method)
{
    return strcmp(method, "POST") == 0 || strcmp(method, "PUT") == 0 ||
           strcmp(method, "PATCH") == 0;
}

/* nullptr if there is no content. */
static const char *content_type(const struct endpoint_config *endpoint, const struct call *call)
{
    enum content content = call->requests[0]->content;

    if (call->as_batch)
        return "application/json";
    if (content == CONTENT_JSON)
        return endpoint->encoding == ENCODING_FORM ? "application/x-www-form-urlencoded"
                                                   : "application/json";
    return content == CONTENT_BYTES ? "application/octet-stream" : nullptr;
}

static bool compose_body(struct outgoing *outgoing, const struct endpoint_config *endpoint,
                         const struct call *call, struct buffer *batch_key, struct error *err)
{
    const struct request *request = call->requests[0];
    bool is_form = request->content == CONTENT_JSON && endpoint->encoding == ENCODING_FORM;

    outgoing_release_body(outgoing);
    if (call->as_batch)
        batch_encode(call->requests, call->request_count, &outgoing->encoded, batch_key);
    else if (is_form && !form_encode(&outgoing->encoded, request->body, request->body_length, err))
        return false;

    bool is_encoded = call->as_batch || is_form;
    outgoing->body = is_encoded ? buffer_text(&outgoing->encoded) : request->body;
    outgoing->body_length = is_encoded ? outgoing->encoded.length : request->body_length;
    outgoing->has_body = outgoing->body_length > 0 || expects_body(outgoing->method);
    if (outgoing->has_body && strcmp(outgoing->method, "HEAD") == 0)
        return error_set(err, "a HEAD request cannot have a payload or a body");
    return true;
}

/* In order of precedence: the first to set a name keeps it. */
static bool compose_headers(struct outgoing *outgoing, const struct target *target,
                            const struct call *call, const char *key, const char *authorization,
                            usec date, struct error *err)
{
    const struct endpoint_config *endpoint = target->endpoint;
    const char *message_headers = call->requests[0]->headers;
    struct fields *fields = &outgoing->fields;
    bool is_aws = endpoint->auth.kind == AUTH_AWS;

    if (!encode_fits_header(key, strlen(key)))
        return error_set(err, "the idempotency key has a control character");

    fields_clear(fields);
    if (authorization != nullptr)
        fields_set(fields, "Authorization", authorization);
    if (is_aws)
        sigv4_prepare(outgoing, &endpoint->auth, date);
    if (endpoint->signing_key_count > 0)
        webhook_sign(&outgoing->signer, endpoint, key, date, outgoing->body, outgoing->body_length,
                     fields);
    if (endpoint->idempotency_header != nullptr)
        fields_set(fields, endpoint->idempotency_header, key);
    for (size_t i = 0; i < endpoint->header_count; i++)
        fields_set(fields, endpoint->headers[i].name, endpoint->headers[i].value);
    if (message_headers != nullptr && !fields_add_lines(fields, message_headers, err))
        return false;

    fields_set(fields, "Content-Type", content_type(endpoint, call));
    fields_set(fields, "User-Agent", "outboxd/" OUTBOXD_VERSION);
    /* libcurl would wait up to a second for "100 Continue" before a large body. */
    fields_set(fields, "Expect", nullptr);
    /* Whoever closes first keeps the port for a minute, and we have only 28,000. */
    if (endpoint->delivery == AT_MOST_ONCE)
        fields_set(fields, "Connection", "close");
    if (is_aws) {
        fields_set(fields, "Host", target->url.host);
        sigv4_sign(outgoing, &endpoint->auth, date);
    }
    return true;
}

bool outgoing_compose(struct outgoing *outgoing, const struct target *target,
                      const struct call *call, const char *authorization, usec date,
                      struct error *err)
{
    const struct request *request = call->requests[0];
    struct buffer batch_key = {};

    outgoing->method = request->method != nullptr ? request->method : target->endpoint->method;
    bool ok = base_url_join(&target->url, request->path, &outgoing->path, &outgoing->query, err) &&
              compose_body(outgoing, target->endpoint, call, &batch_key, err) &&
              compose_headers(outgoing, target, call,
                              call->as_batch ? buffer_text(&batch_key) : request->idempotency_key,
                              authorization, date, err);
    buffer_free(&batch_key);
    if (!ok)
        return false;

    buffer_truncate(&outgoing->url, 0);
    buffer_append_text(&outgoing->url, target->url.origin);
    buffer_append(&outgoing->url, outgoing->path.data, outgoing->path.length);
    buffer_append(&outgoing->url, "?", outgoing->query.length > 0);
    buffer_append(&outgoing->url, outgoing->query.data, outgoing->query.length);
    return true;
}

void outgoing_release_body(struct outgoing *outgoing)
{
    buffer_free(&outgoing->encoded);
}

void outgoing_free(struct outgoing *outgoing)
{
    outgoing_release_body(outgoing);
    buffer_free(&outgoing->url);
    buffer_free(&outgoing->path);
    buffer_free(&outgoing->query);
    webhook_signer_free(&outgoing->signer);
    fields_free(&outgoing->fields);
}
