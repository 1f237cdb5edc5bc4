-- The doorbell wakes a sleeping relay without taxing busy applications.
--
-- NOTIFY holds a cluster-wide lock through commit, which ends group commit. So a writer notifies only
-- if it cannot share the bell, an advisory lock that a relay takes before it sleeps. A relay that
-- gets the bell knows that no silent writer is still open; it looks once more, then sleeps.
--
-- Advisory locks here are (1869968482, n): 0 is the bell, 1 the assignment of leases, 2 migration.

CREATE FUNCTION outbox.must_ring() RETURNS boolean
LANGUAGE sql AS $$
    SELECT NOT pg_try_advisory_xact_lock_shared(1869968482, 0)
$$;

CREATE FUNCTION outbox.ring(endpoint text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF outbox.must_ring() THEN
        PERFORM pg_notify('outbox_work', endpoint);
    END IF;
END $$;

-- Has every relay read its leases and pauses now, rather than at its next heartbeat.
CREATE FUNCTION outbox.alert_relays() RETURNS void
LANGUAGE sql AS $$
    -- PREPARE TRANSACTION fails after a NOTIFY.
    SELECT pg_notify('outbox_fleet', '') WHERE current_setting('max_prepared_transactions') = '0'
$$;

-- `login_pid` is what the client was told at login. It differs from the backend's behind a pooler,
-- where nothing may be left on the session.
CREATE FUNCTION outbox.may_use_bell(login_pid bigint) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT login_pid = pg_backend_pid() AND current_setting('max_prepared_transactions') = '0'
$$;

-- True if listening.
CREATE FUNCTION outbox.listen(login_pid bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    IF NOT outbox.may_use_bell(login_pid) THEN
        RETURN false;
    END IF;
    LISTEN outbox_work;
    LISTEN outbox_fleet;
    RETURN true;
END $$;

-- Takes or drops the bell. True if every later enqueue will ring, whichever relay holds it.
CREATE FUNCTION outbox.hold_bell(wanted boolean, login_pid bigint) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    -- A frozen relay must lose the bell, or applications would ring for ever.
    patience constant text := '3s';
    was_held constant boolean := current_setting('idle_session_timeout') = patience;
    taken boolean;
BEGIN
    IF NOT outbox.may_use_bell(login_pid) THEN
        RETURN false;
    END IF;
    -- Commits that queue for NOTIFY's lock may be so slow that their rings look sparse.
    IF wanted AND was_held THEN
        wanted := NOT EXISTS (SELECT FROM pg_locks
                              WHERE classid = 'pg_database'::regclass AND objid = 0 AND NOT granted);
    END IF;
    taken := CASE WHEN wanted THEN pg_try_advisory_lock(1869968482, 0) ELSE false END;
    PERFORM set_config('idle_session_timeout', CASE WHEN taken THEN patience ELSE '0' END, false);
    IF taken THEN
        RETURN true;
    ELSIF was_held THEN
        -- Other relays may be asleep on this one's hold.
        PERFORM pg_notify('outbox_work', '');
    ELSIF wanted AND NOT pg_try_advisory_lock_shared(1869968482, 0) THEN
        RETURN true;
    END IF;
    PERFORM pg_advisory_unlock_all();
    RETURN false;
END $$;
