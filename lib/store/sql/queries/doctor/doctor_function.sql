-- $1 is the function that endpoint $2 names in its setting $3.
WITH wanted AS (
    SELECT parse_ident($1) AS parts, format('%s of %s: %s', $3::text, $2::text, $1) AS subject,
           CASE $3 WHEN 'function' THEN 'jsonb' ELSE 'outbox.result' END AS argument
), found AS (
    SELECT p.*, n.nspname, format('%I.%I(%s)', n.nspname, p.proname, oidvectortypes(p.proargtypes)) AS signature
    FROM wanted, pg_proc p
    JOIN pg_namespace n ON n.oid = p.pronamespace
    JOIN pg_type t ON t.oid = p.proargtypes[0]
    JOIN pg_namespace tn ON tn.oid = t.typnamespace
    WHERE p.proname = parts[cardinality(parts)] AND p.prokind = 'f'
      AND coalesce(n.nspname = parts[cardinality(parts) - 1], pg_function_is_visible(p.oid))
      AND argument = concat_ws('.', nullif(tn.nspname, 'pg_catalog'), t.typname)
      AND (p.pronargs - p.pronargdefaults <= 1
           OR (argument = 'jsonb' AND p.pronargs = 2 AND p.proargtypes[1] = 'timestamptz'::regtype))
)
SELECT true AS is_error, format('%s(%s) does not exist', subject, argument) AS finding,
       format('CREATE FUNCTION %s(%s), or correct the name in the file', $1, argument) AS fix
FROM wanted WHERE NOT EXISTS (SELECT FROM found)
UNION ALL
SELECT is_error, subject || ' ' || finding, fix
FROM wanted, found, LATERAL (VALUES
    (NOT has_schema_privilege(pronamespace, 'USAGE'), true,
     format('is in a schema that %I may not use', current_user),
     format('GRANT USAGE ON SCHEMA %I TO %I', nspname, current_user)),
    (NOT has_function_privilege(found.oid, 'EXECUTE'), true,
     format('may not be executed by %I', current_user),
     format('GRANT EXECUTE ON FUNCTION %s TO %I', signature, current_user)),
    (prosecdef AND has_function_privilege('public', found.oid, 'EXECUTE'), true,
     'runs as its definer and PUBLIC may execute it, so anyone can forge its input',
     format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC; GRANT EXECUTE ON FUNCTION %1$s TO %I',
            signature, current_user)),
    (prosecdef AND NOT EXISTS (SELECT FROM unnest(proconfig) setting WHERE setting LIKE 'search_path=%'), false,
     'runs as its definer with the caller''s search_path',
     format('ALTER FUNCTION %s SET search_path = %I, pg_temp', signature, nspname)),
    (proretset, true, 'returns a set, which the relay cannot call', 'make it return void or boolean'),
    ($3 = 'on_failure' AND prorettype NOT IN ('boolean'::regtype, 'void'::regtype), false,
     'returns neither boolean nor void', 'make it return true for a message that it has dealt with')
) checks (applies, is_error, finding, fix)
WHERE applies
