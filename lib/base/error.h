/* error.h - why something failed, in words for the operator. */
#pragma once

struct error {
    char text[1024];
};

/* Always returns false, so that `return error_set(...)` reads as "fail with". The arguments may
 * include `err->text`, to add context to it. */
[[gnu::format(printf, 2, 3)]]
bool error_set(struct error *err, const char *format, ...);
