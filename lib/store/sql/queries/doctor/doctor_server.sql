-- Each doctor_ query returns findings: whether it is an error, what it is, and the fix.
SELECT is_error, finding, fix FROM (VALUES
    (current_setting('server_version_num')::integer < 140000, true,
     'PostgreSQL ' || current_setting('server_version') || ' is too old', 'upgrade to 14 or later'),
    (current_setting('fsync') = 'off', false,
     'fsync is off, so a power cut can lose or repeat messages', 'ALTER SYSTEM SET fsync = on'),
    (current_setting('synchronous_commit') = 'off', false,
     'synchronous_commit is off, so a message can be sent for a transaction that a crash then undoes',
     'set synchronous_commit = on, for applications and for this role'),
    (current_setting('max_prepared_transactions') <> '0', false,
     'max_prepared_transactions is above 0, so relays poll instead of being woken',
     'set it to 0 if nothing uses PREPARE TRANSACTION')
) checks (applies, is_error, finding, fix)
WHERE applies
