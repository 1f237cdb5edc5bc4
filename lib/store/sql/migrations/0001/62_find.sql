-- Finding messages among millions, by the indexes that the relay keeps anyway and one more.

-- Only a message that has failed enters it. No query of the relay's implies its condition, so none can
-- choose it.
CREATE INDEX message_failed ON outbox.message (endpoint, phase, id) WHERE phase = 'dead' OR failures > 0;

-- The first endpoint after `previous` that has messages. Every message is in one of these indexes.
CREATE FUNCTION outbox.next_endpoint(previous text) RETURNS text
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_sort = off SET jit = off AS $$
BEGIN
    RETURN least(
        (SELECT endpoint FROM outbox.message WHERE endpoint > previous
           AND (phase = 'finishing' OR (phase = 'pending' AND ordering_key IS NULL)) ORDER BY 1 LIMIT 1),
        (SELECT endpoint FROM outbox.message WHERE endpoint > previous
           AND ordering_key IS NOT NULL AND NOT at_front ORDER BY 1 LIMIT 1),
        (SELECT endpoint FROM outbox.message WHERE endpoint > previous AND at_front ORDER BY 1 LIMIT 1),
        (SELECT endpoint FROM outbox.message WHERE endpoint > previous
           AND (phase = 'dead' OR failures > 0) ORDER BY 1 LIMIT 1));
END $$;

-- The ids, ascending, of messages that pass every filter that is not NULL. If there are more than
-- `max_count`, they come from the front of each queue.
--
-- Each branch reads one index, and is planned away unless it can hold a wanted state. The first two
-- give the phase as a range, or the primary key would seem to have their order too.
CREATE FUNCTION outbox.find(
    endpoint text DEFAULT NULL, states text[] DEFAULT NULL, status integer DEFAULT NULL,
    before timestamptz DEFAULT NULL, max_count bigint DEFAULT NULL
) RETURNS SETOF bigint
LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET enable_hashjoin = off
SET enable_mergejoin = off SET jit = off SET plan_cache_mode = force_custom_plan AS $$
#variable_conflict use_column
DECLARE
    known constant text[] := '{scheduled,ready,blocked,sending,retrying,finishing,dead}';
BEGIN
    IF NOT states <@ known THEN
        RAISE invalid_parameter_value USING MESSAGE = 'outbox: the states are ' || array_to_string(known, ', ');
    END IF;
    IF find.endpoint IS NULL AND states IS NULL THEN
        RETURN QUERY
        SELECT id FROM outbox.message
        WHERE (status IS NULL OR last_status = status) AND (before IS NULL OR created_at < before)
        ORDER BY id LIMIT max_count;
        RETURN;
    END IF;

    RETURN QUERY
    WITH RECURSIVE place (name) AS (
        SELECT coalesce(find.endpoint, outbox.next_endpoint('')) COLLATE "C"
        UNION ALL
        SELECT outbox.next_endpoint(name) FROM place WHERE find.endpoint IS NULL AND name IS NOT NULL
    ), match AS NOT MATERIALIZED (
        SELECT * FROM outbox.standing
        WHERE (status IS NULL OR last_status = status) AND (before IS NULL OR created_at < before)
          AND (states IS NULL OR (state = ANY (states) AND (own_state = ANY (states) OR 'blocked' = ANY (states))))
    )
    SELECT DISTINCT found.id FROM place, LATERAL (
        (SELECT id FROM match WHERE (states IS NULL OR states && '{dead}')
           AND endpoint = name AND phase >= 'dead' AND (phase = 'dead' OR failures > 0)
         ORDER BY phase, id LIMIT max_count)
        UNION ALL
        (SELECT id FROM match WHERE states && '{retrying}'
           AND endpoint = name AND phase <= 'pending' AND failures > 0
         ORDER BY phase, id LIMIT max_count)
        UNION ALL
        (SELECT id FROM match WHERE (states IS NULL OR states && '{finishing}')
           AND endpoint = name AND phase = 'finishing'
         ORDER BY run_at, id LIMIT max_count)
        UNION ALL
        (SELECT id FROM match WHERE (states IS NULL OR states && '{ready,sending}')
           AND endpoint = name AND phase = 'pending' AND ordering_key IS NULL AND run_at <= now()
         ORDER BY run_at, id LIMIT max_count)
        UNION ALL
        (SELECT id FROM match WHERE (states IS NULL OR states && '{scheduled,sending}')
           AND endpoint = name AND phase = 'pending' AND ordering_key IS NULL AND run_at > now()
         ORDER BY run_at, id LIMIT max_count)
        UNION ALL
        (SELECT id FROM match WHERE (states IS NULL OR states && '{ready,blocked,scheduled}')
           AND endpoint = name AND at_front
         ORDER BY ordering_key, id LIMIT max_count)
        UNION ALL
        (SELECT id FROM match WHERE (states IS NULL OR states && '{blocked,scheduled}')
           AND endpoint = name AND ordering_key IS NOT NULL AND NOT at_front
         ORDER BY ordering_key, id LIMIT max_count)
        UNION ALL
        -- Only the head of a key can be ready or sending: hop from key to key, or go by its flight.
        (WITH RECURSIVE first (id, key) AS (
             (SELECT id, ordering_key FROM outbox.message
              WHERE endpoint = name AND ordering_key IS NOT NULL AND NOT at_front
              ORDER BY ordering_key, id LIMIT 1)
             UNION ALL
             SELECT next.* FROM first, LATERAL (
                 SELECT id, ordering_key FROM outbox.message
                 WHERE endpoint = name AND ordering_key > first.key AND NOT at_front
                 ORDER BY ordering_key, id LIMIT 1) next
         )
         SELECT head.id
         FROM (SELECT message_id FROM outbox.flight WHERE states && '{ready,sending}' AND endpoint = name
               UNION ALL
               SELECT id FROM first WHERE states && '{ready}'
                 AND id NOT IN (SELECT message_id FROM outbox.flight)) head (id),
         LATERAL (SELECT FROM match WHERE match.id = head.id OFFSET 0) matched
         LIMIT max_count)
    ) found
    ORDER BY 1 LIMIT max_count;
END $$;

