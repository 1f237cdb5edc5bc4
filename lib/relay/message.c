#include "relay/message.h"

#include "base/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static size_t size_of(const char *text)
{
    return text != nullptr ? strlen(text) + 1 : 0;
}

static const char *copy_to(char **next, const char *text)
{
    char *copy = *next;

    if (text == nullptr)
        return nullptr;
    *next = stpcpy(copy, text) + 1;
    return copy;
}

struct message *message_new(const struct claimed *claimed, int64_t claim, enum phase phase,
                            usec claimed_at)
{
    size_t bytes = sizeof(struct message) + size_of(claimed->idempotency_key) +
                   size_of(claimed->method) + size_of(claimed->path) + size_of(claimed->headers) +
                   claimed->body_length + 1;
    struct message *message = xmalloc(bytes);
    char *next = message->text;
    usec reached_ago =
        MAX(claimed->reached_ago, 0); /* the database's clock may have stepped back */

    *message = (struct message){
        .bytes = bytes,
        .failures = claimed->failures,
        .expires_at = claimed->expires_in == NEVER ? NEVER : claimed_at + claimed->expires_in,
        .reached_at = claimed->reached_ago == NEVER ? NEVER : claimed_at - reached_ago,
        .outcome = {.id = claimed->id,
                    .claim = claim,
                    .place = claimed->place,
                    .is_ordered = claimed->is_ordered,
                    .phase = phase,
                    .delay = KEEP_PLACE},
    };

    struct request *request = &message->request;

    request->idempotency_key = copy_to(&next, claimed->idempotency_key);
    request->method = copy_to(&next, claimed->method);
    request->path = copy_to(&next, claimed->path);
    request->headers = copy_to(&next, claimed->headers);
    request->body = next;
    request->body_length = claimed->body_length;
    if (claimed->body != nullptr) {
        request->content = claimed->is_json ? CONTENT_JSON : CONTENT_BYTES;
        memcpy(next, claimed->body, claimed->body_length);
    }
    next[claimed->body_length] = '\0';
    return message;
}

void message_free(struct message *message)
{
    free(message->outcome.error);
    free(message->outcome.response_headers);
    buffer_free(&message->outcome.response);
    free(message);
}

void queue_init(struct queue *queue)
{
    STAILQ_INIT(&queue->list);
    queue->count = queue->bytes = 0;
}

void queue_push(struct queue *queue, struct message *message)
{
    STAILQ_INSERT_TAIL(&queue->list, message, link);
    queue->count++;
    queue->bytes += message->bytes;
}

struct message *queue_first(const struct queue *queue)
{
    return STAILQ_FIRST(&queue->list);
}

struct message *queue_pop(struct queue *queue)
{
    struct message *message = queue_first(queue);

    if (message != nullptr) {
        STAILQ_REMOVE_HEAD(&queue->list, link);
        queue->count--;
        queue->bytes -= message->bytes;
    }
    return message;
}

void queue_prepend(struct queue *queue, struct queue *from)
{
    STAILQ_CONCAT(&from->list, &queue->list);
    STAILQ_CONCAT(&queue->list, &from->list);
    queue->count += from->count;
    queue->bytes += from->bytes;
    queue_init(from);
}
