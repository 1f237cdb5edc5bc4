/* limits.h - how large a configuration may be. docs/configuration.md states each of these. */
#pragma once

enum {
    LIMIT_FILE_BYTES = 4 << 20,
    LIMIT_NESTING = 16,
    LIMIT_NODES = 500000, /* keys and values, with those that "<<" copies */
    LIMIT_ANCHORS = 1000,
    LIMIT_VALUE_BYTES = 64 << 10,    /* after substitution */
    LIMIT_EXPANDED_BYTES = 32 << 20, /* every value, each time an alias or a default repeats it */
    LIMIT_REFERENCES = 32,           /* ${...} in one value */
    LIMIT_ENDPOINTS = 10000,
    LIMIT_NAME_BYTES = 200,
    LIMIT_ENTRIES = 100, /* of a list, or of `headers` */
};
