-- Every delivered message leaves dead rows, which stay for as long as any snapshot could see them.
-- Without pg_read_all_stats, another role's transaction shows its age only in transactions.
WITH bound (time, transactions) AS (VALUES (now() - interval '1 minute', 50000)),
oldest_writer (age) AS (
    SELECT greatest(0, (SELECT max(age(backend_xid)) FROM pg_stat_activity),
                       (SELECT max(age(transaction)) FROM pg_prepared_xacts))
), tables AS (
    SELECT c.relname, c.reloptions, s.n_dead_tup, s.n_live_tup
    FROM pg_stat_all_tables s JOIN pg_class c ON c.oid = s.relid WHERE s.schemaname = 'outbox'
)
SELECT false AS is_error,
       format('an old transaction holds back vacuum: pid %s of %s, %s', pid, usename,
              coalesce('open for ' || date_trunc('second', now() - xact_start), behind || ' transactions behind'))
           AS finding,
       CASE WHEN datname IS NULL THEN 'end the long query on that standby, or turn off hot_standby_feedback there'
            ELSE format('end it, or SELECT pg_terminate_backend(%s); idle_in_transaction_session_timeout prevents most', pid)
       END AS fix
FROM bound, pg_stat_activity,
     -- Every snapshot, however new, reaches back to the oldest writer: blame the writer.
     greatest(age(backend_xid),
              CASE WHEN coalesce(datname = current_database(), true)
                        AND (xact_start < time OR age(backend_xmin) > (SELECT age FROM oldest_writer))
                   THEN age(backend_xmin) END) behind
WHERE usename IS NOT NULL AND pid <> pg_backend_pid()
  AND (behind > transactions OR (behind IS NOT NULL AND xact_start < time))
UNION ALL
SELECT false, format('the prepared transaction %L holds back vacuum, since %s', gid, date_trunc('second', prepared)),
       format('COMMIT PREPARED %L or ROLLBACK PREPARED %1$L', gid)
FROM bound, pg_prepared_xacts
WHERE prepared < time OR age(transaction) > transactions
UNION ALL
SELECT false, format('the replication slot %s holds back vacuum by %s transactions', slot_name, age(xmin)),
       format('let its standby catch up, or SELECT pg_drop_replication_slot(%L)', slot_name)
FROM bound, pg_replication_slots WHERE age(xmin) > transactions
UNION ALL
SELECT true, format('%s is off, so the outbox grows without end', name), format('ALTER SYSTEM SET %s = on', name)
FROM pg_settings WHERE name IN ('autovacuum', 'track_counts') AND setting = 'off'
UNION ALL
SELECT true, format('autovacuum is off for outbox.%I', relname),
       format('ALTER TABLE outbox.%I RESET (autovacuum_enabled)', relname)
FROM tables, pg_options_to_table(reloptions)
WHERE CASE WHEN option_name = 'autovacuum_enabled' THEN NOT option_value::boolean END
UNION ALL
SELECT false, format('outbox.%I has %s dead rows beside %s live ones', relname, n_dead_tup, n_live_tup),
       format('VACUUM outbox.%I; if they come back, lower autovacuum_naptime or raise autovacuum_max_workers', relname)
FROM tables WHERE n_dead_tup > 5000000 + n_live_tup
