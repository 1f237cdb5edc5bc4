/* file.h - the configuration file, and the files that it names. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdio.h>

/* Both fill the empty buffer `out`, which the caller frees even on failure. */
[[nodiscard]] bool file_read(const char *path, size_t limit, struct buffer *out, struct error *err);
[[nodiscard]] bool file_read_stream(FILE *stream, const char *name, size_t limit,
                                    struct buffer *out, struct error *err);

/* Whether `path` is a regular file that we may read. Opening a pipe could hang a reload. */
[[nodiscard]] bool file_check(const char *path, struct error *err);

/* Where relative paths start: $CREDENTIALS_DIRECTORY, or else beside the configuration file.
 * Both functions return an absolute path, which the caller frees. */
char *file_base_directory(const char *config_path);
char *file_resolve(const char *directory, const char *path);
