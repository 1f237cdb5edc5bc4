/*
 * form.h - a JSON object as application/x-www-form-urlencoded, the way Stripe takes it.
 *
 *   {"a": {"b": [1.50, true]}, "c": null, "d": []}  becomes  a[b][0]=1.50&a[b][1]=true&c=&d=
 */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

constexpr int FORM_MAX_VALUES = 100000;
constexpr int FORM_MAX_DEPTH = 32;
constexpr int FORM_MAX_LENGTH = 64 << 20;

/* `json` is followed by a NUL. */
[[nodiscard]] bool form_encode(struct buffer *out, const char *json, size_t length,
                               struct error *err);
