#include "admin/arguments.h"

#include "base/alloc.h"
#include "states.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool read_name(const json_t *value, const char **name)
{
    *name = json_string_value(value);
    return json_string_length(value) > 0;
}

/* Ids are strings, because JavaScript's numbers stop being exact at 2^53. */
static bool read_digits(const json_t *value, int64_t *number)
{
    const char *text = json_string_value(value);

    if (text == nullptr || *text == '\0' || text[strspn(text, "0123456789")] != '\0')
        return false;
    errno = 0;
    *number = strtoll(text, nullptr, 10);
    return errno == 0;
}

static bool read_endpoint(const json_t *value, struct report_request *request)
{
    return read_name(value, &request->endpoint);
}

static bool read_state(const json_t *value, struct report_request *request)
{
    if (!read_name(value, &request->state))
        return false;
    for (size_t i = 0; i < COUNT_OF(message_states); i++)
        if (strcmp(message_states[i], request->state) == 0)
            return true;
    return false;
}

static bool read_status(const json_t *value, struct report_request *request)
{
    request->status = json_integer_value(value);
    return request->status >= 100 && request->status <= 999;
}

static bool read_limit(const json_t *value, struct report_request *request)
{
    request->limit = json_integer_value(value);
    return request->limit >= 1 && request->limit <= 1000;
}

static bool read_id(const json_t *value, struct report_request *request)
{
    return read_digits(value, &request->id);
}

static bool read_after(const json_t *value, struct report_request *request)
{
    return read_digits(value, &request->after);
}

static bool read_force(const json_t *value, struct report_request *request)
{
    request->force = json_is_true(value);
    return json_is_boolean(value);
}

static bool read_force_ids(const json_t *value, struct report_request *request)
{
    return read_name(value, &request->force_ids) &&
           request->force_ids[strspn(request->force_ids, "0123456789,")] == '\0';
}

static const struct reader {
    enum argument argument;
    const char *name, *expected;
    bool (*read)(const json_t *value, struct report_request *request);
} readers[] = {
    {ARGUMENT_ENDPOINT, "endpoint", "an endpoint's name", read_endpoint},
    {ARGUMENT_STATE, "state", "a state's name", read_state},
    {ARGUMENT_STATUS, "status", "a number from 100 to 999", read_status},
    {ARGUMENT_ID, "id", "a message's id, as a string", read_id},
    {ARGUMENT_AFTER, "after", "a message's id, as a string", read_after},
    {ARGUMENT_FORCE, "force", "true or false", read_force},
    {ARGUMENT_FORCE_IDS, "force_ids", "ids separated by commas", read_force_ids},
    {ARGUMENT_LIMIT, "limit", "a number from 1 to 1000", read_limit},
};

static const struct reader *find_reader(const char *name, unsigned allowed)
{
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if ((readers[i].argument & allowed) != 0 && strcmp(readers[i].name, name) == 0)
            return &readers[i];
    return nullptr;
}

bool arguments_read(json_t *object, unsigned required, unsigned optional,
                    struct report_request *request, struct error *err)
{
    const char *name;
    json_t *value;

    if (!json_is_object(object))
        return error_set(err, "the body must be a JSON object");
    json_object_foreach (object, name, value) {
        const struct reader *reader = find_reader(name, required | optional);

        if (reader == nullptr)
            return error_set(err, "this call takes no \"%.100s\"", name);
        if (!reader->read(value, request))
            return error_set(err, "\"%s\" must be %s", name, reader->expected);
    }
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if ((readers[i].argument & required) != 0 && !json_object_get(object, readers[i].name))
            return error_set(err, "\"%s\" is missing", readers[i].name);
    return true;
}
