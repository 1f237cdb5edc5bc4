-- Read from the catalog alone, as this role may lack even USAGE on the schema.
WITH schema AS (
    SELECT oid, nspacl FROM pg_namespace WHERE nspname = 'outbox'
), lacking (what) AS (
    SELECT 'USAGE on the schema' FROM schema WHERE NOT has_schema_privilege(oid, 'USAGE')
    UNION ALL
    SELECT format('%s on outbox.%s', privilege, c.relname)
    FROM schema JOIN pg_class c ON c.relnamespace = schema.oid AND c.relkind IN ('r', 'v', 'S'),
         unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) privilege
    WHERE (privilege = 'SELECT' OR (c.relkind = 'r' AND c.relname <> 'migration'))
      AND NOT has_table_privilege(c.oid, privilege)
    UNION ALL
    SELECT 'EXECUTE on outbox.' || p.proname
    FROM schema JOIN pg_proc p ON p.pronamespace = schema.oid
    WHERE NOT has_function_privilege(p.oid, 'EXECUTE')
), public (kind) AS (
    SELECT 'TABLES' FROM schema JOIN pg_class c ON c.relnamespace = schema.oid, aclexplode(c.relacl) a
    WHERE a.grantee = 0 AND c.relkind <> 'S'
    UNION
    SELECT 'FUNCTIONS' FROM schema JOIN pg_proc p ON p.pronamespace = schema.oid
    WHERE has_function_privilege('public', p.oid, 'EXECUTE')
)
SELECT true AS is_error,
       format('the role %I cannot run a relay: it lacks %s%s', current_user, (array_agg(what))[1],
              ' and ' || nullif(count(*) - 1, 0) || ' more') AS finding,
       format('as the schema''s owner: outboxd grant relay %I', current_user) AS fix
FROM lacking HAVING count(*) > 0
UNION ALL
SELECT has_schema_privilege('public', schema.oid, 'USAGE'),
       format('PUBLIC has privileges on the outbox''s %s', lower(kind)),
       format('REVOKE ALL ON ALL %s IN SCHEMA outbox FROM PUBLIC', kind)
FROM public, schema
