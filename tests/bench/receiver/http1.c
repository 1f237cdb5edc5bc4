/*
 * http1.c - as little of HTTP/1.1 as the senders need.
 *
 * A full server would spend as much CPU on a request as the relay under test does.
 */
#include "receiver/protocol.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define STARTS_WITH(line, name) (strncasecmp(line, name, sizeof(name) - 1) == 0)

static void read_head(struct http1 *http1)
{
    for (const char *line = http1->head.data; (line = strchr(line, '\n')) != nullptr;) {
        line++;
        if (STARTS_WITH(line, "content-length:"))
            http1->body_left = strtoul(strchr(line, ':') + 1, nullptr, 10);
        else if (STARTS_WITH(line, "webhook-signature: v1,"))
            http1->request.is_signed = true;
    }
    buffer_truncate(&http1->head, 0);
    http1->in_body = true;
}

/* Both return how many of the bytes they used. */
static size_t take_head(struct http1 *http1, const char *bytes, size_t length)
{
    size_t before = http1->head.length, taken = length < 1024 ? length : 1024;

    buffer_append(&http1->head, bytes, taken);
    const char *gap = strstr(http1->head.data, "\r\n\r\n");
    if (gap == nullptr)
        return taken;
    size_t size = (size_t)(gap + 4 - http1->head.data);
    buffer_truncate(&http1->head, size);
    read_head(http1);
    return size - before;
}

static size_t take_body(struct http1 *http1, const char *bytes, size_t length)
{
    size_t taken = length < http1->body_left ? length : http1->body_left;

    tally_body(&http1->request, bytes, taken);
    http1->body_left -= taken;
    return taken;
}

static void answer(int status, struct buffer *output)
{
    if (status == 200)
        buffer_append_text(output, "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}");
    else
        buffer_printf(output, "HTTP/1.1 %d No\r\nContent-Length: 2\r\n\r\n{}", status);
}

bool http1_receive(struct http1 *http1, const char *bytes, size_t length, struct buffer *output)
{
    for (size_t used = 0; used < length;) {
        used += (http1->in_body ? take_body : take_head)(http1, bytes + used, length - used);
        if (http1->in_body && http1->body_left == 0) {
            http1->in_body = false;
            answer(tally_request(&http1->request), output);
        }
    }
    return http1->head.length < 65536;
}

void http1_clear(struct http1 *http1)
{
    buffer_free(&http1->head);
    buffer_free(&http1->request.start);
}
