#include "config/file.h"

#include "base/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool fail_to_read(const char *path, struct error *err)
{
    return error_set(err, "cannot read %s: %s", path, strerror(errno));
}

static bool fail_too_large(const char *name, size_t limit, struct error *err)
{
    bool in_mebibytes = limit >= 1 << 20;

    return error_set(err, "%s is larger than %zu %s", name, limit >> (in_mebibytes ? 20 : 10),
                     in_mebibytes ? "MiB" : "KiB");
}

bool file_read_stream(FILE *stream, const char *name, size_t limit, struct buffer *out,
                      struct error *err)
{
    char chunk[8192];

    while (!feof(stream)) {
        size_t length = fread(chunk, 1, sizeof chunk, stream);

        if (ferror(stream))
            return fail_to_read(name, err);
        if (out->length + length > limit)
            return fail_too_large(name, limit, err);
        buffer_append(out, chunk, length);
    }
    return true;
}

bool file_read(const char *path, size_t limit, struct buffer *out, struct error *err)
{
    FILE *file = fopen(path, "re");

    if (file == nullptr)
        return fail_to_read(path, err);

    bool ok = file_read_stream(file, path, limit, out, err);

    (void)fclose(file);
    return ok;
}

bool file_check(const char *path, struct error *err)
{
    struct stat status;

    if (stat(path, &status) != 0 || faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) != 0)
        return fail_to_read(path, err);
    return S_ISREG(status.st_mode) || error_set(err, "%s is not a regular file", path);
}

char *file_base_directory(const char *config_path)
{
    const char *credentials = getenv("CREDENTIALS_DIRECTORY");
    char *copy = xstrdup(config_path);
    const char *base = credentials != nullptr && *credentials != '\0' ? credentials : dirname(copy);
    /* Not realpath(): a symbolic link may be how the files are rotated. */
    char *current = get_current_dir_name();
    char *directory = file_resolve(current != nullptr ? current : ".", base);

    free(current);
    free(copy);
    return directory;
}

char *file_resolve(const char *directory, const char *path)
{
    if (strcmp(path, ".") == 0)
        return xstrdup(directory);
    return path[0] == '/' ? xstrdup(path) : xasprintf("%s/%s", directory, path);
}
