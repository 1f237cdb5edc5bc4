SELECT true AS is_error,
       format('the trigger %I on outbox.%I is disabled, so messages can be stranded', t.tgname, c.relname) AS finding,
       format('ALTER TABLE outbox.%I ENABLE ALWAYS TRIGGER %I', c.relname, t.tgname) AS fix
FROM pg_trigger t
JOIN pg_class c ON c.oid = t.tgrelid
JOIN pg_namespace n ON n.oid = c.relnamespace AND n.nspname = 'outbox'
JOIN pg_proc p ON p.oid = t.tgfoid AND p.pronamespace = n.oid
WHERE t.tgenabled IN ('D', 'R')
