#include "admin/api.h"

#include "admin/access.h"
#include "admin/arguments.h"
#include "admin/reply.h"
#include "base/alloc.h"
#include "base/secrets.h"

#include <event2/buffer.h>
#include <stdlib.h>
#include <string.h>

#define JSON_TYPE "application/json"

/* Well below the number of clients, so that a stuck database leaves room for /healthz. */
constexpr int MAX_ERRANDS = 12;
constexpr int DEFAULT_LIMIT = 50;

enum service { OVERVIEW, TRAFFIC, READ, CHANGE };

static const struct call {
    const char *name;
    enum service service;
    enum report_kind report;
    unsigned required, optional;
} calls[] = {
    {"overview", OVERVIEW, .optional = 0},
    {"traffic", TRAFFIC, .optional = ARGUMENT_ENDPOINT},
    {"messages", READ, REPORT_MESSAGES, 0,
     ARGUMENT_ENDPOINT | ARGUMENT_STATE | ARGUMENT_STATUS | ARGUMENT_LIMIT},
    {"message", READ, REPORT_MESSAGE, ARGUMENT_ID, 0},
    {"retry", CHANGE, REPORT_RETRY, ARGUMENT_ID, ARGUMENT_FORCE},
    {"discard", CHANGE, REPORT_DISCARD, ARGUMENT_ID, 0},
    {"retry-dead", CHANGE, REPORT_RETRY_DEAD, ARGUMENT_ENDPOINT,
     ARGUMENT_AFTER | ARGUMENT_FORCE_IDS},
    {"discard-dead", CHANGE, REPORT_DISCARD_DEAD, ARGUMENT_ENDPOINT, ARGUMENT_AFTER},
    {"pause", CHANGE, REPORT_PAUSE, ARGUMENT_ENDPOINT, 0},
    {"resume", CHANGE, REPORT_RESUME, ARGUMENT_ENDPOINT, 0},
    {"pause-all", CHANGE, REPORT_PAUSE, 0, 0},
    {"resume-all", CHANGE, REPORT_RESUME, 0, 0},
};

/* A call that waits for the database. */
struct errand {
    struct api *api;
    struct evhttp_request *request;
    char *change; /* who asked for what, for the log; nullptr if it only reads */
};

/* Takes over `value`. */
static void reply_json(struct evhttp_request *request, json_t *value)
{
    char *text = must(json_dumps(must(value), JSON_COMPACT | JSON_REAL_PRECISION(9)));

    reply_send(request, HTTP_OK, JSON_TYPE, text);
    free(text);
    json_decref(value);
}

static json_t *json_trouble(const char *text)
{
    char *safe = text != nullptr ? secrets_safe_line(text) : nullptr;
    json_t *value = safe != nullptr ? json_string(safe) : json_null();

    free(safe);
    return value;
}

static void answer_overview(void *context, void *request, const struct tally *tally)
{
    const struct api *api = context;
    struct error why;

    reply_json(request,
               json_pack("{s:o, s:O?, s:f, s:b, s:o}", "unhealthy",
                         json_trouble(relay_is_healthy(api->relay, &why) ? nullptr : why.text),
                         "status", tally->status, "age", (double)tally->age / SECOND, "counting",
                         tally->counting, "problem", json_trouble(tally->problem)));
}

static void finish_errand(void *context, const struct report *report)
{
    struct errand *errand = context;

    if (errand->change != nullptr) {
        log_event(LEVEL_INFO, nullptr, "dashboard: %s: %s", errand->change, report->text);
        census_hurry(errand->api->census);
    }
    if (report->ok)
        reply_send(errand->request, HTTP_OK, JSON_TYPE, report->text);
    else
        reply_line(errand->request, HTTP_SERVUNAVAIL, report->text);
    errand->api->errands--;
    free(errand->change);
    free(errand);
}

static void begin_errand(struct api *api, struct evhttp_request *request, const struct call *call,
                         const struct report_request *arguments, const json_t *as_given)
{
    struct errand *errand = xmalloc(sizeof *errand);

    *errand = (struct errand){.api = api, .request = request};
    if (call->service == CHANGE) {
        char *text = must(json_dumps(as_given, JSON_COMPACT));

        errand->change = xasprintf("%s %s from %s", call->name, text, access_peer(request));
        free(text);
    }
    api->errands++;
    reports_run(api->reports, arguments, finish_errand, errand);
}

static void perform(struct api *api, struct evhttp_request *request, const struct call *call,
                    json_t *body)
{
    struct report_request arguments = {.kind = call->report, .limit = DEFAULT_LIMIT};
    struct error err;

    if (!arguments_read(body, call->required, call->optional, &arguments, &err))
        reply_line(request, HTTP_BADREQUEST, err.text);
    else if (call->service == OVERVIEW)
        census_ask(api->census, answer_overview, api, request);
    else if (call->service == TRAFFIC)
        reply_json(request, traffic_describe(api->traffic, arguments.endpoint));
    else if (api->errands == MAX_ERRANDS)
        reply_line(request, HTTP_SERVUNAVAIL, "too many requests wait for the database; try again");
    else
        begin_errand(api, request, call, &arguments, body);
}

static const struct call *find_call(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        if (strcmp(calls[i].name, name) == 0)
            return &calls[i];
    return nullptr;
}

void api_call(struct api *api, struct evhttp_request *request, const char *name)
{
    const struct call *call = find_call(name);
    struct evbuffer *input = evhttp_request_get_input_buffer(request);
    size_t length = evbuffer_get_length(input);
    json_error_t fault;
    json_t *body = length == 0 ? must(json_object())
                               : json_loadb((const char *)evbuffer_pullup(input, -1), length,
                                            JSON_REJECT_DUPLICATES, &fault);
    struct error err;

    if (call == nullptr) {
        reply_line(request, HTTP_NOTFOUND, "no such call");
    } else if (body == nullptr) {
        error_set(&err, "the body is not JSON: %s", fault.text);
        reply_line(request, HTTP_BADREQUEST, err.text);
    } else {
        perform(api, request, call, body);
    }
    json_decref(body);
}
