/* reader.h - what every step of loading a file needs: where it is, and how to refuse. */
#pragma once

#include "config/document.h"
#include "config/substitute.h"

#include <jansson.h>

struct reader {
    const char *path;
    const char *directory; /* where relative paths start */
    struct holdings *kept; /* lives as long as the config */
    struct error *err;
    const char *scope; /* the endpoint being read, "defaults", or nullptr */
    size_t expanded_bytes;
    json_t *sound_tls; /* its keys are the sets of TLS files that have been checked */
};

/* One scalar on its way to becoming a setting. */
struct value {
    struct reader *reader;
    const struct setting *setting;
    const struct node *node;
    size_t list_length; /* of the list that it stands in */
    struct expansion expansion;
    char *text; /* the expansion's, and the config's to keep */
};

/* Reports "FILE:LINE: scope: problem". Always returns false. */
[[gnu::format(printf, 3, 4)]]
bool reader_fail(const struct reader *reader, const struct node *node, const char *format, ...);

/* Substitutes into `node`, which must be a scalar. `name` is what errors call it. */
[[nodiscard]] bool reader_expand(struct reader *reader, const char *name, const struct node *node,
                                 struct value *value);
