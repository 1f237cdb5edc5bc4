#include "receiver/tally.h"

#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

constexpr int MOST_MESSAGES = 1 << 30;
constexpr int ENOUGH_OF_A_PAYLOAD = 64;
enum { UNSEEN, REFUSED, ACCEPTED };

static struct tally_rules rules;
static unsigned char *fates; /* by message number; untouched pages cost nothing */
static struct buffer latencies;
static struct {
    long connections, http2_connections, requests, signed_requests, bytes;
    long arrived, highest, refused, repeated, out_of_order, malformed;
} counts = {.highest = -1};

void tally_init(const struct tally_rules *chosen)
{
    rules = *chosen;
    fates = xcalloc(MOST_MESSAGES, 1);
}

void tally_connection(bool is_http2)
{
    counts.connections++;
    counts.http2_connections += is_http2;
}

static bool is_batch(const struct request *request)
{
    return buffer_text(&request->start)[0] == '[';
}

void tally_body(struct request *request, const char *bytes, size_t length)
{
    size_t first = length < ENOUGH_OF_A_PAYLOAD ? length : ENOUGH_OF_A_PAYLOAD;

    if (request->size < ENOUGH_OF_A_PAYLOAD || is_batch(request)) {
        buffer_append(&request->start, bytes, first);
        if (is_batch(request))
            buffer_append(&request->start, bytes + first, length - first);
    }
    request->size += length;
}

static void note_latency(long due)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    long latency = now.tv_sec * 1000000 + now.tv_nsec / 1000 - due;
    buffer_append(&latencies, &latency, sizeof latency);
}

/* `text` follows "n":. False to refuse the message. */
static bool count_message(const char *text)
{
    char *end;
    long number = strtol(text, &end, 10);
    const char *due = strchr(end, ':');

    if (end == text || due == nullptr || number < 0 || number >= MOST_MESSAGES) {
        counts.malformed++;
    } else if (fates[number] == ACCEPTED) {
        counts.repeated++;
    } else if (fates[number] == UNSEEN && rules.fail_every && number % rules.fail_every == 0) {
        fates[number] = REFUSED;
        counts.refused++;
        return false;
    } else {
        long due_at = strtol(due + 1, nullptr, 10);

        fates[number] = ACCEPTED;
        counts.arrived++;
        if (number > counts.highest)
            counts.highest = number;
        if (rules.keys && number >= rules.keys && fates[number - rules.keys] != ACCEPTED)
            counts.out_of_order++;
        if (due_at != 0)
            note_latency(due_at);
    }
    return true;
}

int tally_request(struct request *request)
{
    static const char mark[] = "{\"n\":";
    const char *message = strstr(buffer_text(&request->start), mark);
    bool accepted = true;

    counts.requests++;
    counts.signed_requests += request->is_signed;
    counts.bytes += (long)request->size;
    counts.malformed += message == nullptr;
    for (; message != nullptr; message = strstr(message, mark)) {
        message += strlen(mark);
        accepted &= count_message(message);
    }
    buffer_truncate(&request->start, 0);
    request->size = 0;
    request->is_signed = false;
    return accepted ? 200 : (int)rules.fail_status;
}

void tally_print_counts(void)
{
    printf("{\"connections\": %ld, \"http2_connections\": %ld, \"requests\": %ld, "
           "\"signed_requests\": %ld, \"bytes\": %ld, \"arrived\": %ld, \"highest\": %ld, "
           "\"refused\": %ld, \"repeated\": %ld, \"out_of_order\": %ld, \"malformed\": %ld}\n",
           counts.connections, counts.http2_connections, counts.requests, counts.signed_requests,
           counts.bytes, counts.arrived, counts.highest, counts.refused, counts.repeated,
           counts.out_of_order, counts.malformed);
}

static int by_value(const void *left, const void *right)
{
    long a = *(const long *)left, b = *(const long *)right;

    return (a > b) - (a < b);
}

void tally_print_latencies(void)
{
    long *values = (void *)latencies.data;
    size_t count = latencies.length / sizeof *values;

    if (count == 0) {
        puts("{}");
        return;
    }
    qsort(values, count, sizeof *values, by_value);
    printf("{\"median\": %ld, \"p99\": %ld, \"worst\": %ld}\n", values[count / 2],
           values[count * 99 / 100], values[count - 1]);
    buffer_truncate(&latencies, 0);
}
