#include "config/substitute.h"

#include "base/alloc.h"
#include "base/text.h"
#include "config/file.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define FILE_PREFIX "file:"
#define REFERENCE_HELP "write ${NAME} or ${file:PATH}, or $${ for a literal ${"

static bool append_variable(const char *name, struct buffer *out, struct error *err)
{
    bool is_name = *name != '\0' && !isdigit((unsigned char)*name);

    for (const char *c = name; *c != '\0'; c++)
        is_name = is_name && (isalnum((unsigned char)*c) || *c == '_');
    if (!is_name)
        return error_set(err, "${...} does not hold a variable's name; " REFERENCE_HELP);

    const char *value = getenv(name);

    if (value == nullptr)
        return error_set(err, "the environment variable %.100s is not set", name);
    buffer_append_text(out, value);
    return true;
}

/* Without blank lines at the end. Spaces on the last line stay: a password may end in one. */
static size_t length_to_last_line_end(const char *text)
{
    size_t length = strlen(text);

    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    return length + strcspn(text + length, "\r\n");
}

static bool append_file(const char *name, const char *directory, struct buffer *out,
                        struct error *err)
{
    char *path = file_resolve(directory, name);
    struct buffer content = {};
    bool ok = file_check(path, err) && file_read(path, LIMIT_VALUE_BYTES, &content, err);
    const char *text = text_skip_byte_order_mark(buffer_text(&content));

    if (ok && strlen(buffer_text(&content)) != content.length)
        ok = error_set(err, "%s holds a NUL byte; save it as UTF-8 text", path);
    buffer_append(out, text, length_to_last_line_end(text));
    buffer_free(&content);
    free(path);
    return ok;
}

static bool append_reference(const char *name, size_t length, const char *directory,
                             struct expansion *out, struct error *err)
{
    if (name[length] != '}')
        return error_set(err, "a ${ is not closed; " REFERENCE_HELP);
    if (out->piece_count == LIMIT_REFERENCES)
        return error_set(err, "more than %d references in one value", LIMIT_REFERENCES);

    struct piece piece = {
        .start = out->text.length,
        .from_file = strncmp(name, FILE_PREFIX, strlen(FILE_PREFIX)) == 0,
        .name = name,
        .name_length = length,
    };
    char *copy = xstrndup(name, length);
    bool ok = piece.from_file ? append_file(copy + strlen(FILE_PREFIX), directory, &out->text, err)
                              : append_variable(copy, &out->text, err);

    free(copy);
    piece.length = out->text.length - piece.start;
    out->pieces[out->piece_count++] = piece;
    return ok;
}

bool substitute(const char *source, const char *directory, struct expansion *out, struct error *err)
{
    while (*source != '\0') {
        if (strncmp(source, "$${", 3) == 0) {
            buffer_append_text(&out->text, "${");
            source += 3;
        } else if (strncmp(source, "${", 2) == 0) {
            size_t length = strcspn(source + 2, "}");

            if (!append_reference(source + 2, length, directory, out, err))
                return false;
            source += length + 3;
        } else {
            size_t length = 1 + strcspn(source + 1, "$");

            buffer_append(&out->text, source, length);
            source += length;
        }
        if (out->text.length > LIMIT_VALUE_BYTES)
            return error_set(err, "the value is longer than %d KiB", LIMIT_VALUE_BYTES >> 10);
    }
    return true;
}
