/*
 * layer.h - a map of settings, sorted into a slot for each row of the table.
 *
 * Layers stack: built in, `defaults`, the endpoint's own. Because "retry.first" has a slot of its
 * own, nested maps merge with no further code.
 */
#pragma once

#include "config/reader.h"
#include "config/settings.h"

/* A slot's value is nullptr if nothing was said, and NODE_NULL to undo the layer below. */
struct layer {
    struct entry slots[SETTING_COUNT];
};

/* The table's defaults. The nodes belong to `memory`. */
void layer_of_built_ins(struct layer *layer, struct holdings *memory);

/* Refuses a key that is no setting of one of `places`. */
[[nodiscard]] bool layer_read(struct layer *layer, struct reader *reader, const struct node *map,
                              unsigned places);

/* The slot of a setting that was given a value, or nullptr. */
const struct entry *layer_get(const struct layer *layer, const char *name);

/* Empties the slot of `name`, and for a section those of its settings. */
void layer_clear(struct layer *layer, const char *name);

/* Lays `upper` over `layer`. */
void layer_cover(struct layer *layer, const struct layer *upper);

/* Refuses a section that lacks one of its required settings. */
[[nodiscard]] bool layer_check_required(const struct layer *layer, const struct reader *reader);

/* Parses the settings of `places` into `target`; `built_ins` fills the empty slots. */
[[nodiscard]] bool layer_parse(const struct layer *layer, const struct layer *built_ins,
                               struct reader *reader, unsigned places, void *target);
