#include "store/schema.h"

#include "base/alloc.h"
#include "embedded/migration.h"
#include "embedded/sql.h"

#include <assert.h>
#include <unistd.h>

#define LOCK_NOT_AVAILABLE "55P03"

constexpr int MIGRATE_TRIES = 60;

static const char *const scripts[] = {migration_0001};

static_assert(COUNT_OF(scripts) == SCHEMA_VERSION, "each version needs its script");

const char *schema_script(int version)
{
    assert(version >= 1 && version <= SCHEMA_VERSION);
    return scripts[version - 1];
}

static bool query_version(struct session *session, const char *sql, int *version, struct error *err)
{
    struct rows *rows = session_query(session, sql, NO_VALUES, err);

    if (rows == nullptr)
        return false;
    *version = (int)rows_int64(rows, 0, "version");
    rows_free(rows);
    return true;
}

/* Fails on a version that this program does not know. */
static bool read_version(struct session *session, int *version, struct error *err)
{
    if (!query_version(session, sql_schema_least_version, version, err))
        return false;
    if (*version > 0 && !query_version(session, sql_schema_applied_version, version, err))
        return false;
    if (*version > SCHEMA_VERSION)
        return error_set(err,
                         "the database has schema version %d, newer than this outboxd knows (%d); "
                         "upgrade outboxd",
                         *version, SCHEMA_VERSION);
    return true;
}

bool schema_require(struct session *session, struct error *err)
{
    int version;

    if (!read_version(session, &version, err))
        return false;
    if (version == 0)
        return error_set(err, "this database has no outbox schema; run `outboxd migrate`, or name "
                              "another database with -d");
    if (version < SCHEMA_VERSION)
        return error_set(err,
                         "the database has schema version %d and this outboxd needs %d; run "
                         "`outboxd migrate`",
                         version, SCHEMA_VERSION);
    return true;
}

static bool try_migrating(struct session *session, int *found, struct error *err)
{
    bool ok = session_begin(session, err) && session_execute(session, sql_schema_lock, err) &&
              read_version(session, found, err);

    for (int version = *found + 1; ok && version <= SCHEMA_VERSION; version++)
        ok = session_execute(session, schema_script(version), err);
    return session_end(session, ok, err);
}

bool schema_migrate(struct session *session, int *found, struct error *err)
{
    *found = 0;
    for (int tries = 1; !try_migrating(session, found, err); tries++) {
        if (!session_failed_with(session, LOCK_NOT_AVAILABLE))
            return false;
        if (tries == MIGRATE_TRIES)
            return error_set(err, "a long transaction keeps the outbox locked, so nothing was "
                                  "changed; look for it in pg_stat_activity, and try again");
        sleep(1);
    }
    return true;
}
