/* metrics.h - the page for Prometheus, in its text format 0.0.4. */
#pragma once

#include "admin/census.h"
#include "base/buffer.h"
#include "relay/relay.h"

#define METRICS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

void metrics_write(struct buffer *page, const struct relay *relay, const struct config *config,
                   const struct tally *tally);
