/*
 * substitute.h - ${NAME} and ${file:PATH} in one value; $${ is a literal ${.
 *
 * This runs after the YAML is parsed and in one pass, so what comes in is only ever text.
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "config/limits.h"

/* The part of the result that one reference gave. */
struct piece {
    size_t start;
    size_t length;
    bool from_file;
    const char *name; /* points into the source */
    size_t name_length;
};

struct expansion {
    struct buffer text;
    struct piece pieces[LIMIT_REFERENCES];
    size_t piece_count;
};

/* `out` starts zeroed, and the caller frees its text even on failure. No error quotes a value. */
[[nodiscard]] bool substitute(const char *source, const char *directory, struct expansion *out,
                              struct error *err);
