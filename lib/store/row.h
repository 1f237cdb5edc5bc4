/* row.h - reads one row of a binary result, column by column, left to right. */
#pragma once

#include "base/clock.h"

#include <libpq-fe.h>
#include <stddef.h>
#include <stdint.h>

struct row {
    const PGresult *result;
    int index;
    int column; /* the next to read */
};

/* nullptr for SQL's NULL. A NUL follows the bytes, which last as long as the result. */
const char *row_bytes(struct row *row, size_t *length);
const char *row_text(struct row *row);

/* A bigint; `if_null` for SQL's NULL. */
int64_t row_int64(struct row *row, int64_t if_null);

/* A timestamptz, as params_date() takes it. SQL's NULL is NEVER. */
usec row_date(struct row *row);

/* SQL's NULL is false. */
bool row_bool(struct row *row);
