/* headers.h - an endpoint's own headers. */
#pragma once

#include "config/config.h"
#include "config/reader.h"

/* Merges two maps, either of which may be nullptr; `own` wins, whatever the letter case. Call it
 * once the endpoint's other settings are in place: they decide which names are taken. */
[[nodiscard]] bool headers_read(struct reader *reader, const struct node *inherited,
                                const struct node *own, struct endpoint_config *endpoint);

/* Why outboxd must set the header `name` itself for this endpoint, or nullptr. */
const char *headers_reserved_for(const struct endpoint_config *endpoint, const char *name);
