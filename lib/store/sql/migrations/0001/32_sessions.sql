-- Ending the sessions that relays have left behind.
--
-- The server may never hear that a relay has left a session. One that was cut off halfway through a
-- transaction would keep its locks past every timeout, and one that listens would fill the NOTIFY queue.

CREATE FUNCTION outbox.end_session(pid integer) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_terminate_backend(pid);
EXCEPTION WHEN insufficient_privilege THEN
    NULL; -- it runs as another role; TCP keepalives must do
END $$;

-- `pids` are what this relay was told at login. Behind a pooler they mean nothing, and only waiting for
-- the rest of a transaction gives a session away.
CREATE FUNCTION outbox.end_abandoned_sessions(me uuid, pids bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM outbox.end_session(a.pid) FROM pg_stat_activity a
    WHERE a.application_name = 'outboxd ' || me AND a.pid <> pg_backend_pid()
      AND (a.pid = ANY (pids) OR (a.wait_event = 'ClientRead' AND a.xact_start < now() - interval '1 second'));
END $$;

-- A transaction that has only just begun may be the relay coming back.
CREATE FUNCTION outbox.end_sessions_of_silent_relays() RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM outbox.end_session(a.pid)
    FROM outbox.relay r JOIN pg_stat_activity a ON a.application_name = 'outboxd ' || r.id
    WHERE r.expires_at < now() AND a.pid <> pg_backend_pid()
      AND (a.xact_start > now() - interval '1 second') IS NOT TRUE;
END $$;
