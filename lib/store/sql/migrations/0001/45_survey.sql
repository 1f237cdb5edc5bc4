-- Looking over the whole outbox, without cursors.

-- When each endpoint next has something to do, by kind: pending, finishing, hint, timer, or flight (an
-- abandoned one). Locked rows count. Each scan hops from one endpoint to the next, so idle endpoints
-- cost nothing. A claim of `my_epochs` below `oldest_claim` is one whose answer was lost.
-- A last row, of kind cost, says how long this took.
CREATE FUNCTION outbox.survey(my_epochs bigint[], oldest_claim bigint)
RETURNS TABLE (endpoint text, kind text, due_at timestamptz, due_in bigint)
LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
SET plan_cache_mode = force_generic_plan SET lock_timeout = '2s' AS $$
#variable_conflict use_column
DECLARE
    started_at constant timestamptz := clock_timestamp();
BEGIN
    RETURN QUERY
    WITH RECURSIVE due (endpoint, phase, at) AS (
        SELECT '' COLLATE "C", 'pending'::outbox.phase, NULL::timestamptz
        UNION ALL
        SELECT next.* FROM due, LATERAL (
            SELECT m.endpoint, m.phase, m.run_at FROM outbox.message m
            WHERE (m.endpoint, m.phase) > (due.endpoint, due.phase)
              AND (m.phase = 'finishing' OR (m.phase = 'pending' AND m.ordering_key IS NULL))
              AND (m.epoch IS NULL OR m.epoch NOT IN (SELECT l.epoch FROM outbox.lease l)
                   OR (m.claim < oldest_claim AND m.epoch = ANY (my_epochs)))
            ORDER BY m.endpoint, m.phase, m.run_at LIMIT 1) next
    ), hinted (endpoint, at) AS (
        SELECT '' COLLATE "C", NULL::timestamptz
        UNION ALL
        SELECT next.* FROM hinted, LATERAL (
            SELECT h.endpoint, h.due_at FROM outbox.hint h WHERE h.endpoint > hinted.endpoint
            ORDER BY h.endpoint, h.due_at LIMIT 1) next
    ), timed (endpoint, at) AS (
        SELECT '' COLLATE "C", NULL::timestamptz
        UNION ALL
        SELECT next.* FROM timed, LATERAL (
            SELECT t.endpoint, t.next_run_at FROM outbox.timer_clock t
            WHERE t.endpoint > timed.endpoint AND t.next_run_at IS NOT NULL
            ORDER BY t.endpoint, t.next_run_at LIMIT 1) next
    ), abandoned (endpoint, at) AS (
        SELECT '' COLLATE "C", NULL::timestamptz
        UNION ALL
        SELECT next.endpoint, now() FROM abandoned, LATERAL (
            SELECT f.endpoint FROM outbox.flight f
            WHERE f.endpoint > abandoned.endpoint
              AND (f.epoch NOT IN (SELECT l.epoch FROM outbox.lease l)
                   OR (f.claim < oldest_claim AND f.epoch = ANY (my_epochs)))
            ORDER BY f.endpoint LIMIT 1) next
    )
    SELECT endpoint COLLATE "default", kind, at, outbox.microseconds(clock_timestamp(), at)
    FROM (SELECT endpoint, phase::text, at FROM due
          UNION ALL SELECT endpoint, 'hint', at FROM hinted
          UNION ALL SELECT endpoint, 'timer', at FROM timed
          UNION ALL SELECT endpoint, 'flight', at FROM abandoned) found (endpoint, kind, at)
    WHERE at IS NOT NULL;
    RETURN QUERY SELECT '', 'cost', started_at, outbox.microseconds(started_at, clock_timestamp());
END $$;

-- For --until-empty: whether any of `endpoints` has work that is due or under way, on any relay. Those
-- in `given_up` count as paused. If not, whether failed or unroutable messages remain.
CREATE FUNCTION outbox.remaining(
    endpoints text[], given_up text[], OUT is_busy boolean, OUT has_leftovers boolean
)
LANGUAGE plpgsql STABLE SET jit = off AS $$
BEGIN
    IF outbox.is_copied() THEN
        SELECT false, true INTO is_busy, has_leftovers;
        RETURN;
    END IF;
    -- With every lease taken for one's own and lost, the survey counts claimed messages too.
    is_busy := EXISTS (
        SELECT FROM outbox.survey(ARRAY(SELECT epoch FROM outbox.lease), 9223372036854775807) s
        WHERE s.due_in <= 0 AND s.endpoint = ANY (endpoints)
          AND (s.kind = 'finishing' OR (s.endpoint <> ALL (given_up) AND NOT outbox.is_paused(s.endpoint))));
    IF NOT is_busy THEN
        has_leftovers := EXISTS (
            SELECT FROM outbox.message m
            WHERE m.phase <> 'pending' OR m.attempts > 0 AND m.epoch IS NULL OR m.endpoint = ANY (given_up)
               OR m.endpoint NOT IN (SELECT unnest(remaining.endpoints) COLLATE "C"
                                     UNION SELECT unnest(r.endpoints) FROM outbox.relay r WHERE r.expires_at > now()));
    END IF;
END $$;

