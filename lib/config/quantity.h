/* quantity.h - numbers, durations and rates as people write them. No locale has a say. */
#pragma once

#include "base/clock.h"
#include "base/error.h"

/* Digits only. A number too large to hold comes back as NEVER. */
[[nodiscard]] bool quantity_count(const char *text, int64_t *count);

/* "250ms", "1.5h", "1h30m". One too long to hold comes back as NEVER. */
[[nodiscard]] bool quantity_duration(const char *text, usec *duration);

/* "100/s", "0.5/m", "10/5s"; never zero. */
[[nodiscard]] bool quantity_rate(const char *text, double *per_second);
