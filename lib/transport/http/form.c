#include "transport/http/form.h"

#include "transport/encode.h"

#include <jansson.h>
#include <string.h>

/* The length of the JSON string at `text`, with its quotes. */
static size_t string_length(const char *text)
{
    size_t length = 1;

    while (text[length] != '\0' && text[length] != '"')
        length += text[length] == '\\' && text[length + 1] != '\0' ? 2 : 1;
    return length + (text[length] == '"');
}

/* jansson would round 0.10 and refuse a 30-digit integer, so numbers reach it as strings. Returns
 * about how many values there are, before they cost any memory. */
static size_t quote_numbers(struct buffer *out, const char *json)
{
    size_t values = 1;

    for (size_t length = 0; *json != '\0'; json += length) {
        bool is_number = strchr("-0123456789", *json) != nullptr;

        length = is_number      ? strspn(json, "+-.0123456789Ee")
                 : *json == '"' ? string_length(json)
                                : 1;
        values += *json == ',' || *json == '[' || *json == '{';
        buffer_append(out, "\"", is_number);
        buffer_append(out, json, length);
        buffer_append(out, "\"", is_number);
    }
    return values;
}

static void append_pair(struct buffer *out, const struct buffer *name, const json_t *value)
{
    buffer_append(out, "&", out->length > 0);
    buffer_append(out, name->data, name->length);
    buffer_append_text(out, "=");
    if (json_is_string(value))
        encode_percent(out, json_string_value(value), json_string_length(value), "");
    else if (json_is_boolean(value))
        buffer_append_text(out, json_is_true(value) ? "true" : "false");
}

/* Appends a pair for each leaf under `value`, whose own name is `name`. */
/* NOLINTNEXTLINE(misc-no-recursion): FORM_MAX_DEPTH bounds it */
static bool flatten(struct buffer *out, struct buffer *name, json_t *value, unsigned depth,
                    struct error *err)
{
    size_t name_length = name->length;
    const char *key = nullptr;
    size_t index = 0;
    json_t *member = nullptr;

    if (depth > FORM_MAX_DEPTH)
        return error_set(err, "a form can nest at most %d levels", FORM_MAX_DEPTH);
    if (depth > 0 && json_object_size(value) == 0 && json_array_size(value) == 0) {
        append_pair(out, name, value);
        return out->length <= FORM_MAX_LENGTH ||
               error_set(err, "the form would be over %d MiB", FORM_MAX_LENGTH >> 20);
    }
    json_object_foreach (value, key, member) {
        buffer_append(name, "[", depth > 0);
        encode_percent(name, key, strlen(key), "");
        buffer_append(name, "]", depth > 0);
        if (!flatten(out, name, member, depth + 1, err))
            return false;
        buffer_truncate(name, name_length);
    }
    json_array_foreach (value, index, member) {
        buffer_printf(name, "[%zu]", index);
        if (!flatten(out, name, member, depth + 1, err))
            return false;
        buffer_truncate(name, name_length);
    }
    return true;
}

bool form_encode(struct buffer *out, const char *json, size_t length, struct error *err)
{
    struct buffer quoted = {};
    struct buffer name = {};
    json_t *object = nullptr;
    json_error_t problem;
    bool ok = false;

    if (json[strspn(json, " \t\r\n")] != '{' || strlen(json) != length)
        error_set(err, "with \"encoding: form\" the payload must be a JSON object");
    else if (quote_numbers(&quoted, json) > FORM_MAX_VALUES)
        error_set(err, "a form can have at most %d values", FORM_MAX_VALUES);
    else if ((object = json_loadb(quoted.data, quoted.length, 0, &problem)) == nullptr)
        error_set(err, "the payload cannot be read: %s", problem.text);
    else
        ok = flatten(out, &name, object, 0, err);
    json_decref(object);
    buffer_free(&name);
    buffer_free(&quoted);
    return ok;
}
