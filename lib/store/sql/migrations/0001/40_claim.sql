-- Claiming: a relay marks the messages that it is about to send, commits, and only then reads them.
--
-- A mark is (epoch, claim): the lease, and a number that the relay never repeats. The relay says which
-- of its claims it still holds, so one whose answer was lost needs no clean-up: its messages are free
-- again, and known to be unsent.

CREATE TYPE outbox.claimant AS (
    endpoint text COLLATE "C",
    epoch bigint,
    claim bigint,
    held_claims bigint[],
    leased_epochs bigint[], -- its own, and those of owners that are still handing over
    now timestamptz
);

CREATE FUNCTION outbox.is_free(
    epoch bigint, claim bigint, my_epoch bigint, my_claim bigint, held_claims bigint[], leased_epochs bigint[]
) RETURNS boolean
LANGUAGE sql IMMUTABLE AS $$
    SELECT epoch IS NULL OR epoch <> ALL (leased_epochs)
        OR (epoch = my_epoch AND claim < my_claim AND claim <> ALL (held_claims))
$$;

-- Locks due messages, oldest first. The first is taken whatever its size.
CREATE FUNCTION outbox.pick_due(
    c outbox.claimant, wanted_phase outbox.phase, max_count bigint, max_bytes bigint,
    INOUT from_run_at timestamptz, INOUT from_id bigint, OUT picked tid[], OUT bytes bigint,
    OUT has_more boolean
)
LANGUAGE plpgsql AS $$
DECLARE
    locked bigint;
    last_run_at timestamptz;
    last_id bigint;
    withdrawn tid[]; -- occurrences of cancelled timers
BEGIN
    LOOP
        SELECT coalesce(array_agg(ctid) FILTER (WHERE NOT is_withdrawn), '{}'), count(*), coalesce(sum(size), 0),
               max(run_at), (array_agg(id))[count(*)], array_agg(ctid) FILTER (WHERE is_withdrawn)
        INTO picked, locked, bytes, last_run_at, last_id, withdrawn
        FROM (
            SELECT m.ctid, m.run_at, m.id, m.size,
                   m.timer_id IS NOT NULL AND m.attempts = 0 AND outbox.is_withdrawn(m.timer_id) AS is_withdrawn
            FROM outbox.message m
            WHERE m.endpoint = c.endpoint AND m.phase = wanted_phase
              AND (m.phase = 'finishing' OR (m.phase = 'pending' AND m.ordering_key IS NULL))
              AND (m.run_at, m.id) > (from_run_at, from_id) AND m.run_at <= c.now
              AND outbox.is_free(m.epoch, m.claim, c.epoch, c.claim, c.held_claims, c.leased_epochs)
            ORDER BY m.run_at, m.id
            LIMIT max_count
            FOR UPDATE SKIP LOCKED
        ) due;
        EXIT WHEN bytes <= max_bytes OR locked = 1;
        -- Asking again for fewer is rare, and a running total would slow every claim.
        max_count := greatest(least(locked * max_bytes / bytes, locked * 3 / 4), 1);
    END LOOP;
    has_more := locked = max_count;

    IF withdrawn IS NOT NULL THEN
        DELETE FROM outbox.message WHERE ctid = ANY (withdrawn);
    END IF;
    IF last_id IS NOT NULL THEN
        from_run_at := last_run_at;
        from_id := last_id;
    END IF;
END $$;

-- The from_ arguments are cursors: shortcuts past dead index entries. Row state alone decides what is
-- due, and outbox.survey finds whatever a cursor has passed.
--
-- `from_newest` starts at the newest untried message instead, to probe an endpoint that is down.
-- `recover` ends abandoned flights first, and comes back true while some may remain.
-- `has_more` is NULL if the relay may not claim just now.
-- `unread` has the addresses of a heavy claim, to be read on another connection beside the next claim.
CREATE FUNCTION outbox.claim(
    endpoint text, wanted_phase outbox.phase, epoch bigint, claim bigint, held_claims bigint[],
    max_count bigint, max_bytes bigint, is_call boolean, id_horizon bigint, from_newest boolean,
    INOUT from_run_at timestamptz, INOUT from_id bigint, INOUT from_hint timestamptz,
    INOUT recover boolean, OUT has_more boolean, OUT unread tid[], OUT unread_count bigint,
    OUT unread_bytes bigint
)
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET enable_hashjoin = off
SET enable_mergejoin = off SET jit = off SET plan_cache_mode = force_generic_plan
SET lock_timeout = '2s' AS $$
DECLARE
    c outbox.claimant := (endpoint, epoch, claim, held_claims, NULL, NULL);
    is_send constant boolean := wanted_phase = 'pending';
    may_claim boolean;
    has_hints boolean;
    picked tid[] := '{}';
    bytes bigint := 0;
    heads record;
    due record;
    by_key boolean;
    marked text := set_config('outbox.claimed', '{}', false);
BEGIN
    -- One claim at a time, so that one from a broken connection cannot overlap its successor.
    IF NOT pg_try_advisory_xact_lock(hashtextextended(endpoint, 1869968482 + is_send::integer)) THEN
        RETURN;
    END IF;
    c.now := clock_timestamp();

    IF from_newest THEN
        SELECT m.run_at, m.id - 1 INTO from_run_at, from_id FROM outbox.message m
        WHERE m.endpoint = c.endpoint AND m.phase = 'pending' AND m.ordering_key IS NULL
          AND m.run_at <= c.now AND m.attempts = 0
        ORDER BY m.run_at DESC, m.id DESC LIMIT 1;
        SELECT h.due_at INTO from_hint
        FROM (SELECT h.due_at, h.ordering_key FROM outbox.hint h
              WHERE h.endpoint = c.endpoint AND h.due_at <= c.now ORDER BY h.due_at DESC LIMIT 1000) h
        WHERE NOT EXISTS (SELECT FROM outbox.message m
                          WHERE m.at_front AND m.endpoint = c.endpoint AND m.ordering_key = h.ordering_key)
        ORDER BY h.due_at DESC LIMIT 1;
    END IF;

    SELECT array_agg(l.epoch),
           bool_or(l.epoch = c.epoch AND l.calls_left IS NULL AND l.message_table = 'outbox.message'::regclass),
           is_send AND EXISTS (SELECT FROM outbox.hint h WHERE h.endpoint = c.endpoint
                                                           AND h.due_at BETWEEN from_hint AND c.now)
    INTO c.leased_epochs, may_claim, has_hints
    FROM outbox.lease l WHERE l.endpoint = c.endpoint;
    IF may_claim IS NOT TRUE OR (is_send AND outbox.is_paused(endpoint)) THEN
        RETURN;
    END IF;

    IF recover AND is_send THEN
        recover := outbox.recover_flights(c);
        has_hints := true;
    ELSE
        recover := false;
    END IF;

    -- Keyed and plain messages take turns at going first, so that neither starves the other.
    has_more := false;
    FOREACH by_key IN ARRAY CASE WHEN NOT has_hints THEN '{f}' WHEN random() < 0.5 THEN '{t,f}'
                                 ELSE '{f,t}' END::boolean[] LOOP
        IF by_key THEN
            heads := outbox.pick_heads(c, max_count - cardinality(picked), max_bytes - bytes, id_horizon,
                                       recover, from_hint);
            from_hint := heads.from_hint;
            picked := picked || heads.picked;
            bytes := bytes + heads.bytes;
            has_more := has_more OR heads.has_more;
        ELSE
            due := outbox.pick_due(c, wanted_phase, max_count - cardinality(picked), max_bytes - bytes,
                                   from_run_at, from_id);
            from_run_at := due.from_run_at;
            from_id := due.from_id;
            picked := picked || due.picked;
            bytes := bytes + due.bytes;
            has_more := has_more OR due.has_more;
        END IF;
        IF cardinality(picked) >= max_count OR bytes >= max_bytes THEN
            has_more := true;
            EXIT;
        END IF;
    END LOOP;

    -- Transactions still open have stamped their rows a little earlier than now.
    IF from_run_at > c.now - interval '10 ms' THEN
        from_run_at := c.now - interval '10 ms';
        from_id := 0;
    END IF;
    from_hint := least(from_hint, c.now - interval '10 ms');
    IF picked = '{}' THEN
        RETURN;
    END IF;

    PERFORM outbox.commit_durably();
    -- A call that another lease had claimed may have been made.
    is_call := is_call AND is_send;
    WITH taken AS (
        UPDATE outbox.message m
        SET epoch = c.epoch, claim = c.claim, claimed_at = c.now,
            attempts = m.attempts + (is_send AND m.epoch IS DISTINCT FROM c.epoch)::integer,
            outcome_unknown = m.outcome_unknown OR (is_call AND m.epoch <> c.epoch) IS TRUE,
            reached_at = coalesce(m.reached_at, CASE WHEN is_call AND m.epoch <> c.epoch THEN m.claimed_at END),
            last_error = CASE WHEN is_call AND m.epoch <> c.epoch
                              THEN 'the relay that had claimed it stopped before recording an outcome'
                              ELSE m.last_error END
        WHERE m.ctid = ANY (picked)
        RETURNING m.ctid
    )
    SELECT array_agg(ctid) INTO picked FROM taken;
    IF is_call AND bytes > 256 * 1024 THEN
        SELECT picked, cardinality(picked), bytes INTO unread, unread_count, unread_bytes;
    ELSE
        marked := set_config('outbox.claimed', picked::text, false);
    END IF;
END $$;

-- What a claim left `unread`, or else what this session just claimed. It is read after the commit,
-- because a relay that freezes while it is being sent a large result would keep its locks past every
-- server timeout.
CREATE FUNCTION outbox.claimed(epoch bigint, claim bigint, with_request boolean, unread tid[])
RETURNS TABLE (
    id bigint, place tid, is_ordered boolean, is_first_attempt boolean, failures bigint,
    expires_in bigint, reached_ago bigint, idempotency_key text, method text, path text, headers text,
    payload jsonb, body bytea
)
LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    marked constant tid[] := coalesce(unread, current_setting('outbox.claimed', true)::tid[]);
BEGIN
    IF marked = '{}' THEN
        RETURN;
    END IF;
    RETURN QUERY
    SELECT m.id, m.ctid, m.ordering_key IS NOT NULL, m.attempts = 1, m.failures::bigint,
           CASE WHEN m.expires_at IS NOT NULL THEN outbox.microseconds(now(), m.expires_at) END,
           CASE WHEN m.reached_at IS NOT NULL THEN outbox.microseconds(m.reached_at, now()) END,
           m.idempotency_key COLLATE "default", upper(m.method COLLATE "C") COLLATE "default", m.path,
           CASE WHEN m.headers IS NOT NULL THEN
               (SELECT string_agg(key || ': ' || value, E'\n') FROM jsonb_each_text(m.headers)) END,
           CASE WHEN with_request THEN m.payload END, CASE WHEN with_request THEN m.body END
    FROM outbox.message m
    WHERE m.ctid = ANY (marked) AND m.epoch = claimed.epoch AND m.claim = claimed.claim;
END $$;

