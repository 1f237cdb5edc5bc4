/* error.h - why something failed, in words for the operator. */
#pragma once

#include <stdbool.h>

#define MUST_CHECK __attribute__((warn_unused_result))

struct error {
    char text[1024];
};

/* Always returns false, so that `return error_set(...)` reads as "fail with". The arguments may
 * include `err->text`, to add context to it. */
bool error_set(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));
