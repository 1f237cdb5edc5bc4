#include "support/config_text.h"

#include "support/test.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char directory[] = "/tmp/outboxd-config-XXXXXX";

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void remove_directory(void)
{
    nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_file(const char *name, const char *bytes, size_t length)
{
    static char path[PATH_MAX];

    if (*path == '\0') {
        assert_non_null(mkdtemp(directory));
        atexit(remove_directory);
        unsetenv("CREDENTIALS_DIRECTORY");
    }
    snprintf(path, sizeof path, "%s/%s", directory, name);
    remove(path); /* truncating would make the file system flush it */

    FILE *file = fopen(path, "w");

    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    assert_int_equal(fclose(file), 0);
    return path;
}

const struct config *config_from_text(const char *text)
{
    struct error err;
    const struct config *config = config_load(scratch_file("a.yaml", text, strlen(text)), &err);

    if (config == nullptr)
        fail_msg("%s", err.text);
    return config;
}

void assert_config_refused(const char *text, const char *expected)
{
    struct error err = {"accepted"};

    config_release(config_load(scratch_file("a.yaml", text, strlen(text)), &err));
    if (strstr(err.text, expected) == nullptr)
        fail_msg("%.300s\nexpected: %s\ngot: %s", text, expected, err.text);
}
