/* The parsers of general types. Those that know HTTP, mail or SQL are in values_protocol.c. */
#include "config/values.h"

#include "base/alloc.h"
#include "base/text.h"
#include "config/conninfo.h"
#include "config/credentials.h"
#include "config/file.h"
#include "config/quantity.h"
#include "config/settings.h"
#include "config/url.h"

#include <assert.h>
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool value_fail(const struct value *value, const char *format, ...)
{
    struct error problem;
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(problem.text, sizeof problem.text, format, arguments);
    va_end(arguments);
    return reader_fail(value->reader, value->node, "%s: %s", value->setting->name, problem.text);
}

bool value_check_one_line(const struct value *value)
{
    for (const char *c = value->text; *c != '\0'; c++)
        if (iscntrl((unsigned char)*c) && *c != '\t')
            return value_fail(value, "the value holds a line break or another control character");
    return true;
}

static bool is_the_word(const struct value *value)
{
    return value->setting->word != nullptr && strcasecmp(value->text, value->setting->word) == 0;
}

static bool fail_range(const struct value *value, const char *expected)
{
    const struct setting *setting = value->setting;

    return value_fail(value, "expected %s from %s to %s%s%s", expected, setting->lowest,
                      setting->highest, setting->word != nullptr ? ", or " : "",
                      setting->word != nullptr ? setting->word : "");
}

static bool read_within(const struct value *value, bool (*read)(const char *, int64_t *),
                        int64_t *number)
{
    int64_t lowest = 0;
    int64_t highest = 0;
    bool has_range =
        read(value->setting->lowest, &lowest) && read(value->setting->highest, &highest);

    assert(has_range);
    return read(value->text, number) && *number >= lowest && *number <= highest;
}

bool value_duration(const struct value *value, void *field)
{
    usec *duration = field;

    if (is_the_word(value)) {
        *duration = strcmp(value->setting->word, "never") == 0 ? NEVER : 0;
        return true;
    }
    return read_within(value, quantity_duration, duration) ||
           fail_range(value, "a duration with its unit (ms, s, m, h or d)");
}

bool value_count(const struct value *value, void *field)
{
    int64_t count = 0;

    if (!is_the_word(value) && !read_within(value, quantity_count, &count))
        return fail_range(value, "a whole number");
    *(unsigned *)field = (unsigned)count;
    return true;
}

bool value_rate(const struct value *value, void *field)
{
    double *rate = field;
    double lowest = 0;
    double highest = 0;
    bool has_range = quantity_rate(value->setting->lowest, &lowest) &&
                     quantity_rate(value->setting->highest, &highest);

    assert(has_range);
    return is_the_word(value) ||
           (quantity_rate(value->text, rate) && *rate >= lowest && *rate <= highest) ||
           fail_range(value, "a rate such as 100/s or 5/m,");
}

bool value_choice(const struct value *value, void *field)
{
    const char *const *choices = value->setting->choices;
    struct buffer list = {};
    unsigned count = 0;

    for (; choices[count] != nullptr; count++) {
        if (strcasecmp(value->text, choices[count]) == 0) {
            memcpy(field, &count, sizeof count);
            return true;
        }
    }

    const char *closest = text_closest(value->text, choices, count);

    for (unsigned i = 0; i < count; i++)
        buffer_printf(&list, i == 0 ? "%s" : i + 1 < count ? ", %s" : " or %s", choices[i]);
    if (closest != nullptr)
        buffer_printf(&list, "; did you mean \"%s\"?", closest);
    value_fail(value, "expected %s", buffer_text(&list));
    buffer_free(&list);
    return false;
}

bool value_log_level(const struct value *value, void *field)
{
    static const enum log_level levels[] = {LEVEL_ERROR, LEVEL_WARNING, LEVEL_INFO, LEVEL_DEBUG};
    unsigned choice = 0;

    if (!value_choice(value, &choice))
        return false;
    *(enum log_level *)field = levels[choice];
    return true;
}

static bool fail_empty(const struct value *value)
{
    if (value->expansion.piece_count > 0)
        return value_fail(value, "%s is empty", value->node->text);
    return value_fail(value, "the value is empty");
}

bool value_text(const struct value *value, void *field)
{
    *(char **)field = value->text;
    return *value->text != '\0' ? value_check_one_line(value) : fail_empty(value);
}

static bool read_secret(const struct value *value, void *field)
{
    size_t length = strlen(value->text);

    if (!value_text(value, field))
        return false;
    if (isblank((unsigned char)value->text[0]) || isblank((unsigned char)value->text[length - 1]))
        return value_fail(value, "the value starts or ends with a space; remove it");
    return true;
}

bool value_secret(const struct value *value, void *field)
{
    holdings_add_secret(value->reader->kept, value->text, strlen(value->text));
    return read_secret(value, field);
}

bool value_admin_token(const struct value *value, void *field)
{
    credentials_kept_here(value->reader->kept, value->text);
    return read_secret(value, field);
}

/* Blank only if written so: an empty variable is more likely a mistake. */
bool value_text_or_blank(const struct value *value, void *field)
{
    *(char **)field = value->text;
    if (*value->text == '\0' && value->expansion.piece_count > 0)
        return fail_empty(value);
    return value_check_one_line(value);
}

bool value_database(const struct value *value, void *field)
{
    size_t length = strlen(value->text);
    struct error problem;

    *(char **)field = value->text;
    /* It would quietly connect to whatever database libpq defaults to. */
    if (length == 0 && value->expansion.piece_count > 0)
        return fail_empty(value);
    /* libpq would count them as part of the database's name. */
    while (url_split(value->text).scheme.start != nullptr &&
           isblank((unsigned char)value->text[length - 1]))
        value->text[--length] = '\0';
    conninfo_add_passwords(value->reader->kept, value->text);
    return conninfo_check(value->text, &problem) || value_fail(value, "%s", problem.text);
}

bool value_file(const struct value *value, void *field)
{
    char **path = field;
    struct error problem;

    if (strstr(value->text, "-----BEGIN") != nullptr)
        return value_fail(value, "expected the path of a file, not its content");
    if (!value_text(value, path))
        return false;
    *path = holdings_keep(value->reader->kept, file_resolve(value->reader->directory, *path));
    return file_check(*path, &problem) || value_fail(value, "%s", problem.text);
}

bool value_listen(const struct value *value, void *field)
{
    struct admin_config *admin = field;
    char *host = value->text;
    char *colon = strrchr(host, ':');
    bool bracketed = colon != nullptr && colon - host > 2 && host[0] == '[' && colon[-1] == ']';
    int64_t port = 0;

    if (colon == nullptr || colon == host || !quantity_count(colon + 1, &port) || port < 1 ||
        port > UINT16_MAX ||
        host + bracketed + strcspn(host + bracketed, bracketed ? "[]/ " : ":[]/ ") !=
            colon - bracketed)
        return value_fail(value, "expected an address and a port, such as 127.0.0.1:9464, "
                                 "0.0.0.0:9464 or \"[::1]:9464\"");
    if (!value_check_one_line(value))
        return false;
    *(colon - bracketed) = '\0';
    admin->host = host + bracketed;
    admin->port = (unsigned)port;
    return true;
}
