/* fields.h - the header lines of a request. A zeroed set is empty; its memory is reused. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <curl/curl.h>

struct fields {
    struct buffer lines; /* each ends in NUL, and is written as CURLOPT_HTTPHEADER takes it */
    struct curl_slist *nodes;
    size_t count;
    size_t capacity;
};

void fields_clear(struct fields *fields);
void fields_free(struct fields *fields);

/* The first to set a name keeps it. A nullptr value keeps the header out of the request altogether,
 * even one that libcurl would add. */
void fields_set(struct fields *fields, const char *name, const char *value);

/* Adds a header even if its name is set. */
void fields_add(struct fields *fields, const char *name, const char *value);

/* Adds "Name: value" lines joined by "\n", dropping those whose name is already set, in any letter
 * case, or belongs to the connection. Fails on a line that is no header. */
[[nodiscard]] bool fields_add_lines(struct fields *fields, const char *lines, struct error *err);

/* Valid until the next change. */
struct curl_slist *fields_list(struct fields *fields);
