/* limits.h - how large a configuration may be. docs/limits.md states each of these. */
#pragma once

constexpr int LIMIT_FILE_BYTES = 4 << 20;
constexpr int LIMIT_NESTING = 16;
constexpr int LIMIT_NODES = 500000; /* keys and values, with those that "<<" copies */
constexpr int LIMIT_ANCHORS = 1000;
constexpr int LIMIT_VALUE_BYTES = 64 << 10; /* after substitution */
/* Counts every value, each time an alias or a default repeats it. */
constexpr int LIMIT_EXPANDED_BYTES = 32 << 20;
constexpr int LIMIT_REFERENCES = 32; /* ${...} in one value */
constexpr int LIMIT_ENDPOINTS = 10000;
constexpr int LIMIT_NAME_BYTES = 200;
constexpr int LIMIT_ENTRIES = 100; /* of a list, or of `headers` */
