/* arguments.h - reads the body of a call to the API. */
#pragma once

#include "base/error.h"
#include "store/reports.h"

#include <jansson.h>

enum argument {
    ARGUMENT_ENDPOINT = 1 << 0,
    ARGUMENT_STATE = 1 << 1,
    ARGUMENT_STATUS = 1 << 2,
    ARGUMENT_ID = 1 << 3,
    ARGUMENT_AFTER = 1 << 4,
    ARGUMENT_FORCE = 1 << 5,
    ARGUMENT_LIMIT = 1 << 6,
    ARGUMENT_FORCE_IDS = 1 << 7,
};

/* `required` and `optional` are sets of `enum argument`; any other is refused, since a misspelt
 * filter must not widen what a call does. The strings in `request` belong to `object`. */
[[nodiscard]] bool arguments_read(json_t *object, unsigned required, unsigned optional,
                                  struct report_request *request, struct error *err);
