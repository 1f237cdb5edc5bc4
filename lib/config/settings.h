/* settings.h - every setting, in one table. A test holds docs/configuration.md against it. */
#pragma once

#include "config/config.h"
#include "config/reader.h"

/* Where a setting may stand. */
enum {
    FOR_HTTP = 1 << ENDPOINT_HTTP,
    FOR_SMTP = 1 << ENDPOINT_SMTP,
    FOR_FUNCTION = 1 << ENDPOINT_FUNCTION,
    FOR_FILE = FOR_FUNCTION << 1,
    FOR_REMOTE = FOR_HTTP | FOR_SMTP,
    FOR_ENDPOINT = FOR_REMOTE | FOR_FUNCTION,
};

enum shape {
    SHAPE_SCALAR,
    SHAPE_LIST,    /* `parse` runs for each entry; a scalar is a list of one */
    SHAPE_SECTION, /* a map of the rows named "this.something" */
    SHAPE_MAP,     /* a map whose keys are the user's; the caller reads it */
};

struct setting {
    const char *name; /* dotted, such as "retry.first" */
    unsigned places;
    enum shape shape;
    bool (*parse)(const struct value *value, void *field);
    size_t offset;        /* of the field, in struct config or struct endpoint_config */
    const char *built_in; /* the default, as YAML; or nullptr */
    bool required;        /* once its section is there */
    const char *lowest, *highest;
    const char *word;           /* stands for "no number": never, none or unlimited */
    const char *const *choices; /* ends with nullptr */
};

constexpr int SETTING_COUNT = 53;

extern const struct setting settings[];

/* The row of a name that the table is known to have. */
size_t settings_row(const char *name);
