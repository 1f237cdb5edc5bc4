/*
 * schema.h - creating and upgrading the schema.
 *
 * Version N is the directory sql/migrations/000N, which records itself in outbox.migration. To add
 * one, raise SCHEMA_VERSION and name it in the table in schema.c.
 */
#pragma once

#include "store/session.h"

constexpr int SCHEMA_VERSION = 1;

/* The SQL that turns `version - 1` into `version`. It must run in a transaction. */
const char *schema_script(int version);

/* Succeeds if the database has exactly SCHEMA_VERSION; if not, `err` says what to do. */
[[nodiscard]] bool schema_require(struct session *session, struct error *err);

/* Applies what is missing, all or nothing, and sets `*found` to the version before (0: none).
 * Several may run at once. Rather than make applications queue behind it for a lock, it gives way
 * and tries again, for about a minute. */
[[nodiscard]] bool schema_migrate(struct session *session, int *found, struct error *err);
