/* url.h - where the parts of a URL are, as far as checking it and finding its secrets needs. */
#pragma once

#include "base/error.h"

#include <stddef.h>

struct span {
    const char *start; /* nullptr: absent */
    size_t length;
};

struct url {
    struct span scheme, user, password, host, port, path, query;
};

/* Splits any text. The spans point into it. */
struct url url_split(const char *text);

/* All but the scheme, which is the caller's to judge. No error quotes the URL. */
[[nodiscard]] bool url_check(const char *text, struct error *err);

/* Undoes percent-encoding. The caller frees the result. */
char *url_decode(struct span span);

/* Ignores letter case. */
bool span_is(struct span span, const char *word);
