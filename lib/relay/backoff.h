/*
 * backoff.h - the wait before a failed message is tried again.
 *
 * The longest wait starts at `first` and doubles up to `max`. The actual one is random, in the
 * upper half of that, so that messages which failed together come back apart.
 */
#pragma once

#include "config/config.h"

/* `failures` counts from 1. An `entropy` of 0 gives the longest wait. */
usec backoff_delay(const struct retry_config *retry, unsigned failures, uint64_t entropy);
