#include "transport/http/fields.h"

#include "base/alloc.h"
#include "transport/encode.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* These say where a request goes and where it ends, so no message may set them. */
static const char *const CONNECTION_HEADERS[] = {
    "Host",   "Content-Length", "Transfer-Encoding", "Connection",       "Keep-Alive",
    "TE",     "Trailer",        "Upgrade",           "Proxy-Connection", "Proxy-Authorization",
    "Expect", "HTTP2-Settings",
};

void fields_clear(struct fields *fields)
{
    buffer_truncate(&fields->lines, 0);
    fields->count = 0;
}

void fields_free(struct fields *fields)
{
    buffer_free(&fields->lines);
    free(fields->nodes);
    *fields = (struct fields){};
}

/* Looks among the lines that begin before `limit`. */
static bool is_set(const struct fields *fields, size_t limit, const char *name, size_t length)
{
    for (size_t at = 0; at < limit; at += strlen(fields->lines.data + at) + 1) {
        const char *line = fields->lines.data + at;

        if (strncasecmp(line, name, length) == 0 && (line[length] == ':' || line[length] == ';'))
            return true;
    }
    return false;
}

static void add(struct fields *fields, const char *name, size_t name_length, const char *value,
                size_t value_length)
{
    for (; value_length > 0 && isblank((unsigned char)*value); value_length--)
        value++;
    while (value_length > 0 && isblank((unsigned char)value[value_length - 1]))
        value_length--;

    buffer_append(&fields->lines, name, name_length);
    /* To libcurl, "Name:" removes a header and "Name;" sends it empty. */
    buffer_append_text(&fields->lines, value == nullptr ? ":" : value_length == 0 ? ";" : ": ");
    buffer_append(&fields->lines, value, value_length);
    buffer_append(&fields->lines, "", 1);
    fields->count++;
}

void fields_add(struct fields *fields, const char *name, const char *value)
{
    add(fields, name, strlen(name), value, value != nullptr ? strlen(value) : 0);
}

void fields_set(struct fields *fields, const char *name, const char *value)
{
    if (!is_set(fields, fields->lines.length, name, strlen(name)))
        fields_add(fields, name, value);
}

static bool belongs_to_connection(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(CONNECTION_HEADERS); i++)
        if (strncasecmp(CONNECTION_HEADERS[i], name, length) == 0 &&
            CONNECTION_HEADERS[i][length] == '\0')
            return true;
    return false;
}

bool fields_add_lines(struct fields *fields, const char *lines, struct error *err)
{
    static const char TOKEN[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
                                "!#$%&'*+-.^_`|~";
    size_t limit = fields->lines.length;

    for (const char *line = lines, *end; *line != '\0'; line = end + (*end == '\n')) {
        size_t name_length = strspn(line, TOKEN);

        end = strchrnul(line, '\n');
        if (name_length == 0 || line[name_length] != ':')
            return error_set(err, "a header's name is empty or has a character that HTTP forbids");

        const char *value = line + name_length + 1;
        if (!encode_fits_header(value, (size_t)(end - value)))
            return error_set(err, "header %.*s has a control character", (int)name_length, line);
        if (!belongs_to_connection(line, name_length) && !is_set(fields, limit, line, name_length))
            add(fields, line, name_length, value, (size_t)(end - value));
    }
    return true;
}

struct curl_slist *fields_list(struct fields *fields)
{
    char *line = fields->lines.data;

    if (fields->count > fields->capacity) {
        fields->capacity = fields->count;
        fields->nodes = xreallocarray(fields->nodes, fields->capacity, sizeof *fields->nodes);
    }
    for (size_t i = 0; i < fields->count; i++, line += strlen(line) + 1)
        fields->nodes[i] = (struct curl_slist){
            .data = line,
            .next = i + 1 < fields->count ? &fields->nodes[i + 1] : nullptr,
        };
    return fields->count > 0 ? fields->nodes : nullptr;
}
