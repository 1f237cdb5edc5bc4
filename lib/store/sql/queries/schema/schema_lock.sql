-- One migration at a time. After that, wait only briefly for any lock: applications would queue
-- behind the request.
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = 0;
SELECT pg_advisory_xact_lock(1869968482, 2);
SET LOCAL lock_timeout = '50ms';
