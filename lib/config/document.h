/*
 * document.h - YAML text as a tree that remembers its lines.
 *
 * Built from libyaml's events rather than by its loader, so that a limit stops the parse at once.
 * An alias shares its anchor's node, and "<<" is resolved here. A map's keys are distinct scalars.
 */
#pragma once

#include "base/error.h"
#include "config/holdings.h"

enum node_type {
    NODE_EMPTY, /* nothing after the colon */
    NODE_NULL,  /* null or ~ */
    NODE_SCALAR,
    NODE_LIST,
    NODE_MAP,
};

struct entry {
    const struct node *key; /* nullptr in a list */
    const struct node *value;
};

struct node {
    enum node_type type;
    unsigned line;
    const char *text;      /* "" for a list or a map */
    struct entry *entries; /* a map's are sorted by key, as strcmp() does */
    size_t count;
};

/* The tree belongs to `memory`. nullptr on failure, with "NAME:LINE: problem" in `err`. */
[[nodiscard]] const struct node *document_parse(const char *name, const char *text, size_t length,
                                                struct holdings *memory, struct error *err);

/* nullptr if `map` is nullptr, is no map, or lacks the key. */
const struct node *document_find(const struct node *map, const char *key);
