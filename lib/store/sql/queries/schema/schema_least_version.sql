-- 1 if there is a schema of any version, else 0. Unlike to_regclass(), this sees a table that was
-- committed while the transaction waited for its lock.
SELECT count(*) AS version FROM pg_catalog.pg_tables
WHERE schemaname = 'outbox' AND tablename = 'migration'
