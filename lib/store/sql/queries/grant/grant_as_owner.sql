-- From anyone else, GRANT may only warn and do nothing, and default privileges would apply to the
-- wrong role's objects.
SELECT set_config('role', tableowner, true), tableowner AS owner
FROM pg_catalog.pg_tables WHERE schemaname = 'outbox' AND tablename = 'message'
