/* reply.h - answers a request, with the headers that keep a browser from trusting it too far. */
#pragma once

#include <event2/http.h>

/* Those that evhttp has no name for. */
constexpr int STATUS_UNAUTHORIZED = 401;
constexpr int STATUS_FORBIDDEN = 403;

void reply_send(struct evhttp_request *request, int status, const char *content_type,
                const char *body);

/* Sends `body` without copying it. The caller must not change it, and may free it at once. */
void reply_share(struct evhttp_request *request, const char *content_type, struct evbuffer *body);

/* One line of plain text, with secrets redacted. */
void reply_line(struct evhttp_request *request, int status, const char *line);
