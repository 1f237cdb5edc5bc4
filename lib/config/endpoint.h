/* endpoint.h - one endpoint's settings: what it inherits, and what cannot go together. */
#pragma once

#include "config/config.h"
#include "config/layer.h"

struct inheritance {
    struct layer built_ins;
    struct layer defaults;
};

/* Fills `inheritance->defaults`, and checks each value, whether or not an endpoint will use it. */
[[nodiscard]] bool endpoint_read_defaults(struct reader *reader, const struct node *map,
                                          struct inheritance *inheritance);

/* `entry` is one of the `endpoints` map; `endpoint` starts zeroed. */
[[nodiscard]] bool endpoint_read(struct reader *reader, const struct entry *entry,
                                 const struct inheritance *inheritance,
                                 struct endpoint_config *endpoint);
