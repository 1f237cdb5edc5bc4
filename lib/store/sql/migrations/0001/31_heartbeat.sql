-- A relay's heartbeat: it reports on its leases, renews them, and evens out the fleet.

-- `calls_left` is NULL for a lease that the relay keeps. Repeating a report changes nothing.
CREATE FUNCTION outbox.report_leases(
    epochs bigint[], conditions text[], errors bytea[], calls_left bigint[], idle_for bigint[],
    probe_gaps bigint[], untried_spent bigint[], finished boolean[]
) RETURNS void
LANGUAGE plpgsql SET lock_timeout = '1s' AS $$
DECLARE
    report record;
BEGIN
    FOR report IN
        SELECT r.*, l.endpoint, l.calls_left IS NULL AS is_owner
        FROM unnest(epochs, conditions, errors, calls_left, idle_for, probe_gaps, untried_spent, finished)
             AS r (epoch, condition, error, calls_left, idle_for, probe_gap, untried_spent, finished)
        JOIN outbox.lease l USING (epoch)
        ORDER BY l.endpoint
        FOR UPDATE OF l
    LOOP
        IF report.is_owner THEN
            UPDATE outbox.endpoint e
            SET condition = report.condition,
                since = CASE WHEN e.condition = report.condition THEN e.since ELSE now() END,
                last_error = outbox.as_text(report.error),
                last_call_at = greatest(e.last_call_at, now() - outbox.span(report.idle_for)),
                probe_gap = report.probe_gap, untried_spent = report.untried_spent,
                vacated_at = CASE WHEN report.calls_left IS NOT NULL THEN now() END
            WHERE e.name = report.endpoint;
        END IF;
        IF report.finished THEN
            DELETE FROM outbox.lease l WHERE l.epoch = report.epoch;
        ELSIF report.calls_left IS NOT NULL THEN
            UPDATE outbox.lease l SET calls_left = least(l.calls_left, report.calls_left)
            WHERE l.epoch = report.epoch;
        END IF;
        IF report.calls_left IS NOT NULL THEN
            PERFORM outbox.alert_relays();
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION outbox.evict_silent_relays() RETURNS void
LANGUAGE sql AS $$
    WITH silent AS (
        DELETE FROM outbox.relay
        WHERE id IN (SELECT id FROM outbox.relay WHERE expires_at < now() FOR UPDATE SKIP LOCKED)
        RETURNING id, expires_at
    ), lost AS (
        DELETE FROM outbox.lease l USING silent WHERE l.relay_id = silent.id
        RETURNING l.endpoint, l.calls_left, silent.expires_at
    )
    UPDATE outbox.endpoint e SET last_call_at = lost.expires_at, heir = NULL
    FROM lost WHERE e.name = lost.endpoint AND lost.calls_left IS NULL
$$;

-- Takes every endpoint without an owner, leaving an heir time for one heartbeat.
CREATE FUNCTION outbox.acquire_leases(me uuid, endpoints text[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    vacant text[] := ARRAY(SELECT unnest(endpoints) COLLATE "C"
                           EXCEPT SELECT endpoint FROM outbox.lease WHERE calls_left IS NULL);
BEGIN
    IF vacant = '{}' THEN
        RETURN;
    END IF;
    INSERT INTO outbox.endpoint (name) SELECT unnest(vacant) EXCEPT SELECT name FROM outbox.endpoint;
    WITH taken AS (
        UPDATE outbox.endpoint e SET heir = NULL, vacated_at = NULL
        WHERE e.name = ANY (vacant)
          AND (e.heir <> me AND e.vacated_at > now() - interval '600 ms') IS NOT TRUE
        RETURNING e.name
    )
    INSERT INTO outbox.lease (endpoint, relay_id, message_table)
    SELECT name, me, 'outbox.message'::regclass FROM taken;
END $$;

-- Names heirs for the endpoints that this relay should hand over: its surplus over a less loaded
-- relay, and those that it has long failed to reach, in case the fault is on its side.
CREATE FUNCTION outbox.name_heirs(me uuid, patience interval) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    other record;
    surplus bigint;
BEGIN
    FOR other IN
        SELECT r.id, r.endpoints FROM outbox.relay r
        WHERE r.id <> me AND r.heartbeat_at > now() - interval '1.5 seconds'
        ORDER BY random()
    LOOP
        SELECT count(*) FILTER (WHERE holder = me) - count(*) FILTER (WHERE holder = other.id)
        INTO surplus
        FROM (SELECT coalesce(e.heir, l.relay_id) AS holder FROM outbox.endpoint e
              LEFT JOIN outbox.lease l ON l.endpoint = e.name AND l.calls_left IS NULL) held;

        WITH mine AS (
            SELECT e.*, l.acquired_at FROM outbox.lease l JOIN outbox.endpoint e ON e.name = l.endpoint
            WHERE l.relay_id = me AND l.calls_left IS NULL AND e.heir IS NULL
              AND e.name IN (SELECT unnest(other.endpoints))
        )
        UPDATE outbox.endpoint e
        SET heir = other.id,
            unreachable_from = CASE WHEN e.condition = 'down' THEN me ELSE e.unreachable_from END
        WHERE e.name IN (
            (SELECT name FROM mine
             WHERE condition <> 'down' AND unreachable_from IS DISTINCT FROM other.id
             ORDER BY random() LIMIT greatest(surplus / 2, 0))
            UNION ALL
            SELECT name FROM mine
            WHERE condition = 'down' AND greatest(since, acquired_at) < now() - patience);
    END LOOP;
END $$;

-- `may_evict` is false just after an outage, when other relays have had no chance to renew.
-- `was_outrun`: another relay was assigning leases, so try again soon.
CREATE FUNCTION outbox.heartbeat(
    me uuid, host text, pid bigint, version text, lease bigint, endpoints text[], may_evict boolean,
    OUT date bigint, OUT is_copied boolean, OUT was_outrun boolean
)
LANGUAGE plpgsql SET jit = off SET lock_timeout = '1s' AS $$
BEGIN
    PERFORM outbox.commit_durably();
    INSERT INTO outbox.relay AS r (id, host, pid, version, heartbeat_at, expires_at, endpoints)
    VALUES (me, host, pid, version, clock_timestamp(), clock_timestamp() + outbox.span(lease), endpoints)
    ON CONFLICT (id) DO UPDATE
    SET heartbeat_at = excluded.heartbeat_at, expires_at = excluded.expires_at,
        -- Keeping the old value spares rewriting a long list.
        endpoints = CASE WHEN r.endpoints = excluded.endpoints THEN r.endpoints ELSE excluded.endpoints END;

    may_evict := may_evict AND EXISTS (SELECT FROM outbox.relay WHERE expires_at < now());
    IF may_evict THEN
        PERFORM outbox.end_sessions_of_silent_relays();
    END IF;

    is_copied := outbox.is_copied();
    DELETE FROM outbox.lease l
    WHERE l.relay_id = me AND (is_copied OR l.message_table <> 'outbox.message'::regclass);

    was_outrun := NOT pg_try_advisory_xact_lock(1869968482, 1);
    IF NOT was_outrun AND may_evict THEN
        PERFORM outbox.evict_silent_relays();
    END IF;
    IF NOT was_outrun AND NOT is_copied THEN
        PERFORM outbox.make_home();
        PERFORM outbox.acquire_leases(me, endpoints);
        PERFORM outbox.name_heirs(me, 3 * outbox.span(lease));
    END IF;
    date := outbox.microseconds('epoch', clock_timestamp());
END $$;

-- `others_calls` is NULL once every former owner has finished.
CREATE FUNCTION outbox.leases_of(me uuid)
RETURNS TABLE (
    endpoint text, epoch bigint, should_hand_over boolean, is_paused boolean, down_for bigint,
    probe_gap bigint, untried_spent bigint, last_error text, held_for bigint, idle_for bigint,
    others_calls bigint
)
LANGUAGE plpgsql STABLE SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT l.endpoint COLLATE "default", l.epoch, l.calls_left IS NOT NULL OR e.heir IS NOT NULL,
           EXISTS (SELECT FROM outbox.pause WHERE paused) AND outbox.is_paused(l.endpoint),
           CASE WHEN e.condition = 'down' THEN outbox.microseconds(e.since, now()) END,
           e.probe_gap, e.untried_spent, e.last_error,
           CASE WHEN e.held_until > now() AND outbox.hold_stands(e.name, e.held_at)
                THEN outbox.microseconds(now(), e.held_until) END,
           outbox.microseconds(e.last_call_at, now()),
           former.calls
    FROM outbox.lease l
    JOIN outbox.endpoint e ON e.name = l.endpoint
    LEFT JOIN (SELECT f.endpoint, sum(f.calls_left)::bigint AS calls FROM outbox.lease f
               WHERE f.calls_left IS NOT NULL GROUP BY f.endpoint) former ON former.endpoint = l.endpoint
    WHERE l.relay_id = me
    ORDER BY l.epoch;
END $$;

-- A relay that still has leases stays, to be evicted like any other that has gone silent.
CREATE FUNCTION outbox.leave_fleet(me uuid) RETURNS void
LANGUAGE sql SET lock_timeout = '1s' AS $$
    DELETE FROM outbox.relay WHERE id = me AND NOT EXISTS (SELECT FROM outbox.lease WHERE relay_id = me)
$$;

