/*
 * table.h - rows as aligned columns on standard output.
 *
 * Every cell is made printable. On a terminal, a last column of COLUMN_PROSE wraps under itself.
 */
#pragma once

#include "store/session.h"

enum column_kind {
    COLUMN_TEXT,
    COLUMN_NUMBER,
    COLUMN_STATE, /* a message's state or an endpoint's condition, which has a colour */
    COLUMN_PROSE,
};

struct column {
    const char *heading; /* nullptr in the first: the table has no headings */
    const char *field;
    enum column_kind kind;
};

constexpr int TABLE_COLUMNS_MAX = 12;

/* Start it as {.columns = {...}}. */
struct table {
    struct column columns[TABLE_COLUMNS_MAX];
    size_t widths[TABLE_COLUMNS_MAX];
    size_t printed; /* rows so far */
};

/* May be called again with more rows; a column then only widens. No rows, no headings. */
void table_print(struct table *table, const struct rows *rows);
