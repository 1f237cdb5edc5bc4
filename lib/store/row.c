#include "store/row.h"

#include "store/params.h"

#include <assert.h>
#include <endian.h>
#include <string.h>

const char *row_bytes(struct row *row, size_t *length)
{
    int column = row->column++;

    *length = (size_t)PQgetlength(row->result, row->index, column);
    if (*length == 0 && PQgetisnull(row->result, row->index, column))
        return nullptr;
    return PQgetvalue(row->result, row->index, column);
}

const char *row_text(struct row *row)
{
    size_t length;

    return row_bytes(row, &length);
}

int64_t row_int64(struct row *row, int64_t if_null)
{
    size_t length;
    uint64_t wire;
    const char *bytes = row_bytes(row, &length);

    if (bytes == nullptr)
        return if_null;
    assert(length == sizeof wire);
    memcpy(&wire, bytes, sizeof wire);
    return (int64_t)be64toh(wire);
}

usec row_date(struct row *row)
{
    int64_t time = row_int64(row, NEVER);

    if (time >= NEVER - POSTGRES_EPOCH || time <= -NEVER)
        return time > 0 ? NEVER : -NEVER;
    return time + POSTGRES_EPOCH;
}

bool row_bool(struct row *row)
{
    const char *bytes = row_text(row);

    return bytes != nullptr && *bytes != 0;
}
