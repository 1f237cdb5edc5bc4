/*
 * alloc.h - allocation that cannot fail.
 *
 * Running out of memory aborts. Everything durable is in the database, so a restart is the
 * recovery, and no caller needs a path for it.
 */
#pragma once

#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* For what a library allocated: aborts if `pointer` is nullptr, else returns it. */
[[gnu::returns_nonnull]] void *must(void *pointer);

[[gnu::returns_nonnull]] void *xmalloc(size_t size);
[[gnu::returns_nonnull]] void *xcalloc(size_t count, size_t size);
[[gnu::returns_nonnull]] void *xreallocarray(void *pointer, size_t count, size_t size);
[[gnu::returns_nonnull]] char *xstrdup(const char *text);
[[gnu::returns_nonnull]] char *xstrndup(const char *text, size_t length);
[[gnu::format(printf, 1, 2), gnu::returns_nonnull]]
char *xasprintf(const char *format, ...);
