/*
 * params.h - a statement's parameters, in PostgreSQL's binary format.
 *
 * Each call appends the next of $1, $2, ... and copies its value. The statement gives the types, so
 * they must match exactly: an int64 is a bigint. A zeroed struct is empty.
 */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"

#include <stdint.h>

constexpr int PARAMS_MAX = 20;

/* PostgreSQL counts time from 2000. */
constexpr usec POSTGRES_EPOCH = 946684800 * SECOND;

struct params {
    struct buffer bytes;
    int count;
    int lengths[PARAMS_MAX]; /* -1: SQL's NULL */
};

/* The values are PostgreSQL's type OIDs. */
enum array_type {
    ARRAY_OF_BOOL = 16,
    ARRAY_OF_BYTEA = 17,
    ARRAY_OF_INT64 = 20,
    ARRAY_OF_TEXT = 25,
    ARRAY_OF_TID = 27
};

/* An array parameter under construction. Start it as {.type = ...}. */
struct array {
    enum array_type type;
    uint32_t count;
    struct buffer elements;
};

/* A null pointer is SQL's NULL. */
void params_bytes(struct params *params, const void *bytes, size_t length);
void params_text(struct params *params, const char *text);
void params_int64(struct params *params, int64_t value);
void params_int64_unless(struct params *params, int64_t value, int64_t null);
/* A timestamptz, from a date as clock_date() gives it. Plus and minus NEVER are the infinities. */
void params_date(struct params *params, usec date);
void params_texts(struct params *params, const char *const *texts, size_t count);
void params_int64s(struct params *params, const int64_t *values, size_t count);
void params_bool(struct params *params, bool value);
/* Frees `array`. */
void params_array(struct params *params, struct array *array);
void params_free(struct params *params);

void array_bytes(struct array *array, const void *bytes, size_t length);
void array_text(struct array *array, const char *text);
void array_int64(struct array *array, int64_t value);
void array_int64_unless(struct array *array, int64_t value, int64_t null);
void array_bool(struct array *array, bool value);
