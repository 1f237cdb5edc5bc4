/*
 * session.h - a blocking connection, for commands and anything else that may wait.
 *
 * Values travel as text. Nothing is set for longer than a transaction, so a pooler may stand
 * between. A session belongs to one thread.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

#define SQLSTATE_DATA_EXCEPTION "22"

struct session;
struct rows;

/* $1, $2, ... of a statement. A null item is SQL's NULL. */
struct values {
    const char *const *items;
    size_t count;
};

#define VALUES(...)                                      \
    ((struct values){(const char *const[]){__VA_ARGS__}, \
                     sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *)})
#define NO_VALUES ((struct values){nullptr, 0})

[[nodiscard]] struct session *session_open(const char *conninfo, struct error *err);

/* Rolls back what is not committed. session_close(nullptr) does nothing. */
void session_close(struct session *session);

/* READ COMMITTED, whatever the database's default. */
[[nodiscard]] bool session_begin(struct session *session, struct error *err);

/* Commits if `ok`; if not, rolls back and leaves `err` alone. True if it committed. */
[[nodiscard]] bool session_end(struct session *session, bool ok, struct error *err);

/* Any number of statements, without parameters. */
[[nodiscard]] bool session_execute(struct session *session, const char *script, struct error *err);

/* One statement, in a transaction of its own unless one is open. nullptr on failure. */
[[nodiscard]] struct rows *session_query(struct session *session, const char *sql,
                                         struct values values, struct error *err);

/* For a statement that only reads. Holds one row at a time: `visit` gets each as row 0. */
[[nodiscard]] bool session_each_row(struct session *session, const char *sql, struct values values,
                                    void (*visit)(const struct rows *row, void *context),
                                    void *context, struct error *err);

/* Whether the latest failure had this SQLSTATE, or this class of them. */
bool session_failed_with(const struct session *session, const char *sqlstate);

size_t rows_count(const struct rows *rows);

/* nullptr for SQL's NULL. The column must exist. The text lasts as long as `rows`. */
const char *rows_text(const struct rows *rows, size_t row, const char *column);

/* SQL's NULL is 0, and false. */
int64_t rows_int64(const struct rows *rows, size_t row, const char *column);
bool rows_bool(const struct rows *rows, size_t row, const char *column);

/* rows_free(nullptr) does nothing. */
void rows_free(struct rows *rows);
