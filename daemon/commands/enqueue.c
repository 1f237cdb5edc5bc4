#include "base/alloc.h"
#include "base/buffer.h"
#include "base/text.h"
#include "commands/all.h"
#include "config/file.h"
#include "config/quantity.h"
#include "database.h"
#include "embedded/sql.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

constexpr int LARGEST_INPUT = 64 * 1024 * 1024;

/* Each is nullptr, or text for PostgreSQL. */
struct request {
    char *payload;
    char *body; /* base64 */
    char *delay;
};

/* "-" is standard input. */
static bool read_input(const char *path, struct buffer *bytes, struct error *err)
{
    if (strcmp(path, "-") != 0)
        return file_read(path, LARGEST_INPUT, bytes, err);
    if (isatty(STDIN_FILENO))
        command_note("type the request, and end it with Ctrl-D");
    return file_read_stream(stdin, "standard input", LARGEST_INPUT, bytes, err);
}

static bool read_body(struct request *request, const char *path, struct error *err)
{
    struct buffer bytes = {};
    bool ok = read_input(path, &bytes, err);

    if (ok) {
        request->body = xmalloc((bytes.length + 2) / 3 * 4 + 1);
        EVP_EncodeBlock((unsigned char *)request->body, (const unsigned char *)buffer_text(&bytes),
                        (int)bytes.length);
    }
    buffer_free(&bytes);
    return ok;
}

static bool read_payload(struct request *request, struct error *err)
{
    struct buffer bytes = {};
    bool ok = read_input("-", &bytes, err);
    const char *text = text_skip_byte_order_mark(buffer_text(&bytes));

    if (ok && strlen(buffer_text(&bytes)) < bytes.length)
        ok = error_set(err, "standard input holds a NUL, so it is not JSON in UTF-8; --body sends "
                            "exact bytes");
    /* More often than not, whatever should have written it has failed. */
    if (ok && text[strspn(text, " \t\r\n")] == '\0')
        ok = error_set(err, "standard input is empty; give JSON, or --no-payload");
    if (ok)
        request->payload = xstrdup(text);
    buffer_free(&bytes);
    return ok;
}

static bool read_request(struct request *request, const struct invocation *invocation,
                         struct error *err)
{
    const char *json = invocation->argument_count > 1 ? invocation->arguments[1] : nullptr;
    const char *body = invocation_value(invocation, "body");
    const char *delay = invocation_value(invocation, "delay");
    bool is_empty = invocation_has(invocation, "no-payload");
    usec duration;

    if ((json != nullptr) + (body != nullptr) + is_empty > 1)
        return error_set(err, "give only one of JSON, --body and --no-payload");
    if (delay != nullptr && (!quantity_duration(delay, &duration) || duration == NEVER))
        return error_set(err, "--delay takes a duration such as 30s or 2h, not \"%s\"", delay);
    if (delay != nullptr)
        request->delay = xasprintf("%" PRId64, duration);
    if (body != nullptr)
        return read_body(request, body, err);
    if (json != nullptr && strcmp(json, "-") != 0) {
        request->payload = xstrdup(json);
        return true;
    }
    return is_empty || read_payload(request, err);
}

static enum exit_status submit(const struct request *request, const struct invocation *invocation,
                               struct session *session)
{
    struct error err;
    struct rows *rows = session_query(
        session, sql_change_enqueue,
        VALUES(invocation->arguments[0], request->payload,
               invocation_value(invocation, "ordering-key"),
               invocation_value(invocation, "idempotency-key"), request->delay,
               invocation_value(invocation, "run-at"), invocation_value(invocation, "expires-at"),
               invocation_value(invocation, "method"), invocation_value(invocation, "path"),
               invocation_value(invocation, "headers"), request->body,
               invocation_value(invocation, "context")),
        &err);

    if (rows == nullptr)
        return database_fail(session, &err);
    printf(invocation_has(invocation, "json") ? "{\"id\":%s}\n" : "%s\n", rows_text(rows, 0, "id"));
    rows_free(rows);
    return EXIT_DONE;
}

static enum exit_status enqueue(const struct invocation *invocation, struct session *session)
{
    struct request request = {};
    struct error err;
    enum exit_status status = read_request(&request, invocation, &err)
                                  ? submit(&request, invocation, session)
                                  : command_fail(EXIT_USAGE, "%s", err.text);

    free(request.payload);
    free(request.body);
    free(request.delay);
    return status;
}

const struct command command_enqueue = {
    .name = "enqueue",
    .arguments = "ENDPOINT [JSON]",
    .min_arguments = 1,
    .max_arguments = 2,
    .summary = "add a message",
    .description = "Commits one message and prints its id. Without JSON, the payload comes from\n"
                   "standard input. The options are those of outbox.enqueue.",
    .options =
        {
            {.name = "ordering-key",
             .value = "K",
             .help = "go in order with the others of this key"},
            {.name = "idempotency-key",
             .value = "K",
             .help = "the key to send; a repeat adds nothing"},
            {.name = "delay",
             .value = "DURATION",
             .help = "not before this has passed, such as 10m"},
            {.name = "run-at", .value = "TIME", .help = "not before this time"},
            {.name = "expires-at", .value = "TIME", .help = "not after this time"},
            {.name = "method", .value = "METHOD", .help = "instead of the endpoint's"},
            {.name = "path", .value = "PATH", .help = "appended to the endpoint's URL"},
            {.name = "headers", .value = "JSON", .help = "an object of further headers"},
            {.name = "context", .value = "JSON", .help = "for the follow-up functions"},
            {.name = "body",
             .value = "FILE",
             .help = "send these exact bytes; - is standard input"},
            {.name = "no-payload", .help = "send no body"},
            {.name = "json", .help = "print the id as a JSON object"},
        },
    .database_handler = enqueue,
};
