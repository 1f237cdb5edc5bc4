#include "admin/reply.h"

#include "base/alloc.h"
#include "base/secrets.h"

#include <event2/buffer.h>
#include <stdlib.h>
#include <string.h>

static void finish(struct evhttp_request *request, int status, const char *content_type)
{
    static const char *const always[][2] = {
        {"Connection", "close"},
        {"Cache-Control", "no-store"},
        {"Content-Security-Policy",
         "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
         "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
         "require-trusted-types-for 'script'"},
        {"Cross-Origin-Resource-Policy", "same-origin"},
        {"Referrer-Policy", "same-origin"},
        {"X-Content-Type-Options", "nosniff"},
    };
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    struct evbuffer *body = evhttp_request_get_output_buffer(request);

    evhttp_add_header(headers, "Content-Type", content_type);
    for (size_t i = 0; i < COUNT_OF(always); i++)
        evhttp_add_header(headers, always[i][0], always[i][1]);
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
        evbuffer_drain(body, evbuffer_get_length(body));
    evhttp_send_reply(request, status, nullptr, nullptr);
}

void reply_send(struct evhttp_request *request, int status, const char *content_type,
                const char *body)
{
    evbuffer_add(evhttp_request_get_output_buffer(request), body, strlen(body));
    finish(request, status, content_type);
}

void reply_share(struct evhttp_request *request, const char *content_type, struct evbuffer *body)
{
    evbuffer_add_buffer_reference(evhttp_request_get_output_buffer(request), body);
    finish(request, HTTP_OK, content_type);
}

void reply_line(struct evhttp_request *request, int status, const char *line)
{
    char *safe = secrets_safe_line(line);
    char *body = xasprintf("%s\n", safe);

    reply_send(request, status, "text/plain; charset=utf-8", body);
    free(body);
    free(safe);
}
