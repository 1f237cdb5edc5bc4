-- Retrying and discarding. Neither waits for another transaction, or touches what a relay has.

-- What stands in the way of acting on each of `ids`: missing, changed (no longer in one of `states`,
-- if those are given), sending, needs_force, or NULL for nothing. `may_repeat` is true of whatever
-- cannot repeat an effect, or is allowed to.
CREATE FUNCTION outbox.obstacles(ids bigint[], may_repeat boolean, states text[])
RETURNS TABLE (id bigint, obstacle text)
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY
    SELECT wanted.id,
           CASE WHEN m.id IS NULL THEN 'missing'
                WHEN states IS NOT NULL AND m.state <> ALL (states) THEN 'changed'
                WHEN m.epoch IN (SELECT epoch FROM outbox.live_lease) THEN 'sending'
                WHEN may_repeat IS NOT TRUE AND m.phase <> 'finishing' AND m.outcome_unknown
                     AND m.repeatable_until <= clock_timestamp() THEN 'needs_force' END
    FROM (SELECT DISTINCT unnest(ids)) wanted (id)
    LEFT JOIN LATERAL (SELECT * FROM outbox.standing s WHERE s.id = wanted.id OFFSET 0) m ON true;
END $$;

-- Locks those of `ids` that can be acted on, and says why the others cannot: an obstacle, or `locked`
-- by another transaction.
CREATE FUNCTION outbox.seize(
    ids bigint[], may_repeat boolean, states text[],
    OUT seized bigint[], OUT refused bigint[], OUT obstacles text[]
)
LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    locked constant bigint[] := ARRAY(
        SELECT m.id FROM outbox.message m
        WHERE m.id = ANY (ids) AND (m.epoch IS NULL OR m.epoch NOT IN (SELECT epoch FROM outbox.live_lease))
        FOR UPDATE SKIP LOCKED);
BEGIN
    -- Judged afresh, as a relay may have claimed one under a lease that the locking did not see.
    SELECT coalesce(array_agg(id) FILTER (WHERE obstacle IS NULL), '{}'),
           array_agg(id) FILTER (WHERE obstacle IS NOT NULL),
           array_agg(obstacle) FILTER (WHERE obstacle IS NOT NULL)
    INTO seized, refused, obstacles
    FROM (SELECT id, coalesce(obstacle, CASE WHEN id NOT IN (SELECT unnest(locked)) THEN 'locked' END)
          FROM outbox.obstacles(ids, may_repeat, states)) judged (id, obstacle);
END $$;

-- These two return the messages that they left alone.
CREATE FUNCTION outbox.retry_many(ids bigint[], force boolean, new_key boolean, states text[] DEFAULT NULL)
RETURNS TABLE (id bigint, obstacle text)
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    may_repeat constant boolean := (force OR new_key) IS TRUE;
    batch constant record := outbox.seize(ids, may_repeat, states);
BEGIN
    -- An abandoned claim is the only record that a call may have been made. Unless repeating is
    -- allowed it stays, for the next relay to judge by the endpoint's `delivery`.
    IF may_repeat THEN
        UPDATE outbox.message m
        SET epoch = NULL, claim = NULL, claimed_at = NULL, outcome_unknown = true,
            at_front = m.ordering_key IS NOT NULL
        WHERE m.id = ANY (batch.seized) AND m.phase = 'pending' AND m.epoch IS NOT NULL;
    END IF;
    IF new_key THEN
        UPDATE outbox.message m
        SET idempotency_key = gen_random_uuid(), outcome_unknown = false, repeatable_until = NULL
        WHERE m.id = ANY (batch.seized) AND m.phase <> 'finishing';
    END IF;

    -- Of a finishing message, only the follow-up becomes due. One whose outcome is unknown keeps its
    -- deadline, or later attempts would reach a receiver that has forgotten the key.
    UPDATE outbox.message m
    SET run_at = clock_timestamp(), failures = 0,
        phase = CASE WHEN m.phase = 'finishing' THEN m.phase ELSE 'pending' END,
        cause = CASE WHEN m.phase = 'finishing' THEN m.cause END,
        expires_at = CASE WHEN m.phase = 'finishing' OR m.expires_at > clock_timestamp() THEN m.expires_at END,
        reached_at = CASE WHEN m.phase = 'finishing' OR (m.outcome_unknown AND NOT may_repeat)
                          THEN m.reached_at END
    WHERE m.id = ANY (batch.seized);
    RETURN QUERY SELECT * FROM unnest(batch.refused, batch.obstacles);
END $$;

CREATE FUNCTION outbox.discard_many(ids bigint[], states text[] DEFAULT NULL)
RETURNS TABLE (id bigint, obstacle text)
LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
    batch constant record := outbox.seize(ids, true, states);
BEGIN
    DELETE FROM outbox.message m WHERE m.id = ANY (batch.seized);
    RETURN QUERY SELECT * FROM unnest(batch.refused, batch.obstacles);
END $$;

-- True if there was no obstacle; else false, with a notice.
CREATE FUNCTION outbox.answer(id bigint, obstacle text) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    IF obstacle IS NOT NULL THEN
        RAISE NOTICE 'outbox: message % %', id, CASE obstacle
            WHEN 'missing' THEN 'is not in the outbox'
            WHEN 'sending' THEN 'is with a relay just now'
            WHEN 'locked' THEN 'is locked by another transaction'
            WHEN 'needs_force' THEN 'may have taken effect already; to risk repeating that, add force => true'
        END;
    END IF;
    RETURN obstacle IS NULL;
END $$;

CREATE FUNCTION outbox.retry(id bigint, force boolean DEFAULT false, new_key boolean DEFAULT false)
RETURNS boolean
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT outbox.answer(id, (SELECT obstacle FROM outbox.retry_many(ARRAY[retry.id], force, new_key)))
$$;

CREATE FUNCTION outbox.discard(id bigint) RETURNS boolean
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT outbox.answer(id, (SELECT obstacle FROM outbox.discard_many(ARRAY[discard.id])))
$$;

