-- The relay's side of ordering: from hints to flights, and back.

-- Deletes up to `span` due hints. Returns the keys among them that are not being sent, oldest first.
--
-- Hints and flights are read in one snapshot: a flight seen here has yet to leave its own hint, so its
-- key's other hints can go.
CREATE FUNCTION outbox.take_hints(
    c outbox.claimant, span bigint, among_others boolean, from_hint timestamptz,
    OUT keys text[], OUT due_ats timestamptz[], OUT from_ids bigint[], OUT taken bigint,
    OUT last_due_at timestamptz
)
LANGUAGE plpgsql AS $$
BEGIN
    WITH hint AS (
        DELETE FROM outbox.hint
        WHERE ctid = ANY (ARRAY(SELECT h.ctid FROM outbox.hint h
                                WHERE h.endpoint = c.endpoint AND h.due_at BETWEEN from_hint AND c.now
                                ORDER BY h.due_at LIMIT span))
        RETURNING *
    ), hinted AS (
        SELECT ordering_key, min(due_at) AS due_at, max(due_at) AS last, count(*) AS hints,
               least(max(from_id), (SELECT min(v.message_id) FROM outbox.moved v
                                    WHERE v.endpoint = c.endpoint)) AS from_id,
               ordering_key NOT IN (
                   SELECT f.ordering_key FROM outbox.flight f
                   WHERE f.endpoint = c.endpoint AND f.epoch = c.epoch
                     AND f.claim = ANY (c.held_claims || c.claim)
                   UNION ALL
                   SELECT f.ordering_key FROM outbox.flight f
                   WHERE among_others AND f.endpoint = c.endpoint AND f.epoch < c.epoch
               ) AS is_idle
        FROM hint GROUP BY ordering_key ORDER BY 2
    )
    SELECT array_agg(ordering_key) FILTER (WHERE is_idle), array_agg(due_at) FILTER (WHERE is_idle),
           array_agg(from_id) FILTER (WHERE is_idle), coalesce(sum(hints), 0), max(last)
    INTO keys, due_ats, from_ids, taken, last_due_at
    FROM hinted;
END $$;

-- Locks the first message of each key and starts its flight. A key whose first message cannot go just
-- now is hinted again; one that is empty, dead or finishing will be by whatever changes that.
-- `left_at` is the oldest hint put back for want of room.
CREATE FUNCTION outbox.start_flights(
    c outbox.claimant, keys text[], due_ats timestamptz[], from_ids bigint[], max_count bigint,
    max_bytes bigint, id_horizon bigint, OUT picked tid[], OUT bytes bigint, OUT left_at timestamptz
)
LANGUAGE plpgsql AS $$
BEGIN
    -- Heads are read without locking, as SKIP LOCKED would pass over one. The key is given as a range
    -- so that only its own index has the order.
    WITH head AS (
        SELECT k.ordering_key, k.due_at, m.*, m.run_at <= c.now AS is_due,
               CASE WHEN m.at_front THEN k.from_id ELSE least(m.id, id_horizon) END AS from_id
        FROM unnest(keys, due_ats, from_ids) AS k (ordering_key, due_at, from_id),
        LATERAL (
            (SELECT m.ctid AS tid, m.id, m.phase, m.run_at, m.size, m.at_front, m.epoch FROM outbox.message m
             WHERE m.at_front AND m.endpoint = c.endpoint
               AND m.ordering_key BETWEEN k.ordering_key AND k.ordering_key
             ORDER BY m.ordering_key, m.id LIMIT 1)
            UNION ALL
            (SELECT m.ctid, m.id, m.phase, m.run_at, m.size, m.at_front, m.epoch FROM outbox.message m
             WHERE NOT m.at_front AND m.endpoint = c.endpoint
               AND m.ordering_key BETWEEN k.ordering_key AND k.ordering_key AND m.id >= k.from_id
             ORDER BY m.ordering_key, m.id LIMIT 1)
            UNION ALL
            -- So that a sequence that someone has set back strands nothing.
            (SELECT m.ctid, m.id, m.phase, m.run_at, m.size, m.at_front, m.epoch FROM outbox.message m
             WHERE k.from_id > 0 AND NOT m.at_front AND m.endpoint = c.endpoint
               AND m.ordering_key BETWEEN k.ordering_key AND k.ordering_key
             ORDER BY m.ordering_key, m.id LIMIT 1)
            LIMIT 1
        ) m
        WHERE m.phase = 'pending'
    ), offered AS (
        SELECT *, is_due AND count(*) FILTER (WHERE is_due) OVER earlier <= max_count
                         AND sum(size) FILTER (WHERE is_due) OVER earlier - size < max_bytes AS fits
        FROM head WINDOW earlier AS (ROWS UNBOUNDED PRECEDING)
    ), tried AS MATERIALIZED (
        SELECT o.*, CASE WHEN o.fits THEN (
            SELECT m.ctid FROM outbox.message m
            WHERE m.ctid = o.tid AND m.ordering_key = o.ordering_key AND m.phase = 'pending'
              AND m.run_at <= c.now
              AND outbox.is_free(m.epoch, m.claim, c.epoch, c.claim, c.held_claims, c.leased_epochs)
            FOR UPDATE SKIP LOCKED) END AS locked
        FROM offered o
    ), flown AS (
        INSERT INTO outbox.flight (epoch, claim, message_id, from_id, due_at, endpoint, ordering_key)
        SELECT c.epoch, c.claim, id, from_id, due_at, c.endpoint, ordering_key
        FROM tried WHERE locked IS NOT NULL
    ), put_back AS (
        INSERT INTO outbox.hint (due_at, from_id, endpoint, ordering_key)
        -- No trigger announces a change to a message that still carries an abandoned claim.
        SELECT CASE WHEN NOT is_due AND epoch IS NOT NULL THEN least(run_at, c.now + interval '1 s')
                    WHEN NOT is_due THEN run_at WHEN NOT fits THEN due_at
                    ELSE c.now + interval '50 ms' END,
               from_id, c.endpoint, ordering_key
        FROM tried WHERE locked IS NULL
    )
    SELECT coalesce(array_agg(locked) FILTER (WHERE locked IS NOT NULL), '{}'),
           coalesce(sum(size) FILTER (WHERE locked IS NOT NULL), 0),
           min(due_at) FILTER (WHERE is_due AND NOT fits)
    INTO picked, bytes, left_at
    FROM tried;
END $$;

-- Works through due hints in growing windows, since many may name the same few keys. It stops early
-- with `has_more`, so that a flood of them cannot hold up what it has already picked.
CREATE FUNCTION outbox.pick_heads(
    c outbox.claimant, max_count bigint, max_bytes bigint, id_horizon bigint, among_others boolean,
    INOUT from_hint timestamptz, OUT picked tid[], OUT bytes bigint, OUT has_more boolean
)
LANGUAGE plpgsql AS $$
DECLARE
    span bigint := max_count;
    hints record;
    started record;
BEGIN
    picked := '{}';
    bytes := 0;
    LOOP
        hints := outbox.take_hints(c, span, among_others, from_hint);
        from_hint := coalesce(hints.last_due_at, from_hint);
        has_more := hints.taken = span;
        IF hints.keys IS NOT NULL THEN
            started := outbox.start_flights(c, hints.keys, hints.due_ats, hints.from_ids,
                                            max_count - cardinality(picked), max_bytes - bytes, id_horizon);
            picked := picked || started.picked;
            bytes := bytes + started.bytes;
            from_hint := least(from_hint, started.left_at);
        END IF;
        EXIT WHEN NOT has_more OR cardinality(picked) * 2 > max_count OR bytes >= max_bytes
                  OR clock_timestamp() > c.now + interval '20 ms';
        span := least(span * 4, 8192);
    END LOOP;
END $$;

-- Frees the keys of settled messages. One that is still due keeps its place in the queue, just
-- before the cursor that took it, so that probes move on to the next key.
CREATE FUNCTION outbox.end_flights(
    endpoint text, epoch bigint, ids bigint[], claims bigint[], except_ids bigint[], may_remain boolean
) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    WITH ended AS (
        DELETE FROM outbox.flight f
        WHERE f.ctid = ANY (ARRAY(
            SELECT (SELECT f.ctid FROM outbox.flight f
                    WHERE f.endpoint = end_flights.endpoint AND f.epoch = end_flights.epoch
                      AND f.claim = settled.claim AND f.message_id = settled.id)
            FROM unnest(ids, claims) AS settled (id, claim) WHERE settled.id <> ALL (except_ids)))
        RETURNING f.*
    )
    INSERT INTO outbox.hint (due_at, from_id, endpoint, ordering_key)
    SELECT least(now(), CASE WHEN may_remain THEN
                            (SELECT e.due_at - interval '1 us' FROM outbox.message m
                             WHERE m.id = e.message_id AND m.phase = 'pending' AND m.run_at <= now()) END),
           e.from_id, e.endpoint, e.ordering_key
    FROM ended e;
END $$;

-- Ends the flights of dead leases and lost claims. True if other leases' flights remain.
CREATE FUNCTION outbox.recover_flights(c outbox.claimant) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    f outbox.flight;
    some_remain boolean := false;
BEGIN
    FOR f IN SELECT * FROM outbox.flight WHERE endpoint = c.endpoint LOOP
        IF NOT outbox.is_free(f.epoch, f.claim, c.epoch, c.claim, c.held_claims, c.leased_epochs)
           OR (outbox.lock_claimed(f.epoch, ARRAY[f.message_id], ARRAY[f.claim])).locked_out <> '{}' THEN
            some_remain := some_remain OR f.epoch <> c.epoch;
            CONTINUE;
        END IF;
        UPDATE outbox.message m SET at_front = true
        WHERE f.epoch <> c.epoch AND m.id = f.message_id AND m.epoch = f.epoch AND m.claim = f.claim;
        PERFORM outbox.end_flights(f.endpoint, f.epoch, ARRAY[f.message_id], ARRAY[f.claim], '{}', false);
    END LOOP;
    RETURN some_remain;
END $$;

-- Finds an id below which no message can still commit. Behind an old transaction, a key's delivered
-- messages stay in its index; this lets the search for its next one start past them.
--
-- A transaction locks the sequence before it draws an id. So once all that held that lock when
-- `next_id` was read have ended, `next_id` is such a horizon. `have_ended` says so of `earlier`.
CREATE FUNCTION outbox.sample_enqueuers(
    earlier text, OUT next_id bigint, OUT enqueuers text, OUT have_ended boolean
)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT last_value INTO next_id FROM outbox.message_id_seq;
    -- A prepared transaction has lost its backend, and with it the name that it was sampled under.
    SELECT coalesce(string_agg(virtualtransaction, ' '), ''),
           bool_or(pid IS NULL OR virtualtransaction = ANY (string_to_array(earlier, ' '))) IS NOT TRUE
    INTO enqueuers, have_ended
    FROM pg_locks
    WHERE relation = 'outbox.message_id_seq'::regclass AND mode = 'RowExclusiveLock'
      AND database = (SELECT oid FROM pg_database WHERE datname = current_database());
END $$;

